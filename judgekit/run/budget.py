"""What a call may spend, and what it has spent."""

from __future__ import annotations

import math
from numbers import Real

from judgekit.criteria.question import Prompt
from judgekit.errors import CostLimitError
from judgekit.judges.base import Judge
from judgekit.wording import dollars


class _Default(int):
    """A number that is known not to come from the user."""


DEFAULT_CAP = _Default(20)


class Budget:
    """One `max_cost`, for all the jobs and sessions that are given it. Amounts are USD."""

    def __init__(self, max_cost: float | None) -> None:
        if max_cost is not None and not (isinstance(max_cost, Real) and max_cost >= 0):
            raise ValueError(f"`max_cost` is USD, 0 or more, or None for no cap; got {max_cost!r}.")
        self.cap = math.inf if max_cost is None else float(max_cost)
        self.asked = self.cap < math.inf and not isinstance(max_cost, _Default)
        self.spent = 0.0
        self.reserved = 0.0  # the most that the calls in flight can cost

    @property
    def left(self) -> float:
        return max(self.cap - self.spent - self.reserved, 0)

    def spend(self, charge: float) -> None:
        self.spent += charge

    def require(self, step: str, charge: float, *, spare: float = 2, note: str = "") -> None:
        """Stop before a step that would pass the cap. The advice allows `spare` times its cost."""
        if charge > self.left:
            left = f"the {dollars(self.left)} left of " if self.spent else ""
            raise CostLimitError(
                f"{step} would cost about {dollars(charge)}, above {left}max_cost={self.cap:g}. "
                f"To go on, pass max_cost={math.ceil(self.spent + spare * charge)}; stored replies "
                f"are not paid for again.{note}"
            )

    def share(self, parts: int) -> Budget:
        share = Budget(self.cap / parts)
        share.asked = self.asked
        return share


def check_price(judge: Judge, budget: Budget) -> None:
    """A cap that the user asked for must not pass over a judge that it cannot count."""
    if budget.asked and judge.estimate(Prompt("", ("",)), 1) == (None, 0):
        raise CostLimitError(
            f"max_cost cannot hold, as the price of {judge.name} is unknown. Give it with "
            "jk.Model(..., price=(input, output)), in USD per million tokens, or leave out "
            "max_cost."
        )
