"""One run's replies: from the cache if it has them, else from the judge and into the cache."""

from __future__ import annotations

import asyncio
import math
import sqlite3
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from judgekit.cache import Store, Stored, digest, request_key
from judgekit.criteria.prompts import retry_prompt
from judgekit.criteria.question import Prompt, Unreadable
from judgekit.criteria.thinking import first_object, without_thinking
from judgekit.errors import JudgeError
from judgekit.judges.base import Failure, Judge
from judgekit.run import loop
from judgekit.run.batches import Batches
from judgekit.run.limit import START
from judgekit.run.progress import Progress
from judgekit.run.sender import Sender, not_sent
from judgekit.run.settings import Settings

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


class Completion(NamedTuple):
    value: Any
    cost: float  # USD, also if it was paid in an earlier run; NaN if the price is unknown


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
        self.batches = self.store and Batches(self.store, failed or {}, settings.budget)
        self.forecast = Forecast()
        self.progress = Progress(title, shown=settings.progress and not dry)
        self.sender = Sender(settings, self.progress)
        self._since = min(time.time(), settings.began) if settings.cache == "refresh" else 0
        self._prepared: list[Judge] = []
        self._keys: set[bytes] = set()  # of the calls in flight whose replies will be stored
        self.abandoned = False  # after Ctrl-C, when nobody waits for the result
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
            self.abandoned, self.sender.error = True, interrupt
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
        self.sender.stop(KeyboardInterrupt())
        if self._task:
            asyncio.get_running_loop().call_later(GRACE if self._keys else 0, self._task.cancel)

    async def each(self, judge: Judge, count: int, work: Callable[[int], Awaitable[None]]) -> None:
        """Do `work(0)` to `work(count - 1)`, with as many workers as the judge can keep busy."""
        state, order = self.sender.state(judge), np.arange(count)
        taken, workers, shuffled = 0, 0, False
        state.unfinished += count
        limit = state.limit

        async def worker() -> None:
            nonlocal taken, shuffled
            while taken < count and not self.abandoned:
                if (state.failures >= START or limit.down_since is not None) and not shuffled:
                    # The first rows may be at fault and not the judge: try others before giving up.
                    np.random.default_rng(0).shuffle(order[taken:])
                    shuffled = True
                taken += 1
                await work(order.item(taken - 1))
                state.unfinished -= 1
                if taken % 256 == 0:
                    await asyncio.sleep(0)  # cached rows never wait, and would hold the loop

        def hire() -> None:
            nonlocal workers
            # Some to spare, for the slots that calls give up while they wait to be tried again.
            wanted = min(limit.size + 8, limit.ceiling) * 3 // 2 if limit.down_since is None else 32
            while taken < count and workers < min(wanted, count):
                workers += 1
                group.create_task(worker())

        limit.on_resize.append(hire)
        try:
            async with loop.task_group() as group:
                hire()
        finally:
            limit.on_resize.remove(hire)

    def complete_all(
        self, judge: Judge, prompts: Sequence[Prompt], **options: Any
    ) -> list[Completion | Failure]:
        """`complete` for each prompt, side by side. It blocks, and raises if the run stops."""
        results: dict[int, Completion | Failure] = {}

        async def work(row: int) -> None:
            try:
                results[row] = await self.complete(judge, prompts[row], **options)
            except Failure as failure:
                results[row] = failure
                self.progress.failed += 1
            self.progress.done += 1

        self.progress.total = len(prompts)
        self.run(self.each(judge, len(prompts), work))
        if self.error:
            raise self.error
        return [results[row] for row in range(len(prompts))]

    async def complete(
        self,
        judge: Judge,
        prompt: Prompt,
        *,
        sample: int = 0,
        size: int = 1,
        read: Callable[[Any], Any] = lambda value: value,
    ) -> Completion:
        """A chat model's own words, without its thinking. Raises `Failure` if there are none.

        With a `prompt.schema` they are a JSON object, or {} if the reply holds none. `read` makes
        the value of them; if it raises `Unreadable`, the model is told why and asked once more.
        `size` is the reply's likely length, in verdicts of about 150 tokens.
        """
        cost = 0.0
        for _ in range(2):
            reply = await self.reply(judge, prompt, sample, size)
            cost += math.nan if reply.cost is None else reply.cost
            if reply.status != "ok":
                raise Failure(reply.status, reply.text)
            try:
                words = first_object(reply.text) if prompt.schema else without_thinking(reply.text)
                return Completion(read(words), cost)
            except Unreadable as problem:
                cause = f"{problem} It was: {reply.text[:300]!r}"
                prompt = retry_prompt(prompt, reply.text, str(problem))
        raise Failure("unreadable", cause)

    async def reply(
        self, judge: Judge, prompt: Prompt, sample: int = 0, size: int = 1, batch: bool = False
    ) -> Stored:
        """The stored reply, or a new one of about `size` verdicts. Raises `Failure` if none."""
        self.forecast.prompt = self.forecast.prompt or prompt
        key = self.key(judge.identity, prompt, sample)

        async def send() -> Stored:
            if key and self.batches:
                self.batches.check(key)
                if batch and judge.batch_api:
                    estimate = self._count(judge, prompt, size, discount=0.5)
                    raise self.batches.queue(judge, key, prompt, estimate)
            self._count(judge, prompt, size)
            reply = await self.sender.send(judge, prompt)
            return Stored(reply.text, reply.status, reply.cost, time.time())

        reply = await self.cached(key, send)
        self.sender.state(judge).works = True
        if self.dry and reply.time >= self.settings.began:
            self.forecast.spent += reply.cost or judge.estimate(prompt, size)[1]
        return reply

    def key(self, identity: str | None, prompt: Prompt, sample: int) -> bytes | None:
        """Where a call's reply is stored; None if it is not."""
        return request_key(digest(identity), prompt, sample) if identity and self.store else None

    async def cached(self, key: bytes | None, call: Callable[[], Awaitable[Stored]]) -> Stored:
        """The reply stored under `key`, or else `call`'s, which starts with `admit`."""
        if not (key and self.store):
            return await self._call(call)
        while key in _in_flight and not self.dry:
            await _in_flight[key].wait()
        if (found := self.store.get(key)) and found.time >= self._since:
            self.forecast.cached += 1
            return found
        if self.dry:
            return await call()
        _in_flight[key] = done = asyncio.Event()
        self._keys.add(key)
        try:
            self.store.put(key, found := await self._call(call))
            return found
        finally:
            self._keys.remove(key)
            done.set()
            del _in_flight[key]

    async def _call(self, call: Callable[[], Awaitable[Stored]]) -> Stored:
        try:
            return await call()
        except (JudgeError, KeyboardInterrupt, SystemExit) as error:
            self.sender.stop(error)
            raise not_sent() from None

    def admit(self) -> None:
        """Count a call that the cache cannot answer. Raises `Failure` unless it is to be made."""
        if self.settings.cache == "only":
            raise Failure("pending", 'No reply is stored, and cache="only" sends nothing.')
        self.forecast.calls += 1
        if self.dry or self.error:
            raise not_sent()

    def _count(self, judge: Judge, prompt: Prompt, size: int, discount: float = 1) -> float:
        """Admit a call to a judge, and give its estimated charge."""
        cost, charge = judge.estimate(prompt, size)
        if self.dry and self.settings.cache != "only":
            self.forecast.cost += math.nan if cost is None else cost * discount
            self.forecast.charge += charge * discount
            self.forecast.judges[judge] = None
        self.admit()
        self.prepare(judge)
        return charge * discount
