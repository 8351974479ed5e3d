"""The scale of verdicts and labels: recorded, stated, or shown by their values."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from judgekit.arguments import NotEnoughData
from judgekit.cells import valid_text
from judgekit.frames.groups import number_key
from judgekit.frames.layout import Labels, Verdicts
from judgekit.frames.spec import DRAWN
from judgekit.frames.values import distinct, is_blank, is_numeric
from judgekit.scale import BINARY, MAX_LEVELS, PAIR, VALUE, Scale, fold
from judgekit.wording import quote

ScaleLike = Scale | str | Sequence[str] | Sequence[float]
# The ends of a range that is neither recorded nor stated: those "seen", those of the "usual" rating
# scale around them, or "required" of the caller, since they may not have been seen.
Ends = Literal["seen", "usual", "required"]
MAX_CATEGORIES = 50  # inferred ones; more are free text, not verdicts
READ_AS_NA = re.compile(  # by `read_csv` and `read_excel`
    r"|#N/A|#N/A N/A|#NA|-?1\.#IND|-?1\.#QNAN|-?NaN|-?nan|<NA>|N/A|n/a|NA|NULL|null|None"
)
_USUAL_TOPS = (1, 5, 10, 100)


class Scales(NamedTuple):
    """They are one scale, unless a graded judge meets labels of pass or fail."""

    judge: Scale
    labels: Scale


def find_scales(
    judges: Sequence[Verdicts],
    humans: Sequence[Labels],
    scale: ScaleLike | None = None,
    ends: Ends = "seen",
    *,
    cut: bool = False,
) -> Scales:
    """The columns' scales: their spec's, else `scale`, else what their values show.

    `cut` says that the caller gave a threshold, and so expects pass or fail.
    """
    if scale is None and humans:
        _refuse_other_scales(judges[0], humans)
    elif scale is None and all(each.as_labels for each in judges):
        recorded = {own for each in judges if each.as_labels for own in each.as_labels.scales}
        scale = recorded.pop() if len(recorded) == 1 else None
    people = [each.layout.verdicts(each.column) for each in humans]
    checked = {each.column for each in humans if each.sampling is not None}
    of_a_cut: Ends = "usual" if ends == "seen" else ends  # a cut is a share of the whole scale
    if humans and all(_pass_or_fail(each, judges, scale, cut) for each in humans):
        own = _shared(judges, scale, of_a_cut, checked)
        if own.graded:
            return Scales(own, BINARY)
    shared = _shared([*judges, *people], scale, of_a_cut if cut else ends, checked)
    if shared.binary:
        for each in humans:
            _refuse_shares(each, judges[0])
    return Scales(shared, shared)


def _refuse_other_scales(verdicts: Verdicts, humans: Sequence[Labels]) -> None:
    """A 4 that was given out of 5 fits inside a scale to 10, so only its record tells."""
    for labels, judged in product(humans, verdicts.scales[:1]):
        for own in labels.scales:
            if (
                own.graded
                and not judged.categories
                and (own.low, own.high) != (judged.low, judged.high)
            ):
                cut = " To cut both, name the column of scores and pass threshold=." * judged.binary
                raise ValueError(
                    f"The labels in {labels.column!r} are on the scale {own}, but "
                    f"{verdicts.column!r} has {judged.description}.{cut} If you have converted the "
                    "labels, say so with scale=."
                )


def _refuse_shares(labels: Labels, verdicts: Verdicts) -> None:
    """A row that meets one criterion of two has 0.5, which is no split vote on pass or fail."""
    if len(labels.criteria) < 2 or set(labels.parts) & set(labels.criteria):
        return
    columns = labels.raters().values() or [labels.column]
    if any((_Seen(labels.layout.cells(name)).numbers % 1).any() for name in columns):
        raise ValueError(
            f"Column {labels.column!r} is the mean of several criteria, but {verdicts.column!r} is "
            "pass or fail. Name one criterion's labels, or judge by all of those criteria."
        )


def _shared(
    columns: Sequence[Verdicts], scale: ScaleLike | None, ends: Ends, checked: set[Any]
) -> Scale:
    declared = {own: f"column {each.column!r}" for each in columns for own in each.scales}
    if scale is not None:
        declared.setdefault(Scale.parse(scale), "`scale=`")
    if len({(s.low, s.high, s.categories) for s in declared}) > 1:
        found = "; ".join(f"{source} has {s.description}" for s, source in declared.items())
        raise ValueError(f"The scales differ: {found}. Compare columns that share a scale.")
    if scale is not None:
        return Scale.parse(scale)
    cells = {each.column: each.cells for each in columns}
    if not declared:
        seen = _infer(cells, guess=ends != "required")
        return _with_usual_ends(seen) if ends == "usual" else seen
    known = next(iter(declared))
    for each in columns:
        # `with_labels` knows its labels' scale and has checked it, unless it is pass or fail.
        if not (known.categories or each.specs or (each.column in checked and known.low > 0)):
            _refuse_narrower(each.column, cells, known)
    return known


def _pass_or_fail(
    labels: Labels, judges: Sequence[Verdicts], scale: ScaleLike | None, cut: bool
) -> bool:
    """Whether people gave passes and fails. As 0 and 1, those could be a longer scale's foot."""
    layout, raters = labels.layout, labels.raters(judges[0].spec).values()
    seen = [_Seen(layout.cells(name)) for name in [*raters, labels.column]]
    if any(each.kind == "binary" for each in seen):
        return True
    numbers = np.concatenate([each.numbers for each in seen[:-1] or seen])
    if not len(numbers) or not np.isin(numbers, (0, 1)).all() or seen[-1].top > 1:
        return False
    if labels.criteria and not labels.parts:  # the share of a rubric's criteria that were met
        return False
    known = [*judges[0].scales, *([Scale.parse(scale)] if scale is not None else [])]
    if cut or (known and known[0].high == 1):
        return True
    if known and known[0].low > 0:
        return bool((numbers == 0).any())
    beside = _Seen(judges[0].cells[layout.cells(labels.column).notna().to_numpy()]).numbers
    return bool((numbers == 0).any() and 3 * np.sum(beside > 1) >= len(beside) > 0)


