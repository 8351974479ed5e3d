"""How a run is carried out, as against what it asks."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Settings:
    concurrency: int | None = None
    cache: bool | Literal["only", "refresh"] = True
    max_cost: float | None = 20
    batch: bool = False
    progress: bool = True
    # When a job began whose parts may be run again, as Dask's are after a worker dies. Replies
    # stored since are its own: they count against `max_cost`, and are not refreshed again.
    began: float = math.inf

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
        cap = self.max_cost
        if cap is not None and not (isinstance(cap, Real) and cap >= 0):
            raise ValueError(f"`max_cost` is USD, 0 or more, or None for no cap; got {cap!r}.")


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, Integral) and int(value) >= 1):
        raise ValueError(f"`{name}` must be a whole number, 1 or more; got {value!r}.")
