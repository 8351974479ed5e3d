"""Figures as JSON, and the comparison with the released ones."""

import json
import math
from functools import cache
from pathlib import Path

import pandas as pd

DATA = Path(__file__).with_name("data")


@cache
def golden(name):
    return json.loads((DATA / f"{name}.json").read_text("utf-8"))


def as_json(value):
    if isinstance(value, list | tuple | pd.Series | pd.Index):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if pd.isna(value):
        return None
    value = value.item() if hasattr(value, "item") else value
    return float(f"{value:.8g}") if isinstance(value, float) else value


def columns(df, prefix):
    """The values of the columns that start with `prefix`, without wording, times and paths."""
    unpinned = ("_reason", "_spec", "_time", "_saved", "_file", "_triage", "_source")
    return {n: as_json(df[n]) for n in df if n.startswith(prefix) and not n.endswith(unpinned)}


def assert_holds(now, released):
    """Each released figure is still there, with its value. There may be new ones beside them."""
    changes = list(_changes(now, released, ""))
    assert not changes, "\n".join(changes)


def _changes(now, released, place):
    if isinstance(released, dict):
        for key, value in released.items():
            if key in now:
                yield from _changes(now[key], value, f"{place}[{key!r}]")
            else:
                yield f"{place}[{key!r}] is gone"
    elif not _same(now, released):
        yield f"{place} was {released}, and is {now}"


def _same(now, released):
    if isinstance(released, list):
        return len(now) == len(released) and all(map(_same, now, released))
    if isinstance(released, float) and isinstance(now, int | float):
        return math.isclose(now, released, rel_tol=1e-6, abs_tol=1e-7)
    return now == released
