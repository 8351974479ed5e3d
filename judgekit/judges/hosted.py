"""A judge behind an HTTP API: what it sends, and what a response says and costs."""

from __future__ import annotations

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from judgekit.criteria.question import Prompt
from judgekit.judges import faults
from judgekit.judges.base import Failure, Judge, Reply
from judgekit.judges.connection import Connection
from judgekit.judges.prices import Prices, Tokens

MAX_TOKENS = 8192  # thinking counts against it
MAX_BODY = 16 * 2**20
LIMIT_FIELDS = ("max_completion_tokens", "max_tokens")
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError)


class HostedJudge(Judge):
    """`fields` are the user's own for each request; None leaves out one of ours."""

    path: ClassVar[str]

    def __init__(
        self, connection: Connection, fields: Mapping[str, Any], price: tuple[float, float] | None
    ) -> None:
        self.connection, self.fields, provider = connection, fields, connection.provider
        self.name, self.model = connection.name, connection.name.partition(":")[2]
        # Whether the provider's own rules and prices hold, as they do through a proxy or Azure.
        self.native = connection.official or bool(re.match(provider.own_models, self.model))
        price_list = provider.price_list if self.native else None
        self.prices = Prices(self.model, price_list, connection.url, price)
        self.timeout = connection.timeout
        self.endpoint = connection.address.partition("://")[2].lower()

        sent = connection.headers | connection.query
        routing = {name: value for name, value in sent.items() if not faults.is_secret(name)}
        shape = self.body(Prompt("", ("",), "{}"))
        known_by = [connection.address + self.path, shape, routing]
        self.identity = json.dumps(known_by, sort_keys=True, default=str)
        self.token_limit = next((shape[name] for name in LIMIT_FIELDS if name in shape), None)
        self.limit_given = any(name in fields for name in LIMIT_FIELDS)

    @abstractmethod
    def request(self, prompt: Prompt) -> dict[str, Any]:
        """The request's body, before the user's fields."""

    @abstractmethod
    def answer(self, body: Any) -> Reply:
        """The text and status in a response's body."""

    @abstractmethod
    def tokens(self, usage: Any) -> Tokens:
        """The counts in a response's `usage`."""

    def body(self, prompt: Prompt) -> dict[str, Any]:
        body = self.request(prompt)
        for key, value in self.fields.items():
            merge = key == "output_config" and value is not None
            body[key] = {**body.get(key, {}), **value} if merge else value
        body = {key: value for key, value in body.items() if value is not None}
        return body | {name: prompt.limit for name in LIMIT_FIELDS if prompt.limit and name in body}

    def estimate(self, prompt: Prompt, verdicts: int) -> tuple[float | None, float]:
        return self.prices.of(Tokens.guess(prompt, verdicts))

    def most(self, prompt: Prompt) -> float:
        limit = prompt.limit or self.token_limit or MAX_TOKENS
        return self.prices.of(Tokens.guess(prompt, 1)._replace(output=limit))[1]

    def prepare(self, progress: bool) -> None:
        self.connection.open()

    async def send(self, prompt: Prompt) -> Reply:
        response = await self.connection.request("post", self.path, body=self.body(prompt))
        if len(response.content) > MAX_BODY:
            return Reply(f"The response is past the limit of {MAX_BODY >> 20} MB.", "unreadable")
        try:
            body = json.loads(response.content)
        except (ValueError, RecursionError):
            body = response.text
        return self.reply(body, prompt)._replace(headroom=faults.headroom(response.headers))

    def reply(self, body: Any, prompt: Prompt, *, batch: bool = False) -> Reply:
        """A response's body, read and priced."""
        try:
            reply = self.answer(body)
        except _MALFORMED:
            cause = f"{self.name} answered with no reply in its API's form"
            raise Failure("error", f"{cause}: {self.connection.redact(body)}") from None
        for secret in self.connection.secrets:
            if len(secret) >= 12 and secret in reply.text:
                reply = reply._replace(text=reply.text.replace(secret, "***"))
        try:
            tokens = self.tokens(body["usage"])
        except _MALFORMED:
            return reply._replace(charge=self.estimate(prompt, 1)[1])
        self.check_whole(prompt, tokens)
        cost, charge = self.prices.of(tokens, batch=batch)
        return reply._replace(cost=cost, charge=charge, output_tokens=tokens.output)

    def batch_reply(self, status: int, body: Any) -> Reply | Failure:
        """What one line of a batch's results says."""
        if status != 200:
            fault = self.connection.fault(status, body, {})
            return fault if isinstance(fault, Failure) else Failure("error", str(fault))
        try:
            return self.reply(body, Prompt("", ()), batch=True)
        except Failure as failure:
            return failure

    def check_whole(self, prompt: Prompt, tokens: Tokens) -> None:
        """Raise `Failure` if the server read only a part of the prompt."""

    async def close(self) -> None:
        await self.connection.close()


def messages(prompt: Prompt) -> list[dict[str, Any]]:
    roles = ("user", "assistant")
    return [{"role": roles[i % 2], "content": turn} for i, turn in enumerate(prompt.turns)]


def json_lines(content: bytes) -> list[Any]:
    return [json.loads(line) for line in content.splitlines() if line.strip()]
