"""`score`: grade each row's output."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

import pandas as pd

from judgekit.criteria.criterion import check_threshold
from judgekit.criteria.rubric import Criteria, Rubric, as_rubric
from judgekit.judges.model import Cascade, ModelLike
from judgekit.run.job import Job

MAJORITY = 0.501  # the default pass mark of a vote on yes or no, so that an even split is no pass


def score(
    df: pd.DataFrame,
    criteria: Criteria,
    *,
    output: str = "output",
    model: ModelLike = None,
    name: str = "score",
    scale: str | None = None,
    threshold: float | None = None,
    input: str | Literal[False] = "input",
    expected: str | Literal[False] | None = None,
    context: str | Literal[False] | None = None,
    samples: int = 1,
    concurrency: int | None = None,
    cache: bool | Literal["only", "refresh"] = True,
    max_cost: float | None = 20,
    batch: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """How good is each row's output? Gives a new frame: the same rows, with the verdicts.

    >>> df = pd.DataFrame({"input": ["2 + 2?"], "output": ["4"]})
    >>> score(df, "Is it correct?", model=lambda prompt: "Score: 5", progress=False).score.tolist()
    [5.0]

    A row that could not be judged is NA; `<name>_status` and `<name>_reason` say why. Replies are
    stored as they arrive, so the same call resumes an interrupted run and never pays twice.

    Parameters
    ----------
    criteria
        A question, a `jk.Criterion`, a `jk.Rubric`, a check, or a list of them. A rubric passes
        on its mean; a list passes only if every member does.
    output
        The column to judge.
    model
        "anthropic:…", "openai:…", "decisions:…", "local:…", a `jk.Model`, a function from prompt
        to reply, a list (an ensemble) or a `jk.Cascade`. None is `JUDGEKIT_MODEL` if that is set,
        else the embedded judge, which needs `expected` or `context`.
    name
        The start of the new columns' names.
    scale
        For criteria given as text: "1-5" (the default), "binary", "0-1" or any such range.
    threshold
        The pass mark on 0-1, in place of the criteria's own or 0.5.
    input, expected, context
        The other columns that the judge sees; False withholds one. `expected` and `context` are
        by default the columns of those names, if there are any.
    samples
        Independent calls per row. The score is their mean, and their spread gives the confidence.
    concurrency
        A ceiling on calls in flight. By default the run finds what the provider allows.
    cache
        False keeps nothing, "only" sends nothing, and "refresh" asks again.
    max_cost
        The most that this call may spend, in USD.
    batch
        Use the provider's batch API, at half the price. Rows are `pending` until the same call,
        made later, collects them.
    progress
        Show a bar.
    """
    return score_job(**locals()).run()


def score_job(
    df: pd.DataFrame,
    criteria: Criteria,
    output: str,
    scale: str | None,
    threshold: float | None,
    **common: Any,
) -> Job:
    rubric, threshold = as_rubric(criteria, scale), check_threshold(threshold)
    voted = common["samples"] != 1 or _has_ensemble(common["model"])

    def mark(member: Rubric) -> float:
        if threshold is not None:
            return threshold
        first, *others = member.criteria
        unset = member.threshold is None and first.threshold is None
        return (
            MAJORITY if voted and unset and first.scale.binary and not others else member.pass_mark
        )

    gates = [
        (member, mark(member))
        for member in _members(criteria, rubric)
        if not member.scale.categories or (member.criteria[0].points and member is not rubric)
    ]
    if rubric.scale.categories and threshold is not None:
        raise ValueError("Categories have no order, so they take no `threshold`.")
    overall = None if rubric.scale.categories else mark(rubric)
    return Job(df, rubric, {"output": output}, gates=gates, threshold=overall, **common)


def _has_ensemble(model: ModelLike) -> bool:
    if isinstance(model, Cascade):
        return any(map(_has_ensemble, model.stages))
    return isinstance(model, list | tuple) and len(model) > 1


def _members(criteria: Criteria, rubric: Rubric) -> Iterator[Rubric]:
    """Each item of a list as a rubric of its own, under the names that the whole gave it."""
    if not (isinstance(criteria, list | tuple) and len(criteria) > 1):
        yield rubric
        return
    named = iter(rubric.criteria)
    for item in criteria:
        if isinstance(item, Rubric):
            yield Rubric(islice(named, len(item.criteria)), threshold=item.threshold)
        else:
            yield Rubric([next(named).replace(weight=1)])
