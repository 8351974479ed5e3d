"""Does the judge's confidence predict its being right?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from judgekit.analysis.result import measures
from judgekit.stats.design import Design
from judgekit.stats.intervals import Interval, mean_interval
from judgekit.stats.matching import auroc
from judgekit.stats.tables import quantile_bins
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

    def __str__(self) -> str:
        if reason := self.auroc.reason:
            return f"{reason.capitalize()}, so its confidence could not be tested."
        claim = "is" if self.informative else "is not clearly"
        return f"The judge {claim} more confident when it is right: AUROC {span(self.auroc)}."


def assess(confidence: np.ndarray, right: np.ndarray, design: Design) -> Confidence:
    found = Interval.na("the judge gave the same confidence on every row")
    if np.ptp(confidence):
        undefined = "the judge was always right" if right.all() else "the judge was never right"
        found = auroc(confidence, right, design, undefined)

    weights = design.scaled(len(right))
    members = quantile_bins(confidence, ROWS_PER_BIN, BINS)
    ranges = [f"{confidence[rows].min():.4g} to {confidence[rows].max():.4g}" for rows in members]
    bins = measures(
        {i: mean_interval(right[rows], design[rows]) for i, rows in enumerate(members)}
    ).assign(
        mean_confidence=[np.average(confidence[rows], weights=weights[rows]) for rows in members],
        rows=[rows.sum() for rows in members],
    )
    bins.index = pd.Index(ranges, name="confidence")
    return Confidence(found, mean_interval((confidence - right) ** 2, design), bins)
