"""From a judge's reply to its verdicts.

Every statement of a verdict is gathered, and they must agree. A reply that is not read costs a
retry, while one read wrongly spoils a result unseen, so each doubt ends in `Unreadable`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from judgekit.cells import valid_text
from judgekit.criteria.items import verdict_of
from judgekit.criteria.question import Question, Unreadable, Verdict
from judgekit.criteria.replies import loose_json, prose
from judgekit.criteria.replies.attribution import OBJECT, REACH, Source, source_of
from judgekit.criteria.replies.per_item import read_items
from judgekit.criteria.replies.targets import REASONS, Statement, Target, key_of, targets_of
from judgekit.criteria.replies.unlabelled import closing_candidates, unlabelled_candidates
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
    if not question.itemised:
        return _read_values(targets, text, data)
    asked = list(zip(targets, question.criteria, question.counts, strict=True))
    plain = [target for target, criterion, _ in asked if not criterion.each]
    values = iter(_read_values(plain, text, data) if plain else ())
    objects = [data] if isinstance(data, tuple) else _own_objects(text)
    return [
        _share(*read_items(target, criterion, count, objects)) if count else next(values)
        for target, criterion, count in asked
    ]


def _own_objects(text: str) -> list[loose_json.Pairs]:
    words, objects = prose.split(text)
    places = (match.start() for match in re.finditer(OBJECT, words))
    sources = (source_of(words, at, at + 1, formal=True) for at in places)
    return [found for found, source in zip(objects, sources, strict=True) if source is Source.JUDGE]


def _share(passed: list[bool | None], reason: Any, sure: Any) -> Verdict:
    return verdict_of(passed, _reason(reason), _confidence(sure))


def _read_values(targets: list[Target], text: str, data: Any) -> list[Verdict]:
    if not isinstance(data, tuple):
        return _read_tolerantly(targets, data if isinstance(data, str) else text)
    # Each run reads every cached reply again. This short cut for the form asked for halves that.
    fields = ((targets[0].name, data),) if len(targets) == 1 else data
    statements = list(map(_as_asked, targets, fields)) if len(fields) == len(targets) else [[]]
    if not all(statements):
        statements = [list(target.in_json(data, target.alone)) for target in targets]
    return list(map(_one_verdict, targets, statements))


def _as_asked(target: Target, field: tuple[str, Any]) -> list[Statement]:
    match field:
        case (
            target.name,
            tuple((("explanation", str(reason)), (key, said), ("confidence", sure))),
        ):
            plain = not (isinstance(said, tuple) or reason.startswith("<"))  # "<why>" is the form
            if key == target.keys[0] and plain:
                return [Statement(said, target.read(said), reason, sure)]
    return []


def _read_tolerantly(targets: list[Target], text: str) -> list[Verdict]:
    words, objects = prose.split(text)
    if not words:
        raise Unreadable("it is empty")
    places = [match.start() for match in re.finditer(OBJECT, words)]
    formal = [any(key_of(key) in REASONS for key, _ in found) for found in objects]
    sources = [source_of(words, at, at + 1, formal=f) for at, f in zip(places, formal, strict=True)]
    # If the reply ends in the form that was asked for, unsure remarks before it cannot contradict.
    settled = _ENDS_IN_OBJECT.search(words[-REACH:]) and formal[-1] and sources[-1] is Source.JUDGE
    sections = _sections(words, targets)
    declared = prose.declared_scales(words)
    verdicts = []
    for target in targets:
        statements = [
            statement._replace(own=source is Source.JUDGE)
            for found, source in zip(objects, sources, strict=True)
            if source is not Source.QUOTED
            for statement in target.in_json(found, target.alone)
        ]
        statements += _prose_statements(target, words, target.alone)
        for section in sections.get(target.name, ()):
            statements += _prose_statements(target, section, True)
        if target.alone:
            unlabelled = () if statements else unlabelled_candidates(words)
            for _, said, source, _ in (*unlabelled, *closing_candidates(words)):
                if (value := target.read(said)) is not None:
                    reason = None if said == words or OBJECT in words else words
                    own = source is Source.JUDGE
                    statements.append(Statement(said, value, reason, prose.confidence(words), own))
        verdicts.append(_one_verdict(target, [s for s in statements if s.own or not settled]))
        if declared and not target.scale.categories and not any(map(target.is_on, declared)):
            raise Unreadable(f"it says {declared[0]!r}, but the scale is {target.scale}")
    return verdicts


def _prose_statements(target: Target, words: str, implied: bool) -> Iterator[Statement]:
    keys = [key for key in target.keys if key not in _NOT_IN_PROSE] if implied else []
    names = sorted(target.aliases - {"confidence", *REASONS})  # these label something else
    labels = [re.escape(label).replace("_", "[ _-]") for label in (*keys, *names)] or ["(?!)"]
    reason = words if implied and OBJECT not in words else None
    sure = prose.confidence(words) if implied else None
    found = prose.candidates(words, "|".join(labels), dash=target.scale.low >= 0)
    for label, said, source, scale in found:
        named = label and fold(label) not in target.others
        if source is Source.QUOTED or not (implied or named) or not said.strip():
            continue
        value = target.read(said, scale)
        if target.scale.continuous and re.fullmatch(r"0[.,]", said):
            value = None  # cut off at its decimal point
        # "Accuracy: the dates are right" is a heading, whatever the criterion is called.
        if target.is_stated(key_of(label) if key_of(label) in keys else "", said, value):
            yield Statement(said, value, reason, sure, source is Source.JUDGE)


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


def _one_verdict(target: Target, statements: list[Statement]) -> Verdict:
    what = target.keys[0] if target.alone else f"{target.keys[0]} for {target.name!r}"
    own = [statement for statement in statements if statement.own]
    if not own:
        raise Unreadable(f"it gives no {what}")
    for statement in statements:
        if statement.value is None:
            said = valid_text(f"{statement.said!r:.60}")
            allowed = "one of" if target.scale.categories else "one value on the scale"
            scale = "0 or 1" if target.scale.binary else target.scale
            raise Unreadable(f"its {what}, {said}, is not {allowed} {scale}")
        if statement.value != own[0].value:
            raise Unreadable(f"it gives more than one {what}")
    _, value, reason, sure, _ = next((statement for statement in own if statement.reason), own[0])
    assert value is not None
    return Verdict(value + 0.0, _reason(reason), _confidence(sure))


def _reason(said: Any) -> str | None:
    if isinstance(said, list):
        said = "\n".join(item for item in said if isinstance(item, str))
    return (valid_text(said).strip() or None) if isinstance(said, str) else None


def _confidence(said: Any) -> float | None:
    if isinstance(said, str) and said.strip().endswith("%"):
        percent = Scale(0, 100, continuous=True).read(said.strip()[:-1])
        return None if percent is None else percent / 100
    return None if isinstance(said, list | tuple) else UNIT.read(said)
