"""The label file: JSON Lines, only ever appended to. docs/labels.md gives the format."""

from __future__ import annotations

import getpass
import json
import os
import re
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from judgekit.cells import valid_text
from judgekit.criteria.criterion import Criterion
from judgekit.errors import warn
from judgekit.labels.questions import stored
from judgekit.labels.sampling import Draw
from judgekit.labels.task import Task, distinct_runs
from judgekit.scale import fold

FORMAT = 1
Record = dict[str, Any]
PathLike = str | os.PathLike[str]
_START = b'{"format":'


@dataclass
class Contents:
    """What a label file or a sheet holds."""

    task: Task | None = None  # the latest question, and the columns of every task
    criteria: dict[str, Criterion] = field(default_factory=dict)  # of every task, as last worded
    draws: dict[str, Draw] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    shown: set[tuple[str, str]] = field(default_factory=set)  # row, and who has seen its verdict
    id: str = ""  # of the first record, which tells this file from an earlier one at its path

    def add_task(self, task: Task) -> None:
        if self.task and self.task.pair != task.pair:
            raise ValueError("Labels of pairs and labels of single outputs need a file each.")
        runs = distinct_runs([*(self.task.runs if self.task else ()), *task.runs])
        self.task = Task(runs, task.rubric)
        self.criteria |= {criterion.name: criterion for criterion in task.rubric.criteria}


@dataclass
class Answer:
    """One rater's standing answer on one row."""

    blind: dict[str, Any] = field(default_factory=dict)
    sighted: dict[str, Any] = field(default_factory=dict)  # given once the verdict had been seen
    note: str = ""
    skipped: bool = False


def standing(records: Iterable[Record]) -> dict[tuple[str, str], Answer]:
    """The last word on each criterion, by row id and folded rater."""
    found: dict[tuple[str, str], Answer] = {}
    for record in records:
        answer = found.setdefault((record["row"], fold(record["rater"])), Answer())
        values = answer.blind if record["blind"] else answer.sighted
        for name, value in record["values"].items():
            values[name] = value
            if value is None:
                del values[name]
        answer.note = str(record.get("note", answer.note))
        answer.skipped = bool(record.get("skipped", answer.skipped))
    return found


def read(path: Path) -> Contents:
    """Read a label file. A line that cannot be read loses only itself."""
    labels, seen, damaged = Contents(), set(), []
    with path.open("rb") as lines:
        for number, raw in enumerate(lines, 1):
            if not (line := raw.removeprefix(b"\xef\xbb\xbf").strip()):
                continue
            try:
                record = json.loads(line)
                version = record["format"]
                if version == FORMAT and record["id"] not in seen:
                    _take(labels, record)
                    seen.add(record["id"])
            except (ValueError, TypeError, KeyError, AttributeError):
                if not (seen or _START.startswith(line[: len(_START)])):
                    raise ValueError(
                        f"{str(path)!r} is not a label file, and is left as it is. "
                        "Give the path of one that `label` made, or a new path. For labels made "
                        'elsewhere, use with_labels(path, on="id", value="rating").'
                    ) from None
                damaged.append(number)
                continue
            if version != FORMAT:
                raise ValueError(
                    f"{str(path)!r} has format {version!r:.20}, and this judgekit reads {FORMAT}. "
                    "Upgrade judgekit."
                )
    if damaged:
        where = ", ".join(map(str, damaged[:5])) + (", ..." if len(damaged) > 5 else "")
        warn(f"Lines of {str(path)!r} are cut short or damaged, and are left out: {where}.")
    return labels


def _take(labels: Contents, record: Record) -> None:
    if record["type"] == "task":
        labels.add_task(Task.from_record(record))
        labels.id = labels.id or record["id"]
    elif record["type"] == "draw":
        labels.draws[record["id"]] = Draw.from_record(record)
    else:
        values = {k: stored(labels.criteria[k], v) for k, v in record["values"].items()}
        row, rater = record["row"].strip(), record["rater"].strip()
        # Settled here, since only within one file are the records in the order of time.
        if not record["blind"]:
            labels.shown.add((row, fold(rater)))
        blind = (row, fold(rater)) not in labels.shown
        checked = {"row": row, "rater": rater, "values": values, "blind": blind}
        labels.records.append(record | checked)


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".csv")


def append(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    """Add records, and return once they are on disk. A record sent twice counts once."""
    time = datetime.now(UTC).isoformat(timespec="seconds")
    whole = ({"format": FORMAT, "id": uuid.uuid4().hex, "time": time, **r} for r in records)
    text = "".join(json.dumps(r, ensure_ascii=False, separators=(",", ":")) + "\n" for r in whole)
    data = valid_text(text).encode()
    # One unbuffered write in append mode, so that two writers' lines never interleave.
    with path.open("a+b", buffering=0) as file:
        if data and file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            data = data if file.read(1) == b"\n" else b"\n" + data
        if file.write(data) != len(data):
            raise OSError(f"The disk that holds {str(path)!r} is full.")
        os.fsync(file.fileno())


def rater_name(rater: str | None) -> str:
    """The rater's name as given, else the login name."""
    name = getpass.getuser() if rater is None else rater
    if not (isinstance(name, str) and name.strip()):
        raise ValueError(f"`rater` is a person's name, got {rater!r:.80}.")
    return re.sub("__+", "_", " ".join(valid_text(name).split()))  # "__" divides a column's name
