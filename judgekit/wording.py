"""Counts, figures and users' values, as sentences and errors give them."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from judgekit.stats.intervals import Interval

QUOTED = 5  # values named in an error
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")
_CODE = re.compile(r"`\.?\w+(=|\(\))?`|\b[a-z_]{2,}=(?![a-z0-9]\w*[ '”])|\.judge\.")
_MEASURES = {
    "judge_only": "Judge alone",
    "human_only": "People alone",
    "human": "People",
    "own": "Own family",
    "others": "Other authors",
    "humans": "One person",
    "corrected": "Corrected by people",
    "spearman": "Rank correlation",
    "pearson": "Linear correlation",
    "kendall": "Kendall's tau",
    "kappa_quadratic": "Quadratic kappa",
    "alpha": "Krippendorff's alpha",
    "alpha_ordinal": "Krippendorff's alpha, by rank",
    "mean_error": "Judge minus people",
    "auroc": "AUROC",
    "consistency": "Same in both orders",
    "first_rate": "The first text wins",
    "winning_rate": "People it can stand in for",
    "advantage": "At least as good as a person",
    "p": "p-value",
    "exact": "Same answer",
    "within_1": "Within one step",
    "tpr": "Passes found",
    "tnr": "Fails found",
    "macro_f1": "Macro F1",
    "original": "Original rubric",
    "aligned": "New rubric",
    "calibrate_alone": "Gain by calibrate alone",
    "confidence_auroc": "Surer when right (AUROC)",
    "confidence_brier": "Error of its confidence (Brier)",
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


def first_sentence(text: str) -> tuple[str, str]:
    """The first sentence, and the rest."""
    first, *rest = _SENTENCE_END.split(text)
    return first, " ".join(rest)


def without_code(text: str) -> str:
    """A message for someone who does not write the code, and so needs no advice on it.

    >>> without_code("The scale is 1-5; pass `scale=` if it is wider. See `probe`.")
    'The scale is 1-5.'
    """
    if "“" in text:  # it quotes a user's words, which may look like code
        return text
    kept = []
    for sentence in _SENTENCE_END.split(text):
        if code := _CODE.search(sentence):
            sentence = re.sub(r"(^|[;:] )((?![;:] ).)*$", "", sentence[: code.start()])
            sentence += "." * bool(sentence)
        kept.append(sentence)
    return " ".join(filter(None, kept))


def is_share(measure: Hashable) -> bool:
    return bool(re.fullmatch(r"exact|within_1|tpr|tnr|(precision|recall)_.*", str(measure), re.S))


def shortened(names: Iterable[object], limit: int) -> list[str]:
    """Names on one line of about `limit` characters each. Those that differ still do.

    >>> shortened(["customer_support_billing", "customer_support_login", "other"], 16)
    ['custo…billing', 'custo…login', 'other']
    """
    lines = [" ".join(str(name).split()) for name in names]

    def cut(line: str, room: int) -> str:
        return line if len(line) <= room else line[: room - 1] + "…"

    alike: dict[str, list[str]] = {}
    for line in dict.fromkeys(lines):
        alike.setdefault(cut(line, limit), []).append(line)
    short = {}
    for start, group in alike.items():
        if len(group) == 1:
            short[group[0]] = start
            continue
        # Leave out the middle of what they share, up to the word in which they part.
        head, shared = limit // 3, os.path.commonprefix(group)  # noqa: RUF071
        resume = max(len(re.sub(r"[^\W_]+$", "", shared[-200:])) - len(shared[-200:]), -head)
        ends = [cut(line[len(shared) + resume :], limit - head - 1) for line in group]
        for number, (line, end) in enumerate(zip(group, ends, strict=True), 1):
            short[line] = f"{line[:head]}…{end}" + f" ({number})" * (len(set(ends)) < len(ends))
    return [short[line] for line in lines]


def measure_name(measure: Hashable) -> str:
    """A measure as a plot names it: "judge_only: billing" is "Judge alone: billing"."""
    name, colon, category = str(measure).partition(": ")
    for prefix, words in {
        "precision_": "Right when it says",
        "recall_": "People's answer found:",
    }.items():
        if name.startswith(prefix):
            return f"{words} {str(measure).removeprefix(prefix)}"
    return _MEASURES.get(name, name[:1].upper() + name[1:].replace("_", " ")) + colon + category
