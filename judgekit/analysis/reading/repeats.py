"""What recurs in a frame that spans several runs: cached replies and labelled rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from judgekit.analysis.reading.groups import read_items
from judgekit.analysis.reading.ratings import Ratings
from judgekit.analysis.reading.texts import read_texts
from judgekit.analysis.reading.values import is_numeric
from judgekit.arguments import get_column
from judgekit.frames.spec import locate

_ROLES = ("input", "context", "expected", "output", "a", "b")


def read_replies(df: pd.DataFrame, judge: str, rows: np.ndarray) -> np.ndarray:
    """For the marked rows, a number shared by copies of one reply; -1 is a reply of its own.

    Verdicts come from one reply if they were made at the same moment, on the same texts.
    """
    replies, made = np.full(len(df), -1), locate(df, judge).companion("time")
    if made is None or is_numeric(get_column(df, made)):  # another tool's durations
        return replies
    texts = list(read_texts(df, judge, _ROLES).values())
    # Saved runs hold the moment as text, with or without its zone, and Excel keeps milliseconds.
    moments = pd.to_datetime(df[made], format="ISO8601", utc=True, errors="coerce")
    moment = pd.factorize(moments.dt.round("ms") if texts else moments)[0]
    rows = rows & (moment >= 0) & pd.Index(moment).duplicated(keep=False)
    replies[rows] = _alike([pd.Series(moment), *(texts or [df[judge]])], rows)
    return replies


def repeated(replies: np.ndarray, period: np.ndarray) -> np.ndarray:
    """The rows whose reply, as `read_replies` numbers it, an earlier period has too."""
    return (replies >= 0) & (
        period > pd.Series(period).groupby(replies).transform("min").to_numpy()
    )


def with_copies(df: pd.DataFrame, judge: str, ratings: Ratings) -> Ratings:
    """Let a label count for each copy of its row: fixed rows recur in every period."""
    rated, texts = ~np.isnan(ratings.human), list(read_texts(df, judge, _ROLES).values())
    if ratings.labelled[rated].all() or not texts:
        return ratings
    own = np.where(ratings.labelled, 1 if ratings.weights is None else ratings.weights, np.nan)
    own[rated] = pd.Series(own[rated]).groupby(_alike(texts, rated)).transform("max")
    return replace(ratings, rated=~np.isnan(own), weights=own)


def _alike(columns: Sequence[pd.Series], rows: np.ndarray) -> np.ndarray:
    """For the marked rows, a number shared by those with equal cells, blank ones included."""
    codes = pd.DataFrame(
        {i: read_items(cells.iloc[rows].to_frame(i), i) for i, cells in enumerate(columns)}
    )
    return read_items(codes, list(codes))
