"""Verdicts with no label, which are told by their place in the reply."""

from __future__ import annotations

import re
from collections.abc import Iterator

from judgekit.criteria.replies.attribution import (
    DECLINES,
    MAY_CITE,
    REACH,
    Source,
    regex,
    source_of,
)
from judgekit.criteria.replies.prose import ASIDE, Candidate, check_places

_YES_NO = regex(r"\A\W{0,4}(?:yes|no)[*_]{0,2}(?:[.,!:]| [-–—])[*_]{0,2}\s")
_ON_TOPIC = regex(r"[*_\s]*+(?:the|it|this|because)\b")  # unlike "Yes, I can help"
_COMMENTED = re.compile(r"\**\d[\d./]*+\** (?:[-–—] |\()(?:[^\W\d]++[ ,.)]*+){1,4}+$")
_CLOSING = regex(
    r"(?:(?:(?<=[.!] )|^)((?:overall|therefore|thus|so|hence|in conclusion),? )?|, so )"
    r"(\**(?:\w+ )?[AB]\** (?:is (?:the )?better(?: one| response| answer)?|wins)"
    r"|it(?:['’]s| is) a tie|\**\d[\d.]*+/\d++)[.*]*\Z"
)
_TURNS = regex(r"\b(?:but|however|(?:al)?though|yet|except|still|nevertheless|unfortunately)\b")
_PREFERS = regex(
    r"\b(\w+ [AB])\** (?:is (?:the )?better(?: one| response| answer)?|wins)"
    r"\**(?:[.!]|$| overall| because)"
)
_COMPARES = regex(r"\b(?:better|best|wins?|tie)\b|\d/\d")


def unlabelled_candidates(prose: str) -> Iterator[Candidate]:
    """A first or last line that stands alone, or an opening "Yes, it is"."""
    prose = re.sub(r"</?answer>", "", prose)
    lines = [line for line in map(str.strip, prose.splitlines()) if line and line[:3] != "```"]
    check_places(len(lines))
    for i, line in enumerate(lines):
        heading = len(lines) > 1 and re.search(r"^#|^\d+\.$|\w \(?[AB]\b", line)
        last = i == len(lines) - 1 and lines[i - 1].endswith((".", "!", "。"))
        if i == 0 and (opening := _YES_NO.match(line)):
            sure = _ON_TOPIC.match(line, opening.end()) and not (
                " I " in line or DECLINES.search(prose) or _TURNS.search(prose)
            )
            yield Candidate("", line[:REACH], Source.JUDGE if sure else Source.UNSURE)
        elif len(line) > REACH:
            continue
        elif len(lines) == 1 and _COMMENTED.match(line):
            yield Candidate("", line, Source.JUDGE)
        elif not ASIDE.search(line.lstrip("(").rstrip(".!*")):
            alone = i == 0 or (last and not _continues_list(line, prose))
            yield Candidate("", line, Source.JUDGE if alone and not heading else Source.UNSURE)


def closing_candidates(prose: str) -> Iterator[Candidate]:
    """A last sentence such as "Overall, B is better" or "4/5"."""
    if closing := _CLOSING.search(prose, max(0, len(prose) - REACH)):
        # After other comparisons or a quotation, it must say that it sums up.
        before = prose[: closing.start()]
        if closing[1] or not (_COMPARES.search(before) or MAY_CITE.search(before)):
            yield Candidate("", closing[2].replace("*", ""), source_of(prose, closing.start(2)))
            for earlier in _PREFERS.findall(before):  # which the last sentence must not contradict
                yield Candidate("", earlier, Source.UNSURE)


def _continues_list(line: str, prose: str) -> bool:
    """Whether a number is the next of a list that was cut off."""
    return line.isdecimal() and bool(
        regex(rf"^\W{{0,4}}(?:step )?{int(line) - 1}[.:)]").search(prose)
    )
