"""`steps="auto"`: the judge writes its evaluation steps once, and every row gets the same."""

import json
from collections.abc import Sequence
from typing import Any

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.prompts import retry_prompt, steps_prompt
from judgekit.criteria.rubric import Rubric
from judgekit.errors import JudgeError
from judgekit.judges.base import Failure, Judge
from judgekit.run.session import Session


def unwritten(rubric: Rubric) -> bool:
    return any(criterion.steps == "auto" for criterion in rubric.criteria)


def filled(rubric: Rubric, steps: Sequence[Any]) -> Rubric:
    """The rubric with each "auto" replaced by that criterion's entry in `steps`."""
    criteria = [
        c.replace(steps=own) if c.steps == "auto" else c
        for c, own in zip(rubric.criteria, steps, strict=True)
    ]
    return Rubric(criteria, name=rubric.name, threshold=rubric.threshold)


async def with_steps(
    session: Session, rubric: Rubric, judges: Sequence[Judge], *, pairwise: bool
) -> Rubric:
    """The rubric with its steps written out; those that are not to be had yet stay "auto"."""
    if not unwritten(rubric):
        return rubric
    writers = [judge for judge in judges if judge.chats]
    if not writers:
        raise ValueError(f'{judges[0].name} writes no text. Give it steps=[...], not "auto".')
    steps = [
        await _write(session, writers[-1], c, pairwise) if c.steps == "auto" else c.steps
        for c in rubric.criteria
    ]
    return filled(rubric, steps)


async def _write(session: Session, judge: Judge, criterion: Criterion, pairwise: bool) -> Any:
    prompt = steps_prompt(criterion, pairwise=pairwise)
    for _ in range(2):
        try:
            text = await session.write(judge, prompt)
        except Failure as failure:
            if failure.status == "pending":
                return "auto"
            text = str(failure)
            break
        if steps := _read(text):
            return steps
        prompt = retry_prompt(prompt, text, 'The reply holds no list of "steps".')
    raise JudgeError(
        f"{judge.name} wrote no steps for {criterion.name!r}: {text[:300]!r}. Give steps=[...]."
    )


def _read(text: str) -> list[str]:
    text = text.rpartition("</think>")[2]
    try:
        steps = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]["steps"]
    except (ValueError, KeyError, RecursionError):
        return []
    whole = isinstance(steps, list) and all(isinstance(s, str) and s.strip() for s in steps)
    return steps if whole else []
