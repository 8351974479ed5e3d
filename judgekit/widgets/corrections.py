"""Confirming or correcting one's own label from a disagreement, in sight of the verdict."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from judgekit.display.charts import value_text
from judgekit.frames.layout import Labels, Layout
from judgekit.frames.ratings import Ratings
from judgekit.labels.corrections import Review, correct, label_files, reviewed
from judgekit.labels.file import rater_name
from judgekit.scale import fold


class Corrections:
    """One person's corrections of the labels in `data`. The label files are their only record."""

    def __init__(self, data: Ratings, rater: str | None) -> None:
        self._data, verdicts, labels = data, data.verdicts, data.labels
        self._raters = {str(verdicts.layout.labels(c).title): c for c in data.raters}
        only = rater is None and len(self._raters) == 1
        own = (name for name in self._raters if only or fold(name) == fold(rater_name(rater)))
        self._rater = next(own, None)
        self._possible = bool(labels and label_files(labels))
        overall = verdicts.is_member or not verdicts.part
        self._of_a_rubric = bool(labels and labels.criteria and overall)

    def _labels(self, rows: list[int]) -> Labels:
        """The labels of these rows alone, since each row's texts are hashed to find its own."""
        return Layout(self._data.frame.iloc[rows]).labels(self._data.humans[0])

    @cached_property
    def reviews(self) -> dict[int, dict[str, Review]]:
        """By position and rater, the labels that were looked at again, whether or not changed."""
        found: dict[int, dict[str, Review]] = {}
        rows = np.flatnonzero(~np.isnan(self._data.votes).all(axis=1)).tolist()
        for rater in self._raters if self._possible and not self._of_a_rubric else ():
            with suppress(OSError, ValueError):  # a file that has moved must not hide the rows
                for number, review in reviewed(self._labels(rows), rater).items():
                    found.setdefault(rows[number], {})[rater] = review
        return found

    def offer(self, position: int) -> dict[str, Any] | None:
        """The values to choose from, or a hint of why there are none."""
        if not (self._possible and (position in self.reviews or self._data.disagrees[position])):
            return None
        if self._of_a_rubric:
            return {"hint": "To correct a label, choose its criterion above."}
        if self._rater is None:
            names = list(self._raters)
            return {"hint": f"To correct a label, say whose: explore(rater=…), one of {names}."}
        if np.isnan(own := self._data.raters[self._raters[self._rater]][position]):
            return {"hint": f"{self._rater} has no label here to correct."}
        review = self.reviews.get(position, {}).get(self._rater)
        scale = self._data.scales.labels
        marks = np.linspace(scale.low, scale.high, 11) if scale.fine else scale.marks
        marks = marks.round(9 if scale.continuous else 0).tolist()
        texts = [value_text(scale, mark) for mark in marks]
        return {
            "title": f"Confirm or correct {self._rater}'s label ({value_text(scale, own)})",
            "choices": list(zip(scale.categories or marks, texts, strict=True)),
            "saved": review and review.value,
            "hint": review
            and f"Saved in {review.path.name}. It counts after with_labels(…, corrections=True).",
        }

    def save(self, position: int, value: float | str) -> None:
        assert self._rater
        correct(self._labels([position]), 0, value, self._rater)
        vars(self).pop("reviews", None)
