"""A frame's verdicts, labels, weights and clusters as arrays. `reader.py` makes them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from judgekit.arguments import NotEnoughData, require
from judgekit.frames.layout import Labels, Layout, Verdicts
from judgekit.frames.passing import as_compared, cut, read_marks, read_passes
from judgekit.frames.scales import Scales
from judgekit.frames.spec import DRAWN
from judgekit.frames.texts import read_tuned
from judgekit.frames.values import read_values
from judgekit.scale import BINARY, PAIR, UNIT, Scale
from judgekit.stats.design import LEVEL, Design
from judgekit.stats.scores import Scores
from judgekit.wording import quote

ROUNDING = 0.006  # a mean that was saved with two decimals is still its raters' mean


class Sides(NamedTuple):
    """Labelled rows, of which one where people split evenly stands once for each side."""

    rows: np.ndarray  # positions in the frame
    human: np.ndarray
    share: np.ndarray  # of its row
    design: Design


@dataclass(frozen=True, kw_only=True, eq=False)
class Ratings:
    """Arrays with a value for each row of the frame. NaN is no value; a category is a position."""

    verdicts: Verdicts
    humans: tuple[Any, ...] = ()  # people's columns
    scales: Scales
    threshold: float | None = None
    raw: np.ndarray  # the judge's values as the column has them, on `scales.judge`
    scale: Scale  # of `judge`, `human` and `raters`
    human: np.ndarray  # the consensus; all NaN if no column was named
    raters: dict[Any, np.ndarray]  # each person's labels, by column; `human` if there is no other
    labelled: np.ndarray
    rated: np.ndarray  # has labels that count: drawn by chance, held out, and no example
    left_out: tuple[str, ...] = ()  # the labels that do not count, and why
    weights: np.ndarray | None = None  # of the labelled rows; with no `human`, of the judged
    row_weights: np.ndarray | None = None  # if the frame is itself a sample
    clusters: np.ndarray | None = None  # whole numbers from 0
    notes: tuple[str, ...] = ()
    alone: bool = False  # whether `raw` is people's, whose votes on a row count in parts
    problem: str = ""  # why a lenient reading lacks the labels, or the verdicts too

    @property
    def layout(self) -> Layout:
        return self.verdicts.layout

    @property
    def frame(self) -> pd.DataFrame:
        return self.layout.df

    @cached_property
    def labels(self) -> Labels | None:
        return self.layout.labels(self.humans[0]) if self.humans else None

    @property
    def recorded(self) -> bool:
        """Whether the frame says how these labels were drawn."""
        return self.labels is not None and self.labels.sampling is not None

    def sampled_as(self, *words: str) -> np.ndarray:
        """The rows whose entry of `SAMPLING` is one of these; none, if that is not recorded."""
        if self.labels is None or self.labels.sampling is None:
            return np.zeros(len(self.raw), bool)
        return np.isin(self.labels.sampling, words)

    @cached_property
    def passed(self) -> np.ndarray:
        """1 for a verdict that passes and 0 for one that fails. Categories do neither."""
        if self.scales.judge.categories:
            return np.full(len(self.raw), np.nan)
        if self.alone and self.scale.binary:
            return self.raw
        return read_passes(self.verdicts, self.raw, self.scales.judge, self.threshold)

    @cached_property
    def has_mark(self) -> bool:
        """Whether anything says what passes. Another tool's mark on a graded scale is unknown."""
        recorded = self.verdicts.specs or self.verdicts.companion("passed")
        return not self.scales.judge.categories and bool(recorded or self.scale.binary)

    @cached_property
    def lowest_pass(self) -> float | None:
        """The pass mark on a graded scale, if one mark says which rows pass."""
        scale, marks = self.scales.judge, read_marks(self.verdicts, self.threshold)[self.judged]
        if not (scale.graded and self.has_mark and len(marks)):
            return None
        alone = np.array_equal(cut(scale.normalise(self.raw), marks[0]), self.passed, True)
        return scale.low + marks[0] * scale.span if alone and not np.ptp(marks) else None

    @property
    def judge(self) -> np.ndarray:
        """The verdicts on `scale`. For pass or fail these are passes, never probabilities."""
        return self.passed if self.scale.binary else self.raw

    @cached_property
    def is_cut(self) -> bool:
        """Whether a mark made `judge` out of finer values."""
        same = self.scale == self.scales.judge
        return not (same and np.array_equal(self.judge, self.raw, equal_nan=True))

    @cached_property
    def marks(self) -> np.ndarray:
        """The mark on which each row's `judge` depends, or NaN."""
        depends = self.judged & (self.is_cut or self.verdicts.what == "passed")
        return np.where(depends, as_compared(read_marks(self.verdicts, self.threshold)), np.nan)

    @property
    def cut_note(self) -> str:
        """A sentence that names the cut, if there is one."""
        if not (self.is_cut and self.judged.any()):
            return ""
        scale, spec = self.scales.judge, self.verdicts.spec
        marks = np.unique(read_marks(self.verdicts, self.threshold)[self.judged])
        cuts = " or ".join(f"{scale.low + mark * scale.span:.4g}" for mark in marks)
        note = f"A verdict passes at {cuts} or more on {UNIT if scale.binary else scale}"
        if self.threshold is not None and self.verdicts.is_list:
            return f"{note}, if each required criterion reaches that too."
        if self.threshold is not None or (spec and len(spec.parts) < 2) or self.verdicts.part:
            return f"{note}."
        if column := self.verdicts.companion("passed"):
            mark = f", at a threshold of {marks[0]:g}" if spec else ""
            return f"A verdict passes as column {column!r} has it{mark}."
        return f"{note}." if spec else f"{note}; threshold= sets another cut."

    @cached_property
    def judged(self) -> np.ndarray:
        return ~np.isnan(self.raw)

    @property
    def unrecorded(self) -> np.ndarray:
        """The labels with no record of their draw, beside others with one, as after a concat."""
        return self.labelled & self.sampled_as("")

    @cached_property
    def unanswered(self) -> np.ndarray:
        """The rows that were drawn, but skipped, or labelled by others or on other criteria."""
        return self.sampled_as(*DRAWN, "skipped") & ~self.labelled

    @cached_property
    def partly_rated(self) -> np.ndarray:
        """The rows with no label here, though people answered some of the other criteria."""
        found = np.zeros(len(self.raw), bool)
        if (labels := self.labels) and set(labels.parts) <= set(labels.criteria):
            for column in filter(None, map(labels.of_criterion, labels.criteria)):
                found |= self.layout.cells(column).notna().to_numpy()
        return found & ~self.labelled & ~self.unanswered

    @cached_property
    def outside(self) -> int:
        """How many rows had no chance of a label, and so are not spoken for."""
        if self.labels and not self.recorded:
            added = self.labels.added_later
            own, usual = (self.labelled[rows].sum() / (rows.sum() or 1) for rows in (added, ~added))
            # They had a chance if they brought labels of their own, at half the usual rate.
            return 0 if own and own >= usual / 2 else int(added.sum())
        # After a concat, a blank is a part with no labels, unless it has some from a table.
        words = ["outside"] if self.unrecorded.any() else ["outside", ""]
        return int((self.sampled_as(*words) & ~self.rated).sum())

    @property
    def unquotable(self) -> np.ndarray:
        """The rows that these labels, or any others in the frame, hold out."""
        return self.layout.held_out(self.humans) | self.layout.held_out()

    @property
    def both(self) -> np.ndarray:
        """The rows that have a verdict and a label that counts."""
        return self.rated & self.judged

    @property
    def tuned(self) -> np.ndarray:
        """The rows that are left out for having tuned the rubric. Their verdicts are too good."""
        return read_tuned(self.verdicts) & ~self.rated

    def require_both(self) -> None:
        """Stop, with the cause, unless a row has a verdict and a label that counts."""
        if not self.rated.any() and self.left_out:
            raise NotEnoughData(
                f"No label can be used. {' '.join(self.left_out)} Label other rows."
            )
        columns = f"{self.verdicts.column!r} and a label in {quote(self.humans)}"
        require(self.both, f"both a verdict in {columns}")

    def confidence(self) -> np.ndarray:
        """The judge's confidence in each verdict; NaN where it gave none."""
        name = self.verdicts.companion("confidence")
        return read_values(self.layout.cells(name), UNIT) if name else self.raw * np.nan

    @cached_property
    def votes(self) -> np.ndarray:
        """The labels, with a column for each rater. Where they differ from it, `human` decides."""
        votes = np.column_stack([*self.raters.values()] or [self.human])
        overruled = overrules(self.human, votes, self.scale)
        votes[overruled] = self.human[overruled, None]
        return votes

    def sides(self, rows: np.ndarray, level: float = LEVEL) -> Sides:
        """The marked rows that have a label, for a table of the judge against people."""
        return self._spread(rows, *self.scale.sides(self.votes[rows]), level)

    def parts(self, rows: np.ndarray) -> Sides:
        """The marked rows as a pass and a fail, each by the share of its raters who said so."""
        shares = np.column_stack([1 - self.human[rows], self.human[rows]])
        own, human = np.nonzero(shares > 0)
        return self._spread(rows, own, human, shares[own, human], LEVEL)

    def _spread(
        self, rows: np.ndarray, own: np.ndarray, human: np.ndarray, share: np.ndarray, level: float
    ) -> Sides:
        positions = np.flatnonzero(rows)[own]
        design = self.design(level)[positions]
        if (share < 1).any():  # a row's sides are one observation
            clusters = own if design.clusters is None else design.clusters
            design = Design(design.scaled(len(own)) * share, clusters, level)
        return Sides(positions, human, share, design)

    @cached_property
    def gaps(self) -> np.ndarray:
        """How far the judge is from people, as a share of the scale; NaN unless both rated."""
        sides = self.sides(self.judged)
        gaps = np.abs(self.judge[sides.rows] - sides.human)
        unordered = self.scale.categories and self.scale != PAIR
        gaps = np.sign(gaps) if unordered else gaps / self.scale.span
        found = np.bincount(sides.rows, gaps * sides.share, len(self.raw)).round(9)
        return np.where(np.bincount(sides.rows, minlength=len(found)), found, np.nan)

    @cached_property
    def disagrees(self) -> np.ndarray:
        """Where the judge misses people's level, or one side of their split."""
        sides = self.sides(self.judged)
        missed = ~self.scale.agrees(self.judge[sides.rows], sides.human)
        return np.bincount(sides.rows[missed], minlength=len(self.raw)) > 0

    def at_extreme(self, rows: np.ndarray, *, wrong: bool = True) -> Ratings:
        """With these rows' verdicts as far from people's as can be, or else the same as theirs."""
        people, scale = self.scale.normalise(np.nan_to_num(self.human)), self.scales.judge
        extreme = scale.low + scale.span * (people <= 0.5 if wrong else people)
        return replace(self, raw=np.where(rows, extreme.round(9), self.raw))

    def design(self, level: float = LEVEL) -> Design:
        return Design(self.weights, self.clusters, level)

    def scores(self, category: int | None = None) -> Scores:
        """Verdicts and any labels as numbers: a pair's points for `b`, or being in `category`."""
        scale, judge, human = self.scale, self.judge, self.human
        if category is not None:
            sides = self.sides(self.judged if self.alone else self.rated)
            human = np.bincount(sides.rows, sides.share * (sides.human == category), len(judge))
            scale, judge = (
                BINARY,
                np.where(self.judged, human if self.alone else judge == category, np.nan),
            )
        elif scale == PAIR:
            scale, judge, human = UNIT, PAIR.normalise(judge), PAIR.normalise(human)
        own = complete(self.weights, len(judge))
        failed = self.verdicts.failed
        scores = Scores(
            scale=scale, judge=judge, failed=failed, weights=own, clusters=self.clusters
        )
        if not self.humans:
            return scores
        # Where every row has a label, the labels' weights can only be the rows' own.
        rows = own if self.rated[self.judged].all() else complete(self.row_weights, len(judge))
        human = np.where(self.rated, human, np.nan)
        return replace(scores, human=human, label_weights=own, weights=rows, tuned=self.tuned)


def overrules(agreed: np.ndarray, votes: np.ndarray, scale: Scale) -> np.ndarray:
    """The rows in which the raters' `votes` do not account for `agreed`."""
    return ~np.isnan(agreed) & ~np.isclose(scale.consensus(votes), agreed, atol=ROUNDING)


def complete(weights: np.ndarray | None, count: int) -> np.ndarray:
    """Only rows that count must have a weight. A failed row may come to count as an average one."""
    if weights is None:
        return np.ones(count)
    given = np.isfinite(weights) & (weights > 0)
    return np.where(given, weights, weights[given].mean() if given.any() else 1)
