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
from judgekit.judges.embedded import local, wording, writing
from judgekit.judges.embedded.files import ModelFiles
from judgekit.judges.embedded.intent import needs_reference
from judgekit.judges.embedded.runtime import Request, load
from judgekit.judges.embedded.wording import REASON, Ask

if TYPE_CHECKING:
    from judgekit.judges.embedded.chat_model import ChatModel

MIN_ON_SCALE = 0.01  # of the probability; with less, the model was about to say something else
EXPLANATION_TOKENS = 120


class GeneralJudge(local.LocalJudge):
    """A prompt's `schema` holds a list of asks, or the form of a list to write; a user has none.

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

    def _prompt(self, question: Question, case: Case) -> Prompt:
        if any(map(needs_reference, question.criteria)):
            local.require_reference(case)
        asks = [_ask(question, criterion, case) for criterion in question.criteria]
        plan = [ask and ask._replace(explain=self._explain)._asdict() for ask in asks]
        # The turns are for people to read; the plan holds the same texts, with their roles.
        turns = (t for a in asks if a for t in (a.system, *a.examples, a.shared, *a.endings))
        return Prompt("", tuple(filter(None, turns)), json.dumps(plan))

    def prepare(self, progress: bool) -> None:
        from judgekit.judges.embedded.chat_model import ChatModel

        self._model = load(ChatModel, self._files.converted(progress))

    async def _reply(self, prompt: Prompt) -> Reply:
        if not prompt.schema:
            return await writing.play_user(self._model, prompt)
        if isinstance(plan := json.loads(prompt.schema), dict):
            return await writing.write_list(self._model, prompt)
        return Reply(json.dumps(await asyncio.gather(*map(self._answers, plan))))

    async def _answers(self, entry: dict[str, Any] | None) -> list[dict[str, Any]]:
        if entry is None:
            return []
        ask = Ask(**entry)
        requests = self._model.requests(ask.system, ask.examples, ask.shared, ask.endings)
        return await asyncio.gather(*(self._answer(ask, request) for request in requests))

    async def _answer(self, ask: Ask, request: Request) -> dict[str, Any]:
        answers = [f" {answer}" for answer in ask.answers]
        chances = await self._model.probabilities(request, ask.opening, answers)
        total = sum(chances)
        options = local.as_options(ask.answers, [chance / (total or 1) for chance in chances])
        found: dict[str, Any] = {"options": options, "on_scale": round(total, 6)}
        if ask.explain:  # after the verdict, so that asking for a reason cannot change it
            opening = ask.opening + answers[chances.index(max(chances))] + REASON
            text, whole = await self._model.write(request, opening, EXPLANATION_TOKENS)
            found["reason"] = text.strip() + ("" if whole else " …")
        return found

    def _verdicts(self, question: Question, reply: list[Any]) -> list[Verdict]:
        if any(found["on_scale"] < MIN_ON_SCALE for own in reply for found in own):
            raise Failure("unreadable", f"{self.name} would not answer on the criterion's scale.")
        if question.pairwise:
            chances = [[option["probability"] for option in own[0]["options"]] for own in reply]
            verdict = local.winner_of(question, [(a, 0, b) for a, b in chances])
            return [verdict._replace(reason=_reasons([own[0] for own in reply]))]
        return list(map(_verdict, question.criteria, reply))


def _ask(question: Question, criterion: Criterion, case: Case) -> Ask | None:
    """None where an empty answer settles the verdict."""
    if criterion.each:
        return wording.items_ask(criterion, case)
    empty = local.empty_answers([criterion], case)
    if question.pairwise:
        return wording.pair_ask(criterion, {**case, **dict.fromkeys(empty, wording.EMPTY)})
    if empty and local.empty_settles(criterion):
        return None
    if empty:  # the model would grade the reference in its place
        kept = {role: text for role, text in case.items() if role not in local.SOURCES}
        case = kept | {"output": wording.EMPTY}
    return wording.score_ask(criterion, case)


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
    return (None, skip) if skip > 0.5 else (yes > no and options[0]["value"] == 1, max(yes, no))


def _reasons(found: list[dict[str, Any]]) -> str | None:
    return "\n".join(own["reason"] for own in found if "reason" in own) or None
