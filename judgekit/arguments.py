"""What public functions check of their arguments."""

from __future__ import annotations

import difflib
from collections.abc import Hashable

import pandas as pd


def get_column(df: pd.DataFrame, name: Hashable, *, advice: str = "") -> pd.Series:
    """`df[name]`, or an error that suggests the column that was meant."""
    if not isinstance(name, Hashable):
        raise TypeError(f"Expected the name of a column, got {type(name).__name__}.")
    if name not in df.columns:
        known = {str(column).strip().casefold(): column for column in df.columns}
        close = difflib.get_close_matches(str(name).strip().casefold(), known, n=1)
        shown = ", ".join(map(repr, df.columns[:20])) + (", ..." if df.shape[1] > 20 else "")
        hint = f"Did you mean {known[close[0]]!r}?" if close else f"The columns are: {shown}."
        raise ValueError(f"No column {name!r}. {hint} {advice}".strip())
    values = df[name]
    if isinstance(values, pd.DataFrame):
        raise ValueError(f"{values.shape[1]} columns are named {name!r}. Rename or drop the rest.")
    return values
