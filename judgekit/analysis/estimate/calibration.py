"""A frame's pass rate, corrected by the judge's error rates on another, labelled frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from judgekit.analysis.estimate.one_column import Estimate, read_at_least
from judgekit.analysis.result import measures
from judgekit.arguments import NotEnoughData, require
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.passing import read_marks
from judgekit.frames.pooling import require_one_mark, require_same_judge
from judgekit.frames.ratings import Ratings, Reader
from judgekit.frames.representative import require_not_by_verdict
from judgekit.stats.intervals import MeanFit
from judgekit.stats.prevalence import PrevalenceFit
from judgekit.wording import plural, span

CARRIES_OVER = "This assumes that the judge errs here as often as on the labelled rows."
ANY_NUMBER = 10**8  # of labels: another frame can grow without end


@dataclass(frozen=True, eq=False)
class Calibration:
    """The labelled rows, as passes and fails, and how to read the other frame in the same way."""

    labelled: Ratings
    reader: Reader
    column: Any
    notes: list[str]

    @classmethod
    def read(
        cls, layout: Layout, other: Layout, judge: Any, human: Any, reader: Reader, at_least: Any
    ) -> Calibration:
        verdicts = layout.verdicts(judge)
        unmerged = str(verdicts.column).removesuffix(verdicts.suffix)
        own = replace(_for_frame(reader, other, layout), ends="usual", blind=True)
        try:
            theirs = other.verdicts(other.find(unmerged, verdicts.suffix) or judge)
            data = _as_passes(own, other, theirs, other.humans(theirs.column, human), at_least)
            notes = require_not_by_verdict(data)
        except ValueError as error:
            raise type(error)(f"In `calibration`: {error}") from None
        _require_same_setup(verdicts, theirs)
        if unjudged := int((data.rated & ~data.judged).sum()):
            notes.append(f"Left out: {plural(unjudged, 'label')} whose row has no verdict.")
        reader = _for_frame(reader, layout, other)
        reader = replace(reader, scale=data.scales, threshold=data.threshold)
        return cls(data, reader, verdicts.column, notes)

    def estimate(self, rows: Layout, level: float) -> Estimate:
        data, labelled = self.reader.read(rows, self.column), self.labelled
        require(data.judged, "a verdict")
        require_one_mark([data.marks, labelled.marks])
        scores = replace(data.scores(), scale=labelled.scale, judge=data.passed)
        fit = self._fit(scores.fit())
        corrected, own = fit.interval(level), fit.passed.interval(level)
        figures = {"corrected": corrected, "judge_only": own}
        figures |= {"tpr": fit.tpr.interval(level), "tnr": fit.tnr.interval(level)}

        title = f"People would put the pass rate at {corrected.estimate:.1%}"
        sentence = f"People would put the pass rate at {span(corrected, '.1%')}."
        if np.isnan(corrected.estimate):
            title = "The pass rate cannot be corrected"
            sentence = f"{title}: {corrected.reason}."
        sentence += f" The judge alone says {own.estimate:.1%}."
        if abs(fit.unclipped - 0.5) > 0.5 + 1e-9:
            sentence += (
                f" That is {'more' if fit.unclipped > 1 else 'less'} than its error rates allow, "
                f"so the figure was cut off at {corrected.estimate:.0%}: label some of these rows."
            )
        notes = [f"Corrected with {plural(fit.n, 'label')} on other rows.", *self.notes]
        if scores.failed.any() and corrected.defined:
            lost = np.average(scores.failed, weights=scores.weights * (scores.failed | data.judged))
            least, failed = corrected.estimate * (1 - lost), int(scores.failed.sum())
            notes.append(
                f"With the {plural(failed, 'failed row')} at either extreme: "
                f"{least:.1%} to {least + lost:.1%}."
            )
        notes += [
            f"In the labelled rows: {note}" for note in labelled.notes if note not in data.notes
        ]
        return Estimate.of(
            data,
            sentence=sentence,
            assumes=CARRIES_OVER,
            title=title,
            table=measures(figures),
            verdict="corrected",
            notes=notes,
            n_labels=fit.n,
            most_labels=ANY_NUMBER,
            fits=(fit,),
            level=level,
            axis={"xlabel": "Share of rows", "limits": (0, 1), "percent": True},
            beside=tuple(figures)[1:],
            used=data.judged,
        )

    def _fit(self, passed: MeanFit) -> PrevalenceFit:
        data = self.labelled
        sides = data.sides(data.both)
        said, human = data.judge[sides.rows], data.scale.nearest(sides.human)
        if not np.ptp(human):
            raise NotEnoughData(
                f"Every label in `calibration` is a {data.scale.text(human[0])}. The judge's error "
                "rates need both passes and fails: label about 15 or more of each."
            )
        fit = PrevalenceFit.of(passed, said, human, sides.design, int(data.both.sum()))
        # Whatever a frame's true rate, the judge passes between 1 - TNR and TPR of it.
        own = replace(data.scores().judge_only(), scale=data.scale, judge=data.passed)
        share = own.fit().interval()
        tpr, tnr = (rate.interval(0.99).high for rate in (fit.tpr, fit.tnr))
        if fit.tpr.estimate + fit.tnr.estimate > 1 and (share.low > tpr or share.high < 1 - tnr):
            raise NotEnoughData(
                f"The judge passes {share.estimate:.0%} of `calibration`, which its error rates on "
                "the labelled rows cannot explain. If those were chosen by their verdict, pass "
                "weights= (one over each row's chance), or label a random sample."
            )
        return fit


def _for_frame(reader: Reader, layout: Layout, other: Layout) -> Reader:
    """The reader without the clusters and weights that only the other frame has."""

    def own(name: Any) -> Any:
        return None if layout.find(name) is None and other.find(name) is not None else name

    return replace(reader, cluster=own(reader.cluster), weights=own(reader.weights))


def _as_passes(
    reader: Reader, layout: Layout, verdicts: Verdicts, humans: list[Any], at_least: Any
) -> Ratings:
    """The ratings as pass or fail. Graded labels are cut where the judge's scores are."""
    data = reader.read(layout, verdicts.column, humans)
    data.require_both()
    if data.scale.categories:
        raise ValueError(f"Only a pass rate can be corrected this way, but these are {data.scale}.")
    if data.scale.binary and at_least is None:
        return data
    if at_least is None:
        mark = float(read_marks(verdicts).min())
    else:
        mark = data.scales.judge.normalise(read_at_least(at_least, data.scales.judge))
    cut = replace(reader, threshold=mark).read(layout, verdicts.column, humans)
    recorded = verdicts.specs and np.array_equal(cut.passed, data.passed, equal_nan=True)
    if at_least is None and not recorded:
        raise ValueError(
            f"The labels are on {data.scale}, and only a pass rate can be corrected this way. Say "
            "what passes with at_least= or threshold=, or name a single criterion."
        )
    return cut


def _require_same_setup(verdicts: Verdicts, theirs: Verdicts) -> None:
    """Error rates belong to one judge, which saw the same kinds of text and voted as often."""
    require_same_judge({"this frame": verdicts, "`calibration`": theirs})
    if not (verdicts.spec and theirs.spec):
        return
    if verdicts.part != theirs.part:
        raise ValueError(f"{verdicts.column!r} and {theirs.column!r} are different questions.")
    here, there = (
        {f"read {', '.join(sorted(s.roles))} with samples={s.samples}" for s in each.specs}
        for each in (verdicts, theirs)
    )
    if here != there and verdicts.spec.model != "checks":
        raise ValueError(
            f"Here the judge {' or '.join(sorted(here))}, but in `calibration` it "
            f"{' or '.join(sorted(there))}, so its error rates differ. Judge both frames the same "
            "way; expected=False withholds a reference."
        )
