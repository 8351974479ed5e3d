"""Does the judge favour answers from its own family?"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.result import Result, measures, repeatable
from judgekit.analysis.slices import analyse
from judgekit.arguments import NotEnoughData, names, require
from judgekit.frames.groups import as_clusters, name_key, read_prompts
from judgekit.frames.layout import Layout
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike
from judgekit.frames.values import distinct, map_distinct
from judgekit.scale import PAIR
from judgekit.stats.design import Design, clustered, count_clusters
from judgekit.stats.intervals import ONE_CLUSTER, Interval, StudentFit
from judgekit.stats.matching import favoured_wins, shift
from judgekit.wording import quote, span


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SelfPreference(Result):
    """How much kinder than people the judge is to its own family."""

    question = "Does the judge favour its own family?"
    reference = 0.0


@repeatable
def self_preference(
    df: pd.DataFrame,
    judge: str | None = None,
    human: str | Sequence[str] | None = None,
    *,
    author: str | Sequence[str],
    own: Any,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> SelfPreference:
    """Does the judge favour answers from its own family?

    The verdict is "favours own", "favours others" or "cannot tell". It needs labels, since the
    family's answers may simply be better.

    Parameters
    ----------
    author
        The column that says who wrote each answer; for pairs, a's and b's.
    own
        The author, or list of authors, of the judge's family.
    cluster
        By default the judged input, where several answers share one.
    scale, threshold, by, weights
        As in `agreement`.
    """
    if human is not None and not names(human):
        raise ValueError("Pass `human`: without labels, better answers look like favouritism.")
    layout, reader = Layout(df), Reader(scale, threshold, cluster, weights)
    humans = layout.humans(judge, human)
    family = {name_key(name) for name in names(own)}
    authors = [value for name in names(author) for value in distinct(layout.cells(name))[1]]
    if not authors:
        raise NotEnoughData(f"There are no values in {author!r}.")
    known = set(map(name_key, authors))
    if unknown := [name for name in names(own) if name_key(name) not in known]:
        raise ValueError(f"No {author!r} is {quote(unknown)}. The authors are {quote(authors)}.")

    function = partial(_self_preference, author=author, family=family)
    return analyse(function, layout, judge, humans, reader, by, headline="difference")


def _self_preference(data: Ratings, level: float, author: Any, family: set[str]) -> SelfPreference:
    pairs = data.scale == PAIR
    if data.scale.categories and not pairs:
        raise ValueError(
            f"Column {data.verdicts.column!r} holds categories, of which none is kinder."
        )
    if len(names(author)) != 1 + pairs:
        raise ValueError("`author` is one column for scores, and two for pairs: a's and b's.")
    kin = [_kinship(data.layout.cells(name), family) for name in names(author)]
    used = data.both & ((kin[0] + kin[1] == 1) if pairs else ~np.isnan(kin[0]))
    ours = kin[-1][used] == 1
    design = Design(data.weights, _clusters(data), level)[used]
    if pairs:
        require(used, "a verdict, a label, and one answer of the judge's family")
        sides = {"judge": data.judge[used], "human": data.human[used]}
        figures = favoured_wins(sides, ours, design)
        lean = span(figures["difference"], "+.0%")
        found = f"the family's win rate by the judge, minus that by people, is {lean}"
    else:
        require(used & (kin[0] == 1), "a verdict, a label and an author of the family", 2)
        require(used & (kin[0] == 0), "a verdict, a label and another author", 2)
        errors = (data.judge - data.human)[used]
        groups = {"own": ours, "others": ~ours}
        figures = {name: shift(errors[of], design[of], data.scale) for name, of in groups.items()}
        figures["difference"] = _welch(errors, ours, data.scale.step, design)
        lean = span(figures["difference"], "+.2f")
        found = f"net of people's ratings, its family gets {lean} points against other authors"

    side = figures["difference"].side(0)
    title = f"The judge is {'kinder' if side > 0 else 'harsher'} to its own family"
    title = title if side else "Cannot tell if the judge favours its own family"
    xlabel = "The family's win rate, and the gap" if pairs else "Judge minus people, in points"
    return SelfPreference.of(
        data,
        sentence=f"{title}: {figures['difference'].reason or found}.",
        title=title,
        axis={"xlabel": xlabel, "percent": pairs},
        beside=tuple(figures)[:2],
        table=measures(figures),
        verdict=("cannot tell", "favours own", "favours others")[side],
        notes=(
            "This is an association: a judge that spreads its scores wider than people also "
            "favours the strongest author.",
        ),
        used=used,
    )


def _kinship(authors: pd.Series, family: set[str]) -> np.ndarray:
    """1 for the family, 0 for another author, and NaN where none is named."""

    def kin(author: Any) -> float:
        return key in family if (key := name_key(author)) else np.nan

    return map_distinct(authors, kin, np.nan, float)


def _clusters(data: Ratings) -> np.ndarray | None:
    if data.clusters is not None or not data.verdicts.specs:
        return data.clusters
    codes = as_clusters(read_prompts(data.verdicts))
    return codes if 0 < codes.max() < len(codes) - 1 else None


def _welch(errors: np.ndarray, ours: np.ndarray, step: float, design: Design) -> Interval:
    """Our mean minus the others'. No group is taken to vary less than two slips of one step."""
    estimate, influence = 0.0, np.zeros(len(errors))
    variances, floors, sizes = np.zeros((3, 2))
    for i, (sign, rows) in enumerate([(1, ours), (-1, ~ours)]):
        mean, own = design[rows].mean(errors[rows])
        estimate += sign * mean
        influence[rows] = sign * own
        sizes[i] = design[rows].size(len(own))
        floors[i] = 2 * step**2 / (sizes[i] + 2) / sizes[i]
        variances[i] = max(clustered(influence[rows])[0], floors[i])
    if design.clusters is None:
        error = math.sqrt(variances.sum())
        freedom = error**4 / (variances**2 / np.maximum(sizes - 1, 1)).sum()
    else:
        # A cluster may hold one group alone, so the rarer group sets the degrees of freedom.
        freedom = min(count_clusters(design.clusters[rows]) for rows in (ours, ~ours)) - 1
        if not freedom:
            return Interval(estimate, reason=ONE_CLUSTER)
        error = math.sqrt(max(clustered(influence, design.clusters)[0], floors.sum()))
    return StudentFit(estimate, error, freedom).interval(design.level)
