"""The rows that a run left without a verdict, counted so that partitions add up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from judgekit.frames.layout import column_name
from judgekit.frames.spec import STATUSES
from judgekit.run.grades import OK
from judgekit.run.tasks import Outcome


@dataclass(frozen=True)
class FailureCounts:
    rows: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    first: str | None = None  # the cause on the first such row
    absent: Counter[str] = field(default_factory=Counter)  # missing votes, by member

    @classmethod
    def of(cls, outcome: Outcome, members: Sequence[str]) -> FailureCounts:
        status = outcome.overall.status
        failed = np.flatnonzero(status != OK)
        absent = {
            label: int(((member.overall.status != OK) & (status == OK)).sum())
            for label, member in zip(members, outcome.members, strict=True)
        }
        counts = dict(zip(STATUSES, np.bincount(status[failed]).tolist(), strict=False))
        first = outcome.overall.reason[failed[0]] if failed.size else None
        return cls(len(status), +Counter(counts), first, +Counter(absent))

    def __add__(self, other: FailureCounts) -> FailureCounts:
        return FailureCounts(
            self.rows + other.rows,
            self.statuses + other.statuses,
            self.first or other.first,
            self.absent + other.absent,
        )

    def message(self, name: str) -> str:
        """What to warn of, for the column `name`; empty if all is well."""
        lines = []
        if self.statuses:
            kinds = ", ".join(f"{self.statuses[s]:,} {s}" for s in STATUSES if self.statuses[s])
            lines.append(
                f"{self.statuses.total():,} of {self.rows:,} rows have no verdict: {kinds}. "
                f"Each cause is in {column_name(name, 'reason')}; the first is: {self.first}"
            )
        for label, count in self.absent.items():
            column = column_name(name, "reason", parts=[label])
            lines.append(f"{label} cast no vote on {count:,} rows: see {column}.")
        return "\n".join(lines)
