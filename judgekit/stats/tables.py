"""Measures of agreement, on many tables at once.

A `mass` has a row for each cell and a column for each table. An undefined figure is NaN.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

_TINY = 1e-12  # a variance under this is rounding error
_MAX_PAIRED = 2000  # cells whose pairs are all looked at


class Margin:
    """The distinct values on one side of a table, in order, among any of the `other` side's."""

    def __init__(self, values: np.ndarray, *other: np.ndarray) -> None:
        self.values, codes = np.unique(np.concatenate([values, *other]), return_inverse=True)
        count = len(values)
        self.codes = codes[:count]
        parts = np.ones(count), self.codes, np.arange(count + 1)
        self._members = sparse.csc_array(parts, shape=(len(self.values), count))

    def totals(self, mass: np.ndarray) -> np.ndarray:
        return self._members @ mass


def midranks(totals: np.ndarray) -> np.ndarray:
    """Each value's mid-rank, from -1/2 to 1/2."""
    running = totals.cumsum(axis=0)
    return (running - totals / 2) / running[-1] - 0.5


def quantile_bins(values: np.ndarray, size: int, most: int) -> list[np.ndarray]:
    """Masks for 2 to `most` even bins of `size` or more, lowest first. Ties stay together."""
    most = min(max(len(values) // size, 2), most)
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    place = codes if len(counts) <= most else ((midranks(counts) + 0.5) * most).astype(int)[codes]
    return [place == i for i in np.flatnonzero(np.bincount(place))]


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


def _ratio(top: np.ndarray, *variances: np.ndarray) -> np.ndarray:
    """`top` over the geometric mean of `variances`."""
    spread = np.where(np.min(variances, axis=0) > _TINY, np.prod(variances, axis=0), np.nan)
    return np.clip(top / spread ** (1 / len(variances)), -1, 1)


class Table:
    """Cells, each with a value `x` and a value `y`, and the mass that was `observed` in each."""

    def __init__(self, x: np.ndarray, y: np.ndarray, observed: np.ndarray) -> None:
        self.x, self.y, self.observed = x, y, observed

    @cached_property
    def _margins(self) -> tuple[Margin, Margin]:
        return Margin(self.x), Margin(self.y)

    def spearman(self, mass: np.ndarray) -> np.ndarray:
        one, other = self._margins
        in_x, in_y = one.totals(mass), other.totals(mass)
        x, y = midranks(in_x), midranks(in_y)
        return _ratio(dot(mass * x[one.codes], y[other.codes]), dot(in_x * x, x), dot(in_y * y, y))

    def auroc(self, mass: np.ndarray) -> np.ndarray:
        """The chance that `x` is higher where `y` is 1 than where it is 0. A tie counts half."""
        one = self._margins[0]
        ranks = midranks(one.totals(mass))[one.codes]
        ones, zeros = self.y @ mass, (1 - self.y) @ mass
        return 0.5 + self.y @ (mass * ranks) * (ones + zeros) / (ones * zeros)

    @cached_property
    def _powers(self) -> np.ndarray:
        x, y = (np.array([self.x, self.y]) - self.x[0]) / (np.ptp([self.x, self.y]) or 1)
        return np.array([np.ones_like(x), x, y, x * x, y * y, x * y])

    def _moments(self, mass: np.ndarray) -> tuple[np.ndarray, ...]:
        sums = self._powers @ mass
        x, y, xx, yy, xy = sums[1:] / sums[0]
        return xy - x * y, xx - x * x, yy - y * y, x - y

    def pearson(self, mass: np.ndarray) -> np.ndarray:
        return _ratio(*self._moments(mass)[:3])

    def kappa_quadratic(self, mass: np.ndarray) -> np.ndarray:
        """Quadratic weights make kappa a function of moments: Lin's concordance."""
        covariance, in_x, in_y, gap = self._moments(mass)
        return _ratio(2 * covariance, in_x + in_y + gap**2)

    @cached_property
    def _aligned(self) -> tuple[Margin, Margin]:
        return Margin(self.x, self.y), Margin(self.y, self.x)

    def kappa(self, mass: np.ndarray) -> np.ndarray:
        one, other = self._aligned
        chance = dot(one.totals(mass), other.totals(mass)) / mass.sum(axis=0) ** 2
        room = np.where(1 - chance > _TINY, 1 - chance, np.nan)
        return ((self.x == self.y) @ mass / mass.sum(axis=0) - chance) / room

    def macro_f1(self, mass: np.ndarray) -> np.ndarray:
        """The mean F1 of the categories that were observed."""
        one, other = self._aligned
        used = one.totals(self.observed) + other.totals(self.observed) > 0
        hits = one.totals(mass * (self.x == self.y)[:, None])
        f1 = 2 * hits / (one.totals(mass) + other.totals(mass))
        return np.nansum(f1[used], axis=0) / used.sum()

    def kendall(self, mass: np.ndarray) -> np.ndarray:
        """Tau-b. A large table is exact at the observed mass, and linear around it."""
        p = mass / mass.sum(axis=0)
        if len(p) <= _MAX_PAIRED:
            untied = [1 - dot(t, t) for t in (margin.totals(p) for margin in self._margins)]
            return _ratio(dot(p, self._signs @ p), *untied)
        sums = self._concordance
        return _ratio(*(2 * sums @ p - sums @ self.observed[:, None] / self.observed.sum()))

    @cached_property
    def _signs(self) -> np.ndarray:
        return np.sign(self.x[:, None] - self.x) * np.sign(self.y[:, None] - self.y)

    @cached_property
    def _concordance(self) -> np.ndarray:
        """For each cell: concordant minus discordant mass, and the mass untied on each side."""
        p = self.observed / self.observed.sum()
        few, many = sorted(self._margins, key=lambda margin: len(margin.values))
        joint = Margin(many.codes * len(few.values) + few.codes)
        tied = [margin.totals(p)[margin.codes] for margin in (few, many, joint)]
        against = _inversions(joint.values % len(few.values), joint.totals(p))[joint.codes]
        return np.array([1 - tied[0] - tied[1] + tied[2] - 2 * against, 1 - tied[0], 1 - tied[1]])


def _inversions(ranks: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """For each item, the mass of higher ranks before it and of lower ranks after it."""
    order, found = np.arange(len(ranks)), np.zeros(len(ranks))
    # Two ranks are told apart by their highest differing bit. Sorting on each bit in turn keeps
    # the ranks that agree so far side by side, in their first order.
    for bit in reversed(range(int(ranks.max()).bit_length())):
        high = (ranks >> bit) & 1 == 1
        starts = np.flatnonzero(np.diff(ranks >> (bit + 1), prepend=-1, append=-1))
        highs, lows = (np.append(0, np.cumsum(mass * side)) for side in (high, ~high))
        before = highs[1:] - np.repeat(highs[starts[:-1]], np.diff(starts))
        after = np.repeat(lows[starts[1:]], np.diff(starts)) - lows[1:]
        found += np.where(high, after, before)
        step = np.argsort(high, kind="stable")
        order, ranks, mass, found = order[step], ranks[step], mass[step], found[step]
    return np.bincount(order, found)


class Coincidences:
    """Krippendorff's alpha. `labels` has a row for each rater and a column for each cell."""

    def __init__(self, labels: np.ndarray) -> None:
        given = ~np.isnan(labels)
        self.values, codes = np.unique(labels[given], return_inverse=True)
        where = np.nonzero(given)[1], codes
        self.counts = sparse.csr_array((np.ones(len(codes)), where))  # cells by values
        self.sizes = given.sum(axis=0)

    def nominal(self, mass: np.ndarray) -> np.ndarray:
        totals = self.counts.T @ mass
        unlike = self.sizes**2 - (self.counts * self.counts).sum(axis=1)
        n = totals.sum(axis=0)
        return self._alpha(unlike / (self.sizes - 1) @ mass, n**2 - dot(totals, totals), n)

    def interval(self, mass: np.ndarray) -> np.ndarray:
        return self._metric(mass, self.values[:, None] / (np.ptp(self.values) or 1))

    def ordinal(self, mass: np.ndarray) -> np.ndarray:
        return self._metric(mass, midranks(self.counts.T @ mass))

    def _metric(self, mass: np.ndarray, x: np.ndarray) -> np.ndarray:
        totals = self.counts.T @ mass
        sizes, n = self.sizes[:, None], totals.sum(axis=0)
        gaps = (sizes * (self.counts @ x**2) - (self.counts @ x) ** 2) / (sizes - 1)
        expected = n * (totals * x**2).sum(axis=0) - (totals * x).sum(axis=0) ** 2
        return self._alpha((mass * gaps).sum(axis=0), expected, n)

    @staticmethod
    def _alpha(observed: np.ndarray, expected: np.ndarray, n: np.ndarray) -> np.ndarray:
        return 1 - (n - 1) * observed / np.where(expected > _TINY * n**2, expected, np.nan)
