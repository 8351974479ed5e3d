"""The driver that all analyses share: it reads the columns, whole or for each slice of `by=`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from judgekit.analysis.result import Result, measures
from judgekit.arguments import NotEnoughData, names
from judgekit.errors import JudgeWarning
from judgekit.frames.groups import name_key, read_slices
from judgekit.frames.layout import Layout
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.stats.design import LEVEL
from judgekit.wording import measure_name

Analyse = Callable[[Layout, float], Result]  # of some rows, at a confidence level
MAX_NOTES = 8
MAX_NAMED = 3  # slices in a sentence; more are counted
MAX_ROWS = 16  # a longer table shows its leading measure, with the rest folded away


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sliced(Result):
    """A result for each slice: `result["billing"]`. `verdict` is theirs if they all share it."""

    slices: dict[Hashable, Result]
    headline: Hashable  # the measure that is plotted

    @classmethod
    def of_parts(
        cls, parts: Mapping[Any, Result], *, notes: Sequence[str] = (), **fields: Any
    ) -> Self:
        """A result that holds these. Notes that they all have stand once, before their own."""
        results = list(parts.values())
        first = results[0]
        shared = [note for note in first.notes if all(note in r.notes for r in results)]
        own = [f"{k}: {note}" for k, r in parts.items() for note in r.notes if note not in shared]
        if len(own) > MAX_NOTES:
            own[MAX_NOTES:] = [f"... and {len(own) - MAX_NOTES} more, in each part's own `notes`."]
        one_scale = all(result.reader == first.reader for result in results)
        return cls(
            slices=dict(parts),
            notes=(*notes, *shared, *own),
            assumes=max(result.assumes for result in results),
            reader=first.reader if one_scale else replace(first.reader, scale=None),
            **fields,
        )

    def __getitem__(self, name: Hashable) -> Result:
        key = list(map(name_key, names(name)))
        alike = (own for own in self.slices if list(map(name_key, names(own))) == key)
        return self.slices[next(alike, self.layout.column_of(name))]

    def labels_needed(self, half_width: float) -> dict[Hashable, Any]:
        """For each slice of an `estimate`, its labels in all; NA where its rows are too few."""
        found: dict[Hashable, Any] = {}
        for name, result in self.slices.items():
            try:
                found[name] = result.labels_needed(half_width)  # type: ignore[attr-defined]
            except NotEnoughData as error:
                found[name] = pd.NA
                warnings.warn(f"{name}: {error}", JudgeWarning, stacklevel=2)
        return found

    @property
    def verdicts(self) -> dict[Hashable, str | None]:
        return {name: result.verdict for name, result in self.slices.items()}

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        rows = self._leading()
        keys = [(name, *names(key)) for name, key in rows.index]
        return rows.set_axis([_without(key, self.headline) for key in keys]), []

    def _leading(self) -> pd.DataFrame:
        rows = self.table[[_measure(key) == self.headline for key in self.table.index]]
        return rows if len(rows) else self.table

    def _summaries(self) -> list[pd.DataFrame]:
        deciding = {name: result.lead for name, result in self.slices.items() if result.lead}
        shown = (name not in deciding or key in deciding[name] for name, key in self.table.index)
        rows = self.table[list(shown)]
        return [rows if len(rows) <= MAX_ROWS else self._leading()]


def analyse(
    function: Callable[[Ratings, float], Result],
    layout: Layout,
    judge: Any,
    human: Any,
    reader: Reader,
    by: Any,
    *,
    headline: Hashable | None = None,
) -> Any:
    """`function` of one judge's ratings and a confidence level, whole or by slice."""
    column = layout.verdicts(judge).column
    read = reader.settled(layout, [column], human).read
    return by_slices(layout, by, lambda rows, at: function(read(rows, column, human), at), headline)


def require_distinct(layout: Layout, columns: list[Any]) -> None:
    """Stop if two names are of one column, as a criterion's name and its column's are."""
    if len(set(map(layout.column_of, columns))) < len(columns):
        raise ValueError(f"A column is named twice among {columns}.")


