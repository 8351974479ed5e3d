"""How many calls one judge may have in flight, learnt from its answers."""

from __future__ import annotations

import asyncio
import math
from collections import deque

from judgekit.judges.base import MAX_IN_FLIGHT, Judge

START = 4  # until the first answer, so that a wrong key costs a handful of calls


class Lane:
    """A semaphore whose size follows the provider.

    It triples each round trip until the first sign of overload. After that it gives up one slot
    for each 429 and gains about one a round trip, faster the longer nothing goes wrong. Taking
    one slot, where TCP would take half, keeps 429s that have other causes from starving the run.
    """

    def __init__(self, judge: Judge, concurrency: int | None) -> None:
        self._ceiling = concurrency or judge.width or MAX_IN_FLIGHT
        self._adaptive = judge.width is None
        self._timeout = judge.timeout
        self._limit: float = min(START, self._ceiling)
        self._calm: int | None = None  # answers since the last sign of overload, if there was one
        self._fastest = math.inf
        self._waiting: deque[asyncio.Future[None]] = deque()
        self.busy = 0
        self.answered = False  # whether any call has worked, in this run or a cached one
        self.live = False  # whether any has in this run
        self.failures = 0  # calls in a row that ended in an error

    @property
    def limit(self) -> int:
        return int(self._limit)

    async def __aenter__(self) -> None:
        if self.busy < self.limit and not self._waiting:
            self.busy += 1
        else:
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await turn

    async def __aexit__(self, *exception: object) -> None:
        self.busy -= 1
        while self._waiting and self.busy < self.limit:
            if not (turn := self._waiting.popleft()).cancelled():
                self.busy += 1
                turn.set_result(None)

    def succeeded(self, seconds: float, position: int, headroom: float) -> None:
        """A call took `seconds`, and was one of `position` in flight when it was sent."""
        self.answered = self.live = True
        self.failures = 0
        if not self._adaptive:
            self._limit = self._ceiling
            return
        self._fastest = min(seconds, self._fastest * 1.002)  # one freak reply is forgotten
        # What a call would take at this limit if the server answered one at a time.
        queued = seconds * self._limit / position
        if headroom < 0.05 or queued > self._timeout / 2:
            self._shrink(self._limit - 1)
        elif queued < self._timeout / 3 and seconds < 6 * self._fastest + 0.05:
            step = 2.0 if self._calm is None else min(1, max(1 / self._limit, self._calm / 1000))
            self._limit = min(self._ceiling, self._limit + step)
        if self._calm is not None:
            self._calm += 1

    def overloaded(self, kind: str) -> None:
        if kind == "throttled":
            self._shrink(self._limit - 1)
        elif kind == "timeout":
            self._shrink(self._limit / 2)

    def _shrink(self, limit: float) -> None:
        self._limit, self._calm = max(1, limit), 0
