"""The one text of a cell, for prompts, lengths and searches.

It is the same before and after a trip through Parquet, which makes lists arrays, adds null keys,
reorders keys and makes 1 into 1.0; and for messages and passages, after one through CSV too.
"""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from judgekit.transcripts import read_turns
from judgekit.transcripts.documents import read_passages
from judgekit.transcripts.id_form import id_form
from judgekit.transcripts.pieces import HIDDEN, as_text, without_data
from judgekit.transcripts.turn import SPEAKERS, ToolCall, Turn, joined, last_reply, turn_text

__all__ = ["ToolCall", "Turn"]

TOO_DEEP = "contains itself, or is nested too deeply"
_OPAQUE = "\ufffc(unreadable object: "
_MESSAGE_FIELDS = {"role", "parts", "part_kind", "kind", "page_content", "function", "from"}
_MAY_SPELL_A_LIST = ("", "input", "expected", "output", "a", "b")  # as an answer about code can
_OPENS = re.compile(r"""\s*(?:\[\s*[\[({'"\]]|\{\s*['"])""")
_STRING = r"""'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?"""  # also unclosed, to stay linear
# NumPy prints a list from Parquet with no commas, and an inner one as array([...], dtype=object).
_NUMPY = re.compile(rf"""({_STRING}|\}})(\s+(?=['"{{]))?|\barray(?=\(\[)|,\s+dtype=object(?=\))""")
_MISSING = re.compile(rf"({_STRING})|(?<=': )(?:nan|<NA>|NaT)")  # a field with no value, in pandas


class UnreadableCell(ValueError):
    """A cell cannot be put into words. The message completes "The cell ..."."""


class Sectioned(str):
    """The text of a list or a conversation, with the places of its entries or its last reply."""

    listed: bool
    sections: list[tuple[int, int]] | None  # None if the last reply cannot be told


def cell_text(cell: Any, role: str = "") -> str | None:
    """A cell as a judge reads it in that role; None if it is NA."""
    if type(cell) is str and not _OPENS.match(cell):  # most cells, in a third of the time
        return valid_text(cell)
    try:
        text = _text(_read(cell, role))
    except RecursionError:
        return f"(It {TOO_DEEP}.)"
    return text and str(text)


def judged_text(cell: Any, role: str, *, retrieval: bool = False) -> str | None:
    """As `cell_text`, but `Sectioned` where it can be. Raises `UnreadableCell` for a mere note.

    With `retrieval`, a context is a list of passages wherever it can be taken as one.
    """
    try:
        value = _read(cell, role)
        text = _text(_as_retrieved(value) if retrieval and role == "context" else value)
    except RecursionError:
        raise UnreadableCell(TOO_DEEP) from None
    if text and _OPAQUE in text:
        kind = text.partition(_OPAQUE)[2].partition(")")[0]
        raise UnreadableCell(f"holds an object ({kind}) with neither text nor fields")
    return text


def _as_retrieved(value: Any) -> Any:
    """A blank says that nothing was found. Records of an unknown form are a passage each, whole."""
    if isinstance(value, str) and not value.strip():
        return []
    if isinstance(value, str) and not _OPENS.match(value):
        return value
    items = decoded(value) if isinstance(value, str) else value
    if isinstance(items, str) and items.startswith("[{") and items.endswith("}]"):
        raise UnreadableCell("is a list that was saved as text, and cannot be read back; save JSON")
    if not isinstance(items, list) or read_passages(items) is not None or read_turns(items):
        return value
    return [_text(item) for item in items if item is not None]


