"""One loopback server that answers, and rejects, as OpenAI and Anthropic do.

In a test, import the fixture. It also points both SDKs' environment variables at the server:

    from tests.support.server import Reply, server  # noqa: F401

    def test_it(server):
        server.respond = lambda request: request.answer(5 if "Paris" in request.last else 1)
        server.script(Reply(status=429, headers={"retry-after": "1"}), Reply(drop=True), "Prose.")
        df.judge.score("Is it right?", model="anthropic:claude-haiku-5-5")
        assert [request.status for request in server.requests[:3]] == [429, None, 200]

Or `with Server(max_in_flight=8) as server:`, with `server.env`, or with `server.key` and the base
URLs `server.openai_url` and `server.url` (Anthropic). `Server`'s fields can be set at any time.

A request that breaks `rules.py` is rejected. Any other takes the next reply from `script`, else
from `respond(request)`. A reply is a `Reply` (see `wire.py` for its faults), the model's text, a
dict to send as that text, or None for a valid answer. `respond` may be async for live calls. An
exception in it is raised when the server stops.

Batches stay in progress until `server.finish_batches()`, or for `batch_polls` polls. Their lines
go through the same rules and script, and come back in reverse order.

For benchmarks, `with spawn(delay=0.05) as remote:` runs it in a process of its own, with any of
the fields that JSON can hold. `remote` has `url`, `openai_url`, `key`, `env` and `stats()`.
"""

import asyncio
import contextlib
import inspect
import json
import math
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from aiohttp import web

from tests.support import rules, wire
from tests.support.batches import Batches
from tests.support.wire import Reply, Request

__all__ = ["Reply", "Request", "Server", "server", "spawn"]

APIS = {"/v1/chat/completions": "chat", "/v1/messages": "messages", "/v1/decisions": "decisions"}
APIS["/openai/v1/chat/completions"] = "chat"  # as Azure has it
CLOUD = re.compile(r"/model/(.+)/invoke|.*/publishers/anthropic/models/(.+):rawPredict")


class Address:
    url: str
    key: str

    @property
    def openai_url(self):
        return f"{self.url}/v1"

    @property
    def env(self):
        urls = {"OPENAI_BASE_URL": self.openai_url, "ANTHROPIC_BASE_URL": self.url}
        return urls | {"OPENAI_API_KEY": self.key, "ANTHROPIC_API_KEY": self.key}


