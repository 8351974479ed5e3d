"""A provider on a simulated clock, so that minutes of the real scheduler run in a moment."""

import asyncio
import contextlib
import math
import random
import selectors
from collections import Counter, deque
from dataclasses import dataclass

from judgekit.criteria.question import Prompt
from judgekit.judges.base import Failure, Judge, Reply, Transient
from judgekit.run import sender
from judgekit.run.budget import Budget
from judgekit.run.session import Session
from judgekit.run.settings import Settings


class Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for another"
        self.now += timeout
        return []


@dataclass(eq=False)
class Provider(Judge):
    latency: float = 0.5
    spread: float = 0  # of the latency's logarithm
    max_in_flight: float = math.inf  # a call beyond these gets 429
    later: tuple | None = None  # (seconds, the `max_in_flight` from then on)
    slots: int | None = None  # a call beyond these waits, and is served even if its caller left
    rate: tuple | None = None  # (calls, seconds)
    refills: bool = False  # the rate is a bucket that fills steadily, and not a sliding window
    noise: float = 0  # the share of calls that get 429 for no reason
    timeout: float = 300
    name, identity, prompt, read = "simulated", None, None, None

    def run(self, rows, concurrency=None):
        self.events, self.busy, self.peak = Counter(), 0, 0
        self._random, self._admitted = random.Random(0), deque()
        self._bucket, self._filled = self.rate and self.rate[0], 0
        self._queue = asyncio.Semaphore(self.slots or 10**6)
        self.clock = Clock()
        loop = asyncio.SelectorEventLoop(self.clock)
        loop.time = lambda: self.clock.now
        sender._jitter.seed(0)
        session = Session(Settings(Budget(None), cache=False, concurrency=concurrency))

        async def work(row):
            with contextlib.suppress(Failure):
                await session.reply(self, Prompt("", (str(row),)))
                self.events["judged"] += 1

        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(session.each(self, rows, work))
            self.seconds = self.clock.now
        self.refused = self.events["429"] / self.events["sent"]
        return self

    async def send(self, prompt):
        self.events["sent"] += 1
        await asyncio.sleep(self._random.uniform(0.001, 0.005))
        try:
            headroom = self._admit()
        except Transient:
            self.events["429"] += 1
            raise
        try:
            await asyncio.wait_for(asyncio.shield(self._serve()), self.timeout)
        except TimeoutError:
            self.events["timeout"] += 1
            raise Transient("Timed out.", kind="timeout") from None
        return Reply("", headroom=headroom)

    def _admit(self):
        now = self.clock.now
        most = self.later[1] if self.later and now >= self.later[0] else self.max_in_flight
        if self.busy >= most or self._random.random() < self.noise:
            raise Transient("Busy.", kind="throttled")
        left = self._take(now, *self.rate) if self.rate else 1
        self.busy += 1
        self.peak = max(self.peak, self.busy)
        return left

    def _take(self, now, calls, seconds):
        if self.refills:
            self._bucket = min(calls, self._bucket + (now - self._filled) * calls / seconds)
            self._filled = now
            if self._bucket < 1:
                wait = math.ceil((1 - self._bucket) * seconds / calls)
                raise Transient("Too fast.", kind="exhausted", wait=wait)
            self._bucket -= 1
            return int(self._bucket) / calls
        while self._admitted and self._admitted[0] <= now - seconds:
            self._admitted.popleft()
        if len(self._admitted) >= calls:
            raise Transient("Too fast.", kind="exhausted", wait=self._admitted[0] + seconds - now)
        self._admitted.append(now)
        return 1 - len(self._admitted) / calls

    async def _serve(self):
        async with self._queue:
            await asyncio.sleep(self.latency * self._random.lognormvariate(0, self.spread))
        self.busy -= 1
