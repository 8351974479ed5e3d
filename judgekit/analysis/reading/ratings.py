"""A frame's verdicts, labels, weights and clusters as arrays, checked once for every analysis."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.arguments import names
from judgekit.analysis.reading.groups import cluster_notes, read_clusters
from judgekit.analysis.reading.judges import describe_judge, one_spec
from judgekit.analysis.reading.labels import label_record, rater_columns
from judgekit.analysis.reading.scale import ScaleLike, find_scale
from judgekit.analysis.reading.values import distinct, failed_rows, map_distinct, read_values
from judgekit.arguments import get_column
from judgekit.frames.spec import SAMPLE_WEIGHT, SAMPLING, Spec, locate
from judgekit.scale import PAIR, UNIT, Scale, fold
from judgekit.stats.bootstrap import Design
from judgekit.stats.intervals import LEVEL
from judgekit.stats.scores import Scores
from judgekit.wording import plural, quote

_RECORDED = ("sampling", "split", "weight")  # beside the labels, by `with_labels`


@dataclass(frozen=True, kw_only=True, eq=False)
class Ratings:
    """Arrays with a value for each row of the frame. NaN is no value; a category is a position."""

    scale: Scale
    spec: Spec | None
    judge: np.ndarray
    failed: np.ndarray  # the judge's status is a failure
    human: np.ndarray  # the consensus; all NaN if no column was named
    raters: dict[Any, np.ndarray]  # each person's labels; one entry if there is only `human`
    rated: np.ndarray  # has labels that count: drawn by chance, and held out from tuning
    sampling: np.ndarray | None  # the texts of `columns.SAMPLING`; None if unrecorded
    split: np.ndarray | None  # "tune", "holdout" or ""
    weights: np.ndarray | None  # of the labelled rows; of the judged rows if there is no `human`
    row_weights: np.ndarray | None  # `sample_weight`, if the frame is itself a sample
    clusters: np.ndarray | None  # whole numbers from 0
    notes: tuple[str, ...]

    @property
    def labelled(self) -> np.ndarray:
        """The rows whose labels count and have a consensus."""
        return self.rated & ~np.isnan(self.human)

    @property
    def both(self) -> np.ndarray:
        """The rows that have a verdict and a label that counts."""
        return self.labelled & ~np.isnan(self.judge)

    def design(self, level: float = LEVEL) -> Design:
        return Design(self.weights, self.clusters, level)

    def scores(self, *, labels: bool = False) -> Scores:
        """Verdicts on pairs become points for `b`. With `labels`, people's come along."""
        pair = self.scale == PAIR
        ones = np.ones(len(self.judge))
        own = ones if self.weights is None else _complete(self.weights)
        scores = Scores(
            scale=UNIT if pair else self.scale,
            judge=self.judge / 2 if pair else self.judge,
            failed=self.failed,
            weights=own,
            clusters=self.clusters,
        )
        if not labels:
            return scores
        human = np.where(self.labelled, self.human / 2 if pair else self.human, np.nan)
        rows = ones if self.row_weights is None else _complete(self.row_weights)
        # Where every row has a label, the labels' weights can only be the rows' own.
        rows = own if self.labelled[scores.judged].all() else rows
        return replace(scores, human=human, label_weights=own, weights=rows)


def read(
    df: pd.DataFrame,
    judge: str,
    human: Any = None,
    *,
    scale: ScaleLike | None = None,
    guess: bool = True,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
    mixed: bool = False,
) -> Ratings:
    """Read a judge's column, and one or more of people's. `mixed` admits several specs."""
    humans = names(human)
    spec = locate(df, judge).spec if mixed else one_spec(df, judge)
    if judge in humans or len(set(humans)) < len(humans):
        raise ValueError(f"A column is named twice among {[judge, *humans]}.")
    found = find_scale(df, [judge, *humans], scale, guess=guess)
    verdicts = read_values(df, judge, found)
    raters = {name: read_values(df, name, found) for name in humans}
    agreed = (
        consensus(np.column_stack(list(raters.values())), found) if raters else verdicts * np.nan
    )
    notes = [describe_judge(spec)]
    if len(humans) == 1 and (each := rater_columns(df, humans[0], spec)):
        if behind := _raters_behind(df, each, agreed, found):
            raters = behind
        else:
            notes.append(f"{humans[0]!r} is not the consensus of {quote(each)}: they are not used.")
    labelled = np.isfinite([agreed, *raters.values()]).sum(axis=0) > 0
    record = {what: label_record(df, humans[0], what) for what in _RECORDED if humans}
    sampling = _words(df, record.get("sampling"), SAMPLING)
    split = _words(df, record.get("split"), ("tune", "holdout"))
    labelled, left_out = _that_count(labelled, sampling, split)
    notes += left_out

    # A merge of two runs on one sample gives its weights a suffix.
    suffixes = locate(df, judge).suffix, "", "_x"
    sampled = next((c for end in suffixes if (c := SAMPLE_WEIGHT + end) in df.columns), None)
    if weights is None:
        weights = record.get("weight") or sampled
        if record.get("weight") and sampling is not None and "random" not in sampling[labelled]:
            weights = None  # picked labels have none
    counted = labelled if humans else ~np.isnan(verdicts)
    weight = read_weights(df, weights, counted)
    if weight is not None and len(np.unique(weight[counted])) > 1:
        notes.append(f"Rows are weighted by {weights!r}.")
    clusters = read_clusters(df, cluster)
    if clusters is not None:
        notes += cluster_notes(clusters[counted])
    return Ratings(
        scale=found,
        spec=spec,
        judge=verdicts,
        failed=failed_rows(df, judge),
        human=agreed,
        raters=raters,
        rated=labelled,
        sampling=sampling,
        split=split,
        weights=weight,
        row_weights=read_weights(df, sampled, np.zeros(len(df), bool)),
        clusters=clusters,
        notes=tuple(notes),
    )


