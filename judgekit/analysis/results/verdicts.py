"""The rule for "better" and "worse", and what would settle "cannot tell"."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal

from judgekit.stats.intervals import Interval
from judgekit.wording import plural

Verdict = Literal["better", "worse", "cannot tell"]
# To be found 80% of the time, a gap must be (1.96 + 0.84) / 1.96 half-widths wide.
_POWER = 1.43


def decide(
    figure: Interval, even: float, failed: int, stressed: Callable[[int], Interval]
) -> tuple[Verdict, str]:
    """The verdict against the mark `even`, and a sentence if failed rows overturned it.

    Failures are not random: long or odd answers fail more. `stressed(side)` is the figure with
    every failed row at the extreme that speaks against that side.
    """
    side = figure.side(even)
    if side and failed and stressed(side).side(even) != side:
        return "cannot tell", f"The {plural(failed, 'failed row')} could overturn it: judge again."
    return ("cannot tell", "better", "worse")[side], ""


def to_settle(figure: Interval, even: float, n: int, unit: str) -> str:
    """How much more data would turn "cannot tell" into an answer."""
    gap = abs(figure.estimate - even)
    factor = (_POWER * figure.half_width / gap) ** 2 if gap > 1e-9 else math.inf
    if factor > 100:
        return f"About {_rough(4 * n)} {unit}s would halve that range."
    return f"If the gap is real, about {_rough(max(factor, 1.5) * n)} {unit}s would show it."


def _rough(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