def refuse_lost_categories(
    verdicts: Verdicts, labels: Labels | None, scales: Scales, rated: np.ndarray
) -> None:
    """`read_csv` takes the category "None" for a blank, though the frame says there is a value."""
    categories = scales.judge.categories
    if is_numeric(verdicts.cells) and len(set(map(number_key, categories))) < len(categories):
        raise ValueError(
            f"Column {verdicts.column!r} was read as numbers, which cannot tell the categories "
            f"{quote(categories)} apart. Read the file with dtype=str, or use Parquet."
        )
    if not (names := list(filter(READ_AS_NA.fullmatch, categories))):
        return
    blank = (verdicts.statuses == "ok") & verdicts.cells.isna().to_numpy()
    # A member of an ensemble may fail in a row that is ok.
    intact = verdicts.is_member and verdicts.cells.isin(names).any()
    lost = {verdicts.column: blank.any() and not intact}
    if labels and labels.sampling is not None and not labels.parts:
        lost[labels.column] = (np.isin(labels.sampling, DRAWN) & ~rated).any()
    if columns := [column for column, found in lost.items() if found]:
        raise ValueError(
            f"Column {columns[0]!r} is blank in rows that had a value: pandas reads the category "
            f"{quote(names)} as a blank. Read the file with keep_default_na=False, or use Parquet."
        )


def _with_usual_ends(scale: Scale) -> Scale:
    """A range that was only seen, as the rating scale it is likely part of: 2-4 gives 1-5."""
    if scale.categories or scale.high <= 1:
        return scale
    top = next((top for top in _USUAL_TOPS if scale.high <= top), scale.high)
    return replace(scale, low=min(scale.low, 1), high=top)


def _infer(cells: Mapping[Any, pd.Series], guess: bool) -> Scale:
    seen = {name: _Seen(column) for name, column in cells.items()}
    seen = {name: column for name, column in seen.items() if column.kind}
    if not seen:
        raise NotEnoughData(f"There are no values in {quote(cells)}.")
    kinds = {column.kind for column in seen.values()}
    words = {name: column.words for name, column in seen.items()}
    usual = PAIR if "pair" in kinds else BINARY if "binary" in kinds else None
    if usual and ("number" in kinds or not _share_a_further_category(words, usual)):
        return usual
    if "number" not in kinds:
        return _categories(words)

    numbers = {name: column.numbers for name, column in seen.items() if len(column.numbers)}
    low = math.floor(min(values.min() for values in numbers.values()))
    high = math.ceil(max(max(seen[name].top, values.max()) for name, values in numbers.items()))
    whole = any((values == values.round()).all() for values in numbers.values())
    if low >= 0 and high <= 1:
        return Scale(0, 1, continuous=not whole)
    if not guess:
        raise ValueError(
            f"The scale of {quote(numbers)} is not recorded, and its ends matter here. "
            f'The values run from {low} to {high}: pass the whole scale, such as scale="1-5".'
        )
    scale = Scale(min(low, high - 1), high, continuous=high - low >= MAX_LEVELS)
    for name in numbers:
        _refuse_narrower(name, {other: cells[other] for other in numbers}, scale)
    _refuse_strays(numbers, scale)
    return scale


