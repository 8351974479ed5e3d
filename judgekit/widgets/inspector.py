"""`inspect`: a list of judged rows beside one row in full."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import names, require_shares
from judgekit.cells import plain
from judgekit.display.charts import Chart, histogram
from judgekit.display.html import render
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.roles import as_unjudged
from judgekit.frames.scales import ScaleLike
from judgekit.frames.texts import replaced_texts
from judgekit.scale import Scale
from judgekit.widgets.base import Widget, assets
from judgekit.widgets.filters import Column, in_order
from judgekit.widgets.render import excerpt
from judgekit.widgets.row import Row, notes_of
from judgekit.wording import plural, shortened

PAGE = 50


@dataclass(frozen=True)
class Query:
    """The state of the browser's controls."""

    choice: int = 0  # of the verdicts to follow
    mark: float | None = None  # the slider's pass mark
    regions: Sequence[int] = ()  # of the chart
    filters: Sequence[dict[str, Any]] = ()
    search: str = ""
    disagrees: bool = False
    sort: int | str | None = None  # a column's position, "verdict" or "gap"
    descending: bool = False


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

    _esm = assets("common.js", "reading.js", "inspector.js")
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
        self._names = shortened(df.columns, 60)
        self._noted = notes_of([*map(layout.labels, humans), *layout.labelled])
        self._column = cache(lambda number: Column(layout.df.iloc[:, number]))  # names may repeat
        self._ratings = lru_cache(len(self._choices) + 2)(self._read)
        self._search = lru_cache(1)(self._find)
        self._query = Query()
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
        return self._ratings(query.choice, query.mark) if self._choices else None

    def _verdicts(self, query: Query) -> Verdicts:
        """The overall verdicts, which say what was judged. With none, what `score` would read."""
        return self._choices[query.choice][1] if self._choices else self._unjudged

    @cached_property
    def _unjudged(self) -> Verdicts:
        return as_unjudged(self._layout)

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
        data, keep = self._data(query), self._filter(query.filters, self._rows(query))
        if data and query.disagrees:
            keep = keep & data.disagrees
        if text := query.search.strip():
            keep = keep & (self._search(text) >= 0)
        chart = self._chart(query)
        drawn = chart.drawn(keep) if chart else None
        positions = np.flatnonzero(keep)
        if chart and query.regions:
            positions = np.intersect1d(positions, chart.rows_in(query.regions))
        if isinstance(query.sort, int):
            positions = in_order(positions, self._column(query.sort).key, query.descending)
        elif query.sort and data:
            key = data.gaps if query.sort == "gap" else data.raw
            positions = in_order(positions, key, query.descending)
        elif query.descending:
            positions = positions[::-1]
        self._query, self._listed = query, (positions, drawn)
        return self._listed

    def _filter(self, filters: Sequence[dict[str, Any]], keep: np.ndarray) -> np.ndarray:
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

    def _listing(self, query: Query, start: int) -> dict[str, Any]:
        """What list.html shows."""
        positions, chart = self._select(query)
        data, offered, verdicts = self._data(query), self._rows(query), self._verdicts(query)
        columns = list(self._layout.df.columns)
        quick = {what: data and data.verdicts.companion(what) for what in ("status", "confidence")}
        labelled = data is not None and not np.isnan(data.gaps[offered]).all()
        lines = [Row(verdicts, at).line(data) for at in positions[start : start + PAGE].tolist()]
        for line in lines if (text := query.search.strip()) else ():
            if text.casefold() not in line["preview"][0].casefold():
                column = self._searched[self._search(text)[line["position"]]]
                line["preview"][1:] = [excerpt(column.around(text, line["position"]))]
        problems = [replaced_texts(verdicts), data and data.problem]
        return {
            "heading": "",
            "notes": [*self._notes(), *filter(None, problems)],
            "choices": [
                (each.column, False) if each is whole else (each.part, True)
                for each, whole in self._choices
            ],
            "disagreements": data.disagrees[offered].sum() if data and labelled else None,
            "quick": [(what, columns.index(name)) for what, name in quick.items() if name],
            "columns": self._names,
            "chart": chart,
            "marks": [],
            "rows": lines,
            "count": len(positions),
            "total": offered.sum(),
        }

    def _row(self, query: Query, position: int) -> dict[str, Any]:
        """What row.html shows."""
        verdicts = self._verdicts(query)
        family = [
            self._ratings(i, query.mark if i == query.choice else None)
            for i, (_, whole) in enumerate(self._choices)
            if whole is verdicts
        ]
        row = Row(verdicts, position).whole(family, self._noted)
        return {**row, "groups": [], "correction": None}

    def _answer_open(self) -> dict[str, Any]:
        """All that a new view needs to draw its first page."""
        query, (positions, _) = asdict(self._query), self._select(self._query)
        chips = [self._answer_filter(**wanted) for wanted in self._query.filters]
        return {
            "query": query,
            "frame": render("inspector.html", search=self._query.search, chips=chips),
            "row": self._answer_row(int(positions[0]), **query) if len(positions) else None,
            "list": self._answer_list(query),
        }

    def _answer_list(self, query: dict[str, Any], start: int = 0) -> str:
        asked = Query(**query)
        return render(
            "list.html", query=asked, start=start, page=PAGE, **self._listing(asked, start)
        )

    def _answer_filter(self, column: int, **wanted: Any) -> str:
        control = self._column(column).control(self._rows(self._query))
        return render(
            "filter.html", column=column, name=self._names[column], wanted=wanted, **control
        )

    def _answer_row(self, position: int, view: str = "formatted", **query: Any) -> str:
        shown = self._row(asked := Query(**query), position)
        if view == "prompt" and shown["traceable"]:
            return render(
                "row.html", view=view, **shown, **Row(self._verdicts(asked), position).exchanges()
            )
        return render("row.html", view="raw" if view == "raw" else "formatted", **shown)

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict]:
        self._announce(self._answer_open())
        return super()._repr_mimebundle_(**kwargs)

    def _fallback(self) -> list[str]:
        # No cell's text: a notebook is often shared more widely than its data.
        chart = self._select(self._query)[1]
        counts = zip(chart["labels"], chart["counts"], strict=True) if chart else []
        tally = "; ".join(f"{label}: {count:,.9g}" for label, count in counts if count)
        return [f"{self!r}. Run this cell in Jupyter to read the rows.", tally]
