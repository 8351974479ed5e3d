"""LangChain's and LangGraph's messages: as objects, `messages_to_dict`, `dumpd` or pairs."""

from typing import Any

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Piece, Result

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_ROLES |= {"function": "tool", "AIMessageChunk": "assistant"}


def messages(item: Fields) -> list[Any] | None:
    match item:
        case {"lc": _, "id": [*_, str(name)], "kwargs": {"content": _} as fields}:
            return [{"type": name.removesuffix("Message").lower()} | fields]
        case {"type": str(kind), "data": {"content": _} as fields} if kind in (*_ROLES, "chat"):
            return [{"type": kind} | fields]
        case {"type": "tool", "content": content, "tool_call_id": id, **rest}:
            rest.pop("role", None)
            return [{"role": "tool", "content": [Result(content, id, rest.pop("name", ""), rest)]}]
        case {"type": str(kind), "content": _, **rest} if kind in _ROLES and "role" not in rest:
            return [item | {"role": _ROLES[kind]}]
        case {"role": str(), "additional_kwargs": {**more}, **rest} if more:
            # What the provider sent. Its calls mostly repeat the message's own.
            repeated = {f"provider_{key}": more.pop(key) for key in more.keys() & item.keys()}
            return [{"role": item["role"]} | rest | more | repeated]
    return None


def block(item: Fields) -> list[Piece] | None:
    match item:
        case {"type": "reasoning", **rest} if not rest.keys() & {"text", "content"}:
            return [*pieces.thinking(rest.pop("reasoning", "")), *pieces.other_fields(rest)]
        case {"type": "reasoning_content", "reasoning_content": {"text": text}}:
            return pieces.thinking(text)
        case {"type": "invalid_tool_call", "name": name, **rest}:
            return pieces.call(name, rest.pop("args", ""), rest.get("id", ""), rest)
        case {"type": "server_tool_result", **rest}:
            return [Result(rest.pop("output", ""), rest.get("tool_call_id", ""), "", rest)]
        case {"type": "audio" | "video" as kind}:
            return pieces.media(kind, item)
        case {"type": "text-plain"}:
            return pieces.attachment(item)
    return None