def by_slices(
    layout: Layout,
    by: Any,
    function: Analyse | Mapping[Any, Analyse],
    headline: Hashable | None = None,
) -> Any:
    """`function(rows, level)` on the whole frame, or on each slice if there is a `by`.

    With k slices the level is 1 - 0.05/k, so all intervals and verdicts hold together
    (Bonferroni). The plot shows `headline`, by default the first measure; one that is
    no measure only names the analysis, and every row is plotted. With a function for each
    criterion, each gives what a call for that criterion alone would.
    """
    if by is None and callable(function):
        return function(layout, LEVEL)
    groups = {(): np.arange(len(layout))} if by is None else dict(read_slices(layout, names(by)))
    level = 1 - (1 - LEVEL) / max(len(groups), 1)
    parts = _parts(groups, function)
    slices, short = {}, {}
    used = np.zeros(len(layout), bool)
    for name, (own, positions) in parts.items():
        try:
            slices[name] = own(layout.take(positions), level)
            used[positions] |= slices[name].used
        except NotEnoughData as error:
            short[name] = str(error)
    if not slices:
        raise NotEnoughData(next(iter(short.values()), "The frame has no rows."))

    first = next(iter(slices.values()))
    if headline is None:
        # Criteria on different scales have few measures in common.
        leading = (key for key in first.lead if all(key in r.lead for r in slices.values()))
        same = next(leading, None) if len({r.lead for r in slices.values()}) > 1 else None
        headline = same or _measure(first.table.index[0])
    tables = {}
    for name in parts:
        result = slices.get(name)
        table = result.table if result else measures({headline: short[name]})
        lead = next((i for i, key in enumerate(table.index) if key == headline), 0)
        verdict = [result.verdict if result and i == lead else None for i in range(len(table))]
        count = table.get("rows", result.n if result else 0)
        tables[name] = table.assign(rows=count, verdict=verdict)

    title = ", ".join(map(str, [*names(by), *([] if callable(function) else ["criterion"])]))
    judges = list(dict.fromkeys(name for result in slices.values() for name in names(result.judge)))
    widened = f"Each interval is {level:.2%}, so that all slices hold together at 95%."
    verdicts = {result.verdict for result in slices.values() if result.verdict}
    found = f"By {title}: {'; '.join(_findings(slices, list(short), headline))}"
    sliced = Sliced.of_parts(
        slices,
        sentence=f"{found}.",
        title=found,
        axis={"xlabel": measure_name(headline), **first.axis},
        table=stacked(tables, title),
        verdict=next(iter(verdicts)) if len(verdicts) == 1 else "mixed" if verdicts else None,
        notes=[] if by is None else [widened],
        judge=first.judge if callable(function) else judges or None,
        human=first.human if callable(function) else None,
        layout=layout,
        used=used,
        chart=first.chart if isinstance(first.chart, str) else "histogram",
        headline=headline,
    )
    vars(sliced).update(question=first.question, reference=first.reference)
    return sliced


def _parts(
    groups: Mapping[Any, np.ndarray], function: Analyse | Mapping[Any, Analyse]
) -> dict[Hashable, tuple[Analyse, np.ndarray]]:
    """Each analysis with its rows, named by its slice, its criterion, or both."""
    if callable(function):
        return {name: (function, rows) for name, rows in groups.items()}
    return {
        (*names(name), criterion) if name != () else criterion: (own, rows)
        for name, rows in groups.items()
        for criterion, own in function.items()
    }


def stacked(tables: Mapping[Any, pd.DataFrame], title: str) -> pd.DataFrame:
    """Tables one under another, indexed by their names and their own rows."""
    keys = [(name, key) for name, table in tables.items() for key in table.index]
    levels = [pd.Index(k, dtype=object, tupleize_cols=False) for k in zip(*keys, strict=True)]
    index = pd.MultiIndex.from_arrays(levels, names=[title, next(iter(tables.values())).index.name])
    return pd.concat(tables.values(), ignore_index=True).set_axis(index)


def _findings(
    slices: Mapping[Hashable, Result], short: list[Hashable], headline: Hashable
) -> Iterator[str]:
    """Each verdict with its slices, "cannot tell" last. Mere estimates give their range."""
    first = next(iter(slices.values()))
    if first.decides:
        where: dict[str | None, list[Hashable]] = {}
        for name, result in slices.items():
            where.setdefault(result.verdict, []).append(name)
        for verdict in sorted(where, key=lambda verdict: verdict == "cannot tell"):
            yield f"{verdict} in {_listed(where[verdict])}"
    elif headline in first.table.index:
        form = ".1%" if first.axis.get("percent") else ".2f"
        figures = {name: result.table.estimate[headline] for name, result in slices.items()}
        order = sorted(figures, key=figures.__getitem__)
        low, high = (f"{figures[k]:{form}} in {_listed([k])}" for k in (order[0], order[-1]))
        yield f"from {low} to {high}, {first.verdict}"
    else:
        yield f"a figure for each {first.table.index.name}, {first.verdict}"
    if short:
        yield f"no figure for {_listed(short)}"


def _listed(slices: list[Hashable]) -> str:
    listed = ", ".join("/".join(map(str, names(name))) for name in slices)
    fits = len(slices) <= MAX_NAMED and len(listed) <= 20 * MAX_NAMED
    return listed if fits else f"{len(slices):,} of them"


def _measure(key: Hashable) -> Hashable:
    """The measure of a row: "kappa" of ("score_v2", "kappa"), "corrected" of "corrected: x"."""
    return _measure(key[-1]) if isinstance(key, tuple) else str(key).partition(": ")[0]


def _without(key: tuple[Hashable, ...], measure: Hashable) -> tuple[Hashable, ...]:
    """A row's name in a plot that shows one measure."""
    *head, last = key
    rest = [] if last == measure else [str(last).removeprefix(f"{measure}: ")]
    return (*(part for name in head for part in names(name)), *rest)
