"""One column as numbers on a scale, and the scale that several columns share."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.result import NotEnoughData
from judgekit.cells import valid_text
from judgekit.columns import STATUSES, get_column, locate
from judgekit.criteria.scales import BINARY, MAX_LEVELS, NUMBER, PAIR, Scale, fold

ScaleLike = Scale | str | Sequence[str] | Sequence[float]
MAX_CATEGORIES = 50  # inferred ones; more are free text, not verdicts
_QUOTED = 5  # values named in an error
_USUAL_TOPS = (1, 5, 10, 100)
_NUMBER = re.compile(rf"({NUMBER})(?:\s*(?:/|out of|of)\s*({NUMBER}))?")


def names(columns: Any) -> list[Any]:
    """None, one column's name, or several, as a list."""
    several = isinstance(columns, list | tuple | pd.Index | np.ndarray)
    return list(columns) if several else [] if columns is None else [columns]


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


def read_values(df: pd.DataFrame, name: Hashable, scale: Scale) -> np.ndarray:
    """A column on `scale`, with NaN for blanks and failed rows. A category is its position."""
    column = _cells(df, name)
    if _is_numeric(column) and not scale.categories:
        values = column.to_numpy(float, na_value=np.nan).round(12)
        wrong = (values < scale.low) | (values > scale.high)
    else:
        codes, cells = distinct(column)
        numbers = np.full(len(cells) + 1, np.nan)
        unread: list[int] = []
        for i, cell in enumerate(cells):
            if (number := _number(cell, scale)) is not None:
                numbers[i] = number
            elif len(unread) > _QUOTED:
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
            f"{df.index[wrong][:1].tolist()[0]!r}, but the scale is {_describe(scale)}. Correct or "
            "blank those cells, put the columns on one scale, or name the right one with `scale=`."
            + (" For pass/fail labels, use the judge's `_passed` column." if passes else "")
        )
    return values


def failed_rows(df: pd.DataFrame, name: Any) -> np.ndarray:
    """Where the judge's status says that it gave no verdict."""
    judged = locate(df, name)
    status = judged.companion("status")
    if status is None:
        return np.zeros(len(df), bool)
    codes, cells = distinct(get_column(df, status))
    failed = np.array([*(fold(str(cell)) in STATUSES[1:] for cell in cells), False])[codes]
    # The status is the whole row's: one criterion, member or order may still have its verdict.
    whole = judged.end in ("", "_norm", "_passed", "_support_b")
    return failed if whole else failed & df[name].isna().to_numpy()


def find_scale(
    df: pd.DataFrame, columns: Sequence[Any], scale: ScaleLike | None = None, *, guess: bool = True
) -> Scale:
    """The scale of `columns`: their spec's, else `scale`, else what their values show.

    Without `guess`, a range of numbers is never inferred, since its ends may not have been seen.
    """
    declared = _declared(df, columns)
    if scale is not None:
        declared.setdefault(Scale.parse(scale), "`scale=`")
    if len({(s.low, s.high, s.categories) for s in declared}) > 1:
        found = "; ".join(f"{source} has {_describe(s)}" for s, source in declared.items())
        raise ValueError(f"The scales differ: {found}. Compare columns that share a scale.")
    if scale is not None:
        return Scale.parse(scale)
    if not declared:
        return _infer(df, columns, guess)
    known = next(iter(declared))
    for name in columns:
        # `with_labels` knows its labels' scale and has checked it, unless it is pass or fail.
        checked = f"{str(name).partition('__')[0]}_sampling" in df.columns and known.low > 0
        if not (known.categories or checked or locate(df, name).specs):
            _refuse_narrower(df, name, columns, known)
    return known


def shared_scale(
    df: pd.DataFrame, columns: Sequence[Any], scale: ScaleLike | None = None, *, guess: bool = True
) -> Scale | None:
    """`find_scale` for all slices at once; None if the specs give each slice its own."""
    several = scale is None and any(len(_declared(df, [name])) > 1 for name in columns)
    return None if several else find_scale(df, columns, scale, guess=guess)


def _declared(df: pd.DataFrame, columns: Sequence[Any]) -> dict[Scale, str]:
    found = {}
    for name in columns:
        judged = locate(df, name)
        for spec in judged.specs:
            own = type(judged)(name, judged.stem, judged.end, specs=(spec,)).scale
            found[Scale.parse(own or spec.scale)] = f"column {name!r}"
    return found


def _infer(df: pd.DataFrame, columns: Sequence[Any], guess: bool) -> Scale:
    seen = {name: _Seen(_cells(df, name)) for name in columns}
    seen = {name: column for name, column in seen.items() if column.kind}
    if not seen:
        raise NotEnoughData(f"There are no values in {quote(columns)}.")
    kinds = {column.kind for column in seen.values()}
    if "pair" in kinds:
        return PAIR
    if "binary" in kinds:
        return BINARY
    if "number" not in kinds:
        return _categories({name: column.words for name, column in seen.items()})

    numbers = {name: column.numbers for name, column in seen.items() if len(column.numbers)}
    low = math.floor(min(values.min() for values in numbers.values()))
    high = math.ceil(max(max(seen[name].top, values.max()) for name, values in numbers.items()))
    whole = any((values == values.round()).all() for values in numbers.values())
    if low >= 0 and high <= 1:
        return Scale(0, 1, continuous=not whole)
    if not guess:
        raise ValueError(
            f"The scale of {quote(numbers)} is not recorded, and its ends matter here. "
            f'The values run from {low} to {high}: pass the whole scale, such as scale="1-5".'
        )
    scale = Scale(min(low, high - 1), high, continuous=high - low >= MAX_LEVELS)
    for name in numbers:
        _refuse_narrower(df, name, list(numbers), scale)
    _refuse_strays(numbers, scale)
    return scale


