"""What a response's headers say of the provider's rate limits."""

from __future__ import annotations

import contextlib
import math
import re
import time
from collections.abc import Iterator, Mapping
from datetime import datetime

from judgekit.judges.base import Quota

_HEADERS = {
    **{kind: f"x-ratelimit-{{}}-{kind}" for kind in ("requests", "tokens")},
    "calls": "anthropic-ratelimit-requests-{}",
    **{kind: f"anthropic-ratelimit-{kind}-tokens-{{}}" for kind in ("input", "output")},
}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def read_quota(headers: Mapping[str, str], sent: int, made: int, limit: int) -> Quota | None:
    """The tightest limit, in calls like this one: `sent` tokens in, `made` out of `limit`."""
    # OpenAI's quota of tokens is charged the whole token limit, whatever the reply uses.
    charged = {"tokens": sent + limit, "input": sent, "output": made}
    quotas = []
    for kind, size, left, reset in _limits(headers):
        refill = max(size / 60, (size - left) / _seconds_until(reset))
        per_call = max(charged.get(kind, 1), 1)
        quotas.append(Quota(left / per_call, refill / per_call, kind == "tokens"))
    return min(quotas, default=None)


def is_spent(headers: Mapping[str, str]) -> bool:
    return any(left < 0.05 * size for _, size, left, _ in _limits(headers))


def _limits(headers: Mapping[str, str]) -> Iterator[tuple[str, float, float, str]]:
    for kind, name in _HEADERS.items():
        with contextlib.suppress(KeyError, ValueError):
            size, left = (float(headers[name.format(part)]) for part in ("limit", "remaining"))
            if 0 < size < math.inf and left >= 0:
                yield kind, size, left, headers.get(name.format("reset"), "")


def _seconds_until(reset: str) -> float:
    """Until the quota is whole again, from "1m30s" or a date; a minute if that is unclear."""
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h)", reset)
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    with contextlib.suppress(ValueError):
        seconds = datetime.fromisoformat(reset).timestamp() - time.time()
    return seconds if seconds > 0 else 60
