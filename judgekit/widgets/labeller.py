"""The labelling widget: one item at a time, from the keyboard."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import traitlets

from judgekit.cells import cell_text, valid_text
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Criteria
from judgekit.frames.layout import Layout, Verdicts
from judgekit.labels import file
from judgekit.labels.file import Contents, PathLike, Record
from judgekit.labels.questions import Choice, choices, named_as, wording
from judgekit.labels.row_ids import digest, match
from judgekit.labels.sampling import draw
from judgekit.labels.task import Task, choose_judge, distinct_runs, make_task
from judgekit.labels.texts import Texts, other_side
from judgekit.scale import PAIR, fold
from judgekit.widgets.base import Widget, assets
from judgekit.widgets.render import bounded, field

CATEGORY_KEYS = "123456789abdefghijklmnpqtvwxyz"  # c, o, r, s and u are commands
_SENT = ("id", "time", "row", "values", "note", "skipped", "blind", "draw")


def label(
    df: pd.DataFrame,
    path: PathLike,
    n: int | None = None,
    criteria: Criteria | None = None,
    rater: str | None = None,
    *,
    judge: str | None = None,
    scale: str | None = None,
    input: str | bool | None = None,
    output: str | tuple[str, str] | None = None,
    expected: str | bool | None = None,
    context: str | bool | None = None,
    blind: bool = True,
) -> Labeller:
    """What do people make of these rows? Label a blind random sample from the keyboard.

    Every label is saved as it is made, and the same call resumes. `with_labels` reads them.

    Parameters
    ----------
    path
        The label file, such as "labels.jsonl". Several raters can share one.
    n
        How many rows; by default all. They come in random order, so you can stop at any time.
    criteria, scale
        What to ask, as for `score`. By default, what the judge was asked.
    rater
        Who is labelling. By default, the login name.
    judge
        The judged column to take the question from, if there are several.
    input, output, expected, context
        The columns to show; by default, those that the judge saw. Two for `output` make a pair,
        and False leaves one of the others out.
    blind
        False shows the judge's verdict. Such labels are never taken for a random sample.
    """
    path = Path(path).expanduser()
    if file.is_sheet(path):
        raise ValueError(f'{path.name!r} names a sheet. Use "{path.stem}.jsonl", or `label_sheet`.')
    labels = file.read(path) if path.exists() else Contents()
    layout, earlier = Layout(df), labels.task
    verdicts = choose_judge(layout, judge, earlier)
    if not (blind or verdicts):
        raise ValueError("blind=False shows the judge's verdicts, and this frame has none.")
    given = {"input": input, "output": output, "expected": expected, "context": context}
    task, texts = make_task(layout, verdicts, criteria, scale, given, earlier)
    if earlier:
        earlier.require_texts(layout, verdicts, texts, path)
        rubric = named_as(task.rubric, list(labels.criteria.values()), repr(str(path)))
        task = Task(distinct_runs([*earlier.runs, *task.runs]), rubric)
    shown = None if blind else verdicts
    return Labeller(layout, texts, path, labels, task, n, file.rater_name(rater), shown)


class Labeller(Widget):
    """The widget that `label` returns."""

    _esm = assets("common.js", "outbox.js", "labeller.js")
    _css = assets("theme.css", "labeller.css")
    outbox = traitlets.Unicode().tag(sync=True)  # names this file and rater in the browser's store

    def __init__(
        self,
        layout: Layout,
        texts: Texts,
        path: Path,
        labels: Contents,
        task: Task,
        n: int | None,
        rater: str,
        shown_judge: Verdicts | None,
    ) -> None:
        made, items = draw(layout, texts, n)
        if len(task.rubric.criteria) > 1 and rater in {c.name for c in task.rubric.criteria}:
            raise ValueError(f"{rater!r} is a criterion's name. Choose another `rater`.")
        identity = labels.id or uuid.uuid4().hex
        self._head = [task.to_record() | {"id": identity}, made.to_record()]
        fresh = [task.to_record() if labels.task else self._head[0]] * (task != labels.task)
        # Also with nothing to add, so that an unwritable path fails before the first item.
        file.append(path, fresh + self._head[1:] * (made.id not in labels.draws))

        recorded = {
            now: old for old, now in match((r["row"] for r in labels.records), items).items()
        }
        self._rows = [recorded.get(row, row) for row in items]
        self._texts, self._positions = texts, list(items.values())
        self._path, self._name = path.absolute(), valid_text(str(path))
        self._task, self._rater, self._judge = task, rater, shown_judge
        self._draw, self._picked = made.id, made.picked
        self._notice = _reworded(task, labels)
        self._saved: set[str] = set()
        super().__init__(outbox=digest(f"{identity} {fold(rater)}"))

    def __repr__(self) -> str:
        return f"<Labeller of {len(self._rows):,} rows, saving to {self._path.name!r}>"

    def _fallback(self) -> list[str]:
        return [
            f"Labelling {len(self._rows):,} rows into {self._path.name}. Run this cell to go on."
        ]

    def _answer_open(self) -> dict[str, Any]:
        """The questions, and this rater's answers as the file has them now."""
        given = file.standing(file.read(self._path).records)
        answers, me = {}, fold(self._rater)
        for index, row in enumerate(self._rows):
            if own := given.get((row, me)):
                values = own.blind | own.sighted if self._judge else own.blind or own.sighted
                values = self._turned(row, values)
                answers[index] = {"values": values, "note": own.note, "skipped": own.skipped}
        return {
            "total": len(self._rows),
            "questions": list(map(_question, self._task.rubric.criteria)),
            "pair": self._task.pair,
            "rater": self._rater,
            "path": self._name,
            "stamp": {"draw": self._draw, "blind": self._judge is None},
            "picked": self._picked,
            "notice": self._notice,
            "answers": answers,
        }

    def _answer_items(self, start: int, stop: int) -> list[dict[str, Any]]:
        return [self._item(index) for index in range(len(self._rows))[start:stop]]

    def _answer_save(self, records: list[Record]) -> None:
        """Returns only once the records are on disk."""
        new: list[Record] = [
            {"type": "label", "rater": self._rater}
            | {key: record[key] for key in _SENT if key in record}
            | {"values": self._turned(record["row"], record["values"])}
            for record in records
            if record["id"] not in self._saved
        ]
        if new:
            file.append(self._path, new if self._path.exists() else self._head + new)
            self._saved.update(record["id"] for record in new)

    def _turned(self, row: str, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._task.as_shown(row, value) for name, value in values.items()}

    def _item(self, index: int) -> dict[str, Any]:
        row = self._rows[index]
        fields = {
            role: field(role.upper() if role in ("a", "b") else column, cell)
            for role, (column, cell) in self._texts.shown(self._positions[index]).items()
        }
        verdict = {"verdict": self._verdict(self._judge, index)} if self._judge else {}
        return {"row": row, "fields": fields, **verdict}

    def _verdict(self, judge: Verdicts, index: int) -> dict[str, str]:
        position, reason = self._positions[index], judge.companion("reason")
        given = judge.cells.iloc[position]
        value = cell_text(round(given, 2) if isinstance(given, float) else given) or "no verdict"
        if self._task.pair:
            value = other_side(value) if self._texts.reversed[position] else value
            value = self._task.as_shown(self._rows[index], value).capitalize()
        text = reason and cell_text(judge.layout.df[reason].iloc[position])
        return {"value": value, "reason": bounded(text or "")}


