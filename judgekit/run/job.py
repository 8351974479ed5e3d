"""A call to `score` or `pairwise`: checked once, forecast from the cache, then run."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import check_frame, check_names
from judgekit.cells import id_text
from judgekit.criteria.check import Check
from judgekit.criteria.rubric import Rubric
from judgekit.errors import Interrupted, JudgeError, warn
from judgekit.frames.layout import Layout
from judgekit.frames.passing import PassRule
from judgekit.frames.roles import check_roles, roles_for
from judgekit.frames.spec import Part, Spec, example_id
from judgekit.judges.base import Failure, Judge
from judgekit.judges.default import default_model
from judgekit.judges.model import ModelLike
from judgekit.run.asking import visible
from judgekit.run.cases import Cases
from judgekit.run.failure_counts import FailureCounts
from judgekit.run.frame import with_outcome
from judgekit.run.grades import Grades
from judgekit.run.loop import together
from judgekit.run.panels import CascadePanel, Ensemble, Panel, as_panel, judge_fields
from judgekit.run.session import Forecast, Session
from judgekit.run.settings import Settings, check_count, resuming
from judgekit.run.steps import replace_auto_steps, write_auto_steps
from judgekit.run.tasks import Outcome, Pairing, Scoring, Task, run_checks
from judgekit.scale import WINNERS

UNKNOWN_PRICE = (
    " A model with no known price counts as one of the dearest; "
    "jk.Model(..., price=(input, output)) gives the real one, per million tokens."
)


@dataclass(frozen=True, kw_only=True)
class Job:
    """One checked call. `score_job` and `pairwise_job` make one."""

    df: pd.DataFrame
    task: Task  # the rubric and the cases
    panel: Panel | None  # None if the rubric has only checks
    spec: Spec
    rule: PassRule | None  # None for pairs
    settings: Settings
    failed: dict[bytes, Failure] | None = None  # requests that a batch has just come back without

    @property
    def judges(self) -> list[Judge]:
        return self.panel.judges if self.panel else []

    @property
    def columns_sent(self) -> list[Any]:
        cases = self.task.cases
        seen = {role for question in self.task.questions for role in visible(question, cases).codes}
        return [name for role, name in self.spec.roles.items() if role in seen]

    def forecast(self) -> tuple[Forecast, tuple[Rubric, Outcome]]:
        """The calls still to be made, and what the cache alone gives."""
        session = Session(self.settings, dry=True, failed=self.failed)
        return session.forecast, session.run(self._grade(session))

    def run(self) -> pd.DataFrame:
        """The judged frame, with a warning if some rows have no verdict."""
        result, failures = self.judge()
        if message := failures.message(self.spec.name):
            warn(message)
        return result

    def judge(self) -> tuple[pd.DataFrame, FailureCounts]:
        with resuming(self.settings, f"{self.spec.to_json()} {len(self.df)}") as settings:
            job = replace(self, settings=settings, failed=self._collect_batches())
            forecast, graded = job.forecast()
            if forecast.calls:
                del graded
                graded = job._send(forecast)
        return self.frame(*graded), FailureCounts.of(graded[1], self.spec.members)

    def _send(self, forecast: Forecast) -> tuple[Rubric, Outcome]:
        step = f"Nothing was sent: {forecast.calls:,} calls"
        note = UNKNOWN_PRICE if math.isnan(forecast.cost) else ""
        self.settings.budget.require(step, forecast.charge, spare=1.2, note=note)
        title = f"{self.spec.model} reads {', '.join(map(str, self.columns_sent))}"
        session = Session(self.settings, title=title, failed=self.failed)

        def so_far() -> pd.DataFrame:
            return self.frame(*session.future.result())

        try:
            return session.run(self._grade(session), forecast.judges)
        except JudgeError as error:
            if error is session.error:
                error.partial = so_far()
            raise
        except KeyboardInterrupt:
            if session.error and session.unstored:
                raise Interrupted(session.unstored, so_far) from None
            raise

    def frame(self, rubric: Rubric, outcome: Outcome) -> pd.DataFrame:
        spec = replace(self.spec, version=rubric.version)
        return with_outcome(self.df, spec, outcome, self.rule, rubric.tuned_on)

    async def ask_ahead(self, session: Session, df: pd.DataFrame) -> None:
        """Get the replies on other rows with these columns, for a later job with this panel."""
        assert self.panel and isinstance(self.task, Scoring)
        unchecked = {name: Grades.blank(len(df)) for name in self.task.checked}
        cases = Cases.read(df, self.spec.roles, retrieval=self.task.rubric.itemised)
        task = replace(self.task, cases=cases, checked=unchecked)
        await self.panel.grade(session, task, np.arange(len(df)), 0)

    def write_steps(self) -> list[Any]:
        """Each criterion's steps, with those that were "auto" written, ahead of any row."""
        session = Session(self.settings)
        rubric = session.run(write_auto_steps(session, self.task, self.judges))
        return [criterion.steps for criterion in rubric.criteria]

    def with_steps(self, steps: list[Any]) -> Job:
        rubric = replace_auto_steps(self.task.rubric, steps)
        return replace(self, task=replace(self.task, rubric=rubric))

    def _collect_batches(self) -> dict[bytes, Failure]:
        """Store what batches have answered, also without batch=True, and give what they failed."""
        if self.settings.cache in (False, "only"):
            return {}
        session = Session(self.settings)
        batches = session.batches
        assert batches
        due = [judge for judge in self.judges if judge.batch_api and batches.records.open(judge)]
        session.run(together(*map(batches.collect, due)), due)
        return batches.failed

    async def _grade(self, session: Session) -> tuple[Rubric, Outcome]:
        task, rows = self.task, np.arange(len(self.df))
        if self.panel is None:
            outcome = task.outcome([], rows)
        else:
            task = replace(task, rubric=await write_auto_steps(session, task, self.judges))
            if session.store and self.settings.cache == "only":
                session.rubric_stored = bool(session.store.notes("rubric", task.rubric.version))
            session.progress.total += len(self.df)
            outcome = await self.panel.grade(session, task, rows, 1)
        if session.store and (session.rubric_stored or session.forecast.cached):
            session.store.try_note("rubric", task.rubric.version, json.dumps(task.rubric.to_dict()))
        return task.rubric, outcome


