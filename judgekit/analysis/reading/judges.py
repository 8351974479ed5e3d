"""Who made a column's verdicts, and whether they may be pooled or compared."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.values import map_distinct
from judgekit.arguments import get_column
from judgekit.frames.spec import Judged, Spec, locate


def one_spec(df: pd.DataFrame, judge: str) -> Spec | None:
    """The spec behind a column. Verdicts of different judges or rubrics are never pooled."""
    judged = locate(df, judge)
    kinds = {spec.identity: spec for spec in judged.specs}
    apart = f"Keep one, or separate them with by={judged.companion('spec')!r}."
    if len(kinds) > 1:
        found = "; ".join(f"{s.model} with rubric {s.version}" for s in list(kinds.values())[:4])
        raise ValueError(
            f"Column {judge!r} mixes verdicts of {len(kinds)} judges, settings or rubric versions "
            f"({found}). {apart}"
        )
    _refuse_other_marks([judged], apart)
    return judged.spec


def refuse_other_judges(columns: Mapping[str, tuple[pd.DataFrame, str]]) -> None:
    """Stop unless these columns, each named by its key, were judged in one and the same way."""
    known = {source: spec for source, where in columns.items() if (spec := one_spec(*where))}
    if len({spec.identity for spec in known.values()}) > 1:
        found = "; ".join(f"{k} has {s.model} with rubric {s.version}" for k, s in known.items())
        raise ValueError(
            f"These scores differ in judge, settings or rubric version ({found}), so a gap could "
            "be the judge's. Judge them all the same way; to compare judges, use `agreement`."
        )
    _refuse_other_marks([locate(*where) for where in columns.values()], "Or compare their scores.")


def read_judges(df: pd.DataFrame, judged: Judged) -> tuple[list[Spec], np.ndarray]:
    """A spec for each way of judging, and each row's position among them; -1 if unknown."""

    def way(spec: Spec) -> Hashable:
        return spec.identity, pass_mark(judged, spec)

    ways = {way(spec): spec for spec in judged.specs}
    positions = map_specs(df, judged, lambda spec: list(ways).index(way(spec)), -1, int)
    return list(ways.values()), positions


def map_specs(
    df: pd.DataFrame, judged: Judged, read: Callable[[Spec], Any], unknown: Any, dtype: type
) -> np.ndarray:
    """`read` of each row's own spec, or `unknown` where it has none."""
    if not judged.specs:
        return np.full(len(df), unknown, dtype)

    def of_text(text: Any) -> Any:
        return read(Spec.from_json(text)) if str(text).startswith('{"kind":') else unknown

    return map_distinct(get_column(df, judged.companion("spec")), of_text, unknown, dtype)


def pass_mark(judged: Judged, spec: Spec) -> float | None:
    """The threshold, if the column's values depend on it."""
    return spec.threshold if judged.end == "_passed" else None


def describe_judge(spec: Spec | None) -> str:
    return f"Judge {spec.model}, rubric {spec.version}." if spec else "Judge unknown."


def _refuse_other_marks(columns: Sequence[Judged], advice: str) -> None:
    marks = [pass_mark(judged, spec) for judged in columns for spec in judged.specs]
    if len(found := sorted({mark for mark in marks if mark is not None})) > 1:
        raise ValueError(
            f"These rows passed at different thresholds, {found}. Judge again with one threshold: "
            f"the replies are cached. {advice}"
        )
