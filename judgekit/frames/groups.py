"""Columns that group and weigh rows: names, items, clusters, slices and weights."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from judgekit.arguments import names
from judgekit.cells import cell_text
from judgekit.frames.layout import DUEL_ROW, Layout, Verdicts
from judgekit.frames.values import distinct, is_numeric, map_distinct
from judgekit.scale import Scale, fold
from judgekit.wording import plural

MAX_SLICES = 200
FEW_CLUSTERS = 10
_CHUNK = 5000


def name_key(value: Any) -> str:
    """What two spellings of one name share: "V1 " and "v1", or 2.0 and "2"."""
    return fold(cell_text(value) or "")


def number_key(value: Any) -> str:
    """`name_key`, which is also the same for "0.10" and 0.1."""
    try:
        return repr(float(name_key(value)))
    except ValueError:
        return name_key(value)


def read_groups(
    layout: Layout, columns: Sequence[Hashable], most: int
) -> tuple[list[np.ndarray], list]:
    """Each column as positions in one list of names, in order of appearance; -1 for a blank."""
    positions: dict[str, int] = {"": -1}
    found: list[Any] = []
    codes = []
    # CSV keeps the name "0.10" in a column that also has words, and makes it 0.1 in another.
    mixed = len({is_numeric(layout.cells(column)) for column in columns}) > 1
    key = number_key if mixed else name_key
    for column in columns:
        code, values = distinct(layout.cells(column))
        own = []
        for value in values:
            own.append(positions.setdefault(key(value), len(found)))
            if own[-1] == len(found):
                plain = isinstance(value, Hashable) and not isinstance(value, str)
                value = value.item() if isinstance(value, np.generic) else value
                found.append(value if plain else _group_name(value))
            if len(found) > most:
                raise ValueError(
                    f"Column {column!r} has {len(values):,} values, and the limit is {most}. "
                    "Group them first, for example with pd.qcut or pd.to_datetime."
                )
        codes.append(np.array([*own, -1])[code])
    return codes, found


def _group_name(cell: Any) -> str:
    """A cell as text. A list, as of tags, is on one line."""
    items = cell if isinstance(cell, list | np.ndarray) else [cell]
    return ", ".join((cell_text(item) or "").strip() for item in items)


def read_items(layout: Layout, item: Any) -> np.ndarray:
    """A number for each row's item, which one or more columns name; -1 if one is blank."""
    hashes = [layout.measure(name, hash_cells) for name in names(item)]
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


def hash_rows(columns: Iterable[pd.Series], rows: np.ndarray) -> np.ndarray:
    """One hash of the columns' cells, for the rows at these positions."""
    parts = np.array_split(rows, 1 + len(rows) // _CHUNK)
    hashes = [np.concatenate([hash_cells(c.iloc[part]) for part in parts]) for c in columns]
    return hash_pandas_object(pd.DataFrame(dict(enumerate(hashes))), index=False).to_numpy()


def number_rows(columns: Iterable[np.ndarray]) -> np.ndarray:
    """A number from 0 that is shared by the rows that are equal in every column."""
    numbers: Any = 0
    for codes, values in map(pd.factorize, columns):
        numbers = pd.factorize(numbers * (len(values) + 1) + codes)[0]
    return numbers


def hash_texts(verdicts: Verdicts, role: str) -> np.ndarray:
    """`hash_cells` of what the judge read in one role."""
    return verdicts.measure(role, hash_cells, np.uint64(0))


def read_prompts(verdicts: Verdicts) -> np.ndarray:
    """A number for each row's input; -1 if it has none."""
    hashes = hash_texts(verdicts, "input")
    return np.where(hashes, number_rows([hashes]), -1)


def as_clusters(items: np.ndarray) -> np.ndarray:
    """Items' numbers, where a row with no item is a cluster of its own."""
    return np.where(items < 0, items.max(initial=-1) + np.cumsum(items < 0), items)


def read_clusters(layout: Layout, name: Hashable | None) -> np.ndarray | None:
    return None if name is None else as_clusters(read_items(layout, [name]))


def read_duel_rows(verdicts: Verdicts, counted: np.ndarray) -> np.ndarray | None:
    """The clusters of a tournament, or of a concat of several pairs: prompts, or else rows."""
    name = verdicts.systems and verdicts.layout.find(DUEL_ROW, verdicts.suffix)
    pairs = {tuple(spec.answers) for spec in verdicts.specs if spec.kind == "pairwise"}
    if not name and len(pairs) < 2:
        return None
    rows = read_prompts(verdicts)
    if len(np.unique(rows[counted])) < FEW_CLUSTERS or rows.min() < 0:
        if not name:
            return None
        rows = as_clusters(read_items(verdicts.layout, name))
    return rows if pd.Index(rows[counted]).has_duplicates else None


def cluster_notes(clusters: np.ndarray) -> list[str]:
    count = len(np.unique(clusters))
    few = f"Only {plural(count, 'cluster')}: intervals are unreliable below {FEW_CLUSTERS}."
    return [few] if count < FEW_CLUSTERS else []


def read_slices(layout: Layout, by: list[Hashable]) -> Iterator[tuple[Hashable, np.ndarray]]:
    """Each slice's name and positions, in order. Rows with no value make a slice too."""
    codes, labels = [], []
    for name in by:
        (code,), values = read_groups(layout, [name], most=MAX_SLICES)
        column = layout.cells(name)
        try:
            ranked = pd.Series(values, dtype=object)
            if isinstance(column.dtype, pd.CategoricalDtype):
                ranked = column.cat.codes[code >= 0].groupby(code[code >= 0]).min()
            order = ranked.argsort().to_numpy()
        except TypeError:
            order = np.arange(len(values))
        codes.append(np.append(np.argsort(order), len(values))[code])
        labels.append([*(values[i] for i in order), "(missing)"])
    groups = pd.Series(np.arange(len(layout))).groupby(codes).indices
    if len(groups) > MAX_SLICES:
        raise ValueError(f"`by` makes {len(groups):,} slices, and the limit is {MAX_SLICES}.")
    for key, positions in sorted(groups.items()):
        name = tuple(label[i] for label, i in zip(labels, np.atleast_1d(key), strict=True))
        yield (name if len(by) > 1 else name[0]), positions


def read_weights(layout: Layout, name: Hashable | None, needed: np.ndarray) -> np.ndarray | None:
    """A column of weights, which must be above 0 on the `needed` rows."""
    if name is None:
        return None
    column = layout.cells(name)
    if is_numeric(column):
        values = column.to_numpy(float, na_value=np.nan)
    else:
        values = map_distinct(column, Scale(0, np.inf, continuous=True).read, None, float)
    if (wrong := needed & ~(np.isfinite(values) & (values > 0))).any():
        raise ValueError(
            f"Column {name!r} has {column[wrong].tolist()[0]!r} at index "
            f"{column.index[wrong].tolist()[0]!r}. A weight is a number above 0: one over the "
            "row's chance of being drawn."
        )
    return values
