"""OpenAI's Chat Completions and Responses. A Chat message is the form that others are put in."""

from typing import Any

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Piece, Result

_SEARCHES = ("web_search", "file_search", "tool_search")
_ACTIONS = ("code_interpreter", "image_generation", "computer", "shell", "local_shell")
_HOSTED = {f"{tool}_call" for tool in (*_SEARCHES, *_ACTIONS, "apply_patch", "clock")}
_CALLS = {"function_call", "custom_tool_call", "mcp_call"}
_OUTPUTS = {f"{kind}_output" for kind in _CALLS | _HOSTED} | {"tool_search_output"}
_NOTICES = {"mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "item_reference"}
_ITEMS = _CALLS | _HOSTED | _OUTPUTS | _NOTICES | {"reasoning"}


def messages(item: Fields) -> list[Any] | None:
    match item:
        case {"type": "reasoning", "summary": []} if not item.get("content"):
            return []  # it has nothing to show
        case {"type": str(kind)} if kind in _ITEMS and "role" not in item:
            return [{"role": "assistant", "content": [item]}]
        case {"choices": [{"message": dict()}, *_] as choices}:
            return [choice.get("message", choice) for choice in choices]
        case {"object": "response", "output": [_, *_] as output}:
            return output
    return None


def block(item: Fields) -> list[Piece] | None:
    match item:
        case {"type": "input_text" | "output_text", **rest}:
            return [pieces.as_text(rest.pop("text", "")), *pieces.other_fields(rest)]
        case {"type": "refusal", "refusal": str(text), **rest}:
            return [text, *pieces.other_fields(rest)]
        case {"type": "image_url" | "input_image" | "input_audio" | "computer_screenshot" as kind}:
            return pieces.media(kind, item)
        case {"type": "file" | "input_file" | "compaction"}:
            return pieces.attachment(item)
        case {"type": "reasoning", "summary": list(summary), **rest}:
            rest.pop("encrypted_content", None)
            texts = [_text_of(part) for part in (*summary, *rest.pop("content", ()))]
            return [*pieces.thinking("\n".join(texts)), *pieces.other_fields(rest)]
        case {"type": str(kind), "name": name, **rest} if kind in _CALLS:
            arguments = rest.pop("arguments") if "arguments" in rest else rest.pop("input", {})
            return _call_and_result(name, arguments, rest)
        case {"type": str(kind), **rest} if kind in _HOSTED:
            keys = ("action", "actions", "queries", "code", "operation", "revised_prompt")
            given = {key: rest.pop(key) for key in keys if key in rest}
            if kind == "image_generation_call" and "result" in rest:
                rest["result"] = pieces.HIDDEN
            return _call_and_result(kind.removesuffix("_call"), rest.pop("arguments", given), rest)
        case {"type": str(kind), **rest} if kind in _OUTPUTS:
            return [Result(rest.pop("output", ""), _id(rest), rest.pop("name", ""), rest)]
        case {"type": str(kind)} if kind in _NOTICES:
            return pieces.attachment(item)
    return None


def tool_call(item: Any) -> list[Piece]:
    """An entry of a message's `tool_calls`, also as LangChain and Inspect write it."""
    rest = dict(item) if isinstance(item, dict) else {}
    inner = rest.pop("function" if "function" in rest else "custom", {})
    rest = (inner if isinstance(inner, dict) else {"name": inner}) | rest
    if (name := rest.pop("name", None)) is None:
        return [*pieces.call("", item, ""), pieces.Note("", unread=True)]
    key = next((key for key in ("arguments", "input", "args") if key in rest), None)
    arguments = rest.pop(key) if key else {}
    rest.pop("parsed_arguments", None)  # the SDK's own reading of the same text
    return pieces.call(name, arguments, _id(rest), rest)


def _call_and_result(name: Any, arguments: Any, rest: Fields) -> list[Piece]:
    """A hosted tool's item holds its result too."""
    found = [rest.pop(key) for key in ("output", "outputs", "result", "results") if key in rest]
    if not (found or rest.get("error")):
        return pieces.call(name, arguments, _id(rest), rest)
    result = Result(found[0] if len(found) == 1 else found, _id(rest), name, rest)
    return [*pieces.call(name, arguments, _id(rest)), result]


def _id(fields: Fields) -> Any:
    return fields.get("call_id", fields.get("id", ""))


def _text_of(part: Any) -> str:
    return pieces.as_text(part.get("text", part) if isinstance(part, dict) else part)
