"""Pydantic AI's requests and responses. One request can hold the turns of several speakers."""

from typing import Any

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Piece, Result

_ROLES = {"system-prompt": "system", "instruction": "system", "user-prompt": "user"}
_ROLES |= {"retry-prompt": "user", "retry-feedback": "user", "tool-return": "tool"}


def messages(item: Fields) -> list[Any] | None:
    match item:
        case {"kind": "response", "parts": list(parts), **rest}:
            return [rest | {"role": "assistant", "content": parts}]
        case {"kind": "request", "parts": list(parts), **rest}:
            found = [_request_part(part) for part in parts]
            if instructions := rest.pop("instructions", ""):
                found.insert(0, {"role": "system", "content": instructions, "standing": True})
            notes = pieces.other_fields(rest)
            return found + [{"role": "user", "content": notes}] * bool(notes)
    return None


def _request_part(part: Any) -> Any:
    match part:
        case {"part_kind": str(kind), "content": content, **rest} if "tool_name" not in rest:
            return rest | {"role": _ROLES.get(kind, "system"), "content": content}
    return {"role": "tool", "content": [part]}


def block(item: Fields) -> list[Piece] | None:
    match item:
        case {"part_kind": "text", "content": str(text), **rest}:
            return [text, *pieces.other_fields(rest)]
        case {"part_kind": "thinking", "content": text, **rest}:
            return [*pieces.thinking(text), *pieces.other_fields(rest)]
        case {"part_kind": "tool-call" | "builtin-tool-call", "tool_name": name, **rest}:
            return pieces.call(name, rest.pop("args", {}), rest.get("tool_call_id", ""), rest)
        case {"part_kind": str(kind), "tool_name": name, **rest} if kind.endswith(
            ("tool-return", "retry-prompt")
        ):
            id, failed = rest.get("tool_call_id", ""), kind == "retry-prompt"
            return [Result(rest.pop("content", ""), id, name, rest, failed)]
        case {"kind": "binary"}:
            return pieces.media(str(item.get("media_type", "file")))
        case {"part_kind": "file"} | {"kind": "image-url" | "audio-url" | "video-url"}:
            return pieces.attachment(item)
        case {"kind": "document-url" | "uploaded-file"}:
            return pieces.attachment(item)
        case {"kind": "text-content", "content": str(text)}:
            return [text]
    return None
