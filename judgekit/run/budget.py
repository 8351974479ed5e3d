"""What a call may spend, and what it has spent."""

from __future__ import annotations

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator
from numbers import Real

from judgekit.errors import CostLimitError
from judgekit.run.progress import dollars

RESUME = "The same call resumes from the stored replies."


class Budget:
    """One `max_cost`, for all the jobs and sessions that are given it. Amounts are USD."""

    def __init__(self, max_cost: float | None) -> None:
        if max_cost is not None and not (isinstance(max_cost, Real) and max_cost >= 0):
            raise ValueError(f"`max_cost` is USD, 0 or more, or None for no cap; got {max_cost!r}.")
        self.cap = math.inf if max_cost is None else float(max_cost)
        self.spent = 0.0
        self._estimated = self._reserved = 0.0

    @property
    def left(self) -> float:
        return max(self.cap - self.spent, 0)

    def spend(self, charge: float, estimate: float) -> None:
        self.spent += charge
        self._estimated += estimate

    @contextlib.asynccontextmanager
    async def reserve(self, estimate: float) -> AsyncIterator[None]:
        """Set aside a call's likely cost, scaled by how the estimates have fared so far."""
        while True:
            amount = estimate * (self.spent / self._estimated if self._estimated else 1)
            if not amount or self._reserved + amount <= self.left:
                break
            if self._reserved < 1e-12:
                raise CostLimitError(
                    f"The run stopped at {dollars(self.spent)}, as another call would pass "
                    f"max_cost={self.cap:g}. Raise max_cost to go on. {RESUME}"
                )
            await asyncio.sleep(0.02)  # the calls in flight may turn out cheaper
        self._reserved += amount
        try:
            yield
        finally:
            self._reserved -= amount
