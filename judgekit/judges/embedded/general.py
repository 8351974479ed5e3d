"""The general judge: a small chat model that takes any criterion, and can write."""

from __future__ import annotations

import asyncio
import json
from typing import TYPE_CHECKING, Any

from judgekit.criteria.question import Case, Prompt, Question, Verdict
from judgekit.judges.base import Failure, Reply
from judgekit.judges.chat import text_reply
from judgekit.judges.embedded import local
from judgekit.judges.embedded.files import ModelFiles
from judgekit.judges.embedded.runtime import Request, load
from judgekit.judges.embedded.wording import REASON, Ask, pair_ask, score_ask

if TYPE_CHECKING:
    from judgekit.judges.embedded.chat_model import ChatModel

MIN_ON_SCALE = 0.01  # of the probability; with less, the model was about to say something else
EXPLANATION_TOKENS = 120
WRITING_TOKENS = 1024


class GeneralJudge(local.LocalJudge):
    """A prompt for verdicts has a JSON list as its `schema`; any other asks for the model's words.

    A reply has a list for each criterion, with what was found for each ending of its ask.
    """

    chats = True
    _model: ChatModel

    def __init__(self, files: ModelFiles, *, explain: bool = False) -> None:
        super().__init__(files)
        self._explain = explain

    def prompt(self, question: Question, case: Case) -> Prompt:
        local.check_size(case)
        ordered = all(c.points or not c.categories for c in question.criteria)
        if (ordered or question.pairwise) and (empty := local.empty_prompt(case)):
            return empty
        asks = [(pair_ask if question.pairwise else score_ask)(c, case) for c in question.criteria]
        plan = [{**ask._asdict(), "explain": self._explain} for ask in asks]
        # The turns are for people to read; the plan holds the same texts, with their roles.
        turns = (text for a in asks for text in (a.system, *a.examples, a.shared, *a.endings))
        return Prompt("", tuple(filter(None, turns)), json.dumps(plan))

    def prepare(self, progress: bool) -> None:
        from judgekit.judges.embedded.chat_model import ChatModel

        self._model = load(ChatModel, self._files.converted(progress))

    async def send(self, prompt: Prompt) -> Reply:
        if not prompt.turns:
            return Reply(prompt.schema, cost=0.0)
        if not prompt.schema.startswith("["):
            return (await self._write(prompt))._replace(cost=0.0)
        plan = json.loads(prompt.schema)
        explain = all([entry.pop("explain") for entry in plan])  # noqa: C419
        asks = [Ask(**entry) for entry in plan]
        requests = [self._model.requests(*ask[:4]) for ask in asks]
        found = await asyncio.gather(
            *(
                asyncio.gather(*(self._answer(ask, request, explain) for request in own))
                for ask, own in zip(asks, requests, strict=True)
            )
        )
        return Reply(json.dumps(found), cost=0.0)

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
        request = request._replace(lasting=len(prompt.turns) == 1)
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
            reasons = "\n".join(own[0]["reason"] for own in reply if "reason" in own[0])
            return [verdict._replace(reason=reasons or None)]
        return [
            local.score_of(criterion, own[0]["options"])._replace(reason=own[0].get("reason"))
            for criterion, own in zip(question.criteria, reply, strict=True)
        ]
