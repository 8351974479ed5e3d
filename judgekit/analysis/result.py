"""What every analysis returns, and how it shows itself."""

from __future__ import annotations

import base64
import functools
import inspect
import math
import textwrap
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar, cast

import numpy as np
import pandas as pd

from judgekit.cells import valid_text
from judgekit.display.charts import Chart
from judgekit.display.html import MAX_SHOWN, formatted, render
from judgekit.frames.layout import Layout
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.stats.intervals import Interval
from judgekit.wording import measure_name, plural

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Analysis = TypeVar("Analysis", bound=Callable[..., Any])
FIGURES = ["estimate", "low", "high"]
# To be found 80% of the time, a gap must be (1.96 + 0.84) / 1.96 half-widths wide.
_POWER = 1.43


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """A finding: a sentence, figures with their intervals, a plot, and the rows behind them."""

    question: ClassVar[str] = ""
    reference: ClassVar[float | None] = None  # the value that means "no effect", for plots
    decides: ClassVar[bool] = True  # whether `verdict` is a finding, and not the kind of figure
    prose: ClassVar[bool] = False  # whether the table holds sentences

    sentence: str
    assumes: str = ""  # a sentence on what the data could not show; it ends the headline
    title: str  # of the plot
    table: pd.DataFrame  # made by `measures`; may have further columns
    verdict: str | None = None
    notes: tuple[str, ...] = ()
    judge: Any = None  # the columns' names
    human: Any = None
    layout: Layout  # of what was analysed
    used: np.ndarray  # for each of its rows, whether it counted
    axis: dict[str, Any] = field(default_factory=dict)  # the plot's `xlabel`, `limits`, `percent`
    beside: tuple[Hashable, ...] = ()  # figures that are plotted in grey, for comparison only
    lead: tuple[Hashable, ...] = ()  # the rows of `table` that decide; a card folds the rest away
    below: pd.DataFrame | None = None  # a second table, which a card shows under the first
    folded: Mapping[str, pd.DataFrame | None] = field(default_factory=dict)  # more, by caption
    ratings: Ratings | None = None  # as they were read, if the result is of one judge's column
    reader: Reader = field(default_factory=Reader)  # reads the frame as the analysis did
    quotes: bool = True  # whether the card may quote rows and notes
    noted: Hashable = None  # a column of notes that the explorer shows beside each verdict
    # What heads the explorer: a chart of these rows, or one of whichever verdicts are chosen there.
    chart: Chart | Literal["histogram", "confusion"] = "histogram"

    def __post_init__(self) -> None:
        if self.assumes not in self.sentence:
            vars(self)["sentence"] = f"{self.sentence} {self.assumes}"

    @classmethod
    def of(cls, data: Ratings, *, notes: Sequence[str] = (), **fields: Any) -> Self:
        """A result on these ratings, with their frame, their columns and their notes."""
        human = data.humans[0] if len(data.humans) == 1 else list(data.humans) or None
        shared = {"judge": data.verdicts.column, "human": human, "layout": data.layout}
        reader = Reader(data.scales, data.threshold)
        return cls(
            ratings=data,
            reader=reader,
            notes=tuple(dict.fromkeys(filter(None, [*notes, *data.notes]))),
            **shared,
            **fields,
        )

    @property
    def frame(self) -> pd.DataFrame:
        return self.layout.df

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

    def explore(self, *, rater: str | None = None) -> Any:
        """Which rows lie behind the figures? A widget: click a part of its chart to read them.

        Held-out rows stay hidden. From a disagreement, `rater` can correct their own label; by
        default that is the only rater that there is, or the login name.
        """
        from judgekit.widgets.explorer import Explorer

        return Explorer(self, rater)

    def again(self, judge: Hashable, human: Sequence[Hashable]) -> Result | None:
        """The same analysis of other columns, such as a criterion's, if it is `repeatable`."""
        if (call := vars(self).get("_call")) is None:
            return None
        changes = {"judge": judge, "human": list(human) or None, "scale": None}
        return call(self.frame, **{k: v for k, v in changes.items() if k in call.keywords})

    def details(self) -> dict[str, pd.DataFrame]:
        """Further tables that are shown under the main one, by caption."""
        rest = self.table if len(self._summaries()[0]) < len(self.table) else None
        tables = {"Every measure": rest, **self.folded}
        return {caption: table for caption, table in tables.items() if table is not None}

    def to_html(self, *, plot: bool = True) -> str:
        """A self-contained fragment of HTML, which loads nothing."""
        from judgekit.display.plots import style

        png, width = style.render(self.plot) if plot else (b"", 0)
        main, *others = (table.copy() for table in self._summaries())
        main.attrs["percent"] = self.axis.get("percent")
        html = render(
            "result.html",
            question=self.question,
            verdict=self.verdict,
            sentence=self.sentence,
            prose=self.prose,
            tables=[main, *others],
            details=self.details(),
            section=self._section(),
            image=base64.b64encode(png).decode(),
            width=width,
            notes=self._footnotes(),
        )
        return str(html)

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        tables = [
            formatted(table).to_string(max_rows=MAX_SHOWN, index_names=table is self.below)
            for table in self._summaries()
        ]
        notes = "\n".join(textwrap.fill(note, 100) for note in self._footnotes())
        return valid_text("\n\n".join([textwrap.fill(self.sentence, 100), *tables, notes]))

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        """The rows of the plot, and whether each is grey."""
        rows = self.table.rename(index=measure_name)
        return rows, [name in self.beside for name in self.table.index]

    def _summaries(self) -> list[pd.DataFrame]:
        """The tables that are not folded away."""
        main = self.table.loc[list(self.lead)] if self.lead else self.table
        return [main] if self.below is None else [main, self.below]

    def _section(self) -> str:
        """HTML of the result's own, under its table and plot."""
        return ""

    def _footnotes(self) -> list[str]:
        notes = [note for note in self.notes if note not in self.sentence]
        return [f"{plural(self.n, 'row')} used, {self.n_missing:,} left out.", *notes]


