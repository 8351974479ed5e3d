"""Which labels count, and how many rows each stands for."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from judgekit.frames.groups import read_weights
from judgekit.frames.layout import Labels
from judgekit.frames.ratings import Ratings, complete
from judgekit.frames.spec import DRAWN
from judgekit.frames.texts import read_examples, read_tuned
from judgekit.wording import plural


def that_count(data: Ratings, *, blind: bool, tuning: bool) -> Ratings:
    """The ratings with only the labels that count as `rated`, and notes on the others.

    Random labels count before picked ones and held-out ones before the rest. Those that shaped
    the prompt never do. A row with no verdict is left out for that, and not counted again.
    """
    if (labels := data.labels) is None or not data.labelled.any():
        return data
    rated, left_out, notes = data.labelled.copy(), [], []

    def keep(rows: np.ndarray, noun: str, why: str) -> None:
        if count := int((rated & data.judged & ~rows).sum()):
            left_out.append(f"Left out: {plural(count, noun)} {why}.")
        rated[~rows] = False

    if count := int(data.unrecorded.sum()):
        notes.append(f"With no record of a draw, and taken as random: {plural(count, 'label')}.")
    if data.recorded and blind:
        drawn = data.sampled_as("random") | data.unrecorded
        keep(drawn, "label", "picked by hand, or made in sight of the verdict")
    elif (drawn := data.sampled_as(*DRAWN) | data.unrecorded)[rated].any():
        keep(drawn, "label", "from outside the blind random draw")
    elif data.recorded:
        notes.append("No label was drawn at random, so the figures describe these rows only.")
    if count := int(data.unanswered.sum()):
        notes.append(f"Drawn, but with no label in {labels.column!r}: {plural(count, 'row')}.")
    if count := int(data.partly_rated.sum()):
        notes.append(
            f"Labelled on only some criteria, and so blank in {labels.column!r}: "
            f"{plural(count, 'row')}."
        )
    split = None if data.verdicts.column in data.humans else labels.split  # with no judge to tune
    if split is not None and labels.held_out[rated].any():
        # After a concat, labels that were joined with no hold-out stand beside the held-out ones.
        kept = split != "tune" if (split == "tune").any() else labels.held_out
        keep(kept, "label", "for tuning, as only held-out labels count")
    elif split is not None:
        notes.append("No label here was held out from tuning, so the judge may look too good.")
    if not tuning:
        keep(~read_tuned(data.verdicts), "label", "that tuned the rubric")
    keep(~read_examples(data.verdicts, rated), "row", "shown to the judge as an example")
    if changed := int(data.sampled_as("corrected")[rated].sum()):
        notes.append(
            f"{plural(changed, 'label')} changed in sight of the verdict, which flatters the judge."
        )
    notes = [*data.notes, *left_out, *notes]
    return replace(data, rated=rated, left_out=tuple(left_out), notes=tuple(notes))


def with_weights(data: Ratings, name: Hashable | None) -> Ratings:
    """With the weights in the column `name`, or else the recorded ones."""
    layout, labels = data.layout, data.labels
    sampled = layout.sample_column("weight", data.verdicts.suffix)
    row_weights = read_weights(layout, sampled, np.zeros(len(layout), bool))
    counted = data.rated if labels else data.judged
    if name is None and labels:
        name = _label_weights(data, labels, sampled)
        weights = read_weights(layout, name, counted & ~data.unrecorded)
        weights = _evened(data, labels, weights, complete(row_weights, len(layout)))
    else:
        weights = read_weights(layout, name := sampled if name is None else name, counted)
    notes = list(data.notes)
    if weights is not None and len(np.unique(weights[counted])) > 1:
        notes.append(f"Rows are weighted by {name!r}." if name else "Each part has its own weight.")
    return replace(data, weights=weights, row_weights=row_weights, notes=tuple(notes))


def _label_weights(data: Ratings, labels: Labels, sampled: str | None) -> str | None:
    """The column that weighs these labels: their own, unless it is for none of them."""
    if (own := labels.companion("weight")) is None:
        return sampled
    if data.recorded:  # picked labels have none
        return own if data.sampled_as(*DRAWN)[data.rated].any() else None
    # A table's labels have a blank one in their slice of a concat.
    blank = labels.companion("sampling") and labels.layout.cells(own).isna().all()
    return sampled if blank else own


def _evened(
    data: Ratings, labels: Labels, weights: np.ndarray | None, rows: np.ndarray
) -> np.ndarray | None:
    """Weights by which the labels that count also stand for the like ones that do not."""
    if weights is not None and data.unrecorded.any():
        share = rows[data.unrecorded].sum() / rows[data.sampled_as("")].sum()
        weights = np.where(data.unrecorded, rows / share, weights)
    if weights is not None and data.unanswered.any():  # a stratum is known by its weight
        weights = _shared_out(weights, weights, data.labelled | data.unanswered, data.labelled)
    if labels.split is not None and (data.rated & labels.held_out).any():
        parts = np.where(labels.split == "", -1, labels.holdouts)  # of a concat
        if np.ptp(parts[data.labelled]):
            weights = np.ones(len(rows)) if weights is None else weights
            weights = _shared_out(weights, parts, data.labelled, data.rated)
    return weights


def _shared_out(
    weights: np.ndarray, groups: np.ndarray, among: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """The weights, where in each group the rows `kept` have the total of those `among`."""
    totals = pd.DataFrame({"all": weights * among, "kept": weights * kept}).groupby(groups)
    sums = totals.transform("sum")
    return np.where(kept, weights * (sums["all"] / sums["kept"]).to_numpy(), weights)
