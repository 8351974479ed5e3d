"""The one reader of a frame's verdicts, labels, weights and clusters."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from judgekit.arguments import NotEnoughData, names, require_shares
from judgekit.frames.asked import other_words, require_same_question
from judgekit.frames.counting import that_count, with_weights
from judgekit.frames.groups import cluster_notes, read_clusters, read_duel_rows
from judgekit.frames.layout import Labels, Layout, Verdicts
from judgekit.frames.passing import cut_grades, require_known_rule
from judgekit.frames.pooling import describe_judge, require_one_judge, require_one_mark
from judgekit.frames.ratings import Ratings, overrules
from judgekit.frames.repeats import read_copies
from judgekit.frames.representative import require_drawn
from judgekit.frames.scales import Ends, ScaleLike, Scales, find_scales, refuse_lost_categories
from judgekit.frames.texts import require_current
from judgekit.frames.values import read_values
from judgekit.scale import BINARY, UNIT, Scale
from judgekit.wording import quote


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
        require_current(verdicts)
        if not self.mixed:
            require_one_judge(verdicts)
        if self.as_drawn and verdicts.as_labels and not names(human):
            return self._labels_alone(verdicts)
        data = self._checked(verdicts, names(human))
        if not self.mixed:
            require_one_mark([data.marks])
        return self._with_design(data)

    def leniently(self, layout: Layout, judge: Any = None, human: Any = None) -> Ratings:
        """What can be read, for showing; `problem` says why the rest could not be."""
        verdicts, problem = layout.verdicts(judge), ""
        for humans in [names(human), []]:
            try:
                return replace(self._checked(verdicts, humans), problem=problem)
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

    def as_people(self, verdicts: Verdicts) -> Ratings:
        """A column of labels, read as it would be beside a judge."""
        return self.settled(verdicts.layout, [verdicts.column])._values(verdicts, [verdicts.column])

    def _scales(self, layout: Layout, judges: Sequence[Verdicts], humans: Sequence[Any]) -> Scales:
        if isinstance(self.scale, Scales):
            return self.scale
        labels = [layout.labels(layout.labels(name).answering(judges[0])) for name in humans]
        cut, behind = self.threshold is not None, [each.scores for each in judges if each.scores]
        try:
            if labels and len(behind) == len(judges) and self.scale is None and not cut:
                with suppress(ValueError):  # unless people graded on the scale of the scores
                    return Scales(BINARY, find_scales(behind, labels).labels)
            return find_scales(judges, labels, self.scale, self.ends, cut=cut)
        except ValueError:
            for each in labels if len(judges) == 1 else ():  # a likelier cause
                require_same_question(judges[0], each)
            raise

    def _labels_alone(self, verdicts: Verdicts) -> Ratings:
        """People's labels in the judge's place. They count and weigh as they do beside a judge."""
        data = self._with_design(self.as_people(verdicts))
        if not data.labelled.all():
            require_drawn(data)
        # Raters who split on categories have no consensus, but the row still counts.
        answer = np.where(np.isnan(data.human), np.fmin.reduce(data.votes, axis=1), data.human)
        nothing = np.zeros(len(data.raw), bool)
        return replace(
            data,
            humans=(),
            scales=Scales(data.scale, data.scale),
            threshold=None,
            raw=np.where(data.rated, answer, np.nan),
            alone=True,
            labelled=nothing,
            rated=nothing,
            notes=tuple(note for note in data.notes if note != describe_judge(None)),
        )

    def _checked(self, verdicts: Verdicts, humans: list[Any]) -> Ratings:
        """The values, unless the labels are known to answer something else."""
        layout = verdicts.layout
        humans = [layout.labels(name).answering(verdicts) for name in humans]
        if verdicts.column in humans or len(set(humans)) < len(humans):
            raise ValueError(f"A column is named twice among {[verdicts.column, *humans]}.")
        for name in humans:
            require_same_question(verdicts, layout.labels(name))
        return self._values(verdicts, humans)

    def _values(self, verdicts: Verdicts, humans: list[Any]) -> Ratings:
        layout = verdicts.layout
        scales = self._scales(layout, [verdicts], humans)
        scale, raw = scales.labels, read_values(verdicts.cells, scales.judge)
        raters = {name: read_values(layout.verdicts(name).cells, scale) for name in humans}
        agreed = scale.consensus(np.column_stack([*raters.values()] or [raw * np.nan]))
        notes = [describe_judge(verdicts.spec)]
        labels = layout.labels(humans[0]) if humans else None
        each = list(labels.raters(verdicts.spec).values()) if labels and len(humans) == 1 else []
        if any(layout.cells(name).notna().any() for name in each):
            if behind := _raters_behind(layout, each, agreed, scale):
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
        if scale.graded and (self.threshold is not None or scales.judge.binary):
            graded = _whose_rule(verdicts)
            if labels and self.threshold is None:
                require_known_rule(graded, labels, raw)
                notes.append("People's grades pass by the marks that the judge's had to reach.")
            if labels:
                agreed, raters = self._as_passes(graded, labels, agreed, raters, scale)
            scale = BINARY
        notes += other_words(verdicts, labels) if labels else []
        data = Ratings(
            verdicts=verdicts,
            humans=tuple(humans),
            scales=scales,
            threshold=self.threshold,
            raw=raw,
            scale=scale,
            human=agreed,
            raters=raters,
            labelled=labelled,
            rated=labelled,
            notes=tuple(notes),
        )
        return that_count(data, blind=self.blind, tuning=self.tuning)

    def _as_passes(
        self,
        verdicts: Verdicts,
        labels: Labels,
        agreed: np.ndarray,
        raters: dict[Any, np.ndarray],
        scale: Scale,
    ) -> tuple[np.ndarray, dict[Any, np.ndarray]]:
        """Graded labels as passes: their consensus, and each rater's."""

        def passes(whose: Labels, values: np.ndarray) -> np.ndarray:
            return cut_grades(verdicts, whose, scale.normalise(values), self.threshold)

        each = {name: passes(verdicts.layout.labels(name), own) for name, own in raters.items()}
        votes = np.column_stack(list(each.values()))
        overruled = overrules(agreed, np.column_stack(list(raters.values())), scale)
        return np.where(overruled, passes(labels, agreed), BINARY.consensus(votes)), each

    def _with_design(self, data: Ratings) -> Ratings:
        notes = [data.cut_note] if data.cut_note else []
        counted = data.rated if data.humans else data.judged
        clusters = read_clusters(data.layout, self.cluster)
        if clusters is not None:
            notes.append(f"Rows with the same {self.cluster!r} count as related.")
        if clusters is None and (clusters := read_duel_rows(data.verdicts, counted)) is not None:
            notes.append("Duels on one prompt count as related.")
        if clusters is None and not self.mixed and (clusters := read_copies(data)) is not None:
            notes.append("Copies of one labelled row count as related.")
        if clusters is not None:
            notes += cluster_notes(clusters[counted])
        data = replace(data, clusters=clusters, notes=(*data.notes, *notes))
        return with_weights(data, self.weights)


def _whose_rule(verdicts: Verdicts) -> Verdicts:
    """The scores that say how grades pass. Labels by themselves go by any list that they answer."""
    layout = verdicts.layout
    lists = (each for each in layout.judged if each.is_list) if verdicts.as_labels else ()
    answered = (each for each in lists if verdicts.column in layout.labels_for(each))
    return next(answered, verdicts.scores or verdicts)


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
