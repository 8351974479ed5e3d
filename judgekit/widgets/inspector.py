"""`inspect`: a list of judged rows beside one row in full."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import names, require_shares
from judgekit.cells import plain
from judgekit.display.charts import Chart, histogram
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.ratings import Ratings, Reader
from judgekit.frames.scales import ScaleLike
from judgekit.run.trace import exchanges
from judgekit.scale import Scale
from judgekit.widgets import render
from judgekit.widgets.base import Widget, assets
from judgekit.widgets.filters import Column, in_order
from judgekit.widgets.row import Row
from judgekit.wording import plural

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

    _esm = assets("common.js", "charts.js", "row.js", "controls.js", "inspector.js")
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
        for wanted in query.get("filters", []):
            keep = keep & self._column(wanted["column"]).matches(**wanted)
        if query.get("search", "").strip():
            keep = keep & self._search(query["search"])
        if data and query.get("disagrees"):
            keep = keep & data.disagrees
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

    def _search(self, text: str) -> np.ndarray:
        found = np.zeros(len(self._layout), bool)
        for number, (name, dtype) in enumerate(self._layout.df.dtypes.items()):
            if dtype.kind in "OUS" and name not in self._layout.bookkeeping:
                found |= self._column(number).matches(text=text)
        return found

    def _answer_open(self) -> dict[str, Any]:
        return {
            "query": self._query,
            "controls": [self._answer_control(f["column"]) for f in self._query.get("filters", [])],
            "page": PAGE,
            "choices": [
                [str(each.column), False] if each is whole else [each.part, True]
                for each, whole in self._choices
            ],
            "columns": [render.excerpt(str(name), 60) for name in self._layout.df.columns],
        }

    def _answer_list(self, query: Query, start: int = 0) -> dict[str, Any]:
        positions, chart = self._select(query)
        data, offered, verdicts = self._data(query), self._rows(query), self._verdicts(query)
        columns = list(self._layout.df.columns)
        quick = {what: data and data.verdicts.companion(what) for what in ("status", "confidence")}
        labelled = data is not None and not np.isnan(data.gaps[offered]).all()
        return {
            "count": len(positions),
            "total": offered.sum(),
            "chart": chart,
            "rows": [Row(verdicts, at).line(data) for at in positions[start : start + PAGE]],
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

    def _answer_exchanges(self, position: int, **query: Any) -> list[dict[str, Any]]:
        return [
            {
                "title": e.title,
                "prompt": render.bounded(e.prompt),
                "reply": e.reply and render.bounded(e.reply),
            }
            for e in exchanges(self._verdicts(query), position)
        ]

    def _fallback(self) -> list[str]:
        # No cell's text: a notebook is often shared more widely than its data.
        chart = self._select(self._query)[1]
        counts = zip(chart["labels"], chart["counts"], strict=True) if chart else []
        tally = "; ".join(f"{label}: {count:,.9g}" for label, count in counts if count)
        return [f"{self!r}. Run this cell in Jupyter to read the rows.", tally]
