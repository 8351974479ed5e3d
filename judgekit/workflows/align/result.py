"""What `align` returns, and the difference between its two rubrics."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

import pandas as pd

from judgekit.analysis.result import Result
from judgekit.cells import cell_text
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Rubric
from judgekit.display.html import render
from judgekit.frames.spec import ANSWERS
from judgekit.workflows.align.rules import rules_of
from judgekit.workflows.writing import clipped


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Alignment(Result):
    """A rewritten rubric, and how it did on held-out rows."""

    question = "Does a rewritten rubric agree better with people?"
    reference = 0

    rubric: Rubric  # the one to judge with: `candidate`, unless that did worse than `original`
    original: Rubric
    candidate: Rubric  # the one that was tested; `original` if no rewrite won on the tuning rows
    suspect_labels: pd.DataFrame  # tuning rows on which every rubric was far from the label
    fixed: int = 0  # held-out rows
    broken: int = 0
    cost: float | None = None  # the USD that this call spent; None if a price is unknown

    @property
    def rules(self) -> list[str]:
        """The steps of `candidate` that a writer wrote."""
        return [rule for criterion in self.candidate.criteria for rule in rules_of(criterion)]

    @property
    def diff(self) -> str:
        """The criteria that changed, with + before what is new and - before what is gone."""
        lines = []
        for criterion, changes in self._changes():
            lines += [criterion.description, *(f"{sign} {text}" for sign, text in changes)]
        return "\n".join(lines)

    def __repr__(self) -> str:
        lines = (textwrap.fill(line, 100, subsequent_indent="  ") for line in self.diff.split("\n"))
        return "\n".join([super().__repr__(), "", *lines]).rstrip()

    def _changes(self) -> list[tuple[Criterion, list[tuple[str, str]]]]:
        found = []
        for before, after in zip(self.original.criteria, self.candidate.criteria, strict=True):
            old, new = (_lines(each, quotes=self.quotes) for each in (before, after))
            gone = [("-", line) for line in old if line not in new]
            if old != new:
                found.append((after, gone + [(" " if n in old else "+", n) for n in new]))
        return found

    def _section(self) -> str:
        return render("rubric_diff.html", criteria=self._changes())

    def _footnotes(self) -> list[str]:
        return list(self.notes)  # they and the sentence count the rows on each side


def _lines(criterion: Criterion, *, quotes: bool) -> list[str]:
    """Its steps and examples, a line each."""
    lines = list(criterion.steps)
    for example in criterion.examples if quotes else ():
        texts = [cell_text(example[role]) or "" for role in ("input", *ANSWERS) if role in example]
        case = " → ".join(clipped(" ".join(text.split()), 120) for text in texts)
        verdict = example["winner" if "winner" in example else "score"]
        said = verdict if isinstance(verdict, str) else criterion.scale.text(verdict)
        lines.append(f"Example, {said}: {case}")
    return lines
