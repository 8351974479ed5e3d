"""What recurs in a frame that spans several runs: cached replies and labelled rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from judgekit.arguments import get_column
from judgekit.frames.groups import hash_cells, number_rows
from judgekit.frames.layout import Verdicts
from judgekit.frames.ratings import Ratings
from judgekit.frames.values import is_numeric


def read_replies(verdicts: Verdicts, rows: np.ndarray) -> np.ndarray:
    """For the marked rows, a number shared by copies of one reply; -1 is a reply of its own.

    Verdicts come from one reply if they were made at the same moment, on the same texts.
    """
    df, made = verdicts.layout.df, verdicts.companion("time")
    replies = np.full(len(df), -1)
    if made is None or is_numeric(get_column(df, made)):  # another tool's durations
        return replies
    texts = list(verdicts.texts.values())
    # Saved runs hold the moment as text, with or without its zone, and Excel keeps milliseconds.
    moments = pd.to_datetime(df[made], format="ISO8601", utc=True, errors="coerce")
    moment = pd.factorize(moments.dt.round("ms") if texts else moments)[0]
    rows = rows & (moment >= 0) & pd.Index(moment).duplicated(keep=False)
    if rows.any():
        replies[rows] = _alike([pd.Series(moment), *(texts or [verdicts.cells])], rows)
    return replies


def repeated(replies: np.ndarray, period: np.ndarray) -> np.ndarray:
    """The rows whose reply, as `read_replies` numbers it, an earlier period has too."""
    return (replies >= 0) & (
        period > pd.Series(period).groupby(replies).transform("min").to_numpy()
    )


def with_copies(ratings: Ratings) -> Ratings:
    """Let a label count for each copy of its row: fixed rows recur in every period."""
    rated, texts = ~np.isnan(ratings.human), list(ratings.verdicts.texts.values())
    if ratings.rated[rated].all() or not texts:
        return ratings
    own = np.where(ratings.rated, 1 if ratings.weights is None else ratings.weights, np.nan)
    own[rated] = pd.Series(own[rated]).groupby(_alike(texts, rated)).transform("max")
    return replace(ratings, rated=~np.isnan(own), weights=own)


def _alike(columns: Sequence[pd.Series], rows: np.ndarray) -> np.ndarray:
    """For the marked rows, a number shared by those with equal cells, blank ones included."""
    return number_rows(hash_cells(cells)[rows] for cells in columns)
