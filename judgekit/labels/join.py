"""People's labels as columns of the frame."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from judgekit.criteria.criterion import Criterion
from judgekit.frames.spec import SAMPLING
from judgekit.labels import file
from judgekit.labels.file import SHEETS, Answer, PathLike, Record
from judgekit.labels.merge import as_judged, merge
from judgekit.labels.rows import STEM, digest, match, row_ids
from judgekit.labels.task import (
    Task,
    answers,
    specs_of,
)
from judgekit.labels.warning import warn
from judgekit.labels.weights import weigh
from judgekit.scale import PAIR, Scale, fold

_ENDS = ("", "_note", "_weight", "_sampling", "_split", "_file")


def with_labels(
    df: pd.DataFrame,
    *paths: PathLike,
    name: str = "human",
    holdout: float | None = None,
    corrections: bool = False,
) -> pd.DataFrame:
    """What did people say of these rows? A copy of the frame with their labels.

    Labels find their rows by text, so the frame may have been sorted, filtered or judged again.

    Parameters
    ----------
    paths
        Files that `label` wrote, and filled-in sheets of `label_sheet` (.xlsx or .csv).
    name
        The column of the consensus: the raters' mean, or for categories and pairs their majority.
        Beside it come `<name>__<rater>`, a column per criterion, and `<name>_weight` and
        `<name>_sampling`, which analyses use unasked.
    holdout
        The share of rows that `<name>_split` marks "holdout", not "tune". A row keeps its side.
    corrections
        Whether labels changed in sight of the verdict replace the blind ones. They inflate
        agreement, and are no part of the random sample.
    """
    if holdout is not None and not (isinstance(holdout, Real) and 0 < holdout < 1):
        raise ValueError(f"`holdout` is a share between 0 and 1, such as 0.5; got {holdout!r}.")
    files = _files(paths)
    labels, task = merge(files)
    if name == "human":
        _refuse_other_outputs(df, task)
    rubric, titles = as_judged(df, task, labels.criteria)
    ids = row_ids(df, task.columns.values())
    now = match((record["row"] for record in labels.records), ids)
    records: list[Record] = [r | {"row": now.get(r["row"], r["row"])} for r in labels.records]
    given = file.standing(records)
    raters = {fold(record["rater"]): record["rater"] for record in reversed(records)}
    raters = {key: raters[key] for key in sorted({k[1] for k, a in given.items() if _any(a)})}

    rows = pd.Index(list(dict.fromkeys(row for row, _ in given)), dtype=object)
    values, sighted = _values(given, rows, list(raters), labels.criteria, corrections)
    if file.reversed_pair(df, task):
        values = PAIR.high - values
    layers = {part: values[:, :, i] for i, part in enumerate(labels.criteria)}
    stacked = np.column_stack([layers[c.name].ravel() for c in rubric.criteria])
    tables = [(name, rubric.scale, rubric.overall(stacked).reshape(values.shape[:2]))]
    tables += [(f"{name}__{titles[k]}", labels.criteria[k].scale, layers[k]) for k in titles]

    at = rows.get_indexer(pd.Index(ids, dtype=object))  # -1 takes an NA, or the appended value
    added: dict[str, Any] = {}
    for title, scale, table in tables:
        own = [(f"{title}__{rater}", table[:, i]) for i, rater in enumerate(raters.values())]
        for column, numbers in [(title, _consensus(table, scale)), *own]:
            if column in added:
                raise ValueError(f"A rater and a criterion share the column name {column!r}.")
            added[column] = _typed(numbers, scale).take(at, allow_fill=True)
    notes = _notes(given, raters)
    added[f"{name}_note"] = pd.array([notes.get(row) for row in ids], "string")

    labelled = ~np.isnan(values).all(axis=(1, 2))
    blind = ~np.isnan(tables[0][2]).all(axis=1) & ~sighted
    stems = {row[:STEM] for row in rows[blind]}
    made = defaultdict(set)
    for record in records:
        if record["blind"] and record["values"] and record["row"][:STEM] in stems:
            made[record.get("draw")].add(record["row"][:STEM])
    draws = [(draw, made[key]) for key, draw in labels.draws.items()]
    weight, eligible = weigh(df, task, ids, draws, stems)
    weight[~np.append(blind, False)[at]] = np.nan
    state = np.select([~eligible, ~np.isnan(weight), np.append(labelled, False)[at]], [3, 0, 1], 2)
    added[f"{name}_weight"] = pd.array(weight.round(9), "Float64")
    added[f"{name}_sampling"] = pd.array(SAMPLING, "string").take(state)
    if holdout is not None:
        held = [int(digest(f"split {row[:STEM]}"), 16) < holdout * 16**STEM for row in ids]
        added[f"{name}_split"] = pd.array(["tune", "holdout"], "string").take(np.array(held, int))
    if kept := [str(path.resolve()) for path in files if path.suffix.lower() not in SHEETS]:
        added[f"{name}_file"] = pd.Categorical.from_codes(np.zeros(len(df), int), kept[-1:])

    result = pd.concat([_without(df, name, added), pd.DataFrame(added, index=df.index)], axis=1)
    if lost := len(set(rows[labelled]) - set(now.values())):
        warn(
            f"{lost:,} of {labelled.sum():,} labelled rows match no row of this frame: they were "
            f"filtered out, or their text in {list(task.columns.values())} has changed."
        )
    return result


def _files(paths: Sequence[Any]) -> list[Path]:
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError('Pass one or more paths: with_labels("ann.jsonl", "bo.xlsx").')
    return list({Path(p).expanduser().resolve(): Path(p).expanduser() for p in paths}.values())


def _refuse_other_outputs(df: pd.DataFrame, task: Task) -> None:
    """Analyses would set labels of one version's outputs against verdicts on another's."""
    specs = [spec for spec in specs_of(df).values() if (spec.kind == "pairwise") == task.pair]
    judged = [answers(spec.roles) for spec in specs if spec.roles]
    if judged and task.answers not in judged and judged[0] <= set(df.columns):
        raise ValueError(
            f"These labels are of {[*task.answers]}, but the frame's verdicts are of "
            f"{[*judged[0]]}. Label those in a new file, or keep these apart with `name=`."
        )


def _any(answer: Answer) -> bool:
    return bool(answer.blind or answer.sighted)


def _values(
    given: Mapping[tuple[str, str], Answer],
    rows: pd.Index,
    raters: list[str],
    criteria: Mapping[str, Criterion],
    corrections: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Labels by row, rater and criterion; and the rows where one given in sight is used."""
    values = np.full((len(rows), len(raters), len(criteria)), np.nan)
    sighted = np.zeros(len(rows), bool)
    blind = {row for (row, _), answer in given.items() if answer.blind}
    for (row, rater), answer in given.items():
        seen = answer.sighted if corrections or row not in blind else {}
        sighted[rows.get_loc(row)] |= bool(seen)
        if used := answer.blind | seen:
            numbers = [c.read(used[k]) if k in used else np.nan for k, c in criteria.items()]
            values[rows.get_loc(row), raters.index(rater)] = numbers
    return values, sighted


