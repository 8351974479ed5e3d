"""A criterion as people are asked it, and which earlier criterion it is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from judgekit.cache import stored_rubric
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Rubric
from judgekit.errors import warn
from judgekit.frames.layout import Verdicts
from judgekit.frames.spec import Part, Spec
from judgekit.scale import PAIR, Scale

ALIKE = 0.6  # of two wordings, by `SequenceMatcher`


def judged_rubric(spec: Spec) -> Rubric | None:
    """The rubric behind a spec. If the cache lacks it, names stand in for descriptions."""
    if stored := stored_rubric(spec.version):
        return stored
    if spec.kind == "pairwise":
        return None
    parts = spec.parts or (Part(spec.name, spec.scale),)
    return Rubric(
        Criterion(p.check or p.name, name=p.name, scale=Scale.parse(p.scale), weight=p.weight)
        for p in parts
    )


def described(criterion: Criterion) -> bool:
    return criterion.description != criterion.name


def wording(criterion: Criterion) -> str:
    """The question as a person reads it."""
    return criterion.description if described(criterion) else criterion.name.replace("_", " ")


class Choice(NamedTuple):
    value: str | int  # as a file holds it
    label: str
    text: str


def choices(criterion: Criterion) -> list[Choice]:
    """The answers to offer; none if the scale has too many, and a number is typed."""
    scale = criterion.scale
    if scale == PAIR:
        sides = {"a": "A is better", "tie": "Neither is better", "b": "B is better"}
        return [Choice(side, side.title(), text) for side, text in sides.items()]
    if scale.categories:
        return [Choice(name, name, text) for name, text in criterion.categories.items()]

    def text(value: int) -> str:
        return next((band.text for band in criterion.levels if band.low <= value <= band.high), "")

    if scale.binary:
        return [Choice(1, "Yes", text(1)), Choice(0, "No", text(0))]
    few = scale.low >= 0 and scale.high <= 10
    return [Choice(value, str(value), text(value)) for value in scale.levels if few]


def same_criteria(new: Sequence[Criterion], old: Iterable[Criterion]) -> dict[str, Criterion]:
    """For each new criterion's name, the old criterion that it is, whatever its wording now.

    A name decides. But a default name changes with the wording, so criteria left over on one
    scale are paired too: the last of each side, or those that read most alike.
    """
    left = {criterion.name: criterion for criterion in old}
    found = {c.name: left.pop(c.name) for c in new if c.name in left}
    rest = [c for c in new if c.name not in found]
    pairs = [
        (SequenceMatcher(None, wording(c).lower(), wording(other).lower()).ratio(), c, other)
        for c in rest
        for other in left.values()
        if c.scale == other.scale and (_named_by_default(c) or _named_by_default(other))
    ]
    while pairs:
        likeness, c, other = max(pairs, key=lambda pair: pair[0])
        rivals = [pair for pair in pairs if pair[1] is c or pair[2] is other]
        if len(rivals) == 1 or likeness >= ALIKE:
            found[c.name] = other
        pairs = [pair for pair in pairs if pair not in rivals]
    return found


def _named_by_default(criterion: Criterion) -> bool:
    return described(criterion) and criterion.name == Criterion(criterion.description).name


def named_as(new: Rubric, old: Sequence[Criterion], source: str) -> Rubric:
    """`new` with its criteria named as in `source`, or an error if their labels cannot mix."""
    same = same_criteria(new.criteria, old)
    criteria = []
    for criterion in new.criteria:
        earlier = same.get(criterion.name, criterion) if same else old[0]
        if not same or earlier.scale != criterion.scale:
            raise another_question(source, earlier, criterion)
        kept = criterion if described(criterion) else earlier
        criteria.append(kept.replace(name=earlier.name, weight=criterion.weight))
    return Rubric(criteria)


def another_question(source: str, old: Criterion, new: Criterion) -> ValueError:
    reworded = f" If it is that question reworded, pass jk.Criterion(..., name={old.name!r})."
    return ValueError(
        f"{source} holds labels for {wording(old)!r} on the scale {old.scale}, not for "
        f"{wording(new)!r} on {new.scale}. Keep these in a file and a column of their own."
        + (reworded if old.scale == new.scale else "")
    )


def as_judged(
    own: Rubric, criteria: dict[str, Criterion], judges: Sequence[Verdicts]
) -> tuple[Rubric, dict[str, str]]:
    """The rubric of the overall label, and the column's title for each of a file's `criteria`.

    They are the judge's where the criteria are; otherwise the file's `own` rubric stands.
    """
    titles = {name: name for name in criteria if len(criteria) > 1}
    rubrics = list(filter(None, (judged_rubric(each.specs[0]) for each in judges)))
    asked = [criterion for rubric in rubrics for criterion in rubric.criteria]
    for rubric in rubrics:
        if len(rubric.criteria) > 1 and (pairs := _paired(rubric, criteria)):
            titles |= {old.name: new.name for new, old in pairs}
            unrated = unrated_checks(judges, set(titles.values())) if len(pairs) > 1 else {}
            summed = [old.replace(weight=new.weight) for new, old in pairs]
            summed += [c for c in rubric.criteria if c.name in unrated]
            if len(summed) == len(rubric.criteria):
                return Rubric(summed), titles
            break
    if any(criterion.scale.graded for criterion in own.criteria):
        require_judged_scale(own.scale, [*(r.scale for r in rubrics), *(c.scale for c in asked)])
    if len(criteria) == len(asked) == 1 and described(asked[0]):
        warn_reworded(own.criteria[0], asked[0])
    return own, titles


def unrated_checks(judges: Sequence[Verdicts], rated: Set[str]) -> dict[str, Scale]:
    """The scales of a rubric's checks, if people rated all its other criteria."""
    for each in judges:
        if rated == each.criteria:
            break
        rest = each.criteria.difference(rated)
        if rated <= each.criteria and rest <= each.checks.keys() < each.criteria:
            return {name: each.checks[name].scales[0] for name in sorted(rest)}
    return {}