def build_job(
    df: pd.DataFrame,
    rubric: Rubric,
    judged: dict[str, Any],
    rule: PassRule | None,
    *,
    settings: Settings,
    name: str,
    model: ModelLike = None,
    input: Any = "input",
    expected: Any = None,
    context: Any = None,
    samples: int = 1,
    failures: Mapping[int, Failure] | None = None,
) -> Job:
    """Check what `score` and `pairwise` share. Rows in `failures`, by position, are not sent."""
    check_frame(df)
    if not (isinstance(name, str) and name.strip()):
        raise ValueError(f"`name` names the new columns, and must be text; got {name!r}.")
    check_names(input)
    check_count("samples", samples)

    asked = [c for c in rubric.criteria if not isinstance(c, Check)]
    roles = roles_for(df, rubric, judged, input=input, context=context, expected=expected)
    given = {"context": context, "expected": expected}
    check_roles(df, rubric, roles, withheld=[role for role in given if given[role] is False])

    panel = as_panel(model, samples, default_model(asked, roles)) if asked else None
    pairwise = "a" in judged
    marks = rule.marks if rule and len(rubric.criteria) > 1 else {}
    checks = [c.description[:300] if isinstance(c, Check) else None for c in rubric.criteria]
    parts = [
        Part(c.name, c.scale.spec, c.weight, c.threshold, marks.get(c.name), c.each, own)
        for c, own in zip(rubric.criteria, checks, strict=True)
    ]
    names = [part.name for part in parts]
    spec = Spec(
        kind="pairwise" if pairwise else "score",
        name=name,
        model=panel.name if panel else "checks",
        version=rubric.version,
        scale=WINNERS if pairwise else rubric.scale.spec,
        threshold=rule.mark if rule else None,
        roles=roles,
        parts=() if pairwise else tuple(parts),
        required=rule.required if rule and len(parts) > 1 else (),
        members=panel.labels(names) if isinstance(panel, Ensemble) else (),
        rubric=rubric.name,
        samples=int(samples) if asked else 1,
        shown=tuple(
            example_id(
                *(str(id_text(e[role])) for role in ("output", "a", "b") if role in e),
                input=id_text(e.get("input")) if "input" in roles else None,
            )
            for c in asked
            for e in c.examples
        ),
        tuned=bool(rubric.tuned_on),
        cascade=isinstance(panel, CascadePanel),
        **(judge_fields(panel) if panel else {}),
    )
    Layout(df).replaced_by(spec)  # so that a name which is taken costs no call
    cases = Cases.read(df, roles, retrieval=rubric.itemised).failed(failures or {})
    task: Task = Pairing(rubric, cases) if pairwise else Scoring(rubric, cases, {})
    if panel:
        _check_panel(panel, task)
    if settings.batch and not (panel and any(judge.batch_api for judge in panel.judges)):
        raise ValueError(f"{spec.model} has no batch API. Leave out batch=True.")
    if isinstance(task, Scoring):
        task = replace(task, checked=run_checks(df, rubric, cases))
    return Job(df=df, task=task, panel=panel, spec=spec, rule=rule, settings=settings)


def _check_panel(panel: Panel, task: Task) -> None:
    for judge in panel.judges:
        for question in task.questions:
            judge.check(question, visible(question, task.cases).codes.keys())
    rechecks = isinstance(panel, CascadePanel) and panel.rules.recheck_below is not None
    if rechecks and task.scale.categories:
        raise ValueError("`recheck_below` needs a score; pairs and categories have none.")