class _Seen:
    """What a column holds. Its `kind` is that of most cells, so a typo is named as a typo."""

    def __init__(self, column: pd.Series) -> None:
        self.top = -math.inf  # the 5 of "4/5"
        self.words: list[str] = []
        kinds: Counter[str] = Counter()
        if _is_numeric(column):
            numbers = column.dropna().to_numpy(float)
            kinds["number"] = len(numbers)
        else:
            codes, cells = distinct(column)
            found = []
            for cell, count in zip(cells, np.bincount(codes[codes >= 0]), strict=True):
                if match := _NUMBER.fullmatch(fold(str(cell))):
                    found += [float(match[1].replace(",", "."))] * count
                    self.top = max(self.top, float((match[2] or "-inf").replace(",", ".")))
                    kinds["number"] += count
                elif len(self.words) > 20 * MAX_CATEGORIES:  # free text, however it is spelt
                    break
                elif not _blank(cell):
                    self.words.append(valid_text(str(cell)).strip())
                    binary, pair = BINARY.read(cell) is not None, PAIR.read(cell) is not None
                    kinds["binary" if binary else "pair" if pair else "word"] += count
            numbers = np.array(found)
        self.numbers = numbers[np.isfinite(numbers)].round(12)
        if not len(self.numbers):
            del kinds["number"]
        self.kind = max(kinds, key=kinds.__getitem__, default=None)


def _categories(words: dict[Any, list[str]]) -> Scale:
    folded = {name: {fold(word): word for word in own[::-1]} for name, own in words.items()}
    spelling = {key: word for own in reversed(folded.values()) for key, word in own.items()}
    if len(spelling) > MAX_CATEGORIES:
        name = max(folded, key=lambda name: len(folded[name]))
        raise ValueError(
            f"Column {name!r} has over {MAX_CATEGORIES} different texts, such as "
            f"{quote(words[name][:3])}. If they are categories, list them in `scale=`."
        )
    first, *others = folded
    for name in others:
        if not folded[name].keys() & folded[first].keys():
            raise _different(first, quote(words[first]), name, quote(words[name]), '["x", "y"]')
    return Scale(0, len(spelling) - 1, categories=tuple(spelling[k] for k in sorted(spelling)))


def _refuse_narrower(df: pd.DataFrame, name: Any, columns: Sequence[Any], scale: Scale) -> None:
    """Ratings from 1 to 5 fit inside 1-10, so only their range gives the mistake away."""
    own = _Seen(_cells(df, name))
    if own.kind != "number":
        return
    top = next((top for top in _USUAL_TOPS if max(own.top, own.numbers.max()) <= top), math.inf)
    if scale.high <= top:
        return
    rated = df[name].notna().to_numpy()
    for other in columns:
        beside = _Seen(_cells(df, other)[rated]).numbers
        if np.sum(beside > top) >= max(0.1 * len(beside), 3):
            ranges = [f"values from {v.min():g} to {v.max():g}" for v in (own.numbers, beside)]
            raise _different(name, ranges[0], other, ranges[1], f'"{scale}"')


def _refuse_strays(numbers: dict[Any, np.ndarray], scale: Scale) -> None:
    """A 44 typed for a 4, or a row of totals, must not stretch the scale."""
    every = np.concatenate(list(numbers.values()))
    top = next((top for top in _USUAL_TOPS[:-1] if np.mean(every <= top) >= 0.9), math.inf)
    beyond = [name for name, values in numbers.items() if values.max() > top]
    alone = len(beyond) == 1 and any(values.max() == top for values in numbers.values())
    if alone or every.max() > 2 * top:
        strays = np.unique(numbers[beyond[0]][numbers[beyond[0]] > top])
        raise ValueError(
            f"Column {beyond[0]!r} has {quote(strays)}, where nearly all values are {top} or less. "
            f'Correct or drop those rows; if they are right, say so with scale="{scale}".'
        )


def _different(one: Any, has: str, other: Any, other_has: str, example: str) -> ValueError:
    return ValueError(
        f"Column {one!r} has {has}, but {other!r} has {other_has}: they seem to be on different "
        f"scales. Convert one of them; if they do share a scale, say so with scale={example}."
    )


def _cells(df: pd.DataFrame, name: Hashable) -> pd.Series:
    column = get_column(df, name)
    failed = failed_rows(df, name)
    if not failed.any():
        return column
    return (column.astype("boolean") if column.dtype == bool else column).mask(failed)


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _number(cell: Any, scale: Scale) -> float | None:
    if _blank(cell):
        return np.nan
    return scale.read(valid_text(cell) if isinstance(cell, str) else cell, between=True)


def _blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def _describe(scale: Scale) -> str:
    return "pass or fail" if scale.binary else str(scale)


def quote(values: Iterable[Any]) -> str:
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    texts = [repr(value) for value in values[:_QUOTED]]
    more = " and more" if len(values) > _QUOTED else ""
    return (
        ", ".join(text if len(text) < 45 else f"{text[:40]}...{text[-1]}" for text in texts) + more
    )
