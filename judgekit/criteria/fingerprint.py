"""A hash of what a function does, so that editing a check changes its rubric's version."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd


def fingerprint(value: Any, parts: Callable[[Any], list[Any]] | None = None) -> str:
    """Follows code, defaults, closures and the globals used; not file names or line numbers.

    An installed library's functions and classes count by name alone. `parts` gives what a value is
    made of, in place of `parts_of`.
    """
    digest = hashlib.sha256()
    for piece in _pieces(value, {}, parts or parts_of):
        digest.update(piece.encode(errors="surrogatepass") + b"\0")
    return digest.hexdigest()[:12]


def _pieces(value: Any, seen: dict[int, Any], parts: Callable[[Any], list[Any]]) -> Iterator[str]:
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif not isinstance(value, tuple | frozenset) and id(value) in seen:
        yield "again"
    else:
        seen[id(value)] = value  # held, so that a temporary's id is not reused
        yield f"{type(value).__name__}("
        for part in parts(value):
            yield from _pieces(part, seen, parts)
        yield ")"


def parts_of(value: Any) -> list[Any]:
    match value:
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(map(fingerprint, value))
        case Mapping():
            return list(value.items())
        case re.Pattern():
            return [value.pattern, value.flags]
        case np.ndarray():
            return [value.tolist()]
        case pd.Series() | pd.DataFrame() | pd.Index():
            return [pd.DataFrame(value).to_csv()]
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case property():
            return [value.fget]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case ModuleType():
            return [value.__name__]
        case FunctionType() if is_own(value.__globals__.get("__name__")):
            scope = value.__globals__
            used = [scope[name] for name in _names(value.__code__) if name in scope]
            # A cell is empty until its variable is assigned.
            held = []
            for cell in value.__closure__ or ():
                with suppress(ValueError):
                    held.append(cell.cell_contents)
            return [value.__code__, value.__defaults__, value.__kwdefaults__, held, used]
        case type() if is_own(value.__module__):
            members = vars(value).items()
            return [value.__bases__, *(m for name, m in members if callable(m) or name[:2] != "__")]
        case _ if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        case _ if is_own(type(value).__module__) and hasattr(value, "__dict__"):
            return [type(value), vars(value)]
    return [re.sub(r" at 0x\w+", "", repr(value))]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def is_own(module: str | None) -> bool:
    if (module or "").partition(".")[0] in {*sys.stdlib_module_names, "judgekit"}:
        return False
    return "-packages" not in (getattr(sys.modules.get(module or ""), "__file__", None) or "")
