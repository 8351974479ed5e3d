"""OpenAI's Chat Completions, and the servers that imitate it."""

from __future__ import annotations

import json
import re
from typing import Any, ClassVar

from judgekit.criteria.question import Prompt
from judgekit.judges.base import Failure, Reply
from judgekit.judges.batch_apis import OpenAIBatches
from judgekit.judges.chat import ChatJudge, text_reply
from judgekit.judges.hosted import MAX_TOKENS, HostedJudge, messages
from judgekit.judges.prices import Tokens

_CACHEABLE = 4000  # characters: about the shortest prefix that OpenAI caches
# Runs of letters, digits or punctuation. A tokenizer gives about a token for each, or more.
_PIECE = re.compile(r"\w+|[^\w\s]+")


class OpenAIHosted(HostedJudge):
    provider = "openai"
    client_class = "AsyncOpenAI"
    default_url = "https://api.openai.com/v1"
    own_models = re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt-|o\d)")
    rate_headers = "x-ratelimit-{what}-{kind}", ("requests", "tokens")
    request_options: ClassVar = {"security": {"bearer_auth": True}}  # never the admin key


class OpenAIJudge(ChatJudge, OpenAIHosted):
    path = "/chat/completions"
    batches = OpenAIBatches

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
        if not self._options.keys() & {"max_tokens", "max_completion_tokens"}:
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
            cause = self.redact(message.get("refusal") or "a content filter stopped the reply")
            return Reply(f"The judge refused: {cause}", "refused")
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
