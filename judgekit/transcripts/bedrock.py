"""Amazon Bedrock's Converse, where a block's one key says what it is."""

from typing import Any

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Piece, Result


def messages(item: Fields) -> list[Any] | None:
    match item:
        case {"output": {"message": {"role": str()} as message}, "stopReason": _}:
            return [message]
    return None


def block(item: Fields) -> list[Piece] | None:
    if len(item) != 1:
        return None
    match item:
        case {"text": str(text)} | {"guardContent": {"text": {"text": str(text)}}}:
            return [text]
        case {"json": value}:
            return [pieces.as_text(value)]
        case {"toolUse": {"name": name, **rest}}:
            return pieces.call(name, rest.pop("input", {}), rest.get("toolUseId", ""), rest)
        case {"toolResult": {**rest}}:
            return [Result(rest.pop("content", ""), rest.get("toolUseId", ""), "", rest)]
        case {"reasoningContent": {"reasoningText": {"text": text}}}:
            return pieces.thinking(text)
        case {"reasoningContent": {"redactedContent": _}}:
            return pieces.media("redacted_thinking")
        case {"citationsContent": {"content": [{"text": str(text)}], **rest}}:
            return [text, *pieces.other_fields(rest)]
        case {"image": dict()} | {"video": dict()} | {"audio": dict()}:
            return pieces.media(*item)
        case {"document": dict()} | {"searchResult": dict()}:
            return pieces.attachment(item)
        case {"cachePoint": _}:
            return []
    return None
