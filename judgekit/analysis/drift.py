"""`drift`: did the judge or the outputs move?"""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from judgekit.analysis.decision import Decision
from judgekit.analysis.intervals import Interval, difference_interval, holm
from judgekit.analysis.periods import read_periods
from judgekit.analysis.reading import Ratings, default_judge, describe_judge, read, require
from judgekit.analysis.result import NotEnoughData, measures, plural
from judgekit.analysis.scores import Scores
from judgekit.analysis.shifts import shift
from judgekit.analysis.slices import by_slices
from judgekit.analysis.systems import ordered, read_items
from judgekit.analysis.values import ScaleLike, distinct, names, shared_scale
from judgekit.columns import Judged, Spec, get_column, locate
from judgekit.criteria.scales import PAIR, Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FINDINGS = {
    "both moved": "The judge and the outputs both moved",
    "judge moved": "The judge moved, against people's labels",
    "outputs moved": "The outputs moved, by people's labels",
    "judge changed": "The judge or its rubric was changed",
    "scores moved": "The scores moved",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Drift(Decision):
    """A row for each period, with the judge's mean and what was found there.

    `verdict` is "judge moved", "outputs moved", "both moved", "judge changed" (its spec did),
    "scores moved" (the cause is unknown) or "cannot tell".
    """

    question: ClassVar[str] = "Did the judge or the outputs move?"

    over: Hashable
    humans: pd.DataFrame | None  # people's mean in each period
    gaps: pd.DataFrame | None  # judge minus people

    @property
    def findings(self) -> dict[Hashable, str]:
        """The periods that differ from the first, and how."""
        return {period: found for period, found in self.table["finding"].items() if found}

    def details(self) -> dict[str, pd.DataFrame]:
        tables = {"People's mean": self.humans, "Judge minus people": self.gaps}
        return {caption: table for caption, table in tables.items() if table is not None}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each period's mean with its interval, and mark the periods that moved."""
        from judgekit.plots.drift import drift

        return drift(self.table, self.humans, title=self.title, over=self.over, ax=ax, **self.axis)


def drift(
    df: pd.DataFrame,
    judge: str | None = None,
    *,
    over: Hashable,
    human: Any = None,
    scale: ScaleLike | None = None,
    by: Any = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Drift:
    """Did the judge or the outputs move? Each period is tested against the first.

    >>> df = pd.DataFrame({"week": [1] * 50 + [2] * 50, "score": [1] * 70 + [0] * 30})
    >>> drift(df, over="week").verdict
    'scores moved'

    Scores alone cannot say what moved. With labels, a shift in judge minus people is the judge's,
    and a shift in people's mean is the outputs'. Holm's correction covers one look at the whole
    series. A reply that came from the cache counts only in the period where it first appears.

    Parameters
    ----------
    over
        The column of periods: dates, numbers or names. Time stamps are grouped into hours, days,
        weeks or longer.
    human
        People's labels: on a sample of each period, or on fixed rows that are judged again in
        each period with cache="refresh".
    scale
        The whole scale, such as "1-5"; by default the spec's, else the range seen.
    by, cluster, weights
        Columns: slices to report apart; rows that are related; one over each row's chance of
        being drawn.
    """
    column = default_judge(df, judge)
    scale = shared_scale(df, [column, *names(human)], scale)

    def analyse(rows: pd.DataFrame, level: float) -> Drift:
        ratings = read(
            rows, column, human, scale=scale, cluster=cluster, weights=weights, mixed=True
        )
        if ratings.scale != PAIR:
            ordered(ratings.scale, column)
        return _drift(rows, locate(rows, column), human, over, ratings, level)

    return by_slices(df, by, analyse, "Drift")


def _drift(
    df: pd.DataFrame, judged: Judged, human: Any, over: Hashable, ratings: Ratings, level: float
) -> Drift:
    period, periods, notes = read_periods(df, over)
    labels = bool(names(human))
    scores = Scores.of(_with_copies(df, judged, ratings), labels=labels)
    dated = scores.judged & (period >= 0)
    require(
        dated & scores.labelled if labels else dated,
        "a period, a verdict" + " and a label" * labels,
    )
    if len(np.unique(period[dated])) < 2:
        raise NotEnoughData(f"Drift needs verdicts in two periods, and {over!r} has them in one.")
    cached = _cached(df, judged, period, dated)
    used = dated & ~cached
    if cached.any():
        notes.append(
            f"Left out: {plural(int(cached.sum()), 'cached repeat')} of an earlier period's "
            'verdict, which cannot show drift. Judge fixed rows with cache="refresh".'
        )

    specs, spec_of = _specs(df, judged)
    groups = pd.Series(period[used]).groupby(period[used]).indices
    positions = np.flatnonzero(used)
    rows = [positions[groups.get(i, [])] for i in range(len(periods))]
    judges = [set(np.unique(spec_of[own])) - {-1} for own in rows]
    parts = [scores[own] for own in rows]
    first = next((i for i, own in enumerate(rows) if len(own) and len(judges[i]) < 2), 0)
    changed = [len(own | judges[first]) > 1 for own in judges]
    for i in np.flatnonzero(changed):
        if i == 0 or judges[i] != judges[i - 1]:
            found = " ".join(describe_judge(specs[k]) for k in sorted(judges[i]))
            notes.append(f"Changed in {periods[i]}, and not tested: {found}")

    series = {"judge": [part.judge_only() for part in parts]}
    if labels:
        series |= {"human": [p.human_only() for p in parts], "gap": list(map(_gap, parts))}
    p_values = _tests(series, parts, first, changed)
    moved = {name: p < 1 - level for name, p in p_values.items()}
    findings = [
        _finding({name for name in moved if moved[name][i]}, changed[i]) for i in range(len(parts))
    ]

    tables = {}
    for name, own in series.items():
        figures = {
            key: "the period mixes judges or rubrics"
            if len(judges[i]) > 1 and name != "human"
            else _figure(own[i], name == "gap", scores.scale, level)
            for i, key in enumerate(periods)
        }
        counts = [int(part.judged.sum()) for part in own]
        tables[name] = measures(figures, str(over)).assign(rows=counts, p=p_values[name])
    if tested := any(np.isfinite(p).any() for p in p_values.values()):
        notes.append(f"p is for the test against {periods[first]}, with Holm's correction.")
    verdict, title, sentence = _summary(findings, periods, first, tested, labels, cached.any())
    percent = scores.scale.binary or ratings.scale == PAIR
    what = "Win rate of b" if ratings.scale == PAIR else "Pass rate" if percent else "Mean score"
    return Drift(
        sentence=sentence,
        title=title,
        table=tables["judge"].assign(finding=findings),
        humans=tables.get("human"),
        gaps=tables.get("gap"),
        over=over,
        verdict=verdict,
        notes=(
            describe_judge(specs[min(judges[first])] if judges[first] else None),
            *ratings.notes[1:],
            *notes,
        ),
        axis={"xlabel": what, "limits": scores.ends, "percent": percent},
        n=int(used.sum()),
        n_missing=int((~used).sum()),
        judge=judged.column,
        human=human,
        frame=df,
        used=used,
    )


def _tests(
    series: dict[str, list[Scores]], parts: list[Scores], first: int, changed: list[bool]
) -> dict[str, np.ndarray]:
    """Each series' p-values against the period `first`, corrected all together."""
    p = {name: np.full(len(parts), math.nan) for name in series}
    for name, own in series.items():
        for i in range(len(parts)):
            if i != first and (name == "human" or not changed[i]):
                p[name][i] = shift(own[first], own[i])
    if "gap" in p:
        # A steady but imperfect judge follows a move in the outputs only part of the way, which
        # widens the gap. So there, its verdicts must also differ for like labels.
        for i in np.flatnonzero((p["human"] < 0.05) & (p["gap"] < 0.05)):
            slope = _slope(parts[first], parts[i])
            like = shift(_gap(parts[first], slope), _gap(parts[i], slope))
            p["gap"][i] = np.fmax(p["gap"][i], like)
    return dict(zip(p, holm(np.concatenate(list(p.values()))).reshape(len(p), -1), strict=True))


def _gap(scores: Scores, slope: float = 1) -> Scores:
    people, span = scores.human_only(), scores.scale.high - scores.scale.low
    gap = (scores.judge - slope * people.judge).round(9)
    return replace(people, judge=gap, scale=Scale(-span, span))


def _slope(*periods: Scores) -> float:
    """How far the judge moves with each point of people's, within periods."""
    sums = np.zeros(2)
    for scores in periods:
        people = scores.human_only()[scores.labelled]
        centred = people.judge - np.average(people.judge, weights=people.weights)
        sums += (people.weights * centred) @ np.c_[scores.judge[scores.labelled], centred]
    return float(sums[0] / sums[1]) if sums[1] > 1e-9 else 1


def _figure(scores: Scores, gap: bool, scale: Scale, level: float) -> Interval:
    if not gap:
        return scores.mean()(level)
    kept, step = scores[scores.judged], (scale.high - scale.low) / 4 if scale.continuous else 1
    return difference_interval(
        kept.judge, step=step, weights=kept.weights, clusters=kept.clusters, level=level
    )


def _finding(moved: set[str], changed: bool) -> str:
    if "human" in moved:
        return "both moved" if changed or "gap" in moved else "outputs moved"
    if changed:
        return "judge changed"
    return "judge moved" if "gap" in moved else "scores moved" if moved else ""


def _summary(
    findings: list[str], periods: list, first: int, tested: bool, labels: bool, cached: bool
) -> tuple[str, str, str]:
    """The verdict, the plot's title and the sentence."""
    kinds = set(findings)
    if "outputs moved" in kinds and kinds & {"judge moved", "judge changed"}:
        kinds.add("both moved")
    verdict = next((kind for kind in _FINDINGS if kind in kinds), "cannot tell")
    if verdict == "cannot tell":
        if not tested:
            cause = "later verdicts came from the cache" if cached else "there are too few rows"
            return verdict, "Drift could not be tested", f"Drift could not be tested: {cause}."
        title = f"No drift found since {periods[first]}"
        return verdict, title, f"{title}. A move within the intervals is still possible."
    where = [period for period, found in zip(periods, findings, strict=True) if found]
    title = _FINDINGS[verdict]
    sentence = f"{title}: {len(where)} of {len(periods)} periods, the first being {where[0]}."
    if verdict == "scores moved":
        sentence += " More labels" if labels else " People's labels, passed as human=,"
        sentence += " would say whether the judge or the outputs did."
    return verdict, title, sentence


def _specs(df: pd.DataFrame, judged: Judged) -> tuple[list[Spec], np.ndarray]:
    """A spec for each judge and rubric, and each row's position among them; -1 if unknown."""
    specs = list({spec.identity: spec for spec in judged.specs}.values())
    if not specs:
        return [], np.full(len(df), -1)
    codes, texts = distinct(get_column(df, judged.companion("spec")))
    known = [spec.identity for spec in specs]
    ours = [str(text).startswith('{"kind":') and Spec.from_json(text) for text in texts]
    return specs, np.array([*(known.index(s.identity) if s else -1 for s in ours), -1])[codes]


def _same_texts(df: pd.DataFrame, judged: Judged, rows: np.ndarray, *more: Any) -> np.ndarray:
    """For the marked rows, a number shared by those that showed the judge the same texts."""
    roles = judged.spec.roles.values() if judged.spec else ("input", "output")
    columns = [name for name in dict.fromkeys([*roles, *more]) if name in df.columns]
    if not columns:
        return np.arange(rows.sum())
    table = df[columns].iloc[rows]
    codes = pd.DataFrame({i: read_items(table, name) for i, name in enumerate(columns)})
    return read_items(codes, list(codes))


def _cached(df: pd.DataFrame, judged: Judged, period: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rows whose verdict was made at the same moment, on the same texts, as an earlier period's."""
    repeats, made = np.zeros(len(df), bool), judged.companion("time")
    if made is None:
        return repeats
    moment = pd.factorize(get_column(df, made))[0]
    by_moment = pd.Series(np.where(rows, period, np.nan)).groupby(moment)
    rows = (
        rows & (moment >= 0) & (by_moment.transform("min") < by_moment.transform("max")).to_numpy()
    )
    same = _same_texts(df, judged, rows, made, judged.column)
    repeats[rows] = period[rows] > pd.Series(period[rows]).groupby(same).transform("min")
    return repeats


def _with_copies(df: pd.DataFrame, judged: Judged, ratings: Ratings) -> Ratings:
    """Let a label count for each copy of its row: fixed rows recur in every period."""
    rated = ~np.isnan(ratings.human)
    if (rated == ratings.labelled).all():
        return ratings
    own = np.where(ratings.labelled, 1 if ratings.weights is None else ratings.weights, np.nan)
    own[rated] = pd.Series(own[rated]).groupby(_same_texts(df, judged, rated)).transform("max")
    return replace(ratings, labelled=~np.isnan(own), weights=own)
