"""The judge beside people: confusion, scatter, distributions and reliability."""

from __future__ import annotations

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from judgekit.display.plots import style

MAX_POINTS = 3000  # more are drawn as a density
MAX_COUNTED = 15  # sides of a matrix whose cells have room for their counts


def confusion(counts: pd.DataFrame, title: str, x: str, y: str, ax: Axes | None = None) -> Axes:
    """Draw a square table of counts, with the cells of agreement outlined."""
    size, most = len(counts), counts.to_numpy().max()
    side = min(3.5 + 0.16 * size, 9)
    ax = style.axes(ax, (side + 0.7, side))
    ax.pcolormesh(counts, cmap=style.SHADES, vmin=0, edgecolors="white", linewidth=10 / size)
    for i in range(size):
        corner = i + 0.03, i + 0.03
        ax.add_patch(Rectangle(corner, 0.94, 0.94, fill=False, edgecolor=style.INK, linewidth=0.9))
    if size <= MAX_COUNTED:
        points = min(11, 330 / size / max(len(f"{round(most, 1):,.9g}"), 3))
        for (row, column), count in np.ndenumerate(counts.to_numpy()):
            colour = "white" if count > 0.55 * most else style.INK if count else "#B4BAC1"
            where = column + 0.5, row + 0.5
            ax.text(
                *where,
                f"{round(count, 1):,.9g}",
                ha="center",
                va="center",
                color=colour,
                fontsize=points,
            )
    label_sides(ax, list(counts.columns))
    return style.finish(ax, title, x, y)


def label_sides(ax: Axes, names: list[object]) -> None:
    """Name the rows and columns of a matrix, the first row on top."""
    centres = np.arange(len(names)) + 0.5
    _name_columns(ax, centres, names)
    ax.set_yticks(centres, style.literals(names, 22))
    ax.set(xlim=(0, len(names)), ylim=(len(names), 0))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def scatter(
    judge: np.ndarray,
    human: np.ndarray,
    marks: np.ndarray,
    title: str,
    x: str,
    y: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw people's ratings against the judge's. Rows that coincide make a larger dot."""
    ax = style.axes(ax, (4.9, 4.4))
    margin = np.ptp(marks) * 0.08
    limits = marks[0] - margin, marks[-1] + margin
    ax.plot(limits, limits, color=style.MUTED, linewidth=1, linestyle=style.DASHED, zorder=1)
    counts = pd.DataFrame({"x": judge, "y": human}).value_counts().reset_index(name="rows")
    if len(counts) > MAX_POINTS:
        ends = [(marks[0], marks[-1])] * 2
        density, xs, ys = np.histogram2d(judge, human, 40, ends)
        ax.pcolormesh(xs, ys, np.ma.masked_equal(density.T, 0) ** 0.5, cmap=style.SHADES, vmin=0)
    else:
        most = counts.rows.max()
        areas = np.maximum(counts.rows * min(30, 520 / most), 9)
        look = {"color": style.JUDGE, "alpha": 0.6, "edgecolor": "white", "linewidth": 0.5}
        sns.scatterplot(counts, x="x", y="y", s=areas.to_numpy(), ax=ax, **look)
        if most > 1:
            x += f"; largest dot: {most:,} rows"
    ax.set(xticks=marks, yticks=marks, xlim=limits, ylim=limits)
    ax.grid(color=style.FAINT, linewidth=0.8)
    return style.finish(ax, title, x, y)


def distributions(counts: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """Draw the margins of a confusion matrix: how often each side uses each level."""
    ax = style.axes(ax, (max(5.6, min(0.3 * len(counts), 12)), 3.7))
    places = np.arange(len(counts))
    sides = [("People", counts.sum(axis=1), style.HUMAN), ("Judge", counts.sum(), style.JUDGE)]
    for offset, (name, totals, colour) in zip((-0.2, 0.2), sides, strict=True):
        bars = ax.bar(places + offset, totals / totals.sum(), 0.38, color=colour, label=name)
        if len(counts) <= 7:
            ax.bar_label(bars, fmt="{:.0%}", fontsize=8.5, color=style.MUTED, padding=2)
    _name_columns(ax, places, list(counts.columns))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    ax.grid(axis="y", color=style.FAINT, linewidth=0.8)
    ax.set_ylim(0, min(ax.dataLim.y1 * 1.3, 1.19))
    ax.legend(frameon=False, fontsize=9, labelcolor=style.INK, ncols=2)
    return style.finish(ax, title, "Verdict", "Share of rows")


def reliability(bins: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """Draw agreement against confidence. A calibrated judge lies on the diagonal."""
    ax = style.axes(ax, (4.9, 4.4))
    ax.plot(
        [0, 1], [0, 1], color=style.MUTED, linewidth=1, linestyle=style.DASHED, label="Calibrated"
    )
    ax.vlines(bins.mean_confidence, bins.low, bins.high, color=style.JUDGE, alpha=0.45, linewidth=2)
    ax.plot(bins.mean_confidence, bins.estimate, "o-", color=style.JUDGE, label="Judge")
    ax.set(xlim=(max(bins.mean_confidence.min() - 0.2, 0), 1.02), ylim=(-0.02, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(color=style.FAINT, linewidth=0.8)
    ax.legend(frameon=False, fontsize=9, labelcolor=style.INK)
    return style.finish(ax, title, "The judge's confidence", "Agreement with people")


def _name_columns(ax: Axes, places: np.ndarray, names: list[object]) -> None:
    labels = style.literals(names, 22)
    crowded = len(labels) * max(map(style.width, labels)) > 42
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(places, labels, **slant)  # type: ignore[arg-type]
