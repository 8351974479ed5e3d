"""The analyses of one judged column on which `readiness` and the report both rest."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.agreement import agreement
from judgekit.analysis.agreement.one_judge import BARS
from judgekit.analysis.position_bias import position_bias
from judgekit.analysis.result import Result, rough, times_more
from judgekit.analysis.verbosity_bias import verbosity_bias
from judgekit.frames.ratings import Ratings
from judgekit.frames.representative import second_looks, skewed
from judgekit.stats.intervals import Interval
from judgekit.wording import quote

AGREEMENT, ORDER, LENGTH = "Agreement with people", "Position bias", "Length bias"
MIN_LABELS = 100
MOST_TIMES = 4  # nobody is asked for more than this many times the labels that they have
_IMPROVE = "Read where it differs from people, reword its question, and retest."
_STEPS = {  # by the judge's standing
    "good": "Use the judge. Have people label a fresh sample now and then.",
    "acceptable": "Use it to follow trends. Have people decide single rows.",
    "not good": f"Improve the judge before you label more. {_IMPROVE}",
    "poor": _IMPROVE,
    "raters": "Have the raters settle what a good answer is, and label again.",
    "skewed": f"Have people label about {MIN_LABELS} rows, drawn at random from all the rows.",
}


class Assessment:
    """Each analysis is run on first use. One that cannot be had is None, and `missing` says why."""

    def __init__(self, data: Ratings, scale: Any = None, cluster: Any = None) -> None:
        self.data, self.verdicts, self.cluster = data, data.verdicts, cluster
        self.missing: dict[str, str] = {}
        self.human = list(data.humans) if data.rated.any() or data.left_out else None
        self.options: dict[str, Any] = {"scale": scale, "threshold": data.threshold}

    def attempt(self, name: str, analysis: Callable[..., Result], *args: Any, **named: Any) -> Any:
        try:
            return analysis(
                self.data.frame, self.verdicts.column, *args, cluster=self.cluster, **named
            )
        except ValueError as error:
            self.missing.setdefault(name, str(error))
            return None

    @cached_property
    def agreement(self) -> Any:
        if not self.human and self.verdicts.unlabelled:
            lacking = quote(self.verdicts.unlabelled)
            self.missing[AGREEMENT] = f"People answered some criteria, but not {lacking}."
        elif not self.human:
            whole = " as a whole" * (len(self.verdicts.criteria) > 1 and not self.verdicts.part)
            self.missing[AGREEMENT] = f"No person has answered this question{whole} on these rows."
        elif flattering := second_looks(self.data):
            self.missing[AGREEMENT] = flattering
        else:
            return self.attempt(AGREEMENT, agreement, self.human, **self.options)
        return None

    @cached_property
    def order(self) -> Any:
        return self.attempt(ORDER, position_bias)

    @cached_property
    def length(self) -> Any:
        return self.attempt(LENGTH, verbosity_bias, self.human, **self.options)

    @cached_property
    def standing(self) -> str | None:
        """The verdict of `agreement`, or what can be said in spite of its "cannot tell"."""
        if not (agreed := self.agreement):
            return None
        if skewed(self.data):
            return "skewed"
        if agreed.raters_are_the_limit:
            return "raters"
        never_good = any(row.high < BARS[name][0] for name, row in self._deciding.iterrows())
        return "not good" if agreed.verdict == "cannot tell" and never_good else agreed.verdict

    @property
    def _deciding(self) -> pd.DataFrame:
        return self.agreement.table.loc[list(self.agreement.lead)].dropna(subset="grade")

    @property
    def next_step(self) -> str:
        """What to do about the judge's agreement with people."""
        if self.standing == "skewed" and self.data.partly_rated.any():
            return "Have people answer every criterion, or leave out one that may not apply."
        if self.standing:
            return _STEPS.get(self.standing) or self._more_labels()
        if lacking := self.verdicts.unlabelled:
            return f"Have people answer {quote(lacking)} too, or judge without it."
        if len(self.data.layout) <= MIN_LABELS:
            return "Have people label all the rows."
        return f"Have people label about {MIN_LABELS} rows, drawn at random."

    def _more_labels(self) -> str:
        """How many would show on which side of "acceptable" each deciding measure lies."""
        table, count = self._deciding, self.agreement.n
        undecided = table[(table.grade == "cannot tell") & table.low.notna()]
        times = max(
            (
                times_more(Interval(row.estimate, row.low, row.high), BARS[name][1])
                for name, row in undecided.iterrows()
            ),
            default=1,
        )
        wanted = max(count * min(max(times, 1.5), MOST_TIMES), MIN_LABELS)
        held = self.data.layout.held_out(self.data.humans)  # if any are, only those count
        more = (wanted - count) / (held.mean() or 1)
        sentences = [f"Have people label about {rough(more)} more rows, drawn at random."]
        if more > (self.data.judged & np.isnan(self.data.gaps)).sum():
            sentences.append("There are not that many left, so judge new rows first.")
        if times * count > wanted:
            sentences.append("The judge is so near the mark that even those may not settle it.")
        return " ".join(sentences)