def id_text(cell: Any) -> str | None:
    """What row ids and example ids hash. Stored labels depend on it, so it can never change."""

    def other(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        # An address differs in every process, so no stored id can depend on one.
        return (str(value) == object.__repr__(value) and _fields(value)) or str(value)

    try:
        return id_form(plain(cell, other))
    except RecursionError:
        return f"(It {TOO_DEEP}.)"


def transcript(cell: Any) -> list[Turn] | None:
    """The turns of a cell that holds chat messages; None for any other cell."""
    turns = read_turns(read_cell(cell))
    return turns and joined(turns)


def read_cell(cell: Any, role: str = "") -> Any:
    """A cell as JSON's types. Text that spells messages, or a context's passages, is decoded."""
    try:
        return _read(cell, role)
    except RecursionError:
        return f"(It {TOO_DEEP}.)"


def _read(cell: Any, role: str) -> Any:
    value = plain(cell)
    if not (isinstance(value, str) and _OPENS.match(value)):
        return value
    data = decoded(value)
    # An answer may well be JSON itself, so it takes a known speaker to make text a conversation.
    if any(t.speaker in SPEAKERS and (t.text or t.calls) for t in read_turns(data) or ()):
        return data
    passages = read_passages(data)
    meant = role not in _MAY_SPELL_A_LIST or passages != data  # documents are never an answer
    return data if passages is not None and meant else value


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if (turns := read_turns(value)) is not None:
        text = Sectioned("\n\n".join(map(turn_text, turns)))
        text.listed, text.sections = False, _reply_section(text, turns)
    elif (passages := read_passages(value)) is not None:
        entries = [f"[{i}] {passage}" for i, passage in enumerate(passages, 1)]
        text = Sectioned("\n\n".join(entries) or "[]")
        ends = accumulate(len(entry) + 2 for entry in entries)
        text.listed = True
        text.sections = [(end - 2 - len(p), end - 2) for p, end in zip(passages, ends, strict=True)]
    else:
        return as_text(without_data(value))
    return text


def _reply_section(text: str, turns: list[Turn]) -> list[tuple[int, int]] | None:
    try:
        reply = last_reply(turns)
    except ValueError:
        return None
    lines = reply.said.strip().splitlines()
    # Line by line and from the end, as a line may be escaped, and thinking may have its words.
    shown = turn_text(reply._replace(calls=()))
    later = next(i for i, turn in enumerate(reversed(turns)) if turn is reply)
    start = len(text) - sum(len(turn_text(turn)) + 2 for turn in turns[-1 - later :]) + 2
    places = [len(shown)]
    for line in reversed(lines):
        places.append(shown.rindex(line, 0, places[-1]))
    return [(start + places[-1], start + places[1] + len(lines[-1]))] if lines else []


def decoded(cell: Any) -> Any:
    """A cell as JSON's types, also where it is a list or dict written as JSON or Python text."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for decode in (json.loads, _literal):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return plain(decode(cell.strip()))
    return plain(cell)


def printed_by_numpy(cell: Any) -> bool:
    """Whether it is the text that CSV makes of a list that was read from Parquet."""
    return isinstance(cell, str) and bool(_OPENS.match(cell)) and _as_python(cell) != cell


def _as_python(text: str) -> str:
    return _NUMPY.sub(lambda match: (match[1] or "") + "," * bool(match[2]), text)


def _literal(text: str) -> Any:
    text = _MISSING.sub(lambda match: match[1] or "None", _as_python(text))
    with warnings.catch_warnings(action="ignore"):  # of backslashes that escape nothing
        return ast.literal_eval(text)


def plain(value: Any, other: Callable[[Any], Any] | None = None) -> Any:
    """A cell as JSON's types, with NA as None and no null keys. `other` reads all other types."""
    if value is None or isinstance(value, str):
        return value and valid_text(value)
    if type(value) is not dict and hasattr(value, "model_dump") and not isinstance(value, type):
        return plain(value.model_dump(), other)  # the SDKs' message objects
    if isinstance(value, dict | Mapping):
        found = {}
        for key, item in value.items():
            item = item if type(item) is str and item.isascii() else plain(item, other)
            if item is not None:
                found[key if type(key) is str and key.isascii() else valid_text(str(key))] = item
        return found
    if other is None and isinstance(value, pd.Series) and value.index.dtype.kind != "i":
        return plain(value.to_frame(""))  # its index names the values
    if isinstance(value, list | tuple | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return [plain(item, other) for item in value]
    if isinstance(value, np.ndarray):
        # Item by item: `tolist` would turn dates into integers and widen a float32.
        return plain(list(value) if value.ndim else value[()], other)
    if isinstance(value, set | frozenset):
        return sorted((plain(item, other) for item in value), key=str)
    if pd.isna(value) is True:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating):
        number = float(str(value))  # by way of text, so that a float32 0.1 stays 0.1
        return int(number) if number.is_integer() and abs(number) <= 2**53 else number
    if isinstance(value, np.datetime64):
        return str(pd.Timestamp(value))
    return plain((other or _in_full)(value), other)


def _in_full(value: Any) -> Any:
    """An object as it prints itself, or by its fields where that would lose something."""
    if isinstance(value, bytes):
        return HIDDEN if b"\0" in value else value.decode(errors="replace")
    if isinstance(value, pd.DataFrame):
        return value.to_string()
    if hasattr(value, "all_messages") and not isinstance(value, type):  # a run of Pydantic AI
        return value.all_messages()
    own = _fields(value)
    if own.keys() & _MESSAGE_FIELDS:
        return own
    text = str(value)
    if " at 0x" in text:
        return own or f"{_OPAQUE}{type(value).__name__})"
    return own if own and "..." in text else text


def _fields(value: Any) -> dict[str, Any]:
    names: Iterable[str] = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    if callable(value):
        return {}
    if is_dataclass(value):
        names = (field.name for field in fields(value))
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}


def valid_text(text: str) -> str:
    """Text that can be encoded: a lone surrogate becomes the replacement character."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
