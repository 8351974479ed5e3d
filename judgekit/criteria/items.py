"""Criteria with a verdict for each sentence or passage: the items, their marks, and their share."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from judgekit.cells import Sectioned, UnreadableCell, judged_text
from judgekit.criteria.criterion import EACH, Criterion
from judgekit.criteria.question import Case, Failure, Question, Verdict
from judgekit.criteria.sentences import sentence_spans
from judgekit.criteria.thinking import answer_in

MAX_ITEMS = 200  # of one criterion in one row
QUOTED = 200  # characters of an item that its record keeps
ANSWERS = {"yes": True, "no": False, "no claim": None}
NO_CLAIM = "No sentence makes a claim."
_NOTHING = {"sentence": NO_CLAIM, "reference sentence": "The row has no reference."}
_LETTERS = {"output": "S", "context": "P", "expected": "R"}
_LOOKS_LIKE_MARK = re.compile(r"(?=\[[SPR]\d+\])")

# A list of objects as a file prints it, or a list of passages under one key.
_UNSPLIT = re.compile(
    r'\[\w+\(\w+=|\{\s*"(documents|docs|passages|chunks|contexts?|results)":\s*\['
)


class Item(NamedTuple):
    """A sentence or passage, and its verdict. `start` and `end` are places in the cell's text."""

    criterion: str
    role: str
    start: int
    end: int
    text: str
    passed: bool | None  # None if it makes no claim


def role_of(criterion: Criterion) -> str:
    return EACH[criterion.each or ""]


def marks_of(criterion: Criterion, count: int) -> list[str]:
    """What a prompt and a reply call the items: "S1", "S2"..."""
    return [f"{_LETTERS[role_of(criterion)]}{i}" for i in range(1, count + 1)]


def answers_of(criterion: Criterion) -> list[str]:
    return ["yes", "no"] if criterion.each == "passage" else list(ANSWERS)


def spans(case: Case, role: str) -> list[tuple[int, int]]:
    """Where a role's items lie: a context's passages, or the sentences of an answer."""
    text = case.get(role, "")
    sections = text.sections if isinstance(text, Sectioned) else [(0, len(text))]
    if role == "context":
        listed = isinstance(text, Sectioned) and text.listed
        passages = (sections or []) if listed else [(0, len(text))]
        return [(start, end) for start, end in passages if text[start:end].strip()]
    if sections is None:
        raise Failure("error", f"The last reply in the {role}'s conversation cannot be told.")
    answers = ((end - len(answer_in(text[start:end])), end) for start, end in sections)
    return [span for start, end in answers for span in sentence_spans(text, start, end)]


def numbered(question: Question, case: Case) -> Case:
    """The case with a mark before each item, which no text in it can imitate."""
    itemised = {role_of(c): c for c in question.criteria if c.each}
    marked = {}
    for role, text in case.items() if itemised else ():
        starts = [start for start, _ in spans(case, role)] if role in itemised else []
        pieces = [text[a:b] for a, b in zip([0, *starts], [*starts, len(text)], strict=True)]
        pieces = [_LOOKS_LIKE_MARK.sub(r"\\", piece) for piece in pieces]
        for i, mark in enumerate(marks_of(itemised[role], len(starts)) if starts else ()):
            own_number = f"[{i + 1}] " if role == "context" else ""
            pieces[i] = f"{pieces[i].removesuffix(own_number)}[{mark}] "
        marked[role] = "".join(pieces)
    return marked or case


def item_cases(criterion: Criterion, case: Case) -> list[Case]:
    """A case for each item, in which it stands alone in its role."""
    role = role_of(criterion)
    return [{**case, role: case[role][start:end]} for start, end in spans(case, role)]


def verdict_of(
    passed: Iterable[bool | None], reason: str | None = None, confidence: float | None = None
) -> Verdict:
    """The share of the items that pass, of those that make a claim. With none, it is NaN."""
    items = tuple(None if each is None else bool(each) for each in passed)
    if claims := [each for each in items if each is not None]:
        return Verdict(sum(claims) / len(claims), reason, confidence, items=items)
    return Verdict(math.nan, NO_CLAIM, items=items)


