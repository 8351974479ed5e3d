"""What public functions check of their arguments, and of how many rows those leave them."""

from __future__ import annotations

import difflib
import os
from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd


class NotEnoughData(ValueError):
    """Too few usable rows. In a slice, this is NA with its reason and not an error."""


def check_frame(df: object) -> None:
    if not isinstance(df, pd.DataFrame):
        raise TypeError(f"Expected a pandas DataFrame, got {_kind(df)}. Pass {_to_frame(df)}.")
    if df.columns.nlevels > 1:
        raise ValueError("The frame's columns have several levels. Flatten them first.")


def _kind(value: object) -> str:
    library = type(value).__module__.partition(".")[0]
    return f"a {library} {type(value).__name__}".replace(" builtins", "")


def _to_frame(value: object) -> str:
    """What to type to make a pandas DataFrame of `value`."""
    if isinstance(value, str | os.PathLike):
        return "the file's rows, such as pd.read_csv(path)"
    ways = {
        "to_frame": "series.to_frame()" + ".to_pandas()" * hasattr(type(value), "to_pandas"),
        "compute": "df.compute()",
        "toPandas": "df.toPandas()",
        "to_pandas": "df.to_pandas()",
        "collect": "df.collect().to_pandas()",
    }
    return next((ways[name] for name in ways if hasattr(type(value), name)), "pd.DataFrame(rows)")


def check_names(*given: Any) -> None:
    """Stop if a column itself stands where its name goes. It may not line up with the frame."""
    for value in given:
        if isinstance(value, list | tuple | dict):
            check_names(*(value.values() if isinstance(value, dict) else value))
        elif hasattr(value, "to_frame") and not isinstance(value, pd.Index):
            name = "mine" if value.name in (None, "") else value.name
            raise TypeError(
                f"Expected the name of a column, got {_kind(value)}. Pass {name!r}; if the frame "
                f"lacks that column, add it first: df[{name!r}] = <the Series>."
            )


def get_column(df: pd.DataFrame, name: Hashable, *, advice: str = "") -> pd.Series:
    """`df[name]`, or an error that suggests the column that was meant."""
    check_names(name)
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


def is_list(columns: Any) -> bool:
    return isinstance(columns, list | tuple | pd.Index | np.ndarray)


def names(columns: Any) -> list[Any]:
    """None, one column's name, or several, as a list."""
    check_names(columns)
    return list(columns) if is_list(columns) else [] if columns is None else [columns]


def require(used: np.ndarray, what: str, least: int = 1) -> None:
    """Stop unless enough rows have `what`."""
    if (count := int(used.sum())) < least:
        raise NotEnoughData(f"{count:,} of {len(used):,} rows have {what}; this needs {least}.")


def require_shares(**given: Any) -> None:
    for name, share in given.items():
        if not (isinstance(share, Real) and 0 <= float(share) <= 1):
            scored = name in ("min_score", "at_least", "threshold")
            hint = ' On "1-5", a score of 4 is 0.75.' if scored else ""
            raise ValueError(f"`{name}` is a number from 0 to 1, got {share!r}.{hint}")
