"""A frame's verdicts, labels, weights and clusters as arrays, checked once for every analysis."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.result import NotEnoughData, plural
from judgekit.analysis.values import (
    ScaleLike,
    distinct,
    failed_rows,
    find_scale,
    names,
    quote,
    read_values,
)
from judgekit.cells import cell_text
from judgekit.columns import SAMPLE_WEIGHT, SAMPLING, Spec, example_id, get_column, locate
from judgekit.criteria.scales import PAIR, Scale, fold

FEW_CLUSTERS = 10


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
    sampling = _words(df, _beside(df, humans, "sampling"), SAMPLING)
    split = _words(df, _beside(df, humans, "split"), ("tune", "holdout"))
    drawn = labelled if sampling is None else labelled & (sampling == "random")
    if drawn.any() and (picked := int((labelled & ~drawn).sum())):
        notes.append(f"Left out: {plural(picked, 'label')} not drawn at random and made blind.")
        labelled = drawn
    elif labelled.any() and not drawn.any():
        notes.append("No label was drawn at random, so the figures describe these rows only.")
    if split is not None and (held := labelled & (split == "holdout")).any():
        if tuned := int((labelled & ~held).sum()):
            notes.append(f"Held-out labels only; left out: {plural(tuned, 'label')} for tuning.")
        labelled = held

    sampled = SAMPLE_WEIGHT if SAMPLE_WEIGHT in df.columns else None
    if weights is None:
        recorded = _beside(df, humans, "weight")
        weights = sampled if recorded is None else recorded if drawn.any() else None
    weight = read_weights(df, weights, labelled if humans else ~np.isnan(verdicts))
    if weight is not None and len(np.unique(weight[labelled] if humans else weight)) > 1:
        notes.append(f"Rows are weighted by {weights!r}.")
    clusters = read_clusters(df, cluster)
    if clusters is not None:
        notes += cluster_notes(clusters[labelled if humans else ~np.isnan(verdicts)])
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


def without_examples(df: pd.DataFrame, data: Ratings) -> Ratings:
    """Labels do not count on texts whose grade the judge's prompt gave away."""
    roles, shown = (data.spec.roles, data.spec.shown) if data.spec else ({}, ())
    column = roles.get("output", roles.get("a"))
    if not shown or column not in df.columns:
        return data
    texts = map(cell_text, get_column(df, column)[data.rated].tolist())
    rated = data.rated.copy()
    rated[data.rated] = [text is None or example_id(text) not in shown for text in texts]
    count = int(data.rated.sum() - rated.sum())
    note = f"Left out: {plural(count, 'row')} shown to the judge as an example."
    return replace(data, rated=rated, notes=(*data.notes, note)) if count else data


def default_judge(df: pd.DataFrame, judge: Any) -> Any:
    """`judge`, or else whichever of "score" and "winner" the frame has."""
    if judge is not None:
        return judge
    return "winner" if "winner" in df.columns and "score" not in df.columns else "score"


def one_spec(df: pd.DataFrame, judge: str) -> Spec | None:
    """The spec behind a column. Verdicts of different judges or rubrics are never pooled."""
    judged = locate(df, judge)
    kinds = {spec.identity: spec for spec in judged.specs}
    if len(kinds) > 1:
        found = "; ".join(f"{s.model} with rubric {s.version}" for s in list(kinds.values())[:4])
        raise ValueError(
            f"Column {judge!r} mixes verdicts of {len(kinds)} judges, settings or rubric versions "
            f"({found}). Keep one, or separate them with by={judged.companion('spec')!r}."
        )
    return judged.spec


def describe_judge(spec: Spec | None) -> str:
    return f"Judge {spec.model}, rubric {spec.version}." if spec else "Judge unknown."


def require(used: np.ndarray, what: str, least: int = 1) -> None:
    """Stop unless enough rows have `what`."""
    if (count := int(used.sum())) < least:
        raise NotEnoughData(f"{count:,} of {len(used):,} rows have {what}; this needs {least}.")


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


