"""Which requests are being sent right now, by any run that shares the cache.

A claim is a lock on one byte of an empty file, which the system lifts when its process ends.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path

if sys.platform != "win32":
    import fcntl

PATIENCE = 300  # seconds, after which the holder is taken to be suspended

# A process loses all its locks on a file when it closes any handle to it, so it keeps just one.
_held: dict[Path, tuple[int, set[bytes]]] = {}
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_held.clear)


@contextlib.asynccontextmanager
async def claim(path: Path, key: bytes, stopped: asyncio.Event) -> AsyncIterator[None]:
    """Wait until nobody else is sending this request, or the run has stopped."""
    clock = asyncio.get_running_loop().time
    until = clock() + PATIENCE
    while not (taken := _take(path, key)) and not stopped.is_set() and clock() < until:
        await asyncio.sleep(0.1)
    try:
        yield
    finally:
        if taken:
            _release(path, key)


def _take(path: Path, key: bytes) -> bool:
    if path not in _held:
        _held[path] = os.open(path, os.O_RDWR | os.O_CREAT, 0o600), set()
    handle, keys = _held[path]
    if key in keys:
        return False
    keys.add(key)
    try:
        _lock(handle, key, True)
    except (BlockingIOError, PermissionError):
        _release(path, key)
        return False
    except OSError:  # the file system has no locks
        pass
    return True


def _release(path: Path, key: bytes) -> None:
    handle, keys = _held[path]
    keys.remove(key)
    with contextlib.suppress(OSError):
        _lock(handle, key, False)
    if not keys:
        os.close(_held.pop(path)[0])


def _lock(handle: int, key: bytes, take: bool) -> None:
    if sys.platform != "win32":  # where only the runs of one process share their claims
        action = fcntl.LOCK_EX | fcntl.LOCK_NB if take else fcntl.LOCK_UN
        fcntl.lockf(handle, action, 1, int.from_bytes(key[:7]))
