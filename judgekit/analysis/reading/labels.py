"""The columns that `with_labels` writes beside its labels, also after a merge."""

from __future__ import annotations

from typing import Any

import pandas as pd

from judgekit.frames.spec import Spec


def label_record(df: pd.DataFrame, human: Any, what: str) -> str | None:
    """The column that holds these labels' "sampling", "weight" or "split", if there is one.

    `human_weight` serves `human`, `human__tone` and `human__ann`; `human_weight_x`, `human_x`.
    """
    suffix = _suffix(str(human), _merged(df))
    stem = str(human).removesuffix(suffix)
    while stem:
        for name in (f"{stem}_{what}{suffix}", f"{stem}_{what}"):
            if name in df.columns:
                return name
        stem = stem.rpartition("__")[0]
    return None


def rater_columns(df: pd.DataFrame, human: Any, spec: Spec | None = None) -> list[str]:
    """The columns `<human>__<rater>`, as distinct from those of a rubric's criteria."""
    merged = _merged(df)
    suffix = _suffix(str(human), merged)
    prefix = f"{str(human).removesuffix(suffix)}__"
    ends = [
        name.removeprefix(prefix).removesuffix(suffix)
        for name in df.columns
        if isinstance(name, str) and name.startswith(prefix) and _suffix(name, merged) == suffix
    ]
    criteria = {end.rpartition("__")[0] for end in ends}
    criteria |= {part.name for part in (spec.parts if spec else ())}
    return [prefix + end + suffix for end in ends if "__" not in end and end not in criteria]


def _merged(df: pd.DataFrame) -> list[tuple[str, str]]:
    """The name and the suffix of each set of labels that a merge has renamed."""
    parts = (str(name).rpartition("_sampling") for name in df.columns)
    return [(stem, suffix) for stem, found, suffix in parts if found and suffix]


def _suffix(name: str, merged: list[tuple[str, str]]) -> str:
    return next((end for stem, end in merged if name.startswith(stem) and name.endswith(end)), "")
