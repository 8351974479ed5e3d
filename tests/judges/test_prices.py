import random

import pytest
from genai_prices.data_snapshot import get_snapshot

from judgekit.judges.prices import Prices, Tokens, _listed


@pytest.mark.parametrize("provider", ["openai", "anthropic", "perplexity"])  # the last has fees
def test_rates_give_the_listed_price_of_every_model(provider):
    rng = random.Random(0)
    for model in next(p.models for p in get_snapshot().providers if p.id == provider):
        for size in (900, 30_000, 300_000):
            tokens = Tokens(size, rng.randrange(2000), rng.randrange(400), rng.randrange(400))
            batch = rng.random() < 0.5
            cost, _ = Prices(model.id, provider).of(tokens, batch=batch)
            listed = _listed(tokens, model.id, provider, None, batch)
            assert cost == (listed and pytest.approx(listed, rel=1e-9))
