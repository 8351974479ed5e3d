"""A frame's verdicts, labels, weights and clusters as arrays: the one reader of them all."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from judgekit.arguments import NotEnoughData, names, require, require_shares
from judgekit.frames.asked import other_words
from judgekit.frames.groups import cluster_notes, read_clusters, read_duel_rows, read_weights
from judgekit.frames.layout import Labels, Layout, Verdicts
from judgekit.frames.passing import as_compared, cut, misses_required, read_marks, read_passes
from judgekit.frames.pooling import describe_judge, require_one_judge, require_one_mark
from judgekit.frames.scales import Ends, ScaleLike, Scales, find_scales, refuse_lost_categories
from judgekit.frames.spec import DRAWN
from judgekit.frames.texts import read_examples, read_tuned
from judgekit.frames.values import read_values
from judgekit.scale import BINARY, PAIR, UNIT, Scale
from judgekit.stats.design import LEVEL, Design
from judgekit.stats.scores import Scores
from judgekit.wording import plural, quote

NOT_DRAWN = "from outside the blind random draw"
NONE_DRAWN = "No label was drawn at random, so the figures describe these rows only."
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
    problem: str = ""  # why a lenient reading lacks the labels, or the verdicts too

    @property
    def layout(self) -> Layout:
        return self.verdicts.layout

    @property
    def frame(self) -> pd.DataFrame:
        return self.layout.df

    @property
    def labels(self) -> Labels | None:
        return self.layout.labels(self.humans[0]) if self.humans else None

    @cached_property
    def passed(self) -> np.ndarray:
        """1 for a verdict that passes and 0 for one that fails. Categories do neither."""
        if self.scales.judge.categories:
            return np.full(len(self.raw), np.nan)
        passed = read_passes(self.verdicts, self.raw, self.scales.judge, self.threshold)
        if self.threshold is None or not self._cuts_each:
            return passed
        return passed * ~misses_required(self.verdicts, self.threshold)

    @property
    def _cuts_each(self) -> bool:
        """Whether `threshold` is for a list's members too. Beside people's mean it cuts means."""
        listed = any(spec.required for spec in self.verdicts.specs) and self.verdicts.parts
        means = self.humans and self.scales.labels.graded
        return bool(listed and self.scales.judge.graded and not means)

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
        if self.threshold is not None and self._cuts_each:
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
        if self.labels is None or (sampling := self.labels.sampling) is None:
            return np.zeros(len(self.raw), bool)
        return self.labelled & (sampling == "")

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
        return _votes(self.human, self.raters, self.scale)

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
            sides = self.sides(self.rated)
            human = np.bincount(sides.rows, sides.share * (sides.human == category), len(judge))
            scale, judge = BINARY, np.where(self.judged, judge == category, np.nan)
        elif scale == PAIR:
            scale, judge, human = UNIT, PAIR.normalise(judge), PAIR.normalise(human)
        own = _complete(self.weights, len(judge))
        failed = self.verdicts.failed
        scores = Scores(
            scale=scale, judge=judge, failed=failed, weights=own, clusters=self.clusters
        )
        if not self.humans:
            return scores
        # Where every row has a label, the labels' weights can only be the rows' own.
        rows = own if self.rated[self.judged].all() else _complete(self.row_weights, len(judge))
        human = np.where(self.rated, human, np.nan)
        return replace(scores, human=human, label_weights=own, weights=rows, tuned=self.tuned)


@dataclass(frozen=True)
class Reader:
    """How a call reads its columns. It refuses what an analysis cannot use."""

    scale: ScaleLike | Scales | None = None
    threshold: float | None = None  # in place of the recorded mark; it cuts graded labels too
    cluster: Hashable | None = None
    weights: Hashable | None = None
    ends: Ends = "seen"
    mixed: bool = False  # whether a column may hold the verdicts of several judges
    tuning: bool = False  # whether the labels that tuned an aligned rubric count
    blind: bool = False  # whether picked and corrected labels are left out, even if all are so
    as_drawn: bool = True  # whether labels in the judge's place go by the record of their draw

    def settled(self, layout: Layout, judges: Sequence[Any], human: Any = None) -> Reader:
        """A reader with one scale for all slices, unless the specs give each slice its own."""
        columns = [layout.verdicts(name) for name in judges]
        if self.scale is None and any(len(each.scales) > 1 for each in columns):
            return self
        return replace(self, scale=self._scales(layout, columns, names(human)))

    def read(self, layout: Layout, judge: Any = None, human: Any = None) -> Ratings:
        """Read a judge's column, and any of people's."""
        verdicts = layout.verdicts(judge)
        if not self.mixed:
            require_one_judge(verdicts)
        data = self._values(verdicts, names(human))
        if not self.mixed:
            require_one_mark([data.marks])
        if self.as_drawn and not data.humans and (own := verdicts.as_labels):
            data, weights = _as_drawn(data, own)
            return self._with_design(data, weights if self.weights is None else self.weights)
        return self._with_design(data, self.weights)

    def leniently(self, layout: Layout, judge: Any = None, human: Any = None) -> Ratings:
        """What can be read, for showing; `problem` says why the rest could not be."""
        verdicts, problem = layout.verdicts(judge), ""
        for humans in [names(human), []]:
            try:
                return replace(self._values(verdicts, humans), problem=problem)
            except ValueError as error:
                problem = problem if isinstance(error, NotEnoughData) else str(error)
        blank, none = np.full(len(layout), np.nan), np.zeros(len(layout), bool)
        return Ratings(
            verdicts=verdicts,
            scales=Scales(UNIT, UNIT),
            raw=blank,
            scale=UNIT,
            human=blank,
            raters={},
            labelled=none,
            rated=none,
            problem=problem,
        )

    def _scales(self, layout: Layout, judges: Sequence[Verdicts], humans: Sequence[Any]) -> Scales:
        if isinstance(self.scale, Scales):
            return self.scale
        labels = [layout.labels(layout.labels(name).answering(judges[0])) for name in humans]
        return find_scales(judges, labels, self.scale, self.ends, cut=self.threshold is not None)

    def _values(self, verdicts: Verdicts, humans: list[Any]) -> Ratings:
        layout = verdicts.layout
        humans = [layout.labels(name).answering(verdicts) for name in humans]
        if verdicts.column in humans or len(set(humans)) < len(humans):
            raise ValueError(f"A column is named twice among {[verdicts.column, *humans]}.")
        if other := [name for name in humans if layout.labels(name).of_other_texts(verdicts)]:
            raise ValueError(
                f"The labels in {other[0]!r} are of other texts than the verdicts in "
                f"{verdicts.column!r}, or of a pair's sides the other way round. Join them "
                f"again, or label these with label(path, judge={verdicts.column!r}). If the texts "
                f"were only tidied, drop the column {layout.labels(other[0]).companion('seen')!r}."
            )
        if other := [name for name in humans if layout.labels(name).sums_up_otherwise(verdicts)]:
            raise ValueError(
                f"{other[0]!r} sums up other criteria than {verdicts.column!r} does, or by other "
                "weights. Name one criterion's columns. If people answered them all, call "
                "`with_labels` again on a frame with these verdicts alone."
            )
        scales = self._scales(layout, [verdicts], humans)
        scale, raw = scales.labels, read_values(verdicts.cells, scales.judge)
        raters = {name: read_values(layout.verdicts(name).cells, scale) for name in humans}
        agreed = scale.consensus(np.column_stack([*raters.values()] or [raw * np.nan]))
        notes = [describe_judge(verdicts.spec)]
        labels = layout.labels(humans[0]) if humans else None
        if labels and len(humans) == 1 and (each := labels.raters(verdicts.spec).values()):
            if behind := _raters_behind(layout, list(each), agreed, scale):
                raters = behind
            else:
                notes.append(
                    f"{humans[0]!r} is not the consensus of {quote(each)}: they are not used."
                )
        votes = np.column_stack([agreed, *raters.values()])
        # With no consensus, a row has a label only if its raters split; else it was blanked.
        split = np.isnan(scale.consensus(votes)) & ~np.isnan(votes).all(axis=1)
        labelled = ~np.isnan(agreed) | split
        refuse_lost_categories(verdicts, labels, scales, labelled)
        if self.threshold is not None:
            require_shares(threshold=self.threshold)
            if scale.categories:
                raise ValueError(f"`threshold` needs ordered scores, but these are {scale}.")
            if not scale.binary:
                votes = scale.normalise(_votes(agreed, raters, scale))
                agreed = BINARY.consensus(cut(votes, self.threshold))
                raters = {k: cut(scale.normalise(v), self.threshold) for k, v in raters.items()}
        notes += other_words(verdicts, labels) if labels else []
        data = Ratings(
            verdicts=verdicts,
            humans=tuple(humans),
            scales=scales,
            threshold=self.threshold,
            raw=raw,
            scale=scale if self.threshold is None else BINARY,
            human=agreed,
            raters=raters,
            labelled=labelled,
            rated=labelled,
            notes=tuple(notes),
        )
        return _that_count(data, self)

    def _with_design(self, data: Ratings, name: Hashable | None) -> Ratings:
        """With clusters, and the weights in the column `name`, or else the recorded ones."""
        layout, labels = data.layout, data.labels
        sampled = layout.sample_column("weight", data.verdicts.suffix)
        counted, nowhere = data.rated if labels else data.judged, np.zeros(len(layout), bool)
        row_weights, unrecorded = read_weights(layout, sampled, nowhere), nowhere
        if name is None:
            name = (labels and labels.companion("weight")) or sampled
            if labels and name != sampled:
                name, unrecorded = _label_weights(data, labels, sampled), data.unrecorded
        weights = read_weights(layout, name, counted & ~unrecorded)
        if labels and weights is not None and unrecorded.any():
            rows = _complete(row_weights, len(layout))
            share = rows[unrecorded].sum() / rows[labels.sampling == ""].sum()
            weights = np.where(unrecorded, rows / share, weights)
        clusters = read_clusters(layout, self.cluster)
        notes = [*data.notes, *filter(None, [data.cut_note])]
        if clusters is None and (clusters := read_duel_rows(data.verdicts, counted)) is not None:
            notes.append("Duels on one prompt count as related.")
        if weights is not None and len(np.unique(weights[counted])) > 1:
            notes.append(f"Rows are weighted by {name!r}.")
        if clusters is not None:
            notes += cluster_notes(clusters[counted])
        return replace(
            data, weights=weights, row_weights=row_weights, clusters=clusters, notes=tuple(notes)
        )


def _as_drawn(data: Ratings, labels: Labels) -> tuple[Ratings, str | None]:
    """Labels that are analysed by themselves: the random ones, and the column of their weights."""
    if labels.sampling is None:
        return replace(data, notes=()), None
    if not (drawn := np.isin(labels.sampling, DRAWN))[data.judged].any():
        return replace(data, notes=(NONE_DRAWN,)), None
    notes = []
    if count := int((data.judged & ~drawn).sum()):
        notes.append(f"Left out: {plural(count, 'label')} {NOT_DRAWN}.")
    if count := int((labels.sampling == "outside").sum()):
        notes.append(f"The figures do not cover {plural(count, 'row')} with no chance of a label.")
    data = replace(data, raw=np.where(drawn, data.raw, np.nan), notes=tuple(notes))
    return data, labels.companion("weight")


def _label_weights(data: Ratings, labels: Labels, sampled: str | None) -> str | None:
    """The column that weighs these labels: their own, unless it is for none of them."""
    own = labels.companion("weight")
    if labels.sampling is not None:  # picked labels have none
        return own if np.isin(labels.sampling[data.rated], DRAWN).any() else None
    # A table's labels have a blank one in their slice of a concat.
    blank = labels.companion("sampling") and labels.layout.cells(own).isna().all()
    return sampled if blank else own


def _that_count(data: Ratings, reader: Reader) -> Ratings:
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

    if (sampling := labels.sampling) is not None:
        if count := int(data.unrecorded.sum()):
            notes.append(
                f"With no record of a draw, and taken as random: {plural(count, 'label')}."
            )
        if reader.blind:
            blind = (sampling == "random") | data.unrecorded
            keep(blind, "label", "picked by hand, or made in sight of the verdict")
        elif (drawn := pd.Index(sampling).isin(DRAWN) | data.unrecorded)[rated].any():
            keep(drawn, "label", NOT_DRAWN)
        else:
            notes.append(NONE_DRAWN)
    if labels.held_out[rated].any():
        keep(labels.held_out, "label", "for tuning, as only held-out labels count")
    elif labels.split is not None:
        notes.append("No label here was held out from tuning, so the judge may look too good.")
    if not reader.tuning:
        keep(~read_tuned(data.verdicts), "label", "that tuned the rubric")
    keep(~read_examples(data.verdicts, rated), "row", "shown to the judge as an example")
    if sampling is not None and (changed := int((sampling[rated] == "corrected").sum())):
        notes.append(
            f"{plural(changed, 'label')} changed in sight of the verdict, which flatters the judge."
        )
    notes = [*data.notes, *left_out, *notes]
    return replace(data, rated=rated, left_out=tuple(left_out), notes=tuple(notes))


def _votes(agreed: np.ndarray, raters: dict[Any, np.ndarray], scale: Scale) -> np.ndarray:
    """A column for each rater, with `agreed` for all in a row that they do not account for."""
    votes = np.column_stack([*raters.values()] or [agreed])
    overruled = ~np.isnan(agreed) & ~np.isclose(scale.consensus(votes), agreed, atol=ROUNDING)
    votes[overruled] = agreed[overruled, None]
    return votes


def _raters_behind(
    layout: Layout, columns: list[Hashable], agreed: np.ndarray, scale: Scale
) -> dict[Any, np.ndarray]:
    """People's columns, if `agreed` sums them up. By name alone they could be other questions."""
    try:
        raters = {name: read_values(layout.cells(name), scale) for name in columns}
    except ValueError:
        return {}
    gaps = np.abs(scale.consensus(np.column_stack(list(raters.values()))) - agreed)
    gaps = gaps[~np.isnan(gaps)]
    near = 0.125 * scale.span if scale.continuous else 0.5
    return raters if not len(gaps) or np.mean(gaps <= near) >= 0.9 else {}


def _complete(weights: np.ndarray | None, count: int) -> np.ndarray:
    """Only rows that count must have a weight. A failed row may come to count as an average one."""
    if weights is None:
        return np.ones(count)
    given = np.isfinite(weights) & (weights > 0)
    return np.where(given, weights, weights[given].mean() if given.any() else 1)
