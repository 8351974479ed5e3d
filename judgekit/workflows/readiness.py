"""`readiness`: can this judge go into production? Ten checks on the evidence in a frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from judgekit.analysis.reading import default_judge, read
from judgekit.analysis.result import Result
from judgekit.analysis.values import ScaleLike, names, shared_scale
from judgekit.criteria.rubric import Criteria, as_rubric
from judgekit.workflows.checklist import ITEMS, MET, NOT_CHECKED, NOT_MET, Evidence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKS = {MET: ("✓", "#009E73"), NOT_MET: ("✗", "#D55E00"), NOT_CHECKED: ("?", "#8A9098")}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Readiness(Result):
    """A checklist. `verdict` is "ready", "not ready", or "cannot tell" if any is unchecked."""

    question: ClassVar[str] = "Is this judge ready for production?"

    def to_frame(self) -> pd.DataFrame:
        """A row per item, with its `status`, its `evidence` and the `next_step`."""
        return self.table.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the items and their marks, for a slide."""
        from judgekit.plots import style

        ax = style.axes(ax, (5.6, 3.8))
        for row, (item, status) in enumerate(self.table["status"].items()):
            mark, colour = _MARKS[status]
            ax.text(0, row, mark, color=colour, fontweight="bold", va="center")
            ax.text(0.05, row, item, color=style.INK, fontsize=9.5, va="center")
            ax.text(1, row, status, color=style.MUTED, fontsize=9, va="center", ha="right")
        ax.set_ylim(len(self.table) - 0.5, -0.5)
        ax.set_axis_off()
        return style.finish(ax, self.sentence)

    def to_html(self, *, plot: bool = False) -> str:
        style = "<style>.jk-list .jk-result :is(td,th){text-align:left;vertical-align:top}</style>"
        return f"<div class='jk-list'>{style}{super().to_html(plot=plot)}</div>"

    def _summary(self) -> pd.DataFrame:
        marked = [f"{_MARKS[status][0]} {status}" for status in self.table["status"]]
        unbroken = [text.replace(" ", "\N{NO-BREAK SPACE}") for text in marked]
        return self.table.assign(status=unbroken).rename(columns={"next_step": "next step"})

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
    scale
        The whole scale, such as "1-5", for a column that judgekit did not make.
    """
    judge = default_judge(df, judge)
    if human is None and "human" in df.columns:
        human = "human"
    scale = shared_scale(df, [judge, *names(human)], scale)
    ratings = read(df, judge, human, scale=scale, mixed=True)
    rubric = None if criteria is None else as_rubric(criteria)
    evidence = Evidence(df, judge, human, ratings, rubric, author)
    table = pd.DataFrame(
        [check(evidence) for check in ITEMS.values()], index=pd.Index(ITEMS, name="item")
    )
    table.loc[table["status"] == MET, "next_step"] = ""
    met, unmet, unchecked = (int((table["status"] == status).sum()) for status in _MARKS)
    verdict = "not ready" if unmet else "cannot tell" if unchecked else "ready"
    judged = ~np.isnan(ratings.judge)
    return Readiness(
        sentence=f"{verdict.capitalize()}: {met} of {len(table)} items met"
        + f", {unmet} not met" * bool(unmet)
        + f", {unchecked} not checked" * bool(unchecked)
        + ".",
        table=table,
        verdict=verdict,
        notes=("No frame can show this: a judge should be at least as capable as the author.",),
        n=int(judged.sum()),
        n_missing=int((~judged).sum()),
        judge=judge,
        human=human,
        frame=df,
        used=judged,
    )
