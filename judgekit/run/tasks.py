"""The two things that a judge is asked to do: score a text, or choose between two."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import valid_text
from judgekit.criteria.check import Check, Row
from judgekit.criteria.question import Question
from judgekit.criteria.rubric import Rubric
from judgekit.frames.spec import FLIPPED, STATUSES
from judgekit.judges.base import Failure
from judgekit.judges.faults import redact
from judgekit.run.cases import Cases
from judgekit.run.grades import ERROR, MISSING, OK, Bill, Grades
from judgekit.scale import PAIR, Scale

TIE = PAIR.categories.index("tie")
Answer = tuple[list[Grades], Bill]  # to one question: the grades for each of its verdicts


@dataclass
class Outcome:
    """All that is known of the rows after judging."""

    overall: Grades
    parts: list[Grades]  # one for each criterion; for a pair, one for each order
    bill: Bill
    members: list[Outcome] = field(default_factory=list)
    decided_by: np.ndarray | None = None
    saved: np.ndarray | None = None


@dataclass(frozen=True)
class Scoring:
    rubric: Rubric
    cases: Cases
    checked: Mapping[str, Grades]  # the checks' results for all rows, by name
    orders = 1

    @cached_property
    def questions(self) -> list[Question]:
        """One for all the plain criteria, and one for each template."""
        judged = [c for c in self.rubric.criteria if not isinstance(c, Check)]
        plain = tuple(c for c in judged if not c.template)
        groups = [plain, *((c,) for c in judged if c.template)]
        return [Question(group) for group in groups if group]

    @property
    def scale(self) -> Scale:
        return self.rubric.scale

    @property
    def part_scales(self) -> list[Scale]:
        return [criterion.scale for criterion in self.rubric.criteria]

    def shown(self, rows: np.ndarray) -> Cases:
        return self.cases.take(rows)

    def outcome(self, answers: list[Answer], rows: np.ndarray) -> Outcome:
        """What the checks and the answers to `questions` come to, on these rows."""
        found = {name: grades[rows] for name, grades in self.checked.items()}
        bill = Bill.blank(len(rows))
        for question, (grades, own) in zip(self.questions, answers, strict=True):
            found.update(zip((c.name for c in question.criteria), grades, strict=True))
            bill += own
        if not answers:  # checks alone need no reply
            bill.time[:] = time.time()
        parts = [found[criterion.name] for criterion in self.rubric.criteria]
        return Outcome(self.overall(parts), parts, bill)

    def overall(self, parts: list[Grades]) -> Grades:
        """The rubric's grades, from those of its criteria."""
        if len(parts) == 1 and not self.rubric.itemised:
            return parts[0]
        overall = parts[0].copy() if len(parts) == 1 else self._mean(parts)
        undecided = np.isnan(overall.value)
        if self.rubric.itemised:
            overall.fail(undecided, MISSING, overall.reason[undecided])
        else:
            overall.fail(undecided, ERROR, "No criterion that counts in the mean could be decided.")
        _inherit_failures(overall, parts)
        return overall

    def _mean(self, parts: list[Grades]) -> Grades:
        criteria, mean = self.rubric.criteria, Grades.blank(len(parts[0].value))
        mean.value = self.rubric.overall(np.column_stack([part.value for part in parts]))
        judged = [p for p, c in zip(parts, criteria, strict=True) if not isinstance(c, Check)]
        if judged:  # a mean is as doubtful as the most doubtful part that is in it
            sure = [np.where(np.isnan(part.value), 1, part.confidence) for part in judged]
            mean.confidence = np.min(sure, axis=0)
        mean.reason[:] = [
            "\n".join(f"{c.name}: {text}" for c, text in zip(criteria, texts, strict=True) if text)
            or None
            for texts in zip(*(part.reason for part in parts), strict=True)
        ]
        for row in range(len(mean.value)) if self.rubric.itemised else ():
            mean.items[row] = tuple(item for part in parts for item in part.items[row] or ())
        return mean


@dataclass(frozen=True)
class Pairing:
    rubric: Rubric
    cases: Cases
    orders = 2
    scale = PAIR
    part_scales = (PAIR, PAIR)

    @cached_property
    def questions(self) -> list[Question]:
        return [Question(self.rubric.criteria, pairwise=True)]

    def shown(self, rows: np.ndarray) -> Cases:
        return self.cases.take(rows).both_orders()

    def outcome(self, answers: list[Answer], rows: np.ndarray) -> Outcome:
        (both,), bill = answers[0]
        both.support = np.where(np.isnan(both.support), both.value / 2, both.support)
        ab, ba = both[0::2], both[1::2]
        ba.value, ba.support = 2 - ba.value, 1 - ba.support  # to name the original candidate
        agree = ab.value == ba.value
        overall = Grades(
            value=np.where(agree, ab.value, TIE),
            support=(ab.support + ba.support) / 2,
            # Orders that disagree are half a vote each, however sure each one was.
            confidence=(ab.confidence + ba.confidence) / np.where(agree, 2, 4),
            # With `a` shown first, the judge's "A" and "B" are the frame's own.
            reason=ab.reason.copy(),
            status=np.zeros(len(rows), np.int8),
            items=np.full(len(rows), None),
        )
        for row in np.flatnonzero(~agree & (ab.status == OK) & (ba.status == OK)).tolist():
            overall.reason[row] = _disagreement(ab, ba, row)
        _inherit_failures(overall, [ab, ba])
        return Outcome(overall, [ab, ba], bill[0::2] + bill[1::2])


Task = Scoring | Pairing


def _disagreement(ab: Grades, ba: Grades, row: int) -> str:
    lines = [FLIPPED]
    for shown, order in (("a", ab), ("b", ba)):
        verdict = PAIR.categories[int(order.value[row])]
        lines.append(
            f"With {shown} shown first, as A: {verdict}. {order.reason[row] or ''}".strip()
        )
    return "\n".join(lines)


def _inherit_failures(overall: Grades, parts: list[Grades]) -> None:
    worst = np.max([part.status for part in parts], axis=0)
    for part in reversed(parts):
        rows = (worst != OK) & (part.status == worst)
        overall.fail(rows, part.status[rows], part.reason[rows])


def run_checks(df: pd.DataFrame, rubric: Rubric, cases: Cases) -> dict[str, Grades]:
    """Each check's result on every row."""
    checks = [criterion for criterion in rubric.criteria if isinstance(criterion, Check)]
    results = {check.name: Grades.blank(len(df)) for check in checks}
    needed = {check.name: cases.only({"output", *check.needs}) for check in checks}
    for row, values in enumerate(df.itertuples(index=False, name=None) if checks else ()):
        cells = Row(zip(df.columns, values, strict=True))
        cells.update({role: cells[name] for role, name in cases.columns.items()})
        for check in checks:
            grades = results[check.name]
            try:
                needed[check.name].case(row, check.needs)
                grades.value[row], grades.reason[row] = _check(check, cells)
            except Failure as failure:
                grades.fail(row, STATUSES.index(failure.status), str(failure))
    return results


def _check(check: Check, cells: Mapping[Any, Any]) -> tuple[float, str | None]:
    try:
        result = check.function(cells)
    except Exception as error:
        cause = f"The check {check.name!r} raised {type(error).__name__}: {redact(str(error))}"
        raise Failure("error", cause) from None
    value, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
    reason = None if reason is None else valid_text(str(reason))
    number = check.read(value)
    if number is None:
        cause = f"The check {check.name!r} gave {value!r:.80}, which is not on its scale."
        raise Failure("error", reason if value is None and reason else cause)
    return number, reason
