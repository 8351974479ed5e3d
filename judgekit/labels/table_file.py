"""A table of labels as people leave it: under a title, beside other tabs, or as CSV or JSON."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
from openpyxl import Workbook, load_workbook
from openpyxl.utils import range_boundaries

from judgekit.arguments import check_frame, get_column, names
from judgekit.errors import warn
from judgekit.frames.groups import name_key
from judgekit.labels.keys import with_index
from judgekit.labels.sheet import ID, KEY

MAX_TITLE_ROWS = 100  # above the headings
TAB = "tab"  # as `rater=`, it stands for the name of a workbook's tab
_TABS_AS_RATERS = f'If each is one person\'s, pass rater="{TAB}". Otherwise keep one tab.'
_WORKBOOKS = (".xlsx", ".xlsm")
_OURS = [{ID, KEY}, {"format", "type", "columns", "criteria"}]  # of a sheet, and of a label file
UNSURE = frozenset(["not sure", "unsure", "don't know", "not applicable"])
NO_ANSWER = frozenset(["", "-", "–", "—", "?", "n/a", "na", "nan", "#n/a", "skip", *UNSURE])


class Uncomputed(str):
    """The address of a formula that no spreadsheet has computed. It is no blank."""


@contextmanager
def reading(source: Path | pd.DataFrame) -> Iterator[None]:
    """Names the file in whatever goes wrong with it."""
    try:
        yield
    except (ValueError, csv.Error) as error:
        where = repr(str(source)) if isinstance(source, Path) else "the table of labels"
        advice = 'The text is not UTF-8. Save it as "CSV UTF-8" or as .xlsx.'
        cause = advice if isinstance(error, UnicodeError) else str(error).strip()
        raise ValueError(f"In {where}: {cause}") from None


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
    elif suffix in _WORKBOOKS and "rater" in about:
        tables = _on_every_tab(source, wanted, names(about.get("note")))
    elif suffix in (*_WORKBOOKS, ".csv", ".tsv", ".txt"):
        tables = [find_table(read_tabs(source, wanted), wanted)]
    elif suffix in (".jsonl", ".ndjson"):
        lines = enumerate(_read_lines(source), 1)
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
    return [with_columns(table, wanted) for table in tables]


def _object(number: int, line: str) -> dict[str, Any]:
    try:
        return {**json.loads(line)}
    except (ValueError, TypeError, RecursionError):
        raise ValueError(f"Line {number} is not a JSON object: {line!r:.60}") from None


def _read_lines(path: Path, errors: str = "strict") -> list[str]:
    data = path.read_bytes()
    if not (text := data.decode(json.detect_encoding(data), errors)).strip():
        raise ValueError("The file is empty.")
    return io.StringIO(text, newline=None).readlines()


def read_tabs(path: Path, wanted: Collection[Any], sheet: bool = False) -> dict[str, pd.DataFrame]:
    """Each tab's cells, indexed from 0 by their row. A CSV file is one tab.

    A `sheet` of ours has ids that vouch for its rows, so its headings may be anywhere, its rows
    of any length, and its texts in any encoding.
    """
    if path.suffix.lower() in _WORKBOOKS:
        values, formulas = (_workbook(path, computed) for computed in (True, False))
        tabs = {tab.title: _cells(tab, formulas[tab.title]) for tab in values}
        for tab in (tab.title for tab in values if not sheet and tab.sheet_state != "visible"):
            if any(_fit(row, wanted)[0] > 1 for row in tabs.pop(tab).to_numpy()[:MAX_TITLE_ROWS]):
                warn(f"The tab {tab!r} is hidden, and is left out.")
        return tabs
    lines = _read_lines(path, "replace" if sheet else "strict")
    # The separator is the one that makes a row of the wanted headings.
    fits = {
        (top, separator): _fit(next(csv.reader([line[:50_000]], delimiter=separator)), wanted)
        for top, line in enumerate(lines if sheet else lines[:MAX_TITLE_ROWS])
        for separator in ",;\t|"
    }
    top, separator = max(fits, key=fits.__getitem__)
    if sheet:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return {"": _padded(rows)}
    cells = pd.read_csv(
        io.StringIO("".join(lines[top:])),
        sep=separator,
        header=None,
        dtype=object,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return {"": cells.set_axis(cells.index + top)}


def _padded(rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(zip_longest(*rows)), dtype=object).T


def _workbook(path: Path, computed: bool) -> Workbook:
    """Not by `read_excel`, which takes "#DIV/0!" and a formula with no value for blanks."""
    try:
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=computed)
    except (BadZipFile, KeyError) as error:
        raise ValueError(f"This is no Excel workbook. {error}") from None
    for tab in book:
        tab.reset_dimensions()  # some programs record too small a size
    return book


def _cells(tab: Any, formulas: Any) -> pd.DataFrame:
    """A tab as people see it: a cell that is merged over several rows stands in each."""
    cells = _padded(map(_computed, tab.rows, formulas.rows)).to_numpy(copy=True)
    with tab._get_source() as xml:  # openpyxl's quick mode does not read the merged ranges
        merged = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml.read())
    for left, top, _, bottom in (range_boundaries(each.decode()) for each in merged):
        cells[top:bottom, left - 1 : left] = cells[top - 1 : top, left - 1 : left]
    return pd.DataFrame(cells, dtype=object)


def _computed(cells: Sequence[Any], formulas: Sequence[Any]) -> list[Any]:
    """A row's values. A formula that gave an empty text has the type "str", and is a blank."""
    return [
        Uncomputed(cell.coordinate)
        if cell.value is None and cell.data_type != "str" and formula.data_type == "f"
        else cell.value
        for cell, formula in zip(cells, formulas, strict=True)
    ]


