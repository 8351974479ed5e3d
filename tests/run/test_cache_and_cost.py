import sqlite3
import stat

import pandas as pd
import pytest

import judgekit as jk
from judgekit.cache import cache_path
from judgekit.frames.layout import Layout
from judgekit.run.trace import exchanges
from tests.support.judges import ASK, CLAUDE, GPT, Recorder, by_number, rows, verdict
from tests.support.server import Reply, Server


def test_a_second_run_sends_nothing_needs_no_key_and_gives_the_same_frame(server, monkeypatch):
    server.script("Unreadable", Reply(stop="refusal"))
    with pytest.warns(jk.JudgeWarning):
        first = rows(5).judge.score(ASK, model=GPT, concurrency=1)
    sent = server.count
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.warns(jk.JudgeWarning):
        pd.testing.assert_frame_equal(rows(5).judge.score(ASK, model=GPT), first)
    assert server.count == sent


def test_all_that_can_change_a_reply_is_in_the_key(server):
    with Server() as other:
        changes = [
            {},
            {"model": "openai:gpt-6-sol"},
            {"model": jk.Model(GPT, base_url=other.openai_url, api_key=other.key)},
            {"model": jk.Model(GPT, reasoning_effort="low")},
            {"criteria": "Is the answer right?"},
            {"scale": "1-10"},
        ]
        same = [{}, {"threshold": 0.9, "name": "x"}, {"model": jk.Model(GPT, timeout=99)}]
        for i, change in enumerate(changes + same):
            rows(2).judge.score(**{"criteria": ASK, "model": GPT, **change})
            assert server.count + other.count == 2 * min(i + 1, len(changes))


def test_identical_rows_share_a_call_and_split_its_cost(server):
    scored = rows(2).iloc[[0, 0, 0, 1]].judge.score(ASK, model=GPT, cache=False)
    assert server.count == 2
    assert scored.score_cost.iloc[0] * 3 == pytest.approx(scored.score_cost.iloc[3])
    assert not cache_path().exists()


def test_only_and_refresh(server):
    server.script(verdict(1), verdict(2))
    rows(1).judge.score(ASK, model=GPT)
    with pytest.warns(jk.JudgeWarning, match="1 pending"):
        assert rows(2).judge.score(ASK, model=GPT, cache="only").score[0] == 1
    assert rows(1).judge.score(ASK, model=GPT, cache="refresh").score[0] == 2
    assert rows(1).judge.score(ASK, model=GPT).score[0] == 2
    assert server.count == 2


def test_a_function_is_cached_only_under_a_name():
    judge = Recorder("3")
    for model in [judge, judge, *[jk.Model("mine:1", function=judge)] * 2]:
        rows(1).judge.score(ASK, model=model)
    assert len(judge.prompts) == 3


def test_the_cache_is_private_and_can_be_seen_and_cleared(server):
    rows(200).judge.score(ASK, model=GPT)
    full = jk.cache.info()
    assert full.replies == 200
    for path in [full.path.parent, *full.path.parent.iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    jk.cache.clear()
    assert jk.cache.info().replies == 0
    assert jk.cache.info().bytes < full.bytes


def test_a_damaged_or_newer_cache_is_named_and_left_alone(server):
    jk.cache.info()
    with sqlite3.connect(cache_path()) as db:
        db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(jk.JudgeError, match="newer judgekit"):
        rows(1).judge.score(ASK, model=GPT)
    cache_path().write_bytes(b"not a database" * 99)
    with pytest.raises(jk.JudgeError, match="JUDGEKIT_CACHE"):
        rows(1).judge.score(ASK, model=GPT)
    assert server.count == 0


def test_plan_sends_nothing_and_shows_the_real_prompt(server):
    rows(2).judge.score(ASK, model=GPT)
    plan = rows(5).judge.plan(ASK, model=GPT)
    assert (plan.calls, plan.cached, server.count) == (3, 2, 2)
    assert plan.prompt in {request.text for request in server.requests}
    server.respond = lambda request: request.answer(explanation="A few sentences. " * 30)
    spent = rows(5).judge.score(ASK, model=GPT).score_cost[2:].sum()
    assert spent < plan.cost < 2 * spent


def test_a_run_estimated_above_the_cap_does_not_start(server):
    with pytest.raises(jk.CostLimitError, match="Nothing was sent.*max_cost=1"):
        rows(100).judge.score(ASK, model=GPT, max_cost=0.001)
    assert server.count == 0


def test_a_run_that_reaches_the_cap_stops_and_resumes(server):
    server.respond = lambda request: request.answer(3, explanation="long " * 4000)
    with pytest.raises(jk.CostLimitError, match="Raise max_cost") as raised:
        rows(100).judge.score(ASK, model=GPT, max_cost=0.05)
    partial = raised.value.partial
    assert 0.04 < partial.score_cost.sum() <= 0.05 * 1.05
    assert set(partial.score_status) == {"ok", "pending"}
    rows(100).judge.score(ASK, model=GPT)
    rows(100).judge.score(ASK, model=GPT, max_cost=0)
    assert server.count == 100


def test_an_unknown_price_is_na_and_counts_as_the_dearest(server, capsys):
    server.models = ("claude-next",)
    scored = rows(2).judge.score(ASK, model="anthropic:claude-next")
    assert scored.score.notna().all()
    assert scored.score_cost.isna().all()
    assert "$" not in capsys.readouterr().err
    assert rows(3).judge.plan(ASK, model="anthropic:claude-next").cost is None
    with pytest.raises(jk.CostLimitError, match="dearest"):
        rows(2000).judge.score(ASK, model="anthropic:claude-next")
    priced = jk.Model("anthropic:claude-next", price=(1, 0))
    cost = rows(3).judge.score(ASK, model=priced).score_cost[2]
    assert cost == pytest.approx(server.requests[-1].usage["input_tokens"] / 1e6)


def test_the_bar_shows_columns_rows_and_cost(server, capsys):
    rows(30).judge.score(ASK, model=CLAUDE)
    assert "reads input, output" in (shown := capsys.readouterr().err)
    assert "30 of 30 rows · $0.0" in shown


def test_a_rows_exact_prompts_and_replies_can_be_found(server):
    server.respond = by_number
    server.script("Mumble")
    scored = rows(2).judge.score(ASK, model=CLAUDE, concurrency=1)
    first, retry = exchanges(Layout(scored).verdicts(), 0)
    assert (first.prompt, first.reply) == (server.requests[0].text, "Mumble")
    assert retry.prompt == server.requests[1].text
    assert "row 0" in retry.reply


def test_a_cap_that_was_asked_for_needs_a_price():
    judge = Recorder("3")
    for cap in (1, 20):
        with pytest.raises(jk.CostLimitError, match="price="):
            rows(2).judge.score(ASK, model=judge, max_cost=cap)
    assert not judge.prompts
    free = jk.Model("free", function=judge, price=(0, 0))
    assert rows(2).judge.score(ASK, model=free, max_cost=1).score.tolist() == [3, 3]
