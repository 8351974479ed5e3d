"""Correcting one's own label from a disagreement, in sight of the verdict."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from judgekit.frames.labels import rater_columns
from judgekit.labels import file
from judgekit.scale import fold
from judgekit.stats.matching import Grid
from judgekit.widgets.verdicts import Verdicts, beside, cell

SAVED = "Saved. These figures keep the blind label; with_labels(…, corrections=True) uses this one."


class Corrections:
    """Offers and saves corrections for a frame that `with_labels` made from a label file."""

    def __init__(self, df: pd.DataFrame, rater: str | None) -> None:
        self._df = df
        self._rater = None if rater is None else file.rater_name(rater)
        self._saved: dict[tuple[tuple[str, ...], int], float | str] = {}

    def offer(self, verdicts: Verdicts, position: int) -> dict[str, Any] | None:
        """The values to choose from, or a hint of why there are none."""
        if not (verdicts.scale and verdicts.disagrees[position] and self._path(verdicts, position)):
            return None
        prefix = f"{verdicts.humans[0].partition('__')[0]}__"
        by_criterion = any(str(c).startswith(prefix) and c.count("__") > 1 for c in self._df)
        if by_criterion and not verdicts.judged.part:
            return {"hint": "To correct a label, choose its criterion above."}
        raters = self._raters(verdicts)
        rater = self._own(verdicts)
        if rater is None:
            return {"hint": f"To correct a label, say whose: explore(rater=…), one of {[*raters]}."}
        if cell(self._df, raters[rater], position) is None:
            return {"hint": f"{rater} has no label here to correct."}
        scale, saved = verdicts.scale, self._saved.get((verdicts.humans, position))
        marks = np.linspace(scale.low, scale.high, 11) if Grid(scale).fine else Grid(scale).marks
        marks = marks.round(9 if scale.continuous else 0)
        values = scale.categories or marks.tolist()
        return {
            "title": f"Correct {rater}'s label",
            "choices": list(zip(values, map(verdicts.text, marks), strict=True)),
            "saved": saved,
            "hint": None if saved is None else SAVED,
        }

    def save(self, verdicts: Verdicts, position: int, value: float | str) -> None:
        path, part = self._path(verdicts, position), verdicts.judged.part
        rater, criterion = self._own(verdicts), part.name if part else None
        file.correct(self._df, position, value, path=path, criterion=criterion, rater=rater)
        self._saved[verdicts.humans, position] = value

    def _path(self, verdicts: Verdicts, position: int) -> str:
        return cell(self._df, beside(self._df, verdicts.humans[0], "file"), position)

    def _raters(self, verdicts: Verdicts) -> dict[str, str]:
        """The columns of those whose labels make up the one shown, by their names."""
        humans, spec = verdicts.humans, verdicts.judged.spec
        columns = [c for human in humans for c in rater_columns(self._df, human, spec) or [human]]
        return {column.rpartition("__")[2]: column for column in columns}

    def _own(self, verdicts: Verdicts) -> str | None:
        raters = list(self._raters(verdicts))
        if self._rater is None and len(raters) == 1:
            return raters[0]
        return next((r for r in raters if fold(r) == fold(file.rater_name(self._rater))), None)
