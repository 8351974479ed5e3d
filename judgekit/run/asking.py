"""One question, put to one judge for every row."""

from __future__ import annotations

import math
import time

import numpy as np

from judgekit.cache import Stored
from judgekit.criteria import items
from judgekit.criteria.prompts import retry_prompt
from judgekit.criteria.question import Prompt, Question, Unreadable, Verdict
from judgekit.frames.spec import ROLES, STATUSES
from judgekit.judges.base import Failure, Judge
from judgekit.run.cases import Cases
from judgekit.run.grades import PENDING, Bill, Grades
from judgekit.run.sender import not_sent
from judgekit.run.session import Session
from judgekit.run.tasks import Answer

QUOTED = 300  # characters of an unreadable reply that its row shows


async def ask(
    session: Session, judge: Judge, question: Question, cases: Cases, sample: int, share: float
) -> Answer:
    """Identical rows share a call and its cost. A call is `share` of a row on the progress bar."""
    cases, groups = visible(question, cases).distinct()
    copies = np.bincount(groups)
    parts = [Grades.blank(len(cases)) for _ in range(question.size)]
    bill = Bill.blank(len(cases))
    progress, unfinished = session.progress, np.ones(len(cases), bool)

    async def converse(asked: Question, prompt: Prompt, replies: list[Stored]) -> list[Verdict]:
        while True:
            reply = await session.reply(judge, prompt, sample, asked.size, session.settings.batch)
            replies.append(reply)
            outcome = follow_up(judge, asked, prompt, reply)
            if not isinstance(outcome, Prompt):
                return outcome
            prompt = outcome

    async def work(row: int) -> None:
        replies: list[Stored] = []
        weight = copies.item(row) * share
        try:
            case = cases.case(row, question.needs)
            asked, known = items.for_row(question, case)
            verdicts = await converse(asked, judge.prompt(asked, case), replies) if asked else []
        except Failure as failure:
            for part in parts:
                part.fail(row, STATUSES.index(failure.status), str(failure))
            progress.failed += weight * (failure.status != "pending")
            progress.done += weight * (failure.status != "pending")
        else:
            for part, criterion in zip(parts, question.criteria, strict=False):
                verdict = known.get(criterion.name) or verdicts.pop(0)
                part.items[row] = items.located(criterion, case, verdict)
                part.value[row], part.reason[row] = verdict.value, verdict.reason
                part.confidence[row], part.support[row] = verdict.confidence, verdict.support
            progress.done += weight
            bill.time[row] = time.time()  # for a row that needed no reply
        unfinished[row] = False
        if replies:
            bill.cost[row] = sum(math.nan if r.cost is None else r.cost for r in replies)
            bill.time[row] = replies[-1].time

    await session.each(judge, len(cases), work)
    for part in parts:  # after Ctrl-C
        part.fail(unfinished, PENDING, str(not_sent()))
    if len(cases) == len(groups):
        return parts, bill
    bill.cost /= copies
    return [part[groups] for part in parts], bill[groups]


def follow_up(
    judge: Judge, question: Question, prompt: Prompt, reply: Stored
) -> list[Verdict] | Prompt:
    """A reply's verdicts, or the prompt for a chat judge's one retry, or `Failure`."""
    if reply.status == "ok":
        try:
            return judge.read(question, reply.text)
        except Unreadable as error:
            text, problem = reply.text, f"The reply could not be read: {str(error).rstrip('.')}."
    elif reply.status == "unreadable":
        text, problem = "", reply.text
    else:
        raise Failure(reply.status, reply.text)
    if judge.chats and len(prompt.turns) == 1:
        return retry_prompt(prompt, text, problem)
    quote = text if len(text) <= QUOTED else f"{text[: QUOTED // 2]} … {text[-QUOTED // 2 :]}"
    raise Failure("unreadable", f'{problem} It was: "{quote}"' if text else problem)


def visible(question: Question, cases: Cases) -> Cases:
    """A template sees only its placeholders, and no question sees another's further columns."""
    first = question.criteria[0]
    return cases.only(first.needs if first.template else {*ROLES, *question.needs})
