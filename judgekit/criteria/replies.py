"""From a judge's reply to its verdicts.

Every statement of a verdict is gathered, and they must agree. A reply that is not read costs a
retry, while one read wrongly spoils a result unseen, so each doubt ends in `Unreadable`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from judgekit.cells import valid_text
from judgekit.criteria import loose_json, prose
from judgekit.criteria.prose import Voice
from judgekit.criteria.question import Question, Unreadable, Verdict
from judgekit.criteria.scales import PAIR, UNIT, Scale, fold

MAX_REPLY = 250_000  # characters, thinking included: about 60,000 tokens

_VERDICTS = (
    "score",
    "rating",
    "grade",
    "verdict",
    "label",
    "result",
    "judgment",
    "judgement",
    "decision",
    "answer",
    "level",
    "value",
    "pass",
    "passed",
    "choice",
)
_CATEGORIES = ("category", "class", "classification", *_VERDICTS)
_WINNERS = ("winner", "better", "better_response", "preferred", "preference", *_VERDICTS)
_NOT_IN_PROSE = ("level", "value", "pass", "passed", "class", "better")  # everyday words
_REASONS = (
    "explanation",
    "reasoning",
    "reason",
    "rationale",
    "justification",
    "feedback",
    "analysis",
    "comment",
    "critique",
)
_NAMES = ("criterion", "name", "criteria", "criterion_name", "id", "dimension", "metric")
_SCALES = ("scale", "max", "max_score", "maximum", "out_of", "range")
_WRAPPERS = {*_VERDICTS, "evaluation", "assessment", "criteria", "rubric", "response", "output"}
_WRAPPERS |= {"data", "json", "properties", "arguments", "parameters"}

_QUALIFIED = re.compile(r"^(?:final|overall|total)_")
_PLACEHOLDER = re.compile(r"<[^<>]*>|\.\.\.")
_WORDY = re.compile(r"^(?:it['’]s |it is )?an? (?=tie$)| (?:stars?|points?|is better|wins)$")
_GLOSSED = re.compile(r"(.{1,20}?)(?: [-–—] |: | \()([^\d()]+)\)?")
_BOUNDS = re.compile(r"(?:(-?\d{1,9}(?:\.\d+)?) ?(?:-|–|to) ?)?(\d{1,9}(?:\.\d+)?)")


class Claim(NamedTuple):
    """One statement of a verdict. `value` is None if what was `said` is not on the scale."""

    said: Any
    value: float | None
    reason: Any = None
    confidence: Any = None
    own: bool = True


@dataclass(frozen=True)
class Target:
    """One verdict to look for."""

    name: str
    scale: Scale
    reader: Callable[[Any], float | None]
    keys: tuple[str, ...]  # what it may be called; the first is what the prompt asks for
    aliases: frozenset[str]  # the spellings of its name, as keys
    alone: bool  # with others beside it, only its name says which verdict is whose

    def read(self, said: Any, scale: str = "") -> float | None:
        if said is None or isinstance(said, list | tuple) or (scale and not self._is_on(scale)):
            return None
        value = self.reader(said)
        if value is None and isinstance(said, str):
            text = fold(said).strip("*_`\"'“”[] .!|").removesuffix(",")
            if said.strip().lstrip("*_`\"'“[").startswith("."):  # ".5" is not 5
                text = "." + text
            value = self.reader(_WORDY.sub("", text))
            # "4 (Good)", where "Good" is that level's own description
            if value is None and (glossed := _GLOSSED.fullmatch(text)):
                value = self.reader(glossed[1])
                return value if value == self.reader(glossed[2]) else None
        return value

    def _is_on(self, stated: str) -> bool:
        """Whether words such as "(1-5)" or "out of 5" fit the scale."""
        bounds = _BOUNDS.findall(stated)
        if len(bounds) == 2 and not any(low for low, _ in bounds):  # "1 = worst, 5 = best"
            bounds = [(bounds[0][1], bounds[1][1])]
        ends = (self.scale.low, self.scale.high)
        return all((float(low or ends[0]), float(high)) == ends for low, high in bounds)


def read_reply(question: Question, text: str) -> list[Verdict]:
    """Which verdicts does this reply give? One per criterion, or one for a pair.

    Raises `Unreadable`, with the cause, unless each is stated, on its scale and uncontradicted.
    """
    if len(text) > MAX_REPLY:
        raise Unreadable(f"it is longer than {MAX_REPLY:,} characters")
    targets = _targets(question)
    try:
        data = loose_json.STRICT.decode(text)
    except (ValueError, RecursionError):
        data = None
    if isinstance(data, tuple):
        return [_settle(target, list(_claims(target, data, target.alone))) for target in targets]
    words, objects = prose.split(data if isinstance(data, str) else text)
    if not words:
        raise Unreadable("it is empty")
    places = [match.start() for match in re.finditer(prose.OBJECT, words)]
    voices = [
        prose.voice(words, at, at + 1, explained=any(_key(key) in _REASONS for key, _ in found))
        for at, found in zip(places, objects, strict=True)
    ]
    sections = _sections(words, targets)
    verdicts = []
    for target in targets:
        claims = [
            claim._replace(own=voice is Voice.OWN)
            for found, voice in zip(objects, voices, strict=True)
            if voice is not Voice.CITED
            for claim in _claims(target, found, target.alone)
        ]
        claims += _prose_claims(target, words, target.alone)
        for section in sections.get(target.name, ()):
            claims += _prose_claims(target, section, True)
        if target.alone and not claims:
            claims += _lone_claims(target, words)
        verdicts.append(_settle(target, claims))
    return verdicts


@lru_cache(maxsize=64)
def _targets(question: Question) -> list[Target]:
    if question.pairwise:
        return [Target("winner", PAIR, PAIR.read, _WINNERS, frozenset(), True)]
    targets = []
    spellings = [_key(criterion.name) for criterion in question.criteria]
    for criterion, spelling in zip(question.criteria, spellings, strict=True):
        alone = question.size == 1
        aliases = {fold(criterion.name), *([spelling] if spellings.count(spelling) == 1 else [])}
        if alone:  # a criterion named "confidence" must not be read from that field
            aliases -= {"confidence", *_REASONS}
        keys = _CATEGORIES if criterion.categories else _VERDICTS
        scale = criterion.scale
        targets.append(
            Target(criterion.name, scale, criterion.read, keys, frozenset(aliases), alone)
        )
    return targets


@lru_cache(maxsize=1024)
def _spellings(key: str) -> tuple[str, str]:
    return fold(key), re.sub(r"[\s_-]+", "_", fold(key))


def _key(key: str) -> str:
    return _spellings(key[: prose.REACH])[1]


def _is_named(target: Target, key: Any) -> bool:
    return isinstance(key, str) and not target.aliases.isdisjoint(_spellings(key[: prose.REACH]))


def _claims(target: Target, data: Any, mine: bool, depth: int = 0) -> Iterator[Claim]:
    """What JSON says of a target. `mine` says that a plain "score" here is this target's."""
    if depth > loose_json.MAX_DEPTH:
        raise Unreadable("its JSON is nested too deeply")
    if isinstance(data, list):
        for item in data:
            yield from _claims(target, item, mine, depth + 1)
    if not isinstance(data, tuple):
        return
    fields = {_key(key): value for key, value in data}
    mine = mine or any(_is_named(target, fields.get(key)) for key in _NAMES)
    stated = mine and target.keys[0] in fields
    scale = " ".join(str(fields[key]) for key in _SCALES if key in fields) if mine else ""
    for raw, said in data:
        key = _key(raw)
        named = _is_named(target, raw) or _is_named(target, key.removesuffix("_score"))
        if isinstance(said, tuple | list) and not (stated and key == target.keys[0] and not said):
            wraps = key in _WRAPPERS or key.removesuffix("s") in _WRAPPERS or key == target.keys[0]
            # Beside a verdict, a nested one is a detail or a quotation.
            if (named or wraps) and (not stated or key == target.keys[0]):
                yield from _claims(target, said, mine or named, depth + 1)
        elif named or (mine and _QUALIFIED.sub("", key) in target.keys):
            value = target.read(said, scale)
            if _counts(target, key, said, value):
                own = key.removesuffix("_score") + "_" if named else ""
                reason = _first(fields, [own + name for name in _REASONS] + [*_REASONS])
                sure = _first(fields, [own + "confidence", "confidence"])
                yield Claim(said, value, reason, sure)


