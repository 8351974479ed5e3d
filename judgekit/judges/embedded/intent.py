"""Which criteria ask, in so many words, how an answer stands to its reference.

The model is good at one thing, telling whether one text follows from another. A criterion is put
to it in that form only if every one of its words is known here, so that no qualification is lost.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from judgekit.criteria.criterion import Criterion
from judgekit.rubrics import REFERENCE
from judgekit.scale import fold


class Intent(NamedTuple):
    relation: Literal["correct", "supported", "contradicted"]
    negated: bool = False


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
)
_NEGATIVE = _words(
    """not no never cannot without unlike fail fails lack lacks miss misses missing omit omits
    omitted leave leaves false error errors mistake mistakes inconsistent contradiction
    contradictory deviate deviates hallucinate hallucinates hallucinated hallucination invent
    invents mismatch"""
).union(*(w for i, w in [*_PLAIN.items(), *_RELATIONAL.items()] if i != (i.relation, False)))
_NEGATIVE |= _RELATIONAL[Intent("contradicted")]
_POSITIVE = _PLAIN[Intent("correct")] | _PLAIN[Intent("supported")] | _RELATIONAL[Intent("correct")]
_TRUTH = _POSITIVE | _words("true factual factually fact facts complete completeness wrong")


@lru_cache(maxsize=256)
def intent(criterion: Criterion) -> Intent | None:
    """What the criterion asks, or None if it is to be put to the model in its own words."""
    if criterion in REFERENCE.criteria:
        return Intent("correct")
    if criterion.template or criterion.steps or criterion.categories:
        return None
    words = _words(criterion.description) - _FILLER
    if not words or _ABOUT_ANOTHER.search(fold(criterion.description)):
        return None
    if words == {"better"}:
        words = frozenset(["correct"])
    known = [*_PLAIN.items(), *(_RELATIONAL.items() if names(criterion, _SOURCES) else ())]
    found = {meaning for meaning, own in known if words & own}
    if len(found) != 1 or words - _PRAISE.union(*(own for _, own in known)):
        return None
    if criterion.levels:  # they may give the scale another meaning, or turn it round
        low, high = (_words(criterion.levels[end].text) for end in (0, -1))
        rising = high & (_POSITIVE | {"yes"}) and low & _NEGATIVE and not high & _NEGATIVE
        if not (rising and found <= {Intent("correct"), Intent("supported")}):
            return None
    return found.pop()


def names(criterion: Criterion, words: frozenset[str]) -> bool:
    return not words.isdisjoint(_words(criterion.description))


@lru_cache(maxsize=256)
def uses_reference(criterion: Criterion) -> bool:
    """Shown a reference, the model drifts into judging correctness whatever it is asked."""
    texts = [criterion.description, *criterion.steps, *(level.text for level in criterion.levels)]
    texts += [*criterion.categories, *criterion.categories.values()]
    needed = {"expected", "context"} & set(criterion.needs)
    return bool(needed or intent(criterion) or _words(" ".join(texts)) & (_SOURCES | _TRUTH))


def asks_for_a_fault(criterion: Criterion) -> bool:
    """Whether a yes would mean that the answer departs from the reference.

    In its own words, the model answers such a question as if it were the opposite one.
    """
    if criterion.template or criterion.levels or criterion.categories or intent(criterion):
        return False
    question = re.split(r"[?.]\s", criterion.description)[0]
    return uses_reference(criterion) and not _NEGATIVE.isdisjoint(_words(question))
