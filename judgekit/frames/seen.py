"""A hash of the answers that a verdict or a label is about, which travels in its row."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import decoded, id_text
from judgekit.frames.spec import example_id

SEEN = "text-"  # starts each hash, so that CSV never takes one for a number


def answer_id(*cells: Any) -> str | None:
    """Of an output, or of a pair's two in their order. None if one is NA.

    >>> answer_id("007") == answer_id(7.0) != answer_id(8)
    True
    """
    texts = [id_text(decoded(cell)) for cell in cells]
    if None in texts:
        return None
    return SEEN + example_id("\0".join(_as_saved(str(text)) for text in texts))


def recorded(column: pd.Series) -> list[str | None]:
    """The hashes in a column; None for any other cell."""
    return [cell if str(cell).startswith(SEEN) else None for cell in column.tolist()]


def differ(column: pd.Series, others: Callable[[np.ndarray], list[str | None]], most: int) -> bool:
    """Whether a column's hashes differ from the `others` at some of `most` rows, evenly spread."""
    rows = np.flatnonzero(column.notna().to_numpy())
    rows = rows[:: 1 + len(rows) // most]
    both = zip(recorded(column.iloc[rows]), others(rows), strict=True)
    return any(one and other and one != other for one, other in both)


def _as_saved(text: str) -> str:
    """Without what a trip through CSV or Excel may change."""
    with suppress(ValueError):
        return f"{float(text):.12g}"
    return "".join(text.split()).casefold()
