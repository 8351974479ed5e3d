"""An outcome as the columns that its spec names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.criteria.rubric import Rubric, reaches, share
from judgekit.frames.spec import STATUSES, Spec, read_specs
from judgekit.run.grades import Grades
from judgekit.run.tasks import Outcome
from judgekit.scale import WINNERS, Scale

_JUDGED = ("output", "a", "b")


def replaced_columns(df: pd.DataFrame, spec: Spec) -> list[str]:
    """The columns of an earlier run that this one replaces. Any other overwrite is refused."""
    advice = f'Pass another name=, such as name="{spec.name}_2".'
    old: list[str] = []
    for earlier in read_specs(df, f"{spec.name}_spec") if f"{spec.name}_spec" in df else ():
        judged = [earlier.roles[role] for role in _JUDGED if role in earlier.roles]
        if judged != [spec.roles[role] for role in _JUDGED if role in spec.roles]:
            raise ValueError(f"Column {spec.name!r} holds the verdicts on {judged}. {advice}")
        old += replace(earlier, name=spec.name).columns()
    kept = {column for column in df.columns if column not in old} | set(spec.roles.values())
    if taken := [column for column in spec.columns() if column in kept]:
        raise ValueError(f"Judging would overwrite the columns {taken}. {advice}")
    return [column for column in dict.fromkeys(old) if column in df and column not in kept]


def with_outcome(
    df: pd.DataFrame, spec: Spec, outcome: Outcome, gates: Sequence[tuple[Rubric, float]]
) -> pd.DataFrame:
    """`df` and the new columns. A row passes if it reaches the mark of every rubric in `gates`."""
    overall, scale = outcome.overall, Scale.parse(spec.scale)
    new = _verdict_columns("", overall, scale)
    if spec.kind == "pairwise":
        ab, ba = (order.value for order in outcome.parts)
        new["_ab"], new["_ba"] = _names(ab, WINNERS), _names(ba, WINNERS)
        new["_consistent"] = pd.arrays.BooleanArray(ab == ba, np.isnan(ab + ba))
        new["_support_b"] = _numbers(overall.support)
    else:
        values = {}
        for part, grades in zip(spec.parts, outcome.parts, strict=True):
            values[part.name] = grades.value
            if len(spec.parts) > 1:
                new |= _verdict_columns(f"__{part.name}", grades, Scale.parse(part.scale))
        new["_norm"] = _numbers(scale.normalise(overall.value))
        passed = np.ones(len(df), bool)
        for rubric, mark in gates:
            own = rubric.overall(np.column_stack([values[c.name] for c in rubric.criteria]))
            own = overall.value if len(rubric.criteria) == len(spec.parts) else own
            by_points = rubric.scale.categories
            norm = share(rubric.criteria[0], own) if by_points else rubric.scale.normalise(own)
            passed &= reaches(norm, mark) | np.isnan(norm)
        new["_passed"] = pd.arrays.BooleanArray(passed, np.isnan(overall.value))
    for member, grades in zip(spec.members, outcome.members, strict=True):
        new |= _verdict_columns(f"__{member}", grades, scale)
    unasked = np.isnan(outcome.bill.time)
    if outcome.decided_by is not None and outcome.saved is not None:
        new["_decided_by"] = pd.array(outcome.decided_by, dtype="string")
        new["_saved"] = _numbers(np.where(unasked, np.nan, outcome.saved))
    new["_status"] = _names(overall.status, STATUSES)
    new["_cost"] = _numbers(np.where(unasked, np.nan, outcome.bill.cost))
    # In UTC, but with no zone attached, as `to_excel` refuses a frame that has one.
    new["_time"] = (outcome.bill.time * 1e6).round().astype("datetime64[us]")
    new["_spec"] = pd.Categorical.from_codes(np.zeros(len(df), np.int8), [spec.to_json()])

    added = pd.DataFrame({c: new[c[len(spec.name) :]] for c in spec.columns()}, copy=False)
    kept = df.drop(columns=replaced_columns(df, spec)).reset_index(drop=True)
    result = pd.concat([pd.DataFrame(kept), added], axis=1).set_axis(df.index)
    return result.rename_axis(columns=df.columns.name)


def _verdict_columns(end: str, grades: Grades, scale: Scale) -> dict[str, Any]:
    return {
        end: _names(grades.value, scale.categories) if scale.categories else _numbers(grades.value),
        f"{end}_reason": pd.array(grades.reason, dtype="string"),
        f"{end}_confidence": _numbers(grades.confidence),
    }


def _numbers(values: np.ndarray) -> Any:
    return pd.arrays.FloatingArray(np.ascontiguousarray(values), np.isnan(values))


def _names(positions: np.ndarray, names: Sequence[str]) -> Any:
    codes = np.nan_to_num(positions, nan=-1).astype(int)
    return pd.array(names, dtype="string").take(codes, allow_fill=True)
