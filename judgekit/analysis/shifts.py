"""Does one period differ from another? Two-sided p-values, NaN where there is no test."""

from __future__ import annotations

import math

import numpy as np
from scipy import special, stats

from judgekit.analysis.scores import Scores


def shift(first: Scores, later: Scores) -> float:
    """Fisher's exact test for pass and fail, and Welch's otherwise."""
    sides = [first[first.judged], later[later.judged]]
    if min(len(side.judge) for side in sides) < 2:
        return math.nan
    (one, error, size), (other, other_error, other_size) = map(_summary, sides)
    if min(size, other_size) < 2:
        return math.nan
    values = np.concatenate([side.judge for side in sides])
    constant = not any(np.ptp(side.judge) for side in sides)
    simple = all(side.clusters is None and not np.ptp(side.weights) for side in sides)
    # Two constant periods give Welch no variance; like pass and fail, they have two values.
    if constant or (simple and np.isin(values, first.ends).all()):
        high = [(side.judge == values.max()).mean() for side in sides]
        table = [[h * n, n - h * n] for h, n in zip(high, (size, other_size), strict=True)]
        return float(stats.fisher_exact(np.round(table).astype(int)).pvalue)
    variance = error + other_error
    if not variance:
        return math.nan
    freedom = variance**2 / (error**2 / (size - 1) + other_error**2 / (other_size - 1))
    return float(2 * special.stdtr(freedom, -abs(other - one) / math.sqrt(variance)))


def _summary(scores: Scores) -> tuple[float, float, int]:
    """The mean, its variance, and how many independent rows or clusters gave them."""
    share = scores.weights / scores.weights.sum()
    mean = float(share @ scores.judge)
    pull = share * (scores.judge - mean)
    count, squares = len(pull), float(pull @ pull)
    if scores.clusters is not None:
        pull = np.bincount(np.unique(scores.clusters, return_inverse=True)[1], pull)
        count, squares = len(pull), max(squares, float(pull @ pull))
    return mean, squares * count / max(count - 1, 1), count
