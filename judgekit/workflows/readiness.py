"""`readiness`: can this judge go into production? Ten checks on the evidence in a frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from judgekit.analysis.result import Result
from judgekit.arguments import check_names, names
from judgekit.criteria.rubric import Criteria
from judgekit.frames.layout import Layout
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike
from judgekit.workflows.assessment import Assessment
from judgekit.workflows.checklist import MET, NOT_CHECKED, NOT_MET, findings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKS = {MET: "✓", NOT_MET: "✗", NOT_CHECKED: "?"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Readiness(Result):
    """A checklist. `verdict` is "ready", "not ready", or "cannot tell" if any is unchecked."""

    question = "Is this judge ready for production?"
    prose = True

    def to_frame(self) -> pd.DataFrame:
        """A row per item, with its `status`, its `evidence` and the `next_step`."""
        return self.table.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the items and their marks, for a slide."""
        from judgekit.display.plots.checklist import checklist

        return checklist(self.table["status"], _MARKS, self.title, ax=ax)

    def to_html(self, *, plot: bool = False) -> str:
        return super().to_html(plot=plot)

    def _summaries(self) -> list[pd.DataFrame]:
        marked = [f"{_MARKS[status]} {status}" for status in self.table["status"]]
        unbroken = [text.replace(" ", "\N{NO-BREAK SPACE}") for text in marked]
        return [self.table.assign(status=unbroken).rename(columns={"next_step": "next step"})]

    def __repr__(self) -> str:
        lines = [self.sentence, ""]
        for item, status, evidence, step in self.table.itertuples(name=None):
            lines += [f"{status:12} {item}: {evidence}", *([f"{'':12} Next: {step}"] * bool(step))]
        return "\n".join([*lines, "", *self._footnotes()])


def readiness(
    df: pd.DataFrame,
    judge: str | None = None,
    human: Any = None,
    *,
    author: str | None = None,
    criteria: Criteria | None = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
) -> Readiness:
    """Is this judge ready for production? Ten items, each "met", "not met" or "not checked".

    >>> readiness(pd.DataFrame({"score": [1, 0], "human": [1, 0]})).verdict
    'not ready'

    Nothing is sent to a model, and no item is met without evidence. Pass a frame that has been
    through `with_labels` and `triage` to have all ten checked.

    Parameters
    ----------
    human
        The column of labels; by default "human", if there is one.
    author
        The model that wrote the outputs, or a column of such names; by default "author".
    criteria
        The rubric, if the cache does not hold it.
    scale, threshold
        As in `agreement`.
    """
    check_names(author)
    layout = Layout(df)
    humans = names(human) or layout.labels_for(layout.verdicts(judge))
    ratings = Reader(scale, threshold, mixed=True).read(layout, judge, humans)
    found = findings(Assessment(ratings, ratings.scales), criteria, author)
    table = pd.DataFrame(found.values(), index=pd.Index(found, name="item"))
    table.loc[table["status"] == MET, "next_step"] = ""
    met, unmet, unchecked = (int((table["status"] == status).sum()) for status in _MARKS)
    verdict = "not ready" if unmet else "cannot tell" if unchecked else "ready"
    title = f"{verdict.capitalize()}: {met} of {len(table)} items met"
    title += f", {unmet} not met" if unmet else ""
    title += f", {unchecked} not checked" if unchecked else ""
    return Readiness.of(
        replace(ratings, notes=()),
        sentence=f"{title}.",
        title=title,
        table=table,
        verdict=verdict,
        notes=("No frame can show this: a judge should be at least as capable as the author.",),
        used=ratings.judged,
    )
