"""`inspect`: a list of judged rows beside one row in full."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import names, require_shares
from judgekit.cells import plain
from judgekit.display.charts import Chart, histogram
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.ratings import Ratings, Reader
from judgekit.frames.scales import ScaleLike
from judgekit.scale import Scale
from judgekit.widgets import render
from judgekit.widgets.base import Widget, assets
from judgekit.widgets.filters import Column, in_order
from judgekit.widgets.row import Row
from judgekit.wording import plural, shortened

PAGE = 50
Query = dict[str, Any]  # the state of the browser's controls


def inspect(
    df: pd.DataFrame,
    judge: str | Sequence[str] | None = None,
    human: str | Sequence[str] | None = None,
    *,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
) -> Inspector:
    """What did the judge say of each row, and why? A widget to filter, search and read them.

    Its `.selection` is the listed rows, as a DataFrame.

    Parameters
    ----------
    judge
        The column of verdicts, or several to choose among. By default, every judged column.
    human
        People's labels, to find disagreements. By default "human", or what `with_labels` added.
        Labels that `with_labels` held out are not shown.
    scale
        For verdicts that another tool made, such as "1-5". By default, the range seen.
    threshold
        The pass mark on 0-1, in place of the recorded one. It makes both sides pass or fail.
    """
    if threshold is not None:
        require_shares(threshold=threshold)
    reader = Reader(None if scale is None else Scale.parse(scale), threshold)
    return Inspector(df, names(judge), names(human), reader)


class Inspector(Widget):
    """The widget that `inspect` returns."""

    _esm = assets("common.js", "charts.js", "row.js", "reading.js", "controls.js", "inspector.js")
    _css = assets("theme.css", "charts.css", "row.css", "inspector.css")

    def __init__(
        self, df: pd.DataFrame, judges: list[Any], humans: list[Hashable], reader: Reader
    ) -> None:
        self._given = Layout(df)
        self._layout = layout = self._given.without_held_labels(humans)
        self._humans, self._reader = humans, replace(reader, tuning=layout is not self._given)
        # Each column that the list can follow, with the overall one that it belongs to.
        self._choices = [
            (each, whole)
            for whole in list(map(layout.verdicts, judges)) or layout.judged
            for each in [whole, *whole.parts.values()]
        ]
        self._column = cache(lambda number: Column(layout.df.iloc[:, number]))  # names may repeat
        self._ratings = lru_cache(len(self._choices) + 2)(self._read)
        self._search = lru_cache(1)(self._find)
        self._query: Query = {}
        self._listed: tuple[np.ndarray, dict[str, Any] | None] | None = None
        super().__init__()

    @property
    def selection(self) -> pd.DataFrame:
        """The rows that the filters keep, in the order listed, with all their columns."""
        return self._given.df.iloc[self._select(self._query)[0]]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({plural(len(self._layout), 'row')})"

    def send(self, content: Any, buffers: Any = None) -> None:
        super().send(plain(content), buffers)  # JSON takes no NaN, NumPy or lone surrogate

    def _read(self, choice: int, threshold: float | None) -> Ratings:
        verdicts, whole = self._choices[choice]
        reader = self._reader if verdicts is whole else replace(self._reader, scale=None)
        if any(scale.categories for scale in verdicts.scales):
            reader = replace(reader, threshold=None)
        elif threshold is not None:
            reader = replace(reader, threshold=threshold)
        humans = self._layout.labels_for(verdicts, self._humans)
        return reader.leniently(self._layout, verdicts.column, humans)

    def _data(self, query: Query) -> Ratings | None:
        """The chosen verdicts, at any pass mark that the slider sets."""
        return self._ratings(query.get("choice", 0), query.get("mark")) if self._choices else None

    def _verdicts(self, query: Query) -> Verdicts:
        """The overall verdicts, which say what was judged. With none, the usual names do."""
        if not self._choices:
            return self._layout.foreign(None)
        return self._choices[query.get("choice", 0)][1]

    def _chart(self, query: Query) -> Chart | None:
        return histogram(data) if (data := self._data(query)) else None

    def _rows(self, query: Query) -> np.ndarray:
        """The rows on offer before any filter."""
        return np.ones(len(self._layout), bool)

    def _notes(self) -> list[str]:
        return [] if self._layout is self._given else ["The labels of held-out rows are hidden."]

    def _select(self, query: Query) -> tuple[np.ndarray, dict[str, Any] | None]:
        """The positions of the rows to list, and the chart to draw above them."""
        if query == self._query and self._listed:
            return self._listed
        data, keep = self._data(query), self._rows(query)
        keep = self._filter(query.get("filters", []), keep)
        if data and query.get("disagrees"):
            keep = keep & data.disagrees
        if text := query.get("search", "").strip():
            keep = keep & (self._search(text) >= 0)
        chart = self._chart(query)
        drawn = chart.drawn(keep) if chart else None
        positions = np.flatnonzero(keep)
        if chart and query.get("regions"):
            positions = np.intersect1d(positions, chart.rows_in(query["regions"]))
        sort, descending = query.get("sort"), query.get("descending", False)
        if isinstance(sort, int):
            positions = in_order(positions, self._column(sort).key, descending)
        elif sort and data:
            positions = in_order(positions, data.gaps if sort == "gap" else data.raw, descending)
        elif descending:
            positions = positions[::-1]
        self._query, self._listed = query, (positions, drawn)
        return self._listed

    def _filter(self, filters: list[dict[str, Any]], keep: np.ndarray) -> np.ndarray:
        """A row must meet one of the filters on each column."""
        for number in {wanted["column"] for wanted in filters}:
            own = (self._column(number).matches(f, keep) for f in filters if f["column"] == number)
            if found := [rows for rows in own if rows is not None]:
                keep = np.any(found, axis=0)
        return keep

    @cached_property
    def _searched(self) -> list[Column]:
        """The texts, reasons, notes and ids, and the index; not verdicts, labels or statuses."""
        df = self._layout.df
        ours = {*self._layout.written, *self._humans, *(each.column for each, _ in self._choices)}
        wanted = [name not in ours and dtype.kind in "OUSiuf" for name, dtype in df.dtypes.items()]
        levels = (df.index.get_level_values(i).to_series() for i in range(df.index.nlevels))
        return [*map(self._column, np.flatnonzero(wanted).tolist()), *map(Column, levels)]

    def _find(self, text: str) -> np.ndarray:
        """For each row, the first of `_searched` that has the text; -1 if none does."""
        found = np.full(len(self._layout), -1)
        for number, column in enumerate(self._searched):
            found[column.contains(text, found < 0)] = number
        return found

    def _answer_open(self) -> dict[str, Any]:
        """All that a new view needs to draw its first page."""
        query, listed = self._query, self._answer_list(self._query)
        return {
            "query": query,
            "controls": [self._answer_control(f["column"]) for f in query.get("filters", [])],
            "page": PAGE,
            "choices": [
                [str(each.column), False] if each is whole else [each.part, True]
                for each, whole in self._choices
            ],
            "columns": shortened(self._layout.df.columns, 60),
            "listed": listed,
            "row": next((self._answer_row(r["position"], **query) for r in listed["rows"]), None),
        }

    def _answer_list(self, query: Query, start: int = 0) -> dict[str, Any]:
        positions, chart = self._select(query)
        data, offered, verdicts = self._data(query), self._rows(query), self._verdicts(query)
        columns = list(self._layout.df.columns)
        quick = {what: data and data.verdicts.companion(what) for what in ("status", "confidence")}
        labelled = data is not None and not np.isnan(data.gaps[offered]).all()
        lines = [Row(verdicts, at).line(data) for at in positions[start : start + PAGE]]
        for line in lines if (text := query.get("search", "").strip()) else ():
            if text.casefold() not in line["preview"][0].casefold():
                column = self._searched[self._search(text)[line["position"]]]
                line["preview"][1:] = [render.excerpt(column.around(text, line["position"]))]
        return {
            "count": len(positions),
            "total": offered.sum(),
            "chart": chart,
            "rows": lines,
            "disagreements": data.disagrees[offered].sum() if data and labelled else None,
            "quick": [[what, columns.index(name)] for what, name in quick.items() if name],
            "notes": [*self._notes(), *filter(None, [data and data.problem])],
        }

    def _answer_control(self, column: int) -> dict[str, Any]:
        return self._column(column).control(self._rows(self._query))

    def _answer_row(self, position: int, **query: Any) -> dict[str, Any]:
        verdicts = self._verdicts(query)
        family = [i for i, (_, whole) in enumerate(self._choices) if whole is verdicts]
        mark = {query.get("choice", 0): query.get("mark")}
        return Row(verdicts, position).whole([self._ratings(i, mark.get(i)) for i in family])

    def _answer_exchanges(self, position: int, **query: Any) -> dict[str, Any]:
        return Row(self._verdicts(query), position).exchanges()

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict]:
        self._announce(self._answer_open())
        return super()._repr_mimebundle_(**kwargs)

    def _fallback(self) -> list[str]:
        # No cell's text: a notebook is often shared more widely than its data.
        chart = self._select(self._query)[1]
        counts = zip(chart["labels"], chart["counts"], strict=True) if chart else []
        tally = "; ".join(f"{label}: {count:,.9g}" for label, count in counts if count)
        return [f"{self!r}. Run this cell in Jupyter to read the rows.", tally]
