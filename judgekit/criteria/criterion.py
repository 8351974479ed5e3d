"""One question for a judge, with the scale of its answer."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple

import pandas as pd

from judgekit.cells import cell_text, id_text, plain, valid_text
from judgekit.criteria import templates
from judgekit.scale import BINARY, PAIR, UNIT, Scale, fold

ROLES = ("input", "context", "expected", "output")  # in the order that a judge reads them
EACH = {"sentence": "output", "passage": "context", "reference sentence": "expected"}  # their roles
_NUMBERED = re.compile(r"\s*(-?\d{1,9})\s*(?:$|[-–—:=.)](?!\s*\d))")


class Level(NamedTuple):
    """What one score, or a band of scores, means."""

    low: float
    high: float
    text: str

    @property
    def label(self) -> str:
        return "-".join(f"{end:.15g}" for end in sorted({self.low, self.high}))


@dataclass(frozen=True, init=False, repr=False)
class Criterion:
    """One question for a judge.

    >>> Criterion("Is the tone polite?", levels=["Rude", "Neutral", "Warm"])
    Criterion('Is the tone polite?', scale='1-3')

    Parameters
    ----------
    description
        The question, in your words.
    name
        Names its column in a rubric. By default, the first words of the description.
    scale
        "1-5" (the default), "binary", "0-1", "1-10" or any such range.
    levels
        What scores mean: `{1: "Wrong", 5: "Right"}`, bands such as `{(0, 3): "Wrong"}`, or a
        list, worst first, numbered from 1. With no `scale`, their ends are the scale.
    categories
        Unordered names, or names with descriptions, in place of a scale.
    points
        What categories are worth in a rubric's mean, from 0 to 1. The others stay out of it.
    steps
        What the judge should check, in order; or "auto" to have it write them once (G-Eval).
    template
        Your own prompt, with `{output}` and any of `{input}`, `{expected}` and `{context}`.
    examples
        Graded cases: dicts with "output" and "score", and any of "input", "expected", "context"
        and "explanation". For pairs, "a", "b" and "winner" replace the first two.
    needs
        "expected", "context" or the names of further columns, which the judge then sees too. A row
        that lacks one is not judged.
    each
        "sentence", "passage" or "reference sentence": a yes or no for each one in the output, the
        context or `expected`. The value is the share that pass.
    weight
        Its weight in a rubric's mean.
    threshold
        The pass mark, on 0-1.
    aligned
        What `align` recorded: the "steps" and "examples" that it added, and the "rows" that it saw.
        `failure_modes` records its "rows" too.
    """

    description: str
    name: str
    scale: Scale
    levels: tuple[Level, ...]
    categories: dict[str, str]  # names and their descriptions, which may be empty
    points: dict[str, float]
    steps: tuple[str, ...] | Literal["auto"]
    template: str | None
    examples: tuple[dict[str, Any], ...]
    needs: tuple[str, ...]
    each: str | None
    weight: float
    threshold: float | None
    aligned: dict[str, Any]

    def __init__(
        self,
        description: str,
        *,
        name: str | None = None,
        scale: str | Scale | None = None,
        levels: Mapping[Any, str] | Sequence[str] | None = None,
        categories: Mapping[str, str] | Sequence[str] | None = None,
        points: Mapping[str, float] | None = None,
        steps: Sequence[str] | Literal["auto"] | None = None,
        template: str | None = None,
        examples: Sequence[Mapping[str, Any]] | pd.DataFrame = (),
        needs: str | Sequence[str] = (),
        each: str | None = None,
        weight: float = 1,
        threshold: float | None = None,
        aligned: Mapping[str, Any] | None = None,
    ) -> None:
        description = _text(description, "A criterion's description")
        if categories is not None and (scale is not None or levels is not None):
            raise ValueError("Give `categories`, or a `scale` and `levels`, but not both.")
        if any(isinstance(items, set | frozenset) for items in (levels, categories, steps)):
            raise TypeError("A set has no fixed order, and the judge sees the order. Pass a list.")
        if isinstance(levels, pd.Series):
            unnumbered = list(levels.index) == list(range(len(levels)))
            levels = list(levels) if unnumbered else levels.to_dict()
        if isinstance(categories, pd.Series) and categories.index.inferred_type == "string":
            categories = categories.to_dict()
        needs = [_need(name) for name in ([needs] if isinstance(needs, str) else needs)]
        further = sorted(set(needs) - set(ROLES))
        if each is not None:
            each = _each(each, scale, [levels, categories, template])
            scale, needs = UNIT, needs + ["context"] * (each == "passage")
        if template is not None:
            if scale is None and levels is None and categories is None:
                raise ValueError(
                    "A template needs an explicit scale, since a reply of 1 is the best on one "
                    'scale and the worst on another. Pass scale="1-5" or scale="binary".'
                )
            template = _text(template, "A template")
            needs += templates.placeholders(template, further)
        if not (isinstance(weight, Real) and 0 <= weight < math.inf):
            raise ValueError(f"`weight` must be a number, 0 or more, got {weight!r}.")

        named = {} if categories is None else _categories(categories)
        given = None if scale is None else Scale.parse(scale)
        bands = () if levels is None else _levels(levels, given)
        parsed = Scale.parse(list(named)) if named else given or _scale_of(bands)
        if parsed.categories and threshold is not None:
            raise ValueError("Categories have no order, so they take no `threshold`.")
        vars(self).update(
            description=description,
            name=slug(description) if name is None else _text(name, "A criterion's name"),
            scale=parsed,
            levels=bands,
            categories=named or dict.fromkeys(parsed.categories, ""),
            points=_points(points or {}, parsed),
            steps=_steps(steps),
            template=template,
            needs=(*(role for role in ROLES if role in needs), *further),
            each=each,
            weight=float(weight),
            threshold=check_threshold(threshold),
            aligned=dict(aligned or {}),
        )
        cases: Any = examples.to_dict("records") if isinstance(examples, pd.DataFrame) else examples
        cases = [cases] if isinstance(cases, Mapping) else cases or ()
        vars(self)["examples"] = tuple(map(self._example, cases))

    @property
    def further(self) -> list[str]:
        """The columns that it needs beside the usual roles."""
        return [name for name in self.needs if name not in ROLES]

    def read(self, value: Any) -> float | None:
        """The number that `value` means here, as `Scale.read` gives it; or a level's own words."""
        number = self.scale.read(value)
        if number is None and isinstance(value, str):
            found = [level for level in self.levels if fold(level.text) == fold(value)]
            if len(found) == 1 and found[0].low == found[0].high:
                return found[0].low
        return number

    def to_dict(self) -> dict[str, Any]:
        """The arguments that build it again, as JSON's types."""
        values = {
            **vars(self),
            "scale": None if self.categories else self.scale.spec,
            "levels": {level.label: level.text for level in self.levels},
        }
        return {key: value for key, value in values.items() if value not in (None, (), {})}

    def replace(self, **changes: Any) -> Criterion:
        """A copy with some arguments changed."""
        return Criterion(**{**self.to_dict(), **changes})

    def __hash__(self) -> int:
        return hash((self.name, self.description, self.scale))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.description!r}, scale={self.scale.spec!r})"

    def _example(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The fields of an example that a judge sees. A frame's other columns are left out."""
        fields = given if isinstance(given, Mapping) else {}
        example = {fold(str(key)): value for key, value in fields.items()}
        example = {templates.ROLE_NAMES.get(key, key): example[key] for key in example} | example
        pair = "winner" in example and not ("a" not in example and "score" in example)
        required = {"a", "b", "winner"} if pair else {"output", "score"}
        optional = {"input", "context", "expected", "explanation", *self.further}
        if not required <= set(example):
            raise ValueError(
                f"An example is a dict with {sorted(required)} and optionally {sorted(optional)}, "
                f"got {given!r:.200}."
            )
        key, scale = ("winner", PAIR) if pair else ("score", self.scale)
        number = PAIR.read(example[key]) if pair else self.read(example[key])
        if number is None:
            raise ValueError(f"An example's {key}, {example[key]!r}, is not on the scale {scale}.")
        roles = sorted((required | optional) - {key})
        cells = {role: _kept(example.get(fold(role)), role) for role in roles}
        if absent := [role for role in sorted(required - {key}) if cells[role] is None]:
            raise ValueError(f"An example's {absent[0]} is missing: {given!r:.200}.")
        verdict = scale.categories[int(number)] if scale.categories else number
        return {**{role: cell for role, cell in cells.items() if cell is not None}, key: verdict}


def _kept(cell: Any, role: str) -> Any:
    """An example's cell as JSON, with the same text for a judge and the same id as the cell."""
    text = id_text(cell)
    return text if isinstance(cell, str) or text == cell_text(cell, role) else plain(cell)


def check_threshold(threshold: float | None) -> float | None:
    if threshold is None:
        return None
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise ValueError(
            f"`threshold` is a share of the scale, from 0 to 1, got {threshold!r}. "
            'On "1-5", a pass mark of 4 is threshold=0.75.'
        )
    return float(threshold)


def _text(value: Any, what: str) -> str:
    if not (isinstance(value, str) and value.strip()):
        raise ValueError(f"{what} must be text, and not empty; got {value!r:.80}.")
    return valid_text(value).strip()


def _need(name: Any) -> str:
    role = fold(_text(name, "A name in `needs`"))
    if name in ("a", "b", "score", "winner", "explanation"):  # an example's or a pair's own fields
        raise ValueError(f"`needs` cannot take a column named {name!r}. Rename the column.")
    return role if role in ROLES else name


def _each(each: Any, scale: str | Scale | None, others: list[Any]) -> str:
    kind = fold(str(each)).replace("_", " ").removesuffix("s")
    if kind not in EACH:
        raise ValueError(f"`each` is one of {list(EACH)}, got {each!r}.")
    described = any(given is not None for given in others)
    if described or Scale.parse(scale or UNIT) not in (UNIT, BINARY):
        raise ValueError(
            f"Each {kind} gets a yes or a no, so `each` takes no scale, levels, categories or "
            "template."
        )
    return kind


def slug(description: str) -> str:
    return "_".join(re.findall(r"\w+", description.casefold())[:5])[:40] or "criterion"


def _categories(categories: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    if isinstance(categories, str):
        raise ValueError(f"`categories` is a list of names, got the text {categories!r}.")
    names = Scale.parse([_text(name, "A category") for name in categories]).categories
    texts = categories.values() if isinstance(categories, Mapping) else [""] * len(names)
    return {name: valid_text(text or "") for name, text in zip(names, texts, strict=True)}


def _levels(levels: Mapping[Any, str] | Sequence[str], scale: Scale | None) -> tuple[Level, ...]:
    if isinstance(levels, str) or len(levels) < 2:
        raise ValueError(f"`levels` must describe two or more scores, got {levels!r}.")
    if not isinstance(levels, Mapping):
        if scale and len(levels) != len(scale.levels):
            raise ValueError(
                f"A list of {len(levels)} levels does not fit the scale {scale}. "
                'Say which score each describes: levels={1: "Wrong", 5: "Right"}.'
            )
        levels = dict(enumerate(levels, int(scale.low) if scale else 1))
        # The judge would see "1: 5 - Excellent", and could answer with either number.
        own = [_NUMBERED.match(str(text)) for text in levels.values()]
        if all(own) and [int(match[1]) for match in own if match] != list(levels):
            raise ValueError(
                f"A list of levels is numbered {list(levels)}, worst first, but these have other "
                'numbers. Say which score each describes: levels={1: "Wrong", 5: "Right"}.'
            )
    bands: list[Level] = []
    for key, text in levels.items():
        try:
            low = high = float(key)
        except (TypeError, ValueError):
            if not re.search(r"\d", str(key)):
                raise ValueError(
                    f"The level {key!r} is not a score. Give a list, worst first, or "
                    '{1: "Wrong", 5: "Right"}; for names with no order, use categories=.'
                ) from None
            band = Scale.parse(key)
            low, high = band.low, band.high
        if not math.isfinite(low):
            raise ValueError(f"The level {key!r} is not a score.")
        if scale and None in (scale.read(low), scale.read(high)):
            raise ValueError(f"The level {key!r} is not on the scale {scale}.")
        if any(low <= other.high and other.low <= high for other in bands):
            raise ValueError(f"The level {key!r} overlaps another.")
        bands.append(Level(low, high, _text(text, "A level's description")))
    return tuple(sorted(bands))


def _scale_of(levels: tuple[Level, ...]) -> Scale:
    ends = [end for level in levels for end in (level.low, level.high)] or [1.0, 5.0]
    if set(ends) == {0, 1}:
        return BINARY
    whole = all(end.is_integer() for end in ends)
    return Scale.parse((int(ends[0]), int(ends[-1])) if whole else (ends[0], ends[-1]))


def _points(points: Mapping[str, float], scale: Scale) -> dict[str, float]:
    if any(name not in scale.categories or UNIT.read(p) is None for name, p in points.items()):
        raise ValueError(f"`points` maps categories to numbers from 0 to 1, got {points!r}.")
    return {name: float(worth) for name, worth in points.items()}


def _steps(steps: Sequence[str] | None) -> tuple[str, ...] | Literal["auto"]:
    if isinstance(steps, str):
        if fold(steps) == "auto":
            return "auto"
        raise ValueError(f'`steps` is a list of texts, or "auto"; got {steps!r:.80}.')
    return tuple(_text(step, "A step") for step in (() if steps is None else steps))
