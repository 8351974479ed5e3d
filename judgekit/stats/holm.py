"""Holm's correction for several tests at once (1979), on p-values and on intervals."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from judgekit.stats.intervals import Figure

Key = TypeVar("Key")


def holm(p_values: ArrayLike) -> np.ndarray:
    """P-values that allow for their number. A NaN stays NaN and is not counted."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def holm_levels(figures: Mapping[Key, Figure], level: float) -> dict[Key, float]:
    """The level at which each figure's interval says whether it differs from 0.

    All start strict. Each figure that excludes 0 keeps its level, and eases that of the rest.
    """
    levels: dict[Key, float] = {}
    left = list(figures)
    while left:
        strict = 1 - (1 - level) / len(left)
        levels |= dict.fromkeys(left, strict)
        still = [key for key in left if not figures[key](strict).side(0)]
        if len(still) == len(left):
            break
        left = still
    return levels
