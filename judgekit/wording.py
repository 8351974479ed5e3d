"""Counts, figures and users' values, as sentences and errors give them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from judgekit.stats.intervals import Interval

QUOTED = 5  # values named in an error
_MEASURES = {
    "judge_only": "Judge alone",
    "human_only": "People alone",
    "human": "People",
    "own": "Own family",
    "others": "Other authors",
    "kappa_quadratic": "Quadratic kappa",
    "exact": "Same answer",
    "within_1": "Within one step",
    "tpr": "Passes found",
    "tnr": "Fails found",
    "macro_f1": "Macro F1",
    "original": "Original rubric",
    "aligned": "New rubric",
    "calibrate_alone": "Gain by calibrate alone",
    "confidence_auroc": "Confidence: AUROC",
    "confidence_brier": "Confidence: Brier",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dollars(amount: float) -> str:
    """Never rounds a real cost down to nothing."""
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def span(figure: Interval | Sequence[float] | pd.Series, form: str = ".2f") -> str:
    """An estimate with its interval, for a sentence: "0.71 (0.62 to 0.79)"."""
    estimate, low, high = (astuple(figure) if isinstance(figure, Interval) else list(figure))[:3]
    form = re.sub(r"^\+?", r"\g<0>z", form) if "z" not in form else form  # never "-0.00"
    ends = "" if np.isnan(low) else f" ({low:{form}} to {high:{form}})"
    return "NA" if np.isnan(estimate) else f"{estimate:{form}}{ends}"


def quote(values: Iterable[Any]) -> str:
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    texts = [repr(value) for value in values[:QUOTED]]
    more = " and more" if len(values) > QUOTED else ""
    return (
        ", ".join(text if len(text) < 45 else f"{text[:40]}...{text[-1]}" for text in texts) + more
    )


def measure_name(measure: Hashable) -> str:
    """A measure as a plot names it: "judge_only: billing" is "Judge alone: billing"."""
    name, colon, category = str(measure).partition(": ")
    return _MEASURES.get(name, name[:1].upper() + name[1:].replace("_", " ")) + colon + category
