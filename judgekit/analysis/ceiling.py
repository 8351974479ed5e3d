"""How well people agree with each other, which is as well as a judge can be shown to."""

from __future__ import annotations

import numpy as np
import pandas as pd

from judgekit.analysis.reading.ratings import Ratings, consensus
from judgekit.analysis.results.result import measures
from judgekit.stats.bootstrap import MIN_ROWS, Design, Measure, bootstrap
from judgekit.stats.intervals import Interval
from judgekit.stats.matching import CONSTANT, Grid
from judgekit.stats.tables import Coincidences


def ceiling(data: Ratings, design: Design) -> pd.DataFrame | None:
    """Each person against the others, the judge against those same others, and alpha.

    A consensus is easier to match than one person, so the judge's headline is no fair comparison.
    """
    if len(data.raters) < 2:
        return None
    grid = Grid(data.scale)
    labels = np.array(list(data.raters.values()))
    shared = data.rated & ((~np.isnan(labels)).sum(axis=0) > 1)
    if not shared.any():
        return None

    def alphas(cells: np.ndarray, observed: np.ndarray) -> dict[str, Measure]:
        counted = Coincidences(cells)
        if not grid.ordered:
            return {"alpha": counted.nominal}
        return {
            "alpha": counted.interval,
            **({} if grid.fine else {"alpha_ordinal": counted.ordinal}),
        }

    # Alpha does not ask who gave a label, and sorted labels make fewer cells.
    given = np.sort(labels[:, shared], axis=0)
    given = given[~np.isnan(given).all(axis=1)]
    alpha = bootstrap(list(given), [grid.support] * len(given), alphas, design[shared], CONSTANT)
    rows = shared & ~np.isnan(data.judge)
    return measures(_against_others(data.judge[rows], labels[:, rows], grid, design[rows]) | alpha)


def _against_others(
    judge: np.ndarray, labels: np.ndarray, grid: Grid, design: Design
) -> dict[str, Interval]:
    def build(cells: np.ndarray, observed: np.ndarray) -> dict[str, Measure]:
        contests = []
        for i, own in enumerate(cells[1:]):
            others = consensus(np.delete(cells[1:], i, axis=0).T, grid.scale)
            kept = np.flatnonzero(~np.isnan(own) & grid.decided(others))
            seen = observed[kept]
            pair = [grid.measures(x[kept], others[kept], seen)[grid.lead] for x in (own, cells[0])]
            with np.errstate(divide="ignore", invalid="ignore"):
                if seen.sum() >= MIN_ROWS and np.isfinite([m(seen[:, None]) for m in pair]).all():
                    contests.append((kept, pair))

        latest: list[np.ndarray] = []

        def humans(mass: np.ndarray) -> np.ndarray:
            scores = [[measure(mass[kept]) for measure in pair] for kept, pair in contests]
            latest[:] = np.mean(scores, axis=0) if scores else np.full((2, mass.shape[1]), np.nan)
            return latest[0]

        # Measures are taken in order, so the last two reuse the work of the first.
        return {
            "humans": humans,
            "judge": lambda mass: latest[1],
            "difference": lambda mass: latest[1] - latest[0],
        }

    supports = [grid.support] * (len(labels) + 1)
    return bootstrap([judge, *labels], supports, build, design, "too few shared rows vary")
