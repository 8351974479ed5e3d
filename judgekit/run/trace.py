"""From a judged frame back to its rubric, prompts and raw replies, by way of the cache."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import pandas as pd

from judgekit.arguments import names
from judgekit.cache import Store, Stored, request_key, stored_rubric
from judgekit.criteria.items import for_row
from judgekit.criteria.question import Case, Prompt, Question
from judgekit.criteria.rubric import Criteria, Rubric, as_rubric
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.spec import Spec
from judgekit.judges.base import Failure, Judge
from judgekit.judges.embedded.general import GeneralJudge
from judgekit.judges.function import FunctionJudge
from judgekit.judges.model import Model, as_judge
from judgekit.run.asking import follow_up, visible
from judgekit.run.cases import Cases
from judgekit.run.steps import replace_auto_steps
from judgekit.run.tasks import Pairing, Scoring, Task


class Exchange(NamedTuple):
    title: str
    prompt: str
    reply: str | None  # None if the cache does not hold it


def rubric(df: pd.DataFrame, judge: str | None = None) -> Rubric:
    """Which rubric made this column? Steps that the judge wrote are filled in."""
    verdicts = Layout(df).verdicts(judge)
    specs = verdicts.specs
    if len({spec.version for spec in specs}) != 1:
        found = "rows of several rubric versions" if specs else "no spec beside it"
        raise ValueError(f"Column {verdicts.column!r} has {found}.")
    if (stored := stored_rubric(specs[0].version)) is None:
        raise LookupError(
            f"The cache has no rubric {specs[0].version}. It was judged with cache=False or on "
            "another machine; Rubric.save and Rubric.load carry a rubric between them."
        )
    return stored


def as_used(criteria: Criteria, spec: Spec) -> Rubric | None:
    """`criteria` with the scale and steps that they had in this run; None if it had others."""
    scales: list[Any] = [None]
    if spec.kind == "score" and any(isinstance(item, str) for item in names(criteria)):
        scales = [part.scale for part in spec.parts if not part.check] or scales
    stored = stored_rubric(spec.version)
    for scale in scales:
        given = as_rubric(criteria, scale)
        if stored and len(stored.criteria) == len(given.criteria):
            given = replace_auto_steps(given, [c.steps for c in stored.criteria])
        if given.version == spec.version:
            return given
    return None


def exchanges(verdicts: Verdicts, position: int) -> list[Exchange]:
    """The prompts for one row, built again from its cells, each with its stored reply."""
    row = verdicts.layout.df.iloc[[position]]
    spec, roles = verdicts.spec_at(position), verdicts.roles_at(position)
    found = spec and stored_rubric(spec.version)
    if not (spec and found and roles.keys() == spec.roles.keys()):
        return []
    cases = Cases.read(row, roles, retrieval=found.itemised)
    task: Task = Scoring(found, cases, {})
    if spec.kind == "pairwise":
        task = Pairing(found, cases.both_orders())
    made = verdicts.companion("time")
    moment = pd.to_datetime(row[made].iloc[0], errors="coerce", utc=True) if made else pd.NaT
    until = float("inf") if pd.isna(moment) else moment.timestamp() + 0.001
    with closing(Store()) as store:
        return [
            exchange
            for judge in _judges(spec)
            for question in task.questions
            for exchange in _replay(store, spec, judge, question, task.cases, until)
        ]


def _judges(spec: Spec) -> Iterator[Judge]:
    for name in spec.model.replace(" > ", " + ").split(" + "):
        try:
            yield as_judge(name.strip("()"))
        except ValueError:  # a function, which gets a chat model's prompt
            yield FunctionJudge(str, name.strip("()"))


def _replay(
    store: Store, spec: Spec, judge: Judge, question: Question, cases: Cases, until: float
) -> Iterator[Exchange]:
    digests = [bytes.fromhex(text) for text in store.notes("judge", judge.name)]

    def stored(prompt: Prompt, sample: int) -> Stored | None:
        # Servers can share a model's name. The row's reply is the last one before its verdict.
        replies = (store.get(request_key(digest, prompt, sample)) for digest in digests)
        return max(
            (r for r in replies if r and r.time <= until), key=lambda r: r.time, default=None
        )

    def sent(asked: Question, case: Case, sample: int) -> Prompt:
        # The spec does not say whether an embedded judge was asked to explain itself.
        twins = [Model(judge.name, explain=True).judge()] if isinstance(judge, GeneralJudge) else []
        prompts = [each.prompt(asked, case) for each in (judge, *twins)]
        return max(prompts, key=lambda prompt: getattr(stored(prompt, sample), "time", 0))

    for order in range(len(cases)):
        for sample in range(spec.samples):
            title = [judge.name, ("a first", "b first")[order] if question.pairwise else ""]
            title.append(f"sample {sample + 1}" if spec.samples > 1 else "")
            try:
                case = visible(question, cases).case(order, ())
                asked = for_row(question, case)[0]
                prompt: object = asked and sent(asked, case, sample)
                while asked and isinstance(prompt, Prompt):
                    reply = stored(prompt, sample)
                    yield Exchange(
                        ", ".join(filter(None, title)), prompt.text, reply and reply.text
                    )
                    prompt = reply and follow_up(judge, asked, prompt, reply)
                    title.append("retry")
            except (Failure, KeyError):  # the row was not sent, or its reply was its end
                continue