class _Seen:
    """What a column holds. Its `kind` is that of most cells, so a typo is named as a typo."""

    def __init__(self, column: pd.Series) -> None:
        self.top = -math.inf  # the 5 of "4/5"
        self.words: list[str] = []
        kinds: Counter[str] = Counter()
        if is_numeric(column):
            numbers = column.dropna().to_numpy(float)
            kinds["number"] = len(numbers)
        else:
            codes, cells = distinct(column)
            found = []
            for cell, count in zip(cells, np.bincount(codes[codes >= 0]), strict=True):
                if match := VALUE.fullmatch(fold(str(cell))):
                    found += [float(match[1].replace(",", "."))] * count
                    self.top = max(self.top, float((match[2] or "-inf").replace(",", ".")))
                    kinds["number"] += count
                elif len(self.words) > 20 * MAX_CATEGORIES:  # free text, however it is spelt
                    break
                elif not is_blank(cell):
                    self.words.append(valid_text(str(cell)).strip())
                    binary, pair = BINARY.read(cell) is not None, PAIR.read(cell) is not None
                    kinds["binary" if binary else "pair" if pair else "word"] += count
            numbers = np.array(found)
        self.numbers = numbers[np.isfinite(numbers)].round(12)
        if not len(self.numbers):
            del kinds["number"]
        self.kind = max(kinds, key=kinds.__getitem__, default=None)


def _share_a_further_category(words: dict[Any, list[str]], usual: Scale) -> bool:
    """A "partial" beside "correct", or a "C" beside "A", is no typo if every column has it."""
    columns = [set(map(fold, own)) for own in words.values()]
    further = [word for word in set.intersection(*columns) if usual.read(word) is None]
    meanings = [meaning for w in set.union(*columns) if (meaning := usual.read(w)) is not None]
    # As categories, "y" and "yes" would be two.
    return len(columns) > 1 and bool(further) and len(set(meanings)) == len(meanings)


def _categories(words: dict[Any, list[str]]) -> Scale:
    folded = {name: {fold(word): word for word in own[::-1]} for name, own in words.items()}
    spelling = {key: word for own in reversed(folded.values()) for key, word in own.items()}
    if len(spelling) > MAX_CATEGORIES:
        name = max(folded, key=lambda name: len(folded[name]))
        raise ValueError(
            f"Column {name!r} has over {MAX_CATEGORIES} different texts, such as "
            f"{quote(words[name][:3])}. If they are categories, list them in `scale=`."
        )
    first, *others = folded
    for name in others:
        if not folded[name].keys() & folded[first].keys():
            raise _different(first, quote(words[first]), name, quote(words[name]), '["x", "y"]')
    return Scale(0, len(spelling) - 1, categories=tuple(spelling[k] for k in sorted(spelling)))


def _refuse_narrower(name: Any, cells: Mapping[Any, pd.Series], scale: Scale) -> None:
    """Ratings from 1 to 5 fit inside 1-10, so only their range gives the mistake away."""
    own = _Seen(cells[name])
    if own.kind != "number":
        return
    top = next((top for top in _USUAL_TOPS if max(own.top, own.numbers.max()) <= top), math.inf)
    if scale.high <= top:
        return
    rated = cells[name].notna().to_numpy()
    for other, column in cells.items():
        beside = _Seen(column[rated]).numbers
        if (above := np.sum(beside > top)) < max(0.1 * len(beside), 3):
            continue
        # Among poor answers a few may be rated higher. Then a stretched column would overshoot.
        halfway = own.numbers.mean() * (1 + scale.high / top) / 2
        if 3 * above >= len(beside) or beside.mean() > halfway:
            ranges = [f"values from {v.min():g} to {v.max():g}" for v in (own.numbers, beside)]
            raise _different(name, ranges[0], other, ranges[1], f'"{scale}"')


def _refuse_strays(numbers: dict[Any, np.ndarray], scale: Scale) -> None:
    """A 44 typed for a 4, or a row of totals, must not stretch the scale."""
    every = np.concatenate(list(numbers.values()))
    top = next((top for top in _USUAL_TOPS[:-1] if np.mean(every <= top) >= 0.9), math.inf)
    if top == 1 and every.min() >= 1:  # the foot of a longer scale, as in ratings of harm
        return
    beyond = [name for name, values in numbers.items() if values.max() > top]
    alone = len(beyond) == 1 and any(values.max() == top for values in numbers.values())
    levels = np.unique(np.maximum(every, top))
    leap = (levels[1:] > 2 * levels[:-1]) & (levels[:-1] <= _USUAL_TOPS[-2])
    if alone or leap.any():
        strays = np.unique(numbers[beyond[0]][numbers[beyond[0]] > top])
        raise ValueError(
            f"Column {beyond[0]!r} has {quote(strays)}, where nearly all values are {top} or less. "
            f'Correct or drop those rows; if they are right, say so with scale="{scale}".'
        )


def _different(one: Any, has: str, other: Any, other_has: str, example: str) -> ValueError:
    return ValueError(
        f"Column {one!r} has {has}, but {other!r} has {other_has}: they seem to be on different "
        f"scales. Convert one of them; if they do share a scale, say so with scale={example}."
    )
