"""`score`, `pairwise`, `tournament` and `plan`: each checks its arguments and builds a `Job`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from judgekit.arguments import check_frame, get_column, is_list, names
from judgekit.criteria.check import Check
from judgekit.criteria.criterion import Criterion, check_threshold
from judgekit.criteria.rubric import Criteria, as_rubric
from judgekit.frames.layout import DUEL_TEXTS, Layout
from judgekit.frames.passing import PassRule
from judgekit.frames.roles import as_judged_before, roles_for
from judgekit.frames.stacking import stack_duels
from judgekit.frames.values import is_numeric
from judgekit.judges.model import Cascade, ModelLike
from judgekit.run.budget import DEFAULT_CAP, Budget
from judgekit.run.job import Job, build_job
from judgekit.run.settings import Settings
from judgekit.wording import dollars

OVERALL = Criterion("Does the response answer the input correctly and helpfully?", name="overall")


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
    max_cost: float | None = DEFAULT_CAP,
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
        The column to judge. If the frame has no "output", it is the one that was judged before
        under this `name`, with the same other columns, or else its one column of conversations.
    model
        "anthropic:…", "openai:…", "decisions:…", "local:…", a `jk.Model`, a function from prompt
        to reply, a list (an ensemble) or a `jk.Cascade`. None is `JUDGEKIT_MODEL` if that is set,
        else an embedded judge, on this computer.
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
    return score_job(
        df,
        criteria,
        output=output,
        model=model,
        name=name,
        scale=scale,
        threshold=threshold,
        input=input,
        expected=expected,
        context=context,
        samples=samples,
        settings=Settings(Budget(max_cost), concurrency, cache, batch, progress),
    ).run()


def pairwise(
    df: pd.DataFrame,
    a: str,
    b: str,
    criteria: Criteria | None = None,
    *,
    model: ModelLike = None,
    name: str = "winner",
    input: str | Literal[False] = "input",
    expected: str | Literal[False] | None = None,
    context: str | Literal[False] | None = None,
    samples: int = 1,
    concurrency: int | None = None,
    cache: bool | Literal["only", "refresh"] = True,
    max_cost: float | None = DEFAULT_CAP,
    batch: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """Which is better on each row: the baseline in column `a`, or the challenger in `b`?

    >>> df = pd.DataFrame({"input": ["2 + 2?"], "old": ["5"], "new": ["4"]})
    >>> pairwise(df, "old", "new", model=lambda prompt: "[[A]]", progress=False).winner.tolist()
    ['tie']

    Each pair is judged in both orders. A win needs both, so the judge above, which always takes
    the first text, gives a tie. If either order fails, the row is NA. `<name>_ab` and `<name>_ba`
    hold the two verdicts, and both name the original candidate.

    Several `criteria` are weighed together in one verdict; by default the judge looks for the
    more correct and helpful answer. The other arguments are those of `score`.
    """
    return pairwise_job(
        df,
        a,
        b,
        criteria,
        model=model,
        name=name,
        input=input,
        expected=expected,
        context=context,
        samples=samples,
        settings=Settings(Budget(max_cost), concurrency, cache, batch, progress),
    ).run()


def tournament(
    df: pd.DataFrame,
    columns: Sequence[Hashable],
    criteria: Criteria | None = None,
    *,
    baseline: Hashable | None = None,
    **judging: Any,
) -> pd.DataFrame:
    """Which of several systems answers best? Gives a row for each duel, which `ranking` reads.

    >>> df = pd.DataFrame({"input": ["2 + 2?"], "x": ["5"], "y": ["4"], "z": ["Four"]})
    >>> duels = tournament(df, ["x", "y", "z"], model=lambda prompt: "[[A]]", progress=False)
    >>> duels[["system_a", "system_b", "winner"]].to_numpy().tolist()
    [['x', 'y', 'tie'], ['x', 'z', 'tie'], ['y', 'z', 'tie']]

    The systems' columns give way to `system_a`, `system_b`, `output_a` and `output_b`, and
    `duel_row` is the position of the row that a duel came from. `judging` takes the arguments of
    `pairwise`, whose stored replies it shares. `max_cost` holds for all duels together.

    Parameters
    ----------
    columns
        A column of answers for each system.
    baseline
        A column that each of the others meets, as `a`. By default every pair meets.
    """
    return job_for(df, columns, criteria, baseline=baseline, **judging).run()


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

    Takes the arguments of `score`; those of `pairwise` if given two columns, and those of
    `tournament` if given a list of columns.

    >>> df = pd.DataFrame({"input": ["2 + 2?"], "old": ["5"], "new": ["4"]})
    >>> plan(df, "old", "new", model="openai:gpt-6-luna").calls
    2
    """
    check_frame(df)
    listed = names(args[0]) if args and is_list(args[0]) else []
    # Criteria may share their names with columns of labels, but those hold no texts.
    texts = [c for c in df.columns if c in listed and not is_numeric(get_column(df, c))]
    if len(texts) > 1:
        kwargs.setdefault("baseline", None)
    job = job_for(df, *args, **kwargs)
    forecast, _ = job.forecast()
    return Plan(
        model=job.spec.model,
        rows=len(job.df),
        columns=job.columns_sent,
        calls=forecast.calls,
        cached=forecast.cached,
        cost=None if math.isnan(forecast.cost) else forecast.cost,
        prompt=forecast.prompt and forecast.prompt.text,
    )


