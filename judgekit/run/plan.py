"""`plan`: what a run would send and cost."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from judgekit.judges.base import Failure
from judgekit.run.job import Job
from judgekit.run.pairwise import pairwise, pairwise_job
from judgekit.run.progress import dollars
from judgekit.run.score import score, score_job


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan:
    model: str
    rows: int
    columns: list[Any]  # those that the judge sees
    calls: int  # still to be made, without retries; for a cascade, if every row goes on
    cached: int  # answered by the cache
    cost: float | None  # estimated USD for `calls`; None if a price is unknown
    prompt: str | None  # the first, as it would be sent

    def __repr__(self) -> str:
        cost = "cost unknown" if self.cost is None else f"about {dollars(self.cost)}"
        return (
            f"{self.model} on {self.rows:,} rows of {', '.join(map(str, self.columns))}\n"
            f"{self.calls:,} calls to make, {self.cached:,} cached, {cost}"
        ) + (f"\n\nThe first prompt:\n\n{self.prompt}" if self.prompt else "")


def plan(df: pd.DataFrame, *args: Any, **kwargs: Any) -> Plan:
    """What would this call send, and what would it cost? Sends nothing, and needs no key.

    Takes the arguments of `score`, or those of `pairwise` if given two columns.

    >>> df = pd.DataFrame({"input": ["2 + 2?"], "old": ["5"], "new": ["4"]})
    >>> plan(df, "old", "new", model="openai:gpt-6-luna").calls
    2
    """
    job = job_for(df, *args, **kwargs)
    forecast, _ = job.forecast()
    return Plan(
        model=job.spec.model,
        rows=len(df),
        columns=job.columns_sent,
        calls=forecast.calls,
        cached=forecast.cached,
        cost=None if math.isnan(forecast.cost) else forecast.cost,
        prompt=forecast.prompt and forecast.prompt.text,
    )


def job_for(
    df: pd.DataFrame, *args: Any, failures: Mapping[int, Failure] | None = None, **kwargs: Any
) -> Job:
    """The job of `score` or `pairwise`, whichever these arguments are for.

    The rows at the positions in `failures` fail as given, and are not sent.
    """
    paired = len(args) > 1 or "b" in kwargs
    call: Any = pairwise if paired else score
    bound = inspect.signature(call).bind(df, *args, **kwargs)
    bound.apply_defaults()
    build: Any = pairwise_job if paired else score_job
    return build(**bound.arguments, failures=failures)
