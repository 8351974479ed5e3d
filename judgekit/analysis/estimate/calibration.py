"""A frame's pass rate, corrected by the judge's error rates on another, labelled frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from judgekit.analysis.estimate.one_column import Estimate, as_estimate, rate_of, read_at_least
from judgekit.arguments import NotEnoughData, require
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.passing import cut, read_marks
from judgekit.frames.pooling import require_one_mark, require_same_judge
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.representative import require_not_by_verdict
from judgekit.scale import BINARY
from judgekit.stats.intervals import MeanFit
from judgekit.stats.prevalence import PrevalenceFit, reliability
from judgekit.stats.scores import Scores
from judgekit.wording import plural

CARRIES_OVER = "This assumes that the judge errs here as often as on the labelled rows."
SLIPS = "The correction allows for how often the raters differ."
ONE_RATER = (
    "A rater's slips count as the judge's errors, which overstates any change from the test set. "
    "To allow for them, have two people rate some of its rows."
)
ENOUGH = 15  # passes, and as many fails
ANY_NUMBER = 10**8  # of labels: another frame can grow without end


def from_other_rows(
    layout: Layout, other: Layout, judge: Any, human: Any, reader: Reader, at_least: Any
) -> Callable[[Layout, float], Estimate]:
    """Read the labels of `other`, and give the function that estimates any rows of `layout`."""
    verdicts = layout.verdicts(judge)
    unmerged = str(verdicts.column).removesuffix(verdicts.suffix)
    own = replace(_for_frame(reader, other, layout), ends="usual", blind=True)
    try:
        theirs = other.verdicts(other.find(unmerged, verdicts.suffix) or judge)
        labelled = _as_passes(own, theirs, other.humans(theirs.column, human), at_least)
        notes = require_not_by_verdict(labelled)
    except ValueError as error:
        raise type(error)(f"In `calibration`: {error}") from None
    _require_same_setup(verdicts, theirs)
    if unjudged := int((labelled.rated & ~labelled.judged).sum()):
        notes.append(f"Left out: {plural(unjudged, 'label')} whose row has no verdict.")
    reader = _for_frame(reader, layout, other)
    read = replace(reader, scale=labelled.scales, threshold=labelled.threshold).read
    meaning = rate_of(labelled, at_least)
    column = (labelled.verdicts.scores and verdicts.companion("passed")) or verdicts.column
    return lambda rows, at: _estimate(read(rows, column), labelled, at, meaning, notes)


def _estimate(
    data: Ratings, labelled: Ratings, level: float, meaning: str, notes: list[str]
) -> Estimate:
    require(data.judged, "a verdict")
    require_one_mark([data.marks, labelled.marks])
    scores = _passes(data)
    fit, both = _fit(labelled, scores.fit()), labelled.both
    weights = labelled.design()[both].scaled(fit.n)
    reliable = reliability(labelled.judge[both], labelled.votes[both], weights)
    fit = replace(fit, reliability=1 if reliable is None else reliable)
    notes = [*notes, ONE_RATER if reliable is None else SLIPS if reliable < 1 else ""]
    rates = {"judge_only": fit.passed, "tpr": fit.tpr, "tnr": fit.tnr}
    figures = {"corrected": fit.interval(level)} | {k: v.interval(level) for k, v in rates.items()}
    rate, remark = figures["corrected"].estimate, meaning
    if abs(fit.unclipped - 0.5) > 0.5 + 1e-9:
        remark = (
            f"That is {'more' if fit.unclipped > 1 else 'less'} than its error rates allow, "
            f"so the figure was cut off at {rate:.0%}: label some of these rows. {meaning}"
        )
    passes = float(labelled.human[labelled.both].sum())
    if (fewest := min(passes, fit.n - passes)) < ENOUGH:
        kind = "passed" if fewest == passes else "failed"
        remark += (
            f" People {kind} only {plural(max(round(fewest), 1), 'row')} of the test set, too few "
            f"to measure the judge well: it takes about {ENOUGH}."
        )
    lost = np.average(scores.failed, weights=scores.weights * (scores.failed | data.judged))
    theirs = [f"{note} (In the test set.)" for note in labelled.notes if note not in data.notes]
    return as_estimate(
        data,
        "the pass rate",
        figures,
        scores,
        [rate * (1 - lost), rate * (1 - lost) + lost],
        remark=remark,
        assumes=CARRIES_OVER,
        lead=("corrected", "judge_only"),
        notes=[f"Corrected with {plural(fit.n, 'label')} on other rows.", *notes, *theirs, meaning],
        n_labels=fit.n,
        most_labels=ANY_NUMBER,
        fits=(fit,),
        level=level,
    )


def _passes(data: Ratings) -> Scores:
    return replace(data.scores().judge_only(), scale=BINARY, judge=data.passed)


def _fit(data: Ratings, passed: MeanFit) -> PrevalenceFit:
    rows, human, _, design = data.parts(data.both)
    if not np.ptp(human):
        raise NotEnoughData(
            f"Every label in `calibration` is a {BINARY.text(human[0])}. The judge's error "
            f"rates need both passes and fails: label about {ENOUGH} or more of each."
        )
    fit = PrevalenceFit.of(passed, data.judge[rows], human, design, int(data.both.sum()))
    # Whatever a frame's true rate, the judge passes between 1 - TNR and TPR of it.
    share = _passes(data).fit().interval()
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


def _as_passes(reader: Reader, verdicts: Verdicts, humans: list[Any], at_least: Any) -> Ratings:
    """The ratings as pass or fail. Graded labels are cut where the judge's scores are."""
    data = reader.read(verdicts.layout, verdicts.column, humans)
    data.require_both()
    if data.scale.categories:
        raise ValueError(f"Only a pass rate can be corrected this way, but these are {data.scale}.")

    def at(mark: float) -> Ratings:
        return replace(reader, threshold=mark).read(verdicts.layout, verdicts.column, humans)

    if at_least is not None:
        score = read_at_least(at_least, data.scales.judge)
        human = data.human if data.scale.binary else cut(data.human, score)
        return replace(at(data.scales.judge.normalise(score)), human=human)
    if data.scale.binary:
        return data
    recorded = at(float(read_marks(verdicts).min()))
    if verdicts.specs and np.array_equal(recorded.passed, data.passed, equal_nan=True):
        return recorded
    if verdicts.specs and (passes := verdicts.derived("passed")):  # criteria with their own marks
        return reader.read(verdicts.layout, passes.column, humans)
    raise ValueError(
        f"The labels are on {data.scale}, and only a pass rate can be corrected this way. Say "
        "what passes with at_least= or threshold=, or name a single criterion."
    )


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
