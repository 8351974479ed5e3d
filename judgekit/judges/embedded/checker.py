"""The reference checker: Flan-T5, asked whether an answer and its reference entail each other."""

from __future__ import annotations

import asyncio
import json
import math
import re
from collections.abc import Collection
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.question import Case, Prompt, Question, Verdict
from judgekit.criteria.thinking import answer_in
from judgekit.frames.spec import ANSWERS
from judgekit.judges.base import Failure, Reply
from judgekit.judges.embedded import local, references
from judgekit.judges.embedded.files import GENERAL
from judgekit.judges.embedded.intent import asks_which, intent, is_reference_check
from judgekit.judges.embedded.references import alternatives, holds, possible_retraction, words
from judgekit.judges.embedded.runtime import load
from judgekit.judges.embedded.vocabulary import ADVICE, respell

if TYPE_CHECKING:
    from judgekit.judges.embedded.t5_model import T5Model

THREE_WAYS = ("yes", "it", "no")  # how the answers to `_THREE_WAY` begin
SURE = 0.9  # an answer that fits one reference this well is not tried against the others
HOPELESS = 0.25  # no converse can lift a Yes below this to a geometric mean of 0.5
RETRACTED = 0.08  # low, as the model seldom says yes: an answer that only adds gets about 0.02

_ENTAILS = "Does the premise entail the hypothesis? Answer Yes or No."
_THREE_WAY = (
    "Does the premise entail the hypothesis?\nOPTIONS:\n- yes\n- it is not possible to tell\n- no"
)
_LABEL = re.compile(r"\b(premise|hypothesis|options|question|answer|context)\s*+[:：]", re.I)


class Ask(NamedTuple):
    """The texts for an answer and one reference, and what each reply is worth on the scale.

    A second text is put only if the first one's Yes has a probability within `doubt`. Its answers
    are `THREE_WAYS`, and the verdict's Yes is the geometric mean of the two.
    """

    texts: tuple[str, ...]
    answers: dict[str, float]
    doubt: tuple[float, float] = (0, 1)
    retraction: tuple[str, ...] = ()  # asked of an answer that would pass
    alternative: bool = False  # whether it belongs to the same verdict as the ask before it

    def entry(self) -> dict[str, Any]:
        """For a prompt's schema. Unused fields are left out, as they are part of the cache key."""
        fields = {**self._asdict(), "texts": len(self.texts)}
        return {name: value for name, value in fields.items() if value}


class ReferenceChecker(local.LocalJudge):
    """A reply has the `Options` of each verdict. A pair's two answers are checked apart."""

    width = 256  # the more rows wait, the more of them have one length and share a batch
    _model: T5Model

    def check(self, question: Question, roles: Collection[str]) -> None:
        for criterion in question.criteria:
            if not is_reference_check(criterion, roles):
                raise ValueError(
                    f"{self.name} cannot take {criterion.description!r} on these columns. It only "
                    'checks an answer against `expected`, as in "Is the answer correct?". Leave '
                    f'out model=, or pass model="local:{GENERAL}".'
                )

    def prompt(self, question: Question, case: Case) -> Prompt:
        answers = {role: answer_in(case[role]) for role in ANSWERS if role in case}
        return super().prompt(question, {**case, **answers})

    def _prompt(self, question: Question, case: Case) -> Prompt:
        local.require_reference(case)
        sides = ["a", "b"] if question.pairwise else ["output"]
        case = {
            **case,
            **{role: references.as_decimal(case[role]) for role in ("expected", *sides)},
        }
        expected = case["expected"]
        answers = [case[side] for side in sides]
        if references.is_multiple_choice(case.get("input", ""), expected, *answers):
            raise Failure("error", f"The reference checker cannot read a choice's letter. {ADVICE}")
        if any(references.both_lists(expected, answer) for answer in answers):
            raise Failure("error", f"The reference checker cannot compare two lists. {ADVICE}")
        if any(references.differ_in_a_mark(expected, answer) for answer in answers):
            raise Failure("error", f"The reference checker misses the mark in A- or C++. {ADVICE}")
        case = {**case, **{s: references.without_ornament(case[s], expected) for s in sides}}
        case |= {side: references.with_signs_spelt(case[side], expected) for side in sides}
        case["expected"] = references.with_signs_spelt(expected, " ".join(answers))
        # The model sees no line breaks, so only its colon makes a label. A row's own lose theirs.
        texts = {role: _LABEL.sub(r"\1,", respell(text)) for role, text in case.items()}
        asks = [
            ask
            for criterion in question.criteria
            for side in sides
            for ask in _asks(criterion, texts.get("input", ""), texts["expected"], texts[side])
        ]
        turns = tuple(text for ask in asks for text in ask.texts)
        return Prompt("", turns, json.dumps([ask.entry() for ask in asks]))

    def prepare(self, progress: bool) -> None:
        from judgekit.judges.embedded.t5_model import T5Model

        self._model = load(T5Model, self._files.converted(progress))

    async def _reply(self, prompt: Prompt) -> Reply:
        verdicts: list[list[Ask]] = []
        texts = iter(prompt.turns)
        for entry in json.loads(prompt.schema):
            ask = Ask(**entry | {"texts": tuple(islice(texts, entry["texts"]))})
            if not ask.alternative:
                verdicts.append([])
            verdicts[-1].append(ask)
        try:
            return Reply(json.dumps(await asyncio.gather(*map(self._best_fit, verdicts))))
        except Failure as failure:
            # It would fail the same way again, so it is stored, and a rerun loads no weights.
            return Reply(str(failure), failure.status)

    async def _best_fit(self, asks: list[Ask]) -> local.Options:
        """The verdict by the reference that suits the answer best."""
        found = []
        for ask in asks:
            found.append(await self._chances(ask))
            if 1 - found[-1][-1] > SURE:
                break
        return local.as_options(asks[0].answers, min(found, key=lambda chances: chances[-1]))

    async def _chances(self, ask: Ask) -> list[float]:
        """The chance of each of the ask's answers, of which the last is always No."""
        chances = await self._model.probabilities(ask.texts[0], ask.answers)
        if len(ask.texts) == 2 and max(HOPELESS, ask.doubt[0]) <= chances[0] <= ask.doubt[1]:
            converse, *_ = await self._model.probabilities(ask.texts[1], THREE_WAYS)
            chances = [both := math.sqrt(chances[0] * converse), 1 - both]
        if ask.retraction and chances[0] >= 0.5:
            one, other = [await self._model.probabilities(t, THREE_WAYS) for t in ask.retraction]
            if (retracts := math.sqrt(one[0] * other[0])) > RETRACTED:
                chances = [(1 - retracts) / 2, (1 + retracts) / 2]
        return chances

    def _verdicts(self, question: Question, reply: list[Any]) -> list[Verdict]:
        if not question.pairwise:
            return list(map(local.score_of, question.criteria, reply))
        outcomes = []
        for criterion, *sides in zip(question.criteria, reply[::2], reply[1::2], strict=True):
            a, b = (criterion.scale.normalise(local.score_of(criterion, s).value) for s in sides)
            if (meaning := intent(criterion)) and meaning.is_fault and not asks_which(criterion):
                a, b = 1 - a, 1 - b  # the better answer wins
            outcomes.append([a * (1 - b), a * b + (1 - a) * (1 - b), b * (1 - a)])  # both or none
        return [local.winner_of(question, outcomes)]