def find_table(
    tabs: Mapping[str, pd.DataFrame], wanted: Collection[Any], sheet: bool = False
) -> pd.DataFrame:
    """The rows under the likeliest headings in any tab, indexed by their numbers on screen.

    A `sheet` keeps those above too, since sorting it can move its headings down.
    """
    fits = {
        (name, top): _fit(row, wanted)
        for name, cells in tabs.items()
        if len(cells) > 1
        for top, row in enumerate(
            cells.to_numpy() if sheet else cells.to_numpy()[:-1][:MAX_TITLE_ROWS]
        )
    }
    if not fits:
        raise ValueError("There are no rows under any headings.")
    whole = [name for (name, _), (found, _) in fits.items() if found == len(wanted)]
    if len(whole := list(dict.fromkeys(whole))) > 1:
        advice = "Put each in a file of its own." if sheet else _TABS_AS_RATERS
        raise ValueError(f"The tabs {whole} all have these columns. {advice}")
    name, top = max(fits, key=fits.__getitem__)
    cells, headings = tabs[name].iloc[0 if sheet else top :], tabs[name].iloc[top].to_numpy()
    table = cells.set_axis(headings, axis=1).set_axis(cells.index + 1)
    # Pasted tables repeat their headings, and so do headings that are merged over two rows.
    keys = set(map(name_key, wanted))
    telling = [sheet or name_key(heading) in keys for heading in headings]
    return table[(cells.to_numpy() != headings)[:, telling].any(axis=1) | (not any(telling))]


def _on_every_tab(path: Path, wanted: list[Hashable], notes: list[Hashable]) -> list[pd.DataFrame]:
    """The table on each tab that has the columns, with the tab's name in its index.

    Each gains a column with that name, and blank notes if only other tabs have some.
    """
    tab_names = [name for name in wanted if name_key(name) == TAB]
    needed = [name for name in wanted if name not in (*notes, *tab_names)]
    tabs = read_tabs(path, wanted)
    found = {tab: find_table({tab: cells}, needed) for tab, cells in tabs.items() if len(cells) > 1}
    tables = {
        tab: own.set_axis(own.index.astype(str) + f" on tab {tab}")
        for tab, own in found.items()
        if _fit(own.columns, needed)[0] == len(needed)
    }
    # A tab of instructions has one column.
    lost = [tab for tab in found if tab not in tables and _fit(found[tab].columns, ())[1] > 1]
    if tables and lost:
        warn(f"The tabs {lost} are left out, as they lack some of the columns {needed}.")
    tables = tables or {"": find_table(tabs, needed)}
    for name in (*notes, *tab_names):
        lacking = [tab for tab, own in tables.items() if name_key(name) not in map(name_key, own)]
        if name in notes and len(lacking) == len(tables):
            continue  # which is an error later
        if name in notes and lacking:
            warn(f"The tabs {lacking} have no column {name!r}, so they give no notes.")
        for tab in lacking:
            tables[tab][name] = None if name in notes else tab
    return list(tables.values())


def _fit(row: Iterable[Any], wanted: Collection[Any]) -> tuple[int, int]:
    """How much a row looks like the headings: those wanted that it has, then its filled cells."""
    headings = set(map(name_key, row)) - {""}
    return len(headings.intersection(map(name_key, wanted))), len(headings)


def with_columns(table: pd.DataFrame, wanted: Collection[Hashable]) -> pd.DataFrame:
    """The table with its `wanted` columns spelt as given. Each is there once, and has values."""
    spelt = {name_key(name): name for name in wanted if name not in table.columns}
    table = table.rename(columns=lambda name: spelt.get(name_key(name), name))
    for name in wanted:
        refuse_uncomputed(name, get_column(table, name))
    return table


def refuse_uncomputed(name: Hashable, cells: Iterable[Any]) -> None:
    if lost := [cell for cell in cells if isinstance(cell, Uncomputed)]:
        raise ValueError(
            f"In column {name!r}, cell {lost[0]} is a formula that was saved with no value. "
            "Open and save the file in a spreadsheet."
        )
