"""A hash of the answers that a verdict or a label is about, which travels in its row."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import decoded
from judgekit.frames.spec import example_id
from judgekit.transcripts.documents import read_passages
from judgekit.transcripts.id_form import id_form

SEEN = "text-"  # starts each hash, so that CSV never takes one for a number
KEPT = 30_000  # characters of a text; Excel cuts a longer cell
KEPT_ITEMS = 2  # a reply, and what may follow it
_PRINTED = re.compile(r"[\[{].*?(\w\(\w+=| at 0x)")


def answer_id(*cells: Any) -> str | None:
    """Of an output, or of a pair's two in their order. None if one is NA, or may be objects as a
    file prints them.

    >>> answer_id("007") == answer_id(7.0) != answer_id(8)
    True
    """
    values = [_end(decoded(_end(cell))) for cell in cells]
    texts = [value[:KEPT] if isinstance(value, str) else id_form(value) for value in values]
    if None in texts or any(isinstance(v, str) and _PRINTED.match(v) for v in values):
        return None
    return SEEN + example_id("\0".join(_as_saved(str(text)) for text in texts))


def context_id(cell: Any) -> str | None:
    """Of a text or of passages, in whatever form. A file may give other data back changed."""
    with suppress(RecursionError):
        value = decoded(cell)
        if isinstance(value, str):  # unless it is a list that a file has printed or cut
            return None if value.lstrip().startswith(("[", "(", "{")) else answer_id(value)
        if passages := read_passages(value):
            return answer_id(" ".join(passages))
    return None


def seen_column(
    size: int, rows: np.ndarray, answers: Iterable[str | None], contexts: Iterable[str | None]
) -> Any:
    """What the labels in these rows were given to: an `answer_id`, then any `context_id`."""
    cells = np.full(size, None)
    for row, answer, context in zip_longest(rows, answers, contexts):
        cells[row] = f"{answer or 'none'} {context}" if context else answer
    return pd.array(cells, "string")


def _end(cell: Any) -> Any:
    """Of a list only its last items, as every run pays for hashing a long conversation."""
    return cell[-KEPT_ITEMS:] if isinstance(cell, list | np.ndarray) and np.iterable(cell) else cell


def recorded(column: pd.Series, *, contexts: bool = False) -> list[str | None]:
    """The hashes in a column, of answers or else of their contexts; None for any other cell."""
    hashes = (str(cell).partition(" ")[2 if contexts else 0] for cell in column.tolist())
    return [each if each.startswith(SEEN) else None for each in hashes]


def differing(
    column: pd.Series, others: Callable[[np.ndarray], list], most: int, *, contexts: bool = False
) -> float:
    """The share of a column's hashes unlike the `others`, in up to `most` rows evenly spread."""
    rows = np.flatnonzero(column.notna().to_numpy())
    rows = rows[:: 1 + len(rows) // most]
    both = zip(recorded(column.iloc[rows], contexts=contexts), others(rows), strict=True)
    return sum(bool(one and other and one != other) for one, other in both) / max(len(rows), 1)


def _as_saved(text: str) -> str:
    """Without what a trip through CSV or Excel may change."""
    with suppress(ValueError):
        return f"{float(text):.12g}"
    return "".join(text.split()).casefold()
