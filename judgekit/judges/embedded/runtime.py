"""A loaded model, which gives the probabilities of a prompt's possible answers."""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading
from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import ctranslate2
import numpy as np

from judgekit.errors import JudgeError
from judgekit.judges.embedded.vocabulary import Vocabulary

BATCH_TOKENS = 400  # two seconds of one core; larger batches were no faster
MAX_THREADS = 16
REMEMBERED = 4096  # answers, so that a pair's two orders, and a text scored before, run once


class Request(NamedTuple):
    tokens: tuple[str, ...]
    answers: tuple[str, ...]


class Runtime:
    """Runs waiting requests in batches, a batch to a core.

    A batch holds requests of exactly one length. Padding changes the order of float sums, which
    int8 rounding magnifies to several points of probability; without it, a request's result is
    the same whatever its batch.
    """

    def __init__(self, folder: Path) -> None:
        threads = thread_count()
        try:
            self._vocabulary = Vocabulary(folder)
            self._model = ctranslate2.Translator(
                str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
            )
        except Exception as error:  # tokenizers raises no narrower class
            raise JudgeError(
                f"Cannot load the embedded judge: {error}\nDelete {folder} to have it made again."
            ) from error
        self._pool = ThreadPoolExecutor(threads, "judgekit-embedded")
        self._lock = threading.Lock()
        self._idle = threads
        self._waiting: dict[int, dict[Request, list[Future[list[float]]]]] = {}  # by length
        self._running: dict[Request, list[Future[list[float]]]] = {}
        self._known: OrderedDict[Request, list[float]] = OrderedDict()

    def request(self, text: str, answers: Iterable[str]) -> Request:
        """Raises `Failure` for a text that the model cannot read whole."""
        return Request(self._vocabulary.encode(text), tuple(answers))

    async def probabilities(self, request: Request) -> list[float]:
        """The chance of each answer, given that the reply is one of them."""
        future: Future[list[float]] = Future()
        with self._lock:
            if request in self._known:
                return self._known[request]
            if request in self._running:
                self._running[request].append(future)
            else:
                peers = self._waiting.setdefault(len(request.tokens), {})
                peers.setdefault(request, []).append(future)
                if self._idle:
                    self._idle -= 1
                    self._pool.submit(self._turn)
        return await asyncio.wrap_future(future)

    def _turn(self) -> None:
        if not (batch := self._take()):
            return
        try:
            results = dict(zip(batch, self._run(batch), strict=True))
        except Exception as error:
            results, fault = {}, JudgeError(f"The embedded judge failed: {error}")
        with self._lock:
            self._known.update(results)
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
        """The fullest batch that is still wanted. Rare lengths wait, and so gather company."""
        batch: list[Request] = []
        with self._lock:
            while self._waiting and not batch:
                length = max(self._waiting, key=lambda length: len(self._waiting[length]))
                peers = self._waiting[length]
                for request in list(peers)[: max(1, BATCH_TOKENS // length)]:
                    futures = peers.pop(request)
                    if not all(future.cancelled() for future in futures):
                        self._running[request] = futures
                        batch.append(request)
                if not peers:
                    del self._waiting[length]
            self._idle += not batch
        return batch

    def _run(self, batch: list[Request]) -> list[list[float]]:
        results = self._model.translate_batch(
            [list(request.tokens) for request in batch],
            beam_size=1,
            max_input_length=0,  # by default, input is cut at 1,024 tokens
            max_decoding_length=1,
            return_logits_vocab=True,
        )
        found = []
        for request, result in zip(batch, results, strict=True):
            logits = np.array(result.logits[0][0], dtype=float)
            starts = map(self._vocabulary.starts, request.answers)
            scores = np.array([np.logaddexp.reduce(logits[ids]) for ids in starts])
            found.append(np.exp(scores - np.logaddexp.reduce(scores)).tolist())
        return found


def load(folder: Path) -> Runtime:
    """A model stays loaded from one call to the next; a forked process loads its own."""
    return _load(folder, os.getpid())


@lru_cache(maxsize=2)
def _load(folder: Path, process: int) -> Runtime:
    return Runtime(folder)


def thread_count() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS, which Dask's workers set."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)
