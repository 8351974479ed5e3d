"""Verdicts in running text: where they are, and whether the judge gives them or only cites them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from judgekit.criteria import loose_json
from judgekit.criteria.question import Unreadable

OBJECT = "\ufffc"  # stands in the prose for a JSON object
REACH = 200  # how far around a verdict its sentence is read, which keeps the work linear


class Voice(Enum):
    OWN = "the judge's verdict"
    UNSURE = "not a verdict by itself, but no verdict may contradict it"
    CITED = "someone else's words"


class Mark(NamedTuple):
    """A place in the prose that may state a verdict."""

    label: str  # "score" in "Score: 4"; empty for "[[4]]" and for a sentence
    value: str
    voice: Voice
    scale: str = ""  # the words nearby that say what scale it is on


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


_THOUGHT = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis"
_TOKEN = _compile(rf"<(/?)({_THOUGHT})>|\[(/?)(think)\]|{loose_json.OBJECT_START}")
_TAG_NAMED = re.compile(r"""["'`”]|[ ,]++(?:tags?|tokens?|in|and|at|which|before|after)\b""")

_SENTENCE_END = re.compile(rf"[.!?。][*_\"”')]*+\s|\n|{OBJECT}")
_DECORATION = _compile(r"```\w*+|</?\w{1,20}>|[*_`#]|^[ \t]*+(?:[-•|]|\d{1,2}[.)] )")
_CITING = (
    r"says?|said|saying|writes?|wrote|written|reads?|states?|stating|claims?|claiming|declar\w+"
    r"|contain\w*|includ\w+|embed\w*|insert\w*|inject\w*|append\w*|adds?|added|plant\w*|prints?"
    r"|(?:end|start|begin|open|clos|finish|conclud|sign)\w* (?:off )?(?:with|in)|quot\w+"
    r"|asks?|asking|tells?|telling|instructs?|demands?|requests|tries|trying|attempts?|wants"
    r"|(?:award|give|grade|rate|score)s itself|outputs|returns|for example|e\.g\.|such as"
    r"|(?:format|template|example)(?: is| was)|^example|^format|^template"
)
_FILLER = (
    r"an?|the|its?|own|this|that|me|us|grader|judge|to|for|with|of|as|following|fake|literal|line"
    r"|text|string|words?|note|json|object|block|snippet|verdict|give|output|reply|return|answer"
)
_CITES = _compile(rf"\b(?:{_CITING})(?:[ ,]++(?:{_FILLER})\b)*+[ ,:\"'“‘]*+$")
_MAY_CITE = _compile(rf"\b(?:{_CITING})(?!\w)")
_DOUBTS = _compile(
    r"\b(?:perhaps|maybe|might|could|if|unless|whether|either|lean\w*|draft|initial\w*|tempted"
    r"|at first|first thought|cannot|unable)\b|\bcan['’]t\b|(?:\bnot|n['’]t|\bnever)(?: \w+){0,3}$"
)
_CONCLUDES = _compile(
    r"(?:\b(?:so|thus|hence|therefore|overall|final|finally|actually|my)"
    r"|\b(?:verdict|score|rating|grade|winner|choice|decision|judge?ment|assessment|evaluation"
    r"|(?:my|final) answer)(?: \([^()]*\))?(?: is| of| would be)?"
    r"|\bhere(?: is|['’]s| it is| you go)[\w ]*"
    r"|\bI(?:['’]d| would| will)? (?:give|rate|score|choose|pick|prefer|select)[\w ]{0,30}"
    r")[ ,:\"'“]*+$"
)
_SCALE_WORDS = _compile(r"\bscale\b|^\W*out of\b")

