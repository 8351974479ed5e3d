"""An outcome as the columns that its spec names."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import transcript
from judgekit.criteria.items import as_json
from judgekit.frames.layout import Layout, verdict_columns
from judgekit.frames.passing import PassRule
from judgekit.frames.seen import answer_id
from judgekit.frames.spec import STATUSES, Spec
from judgekit.frames.texts import find_cases
from judgekit.frames.values import as_column, constant
from judgekit.run.grades import OK, Grades
from judgekit.run.tasks import Outcome
from judgekit.scale import WINNERS, Scale

_CHUNK = 10_000  # rows


def with_outcome(
    df: pd.DataFrame, spec: Spec, outcome: Outcome, rule: PassRule | None, tuned_on: set[str]
) -> pd.DataFrame:
    """`df` and the new columns. Pairs have no `rule`."""
    overall, scale = outcome.overall, Scale.parse(spec.scale)
    own: dict[str, Any] = _verdict_columns(overall, scale)
    parts = {"": own}
    if rule is None:
        ab, ba = (order.value for order in outcome.parts)
        own["ab"], own["ba"] = as_column(ab, WINNERS), as_column(ba, WINNERS)
        own["consistent"] = pd.arrays.BooleanArray(ab == ba, np.isnan(ab + ba))
        own["support_b"] = as_column(overall.support)
    else:
        for part, grades in zip(spec.parts, outcome.parts, strict=True):
            if len(spec.parts) > 1:
                parts[part.name] = _verdict_columns(grades, Scale.parse(part.scale))
            if part.each and len(spec.parts) > 1:
                parts[part.name]["items"] = _items(grades)
        if any(part.each for part in spec.parts):
            own["items"] = _items(overall)
        own["norm"] = as_column(scale.normalise(overall.value))
        own["passed"] = _passed(spec, outcome, rule)
    for member, its in zip(spec.members, outcome.members, strict=True):
        parts[member] = _verdict_columns(its.overall, scale)
        parts[member]["passed"] = _passed(spec, its, rule) if rule else None
    unasked = np.isnan(outcome.bill.time)
    if outcome.decided_by is not None and outcome.saved is not None:
        own["decided_by"] = pd.array(outcome.decided_by, dtype="string")
        own["saved"] = as_column(np.where(unasked, np.nan, outcome.saved))
    own["status"] = as_column(overall.status, STATUSES)
    if spec.tuned:
        own["tuned"] = find_cases(tuned_on, {role: df[name] for role, name in spec.roles.items()})
    own["cost"] = as_column(np.where(unasked, np.nan, outcome.bill.cost))
    # In UTC, but with no zone attached, as `to_excel` refuses a frame that has one.
    own["time"] = (outcome.bill.time * 1e6).round().astype("datetime64[us]")
    own["seen"] = _seen([df[name] for name in spec.answers], overall.status == OK)
    own["spec"] = constant(spec.to_json(), len(df))

    layout = Layout(df)
    new = {name: parts[part][what] for (part, what), name in verdict_columns(spec).items()}
    return layout.write(new, replacing=layout.replaced_by(spec))


def _seen(answers: list[pd.Series], judged: np.ndarray) -> Any:
    """Of texts and conversations. A file may give other data back in another form."""
    chats = any(
        transcript(cell) for cells in answers for cell in cells.iloc[np.flatnonzero(judged)[:1]]
    )
    data = (str, list, dict, np.ndarray) if chats else str
    hashes = (
        answer_id(*cells) if done and all(isinstance(cell, data) for cell in cells) else None
        for done, *cells in zip(judged, *answers, strict=True)
    )
    parts = range(len(judged) // _CHUNK + 1)  # as Python's strings, all would take thrice the room
    return pd.concat(pd.Series(list(islice(hashes, _CHUNK)), dtype="string") for _ in parts).array


def _items(grades: Grades) -> Any:
    return pd.array(list(map(as_json, grades.items)), dtype="string")


def _passed(spec: Spec, outcome: Outcome, rule: PassRule) -> Any:
    values = {part.name: own.value for part, own in zip(spec.parts, outcome.parts, strict=True)}
    overall = outcome.overall.value
    return pd.arrays.BooleanArray(rule.passed(values, overall), np.isnan(overall))


def _verdict_columns(grades: Grades, scale: Scale) -> dict[str, Any]:
    return {
        "": as_column(grades.value, scale.categories),
        "reason": pd.array(grades.reason, dtype="string"),
        "confidence": as_column(grades.confidence),
    }
