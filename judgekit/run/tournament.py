"""`tournament`: `pairwise` on every pair of several systems, as one run."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from judgekit.criteria.rubric import Criteria
from judgekit.run.api import tournament_job
from judgekit.run.settings import Settings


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
    settings, rest = Settings.split(judging)
    return tournament_job(df, columns, criteria, baseline=baseline, settings=settings, **rest).run()
