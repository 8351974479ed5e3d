"""Labels by row, rater and criterion, as the usual columns of a frame."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Rubric
from judgekit.errors import warn
from judgekit.frames.layout import Layout, Verdicts, column_name
from judgekit.frames.passing import as_recorded
from judgekit.frames.spec import SPLITS, weight_shares
from judgekit.frames.values import as_column, constant, read_values
from judgekit.labels.row_ids import STEM, digest
from judgekit.scale import BINARY, UNIT, Scale
from judgekit.wording import plural


@dataclass(frozen=True)
class Votes:
    """One question's labels, with a row for each of the frame's and a column for each rater."""

    values: np.ndarray  # NaN is no label, and a category is its position
    scale: Scale
    joint: Any = np.nan  # the consensus of a row on which no rater has a label alone

    @classmethod
    def overall(
        cls, rubric: Rubric, criteria: Mapping[str, Votes], judges: Sequence[Verdicts]
    ) -> Votes:
        """Each rater's score by the whole rubric, once they have answered all of it.

        Where nobody has, the row's is that of each criterion's consensus. `criteria` are in the
        rubric's order, under the names that the judge has for them. Checks that nobody was asked
        about may follow them in the rubric.
        """
        blank = np.full_like(next(iter(criteria.values())).values, np.nan)
        unrated = {c.name: Votes(blank, c.scale) for c in rubric.criteria[len(criteria) :]}
        together = {
            name: Votes(np.column_stack([own.values, own.consensus]), own.scale)
            for name, own in {**criteria, **unrated}.items()
        }
        asked = [each for each in judges if each.criteria >= together.keys()]
        values, scale = _summed(rubric, together, next(iter(asked or judges), None))
        return cls(values[:, :-1], scale, values[:, -1])

    @property
    def consensus(self) -> np.ndarray:
        if not self.values.shape[1]:
            return np.full(len(self.values), np.nan)
        nobody = np.isnan(self.values).all(axis=1)
        return np.where(nobody, self.joint, self.scale.consensus(self.values))

    def column(self, values: np.ndarray) -> Any:
        column = as_column(values, self.scale.categories)
        whole = self.scale.binary and not (values % 1 > 0).any()
        return column.astype("boolean") if whole else column


def _summed(
    rubric: Rubric, criteria: Mapping[str, Votes], judged: Verdicts | None
) -> tuple[np.ndarray, Scale]:
    """A mean with passes in it is no match for one with grades, so there it is pass or fail."""
    criteria = _with_checks(criteria, judged) if judged else criteria
    tables = [own.values for own in criteria.values()]
    rows, raters = tables[0].shape
    parts = [judged.parts.get(name) if judged else None for name in criteria]
    spared = [(part.spared if part else np.zeros(rows, bool)).repeat(raters) for part in parts]
    values = np.column_stack([table.ravel() for table in tables])
    values = rubric.overall(values, np.column_stack(spared)).reshape(tables[0].shape)
    if not (judged and (spec := judged.spec) and (scale := Scale.parse(spec.scale)).graded):
        return values, rubric.scale
    graded = {part.name for part in spec.parts if Scale.parse(part.scale).graded}
    if any(own.scale.binary and name in graded for name, own in criteria.items()):
        norms = {name: own.scale.normalise(own.values) for name, own in criteria.items()}
        return as_recorded(spec, rubric.scale.normalise(values), norms), BINARY
    if scale != rubric.scale and all(own.scale.binary for own in criteria.values()):
        return np.floor(values), BINARY  # the judge has no marks for these criteria
    return values, rubric.scale


def _with_checks(criteria: Mapping[str, Votes], judged: Verdicts) -> Mapping[str, Votes]:
    """Where a rater answered the rest and left a check alone, its own result stands."""
    filled = dict(criteria)
    answered = np.any([~np.isnan(own.values) for own in criteria.values()], axis=0)
    for name in judged.checks.keys() & criteria.keys():
        own, result = criteria[name], judged.checks[name]
        if own.scale in result.scales:
            results = read_values(result.cells, own.scale)[:, None]
            values = np.where(answered & np.isnan(own.values), results, own.values)
            filled[name] = Votes(values, own.scale)
    return filled


def add_labels(
    layout: Layout,
    name: str,
    raters: Sequence[str],
    overall: Votes,
    criteria: Mapping[str, Votes],
    companions: Mapping[str, Any],
) -> pd.DataFrame:
    """The frame with these labels in place of any earlier ones of that name.

    `criteria` are those that get columns of their own. `companions` are whole columns, by what
    they hold: "note", "split" and the like.
    """
    added: dict[str, Any] = {}
    for parts, votes in [((), overall), *(((title,), own) for title, own in criteria.items())]:
        own = [((*parts, rater), votes.values[:, i]) for i, rater in enumerate(raters)]
        for each, values in [(parts, votes.consensus), *own]:
            if (column := column_name(name, parts=each)) in added:
                raise ValueError(f"A rater and a criterion share the column name {column!r}.")
            added[column] = votes.column(values)
    added |= {column_name(name, what): column for what, column in companions.items()}
    earlier = layout.earlier_labels(name)
    rated = np.any([~np.isnan(own.values).all(axis=1) for own in (overall, *criteria.values())], 0)
    if name in earlier and (lost := int((layout.cells(name).notna() & ~rated).sum())):
        warn(
            f"This drops {plural(lost, 'earlier label')} from {name!r}. To keep both sets, pass "
            "all the files in one call, or another name=."
        )
    return layout.write(added, "Pass another `name=`.", earlier)


def asked_column(
    wordings: Mapping[str, list[str]],
    summed: Mapping[str, Criterion],
    votes: Mapping[str, Votes],
    ids: Iterable[str],
    labelled: np.ndarray,
    holdout: float | None,
    *,
    guessed: bool = False,
) -> Any:
    """A record of the questions that people answered, and of how their answers were joined.

    All go by the criteria's names; "" stands for the overall label among `votes`. `ids` are of
    the `labelled` rows. `guessed` says that the ends of a range were only seen.
    """
    record: dict[str, Any] = {"criteria": wordings}
    known = {name: own.scale for name, own in votes.items() if not (guessed and own.scale.graded)}
    record["scales"] = {name: scale.spec for name, scale in known.items()}
    if len(summed) > 1:
        record["shares"] = weight_shares({name: c.weight for name, c in summed.items()})
    if len(summed) > 1 and votes[""].scale == UNIT:  # each went in as a share of its own scale
        record["rescaled"] = {name: c.scale.spec for name, c in summed.items()}
    if holdout is not None:
        record["holdout"] = float(holdout)
    record |= {"labels": int(labelled.sum()), "digest": digest(" ".join(sorted(ids)))}
    return constant(json.dumps(record), len(labelled))


def joined_notes(notes: Iterable[tuple[Any, str, str]], rows: Iterable[Any], signed: bool) -> Any:
    """A column of the different notes on each row. Each is given as its row, rater and text."""
    found: dict[Any, dict[str, None]] = defaultdict(dict)
    for row, rater, text in notes:
        found[row][f"{rater}: {text}" if signed else text] = None
    return pd.array(["\n".join(found[row]) if row in found else None for row in rows], "string")


def split_column(ids: Sequence[str], holdout: float) -> Any:
    """Which rows are held out. That follows from each row's id alone, so it never changes."""
    if not (isinstance(holdout, Real) and 0 < holdout < 1):
        raise ValueError(f"`holdout` is a share between 0 and 1, such as 0.5; got {holdout!r}.")
    held = [int(digest(f"split {row[:STEM]}"), 16) < holdout * 16**STEM for row in ids]
    return as_column(np.array(held, float), SPLITS)
