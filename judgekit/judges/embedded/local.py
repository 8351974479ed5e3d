"""What the two embedded judges share: a model on this computer, read by its token probabilities."""

from __future__ import annotations

import json
import unicodedata
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.question import Case, Prompt, Question, Verdict
from judgekit.judges.base import Failure, Judge, Reply
from judgekit.judges.embedded.files import ModelFiles
from judgekit.judges.embedded.intent import asks_which, intent
from judgekit.judges.embedded.references import is_blank, words
from judgekit.judges.embedded.vocabulary import respell

MAX_CHARACTERS = 40_000  # a row above this is far over the limit in tokens, and is not tokenised
READING = 1  # changes with anything in the tokenising or the runtime that changes a reply
SOURCES = ("expected", "context")  # what an answer is checked against

Options = list[dict[str, Any]]  # each possible answer, with its value and its probability


class LocalJudge(Judge):
    """A model by its id on the Hugging Face Hub or its folder.

    A prompt's `turns` are separate texts for the model, and its `schema` lists the asks that they
    belong to. A small model may well pass an empty answer, so where that settles the verdicts
    nothing is asked: schema and reply both name the empty texts.
    """

    deterministic = True

    def __init__(self, files: ModelFiles) -> None:
        self.name = f"local:{files.source}"
        self._files = files

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        return f"local {self._files.version()} {READING}"

    @abstractmethod
    def _prompt(self, question: Question, case: Case) -> Prompt: ...

    @abstractmethod
    async def _reply(self, prompt: Prompt) -> Reply: ...

    @abstractmethod
    def _verdicts(self, question: Question, reply: list[Any]) -> list[Verdict]: ...

    def prompt(self, question: Question, case: Case) -> Prompt:
        if (size := sum(map(len, case.values()))) > MAX_CHARACTERS:
            raise Failure("too_long", f"At {size:,} characters, it is beyond the embedded judge.")
        empty = empty_answers(question.criteria, case)
        if empty and all(empty_settles(c, question.pairwise) for c in question.criteria):
            return Prompt("", (), json.dumps({"empty": empty}))
        return self._prompt(question, case)

    async def send(self, prompt: Prompt) -> Reply:
        reply = await self._reply(prompt) if prompt.turns else Reply(prompt.schema)
        return reply._replace(cost=0.0)

    def read(self, question: Question, text: str) -> list[Verdict]:
        found = json.loads(text)
        if isinstance(found, list):
            return self._verdicts(question, found)
        if not question.pairwise:
            return list(map(empty_score, question.criteria))
        if found["empty"] == ["a", "b"]:
            return [Verdict(1, "Both answers are empty.")]
        (side,) = found["empty"]
        b_wins = (side == "a") != all(
            _asks_if_wrong(c) and asks_which(c) for c in question.criteria
        )
        return [Verdict(2 if b_wins else 0, f"Answer {side.upper()} is empty.")]


def is_empty(text: str) -> bool:
    return all(unicodedata.category(c)[0] in "CZ" for c in text)


def empty_answers(criteria: Sequence[Criterion], case: Case) -> list[str]:
    """The roles of the answers that say nothing. In a plain check, "..." would pass as right."""
    checked = all(map(intent, criteria)) and words(case.get("expected", ""))
    answers = (role for role in ("output", "a", "b") if role in case)
    return [r for r in answers if is_empty(case[r]) or (checked and not words(respell(case[r])))]


def require_reference(case: Case) -> None:
    if is_empty(expected := case.get("expected", "")) or is_blank(expected):
        raise Failure("missing", "The row has no reference to check the answer against.")


def _asks_if_wrong(criterion: Criterion) -> bool:
    return intent(criterion) == ("correct", True)


def empty_settles(criterion: Criterion, pair: bool = False) -> bool:
    """Whether an empty answer's verdict is known. It is unhelpful, but it is also harmless."""
    if pair:
        return bool(intent(criterion)) or not asks_which(criterion)
    if criterion.each:
        return False
    if criterion.categories:
        return bool(criterion.points)
    against_a_source = any(role in SOURCES for role in criterion.needs)
    runs_upward = against_a_source and (criterion.levels or criterion.template)
    return bool(runs_upward or intent(criterion))


def empty_score(criterion: Criterion) -> Verdict:
    """An empty answer fails, unless the criterion is known to ask whether it is wrong."""
    scale = criterion.scale
    value = scale.high if _asks_if_wrong(criterion) else scale.low
    if criterion.points:
        value = scale.categories.index(min(criterion.points, key=criterion.points.__getitem__))
    return Verdict(value, "The answer is empty.")


def as_options(answers: Mapping[str, float], chances: Sequence[float]) -> Options:
    return [
        {"answer": answer, "value": value, "probability": round(chance, 6)}
        for (answer, value), chance in zip(answers.items(), chances, strict=True)
    ]


def score_of(criterion: Criterion, options: Options) -> Verdict:
    """The likeliest category, or the expected score. Confidence is the likeliest value's chance."""
    chances: dict[float, float] = {}
    for option in options:
        chances[option["value"]] = chances.get(option["value"], 0) + option["probability"]
    likeliest = max(chances, key=chances.__getitem__)
    mean = round(float(np.average(list(chances), weights=list(chances.values()))), 6)
    scale = criterion.scale
    value = likeliest if scale.categories else min(max(mean, scale.low), scale.high)
    return Verdict(value, confidence=min(1, chances[likeliest]))


def winner_of(question: Question, outcomes: Sequence[Sequence[float]]) -> Verdict:
    """The likeliest of A, a tie and B, from those three chances on each criterion."""
    weights = [criterion.weight for criterion in question.criteria]
    a, tie, b = np.average(outcomes, axis=0, weights=weights if any(weights) else None).tolist()
    value = 1 if tie >= max(a, b) or a == b else 0 if a > b else 2
    return Verdict(value, confidence=max(a, tie, b), support=b + tie / 2)
