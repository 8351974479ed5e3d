"""Whether a row passes. Judging, analyses, gates, widgets and the report all ask here.

A row passes if its value, on 0-1, reaches the mark that its own spec records.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from judgekit.criteria.rubric import Criteria, Rubric, share
from judgekit.frames.layout import Labels, Verdicts
from judgekit.frames.spec import Spec
from judgekit.frames.values import read_values
from judgekit.scale import BINARY, Scale

DEFAULT = 0.5
MAJORITY = 0.501  # the default for a vote on yes or no, so that an even split is no pass


def reaches(norm: Any, mark: Any) -> Any:
    """Whether a 0-1 score reaches a mark. Rounding keeps 0.7 from failing 0.7 by its last bit."""
    return np.round(norm, 9) >= np.round(mark, 9)


def cut(values: np.ndarray, mark: Any) -> np.ndarray:
    """1 where a value reaches the mark, 0 where it does not, and NaN where there is none."""
    return np.where(np.isnan(values), np.nan, reaches(values, mark))


class PassRule(NamedTuple):
    """What a call to `score` asks of a row: that it reach the mark of every one of `gates`."""

    gates: Sequence[tuple[Rubric, float]]
    mark: float | None  # of the overall score; None for categories
    marks: Mapping[str, float]  # of each criterion

    @classmethod
    def of(
        cls, criteria: Criteria, rubric: Rubric, threshold: float | None, *, voted: bool
    ) -> PassRule:
        """The mark is the call's `threshold`, else the rubric's, else its one criterion's."""
        if rubric.scale.categories and threshold is not None:
            raise ValueError("Categories have no order, so they take no `threshold`.")

        def mark(*given: float | None, binary: bool) -> float:
            default = MAJORITY if voted and binary else DEFAULT
            return next(each for each in (threshold, *given, default) if each is not None)

        def mark_of(member: Rubric) -> float:
            first, *others = member.criteria
            own = None if others else first.threshold
            return mark(member.threshold, own, binary=first.scale.binary and not others)

        members = list(_members(criteria, rubric))
        gates = [
            (member, mark_of(member))
            for member in members
            if not member.scale.categories or (member.criteria[0].points and member is not rubric)
        ]
        marks = {
            c.name: mark(c.threshold, member.threshold, binary=c.scale.binary)
            if len(member.criteria) > 1
            else mark_of(member)
            for member in members
            for c in member.criteria
        }
        # An unsupported or empty answer must not pass on the strength of what was retrieved for it.
        itemised = (c for member in members if member.itemised for c in member.criteria)
        binding = [c for c in itemised if c.threshold is not None]
        gates += [(Rubric([c.replace(weight=1)]), marks[c.name]) for c in binding]
        return cls(gates, None if rubric.scale.categories else mark_of(rubric), marks)

    @property
    def required(self) -> tuple[str, ...]:
        """The criteria that are a gate by themselves."""
        alone = (gate.criteria[0] for gate, _ in self.gates if len(gate.criteria) == 1)
        return tuple(dict.fromkeys(c.name for c in alone if not c.categories))

    def passed(self, values: Mapping[str, np.ndarray], overall: np.ndarray) -> np.ndarray:
        """Which rows pass, given each criterion's values by its name, and the overall score."""
        passed = np.ones(len(overall), bool)
        for rubric, mark in self.gates:
            own = rubric.overall(np.column_stack([values[c.name] for c in rubric.criteria]))
            own = overall if len(rubric.criteria) == len(values) else own
            by_points = rubric.scale.categories
            norm = share(rubric.criteria[0], own) if by_points else rubric.scale.normalise(own)
            passed &= reaches(norm, mark) | np.isnan(norm)
        return passed


def _members(criteria: Any, rubric: Rubric) -> Iterator[Rubric]:
    """Each item of a list as a rubric of its own, under the names that the whole gave it."""
    listed = isinstance(criteria, list | tuple) and len(criteria) > 1
    if not listed and rubric.require == "mean":
        yield rubric
        return
    named = iter(rubric.criteria)
    for item in criteria if listed else [rubric]:
        if not isinstance(item, Rubric):
            yield Rubric([next(named).replace(weight=1)])
        elif item.require == "mean":
            yield Rubric(islice(named, len(item.criteria)), threshold=item.threshold)
        else:
            for criterion in islice(named, len(item.criteria)):
                shared = item.threshold if criterion.threshold is None else None
                yield Rubric([criterion.replace(weight=1)], threshold=shared)


def read_marks(verdicts: Verdicts, threshold: float | None = None) -> np.ndarray:
    """Each row's mark: `threshold`, else that which applied to this column in the row's run."""
    marks = [*(_recorded(verdicts, spec) for spec in verdicts.specs), DEFAULT]
    return np.array(marks if threshold is None else [threshold] * len(marks))[verdicts.spec_of]


def as_compared(marks: np.ndarray) -> np.ndarray:
    """Marks as runs are pooled or compared by them: a majority is the default of a vote."""
    return np.where(marks == MAJORITY, DEFAULT, marks)


