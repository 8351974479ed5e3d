"""Criteria that code decides: free, instant, and usable in one list with judged criteria.

Each takes `jk.Criterion`'s `name`, `weight` and `threshold`. Where the output is a transcript, the
text checks read the assistant's last message, since the user's words prove nothing.
"""

from __future__ import annotations

import ast
import inspect
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from numbers import Integral
from typing import Any, Literal

from judgekit.cells import ToolCall, cell_text, plain, transcript
from judgekit.criteria.check import Check, CheckFunction
from judgekit.criteria.fingerprint import fingerprint

__all__ = [
    "contains",
    "exact_match",
    "function",
    "length_between",
    "regex",
    "tool_calls",
    "valid_json",
]

_Row = Mapping[Any, Any]
_Call = tuple[str, str | None]  # a tool's name and its arguments as JSON; None for any arguments


def exact_match(value: Any = None, *, ignore_case: bool = False, **options: Any) -> Check:
    """Is the output the same as `value`, or by default as the row's `expected`?

    Space around the text does not count. Against a number, a boolean or a dict, the output is
    compared by value, so "4.0" matches 4.
    """

    def check(row: _Row) -> tuple[bool, str]:
        wanted = plain(row["expected"] if value is None else value)
        found, text = _answer(row["output"]).strip(), _answer(wanted).strip()
        same = _comparable(found, ignore_case) == _comparable(text, ignore_case)
        same = same or _means(found, wanted) or _means(text, plain(row["output"]))
        return same, "It matches." if same else f"Expected {text!r:.200}, got {found!r:.200}."

    what = "the expected answer" if value is None else repr(cell_text(value))
    description = f"The output is exactly {what}{', in any letter case' * ignore_case}."
    return _built("exact_match", description, check, options, value is None)


def contains(
    texts: str | Sequence[str] | None = None,
    *,
    require: Literal["all", "any", "none"] = "all",
    ignore_case: bool = False,
    **options: Any,
) -> Check:
    """Does the output contain all, any or none of `texts`; by default, of the row's `expected`?"""
    _one_of("require", require, ("all", "any", "none"))
    fixed = None if texts is None else _texts(texts)

    def check(row: _Row) -> tuple[bool, str]:
        output = _comparable(_answer(row["output"]).strip(), ignore_case)
        wanted = fixed or _texts([text.strip() for text in _texts(_listed(row["expected"]))])
        found = [text for text in wanted if _comparable(text, ignore_case) in output]
        absent = [text for text in wanted if text not in found]
        passed = {"all": not absent, "any": bool(found), "none": not found}[require]
        lists = {"Found": found, "Lacks": absent}
        return passed, " ".join(f"{verb} {some!r:.200}." for verb, some in lists.items() if some)

    what = f"{require} of {fixed or 'the expected texts'}{', in any letter case' * ignore_case}"
    return _built("contains", f"The output contains {what}.", check, options, fixed is None)


def regex(pattern: str | re.Pattern[str], *, absent: bool = False, **options: Any) -> Check:
    """Does `pattern` match somewhere in the output? With `absent`, nowhere?"""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}.") from None

    def check(row: _Row) -> tuple[bool, str]:
        match = compiled.search(_answer(row["output"]))
        return bool(match) != absent, f"Found {match[0]!r:.200}." if match else "No match."

    flags = re.RegexFlag(compiled.flags) & ~re.UNICODE
    what = repr(compiled.pattern) + (f" ({flags.name})" if flags else "")
    description = f"The output {'does not match' if absent else 'matches'} {what}."
    return _built("regex", description, check, options)


def length_between(
    low: int = 0,
    high: int | None = None,
    *,
    unit: Literal["characters", "words"] = "characters",
    **options: Any,
) -> Check:
    """Is the output's length from `low` to `high`, both included?"""
    _one_of("unit", unit, ("characters", "words"))
    ends = [low] if high is None else [low, high]
    if not (all(isinstance(end, Integral) for end in ends) and 0 <= low <= ends[-1]):
        raise ValueError(f"Lengths are whole numbers with 0 <= low <= high, got {low!r}, {high!r}.")

    def check(row: _Row) -> tuple[bool, str]:
        text = _comparable(_answer(row["output"]).strip())
        length = len(text.split() if unit == "words" else text)
        return low <= length and (high is None or length <= high), f"Length in {unit}: {length:,}."

    span = f"at least {low}" if high is None else f"{low} to {high}"
    return _built("length", f"The output has {span} {unit}.", check, options)


