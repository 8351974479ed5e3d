"""What every analysis checks of its arguments, and of how many rows they leave it."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd


class NotEnoughData(ValueError):
    """Too few usable rows. In a slice, this is NA with its reason and not an error."""


def names(columns: Any) -> list[Any]:
    """None, one column's name, or several, as a list."""
    several = isinstance(columns, list | tuple | pd.Index | np.ndarray)
    return list(columns) if several else [] if columns is None else [columns]


def default_judge(df: pd.DataFrame, judge: Any) -> Any:
    """`judge`, or else whichever of "score" and "winner" the frame has."""
    if judge is not None:
        return judge
    return "winner" if "winner" in df.columns and "score" not in df.columns else "score"


def require(used: np.ndarray, what: str, least: int = 1) -> None:
    """Stop unless enough rows have `what`."""
    if (count := int(used.sum())) < least:
        raise NotEnoughData(f"{count:,} of {len(used):,} rows have {what}; this needs {least}.")


def require_shares(**given: Any) -> None:
    for name, share in given.items():
        if not (isinstance(share, Real) and 0 <= float(share) <= 1):
            hint = ' On "1-5", a score of 4 is 0.75.' * (name in ("min_score", "at_least"))
            raise ValueError(f"`{name}` is a number from 0 to 1, got {share!r}.{hint}")