def _paired(rubric: Rubric, labelled: dict[str, Criterion]) -> list[tuple[Criterion, Criterion]]:
    """Each of a rubric's criteria that people answered, with the criterion that they were asked."""
    # Which of a rubric's criteria a single one is, only its name can tell.
    same = same_criteria(rubric.criteria, labelled.values()) if len(labelled) > 1 else labelled
    pairs = []
    for new in rubric.criteria:
        old = same.get(new.name)
        if old and (new.scale == old.scale or (new.scale.graded and old.scale.binary)):
            warn_reworded(old, new)
            pairs.append((new, old))
    return pairs


def warn_reworded(old: Criterion, new: Criterion) -> None:
    """Unless they share a name, only the user can tell a new wording from a new question."""
    before, now = wording(old), wording(new)
    if old.name != new.name and before != now:
        warn(
            f"Labels for {before!r} are taken to answer {now!r}. "
            "If that is another question, label it in a file of its own."
        )


def require_judged_scale(scale: Scale, judged: Iterable[Scale]) -> None:
    """Columns keep no scale, so 4 out of 5 beside a score out of 10 would become 4 out of 10."""
    graded = {(each.low, each.high): str(each) for each in judged if each.graded}
    if graded and scale.graded and (scale.low, scale.high) not in graded:
        raise ValueError(
            f"These labels are on the scale {scale}, but the frame was judged on "
            f"{' and '.join(sorted(graded.values()))}. Put them on one scale."
        )


def stored(criterion: Criterion, value: Any) -> str | float | None:
    """A label as a file holds it: a number, or a category's name. None withdraws a label."""
    if value is None:
        return None
    number = criterion.read(value)
    if number is None:
        raise ValueError(f"{value!r:.80} is not on the scale {criterion.scale}.")
    if criterion.categories:
        return criterion.scale.categories[int(number)]
    return int(number) if number.is_integer() else number
