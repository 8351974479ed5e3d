"""`by=`: one analysis for each slice of a frame, in one table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from judgekit.analysis.intervals import LEVEL
from judgekit.analysis.result import FIGURES, NotEnoughData, Result, measures, plural
from judgekit.analysis.values import distinct, names
from judgekit.cells import valid_text
from judgekit.columns import get_column

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SLICES = 200


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sliced(Result):
    """A result for each slice: `result["billing"]`. `verdict` is theirs if they all share it."""

    slices: dict[Hashable, Result]
    headline: Hashable  # the measure that is plotted

    def __getitem__(self, name: Hashable) -> Result:
        return self.slices[name]

    @property
    def verdicts(self) -> dict[Hashable, str | None]:
        return {name: result.verdict for name, result in self.slices.items()}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the leading measure of every slice."""
        from judgekit.plots.intervals import intervals

        rows = self.table[[key[-1] == self.headline for key in self.table.index]]
        return intervals(
            rows[FIGURES].droplevel(-1),
            title=self.sentence,
            xlabel=str(self.headline),
            reference=self.reference,
            ax=ax,
        )


def by_slices(
    df: pd.DataFrame,
    by: Any,
    analyse: Callable[[pd.DataFrame, float], Result],
    headline: Hashable | None = None,
) -> Any:
    """`analyse(rows, level)` on the whole frame, or on each slice if there is a `by`.

    With k slices the level is 1 - 0.05/k, so all intervals and verdicts hold together
    (Bonferroni). The plot shows `headline`, by default the first measure.
    """
    if by is None:
        return analyse(df, LEVEL)
    groups = dict(_groups(df, names(by)))
    level = 1 - (1 - LEVEL) / max(len(groups), 1)
    slices, short = {}, {}
    used = np.zeros(len(df), bool)
    for name, positions in groups.items():
        try:
            slices[name] = analyse(df.iloc[positions], level)
            used[positions] = slices[name].used
        except NotEnoughData as error:
            short[name] = str(error)
    if not slices:
        raise NotEnoughData(next(iter(short.values()), "The frame has no rows."))

    first = next(iter(slices.values()))
    headline = headline if headline in first.table.index else first.table.index[0]
    tables, keys = [], []
    for name in groups:
        result = slices.get(name)
        table = result.table if result else measures({headline: short[name]})
        verdict = [result.verdict if result and key == headline else None for key in table.index]
        tables.append(table.assign(rows=result.n if result else 0, verdict=verdict))
        keys += [(name, key) for key in table.index]
    title = ", ".join(map(str, names(by)))
    table = pd.concat(tables, ignore_index=True)
    levels = [pd.Index(k, dtype=object, tupleize_cols=False) for k in zip(*keys, strict=True)]
    table.index = pd.MultiIndex.from_arrays(levels, names=[title, first.table.index.name])

    verdicts = Counter(result.verdict for result in slices.values() if result.verdict)
    tally = [f"{verdict} in {count}" for verdict, count in verdicts.most_common()]
    tally += [f"too few rows in {len(short)}"] if short else []
    shared = [note for note in first.notes if all(note in r.notes for r in slices.values())]
    own = [f"{k}: {note}" for k, r in slices.items() for note in r.notes if note not in shared]
    widened = f"Each interval is {level:.2%}, so that all slices hold together at 95%."
    n = sum(result.n for result in slices.values())
    sliced = Sliced(
        sentence=f"{headline} in {plural(len(groups), 'slice')} by {title}"
        + (f": {', '.join(tally)}." if tally else "."),
        table=table,
        verdict=next(iter(verdicts)) if len(verdicts) == 1 else "mixed" if verdicts else None,
        notes=(widened, *shared, *own),
        n=n,
        n_missing=sum(r.n_missing for r in slices.values()) + sum(len(groups[k]) for k in short),
        judge=first.judge,
        human=first.human,
        frame=df,
        used=used,
        slices=slices,
        headline=headline,
    )
    vars(sliced).update(question=first.question, reference=first.reference)
    return sliced


def _groups(df: pd.DataFrame, by: list[Hashable]) -> Iterator[tuple[Hashable, np.ndarray]]:
    """Each slice's name and positions, in order. Rows with no value make a slice too."""
    codes, labels = [], []
    for name in by:
        column = get_column(df, name)
        code, values = distinct(column)
        if len(values) > MAX_SLICES:
            raise ValueError(
                f"`by` has {len(values):,} values in column {name!r}, and the limit is "
                f"{MAX_SLICES}. Group them first, for example with pd.qcut."
            )
        try:
            order = pd.Series(values, dtype=column.dtype).argsort().to_numpy()
        except TypeError:
            order = np.arange(len(values))
        codes.append(np.append(np.argsort(order), len(values))[code])
        labels.append([*(_label(values[i]) for i in order), "(missing)"])
    groups = pd.Series(np.arange(len(df))).groupby(codes).indices
    if len(groups) > MAX_SLICES:
        raise ValueError(f"`by` makes {len(groups):,} slices, and the limit is {MAX_SLICES}.")
    for key, positions in sorted(groups.items()):
        name = tuple(label[i] for label, i in zip(labels, np.atleast_1d(key), strict=True))
        yield (name if len(by) > 1 else name[0]), positions


def _label(value: Any) -> Hashable:
    plain = isinstance(value, Hashable) and not isinstance(value, str)
    return value if plain else valid_text(str(value))
