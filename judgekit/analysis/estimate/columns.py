"""An estimate for each of several columns or criteria, the lowest first."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.estimate.one_column import Estimate
from judgekit.analysis.result import FIGURES, Result, measures
from judgekit.analysis.slices import Sliced
from judgekit.arguments import NotEnoughData
from judgekit.frames.layout import Layout
from judgekit.frames.passing import read_marks
from judgekit.frames.reader import Reader
from judgekit.wording import quote, span


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Estimates(Sliced):
    """A row for each column. `result["score__tone"]` is that column's own `Estimate`."""

    question = Estimate.question
    decides = False

    shares: pd.DataFrame  # the figures on 0-1 if the scales differ, for the plot

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        return self.shares, []

    def _summaries(self) -> list[pd.DataFrame]:
        return [self.table.drop(columns="reason")]  # those are in the notes


def find_columns(layout: Layout, listed: list[Any]) -> list[Hashable]:
    """The columns that are listed. A run's column by itself stands for its criteria."""
    found = list(map(layout.verdicts, listed))
    if len(found) == 1 and found[0].column in {run.column for run in layout.judged}:
        found = [part for part in found[0].parts.values() if not part.is_member] or found
    columns = [each.column for each in found]
    if not columns or len(set(columns)) < len(columns):
        raise ValueError("List at least one column, and each only once.")
    return columns


def find_labels(
    layout: Layout, columns: list[Hashable], humans: list[Any], *, needed: bool
) -> dict[Hashable, list[Any]]:
    """People's columns for each of `columns`. A criterion never takes the overall labels."""
    found: dict[Hashable, list[Any]] = {column: [] for column in columns}
    for i, column in enumerate(columns if humans or needed else []):
        verdicts = layout.verdicts(column)
        criterion = verdicts.part and not verdicts.is_member
        if criterion and (own := layout.labels_for(verdicts, humans)):
            found[column] = list(dict.fromkeys(own))
        elif len(humans) == len(columns) > 1:
            found[column] = [humans[i]]
        elif not criterion:
            found[column] = layout.humans(column, humans)
        else:
            raise ValueError(
                f"There are no labels for the criterion {verdicts.part!r}. Leave {column!r} out, "
                "or give `human` a list with a column of labels for each column."
            )
    return found


def marks_for_rates(
    layout: Layout, labels: Mapping[Hashable, list[Any]], reader: Reader
) -> dict[Hashable, float]:
    """The recorded marks of graded columns that stand beside pass rates, which no mean matches."""
    read = {column: reader.leniently(layout, column, own) for column, own in labels.items()}
    if not any(data.scale.binary for data in read.values()):
        return {}
    graded = {name: data.verdicts for name, data in read.items() if data.scale.graded}
    marks = {c: set(read_marks(v)[v.spec_of >= 0]) for c, v in graded.items() if not v.is_list}
    return {name: float(own.pop()) for name, own in marks.items() if len(own) == 1}


def several_columns(
    each: Mapping[Hashable, Callable[[Layout, float], Estimate]], layout: Layout, level: float
) -> Estimates:
    results: dict[Hashable, Result] = {}
    tables = []
    for column, estimate in each.items():
        try:
            results[column] = result = estimate(layout, level)
        except NotEnoughData as error:
            tables.append(measures({column: str(error)}).assign(rows=0))
            continue
        if result.ratings and result.ratings.scale.categories:
            raise ValueError(f"Column {column!r} holds categories. Estimate it on its own.")
        tables.append(_row(result).set_axis([column]))
    if not results:
        raise NotEnoughData(tables[0].reason.iloc[0])

    table = pd.concat(tables).rename_axis("column")
    ends = pd.DataFrame({name: result.axis["limits"] for name, result in results.items()}).T
    shares = table[FIGURES].sub(ends[0], axis=0).div(ends[1] - ends[0], axis=0).loc[table.index]
    order = np.argsort(shares.estimate.to_numpy(), kind="stable")
    table, shares = table.iloc[order], shares.iloc[order]

    lowest = next(name for name in table.index if name in results)
    first, figure = results[lowest], table.loc[lowest, FIGURES].astype(float)
    axis = {**first.axis, "xlabel": "Pass rate" if first.axis["percent"] else "Mean score"}
    if len({(own.axis["percent"], own.axis["limits"]) for own in results.values()}) > 1:
        axis = {"xlabel": "Share of each column's scale", "limits": (0, 1), "percent": True}
    else:
        shares = table
    title = f"The lowest is {lowest}, with a mean of {span(figure)}"
    if first.axis["percent"]:
        failing = span(1 - figure[["estimate", "high", "low"]], ".1%")
        title = f"{lowest} fails most often, in {failing} of rows"
    whose = {
        "corrected": "Each figure is corrected by labels.",
        "labels alone": "That is by the labels alone.",
    }.get(str(first.verdict), "That is the judge's own opinion, uncalibrated.")
    lacking = table.reason[table.estimate.isna()]
    none = f" There is none for {quote(lacking.index)}." if len(lacking) else ""
    return Estimates.of_parts(
        results,
        sentence=f"{title}. {whose}{none}",
        notes=[f"{name}: {why}" for name, why in table.reason.items() if why],
        title=title,
        table=table,
        shares=shares,
        axis=axis,
        verdict=first.verdict,
        judge=list(table.index),
        layout=layout,
        used=np.any([result.used for result in results.values()], axis=0),
        headline=first.table.index[0],
    )


def _row(result: Estimate) -> pd.DataFrame:
    """An estimate's leading figure, with what a table of several shows beside it."""
    row, corrected = result.table.iloc[:1], result.verdict == "corrected"
    return row.assign(
        failing=1 - row.estimate if result.axis["percent"] else np.nan,
        judge_only=result.table.estimate["judge_only"] if corrected else np.nan,
        rows=result.n,
    )
