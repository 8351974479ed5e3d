"""A judge behind an HTTP API, reached through its provider's SDK."""

from __future__ import annotations

import asyncio
import importlib
import inspect
import json
import os
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, ClassVar
from urllib.parse import urlsplit

from judgekit.criteria.question import Prompt
from judgekit.errors import JudgeError
from judgekit.judges import faults
from judgekit.judges.base import MAX_IN_FLIGHT, Failure, Judge, Reply, Transient
from judgekit.judges.batch_apis import BatchApi
from judgekit.judges.prices import Prices, Tokens

MAX_TOKENS = 8192  # thinking counts against it
TIMEOUT = 300
MAX_BODY = 16 * 2**20
LOW_HEADROOM = 0.05  # the share of a rate limit below which it counts as spent
NO_KEY = "no-key-given"


class HostedJudge(Judge):
    provider: ClassVar[str]  # the SDK's module, and the start of its environment variables
    client_class: ClassVar[str]
    default_url: ClassVar[str]
    path: ClassVar[str]
    own_models: ClassVar[re.Pattern[str]]
    rate_headers: ClassVar[tuple[str, tuple[str, ...]]]
    batches: ClassVar[type[BatchApi] | None] = None
    request_options: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        price: tuple[float, float] | None = None,
        options: Mapping[str, Any],
    ) -> None:
        self.name, self.model = name, name.partition(":")[2]
        usual = os.environ.get(f"{self.provider.upper()}_BASE_URL") or self.default_url
        self._url = str(client.base_url if client else base_url or usual).strip().rstrip("/")
        url = urlsplit(self._url)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError(f"The base URL of {name} must start with http:// or https://.")
        self._host = url.netloc.rpartition("@")[2]
        official = self._host == urlsplit(self.default_url).netloc
        # Whether the provider's own rules and prices hold, as they do through a proxy or Azure.
        self.native = official or bool(self.own_models.match(self.model))
        # The key in the environment is for the usual endpoint, and goes to no other.
        self._foreign = not (official or client or self._url == usual.rstrip("/"))
        self._key = api_key or (NO_KEY if self._foreign else None)
        self._given_client = client
        self.client: Any = None
        self._threads: ThreadPoolExecutor | None = None

        options = dict(options)
        self.timeout = float(options.pop("timeout", None) or TIMEOUT)
        self._headers = options.pop("extra_headers", None) or {}
        self._query = options.pop("extra_query", None) or {}
        self._options = {**(options.pop("extra_body", None) or {}), **options}
        self._secrets = [url.password, *self._headers.values(), *self._query.values()]
        self.batch_api = self.batches(self) if self.batches else None
        provider = self.provider if self.native else None
        self.prices = Prices(self.model, provider, self._url, price)
        routing = {
            k: v for k, v in (self._headers | self._query).items() if not faults.is_secret(k)
        }
        shape = self.body(Prompt("", ("",), "{}"))
        endpoint = f"{url.scheme}://{self._host}{url.path}{self.path}"
        self.identity = json.dumps([endpoint, shape, routing], sort_keys=True, default=str)

    @abstractmethod
    def request(self, prompt: Prompt) -> dict[str, Any]:
        """The request's body, before the user's options."""

    @abstractmethod
    def answer(self, body: Any) -> Reply:
        """The text and status in a response's body."""

    @abstractmethod
    def tokens(self, usage: Any) -> Tokens:
        """The counts in a response's `usage`."""

    def body(self, prompt: Prompt) -> dict[str, Any]:
        body = self.request(prompt)
        for key, value in self._options.items():
            merge = key == "output_config" and value is not None
            body[key] = {**body.get(key, {}), **value} if merge else value
        return {key: value for key, value in body.items() if value is not None}

    def estimate(self, prompt: Prompt, verdicts: int) -> tuple[float | None, float]:
        return self.prices.of(Tokens.guess(prompt, verdicts))

    def prepare(self, progress: bool) -> None:
        self._sdk = importlib.import_module(self.provider)
        self._response_type = importlib.import_module("httpx2").Response
        unwrapped = importlib.import_module("aiohttp").ClientError  # as for a reply that is no HTTP
        self._broken_errors = (self._sdk.APIConnectionError, unwrapped)
        # The scheduler must see every 429, so the SDK retries nothing.
        settings = {"max_retries": 0, "timeout": self.timeout}
        if self._given_client:
            client = self._given_client.with_options(**settings)
        else:
            key = self._key or os.environ.get(self._key_name, "").strip() or None
            if key and not (key.isascii() and key.isprintable()):
                raise JudgeError(f"The key for {self.name} holds a character that no key has.")
            client = self.connect(key, settings)
        self._secrets += [getattr(client, name, None) for name in ("api_key", "auth_token")]
        if not inspect.iscoroutinefunction(client.post):
            self._threads = ThreadPoolExecutor(MAX_IN_FLIGHT, "judgekit")
        self.client = client

    def connect(self, key: str | None, settings: dict[str, Any]) -> Any:
        build = getattr(self._sdk, self.client_class)
        client = None
        if key or self.provider == "anthropic":  # whose SDK also has tokens and profiles
            # The default transport goes through all its connections twice for every call, but
            # aiohttp refuses a URL with a password in it.
            transport = None if "@" in self._url else self._sdk.DefaultAioHttpClient()
            client = build(api_key=key, base_url=self._url, http_client=transport, **settings)
            if self._foreign:  # the SDK took these from the environment, for the usual endpoint
                client._custom_headers, client.organization, client.project = {}, None, None
        if not any(
            getattr(client, name, None) for name in ("api_key", "auth_token", "credentials")
        ):
            raise JudgeError(
                f"No key for {self.name}. Set the environment variable {self._key_name}, "
                f'or pass model=jk.Model("{self.name}", api_key=...).'
            )
        return client

    @property
    def _key_name(self) -> str:
        return f"{self.provider.upper()}_API_KEY"

    async def http(self, verb: str, path: str, query: Any = None, **payload: Any) -> Any:
        """One request, and its raw response.

        The client's `get` and `post` are the SDK's own transport and authentication, without the
        cost of checking a request against its types and building objects from the response.
        """
        params = self._query | (query or {})
        options = {**self.request_options, "headers": self._headers, "params": params}
        method = getattr(self.client, verb)
        return await self.call(
            method, path, cast_to=self._response_type, options=options, **payload
        )

    async def send(self, prompt: Prompt) -> Reply:
        response = await self.http("post", self.path, body=self.body(prompt))
        if len(response.content) > MAX_BODY:
            return Reply(f"The response is past the limit of {MAX_BODY >> 20} MB.", "unreadable")
        try:
            body = json.loads(response.content)
        except (ValueError, RecursionError):
            body = response.text
        reply = self.reply(body, prompt)
        return reply._replace(headroom=faults.headroom(response.headers, *self.rate_headers))

    def reply(self, body: Any, prompt: Prompt, *, batch: bool = False) -> Reply:
        """A response's body, read and priced."""
        try:
            reply = self.answer(body)
        except (LookupError, TypeError, AttributeError, ValueError):
            cause = f"{self.name} answered with no reply in its API's form: {self.redact(body)}"
            raise Failure("error", cause) from None
        for secret in self._secrets:
            if isinstance(secret, str) and len(secret) >= 12 and secret in reply.text:
                reply = reply._replace(text=reply.text.replace(secret, "***"))
        try:
            tokens = self.tokens(body["usage"])
        except (LookupError, TypeError, AttributeError, ValueError):
            return reply._replace(charge=self.estimate(prompt, 1)[1])
        self.check_whole(prompt, tokens)
        cost, charge = self.prices.of(tokens, batch=batch)
        return reply._replace(cost=cost, charge=charge)

    def check_whole(self, prompt: Prompt, tokens: Tokens) -> None:
        """Raise `Failure` if the server read only a part of the prompt."""

    async def call(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call a method of the client, sync or async, and turn its errors into ours."""
        try:
            if self._threads:
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._threads, partial(method, *args, **kwargs))
            return await method(*args, **kwargs)
        except self._broken_errors as error:
            fault: Exception = self._broken(error)
        except self._sdk.APIStatusError as error:
            fault = self.fault(error.status_code, error.body, error.response.headers)
        except RuntimeError as error:
            if not (self._given_client and faults.OTHER_LOOP.search(str(error))):
                raise
            fault = JudgeError(
                f"The async client of {self.name} has been used on another event loop. "
                "Pass a sync client, or a new one."
            )
        # Raised out here, so that it does not carry the SDK's error, whose request holds the key.
        raise fault

    def _broken(self, error: BaseException) -> Transient:
        # The transport's own error tells best: over aiohttp, the SDKs report a dropped connection
        # as a timeout or as a refusal.
        while error.__cause__ and not type(error).__module__.startswith(("aiohttp", "httpcore")):
            error = error.__cause__
        kind = type(error).__name__
        if "Timeout" in kind:
            cause = f"{self.name} did not answer within {self.timeout:g} s."
            return Transient(cause, kind="timeout")
        refused = re.search("ConnectError|Connector|Proxy|SSL", kind)
        cause = f"{'No' if refused else 'Lost the'} connection to {self.name} at {self._host}"
        detail = self.redact(error)
        return Transient(f"{cause}: {detail}", kind="unreachable" if refused else "server")

    def fault(self, status: int, body: Any, headers: Mapping[str, str]) -> Exception:
        error = body.get("error", body) if isinstance(body, dict) else body
        message = error.get("message", error) if isinstance(error, dict) else error
        cause = f"{self.name} answered {status}: {self.redact(message)}"
        key = "api_key= in jk.Model(...)" if self._key else self._key_name
        if self._key == NO_KEY:
            key += f", as {self._key_name} is not sent to another base_url"
        fault = faults.classify(status, headers, str(body)[:20_000], cause, key)
        spent = status == 429 and faults.headroom(headers, *self.rate_headers) < LOW_HEADROOM
        if spent and isinstance(fault, Transient):
            fault.kind = "exhausted"
        return fault

    def redact(self, value: object) -> str:
        return faults.redact(str(value), (s for s in self._secrets if s and isinstance(s, str)))

    async def close(self) -> None:
        if self._threads:
            self._threads.shutdown(wait=False)
        if self.client and not self._given_client:
            await self.client.close()


def messages(prompt: Prompt) -> list[dict[str, Any]]:
    roles = ("user", "assistant")
    return [{"role": roles[i % 2], "content": turn} for i, turn in enumerate(prompt.turns)]
