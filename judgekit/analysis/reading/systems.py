"""Several systems' scores, lined up item by item, from a wide or a long frame."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.arguments import names
from judgekit.analysis.reading.groups import read_groups, read_items
from judgekit.analysis.reading.judges import refuse_other_judges
from judgekit.analysis.reading.ratings import Ratings, read
from judgekit.analysis.reading.representative import require_random
from judgekit.analysis.reading.values import distinct
from judgekit.arguments import get_column
from judgekit.scale import PAIR, Scale
from judgekit.stats.intervals import Figure
from judgekit.stats.scores import Scores, difference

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


def system_gap(baseline: Entry, challenger: Entry, against: int = 0) -> Figure:
    """Challenger minus baseline. Failed rows all speak against the sign `against`, if any."""
    low, high = baseline.scores.ends
    first, second = {0: (None, None), 1: (high, low), -1: (low, high)}[against]
    paired = baseline.items is not None
    return difference(baseline.lined_up(first), challenger.lined_up(second), paired=paired)


def read_wide(
    df: pd.DataFrame, columns: Sequence[Any], humans: Sequence[Any], **options: Any
) -> tuple[dict[Hashable, Entry], list[str]]:
    """A column for each system, and notes on the reading. `options` are those of `read`."""
    if len(set(columns)) < len(columns):
        raise ValueError(f"A column is named twice among {list(columns)}.")
    refuse_other_judges({f"column {name!r}": (df, name) for name in columns})
    entries, notes, rows = {}, [], np.arange(len(df))
    for name, human in zip(columns, humans or [None] * len(columns), strict=True):
        scores, own = _scores(df, name, human, read(df, name, human, **options))
        entries[name] = Entry(scores, rows, rows, len(df))
        notes += own
    return entries, list(dict.fromkeys(notes))


def read_long(
    df: pd.DataFrame, judge: str, human: Any, system: Hashable, item: Any, **options: Any
) -> tuple[dict[Hashable, Entry], list[str]]:
    """A row for each system and item. Repeats of an item are averaged."""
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


def read_systems(df: pd.DataFrame, columns: Sequence[Hashable]) -> tuple[list[np.ndarray], list]:
    for name in columns:
        if (count := len(distinct(get_column(df, name))[1])) > MAX_SYSTEMS:
            raise ValueError(f"Column {name!r} has {count:,} systems; the limit is {MAX_SYSTEMS}.")
    return read_groups(df, columns)


def require_ordered(scale: Scale, judge: Any) -> None:
    if scale.categories:
        advice = "`win_rate`, or `ranking` with system=(a, b)" if scale == PAIR else "`estimate`"
        raise ValueError(f"Column {judge!r} holds {scale}, not scores. Use {advice}.")


def _scores(df: pd.DataFrame, judge: str, human: Any, ratings: Ratings) -> tuple[Scores, list[str]]:
    require_ordered(ratings.scale, judge)
    assumed = require_random(df, judge, ratings) if names(human) else []
    return ratings.scores(labels=bool(names(human))), [*ratings.notes, *assumed]
