"""How many calls one judge may have in flight, learnt from its answers."""

from __future__ import annotations

import asyncio
import math
from collections import deque

from judgekit.judges.base import LOW_HEADROOM, MAX_IN_FLIGHT, Judge

START = 4  # until the first answer, so that a wrong key costs a handful of calls


class AdaptiveLimit:
    """A semaphore whose size follows the provider.

    It triples each round trip, less as a rate limit runs low. A spent rate limit only cuts it
    back, as that refills. Any other 429 is taken for a wall: it gives up one slot for each,
    and then tries one more each round trip; less often if it keeps meeting the same wall, and
    faster the longer it meets none. Taking one slot, where TCP would take half, keeps 429s that
    have other causes from starving the run.
    """

    def __init__(self, judge: Judge, concurrency: int | None) -> None:
        self._ceiling = concurrency or judge.width or MAX_IN_FLIGHT
        self._adaptive = judge.width is None
        self._timeout = judge.timeout
        self._limit: float = min(START, self._ceiling)
        self._wall = 0  # the limit at the last overload, if there was one
        self._strikes = 0  # overloads in a row at that same limit
        self._calm = 0  # answers since
        self._fastest = math.inf
        self._waiting: deque[asyncio.Future[None]] = deque()
        self.busy = 0
        self.answered = False  # whether any call has worked, in this run or a cached one
        self.answers = 0  # in this run
        self.failures = 0  # calls in a row that ended in an error

    @property
    def size(self) -> int:
        return int(self._limit)

    async def __aenter__(self) -> None:
        if self.busy < self.size and not self._waiting:
            self.busy += 1
        else:
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await turn

    async def __aexit__(self, *exception: object) -> None:
        self.busy -= 1
        while self._waiting and self.busy < self.size:
            if not (turn := self._waiting.popleft()).cancelled():
                self.busy += 1
                turn.set_result(None)

    def succeeded(self, seconds: float, position: int, headroom: float) -> None:
        """A call took `seconds`, and was one of `position` in flight when it was sent."""
        self.answered, self.failures = True, 0
        self.answers += 1
        self._calm += 1
        if not self._adaptive:
            self._limit = self._ceiling
            return
        self._fastest = min(seconds, self._fastest * 1.002)  # one freak reply is forgotten
        # What a call would take with one slot more, if the server answered one at a time.
        queued = seconds * (self._limit + 1) / position
        swamped = queued > 0.55 * self._timeout and seconds > 3 * self._fastest
        if headroom < LOW_HEADROOM or swamped:
            self._resize(self._limit - 1)
        elif queued < 0.4 * self._timeout and seconds < 6 * self._fastest + 0.05:
            probe = max(1 / self._limit / 2**self._strikes, self._calm / 4000)
            self._resize(self._limit + (min(1, probe) if self._wall else 2 * headroom))

    def overloaded(self, kind: str) -> None:
        if kind in ("throttled", "timeout"):
            self._strikes = min(self._strikes + 1, 4) if self.size == self._wall > 1 else 0
            self._wall, self._calm = self.size, 0
            self._resize(self._limit - 1 if kind == "throttled" else self._limit / 2)
        elif kind == "exhausted":
            self._resize(self._limit / 2)

    def _resize(self, limit: float) -> None:
        self._limit = min(max(1, limit), self._ceiling)
