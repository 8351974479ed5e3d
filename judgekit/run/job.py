"""A call to `score` or `pairwise`: checked once, forecast from the cache, then run."""

from __future__ import annotations

import hashlib
import json
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.criteria.check import Check
from judgekit.criteria.rubric import Rubric
from judgekit.errors import CostLimitError, JudgeError, JudgeWarning
from judgekit.frames.spec import Part, Spec, example_id
from judgekit.judges.base import Failure
from judgekit.judges.model import ModelLike
from judgekit.run.asking import visible
from judgekit.run.cases import Cases, check_frame, find_roles
from judgekit.run.frame import replaced_columns, with_outcome
from judgekit.run.panels import Ensemble, Tiers, as_panel, settings_of
from judgekit.run.progress import dollars
from judgekit.run.session import Forecast, Session
from judgekit.run.settings import Settings, check_count
from judgekit.run.shortfall import Shortfall
from judgekit.run.steps import filled, with_steps
from judgekit.run.tasks import Outcome, Pairing, Scoring, Task, run_checks
from judgekit.scale import WINNERS


class Job:
    def __init__(
        self,
        df: pd.DataFrame,
        rubric: Rubric,
        judged: dict[str, Any],
        *,
        gates: Sequence[tuple[Rubric, float]] = (),
        threshold: float | None = None,
        failures: Mapping[int, Failure] | None = None,
        model: ModelLike,
        name: str,
        input: Any,
        expected: Any,
        context: Any,
        samples: int,
        **settings: Any,
    ) -> None:
        check_frame(df)
        if not (isinstance(name, str) and name.strip()):
            raise ValueError(f"`name` names the new columns, and must be text; got {name!r}.")
        check_count("samples", samples)
        self.df, self.gates, self.settings = df, gates, Settings(**settings)

        asked = [c for c in rubric.criteria if not isinstance(c, Check)]
        needs = {role for criterion in rubric.criteria for role in criterion.needs}
        if input == "input" and "input" not in needs and all(c.template for c in asked):
            input = None  # no prompt would show it
        roles = find_roles(df, input=input, context=context, expected=expected, **judged)
        if lacking := sorted(needs - {"output"} - set(roles)):
            raise ValueError(f'The criteria need {lacking[0]}. Pass {lacking[0]}="<column>".')
        for role, given in (("context", context), ("expected", expected)):
            if given is None and role in roles and roles[role] in map(roles.get, judged):
                del roles[role]  # a text is not its own reference unless the user says so

        self.panel = as_panel(model, samples) if asked else None
        self._judges = self.panel.judges if self.panel else []
        self._failed: dict[bytes, Failure] = {}  # by the batches that this call collects
        own = settings_of(self.panel) if self.panel else []
        pairwise = "a" in judged
        parts = [Part(c.name, c.scale.spec, c.weight, c.threshold) for c in rubric.criteria]
        names = [part.name for part in parts]
        self.spec = Spec(
            kind="pairwise" if pairwise else "score",
            name=name,
            model=self.panel.name if self.panel else "checks",
            version=rubric.version,
            scale=WINNERS if pairwise else rubric.scale.spec,
            threshold=threshold,
            roles=roles,
            parts=() if pairwise else tuple(parts),
            members=self.panel.labels(names) if isinstance(self.panel, Ensemble) else (),
            rubric=rubric.name,
            samples=int(samples) if asked else 1,
            shown=tuple(
                example_id(
                    *(e[role] for role in ("output", "a", "b") if role in e),
                    input=e.get("input") if "input" in roles else None,
                )
                for c in asked
                for e in c.examples
            ),
            cascade=isinstance(self.panel, Tiers),
            options=hashlib.sha256(repr(own).encode()).hexdigest()[:8] if own else None,
        )
        replaced_columns(df, self.spec)
        cases = Cases.read(df, roles).failed(failures or {})
        self.task: Task = Pairing(rubric, cases) if pairwise else Scoring(rubric, cases, {})
        self._check_judges()
        if isinstance(self.task, Scoring):
            self.task = replace(self.task, checked=run_checks(df, rubric, cases))

    def _check_judges(self) -> None:
        for judge in self._judges:
            for question in self.task.questions:
                judge.check(question, visible(question, self.task.cases).codes.keys())
        if self.settings.batch and not any(judge.batch_api for judge in self._judges):
            raise ValueError(f"{self.spec.model} has no batch API. Leave out batch=True.")
        marked = isinstance(self.panel, Tiers) and self.panel.rules.recheck_below is not None
        if marked and self.task.scale.categories:
            raise ValueError("`recheck_below` needs a score; pairs and categories have none.")

    @property
    def columns_sent(self) -> list[Any]:
        cases = self.task.cases
        seen = {role for question in self.task.questions for role in visible(question, cases).codes}
        return [name for role, name in self.spec.roles.items() if role in seen]

    def forecast(self) -> tuple[Forecast, tuple[Rubric, Outcome]]:
        """The calls still to be made, and what the cache alone gives."""
        session = Session(self.settings, dry=True, failed=self._failed)
        return session.forecast, session.run(self._grade(session))

    def run(self) -> pd.DataFrame:
        result, shortfall = self.judge()
        if message := shortfall.message(self.spec.name):
            warnings.warn(message, JudgeWarning, stacklevel=3)
        return result

    def judge(self) -> tuple[pd.DataFrame, Shortfall]:
        self._collect_batches()
        forecast, graded = self.forecast()
        error = None
        if forecast.calls:
            del graded
            self._spend(forecast.spent)
            self._check_cost(forecast)
            title = f"{self.spec.model} reads {', '.join(map(str, self.columns_sent))}"
            session = Session(self.settings, title=title, failed=self._failed)
            graded = session.run(self._grade(session), forecast.judges)
            error = session.error
        result = self.frame(*graded)
        if isinstance(error, JudgeError):
            error.partial = result
        if error:
            raise error
        return result, Shortfall.of(graded[1], self.spec.members)

    def frame(self, rubric: Rubric, outcome: Outcome) -> pd.DataFrame:
        spec = replace(self.spec, version=rubric.version)
        return with_outcome(self.df, spec, outcome, self.gates)

    def write_steps(self) -> list[Any]:
        """Each criterion's steps, with those that were "auto" written, ahead of any row."""
        session = Session(self.settings)
        rubric = session.run(self._with_steps(session))
        if session.error:
            raise session.error
        self._spend(session.sender.spent)
        return [criterion.steps for criterion in rubric.criteria]

    def use_steps(self, steps: list[Any]) -> None:
        self.task = replace(self.task, rubric=filled(self.task.rubric, steps))

    def _spend(self, amount: float) -> None:
        if cap := self.settings.max_cost:
            self.settings = replace(self.settings, max_cost=max(cap - amount, 0))

    async def _with_steps(self, session: Session) -> Rubric:
        pairwise = isinstance(self.task, Pairing)
        return await with_steps(session, self.task.rubric, self._judges, pairwise=pairwise)

    def _collect_batches(self) -> None:
        """Also without batch=True: a request that a batch has answered is not sent again."""
        if self.settings.cache in (False, "only"):
            return
        session = Session(self.settings)
        batches = session.batches
        assert batches
        due = [judge for judge in self._judges if judge.batch_api and batches.open(judge)]

        async def collect() -> None:
            for judge in due:
                await batches.collect(judge)

        session.run(collect(), due)
        self._failed = batches.failed

    async def _grade(self, session: Session) -> tuple[Rubric, Outcome]:
        task = self.task
        if self.panel is None:
            assert isinstance(task, Scoring)
            outcome = task.without_judge()
        else:
            task = replace(task, rubric=await self._with_steps(session))
            session.progress.total += len(self.df)
            outcome = await self.panel.grade(session, task, np.arange(len(self.df)), 1)
        if session.store:
            session.store.note("rubric", task.rubric.version, json.dumps(task.rubric.to_dict()))
        return task.rubric, outcome

    def _check_cost(self, forecast: Forecast) -> None:
        cap = self.settings.max_cost
        if cap is None or forecast.charge <= cap:
            return
        note = ""
        if math.isnan(forecast.cost):
            note = (
                " A model with no known price counts as its provider's dearest; "
                "jk.Model(..., price=(input, output)) gives the real one, per million tokens."
            )
        raise CostLimitError(
            f"Nothing was sent: {forecast.calls:,} calls would cost about "
            f"{dollars(forecast.charge)}, above max_cost={cap:g}. To go ahead, pass "
            f"max_cost={math.ceil(forecast.charge * 1.2)}.{note}"
        )
