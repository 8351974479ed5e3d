import itertools
from functools import partialmethod

import pytest

import judgekit as jk
from judgekit.judges.anthropic import AnthropicBatches
from judgekit.judges.base import BatchApi
from judgekit.judges.openai import OpenAIBatches
from tests.support.batches import Batch, Batches
from tests.support.judges import ASK, CLAUDE, GPT, by_number, number, rows, scores
from tests.support.server import Reply

pytestmark = [
    pytest.mark.parametrize("model", [GPT, CLAUDE]),
    pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning"),
]


def run(model, n=6, **options):
    return rows(n).judge.score(ASK, model=model, **{"batch": True, **options})


def test_rows_are_pending_until_the_same_call_collects_them_at_half_price(server, model):
    server.respond = by_number
    for options in ({}, {}, {"batch": False}):
        assert set(run(model, **options).score_status) == {"pending"}
    assert (len(server.batches), server.count) == (1, 0)
    server.finish_batches()
    collected = run(model)
    assert collected.score.tolist() == scores(6)
    assert collected.equals(run(model, batch=False))
    assert (len(server.batches), server.count) == (1, 6)
    live = run(model, batch=False, cache=False)
    assert collected.score_cost.sum() * 2 == pytest.approx(live.score_cost.sum())


@pytest.mark.parametrize("limit", ["requests", "bytes"])
def test_batches_are_split_at_the_limits(server, model, monkeypatch, limit):
    server.respond = by_number
    if limit == "requests":
        server.batch_requests = 4
        for api in (AnthropicBatches, OpenAIBatches):
            monkeypatch.setattr(api, "max_requests", 4)
    else:
        server.batch_bytes = 7000
        monkeypatch.setattr(BatchApi, "max_bytes", 6900)
    run(model, 10)
    assert len(server.batches) >= 3
    server.finish_batches()
    assert run(model, 10).score.tolist() == scores(10)


def test_failed_lines_are_reported_and_only_they_are_submitted_again(server, model):
    faults = {0: Reply(status=500), 1: Reply(drop=True), 2: Reply(stop="refusal"), 3: "Mumble"}
    server.respond = lambda request: faults.pop(number(request.text), None)
    run(model)
    server.finish_batches("expired", done=5)
    statuses = ["error", "error", "refused", "pending", "ok", "error"]
    assert run(model).score_status.tolist() == statuses
    run(model)
    assert [len(batch.lines) for batch in server.batches] == [6, 1, 3]
    server.finish_batches()
    assert (run(model).score_status == "ok").sum() == 5


@pytest.mark.parametrize("fault", [Reply(drop=True), Reply(status=500)])
def test_a_submission_whose_answer_is_lost_is_not_repeated(server, model, fault):
    faults = [fault]

    def intercept(method, path):
        return faults.pop() if faults and method == "POST" and path.endswith("batches") else None

    server.intercept = intercept
    run(model)
    server.finish_batches()
    assert set(run(model).score_status) == {"ok"}
    assert len(server.batches) == 1


def test_a_run_that_dies_while_submitting_leaves_a_batch_that_the_next_finds(server, model):
    server.intercept = lambda method, path: None if "files" in path else Reply(drop=True)
    with pytest.raises(jk.JudgeError):
        run(model)
    server.intercept = None
    server.finish_batches()
    assert set(run(model).score_status) == {"ok"}
    assert len(server.batches) == 1


def test_a_refused_batch_is_not_waited_for(server, model):
    with pytest.raises(jk.JudgeError, match="key was refused") as caught:
        run(jk.Model(model, api_key="wrong"))
    assert set(caught.value.partial.score_status) == {"pending"}
    assert set(run(model, batch=False).score_status) == {"ok"}


def test_a_batch_that_cannot_be_collected_can_be_given_up(server, model):
    run(model)
    server.intercept = lambda method, path: Reply(status=404)
    with pytest.raises(jk.JudgeError, match="forget_batches"):
        run(model)
    jk.cache.forget_batches()
    assert set(run(model, batch=False).score_status) == {"ok"}


def batches_path(method, path):
    return method == "POST" and path.endswith("batches")


def finish(server, model, n, **options):
    """Collect and submit until no row is pending. Gives the frame and the calls that it took."""
    for calls in range(1, 30):
        if "pending" not in set((scored := run(model, n, **options)).score_status):
            return scored, calls
        before = len(server.batches)
        if server.batches[-1].state == "in_progress":
            run(model, n, **options)
        assert len(server.batches) == before, "looking at an open batch submitted another"
        server.finish_batches()
    pytest.fail("It never finished.")


def limit_of(request):
    return request.body.get("max_tokens") or request.body["max_completion_tokens"]


def replies_of(tokens):
    """A model that writes this many tokens, or is cut at the request's limit."""

    def respond(request):
        made = min(tokens, limit_of(request))
        usage = {"completion_tokens": made, "output_tokens": made, "total_tokens": 0}
        return Reply(by_number(request), stop="length" if made < tokens else None, usage=usage)

    return respond


