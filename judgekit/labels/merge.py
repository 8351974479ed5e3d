"""Several files as one set of labels, and how its criteria stand to the frame's judge's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Rubric
from judgekit.labels import file
from judgekit.labels.file import SHEETS, Answer, Labels
from judgekit.labels.task import (
    Task,
    align,
    answers,
    described,
    follow,
    judged_rubric,
    specs_of,
    wording,
)
from judgekit.labels.warning import warn
from judgekit.scale import Scale


def merge(paths: Sequence[Path]) -> tuple[Labels, Task]:
    """All the files as one, with criteria named as in the first that has them."""
    merged = Labels()
    earlier: dict[tuple[str, str], Answer] = {}
    for path in paths:
        labels = _read(path, paths)
        if labels.task is None:
            raise ValueError(f"{str(path)!r} is empty.")
        own = every = Task(labels.task.columns, Rubric(labels.criteria.values()))
        if merged.task:
            every = follow(own, merged.task, merged.criteria.values(), repr(str(paths[0])))
        renamed = dict(zip(labels.criteria, every.rubric.criteria, strict=True))
        for name, criterion in renamed.items():
            if name != criterion.name:
                _taken(labels.criteria[name], merged.criteria[criterion.name])
        merged.add_task(every)
        merged.add_task(
            Task(own.columns, Rubric(renamed[c.name] for c in labels.task.rubric.criteria))
        )
        records = [
            record | {"values": {renamed[k].name: v for k, v in record["values"].items()}}
            for record in labels.records
        ]
        mine = file.standing(records)
        both = ((key, earlier[key].blind, mine[key].blind) for key in mine.keys() & earlier.keys())
        if clash := [key for key, old, new in both if old | new != new | old]:
            warn(
                f"{str(path)!r} replaces {len(clash):,} labels by {clash[0][1]!r} from an earlier "
                "file. If these are two people, give each their own `rater`."
            )
        earlier |= mine
        merged.records += records
        # A sheet that was saved as CSV holds only its own part of a draw.
        for key, draw in labels.draws.items():
            merged.draws[key] = max(merged.draws.get(key, draw), draw, key=lambda d: len(d.rows))
    assert merged.task is not None
    return merged, merged.task


def _read(path: Path, paths: Sequence[Path]) -> Labels:
    if path.suffix.lower() not in SHEETS:
        return file.read(path)
    from judgekit.labels.filled import read_sheet

    namesakes = [other for other in paths if other.stem == path.stem]
    folder = path.resolve().parent
    apart = any(other.resolve().parent != folder for other in namesakes)
    return read_sheet(path, f"{folder.name} {path.stem}" if apart else path.stem)


def as_judged(
    df: pd.DataFrame, task: Task, criteria: Mapping[str, Criterion]
) -> tuple[Rubric, dict[str, str]]:
    """The rubric of the overall label, and names for criteria's own columns, as the judge's."""
    titles = {name: name for name in criteria if len(criteria) > 1}
    specs = [s for s in specs_of(df).values() if not task.pair and answers(s.roles) == task.answers]
    rubrics = [rubric for spec in specs if (rubric := judged_rubric(spec))]
    for rubric in rubrics:
        same = align(rubric.criteria, criteria.values())
        pairs = [(c, same[c.name]) for c in rubric.criteria if c.name in same]
        pairs = [(new, old) for new, old in pairs if new.scale == old.scale]
        if len(criteria) == 1:  # one of a rubric's: only its name can tell
            pairs = [(new, old) for new, old in pairs if new.name == old.name]
        if len(rubric.criteria) == 1 or not pairs:
            continue
        for new, old in pairs:
            titles[old.name] = new.name
            if new.name != old.name:
                _taken(old, new)
        if len(pairs) == len(rubric.criteria):
            return Rubric(old.replace(weight=new.weight) for new, old in pairs), titles
        break
    # 4 out of 5 beside a score out of 10 would be read as 4 out of 10.
    judged = {s for r in rubrics for s in (r.scale, *(c.scale for c in r.criteria)) if _graded(s)}
    if judged and _graded(task.rubric.scale) and task.rubric.scale not in judged:
        raise ValueError(
            f"These labels are on the scale {task.rubric.scale}, but the frame was judged on "
            f"{' and '.join(sorted(map(str, judged)))}. Judge or label again on one scale."
        )
    asked = [c for rubric in rubrics for c in rubric.criteria]
    if len(criteria) == len(asked) == 1 and asked[0].name not in criteria:
        [old] = criteria.values()
        if described(asked[0]) and wording(old) != wording(asked[0]):
            _taken(old, asked[0])
    return task.rubric, titles


def _taken(old: Criterion, new: Criterion) -> None:
    """Only the user can tell a new wording from a new question."""
    warn(
        f"Labels for {wording(old)!r} are taken to answer {wording(new)!r}. "
        "If that is another question, label it in a file of its own."
    )


def _graded(scale: Scale) -> bool:
    return not (scale.binary or scale.categories)
