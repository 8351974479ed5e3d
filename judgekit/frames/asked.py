"""Whether people and the judge answered the same words."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from judgekit.cache import stored_rubric
from judgekit.errors import JudgeError
from judgekit.frames.layout import Labels, Verdicts
from judgekit.scale import fold


def other_words(verdicts: Verdicts, labels: Labels) -> list[str]:
    """A note with both wordings if they differ. Only the reader can tell if that matters."""
    rubric = None
    if labels.asked and verdicts.spec:
        with suppress(JudgeError):  # an analysis does not need the cache
            rubric = stored_rubric(verdicts.spec.version)
    criteria = rubric.criteria if rubric else ()
    judge = [c.description for c in [c for c in criteria if c.name == verdicts.part] or criteria]
    asked = [item for each in labels.asked for item in each.items()]
    own = [(name, texts) for name, texts in asked if name in labels.parts]
    people = [text for _, texts in own or asked for text in texts]
    ours, theirs = _lines(people), _lines(judge)
    if not (ours and theirs) or ours.keys() == theirs.keys():
        return []
    return [f"People answered {_listed(ours, theirs)}, and the judge {_listed(theirs, ours)}."]


def _lines(texts: Iterable[str]) -> dict[str, str]:
    """By their folded form. People get a pair's criteria as the lines of one question."""
    return {fold(line): line for text in texts for line in text.splitlines() if line.strip()}


def _listed(own: dict[str, str], other: dict[str, str]) -> str:
    lines = [line for key, line in own.items() if key not in other] or own.values()
    return " and ".join(f"“{line}”" for line in lines)
