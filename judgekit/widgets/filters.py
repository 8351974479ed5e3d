"""Which rows to list, and in what order. The browser sends values, never code or patterns."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import cell_text
from judgekit.frames.values import distinct
from judgekit.widgets.render import excerpt

MAX_CHOICES = 40  # a column with more values is filtered by range or by text


class Column:
    """One column, prepared on first use so that a large frame opens at once."""

    def __init__(self, values: pd.Series) -> None:
        self.values = values
        self.numeric = values.dtype.kind in "iuf"

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each row's position among the column's texts; -1 for NA."""
        nested = self.values.dtype.kind == "O" and self.values.dtype.type in (
            np.object_,
            list,
            dict,
        )
        # Arrow cannot factorise lists, and `str` cuts a long array short.
        cells = (
            pd.Series(list(map(cell_text, self.values)), dtype=object) if nested else self.values
        )
        codes, values = distinct(cells)
        return codes, [cell_text(value) or "" for value in values]

    @cached_property
    def _folded(self) -> list[str]:
        return [text.casefold() for text in self._distinct[1]]

    def control(self, offered: np.ndarray) -> dict[str, Any]:
        """How a person filters it: by choosing a value, giving a range or typing a text."""
        codes, texts = self._distinct
        if self.numeric and (len(texts) > 11 or any("." in text for text in texts)):
            return {"kind": "range"}
        if len(texts) > MAX_CHOICES:
            return {"kind": "text"}
        counts = np.bincount(codes[offered] + 1, minlength=len(texts) + 1)
        order = np.argsort(self._ranks(len(texts), codes), kind="stable")
        choices = [
            [code, excerpt(texts[code], 40) or "(empty)", counts[code + 1]]
            for code in order
            if counts[code + 1]
        ]
        return {
            "kind": "choice",
            "choices": choices + [[-1, "(missing)", counts[0]]] * bool(counts[0]),
        }

    def _ranks(self, count: int, codes: np.ndarray) -> np.ndarray:
        ranks = np.zeros(count + 1)
        ranks[codes] = self.key
        return ranks[:count]

    def matches(
        self,
        choice: int | None = None,
        low: float | None = None,
        high: float | None = None,
        text: str = "",
        **_: Any,
    ) -> np.ndarray:
        keep = np.ones(len(self.values), bool)
        if choice is not None:
            keep &= self._distinct[0] == choice
        if low is not None:
            keep &= self.key >= low
        if high is not None:
            keep &= self.key <= high
        if needle := text.strip().casefold():
            keep &= np.array([*(needle in own for own in self._folded), False])[self._distinct[0]]
        return keep

    @cached_property
    def key(self) -> np.ndarray:
        """Numbers that sort as the cells do; NaN for NA."""
        if self.numeric:
            return self.values.to_numpy(float, na_value=np.nan).round(9)
        if self.values.dtype.kind in "mM" or isinstance(self.values.dtype, pd.CategoricalDtype):
            codes = pd.factorize(self.values, sort=True)[0]
            return np.where(codes < 0, np.nan, codes)
        ranks = np.argsort(sorted(range(len(self._folded)), key=self._folded.__getitem__))
        return np.append(ranks, np.nan)[self._distinct[0]]


def in_order(positions: np.ndarray, key: np.ndarray, descending: bool) -> np.ndarray:
    """Ties keep the frame's order, and rows with no value come last either way."""
    return positions[np.argsort(-key[positions] if descending else key[positions], kind="stable")]
