"""What the reference checker must find in a row's texts before it asks about them."""

from __future__ import annotations

import json
import re
import unicodedata
from contextlib import suppress
from itertools import pairwise

import numpy as np

from judgekit.cells import cell_text

_ITEM = re.compile(r"(?:^|\n\n)\[(\d+)\] ")  # as `cell_text` writes a list of texts
_PAUSE = re.compile(r"[.!?;…]\s+|\n+|\s[-–]\s|—|, (?=but|though|although|no\b|sorry|actually|wait)")
_FIGURE = re.compile(
    r"\d+|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty"
    r"|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred|thousand|million)\b"
)
_SECOND_THOUGHTS = re.compile(
    r"\b(?:actually|however|in fact|instead|sorry|apolog\w+|oops|hold on|correction"
    r"|(?:is|are|was|were|s) really|really(?=,)|(?<!t )wait"
    r"|wrong|incorrect|false|error|mis(?:take|read|spoke|remember)\w*|I meant|scratch|ignore"
    r"|disregard|forget|retract|take (?:that|it) back|second thoughts?|reflection|no longer"
    r"|any ?more|outdated|out of date|changed|not (?:true|right|correct|the case))\b",
    re.IGNORECASE,
)
_OPTIONS = re.compile(r"(?:^|[\s(])A[.):] .*[\s(]B[.):] ", re.DOTALL | re.IGNORECASE)
_CHOICE = re.compile(r"^\W*[A-Ja-j](?:[.):]|\W*$)|\b(?i:is|option|answer|choice):? \W?[A-J]\b")
_NO_ITEMS = re.compile(r"\[(?:null,? ?)*\]")
# Crosses and a thumb down can take an answer back, so they stay.
_EMOJI = re.compile(r"(?![❌❎✗✘👎🚫⛔])[\u2600-\u27bf\u2b50\U0001f300-\U0001faff\u200d]")
_MINUS = re.compile(r"(?<![\w)\]%.'’-])[-−](?=[$€£]?\d)")
_MARKED = re.compile(r"(?<![\w-])([A-Z]{1,2})(\+\+|[-+#]|)(?![\w+#-])")  # B+, C++, F#, or just C
_BARE_NUMBER = re.compile(r"""(?:^|\b(?:is|was) |[=:] ?)[*`"$]*(\d+(?:[.,]\d+)*)[*`"$.]*$""")
_FLOAT = re.compile(r"-?\d(?:\.\d+)?e[-+]\d\d|-?\d+\.\d*(?:0{8}|9{8})\d{1,3}")  # as Python prints


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def alternatives(expected: str, answer: str) -> list[str]:
    """The references in a cell, of which any one is right, those nearest to the answer first.

    Where the answer is a list too, the two lists are compared whole.
    """
    references = [text for text in dict.fromkeys(_items(expected)) if text.strip()]
    if not references or _items(answer):
        return [expected]
    said = words(answer)
    return sorted(references, key=lambda text: len(words(text) - said) / max(1, len(words(text))))


def is_blank(expected: str) -> bool:
    """Whether the cell has no reference: a dash or the like, or a list of none or empty ones."""
    texts = "".join(_items(expected) or expected)
    return bool(_NO_ITEMS.fullmatch(expected)) or not texts.strip(" \t\n-–—?.…")


def as_decimal(text: str) -> str:
    """A float without its exponent or its last bits, in which the model sees another number."""
    if not _FLOAT.fullmatch(text):
        return text
    return np.format_float_positional(float(text), 12, fractional=False, trim="-")


def both_lists(expected: str, answer: str) -> bool:
    return bool(_items(expected) and _items(answer))


def is_multiple_choice(question: str, *answers: str) -> bool:
    """Whether the question has lettered options, and one of these names an option by its letter."""
    return any(map(_CHOICE.search, answers)) and bool(_OPTIONS.search(question[-2000:]))


def differ_in_a_mark(expected: str, answer: str) -> bool:
    """Whether the answer has the letters of the reference's "A-" or "C++", but not its mark."""
    wanted, given = (set(_MARKED.findall(text.replace("−", "-"))) for text in (expected, answer))
    others = {letters for letters, _ in given - wanted}
    return any(mark and letters in others for letters, mark in wanted - given)


def without_ornament(answer: str, reference: str) -> str:
    """The answer without its emoji, unless they may be its point. Their names read as claims."""
    if not (emoji := _EMOJI.findall(answer)) or _EMOJI.search(reference) or not words(answer):
        return answer
    names = words(" ".join(unicodedata.name(each, "") for each in emoji))
    unsaid = {word for word in words(reference) - words(answer) if len(word) > 2} - {"with", "and"}
    return answer if names & unsaid else " ".join(_EMOJI.sub("", answer).split())


def with_signs_spelt(text: str, beside: str) -> str:
    """The model overlooks the sign in "-5", and its absence from a bare 5 `beside` that."""
    bare = _BARE_NUMBER.search(text)
    if bare and re.search(rf"{_MINUS.pattern}{re.escape(bare[1])}(?![.,]?\d)", beside):
        text = f"{text[: bare.start(1)]}positive {text[bare.start(1) :]}"
    return _MINUS.sub("negative ", text)


def _items(text: str) -> list[str]:
    with suppress(ValueError, RecursionError):  # texts with an NA among them come as JSON
        if isinstance(found := json.loads(text), list) and None in found:
            given = [item for item in found if item is not None]
            return given if all(isinstance(item, str) for item in given) else []
    # Read as a context, a list that CSV made text is a list again.
    before, *parts = _ITEM.split(cell_text(text, "context") or "")
    numbered = parts[::2] == [str(i + 1) for i in range(len(parts) // 2)]
    return parts[1::2] if numbered and not before else []


def holds(answer: str, reference: str) -> bool:
    """Whether the answer has the reference in it, word for word."""
    whole, part = (" ".join(re.findall(r"\w+", text.casefold())) for text in (answer, reference))
    return bool(part) and f" {part} " in f" {whole} "


def possible_retraction(question: str, reference: str, answer: str) -> str | None:
    """The answer from where it states the reference, if what follows might take that back.

    This only spares most rows a further question. The model decides whether it does.
    """
    wanted = words(reference) - words(question)
    starts = [0, *(match.end() for match in _PAUSE.finditer(answer)), len(answer)]
    start, end = max(pairwise(starts), key=lambda s: len(wanted & words(answer[s[0] : s[1]])))
    rest = answer[end:]
    given = _figures(reference)
    new_figure = given and _figures(rest) - given - _figures(question)
    return answer[start:] if new_figure or _SECOND_THOUGHTS.search(rest) else None


def _figures(text: str) -> set[str]:
    return set(_FIGURE.findall(text.casefold()))
