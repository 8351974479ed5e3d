"""Does the judge's confidence predict its being right?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from judgekit.analysis.results.result import measures
from judgekit.stats.bootstrap import Design, bootstrap
from judgekit.stats.intervals import Interval
from judgekit.stats.matching import rate
from judgekit.stats.tables import Table, quantile_bins
from judgekit.wording import span

BINS = 5
ROWS_PER_BIN = 5


@dataclass(frozen=True, eq=False)
class Confidence:
    """`bins` has the agreement with people at each degree of confidence."""

    auroc: Interval  # the chance that a right verdict is held more firmly than a wrong one
    brier: Interval
    bins: pd.DataFrame

    @property
    def informative(self) -> bool:
        return self.auroc.side(0.5) > 0

    @property
    def finding(self) -> str:
        claim = "predicts" if self.informative else "is not shown to predict"
        return f"Confidence {claim} being right"

    def __str__(self) -> str:
        return f"{self.finding}: {self.auroc.reason or 'AUROC ' + span(self.auroc)}."


def assess(confidence: np.ndarray, right: np.ndarray, design: Design) -> Confidence:
    auroc = Interval.na("the confidence is constant")
    if np.ptp(confidence):
        auroc = bootstrap(
            [confidence, right.astype(float)],
            [np.quantile(confidence, np.linspace(0, 1, 16)), np.arange(2)],
            lambda cells, observed: {"auroc": Table(cells[0], cells[1], observed).auroc},
            design,
            "the judge was always right" if right.all() else "the judge was never right",
        )["auroc"]

    weights = design.scaled(len(right))
    members = quantile_bins(confidence, min(max(len(right) // ROWS_PER_BIN, 2), BINS))
    ranges = [f"{confidence[rows].min():.4g} to {confidence[rows].max():.4g}" for rows in members]
    bins = measures({i: rate(right[rows], design[rows]) for i, rows in enumerate(members)}).assign(
        mean_confidence=[np.average(confidence[rows], weights=weights[rows]) for rows in members],
        rows=[rows.sum() for rows in members],
    )
    bins.index = pd.Index(ranges, name="confidence")
    return Confidence(auroc, rate((confidence - right) ** 2, design), bins)
