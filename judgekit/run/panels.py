"""One judge, an ensemble or a cascade: each takes rows and gives an `Outcome`."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from judgekit.criteria.items import for_row
from judgekit.frames.passing import reaches
from judgekit.judges.base import Failure, Judge
from judgekit.judges.model import Cascade, ModelLike, as_judge
from judgekit.run.asking import ask, visible
from judgekit.run.grades import OK, PENDING, Bill, vote, vote_on_items
from judgekit.run.loop import together
from judgekit.run.session import Session
from judgekit.run.tasks import Outcome, Scoring, Task


@dataclass(frozen=True)
class Single:
    judge: Judge
    samples: int

    @property
    def name(self) -> str:
        return self.judge.name

    @property
    def judges(self) -> list[Judge]:
        return [self.judge]

    async def grade(self, session: Session, task: Task, rows: np.ndarray, share: float) -> Outcome:
        cases = task.shown(rows)
        share /= self.samples * task.orders * len(task.questions)

        async def once(sample: int) -> Outcome:
            asks = (ask(session, self.judge, q, cases, sample, share) for q in task.questions)
            return task.outcome(await together(*asks), rows)

        outcomes = await together(*map(once, range(self.samples)))
        return outcomes[0] if self.samples == 1 else _pool(task, outcomes)


@dataclass(frozen=True)
class Group:
    members: list[Panel]
    joiner: ClassVar[str]

    @property
    def name(self) -> str:
        names = (m.name if isinstance(m, Single) else f"({m.name})" for m in self.members)
        return self.joiner.join(names)

    @property
    def judges(self) -> list[Judge]:
        return [judge for member in self.members for judge in member.judges]


class Ensemble(Group):
    joiner = " + "

    def labels(self, taken: list[str]) -> tuple[str, ...]:
        """A distinct column ending for each member: its model's name, without the provider."""
        labels: list[str] = []
        for member in self.members:
            stem = re.sub(r"^(anthropic|openai|function):", "", member.name)
            label = stem = "_".join(re.findall(r"[^\W_]+", stem)) or "judge"
            for number in range(2, len(self.members) + len(taken) + 2):
                label = f"{stem}_{number}" if label in labels + taken else label
            labels.append(label)
        return tuple(labels)

    async def grade(self, session: Session, task: Task, rows: np.ndarray, share: float) -> Outcome:
        share /= len(self.members)
        outcomes = await together(*(m.grade(session, task, rows, share) for m in self.members))
        return replace(_pool(task, outcomes), members=outcomes)


@dataclass(frozen=True)
class CascadePanel(Group):
    rules: Cascade
    samples: int
    joiner = " > "

    async def grade(self, session: Session, task: Task, rows: np.ndarray, share: float) -> Outcome:
        outcome = await self.members[0].grade(session, task, rows, share)
        outcome.members = []
        outcome.decided_by = np.full(len(rows), self.members[0].name, object)
        passed_on = np.arange(len(rows))
        for stage in self.members[1:]:
            passed_on = passed_on[self._open(session, task, outcome)[passed_on]]
            session.progress.total += len(passed_on) * share
            later = await stage.grade(session, task, rows[passed_on], share)
            outcome.overall[passed_on] = later.overall
            for old, new in zip(outcome.parts, later.parts, strict=True):
                old[passed_on] = new
            both = outcome.bill[passed_on] + later.bill
            outcome.bill.cost[passed_on], outcome.bill.time[passed_on] = both.cost, both.time
            outcome.decided_by[passed_on] = stage.name
        outcome.decided_by[outcome.overall.status != OK] = None
        outcome.saved = self._cost_alone(task, rows, passed_on, later.bill) - outcome.bill.cost
        return outcome

    def _open(self, session: Session, task: Task, outcome: Outcome) -> np.ndarray:
        grades = outcome.overall
        settled = reaches(grades.confidence, self.rules.min_confidence)
        if self.rules.recheck_below is not None:
            settled &= reaches(task.scale.normalise(grades.value), self.rules.recheck_below)
        # A pending row waits for its stage; but a forecast must allow for its going on.
        return ~settled & ((grades.status != PENDING) | session.dry)

    def _cost_alone(
        self, task: Task, rows: np.ndarray, asked: np.ndarray, bill: Bill
    ) -> np.ndarray:
        """What the last stage would cost: as billed where it was asked, and in proportion else."""
        estimates = [_estimates(judge, task, rows) for judge in self.members[-1].judges]
        costs = np.sum(estimates, axis=0) * self.samples
        billed = ~np.isnan(bill.time + bill.cost)
        if costs[asked][billed].sum() > 0:
            costs *= bill.cost[billed].sum() / costs[asked][billed].sum()
        costs[asked] = bill.cost
        return costs