@lru_cache(maxsize=256)
def one_by_one(question: Question) -> Question:
    """The same question with a criterion for each item, for a judge that gives one value each."""
    if not any(question.counts):
        return question
    flat = []
    for criterion, count in zip(question.criteria, question.counts, strict=True):
        if not count:
            flat.append(criterion)
            continue
        for mark in marks_of(criterion, count):
            text = f"Take only the {criterion.each} marked [{mark}]. {asked(criterion)}"
            flat.append(Criterion(text, categories=answers_of(criterion), steps=criterion.steps))
    return Question(tuple(flat))


def regrouped(question: Question, flat: list[Verdict]) -> list[Verdict]:
    """The verdicts on `question`, from those on `one_by_one(question)`."""
    verdicts, at = [], 0
    for count in question.counts:
        own, at = flat[at : at + (count or 1)], at + (count or 1)
        if count:
            sure = [verdict.confidence for verdict in own if verdict.confidence is not None]
            passed = (list(ANSWERS.values())[int(verdict.value)] for verdict in own)
            own = [verdict_of(passed, confidence=min(sure, default=None))]
        verdicts += own
    return verdicts


def asked(criterion: Criterion) -> str:
    """The question about one item, with the answers that it may have."""
    unclaimed = (
        ', or "no claim" if it asserts nothing: a greeting, a question, a heading, a refusal'
    )
    return f'{criterion.description} Say "yes" or "no"{unclaimed * (criterion.each != "passage")}.'


def for_row(question: Question, case: Case) -> tuple[Question | None, dict[str, Verdict]]:
    """What is left to ask a judge about this row, and the verdicts that need no judge."""
    if not question.itemised:
        return question, {}
    left, known = {}, {}
    for criterion in question.criteria:
        count = len(spans(case, role_of(criterion))) if criterion.each else 0
        if count > MAX_ITEMS:
            cause = f"It has {count:,} {criterion.each}s, past the limit of {MAX_ITEMS}."
            raise Failure("too_long", cause)
        if criterion.each == "passage" and count == 1 and _UNSPLIT.match(case["context"]):
            cause = "The context holds passages that cannot be told apart. Give a list of texts."
            raise Failure("error", cause)
        about_retrieval = criterion.each not in (None, "sentence") and "context" in criterion.needs
        if not count and criterion.each in _NOTHING:
            known[criterion.name] = Verdict(math.nan, _NOTHING[criterion.each], items=())
        elif about_retrieval and not spans(case, "context"):
            known[criterion.name] = Verdict(0, "Nothing was retrieved.", 1, items=(False,) * count)
        else:
            left[criterion] = count
    return (_row_question(tuple(left), tuple(left.values())) if left else None), known


@lru_cache(maxsize=256)
def _row_question(criteria: tuple[Criterion, ...], counts: tuple[int, ...]) -> Question:
    """One object for rows of one shape, which then share a prompt's constant part."""
    return Question(criteria, counts=counts)


def located(criterion: Criterion, case: Case, verdict: Verdict) -> tuple[Item, ...] | None:
    """A verdict's items with their places; None for a criterion that has none."""
    if verdict.items is None:
        return None
    role = role_of(criterion)
    return tuple(
        Item(criterion.name, role, start, end, case[role][start:end][:QUOTED], passed)
        for (start, end), passed in zip(spans(case, role), verdict.items, strict=True)
    )


def as_json(items: Sequence[Item] | None) -> str | None:
    """A cell of `<name>_items`. As text, it survives CSV, Excel and Parquet alike."""
    if items is None:
        return None
    return json.dumps([item._asdict() for item in items], ensure_ascii=False)


def marked(record: Any, role: str, cell: Any) -> tuple[str, list[Item]]:
    """A cell's text, and those items of a cell of `<name>_items` that still stand in it."""
    try:
        text = str(judged_text(cell, role, retrieval=True) or "")
        items = [Item(**item) for item in json.loads(record)] if isinstance(record, str) else []
        return text, [
            i for i in items if (i.role, i.text) == (role, text[i.start : i.end][:QUOTED])
        ]
    except (UnreadableCell, ValueError, TypeError):
        return "", []


def as_a_whole(criterion: Criterion) -> Criterion:
    """The question for someone who gives one label to a row: a share, or yes if all must pass."""
    if not criterion.each:
        return criterion
    ask = f"Ask of each {criterion.each}: {criterion.description}"
    if criterion.threshold == 1:
        whole = {"description": f"{ask} Is the answer yes for all?", "scale": "binary"}
    else:
        whole = {"description": f"{ask} For what share is the answer yes?"}
    return criterion.replace(each=None, examples=(), **whole)
