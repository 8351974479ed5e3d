"""What a person is asked: which columns they read, and by which criteria."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Criteria, Rubric, as_rubric
from judgekit.frames.spec import Part, Spec, locate, read_specs
from judgekit.labels.rows import swapped
from judgekit.run.cases import find_roles
from judgekit.scale import PAIR, WINNERS, Scale

SUPPORT = ("input", "context", "expected")
ROLES = (*SUPPORT, "output", "a", "b")
_ASKED = ("description", "name", "scale", "levels", "categories", "points", "steps", "weight")


@dataclass(frozen=True)
class Task:
    columns: dict[str, str]  # by role, in the order of ROLES
    rubric: Rubric

    @property
    def pair(self) -> bool:
        return "a" in self.columns

    @property
    def answers(self) -> set[str]:
        return answers(self.columns)

    def answered(self, df: pd.DataFrame) -> np.ndarray:
        """The rows that have something to label."""
        return df[list(self.answers)].notna().all(axis=1).to_numpy()

    def shown(self, df: pd.DataFrame, row: str, position: int) -> dict[str, Any]:
        """A row's cells by role. For a pair, "a" is the one that is shown first."""
        return {r: df[self.columns[self.turned(row, r)]].iloc[position] for r in self.columns}

    def turned(self, row: str, side: Any) -> Any:
        """A pair's side as shown, from the true one, and the reverse."""
        return other_side(side) if self.pair and swapped(row) else side

    def to_record(self) -> dict[str, Any]:
        criteria = [criterion.to_dict() for criterion in self.rubric.criteria]
        return {"type": "task", "columns": self.columns, "criteria": criteria}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Task:
        columns = {role: record["columns"][role] for role in ROLES if role in record["columns"]}
        return cls(columns, Rubric(Criterion(**item) for item in record["criteria"]))


def answers(columns: Mapping[str, str]) -> set[str]:
    """The columns that are judged, as against those that help to judge them."""
    return {columns[role] for role in ("output", "a", "b") if role in columns}


def specs_of(df: pd.DataFrame) -> dict[str, Spec]:
    """Each judged column's spec, "score" and "winner" first."""
    found = {}
    for name in df.columns.unique():
        if isinstance(name, str) and "_spec" in name and (specs := read_specs(df, name)):
            stem, _, suffix = name.rpartition("_spec")
            found[stem + suffix if stem + suffix in df else stem] = specs[0]
    first = {name: found[name] for name in ("score", "winner") if name in found}
    return first | found


def choose_judge(df: pd.DataFrame, judge: str | None, earlier: Task | None) -> str | None:
    """The judged column that labels are for, if there is one."""
    if judge is not None:
        if locate(df, judge).spec is None:
            raise ValueError(f"Column {judge!r} was not made by a judge. Pass `criteria=` instead.")
        return judge
    specs = {name: spec for name, spec in specs_of(df).items() if name in df.columns}
    if earlier:
        fits = [name for name, spec in specs.items() if answers(spec.roles) == earlier.answers]
        fits.sort(key=lambda name: specs[name].scale != earlier.rubric.scale.spec)
        if fits:
            return fits[0]
    asked = {(spec.version, *sorted(spec.roles.items())) for spec in specs.values()}
    if len(asked) > 1 and not {"score", "winner"} & set(specs):
        raise ValueError(f"Several columns were judged: {list(specs)}. Choose one with `judge=`.")
    return next(iter(specs), None)


def make_task(
    df: pd.DataFrame,
    judge: str | None,
    criteria: Criteria | None,
    scale: str | None,
    given: Mapping[str, Any],
    earlier: Task | None = None,
) -> Task:
    """The task from the caller's arguments, else the judged column, else the label file."""
    judged = None if judge is None else locate(df, judge)
    spec = judged.spec if judged else None
    columns = _columns(df, spec, given, earlier)
    rubric = judged_rubric(spec) if spec else earlier.rubric if earlier else None
    if judged and judged.part and rubric:
        rubric = Rubric([c for c in rubric.criteria if c.name == judged.part.name])
    if criteria is not None:
        # Plain text has no scale of its own, so it takes the one already in use.
        known = rubric if isinstance(criteria, str) and scale is None else None
        own = known.scale if known and len(known.criteria) == 1 and known.scale != PAIR else None
        rubric = as_rubric(criteria, scale or own)
    elif scale is not None:
        raise ValueError("`scale` is the scale of `criteria`. Pass both.")
    if "a" in columns:
        return Task(columns, Rubric([_pair_question(rubric)]))
    if rubric is None or rubric.scale == PAIR:
        raise ValueError(
            "This frame has no scores to take a question from. Say what to label: "
            'criteria="Is the answer correct?", scale="binary".'
        )
    # A person needs no template, examples or code.
    asked = (c.to_dict().items() for c in rubric.criteria)
    plain = ({k: v for k, v in c if k in _ASKED and (k, v) != ("steps", "auto")} for c in asked)
    return Task(columns, Rubric(Criterion(**item) for item in plain))


