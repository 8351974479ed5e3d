"""One run's calls: the cache first, then the budget, a free slot, and retries."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import math
import random
import sqlite3
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal, TypeVar

import numpy as np

from judgekit.criteria.question import Prompt
from judgekit.errors import CostLimitError, JudgeError
from judgekit.judges.base import Failure, Judge, Reply, Transient
from judgekit.run import loop
from judgekit.run.lane import START, Lane
from judgekit.run.progress import Progress
from judgekit.run.store import Store, Stored, digest, request_key

T = TypeVar("T")
ATTEMPTS = {"server": 6, "throttled": 12, "timeout": 3, "unreachable": 6}
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30  # seconds between attempts, doubling
LONGEST_WAIT = 300  # a Retry-After above this stops the run
GRACE = 20  # seconds for which an interrupted run still stores the replies that it has paid for
DOOMED, OUTAGE = 16, 100  # errors in a row that stop a run: with no answer yet, and after one

_in_flight: dict[bytes, asyncio.Event] = {}  # by key, across runs; used only on the loop
_jitter = random.Random()


@dataclass(frozen=True, kw_only=True)
class Settings:
    concurrency: int | None = None
    cache: bool | Literal["only", "refresh"] = True
    max_cost: float | None = 20
    batch: bool = False
    progress: bool = True

    def __post_init__(self) -> None:
        if self.concurrency is not None:
            check_count("concurrency", self.concurrency)
        if self.cache not in (True, False, "only", "refresh"):
            raise ValueError(f'`cache` is True, False, "only" or "refresh"; got {self.cache!r}.')
        cap = self.max_cost
        if cap is not None and not (isinstance(cap, Real) and cap >= 0):
            raise ValueError(f"`max_cost` is USD, 0 or more, or None for no cap; got {cap!r}.")


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, Integral) and int(value) >= 1):
        raise ValueError(f"`{name}` must be a whole number, 1 or more; got {value!r}.")


@dataclass
class Forecast:
    """The calls that a dry run would have made."""

    calls: int = 0
    cached: int = 0
    cost: float = 0  # NaN if a price is unknown
    charge: float = 0
    prompt: Prompt | None = None
    judges: dict[Judge, None] = field(default_factory=dict)


class Session:
    """Makes the calls of one run. A `dry` one answers from the cache and counts the rest."""

    def __init__(self, settings: Settings, *, dry: bool = False, title: str = "") -> None:
        self.settings, self.dry = settings, dry
        self.store = Store() if settings.cache else None
        self.forecast = Forecast()
        self.progress = Progress(title, shown=settings.progress and not dry)
        self.error: BaseException | None = None  # why the run stopped early
        self._since = time.time() if settings.cache == "refresh" else 0
        self._cap = math.inf if settings.max_cost is None else settings.max_cost
        self._spent = self._estimated = self._reserved = 0.0
        self._lanes: dict[Judge, Lane] = {}
        self._digests: dict[Judge, bytes] = {}
        self._prepared: list[Judge] = []
        self._ceiling = asyncio.Semaphore(settings.concurrency or 2**30)  # across all judges
        self._stopped = asyncio.Event()
        self._abandoned = False
        self._task: asyncio.Task[Any] | None = None

    def run(self, work: Coroutine[Any, Any, T], judges: Iterable[Judge] = ()) -> T:
        """Get `judges` ready, then do `work` on the loop. Look at `error` afterwards."""
        try:
            for judge in judges:
                self._prepare(judge)
        except BaseException:
            work.close()
            loop.wait(self._close())
            raise
        try:
            return loop.wait(self._main(work), self.progress.draw)
        except KeyboardInterrupt:
            self._abandoned = True
            loop.loop().call_soon_threadsafe(self._wind_down)
            raise
        finally:
            self.progress.close()

    async def _main(self, work: Coroutine[Any, Any, T]) -> T:
        self._task = asyncio.current_task()
        try:
            return await work
        except sqlite3.Error as error:
            raise self.store.fault(error) if self.store else error from None
        finally:
            await self._close()

    async def _close(self) -> None:
        for judge in self._prepared:
            await judge.close()
        if self.store:
            self.store.close()

    def _wind_down(self) -> None:
        self._stopped.set()
        if self._task:
            asyncio.get_running_loop().call_later(GRACE if self.store else 0, self._task.cancel)

    def _prepare(self, judge: Judge) -> None:
        if judge not in self._prepared:
            judge.prepare(self.settings.progress)
            self._prepared.append(judge)
            if self.store and judge.identity:
                self.store.note("judge", judge.name, digest(judge.identity).hex())

    def stop(self, error: BaseException) -> None:
        """Send nothing more. Calls in flight finish, and the other rows stay pending."""
        self.error = self.error or error
        self._stopped.set()

    def lane(self, judge: Judge) -> Lane:
        if judge not in self._lanes:
            self._lanes[judge] = Lane(judge, self.settings.concurrency)
        return self._lanes[judge]

    async def each(self, judge: Judge, count: int, work: Callable[[int], Awaitable[None]]) -> None:
        """Do `work(0)` to `work(count - 1)`, with as many workers as the judge can keep busy."""
        lane, order = self.lane(judge), np.arange(count)
        taken = workers = 0
        shuffled = False

        async def worker() -> None:
            nonlocal taken, workers, shuffled
            while taken < count:
                if self._abandoned:
                    raise asyncio.CancelledError
                if lane.failures >= START and not shuffled:
                    # The first rows may be at fault and not the judge: try others before giving up.
                    np.random.default_rng(0).shuffle(order[taken:])
                    shuffled = True
                # A few to spare, for the slots that throttled calls give up while they wait.
                while workers < min(lane.limit + lane.limit // 8, count):
                    workers += 1
                    group.create_task(worker())
                taken += 1
                await work(int(order[taken - 1]))
                if taken % 256 == 0:
                    await asyncio.sleep(0)  # cached rows never wait, and would hold the loop

        try:
            async with asyncio.TaskGroup() as group:
                workers = 1
                group.create_task(worker())
        except BaseExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if self._abandoned:
            await asyncio.Future()  # until `_wind_down` cancels it: other judges' calls go on

    async def write(self, judge: Judge, prompt: Prompt, sample: int = 0) -> str:
        """A chat judge's own words. Raises `Failure` if there are none."""
        reply = await self.reply(judge, prompt, sample)
        if reply.status != "ok":
            raise Failure(reply.status, reply.text)
        return reply.text

    async def reply(self, judge: Judge, prompt: Prompt, sample: int = 0, size: int = 1) -> Stored:
        """The stored reply, or a new one of about `size` verdicts. Raises `Failure` if none."""
        self.forecast.prompt = self.forecast.prompt or prompt
        key = self.key(judge, prompt, sample)
        if not (key and self.store):
            return await self._fetch(judge, prompt, size)
        while key in _in_flight and not self.dry:
            await _in_flight[key].wait()
        if (found := self.store.get(key)) and found.time >= self._since:
            self.forecast.cached += 1
            self.lane(judge).answered = True
            return found
        if self.dry:
            return await self._fetch(judge, prompt, size)
        _in_flight[key] = done = asyncio.Event()
        try:
            self.store.put(key, found := await self._fetch(judge, prompt, size))
            return found
        finally:
            del _in_flight[key]
            done.set()

    def key(self, judge: Judge, prompt: Prompt, sample: int) -> bytes | None:
        if not (self.store and judge.identity):
            return None
        if judge not in self._digests:
            self._digests[judge] = digest(judge.identity)
        return request_key(self._digests[judge], prompt, sample)

    async def _fetch(self, judge: Judge, prompt: Prompt, size: int) -> Stored:
        if self.settings.cache == "only":
            raise Failure("pending", 'No reply is stored, and cache="only" sends nothing.')
        cost, estimate = judge.estimate(prompt, size)
        if self.dry:
            self.forecast.calls += 1
            self.forecast.cost += math.nan if cost is None else cost
            self.forecast.charge += estimate
            self.forecast.judges[judge] = None
            raise Failure("pending", "Not sent yet.")
        try:
            reply = await self._attempts(judge, prompt, estimate)
        except (JudgeError, KeyboardInterrupt, SystemExit) as error:
            self.stop(error)
            raise _not_sent() from None
        self.progress.spent(reply.cost)
        return Stored(reply.text, reply.status, reply.cost, time.time())

    async def _attempts(self, judge: Judge, prompt: Prompt, estimate: float) -> Reply:
        lane = self.lane(judge)
        tried = dict.fromkeys(ATTEMPTS, 0)
        for attempt in itertools.count():
            async with lane:
                try:
                    return await self._send(judge, prompt, estimate)
                except Failure as failure:
                    if failure.status == "error":
                        self._count_error(lane, failure, DOOMED if not lane.answered else math.inf)
                    raise
                except Transient as fault:
                    lane.overloaded(fault.kind)
                    tried[fault.kind] += 1
                    self._judge_fault(lane, fault, tried[fault.kind])
                    pause = min(LONGEST_PAUSE, FIRST_PAUSE * 2**attempt) * _jitter.uniform(0.5, 1)
                    pause = pause if fault.wait is None else fault.wait + pause / 4
                    # The slot is kept, which slows the run while the server is in trouble; but
                    # after a 429 the lane has already shrunk, unless it has nothing left to give.
                    if fault.kind != "throttled" or lane.limit <= START:
                        pause = await self._pause(pause)
            await self._pause(pause)
        raise AssertionError

    def _judge_fault(self, lane: Lane, fault: Transient, tries: int) -> None:
        """Raise if this fault is the end of the row, or of the run."""
        resume = "Finished rows are stored, and the same call resumes."
        if fault.wait and fault.wait > LONGEST_WAIT:
            raise JudgeError(f"{fault}\nIt asks for a wait of {fault.wait:,.0f} s. {resume}")
        if fault.kind == "unreachable" and tries >= (ATTEMPTS[fault.kind] if lane.answered else 3):
            raise JudgeError(f"{fault}\nCheck that the server is up, and any base_url. {resume}")
        if tries >= ATTEMPTS[fault.kind]:
            failure = Failure("error", f"{fault} (tried {tries} times)")
            self._count_error(lane, failure, OUTAGE if lane.answered else DOOMED)
            raise failure from None

    def _count_error(self, lane: Lane, failure: Failure, limit: float) -> None:
        lane.failures += 1
        if lane.failures >= limit:
            message = f"The run stopped, as {lane.failures} calls in a row failed. The last: "
            self.stop(JudgeError(message + str(failure)))

    async def _pause(self, seconds: float) -> float:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), seconds)
        return 0

    async def _send(self, judge: Judge, prompt: Prompt, estimate: float) -> Reply:
        async with self._ceiling:
            reserve = await self._reserve(estimate)
            try:
                if self._stopped.is_set() or self._abandoned:
                    raise _not_sent()
                self._prepare(judge)
                lane, start = self.lane(judge), time.monotonic()
                position = lane.busy
                reply = await judge.send(prompt)
            finally:
                self._reserved -= reserve
        self._spent += reply.charge
        self._estimated += estimate
        lane.succeeded(time.monotonic() - start, position, reply.headroom)
        return reply

    async def _reserve(self, estimate: float) -> float:
        """Set aside a call's likely cost, scaled by how the estimates have fared so far."""
        while True:
            reserve = estimate * (self._spent / self._estimated if self._estimated else 1)
            if not reserve or self._spent + self._reserved + reserve <= self._cap:
                self._reserved += reserve
                return reserve
            if self._reserved < 1e-12 or self._stopped.is_set():
                raise CostLimitError(
                    f"The run stopped at ${self._spent:,.4f}, as another call would pass "
                    f"max_cost={self._cap:g}. Run it again, or with a higher max_cost, to go on "
                    "from the stored replies."
                )
            await asyncio.sleep(0.02)  # the calls in flight may turn out cheaper


def _not_sent() -> Failure:
    return Failure("pending", "The run stopped before this row.")
