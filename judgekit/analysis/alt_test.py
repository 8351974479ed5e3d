"""Could the judge replace one of the people?"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special, stats

from judgekit.analysis.result import Result, measures
from judgekit.analysis.slices import analyse
from judgekit.arguments import NotEnoughData
from judgekit.frames.layout import Layout
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike
from judgekit.stats.design import Design, clustered
from judgekit.stats.intervals import Interval, mean_interval
from judgekit.wording import span

MIN_PEOPLE = 3
MIN_ROWS = 30


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AltTest(Result):
    """`people` has, for each person, the judge's advantage and whether it may replace them."""

    question = "Could the judge replace one of the people?"

    epsilon: float
    people: pd.DataFrame

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        return self.people, list(~self.people.replaceable)


def alt_test(
    df: pd.DataFrame,
    judge: str | None = None,
    humans: str | Sequence[str] | None = None,
    *,
    epsilon: float = 0.1,
    scoring: Literal["accuracy", "rmse"] | None = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> AltTest:
    """Could the judge replace one of the people?

    The alternative annotator test of Calderon, Reichart and Dror (2025). Each person is left out
    in turn, and they and the judge are scored against the rest. The verdict is "passes" if the
    judge is shown to be within `epsilon` of at least half of them, else "does not pass".

    Parameters
    ----------
    humans
        A column for each of three or more people, or the name that `with_labels` gave them.
    epsilon
        What the judge is allowed for being cheaper: 0.2 against experts, 0.15 against skilled
        raters, and 0.1, the strictest, against a crowd.
    scoring
        By default "rmse" on an ordered scale, else "accuracy".
    scale, threshold, by, cluster, weights
        As in `agreement`.
    """
    if not (isinstance(epsilon, Real) and 0 <= epsilon < 1):
        raise ValueError(f"`epsilon` is a share of rows, such as 0.1 or 0.2; got {epsilon!r}.")
    if scoring not in (None, "accuracy", "rmse"):
        raise ValueError(f'`scoring` is "accuracy" or "rmse", got {scoring!r}.')
    function = partial(_alt_test, epsilon=epsilon, scoring=scoring)
    layout, reader = Layout(df), Reader(scale, threshold, cluster, weights)
    return analyse(
        function, layout, judge, layout.humans(judge, humans), reader, by, headline="advantage"
    )


def _alt_test(data: Ratings, level: float, epsilon: float, scoring: str | None) -> AltTest:
    design, size = data.design(level), len(data.layout)
    method = scoring or ("rmse" if data.scale.graded else "accuracy")
    if method == "rmse" and data.scale.categories:
        raise ValueError('Categories have no distances. Use scoring="accuracy".')
    labels = np.array(list(data.raters.values())).reshape(len(data.raters), size)
    given = ~np.isnan(labels)
    given &= data.both & (given.sum(axis=0) > 1)
    counts = dict(zip(data.raters, given.sum(axis=1).tolist(), strict=True))
    tested = [name for name, count in counts.items() if count >= MIN_ROWS]
    if len(tested) < MIN_PEOPLE:
        raise NotEnoughData(
            f"The test needs {MIN_PEOPLE} people, each with {MIN_ROWS} rows that have a "
            f"verdict and a second person's label. Such rows: {counts}."
            + "".join(f" {note}" for note in data.left_out)
        )

    said = data.judge
    if method == "accuracy":
        said, labels = data.scale.nearest(said), data.scale.nearest(labels)
    advantages, p_values = {}, []
    credit, stake = np.zeros((2, size))
    for i, name in enumerate(data.raters):
        if name in tested:
            own = given[i]
            others = np.delete(labels[:, own], i, axis=0)
            lead = _loss(labels[i, own], others, method) - _loss(said[own], others, method)
            advantages[name] = mean_interval(lead >= 0, design[own])
            p_values.append(_p_below(-np.sign(lead), epsilon, design[own]))
            share = design[own].scaled(len(lead)) / len(lead)
            credit[own] += share * (lead >= 0)
            stake[own] += share

    adjusted = stats.false_discovery_control(p_values, method="by")
    people = measures(advantages, "person").assign(
        rows=[counts[name] for name in tested], p=adjusted, replaceable=adjusted <= 1 - level
    )
    used, won = stake > 0, int(people.replaceable.sum())
    # Weighted so, the mean over rows is the mean over people, and each row counts once.
    advantage = mean_interval(credit[used] / stake[used], Design(stake, data.clusters, level)[used])
    verdict = "passes" if 2 * won >= len(tested) else "does not pass"
    skipped = ", ".join(str(name) for name in counts if name not in tested)
    skipped = skipped and f"Skipped, with under {MIN_ROWS} shared rows: {skipped}."
    winning = Interval(won / len(tested), reason="a count of tests has no interval")
    return AltTest.of(
        data,
        sentence=f"The judge {verdict} at ε = {epsilon:g}: it can stand in for {won} of "
        f"{len(tested)} people, and does at least as well as one on {span(advantage, '.0%')} "
        "of rows.",
        title=f"The judge can stand in for {won} of {len(tested)} at ε = {epsilon:g}",
        axis={
            "xlabel": "Rows where the judge does at least as well (blue: can stand in)",
            "limits": (0, 1),
            "percent": True,
        },
        table=measures({"winning_rate": winning, "advantage": advantage}),
        verdict=verdict,
        notes=(f"Scored by {method} against the other people.", skipped),
        used=used,
        epsilon=epsilon,
        people=people,
        folded={"Person by person": people},
    )


def _loss(values: np.ndarray, others: np.ndarray, method: str) -> np.ndarray:
    """Only the order of two losses on a row matters, so sums serve for means."""
    if method == "accuracy":
        return -(others == values).sum(axis=0)
    return np.nansum((others - values) ** 2, axis=0).round(9)


def _p_below(values: np.ndarray, mark: float, design: Design) -> float:
    """A one-sided t test that the mean is below `mark`."""
    mean, influence = design.mean(values)
    if not np.ptp(values):
        return float(mean >= mark)
    variance, count = clustered(influence, design.clusters)
    if count < 2 or not variance:
        return 1.0
    return float(special.stdtr(count - 1, (mean - mark) / np.sqrt(variance)))
