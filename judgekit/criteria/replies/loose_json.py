"""JSON as models write it: single quotes, bare words, stray commas, comments, broken strings.

An object is a tuple of (key, value) pairs, so that a key given twice is not lost. Repair libraries
close what was cut off and keep the last duplicate, and either can invent a verdict.
"""

from __future__ import annotations

import json
import re
from typing import Any

from judgekit.criteria.question import Unreadable

Pairs = tuple[tuple[str, Any], ...]

MAX_DEPTH = 32
STRICT = json.JSONDecoder(object_pairs_hook=tuple)

_CLOSERS = {'"': '"', "'": "'", "“": "”", "‘": "’"}
# "// out of 10" changes what the score means, so it is not skipped as a comment.
_COMMENT = r"(?![^\n]{0,40}out of)(?:(?://|#)[^\n]{0,200}+|/\*[^*]{0,200}+\*/)"
_SPACE = rf"\s*+(?:(?=[/#]){_COMMENT}\s*+){{0,20}}+"
_QUOTED_KEY = r""""[^"\n]{1,200}+"|'[^'\n]{1,200}+'|“[^”\n]{1,200}+”|‘\w{1,200}+’"""
_BARE_KEY = r"[^\W\d]\w{0,80}+"
VERDICT_KEY = r"explanation|reason\w{0,3}|score|winner|category|confidence"
# Code in prose has braces too, so a bare first key must look like a verdict's.
OBJECT_START = rf"\{{(?={_SPACE}(?:(?:{_QUOTED_KEY}|{VERDICT_KEY})\s*+:|{_BARE_KEY}: ?\{{))"
_GAP = re.compile(rf"{_SPACE}(?:[,;]++{_SPACE})?")
_KEY = re.compile(rf"({_QUOTED_KEY}|{_BARE_KEY})\s*+:{_SPACE}")
_WORD = r"""[^,{}\[\]"\n/#]|/(?![/*])"""
_ITEM = re.compile(rf"(?:{_WORD})++")
_FIELD = re.compile(rf"(?:{_WORD}|(?<=\d),(?=\d))++")
_ENDS_ITEM = re.compile(rf"{_SPACE}[,\]]")
_ENDS_FIELD = re.compile(
    rf"""{_SPACE}(?:(?:[,;]++{_SPACE})?(?:\}}(?!")|(?:{_QUOTED_KEY})\s*+:)"""
    rf"""|,{_SPACE}{_BARE_KEY}:\s*+(?:["'\d{{]|\w++\s*+[,}}]))"""
)
_NEXT_FIELD = re.compile(r'"(?:score|winner|category)":')
_IN_STRING = re.compile(r"""\\.|["'”’{}]""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|["'\\/n])""")
_RUNS_ON = re.compile(r""" ?[a-z]|[.,]? ?"[,}]""")
_CONSTANTS = {"null": None, "None": None, "true": True, "True": True}
_CONSTANTS |= {"false": False, "False": False}
_BROKEN = "its JSON is cut off or malformed"


def parse_object(text: str, start: int) -> tuple[Pairs, int]:
    """The object that opens at `start`, and where it ends."""
    found, end = parse(text, start)
    if _RUNS_ON.match(text, end):
        # Unless it is well formed, a brace within a broken string may have closed it.
        try:
            STRICT.decode(text[start:end])
        except ValueError:
            raise Unreadable(_BROKEN) from None
    return found, end


def parse(text: str, at: int, depth: int = 0, *, item: bool = False) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends. Numbers stay text."""
    if depth > MAX_DEPTH:
        raise Unreadable("its JSON is nested too deeply")
    first = text[at : at + 1]
    if first in _CLOSERS:
        return _string(text, at, _ENDS_ITEM if item else _ENDS_FIELD)
    if first in ("{", "["):
        return _container(text, at, depth)
    match = _expect(_ITEM if item else _FIELD, text, at)
    word = match[0].strip()
    return _CONSTANTS.get(word, word), match.end()


def _expect(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str]:
    if match := pattern.match(text, at):
        return match
    raise Unreadable(_BROKEN)


def _container(text: str, at: int, depth: int) -> tuple[Any, int]:
    is_list = text[at] == "["
    members = []
    at = _expect(_GAP, text, at + 1).end()
    while not text.startswith("]" if is_list else "}", at):
        if is_list:
            member, at = parse(text, at, depth + 1, item=True)
        else:
            key = _expect(_KEY, text, at)
            value, at = parse(text, key.end(), depth + 1)
            member = (_unescape(key[1].strip("\"'“”‘’")), value)
        members.append(member)
        at = _expect(_GAP, text, at).end()
    return members if is_list else tuple(members), at + 1


def _string(text: str, at: int, ending: re.Pattern[str]) -> tuple[str, int]:
    """A quote ends a string only where the structure goes on after it.

    Once a quote has proved to be unescaped, the braces must balance too: the quotes of an object
    that the string cites would otherwise end it, and make that object's score the reply's.
    """
    closer, braces, broken = _CLOSERS[text[at]], 0, False
    for mark in _IN_STRING.finditer(text, at + 1):
        if mark[0] == closer:
            if not (broken and braces) and ending.match(text, mark.end()):
                return _unescape(text[at + 1 : mark.start()]), mark.end()
            if not (broken or braces) and _NEXT_FIELD.match(text, mark.start()):
                unclosed = text[at + 1 : mark.start()].rstrip()
                if unclosed.endswith(","):  # the closing quote was left out, or escaped
                    return _unescape(unclosed[:-1]), mark.start()
            broken = True
        elif text[mark.start() - 1 : mark.end() + 1] != '"{"':
            braces = max(0, braces + (mark[0] == "{") - (mark[0] == "}"))
    raise Unreadable(_BROKEN)


def _unescape(text: str) -> str:
    # \t, \f, \b and \r are left alone: in broken JSON they mostly open \times, \frac and the like.
    return _ESCAPE.sub(lambda m: "'" if m[0] == r"\'" else json.loads(f'"{m[0]}"'), text)
