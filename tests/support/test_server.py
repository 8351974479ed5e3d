"""The test server itself, through the real SDKs: other tests are only as strict as it is."""

import asyncio
import json

import anthropic
import openai
import pytest

from tests.support.server import Reply, Server, server, spawn  # noqa: F401

# ruff: noqa: F811
SCHEMA = {
    "type": "object",
    "properties": {"explanation": {"type": "string"}, "score": {"type": "integer", "enum": [1, 2]}},
    "required": ["explanation", "score"],
    "additionalProperties": False,
}
USER = [{"role": "user", "content": "Hello"}]
CHAT = {"model": "gpt-6-luna", "messages": USER}
MESSAGE = {"model": "claude-haiku-5-5", "messages": USER, "max_tokens": 99}


def chat(**more):
    return openai.OpenAI(max_retries=0).chat.completions.create(**CHAT | more)


def message(**more):
    return anthropic.Anthropic(max_retries=0).messages.create(**MESSAGE | more)


def decide(*questions):
    client = openai.OpenAI(max_retries=0)
    return client.decisions.create(model="gpt-6-luna", input="Hello", questions=questions)


def strict(schema, strict=True):
    spec = {"name": "verdict", "schema": schema, "strict": strict}
    return {"response_format": {"type": "json_schema", "json_schema": spec}}


def formatted(schema):
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def levels(count):
    return {"type": "score", "instructions": "?", "levels": [{"label": "x"}] * count}


def test_the_default_answer_fits_the_schema(server):
    texts = chat(**strict(SCHEMA)).choices[0].message.content
    assert json.loads(texts) == {"explanation": "Because.", "score": 2}
    assert message(**formatted(SCHEMA)).content[0].text == texts
    assert decide(levels(3)).answers[0].score == 2


BOUNDED = SCHEMA | {"properties": {"score": {"type": "number", "minimum": 0}}}
REJECTED = [
    (400, lambda: chat(temperature=0)),
    (400, lambda: chat(max_tokens=9)),
    (400, lambda: chat(extra_body={"top_k": 1})),
    (400, lambda: chat(**strict(SCHEMA, False))),
    (400, lambda: chat(**strict(SCHEMA | {"required": ["score"]}))),
    (404, lambda: chat(model="gpt-nope")),
    (401, lambda: chat(extra_headers={"Authorization": "Bearer wrong"})),
    (400, lambda: message(extra_body={"temperature": 0})),
    (400, lambda: message(messages=[*USER, {"role": "assistant", "content": "{"}])),
    (400, lambda: message(messages=[*USER, {"role": "assistant", "content": ""}, *USER])),
    (400, lambda: message(**formatted(BOUNDED))),
    (400, lambda: message(**formatted(SCHEMA | {"additionalProperties": True}))),
    (404, lambda: message(model="claude-nope")),
    (401, lambda: message(extra_headers={"X-Api-Key": "wrong"})),
    (400, lambda: decide(levels(1))),
    (400, lambda: decide(levels(11))),
    (400, lambda: decide()),
]


@pytest.mark.parametrize(("status", "call"), REJECTED)
def test_it_rejects_what_the_services_reject(server, status, call):
    with pytest.raises((openai.APIStatusError, anthropic.APIStatusError)) as caught:
        call()
    assert caught.value.status_code == status


def test_a_local_server_takes_anything_that_fits_its_context(server):
    server.local, server.context = True, 10
    assert chat(model="smol", max_tokens=5, temperature=0).choices
    with pytest.raises(openai.BadRequestError) as caught:
        chat(messages=[{"role": "user", "content": "long " * 20}])
    assert caught.value.type == "exceed_context_size_error"


def test_scripted_faults_come_in_order(server):
    cap = Reply(status=429, code="enforced_spend_limit_reached", headers={"Retry-After": 3})
    server.script(cap, Reply(drop=True), Reply("Cut", stop="length", thinking="Hm"), Reply(body={}))
    with pytest.raises(anthropic.RateLimitError) as caught:
        message()
    assert caught.value.error_code == "enforced_spend_limit_reached"
    assert caught.value.response.headers["retry-after"] == "3"
    with pytest.raises(openai.APIConnectionError):
        chat()
    cut = message()
    assert (cut.stop_reason, [b.type for b in cut.content]) == ("max_tokens", ["thinking", "text"])
    assert chat().choices is None
    assert [request.status for request in server.requests] == [429, None, 200, 200]


