"""How well one column of ratings matches another: the figures of `agreement`, from arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from judgekit.scale import Scale
from judgekit.stats.bootstrap import Design, Measure, bootstrap
from judgekit.stats.intervals import Interval, difference_interval, mean_interval
from judgekit.stats.tables import Table

MAX_LEVELS = 11  # on a finer scale, nobody is expected to hit the very level
CONSTANT = "a column is constant"


@dataclass(frozen=True)
class Grid:
    """A scale as the sides of a confusion matrix: its levels, or five marks on a fine one."""

    scale: Scale

    @property
    def ordered(self) -> bool:
        return not (self.scale.categories or self.scale.binary)

    @property
    def fine(self) -> bool:
        return self.ordered and not 0 < len(self.scale.levels) <= MAX_LEVELS

    @property
    def step(self) -> float:
        return (self.scale.high - self.scale.low) / 4 if self.fine else 1

    @cached_property
    def marks(self) -> np.ndarray:
        count = 5 if self.fine else len(self.scale.levels)
        return np.linspace(self.scale.low, self.scale.high, count)

    @property
    def support(self) -> np.ndarray:
        """Values that stand for the whole scale."""
        return np.linspace(self.scale.low, self.scale.high, 32) if self.fine else self.marks

    @property
    def labels(self) -> list[str] | list[int] | list[float]:
        if not self.ordered:
            return list(self.scale.categories or ("fail", "pass"))
        return self.marks.round(6).tolist() if self.fine else list(self.scale.levels)

    @property
    def lead(self) -> str:
        """The one measure that stands for all where there is room for one."""
        return "spearman" if self.ordered else "kappa"

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """The position of the nearest mark. Halfway goes up."""
        return np.floor((values - self.scale.low) / self.step + 0.5)

    def decided(self, human: np.ndarray) -> np.ndarray:
        """Where people's consensus exists: an even split on pass or fail is none."""
        return ~np.isnan(human) & ~(self.scale.binary & (human == 0.5))

    def hits(self, judge: np.ndarray, human: np.ndarray) -> dict[str, np.ndarray]:
        """For `exact` and `within_1`, where the scale has them, whether each row is a hit."""
        if self.fine:
            return {"within_1": np.abs(judge - human).round(9) <= round(self.step, 9)}
        gap = np.abs(self.nearest(judge) - self.nearest(human))
        near = {"within_1": gap <= 1} if self.ordered and len(self.marks) > 3 else {}
        return {"exact": gap == 0, **near}

    def measures(self, x: np.ndarray, y: np.ndarray, observed: np.ndarray) -> dict[str, Measure]:
        """Correlations read the values as they are, and kappas the nearest levels."""
        raw = Table(x, y, observed)
        levels = raw if self.fine else Table(self.nearest(x), self.nearest(y), observed)
        if not self.ordered:
            f1 = {"macro_f1": levels.macro_f1} if self.scale.categories else {}
            return {"kappa": levels.kappa, **f1}
        found: dict[str, Measure] = {
            "spearman": raw.spearman,
            "pearson": raw.pearson,
            "kendall": raw.kendall,
        }
        plain = {} if self.fine else {"kappa": levels.kappa}
        return {**found, **plain, "kappa_quadratic": levels.kappa_quadratic}


def match(judge: np.ndarray, human: np.ndarray, grid: Grid, design: Design) -> dict[str, Interval]:
    """Every measure that suits the scale."""
    found = bootstrap(
        [judge, human],
        [grid.support] * 2,
        lambda cells, observed: grid.measures(cells[0], cells[1], observed),
        design,
        CONSTANT,
    )
    for name, hit in grid.hits(judge, human).items():
        found[name] = rate(hit, design)
    if not grid.scale.categories:
        found["mean_error"] = shift(judge - human, design, grid)

    weights = design.scaled(len(judge))
    n = design.size(len(judge))
    said, truth = grid.nearest(judge).astype(int), grid.nearest(human).astype(int)
    for name, figure in found.items():
        if name.startswith("kappa") and not np.ptp(human if grid.fine else truth):
            # Kappa would be 0 for any judge at all.
            found[name] = Interval.na("people gave only one level")
        elif name == "kappa" and figure.defined:
            shares = [np.bincount(v, weights, len(grid.marks)) / len(v) for v in (said, truth)]
            chance, exact = float(shares[0] @ shares[1]), found["exact"]
            found[name] = widen(
                figure, [(p - chance) / (1 - chance) for p in (exact.low, exact.high)]
            )
        elif name in ("spearman", "pearson", "kendall", "kappa_quadratic"):
            found[name] = fisher(name, figure, n, design.level)

    def share(of: np.ndarray, absent: str) -> Interval:
        return rate((said == truth)[of], design[of]) if of.any() else Interval.na(absent)

    if grid.scale.binary:
        found["tpr"] = share(truth == 1, "people passed no row")
        found["tnr"] = share(truth == 0, "people failed no row")
    for i, name in enumerate(grid.scale.categories):
        found[f"precision_{name}"] = share(said == i, "the judge never chose it")
        found[f"recall_{name}"] = share(truth == i, "people never chose it")
    return found


def rate(values: np.ndarray, design: Design) -> Interval:
    """The mean of values from 0 to 1."""
    return mean_interval(values, **vars(design))


def shift(differences: np.ndarray, design: Design, grid: Grid | None = None) -> Interval:
    """The mean of paired differences on `grid`, or between shares, within what is possible."""
    step, most = (grid.step, grid.scale.high - grid.scale.low) if grid else (1, 1)
    return difference_interval(differences, step=step, **vars(design)).within(most)


def fisher(name: str, figure: Interval, n: float, level: float) -> Interval:
    """Widen a correlation's interval to Fisher's.

    The variances for ranks are Bonett and Wright's (2000).
    """
    r = figure.estimate
    if n <= 4 or not figure.defined:
        return widen(figure, [-1, 1])
    variance = {"spearman": (1 + r * r / 2) / (n - 3), "kendall": 0.437 / (n - 4)}
    reach = math.tanh(special.ndtri((1 + level) / 2) * math.sqrt(variance.get(name, 1 / (n - 3))))
    return widen(figure, [(r + z) / (1 + r * z or 1) for z in (-reach, reach)])


def widen(figure: Interval, ends: Sequence[float], most: float = 1) -> Interval:
    """The outer ends of two intervals, no further than `most` from 0."""
    if not figure.defined:
        return figure
    return replace(figure, low=min(figure.low, ends[0]), high=max(figure.high, ends[1])).within(
        most
    )


def gap(one: Measure, other: Measure) -> Measure:
    return lambda mass: one(mass) - other(mass)
