"""Several raters: the judge against each, and how well they agree with each other."""

from __future__ import annotations

import numpy as np
import pandas as pd

from judgekit.analysis.result import measures
from judgekit.frames.ratings import Ratings
from judgekit.scale import Scale
from judgekit.stats.bootstrap import MIN_ROWS, Measure, bootstrap
from judgekit.stats.design import Design
from judgekit.stats.intervals import Interval, mean_interval
from judgekit.stats.matching import CONSTANT, lead, support, table_measures
from judgekit.stats.tables import Coincidences


def each_rater(data: Ratings, level: float) -> pd.DataFrame | None:
    """How often the judge gives each person's answer, with the leading measure beside it."""
    if len(data.raters) < 2:
        return None
    scale, same, leading, counts = data.scale, {}, [], []
    for column, labels in data.raters.items():
        rows = data.both & ~np.isnan(labels)
        said, own, design = data.judge[rows], labels[rows], data.design(level)[rows]
        same[data.layout.labels(column).title] = mean_interval(scale.agrees(said, own), design)
        mass = design.scaled(len(own))
        with np.errstate(divide="ignore", invalid="ignore"):
            found = table_measures(scale, said, own, mass) if len(own) >= MIN_ROWS else {}
            leading.append(found[lead(scale)](mass[:, None])[0] if found else np.nan)
        counts.append(len(own))
    title = "within a step of rater" if scale.fine else "same answer as rater"
    table = measures(same, title).assign(**{lead(scale): leading, "rows": counts})
    table.attrs["percent"] = True
    return table


def ceiling(data: Ratings, level: float) -> pd.DataFrame | None:
    """Each person against the others, the judge against those same others, and alpha.

    A consensus is easier to match than one person, so the judge's headline is no fair comparison.
    """
    if len(data.raters) < 2:
        return None
    scale, design = data.scale, data.design(level)
    labels = np.array(list(data.raters.values()))
    shared = data.rated & ((~np.isnan(labels)).sum(axis=0) > 1)
    if not shared.any():
        return None

    alpha = alphas(labels[:, shared], scale, design[shared])
    rows = shared & ~np.isnan(data.judge)
    figures = _against_others(data.judge[rows], labels[:, rows], scale, design[rows])
    counts = [int(rows.sum())] * len(figures) + [int(shared.sum())] * len(alpha)
    return measures(figures | alpha).assign(rows=counts)


def alphas(labels: np.ndarray, scale: Scale, design: Design) -> dict[str, Interval]:
    """Krippendorff's alpha, from a row of labels for each person."""

    def build(cells: np.ndarray, observed: np.ndarray) -> dict[str, Measure]:
        counted = Coincidences(cells)
        if not scale.graded:
            return {"alpha": counted.nominal}
        by_rank = {} if scale.fine else {"alpha_ordinal": counted.ordinal}
        return {"alpha": counted.interval, **by_rank}

    # Alpha does not ask who gave a label, and sorted labels make fewer cells.
    given = np.sort(labels, axis=0)
    given = given[~np.isnan(given).all(axis=1)]
    return bootstrap(list(given), [support(scale)] * len(given), build, design, CONSTANT)


def _against_others(
    judge: np.ndarray, labels: np.ndarray, scale: Scale, design: Design
) -> dict[str, Interval]:
    def build(cells: np.ndarray, observed: np.ndarray) -> dict[str, Measure]:
        contests = []
        for i, own in enumerate(cells[1:]):
            labelled = np.flatnonzero(~np.isnan(own))
            sides, others, share = scale.sides(np.delete(cells[1:, labelled], i, axis=0).T)
            kept = labelled[sides]
            if (seen := observed[kept] * share).sum() < MIN_ROWS:
                continue
            pair = [
                table_measures(scale, x[kept], others, seen)[lead(scale)] for x in (own, cells[0])
            ]
            with np.errstate(divide="ignore", invalid="ignore"):
                if np.isfinite([measure(seen[:, None]) for measure in pair]).all():
                    contests.append((kept, share[:, None], pair))

        latest: list[np.ndarray] = []

        def humans(mass: np.ndarray) -> np.ndarray:
            scores = [[of(mass[kept] * share) for of in pair] for kept, share, pair in contests]
            latest[:] = np.mean(scores, axis=0) if scores else np.full((2, mass.shape[1]), np.nan)
            return latest[0]

        # Measures are taken in order, so the last two reuse the work of the first.
        return {
            "humans": humans,
            "judge": lambda mass: latest[1],
            "difference": lambda mass: latest[1] - latest[0],
        }

    supports = [support(scale)] * (len(labels) + 1)
    return bootstrap([judge, *labels], supports, build, design, "too few shared rows vary")
