import random

import pytest
from genai_prices.data_snapshot import get_snapshot

import judgekit as jk
from judgekit.criteria.question import Prompt
from judgekit.judges.prices import Prices, Tokens, _listed
from tests.support.judges import ASK, GPT, rows, verdict
from tests.support.server import Reply


@pytest.mark.parametrize("provider", ["openai", "anthropic", "perplexity"])  # the last has fees
def test_rates_give_the_listed_price_of_every_model(provider):
    rng = random.Random(0)
    for model in next(p.models for p in get_snapshot().providers if p.id == provider):
        for size in (900, 30_000, 300_000):
            tokens = Tokens(size, rng.randrange(2000), rng.randrange(400), rng.randrange(400))
            fields = rng.choice([{}, {"processing": "batch"}, {"service_tier": "priority"}])
            cost, _ = Prices(model.id, provider).of(tokens, fields)
            listed = _listed(tokens, model.id, provider, None, tuple(fields.items()))
            if not model.id.startswith("ft:"):  # one that is not listed goes by its base
                assert cost == (listed and pytest.approx(listed, rel=1e-9))


def cost_of(server, model, **reply):
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
    server.local, server.respond = True, Reply(**reply | {"usage": usage | reply.get("usage", {})})
    return rows(1).judge.score(ASK, model=model, cache=False).score_cost[0]


def test_thinking_is_charged_once_wherever_it_is_counted(server):
    model = jk.Model("openai:any", price=(1, 10))
    apart = {"total_tokens": 3050, "completion_tokens_details": {"reasoning_tokens": 2000}}
    assert cost_of(server, model, usage=apart) == pytest.approx(0.0215)
    within = apart | {"completion_tokens": 2050}
    assert cost_of(server, model, usage=within) == pytest.approx(0.0215)


@pytest.mark.parametrize(("tier", "factor"), [("priority", 2), ("flex", 0.5), ("auto", 1)])
def test_a_service_tier_has_its_own_price(server, tier, factor):
    model = jk.Model(GPT, service_tier=tier)
    assert cost_of(server, model) == pytest.approx(0.000125 * factor)
    plans = [rows(1).judge.plan(ASK, model=m).cost for m in (model, GPT)]
    assert plans[0] == pytest.approx(plans[1] * factor)


def test_the_tier_that_served_a_call_counts(server):
    body = {"service_tier": "default", "choices": [{"message": {"content": verdict(5)}}]}
    body["usage"] = {"prompt_tokens": 1000, "completion_tokens": 50}
    model = jk.Model(GPT, service_tier="priority")
    assert cost_of(server, model, body=body) == pytest.approx(0.000125)


def test_a_fine_tuned_model_is_priced_from_its_base(server):
    tuned = "openai:ft:gpt-4.1-mini-2025-04-14:acme::abc123"
    assert cost_of(server, tuned) == pytest.approx((1000 * 0.8 + 50 * 3.2) / 1e6)
    assert rows(300).judge.plan(ASK, model=tuned).cost < 1


@pytest.mark.parametrize(
    "reply",
    [
        {"usage": {"cost": 0.25}},
        {"usage": {"cost_in_usd_ticks": 2_500_000_000}},
        {
            "usage": {
                "cost": 0.05,
                "is_byok": True,
                "cost_details": {"upstream_inference_cost": 0.2},
            }
        },
        {"headers": {"x-litellm-response-cost": "0.25"}},
    ],
)
def test_a_cost_that_the_server_reports_is_used(server, reply):
    assert cost_of(server, "openai:unlisted", **reply) == pytest.approx(0.25)
    assert cost_of(server, jk.Model("openai:unlisted", price=(1, 0)), **reply) == 0.001


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "groq:unlisted"},
        {"name": "openai:unlisted", "base_url": "https://llm.example/v1"},
        {"name": "anthropic:unlisted", "base_url": "https://llm.example"},
        {"name": "openai:unlisted", "base_url": "http://gateway:4000", "api_key": "sk-1234"},
    ],
)
def test_an_unknown_price_counts_as_high_where_the_server_may_bill(settings):
    judge = jk.Model(**settings).judge()
    cost, charge = judge.estimate(Prompt("", ("word " * 800,)), 1)
    assert cost is None
    assert charge > 0.03


def test_the_default_cap_stops_an_unknown_model_unless_the_server_is_free(server):
    server.local = True
    with pytest.raises(jk.CostLimitError, match="price="):
        rows(2000).judge.score(ASK, model="openai:unlisted")
    assert server.count == 0
    for key in (None, "ollama", "sk-no-key-required"):
        free = jk.Model("openai:unlisted", base_url="http://gpu.lan/v1", api_key=key).judge()
        assert free.estimate(Prompt("", ("word",)), 1) == (None, 0)


def test_a_reported_zero_is_free_unless_the_gateway_may_not_know(server):
    assert cost_of(server, GPT, usage={"cost": 0}) == 0
    assert cost_of(server, GPT, headers={"x-litellm-response-cost": 0}) == pytest.approx(0.000125)
