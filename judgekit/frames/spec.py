"""Column names, statuses and the spec: the contract between judging and analysis."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Hashable
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

import pandas as pd

from judgekit.arguments import get_column
from judgekit.scale import ScaleSpec

STATUSES = ("ok", "unreadable", "refused", "truncated", "too_long", "error", "missing", "pending")

# Beside a column `H` of labels, `H_sampling` says how each row stands to the random draws:
#   "random"    drawn by chance and labelled blind; `H_weight` is 1 / that chance
#   "picked"    labelled, but chosen by hand or with the verdict in sight
#   "eligible"  could have been drawn, and has no label
#   "outside"   had no chance of being drawn, whether or not it has a picked label
# `H_split` is "tune" or "holdout", `H_note` holds raters' notes, and `H_file` the label file's
# path. A criterion's `H__<part>` shares the columns of `H`.
SAMPLING = ("random", "picked", "eligible", "outside")
SAMPLE_WEIGHT = "sample_weight"  # written by `sample`: 1 / the row's chance of being drawn


@dataclass(frozen=True)
class Part:
    """One criterion, as far as an analysis needs to know it."""

    name: str
    scale: ScaleSpec
    weight: float = 1
    threshold: float | None = None


@dataclass(frozen=True, kw_only=True)
class Spec:
    """How the column `name` was made. It travels as JSON in `<name>_spec`."""

    kind: Literal["score", "pairwise"]
    name: str
    model: str  # "openai:gpt-6-luna"; "x + y" for an ensemble; "x > y" for a cascade
    version: str  # the rubric's hash
    scale: ScaleSpec  # of the column `name`; WINNERS for pairs
    threshold: float | None = None  # the pass mark on 0-1; None for pairs and categories
    roles: dict[str, str] = field(default_factory=dict)  # input, output, expected, context, a, b
    parts: tuple[Part, ...] = ()  # with two or more, each has a column `<name>__<part>`
    members: tuple[str, ...] = ()  # an ensemble's; each has a column `<name>__<member>`
    rubric: str | None = None  # its name
    samples: int = 1
    cascade: bool = False
    shown: tuple[str, ...] = ()  # the `example_id` of each graded example in the prompt
    options: str | None = None  # a hash of the model's options that can change a verdict
    all_options: str | None = None  # with token limits and the like, as 0.1.0 wrote `options`
    endpoint: str | None = None  # a hash of the server's address, or of an unnamed function

    @property
    def identity(self) -> tuple[Hashable, ...]:
        """Verdicts may be pooled or compared only where this is the same."""
        return self.model, self.all_options or self.options, self.version, self.scale

    def columns(self) -> list[str]:
        """Every column that judging wrote, in order."""
        if self.kind == "pairwise":
            ends = ["_ab", "_ba", "_consistent", "_support_b"]
        else:
            ends = ["_norm", "_passed"] if isinstance(self.scale, str) else []
        parts = [part.name for part in self.parts] if len(self.parts) > 1 else []
        for part in [*parts, *self.members]:
            ends += [f"__{part}", f"__{part}_reason", f"__{part}_confidence"]
        ends += ["_reason", "_confidence", "_status"]
        ends += ["_decided_by", "_saved"] if self.cascade else []
        return [self.name + end for end in ["", *ends, "_cost", "_time", "_spec"]]

    def to_json(self) -> str:
        values = asdict(self)
        kept = {f.name: values[f.name] for f in fields(self) if values[f.name] != f.default}
        return json.dumps(kept, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Spec:
        def frozen(values: dict[str, Any]) -> dict[str, Any]:
            return {k: tuple(v) if isinstance(v, list) else v for k, v in values.items()}

        values = json.loads(text, object_hook=frozen)
        parts = tuple(Part(**part) for part in values.pop("parts", ()))
        known = {f.name for f in fields(cls)}
        return cls(**{k: v for k, v in values.items() if k in known}, parts=parts)


@dataclass(frozen=True)
class Judged:
    """Where a column of verdicts and its companions lie in a frame. Made by `locate`."""

    column: str
    stem: str  # "score", for the columns "score", "score_norm", "score__tone" and "score_x"
    end: str = ""  # what follows the stem: "_norm", "__tone"
    suffix: str = ""  # what a merge added: "_x"
    specs: tuple[Spec, ...] = ()  # each distinct spec in the frame; none if the judge is unknown
    present: frozenset[Hashable] = field(default=frozenset(), repr=False)

    @property
    def spec(self) -> Spec | None:
        return self.specs[0] if self.specs else None

    @property
    def part(self) -> Part | None:
        """The criterion, if this is the column of one among several."""
        parts = self.spec.parts if self.spec else ()
        return next((part for part in parts if self.end == f"__{part.name}"), None)

    @property
    def scale(self) -> ScaleSpec | None:
        """The scale of this very column."""
        if self.spec is None:
            return None
        derived = {"_norm": "0-1", "_support_b": "0-1", "_passed": "binary"}
        return self.part.scale if self.part else derived.get(self.end, self.spec.scale)

    def companion(self, what: str) -> str | None:
        """The column that holds this one's "status", "confidence", "ab"..., if there is one."""
        own = self.end.startswith("__") and what in ("reason", "confidence")
        if self.end.startswith("__") and not own and what not in ("status", "time", "spec"):
            return None  # a member's orders and pass marks are not the ensemble's
        name = f"{self.stem}{self.end if own else ''}_{what}"
        # A merge adds its suffix only to the names that both frames have.
        return next((c for c in (name + self.suffix, name) if c in self.present), None)


def locate(df: pd.DataFrame, column: str) -> Judged:
    """Find the spec behind a column, also after a filter, concat, merge or a trip through CSV."""
    get_column(df, column)
    present = frozenset(df.columns)
    ends = ("", "_norm", "_passed", "_ab", "_ba", "_support_b")
    for name in sorted((c for c in present if isinstance(c, str)), key=len, reverse=True):
        stem, found, suffix = name.rpartition("_spec")
        if not (found and isinstance(column, str) and column.startswith(stem)):
            continue
        end = column[len(stem) :].removesuffix(suffix)
        if column == stem + end + suffix and (end in ends or end.startswith("__")):
            specs = read_specs(df, name)
            # A member's name may end like a suffix, so the spec must own a part's column.
            if specs and (end in ends or any(s.name + end in s.columns() for s in specs)):
                return Judged(column, stem, end, suffix, specs, present)
    return Judged(column, column, present=present)


def read_specs(df: pd.DataFrame, name: str) -> tuple[Spec, ...]:
    """The distinct specs in a column; none if the column is someone else's."""
    specs = []
    for text in get_column(df, name).dropna().astype("category").unique():
        if isinstance(text, str) and text.startswith('{"kind":'):
            try:
                specs.append(Spec.from_json(text))
            except (ValueError, TypeError) as error:
                raise ValueError(f"Column {name!r} holds a damaged spec: {text[:80]!r}") from error
    return tuple(specs)


def example_id(*answers: str, input: str | None = None) -> str:
    """Marks a case whose verdict the judge was shown, so that agreement can leave it out."""
    return hashlib.sha256(json.dumps([input, *sorted(answers)]).encode()).hexdigest()[:8]
