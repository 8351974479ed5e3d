"""How far people agree with each other, on a frame with no verdicts."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.agreement.one_judge import CHANCE_TO_PERFECT, grade_of
from judgekit.analysis.agreement.raters import alphas
from judgekit.analysis.result import Result, measures
from judgekit.analysis.slices import Analyse, require_distinct
from judgekit.arguments import names, require
from judgekit.display import charts
from judgekit.frames.groups import cluster_notes, read_clusters, read_weights
from judgekit.frames.layout import Layout
from judgekit.frames.reader import Reader
from judgekit.scale import Scale
from judgekit.stats.design import Design
from judgekit.stats.intervals import Interval, mean_interval
from judgekit.stats.matching import lead, match
from judgekit.wording import plural, span


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RaterAgreement(Result):
    """`verdict` is "good", "acceptable", "poor" or "cannot tell", by the interval of alpha."""

    question = "Do people agree with each other?"

    raters: pd.DataFrame  # how often each gives another's answer
    disagreements: pd.DataFrame  # the rows on which they differ, without those held out


def among_raters(
    layout: Layout, human: Any, reader: Reader, bars: dict[str, Any]
) -> Analyse | dict[str, Any] | None:
    """The analysis of the people who are named, or of those behind a consensus, if several are."""
    raters = names(human) or [each.column for each in layout.labelled[:1]]
    require_distinct(layout, raters)
    if len(raters) == 1:
        labels = layout.labels(raters[0])
        # A mean of several criteria would hide the one on which people differ.
        asked = labels.criteria if not labels.parts and len(labels.criteria) > 1 else []
        each = {c: among_raters(layout, labels.of_criterion(c), reader, bars) for c in asked}
        if found := {name: own for name, own in each.items() if own}:
            return found
        raters = list(labels.raters().values())
    if len(raters) < 2:
        return None
    settled = Reader(reader.scale, reader.threshold, as_drawn=False).settled(layout, raters)

    def analyse(rows: Layout, level: float) -> RaterAgreement:
        read = [settled.read(rows, name) for name in raters]
        labels = np.array([data.judge for data in read])
        shared = (~np.isnan(labels)).sum(axis=0) > 1
        require(shared, "labels from two or more people")
        name, recorded = reader.weights, rows.labels(raters[0]).companion("weight")
        if name is None and recorded and rows.cells(recorded)[shared].notna().all():
            name = recorded
        clusters = read_clusters(rows, reader.cluster)
        design = Design(read_weights(rows, name, shared), clusters, level)[shared]
        return _result(
            rows, raters, labels[:, shared], shared, read[0].scale, design, bars["alpha"]
        )

    return analyse


def _result(
    layout: Layout,
    raters: list[Hashable],
    labels: np.ndarray,
    shared: np.ndarray,
    scale: Scale,
    design: Design,
    bars: tuple[float, float],
) -> RaterAgreement:
    given = ~np.isnan(labels)
    # For each label, the share of the row's other labels that agree with it.
    backed = np.array([scale.agrees(own, labels).sum(axis=0) - 1 for own in labels])
    backed = np.where(given, backed / (given.sum(axis=0) - 1), np.nan)
    same = "within_1" if scale.fine else "exact"
    figures: dict[str, Interval] = alphas(labels, scale, design)
    if len(raters) == 2:
        figures[lead(scale)] = match(labels[0], labels[1], scale, design)[lead(scale)]
    figures[same] = mean_interval(np.nanmean(backed, axis=0), design)
    each = {
        layout.labels(name).title: mean_interval(own[rows], design[rows])
        for name, own, rows in zip(raters, backed, given, strict=True)
    }
    by_rater = measures(each, "agrees with another").assign(rows=given.sum(axis=1))
    by_rater.attrs["percent"] = True
    differ = shared.copy()
    differ[shared] = np.nanmin(backed, axis=0) < 1

    verdict = grade_of(figures["alpha"], *bars)
    title = f"The raters' agreement is {verdict}"
    title = "Cannot tell if the raters agree enough" if verdict == "cannot tell" else title
    alpha = f"alpha {span(figures['alpha'])}"
    how = "are within one step" if scale.fine else "give the same answer"
    notes = [
        f"There is no judge here, so {plural(len(raters), 'rater')} are compared with each other, "
        "on the rows that two or more labelled.",
        f'"Good" needs the lower end of alpha at {bars[0]:g} or more, "acceptable" at {bars[1]:g}.',
        *([] if design.clusters is None else cluster_notes(design.clusters)),
    ]
    return RaterAgreement(
        sentence=f"{title}: two people {how} in {span(figures[same], '.0%')} of rows. "
        f"{CHANCE_TO_PERFECT}, they have {alpha}.",
        title=f"{title}: {alpha}",
        table=measures(figures),
        verdict=verdict,
        notes=tuple(notes),
        raters=by_rater,
        below=by_rater if len(raters) > 2 else None,
        disagreements=layout.df.iloc[differ & ~layout.held_out(raters)],
        human=raters,
        chart=charts.bars("Raters", {"agree": shared & ~differ, "differ": differ}, warm=["differ"]),
        layout=layout,
        used=shared,
    )
