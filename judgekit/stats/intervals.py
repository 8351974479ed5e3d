"""Intervals for a mean, a judge-corrected mean and a paired difference. Arrays in, no NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from judgekit.stats.design import LEVEL, SIMPLE, Design, clustered, count_clusters

NO_ROWS = "there are no rows to use"
ONE_CLUSTER = "an interval needs at least two clusters"
FEW_HEAVY = 10  # labels

# Half a row at each corner of the judge x human table keeps a small, tidy sample from
# claiming certainty.
_CORNER_JUDGE = np.array([0.0, 0, 1, 1])
_CORNER_HUMAN = np.array([0.0, 1, 0, 1])


@dataclass(frozen=True)
class Interval:
    """A figure and its confidence interval. What is undefined is NaN, and `reason` says why."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    reason: str | None = None

    @classmethod
    def na(cls, reason: str) -> Interval:
        return cls(reason=reason)

    @property
    def defined(self) -> bool:
        return not (math.isnan(self.low) or math.isnan(self.high))

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def side(self, mark: float) -> int:
        """1 if the whole interval lies above `mark`, -1 if below it, and otherwise 0."""
        return int(self.low > mark) - int(self.high < mark)

    def within(self, most: float) -> Interval:
        """This interval, with neither end further than `most` from 0."""
        low, high = np.clip([self.low, self.high], -most, most).tolist()
        return replace(self, low=low, high=high)

    def stretched(self, low: float, high: float) -> Interval:
        """This interval on 0-1, mapped onto `low` to `high`."""
        x, below, above = (low + (high - low) * x for x in (self.estimate, self.low, self.high))
        return Interval(x, below, above, self.reason)


# A figure at any confidence level, so that it is fitted once however many levels are tried.
Figure = Callable[[float], Interval]


@dataclass(frozen=True)
class MeanFit:
    """A mean on 0-1 with what decides its interval, so that other sample sizes can be tried."""

    estimate: float
    centre: float  # the mean with the pseudo-rows
    spread: float  # N times the variance that is left when all N rows have labels
    residual: float  # what each label adds, after the judge has explained what it can
    n: int
    population: float = math.inf
    clusters: int | None = None

    def resized(self, n: int) -> MeanFit:
        """The same fit, had there been `n` labels."""
        clusters = self.clusters and max(round(self.clusters * n / self.n), 2)
        return replace(self, n=n, clusters=clusters)

    def size(self, level: float) -> float:
        """How many independent passes and fails the data are worth (Korn and Graubard 1998)."""
        tail = (1 - level) / 2
        unlabelled = 1 / self.n - 1 / self.population
        variance = self.spread / self.population + unlabelled * self.residual
        size = self.centre * (1 - self.centre) / variance
        if self.clusters:
            size *= (special.ndtri(tail) / special.stdtrit(self.clusters - 1, tail)) ** 2
        return size

    def interval(self, level: float = LEVEL) -> Interval:
        """Clopper-Pearson at the effective sample size."""
        if self.clusters == 1:
            return Interval(self.estimate, reason=ONE_CLUSTER)
        tail, size = (1 - level) / 2, self.size(level)
        k = self.estimate * size
        low = special.betaincinv(k, size - k + 1, tail) if k > 0 else 0
        high = special.betaincinv(k + 1, size - k, 1 - tail) if k < size else 1
        return Interval(self.estimate, float(low), float(high))


@dataclass(frozen=True)
class StudentFit:
    """An estimate whose error follows Student's t."""

    estimate: float = math.nan
    error: float = math.nan
    freedom: float = math.nan
    reason: str | None = None  # why there is no interval

    def interval(self, level: float = LEVEL) -> Interval:
        if self.reason:
            return Interval(self.estimate, reason=self.reason)
        reach = float(special.stdtrit(self.freedom, (1 + level) / 2)) * self.error
        return Interval(self.estimate, self.estimate - reach, self.estimate + reach)


def mean_interval(
    values: ArrayLike, design: Design = SIMPLE, ends: tuple[float, float] = (0, 1)
) -> Interval:
    """What is the mean, or the rate? On plain pass/fail data this is exactly Clopper-Pearson.

    >>> round(mean_interval([1] * 44 + [0] * 6).low, 6)
    0.756899
    """
    y = (np.asarray(values, float) - ends[0]) / (ends[1] - ends[0])
    if not len(y):
        return Interval.na(NO_ROWS)
    return fit_mean(y, design=design).interval(design.level).stretched(*ends)


