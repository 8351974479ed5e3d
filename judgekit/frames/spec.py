"""The spec, which says how verdicts were made, and the fixed words of the columns beside them."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from judgekit.scale import ScaleSpec

STATUSES = ("ok", "unreadable", "refused", "truncated", "too_long", "error", "missing", "pending")
ANSWERS = ("output", "a", "b")  # the roles that are judged
ROLES = ("input", "context", "expected", *ANSWERS)
FLIPPED = "The two orders disagree."  # starts the reason for such a tie

# How a row stands to the random draws of its labels:
#   "random"     drawn by chance and labelled blind; its weight is 1 / that chance
#   "picked"     labelled, but chosen by hand or with the verdict in sight
#   "eligible"   could have been drawn, and has no label
#   "outside"    had no chance of being drawn, whether or not it has a picked label
#   "corrected"  as "random", but the label was then changed with the verdict in sight
#   "skipped"    drawn, and passed over with no label
SAMPLING = ("random", "picked", "eligible", "outside", "corrected", "skipped")
DRAWN = ("random", "corrected")
UNSEEN_SHARE = 0.05  # a larger part of the population with no label at all is not represented
ANY_QUESTION = "acceptable"  # the name of what people are asked where there is no criterion yet
SPLITS = ("tune", "holdout")


@dataclass(frozen=True)
class Part:
    """One criterion, as far as an analysis needs to know it."""

    name: str
    scale: ScaleSpec
    weight: float = 1
    threshold: float | None = None  # its own
    mark: float | None = None  # the pass mark that applied to it
    each: str | None = None  # what it has a verdict on each of, in a column of items
    check: str | None = None  # a check's description, since its name leaves out its arguments


@dataclass(frozen=True, kw_only=True)
class Spec:
    """How the column `name` was made. It travels as JSON in `<name>_spec`."""

    kind: Literal["score", "pairwise"]
    name: str
    model: str  # "openai:gpt-6-luna"; "x + y" for an ensemble; "x > y" for a cascade
    version: str  # the rubric's hash
    scale: ScaleSpec  # of the column `name`; WINNERS for pairs
    threshold: float | None = None  # the pass mark on 0-1; None for pairs and categories
    roles: dict[str, str] = field(default_factory=dict)  # of `ROLES`, and further columns
    parts: tuple[Part, ...] = ()  # with two or more, each has a column `<name>__<part>`
    required: tuple[str, ...] = ()  # of two or more parts, those that must pass by themselves
    members: tuple[str, ...] = ()  # an ensemble's; each has a column `<name>__<member>`
    rubric: str | None = None  # its name
    samples: int = 1
    cascade: bool = False
    shown: tuple[str, ...] = ()  # the `example_id` of each graded example in the prompt
    tuned: bool = False  # the rubric was aligned, and `<name>_tuned` marks the rows that tuned it
    options: str | None = None  # a hash of the model's options that can change a verdict
    all_options: str | None = None  # with token limits and the like, as 0.1.0 wrote `options`
    endpoint: str | None = None  # a hash of the server's address, or of an unnamed function

    def __hash__(self) -> int:
        return hash(self.to_json())

    def same_judge(self, other: Spec) -> bool:
        """Whether verdicts may be pooled or compared. A spec with no endpoint matches any."""
        if (self.model, self.version, self.scale) != (other.model, other.version, other.scale):
            return False
        mine, theirs = ({s.options, s.all_options or s.options} for s in (self, other))
        return bool(mine & theirs) and len({self.endpoint, other.endpoint} - {None}) < 2

    @property
    def answers(self) -> list[Any]:
        """The columns that were judged, as against those that helped to judge them."""
        return [self.roles[role] for role in ANSWERS if role in self.roles]

    @property
    def shares(self) -> dict[str, float]:
        return weight_shares({part.name: part.weight for part in self.parts})

    @property
    def required_parts(self) -> list[Part]:
        return [part for part in self.parts if part.name in self.required]

    @property
    def part_names(self) -> list[str]:
        """The criteria and members that have columns of their own."""
        return [*(part.name for part in self.parts if len(self.parts) > 1), *self.members]

    def to_json(self) -> str:
        values = asdict(self)
        kept = {f.name: values[f.name] for f in fields(self) if values[f.name] != f.default}
        return json.dumps(kept, separators=(",", ":"))

    @classmethod
    def from_cell(cls, cell: Any, column: str) -> Spec | None:
        """The spec in a cell; None if the cell is someone else's."""
        if not (isinstance(cell, str) and cell.startswith('{"kind":')):
            return None
        try:
            values = json.loads(cell, object_hook=_with_tuples)
            parts = tuple(Part(**part) for part in values.pop("parts", ()))
            known = {f.name for f in fields(cls)}
            return cls(**{k: v for k, v in values.items() if k in known}, parts=parts)
        except (ValueError, TypeError) as error:
            raise ValueError(f"Column {column!r} holds a damaged spec: {cell[:80]!r}") from error


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in values.items()}


def weight_shares(weights: dict[str, float]) -> dict[str, float]:
    """Each criterion's share of a mean."""
    total = sum(weights.values()) or 1
    return {name: round(weight / total, 6) for name, weight in weights.items()}


def example_id(*answers: str, input: str | None = None) -> str:
    """Marks a case whose verdict the judge was shown, so that agreement can leave it out."""
    return hashlib.sha256(json.dumps([input, *sorted(answers)]).encode()).hexdigest()[:8]
