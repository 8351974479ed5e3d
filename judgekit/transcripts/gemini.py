"""Gemini's contents, in the REST API's camelCase or the SDK's snake_case."""

from typing import Any

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Piece, Result, snake_case


def messages(item: Fields) -> list[Any] | None:
    match item:
        case {"role": "model", "parts": _}:
            return [item | {"role": "assistant"}]
        case {"candidates": [{"content": {"parts": _}}, *_] as candidates}:
            earlier = item.get("automatic_function_calling_history", ())
            return [*earlier, *(candidate.get("content", candidate) for candidate in candidates)]
        case {"parts": [{"text": str()}, *_]} if len(item) == 1:  # the role may be left out
            return [item | {"role": "user"}]
    return None


def block(item: Fields) -> list[Piece] | None:
    if "type" in item:
        return None
    found: list[Piece]
    match {snake_case(key): value for key, value in item.items()}:
        case {"text": str(text), **rest}:
            found = pieces.thinking(text) if rest.get("thought") else [text]
        case {"function_call": {"name": name, **call}, **rest}:
            found = pieces.call(name, call.pop("args", {}), call.get("id", ""), call)
        case {"function_response": {"name": name, **result}, **rest}:
            found = [Result(_response(result), result.get("id", ""), name, result)]
        case {"executable_code": code, **rest}:
            found = pieces.call("code_execution", code, "")
        case {"code_execution_result": {**result}, **rest}:
            found = [Result(result.pop("output", ""), "", "code_execution", result)]
        case {"inline_data": {**blob}, **rest}:
            found = pieces.media(str(blob.get("mime_type", blob.get("mimeType", "file"))))
        case {"file_data": file, **rest}:
            found = pieces.attachment(file)
        case {"thought_signature": _} if len(item) == 1:
            return []
        case _:
            return None
    return [*found, *pieces.other_fields(rest)]


def _response(result: Fields) -> Any:
    """A response must be an object, so a plain value is wrapped in one."""
    match result.pop("response", ""):
        case {"output": value, **rest} | {"result": value, **rest} if not rest:
            return value
        case response:
            return response