def _question(criterion: Criterion) -> dict[str, Any]:
    options = choices(criterion)
    return {
        "name": criterion.name,
        "text": wording(criterion),
        "steps": criterion.steps,
        "choices": [c._asdict() | {"key": _key(criterion, c, i)} for i, c in enumerate(options)],
        "low": criterion.scale.low,
        "high": criterion.scale.high,
        "whole": not criterion.scale.continuous,
        "bands": [] if options else [[level.label, level.text] for level in criterion.levels],
    }


def _key(criterion: Criterion, choice: Choice, place: int) -> str:
    scale = criterion.scale
    if scale == PAIR or scale.binary:
        return choice.label[0].lower()
    if 0 < len(scale.categories) < 10 and fold(choice.label) in ("yes", "no"):
        return fold(choice.label)[0]  # as in the pass/fail questions beside it
    if scale.categories:
        return CATEGORY_KEYS[place : place + 1]
    return choice.label if choice.value != 10 else "0" if scale.low else "t"


def _reworded(task: Task, labels: Contents) -> str:
    """A word of warning, since only the user can tell a new question from a new wording."""
    for criterion in task.rubric.criteria:
        old = labels.criteria.get(criterion.name, criterion)
        if labels.records and old.description != criterion.description:
            return (
                f"Earlier labels in this file answer “{wording(old)}” and still count. "
                "If this is a different question, use another file."
            )
    return ""
