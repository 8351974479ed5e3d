"""`result.explore()`: a result's plot as a control over the rows behind it."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.agreement import Agreement
from judgekit.analysis.position_bias import PositionBias
from judgekit.arguments import names
from judgekit.frames.ratings import read
from judgekit.analysis.result import Result
from judgekit.analysis.slices import Sliced
from judgekit.analysis.verbosity_bias import VerbosityBias
from judgekit.frames.spec import locate
from judgekit.scale import Scale
from judgekit.widgets import charts
from judgekit.widgets.charts import Chart
from judgekit.widgets.corrections import Corrections
from judgekit.widgets.inspector import Inspector
from judgekit.widgets.verdicts import held_out
from judgekit.wording import plural


def explore(result: Result, *, rater: str | None = None) -> Explorer:
    """Which rows lie behind this result? Click a part of its plot to read them.

    Held-out rows stay hidden. From a disagreement, `rater` can correct their own label; by
    default that is the login name, or the only rater that there is.
    """
    found = _leaves(result)
    if all(isinstance(leaf, Agreement) for leaf in found) and _poolable(result):
        return AgreementExplorer(result, rater, found[0].ratings.scale)
    if isinstance(result, PositionBias):
        return Explorer(result, rater, chart=charts.position(result.ab, result.ba))
    if isinstance(result, VerbosityBias):
        data, shown = result.ratings, _shown(result)
        people = {"people": data.human} if names(result.human) else {}
        length = np.where(shown, result.length, np.nan)
        trend = charts.trend(length, {"judge": data.judge, **people}, data.scale)
        return Explorer(result, rater, data.scale, trend)
    return Explorer(result, rater)


class Explorer(Inspector):
    """The widget that `result.explore()` returns."""

    def __init__(
        self,
        result: Result,
        rater: str | None,
        scale: Scale | None = None,
        chart: Chart | None = None,
    ) -> None:
        frame = result.frame
        hidden = held_out(result.frame, names(result.human))
        self._result, self._hidden, self._shown = result, int(hidden.sum()), _shown(result)[~hidden]
        self._fixed = chart and replace(
            chart,
            codes=chart.codes[~hidden],
            warm=None if chart.warm is None else chart.warm[~hidden],
            series={name: values[~hidden] for name, values in chart.series.items()},
        )
        judges, humans = (_columns(frame, side) for side in (result.judge, result.human))
        super().__init__(frame.iloc[~hidden], judges, humans, scale)
        self._corrections = Corrections(self._df, rater)

    def _chart(self, query: dict[str, Any]) -> Chart | None:
        return self._fixed if self._fixed and not query.get("choice") else super()._chart(query)

    def _rows(self, query: dict[str, Any]) -> np.ndarray:
        return self._shown

    def _notes(self) -> list[str]:
        hidden = f"{plural(self._hidden, 'held-out row')} hidden; these rows are for tuning."
        return [hidden] if self._hidden else []

    def _answer_open(self) -> dict[str, Any]:
        return {**super()._answer_open(), "heading": self._result.sentence}

    def _answer_row(self, position: int, choice: int = 0) -> dict[str, Any]:
        verdicts = self._verdicts(choice)
        offer = verdicts and self._corrections.offer(verdicts, position)
        return {**super()._answer_row(position, choice), "correction": offer}

    def _answer_correct(self, position: int, choice: int, value: float | str) -> None:
        self._corrections.save(self._read(self._choices[choice]), position, value)

    def _fallback(self) -> str:
        return self._result.to_html(plot=False) + super()._fallback()


class AgreementExplorer(Explorer):
    """An explorer whose chart is the confusion matrix of the chosen criterion or judge."""

    def __init__(self, result: Result, rater: str | None, scale: Scale) -> None:
        super().__init__(result, rater, scale)
        self._counted = cache(self._count)

    def _count(self, choice: int) -> np.ndarray:
        """The rows that `agreement` would count for this choice."""
        if len(names(self._result.judge)) == 1 and not (choice or self._hidden):
            return self._shown
        verdicts = self._read(self._choices[choice])
        if np.isnan(verdicts.gaps).all():
            return self._shown
        data = read(self._df, verdicts.judged.column, verdicts.humans, scale=verdicts.scale)
        return data.both & (charts.confusion(verdicts, 0).codes >= 0)

    def _rows(self, query: dict[str, Any]) -> np.ndarray:
        return self._counted(query.get("choice", 0))

    def _chart(self, query: dict[str, Any]) -> Chart | None:
        verdicts = self._read(self._choices[query.get("choice", 0)])
        if np.isnan(verdicts.gaps).all():  # a criterion that nobody labelled
            return super()._chart(query)
        return charts.confusion(verdicts, query.get("mark", 0))


def _leaves(result: Result) -> list[Any]:
    if isinstance(result, Sliced):
        return [leaf for each in result.slices.values() for leaf in _leaves(each)]
    return [result]


def _poolable(result: Result) -> bool:
    """One matrix never pools the verdicts of different judges or rubric versions."""
    specs = (locate(result.frame, judge).specs for judge in names(result.judge))
    return all(len({spec.identity for spec in own}) <= 1 for own in specs)


def _columns(frame: pd.DataFrame, columns: Any) -> list[str]:
    return [name for name in names(columns) if name in list(frame.columns)]


def _shown(result: Result) -> np.ndarray:
    """The result's rows. If it rests on held-out labels alone, those for tuning stand in."""
    hidden = held_out(result.frame, names(result.human))
    shown = result.used & ~hidden
    if shown.any() or not hidden.any():
        return shown
    rated = _columns(result.frame, result.judge) + _columns(result.frame, result.human)
    return ~hidden & result.frame[rated].notna().all(axis=1).to_numpy()
