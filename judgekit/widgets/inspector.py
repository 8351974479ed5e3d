"""`inspect`: a list of judged rows beside one row in full."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import names
from judgekit.frames.scales import ScaleLike
from judgekit.arguments import get_column
from judgekit.cells import plain
from judgekit.frames.spec import locate
from judgekit.scale import Scale
from judgekit.widgets import detail, render
from judgekit.widgets.base import Widget, assets
from judgekit.widgets.charts import Chart, histogram
from judgekit.widgets.filters import columns_of, in_order
from judgekit.widgets.verdicts import (
    Verdicts,
    default_humans,
    held_out,
    human_columns,
    judged_columns,
    label_columns,
    part_columns,
    read_verdicts,
)
from judgekit.wording import plural

PAGE = 50


def inspect(
    df: pd.DataFrame,
    judge: str | Sequence[str] | None = None,
    human: str | Sequence[str] | None = None,
    *,
    scale: ScaleLike | None = None,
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
    """
    for name in [*names(judge), *names(human)]:
        get_column(df, name)
    return Inspector(df, names(judge), names(human), None if scale is None else Scale.parse(scale))


@dataclass(frozen=True)
class Choice:
    """A column of verdicts that the list can follow: an overall one, or one of its parts."""

    title: str
    judge: str
    humans: tuple[str, ...]
    whole: str  # the overall verdict's column


