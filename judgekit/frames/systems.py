"""Several systems' scores, lined up item by item, from a wide or a long frame."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import names
from judgekit.frames.groups import read_groups, read_items
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.pooling import require_one_mark, require_same_judge
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.representative import require_random
from judgekit.scale import PAIR, Scale
from judgekit.stats.intervals import Figure
from judgekit.stats.scores import Scores, difference

MAX_SYSTEMS = 200
SAME_ITEMS = 0.9  # of a system's labelled items; with fewer shared, they were drawn apart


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
    layout: Layout, columns: Sequence[Any], humans: Sequence[Any], reader: Reader
) -> tuple[dict[Hashable, Entry], list[str]]:
    """A column for each system, and notes on the reading."""
    if len(set(columns)) < len(columns):
        raise ValueError(f"A column is named twice among {list(columns)}.")
    require_same_judge({f"column {name!r}": layout.verdicts(name) for name in columns})
    read = [reader.read(layout, *both) for both in zip_longest(columns, humans)]
    require_one_mark(data.marks for data in read)
    entries, notes, rows = {}, [], np.arange(len(layout))
    for name, data in zip(columns, read, strict=True):
        scores, own = _scores(data)
        entries[name] = Entry(scores, rows, rows, len(layout))
        notes += own
    return _fairly_paired(entries, list(dict.fromkeys(notes)), read)


def read_long(
    data: Ratings, system: Hashable, item: Any
) -> tuple[dict[Hashable, Entry], list[str]]:
    """A row for each system and item. Repeats of an item are averaged."""
    scores, notes = _scores(data)
    (codes,), systems = read_groups(data.layout, [system], MAX_SYSTEMS)
    items = read_items(data.layout, item) if names(item) else None
    count = 0 if items is None else int(items.max(initial=-1)) + 1
    entries = {}
    for code, name in enumerate(systems):
        rows = np.flatnonzero((codes == code) & (True if items is None else items >= 0))
        entries[name] = Entry(scores[rows], rows, None if items is None else items[rows], count)
    if items is None:
        notes.append("Rows are not paired. If the systems answered the same items, pass item=.")
        return entries, notes
    return _fairly_paired(entries, notes, [data])


def _fairly_paired(
    entries: dict[Hashable, Entry], notes: list[str], read: Sequence[Ratings]
) -> tuple[dict[Hashable, Entry], list[str]]:
    """Labels from separate draws by strata are not paired: no weight fits the items they share."""
    if not (entries and any(data.alone for data in read)):
        return entries, notes
    uneven = any(np.ptp(each.scores.weights.round(6)) for each in entries.values())
    covered = np.array([each.covers(each.scores.judged) for each in entries.values()])
    if not uneven or covered.all(axis=0).sum() >= SAME_ITEMS * covered.sum(axis=1).max():
        return entries, notes
    apart = {name: replace(each, items=None) for name, each in entries.items()}
    return apart, [*notes, "The labels come from separate draws, so rows are not paired."]


def side_names(verdicts: Verdicts) -> tuple[str, str]:
    """What to call a and b. Stops if a concat or a tournament has one system on both sides."""
    pairs, advice = _pairs(verdicts)
    a, b = map(set, zip(*pairs or [("a", "b")], strict=True))
    if swapped := (a & b if len(a | b) > 1 else set()):
        raise _cancelling(verdicts, min(swapped), advice)
    return " or ".join(sorted(a)), " or ".join(sorted(b))


def require_one_direction(verdicts: Verdicts) -> None:
    """Stop if one pair was judged with its sides exchanged too."""
    pairs, advice = _pairs(verdicts)
    if swapped := [a for a, b in pairs if a != b and (b, a) in pairs]:
        raise _cancelling(verdicts, min(swapped), advice)


def _pairs(verdicts: Verdicts) -> tuple[set[tuple[str, str]], str]:
    """The names of each a and b that met, and how to take them apart."""
    if labels := verdicts.as_labels:  # they have the sides of the verdicts that they answer
        runs = (each for each in verdicts.layout.judged if each.kind == "pairwise" and each.specs)
        verdicts = next((each for each in runs if not labels.of_other_texts(each)), verdicts)
    if not verdicts.systems:
        pairs = {(str(s.roles.get("a", "a")), str(s.roles.get("b", "b"))) for s in verdicts.specs}
        return pairs, f"Separate the runs with by={verdicts.companion('spec')!r}."
    (a, b), systems = read_groups(verdicts.layout, verdicts.systems, MAX_SYSTEMS)
    met = pd.DataFrame({"a": a, "b": b})[(a >= 0) & (b >= 0)].drop_duplicates().to_numpy()
    pairs = {(str(systems[i]), str(systems[j])) for i, j in met}
    return pairs, f"Use `ranking`, or take each pair apart with by={verdicts.systems}."


def _cancelling(verdicts: Verdicts, system: str, advice: str) -> ValueError:
    return ValueError(
        f"Column {verdicts.column!r} has {system!r} as a in some rows and as b in others, so wins "
        f"would cancel out. {advice}"
    )


def require_ordered(scale: Scale, judge: Any) -> None:
    if scale.categories:
        advice = "`win_rate`, or `ranking` with system=(a, b)" if scale == PAIR else "`estimate`"
        raise ValueError(f"Column {judge!r} holds {scale}, not scores. Use {advice}.")


def _scores(data: Ratings) -> tuple[Scores, list[str]]:
    require_ordered(data.scale, data.verdicts.column)
    return data.scores(), [*data.notes, *(require_random(data) if data.humans else [])]
