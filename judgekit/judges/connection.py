"""The way to one server through an SDK: its URL, its key, and its errors as our exceptions."""

from __future__ import annotations

import asyncio
import importlib
import inspect
import os
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from judgekit.errors import JudgeError
from judgekit.judges import faults
from judgekit.judges.base import MAX_IN_FLIGHT, Fault, Transient
from judgekit.judges.providers import Provider

TIMEOUT = 300
NO_KEY = "no-key-given"
_CLIENTS = {"anthropic": "AsyncAnthropic", "openai": "AsyncOpenAI"}


class Connection:
    def __init__(
        self,
        name: str,
        provider: Provider,
        base_url: str | None,
        api_key: str | None,
        client: Any,
        options: Mapping[str, Any],
    ) -> None:
        self.name, self.provider = name, provider
        self.timeout = float(options.get("timeout") or TIMEOUT)
        self.headers = dict(options.get("extra_headers") or {})
        self.query = dict(options.get("extra_query") or {})
        usual = (os.environ.get(provider.url_variable) or provider.url).strip().rstrip("/")
        self.url = str(client.base_url if client else base_url or usual).strip().rstrip("/")
        url = urlsplit(self.url)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError(f"The base URL of {name} must start with http:// or https://.")
        self.host = url.netloc.rpartition("@")[2]
        self.address = f"{url.scheme}://{self.host}{url.path}"  # the URL without any password
        self.official = self.host == urlsplit(provider.url).netloc
        # The key in the environment is for the usual endpoint, and goes to no other.
        self._elsewhere = not (self.official or client or self.url == usual)
        self._key = api_key or (NO_KEY if self._elsewhere else None)
        self._secrets = [url.password, *self.headers.values(), *self.query.values()]
        self._given_client = client
        self.client: Any = None
        self._threads: ThreadPoolExecutor | None = None

    def open(self) -> None:
        self._sdk = importlib.import_module(self.provider.sdk)
        self._response_type = importlib.import_module("httpx2").Response
        unwrapped = importlib.import_module("aiohttp").ClientError  # as for a reply that is no HTTP
        self._broken_errors = (self._sdk.APIConnectionError, unwrapped)
        # The scheduler must see every 429, so the SDK retries nothing.
        settings = {"max_retries": 0, "timeout": self.timeout}
        given = self._given_client
        self.client = given.with_options(**settings) if given else self._new_client(settings)
        self._secrets += [getattr(self.client, name, None) for name in ("api_key", "auth_token")]
        if not inspect.iscoroutinefunction(self.client.post):
            self._threads = ThreadPoolExecutor(MAX_IN_FLIGHT, "judgekit")

    def _new_client(self, settings: dict[str, Any]) -> Any:
        variable = self.provider.key_variables[0]
        key = self._key or os.environ.get(variable, "").strip() or None
        if key and not (key.isascii() and key.isprintable()):
            raise JudgeError(f"The key for {self.name} holds a character that no key has.")
        if key or self.provider.sdk == "anthropic":  # which also has tokens and profiles
            # The default transport goes through all its connections twice for every call, but
            # aiohttp refuses a URL with a password in it.
            transport = None if "@" in self.url else self._sdk.DefaultAioHttpClient()
            build = getattr(self._sdk, _CLIENTS[self.provider.sdk])
            client = build(api_key=key, base_url=self.url, http_client=transport, **settings)
            if self._elsewhere:  # the SDK took these from the environment, for the usual endpoint
                client._custom_headers, client.organization, client.project = {}, None, None
            if key or client.auth_token or client.credentials:
                return client
        raise JudgeError(
            f"No key for {self.name}. Set the environment variable {variable}, "
            f'or pass model=jk.Model("{self.name}", api_key=...).'
        )

    async def request(self, verb: str, path: str, query: Any = None, **payload: Any) -> Any:
        """One request, and its raw response.

        The client's `get` and `post` are the SDK's own transport and authentication, without the
        cost of checking a request against its types and building objects from the response.
        """
        options = {"headers": self.headers, "params": self.query | (query or {})}
        if self.provider.sdk == "openai":
            options["security"] = {"bearer_auth": True}  # never the admin key
        method = getattr(self.client, verb)
        return await self.call(
            partial(method, path, cast_to=self._response_type, options=options, **payload)
        )

    async def call(self, method: partial[Any]) -> Any:
        """Call a method of the client, sync or async, and turn its errors into ours."""
        try:
            if self._threads:
                return await asyncio.get_running_loop().run_in_executor(self._threads, method)
            return await method()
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
            return Transient(cause, kind=Fault.TIMEOUT)
        where = f"{self.name} at {self.host}: {self.redact(error)}"
        if re.search("ConnectError|Connector|Proxy|SSL", kind):
            return Transient(f"No connection to {where}", kind=Fault.UNREACHABLE)
        return Transient(f"Lost the connection to {where}")

    def fault(self, status: int, body: Any, headers: Mapping[str, str]) -> Exception:
        error = body.get("error", body) if isinstance(body, dict) else body
        message = error.get("message", error) if isinstance(error, dict) else error
        cause = f"{self.name} answered {status}: {self.redact(message)}"
        variable = self.provider.key_variables[0]
        key = "api_key= in jk.Model(...)" if self._key else variable
        if self._key == NO_KEY:
            key += f", as {variable} is not sent to another base_url"
        return faults.classify(status, headers, str(body)[:20_000], cause, key)

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in self._secrets if secret and isinstance(secret, str)]

    def redact(self, value: object) -> str:
        return faults.redact(str(value), self.secrets)

    async def close(self) -> None:
        if self._threads:
            self._threads.shutdown(wait=False)
        if self.client and not self._given_client:
            await self.client.close()
