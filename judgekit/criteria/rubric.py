"""Several criteria judged together, and how their scores make one."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from judgekit.cells import valid_text
from judgekit.criteria.builtin_checks import rebuilt
from judgekit.criteria.check import Check
from judgekit.criteria.criterion import Criterion, check_threshold, slug
from judgekit.scale import BINARY, UNIT, Scale, fold

FORMAT = 1


@dataclass(frozen=True, init=False, repr=False)
class Rubric:
    """Criteria that are judged in one call, and pass or fail on their weighted mean.

    >>> rubric = Rubric([Criterion("Is it correct?", name="correct", weight=2), "Is it kind?"])
    >>> [criterion.name for criterion in rubric.criteria]
    ['correct', 'is_it_kind']

    With `require="all"`, a row must pass each criterion instead, as with a plain list.
    """

    criteria: tuple[Criterion, ...]
    name: str | None
    threshold: float | None
    require: Literal["mean", "all"]

    def __init__(
        self,
        criteria: Iterable[str | Criterion],
        *,
        name: str | None = None,
        threshold: float | None = None,
        require: Literal["mean", "all"] = "mean",
    ) -> None:
        if require not in ("mean", "all"):
            raise ValueError(f'`require` is "mean" or "all", got {require!r}.')
        if isinstance(criteria, Mapping | set):
            raise TypeError(f"A rubric takes a list of criteria, got a {type(criteria).__name__}.")
        items = [criteria] if isinstance(criteria, str | Criterion) else criteria
        built = [item if isinstance(item, Criterion) else Criterion(item) for item in items]
        if not built:
            raise ValueError("A rubric needs at least one criterion.")
        built = [_named_apart(criterion, built) for criterion in built]
        name = None if name is None else valid_text(str(name))
        names = [fold(criterion.name) for criterion in built]
        for criterion, own in zip(built, names, strict=True):
            if names.count(own) > 1 or {f"{own}_reason", f"{own}_confidence"} & set(names):
                raise ValueError(
                    f"Two criteria would share the column name {criterion.name!r}. "
                    "Give each its own: jk.Criterion(..., name=...)."
                )
        threshold = check_threshold(threshold)
        vars(self).update(criteria=tuple(built), name=name, threshold=threshold, require=require)
        if not self._counted and any(not c.categories for c in built):
            raise ValueError("Every criterion has the weight 0, so there is no mean.")

    @cached_property
    def version(self) -> str:
        """A hash of all that can change a verdict. The rubric's name is no part of it."""
        values: dict[str, Any] = {"criteria": [criterion.to_dict() for criterion in self.criteria]}
        values |= {"threshold": self.threshold, "name": None, "format": None}
        if self.require != "mean":
            values["require"] = self.require
        content = json.dumps(values, sort_keys=True)
        order = [criterion.scale.categories for criterion in self.criteria]
        return hashlib.sha256((content + json.dumps(order)).encode()).hexdigest()[:12]

    @property
    def itemised(self) -> bool:
        """Whether a criterion has a verdict for each sentence or passage."""
        return any(criterion.each for criterion in self.criteria)

    @property
    def tuned_on(self) -> set[str]:
        """The ids of the rows from which `align` wrote any of the criteria."""
        return {row for c in self.criteria for row in c.aligned.get("rows", "").split()}

    @property
    def _counted(self) -> list[Criterion]:
        return [c for c in self.criteria if c.weight and (c.points or not c.categories)]

    @cached_property
    def scale(self) -> Scale:
        """The scale of the overall score: the criteria's own, or 0-1 if theirs differ."""
        if len(self.criteria) == 1 or not self._counted:
            return self.criteria[0].scale
        scales = {criterion.scale for criterion in self._counted}
        mixed = len(scales) > 1 or self._counted[0].categories
        # The mean of several yes-or-no criteria is a share, so its scale is not binary.
        return UNIT if mixed or (BINARY in scales and len(self._counted) > 1) else scales.pop()

    def overall(self, values: np.ndarray, spared: Any = False) -> np.ndarray:
        """Each row's score on `scale`, from a column per criterion; NaN if any is NaN.

        A category is given as its position. With only categories, the first stands for the row.
        A criterion with `each` may have no item to judge, and the mean is then of the others;
        `spared` marks further values that may be NaN for that reason.
        """
        if len(self.criteria) == 1 or not self._counted:
            mean = values[:, 0]
        else:
            shares = np.column_stack(list(map(share, self.criteria, values.T)))
            weights = np.array([c.weight for c in self.criteria]) * ~np.isnan(shares)
            with np.errstate(invalid="ignore"):
                mean = np.nansum(shares * weights, axis=1) / weights.sum(axis=1)
            mean = (self.scale.low + mean * (self.scale.high - self.scale.low)).round(12)
        required = [not criterion.each for criterion in self.criteria]
        return np.where(
            (np.isnan(values) & required & ~np.asarray(spared)).any(axis=1), np.nan, mean
        )

    def to_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = {"format": FORMAT, "name": self.name, "threshold": self.threshold}
        values["criteria"] = [criterion.to_dict() for criterion in self.criteria]
        if self.require != "mean":
            values["require"] = self.require
        # The judge sees the order of categories, and tools that sort a file's keys would lose it.
        if order := {c.name: list(c.categories) for c in self.criteria if c.categories}:
            values["category_order"] = order
        if recipes := {
            c.name: c.recipe for c in self.criteria if isinstance(c, Check) and c.recipe
        }:
            values["checks"] = recipes
        return values

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Rubric:
        """The inverse of `to_dict`. A user's own check comes back without its code."""
        if values.get("format", FORMAT) != FORMAT:
            raise ValueError(
                f"its format is {values['format']!r}, and this judgekit reads {FORMAT}"
            )
        criteria = [_saved_criterion(item, values) for item in values["criteria"]]
        return cls(
            criteria, **{k: values[k] for k in ("name", "threshold", "require") if k in values}
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rubric as JSON, for `Rubric.load` and for version control."""
        if checks := [c.name for c in self.criteria if isinstance(c, Check) and not c.recipe]:
            raise ValueError(
                f"Your own checks are code and cannot be saved: {checks}. Leave them out."
            )
        text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False)
        Path(path).expanduser().write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Rubric:
        """Read a rubric that `save` wrote."""
        try:
            return cls.from_dict(json.loads(Path(path).expanduser().read_bytes()))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"Cannot read {os.fspath(path)!r} as a rubric: {cause}") from None

    def __repr__(self) -> str:
        names = [criterion.name for criterion in self.criteria]
        return f"Rubric({names}, name={self.name!r}, version={self.version!r})"


Criteria = str | Criterion | Rubric | Sequence[str | Criterion | Rubric]


def as_rubric(criteria: Criteria, scale: str | Scale | None = None) -> Rubric:
    """Any form of `criteria=` as one rubric. `scale` is for the criteria given as plain text."""
    items = list(criteria) if isinstance(criteria, list | tuple) else [criteria]
    flat: list[Criterion] = []
    for item in items:
        if isinstance(item, str):
            flat.append(Criterion(item, scale=scale))
        elif isinstance(item, Criterion | Rubric):
            flat += item.criteria if isinstance(item, Rubric) else [item]
        elif callable(item):
            raise TypeError(
                f"`criteria` got the function {getattr(item, '__name__', item)}. Call a built-in "
                "check, as in jk.checks.exact_match(); wrap your own in jk.checks.function(...)."
            )
        else:
            raise TypeError(
                "`criteria` takes text, a jk.Criterion, a jk.Rubric, a check from jk.checks, or a "
                f"list of them; got {item!r:.80}."
            )
    rubric = items[0] if len(items) == 1 and isinstance(items[0], Rubric) else Rubric(flat)
    unused = not any(isinstance(item, str) for item in items)
    if scale is not None and unused and Scale.parse(scale) != rubric.scale:
        raise ValueError(
            f"scale={scale!r} differs from the criteria's own, {rubric.scale}. "
            "Set it there: jk.Criterion(..., scale=...)."
        )
    return rubric


def share(criterion: Criterion, values: np.ndarray) -> np.ndarray:
    """Values on 0-1, as they count in a mean; NaN for a category that is worth no points."""
    if not criterion.categories:
        return criterion.scale.normalise(values)
    worth = [criterion.points.get(name, np.nan) for name in criterion.categories]
    return np.array([*worth, np.nan])[np.nan_to_num(values, nan=-1).astype(int)]


def _named_apart(criterion: Criterion, all_of_them: list[Criterion]) -> Criterion:
    """Default names can clash, as with two `contains` checks. Each then gains a word of its own."""
    rivals = [c for c in all_of_them if c is not criterion and c.name == criterion.name]
    if not rivals or not (
        isinstance(criterion, Check) or criterion.name == slug(criterion.description)
    ):
        return criterion
    taken = set(re.findall(r"\w+", " ".join(c.description for c in rivals).casefold()))
    own = [w for w in re.findall(r"\w+", criterion.description.casefold()) if w not in taken]
    return criterion.replace(name=f"{criterion.name}_{own[-1][:20]}") if own else criterion


def _saved_criterion(item: dict[str, Any], rubric: Mapping[str, Any]) -> Criterion:
    name = item.get("name")
    if recipe := rubric.get("checks", {}).get(name):
        return rebuilt(recipe, **{k: item[k] for k in ("name", "weight", "threshold") if k in item})
    order = rubric.get("category_order", {}).get(name)
    if order and isinstance(named := item.get("categories"), dict):
        item = item | {"categories": {n: named[n] for n in order if n in named} | named}
    return Check(function=_code_not_stored, **item) if "fingerprint" in item else Criterion(**item)


def _code_not_stored(row: Mapping[Any, Any]) -> Any:
    raise LookupError("a check's code is not stored; pass the check itself")
