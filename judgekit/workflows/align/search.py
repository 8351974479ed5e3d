"""Write rules, try them on the tuning rows, revise once, and keep the best for each criterion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.question import Unreadable
from judgekit.criteria.rubric import Rubric
from judgekit.frames.ratings import Ratings
from judgekit.frames.texts import read_examples
from judgekit.judges.base import Failure
from judgekit.stats.matching import kappa_name, table_measures
from judgekit.wording import plural
from judgekit.workflows.align.rules import MAX_RULES, Evidence, rewritten, rules_of
from judgekit.workflows.align.study import Study, criteria_behind
from judgekit.workflows.writing import Writer, lines_in

FAR = 0.5  # of the scale: a nearer miss is more likely the judge's harshness than a slip


class Trial(NamedTuple):
    """One rubric on the tuning rows."""

    rubric: Rubric
    evidence: list[Evidence]  # for each target


class Search:
    def __init__(self, study: Study, writer: Writer) -> None:
        self.study, self.writer = study, writer
        original = study.read(study.frame(study.split.tuning))
        self.trials = [Trial(study.rubric, list(map(Evidence, original)))]
        self.notes: list[str] = []

    def run(self) -> Rubric:
        """The best rubric, which may be the original."""
        for _ in range(2):
            if not (criteria := self._rewrite()):
                break
            self._try(_with_criteria(self.trials[-1].rubric, criteria))
        best = []
        for i, target in enumerate(self.study.targets):
            best += criteria_behind(target.verdicts, self._best(i).rubric)
        return _with_criteria(self.study.rubric, best)

    def test(self, rubric: Rubric) -> pd.DataFrame:
        """The held-out rows under `rubric`, after the tuning rows that the explorer shows."""
        tuning, held = self.study.split.tuning, self.study.split.held
        for trial in self.trials:
            if trial.rubric == rubric:
                tried = trial.evidence[0].data.frame
                return pd.concat([tried, self.study.job(rubric, held).judge()[0]])
        # Its criteria come from different trials. So many rows keep it to two verdicts a label.
        return self.study.job(rubric, np.concatenate([tuning[: len(held)], held])).judge()[0]

    def suspects(self) -> np.ndarray:
        """The tuning rows on which every rubric is far from the label, the surest first."""
        far = [[e.wrong & (e.data.gaps >= FAR) for e in trial.evidence] for trial in self.trials]
        rows = np.all(far, axis=0).any(axis=0)
        rows &= len(self.trials) > 1  # the original alone casts no doubt on a label
        confidence = self.trials[-1].evidence[0].data.confidence()[rows]
        return self.study.split.tuning[rows][np.argsort(-confidence, kind="stable")]

    def _try(self, rubric: Rubric) -> None:
        """Judge the tuning rows, if the test could then be paid for too."""
        study, (tuning, held, *_) = self.study, self.study.split
        job = study.job(rubric, tuning)
        charge = job.forecast()[0].charge * (1 + len(held) / len(tuning))
        study.settings.budget.require("Trying the new rules and testing them", charge)
        ratings = study.read(job.judge()[0], rewritten=True)
        self.trials.append(Trial(rubric, list(map(Evidence, ratings))))

    def _rewrite(self) -> list[Criterion]:
        """The criteria for which the writer has new rules, given the last trial."""
        study, first, last = self.study, self.trials[0], self.trials[-1]
        written = []
        for target, start, now in zip(study.targets, first.evidence, last.evidence, strict=True):
            sharing = criteria_behind(target.verdicts, last.rubric)
            for criterion in sharing if now.wrong.any() else ():
                if last is not first and criterion in first.rubric.criteria:
                    continue  # nothing was written that could be revised
                rules = self._ask(now, criterion, [c for c in sharing if c is not criterion])
                if rules and rules != rules_of(criterion):
                    examples = start.examples(criterion, last.rubric.criteria)
                    rows = study.split.spent | study.rubric.tuned_on
                    written.append(rewritten(criterion, rules, examples, rows))
        return written

    def _ask(self, evidence: Evidence, criterion: Criterion, others: list[Criterion]) -> list[str]:
        revising = len(self.trials) > 1

        def read(reply: dict[str, Any]) -> list[str]:
            rules = lines_in(reply.get("rules"))
            # A revision is not asked for twice, so a criterion takes three calls at most.
            if not (rules or revising or reply.get("rules") == []):
                raise Unreadable('The reply holds no list of "rules".')
            return rules

        what = f"{'revision' if revising else 'rules'} for {criterion.name!r}"
        prompt = evidence.prompt(criterion, others, self.writer.room)
        (given,) = self.writer.ask(f"Writing the {what}", [prompt], read, size=4)
        if isinstance(given, Failure) or not given:
            self.notes.append(f"The writer gave no usable {what}. {given or ''}".strip())
            return []
        rules = evidence.general(given)
        if dropped := len(given) - len(rules):
            why = "for copying a row's words or being too long"
            self.notes.append(f"Dropped from the {what}, {why}: {plural(dropped, 'rule')}.")
        return rules[:MAX_RULES]

    def _best(self, target: int) -> Trial:
        """By kappa on the rows that were no example. A tie goes to the earlier trial."""
        tried = [trial.evidence[target].data for trial in self.trials]
        rows = tried[0].judged
        for data in tried:
            rows = rows & ~read_examples(data.verdicts, rows)
        merits = [_merit(data.at_extreme(~data.judged), rows) for data in tried]
        return self.trials[merits.index(max(merits))]


def _with_criteria(rubric: Rubric, criteria: Sequence[Criterion]) -> Rubric:
    new = {criterion.name: criterion for criterion in criteria}
    return replace(rubric, criteria=tuple(new.get(c.name, c) for c in rubric.criteria))


def _merit(data: Ratings, rows: np.ndarray) -> tuple[float, float]:
    """Kappa and, for where people gave only one label, the rows that agree."""
    sides = data.sides(rows)
    if not len(sides.rows):
        return 0, 0
    said = data.judge[sides.rows]
    measure = table_measures(data.scale, said, sides.human, sides.share)[kappa_name(data.scale)]
    kappa = np.nan_to_num(measure(sides.share[:, None])[0])
    return round(kappa, 9), sides.share @ data.scale.agrees(said, sides.human)
