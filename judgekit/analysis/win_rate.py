"""`win_rate`: is the challenger better, by verdicts on pairs?"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.result import Result, decide, measures, repeatable, to_settle
from judgekit.analysis.slices import analyse
from judgekit.arguments import check_names, names, require
from judgekit.frames.layout import Layout
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.representative import TO_CORRECT, corrected_with, require_random, unused_labels
from judgekit.frames.spec import FLIPPED
from judgekit.frames.systems import side_names
from judgekit.frames.texts import read_lengths
from judgekit.frames.values import map_distinct, read_values
from judgekit.scale import PAIR, WINNERS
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
    flips: int  # the ties in which the two orders disagreed


@repeatable
def win_rate(
    df: pd.DataFrame,
    judge: str | None = None,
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
        The column of "a", "b" and "tie"; by default "winner", or the only one of pairs.
    human
        People's verdicts on a random sample of the rows. They correct the rate, as in `estimate`.
    length_controlled
        Give the rate at equal length, with the `raw` rate beside it. This also removes any real
        merit that comes with length, and is NA where `b` is nearly always longer or shorter.
    text
        For `length_controlled`, the columns of a's and b's texts; by default those judged.
    by, cluster, weights
        As in `agreement`.
    """
    check_names(text)
    if names(human) and length_controlled:
        raise ValueError(
            "Pass human= or length_controlled=True, not both: people's labels already correct "
            "whatever the judge makes of length."
        )
    verdicts = Layout(df).verdicts(judge, "pairwise")
    if any(scale != PAIR for scale in verdicts.scales):
        raise ValueError(
            f"Column {verdicts.column!r} holds scores, not verdicts on pairs. Use `compare`."
        )

    def function(data: Ratings, level: float) -> WinRate:
        extra = read_lengths(data.verdicts, text, pair=True) if length_controlled else None
        return _win_rate(data, level, extra)

    reader = Reader(PAIR, None, cluster, weights)
    return analyse(function, verdicts.layout, verdicts.column, human, reader, by)


def _win_rate(data: Ratings, level: float, extra_length: np.ndarray | None) -> WinRate:
    (a, b), scores, corrected = side_names(data.verdicts), data.scores(), bool(data.humans)
    require(data.judged, "a verdict")
    notes = require_random(data) if corrected else []
    if extra_length is not None and (blank := int(np.isnan(extra_length[data.judged]).sum())):
        raise ValueError(f"A text is NA in {plural(blank, 'judged row')}. Drop or fill them.")

    def rate(scores: Scores) -> Interval:
        if extra_length is None:
            return scores.mean()(level)
        kept, length = scores[scores.judged], np.nan_to_num(extra_length[scores.judged])
        return length_controlled_rate(kept.judge, length, kept.design(level))

    figures = {"win_rate": rate(scores)}
    n, n_labels = int(data.judged.sum()), int(data.both.sum())
    if corrected:
        figures |= scores.beside(level)
        notes.insert(0, corrected_with(data))
    elif extra_length is not None:
        figures["raw"] = scores.mean()(level)
    figure, failed = figures["win_rate"], int(scores.failed.sum())
    verdict, doubt = decide(figure, 0.5, failed, lambda side: rate(scores.failing_at(side < 0)))
    losses, ties, wins = (int((scores.judge == points).sum()) for points in (0, 0.5, 1))
    flips = count_flips(data)

    title = f"{b} is {verdict} than {a}"
    if verdict == "cannot tell":
        title = f"Cannot tell whether {b} is better than {a}"
        size = (n_labels, "label") if corrected else (n, "row")
        doubt = doubt or (to_settle(figure, 0.5, *size) if figure.defined else "")
    whose = "" if extra_length is None else "at equal length, "
    own = "the labels give it" if data.alone else "the judge gives it"
    whose += "people would give it" if corrected else own
    found = f"{whose} a win rate of {span(figure, '.1%')}"
    finding = f"{title}: {found if figure.defined else figure.reason}."
    if 2 * flips > n:
        flipped = f"The judge's verdict flipped with the order on {flips:,} of {plural(n, 'row')}"
        ties_say = "Those count as ties, but are no evidence that the two are equal."
        finding = f"{flipped}. {ties_say} {finding}"
        doubt = doubt if corrected else "Try another judge."
        title = flipped if verdict == "cannot tell" else title
    source = "labels" if data.alone else "judge"
    tally = f"By the {source}, b won {wins:,}, tied {ties:,} and lost {losses:,}."
    if flips:
        tally += f" Order flips make up {flips:,} of the ties."
    unused = unused_labels(data) if extra_length is None else ""
    return WinRate.of(
        data,
        sentence=f"{finding} {doubt}".strip(),
        assumes=unused,
        title=title,
        table=measures(figures),
        verdict=verdict,
        notes=(tally, *notes, unused and TO_CORRECT),
        wins=wins,
        ties=ties,
        losses=losses,
        flips=flips,
        axis={"xlabel": f"Win rate of {b}; a tie is half", "limits": (0, 1), "percent": True},
        beside=tuple(figures)[1:],
        used=data.judged,
    )


def count_flips(data: Ratings) -> int:
    """How many ties are no verdict of the judge's, but a disagreement between its two orders."""
    ab, ba = (data.verdicts.derived(order) for order in ("ab", "ba"))
    if ab and ba:
        apart = np.abs(read_values(ab.cells, PAIR) - read_values(ba.cells, PAIR)) > 0
    elif reason := data.verdicts.companion("reason"):  # an ensemble's member has only that
        reasons = data.layout.cells(reason)
        apart = map_distinct(reasons, lambda text: str(text).startswith(FLIPPED), False, bool)
    else:
        return 0
    return int((apart & (data.judge == WINNERS.index("tie"))).sum())
