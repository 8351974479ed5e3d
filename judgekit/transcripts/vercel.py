"""The Vercel AI SDK's model messages and UI messages, versions 4 to 6."""

from typing import Any

from judgekit.transcripts import pieces
from judgekit.transcripts.pieces import Fields, Piece, Result


def messages(item: Fields) -> list[Any] | None:
    match item:
        case {"role": str(), "toolInvocations": list(calls), **rest}:
            wrapped = [{"type": "tool-invocation", "toolInvocation": call} for call in calls]
            parts = rest.get("parts", [])
            parts = [*parts, *(call for call in wrapped if call not in parts)]
            return [rest | {"role": item["role"], "parts": parts}]
    return None


def block(item: Fields) -> list[Piece] | None:
    match item:
        case {"type": "step-start"}:
            return [pieces.NEXT_STEP]
        case {"type": "reasoning", "text": text, **rest}:
            return [*pieces.thinking(text), *pieces.other_fields(rest)]
        case {"type": "tool-result", **rest}:
            output, failed = _output(rest.pop("output" if "output" in rest else "result", ""))
            name = rest.pop("toolName", "")
            return [Result(output, rest.get("toolCallId", ""), name, rest, failed)]
        case {"type": "tool-approval-request" | "tool-approval-response"}:
            return pieces.attachment(item)
        case {"type": "tool-call" | "dynamic-tool", "toolName": name, **rest}:
            return _call_and_result(name, rest)
        case {"type": "tool-invocation", "toolInvocation": {"toolName": name, **rest}}:
            return _call_and_result(name, rest)
        case {"type": str(kind), **rest} if kind.startswith("tool-") and (
            rest.keys() & {"input", "state"}
        ):
            return _call_and_result(kind.removeprefix("tool-"), rest)
        case {"type": str(kind)} if kind.startswith(("source-", "data-")) or kind == "source":
            return pieces.attachment(item)
    return None


def _call_and_result(name: Any, rest: Fields) -> list[Piece]:
    """A UI message's part holds a call and, once it has come, the result."""
    id, arguments = rest.get("toolCallId", ""), rest.pop("input" if "input" in rest else "args", {})
    if rest.get("state") in ("call", "result", "input-available", "output-error"):
        del rest["state"]
    for key in ("output", "result", "errorText"):
        if key in rest:
            result = Result(rest.pop(key), id, name, rest, key == "errorText")
            return [*pieces.call(name, arguments, id), result]
    return pieces.call(name, arguments, id, rest)


def _output(output: Any) -> tuple[Any, bool]:
    match output:
        case {"type": "text" | "json" | "content" | "error-text" | "error-json", "value": value}:
            return value, output["type"].startswith("error")
    return output, False
