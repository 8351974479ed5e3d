"""The embedded judge: a small model on this computer, read by its token probabilities."""

from __future__ import annotations

import asyncio
import json
import math
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.question import Case, Prompt, Question, Verdict
from judgekit.judges.base import Failure, Judge, Reply
from judgekit.judges.embedded.asks import LETTERS, THREE_WAYS, is_empty, pair_asks, score_ask
from judgekit.judges.embedded.files import ModelFiles
from judgekit.judges.embedded.intent import asks_for_a_fault, intent, uses_reference

if TYPE_CHECKING:
    from judgekit.judges.embedded.runtime import Request, Runtime

DEFAULT = "google/flan-t5-large"
MAX_CHARACTERS = 40_000  # a row above this is far over the limit in tokens, and is not tokenised
READING = 1  # changes with anything in the vocabulary or runtime that changes a reply

Options = list[dict[str, Any]]  # each possible answer, with its value and its probability


class LocalJudge(Judge):
    """A Flan-T5 model, by its id on the Hugging Face Hub or its folder.

    A prompt's `turns` are separate texts for the model, and its `schema` lists the `asks.Ask`s
    that they belong to. A reply has the `Options` of each. For an empty answer nothing is asked:
    schema and reply both name the empty texts.
    """

    width = 256  # the more rows wait, the more of them have one length and share a batch
    deterministic = True
    _runtime: Runtime

    def __init__(self, source: str) -> None:
        self.name = f"local:{source}"
        self._files = ModelFiles(source)

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        return f"local {self._files.version()} {READING}"

    def check(self, question: Question, roles: Collection[str]) -> None:
        for criterion in question.criteria:
            if problem := _problem(criterion, question.pairwise):
                raise ValueError(
                    f"The embedded judge cannot take {criterion.description!r}: {problem}, "
                    "or choose another judge with model=."
                )

    def prompt(self, question: Question, case: Case) -> Prompt:
        if (size := sum(map(len, case.values()))) > MAX_CHARACTERS:
            raise Failure("too_long", f"At {size:,} characters, it is beyond the embedded judge.")
        if empty := [role for role in ("output", "a", "b") if is_empty(case.get(role, "."))]:
            if any(c.categories and not c.points for c in question.criteria):
                raise Failure("error", "The answer is empty, and no category is known to be worst.")
            return Prompt("", (), json.dumps({"empty": empty}))
        references = [case[role] for role in ("expected", "context") if role in case]
        blank = references and all(map(is_empty, references))
        if blank and any(map(uses_reference, question.criteria)):
            raise Failure("missing", "The row's reference is blank.")
        if question.pairwise:
            asks = [ask for criterion in question.criteria for ask in pair_asks(criterion, case)]
        else:
            asks = [score_ask(criterion, case) for criterion in question.criteria]
        plan = [{**ask._asdict(), "texts": len(ask.texts)} for ask in asks]
        return Prompt("", tuple(text for ask in asks for text in ask.texts), json.dumps(plan))

    def prepare(self, progress: bool) -> None:
        from judgekit.judges.embedded.runtime import load

        self._runtime = load(self._files.converted(progress))

    async def send(self, prompt: Prompt) -> Reply:
        if not prompt.turns:
            return Reply(prompt.schema, cost=0.0)
        plan, texts = json.loads(prompt.schema), iter(prompt.turns)
        try:
            requests = [
                [
                    self._runtime.request(next(texts), answers)
                    for answers in [ask["answers"], THREE_WAYS][: ask["texts"]]
                ]
                for ask in plan
            ]
        except Failure as failure:
            # It would fail the same way again, so it is stored, and a rerun loads no weights.
            return Reply(str(failure), failure.status, cost=0.0)
        return Reply(json.dumps(await asyncio.gather(*map(self._answer, plan, requests))), cost=0.0)

    async def _answer(self, ask: dict[str, Any], requests: list[Request]) -> Options:
        chances = await self._runtime.probabilities(requests[0])
        low, high = ask["doubt"]
        if len(requests) == 2 and low <= chances[0] <= high:
            both = math.sqrt(chances[0] * (await self._runtime.probabilities(requests[1]))[0])
            chances = [both, 1 - both]
        return [
            {"answer": answer, "value": value, "probability": round(chance, 6)}
            for (answer, value), chance in zip(ask["answers"].items(), chances, strict=True)
        ]

    def read(self, question: Question, text: str) -> list[Verdict]:
        reply = json.loads(text)
        if isinstance(reply, dict):
            if question.pairwise:
                return [_empty_pair(reply["empty"])]
            return [Verdict(_if_empty(c), "The answer is empty.") for c in question.criteria]
        if question.pairwise:
            return [_winner(question, reply)]
        return list(map(_score, question.criteria, reply))


def _problem(criterion: Criterion, pairwise: bool) -> str | None:
    if criterion.examples:
        return "it does not learn from examples. Leave them out"
    if max(len(criterion.categories), len(criterion.levels)) > len(LETTERS):
        return f"it chooses among at most {len(LETTERS)} categories or levels. Give fewer"
    if pairwise and criterion.categories and not criterion.points:
        return "these categories do not say which text is better. Give them `points`"
    if asks_for_a_fault(criterion):
        return (
            "it tends to answer a negative question about the reference as if it were the positive "
            'one. Ask "Is the answer correct?" or "Does the answer contradict the reference?"'
        )
    return None


def _score(criterion: Criterion, options: Options) -> Verdict:
    """The likeliest category, or the expected score. Confidence is the likeliest value's chance."""
    chances: dict[float, float] = {}
    for option in options:
        chances[option["value"]] = chances.get(option["value"], 0) + option["probability"]
    likeliest = max(chances, key=chances.__getitem__)
    mean = round(float(np.average(list(chances), weights=list(chances.values()))), 6)
    scale = criterion.scale
    value = likeliest if scale.categories else min(max(mean, scale.low), scale.high)
    return Verdict(value, confidence=min(1, chances[likeliest]))


def _winner(question: Question, reply: list[Options]) -> Verdict:
    """The likeliest of A, a tie and B. Texts judged apart tie when both pass or both fail."""
    asks, outcomes = iter(reply), []
    for criterion in question.criteria:
        first = next(asks)
        if first[0]["answer"] == "A":
            outcomes.append([first[0]["probability"], 0, first[1]["probability"]])
        else:
            a, b = (
                criterion.scale.normalise(_score(criterion, o).value) for o in (first, next(asks))
            )
            outcomes.append([a * (1 - b), a * b + (1 - a) * (1 - b), b * (1 - a)])
    weights = [criterion.weight for criterion in question.criteria]
    a, tie, b = np.average(outcomes, axis=0, weights=weights if any(weights) else None).tolist()
    value = 1 if tie >= max(a, b) or a == b else 0 if a > b else 2
    return Verdict(value, confidence=max(a, tie, b), support=b + tie / 2)


def _if_empty(criterion: Criterion) -> float:
    """An empty answer fails, unless the criterion is known to ask whether it is wrong."""
    if criterion.points:
        return criterion.scale.categories.index(
            min(criterion.points, key=criterion.points.__getitem__)
        )
    return criterion.scale.high if intent(criterion) == ("correct", True) else criterion.scale.low


def _empty_pair(empty: list[str]) -> Verdict:
    if len(empty) == 2:
        return Verdict(1, "Both answers are empty.")
    return Verdict(2 if empty == ["a"] else 0, f"Answer {empty[0].upper()} is empty.")
