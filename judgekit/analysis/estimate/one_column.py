"""One column's mean or rate, corrected by any labels on a random sample of its rows."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import pandas as pd

from judgekit.analysis.result import Result, measures
from judgekit.arguments import NotEnoughData, require
from judgekit.frames.passing import cut
from judgekit.frames.ratings import Ratings
from judgekit.frames.representative import (
    TO_CORRECT,
    UNRECORDED,
    corrected_with,
    require_random,
    unused_labels,
)
from judgekit.frames.systems import require_one_direction
from judgekit.scale import BINARY, PAIR, Scale
from judgekit.stats.intervals import Interval, MeanFit
from judgekit.stats.prevalence import PrevalenceFit
from judgekit.stats.scores import Scores
from judgekit.wording import measure_name, plural, span

TAKEN_AS_RANDOM = (
    "The labels are taken as a random sample of these rows; a separate test set goes in "
    "calibration=."
)


class LabelCount(int):
    """How many labels are needed in all; `more` of them are still to be made."""

    more: int

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"{plural(self, 'label')} in all: {self.more:,} more")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Estimate(Result):
    """A mean, rate or shares. `verdict` is "corrected", "uncalibrated" or "labels alone"."""

    question = "What would people say of all rows?"
    decides = False

    n_labels: int
    most_labels: int  # that could ever be made
    fits: tuple[MeanFit | PrevalenceFit, ...]  # on 0-1; one for each category, if there are any
    level: float

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        return self.table.rename(index=measure_name), super()._plotted()[1]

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
                fit.resized(n).interval(self.level).half_width for fit in self.fits
            )

        if math.isnan(best := reach(self.most_labels)):
            raise NotEnoughData(f"No plan can be made: {self.table.reason.iloc[0]}.")
        if best > half_width:
            rows = math.ceil(self.n * (best / half_width) ** 2)
            raise NotEnoughData(
                f"More rows are needed. With {plural(self.n, 'row')}, no number of labels gets the "
                f"interval under ±{best:.3g}. ±{half_width:g} takes about {rows:,} rows."
            )
        sizes = range(self.most_labels)
        count = LabelCount(bisect.bisect_left(sizes, True, 1, key=lambda n: reach(n) <= half_width))
        count.more = max(count - self.n_labels, 0)
        return count


def as_estimate(
    data: Ratings,
    what: str,
    figures: dict[str, Interval],
    target: Scores,
    extremes: Sequence[float],
    *,
    category: str = "",
    remark: str = "",
    notes: list[str],
    **fields: Any,
) -> Estimate:
    """The card for `figures` of `what`. `extremes` are the figure if all failed rows were so."""
    percent, end = target.scale.binary, f": {category}" if category else ""
    form = ".1%" if percent else ".2f"
    own, figure = figures[f"{_uncorrected(data)}{end}"], figures.get(f"corrected{end}")
    if figure is None and data.alone:
        title = f"The labels alone put {what} at {own.estimate:{form}}"
        sentence = f"The labels alone put {what} at {span(own, form)}."
    elif figure is None:
        title = f"The judge puts {what} at {own.estimate:{form}}, uncalibrated"
        sentence = f"The judge puts {what} at {span(own, form)}. "
        sentence += "No person's label has corrected that."
    elif math.isnan(figure.estimate):
        title = f"{what.capitalize()} cannot be corrected"
        sentence = f"{title}: {figure.reason}. The judge alone says {own.estimate:{form}}."
    else:
        title = f"People would put {what} at {figure.estimate:{form}}"
        sentence = f"People would put {what} at {span(figure, form)}. "
        sentence += f"The judge alone says {own.estimate:{form}}."
    if target.failed.any() and not math.isnan(extremes[0]):
        failed = plural(int(target.failed.sum()), "failed row")
        least, most = (format(value, form) for value in extremes)
        notes = [*notes, f"With the {failed} at either extreme: {least} to {most}."]
        if min(extremes) < (figure or own).low or max(extremes) > (figure or own).high:
            remark = f"{remark} That leaves out the {failed}, with which it is {least} to {most}."
    xlabel = "Share of rows" if percent else f"Mean {data.verdicts.column}"
    return Estimate.of(
        data,
        sentence=f"{sentence} {remark.strip()}".strip(),
        title=title,
        table=measures(figures),
        verdict="corrected" if figure else "labels alone" if data.alone else "uncalibrated",
        notes=notes,
        axis={"xlabel": xlabel, "limits": target.ends, "percent": percent},
        beside=tuple(name for name in figures if figure and not name.startswith("corrected")),
        used=data.judged,
        **fields,
    )


def one_column(data: Ratings, level: float, at_least: float | None) -> Estimate:
    require(data.judged, "a verdict")
    corrected, n, n_labels = bool(data.humans), int(data.judged.sum()), int(data.both.sum())
    notes = [] if data.alone else [TO_CORRECT]
    if corrected:
        notes = [corrected_with(data), *require_random(data)]
    what, targets = _targets(data, at_least)
    # A probability or a graded score tells more of a row than its pass does.
    finer = corrected and data.is_cut and at_least is None
    guide = {"judge": data.scales.judge.normalise(data.raw)} if finer else {}
    fitted = {name: replace(target, **guide) for name, target in targets.items()}
    leading = {name: scores.mean()(level) for name, scores in fitted.items()}

    figures: dict[str, Interval] = {}
    for name, target in targets.items():
        own = target.beside(level) if corrected else {}
        own = {"corrected" if corrected else _uncorrected(data): leading[name], **own}
        figures |= {f"{key}: {name}" if name else key: figure for key, figure in own.items()}
    top = max(leading, key=lambda name: leading[name].estimate)
    ends = targets[top].ends if data.verdicts.failed.any() else ()
    unknown = MeanFit(0.5, 0.5, spread=0.25, residual=0.25, n=n, population=n)
    meaning = rate_of(data, at_least)
    return as_estimate(
        data,
        what.format(top) if top else what,
        figures,
        targets[top],
        [fitted[top].failing_at(end).mean()(level).estimate for end in ends],
        category=top,
        remark=meaning,
        assumes=TAKEN_AS_RANDOM if UNRECORDED in notes else unused_labels(data),
        notes=[*notes, meaning],
        n_labels=n_labels,
        most_labels=n,
        fits=tuple(scores.fit() for scores in fitted.values()) if corrected else (unknown,),
        level=level,
    )


def _uncorrected(data: Ratings) -> str:
    """The name of the column's own figure."""
    return "human_only" if data.alone else "judge_only"


