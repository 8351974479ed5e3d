"""A map from the judge's scores to people's, by quantiles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class QuantileMap:
    """A score at the judge's q-th quantile, by mid-rank, becomes people's q-th.

    Regression would shrink every score towards the mean, which can lower kappa.

    >>> harsh = QuantileMap.fit(np.array([1, 1, 2, 3]), np.array([3, 3, 4, 5]), np.ones(4))
    >>> harsh(np.array([1, 2, 2.5, 5])).tolist()
    [3, 4, 4, 5]
    """

    scores: np.ndarray  # the judge's distinct scores, in order
    below: np.ndarray  # the share of the weight under each, and then 1
    labels: np.ndarray  # the same for people's
    labels_below: np.ndarray

    @classmethod
    def fit(cls, judge: np.ndarray, human: np.ndarray, weights: np.ndarray) -> QuantileMap:
        return cls(*_distribution(judge, weights), *_distribution(human, weights))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        under, over = (np.searchsorted(self.scores, scores, side) for side in ("left", "right"))
        rank = ((self.below[under] + self.below[over]) / 2).round(12)
        return self.labels[np.searchsorted(self.labels_below[1:-1], rank)]


def hit_rates(
    judge: np.ndarray, passed: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, and the TPR and TNR of passing the rows that reach it."""
    scores, codes = np.unique(judge, return_inverse=True)
    passes, fails = (np.bincount(codes, weights * side) for side in (passed, 1 - passed))
    tpr = 1 - (passes.cumsum() - passes) / passes.sum()
    return scores, tpr.round(12), ((fails.cumsum() - fails) / fails.sum()).round(12)


def _distribution(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, (np.append(0, np.bincount(codes, weights).cumsum()) / weights.sum()).round(12)
