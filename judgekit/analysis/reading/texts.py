"""The texts that a judge read: their lengths, and which were examples in its prompt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.arguments import names
from judgekit.analysis.reading.judges import map_specs
from judgekit.analysis.reading.ratings import Ratings
from judgekit.analysis.reading.values import is_numeric
from judgekit.arguments import get_column
from judgekit.cells import cell_text
from judgekit.frames.spec import Spec, example_id, locate
from judgekit.wording import plural


def read_role(df: pd.DataFrame, judge: str, role: str) -> pd.Series | None:
    """The cells that the judge read as its "input", "output", "a"...; None if they are unknown.

    A merge may have renamed their column, and after a concat each run's rows may have their own.
    """
    judged = locate(df, judge)

    def column(spec: Spec) -> str:
        name = spec.roles.get(role, "")
        return next((c for c in (name + judged.suffix, name) if name and c in df.columns), "")

    columns = {column(spec) for spec in judged.specs}
    if not any(columns):
        return None
    if len(columns) == 1:
        return get_column(df, columns.pop())
    source, cells = map_specs(df, judged, column, "", object), np.full(len(df), None)
    for name in filter(None, columns):
        cells = np.where(source == name, get_column(df, name).to_numpy(object), cells)
    return pd.Series(cells, df.index, dtype=object)


def read_texts(
    df: pd.DataFrame, judge: str, roles: Sequence[str] = ("input", "output", "a", "b")
) -> dict[str, pd.Series]:
    """Each of the `roles` that the frame has. With no spec, "input" and "output" go by name."""
    if not locate(df, judge).specs:
        return {role: get_column(df, role) for role in ("input", "output") if role in df.columns}
    return {role: cells for role in roles if (cells := read_role(df, judge, role)) is not None}


def read_lengths(df: pd.DataFrame, judge: str, text: Any, *, pair: bool) -> np.ndarray:
    """The characters in each judged text, NaN for NA; for pairs, b's minus a's.

    A column of numbers that the judge did not read holds lengths already, such as token counts.
    """
    usual = {"a": "output_a", "b": "output_b"} if pair else {"output": "output"}
    advice = 'text=("output", "output_v2")' if pair else 'text="answer"'
    advice = f"Name the {'two columns' if pair else 'column'} that the judge read: {advice}."
    if len(names(text)) not in (0, len(usual)):
        raise ValueError(advice)
    spec = locate(df, judge).spec
    roles = spec.roles if spec else {}

    def lengths(role: str, name: Hashable | None) -> np.ndarray:
        column = read_role(df, judge, role) if name is None else None
        if column is None:
            name = roles.get(role, usual[role]) if name is None else name
            column = get_column(df, name, advice=advice)
            if is_numeric(column) and name not in roles.values():
                return column.to_numpy(float, na_value=np.nan)
        if isinstance(column.dtype, pd.StringDtype):
            return column.str.len().to_numpy(float, na_value=np.nan)
        texts = (cell if isinstance(cell, str) else cell_text(cell) for cell in column.tolist())
        return np.array([None if cell is None else len(cell) for cell in texts], float)

    found = list(map(lengths, usual, names(text) or [None] * len(usual)))
    return found[1] - found[0] if pair else found[0]


def without_examples(df: pd.DataFrame, judge: str, data: Ratings) -> Ratings:
    """Labels do not count on rows whose grade the judge's prompt gave away."""
    shown = {mark for spec in locate(df, judge).specs for mark in spec.shown}
    columns = read_texts(df, judge) if shown else {}
    texts = {role: list(map(cell_text, cells[data.rated])) for role, cells in columns.items()}
    inputs = texts.pop("input", [None] * data.rated.sum())
    if not texts:
        return data
    answers = [tuple(text or "" for text in row) for row in zip(*texts.values(), strict=True)]
    # An example with no input is known by its answer alone, unless that is as common as "Yes".
    uses = Counter(answer for answer, _ in set(zip(answers, inputs, strict=True)))
    given_away = [
        example_id(*answer, input=asked) in shown
        or (uses[answer] == 1 and example_id(*answer) in shown)
        for answer, asked in zip(answers, inputs, strict=True)
    ]
    if not any(given_away):
        return data
    rated = data.rated.copy()
    rated[data.rated] = np.logical_not(given_away)
    note = f"Left out: {plural(sum(given_away), 'row')} shown to the judge as an example."
    return replace(data, rated=rated, notes=(*data.notes, note))
