"""Which texts of a frame are its notes on failures."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from judgekit.arguments import NotEnoughData
from judgekit.frames.layout import Labels, Layout
from judgekit.frames.passing import reaches, read_marks
from judgekit.frames.reader import Reader
from judgekit.frames.roles import find_roles
from judgekit.frames.seen import answer_id, recorded
from judgekit.frames.texts import case_ids
from judgekit.wording import plural
from judgekit.workflows.writing import lines_of

MIN_NOTES = 3


class Notes(NamedTuple):
    texts: np.ndarray  # for each row; "" is no note
    passing: np.ndarray  # the rows that every rater passed, whose notes may tell of no failure
    judge: Any  # the columns to show beside them
    human: Any
    remarks: list[str]
    cases: set[str]  # the ids of the rows whose labels came with the notes


def read_notes(layout: Layout, column: Any, judge: Hashable | None) -> Notes:
    """The named column, else people's notes, else the judge's reasons where a row fails."""
    people = {labels.companion("note"): labels for labels in layout.labelled}
    if column is None and judge is None:
        column = next((name for name in people if any(lines_of(layout, name))), None)
    judged = [each for run in layout.judged for each in [run, *run.parts.values()]]
    verdicts = {each.companion("reason"): each for each in judged}.get(column)
    if column is None:
        verdicts = layout.verdicts(judge) if judge is not None or layout.judged else None
        if (column := verdicts and verdicts.companion("reason")) is None:
            raise NotEnoughData(
                "The frame has no notes of people and no reasons of a judge. Label some rows with "
                'ask_why=True, or name a column: notes="<column>".'
            )
    texts, held, labels = lines_of(layout, column), layout.held_out(), people.get(column)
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
    unread = {"held-out rows": held}
    if labels:
        data = Reader(ends="usual").leniently(layout, labels.column)
        flawless = (data.raw == data.scale.high) & (not data.scale.categories)
        unread["rows to which everyone gave the best label"] = flawless
    for where, rows in unread.items():
        if count := int((texts[rows] != "").sum()):
            remarks.append(f"Left out: {plural(count, 'note')} on {where}.")
        texts = np.where(rows, "", texts)
    if (count := int((texts != "").sum())) < MIN_NOTES:
        needs = f"Grouping takes {MIN_NOTES} notes, and the frame has {count}."
        raise NotEnoughData(" ".join([needs, *remarks]))
    if cases := _labelled_cases(labels, held) if labels else set():
        advice = " To keep some for a test, pass holdout= to `with_labels`."
        remarks.append(
            f"`.rubric` remembers the {plural(len(cases), 'labelled row')}, and their labels count "
            f"in no figure of it.{'' if held.any() else advice}"
        )
    shown = (verdicts and verdicts.column) or judge
    passing = _passed_by_all(labels) if labels else np.zeros(len(layout), bool)
    return Notes(texts, passing, shown, labels and labels.column, remarks, cases)


def _passed_by_all(labels: Labels) -> np.ndarray:
    """The rows in which every answer of every rater reaches the mark of a judge that was asked it.

    Without such a judge, it is not known which grades pass.
    """
    layout, criteria = labels.layout, labels.criteria
    runs = [run for run in layout.judged if labels.may_answer(run)]
    runs = [run for run in runs if any(spec.model != "checks" for spec in run.specs)]
    passing = np.ones(len(layout), bool)
    for name in criteria or [""]:
        asked = [run for run in runs if name in run.criteria] or (runs if len(criteria) < 2 else [])
        if not asked:
            return np.zeros(len(layout), bool)
        verdicts = asked[0].parts.get(name, asked[0])
        column = labels.of_criterion(name) or labels.column
        data = Reader(tuning=True).leniently(layout, verdicts.column, column)
        lowest = data.scale.normalise(np.fmin.reduce(data.votes, axis=1))
        for each in [verdicts, *(verdicts.parts.values() if verdicts.is_list else ())]:
            passing &= reaches(lowest, read_marks(each))
        passing &= (verdicts.spec_of >= 0) & (not data.scale.categories)
    return passing


def _labelled_cases(labels: Labels, held: np.ndarray) -> set[str]:
    """Those that passed are among them: without only the failures, every rate would fall."""
    layout = labels.layout
    rows = np.flatnonzero(layout.cells(labels.column).notna().to_numpy() & ~held)
    for verdicts in layout.judged:
        if verdicts.specs and not labels.of_other_texts(verdicts):
            return set(case_ids(verdicts.take(rows).texts))
    frame, output = layout.take(rows).df, "output"
    if len(rows) and (seen := labels.companion("seen")):  # it tells which column people read
        first, read = frame.iloc[0], recorded(frame[seen].head(1))[0]
        output = next((c for c, cell in first.items() if read and answer_id(cell) == read), output)
    try:
        roles = find_roles(frame, input=None, output=output)
    except ValueError:  # the notes came without their rows
        return set()
    return set(case_ids({role: frame[name] for role, name in roles.items()}))
