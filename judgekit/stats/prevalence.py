"""A pass rate, corrected by error rates that were measured on other rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from judgekit.stats.design import LEVEL, Design, clustered
from judgekit.stats.intervals import ONE_CLUSTER, Interval, MeanFit, fit_mean

FEWEST_SHARED = 10  # rows with several raters, from which their reliability is measured
NO_SKILL = "on the labelled rows the judge passes people's fails as often as their passes"


@dataclass(frozen=True)
class PrevalenceFit:
    """Rogan and Gladen's (1978) estimate, with the interval of Lang and Reiczigel (2014).

    Under weights or clusters, each of the three rates enters at its effective sample size.

    That estimate takes a rater's slip for the judge's error, and so overstates any change from the
    labelled rows' own rate. Only the share `reliability` of the change is kept. Raters'
    differences need not be slips, so the interval stretches that way and gives up nothing.
    """

    passed: MeanFit  # the share that the judge passes, of the rows to be estimated
    tpr: MeanFit
    tnr: MeanFit
    correlation: float  # of the errors in TPR and TNR, where a row or cluster informs both
    n: int  # labels
    rate: float  # people's pass rate on the labelled rows
    reliability: float = 1

    @classmethod
    def of(
        cls, passed: MeanFit, judge: np.ndarray, human: np.ndarray, design: Design, n: int
    ) -> PrevalenceFit:
        """`judge` and `human` are 0 or 1 on the labelled rows, and `human` has both."""
        right, weights = 1.0 * (judge == human), design.scaled(len(human))
        fits, influences = [], []
        for rows in (human == 1, human == 0):
            fits.append(fit_mean(right[rows], design=design[rows]))
            influences.append(rows * weights * (right - fits[-1].estimate))
        one, other, both = (
            clustered(each, design.clusters)[0] for each in (*influences, sum(influences))
        )
        correlation = (both - one - other) / 2 / math.sqrt(one * other) if one * other else 0
        # A lenient cluster raises TPR and lowers TNR. Only that direction widens the interval.
        correlation = min(correlation, 0)
        rate = float(np.average(human, weights=weights))
        return cls(passed, fits[0], fits[1], correlation, n, rate)

    @property
    def _if_reliable(self) -> float:
        skill = round(self.tpr.estimate + self.tnr.estimate - 1, 12)
        return (self.passed.estimate + self.tnr.estimate - 1) / skill if skill > 0 else math.nan

    @property
    def _move(self) -> float:
        return (1 - self.reliability) * (self.rate - self._if_reliable)

    @property
    def unclipped(self) -> float:
        """The estimate, which lies outside 0-1 if the error rates cannot explain the verdicts."""
        return self._if_reliable + self._move

    def resized(self, n: int) -> PrevalenceFit:
        """The same fit, had there been `n` labels with the same share of passes."""
        tpr, tnr = (fit.resized(math.ceil(fit.n * n / self.n)) for fit in (self.tpr, self.tnr))
        return replace(self, tpr=tpr, tnr=tnr, n=n)

    def interval(self, level: float = LEVEL) -> Interval:
        if math.isnan(self.unclipped):
            return Interval.na(NO_SKILL)
        estimate = min(max(self.unclipped, 0.0), 1.0)
        if 1 in (self.passed.clusters, self.tpr.clusters, self.tnr.clusters):
            return Interval(estimate, reason=ONE_CLUSTER)
        z = float(special.ndtri((1 + level) / 2))
        p, v_p = _shrunk(self.passed, z**2 / 2, level)
        (s, v_s), (c, v_c) = _shrunk(self.tpr, 1, level), _shrunk(self.tnr, 1, level)
        if (skill := s + c - 1) <= 0:
            return Interval.na(NO_SKILL)
        t = (p + c - 1) / skill
        centre = t + 2 * z**2 * (t * v_s - (1 - t) * v_c)
        shared = -2 * max(t * (1 - t), 0) * self.correlation * math.sqrt(v_s * v_c)
        reach = z * math.sqrt(v_p + t**2 * v_s + (1 - t) ** 2 * v_c + shared) / skill
        low, high = centre - reach + min(self._move, 0), centre + reach + max(self._move, 0)
        if high <= 0 or low >= 1:  # clipping would leave a point, and claim certainty
            low, high = estimate - reach, estimate + reach
        low, high = np.clip([low, high], 0, 1).tolist()
        return Interval(estimate, min(low, estimate), max(high, estimate))


def reliability(judge: np.ndarray, votes: np.ndarray, weights: np.ndarray) -> float | None:
    """The share of a label's variance that raters have in common; `votes` has a column for each.

    None if too few rows have several raters.
    """
    count, human = (~np.isnan(votes)).sum(axis=1), np.nanmean(votes, axis=1)
    if (shared := count > 1).sum() < FEWEST_SHARED or not np.ptp(judge):
        return None
    rate = np.average(human, weights=weights)
    within = (human * (1 - human) * count)[shared] / (count[shared] - 1)
    measured = 1 - np.average(within, weights=weights[shared]) / (rate * (1 - rate))
    # Raters cannot be less reliable than their agreement with the judge shows.
    spread = np.cov(judge, human, aweights=weights, ddof=0)
    return float(max(measured, spread[0, 1] ** 2 / (spread[0, 0] * rate * (1 - rate))))


def _shrunk(fit: MeanFit, added: float, level: float) -> tuple[float, float]:
    """A rate with `added` rows of each kind, and its variance."""
    size = fit.size(level)
    rate = (fit.estimate * size + added) / (size + 2 * added)
    return rate, rate * (1 - rate) / (size + 2 * added)
