"""A run's live calls: a free slot, the budget, retries, and knowing when to give up."""

from __future__ import annotations

import asyncio
import contextlib
import math
import random
from collections import Counter

from judgekit.criteria.question import Prompt
from judgekit.errors import CostLimitError, JudgeError
from judgekit.judges.base import Failure, Judge, Reply, Transient
from judgekit.run.lane import START, Lane
from judgekit.run.progress import dollars
from judgekit.run.settings import Settings

ATTEMPTS = {"server": 6, "throttled": 12, "exhausted": 12, "timeout": 3, "unreachable": 6}
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30  # seconds between attempts, doubling
LONGEST_WAIT = 300  # a Retry-After above this stops the run
DOOMED, OUTAGE = 16, 100  # errors in a row that stop a run: with no answer yet, and after one
RESUME = "The same call resumes from the stored replies."

_jitter = random.Random()


class Sender:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.error: BaseException | None = None  # why the run stopped early
        self.stopped = asyncio.Event()
        self.spent = 0.0
        self._cap = math.inf if settings.max_cost is None else settings.max_cost
        self._estimated = self._reserved = 0.0
        self._lanes: dict[Judge, Lane] = {}
        self._ceiling = asyncio.Semaphore(settings.concurrency or 2**30)  # across all judges

    def stop(self, error: BaseException) -> None:
        """Send nothing more. Calls in flight finish, and the other rows stay pending."""
        self.error = self.error or error
        self.stopped.set()

    def lane(self, judge: Judge) -> Lane:
        if judge not in self._lanes:
            self._lanes[judge] = Lane(judge, self.settings.concurrency)
        return self._lanes[judge]

    async def send(self, judge: Judge, prompt: Prompt, estimate: float) -> Reply:
        """A reply, after as many attempts as it is worth. Raises `Failure` if there is none."""
        lane, tries = self.lane(judge), Counter[str]()
        answers = lane.answers
        while not self.error:
            pause = 0.0
            async with lane:
                try:
                    return await self._attempt(judge, lane, prompt, estimate)
                except (JudgeError, KeyboardInterrupt, SystemExit) as error:
                    self.stop(error)
                except Failure as failure:
                    if failure.status == "error":
                        self._count(lane, failure, math.inf if lane.answered else DOOMED)
                    raise
                except Transient as fault:
                    lane.overloaded(fault.kind)
                    if lane.answers > answers:  # the rate limit does refill, for other rows
                        answers, tries["exhausted"] = lane.answers, 0
                    tries[fault.kind] += 1
                    self._give_up_if_due(lane, fault, tries[fault.kind])
                    pause = backoff(tries.total(), fault.wait)
                    # Keeping the slot slows the run while the server is in trouble. After a 429
                    # the lane has shrunk instead, unless it has little left to give.
                    if fault.kind not in ("throttled", "exhausted") or lane.limit <= START:
                        await self._pause(pause)
                        continue
            await self._pause(pause)
        raise not_sent()

    def commit(self, estimate: float) -> None:
        """Count a request for a batch, whose bill comes too late to stop it, at its estimate."""
        self.spent += estimate
        self._estimated += estimate

    async def _attempt(self, judge: Judge, lane: Lane, prompt: Prompt, estimate: float) -> Reply:
        clock = asyncio.get_running_loop().time
        async with self._ceiling:
            reserve = await self._reserve(estimate)
            try:
                if self.error:
                    raise not_sent()
                start, position = clock(), lane.busy
                reply = await judge.send(prompt)
            finally:
                self._reserved -= reserve
        self.spent += reply.charge
        self._estimated += estimate
        lane.succeeded(clock() - start, position, reply.headroom)
        return reply

    async def _reserve(self, estimate: float) -> float:
        """Set aside a call's likely cost, scaled by how the estimates have fared so far."""
        while True:
            reserve = estimate * (self.spent / self._estimated if self._estimated else 1)
            if not reserve or self.spent + self._reserved + reserve <= self._cap:
                self._reserved += reserve
                return reserve
            if self._reserved < 1e-12 or self.error:
                raise CostLimitError(
                    f"The run stopped at {dollars(self.spent)}, as another call would pass "
                    f"max_cost={self._cap:g}. Raise max_cost to go on. {RESUME}"
                )
            await asyncio.sleep(0.02)  # the calls in flight may turn out cheaper

    def _give_up_if_due(self, lane: Lane, fault: Transient, tries: int) -> None:
        if fault.wait and fault.wait > LONGEST_WAIT:
            self.stop(JudgeError(f"{fault}\nIt asks for a wait of {fault.wait:,.0f} s. {RESUME}"))
        elif fault.kind == "unreachable" and tries >= (ATTEMPTS[fault.kind] if lane.answers else 3):
            self.stop(JudgeError(f"{fault}\nCheck the server, and any base_url. {RESUME}"))
        elif tries >= ATTEMPTS[fault.kind]:
            failure = Failure("error", f"{fault} (tried {tries} times)")
            self._count(lane, failure, OUTAGE if lane.answered else DOOMED)
            raise failure from None

    def _count(self, lane: Lane, failure: Failure, limit: float) -> None:
        lane.failures += 1
        if lane.failures >= limit:
            message = f"The run stopped, as {lane.failures} calls in a row failed. The last: "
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