def _asks(criterion: Criterion, question: str, expected: str, answer: str) -> list[Ask]:
    right = alternatives(expected, answer)
    asks = [_ask(criterion, question, text, answer, len(right) > 1) for text in right]
    return [ask._replace(alternative=i > 0) for i, ask in enumerate(asks)]


def _ask(criterion: Criterion, question: str, reference: str, answer: str, several: bool) -> Ask:
    meaning = intent(criterion)
    assert meaning
    low, high = criterion.scale.low, criterion.scale.high

    def entails(premise: str, hypothesis: str, ending: str = _ENTAILS) -> str:
        # Both sides repeat the question, without which "No." or "1989" states nothing.
        premise, hypothesis = (f"{question} {text}".strip() for text in (premise, hypothesis))
        return f"Premise: {premise}\nHypothesis: {hypothesis}\n{ending}"

    if meaning.relation == "contradicted":
        values = dict(zip(THREE_WAYS, (low, low, high), strict=True))
        return Ask((entails(reference, answer, _THREE_WAY),), values)
    answers = {"Yes": low, "No": high} if meaning.negated else {"Yes": high, "No": low}
    if meaning.relation == "supported":
        return Ask((entails(reference, answer),), answers)
    retraction = _retraction_texts(question, reference, answer)
    if several and holds(answer, reference):  # one of several need not cover all that it says
        return Ask((entails(answer, reference),), answers, retraction=retraction)
    # An answer that says nothing follows from any reference, and a padded one from none, so the
    # converse is asked too. Not of a sure extract, as a terse answer entails no whole sentence;
    # and in its stricter form of an answer that has no word of the reference.
    own = words(answer) - words(question)
    shared = len(own & words(reference)) / max(1, len(own))
    converse = entails(answer, reference, _ENTAILS if shared else _THREE_WAY)
    doubt = (0.1, 0.9 if shared >= 0.5 else 1)
    return Ask((entails(reference, answer), converse), answers, doubt, retraction)


def _retraction_texts(question: str, reference: str, answer: str) -> tuple[str, ...]:
    """Two ways to ask whether the answer takes the reference back, which err on different rows."""
    if not (doubted := possible_retraction(question, reference, answer)):
        return ()
    claims = {
        "The writer corrects or withdraws an earlier statement.": doubted,
        f'The first answer, "{reference}", turns out to be wrong.': f"{question} {doubted}".strip(),
    }
    return tuple(f"Premise: {text}\nHypothesis: {c}\n{_THREE_WAY}" for c, text in claims.items())
