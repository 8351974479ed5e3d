"""`pairwise`: choose between two outputs, asking in both orders."""

from __future__ import annotations

from typing import Any, Literal

import pandas as pd

from judgekit.criteria.check import Check
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Criteria, as_rubric
from judgekit.judges.model import ModelLike
from judgekit.run.job import Job

OVERALL = Criterion("Does the response answer the input correctly and helpfully?", name="overall")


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
    max_cost: float | None = 20,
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
    return pairwise_job(**locals()).run()


def pairwise_job(df: pd.DataFrame, a: str, b: str, criteria: Criteria | None, **common: Any) -> Job:
    rubric = as_rubric(OVERALL if criteria is None else criteria)
    for criterion in rubric.criteria:
        if isinstance(criterion, Check) or criterion.template:
            raise ValueError(
                f"{criterion.name!r} is a check or a template, which grades one text. "
                "Score each column with it, then use df.judge.compare."
            )
    if a is None or b is None:
        raise ValueError("`a` and `b` name the two columns to compare.")
    return Job(df, rubric, {"a": a, "b": b}, **common)
