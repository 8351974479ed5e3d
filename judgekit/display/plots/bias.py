"""Verdicts against what should not matter: order and length."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import StrMethodFormatter

from judgekit.display.plots import style
from judgekit.display.plots.agreement import label_sides
from judgekit.display.plots.intervals import scale_axis

_LEANS = {
    0: ("Consistent", style.MUTED),
    1: ("Leans first", style.ORANGE),
    -1: ("Leans second", style.BLUE),
}


def orders(counts: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """Draw the verdicts with a shown first (down) against those with b shown first (across)."""
    ax = style.axes(ax, (4.9, 4.4))
    most = counts.to_numpy().max()
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        colour = _LEANS[int(np.sign(column - row))][1]
        shade = 0.07 + 0.6 * (count / most) ** 0.6
        corner = column + 0.02, row + 0.02
        ax.add_patch(Rectangle(corner, 0.96, 0.96, facecolor=colour, alpha=shade, linewidth=0))
        ink = style.INK if count else "#9AA1A9"
        ax.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", color=ink, size=12)
    label_sides(ax, list(counts.columns))
    style.legend(ax, [Patch(facecolor=c, alpha=0.6, label=name) for name, c in _LEANS.values()])
    return style.finish(ax, title, "Winner with b shown first", "Winner with a shown first")


def against_length(
    bins: pd.DataFrame,
    title: str,
    x: str,
    y: str,
    limits: tuple[float, float],
    *,
    pairs: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw means with their intervals. `bins` is indexed by "judge" or "human", and by length."""
    ax = style.axes(ax, (5.6, 3.9))
    sides = {"judge": ("Judge", style.JUDGE, "o-"), "human": ("People", style.HUMAN, "s--")}
    for side in bins.index.unique(0):
        name, colour, line = sides[side]
        own = bins.loc[side]
        ax.fill_between(own.index, own.low, own.high, color=colour, alpha=0.12, linewidth=0)
        ax.vlines(own.index, own.low, own.high, color=colour, alpha=0.35, linewidth=1.2)
        ax.plot(own.index, own.estimate, line, color=colour, markersize=5, label=name)
    if pairs:
        for draw, at in ((ax.axhline, 0.5), (ax.axvline, 0)):
            draw(at, color=style.MUTED, linewidth=0.8, linestyle=style.DASHED, zorder=1)
    ax.locator_params(axis="x", nbins=6, integer=True)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.set_ylim(scale_axis(ax.yaxis, [*bins.estimate, *bins.low, *bins.high], limits, pairs))
    ax.grid(axis="y", color=style.FAINT, linewidth=0.8)
    style.legend(ax)
    return style.finish(ax, title, f"{x} (median of each band)", y)