def _recorded(verdicts: Verdicts, spec: Spec) -> float:
    overall = DEFAULT if spec.threshold is None else spec.threshold
    if (part := verdicts.criterion(spec)) is None:
        return overall
    if part.mark is not None:
        return part.mark
    # A spec of format 1 has the call's threshold and the criterion's, but not which applied.
    if overall != DEFAULT:
        return overall
    if part.threshold is not None:
        return part.threshold
    voted = spec.samples > 1 or " + " in spec.model
    return MAJORITY if voted and part.scale == "binary" else DEFAULT


def read_passes(
    verdicts: Verdicts, values: np.ndarray, scale: Scale, threshold: float | None = None
) -> np.ndarray:
    """1 where the verdict in `values` passes, 0 where it fails, and NaN where there is none."""
    passed = reaches(scale.normalise(values), read_marks(verdicts, threshold))
    if verdicts.what == "passed":
        passed = values
    elif threshold is None and (column := verdicts.derived("passed")):
        # A list of criteria passes only if each does, which its mean cannot tell.
        written = read_values(column.cells, BINARY)
        alone = np.array([*(len(spec.parts) == 1 for spec in verdicts.specs), False])
        passed = np.where(np.isnan(written) | alone[verdicts.spec_of], passed, written)
    elif threshold is not None and verdicts.is_list:
        passed &= ~misses_required(verdicts, threshold)
    return np.where(np.isnan(values), np.nan, passed)


def _mark_of_mean(spec: Spec) -> float:
    """What a row's mean had to reach: nothing, if each of its criteria had to pass by itself."""
    if spec.required and len(spec.required) == len(spec.parts):
        return 0
    return DEFAULT if spec.threshold is None else spec.threshold


def rules_in_words(spec: Spec, threshold: float | None) -> Iterator[str]:
    """What a row had to meet, where some of its criteria had to pass by themselves."""
    for part in spec.required_parts:
        scale = Scale.parse(part.scale)
        least = scale.low + ((part.mark or 0) if threshold is None else threshold) * scale.span
        yield f"“{part.name}” " + ("passes" if scale.binary else f"reaches {least:.4g}")
    if _mark_of_mean(spec):
        yield "the rubric's mean reaches its mark"


def as_recorded(spec: Spec, mean: np.ndarray, parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """1 where people's labels, on 0-1, pass at the marks that the judge's verdicts had to reach."""
    passed = cut(mean, _mark_of_mean(spec))
    for part in spec.required_parts:
        if part.name in parts:
            passed *= cut(parts[part.name], part.mark) != 0
    return passed


def misses_required(
    verdicts: Verdicts,
    threshold: float | None = None,
    labels: Labels | None = None,
    *,
    only_checks: bool = False,
) -> np.ndarray:
    """Where a criterion that had to pass by itself, as in a list, does not reach its mark.

    It goes by the judge's verdicts on the criteria, or by these people's `labels`. A check that
    people left alone holds for them too.
    """
    layout, missed = verdicts.layout, np.zeros(len(verdicts.layout), bool)
    for i, spec in enumerate(verdicts.specs if labels is None or labels.is_overall else ()):
        rows = np.flatnonzero(verdicts.spec_of == i)
        required = (part for part in spec.required_parts if part.name in verdicts.parts)
        for part in (p for p in required if p.check or not only_checks):
            scale, values = Scale.parse(part.scale), np.full(len(rows), np.nan)
            judge = verdicts.parts[part.name].column if part.check or not labels else None
            for column in filter(None, [labels and labels.of_criterion(part.name), judge]):
                own = read_values(layout.cells(column).iloc[rows], scale)
                values = np.where(np.isnan(values), own, values)
            mark = part.mark if threshold is None else threshold
            missed[rows] |= cut(scale.normalise(values), mark) == 0
    return missed


def cut_grades(
    verdicts: Verdicts, labels: Labels | None, norm: np.ndarray, threshold: float | None = None
) -> np.ndarray:
    """Grades on 0-1 as passes by the judge's rule: at `threshold`, or else at its own marks.

    They are these people's `labels`, or else the verdicts themselves.
    """
    marks = read_marks(verdicts, threshold)
    if threshold is None and not verdicts.part:
        marks = np.array([*map(_mark_of_mean, verdicts.specs), DEFAULT])[verdicts.spec_of]
    return cut(norm, marks) * ~misses_required(verdicts, threshold, labels)


def require_known_rule(verdicts: Verdicts, labels: Labels, passed: np.ndarray) -> None:
    """Stop unless the marks that made these `passed` can be applied to people's grades."""
    scale = verdicts.scales[0]
    again = cut_grades(verdicts, None, scale.normalise(read_values(verdicts.cells, scale)))
    asked = {p.name for spec in verdicts.specs for p in spec.required_parts if not p.check}
    lacking = verdicts.is_list and not (labels.is_overall and all(map(labels.of_criterion, asked)))
    if lacking or (again == 1 - passed).any():
        raise ValueError(
            f"{labels.column!r} holds grades, and it is not known which of them pass by the rule "
            f"for {verdicts.column!r}. Name that column and pass threshold=, or name one criterion."
        )
