"""How a run is carried out, as against what it asks."""

from __future__ import annotations

import contextlib
import math
import sqlite3
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

from judgekit.cache import Store, Stored, digest
from judgekit.run.budget import DEFAULT_CAP, Budget

RESUMABLE = 86400  # seconds for which an unfinished refresh is taken up again


@dataclass(frozen=True)
class Settings:
    """Jobs and sessions that get the same settings spend from one budget."""

    budget: Budget
    concurrency: int | None = None
    cache: bool | Literal["only", "refresh"] = True
    batch: bool = False
    progress: bool = True
    began: float = math.inf  # of a refresh that is being resumed: replies stored since then stand
    unstored: str = ""  # why the same call would not resume, if the caller knows a reason
    # For jobs that overlap: the replies that the cache does not take, by judge, prompt and sample.
    kept: dict[Any, Stored] | None = None

    def __post_init__(self) -> None:
        if self.concurrency is not None:
            check_count("concurrency", self.concurrency)
        if self.cache not in (True, False, "only", "refresh"):
            raise ValueError(f'`cache` is True, False, "only" or "refresh"; got {self.cache!r}.')
        if self.batch and self.cache in (False, "refresh"):
            raise ValueError(
                f"batch=True collects its replies through the cache, so cache={self.cache!r} "
                "would submit them again on every call."
            )

    @classmethod
    def split(cls, options: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
        """The settings among a user's arguments to `score`, and the other arguments."""
        rest = dict(options)
        own = {k: rest.pop(k) for k in ("concurrency", "cache", "batch", "progress") if k in rest}
        return cls(Budget(rest.pop("max_cost", DEFAULT_CAP)), **own), rest


@contextlib.contextmanager
def resuming(settings: Settings, name: str) -> Iterator[Settings]:
    """Settings under which a refresh goes on from where the last one of this name broke off."""
    if settings.cache != "refresh" or settings.began < math.inf:
        yield settings
        return
    name, now = digest(name).hex(), time.time()
    with contextlib.closing(Store()) as store:
        times = map(float, store.notes("refresh", name))
        began = min((then for then in times if now - RESUMABLE < then < now), default=now)
        store.try_note("refresh", name, str(began))
        yield replace(settings, began=began)
        with contextlib.suppress(sqlite3.OperationalError):
            store.db.execute("DELETE FROM notes WHERE kind = 'refresh' AND name = ?", (name,))


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, Integral) and int(value) >= 1):
        raise ValueError(f"`{name}` must be a whole number, 1 or more; got {value!r}.")
