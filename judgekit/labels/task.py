"""What a person is asked: which columns they read, and by which criteria."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judgekit.arguments import check_names
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.items import as_a_whole
from judgekit.criteria.rubric import Criteria, Rubric, as_rubric
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.roles import find_roles
from judgekit.frames.spec import ANSWERS, ANY_QUESTION
from judgekit.labels.questions import judged_rubric, wording
from judgekit.labels.texts import (
    Columns,
    Texts,
    answers,
    as_shown,
    in_frame,
    in_order,
    judged_columns,
    labelled_columns,
)
from judgekit.scale import PAIR, WINNERS

ACCEPTABLE = Criterion("Is this acceptable?", name=ANY_QUESTION, scale="binary")
WHICH = Criterion("Which is better?", name="winner", categories=WINNERS)


@dataclass(frozen=True)
class Task:
    runs: list[Columns]  # several, if the rows came from runs on different columns
    rubric: Rubric
    about: tuple[str, ...] = ()  # for a pair, whose one criterion is "winner": what is compared

    @property
    def pair(self) -> bool:
        return "a" in self.runs[0]

    @property
    def open_ended(self) -> bool:
        """Whether there is no question yet, so that people's notes may shape a later one."""
        return self.rubric.criteria == (ACCEPTABLE,)

    def as_shown(self, row: str, labels: dict[str, Any]) -> dict[str, Any]:
        """A row's labels as people see them, from those that a file holds, and the reverse."""
        return {k: as_shown(row, side) for k, side in labels.items()} if self.pair else labels

    def after(self, earlier: Task | None) -> Task:
        """This task, with the columns of the `earlier` one of its file before its own."""
        runs = [*(earlier.runs if earlier else ()), *self.runs]
        return replace(self, runs=list({tuple(run.items()): run for run in runs}.values()))

    def judges(self, layout: Layout) -> list[Verdicts]:
        """The frame's verdicts on these answers, the likeliest to be meant first."""

        def fits(verdicts: Verdicts, suffix: str) -> bool:
            labelled = [answers(in_frame(layout, run, suffix)) for run in self.runs]
            return any(answers(run) in labelled for run in judged_columns(verdicts))

        found = [each for each in layout.judged if fits(each, "")]
        found = found or [each for each in layout.judged if fits(each, each.suffix)]
        return sorted(found, key=lambda each: self.rubric.scale not in each.scales)

    def texts(self, layout: Layout, verdicts: Verdicts | None) -> Texts:
        """The texts of this task in a frame, of which `verdicts` is one of the `judges`."""
        if verdicts:
            return Texts.judged(verdicts, labelled_columns(verdicts, self.runs))
        runs = (in_frame(layout, run, "") for run in self.runs)
        return Texts.plain(layout.df, max(runs, key=lambda run: answers(run) <= {*layout.df}))

    def require_texts(
        self, layout: Layout, verdicts: Verdicts | None, texts: Texts, path: Path
    ) -> None:
        """Stop if the labels in `path`, which are of this task, are of none of the `texts`."""
        suffix = verdicts.suffix if verdicts else ""
        if not any(in_frame(layout, run, suffix) in texts.runs for run in self.runs):
            raise ValueError(
                f"{str(path)!r} holds labels of the columns {[*self.runs[0].values()]}, not of "
                f"{texts.columns}. Keep these in a file and a column of their own."
            )

    def to_record(self) -> dict[str, Any]:
        criteria = [criterion.to_dict() for criterion in self.rubric.criteria]
        more = {"more_columns": self.runs[1:], "about": self.about}
        record = {"type": "task", "columns": self.runs[0], "criteria": criteria}
        return record | {key: value for key, value in more.items() if value}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Task:
        runs = map(in_order, [record["columns"], *record.get("more_columns", [])])
        rubric = Rubric(Criterion(**item) for item in record["criteria"])
        return cls(list(runs), rubric, tuple(record.get("about", ())))


def choose_judge(layout: Layout, judge: Hashable | None, earlier: Task | None) -> Verdicts | None:
    """The verdicts that new labels are for, if the frame has any."""
    if judge is not None:
        if not (verdicts := layout.verdicts(judge)).spec:
            raise ValueError(f"Column {judge!r} was not made by a judge. Pass `criteria=` instead.")
        return verdicts
    if earlier and (fitting := earlier.judges(layout)):
        return fitting[0]
    found = [each for each in layout.judged if each.spec]
    asked = {(each.specs[0].version, str(judged_columns(each))) for each in found}
    if len(asked) > 1:
        layout.default()  # raises, unless one of them has the usual name
    return found[0] if found else None


