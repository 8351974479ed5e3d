"""Inspect's chat messages, which are near to OpenAI's."""

from typing import Any

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Piece, Result


def messages(item: Fields) -> list[Any] | None:
    match item:
        case {"role": str(role), "source": "input" | "generate" | "operator", **rest}:
            return [rest | {"role": role}]
        case {"role": "tool", "function": str(name), **rest}:
            result = Result(rest.pop("content", ""), rest.get("tool_call_id", ""), name, rest)
            return [{"role": "tool", "content": [result]}]
    return None


def block(item: Fields) -> list[Piece] | None:
    match item:
        case {"type": "reasoning", "redacted": True}:
            return pieces.thinking(item.get("summary")) or pieces.media("redacted_thinking")
        case {"type": "tool_use", "tool_type": _, "name": name, "arguments": arguments, **rest}:
            id = rest.get("id", "")
            return [*pieces.call(name, arguments, id), Result(rest.pop("result", ""), id, "", rest)]
    return None