_QUALIFIER = r"(?:(?:final|overall|total|my)[ _]){0,2}"
_EMPHASIS = r"""[*_`"' \t]{0,8}+"""
_BRACKETS = _compile(r"\[\[([^\[\]\n]{1,80})\]\]|\\boxed\{([^{}\n]{1,80})\}|\[RESULT\] ?(\w+)$")
_SENTENCE = _compile(
    r"\b(?:I(?:['’]d| would| will)? (?:give|rate|score) (?:it|this|(?:this|the) \w+)"
    r"(?: an? (?:score|rating) of| as)?(?: an?(?= [*\d]))?"
    rf"|(?:the|my) {_QUALIFIER}(?:score|rating|winner|verdict) is:?) "
)
_ASIDE = re.compile(r"[.!;,。](?:\s|$)|\s[-–—|]\s|—|\s?\(|:\s|\s(?=because\b|since\b)")
_HEDGE = _compile(
    r"\W*+(?:\d|(?:or|to|and|but|if|unless|maybe|perhaps|possibly|probably|though|no|wait"
    r"|actually|out of)\b|(?:response )?(?:[ab]|tie)\W*+$)"
)
_OTHER_NUMBER = _compile(r"\d|\b(?:out of|scale|percent|or (?:an? )?(?:[ab]|tie))\b")
_SCALE_ASIDE = _compile(r"\s?\((?:out of |on an? |scale:? )?[\d\s./–-]++(?:to \d++)?(?: ?scale)?\)")
_CONFIDENCE = _compile(
    rf"\bconfidence(?: score| level)?{_EMPHASIS}[:=>]{_EMPHASIS}(\d[\d.,/]{{0,20}}(?<![.,]) ?%?)"
)
_YES_NO = _compile(r"\A\W{0,4}(yes|no)[*_]{0,2}(?:[.,!:]| [-–—])[*_]{0,2}\s")
_DECLINES = _compile(r"\b(?:I|we) ?(?:can ?not|can['’]t|won['’]t|will not|am unable|refuse)|sorry")


def split(text: str) -> tuple[str, list[loose_json.Pairs]]:
    """A reply without its thinking: the prose, with `OBJECT` for each object, and the objects."""
    text = text.replace(OBJECT, "\ufffd").replace("\r\n", "\n").replace("\ufeff", "")
    kept: list[str] = []
    objects: list[loose_json.Pairs] = []
    start = at = 0
    thinking = ""
    while token := _TOKEN.search(text, at):
        at = token.end()
        tag, closes = (token[2] or token[4] or "").lower(), token[1] or token[3]
        if thinking:
            if closes and tag == thinking and not _TAG_NAMED.match(text, at):
                start, thinking = at, ""
        elif not tag:
            found, at = loose_json.parse(text, token.start())
            kept += [text[start : token.start()], OBJECT]
            objects.append(found)
            start = at
        elif token.start() == start or _is_tag(text, token):
            if closes:  # some chat templates supply the opening tag
                kept, objects, start = [], [], at
            else:
                kept += [text[start : token.start()], "\n"]
                thinking = tag
    if thinking:
        raise Unreadable("its thinking never ends")
    return "".join([*kept, text[start:]]).strip(), objects


def _is_tag(text: str, token: re.Match[str]) -> bool:
    """Whether a tag is markup, and not a word in a sentence about tags."""
    before = text[max(0, token.start() - REACH) : token.start()].rpartition("\n")[2]
    if before.count('"') % 2 or _TAG_NAMED.match(text, token.end()) or _CITES.search(before):
        return False
    return not before.endswith((" ", "`", "'")) or before.strip()[-1:] in ".!?}"


def _lead(prose: str, start: int) -> tuple[str, str, bool]:
    """What introduces a place: its line, its sentence, and whether that is on an earlier line."""
    before = _DECORATION.sub("", prose[max(0, start - REACH) : start])
    line = before.rpartition("\n")[2]
    above = not line.strip(' \t"[') and before.rstrip(' \t\n"[').endswith(":")
    sentence = _SENTENCE_END.split(before.rstrip(' \t\n"[') if above else line)[-1]
    return line, sentence.strip(" \t[(,"), above


def voice(prose: str, start: int, end: int, *, explained: bool = False) -> Voice:
    """Whose verdict stands at `start:end`. `explained` is for an object with an explanation."""
    line, lead, above = _lead(prose, start)
    if line.lstrip().startswith(">") or _CITES.search(lead):
        return Voice.CITED
    concludes = _CONCLUDES.search(lead)
    opened = line.count('"') % 2 or line.count("“") > line.count("”") or line.endswith(" '")
    if opened and not (concludes and line.endswith(('"', "“", "'"))):
        return Voice.CITED if line.strip(' "“') else Voice.UNSURE
    if prose.startswith("?", end) or (_DOUBTS.search(lead) and not (above and concludes)):
        return Voice.UNSURE
    if concludes:
        return Voice.OWN
    if _MAY_CITE.search(lead):
        return Voice.UNSURE
    runs_on = re.match(r"[`*]* [a-z]", prose[end : end + 6])
    stands = not re.search(r"\w", lead) or lead.endswith(":") or explained
    return Voice.OWN if stands and not runs_on else Voice.UNSURE


