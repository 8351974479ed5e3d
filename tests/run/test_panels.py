"""Samples, ensembles and cascades, through both SDKs."""

import numpy as np
import pytest

import judgekit as jk
from tests.support.judges import ASK, CLAUDE, DECISIONS, GPT, number, rows, section, values, verdict
from tests.support.server import Reply

STRONG = "anthropic:claude-opus-5-5"


def always(reply):
    return lambda prompt: reply


def test_more_samples_pay_only_for_the_new_ones(server):
    server.script(*map(verdict, (2, 3, 4, 5, 5)))
    first = rows(1).judge.score(ASK, model=GPT, samples=3)
    assert (first.score[0], server.count) == (3, 3)
    assert first.score_confidence[0] == pytest.approx(1 - 2 * np.std([0.25, 0.5, 0.75]))
    assert first.equals(rows(1).judge.score(ASK, model=GPT, samples=3))
    assert server.count == 3
    assert (rows(1).judge.score(ASK, model=GPT, samples=5).score[0], server.count) == (3.8, 5)


def test_an_ensemble_spans_providers_and_a_failed_member_casts_no_vote(server):
    def respond(request):
        if request.api == "messages" and number(request.text) == 1:
            return Reply(stop="refusal")
        return request.answer({"chat": 5, "messages": 2, "decisions": 1}[request.api])

    server.respond = respond
    with pytest.warns(jk.JudgeWarning, match="claude_haiku_5_5 cast no vote on 1 rows"):
        scored = rows(2).judge.score(ASK, model=[GPT, CLAUDE, DECISIONS])
    assert scored.score.tolist() == [3, 3.5]
    assert values(scored.score__claude_haiku_5_5) == [2, None]
    assert scored.score__decisions_gpt_6_luna.tolist() == [2, 2]
    assert scored.score_confidence[1] == 0.25
    assert "1 of 3 votes failed" in scored.score_reason[1]
    assert (scored.score_cost > 0).all()


@pytest.mark.parametrize(
    ("picks", "winner", "share"),
    [("ab", "tie", 0.5), ("abb", "b", 2 / 3), ("aa", "a", 1), ("aab?", "tie", 0.5)],
)
def test_a_pair_needs_a_majority(picks, winner, share):
    def member(pick):
        return lambda p: "TIE" if pick == "?" else "A" if section(p, "response_A") == pick else "B"

    df = rows(1).assign(x="a", y="b")
    duel = df.judge.pairwise("x", "y", model=[member(pick) for pick in picks])
    assert (duel.winner[0], duel.winner_confidence[0]) == (winner, pytest.approx(share))
    assert duel.winner__lambda[0] == picks[0]


@pytest.mark.parametrize(
    ("votes", "threshold", "passed"), [("10", None, False), ("110", None, True), ("10", 0.5, True)]
)
def test_an_even_split_on_yes_or_no_is_no_pass(votes, threshold, passed):
    options = {"scale": "binary", "threshold": threshold}
    replies = iter(votes)
    for panel in (
        {"model": [*map(always, votes)]},
        {"model": lambda prompt: next(replies), "samples": len(votes)},
    ):
        assert rows(1).judge.score(ASK, **options, **panel).score_passed[0] == passed


def test_a_split_on_categories_is_no_category():
    topic = jk.Criterion("Topic?", categories=["x", "y", "z"])
    assert rows(1).judge.score(topic, model=[*map(always, "xxyz")]).score[0] == "x"
    with pytest.warns(jk.JudgeWarning, match="split: x, y"):
        assert rows(1).judge.score(topic, model=[*map(always, "xy")]).score.isna().all()


def test_when_every_member_fails_the_row_fails():
    with pytest.warns(jk.JudgeWarning, match="1 unreadable"):
        assert rows(1).judge.score(ASK, model=[always("?"), always("!")]).score.isna().all()


def test_a_lone_vote_does_not_pass_for_unanimity():
    with pytest.warns(jk.JudgeWarning):
        scored = rows(1).judge.score(ASK, model=[always("?"), always(verdict(4, 0.3))])
    assert (scored.score[0], scored.score_confidence[0]) == (4, 0.3)


def test_one_model_twice_is_refused():
    with pytest.raises(ValueError, match="samples=2"):
        rows(1).judge.score(ASK, model=[GPT, GPT])


def test_a_cascade_passes_on_what_failed_was_unsure_or_scored_low(server):
    cheap = [verdict(5), verdict(5, 0.4), verdict(5, None), verdict(1), Reply(stop="length")]
    cheap.append(verdict(5, 0.1))

    def respond(request):
        i = number(request.text)
        return (
            cheap[i] if request.api == "chat" else Reply(stop="refusal") if i == 5 else verdict(3)
        )

    server.respond = respond
    model = jk.Cascade(GPT, STRONG, recheck_below=0.5)
    assert rows(6).judge.plan(ASK, model=model).calls == 12
    with pytest.warns(jk.JudgeWarning, match="1 refused"):
        scored = rows(6).judge.score(ASK, model=model)
    assert values(scored.score) == [5, 3, 3, 3, 3, None]
    assert values(scored.score_decided_by) == [GPT, *[STRONG] * 4, None]
    assert server.count == 12  # the cut reply is asked for again
    with pytest.warns(jk.JudgeWarning):
        alone = rows(6).judge.score(ASK, model=STRONG)
    saved = alone.score_cost - scored.score_cost
    assert scored.score_saved.tolist() == pytest.approx(saved.tolist(), rel=0.1)
    assert saved[0] > 0 > saved[1]


def test_concurrency_caps_the_whole_ensemble(server):
    server.delay = 0.02
    rows(20).judge.score(ASK, model=[GPT, CLAUDE], samples=2, concurrency=3)
    assert (server.peak, server.count) == (3, 80)
