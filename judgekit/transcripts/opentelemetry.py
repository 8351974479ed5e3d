"""The parts of OpenTelemetry's `gen_ai.input.messages` and `gen_ai.output.messages`."""

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Piece, Result


def block(item: Fields) -> list[Piece] | None:
    match item:
        case {"type": "text", **rest}:
            return [pieces.as_text(rest.pop("content", "")), *pieces.other_fields(rest)]
        case {"type": "reasoning" | "thinking", "content": text, **rest}:
            return [*pieces.thinking(text), *pieces.other_fields(rest)]
        case {"type": "tool_call" | "server_tool_call" as kind, "name": name, **rest}:
            key = next((key for key in ("arguments", "args", kind) if key in rest), "")
            return pieces.call(name, rest.pop(key, {}), rest.get("id", ""), rest)
        case {"type": "tool_call_response" | "server_tool_call_response" as kind, **rest}:
            key = next((key for key in ("response", "result", kind) if key in rest), "")
            return [Result(rest.pop(key, ""), rest.get("id", ""), rest.pop("name", ""), rest)]
        case {"type": "blob"}:
            return pieces.media(str(item.get("modality", "file")))
        case {"type": "uri"}:
            return pieces.attachment(item)
    return None
