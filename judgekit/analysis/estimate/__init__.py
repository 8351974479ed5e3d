"""`estimate`: what people would say of all rows, from the judge and a few labels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from judgekit.analysis.estimate.calibration import from_other_rows
from judgekit.analysis.estimate.columns import (
    find_columns,
    find_labels,
    marks_for_rates,
    several_columns,
)
from judgekit.analysis.estimate.one_column import Estimate, one_column
from judgekit.analysis.result import repeatable
from judgekit.analysis.slices import by_slices
from judgekit.arguments import is_list, names
from judgekit.frames.layout import Layout
from judgekit.frames.reader import Reader
from judgekit.frames.scales import Ends, ScaleLike


@repeatable
def estimate(
    df: pd.DataFrame,
    judge: str | Sequence[str] | None = None,
    human: Any = None,
    at_least: float | None = None,
    *,
    calibration: pd.DataFrame | None = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    by: Any = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Estimate:
    """What would people say of all rows? A mean, a pass rate, or each category's share.

    >>> df = pd.DataFrame({"score": [1, 1, 1, 0] * 50, "human": [1, 1, 0, 0] * 10 + [None] * 160})
    >>> estimate(df, "score", "human").to_frame().estimate.to_dict()
    {'corrected': 0.5, 'judge_only': 0.75, 'human_only': 0.5}

    `corrected` is the labels' mean, adjusted by what the judge saw in the other rows (PPI++). It
    is right however poor the judge, and narrower than `human_only` the better the judge is.
    Labels that some rows had no chance of getting are refused.

    Parameters
    ----------
    judge
        The column of verdicts; by default "score", "winner" or the only one. A list gives a
        row for each column or criterion, the lowest first.
    human
        The column of labels, blank where there is none, or a list of raters' columns. Without
        it there is only `judge_only`, the judge's own opinion.
    at_least
        Estimate the share of rows that reach this score, on the column's own scale.
    calibration
        Another frame, with verdicts of the same judge and the labels `human`. The pass rate is
        then corrected by the judge's error rates there (Rogan-Gladen), which must carry over.
        Its rows may have been chosen by their label, but never by their verdict.
    scale
        The whole scale, such as "1-5", for a column that judgekit did not make.
    threshold
        The pass mark on 0-1, in place of the recorded one. The figure is then a pass rate.
    by, cluster, weights
        As in `agreement`.
    """
    if at_least is not None and threshold is not None:
        raise ValueError("`at_least` and `threshold` both set the mark. Pass one.")
    # A share of rows at a score does not depend on the ends of the scale.
    ends: Ends = "required" if at_least is None else "usual"
    reader = Reader(scale, threshold, cluster, weights, ends)
    layout = Layout(df)
    labelled = layout if calibration is None else Layout(calibration)

    def prepare(column: Any, humans: Any, reader: Reader) -> Callable[[Layout, float], Estimate]:
        if calibration is not None:
            return from_other_rows(layout, labelled, column, humans, reader, at_least)
        column = layout.verdicts(column).column
        read = reader.settled(layout, [column], humans).read
        return lambda rows, level: one_column(read(rows, column, humans), level, at_least)

    if not is_list(judge):
        return by_slices(layout, by, prepare(judge, human, reader))
    columns = find_columns(layout, names(judge))
    labels = find_labels(labelled, columns, names(human), needed=calibration is not None)
    marks = {}
    if calibration is None and at_least is None and threshold is None:  # else all are rates
        marks = marks_for_rates(layout, labels, reader)
    readers = {column: replace(reader, threshold=mark) for column, mark in marks.items()}
    each = {c: prepare(c, labels[c], readers.get(c, reader)) for c in columns}
    return by_slices(layout, by, partial(several_columns, each), "Estimates")
