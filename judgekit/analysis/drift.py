"""`drift`: did the judge or the outputs move?"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from judgekit.analysis.result import Result, measures, repeatable
from judgekit.analysis.slices import analyse
from judgekit.arguments import NotEnoughData, require
from judgekit.frames.layout import Layout
from judgekit.frames.periods import read_periods
from judgekit.frames.pooling import describe_judge, read_judges
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.repeats import read_replies, repeated, with_copies
from judgekit.frames.scales import ScaleLike
from judgekit.frames.systems import require_one_direction, require_ordered
from judgekit.scale import PAIR
from judgekit.stats.drift_tests import judge_minus_people, moves
from judgekit.stats.intervals import Interval, fit_difference
from judgekit.stats.scores import Scores
from judgekit.wording import plural

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FINDINGS = {
    "both moved": "The judge and the outputs both moved",
    "judge moved": "The judge moved",
    "outputs moved": "The outputs moved",
    "judge changed": "The judge or its rubric was changed",
    "scores moved": "The scores moved",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Drift(Result):
    """A row for each period, with the judge's mean and what was found there.

    `verdict` is "judge moved", "outputs moved", "both moved", "judge changed" (its spec did),
    "scores moved" (the cause is unknown) or "cannot tell".
    """

    question = "Did the judge or the outputs move?"

    over: Hashable
    humans: pd.DataFrame | None  # people's mean in each period
    gaps: pd.DataFrame | None  # judge minus people

    @property
    def findings(self) -> dict[Hashable, str]:
        """The periods that differ from the first, and how."""
        return {period: found for period, found in self.table["finding"].items() if found}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each period's mean with its interval, and mark the periods that moved."""
        from judgekit.display.plots.drift import drift

        return drift(self.table, self.humans, title=self.title, over=self.over, ax=ax, **self.axis)


