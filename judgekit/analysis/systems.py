"""Several systems' scores, lined up item by item, from a wide or a long frame."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading import Ratings, one_spec, read
from judgekit.analysis.representative import require_random
from judgekit.analysis.scores import Figure, Scores, difference
from judgekit.analysis.values import distinct, names
from judgekit.cells import cell_text
from judgekit.columns import get_column, locate
from judgekit.criteria.scales import PAIR, Scale, fold

MAX_SYSTEMS = 200


@dataclass(frozen=True, eq=False)
class Entry:
    """One system: its rows' scores, and where they lie in the frame and among the items."""

    scores: Scores
    rows: np.ndarray
    items: np.ndarray | None  # None if unpaired
    count: int  # of items

    def lined_up(self, failing_at: float | None = None) -> Scores:
        scores = self.scores if failing_at is None else self.scores.failing_at(failing_at)
        return scores if self.items is None else scores.per_item(self.items, self.count)

    def only(self, items: np.ndarray) -> Entry:
        """The rows of the items marked in `items`."""
        assert self.items is not None
        kept = items[self.items]
        return Entry(self.scores[kept], self.rows[kept], self.items[kept], self.count)

    def covers(self, rows: np.ndarray) -> np.ndarray:
        """For each item, whether one of the marked `rows` belongs to it."""
        assert self.items is not None
        return np.bincount(self.items[rows], minlength=self.count) > 0


def gap(baseline: Entry, challenger: Entry, against: int = 0) -> Figure:
    """Challenger minus baseline. Failed rows all speak against the sign `against`, if any."""
    low, high = baseline.scores.ends
    first, second = {0: (None, None), 1: (high, low), -1: (low, high)}[against]
    paired = baseline.items is not None
    return difference(baseline.lined_up(first), challenger.lined_up(second), paired=paired)


def wide(
    df: pd.DataFrame, columns: Sequence[Any], humans: Sequence[Any], **options: Any
) -> tuple[dict[Hashable, Entry], list[str]]:
    """A column for each system, and notes on the reading. `options` are those of `read`."""
    if len(set(columns)) < len(columns):
        raise ValueError(f"A column is named twice among {list(columns)}.")
    refuse_other_judges({f"column {name!r}": one_spec(df, name) for name in columns})
    _refuse_other_marks(df, columns)
    entries, notes, rows = {}, [], np.arange(len(df))
    for name, human in zip(columns, humans or [None] * len(columns), strict=True):
        scores, own = _scores(df, name, human, read(df, name, human, **options))
        entries[name] = Entry(scores, rows, rows, len(df))
        notes += own
    return entries, list(dict.fromkeys(notes))


def long(
    df: pd.DataFrame, judge: str, human: Any, system: Hashable, item: Any, **options: Any
) -> tuple[dict[Hashable, Entry], list[str]]:
    """A row for each system and item. Repeats of an item are averaged."""
    _refuse_other_marks(df, [judge])
    scores, notes = _scores(df, judge, human, read(df, judge, human, **options))
    (codes,), systems = read_systems(df, [system])
    items = read_items(df, item) if names(item) else None
    count = 0 if items is None else int(items.max(initial=-1)) + 1
    entries = {}
    for code, name in enumerate(systems):
        rows = np.flatnonzero((codes == code) & (True if items is None else items >= 0))
        entries[name] = Entry(scores[rows], rows, None if items is None else items[rows], count)
    if items is None:
        notes.append("Rows are not paired. If the systems answered the same items, pass item=.")
    return entries, notes


def refuse_other_judges(specs: dict[str, Any]) -> None:
    known = {source: spec for source, spec in specs.items() if spec}
    if len({spec.identity for spec in known.values()}) > 1:
        found = "; ".join(f"{k} has {s.model} with rubric {s.version}" for k, s in known.items())
        raise ValueError(
            f"These scores differ in judge, settings or rubric version ({found}), so a gap could "
            "be the judge's. Judge them all the same way; to compare judges, use `agreement`."
        )


def name_key(value: Any) -> str:
    """What two spellings of one name share: "V1 " and "v1", or 2.0 and "2"."""
    return fold(cell_text(value) or "")


def read_groups(df: pd.DataFrame, columns: Iterable[Hashable]) -> tuple[list[np.ndarray], list]:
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
        codes.append(np.array([*own, -1])[code])
    return codes, found


def read_systems(df: pd.DataFrame, columns: Sequence[Hashable]) -> tuple[list[np.ndarray], list]:
    for name in columns:
        if (count := len(distinct(get_column(df, name))[1])) > MAX_SYSTEMS:
            raise ValueError(f"Column {name!r} has {count:,} systems; the limit is {MAX_SYSTEMS}.")
    return read_groups(df, columns)


def read_items(df: pd.DataFrame, item: Any) -> np.ndarray:
    """A number for each row's item, which one or more columns name; -1 if one is blank."""
    items, blank = np.zeros(len(df), int), np.zeros(len(df), bool)
    for name in names(item):
        column = get_column(df, name)
        if column.dtype.kind == "O":  # ids may differ in case alone, so only spaces are let go
            code, values = distinct(column)
            texts = pd.Series([(cell_text(v) or "").strip() or None for v in values], dtype=object)
            code = np.append(pd.factorize(texts)[0], -1)[code]
        else:
            code = pd.factorize(column)[0]
        blank |= code < 0
        items = pd.factorize(items * (code.max(initial=0) + 2) + code)[0]
    return np.where(blank, -1, items)


def ordered(scale: Scale, judge: Any) -> None:
    if scale.categories:
        advice = "`win_rate`, or `ranking` with system=(a, b)" if scale == PAIR else "`estimate`"
        raise ValueError(f"Column {judge!r} holds {scale}, not scores. Use {advice}.")


def _refuse_other_marks(df: pd.DataFrame, columns: Sequence[Any]) -> None:
    passes = [judged for name in columns if (judged := locate(df, name)).end == "_passed"]
    if len(marks := {spec.threshold or 0 for judged in passes for spec in judged.specs}) > 1:
        raise ValueError(
            f"These rows passed at different thresholds, {sorted(marks)}. Compare their scores, "
            "or judge again with one threshold: the replies are cached."
        )


def _scores(df: pd.DataFrame, judge: str, human: Any, ratings: Ratings) -> tuple[Scores, list[str]]:
    ordered(ratings.scale, judge)
    assumed = require_random(df, judge, ratings) if names(human) else []
    return Scores.of(ratings, labels=bool(names(human))), [*ratings.notes, *assumed]
