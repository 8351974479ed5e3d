"""`estimate`: what people would say of all rows, from the judge and a few labels."""

from __future__ import annotations

import bisect
import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.arguments import default_judge, names, require
from judgekit.analysis.reading.ratings import Ratings, read
from judgekit.analysis.reading.representative import require_random
from judgekit.analysis.reading.scale import ScaleLike, shared_scale, with_usual_ends
from judgekit.analysis.results.result import Result, measures
from judgekit.analysis.results.slices import by_slices
from judgekit.frames.spec import locate
from judgekit.scale import PAIR, Scale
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
            raise ValueError(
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
        The column of verdicts; by default "score".
    human
        The column of labels, blank where there is none, or a list of raters' columns. Without
        it there is only `judge_only`, the judge's own opinion.
    at_least
        Estimate the share of rows that reach this score, on the column's own scale.
    scale
        The whole scale, such as "1-5", for a column that judgekit did not make.
    by, cluster, weights
        Columns: slices to report apart; rows that are related, such as turns of one chat; one
        over each row's chance of being drawn, or with `human`, of being labelled. Weights that
        judgekit recorded are used unasked.
    """
    judge = default_judge(df, judge)
    # A pass rate does not depend on the ends of the scale.
    guess = at_least is not None and scale is None and not locate(df, judge).specs
    scale = shared_scale(df, [judge, *names(human)], scale, guess=guess)
    if guess and scale and not any(locate(df, name).specs for name in names(human)):
        scale = with_usual_ends(scale)  # the mark may be a score that no row got

    def analyse(rows: pd.DataFrame, level: float) -> Estimate:
        ratings = read(rows, judge, human, scale=scale, cluster=cluster, weights=weights)
        return _estimate(rows, judge, human, ratings, at_least, level)

    return by_slices(df, by, analyse)


def _estimate(
    df: pd.DataFrame,
    judge: str,
    human: Any,
    ratings: Ratings,
    at_least: float | None,
    level: float,
) -> Estimate:
    corrected = bool(names(human))
    scores = ratings.scores(labels=corrected)
    require(scores.judged, "a verdict")
    notes = [*ratings.notes, *(require_random(df, judge, ratings) if corrected else ())]
    what, targets = _targets(scores, ratings.scale, at_least)
    n, n_labels = int(scores.judged.sum()), int(scores.labelled.sum())

    figures: dict[str, Interval] = {}
    leading = {name: target.mean()(level) for name, target in targets.items()}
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
    if scores.failed.any():
        least, most = (target.failing_at(end).mean()(level).estimate for end in target.ends)
        failed = plural(int(scores.failed.sum()), "failed row")
        notes.append(f"With the {failed} at either extreme: {least:{form}} to {most:{form}}.")

    unknown = MeanFit(0.5, 0.5, spread=0.25, residual=0.25, n=n, population=n)
    return Estimate(
        sentence=sentence,
        title=title,
        table=measures(figures),
        verdict="corrected" if corrected else "uncalibrated",
        notes=tuple(notes),
        n_labels=n_labels,
        fits=tuple(target.fit() for target in targets.values()) if corrected else (unknown,),
        level=level,
        axis={
            "xlabel": "Share of rows" if percent else f"Mean {judge}",
            "limits": target.ends,
            "percent": percent,
        },
        beside=tuple(name for name in figures if corrected and not name.startswith("corrected")),
        judge=judge,
        human=human,
        frame=df,
        used=scores.judged,
    )


def _targets(scores: Scores, scale: Scale, at_least: Any) -> tuple[str, dict[str, Scores]]:
    """What is estimated, in words, and its scores: one set, or one for each category."""
    if scale.categories:
        if at_least is not None:
            raise ValueError(f"`at_least` needs ordered scores, but these are {scale}.")
        unit = 0.5 if scale == PAIR else 1
        return "the largest share, {!r},", {
            name: scores.where(np.float64(position * unit).__eq__)
            for position, name in enumerate(scale.categories)
        }
    if at_least is None:
        return "the pass rate" if scale.binary else "the mean", {"": scores}
    mark = scale.read(at_least, between=True)
    if mark is None:
        raise ValueError(f"`at_least` is a score on the scale {scale}; got {at_least!r}.")
    passed = scores.where(lambda values: values.round(9) >= round(mark, 9))
    return f"the share of rows at {mark:g} or more", {"": passed}


def _resized(fit: MeanFit, n: int) -> MeanFit:
    clusters = fit.clusters and max(round(fit.clusters * n / fit.n), 2)
    return replace(fit, n=n, clusters=clusters)
