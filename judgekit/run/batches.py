"""Submits requests to a provider's batch API, and collects their replies.

A batch is billed too late to be stopped, so it is submitted only if it fits the budget with every
reply at its token limit. Where that or the provider's queue leaves no room for all requests, the
rest wait in the cache behind the part that went, and the call that collects it submits the next.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from judgekit.cache import Store, Stored
from judgekit.criteria.question import Prompt
from judgekit.errors import CostLimitError, JudgeError
from judgekit.judges.base import MALFORMED, BatchApi, Failure, Judge, QueueFull, Reply, Transient
from judgekit.judges.prices import BATCH_SHARE, Tokens
from judgekit.run.batch_records import UNCONFIRMED, Batch, BatchRecords, owner, unconfirmed
from judgekit.run.budget import Budget
from judgekit.run.limit import backoff
from judgekit.run.sender import Cut, more_room, with_advice

T = TypeVar("T")
ATTEMPTS = 4
CLOCK_SKEW = 120  # seconds by which the provider's clock may lag ours
KEPT = 29 * 86400  # seconds after which a provider may have forgotten a batch
QUEUE_KNOWN = 2 * 86400  # seconds for which a queue's size is believed
LEAST_LIMIT = 1024  # tokens; the budget lowers no reply's limit below this


class Batches:
    def __init__(self, store: Store, failed: dict[bytes, Failure], budget: Budget) -> None:
        self.store, self.failed, self.budget = store, failed, budget
        self.records = BatchRecords(store)
        self._any = store.db.execute("SELECT 1 FROM batched").fetchone() is not None
        self._queued: dict[Judge, dict[bytes, Prompt]] = {}

    def check(self, key: bytes) -> None:
        """Raise `Failure` if a batch holds this request, or has just failed it."""
        if key in self.failed:
            raise Failure(self.failed[key].status, str(self.failed[key]))
        if self._any and self.records.held(key):
            raise _waiting()

    def queue(self, judge: Judge, key: bytes, prompt: Prompt) -> Failure:
        self._queued.setdefault(judge, {})[key] = prompt
        return _waiting()

    async def submit(self) -> None:
        """Submit the queued requests. Judges share the budget by what they are likely to cost."""
        left, spent = self.budget.left, self.budget.spent
        likely = {
            judge: sum(judge.estimate(prompt, 1)[1] for prompt in prompts.values())
            for judge, prompts in self._queued.items()
        }
        for judge, prompts in self._queued.items():
            funds = left * likely[judge] / sum(likely.values()) if likely[judge] else math.inf
            async with self.records.alone():
                for key in list(prompts):  # another kernel may have submitted some meanwhile
                    if self.records.held(key) or self.store.get(key):
                        del prompts[key]
                await self._submit_parts(judge, prompts, funds, spent)

    async def _submit_parts(
        self, judge: Judge, waiting: dict[bytes, Prompt], funds: float, spent: float
    ) -> None:
        """Submit what fits `funds` and the queue, and leave the rest behind the last batch."""
        limit = _affordable_limit(judge, waiting.values(), funds)
        for key, prompt in waiting.items():
            cut = self.records.cut(key)
            waiting[key] = prompt._replace(limit=more_room(judge, cut.room) if cut else limit)
        while waiting and (lines := self._next_part(judge, waiting, funds)):
            prompts = [waiting[key] for key in lines]
            batch = Batch(judge, len(lines), sum(map(_tokens, prompts)), limit, spent)
            try:
                await self._submit(batch, lines)
            except QueueFull as full:
                if len(lines) == 1 and not self.records.open(judge):
                    raise JudgeError(f"The batch was not accepted. {full}") from None
                self._shrink_queue(batch, full)
                continue
            most = sum(map(judge.most, prompts)) * BATCH_SHARE
            self.budget.spend(most)
            funds -= most
            waiting = {key: prompt for key, prompt in waiting.items() if key not in lines}
        if waiting and not self.records.wait_behind(judge, waiting):
            cause = f"A request for the batch could pass max_cost={self.budget.cap:g}."
            raise CostLimitError(f"{cause} Raise max_cost to go on.")

    def _next_part(
        self, judge: Judge, waiting: dict[bytes, Prompt], funds: float
    ) -> dict[bytes, bytes]:
        """The lines of the first requests that fit one batch, the funds and the queue."""
        api, size = _api(judge), 0
        learnt, room = self.records.read("queue", owner(judge).hex(), (0, 0))
        room = room if time.time() - learnt < QUEUE_KNOWN else math.inf
        ahead = [batch.tokens for batch in self.records.open(judge)]
        room -= sum(ahead)
        lines: dict[bytes, bytes] = {}
        for key, prompt in waiting.items():
            line = api.line(key.hex(), prompt)
            funds -= judge.most(prompt) * BATCH_SHARE
            room, size = room - _tokens(prompt), size + len(line) + 1
            full = len(lines) >= api.max_requests or size > api.max_bytes
            if funds < 0 or (room < 0 and (lines or ahead)) or (full and lines):
                break
            lines[key] = line
        return lines

    async def _submit(self, batch: Batch, lines: dict[bytes, bytes]) -> None:
        api, asked = _api(batch.judge), False
        if not api.keeps_token:
            # Without this list, a batch that is not ours still shows by its results.
            with contextlib.suppress(Transient, Failure, JudgeError, *MALFORMED):
                batch.others = [b.id for b in await api.recent() if b.requests == batch.size]
        # Recorded before it is sent: if the answer is lost, the batch is looked for, not repeated.
        self.records.save(batch, lines)

        async def attempt() -> None:
            nonlocal asked
            if asked and await self._confirm(batch):
                return
            asked = True
            try:
                self.records.rename(batch, await api.create(list(lines.values()), batch.name[1:]))
            except QueueFull:
                self.records.forget(batch)
                raise
            except (Failure, JudgeError) as refusal:
                self.records.forget(batch)
                raise JudgeError(f"The batch was not accepted. {refusal}") from None

        await _retrying(attempt)

    async def _confirm(self, batch: Batch) -> bool:
        """Whether the provider did get an unconfirmed batch, which then takes its id."""
        api = _api(batch.judge)
        for found in sorted(await api.recent(), key=lambda found: abs(found.time - batch.time)):
            alike = found.requests == batch.size and found.time > batch.time - CLOCK_SKEW
            ours = found.token == batch.name[1:] if api.keeps_token else alike
            if ours and found.id not in batch.others and not self.store.notes("batch", found.id):
                self.records.rename(batch, found.id)
                return True
        return False

    async def collect(self, judge: Judge) -> None:
        """Store the replies of every batch that has ended. What has none goes into `failed`."""
        async with self.records.alone():
            for batch in self.records.open(judge):
                await self._collect(batch)

    async def _collect(self, batch: Batch) -> None:
        api, records = _api(batch.judge), self.records
        if batch.name.startswith(UNCONFIRMED) and not await _retrying(self._confirm, batch):
            records.forget(batch)
            return
        keys = records.keys(batch.name)
        try:
            results = await _results(batch, keys)
        except QueueFull as full:
            self._shrink_queue(batch, full)
            with records.transaction():
                waiting = keys + records.keys(batch.behind)
                records.forget(batch)
                if not records.wait_behind(batch.judge, waiting) and batch.size == 1:
                    self.failed[keys[0]] = Failure("error", f"Its batch failed: {full}")
        else:
            if results is None:
                return
            if results and not api.keeps_token and not any(key.hex() in results for key in keys):
                # It was taken for ours by its size and time, and is someone else's. Its id stays
                # noted as taken, so it is not found again.
                records.rename(batch, unconfirmed())
                await self._collect(batch)
                return
            with records.transaction():
                self._store(batch, keys, results)
                records.forget(batch)
        await api.clean_up(batch.name)

    def _store(self, batch: Batch, keys: list[bytes], results: dict[str, Reply | Failure]) -> None:
        unfinished, bill = bool(self.records.keys(batch.behind)), 0.0
        for key in keys:
            result = results.get(key.hex()) or Failure("error", "Its batch has no result for it.")
            bill += result.charge
            if isinstance(result, Failure):
                self.failed[key] = result
                continue
            cut = self.records.cut(key)
            limit, paid = (more_room(batch.judge, cut.room), cut.cost) if cut else (batch.limit, 0)
            cost = None if result.cost is None or paid is None else result.cost + paid
            if result.at_limit and limit and more_room(batch.judge, limit):
                self.records.set_cut(key, Cut(limit, cost))
                unfinished = True
            else:
                text = with_advice(result, limit).text
                self.store.put(key, Stored(text, result.status, cost, time.time()))
                self.records.set_cut(key, None)
        if unfinished:  # all parts of a job share one cap, though each has a call of its own
            self.budget.spend(bill + max(batch.spent - self.budget.spent, 0))

    def _shrink_queue(self, refused: Batch, full: QueueFull) -> None:
        """Go by the size that the provider states, unless this batch seemed to be within it."""
        stated = 0.8 * (full.limit or math.inf)
        tokens = stated if stated < refused.tokens else refused.tokens / 2
        self.records.write("queue", owner(refused.judge).hex(), (time.time(), tokens))


def _waiting() -> Failure:
    cause = "It is in a batch, or waits for one. The same call collects a batch within 24 hours."
    return Failure("pending", cause)


def _api(judge: Judge) -> BatchApi:
    assert judge.batch_api
    return judge.batch_api


def _tokens(prompt: Prompt) -> int:
    return Tokens.guess(prompt, 1).input


def _affordable_limit(judge: Judge, prompts: Iterable[Prompt], funds: float) -> int | None:
    """The highest token limit, up to the judge's own, at which all replies fit `funds`."""
    own = judge.token_limit
    if own is None or own <= LEAST_LIMIT or funds == math.inf:
        return own
    low = high = 0.0
    for prompt in prompts:
        low += judge.most(prompt._replace(limit=LEAST_LIMIT)) * BATCH_SHARE
        high += judge.most(prompt._replace(limit=own)) * BATCH_SHARE
    if high <= funds or high == low:
        return own
    return LEAST_LIMIT + max(0, int((own - LEAST_LIMIT) * (funds - low) / (high - low)) - 1)


async def _results(batch: Batch, keys: list[bytes]) -> dict[str, Reply | Failure] | None:
    try:
        return await _retrying(_api(batch.judge).results, batch.name)
    except Failure as failure:
        return dict.fromkeys(map(bytes.hex, keys), failure)
    except JudgeError as error:
        if time.time() - batch.time < KEPT:
            advice = "Try again later, or give it up with jk.cache.forget_batches()."
            raise JudgeError(f"Cannot collect the batch {batch.name}. {error} {advice}") from None
    gone = Failure("error", "The provider no longer has its batch.")
    return dict.fromkeys(map(bytes.hex, keys), gone)


async def _retrying(call: Callable[..., Awaitable[T]], *args: object) -> T:
    for tries in range(1, ATTEMPTS + 1):
        try:
            return await call(*args)
        except Transient as fault:
            cause, wait = str(fault), fault.wait
        except MALFORMED as error:
            cause, wait = f"The batch API's answer could not be read: {error!r:.100}", None
        await asyncio.sleep(min(60, backoff(tries, wait)))
    raise JudgeError(cause)
