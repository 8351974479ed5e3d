"""What every analysis returns, and how it shows itself."""

from __future__ import annotations

import base64
import html
import re
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from judgekit.analysis.intervals import Interval
from judgekit.cells import valid_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURES = ["estimate", "low", "high"]
MAX_SHOWN = 60  # rows of a table; `to_frame` gives them all


class NotEnoughData(ValueError):
    """Too few usable rows. In a slice, this is NA with its reason and not an error."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """A finding: a sentence, figures with their intervals, a plot, and the rows behind them."""

    question: ClassVar[str] = ""
    reference: ClassVar[float | None] = None  # the value that means "no effect", for plots

    sentence: str
    table: pd.DataFrame  # made by `measures`; may have further columns
    verdict: str | None = None
    notes: tuple[str, ...] = ()
    n: int
    n_missing: int
    judge: Any = None  # the columns' names
    human: Any = None
    frame: pd.DataFrame  # what was analysed
    used: np.ndarray  # for each of its rows, whether it counted

    def __post_init__(self) -> None:
        # Sorting the caller's frame in place must not change which rows `used` points to.
        object.__setattr__(self, "frame", self.frame.copy(deep=False))

    @property
    def rows(self) -> pd.DataFrame:
        """The rows behind the figures."""
        return self.frame.iloc[self.used]

    @property
    def reasons(self) -> dict[Hashable, str]:
        """Why each figure that is NA could not be had."""
        return {name: why for name, why in self.table.get("reason", {}).items() if why}

    def to_frame(self) -> pd.DataFrame:
        """A row per measure, with its `estimate` and the `low` and `high` of its interval."""
        return self.table[FIGURES].copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the finding, on `ax` if given, and return the axes."""
        from judgekit.plots.intervals import intervals

        return intervals(
            self.table, title=self.sentence, xlabel="", reference=self.reference, ax=ax
        )

    def explore(self, **options: Any) -> Any:
        """A widget over the rows behind the figures."""
        from judgekit.widgets.explore import explore

        return explore(self, **options)

    def details(self) -> dict[str, pd.DataFrame]:
        """Further tables that are shown under the main one, by caption."""
        return {}

    def to_html(self, *, plot: bool = True) -> str:
        """A self-contained fragment of HTML, which loads nothing."""
        from judgekit.plots import style

        verdict = f"<b class='jk-verdict'>{escape(self.verdict)}</b>" if self.verdict else ""
        image = ""
        if plot:
            png, width = style.render(self.plot)
            source = "data:image/png;base64," + base64.b64encode(png).decode()
            image = f"<img alt='Plot of the finding' width='{width}' src='{source}'>"
        details = "".join(
            f"<details><summary>{escape(caption)}</summary>{table_html(table)}</details>"
            for caption, table in self.details().items()
        )
        notes = "".join(f"<li>{escape(note)}</li>" for note in self._footnotes())
        return (
            f"<div class='jk-result tex2jax_ignore mathjax_ignore'><style>{_CSS}</style>"
            f"<div class='jk-question'>{escape(self.question)}{verdict}</div>"
            f"<p class='jk-sentence'>{escape(self.sentence)}</p>"
            f"<div class='jk-body'><div>{table_html(self._summary())}{details}</div>{image}</div>"
            f"<ul>{notes}</ul></div>"
        )

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        table = _formatted(self._summary()).to_string(max_rows=MAX_SHOWN, index_names=False)
        notes = [textwrap.fill(note, 100) for note in self._footnotes()]
        return valid_text("\n".join([textwrap.fill(self.sentence, 100), "", table, "", *notes]))

    def _summary(self) -> pd.DataFrame:
        return self.table

    def _footnotes(self) -> list[str]:
        return [f"{plural(self.n, 'row')} used, {self.n_missing:,} left out.", *self.notes]


