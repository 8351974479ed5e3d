"""One column as numbers on a scale."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import get_column
from judgekit.cells import valid_text
from judgekit.frames.spec import STATUSES, locate
from judgekit.scale import BINARY, UNIT, Scale, fold
from judgekit.wording import QUOTED, quote


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """A column's distinct values, and each row's position among them; -1 for NA."""
    if column.dtype != object:
        codes, values = pd.factorize(column)
        return codes, list(values)
    # pandas' hash table takes True for 1, and takes neither lists nor lone surrogates.
    present = column.notna().to_numpy()
    cells = column.to_numpy()[present]
    texts = list(map(str, cells))
    found = dict(zip(texts, cells, strict=True))
    position = {text: i for i, text in enumerate(found)}
    codes = np.full(len(column), -1)
    codes[present] = np.fromiter(map(position.__getitem__, texts), int, len(texts))
    return codes, list(found.values())


def map_distinct(column: pd.Series, read: Callable[[Any], Any], na: Any, dtype: type) -> np.ndarray:
    """`read` of each row, called once for each distinct value; `na` where the row is NA."""
    codes, cells = distinct(column)
    return np.array([*map(read, cells), na], dtype)[codes]


def read_values(df: pd.DataFrame, name: Hashable, scale: Scale) -> np.ndarray:
    """A column on `scale`, with NaN for blanks and failed rows. A category is its position."""
    column = verdict_cells(df, name)
    if is_numeric(column) and not scale.categories:
        values = column.to_numpy(float, na_value=np.nan).round(12)
        wrong = (values < scale.low) | (values > scale.high)
    else:
        codes, cells = distinct(column)
        numbers = np.full(len(cells) + 1, np.nan)
        unread: list[int] = []
        for i, cell in enumerate(cells):
            if (number := _number(cell, scale)) is not None:
                numbers[i] = number
            elif len(unread) > QUOTED:
                break
            else:
                unread.append(i)
        values, wrong = numbers[codes], np.isin(codes, unread)
    if wrong.any():
        cells = distinct(column[wrong])[1]
        passes = not scale.categories and all(
            isinstance(c, bool | np.bool_ | str) and BINARY.read(c) is not None for c in cells
        )
        raise ValueError(
            f"Column {name!r} has {quote(cells)}, first at index "
            f"{df.index[wrong][:1].tolist()[0]!r}, but the scale is {describe_scale(scale)}. "
            "Correct or blank those cells, put the columns on one scale, or name the right one "
            "with `scale=`, which may list categories."
            + (" For pass/fail labels, use the judge's `_passed` column." if passes else "")
        )
    return values


def read_confidence(df: pd.DataFrame, judge: str) -> np.ndarray:
    """The judge's confidence in each verdict; NaN where it gave none."""
    name = locate(df, judge).companion("confidence")
    return read_values(df, name, UNIT) if name else np.full(len(df), np.nan)


def failed_rows(df: pd.DataFrame, name: Any) -> np.ndarray:
    """Where the judge's status says that it gave no verdict."""
    judged = locate(df, name)
    status = judged.companion("status")
    if status is None:
        return np.zeros(len(df), bool)
    failed = map_distinct(
        get_column(df, status), lambda cell: fold(str(cell)) in STATUSES[1:], False, bool
    )
    # The status is the whole row's: one criterion, member or order may still have its verdict.
    whole = judged.end in ("", "_norm", "_passed", "_support_b")
    return failed if whole else failed & df[name].isna().to_numpy()


def verdict_cells(df: pd.DataFrame, name: Hashable) -> pd.Series:
    """The column, with NA in place of whatever a failed row holds."""
    column = get_column(df, name)
    failed = failed_rows(df, name)
    if not failed.any():
        return column
    return (column.astype("boolean") if column.dtype == bool else column).mask(failed)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _number(cell: Any, scale: Scale) -> float | None:
    if is_blank(cell):
        return np.nan
    return scale.read(valid_text(cell) if isinstance(cell, str) else cell, between=True)


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def describe_scale(scale: Scale) -> str:
    return "pass or fail" if scale.binary else str(scale)
