"""One run's replies: from the cache if it has them, else from the judge and into the cache."""

from __future__ import annotations

import asyncio
import math
import sqlite3
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from judgekit.criteria.question import Prompt
from judgekit.judges.base import Failure, Judge
from judgekit.run import loop
from judgekit.run.batches import Batches
from judgekit.run.lane import START
from judgekit.run.progress import Progress
from judgekit.run.sender import Sender
from judgekit.run.settings import Settings
from judgekit.run.store import Store, Stored, digest, request_key

T = TypeVar("T")
GRACE = 20  # seconds for which an interrupted run still stores the replies that it has paid for

_in_flight: dict[bytes, asyncio.Event] = {}  # by key, across runs; used only on the loop


@dataclass
class Forecast:
    """The calls that a dry run would have made."""

    calls: int = 0
    cached: int = 0
    cost: float = 0  # NaN if a price is unknown
    charge: float = 0
    spent: float = 0  # on cached replies since `Settings.began`
    prompt: Prompt | None = None
    judges: dict[Judge, None] = field(default_factory=dict)


class Session:
    """Gets the replies of one run. A `dry` one answers from the cache and counts the rest.

    `failed` holds the requests that a batch has just come back without.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        dry: bool = False,
        title: str = "",
        failed: dict[bytes, Failure] | None = None,
    ) -> None:
        self.settings, self.dry = settings, dry
        self.store = Store() if settings.cache else None
        self.batches = self.store and Batches(self.store, failed or {})
        self.sender = Sender(settings)
        self.forecast = Forecast()
        self.progress = Progress(title, shown=settings.progress and not dry)
        self._since = min(time.time(), settings.began) if settings.cache == "refresh" else 0
        self._prepared: list[Judge] = []
        self._abandoned = False
        self._task: asyncio.Task[Any] | None = None

    @property
    def error(self) -> BaseException | None:
        """Why the run stopped early, leaving rows pending."""
        return self.sender.error

    def run(self, work: Coroutine[Any, Any, T], judges: Iterable[Judge] = ()) -> T:
        """Get `judges` ready, then do `work` on the loop. Look at `error` afterwards."""
        try:
            for judge in judges:
                self.prepare(judge)
        except BaseException:
            work.close()
            loop.wait(self._close())
            raise
        try:
            return loop.wait(self._main(work), self.progress.draw)
        except KeyboardInterrupt as interrupt:
            self._abandoned, self.sender.error = True, interrupt
            loop.loop().call_soon_threadsafe(self._wind_down)
            raise
        finally:
            self.progress.close()

    def prepare(self, judge: Judge) -> None:
        if judge not in self._prepared:
            judge.prepare(self.settings.progress)
            self._prepared.append(judge)
            if self.store and judge.identity:
                self.store.note("judge", judge.name, digest(judge.identity).hex())

    async def _main(self, work: Coroutine[Any, Any, T]) -> T:
        self._task = asyncio.current_task()
        try:
            result = await work
            if self.batches and not self.error:
                await self.batches.submit()
            return result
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
        self.sender.stopped.set()
        if self._task:
            stored = self.store and any(judge.identity for judge in self._prepared)
            asyncio.get_running_loop().call_later(GRACE if stored else 0, self._task.cancel)

    async def each(self, judge: Judge, count: int, work: Callable[[int], Awaitable[None]]) -> None:
        """Do `work(0)` to `work(count - 1)`, with as many workers as the judge can keep busy."""
        lane, order = self.sender.lane(judge), np.arange(count)
        taken, workers, shuffled = 0, 1, False

        async def worker() -> None:
            nonlocal taken, workers, shuffled
            while taken < count and not self._abandoned:
                if lane.failures >= START and not shuffled:
                    # The first rows may be at fault and not the judge: try others before giving up.
                    np.random.default_rng(0).shuffle(order[taken:])
                    shuffled = True
                # A few to spare, for the slots that throttled calls give up while they wait.
                while workers < min(lane.limit + lane.limit // 8, count):
                    workers += 1
                    group.create_task(worker())
                taken += 1
                await work(order.item(taken - 1))
                if taken % 256 == 0:
                    await asyncio.sleep(0)  # cached rows never wait, and would hold the loop

        async with loop.task_group() as group:
            group.create_task(worker())

    async def write(self, judge: Judge, prompt: Prompt, sample: int = 0) -> str:
        """A chat judge's own words, never by batch. Raises `Failure` if there are none."""
        reply = await self.reply(judge, prompt, sample)
        if reply.status != "ok":
            raise Failure(reply.status, reply.text)
        return reply.text

    async def reply(
        self, judge: Judge, prompt: Prompt, sample: int = 0, size: int = 1, batch: bool = False
    ) -> Stored:
        """The stored reply, or a new one of about `size` verdicts. Raises `Failure` if none."""
        self.forecast.prompt = self.forecast.prompt or prompt
        if not (self.store and self.batches and judge.identity):
            return await self._fetch(judge, prompt, size)
        key = request_key(digest(judge.identity), prompt, sample)
        while key in _in_flight and not self.dry:
            await _in_flight[key].wait()
        if (found := self.store.get(key)) and found.time >= self._since:
            self.forecast.cached += 1
            if found.time >= self.settings.began:
                self.forecast.spent += found.cost or judge.estimate(prompt, size)[1]
            self.sender.lane(judge).answered = True
            return found
        self.batches.check(key)
        if batch and judge.batch_api:
            self.sender.commit(self._count(judge, prompt, size, discount=0.5))
            raise self.batches.queue(judge, key, prompt)
        if self.dry:
            return await self._fetch(judge, prompt, size)
        _in_flight[key] = done = asyncio.Event()
        try:
            self.store.put(key, found := await self._fetch(judge, prompt, size))
            return found
        finally:
            done.set()
            del _in_flight[key]

    async def _fetch(self, judge: Judge, prompt: Prompt, size: int) -> Stored:
        estimate = self._count(judge, prompt, size)
        reply = await self.sender.send(judge, prompt, estimate)
        self.progress.spent(reply.cost)
        return Stored(reply.text, reply.status, reply.cost, time.time())

    def _count(self, judge: Judge, prompt: Prompt, size: int, discount: float = 1) -> float:
        """Add a call to the forecast, and raise `Failure` unless this run is to make it."""
        if self.settings.cache == "only":
            raise Failure("pending", 'No reply is stored, and cache="only" sends nothing.')
        cost, charge = judge.estimate(prompt, size)
        self.forecast.calls += 1
        self.forecast.cost += math.nan if cost is None else cost * discount
        self.forecast.charge += charge * discount
        if self.dry:
            self.forecast.judges[judge] = None
            raise Failure("pending", "Not sent yet.")
        self.prepare(judge)
        return charge * discount
