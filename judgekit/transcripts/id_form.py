"""The text from which a cell's id is made, and by which stored labels find their rows.

Nothing here may change, not even where it reads a message badly. It uses no format's reader, so
that adding or improving one cannot move an id. No judge or rater sees this text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

_MESSAGE_KEYS = {"role", "content", "tool_calls", "function_call", "refusal"}
_ITEM_TYPES = ("function_call", "function_call_output", "reasoning")
_ESCAPED = re.compile(
    r"^(?=\[(?:system|developer|user|assistant|tool|function)[ \]]|-> calls )", re.MULTILINE
)


def id_form(value: Any) -> str | None:
    """The text of a value that holds only JSON's types."""
    if value is None:
        return None
    items = [value] if isinstance(value, dict) else value
    if isinstance(items, list) and items:
        if all(map(_is_message, items)):
            return "\n\n".join(turn for message in items for turn in _turns(message))
        if all(isinstance(item, str) for item in items):
            return "\n\n".join(f"[{i}] {passage}" for i, passage in enumerate(items, 1))
    return _json(value)


def _json(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    chat = len(item) == 1 or len(item.keys() & _MESSAGE_KEYS) > 1 or "tool_call_id" in item
    return (isinstance(item.get("role"), str) and chat) or item.get("type") in _ITEM_TYPES


def _turns(message: dict[str, Any]) -> Iterator[str]:
    content = message.get("content", "") if "role" in message else [message]
    texts, calls, has_results = [], [], False
    for block in content if isinstance(content, list) else [content]:
        kind = block.get("type") if isinstance(block, dict) else None
        if kind in ("tool_use", "server_tool_use", "function_call"):
            calls.append(_call(block))
        elif kind in ("tool_result", "function_call_output"):
            has_results = True
            text = _block(block.get("content", block.get("output", "")))
            text = f"(error) {text}" if block.get("is_error") else text
            yield _turn("tool", "", block.get("tool_use_id", block.get("call_id", "")), text, [])
        else:
            texts.append(_block(block))
    for key in ("tool_calls", "function_call"):
        found = message.get(key, [])
        calls += map(_call, found if isinstance(found, list) else [found])
    text = "\n".join(filter(None, [*texts, _json(message.get("refusal", ""))]))
    if text or calls or not has_results:
        name = str(message.get("name", "")) if "role" in message else ""
        role, answers = message.get("role", "assistant"), message.get("tool_call_id", "")
        yield _turn(role, name, answers, text, calls)


def _turn(role: str, name: str, answers: Any, text: str, calls: list[str]) -> str:
    head = " ".join(filter(None, [role, name, str(answers) and f"for {answers}"]))
    return "\n".join(filter(None, [f"[{head}]", _ESCAPED.sub(r"\\", text), *calls]))


def _call(call: Any) -> str:
    inner = call.get("function") if isinstance(call, dict) else None
    inner = inner if isinstance(inner, dict) else call
    if not (isinstance(inner, dict) and "name" in inner):
        return f"-> calls ({_json(call)})"
    given: Any = next((inner[key] for key in ("arguments", "input", "args") if key in inner), {})
    call_id = str(call.get("call_id", call.get("id", "")))
    return f"-> calls {inner['name']}({_json(given)})" + (call_id and f" as {call_id}")


def _block(block: Any) -> str:
    if isinstance(block, list):
        return "\n".join(map(_block, block))
    if isinstance(block, dict):
        kind = str(block.get("type"))
        if kind in ("text", "input_text", "output_text"):
            return _json(block.get("text", ""))
        if kind == "thinking":
            return f"(thinking) {block.get('thinking', '')}"
        if kind in ("image", "image_url", "input_image", "input_audio", "redacted_thinking"):
            return f"({kind} not shown)"
    return _json(block)