def valid_json(keys: str | Sequence[str] = (), **options: Any) -> Check:
    """Is the whole output JSON, and if `keys` are given, an object that has them?

    A code fence or a NaN fails, as it would in the program that reads the output.
    """
    required = _texts(keys) if len(keys) else []

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    def check(row: _Row) -> tuple[bool, str]:
        data = row["output"]
        try:
            if not isinstance(plain(data), dict | list) or transcript(data):
                text = data if isinstance(data, str) else _answer(data)
                data = json.loads(text, parse_constant=refuse, parse_int=float)
        except ValueError as error:
            return False, f"Not JSON: {error}."
        absent = [key for key in required if not (isinstance(data, Mapping) and key in data)]
        return not absent, f"Lacks the keys {absent}." if absent else "Valid JSON."

    description = f"The output is valid JSON{f' with the keys {required}' * bool(required)}."
    return _built("valid_json", description, check, options)


def tool_calls(
    calls: Any = None,
    *,
    column: str = "expected",
    ordered: bool = False,
    extra: bool = True,
    **options: Any,
) -> Check:
    """Did the agent make these `calls`; by default, those in the row's `column`?

    A call is a tool's name, or `{"name": ..., "arguments": {...}}` to compare its arguments too.
    `ordered` asks for that order, and `extra=False` forbids any other call.
    """
    fixed = None if calls is None else _expected_calls(calls)

    def check(row: _Row) -> tuple[bool, str]:
        if fixed is None and column not in row:
            raise ValueError(f"no column {column!r} holds the expected calls")
        wanted = _expected_calls(row[column]) if fixed is None else fixed
        turns = transcript(_decoded(row["output"]))
        if turns is None:
            raise ValueError("the output is not chat messages, so its tool calls cannot be seen")
        made = [_call(call) for turn in turns for call in turn.calls]
        left, start = list(made), 0
        # Calls with arguments choose first, so that a bare name cannot take their only match.
        for name, arguments in wanted if ordered else sorted(wanted, key=lambda c: c[1] is None):
            fits = (i for i in range(start, len(left)) if left[i][0] == name)
            at = next((i for i in fits if arguments in (None, left[i][1])), None)
            if at is None:
                lacking = f"{name}({arguments or ''}){' in its place' * ordered}"
                return False, f"No call {lacking:.300}. Made: {[name for name, _ in made]!r:.300}."
            del left[at]
            start = at if ordered else 0
        if left and not extra:
            return False, f"Unexpected calls: {[name for name, _ in left]!r:.300}."
        return True, "Every expected call was made."

    listed = ", ".join(f"{name}({arguments or ''})" for name, arguments in fixed or ()) or "(none)"
    what = f"the tool calls in {column!r}" if fixed is None else f"the tool calls {listed}"
    description = (
        f"The agent makes {what}{', in order' * ordered}{', and no others' * (not extra)}."
    )
    return _built("tool_calls", description, check, options, fixed is None and column == "expected")


def function(
    check: CheckFunction,
    description: str | None = None,
    *,
    version: str | None = None,
    **options: Any,
) -> Check:
    """What does your own function say of a row?

    >>> function(lambda row: row["output"].endswith("."), "It ends with a full stop.").name
    'it_ends_with_a_full'

    `check` gets the row as a dict, by column name and by role, and returns a value or
    `(value, reason)`. The scale is "binary" unless `scale`, `levels` or `categories` is given.
    None, a value off the scale or an exception fails that row alone.

    The rubric's version follows the function's bytecode and the values that it uses, and so can
    differ between versions of Python. Pass your own `version` to stand for them instead.
    """
    if not callable(check) or inspect.iscoroutinefunction(check):
        raise TypeError(f"A check is a plain function of one row, got {check!r:.80}.")
    name = getattr(check, "__name__", "")
    defaults: dict[str, Any] = {}
    if name.isidentifier() or description is None:
        defaults["name"] = name if name.isidentifier() else "check"
    if not options.keys() & {"scale", "levels", "categories"}:
        defaults["scale"] = "binary"
    summary = (inspect.getdoc(check) or "").partition("\n")[0] if name else ""
    return Check(
        description or summary or f"The function {defaults['name']}.",
        check,
        fingerprint=fingerprint(check if version is None else version),
        **defaults | options,
    )


