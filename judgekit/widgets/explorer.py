"""`result.explore()`: a result's chart as a control over the rows behind it."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from markupsafe import Markup

from judgekit.analysis.result import Result
from judgekit.arguments import names
from judgekit.display.charts import Chart, confusion
from judgekit.frames.pooling import group_judges
from judgekit.frames.ratings import Ratings
from judgekit.widgets.corrections import Corrections
from judgekit.widgets.inspector import Inspector, Query
from judgekit.wording import plural

FINE_MARKS = 21  # the slider's stops on a scale with too many levels to stop at each


class Explorer(Inspector):
    """The widget that `result.explore()` returns. Held-out rows stay hidden."""

    def __init__(self, result: Result, rater: str | None) -> None:
        judges, humans = (
            [name for name in names(side) if name in result.frame.columns]
            for side in (result.judge, result.human)
        )
        super().__init__(result.frame, judges, humans, result.reader)
        self._result, self._hidden = result, self._given.held_out(humans)
        self._finding = cache(self._follow)
        self._corrections = cache(lambda choice: Corrections(self._ratings(choice, None), rater))

    def _follow(self, choice: int) -> tuple[Result | None, str]:
        """The result for the chosen verdicts, if there is one, and a sentence to head the list."""
        if not self._choices or (chosen := self._choices[choice])[0] is chosen[1]:
            return self._result, self._result.sentence
        part, whole = chosen
        humans = self._layout.labels_for(part, self._humans) if self._humans else []
        if self._humans and not humans:
            return None, f"{part.part}: nobody has labelled this criterion."
        try:
            found = self._result.again(part.column, humans)
        except ValueError as error:
            return None, f"{part.part}: {error}"
        if found is None:
            return None, f"{whole.column} as a whole: {self._result.sentence}"
        return found, f"{part.part}: {found.sentence}"

    def _compared(self, query: Query) -> Ratings | None:
        """The chosen verdicts, if they get a matrix. That never pools different judges."""
        data, result = self._data(query), self._finding(query.get("choice", 0))[0]
        if not (data and (result or self._result).chart == "confusion" and data.both.any()):
            return None
        return data if len(group_judges(data.verdicts.specs)[0]) < 2 else None

    def _chart(self, query: Query) -> Chart | None:
        if data := self._compared(query):
            return confusion(data)
        result = self._finding(query.get("choice", 0))[0]
        return result.chart if result and isinstance(result.chart, Chart) else super()._chart(query)

    def _rows(self, query: Query) -> np.ndarray:
        if data := self._compared(query):
            return data.both
        result = self._finding(query.get("choice", 0))[0] or self._result
        rows, data = result.used & ~self._hidden, self._data(query)
        if data and self._hidden.any() and not rows.any():  # the rows for tuning stand in
            return (data.both if data.both.any() else data.judged) & ~self._hidden
        return rows

    def _notes(self) -> list[str]:
        hidden = plural(int(self._hidden.sum()), "held-out row")
        return [f"{hidden} hidden; these rows are for tuning."] if self._hidden.any() else []

    def _marks(self, query: Query) -> list[tuple[float | None, str]] | None:
        """The stops of the slider, which reads the frame again with another `threshold`."""
        data = self._compared({**query, "mark": None})
        if not (data and (scale := data.scales.judge).graded):
            return None
        stops = np.linspace(0, 1, FINE_MARKS if scale.fine else len(scale.levels))[1:]
        marks = [(stop, f"≥ {scale.text(scale.low + stop * scale.span)}") for stop in stops]
        return [(None, "as judged" if data.is_cut else "none"), *marks]

    def _answer_list(self, query: Query, start: int = 0) -> dict[str, Any]:
        listed, choice = super()._answer_list(query, start), query.get("choice", 0)
        # An overall verdict's row counts as reviewed once any of its criteria is.
        under = [i for i, pair in enumerate(self._choices) if self._choices[choice][0] in pair]
        reviewed = {position for i in under for position in self._corrections(i).reviews}
        for line in listed["rows"]:
            line["reviewed"] = line["position"] in reviewed
        return {**listed, "heading": self._finding(choice)[1], "marks": self._marks(query)}

    def _answer_row(self, position: int, **query: Any) -> dict[str, Any]:
        offer = self._corrections(query.get("choice", 0)).offer(position) if self._choices else None
        return {**super()._answer_row(position, **query), "correction": offer}

    def _answer_correct(self, position: int, value: float | str, choice: int, **_: Any) -> None:
        self._corrections(choice).save(position, value)

    def _fallback(self) -> list[str]:
        return [Markup(self._result.to_html(plot=False)), *super()._fallback()]
