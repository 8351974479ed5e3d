"""One event loop in a background thread, for scripts, notebooks and async callers alike."""

import asyncio
import concurrent.futures
import contextlib
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, as a fork leaves threads behind
_lock = threading.Lock()


def loop() -> asyncio.AbstractEventLoop:
    with _lock:
        if os.getpid() not in _loops:
            _loops[os.getpid()] = new = asyncio.new_event_loop()
            threading.Thread(target=new.run_forever, name="judgekit-loop", daemon=True).start()
        return _loops[os.getpid()]


def wait(work: Coroutine[Any, Any, T], tick: Callable[[], None] = lambda: None) -> T:
    """Run `work` on the loop, calling `tick` meanwhile. An interrupt leaves `work` running."""
    if threading.current_thread().name == "judgekit-loop":
        work.close()
        raise RuntimeError("An async judge or agent cannot itself judge. Make it a plain function.")
    future = asyncio.run_coroutine_threadsafe(work, loop())
    while not concurrent.futures.wait([future], timeout=0.2).done:
        tick()
    return future.result()


@contextlib.asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A task group whose first exception cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def together(*works: Coroutine[Any, Any, T]) -> list[T]:
    """All the results, in order."""
    async with task_group() as group:
        tasks = [group.create_task(work) for work in works]
    return [task.result() for task in tasks]
