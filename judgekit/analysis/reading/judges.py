"""Who made a column's verdicts, and whether they may be pooled or compared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.values import map_distinct
from judgekit.columns import Judged, Spec, get_column, locate


def one_spec(df: pd.DataFrame, judge: str) -> Spec | None:
    """The spec behind a column. Verdicts of different judges or rubrics are never pooled."""
    judged = locate(df, judge)
    kinds = {spec.identity: spec for spec in judged.specs}
    if len(kinds) > 1:
        found = "; ".join(f"{s.model} with rubric {s.version}" for s in list(kinds.values())[:4])
        raise ValueError(
            f"Column {judge!r} mixes verdicts of {len(kinds)} judges, settings or rubric versions "
            f"({found}). Keep one, or separate them with by={judged.companion('spec')!r}."
        )
    return judged.spec


def refuse_other_judges(specs: dict[str, Any]) -> None:
    known = {source: spec for source, spec in specs.items() if spec}
    if len({spec.identity for spec in known.values()}) > 1:
        found = "; ".join(f"{k} has {s.model} with rubric {s.version}" for k, s in known.items())
        raise ValueError(
            f"These scores differ in judge, settings or rubric version ({found}), so a gap could "
            "be the judge's. Judge them all the same way; to compare judges, use `agreement`."
        )


def refuse_other_marks(df: pd.DataFrame, columns: Sequence[Any]) -> None:
    passes = [judged for name in columns if (judged := locate(df, name)).end == "_passed"]
    if len(marks := {spec.threshold or 0 for judged in passes for spec in judged.specs}) > 1:
        raise ValueError(
            f"These rows passed at different thresholds, {sorted(marks)}. Compare their scores, "
            "or judge again with one threshold: the replies are cached."
        )


def read_judges(df: pd.DataFrame, judged: Judged) -> tuple[list[Spec], np.ndarray]:
    """A spec for each judge and rubric, and each row's position among them; -1 if unknown."""
    specs = list({spec.identity: spec for spec in judged.specs}.values())
    if not specs:
        return [], np.full(len(df), -1)
    known = [spec.identity for spec in specs]

    def position(text: Any) -> int:
        ours = str(text).startswith('{"kind":')
        return known.index(Spec.from_json(text).identity) if ours else -1

    return specs, map_distinct(get_column(df, judged.companion("spec")), position, -1, int)


def describe_judge(spec: Spec | None) -> str:
    return f"Judge {spec.model}, rubric {spec.version}." if spec else "Judge unknown."
