"""Confirming or correcting one's own label from a disagreement, in sight of the verdict."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from judgekit.display.charts import value_text
from judgekit.frames.ratings import Ratings
from judgekit.labels.corrections import Review, correct, label_files, reviewed
from judgekit.labels.file import rater_name
from judgekit.scale import fold
from judgekit.widgets.row import Row


class Corrections:
    """One person's corrections of the labels in `data`. The label files are their only record."""

    def __init__(self, data: Ratings, rater: str | None) -> None:
        self._data, self._labels = data, data.labels
        layout = data.verdicts.layout
        self._raters: dict[str, Hashable] = {str(layout.labels(c).title): c for c in data.raters}
        only = rater is None and len(self._raters) == 1
        own = (name for name in self._raters if only or fold(name) == fold(rater_name(rater)))
        self._rater = next(own, None)
        self._possible = bool(self._labels and label_files(self._labels))
        self._of_a_rubric = bool(self._labels and self._labels.criteria and not data.verdicts.part)

    @cached_property
    def reviews(self) -> dict[int, Review]:
        """The rows that this person has looked at again, by position."""
        if not (self._possible and self._labels and self._rater) or self._of_a_rubric:
            return {}
        return reviewed(self._labels, self._rater)

    def offer(self, position: int) -> dict[str, Any] | None:
        """The values to choose from, or a hint of why there are none."""
        review = self.reviews.get(position)
        if not (self._possible and (review or self._data.disagrees[position])):
            return None
        if self._of_a_rubric:
            return {"hint": "To correct a label, choose its criterion above."}
        if self._rater is None:
            names = list(self._raters)
            return {"hint": f"To correct a label, say whose: explore(rater=…), one of {names}."}
        if Row(self._data.verdicts, position).cell(self._raters[self._rater]) is None:
            return {"hint": f"{self._rater} has no label here to correct."}
        scale = self._data.scales.labels
        marks = np.linspace(scale.low, scale.high, 11) if scale.fine else scale.marks
        marks = marks.round(9 if scale.continuous else 0).tolist()
        texts = [value_text(scale, mark) for mark in marks]
        return {
            "title": f"Confirm or correct {self._rater}'s label",
            "choices": list(zip(scale.categories or marks, texts, strict=True)),
            "saved": review and review.value,
            "hint": review
            and f"Saved in {review.path.name}. It counts after with_labels(…, corrections=True).",
        }

    def save(self, position: int, value: float | str) -> None:
        assert self._labels and self._rater
        correct(self._labels, position, value, self._rater)
        vars(self).pop("reviews", None)
