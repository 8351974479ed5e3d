"""Which texts of a frame are its notes on failures."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from judgekit.arguments import NotEnoughData
from judgekit.frames.layout import Layout
from judgekit.frames.ratings import Reader
from judgekit.wording import plural
from judgekit.workflows.writing import lines_of

MIN_NOTES = 3


class Notes(NamedTuple):
    texts: np.ndarray  # for each row; "" is no note
    judge: Any  # the columns to show beside them
    human: Any
    remarks: list[str]


def read_notes(layout: Layout, column: Any, judge: Hashable | None) -> Notes:
    """The named column, else people's notes, else the judge's reasons where a row fails."""
    people = {labels.companion("note"): labels.column for labels in layout.labelled}
    if column is None and judge is None:
        column = next((name for name in people if any(lines_of(layout.df, name))), None)
    judged = [each for run in layout.judged for each in [run, *run.parts.values()]]
    verdicts = {each.companion("reason"): each for each in judged}.get(column)
    if column is None:
        verdicts = layout.verdicts(judge) if judge is not None or layout.judged else None
        if (column := verdicts and verdicts.companion("reason")) is None:
            raise NotEnoughData(
                "The frame has no notes of people and no reasons of a judge. Label some rows with "
                'ask_why=True, or name a column: notes="<column>".'
            )
    texts, held = lines_of(layout.df, column), layout.held_out()
    remarks = [f"The notes are those in {column!r}."]
    if verdicts:
        data = Reader(mixed=True).read(layout, verdicts.column)
        if data.scales.judge.categories:
            raise ValueError(
                f"{verdicts.column!r} holds pairs or categories, so no row fails. Copy the reasons "
                "of the rows that you mean to a column, and name it as notes=."
            )
        texts = np.where(data.passed == 0, texts, "")
        remarks = [f"The notes are the judge's reasons, in {column!r}, on the rows that fail."]
    if hidden := int((texts[held] != "").sum()):
        remarks.append(f"Left out: {plural(hidden, 'note')} on held-out rows.")
    texts = np.where(held, "", texts)
    if (count := int((texts != "").sum())) < MIN_NOTES:
        needs = f"Grouping takes {MIN_NOTES} notes, and there are {count}."
        raise NotEnoughData(" ".join([needs, *remarks]))
    return Notes(texts, (verdicts and verdicts.column) or judge, people.get(column), remarks)
