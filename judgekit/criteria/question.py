"""What one call asks of a judge, and what it gets back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from judgekit.criteria.criterion import Criterion

# A row's texts by role: "input", "context" and "expected" where there are any, further columns
# under their own names, and "output", or for a pair "a" and "b" in the order shown.
Case = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Question:
    """The part of a call that is the same for every row.

    A score wants a verdict per criterion. A pair wants one verdict, on all criteria together.
    A criterion with a template is alone in its question.
    """

    criteria: tuple[Criterion, ...]
    pairwise: bool = False
    counts: tuple[int, ...] = ()  # in one row's question, each criterion's number of items

    @cached_property
    def needs(self) -> frozenset[str]:
        """The roles without which a row cannot be asked about."""
        return frozenset(role for criterion in self.criteria for role in criterion.needs)

    @cached_property
    def itemised(self) -> bool:
        """Whether a criterion has a verdict for each sentence or passage."""
        return any(criterion.each for criterion in self.criteria)

    @property
    def size(self) -> int:
        """How many verdicts a reply holds."""
        return 1 if self.pairwise else len(self.criteria)


class Prompt(NamedTuple):
    """All the text that a judge is sent. With the judge's identity, it is the cache's key."""

    system: str  # the same for every row
    turns: tuple[str, ...]  # the row; for a chat, the user's and the judge's turns alternate
    schema: str = ""  # the reply's JSON schema
    limit: int | None = None  # tokens for the reply, in place of the judge's; no part of the key

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.system, *self.turns)))


class Verdict(NamedTuple):
    value: float  # as `Scale.read` gives it; for a pair, 0 is A, 1 a tie and 2 is B
    reason: str | None = None
    confidence: float | None = None
    support: float | None = None  # for a pair, the probability of B, if the judge gives one
    items: tuple[bool | None, ...] | None = None  # with `each`, whether each item passes


class Failure(Exception):
    """This row gets no verdict, and asking again would not help. It is not stored."""

    charge: float = 0  # what the attempt counts against `max_cost`

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Unreadable(Exception):
    """A reply holds no one verdict on the scale. The message says why, to judge and user alike."""
