"""What a format's blocks are read as: words, tool calls, their results, and notes."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

from judgekit.transcripts.turn import ToolCall

Fields = dict[Any, Any]
HIDDEN = "(encoded content not shown)"


class Note(NamedTuple):
    """Text that a judge sees, but that is no part of the answer."""

    text: str
    unread: bool = False


class Result(NamedTuple):
    """What a tool returned. `others` are the fields that stood beside it."""

    content: Any
    id: Any
    name: Any = ""
    others: Fields | None = None
    failed: bool = False


Piece = str | Note | ToolCall | Result
NEXT_STEP = Note("")  # what follows was written after the results so far had come

_BOOKKEEPING = re.compile(
    r"(?:\w*_)?(?:id|ids|uuid|index|time|timestamp|at|date|tokens|usage|cost|duration|latency|ref"
    r"|metadata|meta|signature|logprobs|digest|version|type|kind|provider|model|visibility)"
    r"|(?:provider|cache|pricing|canonical)_(?:name|url|options|details|control|system)"
    r"|(?:finish|stop)_(?:reason|sequence)|model_name|object|created|created_by|caller|container"
    r"|phase|scope|execution|internal|view|detail|extras|answered_by|service_tier"
)
_USUAL = {"completed", "complete", "success", "ok", "done", "in_progress", "output-available"}
_USUAL |= {"OUTCOME_OK"}
_CALL_LIKE = re.compile(r"(?:^|_)(?:tool|calls?|function|actions?|steps|invocations?)(?:_|$)")
# Structures that are about the words, and so can hide neither a call nor the answer.
_ABOUT = {"annotations", "citations", "audio", "parsed", "approval", "tools", "error"}
_CAPTIONS = {"text", "alt", "caption", "title", "filename", "transcript"}
_DATA_KEYS = {"data", "bytes", "base64", "file_data", "blob", "b64_json", "document"}
_BASE64 = re.compile(r"[A-Za-z0-9+/_\r\n-]{100,}+={0,2}\s*")
_RUN = 1000  # characters of base64 in a row; fewer may be a key or a hash that matters
_ENCODED = re.compile(
    rf"(?<=;base64,)[A-Za-z0-9+/]{{100,}}+=*|(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{{{_RUN},}}+)=*"
)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def call(name: Any, arguments: Any, id: Any, others: Fields | None = None) -> list[Piece]:
    return [ToolCall(str(name), as_text(arguments), str(id)), *other_fields(others or {})]


def thinking(text: Any) -> list[Piece]:
    return [Note(f"(thinking) {as_text(text)}")] if text else []


def media(kind: str, block: Fields | None = None) -> list[Piece]:
    """A picture, sound or film, with any words that come with it."""
    words = {key: value for key, value in (block or {}).items() if key in _CAPTIONS}
    return [Note(f"({kind} not shown)"), *other_fields(words)]


def attachment(block: Any) -> list[Piece]:
    """A file, a source or the like: as it stands, but for its encoded content."""
    return [Note(as_text(without_data(block)))]


def unknown(block: Any) -> list[Piece]:
    return [Note(as_text(without_data(block)), unread=True)]


def other_fields(fields: Fields, *, numbers: bool = False) -> list[Note]:
    """A note for each field that no format has read, but for ids, token counts and the like."""
    notes = []
    for key, value in fields.items():
        name = snake_case(key)
        if value in ("", [], {}) or _BOOKKEEPING.fullmatch(name):
            continue
        structured = isinstance(value, dict | list)
        if not (structured or numbers or isinstance(value, str)):
            continue
        if name in ("status", "state", "outcome") and not structured and value in _USUAL:
            continue
        unread = may_hold_calls(name) or (structured and name not in _ABOUT)
        notes.append(Note(f"({key}) {as_text(without_data(value, name))}", unread))
    return sorted(notes)


def may_hold_calls(key: str) -> bool:
    return bool(_CALL_LIKE.search(snake_case(key)))


def reports_error(fields: Fields) -> bool:
    """Whether a result's fields say that it failed. The field that says only that is removed."""
    for key in ("is_error", "isError", "status", "outcome", "error"):
        if fields.get(key) in (True, "error", "failed", "OUTCOME_FAILED"):
            del fields[key]
            return True
    return False


@lru_cache(maxsize=1024)
def snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ .-]", "_", key).lower()


def without_data(value: Any, key: str = "") -> Any:
    """A block with a note in place of each field that holds encoded content."""
    if isinstance(value, dict):
        # Such a block says itself that its data is encoded, however short that is.
        sure = value.get("type") == "base64" or value.get("kind") == "binary"
        return {
            name: HIDDEN if sure and name == "data" else without_data(item, snake_case(name))
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [without_data(item, key) for item in value]
    if not isinstance(value, str):
        return value
    binary = len(value) >= 100 and (key == "bytes" or key.startswith("encrypted"))
    return HIDDEN if binary or (key in _DATA_KEYS and _BASE64.fullmatch(value)) else hide(value)


def hide(text: str) -> str:
    """A text with a note in place of each data URL, and of each long run of base64."""
    step = _RUN // 2
    if ";base64," not in text and (
        len(text) < _RUN or all(" " in text[at : at + step] for at in range(0, len(text), step))
    ):
        return text  # prose, which is far quicker told by its spaces than by the pattern

    def note(match: re.Match[str]) -> str:
        run = match[1]  # in one letter case it is a number, a gene or a hash
        return match[0] if run and run in (run.lower(), run.upper()) else HIDDEN

    return _ENCODED.sub(note, text)