Panel = Single | Ensemble | CascadePanel


def as_panel(model: ModelLike, samples: int, default: str) -> Panel:
    if isinstance(model, Cascade):
        stages = [as_panel(stage, samples, default) for stage in model.stages]
        return CascadePanel(stages, model, samples)
    if not isinstance(model, list | tuple):
        judge = as_judge(model, default)
        if samples > 1 and judge.deterministic:
            raise ValueError(f"{judge.name} always gives the same verdict, so `samples` must be 1.")
        return Single(judge, samples)
    if not model:
        raise ValueError("An ensemble needs at least one model.")
    members = [as_panel(member, samples, default) for member in model]
    known = [m.judge.identity for m in members if isinstance(m, Single) and m.judge.identity]
    if len(set(known)) < len(known):
        raise ValueError("The same model is twice in the ensemble. To ask it twice, use samples=2.")
    return Ensemble(members) if len(members) > 1 else members[0]


def judge_fields(panel: Panel) -> dict[str, Any]:
    """The fields of a spec that set a panel apart from another of the same name."""

    def hashed(found: list[object]) -> str | None:
        return hashlib.sha256(repr(found).encode()).hexdigest()[:8] if found else None

    options, all_options = (hashed(_settings(panel, name)) for name in ("options", "all_options"))
    endpoints: list[object] = [judge.endpoint for judge in panel.judges if judge.endpoint]
    return {
        "options": options,
        "all_options": None if all_options == options else all_options,
        "endpoint": hashed(endpoints),
    }


def _settings(panel: Panel, name: str) -> list[object]:
    if isinstance(panel, Single):
        return [own] if (own := getattr(panel.judge, name)) else []
    found = [(i, own) for i, member in enumerate(panel.members) if (own := _settings(member, name))]
    if isinstance(panel, CascadePanel):
        return [*found, panel.rules.min_confidence, panel.rules.recheck_below]
    return [*found]


def _pool(task: Task, outcomes: list[Outcome]) -> Outcome:
    overall = vote([outcome.overall for outcome in outcomes], task.scale)
    parts = []
    for i, scale in enumerate(task.part_scales):
        voters = [outcome.parts[i].copy() for outcome in outcomes]
        if task.rubric.itemised and task.rubric.criteria[i].each:
            parts.append(vote_on_items(voters))
            continue
        for voter, outcome in zip(voters, outcomes, strict=True):
            # Whoever failed on one criterion or in one order has no say on the others.
            out = (outcome.overall.status != OK) & (overall.status == OK)
            voter.fail(out, outcome.overall.status[out], outcome.overall.reason[out])
        parts.append(vote(voters, scale))
    if isinstance(task, Scoring) and task.rubric.itemised:
        overall = task.overall(parts)  # of the items as voted, not the mean of the voters' means
    return Outcome(overall, parts, sum((o.bill for o in outcomes[1:]), outcomes[0].bill))


def _estimates(judge: Judge, task: Task, rows: np.ndarray) -> np.ndarray:
    total = np.zeros(len(rows))
    for question in task.questions:
        cases, groups = visible(question, task.cases.take(rows)).distinct()
        costs = np.zeros(len(cases))
        for row in range(len(cases)):
            try:
                case = cases.case(row, question.needs)
                if asked := for_row(question, case)[0]:
                    costs[row] = judge.estimate(judge.prompt(asked, case), asked.size)[0]
            except Failure:
                continue
        total += (costs / np.bincount(groups))[groups]
    return total * task.orders
