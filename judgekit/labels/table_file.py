"""A table that was made elsewhere, from a DataFrame or a CSV, Excel or JSON Lines file."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from judgekit.arguments import check_frame, get_column
from judgekit.frames.groups import name_key
from judgekit.labels.read_sheet import Uncomputed, read_tabs
from judgekit.labels.sheet import ID, KEY

MAX_TITLE_ROWS = 30  # above the headings
SEPARATORS = ",;\t|"
_OURS = (
    {ID, KEY},
    {"format", "type", "columns", "criteria"},
)  # headings of a sheet, and of a label file


def read_table(source: pd.DataFrame | Path, wanted: Sequence[Any]) -> pd.DataFrame:
    """The table, with the `wanted` columns spelt as given. A file's index is its row numbers."""
    if isinstance(source, Path):
        try:
            table = _read_file(source, set(map(name_key, wanted)))
        except UnicodeError:
            raise ValueError('The text is not UTF-8. Save it as "CSV UTF-8" or as .xlsx.') from None
        except pd.errors.ParserError as error:
            raise ValueError(f"The file cannot be read. {error}".strip()) from None
    else:
        check_frame(source)
        table = with_index(source, wanted)
    if any(ours <= set(map(name_key, table.columns)) for ours in _OURS):
        raise ValueError(
            "judgekit made this file, and its labels find their rows by text. "
            "Leave out on= and value=."
        )
    spelt = {name_key(name): name for name in wanted if name not in table.columns}
    table = table.rename(columns=lambda name: spelt.get(name_key(name), name))
    for name in wanted:
        if lost := [cell for cell in get_column(table, name) if isinstance(cell, Uncomputed)]:
            raise ValueError(f"In column {name!r}, {lost[0]}. Open and save it in a spreadsheet.")
    return table


def with_index(df: pd.DataFrame, wanted: Iterable[Any]) -> pd.DataFrame:
    """The frame with a column for each `wanted` name that only its index has."""
    levels = [name for name in wanted if name in df.index.names and name not in df.columns]
    return df.reset_index(levels) if levels else df


def _read_file(path: Path, wanted: set[str]) -> pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return _read_excel(path, wanted)
    if suffix not in (".csv", ".tsv", ".txt", ".jsonl", ".ndjson"):
        raise ValueError(
            "This is no CSV, .xlsx or JSON Lines file. Read it with pandas, and pass the DataFrame."
        )
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data))
    if not text.strip():
        raise ValueError("The file is empty.")
    lines = io.StringIO(text, newline=None).readlines()
    return _read_json(lines) if "json" in suffix else _read_csv(lines, wanted)


def _read_excel(path: Path, wanted: set[str]) -> pd.DataFrame:
    tabs = {}
    for name, rows in read_tabs(path).items():  # `read_excel` takes "#DIV/0!" for a blank
        cells = pd.DataFrame(list(zip_longest(*rows)), dtype=object).T
        if fits := [_fit(row, wanted) for row in cells.head(MAX_TITLE_ROWS).to_numpy()]:
            top = fits.index(max(fits))
            tabs[name] = fits[top], _under_headings(cells.iloc[top:])
    if len(whole := [name for name, (fit, _) in tabs.items() if fit[0] == len(wanted)]) > 1:
        raise ValueError(
            f"The tabs {whole} all have these columns. "
            f"Pass one, or several with pd.concat: pd.read_excel(path, sheet_name={whole[0]!r})."
        )
    if not tabs:
        raise ValueError("The file is empty.")
    return max(tabs.values(), key=lambda tab: tab[0])[1]


def _read_csv(lines: list[str], wanted: set[str]) -> pd.DataFrame:
    """The separator is the one that makes a row of the wanted headings."""
    fits = {
        (top, separator): _fit(next(csv.reader([line[:50_000]], delimiter=separator)), wanted)
        for top, line in enumerate(lines[:MAX_TITLE_ROWS])
        for separator in SEPARATORS
    }
    top, separator = max(fits, key=fits.__getitem__)
    cells = pd.read_csv(
        io.StringIO("".join(lines[top:])),
        sep=separator,
        header=None,
        dtype=object,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return _under_headings(cells.set_axis(cells.index + top))


def _fit(row: Iterable[Any], wanted: set[str]) -> tuple[int, int]:
    """How much a row looks like the headings: those wanted that it has, then its filled cells."""
    headings = set(map(name_key, row)) - {""}
    return len(wanted & headings), len(headings)


def _under_headings(cells: pd.DataFrame) -> pd.DataFrame:
    headings = cells.iloc[0].to_numpy()
    table = cells.set_axis(headings, axis=1).set_axis(cells.index + 1)
    named = [bool(name_key(name)) for name in headings]
    return table.loc[(cells.to_numpy() != headings).any(axis=1), named]


def _read_json(lines: list[str]) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                records[number] = {**json.loads(line)}
            except (ValueError, TypeError, RecursionError):
                raise ValueError(f"Line {number} is not a JSON object: {line!r:.60}") from None
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)