def _first(fields: dict[str, Any], keys: list[str]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _counts(target: Target, key: str, said: Any, value: float | None) -> bool:
    """Whether a field states the verdict at all, unlike `"label": "good"` beside a score."""
    if key == target.keys[0] and value is not None:
        return True
    text = str(said).strip("*_` ")
    numeric = re.match(r"[-−+]?[.,]?\d", text) is not None
    if _PLACEHOLDER.fullmatch(text) or (key == "answer" and numeric and key not in target.aliases):
        return False  # the format repeated, or the answer to the judged question
    if value is not None or key == target.keys[0]:
        return True
    return key in target.aliases or (numeric and not target.scale.categories)


def _prose_claims(target: Target, words: str, mine: bool) -> Iterator[Claim]:
    keys = [key for key in target.keys if key not in _NOT_IN_PROSE] if mine else []
    labels = [re.escape(label).replace("_", "[ _-]") for label in (*keys, *sorted(target.aliases))]
    reason = words if mine and prose.OBJECT not in words else None
    sure = prose.confidence(words) if mine else None
    for mark in prose.marks(words, "|".join(labels)):
        if mark.voice is Voice.CITED or not (mine or mark.label) or not mark.value.strip():
            continue
        value = target.read(mark.value, mark.scale)
        # "Accuracy: the dates are right" is a heading, whatever the criterion is called.
        key = _key(mark.label) if _key(mark.label) in keys else ""
        if _counts(target, key, mark.value, value):
            yield Claim(mark.value, value, reason, sure, mark.voice is Voice.OWN)


def _lone_claims(target: Target, words: str) -> Iterator[Claim]:
    for mark in prose.lone_marks(words):
        if (value := target.read(mark.value)) is not None:
            reason = None if mark.value == words or prose.OBJECT in words else words
            yield Claim(mark.value, value, reason, prose.confidence(words), mark.voice is Voice.OWN)


def _sections(words: str, targets: list[Target]) -> dict[str, list[str]]:
    """The text under each heading that is a criterion's name, up to the next heading."""
    sections: dict[str, list[list[str]]] = {}
    lines: list[str] = []
    for line in words.splitlines() if len(targets) > 1 else ():
        title = line.lstrip("#*-0123456789.) ").rstrip("*: ")
        owner = next((target for target in targets if _is_named(target, title)), None)
        if owner or re.match(r"#|\W*(?:overall|total|final|summary)\b", line, re.IGNORECASE):
            lines = []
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
