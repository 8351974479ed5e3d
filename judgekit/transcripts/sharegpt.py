"""ShareGPT's conversations, with the tool calls that LLaMA-Factory and Hermes add to them."""

import json
import re
from typing import Any

from judgekit.transcripts.pieces import Fields
from judgekit.transcripts.turn import SPEAKERS

_ROLES = SPEAKERS | {"observation": "tool", "function_response": "tool"}
_ROLES |= dict.fromkeys(["chatgpt", "bing", "bard"], "assistant")
_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


def messages(item: Fields) -> list[Any] | None:
    match item:
        case {"from": "function_call", "value": value, **rest}:
            return [rest | {"role": "assistant", "tool_calls": _parsed(value)}]
        case {"from": str(speaker), "value": value, **rest} if speaker.lower() in _ROLES:
            role = _ROLES[speaker.lower()]
            if role == "assistant" and isinstance(value, str) and (calls := _CALL.findall(value)):
                rest["tool_calls"] = [*rest.get("tool_calls", ()), *map(_parsed, calls)]
                value = _CALL.sub("", value).strip()
            return [rest | {"role": role, "content": value}]
    return None


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value)
    except (TypeError, ValueError):
        return value
