"""What recurs in a frame that spans several runs: cached replies and labelled rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from judgekit.frames.groups import hash_cells, hash_texts, number_rows
from judgekit.frames.layout import Verdicts
from judgekit.frames.ratings import Ratings
from judgekit.frames.values import is_numeric

FEW_CASES = 30  # with fewer different texts, twins are no sign of copying


def read_replies(verdicts: Verdicts, rows: np.ndarray) -> np.ndarray:
    """For the marked rows, a number shared by copies of one reply; -1 is a reply of its own.

    Verdicts come from one reply if they were made at the same moment, on the same texts.
    """
    replies, column = np.full(len(rows), -1), verdicts.companion("time")
    if column is None or is_numeric(made := verdicts.layout.cells(column)):  # a tool's durations
        return replies
    has_texts = any(verdicts.roles)
    # Saved runs hold the moment as text, with or without its zone, and Excel keeps milliseconds.
    moments = pd.to_datetime(made, format="ISO8601", utc=True, errors="coerce")
    moment = pd.factorize(moments.dt.round("ms") if has_texts else moments)[0]
    rows = rows & (moment >= 0) & pd.Index(moment).duplicated(keep=False)
    if rows.any():
        alike = _cases(verdicts) if has_texts else hash_cells(verdicts.cells)
        replies[rows] = number_rows([moment[rows], alike[rows]])
    return replies


def repeated(replies: np.ndarray, period: np.ndarray) -> np.ndarray:
    """The rows whose reply, as `read_replies` numbers it, an earlier period has too."""
    return (replies >= 0) & (
        period > pd.Series(period).groupby(replies).transform("min").to_numpy()
    )


def with_copies(ratings: Ratings) -> Ratings:
    """Let a label count for each copy of its row: fixed rows recur in every period."""
    rated = ~np.isnan(ratings.human)
    if ratings.rated[rated].all() or not any(ratings.verdicts.roles):
        return ratings
    own = np.where(ratings.rated, 1 if ratings.weights is None else ratings.weights, np.nan)
    copies = pd.Series(own[rated]).groupby(_cases(ratings.verdicts)[rated])
    # A text that recurs has more chances of being drawn, so its copies share their weight.
    among = copies.transform("count" if ratings.weights is None else "size")
    own[rated] = copies.transform("sum", min_count=1) / among
    return replace(ratings, rated=~np.isnan(own), weights=own)


def read_copies(ratings: Ratings) -> np.ndarray | None:
    """A number shared by the copies of each row, if labelled rows recur that were one row once.

    `with_labels` records how many it joined. A merge with a row for each rater does not, but
    leaves most labelled rows with a twin.
    """
    labels, verdicts = ratings.labels, ratings.verdicts
    if not (labels and any(verdicts.roles) and (labels.repeated or not labels.records)):
        return None
    if not labels.repeated:
        counts = np.bincount(_cases(verdicts.take(np.flatnonzero(ratings.labelled))))
        if not verdicts.spec or len(counts) < FEW_CASES or np.median(counts) < 2:
            return None
    cases = _cases(verdicts)
    return cases if pd.Index(cases[ratings.labelled]).has_duplicates else None


def _cases(verdicts: Verdicts) -> np.ndarray:
    """A number shared by the rows in which the judge read the same, blank cells included."""
    return number_rows(hash_texts(verdicts, role) for role in set().union(*verdicts.roles))
