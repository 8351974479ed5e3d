"""The texts that a judge read: their lengths, and which were examples in its prompt."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.arguments import names
from judgekit.analysis.reading.ratings import Ratings
from judgekit.analysis.wording import plural
from judgekit.cells import cell_text
from judgekit.columns import example_id, get_column
from judgekit.criteria.scales import PAIR


def read_lengths(df: pd.DataFrame, data: Ratings, text: Any) -> np.ndarray:
    """The characters in each judged text, NaN for NA; for pairs, b's minus a's.

    A column of numbers is taken to hold lengths already, such as counts of tokens.
    """
    pair = data.scale == PAIR
    usual = {"a": "output_a", "b": "output_b"} if pair else {"output": "output"}
    roles = data.spec.roles if data.spec else {}
    columns = names(text) or [roles.get(role, name) for role, name in usual.items()]
    advice = 'text=("output", "output_v2")' if pair else 'text="answer"'
    advice = f"Name the {'two columns' if pair else 'column'} that the judge read: {advice}."
    if len(columns) != len(usual):
        raise ValueError(advice)
    lengths = []
    for name in columns:
        column = get_column(df, name, advice=advice)
        if column.dtype.kind in "iuf" and name not in roles.values():
            counts = column
        elif isinstance(column.dtype, pd.StringDtype):
            counts = column.str.len()
        else:
            texts = (cell if isinstance(cell, str) else cell_text(cell) for cell in column.tolist())
            counts = pd.Series([None if cell is None else len(cell) for cell in texts], dtype=float)
        lengths.append(counts.to_numpy(float, na_value=np.nan))
    return lengths[1] - lengths[0] if pair else lengths[0]


def without_examples(df: pd.DataFrame, data: Ratings) -> Ratings:
    """Labels do not count on texts whose grade the judge's prompt gave away."""
    roles, shown = (data.spec.roles, data.spec.shown) if data.spec else ({}, ())
    column = roles.get("output", roles.get("a"))
    if not shown or column not in df.columns:
        return data
    texts = map(cell_text, get_column(df, column)[data.rated].tolist())
    rated = data.rated.copy()
    rated[data.rated] = [text is None or example_id(text) not in shown for text in texts]
    count = int(data.rated.sum() - rated.sum())
    note = f"Left out: {plural(count, 'row')} shown to the judge as an example."
    return replace(data, rated=rated, notes=(*data.notes, note)) if count else data