def job_for(df: pd.DataFrame, *args: Any, **options: Any) -> Job:
    """The job of `score`, `pairwise` or `tournament`, whichever these arguments are for."""
    settings, options = Settings.split(options)
    if "columns" in options or "baseline" in options:
        return tournament_job(df, *args, settings=settings, **options)
    if "b" in options or len(args) > 1:
        return pairwise_job(df, *args, settings=settings, **options)
    return score_job(df, *args, settings=settings, **options)


def pairwise_job(
    df: pd.DataFrame,
    a: str,
    b: str,
    criteria: Criteria | None = None,
    *,
    name: str = "winner",
    **common: Any,
) -> Job:
    """The job of `pairwise`. `common` holds the arguments of `build_job`."""
    rubric = as_rubric(OVERALL if criteria is None else criteria)
    for criterion in rubric.criteria:
        if isinstance(criterion, Check) or criterion.template or criterion.each:
            raise ValueError(
                f"{criterion.name!r} is a check, a template or has `each`, so it grades one text. "
                "Score each column with it, then use df.judge.compare."
            )
    if a is None or b is None:
        raise ValueError("`a` and `b` name the two columns to compare.")
    return build_job(df, rubric, {"a": a, "b": b}, None, name=name, **common)


def tournament_job(
    df: pd.DataFrame,
    columns: Any,
    criteria: Criteria | None = None,
    *,
    baseline: Any = None,
    **common: Any,
) -> Job:
    """The job of `tournament`. `common` holds the arguments of `pairwise_job`."""
    shown = names([common.get(role) for role in ("input", "expected", "context")])
    duels = stack_duels(Layout(df), names(columns), baseline, keep=list(filter(None, shown)))
    return pairwise_job(duels, DUEL_TEXTS[0], DUEL_TEXTS[1], criteria, **common)


def score_job(
    df: pd.DataFrame,
    criteria: Criteria,
    *,
    output: str = "output",
    name: str = "score",
    scale: str | None = None,
    threshold: float | None = None,
    **common: Any,
) -> Job:
    """The job of `score`. `common` holds the arguments of `build_job`."""
    rubric, threshold = as_rubric(criteria, scale), check_threshold(threshold)
    common |= as_judged_before(df, name, {**common, "output": output})
    output = common.pop("output", output)
    given = {role: common[role] for role in ("input", "context", "expected") if role in common}
    if rubric.itemised and "expected" not in roles_for(df, rubric, {"output": output}, **given):
        criteria = _without_recall(criteria)
        rubric = as_rubric(criteria, scale)
    voted = common.get("samples", 1) != 1 or _has_ensemble(common.get("model"))
    rule = PassRule.of(criteria, rubric, threshold, voted=voted)
    return build_job(df, rubric, {"output": output}, rule, name=name, **common)


def _without_recall(criteria: Any) -> Any:
    """With no reference, a rubric goes ahead on its other criteria."""
    if isinstance(criteria, list | tuple):
        return list(map(_without_recall, criteria))
    kept = [c for c in getattr(criteria, "criteria", ()) if c.each != "reference sentence"]
    return replace(criteria, criteria=kept) if kept else criteria


def _has_ensemble(model: ModelLike) -> bool:
    if isinstance(model, Cascade):
        return any(map(_has_ensemble, model.stages))
    return isinstance(model, list | tuple) and len(model) > 1
