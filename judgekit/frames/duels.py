"""Verdicts on pairs of named systems, and their Bradley-Terry strengths."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csgraph

from judgekit.arguments import NotEnoughData, require
from judgekit.frames.groups import (
    FEW_CLUSTERS,
    as_clusters,
    cluster_notes,
    read_groups,
    read_items,
    read_prompts,
)
from judgekit.frames.ratings import Ratings
from judgekit.frames.systems import MAX_SYSTEMS
from judgekit.frames.values import is_numeric
from judgekit.stats.design import SIMPLE
from judgekit.stats.logistic import Strengths, bradley_terry, win_table
from judgekit.stats.scores import Scores
from judgekit.wording import plural


@dataclass(frozen=True, eq=False)
class Duels:
    """The duels between systems that have a verdict; failed ones are among them."""

    names: list[Hashable]
    a: np.ndarray
    b: np.ndarray
    scores: Scores  # b's points
    used: np.ndarray  # over the whole frame
    notes: list[str]

    @classmethod
    def read(cls, data: Ratings, sides: Sequence[Hashable], item: Any) -> Duels:
        layout, scores, notes = data.layout, data.scores(), list(data.notes)
        (a, b), names = read_groups(layout, sides, MAX_SYSTEMS)
        used = scores.judged & (a >= 0) & (b >= 0) & (a != b)
        numbers = any(is_numeric(layout.cells(side)) for side in sides)
        lost = scores.judged & ((a < 0) | (b < 0) | ((a == b) & numbers))
        if lost.any() and data.verdicts.specs and sides == data.verdicts.systems:
            raise ValueError(
                f"The columns {sides} have lost a system's name: pandas reads 'None' as a blank, "
                "and '1.10' as 1.1. Read the file with dtype=str and keep_default_na=False."
            )
        require(used, "a verdict on two different systems")

        if data.clusters is None and (item is not None or data.verdicts.specs):
            items = read_prompts(data.verdicts) if item is None else read_items(layout, item)
            items = as_clusters(items)
            count = len(np.unique(items[used]))
            if count < used.sum() and (item is not None or count >= FEW_CLUSTERS):
                scores = replace(scores, clusters=items)
                notes.append(f"Duels on one prompt count as related: {plural(count, 'prompt')}.")
                notes += cluster_notes(items[used])

        ranked = pd.Index(np.union1d(a[used], b[used]))
        if unjudged := [name for i, name in enumerate(names) if i not in ranked]:
            notes.append(f"Not ranked, for want of a verdict: {unjudged}.")
        names, a, b = [names[i] for i in ranked], ranked.get_indexer(a), ranked.get_indexer(b)
        _require_connected(win_table(a[used], b[used], scores.judge[used], SIMPLE), names)
        rows = (a >= 0) & (b >= 0) & (a != b)
        return cls(names, a[rows], b[rows], scores[rows], used, notes)

    @property
    def games(self) -> np.ndarray:
        judged = self.scores.judged
        return np.bincount(np.append(self.a[judged], self.b[judged]))

    def won_by(self, system: int) -> Scores:
        """One system's points in its duels, from either side."""
        rows = (self.a == system) | (self.b == system)
        own = self.scores[rows]
        return replace(own, judge=np.where(self.b[rows] == system, own.judge, 1 - own.judge))

    def head_to_head(self) -> np.ndarray:
        """Each system's win rate against each other one; NaN where two never met."""
        rows, own = self.scores.judged, self.scores[self.scores.judged]
        points = win_table(self.a[rows], self.b[rows], own.judge, own.design())
        return points / np.where(points + points.T > 0, points + points.T, np.nan)

    def fit(self, losing: int = -1) -> Strengths:
        """The strengths; with `losing`, as if that system had lost each of its failed duels."""
        points, failed = self.scores.judge.copy(), self.scores.failed
        points[failed & (self.a == losing)], points[failed & (self.b == losing)] = 1, 0
        rows = ~np.isnan(points)
        return bradley_terry(self.a[rows], self.b[rows], points[rows], self.scores.design()[rows])


def _require_connected(wins: np.ndarray, names: list[Hashable]) -> None:
    count, parts = csgraph.connected_components(wins > 0, directed=False)
    if count > 1:
        groups = [[names[i] for i in np.flatnonzero(parts == part)] for part in range(count)]
        raise NotEnoughData(
            f"These groups never met, so they have no common order: {groups}. "
            "Judge some duels between them, or rank each group apart."
        )
