"""Who beats whom."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from judgekit.display.plots import style
from judgekit.display.plots.agreement import MAX_COUNTED, label_sides

MAX_SIDE = 40
_LOSS_TO_WIN = LinearSegmentedColormap.from_list("duels", [style.RED, "#F3F4F5", style.BLUE])


def head_to_head(rates: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """Draw each row's win rate against each column. Pairs that never met stay blank."""
    shown = rates.iloc[:MAX_SIDE, :MAX_SIDE]
    size = len(shown)
    side = min(3.2 + 0.3 * size, 10)
    ax = style.axes(ax, (side + 0.9, side))
    ax.pcolormesh(shown, cmap=_LOSS_TO_WIN, vmin=0, vmax=1, edgecolors="white", linewidth=10 / size)
    for (row, column), rate in np.ndenumerate(shown.to_numpy()):
        if size <= MAX_COUNTED and not np.isnan(rate):
            colour = "white" if abs(rate - 0.5) > 0.35 else style.INK
            where, points = (column + 0.5, row + 0.5), min(11, 120 / size)
            ax.text(*where, f"{rate:.0%}", ha="center", va="center", color=colour, fontsize=points)
    label_sides(ax, list(shown.columns))
    more = f" (first {size} of {len(rates)} systems)" if len(rates) > size else ""
    return style.finish(ax, title, f"against this one{more}", "Win rate of this system (blue wins)")