def _built(
    name: str, description: str, check: CheckFunction, options: dict[str, Any], needs: bool = False
) -> Check:
    """The description states every argument, so it serves as the fingerprint too."""
    if unknown := options.keys() - {"name", "weight", "threshold"}:
        raise TypeError(f"The check {name!r} does not take {sorted(unknown)}.")
    return Check(
        description,
        check,
        fingerprint=fingerprint(description),
        scale="binary",
        needs=["expected"] if needs else [],
        **{"name": name} | options,
    )


def _one_of(argument: str, value: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"`{argument}` is one of {allowed}, got {value!r}.")


def _answer(cell: Any) -> str:
    saved = isinstance(cell, str) and cell.startswith("[{") and "assistant" in cell  # through CSV
    if (turns := transcript(_decoded(cell) if saved else cell)) is None:
        return cell_text(cell) or ""
    return next((t.text for t in reversed(turns) if t.role == "assistant" and t.text), "")


def _comparable(text: str, ignore_case: bool = False) -> str:
    text = text.replace("\r\n", "\n")
    return unicodedata.normalize("NFC", text.casefold() if ignore_case else text)


def _means(text: str, value: Any) -> bool:
    """Whether a text spells a cell that is not text."""
    if isinstance(value, bool):
        return text.strip().casefold() == str(value).casefold()
    if isinstance(value, int | float) and "_" not in text:
        # "4,5" has a decimal comma, but "1,000" may not.
        with suppress(InvalidOperation):
            return Decimal(re.sub(r",(?=\d\d?$)", ".", text.strip())) == Decimal(str(value))
    return isinstance(value, dict | list) and _decoded(text) == value


def _decoded(cell: Any) -> Any:
    """A cell as JSON's types, also where a trip through CSV has made it JSON or Python text."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for decode in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return plain(decode(cell.strip()))
    return plain(cell)


def _listed(cell: Any) -> Any:
    """A list of texts, also where a trip through CSV has made it one text."""
    items = _decoded(cell)
    listed = isinstance(items, list) and items and all(isinstance(item, str) for item in items)
    return items if listed else cell


def _texts(cell: Any) -> list[str]:
    items = plain(cell)
    texts = [cell_text(item) or "" for item in (items if isinstance(items, list) else [items])]
    if not texts or not all(texts):
        raise ValueError(f"Expected one or more texts, none of them empty; got {cell!r:.80}.")
    return texts


def _arguments(given: Any) -> str:
    """As text, since in Python True equals 1."""
    return json.dumps(_decoded(given), sort_keys=True, ensure_ascii=False)


def _call(call: ToolCall) -> _Call:
    return call.name, _arguments(call.arguments or "{}")


def _expected_calls(cell: Any) -> list[_Call]:
    items = _decoded(cell)
    if turns := transcript(items):
        return [_call(call) for turn in turns for call in turn.calls]
    if isinstance(items, str):
        items = [name.strip() for name in re.split(r"[,;|\n]", items) if name.strip()]
    calls: list[_Call] = []
    for item in items if isinstance(items, list) else [items]:
        call = item.get("function", item) if isinstance(item, dict) else {"name": item}
        name = call.get("name") if isinstance(call, dict) else None
        if not (isinstance(name, str) and re.fullmatch(r"\s*[\w.:/-]+\s*", name)):
            raise ValueError(f'A tool call is a name, or a dict with a "name"; got {item!r:.80}.')
        given = [call[key] for key in call.keys() - {"name", "id", "type"}]
        if len(given) > 1:
            raise ValueError(f'A tool call has only "name" and "arguments"; got {item!r:.80}.')
        calls.append((name.strip(), _arguments(given[0]) if given else None))
    return calls
