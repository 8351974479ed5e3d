"""Does the judge favour answers from its own family?"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.arguments import default_judge, names, require
from judgekit.analysis.reading.groups import name_key, read_clusters
from judgekit.analysis.reading.ratings import Ratings, read
from judgekit.analysis.reading.scale import ScaleLike, shared_scale
from judgekit.analysis.reading.texts import read_role
from judgekit.analysis.reading.values import distinct, map_distinct
from judgekit.analysis.results.result import Result, measures
from judgekit.analysis.results.slices import by_slices
from judgekit.arguments import get_column
from judgekit.scale import PAIR
from judgekit.stats.bootstrap import Design
from judgekit.stats.intervals import ONE_CLUSTER, Interval, StudentFit
from judgekit.stats.matching import Grid, rate, shift
from judgekit.wording import quote, span


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SelfPreference(Result):
    """How much kinder than people the judge is to its own family."""

    question = "Does the judge favour its own family?"
    reference = 0.0


def self_preference(
    df: pd.DataFrame,
    judge: str | None = None,
    human: str | Sequence[str] = "human",
    *,
    author: str | Sequence[str],
    own: Any,
    scale: ScaleLike | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> SelfPreference:
    """Does the judge favour answers from its own family?

    For scores, `own` and `others` are the mean of judge minus human, and `difference` is the gap
    between them, with Welch's interval. For pairs of one own answer and one other, `judge` and
    `human` are the own answer's win rate. The verdict is "favours own", "favours others" or
    "cannot tell". It needs labels, since the family's answers may simply be better.

    Parameters
    ----------
    author
        The column that says who wrote each answer; for pairs, a's and b's.
    own
        The author, or list of authors, of the judge's family.
    cluster
        By default the judged input, where several answers share one.
    scale, by, weights
        As in `agreement`.
    """
    column = default_judge(df, judge)
    if not names(human):
        raise ValueError("Pass `human`: without labels, better answers look like favouritism.")
    common = shared_scale(df, [column, *names(human)], scale)
    family = {name_key(name) for name in names(own)}
    authors = [value for name in names(author) for value in distinct(get_column(df, name))[1]]
    if unknown := [
        name for name in names(own) if name_key(name) not in set(map(name_key, authors))
    ]:
        raise ValueError(f"No {author!r} is {quote(unknown)}. The authors are {quote(authors)}.")

    def analyse(rows: pd.DataFrame, level: float) -> SelfPreference:
        data = read(rows, column, human, scale=common, cluster=cluster, weights=weights)
        pairs = data.scale == PAIR
        if data.scale.categories and not pairs:
            raise ValueError(f"Column {column!r} holds categories, of which none is kinder.")
        if len(names(author)) != 1 + pairs:
            raise ValueError("`author` is one column for scores, and two for pairs: a's and b's.")
        kin = [_kinship(rows[name], family) for name in names(author)]
        used = data.both & ((kin[0] + kin[1] == 1) if pairs else ~np.isnan(kin[0]))
        ours = kin[-1][used] == 1
        design = Design(data.weights, _clusters(rows, column, data), level)[used]
        if pairs:
            require(used, "a verdict, a label, and one answer of the judge's family")
            said, truth = (
                np.where(ours, v[used], 2 - v[used]) / 2 for v in (data.judge, data.human)
            )
            figures = {"judge": rate(said, design), "human": rate(truth, design)}
            figures["difference"] = shift(said - truth, design)
            lean = span(figures["difference"], "+.0%")
            found = f"the family's win rate by the judge, minus that by people, is {lean}"
        else:
            require(used & (kin[0] == 1), "a verdict, a label and an author of the family", 2)
            require(used & (kin[0] == 0), "a verdict, a label and another author", 2)
            errors, grid = (data.judge - data.human)[used], Grid(data.scale)
            groups = {"own": ours, "others": ~ours}
            figures = {name: shift(errors[of], design[of], grid) for name, of in groups.items()}
            figures["difference"] = _welch(errors, ours, grid.step, design)
            lean = span(figures["difference"], "+.2f")
            found = f"net of people's ratings, its family gets {lean} points against other authors"

        side = figures["difference"].side(0)
        title = f"The judge is {'kinder' if side > 0 else 'harsher'} to its own family"
        title = title if side else "Cannot tell if the judge favours its own family"
        xlabel = "The family's win rate, and the gap" if pairs else "Judge minus people, in points"
        caveat = "This is an association: a judge that spreads its scores wider than people also "
        return SelfPreference(
            sentence=f"{title}: {figures['difference'].reason or found}.",
            title=title,
            axis={"xlabel": xlabel, "percent": pairs},
            beside=tuple(figures)[:2],
            table=measures(figures),
            verdict=("cannot tell", "favours own", "favours others")[side],
            notes=(caveat + "favours the strongest author.", *data.notes),
            judge=column,
            human=human,
            frame=rows,
            used=used,
        )

    return by_slices(df, by, analyse, "difference")


def _kinship(authors: pd.Series, family: set[str]) -> np.ndarray:
    """1 for the family, 0 for another author, and NaN where none is named."""

    def kin(author: Any) -> float:
        return key in family if (key := name_key(author)) else np.nan

    return map_distinct(authors, kin, np.nan, float)


def _clusters(df: pd.DataFrame, judge: str, data: Ratings) -> np.ndarray | None:
    if data.clusters is not None or (prompts := read_role(df, judge, "input")) is None:
        return data.clusters
    codes = read_clusters(prompts.to_frame("input"), "input")
    return codes if codes is not None and 0 < codes.max() < len(df) - 1 else None


def _welch(errors: np.ndarray, ours: np.ndarray, step: float, design: Design) -> Interval:
    """Our mean minus the others'. No group is taken to vary less than two slips of one step."""
    estimate, pulls = 0.0, np.zeros(len(errors))
    variances, floors, sizes = np.zeros((3, 2))
    for i, (sign, rows) in enumerate([(1, ours), (-1, ~ours)]):
        n = int(rows.sum())
        weights = design[rows].scaled(n)
        mean = float(weights @ errors[rows]) / n
        estimate += sign * mean
        pulls[rows] = sign * weights * (errors[rows] - mean) / n
        sizes[i] = design[rows].size(n)
        floors[i] = 2 * step**2 / (sizes[i] + 2) / sizes[i]
        variances[i] = max(pulls[rows] @ pulls[rows] * n / (n - 1), floors[i])
    if design.clusters is None:
        error = math.sqrt(variances.sum())
        freedom = error**4 / (variances**2 / np.maximum(sizes - 1, 1)).sum()
    else:
        # A cluster may hold one group alone, so the rarer group sets the degrees of freedom.
        freedom = min(len(np.unique(design.clusters[rows])) for rows in (ours, ~ours)) - 1
        if not freedom:
            return Interval(estimate, reason=ONE_CLUSTER)
        error = max(design.standard_error(pulls)[0], math.sqrt(floors.sum()))
    return StudentFit(estimate, error, freedom).interval(design.level)