def make_task(
    layout: Layout,
    verdicts: Verdicts | None,
    criteria: Criteria | None,
    scale: str | None,
    given: Mapping[str, Any],
    earlier: Task | None = None,
) -> tuple[Task, Texts]:
    """The task from the caller's arguments, else from the verdicts, else from the label file."""
    if criteria is not None:  # people see the further columns that a judge would
        given = {name: True for c in as_rubric(criteria).criteria for name in c.further} | {**given}
    check_names(given)
    texts = _texts(layout, verdicts, given, earlier)
    rubric = _known_rubric(verdicts, earlier)
    if criteria is not None:
        # Plain text has no scale of its own, so it takes the one already in use.
        known = rubric if isinstance(criteria, str) and scale is None else None
        own = known.scale if known and len(known.criteria) == 1 and known.scale != PAIR else None
        rubric = as_rubric(criteria, scale or own)
    elif scale is not None:
        raise ValueError("`scale` is the scale of `criteria`. Pass both.")
    runs = sorted(texts.runs, key=str)
    if "a" not in runs[0]:
        criteria = rubric.criteria if rubric and rubric.scale != PAIR else [ACCEPTABLE]
        task = Task(runs, Rubric(map(_for_people, criteria)))
    elif rubric and rubric.scale != PAIR:
        text, about = "\n".join(map(wording, rubric.criteria)), [c.name for c in rubric.criteria]
        task = Task(runs, Rubric([WHICH.replace(description=text)]), tuple(about))
    else:
        resumed = earlier.about if earlier and rubric is earlier.rubric else ()
        task = Task(runs, rubric or Rubric([WHICH]), resumed)
    return task.after(None), texts


def _known_rubric(verdicts: Verdicts | None, earlier: Task | None) -> Rubric | None:
    """What the judge was asked, unless the file's labels are of pass or fail in its place."""
    rubric = verdicts and judged_rubric(verdicts.specs[0])
    if verdicts and rubric and verdicts.part and not verdicts.is_member:
        rubric = Rubric([c for c in rubric.criteria if c.name == verdicts.part])
    if earlier and rubric:
        graded = {c.name for c in rubric.criteria if c.scale.graded} | {ACCEPTABLE.name}
        if all(c.scale.binary and c.name in graded for c in earlier.rubric.criteria):
            rubric = None
    return rubric or (earlier.rubric if earlier else None)


def _texts(
    layout: Layout, verdicts: Verdicts | None, given: Mapping[str, Any], earlier: Task | None
) -> Texts:
    """The columns that were asked for, else those in the file, else those that the judge read."""
    df, output = layout.df, given["output"]
    given = {role: name for role, name in given.items() if name is not None}
    if isinstance(output, list | tuple):
        if len(set(output)) != 2:
            raise ValueError(f"`output` is a column, or two for a pair; got {output!r}.")
        given["a"], given["b"] = given.pop("output")

    def columns(known: Mapping[str, Any]) -> Columns:
        kept = {role: name for role, name in known.items() if output is None or role not in ANSWERS}
        return in_order(find_roles(df, **kept | given))

    def resumed(run: Columns) -> Columns:
        """Other columns than the file's would give the rows other ids."""
        for old in (in_frame(layout, each, "") for each in (earlier.runs if earlier else ())):
            if answers(old) == answers(run):
                return columns(old) | {role: old[role] for role in ANSWERS if role in old}
        return run

    runs = judged_columns(verdicts) if verdicts else [{}]
    if not (verdicts and runs[0]) or output is not None:
        # Without its input, one "yes" would get the label of another.
        usual = {"input": df.shape[1] > 1, "context": None, "expected": None, "output": True}
        first = runs[0] or (earlier.texts(layout, None).runs[0] if earlier else usual)
        return Texts.plain(df, resumed(columns(first)))
    # Runs on one pair, with its sides exchanged, share the labels of the first.
    known = [*(earlier.runs if earlier else ())]
    for run in sorted(runs, key=str):
        if all(answers(run) != answers(in_frame(layout, old, verdicts.suffix)) for old in known):
            known.append(run)
    return Texts.judged(verdicts, list(map(columns, labelled_columns(verdicts, known))))


def _for_people(criterion: Criterion) -> Criterion:
    """A person needs no template, examples or code."""
    asked = ("description", "name", "scale", "levels", "categories", "steps")
    kept = (*asked, "points", "weight", "threshold")
    given = as_a_whole(criterion).to_dict().items()
    return Criterion(**{k: v for k, v in given if k in kept and (k, v) != ("steps", "auto")})
