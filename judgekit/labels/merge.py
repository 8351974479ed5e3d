"""Several files as one set of labels, set against a frame's texts and its judge's criteria."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgekit.criteria.rubric import Rubric
from judgekit.errors import warn
from judgekit.frames.layout import Layout, Verdicts
from judgekit.labels import file
from judgekit.labels.file import Contents, Record
from judgekit.labels.questions import as_judged, named_as, warn_reworded
from judgekit.labels.row_ids import match
from judgekit.labels.task import Task
from judgekit.labels.texts import Texts


@dataclass(frozen=True)
class Merged:
    contents: Contents  # each record has its `path`, and the `row` that the frame has now
    task: Task
    judges: list[Verdicts]  # the frame's verdicts on the same texts
    texts: Texts
    rubric: Rubric  # of the overall label
    titles: dict[str, str]  # of the criteria that get columns of their own


def merge(layout: Layout, paths: Sequence[Path], suffix: str | None = None) -> Merged:
    """All the files as one. `suffix` says which side of a merged frame they are for."""
    merged, tasks = Contents(), {}
    records: list[Record] = []
    earlier: dict[tuple[str, str], dict[str, Any]] = {}
    for path in paths:
        own = _read(path, paths)
        if own.task is None:
            lost = "has lost the line that holds its question. Call `label` as before to restore it"
            raise ValueError(f"{str(path)!r} {lost if own.unread else 'is empty'}.")
        tasks[path] = own.task
        own.warn_of_damage(path)
        names = _add_criteria(merged, own, paths[0], layout)
        for record in own.records:
            values = {names[name]: value for name, value in record["values"].items()}
            records.append(record | {"values": values, "path": path})
        mine = {key: {names[k]: v for k, v in a.blind.items()} for key, a in own.answers.items()}
        both = ((key, earlier[key], mine[key]) for key in mine.keys() & earlier.keys())
        if clash := [key for key, old, new in both if old | new != new | old]:
            warn(
                f"{str(path)!r} replaces {len(clash):,} labels by {clash[0][1]!r} from an earlier "
                "file. If these are two people, give each their own `rater`."
            )
        earlier |= mine
        # A sheet that was saved as CSV holds only its own part of a draw.
        for key, draw in own.draws.items():
            merged.draws[key] = max(merged.draws.get(key, draw), draw, key=lambda d: len(d.rows))
    assert merged.task is not None
    judges = [each for each in merged.task.judges(layout) if suffix in (None, each.suffix)]
    verdicts = judges[0] if judges else None
    texts = merged.task.texts(layout, verdicts)
    for side in judges:
        if side.suffix != judges[0].suffix and merged.task.texts(layout, side).ids != texts.ids:
            raise ValueError(
                f"These labels could be of the texts of {judges[0].column!r} or of "
                f"{side.column!r}. Call `with_labels` before the merge."
            )
    if any(task.runs != merged.task.runs for task in tasks.values()):
        for path, task in tasks.items():
            task.require_texts(layout, verdicts, texts, path)
    recorded = {record["row"] for record in records}
    texts = texts.as_labelled(recorded)
    now = match(recorded, texts.ids)
    for record in records:
        merged.add_label(record | {"row": now.get(record["row"], record["row"])})
    rubric, titles = as_judged(
        merged.task.rubric, merged.criteria, [] if merged.task.pair else judges
    )
    return Merged(merged, merged.task, judges, texts, rubric, titles)


def _read(path: Path, paths: Sequence[Path]) -> Contents:
    if not file.is_sheet(path):
        return file.read(path)
    from judgekit.labels.read_sheet import read_sheet  # openpyxl is slow to import

    namesakes = [other for other in paths if other.stem == path.stem]
    folder = path.resolve().parent
    apart = any(other.resolve().parent != folder for other in namesakes)
    return read_sheet(path, f"{folder.name} {path.stem}" if apart else path.stem)


def _add_criteria(merged: Contents, own: Contents, first: Path, layout: Layout) -> dict[str, str]:
    """Add a file's criteria, and give the names that they have in the earlier files."""
    assert own.task is not None
    latest = [criterion.name for criterion in own.task.rubric.criteria]
    used = {name: c for name, c in own.criteria.items() if name in own.wordings or name in latest}
    every = Rubric(used.values())
    # Criteria that one rubric has side by side are different ones, however alike they read.
    apart = any(each.criteria >= {*used, *merged.criteria} for each in layout.judged)
    if merged.task and not (apart and used.keys().isdisjoint(merged.criteria)):
        every = named_as(every, list(merged.criteria.values()), repr(str(first)))
    renamed = dict(zip(used, every.criteria, strict=True))
    for name, criterion in renamed.items():
        warn_reworded(used[name], merged.criteria.get(criterion.name, criterion))
        texts = own.wordings.get(name, {used[name].description})
        merged.wordings.setdefault(criterion.name, set()).update(texts)
    merged.add_task(Task(own.task.runs, every))
    merged.add_task(Task(own.task.runs, Rubric(renamed[name] for name in latest)))
    return {name: criterion.name for name, criterion in renamed.items()}
