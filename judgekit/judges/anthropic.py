"""Anthropic's Messages API."""

from __future__ import annotations

import json
import re
from typing import Any

from judgekit.criteria.question import Prompt
from judgekit.judges.base import Reply
from judgekit.judges.batch_apis import AnthropicBatches
from judgekit.judges.chat import ChatJudge, text_reply
from judgekit.judges.hosted import MAX_TOKENS, HostedJudge, messages
from judgekit.judges.prices import Tokens

_STOPS = {
    "refusal": Reply("The judge refused.", "refused"),
    "max_tokens": Reply("The reply was cut off. Raise max_tokens in jk.Model(...).", "truncated"),
    "model_context_window_exceeded": Reply("The reply was cut off by the context.", "truncated"),
    "schema_enforcement_failed": Reply("The reply did not keep to its schema.", "unreadable"),
}


class AnthropicJudge(ChatJudge, HostedJudge):
    provider = "anthropic"
    client_class = "AsyncAnthropic"
    default_url = "https://api.anthropic.com"
    path = "/v1/messages"
    batches = AnthropicBatches
    own_models = re.compile("claude-")
    rate_headers = (
        "anthropic-ratelimit-{kind}-{what}",
        ("requests", "input-tokens", "output-tokens"),
    )

    def request(self, prompt: Prompt) -> dict[str, Any]:
        shared = {"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}
        body = {
            "model": self.model,
            "max_tokens": MAX_TOKENS,
            "system": [shared],
            "messages": messages(prompt),
        }
        if prompt.schema:
            form = {"type": "json_schema", "schema": json.loads(prompt.schema)}
            body["output_config"] = {"format": form}
        return body

    def answer(self, body: Any) -> Reply:
        texts = [block["text"] for block in body["content"] if block["type"] == "text"]
        return _STOPS.get(body.get("stop_reason")) or text_reply("".join(texts))

    def tokens(self, usage: Any) -> Tokens:
        read = int(usage.get("cache_read_input_tokens") or 0)
        written = int(usage.get("cache_creation_input_tokens") or 0)
        # Anthropic's count leaves the cached tokens out.
        total = int(usage["input_tokens"]) + read + written
        return Tokens(total, int(usage["output_tokens"]), read, written)