def rater_columns(df: pd.DataFrame, human: Any, spec: Spec | None = None) -> list[str]:
    """The columns `<human>__<rater>`, as distinct from those of a rubric's criteria."""
    prefix = f"{human}__"
    ends = [c[len(prefix) :] for c in df.columns if isinstance(c, str) and c.startswith(prefix)]
    criteria = {end.rpartition("__")[0] for end in ends} | {
        p.name for p in (spec.parts if spec else ())
    }
    return [prefix + end for end in ends if "__" not in end and end not in criteria]


def read_lengths(df: pd.DataFrame, data: Ratings, text: Any) -> np.ndarray:
    """The characters in each judged text, NaN for NA; for pairs, b's minus a's.

    A column of numbers is taken to hold lengths already, such as counts of tokens.
    """
    pair = data.scale == PAIR
    usual = {"a": "output_a", "b": "output_b"} if pair else {"output": "output"}
    roles = data.spec.roles if data.spec else {}
    columns = names(text) or [roles.get(role, name) for role, name in usual.items()]
    advice = 'text=("output", "output_v2")' if pair else 'text="answer"'
    advice = f"Name the {'two columns' if pair else 'column'} that the judge read: {advice}."
    if len(columns) != len(usual):
        raise ValueError(advice)
    lengths = []
    for name in columns:
        column = get_column(df, name, advice=advice)
        if column.dtype.kind in "iuf" and name not in roles.values():
            counts = column
        elif isinstance(column.dtype, pd.StringDtype):
            counts = column.str.len()
        else:
            texts = (cell if isinstance(cell, str) else cell_text(cell) for cell in column.tolist())
            counts = pd.Series([None if cell is None else len(cell) for cell in texts], dtype=float)
        lengths.append(counts.to_numpy(float, na_value=np.nan))
    return lengths[1] - lengths[0] if pair else lengths[0]


def read_weights(df: pd.DataFrame, name: Hashable | None, needed: np.ndarray) -> np.ndarray | None:
    """A column of weights, which must be above 0 on the `needed` rows."""
    if name is None:
        return None
    column = get_column(df, name)
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
    else:
        codes, cells = distinct(column)
        numbers = [Scale(0, np.inf, continuous=True).read(cell) for cell in cells]
        values = np.array([*numbers, None], float)[codes]
    if (wrong := needed & ~(np.isfinite(values) & (values > 0))).any():
        raise ValueError(
            f"Column {name!r} has {column[wrong].tolist()[0]!r} at index "
            f"{df.index[wrong].tolist()[0]!r}. A weight is a number above 0: one over the row's "
            "chance of being drawn."
        )
    return values


def read_clusters(df: pd.DataFrame, name: Hashable | None) -> np.ndarray | None:
    """A number for each row's cluster. A row with no value is a cluster of its own."""
    if name is None:
        return None
    codes, values = distinct(get_column(df, name))
    return np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes)


def cluster_notes(clusters: np.ndarray) -> list[str]:
    count = len(np.unique(clusters))
    few = f"Only {plural(count, 'cluster')}: intervals are unreliable below {FEW_CLUSTERS}."
    return [few] if count < FEW_CLUSTERS else []


def take(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """Some rows of the weights or clusters, if there are any."""
    return None if values is None else values[rows]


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


def _beside(df: pd.DataFrame, humans: list[Any], what: str) -> str | None:
    """`human_weight` for `human`, and also for `human__tone` or `human__ann`."""
    stem = str(humans[0]) if humans else ""
    while stem and f"{stem}_{what}" not in df.columns:
        stem = stem.rpartition("__")[0]
    return f"{stem}_{what}" if stem else None


def _words(df: pd.DataFrame, name: str | None, allowed: tuple[str, ...]) -> np.ndarray | None:
    """A column of our own words, with "" for NA; None if it is absent or someone else's."""
    if name is None:
        return None
    codes, cells = distinct(get_column(df, name))
    words = [fold(str(cell)) for cell in cells]
    return np.array([*words, ""], object)[codes] if set(words) & set(allowed) else None
