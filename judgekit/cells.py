"""The one text of a cell, for prompts, lengths and label hashes.

It is the same before and after a Parquet round trip, which makes lists arrays, adds null keys,
reorders keys and makes 1 into 1.0.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str  # JSON, as the model wrote it
    id: str = ""


@dataclass(frozen=True)
class Turn:
    """One chat message, whichever provider's form it came in."""

    role: str  # "tool" for a tool's result
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    name: str = ""
    answers: str = ""  # the id of the call whose result this is


def cell_text(value: Any) -> str | None:
    """A cell as a judge reads it; None if it is NA."""
    value = plain(value)
    if value is None or isinstance(value, str):
        return value
    if (turns := _turns(value)) is not None:
        return "\n\n".join(map(_turn_text, turns))
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return "\n\n".join(f"[{i}] {passage}" for i, passage in enumerate(value, 1))
    return _json(value)


id_text = cell_text  # what row ids and example ids hash


def transcript(value: Any) -> list[Turn] | None:
    """The turns of a cell that holds chat messages; None for any other cell."""
    return _turns(plain(value))


def plain(value: Any) -> Any:
    """A cell as JSON's types, with NA as None and no null keys."""
    if isinstance(value, str):
        return valid_text(value)
    if hasattr(value, "model_dump"):  # the SDKs' message objects
        return plain(value.model_dump())
    if isinstance(value, Mapping):
        items = ((valid_text(str(key)), plain(item)) for key, item in value.items())
        return {key: item for key, item in items if item is not None}
    if isinstance(value, np.ndarray):
        # Item by item: `tolist` would turn dates into integers and widen a float32.
        return plain(list(value) if value.ndim else value[()])
    if isinstance(value, list | tuple | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if pd.isna(value) is True:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating):
        number = float(str(value))  # by way of text, so that a float32 0.1 stays 0.1
        return int(number) if number.is_integer() and abs(number) <= 2**53 else number
    return valid_text(str(pd.Timestamp(value) if isinstance(value, np.datetime64) else value))


def valid_text(text: str) -> str:
    """Text that can be encoded: a lone surrogate becomes the replacement character."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _json(value: Any) -> str:
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )


_MESSAGE_KEYS = {"role", "content", "tool_calls", "function_call", "refusal"}
_IMITATION = re.compile(
    r"^(?=\[(?:system|developer|user|assistant|tool|function)[ \]]|-> calls )", re.MULTILINE
)
_ITEM_TYPES = ("function_call", "function_call_output", "reasoning")  # OpenAI Responses


def _turns(value: Any) -> list[Turn] | None:
    def is_message(item: Any) -> bool:
        if not isinstance(item, dict):
            return False
        # A record that only happens to have a "role" is data, and must keep its other fields.
        chat = len(item) == 1 or len(item.keys() & _MESSAGE_KEYS) > 1 or "tool_call_id" in item
        return (isinstance(item.get("role"), str) and chat) or item.get("type") in _ITEM_TYPES

    messages = [value] if isinstance(value, dict) else value
    if not (isinstance(messages, list) and messages and all(map(is_message, messages))):
        return None
    return [turn for message in messages for turn in _message_turns(message)]


def _message_turns(message: dict[str, Any]) -> list[Turn]:
    content = message.get("content", "") if "role" in message else [message]
    texts, calls, results = [], [], []
    for block in content if isinstance(content, list) else [content]:
        kind = block.get("type") if isinstance(block, dict) else None
        if kind in ("tool_use", "server_tool_use", "function_call"):
            calls.append(_call(block))
        elif kind in ("tool_result", "function_call_output"):
            text = _block_text(block.get("content", block.get("output", "")))
            text = f"(error) {text}" if block.get("is_error") else text
            call_id = block.get("tool_use_id", block.get("call_id", ""))
            results.append(Turn("tool", text, answers=str(call_id)))
        else:
            texts.append(_block_text(block))
    for key in ("tool_calls", "function_call"):
        found = message.get(key, [])
        calls += map(_call, found if isinstance(found, list) else [found])
    text = "\n".join(filter(None, [*texts, _json(message.get("refusal", ""))]))
    if results and not (text or calls):
        return results
    name = str(message.get("name", "")) if "role" in message else ""
    answers = str(message.get("tool_call_id", ""))
    return [*results, Turn(message.get("role", "assistant"), text, tuple(calls), name, answers)]


def _call(call: Any) -> ToolCall:
    if not isinstance(call, dict):
        return ToolCall("", _json(call))
    inner = call["function"] if isinstance(call.get("function"), dict) else call
    if "name" not in inner:
        return ToolCall("", _json(call))
    arguments: Any = next(
        (inner[key] for key in ("arguments", "input", "args") if key in inner), {}
    )
    call_id = call.get("call_id", call.get("id", ""))
    return ToolCall(str(inner["name"]), _json(arguments), str(call_id))


def _block_text(block: Any) -> str:
    if isinstance(block, list):
        return "\n".join(map(_block_text, block))
    if isinstance(block, dict):
        kind = str(block.get("type"))
        if kind in ("text", "input_text", "output_text"):
            return _json(block.get("text", ""))
        if kind == "thinking":
            return f"(thinking) {block.get('thinking', '')}"
        if kind in ("image", "image_url", "input_image", "input_audio", "redacted_thinking"):
            return f"({kind} not shown)"
    return _json(block)


def _turn_text(turn: Turn) -> str:
    head = " ".join(filter(None, [turn.role, turn.name, turn.answers and f"for {turn.answers}"]))
    calls = [
        f"-> calls {call.name}({call.arguments})" + (call.id and f" as {call.id}")
        for call in turn.calls
    ]
    # An agent that types out a call or its result must not pass for having made one.
    text = _IMITATION.sub(r"\\", turn.text)
    return "\n".join(filter(None, [f"[{head}]", text, *calls]))