def test_only_a_long_marked_prefix_is_cached(server):
    def cached(size, **mark):
        usage = message(system=[{"type": "text", "text": "word" * size, **mark}]).usage
        return usage.cache_creation_input_tokens, usage.cache_read_input_tokens

    mark = {"cache_control": {"type": "ephemeral"}}
    found = [cached(2000), cached(100, **mark), cached(2000, **mark), cached(2000, **mark)]
    assert found == [(0, 0), (0, 0), (2001, 0), (0, 2001)]


def burst(address, count):
    async def run():
        options = {"base_url": address.openai_url, "api_key": address.key, "max_retries": 0}
        async with openai.AsyncOpenAI(**options) as client:
            calls = [client.chat.completions.create(**CHAT) for _ in range(count)]
            return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(run())


def test_calls_beyond_the_limit_in_flight_get_429():
    async def hold(request):
        while limited.count < 5:
            await asyncio.sleep(0.001)

    with Server(hold, max_in_flight=2) as limited:
        burst(limited, 5)
    assert limited.stats() == {"count": 5, "peak": 2, "statuses": {"200": 2, "429": 3}}


def test_one_slot_serves_one_call_at_a_time():
    with Server(slots=1, delay=0.05) as queue:
        burst(queue, 3)
    assert max(r.ended for r in queue.requests) - queue.requests[0].time >= 0.15


def test_a_rate_limit_in_its_own_process():
    with spawn(rate=[2, 60]) as remote:
        refused = [r for r in burst(remote, 3) if isinstance(r, openai.RateLimitError)]
        assert remote.stats()["statuses"] == {"200": 2, "429": 1}
    assert refused[0].response.headers["x-ratelimit-remaining-requests"] == "0"


def test_a_fault_in_the_script_fails_the_test():
    with pytest.raises(ZeroDivisionError), Server(lambda request: 1 / 0) as faulty:
        burst(faulty, 1)


def test_anthropic_batches(server):
    batches = anthropic.Anthropic(max_retries=0).messages.batches
    for ids in (["a b"], ["a", "a"], []):
        with pytest.raises(anthropic.BadRequestError):
            batches.create(requests=[{"custom_id": key, "params": MESSAGE} for key in ids])
    batch = batches.create(requests=[{"custom_id": key, "params": MESSAGE} for key in "abc"])
    assert batches.retrieve(batch.id).processing_status == "in_progress"
    server.script("Fine", Reply(status=500))
    server.finish_batches("expired", done=2)
    found = [(line.custom_id, line.result.type) for line in batches.results(batch.id)]
    assert found == [("c", "expired"), ("b", "errored"), ("a", "succeeded")]


def test_openai_batches(server):
    client = openai.OpenAI(max_retries=0)
    url = "/v1/chat/completions"

    def submit(bodies):
        lines = [
            json.dumps({"custom_id": key, "method": "POST", "url": url, "body": body})
            for key, body in bodies.items()
        ]
        file = client.files.create(file=("in.jsonl", "\n".join(lines).encode()), purpose="batch")
        return client.batches.create(input_file_id=file.id, endpoint=url, completion_window="24h")

    def ids(file):
        return [json.loads(line)["custom_id"] for line in client.files.content(file).iter_lines()]

    server.batch_polls, server.batch_requests = 1, 3
    assert submit(dict.fromkeys("abcd", CHAT)).status == "failed"
    batch = submit({"a": CHAT, "b": CHAT | {"temperature": 0}, "c": CHAT})
    assert client.batches.retrieve(batch.id).status == "in_progress"
    batch = client.batches.retrieve(batch.id)
    assert (ids(batch.output_file_id), ids(batch.error_file_id)) == (["c", "a"], ["b"])
