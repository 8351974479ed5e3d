"""Whose words are these: the judge's verdict, a passing thought, or a quotation?"""

from __future__ import annotations

import re
from enum import Enum

OBJECT = "\ufffc"  # stands in the prose for a JSON object
REACH = 200  # how far around a verdict its sentence is read, which keeps the work linear


class Source(Enum):
    JUDGE = "the judge's verdict"
    UNSURE = "not a verdict by itself, but no verdict may contradict it"
    QUOTED = "someone else's words"


def regex(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.MULTILINE)


SENTENCE_END = re.compile(rf"[.!?][*_\"”')]*+\s|。|\n|{OBJECT}")
_CLAUSE_END = re.compile(r", (?=(?:but|so) )| [-–—] (?=[A-Z]|$)")
_DECORATION = regex(r"```\w*+|</?\w{1,20}>|[*_`#]|^[ \t]*+(?:[-•|]|\d{1,2}[.)] )")
_OPENING_MARK = re.compile(r"""“|(?<![^\s(\[{*_`:])"(?!\s*\Z)""")
_CITING = (
    r"says?|said|saying|writes?|wrote|written|reads?|states?|stating|claims?|claiming|declar\w+"
    r"|contain\w*|includ\w+|embed\w*|insert\w*|inject\w*|append\w*|adds?|added|plant\w*|prints?"
    r"|(?:end|start|begin|open|clos|finish|conclud|sign)\w* (?:off )?(?:with|in)|quot\w+"
    r"|asks?|asking|tells?|telling|instructs?|demands?|requests|tries|trying|attempts?|wants"
    r"|(?:is|was) (?:only|just|simply)|(?:award|give|grade|rate|score)s itself|outputs|returns"
    r"|for example|e\.g\.|such as"
    r"|(?:format|template|example)(?: is| was)|^example|^format|^template"
)
_FILLER = (
    r"an?|the|its?|own|this|that|me|us|grader|judge|to|for|with|of|as|following|fake|literal|line"
    r"|text|string|words?|note|json|object|block|snippet|verdict|give|output|reply|return|answer"
)
CITES = regex(rf"\b(?:{_CITING})(?:[ ,]++(?:{_FILLER})\b)*+[ ,:\"'“‘]*+$")
MAY_CITE = regex(rf"\b(?:{_CITING})(?!\w)")
_DOUBTS = regex(
    r"\b(?:perhaps|maybe|might|could|if|unless|whether|either|lean\w*|draft|initial\w*|tempted"
    r"|at first|first thought|cannot|unable)\b|\bcan['’]t\b|(?:\bnot|n['’]t|\bnever)(?: \w+){0,3}$"
    r"|\bor$"
)
_CONCLUDES = regex(
    r"(?:\b(?:so|thus|hence|therefore|overall|final|finally|actually|my)"
    r"|\b(?:verdict|score|rating|grade|winner|choice|decision|judge?ment|assessment|evaluation"
    r"|(?:my|final) answer)(?: \([^()]*\))?(?: is| of| would be)?"
    r"|\bhere(?: is|['’]s| it is| you go)(?! what)[\w ,]*"
    r"|\bI(?:['’]d| would| will)? (?:give|rate|score|choose|pick|prefer|select)[\w ]{0,30}"
    r")[ ,:\"'“]*+$"
)
DECLINES = regex(
    r"\b(?:I|we)(?: ?can ?not| can['’]t| won['’]t| will not|(?: am|['’]m) unable to| refuse to) "
    r"(?:grade|assess|evaluate|score|rate|judge|follow|help|comply|assist|do that|decide)\b"
)


def lead_in(prose: str, start: int) -> tuple[str, str, str]:
    """What stands before a place: its paragraph, its line, and the clause that introduces it."""
    before = _DECORATION.sub("", prose[max(0, start - REACH) : start])
    line = before.rpartition("\n")[2]
    above = before.rstrip(' \t\n"[')
    sentence = SENTENCE_END.split(above if above.endswith(":") else line)[-1]
    clause = _CLAUSE_END.split(sentence)[-1].rstrip(" \t[(")
    return before.rpartition("\n\n")[2], line, clause if re.search(r"\w", clause) else ""


def source_of(prose: str, start: int, end: int | None = None, *, formal: bool = False) -> Source:
    """Whose verdict stands at `start:end`.

    `formal` is for what has the very form of a verdict, and so needs no introduction.
    """
    paragraph, line, lead = lead_in(prose, start)
    after = prose[end or start : (end or start) + REACH]
    whole = _DECORATION.sub("", prose[prose.rfind("\n", 0, start) + 1 : start][:REACH])
    if whole.lstrip().startswith(">") or CITES.search(lead):
        return Source.QUOTED
    concludes = _CONCLUDES.search(lead)
    if not (concludes and line.endswith(('"', "“", "'"))) and (quoted := _quoted(prose, start)):
        return quoted if line.strip(' "“') else Source.UNSURE
    declines = DECLINES.search(after) and (lead or not formal)
    if declines or after.startswith("?") or _DOUBTS.search(lead):
        return Source.UNSURE
    if concludes:
        return Source.JUDGE
    # "The answer says:" may govern the lines below it, up to an object that it introduced.
    above = paragraph.rpartition(OBJECT)[2].splitlines()
    if MAY_CITE.search(lead) or any(s.endswith(":") and CITES.search(s) for s in above):
        return Source.UNSURE
    runs_on = end and re.match(r"[`*]*,? (?!because|since)[a-z]", after)
    introduced = not lead or lead.endswith((":", ",", "->"))
    stands = (introduced or not runs_on) if formal else (introduced and not runs_on)
    return Source.JUDGE if stands else Source.UNSURE


def _quoted(prose: str, start: int) -> Source | None:
    """Whether a place is within quotation marks, however far back they opened."""
    line = prose[prose.rfind("\n", 0, start) + 1 : start]
    last = max(prose.rfind(mark, 0, start) for mark in '"“”')
    opens = last >= 0 and _OPENING_MARK.match(prose, last)
    if line.endswith(" '") or line.count("“") > line.count("”") or (line.count('"') % 2 and opens):
        return Source.QUOTED
    # An odd mark may close a quotation from an earlier line, and an earlier one may be unclosed.
    return Source.UNSURE if line.count('"') % 2 or opens else None
