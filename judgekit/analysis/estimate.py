"""`estimate`: what people would say of all rows, from the judge and a few labels."""

from __future__ import annotations

import bisect
import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import pandas as pd

from judgekit.analysis.result import Result, measures
from judgekit.analysis.slices import analyse
from judgekit.arguments import NotEnoughData, require
from judgekit.frames.passing import cut
from judgekit.frames.ratings import Ratings, Reader
from judgekit.frames.representative import require_random
from judgekit.frames.scales import Ends, ScaleLike
from judgekit.scale import BINARY
from judgekit.stats.intervals import Interval, MeanFit
from judgekit.stats.scores import Scores
from judgekit.wording import plural, span


class LabelCount(int):
    """How many labels are needed in all; `more` of them are still to be made."""

    more: int

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"{plural(self, 'label')} in all: {self.more:,} more")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Estimate(Result):
    """A mean, a pass rate or categories' shares. `verdict` is "corrected" or "uncalibrated"."""

    question = "What would people say of all rows?"
    decides = False

    n_labels: int
    fits: tuple[MeanFit, ...]  # on 0-1; one for each category, if there are any
    level: float

    def labels_needed(self, half_width: float) -> LabelCount:
        """How many labels, in all, would give an interval of plus or minus `half_width`?

        `half_width` is in the estimate's own unit: 0.05 is five points of a pass rate. With no
        labels yet, the plan assumes the worst: a useless judge and a rate of 50%.
        """
        if not (isinstance(half_width, Real) and 0 < half_width < math.inf):
            raise ValueError(f"`half_width` is a number above 0, such as 0.05; got {half_width!r}.")
        low, high = self.axis["limits"]

        def reach(n: int) -> float:
            return (high - low) * max(
                _resized(fit, n).interval(self.level).half_width for fit in self.fits
            )

        if (best := reach(self.n)) > half_width:
            raise NotEnoughData(
                f"More rows are needed: labelling all {self.n:,} would give ±{best:.3g}. "
                f"±{half_width:g} takes about {math.ceil(self.n * (best / half_width) ** 2):,}."
            )
        count = LabelCount(
            bisect.bisect_left(range(self.n), True, 1, key=lambda n: reach(n) <= half_width)
        )
        count.more = max(count - self.n_labels, 0)
        return count


