"""The checks that `jk.checks` offers. Each records its arguments, so that it can be saved."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from numbers import Integral
from typing import Any, Literal

from judgekit.cells import ToolCall, cell_text, decoded, plain
from judgekit.criteria.check import Check, Row
from judgekit.criteria.fingerprint import fingerprint
from judgekit.transcripts import read_turns
from judgekit.transcripts.turn import calls_made, turn_text

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+|,\d\d?)?")
_QUANTITY = re.compile(r"[$€£¥₹]? ?\d+(?:[.,]\d+)*\D*")  # "12 kg", "$12", or a code such as "007"
_DIGITS = re.compile(r"(?:(?<!\w)[-−])?(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_Call = tuple[str, str | None]  # a tool's name and its arguments as JSON; None for any arguments


def exact_match(value: Any = None, *, ignore_case: bool = False, **options: Any) -> Check:
    """Is the output the same as `value`, or by default as the row's `expected`?

    Space around the text does not count. Against a number, a boolean or a dict, the output is
    compared by value, so "4.0" matches 4.
    """

    def check(row: Row) -> tuple[bool, str]:
        wanted = plain(row["expected"] if value is None else value)
        found, text = row.answer.strip(), Row(output=wanted).answer.strip()
        same = _comparable(found, ignore_case) == _comparable(text, ignore_case)
        same = same or _means(found, wanted) or _means(text, row.output)
        return same, "It matches." if same else f"Expected {text!r:.200}, got {found!r:.200}."

    recipe = {"check": "exact_match", "value": value, "ignore_case": ignore_case}
    what = "the expected answer" if value is None else repr(cell_text(value))
    description = f"The output is exactly {what}{', in any letter case' * ignore_case}."
    return _built(recipe, description, check, options, value is None)


def contains(
    texts: str | Sequence[str] | None = None,
    *,
    require: Literal["all", "any", "none"] = "all",
    ignore_case: bool = False,
    **options: Any,
) -> Check:
    """Does the output contain all, any or none of `texts`; by default, of the row's `expected`?

    A number matches only a whole number of that value: 12 is in "12.00", but not in "312". Nor
    is "12 kg" in "112 kg".
    """
    _one_of("require", require, ("all", "any", "none"))
    fixed = None if texts is None else _texts(texts)

    def check(row: Row) -> tuple[bool, str]:
        output = _comparable(row.answer.strip(), ignore_case)
        wanted = fixed or _texts([text.strip() for text in _texts(_listed(row["expected"]))])
        found = [text for text in wanted if _has(output, _comparable(text, ignore_case))]
        absent = [text for text in wanted if text not in found]
        passed = {"all": not absent, "any": bool(found), "none": not found}[require]
        lists = {"Found": found, "Lacks": absent}
        return passed, " ".join(f"{verb} {some!r:.200}." for verb, some in lists.items() if some)

    recipe = {"check": "contains", "texts": fixed, "require": require, "ignore_case": ignore_case}
    what = f"{require} of {fixed or 'the expected texts'}{', in any letter case' * ignore_case}"
    return _built(recipe, f"The output contains {what}.", check, options, fixed is None)


def regex(pattern: str | re.Pattern[str], *, absent: bool = False, **options: Any) -> Check:
    """Does `pattern` match somewhere in the output? With `absent`, nowhere?"""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}.") from None

    def check(row: Row) -> tuple[bool, str]:
        match = compiled.search(row.answer)
        return bool(match) != absent, f"Found {match[0]!r:.200}." if match else "No match."

    flags = re.RegexFlag(compiled.flags) & ~re.UNICODE
    recipe = {"check": "regex", "pattern": compiled.pattern, "flags": int(flags), "absent": absent}
    what = repr(compiled.pattern) + (f" ({flags.name})" if flags else "")
    description = f"The output {'does not match' if absent else 'matches'} {what}."
    return _built(recipe, description, check, options)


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

    def check(row: Row) -> tuple[bool, str]:
        text = _comparable(row.answer.strip())
        length = len(text.split() if unit == "words" else text)
        return low <= length and (high is None or length <= high), f"Length in {unit}: {length:,}."

    recipe = {"check": "length_between", "low": low, "high": high, "unit": unit}
    span = f"at least {low}" if high is None else f"{low} to {high}"
    return _built(recipe, f"The output has {span} {unit}.", check, options)


def valid_json(keys: str | Sequence[str] = (), **options: Any) -> Check:
    """Is the whole output JSON, and if `keys` are given, an object that has them?

    A code fence or a NaN fails, as it would in the program that reads the output.
    """
    required = _texts(keys) if len(keys) else []

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    def check(row: Row) -> tuple[bool, str]:
        data = row["output"]
        # Text that spells a single message may be the very JSON that was asked for.
        if len(row.turns or ()) > isinstance(data, str):
            data = row.answer
        elif not isinstance(row.output, dict | list):
            data = row.text
        try:
            if isinstance(data, str):
                data = json.loads(data, parse_constant=refuse, parse_int=float)
        except ValueError as error:
            return False, f"Not JSON: {error}."
        absent = [key for key in required if not (isinstance(data, Mapping) and key in data)]
        return not absent, f"Lacks the keys {absent}." if absent else "Valid JSON."

    description = f"The output is valid JSON{f' with the keys {required}' * bool(required)}."
    return _built({"check": "valid_json", "keys": required}, description, check, options)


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

    def check(row: Row) -> tuple[bool, str]:
        if fixed is None and column not in row:
            raise ValueError(f"no column {column!r} holds the expected calls")
        wanted = _expected_calls(row[column]) if fixed is None else fixed
        if row.turns is None:
            raise ValueError("the output is not chat messages, so its tool calls cannot be seen")
        made, hiding = calls_made(row.turns)
        problem = _mismatch(wanted, made, ordered, extra)
        if hiding and (problem or not extra):
            raise ValueError(f"there may be calls in an unknown form: {turn_text(hiding)!r:.200}")
        return not problem, problem or "Every expected call was made."

    saved = None if fixed is None else [{"name": n, "arguments": given} for n, given in fixed]
    recipe: dict[str, Any] = {"check": "tool_calls", "calls": saved, "column": column}
    recipe |= {"ordered": ordered, "extra": extra}
    listed = ", ".join(f"{name}({arguments or ''})" for name, arguments in fixed or ()) or "(none)"
    what = f"the tool calls in {column!r}" if fixed is None else f"the tool calls {listed}"
    description = (
        f"The agent makes {what}{', in order' * ordered}{', and no others' * (not extra)}."
    )
    return _built(recipe, description, check, options, fixed is None and column == "expected")


def rebuilt(recipe: Mapping[str, Any], **options: Any) -> Check:
    """The check of a saved `recipe`."""
    kinds: Any = (exact_match, contains, regex, length_between, valid_json, tool_calls)
    arguments = dict(recipe)
    build = {kind.__name__: kind for kind in kinds}[arguments.pop("check")]
    if "flags" in arguments:
        arguments["pattern"] = re.compile(arguments["pattern"], arguments.pop("flags"))
    if isinstance(arguments.get("calls"), list):
        arguments["calls"] = list(map(_saved_call, arguments["calls"]))
    return build(**arguments, **options)


def _saved_call(call: Any) -> Any:
    """Arguments are saved as JSON, in whose quotes a tool's plain text would match no call."""
    with suppress(TypeError, KeyError, ValueError):  # it has none, or was written by hand
        return call | {"arguments": json.loads(call["arguments"])}
    return call


