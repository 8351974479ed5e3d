import pytest

import judgekit as jk
from judgekit.judges.anthropic import AnthropicBatches
from judgekit.judges.base import BatchApi
from judgekit.judges.openai import OpenAIBatches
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
    with pytest.raises(jk.JudgeError, match="key was refused"):
        run(jk.Model(model, api_key="wrong"))
    assert set(run(model, batch=False).score_status) == {"ok"}


def test_a_batch_that_cannot_be_collected_can_be_given_up(server, model):
    run(model)
    server.intercept = lambda method, path: Reply(status=404)
    with pytest.raises(jk.JudgeError, match="forget_batches"):
        run(model)
    jk.cache.forget_batches()
    assert set(run(model, batch=False).score_status) == {"ok"}