@repeatable
def drift(
    df: pd.DataFrame,
    judge: str | None = None,
    *,
    over: Hashable,
    human: Any = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    by: Any = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Drift:
    """Did the judge or the outputs move? Each period is tested against the first.

    >>> df = pd.DataFrame({"week": [1] * 50 + [2] * 50, "score": [1] * 70 + [0] * 30})
    >>> drift(df, over="week").verdict
    'scores moved'

    Scores alone cannot say what moved; people's labels can.

    Parameters
    ----------
    over
        The column of periods: dates, numbers or names. Time stamps are grouped into hours, days,
        weeks or longer.
    human
        People's labels: on a sample of each period, or on fixed rows that are judged again in
        each period with cache="refresh".
    scale, threshold, by, cluster, weights
        As in `agreement`.
    """
    reader = Reader(scale, threshold, cluster, weights, mixed=True)
    function = partial(_drift, over=over)
    return analyse(function, Layout(df), judge, human, reader, by, headline="Drift")


def _drift(ratings: Ratings, level: float, over: Hashable) -> Drift:
    if ratings.scale == PAIR:
        require_one_direction(ratings.verdicts)
    else:
        require_ordered(ratings.scale, ratings.verdicts.column)
    period, periods, notes = read_periods(ratings.layout, over)
    labels = bool(ratings.humans)
    scores = with_copies(ratings).scores()
    dated = scores.judged & (period >= 0)
    if labels:
        require(dated & scores.labelled, "a period, a verdict and a label")
    if len(np.unique(period[dated])) < 2:
        raise NotEnoughData(f"Drift needs verdicts in at least two periods of {over!r}.")
    replies = read_replies(ratings.verdicts, dated)
    cached = repeated(replies, period)
    # Texts that recur belong to every period's mean, but a period of nothing else shows nothing.
    used = dated & np.isin(period, period[dated & ~cached])
    if cached.any():
        notes.append(
            f"{plural(int(cached.sum()), 'cached repeat')} of an earlier period's verdict cannot "
            "show drift: a test leaves out the replies that its two periods share. "
            'Judge fixed rows with cache="refresh".'
        )

    ways, way_of = _ways(ratings)
    rows = [np.flatnonzero(used & (period == i)) for i in range(len(periods))]
    judges = [sorted(set(np.unique(way_of[own])) - {-1}) for own in rows]
    first = next((i for i, own in enumerate(rows) if len(own) and len(judges[i]) < 2), 0)
    changed = np.array([len({*own, *judges[first]}) > 1 for own in judges])
    for i in np.flatnonzero(changed):
        if i == 0 or judges[i] != judges[i - 1]:
            found = " ".join(ways[k] for k in judges[i])
            notes.append(f"Changed in {periods[i]}, and not tested: {found}")

    parts = [scores[own] for own in rows]
    pairs = {
        i: _apart(parts[first], parts[i], replies[rows[first]], replies[own])
        for i, own in enumerate(rows)
        if i != first
    }
    p_values, moved = moves(pairs, changed, 1 - level)
    stale = [periods[i] for i, own in enumerate(rows) if _all_cached(own, scores, cached)]
    findings = [_finding(own, flag) for own, flag in zip(moved, changed, strict=True)]
    tables = {}
    for series, p in p_values.items():
        figures = {key: _figure(parts[i], series, level) for i, key in enumerate(periods)}
        mixed = [key for i, key in enumerate(periods) if len(judges[i]) > 1 and series != "human"]
        figures |= dict.fromkeys(mixed, Interval.na("the period mixes judges or rubrics"))
        if series == "gap":
            figures |= dict.fromkeys(stale, Interval.na("these verdicts came from the cache"))
        counts = [int((own.judged if series == "judge" else own.labelled).sum()) for own in parts]
        tables[series] = measures(figures, str(over)).assign(rows=counts, p=p)

    if ratings.alone:  # what moves people's labels is the outputs
        findings = ["outputs moved" if found else "" for found in findings]
    verdict, title, sentence = _summary(findings, periods, labels)
    given = [~np.isnan(own) for own in ratings.raters.values()]
    raters = [{k for k, own in enumerate(given) if own[at].any()} for at in rows]
    if any(
        found and own and not own & raters[first]
        for found, own in zip(findings, raters, strict=True)
    ):
        sentence += (
            f" But other people labelled there than in {periods[first]}, and they may differ."
        )
    if any(np.isfinite(p).any() for p in p_values.values()):
        notes.append(f"p is for the test against {periods[first]}, with Holm's correction.")
    elif not changed.any():
        title = "Drift could not be tested"
        cause = "later verdicts came from the cache" if cached.any() else "there are too few rows"
        sentence = f"{title}: {cause}."
    percent = scores.scale.binary or ratings.scale == PAIR
    what = "Win rate of b" if ratings.scale == PAIR else "Pass rate" if percent else "Mean score"
    who = ways[judges[first][0]] if judges[first] else describe_judge(None)
    return Drift.of(
        replace(ratings, notes=(who, *ratings.notes[1:])),
        sentence=sentence,
        title=title,
        table=tables["judge"].assign(finding=findings),
        humans=tables.get("human"),
        gaps=tables.get("gap"),
        folded={"People's mean": tables.get("human"), "Judge minus people": tables.get("gap")},
        over=over,
        verdict=verdict,
        notes=notes,
        axis={"xlabel": what, "limits": scores.ends, "percent": percent},
        used=used,
    )


def _apart(
    first: Scores, later: Scores, first_replies: np.ndarray, later_replies: np.ndarray
) -> tuple[Scores, Scores]:
    """Two periods without the replies that both have; if there are any, with the others once."""
    shared = np.intersect1d(first_replies[first_replies >= 0], later_replies)
    if not len(shared):
        return first, later

    def rest(scores: Scores, replies: np.ndarray) -> Scores:
        # What is left is chosen reply by reply, so copies would feign more evidence than there is.
        order = np.argsort(~scores.labelled, kind="stable")
        copy = (replies[order] >= 0) & pd.Index(replies[order]).duplicated()
        return scores[order[~copy & ~np.isin(replies[order], shared)]]

    return rest(first, first_replies), rest(later, later_replies)


def _all_cached(rows: np.ndarray, scores: Scores, cached: np.ndarray) -> bool:
    """Whether these rows have labels, but only on verdicts that an earlier period has."""
    labelled = rows[scores[rows].labelled]
    return len(labelled) > 0 and bool(cached[labelled].all())


def _ways(ratings: Ratings) -> tuple[list[str], np.ndarray]:
    """Each way of judging, in words, and each row's position among them; -1 if unknown."""
    specs, judge_of = read_judges(ratings.verdicts)
    marks = np.nan_to_num(ratings.marks, nan=-1)
    known = (judge_of >= 0) & ratings.judged
    way_of = np.full(len(known), -1)
    if not known.any():  # pandas 2.2 cannot factorize an empty MultiIndex
        return [], way_of
    way_of[known], ways = pd.MultiIndex.from_arrays([judge_of[known], marks[known]]).factorize()
    words = [
        describe_judge(specs[judge]) + (f" Threshold {mark:g}." if mark >= 0 else "")
        for judge, mark in ways
    ]
    return words, way_of


def _figure(scores: Scores, series: str, level: float) -> Interval:
    if series != "gap":
        return (scores.judge_only() if series == "judge" else scores.human_only()).mean()(level)
    kept = judge_minus_people(scores)[scores.labelled]
    return fit_difference(kept.judge, kept.design(), scores.step).interval(level)


def _finding(moved: set[str], changed: bool) -> str:
    if "human" in moved:
        return "both moved" if changed or "gap" in moved else "outputs moved"
    if changed:
        return "judge changed"
    return "judge moved" if "gap" in moved else "scores moved" if moved else ""


def _summary(findings: list[str], periods: list, labels: bool) -> tuple[str, str, str]:
    """The verdict, the plot's title and the sentence."""
    kinds, sentences = set(filter(None, findings)), []
    if not kinds:
        title = f"No drift found in {len(periods)} periods"
        return "cannot tell", title, f"{title}. A move within the intervals is still possible."
    for kind in filter(None, dict.fromkeys(findings)):
        where = [str(key) for key, found in zip(periods, findings, strict=True) if found == kind]
        more = f" and {len(where) - 3} more periods" if len(where) > 4 else ""
        sentences.append(f"{_FINDINGS[kind]} in {', '.join(where[: 3 if more else 4])}{more}.")
    if "scores moved" in kinds:
        sentences.append("More labels" if labels else "People's labels")
        sentences.append("would say whether the judge or the outputs did.")
    if "outputs moved" in kinds and kinds & {"judge moved", "judge changed"}:
        kinds.add("both moved")
    verdict = next(kind for kind in _FINDINGS if kind in kinds)
    return verdict, _FINDINGS[verdict], " ".join(sentences)
