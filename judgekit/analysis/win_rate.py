"""`win_rate`: is the challenger better, by verdicts on pairs?"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.reading.arguments import names, require
from judgekit.analysis.reading.ratings import read
from judgekit.analysis.reading.representative import require_random
from judgekit.analysis.reading.texts import read_lengths
from judgekit.analysis.results.result import Result, measures
from judgekit.analysis.results.slices import by_slices
from judgekit.analysis.results.verdicts import decide, to_settle
from judgekit.frames.spec import Judged, locate
from judgekit.scale import PAIR
from judgekit.stats.intervals import Interval
from judgekit.stats.logistic import length_controlled_rate
from judgekit.stats.scores import Scores
from judgekit.wording import plural, span


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WinRate(Result):
    """How often `b` beats `a`. `verdict` is "better", "worse" or "cannot tell"."""

    question = "Is b better than a?"
    reference = 0.5

    wins: int
    ties: int
    losses: int


def win_rate(
    df: pd.DataFrame,
    judge: str = "winner",
    human: Any = None,
    length_controlled: bool = False,
    *,
    text: Sequence[str] | None = None,
    by: Any = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> WinRate:
    """Is `b` better than `a`? Its share of wins, a tie counting half.

    >>> win_rate(pd.DataFrame({"winner": ["b"] * 50 + ["tie"] * 20 + ["a"] * 30})).verdict
    'better'

    "better" and "worse" need an interval that excludes 50%, even with every failed row counted
    for the other side. The measure `win_rate` is always the one that the verdict rests on.

    Parameters
    ----------
    judge
        The column of "a", "b" and "tie".
    human
        People's verdicts on a random sample of the rows. They correct the rate, as in `estimate`.
    length_controlled
        Give the rate at equal length, with the `raw` rate beside it. This also removes any real
        merit that comes with length, and is NA where `b` is nearly always longer or shorter.
    text
        For `length_controlled`, the columns of a's and b's texts; by default those judged.
    by, cluster, weights
        Columns: slices to report apart; rows that are related, such as repeats of one prompt;
        one over each row's chance of being drawn.
    """
    corrected = bool(names(human))
    if corrected and length_controlled:
        raise ValueError(
            "Pass human= or length_controlled=True, not both: people's labels already correct "
            "whatever the judge makes of length."
        )
    declared = locate(df, judge).scale
    if declared is not None and declared != PAIR.spec:
        raise ValueError(f"Column {judge!r} holds scores, not verdicts on pairs. Use `compare`.")

    def analyse(rows: pd.DataFrame, level: float) -> WinRate:
        ratings = read(rows, judge, human, scale=PAIR, cluster=cluster, weights=weights)
        a, b = _sides(locate(rows, judge))
        scores = ratings.scores(labels=corrected)
        require(scores.judged, "a verdict")
        notes = [*ratings.notes, *(require_random(rows, judge, ratings) if corrected else ())]
        extra = read_lengths(rows, judge, text, pair=True) if length_controlled else None
        if extra is not None and (blank := int(np.isnan(extra[scores.judged]).sum())):
            raise ValueError(f"A text is NA in {plural(blank, 'judged row')}. Drop or fill them.")

        def rate(scores: Scores) -> Interval:
            if extra is None:
                return scores.mean()(level)
            kept, length = scores[scores.judged], np.nan_to_num(extra[scores.judged])
            return length_controlled_rate(kept.judge, length, kept.weights, kept.clusters, level)

        figures = {"win_rate": rate(scores)}
        n, n_labels = int(scores.judged.sum()), int(scores.labelled.sum())
        if corrected:
            figures["judge_only"] = scores.judge_only().mean()(level)
            figures["human_only"] = scores.human_only().mean()(level)
            notes.insert(0, f"Corrected with {plural(n_labels, 'label')}.")
        elif length_controlled:
            figures["raw"] = scores.mean()(level)
        figure, failed = figures["win_rate"], int(scores.failed.sum())
        verdict, doubt = decide(
            figure, 0.5, failed, lambda side: rate(scores.failing_at(float(side < 0)))
        )

        title = f"{b} is {verdict} than {a}"
        if verdict == "cannot tell":
            title = f"Cannot tell whether {b} is better than {a}"
            size = (n_labels, "label") if corrected else (n, "row")
            doubt = doubt or (to_settle(figure, 0.5, *size) if figure.defined else "")
        whose = "at equal length, " if length_controlled else ""
        whose += "people would give it" if corrected else "the judge gives it"
        found = f"{whose} a win rate of {span(figure, '.1%')}"
        losses, ties, wins = (int((scores.judge == points).sum()) for points in (0, 0.5, 1))
        return WinRate(
            sentence=f"{title}: {found if figure.defined else figure.reason}. {doubt}".strip(),
            title=title,
            table=measures(figures),
            verdict=verdict,
            notes=(f"By the judge, b won {wins:,}, tied {ties:,} and lost {losses:,}.", *notes),
            wins=wins,
            ties=ties,
            losses=losses,
            axis={"xlabel": f"Win rate of {b}; a tie is half", "limits": (0, 1), "percent": True},
            beside=tuple(figures)[1:],
            judge=judge,
            human=human,
            frame=rows,
            used=scores.judged,
        )

    return by_slices(df, by, analyse)


def _sides(judged: Judged) -> tuple[str, str]:
    """What to call a and b. A concat may hold runs on different columns."""
    a, b = ({spec.roles.get(side, side) for spec in judged.specs} or {side} for side in "ab")
    if swapped := (a & b if len(a | b) > 1 else set()):
        raise ValueError(
            f"Column {judged.column!r} has {min(swapped)!r} as a in some rows and as b in others, "
            f"so wins would cancel out. Separate the runs with by={judged.companion('spec')!r}."
        )
    return " or ".join(sorted(a)), " or ".join(sorted(b))