def _built(
    recipe: dict[str, Any],
    description: str,
    check: Callable[[Row], Any],
    options: dict[str, Any],
    needs: bool = False,
) -> Check:
    """The description states every argument, so it serves as the fingerprint too."""
    name = recipe["check"].removesuffix("_between")
    if unknown := options.keys() - {"name", "weight", "threshold"}:
        raise TypeError(f"The check {name!r} does not take {sorted(unknown)}.")
    return Check(
        description,
        lambda row: check(row if isinstance(row, Row) else Row(row)),
        fingerprint=fingerprint(description),
        recipe=plain(recipe),
        scale="binary",
        needs=["expected"] if needs else [],
        **{"name": name} | options,
    )


def _one_of(argument: str, value: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"`{argument}` is one of {allowed}, got {value!r}.")


def _has(output: str, text: str) -> bool:
    """Whether the output holds a text; or a number as a whole, so that 12 is not found in 312."""
    if _NUMBER.fullmatch(text) or _THOUSANDS.fullmatch(text):
        return next(_numbers(text)) in _numbers(output)
    if not _QUANTITY.fullmatch(text):
        return text in output
    before = r"(?<!\d)(?<!\d[.,])" if text[0].isdecimal() else ""
    after = r"(?![.,]?\d*[1-9]|\d|,\d{3})" if text[-1].isdecimal() else ""  # but "$12.00" is $12
    return bool(re.search(before + re.escape(text) + after, output))


def _numbers(text: str) -> Iterator[Decimal]:
    for found in _DIGITS.findall(text):
        found = found.replace("−", "-")
        found = found.replace(",", "") if _THOUSANDS.fullmatch(found) else found
        # "4,5" has a decimal comma, and "3,4,5" is a list. "1.2.3" is no number.
        for part in re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", found).split(","):
            with suppress(InvalidOperation):
                yield Decimal(part)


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
    return isinstance(value, dict | list) and decoded(text) == value


def _listed(cell: Any) -> Any:
    """A list of texts, also where a trip through CSV has made it one text."""
    items = decoded(cell)
    listed = isinstance(items, list) and items and all(isinstance(item, str) for item in items)
    return items if listed else cell


def _texts(cell: Any) -> list[str]:
    items = plain(cell)
    texts = [cell_text(item) or "" for item in (items if isinstance(items, list) else [items])]
    if not texts or not all(texts):
        raise ValueError(f"Expected one or more texts, none of them empty; got {cell!r:.80}.")
    return texts


def _mismatch(wanted: list[_Call], made: list[ToolCall], ordered: bool, extra: bool) -> str | None:
    left, start = list(made), 0
    # Calls with arguments choose first, so that a bare name cannot take their only match.
    for name, arguments in wanted if ordered else sorted(wanted, key=lambda c: c[1] is None):
        named = (i for i in range(start, len(left)) if left[i].name == name)
        fits = (i for i in named if arguments is None or arguments == _arguments_of(left[i]))
        if (at := next(fits, None)) is None:
            lacking = f"{name}({arguments or ''}){' in its place' * ordered}"
            return f"No call {lacking:.300}. Made: {[call.name for call in made]!r:.300}."
        del left[at]
        start = at if ordered else 0
    if left and not extra:
        return f"Unexpected calls: {[call.name for call in left]!r:.300}."
    return None


def _arguments(given: Any) -> str:
    """As text, since in Python True equals 1."""
    return json.dumps(decoded(given), sort_keys=True, ensure_ascii=False)


def _arguments_of(call: ToolCall) -> str:
    return _arguments(call.arguments or "{}")


def _expected_calls(cell: Any) -> list[_Call]:
    items = decoded(cell)
    if turns := read_turns(items):
        return [(call.name, _arguments_of(call)) for turn in turns for call in turn.calls]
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
