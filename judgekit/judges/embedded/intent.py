"""Which criteria ask, in so many words, how an answer stands to its reference.

Flan-T5 is good at one thing, telling whether one text follows from another. A criterion is put
to it in that form only if every one of its words is known here, so that no qualification is lost.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal, NamedTuple

from judgekit.criteria.criterion import Criterion
from judgekit.rubrics import REFERENCE
from judgekit.scale import fold


class Intent(NamedTuple):
    relation: Literal["correct", "supported", "contradicted"]
    negated: bool = False

    @property
    def is_fault(self) -> bool:
        return self.negated or self.relation == "contradicted"


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w']+", fold(text).replace("’", "'").replace("n't", " not")))


EXPECTED = _words("reference references expected gold truth")
CONTEXT = _words("context source sources passage passages document documents")
_SOURCES = EXPECTED | CONTEXT
_FILLER = _SOURCES | _words(
    """is are does do the this a an its it of to by in on with as and against according compared
    given provided retrieved based answer answers response output reply model model's assistant
    assistant's bot bot's user user's customer customer's question input ground fact facts factual
    factually claims information semantically meaning mean say give thing fully overall how which
    one more rate check judge whether if should must be"""
)
_PLAIN = {
    Intent("correct"): _words("correct correctly correctness right accurate accurately accuracy"),
    Intent("correct", True): _words("incorrect incorrectly wrong inaccurate"),
    Intent("supported"): _words("supported grounded groundedness faithful faithfulness"),
    Intent("supported", True): _words("unsupported ungrounded unfaithful"),
}
# These need an object: "Is it consistent?" may ask about the answer alone.
_RELATIONAL = {
    Intent("correct"): _words("match matches agree agrees same equivalent"),
    Intent("correct", True): _words("differ differs different"),
    Intent("supported"): _words("consistent"),
    Intent("contradicted"): _words("contradict contradicts conflict conflicts disagree disagrees"),
}
_PRAISE = _words("helpful helpfully better")  # beside a reference, a helpful answer is a right one
_ABOUT_ANOTHER = re.compile(
    r"(?:^(?:is|are|does|do|the)|\b(?:is|are|whether|if|of|rate|check|judge)) (?:the |this )?"
    rf"(?:\w+'s |given |provided |retrieved )?(?:{'|'.join(_SOURCES)}|ground|question|input)\b"
    r"|\b(?:is|are|whether|if) the (?:user|customer)\b(?!['’])|\bcorrects? the\b"
)
_WHICH = re.compile(r"\W*which\b(?!.*\b(?:better|best)\b)", re.IGNORECASE | re.DOTALL)
_INPUT = _words("input question")
_BY_INPUT = re.compile(r"\b(?:according to|based on|against|compared \w+|given) the input\b")
_NEGATIVE = _words(
    """not no never cannot without unlike fail fails lack lacks miss misses missing omit omits
    omitted leave leaves false error errors mistake mistakes inconsistent contradiction
    contradictory deviate deviates hallucinate hallucinates hallucinated hallucination invent
    invents mismatch"""
).union(*(w for i, w in [*_PLAIN.items(), *_RELATIONAL.items()] if i != (i.relation, False)))
_NEGATIVE |= _RELATIONAL[Intent("contradicted")]
_POSITIVE = _PLAIN[Intent("correct")] | _PLAIN[Intent("supported")] | _RELATIONAL[Intent("correct")]
_DEGREES = _words(
    """yes or but some all any every most mostly partly partially part half largely somewhat nearly
    almost completely complete incomplete entirely totally wholly exactly minor major main key small
    important detail details point points has have contains that"""
)
_OF_LEVELS = _FILLER | _POSITIVE | _NEGATIVE | _DEGREES


@lru_cache(maxsize=256)
def intent(criterion: Criterion) -> Intent | None:
    """What the criterion asks, or None if it is more than a plain check."""
    if criterion in REFERENCE.criteria:
        return Intent("correct")
    if criterion.template or criterion.steps or criterion.categories or criterion.each:
        return None
    words = _words(criterion.description) - _FILLER
    if not words or _ABOUT_ANOTHER.search(fold(criterion.description)):
        return None
    if words == {"better"}:
        words = frozenset(["correct"])
    known = [*_PLAIN.items(), *(_RELATIONAL.items() if _names(criterion, _SOURCES) else ())]
    found = {meaning for meaning, own in known if words & own}
    if len(found) != 1 or words - _PRAISE.union(*(own for _, own in known)):
        return None
    if criterion.levels:  # they may give the scale another meaning, or turn it round
        low, high = (_words(criterion.levels[end].text) for end in (0, -1))
        rising = high & (_POSITIVE | {"yes"}) and low & _NEGATIVE and not high & _NEGATIVE
        plain = all(_words(level.text) <= _OF_LEVELS for level in criterion.levels)
        if not (rising and plain and found <= {Intent("correct"), Intent("supported")}):
            return None
    meaning = found.pop()
    # "Supported by the input" is not about the reference; "a correct answer to the input" is.
    about_input = _BY_INPUT.search(fold(criterion.description)) or (
        meaning.relation != "correct" and _names(criterion, _INPUT)
    )
    return None if about_input else meaning


def asks_which(criterion: Criterion) -> bool:
    """Whether the winner of a pair is the one that it asks for, which may be the worse."""
    return bool(_WHICH.match(criterion.description))


def needs_reference(criterion: Criterion) -> bool:
    """Whether it is a plain check that names the reference."""
    return bool(intent(criterion)) and _names(criterion, EXPECTED)


def is_reference_check(criterion: Criterion, roles: Collection[str]) -> bool:
    """Whether the criterion only asks how the answer stands to `expected`, in such columns.

    Against a context the checker was no better than chance.
    """
    meaning = intent(criterion)
    if not meaning or criterion.examples or set(criterion.needs) - {"input", "expected", "output"}:
        return False
    about_context = _names(criterion, CONTEXT) or meaning.relation == "supported"
    return "expected" in roles and (
        "context" not in roles or _names(criterion, EXPECTED) or not about_context
    )


def _names(criterion: Criterion, words: frozenset[str]) -> bool:
    return not words.isdisjoint(_words(criterion.description))