def rate_of(labelled: Ratings, at_least: float | None) -> str:
    """What a rate means where raters differ: it is not the share that their majority passes."""
    if labelled.scale.binary and (labelled.human[labelled.both] % 1).any():
        return "People's figure is how often one rater passes a row, not how often most do."
    if labelled.scale.categories and len(labelled.raters) > 2:
        return "People's answer for a row is that of most of its raters."
    several = at_least is not None and labelled.scales.labels.graded and len(labelled.raters) > 1
    return "People's score for a row is the mean of its raters'." if several else ""


def _targets(data: Ratings, at_least: Any) -> tuple[str, dict[str, Scores]]:
    """What is estimated, in words, and its scores: one set, or one for each category."""
    scale = data.scales.judge
    if scale.categories:
        if at_least is not None:
            raise ValueError(f"`at_least` needs ordered scores, but these are {scale}.")
        if scale == PAIR:
            require_one_direction(data.verdicts)
        shares = {name: data.scores(category=i) for i, name in enumerate(scale.categories)}
        return "the largest share, {!r},", shares
    scores = data.scores()
    if at_least is None:
        return "the pass rate" if data.scale.binary else "the mean", {"": scores}
    mark = read_at_least(at_least, scale)
    human = scores.human if scores.human is None or data.scale.binary else cut(scores.human, mark)
    passed = replace(scores, scale=BINARY, judge=cut(data.raw, mark), human=human)
    # Labels of pass or fail say nothing of that score: it is only where the judge passes a row.
    rate = data.humans and data.scale.binary
    return "the pass rate" if rate else f"the share of rows at {mark:g} or more", {"": passed}


def read_at_least(at_least: Any, scale: Scale) -> float:
    if (mark := scale.read(at_least, between=True)) is None:
        raise ValueError(f"`at_least` is a score on the scale {scale}; got {at_least!r}.")
    return mark
