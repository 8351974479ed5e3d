"""Requests to a loaded model, run in batches off the event loop."""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from judgekit.errors import JudgeError
from judgekit.judges.embedded.files import check_memory

MAX_THREADS = 16
REMEMBERED = 4096  # results, so that a pair's two orders, and a text scored before, run once


class Request(NamedTuple):
    tokens: tuple[str, ...]
    answers: tuple[str, ...]  # whose chances are wanted
    prefix: tuple[str, ...] = ()  # comes before `tokens`, and is worked out once for a batch
    lasting: bool = False  # whether later batches will have this prefix too
    write: int = 0  # the most tokens to write, in place of `answers`

    @property
    def shape(self) -> tuple[Any, ...]:
        return len(self.tokens), self.prefix, self.lasting, self.write


class Runtime(ABC):
    """Runs waiting requests in batches, a batch to a worker.

    A batch holds requests of exactly one length. Masking out padding changes the order of float
    sums, which int8 rounding magnifies to several points of probability; without it, a request's
    result is the same whatever its batch.
    """

    def __init__(self, workers: int) -> None:
        self._pool = ThreadPoolExecutor(workers, "judgekit-embedded")
        self._lock = threading.Lock()
        self._idle = workers
        self._waiting: dict[tuple[Any, ...], dict[Request, list[Future[Any]]]] = {}  # by shape
        self._running: dict[Request, list[Future[Any]]] = {}
        self._known: OrderedDict[Request, Any] = OrderedDict()

    @abstractmethod
    def _run(self, batch: list[Request]) -> list[Any]:
        """A result for each request, or None for one that was given up as unwanted."""

    @abstractmethod
    def _batch_size(self, request: Request) -> int:
        """How many requests of this shape to run at once."""

    async def _result(self, request: Request) -> Any:
        future: Future[Any] = Future()
        with self._lock:
            if request in self._known:
                return self._known[request]
            if request in self._running:
                self._running[request].append(future)
            else:
                self._waiting.setdefault(request.shape, {}).setdefault(request, []).append(future)
        # Rows that are ready at the same moment join the queue before a batch is taken from it.
        asyncio.get_running_loop().call_soon(self._wake)
        result = await asyncio.wrap_future(future)
        return await self._result(request) if result is None else result

    def _wake(self) -> None:
        with self._lock:
            if self._idle:
                self._idle -= 1
                self._pool.submit(self._turn)

    def _is_unwanted(self, request: Request) -> bool:
        with self._lock:
            return all(future.cancelled() for future in self._running[request])

    def _turn(self) -> None:
        if not (batch := self._take()):
            return
        try:
            results = dict(zip(batch, self._run(batch), strict=True))
        except Exception as error:
            results, fault = {}, JudgeError(f"The embedded judge failed: {error}")
        with self._lock:
            self._known.update({r: found for r, found in results.items() if found is not None})
            while len(self._known) > REMEMBERED:
                self._known.popitem(last=False)
            waiters = [(r, future) for r in batch for future in self._running.pop(r)]
        for request, future in waiters:
            if not future.set_running_or_notify_cancel():
                continue
            if results:
                future.set_result(results[request])
            else:
                future.set_exception(fault)
        # Unlike a loop, this ends when the interpreter exits, as the pool then takes no more.
        with contextlib.suppress(RuntimeError):
            self._pool.submit(self._turn)

    def _take(self) -> list[Request]:
        """The fullest batch that is still wanted. The others fill up meanwhile."""
        batch: list[Request] = []
        with self._lock:
            while self._waiting and not batch:
                shape = max(self._waiting, key=lambda shape: len(self._waiting[shape]))
                peers = self._waiting[shape]
                for request in list(peers)[: max(1, self._batch_size(next(iter(peers))))]:
                    futures = peers.pop(request)
                    if not all(future.cancelled() for future in futures):
                        self._running[request] = futures
                        batch.append(request)
                if not peers:
                    del self._waiting[shape]
            self._idle += not batch
        return batch


R = TypeVar("R", bound=Runtime)


def load(kind: type[R], folder: Path) -> R:
    """A model stays loaded from one call to the next; a forked process loads its own."""
    return _load(kind, folder, os.getpid())


@lru_cache(maxsize=3)
def _load(kind: Any, folder: Path, process: int) -> Any:
    try:
        check_memory((folder / "model.bin").stat().st_size)
        return kind(folder)
    except JudgeError:
        raise
    except Exception as error:  # tokenizers raises no narrower class
        raise JudgeError(
            f"Cannot load the embedded judge: {error}\nDelete {folder} to have it made again."
        ) from error


def thread_count() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS, which Dask's workers set."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)
