"""Verdicts in arrays, and how several verdicts on a row make one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from judgekit.criteria.items import verdict_of
from judgekit.frames.spec import STATUSES
from judgekit.scale import PAIR, UNIT, Scale, backers

OK, ERROR, MISSING, PENDING = map(STATUSES.index, ("ok", "error", "missing", "pending"))


@dataclass
class Grades:
    """One verdict for each row. Where `status` is not OK, `value` is NaN and `reason` the cause.

    A criterion with `each` is also NaN, with the status OK, where it has nothing to judge.
    """

    value: np.ndarray
    support: np.ndarray  # for pairs
    confidence: np.ndarray
    reason: np.ndarray
    status: np.ndarray  # a position in STATUSES
    items: np.ndarray  # with `each`, a tuple of `Item`s; else None

    @classmethod
    def blank(cls, rows: int) -> Grades:
        value, support, confidence = np.full((3, rows), np.nan)
        reason, found = np.full((2, rows), None)
        return cls(value, support, confidence, reason, np.zeros(rows, np.int8), found)

    def __getitem__(self, rows: np.ndarray | slice) -> Grades:
        return Grades(*(getattr(self, f.name)[rows] for f in fields(self)))

    def __setitem__(self, rows: np.ndarray, other: Grades) -> None:
        for f in fields(self):
            getattr(self, f.name)[rows] = getattr(other, f.name)

    def copy(self) -> Grades:
        return self[np.arange(len(self.value))]

    def fail(self, rows: np.ndarray | int, status: np.ndarray | int, cause: object) -> None:
        self.value[rows] = self.support[rows] = self.confidence[rows] = np.nan
        self.status[rows], self.reason[rows], self.items[rows] = status, cause, None


@dataclass
class Bill:
    """What each row's verdict cost, and when it was made."""

    cost: np.ndarray  # NaN if a price is unknown
    time: np.ndarray  # NaN if no reply came

    @classmethod
    def blank(cls, rows: int) -> Bill:
        return cls(np.zeros(rows), np.full(rows, np.nan))

    def __getitem__(self, rows: np.ndarray | slice) -> Bill:
        return Bill(self.cost[rows], self.time[rows])

    def __add__(self, other: Bill) -> Bill:
        return Bill(self.cost + other.cost, np.fmax(self.time, other.time))


def vote(voters: Sequence[Grades], scale: Scale) -> Grades:
    """The mean on an ordered scale, else the majority. A voter that failed casts no vote.

    Confidence is the winner's share of the votes, or on a graded scale 1 - 2 x the standard
    deviation on 0-1. A lone vote has no spread, and keeps its own confidence.
    """
    values = np.column_stack([voter.value for voter in voters])
    status = np.column_stack([voter.status for voter in voters])
    cast = ~np.isnan(values)
    count, rows = cast.sum(axis=1), np.arange(len(values))
    with np.errstate(invalid="ignore", divide="ignore"):
        support = np.nansum([voter.support for voter in voters], axis=0) / count
        result = scale.consensus(values)
        split = np.zeros(len(rows), bool)
        if scale.categories:
            agreement = backers(values).max(axis=1) / count
            split = agreement <= 0.5 if scale == PAIR else np.isnan(result)
        else:
            if scale.binary:
                yes = (values >= 0.5).sum(axis=1)
                agreement = np.maximum(yes, count - yes) / count
            else:
                spread = np.sqrt(np.nansum((values - result[:, None]) ** 2, axis=1) / count)
                agreement = 1 - 2 * spread / (scale.high - scale.low)

    # The explanation is that of the voter nearest to the result; with no vote, a failure's cause.
    speaker = np.where(cast, np.abs(values - result[:, None]), np.inf).argmin(axis=1)
    waiting = (status == PENDING).any(axis=1)
    speaker = np.where(waiting | (count == 0), status.argmax(axis=1), speaker)
    reason = np.column_stack([voter.reason for voter in voters])[rows, speaker]
    own = np.column_stack([voter.confidence for voter in voters])[rows, speaker]
    confidence = np.where(count > 1, agreement, own)
    grades = replace(Grades.blank(len(rows)), value=result.copy(), reason=reason)
    grades.support, grades.confidence = support, confidence

    split &= (count > 1) & ~waiting
    for row in np.flatnonzero(split):
        votes = ", ".join(scale.categories[int(value)] for value in values[row, cast[row]])
        reason[row] = f"The votes were split: {votes}."
    if scale != PAIR:
        grades.fail(split, ERROR, reason[split])
    for row in np.flatnonzero((count > 0) & (count < len(voters)) & ~waiting):
        note = f"({len(voters) - count[row]} of {len(voters)} votes failed.)"
        reason[row] = f"{reason[row]} {note}" if reason[row] else note
    failed = waiting | (count == 0)
    grades.fail(failed, status[rows, speaker][failed], reason[failed])
    return grades


def vote_on_items(voters: Sequence[Grades]) -> Grades:
    """The share of items that pass, each by more than half of the votes that find a claim in it.

    Confidence is the winning side's share of the votes on the most disputed item.
    """
    # Having nothing to judge is a vote too, so it needs a value until the items are counted.
    values = (np.where(v.status == OK, np.nan_to_num(v.value), np.nan) for v in voters)
    grades = vote([replace(v, value=own) for v, own in zip(voters, values, strict=True)], UNIT)
    for row in np.flatnonzero(grades.status == OK).tolist():
        cast = [voter for voter in voters if voter.status[row] == OK]
        by_item = zip(*(voter.items[row] for voter in cast), strict=True)
        ballots = [[item.passed for item in each] for each in by_item]
        passed = [
            None if 2 * votes.count(None) > len(votes) else votes.count(True) > votes.count(False)
            for votes in ballots
        ]
        own = zip(cast[0].items[row], passed, strict=True)
        grades.items[row] = tuple(item._replace(passed=verdict) for item, verdict in own)
        if ballots and len(cast) > 1:
            backing = min(votes.count(won) for votes, won in zip(ballots, passed, strict=True))
            grades.value[row], grades.reason[row], *_ = verdict_of(passed, grades.reason[row])
            grades.confidence[row] = backing / len(cast)
        else:
            grades.value[row], grades.confidence[row] = cast[0].value[row], cast[0].confidence[row]
    return grades
