"""The tables in one source of labels made elsewhere: a DataFrame, or a CSV, Excel or JSON file."""

from __future__ import annotations

import json
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from judgekit.arguments import check_frame, names
from judgekit.errors import warn
from judgekit.frames.groups import name_key
from judgekit.labels import table_file
from judgekit.labels.keys import with_index
from judgekit.labels.sheet import ID, KEY

_OURS = [{ID, KEY}, {"format", "type", "columns", "criteria"}]  # of a sheet, and of a label file


def read_tables(
    source: pd.DataFrame | Path, needed: list[Hashable], about: Mapping[str, Any]
) -> list[pd.DataFrame]:
    """Each table, with the `needed` columns and those that `about` names spelt as given.

    There is one, unless labels that have a rater are on several tabs. A file's index is its rows.
    """
    wanted = [*needed, *(column for own in about.values() for column in names(own))]
    if len(set(wanted)) < len(wanted):
        raise ValueError(f"A column is named twice among {wanted}.")
    suffix = source.suffix.lower() if isinstance(source, Path) else ""
    if not isinstance(source, Path):
        check_frame(source)
        tables = [with_index(source, wanted)]
    elif suffix in (".xlsx", ".xlsm") and "rater" in about:
        tables = _tabs(source, wanted, names(about.get("note")))
    elif suffix in (".xlsx", ".xlsm", ".csv", ".tsv", ".txt"):
        tables = [table_file.find_table(table_file.read_tabs(source, wanted), wanted)]
    elif suffix in (".jsonl", ".ndjson"):
        lines = enumerate(table_file.read_lines(source), 1)
        records = {number: _object(number, line) for number, line in lines if line.strip()}
        tables = [pd.DataFrame(list(records.values()), index=list(records), dtype=object)]
    else:
        raise ValueError(
            "This is no CSV, .xlsx or JSON Lines file. Read it with pandas, and pass the DataFrame."
        )
    if any(ours <= set(map(name_key, table.columns)) for table in tables for ours in _OURS):
        raise ValueError(
            "judgekit made this file, and its labels find their rows by text. "
            "Leave out on= and value=."
        )
    return [table_file.with_columns(table, wanted) for table in tables]


def _tabs(path: Path, wanted: list[Hashable], notes: list[Hashable]) -> list[pd.DataFrame]:
    """Each gains a column with its name, and blank notes if only other tabs have some."""
    tab_names = [name for name in wanted if name_key(name) == table_file.TAB]
    needed = [name for name in wanted if name not in (*notes, *tab_names)]
    tables = table_file.find_tables(table_file.read_tabs(path, wanted), needed)
    for name in (*notes, *tab_names):
        lacking = [tab for tab, own in tables.items() if name_key(name) not in map(name_key, own)]
        if name in notes and len(lacking) == len(tables):
            continue  # which is an error later
        if name in notes and lacking:
            warn(f"The tabs {lacking} have no column {name!r}, so they give no notes.")
        for tab in lacking:
            tables[tab][name] = None if name in notes else tab
    return list(tables.values())


def _object(number: int, line: str) -> dict[str, Any]:
    try:
        return {**json.loads(line)}
    except (ValueError, TypeError, RecursionError):
        raise ValueError(f"Line {number} is not a JSON object: {line!r:.60}") from None
