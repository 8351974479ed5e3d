"""One run's replies: from the cache if it has them, else from the judge and into the cache."""

from __future__ import annotations

import asyncio
import concurrent.futures
import math
import sqlite3
import time
import weakref
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from judgekit.cache import Store, Stored, digest, request_key
from judgekit.criteria.prompts import retry_prompt
from judgekit.criteria.question import Prompt, Unreadable
from judgekit.criteria.thinking import first_object, without_thinking
from judgekit.errors import JudgeError
from judgekit.judges.base import MAX_IN_FLIGHT, Failure, Judge, Reply
from judgekit.judges.prices import BATCH_SHARE
from judgekit.run import loop
from judgekit.run.batches import Batches
from judgekit.run.budget import check_price
from judgekit.run.claims import claim
from judgekit.run.limit import START
from judgekit.run.progress import Progress
from judgekit.run.sender import Sender, not_sent
from judgekit.run.settings import Settings

T = TypeVar("T")
GRACE = 20  # seconds for which an interrupted run still stores the replies that it has paid for


@dataclass
class Forecast:
    """The calls that a dry run would have made."""

    calls: int = 0
    cached: int = 0
    cost: float = 0  # NaN if a price is unknown
    charge: float = 0
    prompt: Prompt | None = None
    judges: dict[Judge, None] = field(default_factory=dict)  # in the order of their first calls

    def add(self, judge: Judge, prompt: Prompt, size: int, share: float) -> None:
        cost, charge = judge.estimate(prompt, size)
        self.cost += math.nan if cost is None else cost * share
        self.charge += charge * share
        self.judges[judge] = None


class Completion(NamedTuple):
    value: Any
    cost: float  # USD, also if it was paid in an earlier run; NaN if the price is unknown