def _columns(
    df: pd.DataFrame, spec: Spec | None, given: Mapping[str, Any], earlier: Task | None
) -> dict[str, str]:
    """Found as `score` finds them. Without its input, one "yes" would get another's label."""
    usual = {"input": df.shape[1] > 1, "context": None, "expected": None, "output": True}
    known: Mapping[str, Any] = (spec and spec.roles) or (earlier.columns if earlier else usual)
    judged = {role: name for role, name in known.items() if role not in SUPPORT}
    if (output := given["output"]) is not None:
        pair = isinstance(output, list | tuple)
        if pair and len(set(output)) != 2:
            raise ValueError(f"`output` is a column, or two for a pair; got {output!r}.")
        judged = dict(zip("ab", output, strict=True)) if pair else {"output": output}
    judged = find_roles(df, **{role: judged[role] for role in ROLES if role in judged})
    if earlier and answers(judged) == earlier.answers:
        known = judged = earlier.columns  # other columns would give the rows other ids
    support = {r: known.get(r, False) if given[r] is None else given[r] for r in SUPPORT}
    return find_roles(df, **support) | {r: judged[r] for r in judged if r not in SUPPORT}


def _pair_question(rubric: Rubric | None) -> Criterion:
    if rubric and rubric.scale == PAIR:
        return rubric.criteria[0]
    texts = [wording(c) for c in rubric.criteria] if rubric else []
    return Criterion("\n".join(texts) or "Which is better?", name="winner", categories=WINNERS)


def judged_rubric(spec: Spec) -> Rubric | None:
    """The rubric behind a spec. If the cache lacks it, names stand in for descriptions."""
    from judgekit.run.trace import stored_rubric

    if stored := stored_rubric(spec.version):
        return stored
    if spec.kind == "pairwise":
        return None
    parts = spec.parts or (Part(spec.name, spec.scale),)
    return Rubric(
        Criterion(part.name, name=part.name, scale=Scale.parse(part.scale), weight=part.weight)
        for part in parts
    )


def described(criterion: Criterion) -> bool:
    return criterion.description != criterion.name


def wording(criterion: Criterion) -> str:
    """The question as a person reads it."""
    return criterion.description if described(criterion) else criterion.name.replace("_", " ")


class Choice(NamedTuple):
    value: str | int  # as a file holds it
    label: str
    text: str


def choices(criterion: Criterion) -> list[Choice]:
    """The answers to offer; none if the scale has too many, and a number is typed."""
    scale = criterion.scale
    if scale == PAIR:
        sides = {"a": "A is better", "tie": "Neither is better", "b": "B is better"}
        return [Choice(side, side.title(), text) for side, text in sides.items()]
    if scale.categories:
        return [Choice(name, name, text) for name, text in criterion.categories.items()]

    def text(value: int) -> str:
        return next((band.text for band in criterion.levels if band.low <= value <= band.high), "")

    if scale.binary:
        return [Choice(1, "Yes", text(1)), Choice(0, "No", text(0))]
    few = scale.low >= 0 and scale.high <= 10
    return [Choice(value, str(value), text(value)) for value in scale.levels if few]


def align(new: Sequence[Criterion], old: Iterable[Criterion]) -> dict[str, Criterion]:
    """For each new criterion's name, the old criterion that it is, whatever its wording now.

    A name decides. But a default name changes with the wording, so criteria left over on one
    scale are paired too: the last of each side, or those that read most alike.
    """
    left = {criterion.name: criterion for criterion in old}
    found = {c.name: left.pop(c.name) for c in new if c.name in left}
    rest = [c for c in new if c.name not in found]
    pairs = [
        (SequenceMatcher(None, wording(c).lower(), wording(other).lower()).ratio(), c, other)
        for c in rest
        for other in left.values()
        if c.scale == other.scale and (_named_by_default(c) or _named_by_default(other))
    ]
    while pairs:
        likeness, c, other = max(pairs, key=lambda pair: pair[0])
        rivals = [pair for pair in pairs if pair[1] is c or pair[2] is other]
        if len(rivals) == 1 or likeness >= 0.6:
            found[c.name] = other
        pairs = [pair for pair in pairs if pair not in rivals]
    return found


def _named_by_default(criterion: Criterion) -> bool:
    return described(criterion) and criterion.name == Criterion(criterion.description).name


def follow(task: Task, earlier: Task, known: Iterable[Criterion], source: str) -> Task:
    """`task` with its criteria named as in `source`, or an error if their labels cannot mix."""
    if task.columns != earlier.columns:
        raise ValueError(
            f"{source} holds labels of the columns {list(earlier.columns.values())}, not of "
            f"{list(task.columns.values())}. Keep these in a file and a column of their own."
        )
    same = align(task.rubric.criteria, known)
    criteria = []
    for criterion in task.rubric.criteria:
        old = same.get(criterion.name, criterion)
        if not same or old.scale != criterion.scale:
            old = old if same else earlier.rubric.criteria[0]
            raise ValueError(
                f"{source} holds labels for {wording(old)!r} on the scale {old.scale}, not for "
                f"{wording(criterion)!r} on {criterion.scale}. "
                "Keep these in a file and a column of their own."
            )
        kept = criterion if described(criterion) else old
        criteria.append(kept.replace(name=old.name, weight=criterion.weight))
    return Task(task.columns, Rubric(criteria))


def stored(criterion: Criterion, value: Any) -> str | float | None:
    """A label as a file holds it: a number, or a category's name. None withdraws a label."""
    if value is None:
        return None
    number = criterion.read(value)
    if number is None:
        raise ValueError(f"{value!r:.80} is not on the scale {criterion.scale}.")
    if criterion.categories:
        return criterion.scale.categories[int(number)]
    return int(number) if number.is_integer() else number


def other_side(winner: Any) -> Any:
    return {"a": "b", "b": "a"}.get(winner, winner)
