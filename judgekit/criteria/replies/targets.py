"""The verdicts that a question wants, and what a JSON object says of each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.question import Question, Unreadable
from judgekit.criteria.replies import loose_json, prose
from judgekit.criteria.replies.attribution import REACH
from judgekit.scale import PAIR, fold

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
    "overall",
    *("bewertung", "punktzahl", "puntuación", "pontuação", "punteggio", "оценка", "评分", "スコア"),
)
_CATEGORIES = ("category", "class", "classification", *_VERDICTS)
_WINNERS = ("winner", "better", "better_response", "preferred", "preference", *_VERDICTS)
REASONS = (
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
_WRAPPERS = {*_VERDICTS, "evaluation", "assessment", "criteria", "rubric"}
_ENVELOPES = {"response", "output", "data", "json", "properties", "arguments", "parameters"}

_MARKUP = "*_`\"'“”[] ⭐★☆✅✓🏆\ufe0f"
_QUALIFIED = re.compile(r"^(?:final|overall|total)_")
_PLACEHOLDER = re.compile(r"<[^<>]*>|\.\.\.")
_WORDY = re.compile(
    r"^(?:it['’]s |it is )?an? (?=tie$)|(?<=^a) ?>>? ?b$|(?<=^b) ?>>? ?a$|^score: "
    r"| (?:stars?|points?|is (?:the )?better(?: one| response| answer)?|wins)$"
)
_ENCLOSED = re.compile(r"^\((\w+)\)$|^<(response_[ab])>$")
_ECHO = re.compile(r"<(?:your|brief|why|explanation|reason)[^<>]*>", re.IGNORECASE)
_COUNTING = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLINGS = {word: str(i) for i, word in enumerate(_COUNTING)} | {"a=b": "tie"}
_SPELT = re.compile(rf"\b(?:{'|'.join(_SPELLINGS)})\b")
_BOUNDS = re.compile(r"(?:(-?\d{1,9}(?:\.\d+)?) ?(?:-|–|to) ?)?(\d{1,9}(?:\.\d+)?)")


class Statement(NamedTuple):
    """One statement of a verdict. `value` is None if what was `said` is not on the scale."""

    said: Any
    value: float | None
    reason: Any = None
    confidence: Any = None
    own: bool = True


class Target:
    """One verdict to look for, beside those of the criteria named in `others`."""

    def __init__(self, criterion: Criterion, keys: tuple[str, ...], others: set[str]) -> None:
        self.name, self.scale, self.reader = criterion.name, criterion.scale, criterion.read
        self.keys = keys  # what it may be called; the first is what the prompt asks for
        self.aliases = set() if keys is _WINNERS else set(_spellings(self.name[:REACH]))
        self.others = others
        self.alone = not others  # otherwise, only its name says which verdict is whose

    def is_named(self, key: str) -> bool:
        exact, loose = _spellings(key[:REACH])
        found = {exact, loose, loose.removesuffix("_score")}
        return exact not in self.others and not self.aliases.isdisjoint(found)

    def read(self, said: Any, scale: str = "") -> float | None:
        """The value of a field or of the rest of a line; `scale` is what was said of its scale."""
        if said is None or isinstance(said, list | tuple) or (scale and not self.is_on(scale)):
            return None
        if not isinstance(said, str):
            return self.reader(said)
        if (value := self._read_words(said)) is not None or len(said) > REACH:
            return value
        head, scale, comment = prose.split_line(said)
        value = self._read_words(head)
        agrees = not comment or self._read_words(comment) in (None, value)
        return value if agrees and self.is_on(scale) else None

    def _read_words(self, text: str) -> float | None:
        if (value := self.reader(text)) is not None:
            return value
        bare = fold(text).lstrip(_MARKUP).rstrip(_MARKUP + ".!|")
        bare = _WORDY.sub("", _ENCLOSED.sub(r"\1\2", bare))
        value = self.reader(bare)
        return self.reader(_in_digits(bare)) if value is None else value

    def is_on(self, stated: str) -> bool:
        """Whether words such as "(1-5)" or "out of 5" fit the scale."""
        bounds = _BOUNDS.findall(_in_digits(stated.lower()).replace("%", " 100"))
        if len(bounds) == 2 and not any(low for low, _ in bounds):  # "1 = worst, 5 = best"
            bounds = [(bounds[0][1], bounds[1][1])]
        ends = (self.scale.low, self.scale.high)
        return all((float(low or ends[0]), float(high)) == ends for low, high in bounds)

    def in_json(self, data: Any, implied: bool, depth: int = 0) -> Iterator[Statement]:
        """What JSON says of this verdict. `implied` means that a plain "score" here is its own."""
        if depth > loose_json.MAX_DEPTH:
            raise Unreadable("its JSON is nested too deeply")
        if isinstance(data, list):
            for item in data:
                yield from self.in_json(item, implied, depth + 1)
        if not isinstance(data, tuple):
            return
        fields = {key_of(key): value for key, value in data}
        about = next((fields[key] for key in _NAMES if isinstance(fields.get(key), str)), None)
        if about is not None and self.is_named(about):
            implied = True
        elif about is not None and depth > self.alone and not fields.keys().isdisjoint(self.keys):
            return  # another criterion's record
        stated = implied and any(_QUALIFIED.sub("", key) == self.keys[0] for key in fields)
        reason = _first(fields, REASONS)
        if isinstance(reason, str) and _ECHO.fullmatch(reason):
            return
        scale = " ".join(str(fields[key]) for key in _SCALES if key in fields) if implied else ""
        for raw, said in data:
            key = key_of(raw)
            if key in ("confidence", *REASONS) and (implied or not isinstance(said, tuple)):
                continue
            plain = _QUALIFIED.sub("", key)
            named = self.is_named(raw)
            own = key.removesuffix("_score") + "_" if named else ""
            why = _first(fields, [own + name for name in REASONS], reason)
            sure = _first(fields, [own + "confidence", "confidence"])
            if isinstance(said, tuple) or (isinstance(said, list) and tuple in map(type, said)):
                wraps = key.removesuffix("s") in _WRAPPERS or (key in _ENVELOPES and reason is None)
                # Beside a verdict, a nested one is a detail or a quotation.
                if plain == self.keys[0] or ((named or wraps) and not stated):
                    for inner in self.in_json(said, implied or named, depth + 1):
                        sure_of_it = sure if inner.confidence is None else inner.confidence
                        yield inner._replace(reason=inner.reason or why, confidence=sure_of_it)
            elif named or (implied and plain in self.keys):
                value = self.read(said, scale)
                if self.is_stated(plain, said, value):
                    yield Statement(said, value, why, sure)

    def is_stated(self, key: str, said: Any, value: float | None) -> bool:
        """Whether a field states the verdict at all, unlike `"label": "good"` beside a score."""
        if key == self.keys[0] and value is not None:
            return True
        text = str(said).strip("*_` ")
        numeric = re.match(r"[-−+]?[.,]?\d", text) is not None and not prose.COUNT.match(text)
        solves = key == "answer" and numeric and key not in self.aliases  # the judged question
        if solves or _PLACEHOLDER.fullmatch(text):
            return False
        if value is not None or key == self.keys[0]:
            return True
        return key in self.aliases or (numeric and key != "result" and not self.scale.categories)


def _in_digits(text: str) -> str:
    return _SPELT.sub(lambda word: _SPELLINGS[word[0]], text)


@lru_cache(maxsize=256)
def targets_of(question: Question) -> list[Target]:
    if question.pairwise:
        return [Target(Criterion("winner", scale=PAIR), _WINNERS, set())]
    names = [fold(criterion.name[:REACH]) for criterion in question.criteria]
    return [
        Target(criterion, _CATEGORIES if criterion.categories else _VERDICTS, set(names) - {own})
        for criterion, own in zip(question.criteria, names, strict=True)
    ]


@lru_cache(maxsize=1024)
def _spellings(key: str) -> tuple[str, str]:
    return fold(key), re.sub(r"[\s_-]+", "_", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key)))


def key_of(key: str) -> str:
    return _spellings(key[:REACH])[1]


def _first(fields: dict[str, Any], keys: Sequence[str], default: Any = None) -> Any:
    return next((fields[key] for key in keys if key in fields), default)
