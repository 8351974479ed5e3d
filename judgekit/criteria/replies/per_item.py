"""A reply's verdicts on the sentences or passages of one criterion. Each must be there, once."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from judgekit.criteria import items
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.question import Unreadable
from judgekit.criteria.replies.loose_json import Pairs
from judgekit.criteria.replies.targets import REASONS, Target, key_of
from judgekit.scale import BINARY

_LISTS = ("verdicts", "items", "sentences", "passages")
_NUMBERS = ("item", "id", "number", "index", "sentence", "passage")


def read_items(
    target: Target, criterion: Criterion, count: int, objects: list[Pairs]
) -> tuple[list[bool | None], Any, Any]:
    """Each item's verdict, with what the reply gives as explanation and as confidence."""
    marks = items.marks_of(criterion, count)
    named = [said for found in objects for key, said in found if target.is_named(key)]
    found: dict[str, bool | None] = {}
    fields: dict[str, Any] = {}
    for section in named or (objects if target.alone else ()):
        if isinstance(section, tuple):
            fields = {key_of(key): said for key, said in section}
        for key, said in _entries(section, marks):
            mark = re.sub(r"^(?=\d)", marks[0][0], str(key).strip("[] ").upper())
            if mark not in marks:
                raise Unreadable(f"it has a verdict on {mark:.20}, which {target.name!r} lacks")
            if found.setdefault(mark, passed := _passed(criterion, mark, said)) != passed:
                raise Unreadable(f"it gives more than one verdict on {mark}")
    if lacking := [mark for mark in marks if mark not in found]:
        raise Unreadable(f"it gives no verdict on {', '.join(lacking[:10])} for {target.name!r}")
    reason = next((fields[key] for key in REASONS if key in fields), None)
    return [found[mark] for mark in marks], reason, fields.get("confidence")


def _entries(section: Any, marks: list[str]) -> Iterator[tuple[Any, Any]]:
    """Pairs of a mark and a verdict: from an object, or from a list in the items' order."""
    if isinstance(section, tuple):
        for key, said in section:
            if key_of(key) in _LISTS:
                yield from _entries(said, marks)
            elif re.fullmatch(r"\[?[A-Za-z]?\d+\]?", key.strip()):
                yield key, said
    elif isinstance(section, list) and len(section) == len(marks):
        for mark, said in zip(marks, section, strict=True):
            fields = dict(said) if isinstance(said, tuple) else {}
            yield next((fields[key] for key in _NUMBERS if key in fields), mark), said


def _passed(criterion: Criterion, mark: str, said: Any) -> bool | None:
    if isinstance(said, tuple):
        verdicts = [value for key, value in said if key_of(key) == "verdict"]
        said = verdicts[0] if len(verdicts) == 1 else None
    allowed = items.answers_of(criterion)
    if isinstance(said, str) and key_of(said) == "no_claim" and "no claim" in allowed:
        return None
    if (value := None if isinstance(said, list | tuple) else BINARY.read(said)) is None:
        raise Unreadable(f"its verdict on {mark}, {said!a:.40}, is not one of {allowed}")
    return bool(value)