def estimate(
    df: pd.DataFrame,
    judge: str | None = None,
    human: Any = None,
    at_least: float | None = None,
    *,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    by: Any = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Estimate:
    """What would people say of all rows? A mean, a pass rate, or each category's share.

    >>> df = pd.DataFrame({"score": [1, 1, 1, 0] * 50, "human": [1, 1, 0, 0] * 10 + [None] * 160})
    >>> estimate(df, "score", "human").to_frame().estimate.to_dict()
    {'corrected': 0.5, 'judge_only': 0.75, 'human_only': 0.5}

    `corrected` is the labels' mean, adjusted by what the judge saw in the other rows (PPI++). It
    is right however poor the judge, and narrower than `human_only` the better the judge is.
    Labels that some rows had no chance of getting are refused.

    Parameters
    ----------
    judge
        The column of verdicts; by default "score", "winner" or the only one.
    human
        The column of labels, blank where there is none, or a list of raters' columns. Without
        it there is only `judge_only`, the judge's own opinion.
    at_least
        Estimate the share of rows that reach this score, on the column's own scale.
    scale
        The whole scale, such as "1-5", for a column that judgekit did not make.
    threshold
        The pass mark on 0-1, in place of the recorded one. The figure is then a pass rate.
    by, cluster, weights
        Columns: slices to report apart; rows that are related, such as turns of one chat; one
        over each row's chance of being drawn, or with `human`, of being labelled. Weights that
        judgekit recorded are used unasked.
    """
    if at_least is not None and threshold is not None:
        raise ValueError("`at_least` and `threshold` both set the mark. Pass one.")
    # A share of rows at a score does not depend on the ends of the scale.
    ends: Ends = "required" if at_least is None else "usual"
    reader = Reader(scale, threshold, cluster, weights, ends)
    return analyse(partial(_estimate, at_least=at_least), df, judge, human, reader, by)


def _estimate(data: Ratings, level: float, at_least: float | None) -> Estimate:
    corrected = bool(data.humans)
    require(data.judged, "a verdict")
    notes = require_random(data) if corrected else []
    what, targets = _targets(data, at_least)
    n, n_labels = int(data.judged.sum()), int(data.both.sum())
    # A probability or a graded score tells more of a row than its pass does.
    finer = corrected and data.is_cut and at_least is None
    guide = {"judge": data.scales.judge.normalise(data.raw)} if finer else {}
    fitted = {name: replace(target, **guide) for name, target in targets.items()}

    figures: dict[str, Interval] = {}
    leading = {name: scores.mean()(level) for name, scores in fitted.items()}
    for name, target in targets.items():
        end = f": {name}" if name else ""
        if corrected:
            figures[f"corrected{end}"] = leading[name]
        figures[f"judge_only{end}"] = target.judge_only().mean()(level)
        if corrected:
            figures[f"human_only{end}"] = target.human_only().mean()(level)

    top = max(leading, key=lambda name: leading[name].estimate)
    target = targets[top]
    percent = target.scale.binary
    form = ".1%" if percent else ".2f"
    what = what.format(top) if top else what
    if corrected:
        own = target.judge_only().mean()(level).estimate
        title = f"People would put {what} at {leading[top].estimate:{form}}"
        sentence = f"People would put {what} at {span(leading[top], form)}. "
        sentence += f"The judge alone says {own:{form}}."
        notes.insert(0, f"Corrected with {plural(n_labels, 'label')}.")
    else:
        title = f"The judge puts {what} at {leading[top].estimate:{form}}, uncalibrated"
        sentence = f"The judge puts {what} at {span(leading[top], form)}. "
        sentence += "That is its own opinion, uncalibrated: pass human= to correct it."
    if target.failed.any():
        least, most = (fitted[top].failing_at(end).mean()(level).estimate for end in target.ends)
        failed = plural(int(target.failed.sum()), "failed row")
        notes.append(f"With the {failed} at either extreme: {least:{form}} to {most:{form}}.")

    unknown = MeanFit(0.5, 0.5, spread=0.25, residual=0.25, n=n, population=n)
    return Estimate.of(
        data,
        sentence=sentence,
        title=title,
        table=measures(figures),
        verdict="corrected" if corrected else "uncalibrated",
        notes=notes,
        n_labels=n_labels,
        fits=tuple(scores.fit() for scores in fitted.values()) if corrected else (unknown,),
        level=level,
        axis={
            "xlabel": "Share of rows" if percent else f"Mean {data.verdicts.column}",
            "limits": target.ends,
            "percent": percent,
        },
        beside=tuple(name for name in figures if corrected and not name.startswith("corrected")),
        used=data.judged,
    )


def _targets(data: Ratings, at_least: Any) -> tuple[str, dict[str, Scores]]:
    """What is estimated, in words, and its scores: one set, or one for each category."""
    scale = data.scales.judge
    if scale.categories:
        if at_least is not None:
            raise ValueError(f"`at_least` needs ordered scores, but these are {scale}.")
        shares = {name: data.scores(category=i) for i, name in enumerate(scale.categories)}
        return "the largest share, {!r},", shares
    scores = data.scores()
    if at_least is None:
        return "the pass rate" if data.scale.binary else "the mean", {"": scores}
    if (mark := scale.read(at_least, between=True)) is None:
        raise ValueError(f"`at_least` is a score on the scale {scale}; got {at_least!r}.")
    human = scores.human if scores.human is None or data.scale.binary else cut(scores.human, mark)
    passed = replace(scores, scale=BINARY, judge=cut(data.raw, mark), human=human)
    return f"the share of rows at {mark:g} or more", {"": passed}


def _resized(fit: MeanFit, n: int) -> MeanFit:
    clusters = fit.clusters and max(round(fit.clusters * n / fit.n), 2)
    return replace(fit, n=n, clusters=clusters)
