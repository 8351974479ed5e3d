"""The small charts that head a list of rows. Each row lies in one region, which a click picks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from judgekit.criteria.rubric import reaches
from judgekit.scale import PAIR, Scale
from judgekit.stats.matching import Grid
from judgekit.widgets.verdicts import Verdicts

BINS = 10
BANDS = 6  # of length


@dataclass(frozen=True, kw_only=True, eq=False)
class Chart:
    kind: Literal["columns", "bars", "matrix", "trend"]  # charts.js draws each
    labels: list[str]  # of the regions
    codes: np.ndarray  # each row's region; -1 for none
    warm: np.ndarray | None = None  # the rows that are drawn in the warning colour
    series: dict[str, np.ndarray] = field(default_factory=dict)  # a trend shows their means
    options: dict[str, Any] = field(default_factory=dict)

    def drawn(self, keep: np.ndarray) -> dict[str, Any]:
        """What the browser draws, of the rows that the other filters keep."""

        def sums(rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            rows = rows & keep & (self.codes >= 0)
            own = None if weights is None else weights[rows]
            return np.bincount(self.codes[rows], own, len(self.labels))

        def means(values: np.ndarray) -> np.ndarray:
            counts = sums(~np.isnan(values))
            return sums(~np.isnan(values), values) / np.where(counts, counts, np.nan)

        return {
            "kind": self.kind,
            "labels": self.labels,
            "counts": sums(keep),
            "warm": sums(np.zeros_like(keep) if self.warm is None else self.warm),
            "series": [[name, means(values)] for name, values in self.series.items()],
            **self.options,
        }


def histogram(verdicts: Verdicts) -> Chart | None:
    """How the verdicts are spread, with a bar of its own for the rows that have none."""
    scale, values = verdicts.scale, verdicts.values
    if scale is None:
        return None
    ticks = None
    if not Grid(scale).fine:
        labels = [verdicts.text(level) for level in scale.levels]
        codes = Grid(scale).nearest(values)
        if scale.binary and verdicts.failing is not None:  # a split vote, 0.5, is no pass
            codes = np.where(np.isnan(values), np.nan, ~verdicts.failing)
    else:
        edges = [verdicts.text(edge) for edge in np.linspace(scale.low, scale.high, BINS + 1)]
        labels, ticks = [f"{low} to {high}" for low, high in pairwise(edges)], edges[:-1]
        codes = np.minimum(np.floor((scale.normalise(values) * BINS).round(9)), BINS - 1)
    missing = len(labels)
    return Chart(
        kind="bars" if scale.categories and scale != PAIR else "columns",
        labels=labels + ["no verdict"] * bool(np.isnan(values).any()),
        codes=np.nan_to_num(codes, nan=missing).astype(int),
        warm=verdicts.failing,
        options={
            "title": f"Rows by {verdicts.judged.column}",
            "key": "does not pass"
            if verdicts.failing is not None and verdicts.failing.any()
            else None,
            "missing": missing,
            "ticks": ticks,
        },
    )


def confusion(verdicts: Verdicts, mark: int) -> Chart:
    """People down and the judge across: by level, or as pass and fail at the `mark`th mark."""
    assert verdicts.scale is not None
    grid, sides = Grid(verdicts.scale), np.stack([verdicts.labels, verdicts.values])
    cuts = np.linspace(grid.scale.low, grid.scale.high, 21) if grid.fine else grid.marks
    marks = [f"≥ {verdicts.text(cut)}" for cut in cuts[1:]]
    if mark:
        levels, places = ["fail", "pass"], reaches(sides, cuts[mark])
    else:
        levels, places = list(map(verdicts.text, grid.marks)), grid.nearest(sides)
    placed = grid.decided(verdicts.labels) & ~np.isnan(verdicts.values)
    return Chart(
        kind="matrix",
        labels=[f"People {people}, judge {judge}" for people in levels for judge in levels],
        codes=np.where(placed, places[0] * len(levels) + places[1], -1).astype(int),
        options={
            "levels": levels,
            "marks": ["none", *marks] if grid.ordered else None,
            "passFail": bool(mark) or grid.scale.binary,
        },
    )


def position(ab: np.ndarray, ba: np.ndarray) -> Chart:
    """What the judge did when the order changed. Verdicts are 0 for `a`, 1 a tie and 2 for `b`."""
    lean = ba - ab  # 2 if whichever came first won, -2 if the second
    return Chart(
        kind="bars",
        labels=[
            "The first, both times",
            "The first, and a tie",
            "The same in both orders",
            "The second, and a tie",
            "The second, both times",
        ],
        codes=np.nan_to_num(2 - lean, nan=-1).astype(int),
        warm=lean != 0,
        options={"title": "Which answer the judge chose"},
    )


def trend(length: np.ndarray, ratings: Mapping[str, np.ndarray], scale: Scale) -> Chart:
    """Mean ratings in bands of length that hold about as many rows each."""
    known = length[~np.isnan(length)]
    shares = np.linspace(0, 1, BANDS, endpoint=False)
    lows = np.unique(np.quantile(known, shares, method="higher")) if len(known) else known
    codes = np.where(np.isnan(length), -1, np.searchsorted(lows, length, "right") - 1)
    form, pair = "+,.0f" if scale == PAIR else ",.0f", scale == PAIR
    return Chart(
        kind="trend",
        labels=[
            f"Length {low:{form}} to {length[codes == i].max():{form}}"
            for i, low in enumerate(lows)
        ],
        codes=codes,
        series={name: scale.normalise(values) for name, values in ratings.items()},
        options={
            "title": "Preference by length" if pair else "Mean score by length",
            "axis": "Length of B minus A" if pair else "Length",
            "ticks": [f"≥{low:{form}}" for low in lows],
            "ends": ["A", "B"] if pair else [f"{scale.low:g}", f"{scale.high:g}"],
        },
    )
