"""What the results of decisions share: their plot, and the rule for better and worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from judgekit.analysis.intervals import Interval
from judgekit.analysis.result import Result, plural

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Verdict = Literal["better", "worse", "cannot tell"]
# To be found 80% of the time, a gap must be (1.96 + 0.84) / 1.96 half-widths wide.
_POWER = 1.43


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Decision(Result):
    """A result whose figures share one axis."""

    title: str
    axis: dict[str, Any]  # `xlabel`, `limits` and `percent`, for the plot
    beside: tuple[Hashable, ...] = ()  # figures that are shown for comparison only

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each figure with its interval, on `ax` if given, and return the axes."""
        from judgekit.plots import style
        from judgekit.plots.intervals import intervals

        table = self._plotted()
        colours = [style.MUTED if name in self.beside else style.BLUE for name in self.table.index]
        return intervals(
            table, title=self.title, reference=self.reference, colours=colours, ax=ax, **self.axis
        )

    def _plotted(self) -> pd.DataFrame:
        return self.to_frame()


def decide(
    figure: Interval, even: float, failed: int, stressed: Callable[[int], Interval]
) -> tuple[Verdict, str]:
    """The verdict against the mark `even`, and a sentence if failed rows overturned it.

    Failures are not random: long or odd answers fail more. `stressed(side)` is the figure with
    every failed row at the extreme that speaks against that side.
    """
    side = figure.side(even)
    if side and failed and stressed(side).side(even) != side:
        return "cannot tell", f"The {plural(failed, 'failed row')} could overturn it: judge again."
    return ("cannot tell", "better", "worse")[side], ""


def to_settle(figure: Interval, even: float, n: int, unit: str) -> str:
    """How much more data would turn "cannot tell" into an answer."""
    gap = abs(figure.estimate - even)
    factor = (_POWER * figure.half_width / gap) ** 2 if gap > 1e-9 else math.inf
    if factor > 100:
        return f"About {_rough(4 * n)} {unit}s would halve that range."
    return f"If the gap is real, about {_rough(max(factor, 1.5) * n)} {unit}s would show it."


def require_shares(**given: Any) -> None:
    for name, share in given.items():
        if not (isinstance(share, Real) and 0 <= float(share) <= 1):
            hint = ' On "1-5", a score of 4 is 0.75.' * (name in ("min_score", "at_least"))
            raise ValueError(f"`{name}` is a number from 0 to 1, got {share!r}.{hint}")


def _rough(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