def billed(server):
    """USD, at half of 0 in and 100 out per million tokens."""
    return sum(request.usage["output_tokens"] for request in server.requests) * 50 / 1e6


@pytest.mark.parametrize("body", [b'{"id": "batch_0", "proc', b"", b"{}", b"<html>"])
@pytest.mark.parametrize("call", range(4))
def test_a_broken_answer_from_any_batch_endpoint_is_retried(server, model, body, call):
    server.respond, server.batch_polls, calls = by_number, 0, itertools.count()
    server.intercept = lambda *_: Reply(body=body) if next(calls) == call else None
    run(model)
    assert run(model).score.tolist() == scores(6)
    assert len(server.batches) == 1


@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_anothers_batch_of_the_same_size_is_not_taken_for_ours(server, model, when):
    def add_another():
        request = {"model": model.partition(":")[2], "messages": []}
        lines = [(f"other-{i}", request) for i in range(6)]
        server.batches.append(Batch("other", "chat" if model == GPT else "messages", lines))

    def intercept(method, path):
        if batches_path(method, path):
            server.intercept = None
            if when == "meanwhile":
                add_another()
            return Reply(status=500)
        return None

    if when == "before":
        add_another()
    server.respond, server.intercept = by_number, intercept
    scored, calls = finish(server, model, 6)
    assert (scored.score.tolist(), len(server.batches)) == (scores(6), 2)
    assert calls == (3 if (model, when) == (CLAUDE, "meanwhile") else 2)


@pytest.mark.parametrize("stated", [True, False])
def test_a_batch_above_the_queues_limit_finishes_in_parts(server, model, monkeypatch, stated):
    server.respond, server.batch_tokens = by_number, 3000
    if not stated:
        monkeypatch.setattr(Batches, "_fail", partialmethod(_fail_tersely, Batches._fail))
    scored, calls = finish(server, model, 40)
    assert (scored.score.tolist(), server.count) == (scores(40), 40)
    assert calls <= (12 if model == GPT else 2)
    assert not any(server.files[batch.extra["input_file_id"]] for batch in openai_batches(server))


def _fail_tersely(self, fail, batch, message, code):
    fail(self, batch, "Try later.", code)


def openai_batches(server):
    return [batch for batch in server.batches if batch.api == "chat"]


def test_an_ordinary_batch_starts_whole_with_a_limit_that_fits_the_cap(server, model):
    server.respond = replies_of(200)
    scored, calls = finish(server, jk.Model(model, price=(0, 100)), 200)  # $2, or $82 at most
    assert (scored.score.tolist(), calls) == (scores(200), 2)
    assert 19 < sum(map(limit_of, server.requests)) * 50 / 1e6 <= 20


@pytest.mark.parametrize("n", [200, 900])
def test_a_batch_of_long_replies_keeps_to_the_cap_over_all_its_calls(server, model, n):
    server.respond = replies_of(3000)
    with pytest.raises(jk.CostLimitError):
        finish(server, jk.Model(model, price=(0, 100)), n)
    assert 10 < billed(server) <= 20
    assert all(batch.state == "completed" for batch in server.batches)


def test_a_batch_whose_worst_case_passes_the_cap_goes_in_parts(server, model):
    server.respond = replies_of(100)
    scored, calls = finish(server, jk.Model(model, price=(0, 100)), 90, max_cost=2)
    assert (scored.score.tolist(), server.count, calls) == (scores(90), 90, 4)


@pytest.mark.parametrize(("tokens", "max_cost"), [(3000, 2), (10_000, None)])
def test_a_reply_cut_by_our_limit_is_submitted_again_with_more_room(
    server, model, tokens, max_cost
):
    server.respond = lambda r: replies_of(tokens if number(r.text) == 0 else 100)(r)
    scored, _ = finish(server, jk.Model(model, price=(0, 100)), 20, max_cost=max_cost)
    assert (scored.score.tolist(), server.count) == (scores(20), 21)
    assert scored.score_cost.sum() == pytest.approx(billed(server))


def test_a_try_that_a_batch_cut_off_is_not_paid_for_again_live(server, model):
    server.respond, priced = replies_of(10_000), jk.Model(model, price=(0, 100))
    run(priced, 1)
    server.finish_batches()
    scored = run(priced, 1, batch=False)
    assert list(map(limit_of, server.requests)) == [8192, 20_000]
    assert scored.score_cost[0] == pytest.approx((8192 / 2 + 10_000) / 1e4)


def test_a_reply_cut_by_the_users_limit_is_truncated(server, model):
    server.respond = replies_of(3000)
    limit = {"max_completion_tokens" if model == GPT else "max_tokens": 2000}
    scored, _ = finish(server, jk.Model(model, **limit), 3)
    assert (set(scored.score_status), server.count) == ({"truncated"}, 3)
    assert "2,000. Judge just these rows" in scored.score_reason[0]


def test_a_replay_says_that_a_batch_is_still_to_be_collected(server, model):
    run(model)
    assert "not been collected" in run(model, batch=False, cache="only").score_reason[0]
