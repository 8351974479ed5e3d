"""No fault of a server is stored, read as a verdict, or blamed on the wrong party."""

import time

import openai
import pytest

import judgekit as jk
from tests.support.judges import ASK, CLAUDE, GPT, by_number, number, rows, verdict
from tests.support.server import Reply

pytestmark = pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
both = pytest.mark.parametrize("model", [GPT, CLAUDE])
NO_TOKENS = {"completion_tokens": 0, "total_tokens": 0, "output_tokens": 0}
ANY_API = [
    Reply(body=b"<html>Bad gateway</html>"),
    Reply(body=b'{"choices": [{"mess'),
    Reply(body={"error": {"message": "Upstream failed.", "code": 502}}),
    Reply(body={"error": {"message": "Provider returned error", "code": 400}}),
    Reply(body={"error": "Overloaded."}),
    Reply("", usage=NO_TOKENS),
    Reply(" \n", usage=NO_TOKENS),
]
BROKEN_OFF = [Reply("Score: 1", stop=s) for s in ("error", "abort", "insufficient_system_resource")]


@pytest.mark.parametrize(
    ("model", "fault"),
    [*((GPT, fault) for fault in ANY_API + BROKEN_OFF), *((CLAUDE, fault) for fault in ANY_API)],
)
def test_a_fault_inside_a_200_is_retried_and_never_stored(server, model, fault):
    server.respond = fault
    assert rows(1).judge.score(ASK, scale="1-10", model=model).score_status[0] == "error"
    assert jk.cache.info().replies == 0
    server.script(fault, verdict(10))
    assert rows(1).judge.score(ASK, scale="1-10", model=model).score[0] == 10
    assert len(server.requests[-1].parts) == 2  # the same prompt, and no follow-up


def test_an_error_inside_a_200_that_dooms_the_run_stops_it(server):
    server.respond = Reply(body={"error": {"message": "Insufficient credits.", "code": 402}})
    with pytest.raises(jk.JudgeError, match="no credit"):
        rows(100).judge.score(ASK, model=GPT)


@both
@pytest.mark.parametrize(
    "forbidden",
    [
        Reply(status=403, message='Your input was flagged: "my credit balance is too low".'),
        Reply(status=403, body=b"<html>Sorry, you have been blocked</html>"),
    ],
)
def test_a_403_for_one_rows_content_refuses_that_row(server, model, forbidden):
    server.respond = lambda request: forbidden if "answer #0" in request.text else None
    statuses = rows(20).judge.score(ASK, model=model, concurrency=1).score_status
    assert statuses.tolist() == ["refused"] + ["ok"] * 19


@both
@pytest.mark.parametrize("good", [0, 30])
def test_a_403_for_every_call_stops_the_run_and_refuses_no_row(server, model, good):
    server.script(*[None] * good)
    server.respond = Reply(status=403, message="Forbidden")
    with pytest.raises(jk.JudgeError, match="API_KEY") as raised:
        rows(1000).judge.score(ASK, model=model, concurrency=4)
    assert set(raised.value.partial.score_status) <= {"ok", "pending"}
    assert server.count <= good + 5


@pytest.mark.parametrize(
    "message",
    [
        "Rate limit reached for gpt-6-luna on requests per day (RPD): Limit 200, Used 200.",
        "Rate limit exceeded: free-models-per-day.",
        "Quota exceeded: GenerateRequestsPerDayPerProject, GenerateRequestsPerMinutePerProject",
        "Too many tokens per day, please wait before trying again.",
        "Daily quota exceeded.",
    ],
)
def test_a_spent_daily_quota_stops_the_run_at_once(server, message):
    server.respond = Reply(status=429, message=message, headers={"retry-after": 20})
    with pytest.raises(jk.JudgeError, match="day's quota"):
        rows(100).judge.score(ASK, model=GPT, concurrency=1)
    assert server.count == 1


def test_a_429_that_only_lists_the_limits_is_retried(server):
    server.script(Reply(status=429, message="You may send 60 per minute, and 1,000 per day."))
    assert rows(1).judge.score(ASK, model=GPT).score_status[0] == "ok"


ENGLISH = "The customer asked whether the subscription could be transferred, and was refused. "
CHINESE = "客户询问订阅是否可以转让给另一个账户但是客服人员没有给出明确的答复就结束了对话。"


@pytest.mark.parametrize("name", ["openai:llama", "anthropic:llama"])
@pytest.mark.parametrize(
    ("text", "tokens", "status"),
    [
        (ENGLISH * 280, 4096, "too_long"),  # about 30% is cut
        (ENGLISH * 280, 2050, "too_long"),  # Ollama keeps half of a context, and 2
        (ENGLISH * 280, 4500, "ok"),
        (ENGLISH * 215, 4096, "ok"),  # whole, and of that count by chance
        (CHINESE * 1100, 4096, "too_long"),
        (CHINESE * 1100, 5000, "too_long"),
        (CHINESE * 220, 4096, "too_long"),
        (CHINESE * 220, 4700, "ok"),
        ("if x:\n" + " " * 40_000 + "pass", 1024, "ok"),
    ],
    ids=lambda value: str(value)[:8],
)
def test_a_prompt_that_the_server_cut_is_too_long(server, name, text, tokens, status):
    server.local, server.respond = True, Reply(prompt_tokens=tokens)
    assert rows(1).assign(output=text).judge.score(ASK, model=name).score_status[0] == status


@pytest.mark.parametrize("client", [None, "sync", "anthropic"])
def test_the_timeout_is_for_the_whole_attempt(server, client):
    own = {"client": openai.OpenAI()} if client == "sync" else {}
    model = jk.Model(CLAUDE if client == "anthropic" else GPT, timeout=1, **own)
    server.script(Reply(verdict(1), blanks=30), Reply(verdict(5), blanks=0.1))
    assert rows(1).judge.score(ASK, model=model).score[0] == 5
    assert time.monotonic() - server.requests[0].time < 20


def test_a_long_row_is_not_written_to_openais_prompt_cache(server):
    server.respond = by_number
    df = rows(2).assign(input="A long question. " * 500)
    df.judge.score(ASK, model=GPT)
    written = {
        number(request.text): request.usage["prompt_tokens_details"]["cache_write_tokens"]
        for request in server.requests
    }
    assert written == {0: 0, 1: 0}
