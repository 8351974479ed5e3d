"""`result.explore()`: a result's chart as a control over the rows behind it."""

from __future__ import annotations

from dataclasses import replace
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
from judgekit.widgets.row import Row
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
        if result.noted is not None:
            self._noted.setdefault(result.noted, str(result.noted))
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
        data, result = self._data(query), self._finding(query.choice)[0]
        if not (data and (result or self._result).chart == "confusion" and data.both.any()):
            return None
        return data if len(group_judges(data.verdicts.specs)[0]) < 2 else None

    def _own_chart(self, query: Query) -> Chart | None:
        result = self._finding(query.choice)[0]
        return result.chart if result and isinstance(result.chart, Chart) else None

    def _chart(self, query: Query) -> Chart | None:
        if data := self._compared(query):
            return confusion(data)
        return self._own_chart(query) or super()._chart(query)

    def _rows(self, query: Query) -> np.ndarray:
        if data := self._compared(query):
            return data.both
        result = self._finding(query.choice)[0] or self._result
        rows, data = result.used & ~self._hidden, self._data(query)
        if data and self._hidden.any() and not rows.any():  # the rows for tuning stand in
            return (data.both if data.both.any() else data.judged) & ~self._hidden
        return rows

    def _notes(self) -> list[str]:
        hidden = plural(int(self._hidden.sum()), "held-out row")
        note = f"{hidden} hidden. The chart and the list are of the rows for tuning."
        return [note] if self._hidden.any() else []

    def _marks(self, query: Query) -> list[tuple[float | None, str]]:
        """The stops of the slider, which reads the frame again with another `threshold`."""
        data = self._compared(replace(query, mark=None))
        if not (data and (scale := data.scales.judge).graded):
            return []
        stops = np.linspace(0, 1, FINE_MARKS if scale.fine else len(scale.levels))[1:]
        marks = [(stop, f"≥ {scale.text(scale.low + stop * scale.span)}") for stop in stops]
        if data.lowest_pass is not None:
            return [(None, f"as judged, ≥ {data.lowest_pass:.4g}"), *marks]
        return [(None, "as judged" if data.has_mark else "none"), *marks]

    def _listing(self, query: Query, start: int) -> dict[str, Any]:
        listed, choice = super()._listing(query, start), query.choice
        # An overall verdict's row counts as reviewed once any of its criteria is.
        under = [i for i, pair in enumerate(self._choices) if self._choices[choice][0] in pair]
        reviewed = {position for i in under for position in self._corrections(i).reviews}
        for line in listed["rows"]:
            line["reviewed"] = line["position"] in reviewed
        return {**listed, "heading": self._finding(choice)[1], "marks": self._marks(query)}

    def _row(self, query: Query, position: int) -> dict[str, Any]:
        shown, own = super()._row(query, position), self._verdicts(query)
        for i, (each, whole) in enumerate(self._choices):  # the other judges of the same texts
            if each is whole is not own and each.roles_at(position) == own.roles_at(position):
                shown["cards"].append(Row(each, position).card(self._ratings(i, None)))
        if (chart := self._own_chart(query)) and chart.kind == "bars":
            shown["groups"] = [chart.labels[i] for i in chart.regions[chart.rows == position]]
        if not self._choices:  # the raters' labels stand in for the verdicts
            shown["groups"] += Row(own, position).votes(self._humans)
        if self._choices and (offer := self._corrections(query.choice).offer(position)):
            shown["correction"] = {**offer, "of": {"position": position, "choice": query.choice}}
        return shown

    def _answer_correct(self, position: int, value: float | str, choice: int) -> None:
        self._corrections(choice).save(position, value)

    def _fallback(self) -> list[str]:
        return [Markup(self._result.to_html(plot=False)), *super()._fallback()]
