"""What a call costs, from `genai-prices` or from the user's own figures."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import mul
from typing import Any, NamedTuple

from judgekit.criteria.question import Prompt

_SHORT = 30_000  # tokens; longer prompts often have dearer rates


class Tokens(NamedTuple):
    input: int  # with the two kinds of cached token
    output: int
    cache_read: int = 0
    cache_write: int = 0

    @classmethod
    def guess(cls, prompt: Prompt, verdicts: int) -> Tokens:
        """Four bytes a token in, rounded up so that few prices are looked up; a brief reply out."""
        size = len(prompt.text.encode()) + len(prompt.schema)
        return cls((size // 128 + 1) * 32, 100 + 150 * verdicts)


@dataclass(frozen=True)
class Prices:
    model: str = ""
    provider: str | None = None  # set if the model is OpenAI's or Anthropic's own
    url: str | None = None
    given: tuple[float, float] | None = None  # USD per million tokens in and out

    def of(self, tokens: Tokens, *, batch: bool = False) -> tuple[float | None, float]:
        """The cost, None if unknown, and the charge against `max_cost`."""
        if self.given:
            cost = (tokens.input * self.given[0] + tokens.output * self.given[1]) / 1e6
            cost /= 2 if batch else 1
            return cost, cost
        if not (self.provider or self.url):
            return None, 0.0
        listed = _price(tokens, self.model, self.provider, self.url, batch)
        if listed is None and self.provider:
            return None, _price(tokens, _dearest(self.provider), self.provider, None, batch) or 0.0
        return listed, listed or 0.0


def _price(tokens: Tokens, *listing: Any) -> float | None:
    """From the model's rates where they hold, as a look-up takes a tenth of a call's CPU."""
    usual = tokens.cache_read + tokens.cache_write <= tokens.input <= _SHORT and min(tokens) >= 0
    rates = _rates(time.time() // 300, *listing)  # some prices go by the time of day
    return sum(map(mul, rates, tokens)) if rates and usual else _listed(tokens, *listing)


@lru_cache
def _rates(period: float, *listing: Any) -> Sequence[float] | None:
    """What each count of `Tokens` adds to a price, if that is all there is to a short prompt's."""
    probes = Tokens(1, 0), Tokens(0, 1), Tokens(1, 0, 1), Tokens(1, 0, 0, 1)
    longest = Tokens(_SHORT, _SHORT, 100, 100)
    prices = [_listed.__wrapped__(tokens, *listing) for tokens in (*probes, longest)]
    if len(known := [price for price in prices if price is not None]) < len(prices):
        return None
    sent, made, read, written, whole = known
    rates = sent, made, read - sent, written - sent
    return rates if math.isclose(sum(map(mul, rates, longest)), whole) else None


@lru_cache(maxsize=4096)
def _listed(
    tokens: Tokens, model: str, provider: str | None, url: str | None, batch: bool
) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read or None,
        cache_write_tokens=tokens.cache_write or None,
    )
    where: dict[str, Any] = {"provider_id": provider} if provider else {"provider_api_url": url}
    if batch:
        where["price_context"] = {"processing": "batch"}
    try:
        return float(calc_price(usage, model, **where).total_price)
    except (LookupError, ValueError):  # an unknown model; counts that contradict each other
        return None


@lru_cache
def _dearest(provider: str) -> str:
    from genai_prices.data_snapshot import get_snapshot

    models = next(p.models for p in get_snapshot().providers if p.id == provider)
    typical = Tokens(1000, 250)
    return max(
        (m.id for m in models), key=lambda m: _listed(typical, m, provider, None, False) or 0
    )
