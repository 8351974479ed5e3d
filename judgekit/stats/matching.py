"""How well one column of ratings matches another: the figures of `agreement`, from arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from judgekit.scale import BINARY, Scale
from judgekit.stats.bootstrap import Measure, bootstrap
from judgekit.stats.design import Design
from judgekit.stats.intervals import Interval, fit_difference, mean_interval
from judgekit.stats.tables import Table

CONSTANT = "a column is constant"


def lead(scale: Scale) -> str:
    """The one measure that stands for all where there is room for one."""
    return "spearman" if scale.graded else "kappa"


def kappa_name(scale: Scale) -> str:
    """The kappa that suits the scale."""
    return "kappa_quadratic" if scale.graded else "kappa"


def support(scale: Scale) -> np.ndarray:
    """Values that stand for the whole scale."""
    return np.linspace(scale.low, scale.high, 32) if scale.fine else scale.marks


def hits(scale: Scale, judge: np.ndarray, human: np.ndarray) -> dict[str, np.ndarray]:
    """For `exact` and `within_1`, where the scale has them, whether each row is a hit."""
    found = {"within_1" if scale.fine else "exact": scale.agrees(judge, human)}
    if scale.graded and not scale.fine and len(scale.marks) > 3:
        found["within_1"] = np.abs(scale.nearest(judge) - scale.nearest(human)) <= 1
    return found


def table_measures(
    scale: Scale, x: np.ndarray, y: np.ndarray, observed: np.ndarray
) -> dict[str, Measure]:
    """Correlations read the values as they are, and kappas the nearest levels."""
    raw = Table(x, y, observed)
    levels = raw if scale.fine else Table(scale.nearest(x), scale.nearest(y), observed)
    if not scale.graded:
        return {"kappa": levels.kappa} | ({"macro_f1": levels.macro_f1} if scale.categories else {})
    correlations = {"spearman": raw.spearman, "pearson": raw.pearson, "kendall": raw.kendall}
    plain = {} if scale.fine else {"kappa": levels.kappa}
    return {**correlations, **plain, "kappa_quadratic": levels.kappa_quadratic}


def auroc(values: np.ndarray, positive: np.ndarray, design: Design, undefined: str) -> Interval:
    """The chance that a `positive` row has a higher value than another. A tie counts half."""
    return bootstrap(
        [values, positive.astype(float)],
        [np.quantile(values, np.linspace(0, 1, 16)), np.arange(2)],
        lambda cells, observed: {"auroc": Table(cells[0], cells[1], observed).auroc},
        design,
        undefined,
    )["auroc"]


def match(
    judge: np.ndarray, human: np.ndarray, scale: Scale, design: Design
) -> dict[str, Interval]:
    """Every measure that suits the scale."""
    found = bootstrap(
        [judge, human],
        [support(scale)] * 2,
        lambda cells, observed: table_measures(scale, cells[0], cells[1], observed),
        design,
        CONSTANT,
    )
    for name, hit in hits(scale, judge, human).items():
        found[name] = mean_interval(hit, design)
    if not scale.categories:
        found["mean_error"] = shift(judge - human, design, scale)

    weights = design.scaled(len(judge))
    n = design.size(len(judge))
    said, truth = scale.nearest(judge).astype(int), scale.nearest(human).astype(int)
    for name, figure in found.items():
        if name.startswith("kappa") and not np.ptp(human if scale.fine else truth):
            # Kappa would be 0 for any judge at all.
            found[name] = Interval.na("people gave only one level")
        elif name == "kappa" and figure.defined:
            shares = [np.bincount(v, weights, len(scale.marks)) / len(v) for v in (said, truth)]
            chance, exact = float(shares[0] @ shares[1]), found["exact"]
            found[name] = widen(
                figure, [(p - chance) / (1 - chance) for p in (exact.low, exact.high)]
            )
        elif name in ("spearman", "pearson", "kendall", "kappa_quadratic"):
            found[name] = fisher(name, figure, n, design.level)

    def share(of: np.ndarray, absent: str) -> Interval:
        return mean_interval((said == truth)[of], design[of]) if of.any() else Interval.na(absent)

    if scale.binary:
        found["tpr"] = share(truth == 1, "people passed no row")
        found["tnr"] = share(truth == 0, "people failed no row")
    for i, name in enumerate(scale.categories):
        found[f"precision_{name}"] = share(said == i, "the judge never chose it")
        found[f"recall_{name}"] = share(truth == i, "people never chose it")
    return found


def shift(differences: np.ndarray, design: Design, scale: Scale = BINARY) -> Interval:
    """The mean of paired differences on `scale`, by default of shares, within what is possible."""
    return fit_difference(differences, design, scale.step).interval(design.level).within(scale.span)


def favoured_wins(
    sides: dict[str, np.ndarray], is_b: np.ndarray, design: Design
) -> dict[str, Interval]:
    """How often one answer of each pair wins, by "judge" and any "human", and the difference."""
    points = {name: np.where(is_b, v, 2 - v) / 2 for name, v in sides.items()}
    figures = {name: mean_interval(values, design) for name, values in points.items()}
    if "human" in sides:
        figures["difference"] = shift(points["judge"] - points["human"], design)
    return figures


def fisher(name: str, figure: Interval, n: float, level: float) -> Interval:
    """Widen a correlation's interval to Fisher's. For ranks, see Bonett and Wright (2000)."""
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
    low, high = min(figure.low, ends[0]), max(figure.high, ends[1])
    return replace(figure, low=low, high=high).within(most)


def gap(one: Measure, other: Measure) -> Measure:
    return lambda mass: one(mass) - other(mass)