def _consensus(table: np.ndarray, scale: Scale) -> np.ndarray:
    """The mean, or the commonest category. A split vote is a tie for a pair, else NaN."""
    if not scale.categories:
        return pd.DataFrame(table).mean(axis=1).to_numpy(float)
    votes = (table[:, :, None] == np.arange(len(scale.categories))).sum(axis=1)
    most = votes.max(axis=1)
    split = (votes == most[:, None]).sum(axis=1) > 1
    tie = PAIR.categories.index("tie") if scale == PAIR else np.nan
    return np.select([most == 0, split], [np.nan, tie], votes.argmax(axis=1))


def _typed(numbers: np.ndarray, scale: Scale) -> pd.api.extensions.ExtensionArray:
    if scale.categories:
        codes = np.nan_to_num(numbers, nan=-1).astype(int)
        return pd.array(scale.categories, "string").take(codes, allow_fill=True)
    values = pd.array(numbers, "Float64")
    return values.astype("boolean") if scale.binary and not (numbers % 1 > 0).any() else values


def _notes(given: Mapping[tuple[str, str], Answer], raters: Mapping[str, str]) -> dict[str, str]:
    notes = defaultdict(list)
    several = len({rater for _, rater in given}) > 1
    for (row, rater), answer in given.items():
        if answer.note:
            notes[row].append(f"{raters.get(rater, rater)}: " * several + answer.note)
    return {row: "\n".join(texts) for row, texts in notes.items()}


def _without(df: pd.DataFrame, name: str, added: Mapping[str, Any]) -> pd.DataFrame:
    """The frame without the columns of an earlier `with_labels`. No other column is replaced."""
    if f"{name}_sampling" in df.columns:
        ours = {name + end for end in _ENDS}
        return df.loc[:, [not (c in ours or str(c).startswith(f"{name}__")) for c in df.columns]]
    if taken := [column for column in added if column in df.columns]:
        raise ValueError(f"The frame already has a column {taken[0]!r}. Pass another `name=`.")
    return df