@dataclass
class Server(Address):
    """Records `requests` (calls to a model), `peak` (most in flight), `batches` and `files`."""

    respond: Callable | None = None
    key: str = "sk-test-0123456789abcdef"  # empty to accept any
    models: tuple = ()  # names to accept besides those in `rules.py`
    local: bool = False  # as llama.cpp: any model and field, no prompt cache, integer error codes
    schemas: bool = True  # False answers 400 to a JSON schema, as some compatible servers do
    context: int = 200_000  # tokens, of four characters; a longer prompt is rejected
    delay: float = 0  # seconds, for every call that is served
    max_in_flight: int | None = None  # a call beyond these gets 429
    slots: int | None = None  # a call beyond these waits its turn
    rate: tuple | None = None  # (calls, seconds): 429 beyond it, and rate-limit headers
    retry_after: float | None = None  # sent with the 429s of `max_in_flight` and `faults`
    faults: dict | None = None  # seeded shares, such as {429: 0.1, 500: 0.05, "drop": 0.02}
    batch_polls: int | None = None  # polls that find a batch in progress before it ends
    batch_requests: int | None = None  # in place of the real limits
    batch_bytes: int | None = None
    batch_tokens: int | None = None  # that OpenAI's open batches may hold; one beyond it fails
    intercept: Callable | None = None  # (method, path) -> Reply or None, for files and batches
    keep: bool = True  # False keeps no `requests`, so that a long run stays small

    def __post_init__(self):
        self.requests, self.batches, self.files = [], [], {}
        self.count = self.peak = self.in_flight = 0
        self.statuses = Counter()
        self._script, self._admitted, self._cached, self._bugs = deque(), deque(), set(), []
        self._random, self._batches, self._queue = random.Random(0), Batches(self), None

    def script(self, *replies):
        """Use these for the next valid requests, in order of arrival."""
        self._script.extend(replies)

    def finish_batches(self, state="completed", done=None):
        """End every open batch, as "completed", "expired", "cancelled" or (OpenAI) "failed".

        With `done`, only that many of its lines were run.
        """

        async def finish():
            for batch in self.batches:
                self._batches.finish(batch, state, done)

        asyncio.run_coroutine_threadsafe(finish(), self._loop).result()

    def stats(self):
        return {"count": self.count, "peak": self.peak, "statuses": dict(self.statuses)}

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run(ready)), daemon=True)
        self._thread.start()
        assert ready.wait(30), "the test server did not start"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopped.set)
        self._thread.join()
        if self._bugs:
            raise self._bugs[0]

    async def _run(self, ready):
        self._loop, self._stopped = asyncio.get_running_loop(), asyncio.Event()
        app = web.Application(client_max_size=2**29)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        ready.set()
        await self._stopped.wait()
        await runner.cleanup()

    async def _handle(self, http):
        try:
            call = http.path in APIS or CLOUD.fullmatch(http.path)
            reply, body = await (self._call(http) if call else self._manage(http))
        except ConnectionError:  # the client left in mid-request
            return web.Response(status=400)
        except Exception as bug:
            self._bugs.append(bug)
            reply, body = Reply(status=500), {"error": {"message": repr(bug)}}
        if reply.blanks:
            return await self._keep_alive(http, reply.blanks, body)
        if reply.drop and http.transport:
            http.transport.abort()
        return web.Response(
            status=reply.status,
            body=body if isinstance(body, bytes) else json.dumps(body).encode(),
            headers={"content-type": "application/json"}
            | {name.lower(): str(value) for name, value in reply.headers.items()},
        )

    async def _keep_alive(self, http, seconds, body):
        response = web.StreamResponse(headers={"content-type": "application/json"})
        with contextlib.suppress(ConnectionError):
            await response.prepare(http)
            for _ in range(int(seconds / 0.05)):
                await response.write(b"\n")
                await asyncio.sleep(0.05)
            await response.write(json.dumps(body).encode())
        return response

    def _authorise(self, http, anthropic):
        sent = http.headers.get("authorization", "").removeprefix("Bearer ")
        sent = http.headers.get("x-api-key", sent) if anthropic else sent
        # The message repeats the key, as some servers' do, so that a test can catch a leak.
        message = f"Incorrect API key provided: {sent}."
        rules.require(not self.key or sent == self.key, message, 401, "invalid_api_key")

    async def _manage(self, http):
        anthropic = http.path.startswith("/v1/messages")
        try:
            self._authorise(http, anthropic)
            rules.require(not self.local, "File Not Found", 404)
            reply = (self.intercept and self.intercept(http.method, http.path)) or Reply()
            if reply.status != 200:
                return reply, wire.error(reply, anthropic=anthropic)
            # A dropped or delayed call still takes effect: it is the answer that is lost.
            body = await self._batches.handle(http, anthropic)
            await asyncio.sleep(reply.delay)
            return reply, body if reply.body is None else reply.body
        except rules.Rejected as fault:
            return Reply(status=fault.status), wire.error(fault, anthropic=anthropic)

    async def _call(self, http):
        headers = {name.lower(): value for name, value in http.headers.items()}
        body = json.loads(await http.read())
        if cloud := CLOUD.fullmatch(http.path):  # Bedrock and Vertex have the model in the path
            assert "model" not in body and body.pop("anthropic_version")
            body["model"] = cloud[1] or cloud[2]
        request = self.record(APIS.get(http.path, "messages"), body, headers)
        request.path = http.path
        try:
            self._authorise(http, request.api == "messages")
        except rules.Rejected as fault:
            reply = Reply(**vars(fault))
        else:
            reply = self._throttle(request) or await self._serve(request)
        return reply, self.render(request, reply)

    async def _serve(self, request):
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        limits = self._limit_headers(request)
        if self.slots and self._queue is None:
            self._queue = asyncio.Semaphore(self.slots)
        try:
            async with self._queue or contextlib.nullcontext():
                reply = self.decide(request)
                reply = _as_reply(await reply) if inspect.isawaitable(reply) else reply
                if wait := reply.delay + self.delay * (reply.status == 200):
                    await asyncio.sleep(wait)
        finally:
            self.in_flight -= 1
        return Reply(**vars(reply) | {"headers": limits | reply.headers}) if limits else reply

    def _throttle(self, request):
        wait = {} if self.retry_after is None else {"retry-after": self.retry_after}
        busy = {"status": 429, "message": "Rate limit reached.", "code": "rate_limit_exceeded"}
        if self.max_in_flight is not None and self.in_flight >= self.max_in_flight:
            return Reply(**busy, headers=wait)
        if self.rate:
            calls, seconds = self.rate
            while self._admitted and self._admitted[0] <= request.time - seconds:
                self._admitted.popleft()
            if len(self._admitted) >= calls:
                left = self._admitted[0] + seconds - request.time
                wait = {"retry-after": math.ceil(left)}
                if request.api != "messages":
                    wait["retry-after-ms"] = math.ceil(left * 1000)
                return Reply(**busy, headers=wait | self._limit_headers(request))
            self._admitted.append(request.time)
        draw = self._random.random()
        for fault, share in (self.faults or {}).items():
            if (draw := draw - share) < 0:
                status = 200 if fault == "drop" else int(fault)
                return Reply(status=status, drop=fault == "drop", headers=wait)
        return None

    def _limit_headers(self, request):
        if not self.rate:
            return {}
        calls, seconds = self.rate
        left = self._admitted[-1] + seconds - request.time
        values = {"limit": calls, "remaining": calls - len(self._admitted), "reset": f"{left:.3f}s"}
        if request.api != "messages":
            return {f"x-ratelimit-{name}-requests": value for name, value in values.items()}
        values["reset"] = time.strftime("%FT%TZ", time.gmtime(math.ceil(time.time() + left)))
        return {f"anthropic-ratelimit-requests-{name}": value for name, value in values.items()}

    def record(self, api, body, headers, batch=None):
        request = Request(api, body, headers, self.count, time.monotonic(), batch)
        self.count += 1
        if self.keep:
            self.requests.append(request)
        return request

    def decide(self, request):
        try:
            self._check(request)
        except rules.Rejected as fault:
            return Reply(**vars(fault))
        reply = self._script.popleft() if self._script else self.respond
        reply = reply(request) if callable(reply) else reply
        return reply if inspect.isawaitable(reply) else _as_reply(reply)

    def _check(self, request):
        if self.local:
            rules.require(request.api != "decisions", "File Not Found", 404)
        else:
            getattr(rules, request.api)(request.body, set(self.models))
        rules.require(self.schemas or not request.schema, "response_format is not supported.")
        if (sent := wire.tokens(request.text)) <= self.context:
            return
        if self.local:
            message = f"request ({sent} tokens) exceeds the available context size"
            raise rules.Rejected(message, type="exceed_context_size_error")
        if request.api == "messages":
            raise rules.Rejected(f"prompt is too long: {sent} tokens > {self.context} maximum")
        message = f"This model's maximum context length is {self.context} tokens."
        raise rules.Rejected(message, code="context_length_exceeded")

    def render(self, request, reply):
        request.ended, request.status = time.monotonic(), None if reply.drop else reply.status
        self.statuses["drop" if reply.drop else str(reply.status)] += 1
        if reply.body is not None or reply.drop:
            return reply.body
        if reply.status != 200:
            return wire.error(reply, anthropic=request.api == "messages", local=self.local)
        model = request.body.get("model")
        prefixes = [] if self.local else wire.prefixes(request)
        read = next((wire.tokens(p) for p in prefixes if (model, hash(p)) in self._cached), 0)
        self._cached.update((model, hash(prefix)) for prefix in prefixes)
        body = wire.success(
            request, reply, read, wire.tokens(prefixes[0]) - read if prefixes else 0
        )
        request.usage = body["usage"] = body["usage"] | reply.usage
        return body


def _as_reply(reply):
    return reply if isinstance(reply, Reply) else Reply(reply)


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


class Remote(Address):
    def __init__(self, process):
        self._process = process
        self.url, self.key = json.loads(process.stdout.readline())

    def stats(self):
        """Calls so far, the most in flight at once, and the count of each status."""
        print(file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@contextlib.contextmanager
def spawn(**fields):
    command = [sys.executable, "-m", "tests.support.server", json.dumps(fields)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process:
        try:
            yield Remote(process)
        finally:
            process.terminate()


if __name__ == "__main__":
    with Server(**{"keep": False} | json.loads(sys.argv[1])) as alone:
        print(json.dumps([alone.url, alone.key]), flush=True)
        for _ in sys.stdin:  # so that it ends with its parent
            print(json.dumps(alone.stats()), flush=True)
