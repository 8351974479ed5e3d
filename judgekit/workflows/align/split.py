"""Which labelled rows tune a rubric, and which test it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from judgekit.frames.ratings import Ratings
from judgekit.frames.texts import case_ids, read_examples, read_tuned
from judgekit.labels.columns import split_column
from judgekit.labels.row_ids import row_ids
from judgekit.labels.texts import Texts, judged_columns
from judgekit.wording import plural


class Split(NamedTuple):
    tuning: np.ndarray  # positions in the frame
    held: np.ndarray
    spent: set[str]  # the ids of the rows whose labels can never again test the rubric
    notes: list[str]


def split_rows(questions: Sequence[Ratings], cluster: Hashable | None) -> Split:
    """The frame's own hold-out, or else halves. No text or cluster is on both sides."""
    data = questions[0]
    verdicts, labels = data.verdicts, data.layout.labels(data.humans[0])
    labelled = np.any([~np.isnan(own.human) | own.rated for own in questions], axis=0)
    rows = np.flatnonzero(labelled)
    ids = pd.Index(case_ids(verdicts.take(rows).texts))
    blind = True if labels.sampling is None else labels.sampling[rows] == "random"
    seen = (read_tuned(verdicts) | read_examples(verdicts, labelled))[rows]

    units = pd.Index(ids if data.clusters is None else data.clusters[rows])
    side = _halves(data, rows, cluster)  # True for the held-out one
    marked = verdicts.layout.held_out(data.humans)[rows]
    if given := labels.split is not None:
        # A cluster that the frame's split cuts in two keeps its rows of one side.
        cut = units.isin(units[marked]) & units.isin(units[~marked]) & (cluster is not None)
        side = np.where(cut, side, marked)
    elif cluster is None:
        side &= blind
    side &= ~units.isin(units[seen])
    held = side & blind & (marked | (not given))
    tuning = ~side & ~marked & ~ids.isin(ids[held | marked])

    notes = [] if given else ["The frame has no hold-out, so the labels were split in half."]
    if unused := int((~held & ~tuning).sum()):
        notes.append(
            f"Left out: {plural(unused, 'label')} that can serve neither side. Tuning on them "
            "would give away held-out rows, and they are picked, corrected or tied to a tuning row."
        )
    inputs = pd.Index([case.partition(".")[2] for case in ids])  # as `case_ids` hashes them
    shared = int(inputs[held].isin(inputs[tuning]).sum()) if inputs.nunique() > 1 else 0
    if shared and cluster is None:
        notes.append(
            f"The tuning rows have the input of {plural(shared, 'held-out row')}, so the gain may "
            "not carry over to new inputs. Pass that column as cluster= to keep them apart."
        )
    return Split(rows[tuning], rows[held], set(ids[~side]) - set(ids[held]), notes)


def _halves(data: Ratings, rows: np.ndarray, cluster: Hashable | None) -> np.ndarray:
    """Which of the `rows` `holdout=0.5` would hold out, going by their cluster if they have one."""
    texts = Texts.judged(data.verdicts.take(rows), judged_columns(data.verdicts))
    ids = pd.Series(texts.ids)
    if cluster is not None:
        named = texts.df[cluster].notna().to_numpy()
        ids = ids.mask(named, pd.Series(row_ids(texts.df, [cluster])))
    if data.clusters is not None:
        ids = ids.groupby(data.clusters[rows]).transform("min")
    return np.asarray(split_column(ids.tolist(), 0.5) == "holdout", bool)
