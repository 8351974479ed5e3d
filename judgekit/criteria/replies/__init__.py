"""From a judge's reply to its verdicts.

Every statement of a verdict is gathered, and they must agree. A reply that is not read costs a
retry, while one read wrongly spoils a result unseen, so each doubt ends in `Unreadable`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from judgekit.cells import valid_text
from judgekit.criteria.question import Question, Unreadable, Verdict
from judgekit.criteria.replies import loose_json, prose
from judgekit.criteria.replies.lone import closing_marks, lone_marks
from judgekit.criteria.replies.targets import (
    REASONS,
    Claim,
    Target,
    counts,
    json_claims,
    key_of,
    targets_of,
)
from judgekit.criteria.replies.voice import OBJECT, REACH, Voice, voice
from judgekit.scale import UNIT, Scale, fold

MAX_REPLY = 250_000  # characters, thinking included: about 60,000 tokens
_NOT_IN_PROSE = ("level", "value", "pass", "passed", "class", "better")  # everyday words
_ENDS_IN_OBJECT = re.compile(rf"[.!?:]\s*+(?:```\w*+\s*+)?{OBJECT}[`\s]*+$")


def read_reply(question: Question, text: str) -> list[Verdict]:
    """Which verdicts does this reply give? One per criterion, or one for a pair.

    Raises `Unreadable`, with the cause, unless each is stated, on its scale and uncontradicted.
    """
    if len(text) > MAX_REPLY:
        raise Unreadable(f"it is longer than {MAX_REPLY:,} characters")
    targets = targets_of(question)
    try:
        data = loose_json.STRICT.decode(text)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, tuple):
        return _read_tolerantly(targets, data if isinstance(data, str) else text)
    # Every cached row is read again, so the very form that was asked for takes a short cut.
    fields = ((targets[0].name, data),) if len(targets) == 1 else data
    claims = list(map(_as_asked, targets, fields)) if len(fields) == len(targets) else [[]]
    if not all(claims):
        claims = [list(json_claims(target, data, target.alone)) for target in targets]
    return list(map(_settle, targets, claims))


def _as_asked(target: Target, field: tuple[str, Any]) -> list[Claim]:
    match field:
        case (
            target.name,
            tuple((("explanation", str(reason)), (key, said), ("confidence", sure))),
        ):
            plain = not (isinstance(said, tuple) or reason.startswith("<"))  # nor an echo
            if key == target.keys[0] and plain:
                return [Claim(said, target.read(said), reason, sure)]
    return []


def _read_tolerantly(targets: list[Target], text: str) -> list[Verdict]:
    words, objects = prose.split(text)
    if not words:
        raise Unreadable("it is empty")
    places = [match.start() for match in re.finditer(OBJECT, words)]
    formal = [any(key_of(key) in REASONS for key, _ in found) for found in objects]
    voices = [voice(words, at, at + 1, formal=f) for at, f in zip(places, formal, strict=True)]
    # A reply that closes with the very form asked for has settled its passing thoughts.
    settled = _ENDS_IN_OBJECT.search(words[-REACH:]) and formal[-1] and voices[-1] is Voice.OWN
    sections = _sections(words, targets)
    declared = prose.declared_scales(words)
    verdicts = []
    for target in targets:
        claims = [
            claim._replace(own=whose is Voice.OWN)
            for found, whose in zip(objects, voices, strict=True)
            if whose is not Voice.CITED
            for claim in json_claims(target, found, target.alone)
        ]
        claims += _prose_claims(target, words, target.alone)
        for section in sections.get(target.name, ()):
            claims += _prose_claims(target, section, True)
        if target.alone:
            unlabelled = [*(() if claims else lone_marks(words)), *closing_marks(words)]
            claims += _lone_claims(target, words, unlabelled)
        verdicts.append(_settle(target, [claim for claim in claims if claim.own or not settled]))
        if declared and not target.scale.categories and not any(map(target.is_on, declared)):
            raise Unreadable(f"it says {declared[0]!r}, but the scale is {target.scale}")
    return verdicts


def _prose_claims(target: Target, words: str, mine: bool) -> Iterator[Claim]:
    keys = [key for key in target.keys if key not in _NOT_IN_PROSE] if mine else []
    names = sorted(target.aliases - {"confidence", *REASONS})  # these label something else
    labels = [re.escape(label).replace("_", "[ _-]") for label in (*keys, *names)] or ["(?!)"]
    reason = words if mine and OBJECT not in words else None
    sure = prose.confidence(words) if mine else None
    for mark in prose.marks(words, "|".join(labels), dash=target.scale.low >= 0):
        named = mark.label and fold(mark.label) not in target.others
        if mark.voice is Voice.CITED or not (mine or named) or not mark.value.strip():
            continue
        value = target.read(mark.value, mark.scale)
        if target.scale.continuous and re.fullmatch(r"0[.,]", mark.value):
            value = None  # cut off at its decimal point
        # "Accuracy: the dates are right" is a heading, whatever the criterion is called.
        key = key_of(mark.label) if key_of(mark.label) in keys else ""
        if counts(target, key, mark.value, value):
            yield Claim(mark.value, value, reason, sure, mark.voice is Voice.OWN)


def _lone_claims(target: Target, words: str, marks: list[prose.Mark]) -> Iterator[Claim]:
    for mark in marks:
        if (value := target.read(mark.value)) is not None:
            reason = None if mark.value == words or OBJECT in words else words
            yield Claim(mark.value, value, reason, prose.confidence(words), mark.voice is Voice.OWN)


def _sections(words: str, targets: list[Target]) -> dict[str, list[str]]:
    """The text under each heading that is a criterion's name, up to the next heading."""
    sections: dict[str, list[list[str]]] = {}
    lines: list[str] = []
    for line in words.splitlines() if len(targets) > 1 else ():
        title, _, rest = line.lstrip("#*-0123456789.) ").partition(":")
        title = title.rstrip("* ")
        owner = next((target for target in targets if target.is_named(title)), None)
        if owner or re.match(r"#|\W*(?:overall|total|final|summary)\b", line, re.IGNORECASE):
            lines = [rest]
            if owner:
                sections.setdefault(owner.name, []).append(lines)
        else:
            lines.append(line)
    return {name: ["\n".join(part).strip() for part in parts] for name, parts in sections.items()}


def _settle(target: Target, claims: list[Claim]) -> Verdict:
    what = target.keys[0] if target.alone else f"{target.keys[0]} for {target.name!r}"
    own = [claim for claim in claims if claim.own]
    if not own:
        raise Unreadable(f"it gives no {what}")
    for claim in claims:
        if claim.value is None:
            said = valid_text(f"{claim.said!r:.60}")
            allowed = "one of" if target.scale.categories else "one value on the scale"
            scale = "0 or 1" if target.scale.binary else target.scale
            raise Unreadable(f"its {what}, {said}, is not {allowed} {scale}")
        if claim.value != own[0].value:
            raise Unreadable(f"it gives more than one {what}")
    _, value, reason, sure, _ = next((claim for claim in own if claim.reason), own[0])
    assert value is not None
    if isinstance(reason, list):
        reason = "\n".join(item for item in reason if isinstance(item, str))
    reason = valid_text(reason).strip() if isinstance(reason, str) else None
    return Verdict(value + 0.0, reason or None, _confidence(sure))


def _confidence(said: Any) -> float | None:
    if isinstance(said, str) and said.strip().endswith("%"):
        percent = Scale(0, 100, continuous=True).read(said.strip()[:-1])
        return None if percent is None else percent / 100
    return None if isinstance(said, list | tuple) else UNIT.read(said)