class Inspector(Widget):
    """The widget that `inspect` returns."""

    _esm = assets("common.js", "charts.js", "detail.js", "controls.js", "inspector.js")
    _css = assets("theme.css", "charts.css", "detail.css", "inspector.css")

    def __init__(
        self, df: pd.DataFrame, judges: list[str], humans: list[str], scale: Scale | None = None
    ) -> None:
        self._frame = df.copy(deep=False)  # the caller may go on to sort theirs in place
        labels = [*humans, *label_columns(df)]
        self._held = held_out(df, labels)
        self._df = reduce(_without_held_labels, labels, self._frame)
        self._choices = [
            choice
            for judge in judges or judged_columns(df)
            for choice in _choices(df, judge, humans)
        ]
        self._column = columns_of(self._df)
        self._read = cache(
            lambda c: read_verdicts(
                self._df, c.judge, c.humans, scale if c.judge == c.whole else None
            )
        )
        self._query: dict[str, Any] = {}
        self._listed: tuple[np.ndarray, dict[str, Any] | None] | None = None
        super().__init__()

    @property
    def selection(self) -> pd.DataFrame:
        """The rows that the filters keep, in the order listed, with all their columns."""
        return self._frame.iloc[self._select(self._query)[0]]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({plural(len(self._df), 'row')})"

    def send(self, content: Any, buffers: Any = None) -> None:
        super().send(plain(content), buffers)  # JSON takes no NaN, NumPy or lone surrogate

    def _verdicts(self, choice: int) -> Verdicts | None:
        return self._read(self._choices[choice]) if self._choices else None

    def _chart(self, query: dict[str, Any]) -> Chart | None:
        verdicts = self._verdicts(query.get("choice", 0))
        return histogram(verdicts) if verdicts else None

    def _rows(self, query: dict[str, Any]) -> np.ndarray:
        """The rows on offer before any filter."""
        return np.ones(len(self._df), bool)

    def _notes(self) -> list[str]:
        return ["The labels of held-out rows are hidden."] if self._held.any() else []

    def _select(self, query: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any] | None]:
        """The positions of the rows to list, and the chart to draw above them."""
        if query == self._query and self._listed:
            return self._listed
        verdicts = self._verdicts(query.get("choice", 0))
        keep = self._rows(query)
        for wanted in query.get("filters", []):
            keep = keep & self._column(wanted["column"]).matches(**wanted)
        if query.get("search", "").strip():
            keep = keep & self._search(query["search"])
        if verdicts and query.get("disagrees"):
            keep = keep & verdicts.disagrees
        chart = self._chart(query)
        drawn = chart.drawn(keep) if chart else None
        if chart and query.get("regions"):
            keep = keep & np.isin(chart.codes, query["regions"])
        positions = np.flatnonzero(keep)
        sort, descending = query.get("sort"), query.get("descending", False)
        if isinstance(sort, int):
            positions = in_order(positions, self._column(sort).key, descending)
        elif sort and verdicts:
            key = verdicts.gaps if sort == "gap" else verdicts.values
            positions = in_order(positions, key, descending)
        elif descending:
            positions = positions[::-1]
        self._query, self._listed = query, (positions, drawn)
        return self._listed

    def _search(self, text: str) -> np.ndarray:
        found = np.zeros(len(self._df), bool)
        for number, (name, dtype) in enumerate(self._df.dtypes.items()):
            if dtype.kind in "OUS" and not str(name).endswith(("_spec", "_file", "_source")):
                found |= self._column(number).matches(text=text)
        return found

    def _answer_open(self) -> dict[str, Any]:
        return {
            "query": self._query,
            "controls": [self._answer_control(f["column"]) for f in self._query.get("filters", [])],
            "page": PAGE,
            "choices": [[c.title, c.judge != c.whole] for c in self._choices],
            "columns": [render.excerpt(str(name), 60) for name in self._df.columns],
        }

    def _answer_list(self, query: dict[str, Any], start: int = 0) -> dict[str, Any]:
        positions, chart = self._select(query)
        verdicts, offered = self._verdicts(query.get("choice", 0)), self._rows(query)
        columns = list(self._df.columns)
        quick = {w: verdicts and verdicts.judged.companion(w) for w in ("status", "confidence")}
        labelled = verdicts is not None and not np.isnan(verdicts.gaps[offered]).all()
        return {
            "count": len(positions),
            "total": offered.sum(),
            "chart": chart,
            "rows": self._lines(verdicts, positions[start : start + PAGE]),
            "disagreements": verdicts.disagrees[offered].sum() if verdicts and labelled else None,
            "quick": [[what, columns.index(name)] for what, name in quick.items() if name],
            "notes": [*self._notes(), *filter(None, [verdicts and verdicts.problem])],
        }

    def _lines(self, verdicts: Verdicts | None, positions: np.ndarray) -> list[dict[str, Any]]:
        columns = detail.roles(self._df, verdicts)
        lines: list[dict[str, Any]] = [
            {
                "position": position,
                "index": detail.index_text(self._df, position),
                "preview": detail.preview(self._df, columns, position),
            }
            for position in positions
        ]
        if verdicts:
            for line, position, differs in zip(
                lines, positions, verdicts.disagrees[positions], strict=True
            ):
                badge = verdicts.badge(self._df, position)
                line.update(badge=badge, label=verdicts.label(position), disagrees=differs)
        return lines

    def _answer_control(self, column: int) -> dict[str, Any]:
        return self._column(column).control()

    def _answer_row(self, position: int, choice: int = 0) -> dict[str, Any]:
        chosen = self._choices[choice] if self._choices else None
        family = [c for c in self._choices if chosen and c.whole == chosen.whole]
        return detail.row(self._df, [(c.title, self._read(c)) for c in family], position)

    def _answer_exchanges(self, position: int, choice: int) -> list[dict[str, Any]]:
        from judgekit.run.trace import exchanges

        return [
            {
                "title": e.title,
                "prompt": render.bounded(e.prompt),
                "reply": e.reply and render.bounded(e.reply),
            }
            for e in exchanges(self._df, self._choices[choice].whole, position)
        ]

    def _fallback(self) -> str:
        # No cell's text: a notebook is often shared more widely than its data.
        chart = self._select(self._query)[1]
        counts = zip(chart["labels"], chart["counts"], strict=True) if chart else []
        tally = "; ".join(f"{label}: {count:,}" for label, count in counts if count)
        return (
            f"<p><b>{render.escape(self)}</b> Run this cell in Jupyter to read the rows.</p>"
            f"<p>{render.escape(tally)}</p>"
        )


def _choices(df: pd.DataFrame, judge: str, humans: list[str]) -> list[Choice]:
    others = tuple(human for human in humans or default_humans(df, judge) if human != judge)
    parts = {} if locate(df, judge).end.startswith("__") else part_columns(df, judge)
    people = others or tuple(label_columns(df)[:1])
    return [
        Choice(str(judge), judge, others, judge),
        *(Choice(p, name, human_columns(df, people, judge, p), judge) for p, name in parts.items()),
    ]


def _without_held_labels(df: pd.DataFrame, human: str) -> pd.DataFrame:
    if not (held := held_out(df, [human])).any():
        return df
    stem = str(human).partition("__")[0]
    own = [c for c in df.columns if str(c).partition("__")[0] in (stem, f"{stem}_note")]
    return df.assign(**{name: df[name].convert_dtypes().mask(held).array for name in own})