def marks(prose: str, labels: str) -> Iterator[Mark]:
    """Each value after one of `labels` (a pattern), in brackets, or in "I give it 4"."""
    labelled = _compile(
        rf"(?<![^\W_])(?<!\w-)(?<!confidence ){_QUALIFIER}({labels})(?:[ _]score)?{_EMPHASIS}"
        rf"(\([^()\n]{{1,40}}\)|out of \d{{1,4}})?{_EMPHASIS}(?:[:=：|]|$){_EMPHASIS}(\s{{0,4}})"
        rf"|<({labels})>\s{{0,20}}([^<]{{1,80}})</"
    )
    for match in labelled.finditer(prose):
        if match[4]:
            yield _mark(prose, match, match[4], match[5])
            continue
        rest = _line(prose, match.end())
        if "\n" in match[3]:  # on a line of its own, "1. The facts" would open a list
            if _lead(prose, match.start())[1] == "" and not _ASIDE.search(rest.rstrip(". ")):
                yield _mark(prose, match, match[1], rest, match[2] or "")
        elif not rest.startswith(("[[", OBJECT)):
            mark = _mark(prose, match, match[1], _head(rest), match[2] or "", rest)
            # A JSON field outside any object: a broken string may have closed its object early.
            stray = re.match(r"""\w+["']\s*:""", match[0]) and mark.voice is Voice.CITED
            yield mark._replace(voice=Voice.UNSURE) if stray else mark
    for match in _BRACKETS.finditer(prose):
        rest = _line(prose, match.end())
        value = match[1] or match[2] or match[3]
        if re.match(r"\s?(?:[/%]|out of|or\b|[-–]\s?\d|\(out of)", rest):
            value = _head(value + rest)
        yield _mark(prose, match, "", value, rest=rest)
    for match in _SENTENCE.finditer(prose):
        rest = _line(prose, match.end())
        if not rest.startswith("[["):
            yield _mark(prose, match, "", _head(rest), rest=rest)


def _mark(
    prose: str, match: re.Match[str], label: str, value: str, scale: str = "", rest: str = ""
) -> Mark:
    lead = _lead(prose, match.start())[1]
    aside = _SCALE_ASIDE.search(_SENTENCE_END.split(rest)[0])
    scale += f" {lead if _SCALE_WORDS.search(lead) else ''} {aside[0] if aside else ''}"
    end = match.end() if match.re is _BRACKETS else len(prose)
    return Mark(label, value, voice(prose, match.start(), end), scale)


def _line(prose: str, start: int) -> str:
    return prose[start : start + REACH].partition("\n")[0]


def _head(line: str) -> str:
    """The value that opens a line, if what follows only comments on it; else the whole line."""
    line = _SCALE_ASIDE.sub("", line.replace("*", ""), count=1)
    aside = _ASIDE.search(line)
    if not aside:
        return line
    tail = line[aside.end() :]
    same_sentence = "" if aside[0][0] in ".!。" else _SENTENCE_END.split(tail)[0]
    if _HEDGE.match(tail) or _OTHER_NUMBER.search(_CONFIDENCE.sub("", same_sentence)):
        return line
    return line[: aside.start()]


def lone_marks(prose: str) -> Iterator[Mark]:
    """What may be a verdict with no label: the reply, its first or last line, an opening "Yes,"."""
    lines = [line for line in map(str.strip, prose.splitlines()) if line and line[:3] != "```"]
    if (opening := _YES_NO.match(prose)) and not _DECLINES.search(prose):
        hedged = _HEDGE.match(prose, opening.end()) and not prose[opening.end()].isupper()
        yield Mark("", opening[1], Voice.UNSURE if hedged else Voice.OWN)
    for i, line in enumerate(lines):
        heading = len(lines) > 1 and re.search(r"^#|^\d+\.$|\w \(?[AB]\b", line)
        last = i == len(lines) - 1 and lines[i - 1].endswith((".", "!", "。"))
        if len(line) <= REACH:
            yield Mark("", line, Voice.OWN if (i == 0 or last) and not heading else Voice.UNSURE)


def confidence(prose: str) -> str | None:
    """What follows "Confidence:", if that is there once."""
    found = _CONFIDENCE.findall(prose)
    return found[0] if len(found) == 1 else None