def repeatable(analysis: Analysis) -> Analysis:
    """Have an analysis's result remember its call, so that its explorer can follow a criterion."""

    @functools.wraps(analysis)
    def remembered(*args: Any, **kwargs: Any) -> Result:
        result = analysis(*args, **kwargs)
        call = inspect.signature(analysis).bind(*args, **kwargs)
        call.apply_defaults()
        del call.arguments["df"]
        vars(result)["_call"] = functools.partial(remembered, **call.arguments)
        return result

    return cast(Analysis, remembered)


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


def decide(
    figure: Interval, even: float, failed: int, stressed: Callable[[int], Interval]
) -> tuple[Literal["better", "worse", "cannot tell"], str]:
    """The verdict against the mark `even`, and a sentence if failed rows overturned it.

    Failures are not random: long or odd answers fail more. `stressed(side)` is the figure with
    every failed row at the extreme that speaks against that side.
    """
    side = figure.side(even)
    if side and failed and stressed(side).side(even) != side:
        return "cannot tell", f"The {plural(failed, 'failed row')} could overturn it: judge again."
    return ("cannot tell", "better", "worse")[side], ""


def times_more(figure: Interval, even: float) -> float:
    """By what factor the data must grow to show that a figure is not `even`, if the gap is real."""
    gap = abs(figure.estimate - even)
    return (_POWER * figure.half_width / gap) ** 2 if gap > 1e-9 else math.inf


def to_settle(figure: Interval, even: float, n: int, unit: str) -> str:
    """How much more data would turn "cannot tell" into an answer."""
    factor = times_more(figure, even)
    if factor > 100:
        return f"About {rough(4 * n)} {unit}s would halve that range."
    return f"If the gap is real, about {rough(max(factor, 1.5) * n)} {unit}s would show it."


def rough(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
