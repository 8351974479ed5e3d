"""Did the new rubric help? The figures on the held-out rows, and their words."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from judgekit.analysis.agreement.judges import differences
from judgekit.analysis.calibrate import calibrate
from judgekit.analysis.result import decide, measures, to_settle
from judgekit.cache import Store
from judgekit.criteria.rubric import Rubric
from judgekit.display.charts import fixed_and_broken
from judgekit.frames.groups import cluster_notes
from judgekit.frames.pooling import describe_judge
from judgekit.frames.ratings import Ratings
from judgekit.frames.texts import case_ids
from judgekit.stats.design import LEVEL
from judgekit.stats.intervals import Interval
from judgekit.stats.matching import kappa_name, match
from judgekit.wording import measure_name, plural, span
from judgekit.workflows.align.result import Alignment
from judgekit.workflows.align.rules import rules_of
from judgekit.workflows.align.search import Search
from judgekit.workflows.align.study import Study

_HEADLINES = {
    "better": "The new rubric agrees better with people",
    "worse": "The new rubric agrees worse with people",
    "cannot tell": "Cannot tell if the new rubric is better",
}
_ADOPTED = "`.rubric` is the new one."
_REJECTED = "`.rubric` stays the original, and the new one is `.candidate`."


class Change(NamedTuple):
    """One target under both rubrics."""

    before: Ratings
    after: Ratings
    figures: dict[str, Interval]
    verdict: str
    caveat: str  # if failed rows could overturn the verdict

    @classmethod
    def of(cls, before: Ratings, after: Ratings, level: float) -> Change:
        rows, failed = before.both & after.judged, before.both & ~after.judged

        def gain(new: Ratings, rows: np.ndarray) -> Interval:
            sides, scale = before.sides(rows, level), before.scale
            found = differences(before.judge[sides.rows], new.judge[sides.rows], sides, scale)
            return found[kappa_name(scale)]

        def stressed(side: int) -> Interval:
            return gain(after.at_extreme(failed, wrong=side > 0), before.both)

        if not rows.any():
            unknown = Interval.na("the new rubric gave no verdict")
            figures = {"original": _kappa(before, before.both), "aligned": unknown, "gain": unknown}
            return cls(before, after, figures, "cannot tell", "")
        original, found = _kappa(before, rows), gain(after, rows)
        # Kappa ends at 1, and a judge is taken to be no worse than chance unless it measured so.
        floor = max(original.low, 0) if original.estimate >= 0 else original.low
        found = replace(found, high=min(found.high, 1 - floor))
        figures = {"original": original, "aligned": _kappa(after, rows), "gain": found}
        return cls(before, after, figures, *decide(found, 0, int(failed.sum()), stressed))

    @property
    def gain(self) -> Interval:
        return self.figures["gain"]

    def sentence(self, *, named: bool) -> str:
        old, new, gain = self.figures.values()
        subject = measure_name(kappa_name(self.before.scale))
        subject += f" for {self.before.verdicts.part}" if named else ""
        if np.isnan(gain.estimate):
            return f"{subject} is unknown: {gain.reason}."
        subject += "" if named else ", where 0 is chance and 1 is perfect,"
        moved = f"from {old.estimate:z.2f} to {new.estimate:z.2f}, by {span(gain, '+.2f')}"
        return f"{subject} went {moved}. {self.caveat}".strip()


def tested(search: Search, candidate: Rubric) -> Alignment:
    """The result of judging the held-out rows by `candidate`."""
    study, frame = search.study, search.test(candidate)
    level, several = 1 - (1 - LEVEL) / len(study.targets), len(study.targets) > 1
    both = zip(study.read(frame), study.read(frame, rewritten=True), strict=True)
    changes = [Change.of(before, after, level) for before, after in both]
    held = np.any([change.before.both for change in changes], axis=0)
    used = np.any([change.before.both & change.after.judged for change in changes], axis=0)
    charts = {change.before: fixed_and_broken(change.before, change.after) for change in changes}
    fixed, broken = (
        int(held[list({row for chart in charts.values() for row in chart.rows_in([bar])})].sum())
        for bar in (0, 1)
    )

    # One criterion decides, unless another clearly went the other way.
    clear = [change for change in changes if change.verdict != "cannot tell"]
    verdict = clear[0].verdict if len({c.verdict for c in clear}) == 1 else "cannot tell"
    adopted = verdict == "better" or all(change.gain.estimate >= 0 for change in changes)
    lead = max(clear or changes, key=lambda change: np.nan_to_num(change.gain.estimate))
    count = int(used.sum())
    sentences = [
        f"{_HEADLINES[verdict]}.",
        *(c.sentence(named=several) for c in changes if c is lead or c.gain.estimate != 0),
        f"Of {plural(count, 'held-out row')} it fixed {fixed:,} and broke {broken:,}.",
    ]
    if lead.before.scale.graded and not several:
        moves = (lead.after.gaps - lead.before.gaps)[used]
        closer, further = np.sum(moves < 0), np.sum(moves > 0)
        sentences.append(f"In all, {closer:,} came closer to people and {further:,} moved away.")
    if not clear and lead.gain.defined and not lead.caveat:
        sentences.append(to_settle(lead.gain, 0, count, "held-out label"))
    sentences.append(_ADOPTED if adopted else _REJECTED)
    if earlier := _earlier_tests(study, candidate):
        sentences.append(
            f"These held-out rows were used before, to test {plural(earlier, 'other rubric')}. "
            "Each try raises the chance of a lucky gain, so confirm it on new labels."
        )

    notes = [f"{plural(len(study.split.tuning), 'row')} tuned it, and count in no figure here."]
    had, has = (sum(len(c.examples) for c in each.criteria) for each in (study.rubric, candidate))
    if has > had:
        notes.append(f"It gained {plural(has - had, 'example')}, so each call costs more.")
    if lost := int((held & ~used).sum()):
        notes.append(f"Left out: {plural(lost, 'held-out row')} on which the new rubric failed.")
    if several:
        notes.append(f"Each gain has a {level:.2%} interval, so that all hold together.")
    if lead.before.clusters is not None:
        notes += cluster_notes(lead.before.clusters[used])
    return _alignment(
        search,
        {change.before: change.figures for change in changes},
        [*notes, describe_judge(lead.after.verdicts.spec)],
        sentence=" ".join(sentences),
        title=_HEADLINES[verdict] + ("" if several else f": {span(lead.gain, '+.2f')}"),
        verdict=verdict,
        judge=[lead.after.verdicts.column, lead.before.verdicts.column],
        human=list(lead.before.humans),
        used=used,
        chart=charts[lead.before],
        rubric=candidate if adopted else study.rubric,
        candidate=candidate,
        fixed=fixed,
        broken=broken,
    )


def unchanged(search: Search) -> Alignment:
    """The result where no rewritten rubric is worth a test."""
    study = search.study
    ratings = study.read(study.frame(np.concatenate([study.split.tuning, study.split.held])))
    tuning = plural(len(study.split.tuning), "tuning row")
    if not any(evidence.wrong.any() for evidence in search.trials[0].evidence):
        why = f"the judge already agrees with people on the {tuning}. No call was made."
    elif len(search.trials) == 1:
        why = "the writer gave no usable rule. Try a stronger model as writer=."
    else:
        why = f"no rules beat it on the {tuning}. Notes, or a stronger writer=, may help."
    gain = Interval.na("the rubric is unchanged")
    return _alignment(
        search,
        {data: {"original": _kappa(data, data.both), "gain": gain} for data in ratings},
        [describe_judge(study.run.spec)],
        sentence=f"The rubric stays as it was: {why}",
        title="The rubric stays as it was",
        verdict="cannot tell",
        judge=ratings[0].verdicts.column,
        human=list(ratings[0].humans),
        used=np.any([data.both for data in ratings], axis=0),
        chart="confusion",
        rubric=study.rubric,
        candidate=study.rubric,
    )


def _alignment(
    search: Search, figures: dict[Ratings, dict[str, Interval]], notes: list[str], **fields: Any
) -> Alignment:
    """A result with all that does not depend on its finding."""
    study, first, several = search.study, next(iter(figures)), len(figures) > 1
    for data, own in figures.items():
        with suppress(ValueError):  # unless the judge's scores allow a better cut or map
            found = calibrate(data.frame, data.verdicts.column, data.humans, cluster=study.cluster)
            own["calibrate_alone"] = found.gain
    table = {
        name + (f": {data.verdicts.part}" if several else ""): figure
        for data, own in figures.items()
        for name, figure in own.items()
    }
    measure = min(measure_name(kappa_name(data.scale)) for data in figures)
    suspects = study.run.layout.df.iloc[search.suspects()]
    count = plural(len(suspects), "tuning row")
    doubt = f"On {count} the label may be the mistake: read `.suspect_labels`."
    notes = [*search.notes, *study.split.notes, first.cut_note, *notes]
    return Alignment(
        table=measures(table),
        notes=tuple(filter(None, [doubt if len(suspects) else "", *notes])),
        axis={"xlabel": f"{measure} with people, on held-out rows", "limits": (-2, 2)},
        beside=tuple(name for name in table if not name.startswith("gain")),
        layout=first.layout,
        original=study.rubric,
        suspect_labels=suspects,
        **fields,
    )


def _kappa(data: Ratings, rows: np.ndarray) -> Interval:
    sides = data.sides(rows)
    figures = match(data.judge[sides.rows], sides.human, data.scale, sides.design)
    return figures[kappa_name(data.scale)]


def _earlier_tests(study: Study, rubric: Rubric) -> int:
    """How many other rubrics these held-out rows have tested. It records that they test this."""
    versions: set[str] = set()
    with closing(Store()) as store:
        for row in case_ids(study.run.take(study.split.held).texts):
            oldest_first = reversed(store.notes("tested", row))
            versions.update(takewhile(lambda version: version != rubric.version, oldest_first))
            store.try_note("tested", row, rubric.version)
    # On another machine the cache knows nothing, but the rubric still does.
    return len(versions) or int(any(map(rules_of, study.rubric.criteria)))
