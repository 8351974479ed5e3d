"""Criteria that code decides: free, instant, and usable in one list with judged criteria.

Each takes `jk.Criterion`'s `name`, `weight` and `threshold`. Where the output is a transcript, the
text checks read the assistant's last reply, without its thinking.
"""

import inspect
from typing import Any

from judgekit.criteria.builtin_checks import (
    contains,
    exact_match,
    length_between,
    regex,
    tool_calls,
    valid_json,
)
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
    if name.isidentifier() or not description:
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
