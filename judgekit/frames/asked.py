"""Whether people and the judge answered the same question."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product

from judgekit.cache import stored_rubric
from judgekit.criteria.criterion import Criterion
from judgekit.errors import JudgeError
from judgekit.frames.layout import Labels, Verdicts
from judgekit.frames.spec import ANY_QUESTION
from judgekit.scale import Scale, fold
from judgekit.wording import quote


def other_words(verdicts: Verdicts, labels: Labels) -> list[str]:
    """A note with both wordings if they differ. Only the reader can tell if that matters."""
    criteria = _criteria(verdicts) if labels.asked else ()
    judge = [c.description for c in [c for c in criteria if c.name == verdicts.part] or criteria]
    own = [(name, texts) for name, texts in labels.asked if name in labels.parts]
    people = [text for _, texts in own or labels.asked for text in texts]
    ours, theirs = _lines(people), _lines(judge)
    if not (ours and theirs) or ours.keys() == theirs.keys():
        return []
    return [f"People answered {_listed(ours, theirs)}, and the judge {_listed(theirs, ours)}."]


def require_same_question(verdicts: Verdicts, labels: Labels) -> None:
    """Stop if the labels are known to be of other texts or criteria than the verdicts."""
    if labels.of_other_texts(verdicts):
        otherwise = f"If people did see these, drop the column {labels.companion('seen')!r}."
        if verdicts.kind == "pairwise" and labels.sampling is not None:  # a table knows no texts
            otherwise = "If only the sides are the other way round, join the label file again."
        elif verdicts.kind == "pairwise":
            otherwise = "A table's a and b need a judge that has the sides in the same order."
        raise ValueError(
            f"The labels in {labels.column!r} are of other texts than the verdicts in "
            f"{verdicts.column!r}. Judge what people saw, as they saw it, or label these with "
            f"label(path, judge={verdicts.column!r}). {otherwise}"
        )
    if labels.of_other_criteria(verdicts):
        raise ValueError(
            f"{labels.column!r} sums up {quote(labels.criteria)}, but {verdicts.column!r} sums up "
            f"{quote(sorted(verdicts.criteria))}. If those are the same questions, use the judge's "
            "names as the keys of value= in `with_labels`. Otherwise label the judge's criteria."
        )
    if labels.is_overall and _sums_up_otherwise(verdicts, labels):
        raise ValueError(
            f"{labels.column!r} sums up other criteria than {verdicts.column!r} does, or by other "
            "weights or scales. Name one criterion's columns. If people answered them all, call "
            "`with_labels` again on a frame with these verdicts alone."
        )
    _require_same_names(verdicts, labels)


def _sums_up_otherwise(verdicts: Verdicts, labels: Labels) -> bool:
    """Whether the labels sum up the judge's criteria, but other ones or in another way."""
    if verdicts.part:
        answered = verdicts.criteria & {*labels.criteria, *dict(labels.asked)}
        return bool(answered) and verdicts.part in verdicts.criteria - answered
    specs = [spec for spec in verdicts.specs if len(spec.parts) > 1]
    for (shares, scales), spec in product(labels.sums, specs):
        rescaled = any(scales.get(p.name) not in (None, Scale.parse(p.scale)) for p in spec.parts)
        if rescaled or (shares != spec.shares and not shares.keys().isdisjoint(spec.shares)):
            return True
    return False


def _require_same_names(verdicts: Verdicts, labels: Labels) -> None:
    """Stop if the labels answer a criterion that the user has named apart from the judge's.

    A name that comes from the wording proves nothing, as it changes when a question is reworded.
    Nor does a check's name, which says how it decides and not what it stands in for.
    """
    if verdicts.spec and all(part.check for part in verdicts.spec.parts):
        return
    theirs = [(name, texts) for name, texts in labels.asked if name != ANY_QUESTION]
    if not theirs or verdicts.criteria & dict(theirs).keys():
        return
    ours = [(c.name, [c.description]) for c in _criteria(verdicts) if verdicts.kind == "score"]
    # One label may sum up a whole rubric, unless another column asks just that.
    whole = len(ours) > 1 and len(dict(theirs)) == 1 and labels.may_answer(verdicts)
    # A table has no wordings, but its criterion may have the name of another judged column's.
    anothers = not any(texts for _, texts in theirs) and not labels.may_answer(verdicts)
    if whole or not (anothers or other_words(verdicts, labels)):
        return
    worded = (Criterion(text).name == name for name, texts in ours + theirs for text in texts)
    if ours and not any(worded):
        raise ValueError(
            f"The labels in {labels.column!r} answer {quote(dict(theirs))}, but the verdicts in "
            f"{verdicts.column!r} answer {quote(dict(ours))}. If that is one question, give it one "
            "name, or copy the labels to a column of another name."
        )


def _criteria(verdicts: Verdicts) -> Sequence[Criterion]:
    with suppress(JudgeError):  # an analysis does not need the cache
        if rubric := verdicts.spec and stored_rubric(verdicts.spec.version):
            return rubric.criteria
    return ()


def _lines(texts: Iterable[str]) -> dict[str, str]:
    """By their folded form. People get a pair's criteria as the lines of one question."""
    return {fold(line): line for text in texts for line in text.splitlines() if line.strip()}


def _listed(own: dict[str, str], other: dict[str, str]) -> str:
    lines = [line for key, line in own.items() if key not in other] or own.values()
    return " and ".join(f"“{line}”" for line in lines)
