"""A run's live calls: a free slot, the budget, retries, and knowing when to give up."""

from __future__ import annotations

import asyncio
import contextlib
import math
import random
from collections import Counter

from judgekit.criteria.question import Prompt
from judgekit.errors import JudgeError
from judgekit.judges.base import Failure, Judge, Reply, Transient
from judgekit.run.budget import RESUME
from judgekit.run.limit import START, AdaptiveLimit
from judgekit.run.settings import Settings

ATTEMPTS = {"server": 6, "throttled": 12, "exhausted": 12, "timeout": 3, "unreachable": 6}
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30  # seconds between attempts, doubling
LONGEST_WAIT = 300  # a Retry-After above this stops the run
DOOMED, OUTAGE = 16, 100  # errors in a row that stop a run: with no answer yet, and after one

_jitter = random.Random()


class Sender:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.error: BaseException | None = None  # why the run stopped early
        self.stopped = asyncio.Event()
        self._limits: dict[Judge, AdaptiveLimit] = {}
        self._ceiling = asyncio.Semaphore(settings.concurrency or 2**30)  # across all judges

    def stop(self, error: BaseException) -> None:
        """Send nothing more. Calls in flight finish, and the other rows stay pending."""
        self.error = self.error or error
        self.stopped.set()

    def limit(self, judge: Judge) -> AdaptiveLimit:
        if judge not in self._limits:
            self._limits[judge] = AdaptiveLimit(judge, self.settings.concurrency)
        return self._limits[judge]

    async def send(self, judge: Judge, prompt: Prompt, estimate: float) -> Reply:
        """A reply, after as many attempts as it is worth. Raises `Failure` if there is none."""
        limit, tries = self.limit(judge), Counter[str]()
        answers = limit.answers
        while not self.error:
            pause = 0.0
            async with limit:
                try:
                    return await self._attempt(judge, limit, prompt, estimate)
                except Failure as failure:
                    if failure.status == "error":
                        self._count(limit, failure, math.inf if limit.answered else DOOMED)
                    raise
                except Transient as fault:
                    limit.overloaded(fault.kind)
                    if limit.answers > answers:  # the rate limit does refill, for other rows
                        answers, tries["exhausted"] = limit.answers, 0
                    tries[fault.kind] += 1
                    self._give_up_if_due(limit, fault, tries[fault.kind])
                    pause = backoff(tries.total(), fault.wait)
                    # Keeping the slot slows the run while the server is in trouble. After a 429
                    # the limit has shrunk instead, unless it has little left to give.
                    if fault.kind not in ("throttled", "exhausted") or limit.size <= START:
                        await self._pause(pause)
                        continue
            await self._pause(pause)
        raise not_sent()

    async def _attempt(
        self, judge: Judge, limit: AdaptiveLimit, prompt: Prompt, estimate: float
    ) -> Reply:
        clock = asyncio.get_running_loop().time
        async with self._ceiling, self.settings.budget.reserve(estimate):
            if self.error:
                raise not_sent()
            start, position = clock(), limit.busy
            reply = await judge.send(prompt)
        self.settings.budget.spend(reply.charge, estimate)
        limit.succeeded(clock() - start, position, reply.headroom)
        return reply

    def _give_up_if_due(self, limit: AdaptiveLimit, fault: Transient, tries: int) -> None:
        if fault.wait and fault.wait > LONGEST_WAIT:
            self.stop(JudgeError(f"{fault}\nIt asks for a wait of {fault.wait:,.0f} s. {RESUME}"))
        elif fault.kind == "unreachable" and tries >= (
            ATTEMPTS[fault.kind] if limit.answers else 3
        ):
            self.stop(JudgeError(f"{fault}\nCheck the server, and any base_url. {RESUME}"))
        elif tries >= ATTEMPTS[fault.kind]:
            failure = Failure("error", f"{fault} (tried {tries} times)")
            self._count(limit, failure, OUTAGE if limit.answered else DOOMED)
            raise failure from None

    def _count(self, limit: AdaptiveLimit, failure: Failure, most: float) -> None:
        limit.failures += 1
        if limit.failures >= most:
            message = f"The run stopped, as {limit.failures} calls in a row failed. The last: "
            self.stop(JudgeError(message + str(failure)))

    async def _pause(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.stopped.wait(), seconds)


def backoff(tries: int, asked: float | None) -> float:
    """Seconds until the next attempt: never sooner than the server asked, and spread out."""
    pause = min(LONGEST_PAUSE, FIRST_PAUSE * 2 ** (tries - 1)) * _jitter.uniform(0.5, 1)
    return pause if asked is None else asked + pause / 4


def not_sent() -> Failure:
    return Failure("pending", "The run stopped before this row.")
