"""`align`: rewrite a rubric from people's labels, and test it on rows that it has never seen."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

import pandas as pd

from judgekit.criteria.check import Check
from judgekit.criteria.rubric import Criteria, Rubric, as_rubric
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.pooling import require_one_judge, told_apart
from judgekit.judges.base import Judge
from judgekit.judges.embedded.local import LocalJudge
from judgekit.judges.model import ModelLike, as_judge
from judgekit.run import trace
from judgekit.run.budget import DEFAULT_CAP, Budget
from judgekit.run.settings import Settings
from judgekit.workflows.align.finding import tested, unchanged
from judgekit.workflows.align.result import Alignment
from judgekit.workflows.align.search import Search
from judgekit.workflows.align.study import Study, as_judged, find_targets
from judgekit.workflows.writing import CHOICES, Writer, cost_note


def align(
    df: pd.DataFrame,
    judge: str | None = None,
    human: str | Sequence[str] | None = None,
    *,
    model: ModelLike = None,
    writer: ModelLike = None,
    criteria: Criteria | None = None,
    cluster: Hashable | None = None,
    max_cost: float | None = DEFAULT_CAP,
    progress: bool = True,
) -> Alignment:
    """Can the rubric be rewritten so that the judge agrees better with people?

    >>> from judgekit import score
    >>> df = pd.DataFrame({"input": range(120), "output": ["Yes.", "YES!", "No."] * 40})
    >>> df["human"] = df.output == "Yes."
    >>> def model(prompt):  # stands in for a judge that follows its rubric
    ...     answer = prompt.split("<response>")[-1]
    ...     return {"score": int("Yes" in answer or ("YES" in answer and "shout" not in prompt))}
    >>> scored = score(df, "Does it agree?", scale="binary", model=model, progress=False)
    >>> writer = lambda prompt: {"rules": ["Fail an answer that shouts."]}
    >>> better = align(scored, model=model, writer=writer, progress=False)
    >>> better.verdict, better.rules
    ('better', ['Fail an answer that shouts.'])

    A writer reads the disagreements among the tuning rows and writes rules, which are tried on
    those rows and revised once. The best rubric is then judged once on the held-out rows. The
    verdict is "better", "worse" or "cannot tell", by the paired difference in kappa.
    Whatever it is, `.rubric` is the one to judge with: the original, if the new one did worse.

    Parameters
    ----------
    judge
        The column of verdicts. For a rubric, each criterion that has labels is aligned.
    human
        The column of labels. Its hold-out is used; with none, the labels are split in half.
    model
        The judge that made the column. It is needed unless its name says all.
    writer
        The model that writes the rules; by default the judge.
    criteria
        What the column was judged by. It is needed if the cache lacks it, or for your own checks.
    cluster
        A column whose equal values mark related rows. They stay on one side of the split.
    max_cost
        The most that the writer and the judge may spend together, in USD.
    """
    settings = Settings(Budget(max_cost), progress=progress)
    verdicts = Layout(df).verdicts(judge)
    run = _whole_run(verdicts)
    rubric = _original(run, criteria)
    targets, split = find_targets(verdicts, run, human, rubric, cluster)
    named = run.specs[0].model.split(" + ")
    study = Study(run, as_judged(rubric, run), targets, split, cluster, model or named, settings)
    judges = _judges(study, rubric, by_name=not model)
    chatting = [each for each in judges if each.chats] or judges
    author = Writer.of(chatting[-1] if writer is None else as_judge(writer), settings, "writer")

    search = Search(study, author)
    best = search.run()
    result = unchanged(search) if best == study.rubric else tested(search, best)
    cost = author.spent(*judges)
    return replace(result, cost=cost, notes=(*result.notes, cost_note(cost)))


def _whole_run(verdicts: Verdicts) -> Verdicts:
    """The overall column of the run that made these verdicts."""
    if not verdicts.specs:
        raise ValueError(
            f"Column {verdicts.column!r} was not made by `score` or `pairwise`, so it has no "
            "rubric to rewrite. Judge the frame first; for another tool's scores, use `calibrate`."
        )
    require_one_judge(verdicts)
    layout = verdicts.layout
    if lost := [role for role in verdicts.specs[0].roles if role not in verdicts.roles[0]]:
        column = verdicts.specs[0].roles[lost[0]]
        raise ValueError(f"The judge read column {column!r}, which this frame no longer has.")
    if verdicts.companion("from"):
        raise ValueError(f"{verdicts.column!r} is calibrated. Align the column that it came from.")
    if verdicts.what:
        raise ValueError(f"{verdicts.column!r} only restates a verdict. Align {verdicts.stem!r}.")
    return layout.verdicts(layout.find(verdicts.stem, verdicts.suffix) or verdicts.stem)


def _original(run: Verdicts, criteria: Criteria | None) -> Rubric:
    spec = run.specs[0]
    if criteria is None:
        try:
            rubric = trace.rubric(run.layout.df, run.column)
        except LookupError as error:
            raise LookupError(f"{error} Pass it as criteria=.") from None
        if any(isinstance(c, Check) and not c.recipe for c in rubric.criteria):
            raise ValueError("The cache keeps no check's code. Pass the rubric as criteria=.")
        return rubric
    rubric = trace.as_used(criteria, spec) or as_rubric(criteria)
    if rubric.version != spec.version:
        raise ValueError(
            f"Column {run.column!r} was judged by rubric {spec.version}, and `criteria` is "
            f"{rubric.version}. Judge the frame by these criteria first."
        )
    return rubric


def _judges(study: Study, rubric: Rubric, *, by_name: bool) -> list[Judge]:
    """The judges behind the model, which must be those that made the column."""
    spec = study.run.specs[0]
    unnamed = (
        f"Pass model=, as you did to judge. The frame records the name {spec.model!r}, but not a "
        "judge's server, options or function."
    )
    try:
        job = study.job(rubric, study.split.tuning[:1])
    except ValueError as error:
        raise ValueError(unnamed) if by_name else error from None
    # A name with no endpoint beside it may be a private server's, whose rows must stay there.
    if by_name and not (job.spec.same_judge(spec) and job.spec.endpoint == spec.endpoint):
        raise ValueError(unnamed)
    if not job.spec.same_judge(spec):
        made, given = told_apart([spec, job.spec])
        raise ValueError(
            f"Column {study.run.column!r} was judged by {made}, and model= is {given}. A gain "
            "could then be the model's. Judge with it first, or pass it as writer=."
        )
    for judge in job.judges:
        if isinstance(judge, LocalJudge) and not judge.chats:
            raise ValueError(f"{judge.name} cannot follow rules. Judge the frame with {CHOICES}.")
    return job.judges
