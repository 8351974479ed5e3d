"""Anthropic's Messages, with server tools and MCP."""

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Note, Piece, Result


def block(item: Fields) -> list[Piece] | None:
    match item:
        case {"type": "text", "text": text, **rest}:
            return [pieces.as_text(text), *pieces.other_fields(rest)]
        case {"type": "thinking", "thinking": text, **rest}:
            return [Note(f"(thinking) {text}"), *pieces.other_fields(rest)]
        case {"type": "image" | "redacted_thinking" as kind}:
            return pieces.media(kind, item)
        case {"type": "tool_use" | "server_tool_use" | "mcp_tool_use", "name": name, **rest}:
            return pieces.call(name, rest.pop("input", {}), rest.pop("id", ""), rest)
        case {"type": str(kind), **rest} if kind == "tool_result" or "tool_use_id" in rest:
            return [Result(rest.pop("content", ""), rest.get("tool_use_id", ""), "", rest)]
        case {"type": "document" | "search_result" | "container_upload" | "mcp_tool_listing"}:
            return pieces.attachment(item)
    return None
