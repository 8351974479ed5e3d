"""Requests that wait in a provider's batch. The cache records them, so none is submitted twice."""

from __future__ import annotations

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from typing import TypeVar

import filelock

from judgekit.cache import Store, Stored, digest
from judgekit.criteria.question import Prompt
from judgekit.errors import JudgeError
from judgekit.judges.base import BatchApi, Failure, Judge, Transient
from judgekit.run.budget import RESUME
from judgekit.run.sender import backoff

T = TypeVar("T")
UNCONFIRMED = "?"  # starts the name of a batch whose submission has had no answer yet
ATTEMPTS = 4
CLOCK_SKEW = 120  # seconds by which the provider's clock may lag ours
KEPT = 29 * 86400  # seconds after which a provider may have forgotten a batch


class Batches:
    def __init__(self, store: Store, failed: dict[bytes, Failure]) -> None:
        self.store, self.db, self.failed = store, store.db, failed
        self._any = self.db.execute("SELECT 1 FROM batched").fetchone() is not None
        self._queued: dict[Judge, dict[bytes, Prompt]] = {}

    def check(self, key: bytes) -> None:
        """Raise `Failure` if a batch holds this request, or has just failed it."""
        if key in self.failed:
            raise Failure(self.failed[key].status, str(self.failed[key]))
        if self._any and self._held(key):
            raise _waiting()

    def queue(self, judge: Judge, key: bytes, prompt: Prompt) -> Failure:
        self._queued.setdefault(judge, {})[key] = prompt
        return _waiting()

    def open(self, judge: Judge) -> list[tuple[str, float, int]]:
        """A judge's batches that have not been collected: each one's name, time and size."""
        query = "SELECT batch, min(time), count(*) FROM batched WHERE judge = ? GROUP BY batch"
        return self.db.execute(query, (digest(judge.identity or ""),)).fetchall()

    async def submit(self) -> None:
        for judge, prompts in self._queued.items():
            assert judge.batch_api
            async with self._alone():
                # Another kernel may have submitted some since they were queued.
                new = {k: p for k, p in prompts.items() if not (self._held(k) or self.store.get(k))}
                for lines in _split(judge.batch_api, new):
                    await self._submit(judge, judge.batch_api, lines)

    async def _submit(self, judge: Judge, api: BatchApi, lines: dict[bytes, bytes]) -> None:
        # Recorded before it is sent: if the answer is lost, the batch is looked for, not repeated.
        name, now = UNCONFIRMED + uuid.uuid4().hex, time.time()
        owner, asked = digest(judge.identity or ""), False
        with self._transaction():
            rows = ((key, owner, name, now) for key in lines)
            self.db.executemany("INSERT INTO batched VALUES (?, ?, ?, ?)", rows)

        async def attempt() -> None:
            nonlocal asked
            if asked and await self._find(api, name, now, len(lines)):
                return
            asked = True
            try:
                self._rename(name, await api.create(list(lines.values()), name[1:]))
            except (Failure, JudgeError) as refusal:
                self._forget(name)
                raise JudgeError(f"The batch was not accepted. {refusal}") from None

        await _retrying(attempt)

    async def collect(self, judge: Judge) -> None:
        """Store the replies of every batch that has ended. What has none goes into `failed`."""
        api = judge.batch_api
        assert api
        async with self._alone():
            for name, since, size in self.open(judge):
                batch: str | None = name
                if name.startswith(UNCONFIRMED):
                    batch = await _retrying(partial(self._find, api, name, since, size))
                if batch is None:
                    self._forget(name)
                else:
                    await self._collect(api, batch, since)

    async def _collect(self, api: BatchApi, batch: str, since: float) -> None:
        rest = Failure("error", "Its batch ended with no result for it.")
        try:
            results = await _retrying(partial(api.results, batch))
        except Failure as failure:
            results, rest = {}, failure
        except JudgeError as error:
            if time.time() - since < KEPT:
                advice = "To give it up, call jk.cache.forget_batches()."
                raise JudgeError(f"Cannot collect the batch {batch}. {error} {advice}") from None
            results, rest = {}, Failure("error", "The provider no longer has its batch.")
        if results is None:
            return
        query = "SELECT key FROM batched WHERE batch = ?"
        keys = {key.hex(): key for (key,) in self.db.execute(query, (batch,))}
        replies = {}
        for custom_id, result in results.items():
            if (key := keys.pop(custom_id, None)) and isinstance(result, Failure):
                self.failed[key] = result
            elif key and not isinstance(result, Failure):
                replies[key] = Stored(result.text, result.status, result.cost, time.time())
        self.failed |= dict.fromkeys(keys.values(), rest)
        with self._transaction():
            for key, reply in replies.items():
                self.store.put(key, reply)
            self._forget(batch)

    async def _find(self, api: BatchApi, name: str, since: float, size: int) -> str | None:
        """The id of an unconfirmed batch, if the provider did get it."""
        for batch in sorted(await api.recent(), key=lambda batch: abs(batch.time - since)):
            alike = batch.requests == size and batch.time > since - CLOCK_SKEW
            ours = alike if batch.token is None else batch.token == name[1:]
            if ours and not self.store.notes("batch", batch.id):
                self._rename(name, batch.id)
                return batch.id
        return None

    def _held(self, key: bytes) -> bool:
        return self.db.execute("SELECT 1 FROM batched WHERE key = ?", (key,)).fetchone() is not None

    def _rename(self, name: str, batch: str) -> None:
        with self._transaction():
            self.db.execute("UPDATE batched SET batch = ? WHERE batch = ?", (batch, name))
            self.store.note("batch", batch, "")

    def _forget(self, batch: str) -> None:
        self.db.execute("DELETE FROM batched WHERE batch = ?", (batch,))

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    @contextlib.asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """While this is held, an unconfirmed batch can only be that of a run that has ended."""
        async with filelock.AsyncFileLock(self.store.path.with_name("batches.lock"), mode=0o600):
            yield


def _waiting() -> Failure:
    return Failure("pending", "It is in a batch. The same call collects it, within 24 hours.")


def _split(api: BatchApi, prompts: dict[bytes, Prompt]) -> Iterator[dict[bytes, bytes]]:
    lines: dict[bytes, bytes] = {}
    size = 0
    for key, prompt in prompts.items():
        line = api.line(key.hex(), prompt)
        if lines and (len(lines) >= api.max_requests or size + len(line) > api.max_bytes):
            yield lines
            lines, size = {}, 0
        lines[key] = line
        size += len(line) + 1
    if lines:
        yield lines


async def _retrying(call: Callable[[], Awaitable[T]]) -> T:
    for tries in range(1, ATTEMPTS + 1):
        try:
            return await call()
        except Transient as fault:
            cause = str(fault)
            await asyncio.sleep(min(60, backoff(tries, fault.wait)))
    raise JudgeError(f"{cause}\n{RESUME}")
