"""What a call may spend, and what it has spent."""

import math
from numbers import Real

DEFAULT_CAP = 20


class Budget:
    """One `max_cost`, for all the jobs and sessions that are given it. Amounts are USD."""

    def __init__(self, max_cost: float | None) -> None:
        if max_cost is not None and not (isinstance(max_cost, Real) and max_cost >= 0):
            raise ValueError(f"`max_cost` is USD, 0 or more, or None for no cap; got {max_cost!r}.")
        self.cap = math.inf if max_cost is None else float(max_cost)
        self.spent = 0.0
        self.reserved = 0.0  # the most that the calls in flight can cost

    @property
    def left(self) -> float:
        return max(self.cap - self.spent - self.reserved, 0)

    def spend(self, charge: float) -> None:
        self.spent += charge
