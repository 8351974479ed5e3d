"""OpenAI's Chat Completions with its batches, and the servers that imitate it."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from judgekit.criteria.question import Prompt
from judgekit.judges.base import BatchApi, Failure, Reply, Submitted
from judgekit.judges.chat import ChatJudge, text_reply
from judgekit.judges.hosted import LIMIT_FIELDS, MAX_TOKENS, HostedJudge, json_lines, messages
from judgekit.judges.prices import Tokens

_CACHEABLE = 4000  # characters: about the shortest prefix that OpenAI caches
# Runs of letters, digits or punctuation. A tokenizer gives about a token for each, or more.
_PIECE = re.compile(r"\w+|[^\w\s]+")


class OpenAIJudge(ChatJudge, HostedJudge):
    path = "/chat/completions"

    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        self.batch_api = OpenAIBatches(self)

    def request(self, prompt: Prompt) -> dict[str, Any]:
        system: Any = prompt.system
        if len(system) >= _CACHEABLE and self._takes_breakpoints:
            mark = {"mode": "explicit"}
            system = [{"type": "text", "text": system, "prompt_cache_breakpoint": mark}]
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [{"role": "system", "content": system}, *messages(prompt)],
        }
        if self.native:
            body["store"] = False
        if not self.fields.keys() & LIMIT_FIELDS:
            # Some servers refuse a limit that leaves the prompt no room in a small context.
            body |= {"max_completion_tokens": MAX_TOKENS} if self.native else {"max_tokens": 2048}
        if prompt.schema:
            schema = {"name": "verdict", "strict": True, "schema": json.loads(prompt.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    @property
    def _takes_breakpoints(self) -> bool:
        match = re.match(r"gpt-(\d)(?:\.(\d+))?\b", self.model)
        return match is not None and (int(match[1]), int(match[2] or 0)) >= (5, 6)

    def answer(self, body: Any) -> Reply:
        choice = body["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason")
        if message.get("refusal") or finish == "content_filter":
            cause = message.get("refusal") or "a content filter stopped the reply"
            return Reply(f"The judge refused: {self.connection.redact(cause)}", "refused")
        if finish == "length":
            limit = "max_completion_tokens" if self.native else "max_tokens"
            return Reply(f"The reply was cut off. Raise {limit} in jk.Model(...).", "truncated")
        content = message.get("content") or ""
        if not isinstance(content, str):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        return text_reply(content)

    def tokens(self, usage: Any) -> Tokens:
        details = usage.get("prompt_tokens_details") or {}
        read, written = details.get("cached_tokens"), details.get("cache_write_tokens")
        counts = usage["prompt_tokens"], usage["completion_tokens"], read or 0, written or 0
        return Tokens(*map(int, counts))

    def check_whole(self, prompt: Prompt, tokens: Tokens) -> None:
        # Ollama cuts a prompt to fit its context and answers 200. Only the count shows it.
        if self.native or tokens.input <= 0 or len(text := prompt.text) < 4000:
            return
        if tokens.input < 0.75 * len(_PIECE.findall(text)):
            raise Failure(
                "too_long",
                f"The server read only {tokens.input:,} tokens of a prompt of {len(text):,} "
                "characters. Give it a larger context.",
            )


@dataclass
class OpenAIBatches(BatchApi):
    judge: HostedJudge
    max_requests = 50_000
    endpoint = "/v1/chat/completions"

    def line(self, custom_id: str, prompt: Prompt) -> bytes:
        request = {"custom_id": custom_id, "method": "POST", "url": self.endpoint}
        return json.dumps({**request, "body": self.judge.body(prompt)}).encode()

    async def create(self, lines: list[bytes], token: str) -> str:
        connection, file = self.judge.connection, ("judgekit.jsonl", b"\n".join(lines))
        upload = partial(connection.client.files.create, file=file, purpose="batch")
        body = {
            "input_file_id": (await connection.call(upload)).id,
            "endpoint": self.endpoint,
            "completion_window": "24h",
            "metadata": {"judgekit": token},
        }
        return (await connection.request("post", "/batches", body=body)).json()["id"]

    async def recent(self) -> list[Submitted]:
        response = await self.judge.connection.request("get", "/batches", {"limit": 100})
        return [
            Submitted(b["id"], b["created_at"], 0, (b.get("metadata") or {}).get("judgekit", ""))
            for b in response.json()["data"]
        ]

    async def results(self, batch: str) -> dict[str, Reply | Failure] | None:
        connection = self.judge.connection
        state = (await connection.request("get", f"/batches/{batch}")).json()
        if state["status"] == "failed":
            cause = connection.redact((state.get("errors") or {}).get("data"))
            raise Failure("error", f"Its batch failed: {cause}")
        if state["status"] not in ("completed", "expired", "cancelled"):
            return None
        lines = []
        for name in filter(None, (state.get("output_file_id"), state.get("error_file_id"))):
            lines += json_lines((await connection.request("get", f"/files/{name}/content")).content)
        return {line["custom_id"]: self._read(line) for line in lines}

    def _read(self, line: dict[str, Any]) -> Reply | Failure:
        if response := line.get("response"):
            return self.judge.batch_reply(response["status_code"], response.get("body"))
        cause = self.judge.connection.redact(line.get("error"))
        return Failure("error", f"Its batch gave no reply: {cause}")
