"""People's labels as columns of the frame."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from judgekit.errors import warn
from judgekit.frames.layout import Layout
from judgekit.frames.scales import ScaleLike
from judgekit.frames.seen import seen_column
from judgekit.frames.values import as_column, constant
from judgekit.labels import file
from judgekit.labels.columns import Votes, add_labels, asked_column, joined_notes, split_column
from judgekit.labels.file import PathLike
from judgekit.labels.merge import Merged, merge
from judgekit.labels.row_ids import STEM
from judgekit.labels.texts import answers, judged_columns
from judgekit.labels.weights import weigh
from judgekit.scale import PAIR, fold


def with_labels(
    df: pd.DataFrame,
    *paths: PathLike | pd.DataFrame,
    name: str = "human",
    holdout: float | None = None,
    corrections: bool = False,
    on: Any = None,
    value: Any = None,
    rater: Hashable | None = None,
    note: Hashable | None = None,
    split: Hashable | None = None,
    scale: ScaleLike | Mapping[str, ScaleLike] | None = None,
    judge: Hashable | None = None,
) -> pd.DataFrame:
    """What did people say of these rows? A copy of the frame with their labels.

    Labels find their rows by text, so the frame may have been sorted, filtered or judged again.
    Those in a table that was made elsewhere find them by a key:

    >>> table = pd.DataFrame({"id": ["7", " 8"], "ok": ["yes", "No"]})
    >>> with_labels(pd.DataFrame({"id": [8, 7]}), table, on="id", value="ok").human.tolist()
    [False, True]

    Parameters
    ----------
    paths
        Files that `label` wrote, and filled-in sheets of `label_sheet` (.xlsx or .csv). With
        `on`, tables of your own: DataFrames, or CSV, Excel or JSON Lines files.
    name
        The column of the raters' consensus, and the stem of the others, as in `human__ann`.
    holdout
        The share of rows that `<name>_split` marks "holdout", not "tune". A row keeps its side.
    corrections
        Whether labels changed in sight of the verdict, which inflate agreement, replace blind ones.
    on
        A table's key column or columns; a dict maps the frame's names to the table's.
    value
        Its column of labels, a list with a column for each rater, or a dict of those by criterion.
    rater, note, split
        Its columns of who gave the label, why, and whether the row is held out ("test",
        "holdout") or not ("train", "dev", "tune"). `note` may be a list.
    scale
        The labels' scale, or a dict of scales by criterion. By default it is the judge's.
    judge
        If several texts or questions were judged, the column of verdicts that the table answers.
    """
    layout, sources = Layout(df), _sources(paths)
    files = [each for each in sources if isinstance(each, Path)]
    told = any(each is not None for each in (on, value, rater, note, split, scale, judge))
    if not told and len(files) == len(sources):
        return _with_files(layout, files, name, holdout, corrections)
    from judgekit.labels.table import with_table  # openpyxl is slow to import

    about = {"rater": rater, "note": note, "split": split}
    return with_table(layout, sources, name, holdout, on, value, scale, about, judge)


def _with_files(
    layout: Layout, files: list[Path], name: str, holdout: float | None, corrections: bool
) -> pd.DataFrame:
    labels = merge(layout, files)
    if name == "human":
        _refuse_other_outputs(layout, labels)
    rubric, titles = labels.rubric, labels.titles
    ids, given = labels.texts.ids, labels.contents.answers
    spelt = {fold(record["rater"]): record["rater"] for record in labels.contents.records[::-1]}
    raters = sorted({rater for (_, rater), own in given.items() if own.blind or own.sighted})

    blind = {key: own.blind for key, own in given.items()}
    with_blind = {row for (row, _), values in blind.items() if values}
    used = {
        key: own.blind | own.sighted if corrections or key[0] not in with_blind else own.blind
        for key, own in given.items()
    }
    before, votes = _votes(labels, blind, raters), _votes(labels, used, raters)
    labelled = np.any([~np.isnan(own.values).all(axis=1) for own in votes.values()], axis=0)
    changed = np.any([_changed(before[k], votes[k]) for k in votes], axis=0)

    # Rows that were since filtered out still count towards the weights of the rest.
    stems = {row[:STEM] for row in with_blind}
    weight, eligible, skipped = weigh(layout, labels.texts, labels.contents, stems)
    weight[[row not in with_blind for row in ids]] = np.nan
    drawn = ~np.isnan(weight)
    sampling = np.select(
        [~eligible, drawn & changed, drawn, labelled, skipped],
        ["outside", "corrected", "random", "picked", "skipped"],
        "eligible",
    )
    summed = {titles.get(c.name, c.name): c for c in rubric.criteria}
    parts = {title: votes[c.name] for title, c in summed.items() if c.name in votes}
    overall = Votes.overall(rubric, parts, labels.judges)
    criteria = {title: votes[criterion] for criterion, title in titles.items()}
    companions = {
        "note": _notes(labels, spelt),
        "weight": as_column(weight.round(9)),
        "sampling": pd.array(sampling, "string"),
    }
    if holdout is not None:
        companions["split"] = split_column(ids, holdout)
    asked = {titles.get(k, k): sorted(texts - {k}) for k, texts in labels.contents.wordings.items()}
    rows = {row for (row, _), values in used.items() if values}
    every = {"": overall, **criteria}
    companions["asked"] = asked_column(asked, summed, every, rows & set(ids), labelled, holdout)
    at, shown = np.flatnonzero(labelled), {run.get("context") for run in labels.task.runs}
    judge = next((each for each in labels.judges if each.roles[0].get("context") in shown), None)
    answers = map(labels.texts.answer_id, at.tolist())
    contexts = judge.context_ids(at) if judge else ()
    companions["seen"] = seen_column(len(layout), at, answers, contexts)
    if kept := [str(path.resolve()) for path in files if not file.is_sheet(path)]:
        companions["file"] = constant("\n".join(kept), len(layout))

    result = add_labels(layout, name, [spelt[r] for r in raters], overall, criteria, companions)
    if lost := len(rows.difference(ids)):
        warn(
            f"{lost:,} of {len(rows):,} labelled rows match no row of this frame: they were "
            f"filtered out, or their text in {labels.texts.columns} has changed."
        )
    return result


def _sources(given: Sequence[Any]) -> list[pd.DataFrame | Path]:
    """The tables, then the paths. A file that is named twice counts once."""
    tables = [each for each in given if hasattr(each, "columns")]
    paths = [Path(each).expanduser() for each in given if isinstance(each, str | os.PathLike)]
    if not given or len(tables) + len(paths) < len(given):
        raise TypeError('Pass one or more paths: with_labels("ann.jsonl", "bo.xlsx").')
    return [*tables, *{path.resolve(): path for path in paths}.values()]


def _refuse_other_outputs(layout: Layout, labels: Merged) -> None:
    """Analyses would set labels of one version's outputs against verdicts on another's."""
    runs = [run for each in layout.judged for run in judged_columns(each)]
    judged = [answers(run) for run in runs if run and ("a" in run) == labels.task.pair]
    if judged and not labels.judges and judged[0] <= set(layout.df.columns):
        raise ValueError(
            f"These labels are of {[*answers(labels.task.runs[0])]}, but the frame's verdicts are "
            f"of {[*judged[0]]}. Label those in a new file, or keep these apart with `name=`."
        )


def _votes(
    labels: Merged, given: Mapping[tuple[str, str], Mapping[str, Any]], raters: list[str]
) -> dict[str, Votes]:
    """Each criterion's labels on the frame's rows, with a pair's sides as the judge has them."""
    rows = {row: i for i, row in enumerate({row for row, _ in given})}
    at = [rows.get(row, -1) for row in labels.texts.ids]
    found = {}
    for name, criterion in labels.contents.criteria.items():
        table = np.full((len(rows) + 1, len(raters)), np.nan)  # the last row is for the unlabelled
        for (row, rater), values in given.items():
            if name in values:
                table[rows[row], raters.index(rater)] = criterion.read(values[name])
        turned = labels.texts.reversed[:, None]
        found[name] = Votes(np.where(turned, PAIR.high - table[at], table[at]), criterion.scale)
    return found


def _changed(before: Votes, after: Votes) -> np.ndarray:
    """The rows in which a rater's blind label, or the consensus, is no longer what it was."""
    old, new = (np.column_stack([each.values, each.consensus]) for each in (before, after))
    return (~np.isnan(old) & (old != new)).any(axis=1)


def _notes(labels: Merged, spelt: Mapping[str, str]) -> Any:
    """Each row's notes. Where the rater's A was the frame's `b`, they say so."""
    given, texts = labels.contents.answers.items(), labels.texts
    notes = [(row, spelt[rater], own.note) for (row, rater), own in given if own.note]
    found = joined_notes(notes, texts.ids, signed=len(spelt) > 1)
    for position in np.flatnonzero(~found.isna()).tolist() if labels.task.pair else ():
        if texts.swapped(position):
            first, second = (texts.shown(position)[side][0] for side in "ab")
            found[position] += f" [A was {first!r}, and B was {second!r}]"
    return found
