"""What every analysis returns, and how it shows itself."""

from __future__ import annotations

import base64
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from judgekit.analysis.results.display import CSS, MAX_SHOWN, escape, formatted, table_html
from judgekit.cells import valid_text
from judgekit.stats.intervals import Interval
from judgekit.wording import measure_name, plural

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURES = ["estimate", "low", "high"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """A finding: a sentence, figures with their intervals, a plot, and the rows behind them."""

    question: ClassVar[str] = ""
    reference: ClassVar[float | None] = None  # the value that means "no effect", for plots
    decides: ClassVar[bool] = True  # whether `verdict` is a finding, and not the kind of figure

    sentence: str
    title: str  # of the plot
    table: pd.DataFrame  # made by `measures`; may have further columns
    verdict: str | None = None
    notes: tuple[str, ...] = ()
    judge: Any = None  # the columns' names
    human: Any = None
    frame: pd.DataFrame  # what was analysed
    used: np.ndarray  # for each of its rows, whether it counted
    axis: dict[str, Any] = field(default_factory=dict)  # the plot's `xlabel`, `limits`, `percent`
    beside: tuple[Hashable, ...] = ()  # figures that are plotted in grey, for comparison only

    def __post_init__(self) -> None:
        # Sorting the caller's frame in place must not change which rows `used` points to.
        object.__setattr__(self, "frame", self.frame.copy(deep=False))

    @property
    def n(self) -> int:
        """How many rows counted."""
        return int(self.used.sum())

    @property
    def n_missing(self) -> int:
        """How many rows were left out."""
        return len(self.used) - self.n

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
        from judgekit.display.plots.intervals import intervals

        rows, grey = self._plotted()
        return intervals(
            rows, title=self.title, reference=self.reference, grey=grey, ax=ax, **self.axis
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
        from judgekit.display.plots import style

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
            f"<div class='jk-result tex2jax_ignore mathjax_ignore'><style>{CSS}</style>"
            f"<div class='jk-question'>{escape(self.question)}{verdict}</div>"
            f"<p class='jk-sentence'>{escape(self.sentence)}</p>"
            f"<div class='jk-body'><div>{table_html(self._summary())}{details}</div>{image}</div>"
            f"<ul>{notes}</ul></div>"
        )

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        table = formatted(self._summary()).to_string(max_rows=MAX_SHOWN, index_names=False)
        notes = [textwrap.fill(note, 100) for note in self._footnotes()]
        return valid_text("\n".join([textwrap.fill(self.sentence, 100), "", table, "", *notes]))

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        """The rows of the plot, and whether each is grey."""
        rows = self.table.rename(index=measure_name)
        return rows, [name in self.beside for name in self.table.index]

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
