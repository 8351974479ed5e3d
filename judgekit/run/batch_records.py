"""The cache's record of the requests that batches hold, so that none is submitted twice."""

from __future__ import annotations

import contextlib
import json
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import filelock

from judgekit.cache import Store, digest
from judgekit.judges.base import Judge
from judgekit.run.sender import Cut

UNCONFIRMED = "?"  # starts the name of a batch whose submission has had no answer yet
BEHIND = "+"


def unconfirmed() -> str:
    return UNCONFIRMED + uuid.uuid4().hex


@dataclass
class Batch:
    judge: Judge
    size: int
    tokens: int = 0  # of its prompts, as guessed
    limit: int | None = None  # for a reply that has not been cut before
    spent: float = 0  # USD, on the earlier parts of its job
    others: list[str] = field(default_factory=list)  # batches that look like it and are not it
    name: str = field(default_factory=unconfirmed)
    time: float = field(default_factory=time.time)  # of its submission

    @property
    def behind(self) -> str:
        """The name under which requests wait until this batch is collected."""
        return BEHIND + repr(self.time)


class BatchRecords:
    def __init__(self, store: Store) -> None:
        self.store, self.db = store, store.db

    def open(self, judge: Judge) -> list[Batch]:
        """A judge's batches that have not been collected."""
        query = "SELECT batch, min(time), count(*) FROM batched WHERE judge = ? GROUP BY batch"
        return [
            Batch(judge, size, name=name, time=since, **self.read("submission", repr(since), {}))
            for name, since, size in self.db.execute(query, (owner(judge),)).fetchall()
            if not name.startswith(BEHIND)
        ]

    def save(self, batch: Batch, keys: Iterable[bytes] = ()) -> None:
        with self.transaction():
            self._hold(keys, batch, batch.name)
            kept = {name: getattr(batch, name) for name in ("tokens", "limit", "spent", "others")}
            self.write("submission", repr(batch.time), kept)

    def wait_behind(self, judge: Judge, keys: Iterable[bytes]) -> bool:
        """Hold requests until the judge's latest batch is collected. False if it has none."""
        if last := max(self.open(judge), key=lambda batch: batch.time, default=None):
            with self.transaction():
                self._hold(keys, last, last.behind)
        return last is not None

    def cut(self, key: bytes) -> Cut | None:
        """The last try at this request, live or in a batch, if it was cut off and is to go on."""
        found = self.read("cut off", key.hex(), None)
        return found and Cut(*found)

    def set_cut(self, key: bytes, cut: Cut | None) -> None:
        if cut or self.cut(key):
            self.write("cut off", key.hex(), cut)

    def read(self, kind: str, name: str, default: Any) -> Any:
        found = self.store.notes(kind, name)
        return json.loads(found[0]) if found else default

    def write(self, kind: str, name: str, value: Any) -> None:
        """Replace a note; None deletes it."""
        self.db.execute("DELETE FROM notes WHERE kind = ? AND name = ?", (kind, name))
        if value is not None:
            self.store.note(kind, name, json.dumps(value))

    def _hold(self, keys: Iterable[bytes], batch: Batch, name: str) -> None:
        rows = ((key, owner(batch.judge), name, batch.time) for key in keys)
        self.db.executemany("INSERT INTO batched VALUES (?, ?, ?, ?)", rows)

    def held(self, key: bytes) -> bool:
        return self.db.execute("SELECT 1 FROM batched WHERE key = ?", (key,)).fetchone() is not None

    def keys(self, name: str) -> list[bytes]:
        query = "SELECT key FROM batched WHERE batch = ?"
        return [key for (key,) in self.db.execute(query, (name,))]

    def rename(self, batch: Batch, name: str) -> None:
        with self.transaction():
            self.db.execute("UPDATE batched SET batch = ? WHERE batch = ?", (name, batch.name))
            self.store.note("batch", name, "")
        batch.name = name

    def forget(self, batch: Batch) -> None:
        """Release a batch's requests, and those that wait behind it."""
        self.db.execute("DELETE FROM batched WHERE batch IN (?, ?)", (batch.name, batch.behind))
        self.write("submission", repr(batch.time), None)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    def alone(self) -> filelock.BaseAsyncFileLock:
        """While this is held, an unconfirmed batch can only be that of a run that has ended."""
        return filelock.AsyncFileLock(self.store.path.with_name("batches.lock"), mode=0o600)


def owner(judge: Judge) -> bytes:
    return digest(judge.identity or "")
