"""`steps="auto"`: the judge writes its evaluation steps once, and every row gets the same."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.prompts import steps_prompt
from judgekit.criteria.question import Unreadable
from judgekit.criteria.rubric import Rubric
from judgekit.errors import JudgeError
from judgekit.judges.base import Failure, Judge
from judgekit.run.session import Session
from judgekit.run.tasks import Pairing, Task


def has_auto_steps(rubric: Rubric) -> bool:
    return any(criterion.steps == "auto" for criterion in rubric.criteria)


def replace_auto_steps(rubric: Rubric, steps: Sequence[Any]) -> Rubric:
    """The rubric with each "auto" replaced by that criterion's entry in `steps`."""
    criteria = [
        c.replace(steps=own) if c.steps == "auto" else c
        for c, own in zip(rubric.criteria, steps, strict=True)
    ]
    return replace(rubric, criteria=tuple(criteria))


async def write_auto_steps(session: Session, task: Task, judges: Sequence[Judge]) -> Rubric:
    """The rubric with its steps written out; those that are not to be had yet stay "auto"."""
    rubric, pairwise = task.rubric, isinstance(task, Pairing)
    if not has_auto_steps(rubric):
        return rubric
    writers = [judge for judge in judges if judge.chats]
    if not writers:
        raise ValueError(f'{judges[0].name} writes no text. Give it steps=[...], not "auto".')
    steps = [
        await _write(session, writers[-1], c, pairwise) if c.steps == "auto" else c.steps
        for c in rubric.criteria
    ]
    return replace_auto_steps(rubric, steps)


async def _write(session: Session, judge: Judge, criterion: Criterion, pairwise: bool) -> Any:
    try:
        prompt = steps_prompt(criterion, pairwise=pairwise)
        return (await session.complete(judge, prompt, read=_read)).value
    except Failure as failure:
        if failure.status == "pending":
            return "auto"
        raise JudgeError(
            f"{judge.name} wrote no steps for {criterion.name!r}: {failure} Give steps=[...]."
        ) from None


def _read(reply: dict[str, Any]) -> list[str]:
    steps = reply.get("steps")
    if steps and isinstance(steps, list) and all(isinstance(s, str) and s.strip() for s in steps):
        return steps
    raise Unreadable('The reply holds no list of "steps".')
