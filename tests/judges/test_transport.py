"""What a broken connection means for the run, through either SDK and either transport."""

import asyncio
import importlib
import socketserver
import threading
from types import SimpleNamespace

import pytest

import judgekit as jk
from judgekit.criteria.question import Prompt
from judgekit.judges.base import Transient
from judgekit.run import loop
from tests.support.judges import ASK, CLAUDE, GPT, rows
from tests.support.server import Reply, Server


def kind_of_fault(name, server, own_client, timeout=60):
    where = {"base_url": server.openai_url if name == GPT else server.url, "api_key": server.key}
    if own_client:
        sdk = importlib.import_module(name.partition(":")[0])
        where = {"client": (sdk.OpenAI if name == GPT else sdk.Anthropic)(**where)}
    judge = jk.Model(name, timeout=timeout, **where).judge()
    judge.prepare(progress=False)
    with pytest.raises(Transient) as raised:
        loop.wait(judge.send(Prompt("Judge.", ("A row.",))))
    loop.wait(judge.close())
    return raised.value.kind


@pytest.mark.parametrize("own_client", [False, True])
@pytest.mark.parametrize("name", [GPT, CLAUDE])
def test_a_drop_a_timeout_and_a_refusal_are_told_apart(name, own_client):
    with Server() as server:
        server.script(Reply(drop=True), Reply(delay=60))
        assert kind_of_fault(name, server, own_client) == "server"
        assert kind_of_fault(name, server, own_client, timeout=0.3) == "timeout"
    assert kind_of_fault(name, server, own_client) == "unreachable"


@pytest.mark.parametrize("name", [GPT, CLAUDE])
def test_headers_from_the_environment_go_only_to_the_usual_endpoint(server, monkeypatch, name):
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "x-gateway: private-gateway")
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    with Server() as other:
        url = other.openai_url if name == GPT else other.url
        for model in (name, jk.Model(name, base_url=url, api_key=other.key)):
            rows(1).judge.score(ASK, model=model)
    assert server.requests[0].headers["x-gateway"] == "private-gateway"
    assert "private" not in str(other.requests[0].headers)


@pytest.mark.parametrize("name", [GPT, CLAUDE])
def test_an_answer_that_is_no_http_is_a_lost_connection(name):
    class Babble(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"SSH-2.0-Test\r\n\r\n")
            while self.request.recv(2**16):
                pass

    with socketserver.TCPServer(("127.0.0.1", 0), Babble) as babbler:
        threading.Thread(target=babbler.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{babbler.server_address[1]}"
        address = SimpleNamespace(url=url, openai_url=url, key="unused")
        assert kind_of_fault(name, address, own_client=False) == "server"


def test_a_password_in_the_url_is_sent_as_basic_authentication():
    with Server(key="") as server:
        model = jk.Model(GPT, base_url=server.openai_url.replace("//", "//user:word@"))
        assert rows(1).judge.score(ASK, model=model).score_status[0] == "ok"
    assert server.requests[0].headers["authorization"] == "Basic dXNlcjp3b3Jk"


def test_an_async_client_from_another_loop_stops_the_run_with_the_fix(server):
    client = importlib.import_module("openai").AsyncOpenAI()
    turns = [{"role": "user", "content": "Hello."}]
    asyncio.run(client.chat.completions.create(model="gpt-6-luna", messages=turns))
    with pytest.raises(jk.JudgeError, match="sync client, or a new one") as raised:
        rows(3).judge.score(ASK, model=jk.Model(GPT, client=client))
    assert len(raised.value.partial) == 3


def test_openais_admin_key_is_never_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-admin-private")
    rows(1).judge.score(ASK, model=GPT)
    assert server.requests[0].headers["authorization"] == f"Bearer {server.key}"
    keyless = importlib.import_module("openai").OpenAI(api_key="")
    with pytest.raises((TypeError, jk.JudgeError)):
        rows(2).judge.score(ASK, model=jk.Model(GPT, client=keyless))
    assert "private" not in str([request.headers for request in server.requests])
