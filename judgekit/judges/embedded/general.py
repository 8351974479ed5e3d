"""The general judge: a small chat model that takes any criterion, and can write."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from judgekit.criteria import items
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.question import Case, Prompt, Question, Verdict
from judgekit.judges.base import Failure, Reply
from judgekit.judges.chat import text_reply
from judgekit.judges.embedded import local, wording
from judgekit.judges.embedded.files import ModelFiles
from judgekit.judges.embedded.runtime import Request, load
from judgekit.judges.embedded.wording import REASON, Ask

if TYPE_CHECKING:
    from judgekit.judges.embedded.chat_model import ChatModel

MIN_ON_SCALE = 0.01  # of the probability; with less, the model was about to say something else
EXPLANATION_TOKENS = 120
WRITING_TOKENS = 1024


class GeneralJudge(local.LocalJudge):
    """A prompt for verdicts has a JSON list as its `schema`; any other asks for the model's words.

    A reply has a list for each criterion, with what was found for each ending of its ask.
    """

    width = 64  # enough to fill batches; with more, rows would finish and be stored only late
    chats = True
    _model: ChatModel

    def __init__(self, files: ModelFiles, *, explain: bool = False) -> None:
        super().__init__(files)
        self._explain = explain

    def check(self, question: Question, roles: Collection[str]) -> None:
        for criterion in question.criteria:
            if criterion.each and any(0 < e.get("score", 0) < 1 for e in criterion.examples):
                raise ValueError(
                    f"{self.name} judges each {criterion.each} alone, so an example of "
                    f"{criterion.name!r} must have a score of 0 or 1, which holds for all of it."
                )

    def prompt(self, question: Question, case: Case) -> Prompt:
        local.check_size(case)
        empty = local.empty_prompt(case)
        if empty and question.pairwise:
            return empty
        asks = [_ask(question, criterion, case, bool(empty)) for criterion in question.criteria]
        if empty and not any(asks):
            return empty
        plan = [ask and {**ask._asdict(), "explain": self._explain} for ask in asks]
        # The turns are for people to read; the plan holds the same texts, with their roles.
        turns = (t for a in asks if a for t in (a.system, *a.examples, a.shared, *a.endings))
        return Prompt("", tuple(filter(None, turns)), json.dumps(plan))

    def prepare(self, progress: bool) -> None:
        from judgekit.judges.embedded.chat_model import ChatModel

        self._model = load(ChatModel, self._files.converted(progress))

    async def send(self, prompt: Prompt) -> Reply:
        if not prompt.turns:
            return Reply(prompt.schema, cost=0.0)
        if not prompt.schema.startswith("["):
            return (await self._write(prompt))._replace(cost=0.0)
        found = await asyncio.gather(*map(self._answers, json.loads(prompt.schema)))
        return Reply(json.dumps(found), cost=0.0)

    async def _answers(self, entry: dict[str, Any] | None) -> list[dict[str, Any]]:
        if entry is None:
            return []
        explain = entry.pop("explain")
        ask = Ask(**entry)
        requests = self._model.requests(ask.system, ask.examples, ask.shared, ask.endings)
        return await asyncio.gather(*(self._answer(ask, request, explain) for request in requests))

    async def _answer(self, ask: Ask, request: Request, explain: bool) -> dict[str, Any]:
        answers = [f" {answer}" for answer in ask.answers]
        chances = await self._model.probabilities(request, ask.opening, answers)
        total = sum(chances)
        options = local.as_options(ask.answers, [chance / (total or 1) for chance in chances])
        found: dict[str, Any] = {"options": options, "on_scale": round(total, 6)}
        if explain:  # after the verdict, so that asking for a reason cannot change it
            opening = ask.opening + answers[chances.index(max(chances))] + REASON
            text, whole = await self._model.write(request, opening, EXPLANATION_TOKENS)
            found["reason"] = text.removeprefix(opening).strip() + ("" if whole else " …")
        return found

    async def _write(self, prompt: Prompt) -> Reply:
        system, opening = prompt.system, ""
        if prompt.schema:  # nothing enforces it, so the reply is begun in its form
            system += f"\n\nReply with one JSON object that fits this schema: {prompt.schema}"
            first = next(iter(json.loads(prompt.schema).get("properties", ())), None)
            opening = f"{{{json.dumps(first)}:" if first else "{"
        (request,) = self._model.requests(system, prompt.turns[:-1], "", prompt.turns[-1:])
        request = request._replace(lasting=False)  # a writer's instructions seldom come again
        text, whole = await self._model.write(request, opening, WRITING_TOKENS)
        if not whole:
            return Reply(f"{self.name} did not finish its reply: {text[:300]!r}", "truncated")
        return text_reply(text)

    def read(self, question: Question, text: str) -> list[Verdict]:
        reply = json.loads(text)
        if isinstance(reply, dict):
            return local.empty_verdicts(question, reply["empty"])
        if any(found["on_scale"] < MIN_ON_SCALE for own in reply for found in own):
            raise Failure("unreadable", f"{self.name} would not answer on the criterion's scale.")
        if question.pairwise:
            chances = [[option["probability"] for option in own[0]["options"]] for own in reply]
            verdict = local.winner_of(question, [(a, 0, b) for a, b in chances])
            return [verdict._replace(reason=_reasons([own[0] for own in reply]))]
        return list(map(_verdict, question.criteria, reply))


def _ask(question: Question, criterion: Criterion, case: Case, empty: bool) -> Ask | None:
    """None where an empty answer settles the verdict."""
    if question.pairwise:
        return wording.pair_ask(criterion, case)
    if criterion.each:
        return wording.items_ask(criterion, case)
    has_a_worst = criterion.points or not criterion.categories
    return None if empty and has_a_worst else wording.score_ask(criterion, case)


def _verdict(criterion: Criterion, found: list[dict[str, Any]]) -> Verdict:
    if not found:
        return local.empty_score(criterion)
    if not criterion.each:
        return local.score_of(criterion, found[0]["options"])._replace(reason=_reasons(found))
    passed, chances = zip(*(_item_verdict(own["options"]) for own in found), strict=True)
    return items.verdict_of(passed, _reasons(found), min(chances))


def _item_verdict(options: local.Options) -> tuple[bool | None, float]:
    """Leaving an item out takes a majority, as the model also leans to that for a false claim."""
    yes, no, skip = [*(option["probability"] for option in options), 0][:3]
    return (None, skip) if skip > 0.5 else (yes > no, max(yes, no))


def _reasons(found: list[dict[str, Any]]) -> str | None:
    return "\n".join(own["reason"] for own in found if "reason" in own) or None
