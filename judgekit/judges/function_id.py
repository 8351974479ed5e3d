"""Tells unnamed functions apart by their code and constants, without their logs and counters."""

from __future__ import annotations

import dis
import re
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.criteria.fingerprint import fingerprint, is_own, parts_of

_MUTATOR = re.compile(
    r"\.(add|append(left)?|clear|discard|extend|insert|pop(item|left)?|put|remove|setdefault"
    r"|update|write)"
)
_LARGE = 10_000  # cells in an array; more are data, and slow to read


def function_id(function: Any) -> str:
    """The same for one function however often it is called or defined again.

    >>> def grader(score):
    ...     calls = []
    ...     return lambda prompt: calls.append(prompt) or score
    >>> used = grader("5")
    >>> used("A prompt.")
    '5'
    >>> function_id(used) == function_id(grader("5")) != function_id(grader("1"))
    True
    """
    state: set[str] = set()  # the names of what any of the code changes

    def parts(value: Any) -> list[Any]:
        if isinstance(value, Iterator | pd.DataFrame):  # these move on, or gain columns
            return []
        if isinstance(value, np.ndarray | pd.Series) and value.size > _LARGE:
            return []
        if isinstance(value, FunctionType):
            if value.__name__ not in ("__init__", "__post_init__"):
                state.update(_changed(value.__code__))
            own = _is_users(value.__globals__.get("__name__"))
            code = value.__code__ if own or value.__name__ == "<lambda>" else value.__qualname__
            return [code, constant(_variables(value, with_globals=own))]
        kind = value if isinstance(value, type) else type(value)
        own = _is_users(kind.__module__) or kind is SimpleNamespace
        if own and hasattr(value, "__dict__") and not isinstance(value, dict | list):
            fields = {f".{k}": v for k, v in vars(value).items() if callable(v) or k[:2] != "__"}
            return [kind.__bases__ if value is kind else kind, constant(fields)]
        return parts_of(value)

    def constant(variables: dict[str, Any]) -> list[Any]:
        return [value for name, value in variables.items() if name not in state]

    try:
        fingerprint(function, parts)  # to fill `state`, since a helper may change what it reads
        return fingerprint(function, parts)
    except Exception:  # it holds an object that cannot be read, which is no reason not to judge
        return fingerprint(getattr(function, "__code__", type(function).__qualname__))


def _is_users(module: str | None) -> bool:
    # In a Dask worker, or under `python -m`, the file of `__main__` is a library's.
    return module == "__main__" or is_own(module)


def _variables(function: FunctionType, *, with_globals: bool) -> dict[str, Any]:
    """A function's defaults, the variables that it closes over and the globals that it uses."""
    code, scope = function.__code__, function.__globals__
    arguments = code.co_varnames[: code.co_argcount]
    found = dict(zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False))
    found |= function.__kwdefaults__ or {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a cell is empty until its variable is assigned
            found[name] = cell.cell_contents
    used = (step.argval for step in _steps(code) if step.opname == "LOAD_GLOBAL")
    return found | {name: scope[name] for name in used if with_globals and name in scope}


def _changed(code: CodeType) -> Iterator[str]:
    """What `n += 1`, `counts[key] += 1` and `self.calls.append(x)` change: n, counts, .calls."""
    last: dict[Any, str] = {}  # the name loaded last by the expression that starts at a position
    for step in _steps(code):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        name = step.argval[0] if step.opname.count("_FAST") > 1 else step.argval  # two in one step
        name = f".{name}" if step.opname.endswith(("_ATTR", "_METHOD")) else name
        outer = step.opname == "STORE_DEREF" and name in code.co_freevars
        if outer or step.opname in ("STORE_GLOBAL", "STORE_ATTR"):
            yield name
        elif step.opname == "STORE_SUBSCR" or (isinstance(name, str) and _MUTATOR.fullmatch(name)):
            yield last.get(start, "")
        elif step.opname.startswith("LOAD_") and step.opname != "LOAD_CONST":
            last[start] = name


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)