class Session:
    """Gets the replies of one run. A `dry` one answers from the cache and counts the rest.

    `failed` holds the requests that a batch has just come back without. The replies of the
    judges in `unrefreshed` stand even with cache="refresh".
    """

    def __init__(
        self,
        settings: Settings,
        *,
        dry: bool = False,
        title: str = "",
        failed: dict[bytes, Failure] | None = None,
        unrefreshed: Collection[Judge] = (),
    ) -> None:
        self.settings, self.dry = settings, dry
        self.store = Store() if settings.cache else None
        self.batches = Batches(self.store, failed or {}, settings.budget) if self.store else None
        self.forecast = Forecast()
        self.progress = Progress(title, shown=settings.progress and not dry)
        self.sender = Sender(settings, self.progress)
        self._since = min(time.time(), settings.began) if settings.cache == "refresh" else 0
        self._unrefreshed = unrefreshed
        self._prepared: list[Judge] = []
        self._storing = 0  # calls in flight whose replies will be stored
        self.abandoned = False  # after Ctrl-C, when nobody waits for the result
        self._workers: weakref.WeakSet[asyncio.Task[None]] = weakref.WeakSet()
        self.rubric_stored = True  # for saying why a reply is not

    @property
    def error(self) -> BaseException | None:
        """Why the run stopped early, leaving rows pending."""
        return self.sender.error

    @property
    def unstored(self) -> str:
        """Why the same call would start over; empty if it would resume."""
        unnamed = [judge.name for judge in self._prepared if not judge.identity]
        if not self.store:
            return "With cache=False nothing is stored, so the same call starts over."
        if unnamed and not self.settings.unstored:
            return (
                f"The replies of {unnamed[0]} are not stored, so the same call starts over. To "
                'have them stored, name it: jk.Model("my-judge:v1", function=...).'
            )
        return self.settings.unstored

    def run(self, work: Coroutine[Any, Any, T], judges: Iterable[Judge] = ()) -> T:
        """Get `judges` ready, then do `work` on the loop. Raises `error` if the run stops.

        `future` then has the result so far. Ctrl-C raises at once, and it gets that if `unstored`.
        """
        try:
            for judge in judges:
                self.prepare(judge)
        except BaseException:
            work.close()
            loop.wait(self._close())
            raise
        self.future: concurrent.futures.Future[Any] = loop.start(self._main(work))
        try:
            while not concurrent.futures.wait([self.future], timeout=0.2).done:
                self.progress.draw()
            result = self.future.result()
        except KeyboardInterrupt as interrupt:
            self.abandoned, self.sender.error = True, interrupt
            loop.loop().call_soon_threadsafe(self._wind_down)
            raise
        finally:
            self.progress.close()
        if self.error:
            raise self.error
        return result

    def prepare(self, judge: Judge) -> None:
        if judge in self._prepared:
            return
        check_price(judge, self.settings.budget)
        judge.prepare(self.settings.progress)
        self._prepared.append(judge)
        if self.store and judge.identity:
            self.store.try_note("judge", judge.name, digest(judge.identity).hex())

    async def _main(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            result = await work
            if self.batches and not self.error:
                try:
                    await self.batches.submit()
                except JudgeError as error:
                    self.sender.stop(error)
            if isinstance(self.error, JudgeError):
                advice = self.unstored or "The same call resumes from the stored replies."
                self.error.args = (f"{self.error}\n{advice}",)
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
        grace, later = GRACE if self._storing else 0, asyncio.get_running_loop().call_later
        for worker in self._workers:
            later(grace, worker.cancel)
        # With its workers gone, a job soon has the frame so far. Other work is just ended.
        later(grace + GRACE * bool(self.unstored and self._workers), self.future.cancel)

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
            # Some to spare, as the limit rises only while calls wait for it.
            wanted = limit.size + limit.size // 4 + min(state.resting, MAX_IN_FLIGHT)
            wanted += limit.size < limit.ceiling
            while taken < count and workers < min(wanted, count) and not self.abandoned:
                workers += 1
                self._workers.add(group.create_task(worker()))

        limit.on_change.append(hire)
        try:
            async with loop.task_group() as group:
                hire()
        finally:
            limit.on_change.remove(hire)

    def complete_all(
        self, judge: Judge, prompts: Sequence[Prompt], **options: Any
    ) -> list[Completion | Failure]:
        """`complete` for each prompt, side by side. It blocks."""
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
        key, kept = self.key(judge.identity, prompt, sample), self.settings.kept
        if kept and (judge, prompt, sample) in kept:
            return kept[judge, prompt, sample]

        async def send() -> Stored:
            batched = batch and judge.batch_api
            if self.settings.cache != "only":
                if key and self.batches:
                    self.batches.check(key)
                if self.dry:
                    self.forecast.add(judge, prompt, size, BATCH_SHARE if batched else 1)
            self.admit(lambda: self._why_missing(judge, prompt, sample))
            self.prepare(judge)
            if batched and key and self.batches:
                raise self.batches.queue(judge, key, prompt)
            reply = await self._send(judge, prompt, key)
            return Stored(reply.text, reply.status, reply.cost, time.time())

        reply = await self.cached(key, send, 0 if judge in self._unrefreshed else self._since)
        self.sender.state(judge).works = True
        if kept is not None and not key:
            kept[judge, prompt, sample] = reply
        return reply

    async def _send(self, judge: Judge, prompt: Prompt, key: bytes | None) -> Reply:
        """A live reply. A try that was cut off is on record until then, as it is paid for."""
        if not (key and self.batches):
            return await self.sender.send(judge, prompt, None, lambda cut: None)
        cut, remember = self.batches.records.cut(key), partial(self.batches.records.set_cut, key)
        reply = await self.sender.send(judge, prompt, cut, remember)
        remember(None)
        return reply

    def key(self, identity: str | None, prompt: Prompt, sample: int) -> bytes | None:
        """Where a call's reply is stored; None if it is not."""
        return request_key(digest(identity), prompt, sample) if identity and self.store else None

    async def cached(
        self, key: bytes | None, call: Callable[[], Awaitable[Stored]], since: float = 0
    ) -> Stored:
        """The reply stored under `key` since that time, or else `call`'s, which must `admit`."""
        if not (key and self.store):
            return await self._call(call)
        if (found := self.store.get(key)) and found.time >= since:
            self.forecast.cached += 1
            return found
        if self.dry or self.error or self.settings.cache == "only":
            return await call()
        try:
            if self.store.read_only:
                raise PermissionError('it is read-only, which suits only cache="only"')
            async with claim(self.store.path.with_name("claims.lock"), key, self.sender.stopped):
                if not ((found := self.store.get(key)) and found.time >= since):
                    found, self._storing = None, self._storing + 1
                    try:
                        self.store.put(key, found := await self._call(call))
                    finally:
                        self._storing -= 1
        except (OSError, sqlite3.Error) as error:
            self.sender.stop(self.store.fault(error))
        if found and found.time >= since:
            return found
        raise not_sent()

    async def _call(self, call: Callable[[], Awaitable[Stored]]) -> Stored:
        try:
            return await call()
        except (JudgeError, KeyboardInterrupt, SystemExit) as error:
            self.sender.stop(error)
            raise not_sent() from None

    def admit(self, why_missing: Callable[[], str]) -> None:
        """Count a call that the cache cannot answer. Raises `Failure` unless it is to be made."""
        if self.settings.cache == "only":
            raise Failure("pending", f'{why_missing()} With cache="only", nothing is sent.')
        self.forecast.calls += 1
        if self.dry or self.error:
            raise not_sent()

    def _why_missing(self, judge: Judge, prompt: Prompt, sample: int) -> str:
        assert self.store
        if not judge.identity:
            return f"No reply of {judge.name} is stored, as it has no name."
        key = request_key(digest(judge.identity), prompt, sample)
        if self.batches and self.batches.records.held(key):
            return "It is in a batch that has not been collected."
        known = [bytes.fromhex(text) for text in self.store.notes("judge", judge.name)]
        if not known:
            return f"No reply of {judge.name} is stored in {self.store.path.parent}."
        stored = any(self.store.get(request_key(other, prompt, sample)) for other in known)
        if stored or digest(judge.identity) not in known:
            return (
                f"The stored replies of {judge.name} are from another endpoint (base_url, or its "
                "environment variable) or other options."
            )
        if not self.rubric_stored:
            return "No reply is stored for these criteria: they are new, or have changed."
        if sample and self.store.get(request_key(digest(judge.identity), prompt, 0)):
            return "Fewer samples are stored for this row than were asked for."
        return "No reply is stored for this row: it is new or has changed, or its call failed."
