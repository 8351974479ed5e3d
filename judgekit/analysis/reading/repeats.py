"""What recurs in a frame that spans several runs: judges, cached verdicts and labelled rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.groups import read_items
from judgekit.analysis.reading.ratings import Ratings
from judgekit.columns import Judged, get_column


def _same_texts(df: pd.DataFrame, judged: Judged, rows: np.ndarray, *more: Any) -> np.ndarray:
    """For the marked rows, a number shared by those that showed the judge the same texts."""
    roles = judged.spec.roles.values() if judged.spec else ("input", "output")
    columns = [name for name in dict.fromkeys([*roles, *more]) if name in df.columns]
    if not columns:
        return np.arange(rows.sum())
    table = df[columns].iloc[rows]
    codes = pd.DataFrame({i: read_items(table, name) for i, name in enumerate(columns)})
    return read_items(codes, list(codes))


def cached_repeats(
    df: pd.DataFrame, judged: Judged, period: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Rows whose verdict was made at the same moment, on the same texts, as an earlier period's."""
    repeats, made = np.zeros(len(df), bool), judged.companion("time")
    if made is None:
        return repeats
    moment = pd.factorize(get_column(df, made))[0]
    by_moment = pd.Series(np.where(rows, period, np.nan)).groupby(moment)
    rows = (
        rows & (moment >= 0) & (by_moment.transform("min") < by_moment.transform("max")).to_numpy()
    )
    same = _same_texts(df, judged, rows, made, judged.column)
    repeats[rows] = period[rows] > pd.Series(period[rows]).groupby(same).transform("min")
    return repeats


def with_copies(df: pd.DataFrame, judged: Judged, ratings: Ratings) -> Ratings:
    """Let a label count for each copy of its row: fixed rows recur in every period."""
    rated = ~np.isnan(ratings.human)
    if ratings.labelled[rated].all():
        return ratings
    own = np.where(ratings.labelled, 1 if ratings.weights is None else ratings.weights, np.nan)
    own[rated] = pd.Series(own[rated]).groupby(_same_texts(df, judged, rated)).transform("max")
    return replace(ratings, rated=~np.isnan(own), weights=own)
