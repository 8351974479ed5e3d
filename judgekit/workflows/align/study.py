"""A judge, its labelled rows, and the means to judge them again with another rubric."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import NotEnoughData, names
from judgekit.criteria.check import Check
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Rubric
from judgekit.frames.groups import read_clusters
from judgekit.frames.layout import Layout, Verdicts, column_name
from judgekit.frames.passing import PassRule, read_passes
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.spec import ROLES, SPLITS
from judgekit.frames.texts import case_ids
from judgekit.frames.values import as_column, read_values
from judgekit.judges.model import ModelLike
from judgekit.run.api import pairwise_job, score_job
from judgekit.run.job import Job
from judgekit.run.settings import Settings
from judgekit.workflows.align.split import Split, split_rows

MIN_LABELS = 10  # on each side of the split


@dataclass(frozen=True, eq=False)
class Study:
    run: Verdicts  # the overall column
    rubric: Rubric
    targets: list[Ratings]  # the columns that people have labelled too
    split: Split
    cluster: Hashable | None
    model: ModelLike
    settings: Settings

    @property
    def name(self) -> str:
        """Of the columns that hold a rewritten rubric's verdicts."""
        name = column_name(self.run.stem, "aligned")
        while any(str(column).startswith(name) for column in self.run.layout.df):
            name += "_again"
        return name

    def frame(self, rows: np.ndarray) -> pd.DataFrame:
        """These rows, with the side of the split that each is on."""
        layout = self.run.layout
        frame, labels = layout.df.iloc[rows].copy(), layout.labels(self.targets[0].humans[0])
        name = labels.companion("split") or column_name(labels.stem, "split") + labels.suffix
        frame[name] = as_column(np.isin(rows, self.split.held).astype(float), SPLITS)
        return frame

    def job(self, rubric: Rubric, rows: np.ndarray) -> Job:
        """Judging these rows as the frame's were judged, but for the rubric."""
        frame, spec = self.frame(rows), self.run.specs[0]
        columns: dict[str, Any] = dict.fromkeys(("input", "context", "expected"), False)
        columns |= {role: name for role, name in self.run.roles[0].items() if role in ROLES}
        for role, texts in self.run.take(rows).texts.items():
            if len({own.get(role) for own in self.run.roles}) > 1:  # after a concat
                columns[role] = column_name(self.name, role)
                frame[columns[role]] = texts.array
        build: Any = score_job if spec.kind == "score" else pairwise_job
        options = {"name": self.name, "model": self.model, "samples": spec.samples}
        return build(frame, criteria=rubric, settings=self.settings, **options, **columns)

    def read(self, frame: pd.DataFrame, *, rewritten: bool = False) -> list[Ratings]:
        """Each target in a frame of some of the rows, under the original rubric or a new one."""
        layout, found = Layout(frame), []
        clusters = read_clusters(layout, self.cluster)
        twins, distinct = pd.factorize(case_ids(layout.verdicts(self.run.column).texts))
        if clusters is None and len(distinct) < len(twins):
            clusters = twins  # identical rows share a call, so they are one observation
        for data in self.targets:
            new = column_name(self.name, parts=filter(None, [data.verdicts.part]))
            column = new if rewritten else data.verdicts.column
            own = Reader(data.scales).read(layout, column, data.humans)
            found.append(replace(own, clusters=clusters))
        return found


def as_judged(rubric: Rubric, run: Verdicts) -> Rubric:
    """The rubric with what the call added to it, so that it alone passes the rows that passed."""
    spec = run.specs[0]
    if spec.threshold is None:  # pairs and categories
        return rubric
    # The call's `threshold` overrides the rubric's and those of its criteria.
    marks = {part.name: part.mark for part in spec.parts if part.mark is not None}
    criteria = [
        c.replace(threshold=marks[c.name]) if c.threshold is not None and c.name in marks else c
        for c in rubric.criteria
    ]
    rubric = replace(rubric, criteria=tuple(criteria))
    voted = spec.samples > 1 or " + " in spec.model
    rule = PassRule.of(rubric, rubric, None, voted=voted)
    if rule.mark != spec.threshold:
        rubric = replace(rubric, threshold=spec.threshold)
        rule = PassRule.of(rubric, rubric, None, voted=voted)
    if len(criteria) == 1 or not all(c.name in run.parts for c in criteria):
        return rubric
    # A spec of format 1 does not say whether the criteria came as a list, but the passes do.
    values = {c.name: read_values(run.parts[c.name].cells, c.scale) for c in criteria}
    overall = read_values(run.cells, rubric.scale)
    differs = read_passes(run, overall, rubric.scale) == ~rule.passed(values, overall)
    return replace(rubric, require="all") if differs.any() else rubric


def criteria_behind(verdicts: Verdicts, rubric: Rubric) -> list[Criterion]:
    """Those that decide this column, and that rules can change."""
    asked = (c for c in rubric.criteria if not isinstance(c, Check))
    return [c for c in asked if verdicts.part in ("", c.name)]


def find_targets(
    verdicts: Verdicts, run: Verdicts, human: Any, rubric: Rubric, cluster: Hashable | None
) -> tuple[list[Ratings], Split]:
    """Each criterion that has enough labels of its own, or else the column as a whole."""
    layout, reader = verdicts.layout, Reader(cluster=cluster)
    if not (asked := criteria_behind(verdicts, rubric)):
        raise ValueError(
            f"Column {verdicts.column!r} is a check's or one member's, and has no criterion of its "
            "own to rewrite."
        )
    parts = [run.parts[c.name] for c in asked if c.name in run.parts and not verdicts.part]
    labelled = [(part, layout.labels_for(part, names(human))) for part in parts]
    targets = [reader.read(layout, part.column, own) for part, own in labelled if own]
    if not targets:
        targets = [reader.read(layout, verdicts.column, layout.humans(verdicts.column, human))]

    split = split_rows(targets, cluster)
    problems = [_problem(target, split) for target in targets]
    if all(problems):
        raise NotEnoughData(" ".join([problems[0], *split.notes]))
    kept = [target for target, problem in zip(targets, problems, strict=True) if not problem]
    return kept, split._replace(notes=[*split.notes, *filter(None, problems)])


def _problem(data: Ratings, split: Split) -> str:
    sides = data.sides(data.judged)
    tuning, held = (np.isin(rows, sides.rows).sum() for rows in (split.tuning, split.held))
    if min(tuning, held) < MIN_LABELS:
        return (
            f"Too few labels to align {data.verdicts.column!r}: {tuning} to tune on, and {held} "
            f"drawn at random to test on. It takes {MIN_LABELS} of each, and about 100 of each to "
            "show a gain. Label more rows."
        )
    if not np.ptp(data.scale.nearest(sides.human[np.isin(sides.rows, split.held)])):
        return (
            f"People gave every held-out row the same label for {data.verdicts.column!r}, so no "
            "gain could show. Label more rows."
        )
    return ""
