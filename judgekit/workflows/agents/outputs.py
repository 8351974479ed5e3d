"""What `evaluate` and `simulate` share: make each row's output, then judge it."""

from __future__ import annotations

import warnings
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import check_frame
from judgekit.criteria.rubric import Criteria
from judgekit.errors import CostLimitError, JudgeError, JudgeWarning
from judgekit.frames.layout import Layout, column_name
from judgekit.judges.base import Failure, Judge
from judgekit.run.api import score_job
from judgekit.run.loop import together
from judgekit.run.progress import dollars
from judgekit.run.session import Session
from judgekit.run.settings import Settings
from judgekit.workflows.agents.agent import Agent

AT_ONCE = 8  # rows, unless `concurrency` says otherwise: an agent cannot say when it is overloaded


def check_call(agent: object, df: object) -> None:
    if not callable(agent):
        raise TypeError(f"The agent comes first, as a function; got {type(agent).__name__}.")
    check_frame(df)


def produce(
    df: pd.DataFrame,
    make: Callable[[Session, int], Awaitable[Any]],
    agent: Agent,
    *,
    others: Sequence[Judge] = (),
    into: str,
    figures: Mapping[str, np.ndarray] | None = None,
    criteria: Criteria | None,
    judging: dict[str, Any],
) -> pd.DataFrame:
    """`df` with `make`'s output for each row, judged by `score(criteria, **judging)`.

    `make` calls `agent` and the `others`, fills in the `figures`, and may raise `Failure`.
    """
    for_judge, judging = Settings.split(judging)
    _check_options(agent, criteria, for_judge, judging)
    # "refresh" is for the judge: replacing stored outputs would part them from their labels.
    settings = replace(for_judge, cache=True) if for_judge.cache == "refresh" else for_judge
    if not (isinstance(into, str) and into.strip()):
        raise ValueError(f"`into` names the new column, and must be text; got {into!r}.")
    outputs = np.full(len(df), None)
    failures: dict[int, Failure] = {}

    async def work(session: Session) -> None:
        async def one(row: int) -> None:
            try:
                outputs[row] = await make(session, row)
            except Failure as failure:
                failures[row] = Failure(failure.status, str(failure))  # without its stack
                if failure.status == "pending":
                    return
                session.progress.failed += 1
            session.progress.done += 1

        async def worker() -> None:
            while not session.abandoned and (row := next(rows, None)) is not None:
                await one(row)

        failures.clear()
        rows = iter(range(len(df)))
        session.progress.total = len(df)
        await together(*(worker() for _ in range(settings.concurrency or AT_ONCE)))

    # Whatever is wrong with an argument or a key is found before the agent is called.
    empty = _with_outputs(df, into, outputs, {}, figures or {}).iloc[:0]
    judges = list(others)
    if criteria is not None:
        rehearsal = score_job(empty, criteria, output=into, settings=for_judge, **judging)
        rehearsal.forecast()
        judges += rehearsal.judges
    session = Session(settings, dry=True)
    session.run(work(session))
    if session.forecast.calls:
        session = Session(settings, title=agent.name)
        session.run(work(session), judges)

    made = _with_outputs(df, into, outputs, failures, figures or {})
    spent = settings.budget.spent
    try:
        if session.error:
            raise session.error
        if criteria is not None:
            return score_job(
                made, criteria, output=into, failures=failures, settings=for_judge, **judging
            ).run()
    except JudgeError as error:
        error.partial = made if error.partial is None else error.partial
        if spent and isinstance(error, CostLimitError):
            error.add_note(f"Making the outputs took {dollars(spent)} of your max_cost.")
        error.add_note("The outputs so far are in this error's `.partial`.")
        raise
    if failures:
        message = (
            f"{len(failures):,} of {len(df):,} rows have no output. "
            f"Each cause is in {column_name(into, 'reason')}; "
            f"the first is: {failures[min(failures)]}"
        )
        warnings.warn(message, JudgeWarning, stacklevel=3)
    return made


def _check_options(
    agent: Agent, criteria: Criteria | None, settings: Settings, judging: dict[str, Any]
) -> None:
    if "output" in judging:
        raise TypeError("The agent's outputs are what is judged. Name their column with into=.")
    unused = sorted(set(judging) - {"input"}) + ["batch"] * settings.batch
    if criteria is None and unused:
        raise TypeError(f"`{unused[0]}` is for judging, and no criteria were given.")
    if agent.identity and not settings.cache:
        raise ValueError("A `version` stores outputs, and cache=False stores nothing. Drop one.")
    if settings.batch and not agent.identity:
        raise ValueError(
            "batch=True needs a version=. Without one, the call that is to collect the verdicts "
            "would make new outputs and submit those."
        )


def _with_outputs(
    df: pd.DataFrame,
    into: str,
    outputs: np.ndarray,
    failures: Mapping[int, Failure],
    figures: Mapping[str, np.ndarray],
) -> pd.DataFrame:
    status, reason = np.full(len(df), "ok", object), np.full(len(df), None)
    for row, failure in failures.items():
        status[row], reason[row] = failure.status, str(failure)
    texts = all(isinstance(output, str | None) for output in outputs)
    new = {
        "": pd.array(outputs, dtype="string") if texts else outputs,
        **{what: pd.array(values) for what, values in figures.items()},
        "status": pd.array(status, dtype="string"),
        "reason": pd.array(reason, dtype="string"),
    }
    # Replacing them would leave verdicts and labels beside outputs that they are not about.
    advice = f'Drop those, or pass another into=, such as into="{into}_new".'
    return Layout(df).write({column_name(into, what): own for what, own in new.items()}, advice)