def consensus(labels: np.ndarray, scale: Scale) -> np.ndarray:
    """Each row's mean, or its commonest category. A split vote is a tie for pairs, else NaN."""
    count = (~np.isnan(labels)).sum(axis=1)
    if labels.shape[1] == 1:
        return labels[:, 0]
    if not scale.categories:
        return (np.nansum(labels, axis=1) / np.where(count, count, np.nan)).round(12)
    votes = np.column_stack([(labels == own[:, None]).sum(axis=1) for own in labels.T])
    most = votes.max(axis=1)
    winner = labels[np.arange(len(labels)), votes.argmax(axis=1)]
    split = ((votes == most[:, None]).sum(axis=1) > most) & (count > 0)
    return np.where(split, 1 if scale == PAIR else np.nan, winner)


def read_weights(df: pd.DataFrame, name: Hashable | None, needed: np.ndarray) -> np.ndarray | None:
    """A column of weights, which must be above 0 on the `needed` rows."""
    if name is None:
        return None
    column = get_column(df, name)
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
    else:
        values = map_distinct(column, Scale(0, np.inf, continuous=True).read, None, float)
    if (wrong := needed & ~(np.isfinite(values) & (values > 0))).any():
        raise ValueError(
            f"Column {name!r} has {column[wrong].tolist()[0]!r} at index "
            f"{df.index[wrong].tolist()[0]!r}. A weight is a number above 0: one over the row's "
            "chance of being drawn."
        )
    return values


def _that_count(
    labelled: np.ndarray, sampling: np.ndarray | None, split: np.ndarray | None
) -> tuple[np.ndarray, list[str]]:
    """Random labels before picked ones, held-out ones before the rest; and notes that say so."""
    notes = []
    drawn = labelled if sampling is None else labelled & (sampling == "random")
    if drawn.any() and (picked := int((labelled & ~drawn).sum())):
        notes.append(f"Left out: {plural(picked, 'label')} from outside the blind random draw.")
        labelled = drawn
    elif labelled.any() and not drawn.any():
        notes.append("No label was drawn at random, so the figures describe these rows only.")
    if split is not None and (held := labelled & (split == "holdout")).any():
        if tuned := int((labelled & ~held).sum()):
            notes.append(f"Held-out labels only; left out: {plural(tuned, 'label')} for tuning.")
        labelled = held
    elif split is not None and labelled.any():
        notes.append("No label here was held out from tuning, so the judge may look too good.")
    return labelled, notes


def _raters_behind(
    df: pd.DataFrame, columns: list[str], agreed: np.ndarray, scale: Scale
) -> dict[Any, np.ndarray]:
    """People's columns, if `agreed` sums them up. By name alone they could be other questions."""
    try:
        raters = {name: read_values(df, name, scale) for name in columns}
    except ValueError:
        return {}
    gaps = np.abs(consensus(np.column_stack(list(raters.values())), scale) - agreed)
    gaps = gaps[~np.isnan(gaps)]
    near = 0.125 * (scale.high - scale.low) if scale.continuous else 0.5
    return raters if len(gaps) and np.mean(gaps <= near) >= 0.9 else {}


def _words(df: pd.DataFrame, name: str | None, allowed: tuple[str, ...]) -> np.ndarray | None:
    """A column of our own words, with "" for NA; None if it is absent or someone else's."""
    if name is None:
        return None
    codes, cells = distinct(get_column(df, name))
    words = [fold(str(cell)) for cell in cells]
    return np.array([*words, ""], object)[codes] if set(words) & set(allowed) else None


def _complete(weights: np.ndarray) -> np.ndarray:
    """Only rows that count must have a weight. A failed row may come to count as an average one."""
    given = np.isfinite(weights) & (weights > 0)
    return np.where(given, weights, weights[given].mean() if given.any() else 1)
