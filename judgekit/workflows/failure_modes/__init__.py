"""`failure_modes`: group notes on failures into named modes, and make a criterion of each."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from judgekit.analysis.result import Result, measures
from judgekit.arguments import check_names
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Rubric
from judgekit.display.charts import bars
from judgekit.display.html import render
from judgekit.frames.layout import Layout
from judgekit.judges.model import ModelLike, as_judge
from judgekit.run.budget import DEFAULT_CAP, Budget
from judgekit.run.settings import Settings, check_count
from judgekit.stats.intervals import Interval, mean_interval
from judgekit.wording import plural, span
from judgekit.workflows.failure_modes.grouping import OTHER, Grouping, Mode
from judgekit.workflows.failure_modes.notes import read_notes
from judgekit.workflows.writing import Writer, cost_note


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FailureModes(Result):
    """The kinds of failure that the notes describe, and each one's share of the notes."""

    question = "What goes wrong, by the notes?"
    decides = False

    modes: list[Mode]  # the commonest first
    assignments: pd.DataFrame  # for each row with a note, a column a mode; NA if the model failed
    coverage: Interval  # the share of the notes kept back from the proposal that found a mode
    cost: float | None  # the USD that this call spent; None if the price is unknown
    rubric: Rubric  # a criterion for each mode, which a row passes if it is free of it

    def __repr__(self) -> str:
        lines = (f"{mode.name}: {mode.definition}" for mode in self.modes)
        return "\n".join([super().__repr__(), "", *lines])

    def _section(self) -> str:
        return render("modes.html", modes=self.modes, quotes=self.quotes)

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        return self.table, list(self.table.index == OTHER)


def failure_modes(
    df: pd.DataFrame,
    notes: Hashable | None = None,
    *,
    model: ModelLike = None,
    max_modes: int = 10,
    judge: str | None = None,
    max_cost: float | None = DEFAULT_CAP,
    progress: bool = True,
) -> FailureModes:
    """What kinds of failure do the notes describe, and how common is each among them?

    A model proposes modes from a sample of the notes, then assigns every note to any that fit.
    Those that fit none get one more proposal, and are otherwise "other". The table is the share
    of *notes*. For the share of rows, `score` them with `.rubric` and `estimate` each criterion.

    Parameters
    ----------
    notes
        The column of notes. By default people's, or else the judge's reasons on failing rows.
        The notes of held-out rows are never read.
    model
        Any model that writes. None is `JUDGEKIT_MODEL` if that is set, else the embedded judge.
    judge
        The column of verdicts whose reasons to group, in place of people's notes.
    max_cost
        The most that this call may spend, in USD.
    """
    check_count("max_modes", max_modes)
    writer = Writer.of(as_judge(model), Settings(Budget(max_cost), progress=progress), "model")
    grouping, layout = Grouping(writer), Layout(df)
    check_names(notes)
    source = read_notes(layout, notes, judge)
    noted = source.texts != ""
    counts = Counter(source.texts[noted])
    # The commonest come first, so that a proposal sees them. Row order changes no prompt.
    distinct = sorted(counts, key=lambda text: (-counts[text], zlib.crc32(text.encode())))
    of_failures = set(source.texts[~source.passing])
    single = [text for text in distinct if counts[text] == 1 and text in of_failures]
    kept_back = set(single[::4] if len(single) >= 12 else ())
    found = grouping.run(distinct, of_failures, kept_back, max_modes)

    answers = [found.get(text) for text in source.texts]
    other = np.array([own == set() for own in answers])
    faultless = other & source.passing
    used = np.array([answer is not None for answer in answers]) & ~faultless
    modes = sorted(grouping.modes, key=lambda m: -sum(m.name in (own or ()) for own in answers))
    groups = {m.name: np.array([m.name in (own or ()) for own in answers]) for m in modes}
    groups[OTHER] = other & used
    table = measures({name: mean_interval(rows[used]) for name, rows in groups.items()}, "mode")
    table.insert(3, "notes", [int(rows.sum()) for rows in groups.values()])
    covered = [bool(found[text]) for text in kept_back if text in found]
    assignments = pd.DataFrame(groups, layout.df.index, dtype="boolean")
    assignments.iloc[~used] = pd.NA

    total, first = plural(int(used.sum()), "note"), modes[0].name
    sentence = (
        f"{total} show {plural(len(modes), 'failure mode')}. The commonest is {first}, in "
        f"{span(table.loc[first], '.0%')} of the notes."
    )
    if covered:
        sentence += f" Of {len(covered):,} notes kept back from the proposal, {sum(covered):,} "
        sentence += "found a mode."
    noted &= ~faultless
    if count := int(faultless.sum()):
        grouping.notes.append(f"Left out: {plural(count, 'note')} in no mode, on rows that pass.")
    if failed := int((noted & ~used).sum()):
        grouping.notes.append(f"Left out: {plural(failed, 'note')} unassigned. {grouping.cause}")
    cost = writer.spent()
    return FailureModes(
        sentence=f"{sentence} For the rate among all rows, score them with `.rubric`.",
        title=f"The commonest failure in {total} is {first}",
        axis={"xlabel": "Share of notes", "limits": (0, 1), "percent": True},
        table=table,
        notes=(
            "The shares are of notes, not of rows, and a note may be in several modes.",
            *source.remarks,
            *grouping.notes,
            f"Grouped by {writer.judge.name}. {cost_note(cost)}",
        ),
        judge=source.judge,
        human=source.human,
        layout=layout,
        used=used,
        noted=notes,
        chart=bars("Notes by failure mode", groups),
        modes=modes,
        assignments=assignments.iloc[noted],
        coverage=mean_interval(covered) if covered else Interval.na("no note was kept back"),
        cost=cost,
        rubric=_rubric(modes, source.cases),
    )


def _rubric(modes: list[Mode], cases: set[str]) -> Rubric:
    record = {"rows": " ".join(sorted(cases))} if cases else None
    criteria = []
    for name, definition, _ in modes:
        title = name.replace("_", " ").capitalize()
        question = f"Is the response free of this failure? {title}: {definition}"
        criteria.append(Criterion(question, name=name, scale="binary", aligned=record))
    return Rubric(criteria, name="failure_modes", require="all")
