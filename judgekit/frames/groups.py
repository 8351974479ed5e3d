"""Columns that group rows: names, items, clusters and slices."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from judgekit.arguments import get_column, names
from judgekit.cells import cell_text
from judgekit.frames.layout import DUEL_ROW, Verdicts
from judgekit.frames.values import distinct
from judgekit.scale import fold
from judgekit.wording import plural

MAX_SLICES = 200
FEW_CLUSTERS = 10
_CHUNK = 5000


def name_key(value: Any) -> str:
    """What two spellings of one name share: "V1 " and "v1", or 2.0 and "2"."""
    return fold(cell_text(value) or "")


def read_groups(
    df: pd.DataFrame, columns: Iterable[Hashable], most: int
) -> tuple[list[np.ndarray], list]:
    """Each column as positions in one list of names, in order of appearance; -1 for a blank."""
    positions: dict[str, int] = {"": -1}
    found: list[Any] = []
    codes = []
    for column in columns:
        code, values = distinct(get_column(df, column))
        own = []
        for value in values:
            own.append(positions.setdefault(name_key(value), len(found)))
            if own[-1] == len(found):
                plain = isinstance(value, Hashable) and not isinstance(value, str)
                value = value.item() if isinstance(value, np.generic) else value
                found.append(value if plain else (cell_text(value) or "").strip())
            if len(found) > most:
                raise ValueError(
                    f"Column {column!r} has {len(values):,} values, and the limit is {most}. "
                    "Group them first, for example with pd.qcut or pd.to_datetime."
                )
        codes.append(np.array([*own, -1])[code])
    return codes, found


def read_items(df: pd.DataFrame, item: Any) -> np.ndarray:
    """A number for each row's item, which one or more columns name; -1 if one is blank."""
    hashes = [hash_cells(get_column(df, name)) for name in names(item)]
    return np.where(np.all(hashes, axis=0), number_rows(hashes), -1)


def hash_cells(column: pd.Series) -> np.ndarray:
    """A hash of each cell's text, or 0 for a blank. Ids may differ in case alone, so only spaces
    are let go. Long texts are never all copied at once.
    """
    if column.dtype.kind != "O":
        return np.where(column.isna(), 0, hash_pandas_object(column, index=False) | 1)
    found = [np.zeros(0, np.uint64)]
    for start in range(0, len(column), _CHUNK):
        codes, cells = distinct(column.iloc[start : start + _CHUNK])
        texts = np.array([*((cell_text(cell) or "").strip() for cell in cells), ""], object)
        found.append((hash_array(texts, categorize=False) * (texts != ""))[codes])
    return np.concatenate(found)


def number_rows(columns: Iterable[np.ndarray]) -> np.ndarray:
    """A number from 0 that is shared by the rows that are equal in every column."""
    numbers: Any = 0
    for codes, values in map(pd.factorize, columns):
        numbers = pd.factorize(numbers * (len(values) + 1) + codes)[0]
    return numbers


def read_clusters(df: pd.DataFrame, name: Hashable | None) -> np.ndarray | None:
    """A number for each row's cluster. A row with no value is a cluster of its own."""
    if name is None:
        return None
    codes = read_items(df, [name])
    return np.where(codes < 0, codes.max(initial=-1) + np.cumsum(codes < 0), codes)


def read_duel_rows(verdicts: Verdicts, counted: np.ndarray) -> np.ndarray | None:
    """A tournament's own clusters, if any has several duels: its prompts, or else its rows."""
    if not (verdicts.systems and (name := verdicts.layout.find(DUEL_ROW, verdicts.suffix))):
        return None
    rows = read_clusters(verdicts.layout.df, name)
    assert rows is not None
    if (prompts := verdicts.texts.get("input")) is not None:
        by_prompt = read_items(prompts.to_frame("input"), "input")
        if len(np.unique(by_prompt[counted])) >= FEW_CLUSTERS and by_prompt.min() >= 0:
            rows = by_prompt
    return rows if pd.Index(rows[counted]).has_duplicates else None


def cluster_notes(clusters: np.ndarray) -> list[str]:
    count = len(np.unique(clusters))
    few = f"Only {plural(count, 'cluster')}: intervals are unreliable below {FEW_CLUSTERS}."
    return [few] if count < FEW_CLUSTERS else []


def read_slices(df: pd.DataFrame, by: list[Hashable]) -> Iterator[tuple[Hashable, np.ndarray]]:
    """Each slice's name and positions, in order. Rows with no value make a slice too."""
    codes, labels = [], []
    for name in by:
        (code,), values = read_groups(df, [name], most=MAX_SLICES)
        column = get_column(df, name)
        try:
            ranked = pd.Series(values, dtype=object)
            if isinstance(column.dtype, pd.CategoricalDtype):
                ranked = column.cat.codes[code >= 0].groupby(code[code >= 0]).min()
            order = ranked.argsort().to_numpy()
        except TypeError:
            order = np.arange(len(values))
        codes.append(np.append(np.argsort(order), len(values))[code])
        labels.append([*(values[i] for i in order), "(missing)"])
    groups = pd.Series(np.arange(len(df))).groupby(codes).indices
    if len(groups) > MAX_SLICES:
        raise ValueError(f"`by` makes {len(groups):,} slices, and the limit is {MAX_SLICES}.")
    for key, positions in sorted(groups.items()):
        name = tuple(label[i] for label, i in zip(labels, np.atleast_1d(key), strict=True))
        yield (name if len(by) > 1 else name[0]), positions
