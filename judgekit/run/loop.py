"""One event loop in a background thread, for scripts, notebooks and async callers alike."""

import asyncio
import concurrent.futures
import contextlib
import os
import sys
import threading
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TypeVar

if sys.platform != "win32":
    import resource

T = TypeVar("T")
THREAD = "judgekit-loop"
OPEN_FILES = 8192
_loop: asyncio.AbstractEventLoop | None = None
_left_behind: list[object] = []  # by a fork, which copies no thread
_lock = threading.Lock()


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _allow_connections()
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name=THREAD, daemon=True).start()
        return _loop


def start(work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    if threading.current_thread().name == THREAD:
        work.close()
        raise RuntimeError("An async judge or agent cannot itself judge. Make it a plain function.")
    return asyncio.run_coroutine_threadsafe(work, loop())


def wait(work: Coroutine[Any, Any, T]) -> T:
    return start(work).result()


def _allow_connections() -> None:
    """Each call in flight is an open file, of which a process starts with as few as 256."""
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        if 0 < soft < wanted:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _before_fork() -> None:
    """Park the loop between two steps, so that the child inherits no lock that it holds."""
    _lock.acquire()
    if _loop and threading.current_thread().name != THREAD:
        parked = threading.Event()

        def park() -> None:
            parked.set()
            with _lock:
                pass

        _loop.call_soon_threadsafe(park)
        parked.wait(1)


def _in_child() -> None:
    global _loop
    _left_behind.append(_loop)  # collecting it would close the parent's connections
    _loop = None
    _lock.release()


if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork, after_in_parent=_lock.release, after_in_child=_in_child
    )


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