def measures(figures: Mapping[Any, Any], name: str = "measure") -> pd.DataFrame:
    """A result's table. Each value is an interval, three numbers, or the reason for an NA."""
    rows: list[tuple[Any, ...]] = []
    for value in figures.values():
        if isinstance(value, str):
            rows.append((np.nan, np.nan, np.nan, value))
        elif isinstance(value, Interval):
            rows.append((value.estimate, value.low, value.high, value.reason or ""))
        else:
            rows.append((*value, ""))
    index = pd.Index(list(figures), name=name, dtype=object, tupleize_cols=False)
    table = pd.DataFrame(rows, index=index, columns=[*FIGURES, "reason"])
    return table.astype(dict.fromkeys(FIGURES, float))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(figure: Interval | Sequence[float] | pd.Series, form: str = ".2f") -> str:
    """An estimate with its interval, for a sentence: "0.71 (0.62 to 0.79)"."""
    estimate, low, high = (astuple(figure) if isinstance(figure, Interval) else list(figure))[:3]
    form = re.sub(r"^\+?", r"\g<0>z", form) if "z" not in form else form  # never "-0.00"
    ends = "" if np.isnan(low) else f" ({low:{form}} to {high:{form}})"
    return "NA" if np.isnan(estimate) else f"{estimate:{form}}{ends}"


def escape(text: object) -> str:
    """Text as inert HTML. MathJax finds no formula whose delimiter has an element of its own."""
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(valid_text(str(text))))


def table_html(table: pd.DataFrame) -> str:
    """Any table as inert HTML."""
    shown = _formatted(table.head(MAX_SHOWN))
    levels = shown.index.nlevels
    names = ["" if name is None else name for name in shown.index.names]
    lines = ["".join(f"<th>{escape(name)}</th>" for name in [*names, *shown.columns])]
    above: tuple[Any, ...] = ()
    for key, *cells in shown.itertuples(name=None):
        keys = tuple(map(str, key)) if levels > 1 else (str(key),)
        new = ["" if keys[: i + 1] == above[: i + 1] else keys[i] for i in range(levels - 1)]
        heads = "".join(f"<th scope='row'>{escape(k)}</th>" for k in [*new, keys[-1]])
        lines.append(heads + "".join(f"<td>{escape(cell)}</td>" for cell in cells))
        above = keys
    body = "".join(f"<tr>{line}</tr>" for line in lines[1:])
    more = f"<p>and {len(table) - MAX_SHOWN:,} more rows</p>" if len(table) > MAX_SHOWN else ""
    return f"<table><thead><tr>{lines[0]}</tr></thead><tbody>{body}</tbody></table>{more}"


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    def text(value: Any, column: Hashable) -> str:
        if pd.isna(value) is True:
            return "NA" if column == "estimate" else ""
        return f"{round(value, 3) + 0:,.3f}" if isinstance(value, float) else str(value)

    cells = {column: [text(value, column) for value in table[column]] for column in table}
    kept = {column: texts for column, texts in cells.items() if any(texts)}
    return pd.DataFrame(kept, index=table.index, dtype=object)


# Colours are inherited or translucent, so that a result suits light and dark pages alike.
_CSS = """
.jk-result{font-family:var(--jp-content-font-family,system-ui,sans-serif);max-width:1100px;
 line-height:1.45;overflow-wrap:anywhere;padding:4px 0}
.jk-result .jk-question{font-size:13px;opacity:.8}
.jk-result .jk-verdict{margin-left:10px;padding:1px 9px;border-radius:10px;background:#8883}
.jk-result .jk-sentence{font-size:16px;margin:6px 0 12px;max-width:52em}
.jk-result .jk-body{display:flex;flex-wrap:wrap;gap:12px 28px;align-items:flex-start}
.jk-result .jk-body>div{max-width:100%;overflow-x:auto}
.jk-result img{max-width:100%;height:auto;border-radius:6px;margin:0;padding:8px;
 box-sizing:border-box;background:#fff}
.jk-result table{border-collapse:collapse;font-size:13px;margin:0 0 8px;table-layout:auto;
 font-variant-numeric:tabular-nums;overflow-wrap:normal}
.jk-result th,.jk-result td{padding:4px 10px;text-align:right;border-bottom:1px solid #8883}
.jk-result th[scope],.jk-result th:first-child{text-align:left}
.jk-result th[scope]{font-weight:500}
.jk-result summary{cursor:pointer;font-size:13px;padding:2px 0}
.jk-result ul{font-size:12px;opacity:.8;list-style:none;margin:10px 0 0;padding:0}
"""