def fit_mean(
    human: np.ndarray,
    judge: np.ndarray | None = None,
    design: Design = SIMPLE,
    row_weights: np.ndarray | None = None,
) -> MeanFit:
    """Prediction-powered inference (PPI++, Angelopoulos, Duchi and Zrnic 2023), on 0-1.

    `human` is NaN where a row has no label, and the design's weights count only where it has one.
    `row_weights` are for a frame that is itself a sample. With no `judge` it is a plain mean.
    """
    labelled = ~np.isnan(human)
    n = int(labelled.sum())
    w = design[labelled].scaled(n)
    y = np.append(human[labelled], _CORNER_HUMAN)
    f = np.append(np.zeros(n) if judge is None else judge[labelled], _CORNER_JUDGE)
    mass = np.append(np.ones(n), np.full(4, 0.5))
    weight = np.append(w, np.full(4, _corner_weight(w)))

    share = mass * weight / (mass @ weight)
    centre = float(share @ y)
    dy, df = y - centre, f - share @ f
    estimate, slope, population = float(w @ y[:n]) / n, 0.0, math.inf
    if judge is not None:
        every = Design(row_weights).scaled(len(judge))
        judged = every @ judge / len(judge)
        slope = float(np.clip((share @ (dy * df)) / (share @ df**2), 0, 1))
        estimate += slope * float(judged - w @ f[:n] / n)
        population = len(judge)

    errors = weight * (dy - slope * df)
    spread, residual = float(share @ dy**2), float(mass @ errors**2) / (n + 2)
    if judge is not None:  # a frame that is a weighted sample says less than its rows suggest
        rows = np.append(every[labelled], np.full(4, np.mean(every**2)))
        spread = float(share @ (dy**2 * rows))
        # Labelling most rows of one stratum removes only that stratum's error.
        removed = float(mass @ (errors**2 * rows / weight)) / (n + 2)
        spread += max(residual - removed, 0)

    count = None
    if (clusters := design.clusters) is not None:
        count = count_clusters(clusters[labelled])
        # A cluster moves the estimate through its labels and through its verdicts at once.
        influence = np.zeros(len(human)) if judge is None else slope * every * (judge - judged)
        influence /= population
        influence[labelled] += errors[:n] / math.sqrt(n * (n + 2))
        corners = mass[n:] @ errors[n:] ** 2 / n / (n + 2)
        variance = clustered(influence, clusters, count)[0] + corners
        independent = spread / population + (1 / n - 1 / population) * residual
        effect = max(1.0, float(variance / independent))
        spread, residual = spread * effect, residual * effect
    return MeanFit(min(max(estimate, 0), 1), centre, spread, residual, n, population, count)


def _corner_weight(w: np.ndarray) -> float:
    """That of a typical row's label. If a few labels outweigh the rest, they may all agree by
    chance, and only pseudo-rows as heavy as they are can allow for that.
    """
    heavy = w[w > w.max() / 2]
    return float(heavy.mean() if len(heavy) <= FEW_HEAVY < len(w) / 2 else np.mean(w**2))


def fit_difference(d: np.ndarray, design: Design = SIMPLE, step: float = 1) -> StudentFit:
    """What is the mean of paired differences? `step` is one level, or a quarter of a range.

    A t interval with a pseudo-row at each extreme, without which a sample that holds few
    disagreements would claim that there are none.

    >>> round(fit_difference(np.repeat([1, -1, 0], [12, 4, 84])).interval().high, 6)
    0.161888
    """
    n = len(d)
    if n < 2:
        return StudentFit(reason="an interval needs at least two rows" if n else NO_ROWS)
    w = design.scaled(n)
    estimate, extreme, heavy = float(w @ d) / n, max(np.abs(d).max(), step), np.mean(w**2)
    centre = estimate * n / (n + 2 * heavy)
    errors = w * (d - centre)
    squares, count = errors @ errors, n
    if design.clusters is not None:
        by_cluster, count = clustered(errors, design.clusters)
        if count == 1:
            return StudentFit(estimate, reason=ONE_CLUSTER)
        squares = max(squares, by_cluster)
    squares += 2 * heavy**2 * (extreme**2 + centre**2)
    return StudentFit(estimate, math.sqrt(squares / (n + 2) / n), count - 1)


def unpaired_difference(first: Interval, second: Interval) -> Interval:
    """`second` minus `first`, for independent figures, from their own intervals (Newcombe 1998)."""
    gap = second.estimate - first.estimate
    below = math.hypot(second.estimate - second.low, first.high - first.estimate)
    above = math.hypot(second.high - second.estimate, first.estimate - first.low)
    return Interval(gap, gap - below, gap + above, first.reason or second.reason)
