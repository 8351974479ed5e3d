"""`tournament`: `pairwise` on every pair of several systems, as one run."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Literal

import pandas as pd

from judgekit.criteria.rubric import Criteria
from judgekit.judges.model import ModelLike
from judgekit.run.api import tournament_job
from judgekit.run.budget import Budget
from judgekit.run.settings import Settings


def tournament(
    df: pd.DataFrame,
    columns: Sequence[Hashable],
    criteria: Criteria | None = None,
    *,
    baseline: Hashable | None = None,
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
    """Which of several systems answers best? Gives a row for each duel, which `ranking` reads.

    >>> df = pd.DataFrame({"input": ["2 + 2?"], "x": ["5"], "y": ["4"], "z": ["Four"]})
    >>> duels = tournament(df, ["x", "y", "z"], model=lambda prompt: "[[A]]", progress=False)
    >>> duels[["system_a", "system_b", "winner"]].to_numpy().tolist()
    [['x', 'y', 'tie'], ['x', 'z', 'tie'], ['y', 'z', 'tie']]

    The systems' columns give way to `system_a`, `system_b`, `output_a` and `output_b`, and
    `duel_row` is the position of the row that a duel came from. The other arguments are those of
    `pairwise`, with which it shares its stored replies. `max_cost` holds for all duels together.

    Parameters
    ----------
    columns
        A column of answers for each system.
    baseline
        A column that each of the others meets, as `a`. By default every pair meets.
    """
    return tournament_job(
        df,
        columns,
        criteria,
        baseline=baseline,
        settings=Settings(Budget(max_cost), concurrency, cache, batch, progress),
        model=model,
        name=name,
        input=input,
        expected=expected,
        context=context,
        samples=samples,
    ).run()
