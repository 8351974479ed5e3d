"""Does the judge agree with people?"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from judgekit.analysis.best_judge import best_judge
from judgekit.analysis.ceiling import ceiling
from judgekit.analysis.confidence import Confidence, assess
from judgekit.analysis.reading.arguments import default_judge, names, require
from judgekit.analysis.reading.ratings import Ratings, read
from judgekit.analysis.reading.scale import ScaleLike, shared_scale
from judgekit.analysis.reading.texts import without_examples
from judgekit.analysis.reading.values import read_confidence
from judgekit.analysis.results.result import Result, measures
from judgekit.analysis.results.slices import by_slices
from judgekit.frames.spec import locate
from judgekit.scale import UNIT
from judgekit.stats.bootstrap import Design
from judgekit.stats.intervals import Interval
from judgekit.stats.matching import Grid, match
from judgekit.wording import span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What an interval's lower end must reach to be good, and to be acceptable.
BARS = {
    "spearman": (0.75, 0.60),
    "pearson": (0.70, 0.70),
    "kappa": (0.70, 0.50),
    "kappa_quadratic": (0.70, 0.50),
    "within_1": (0.85, 0.75),
}
GRADES = ("poor", "cannot tell", "acceptable", "good")  # weakest first
Bars = Mapping[str, float | tuple[float, float]]
Kind = Literal["confusion", "scatter", "distribution", "reliability", "measures"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Agreement(Result):
    """How far one judge agrees with people."""

    question = "Does the judge agree with people?"

    confusion: pd.DataFrame  # counts of rows: people's levels down, the judge's across
    ceiling: pd.DataFrame | None  # with several people
    confidence: Confidence | None  # if the judge gave one
    weakest: str  # the measure on which the verdict rests
    ratings: Ratings

    @property
    def cells(self) -> np.ndarray:
        """Each row's place in `confusion`, people's first; -1 where it has none."""
        grid, data = Grid(self.ratings.scale), self.ratings
        places = grid.nearest(np.column_stack([data.human, data.judge]))
        placed = grid.decided(data.human) & ~np.isnan(data.judge)
        return np.where(placed[:, None], places, -1).astype(int)

    def details(self) -> dict[str, pd.DataFrame]:
        lead = Grid(self.ratings.scale).lead
        tables = {
            f"Ceiling: {lead} against the other people, and their alpha": self.ceiling,
            "Agreement by confidence": self.confidence and self.confidence.bins,
        }
        return {caption: table for caption, table in tables.items() if table is not None}

    def plot(self, ax: Axes | None = None, *, kind: Kind | None = None) -> Axes:
        """Draw the "confusion" matrix, a "scatter" of people against the judge, each one's
        "distribution", the "reliability" of the judge's confidence, or the "measures".
        """
        from judgekit.display.plots import agreement as plots

        grid, table = Grid(self.ratings.scale), self.table
        kind = kind or ("scatter" if grid.fine else "confusion")
        sides = f"Judge ({self.judge})", f"People ({', '.join(map(str, names(self.human)))})"
        title = self.title
        if kind == "confusion":
            return plots.confusion(self.confusion, title, *sides, ax=ax)
        if kind == "measures":
            return super().plot(ax)
        if kind == "distribution":
            title = _lean(table).rstrip(".") or "How often the judge and people choose each answer"
            return plots.distributions(self.confusion, title, ax=ax)
        if kind == "scatter" and not grid.scale.categories:
            points = self.ratings.judge[self.used], self.ratings.human[self.used]
            return plots.scatter(*points, grid.marks, title, *sides, ax=ax)
        if kind == "reliability" and self.confidence:
            return plots.reliability(self.confidence.bins, str(self.confidence).rstrip("."), ax=ax)
        lacks = {
            "scatter": 'Categories have no order to plot along. Use kind="confusion".',
            "reliability": f"There is no confidence from 0 to 1 beside column {self.judge!r}.",
        }
        kinds = '"confusion", "scatter", "distribution", "reliability" or "measures"'
        raise ValueError(lacks.get(kind, f"`kind` is {kinds}, got {kind!r}."))


def agreement(
    df: pd.DataFrame,
    judge: str | Sequence[str] | None = None,
    human: str | Sequence[str] = "human",
    *,
    scale: ScaleLike | None = None,
    bars: Bars | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Agreement:
    """Does the judge agree with people?

    >>> df = pd.DataFrame({"score": [1, 2, 3, 4, 5] * 20, "human": [1, 2, 4, 4, 5] * 20})
    >>> agreement(df).verdict
    'good'

    The verdict is "good", "acceptable", "poor" or "cannot tell", and comes from the intervals:
    the weakest grade of Spearman, quadratic kappa and `within_1` on an ordered scale, and
    kappa's otherwise.

    Parameters
    ----------
    judge
        The column of verdicts; by default "score" or "winner". Several columns are compared in
        one table, with their paired differences.
    human
        The column of labels, or one for each person. With several people, `.ceiling` says how
        well they agree with each other.
    scale
        "1-5", "binary", a list of categories... By default the judge's own, else the range seen.
    bars
        Other marks for good and acceptable, such as `{"kappa": (0.8, 0.6)}`.
    by
        Columns whose values slice the frame. The intervals then hold for all slices together.
    cluster
        A column whose equal values mark related rows, such as turns of one chat.
    weights
        A column with one over each row's chance of being labelled; by default, what
        `with_labels` or `sample` recorded.
    """
    judges = names(default_judge(df, judge))
    if not (judges and names(human)) or len(set(judges)) < len(judges):
        raise ValueError("Name at least one column for `judge` and for `human`, each only once.")
    marks = _bars(bars or {})
    common = shared_scale(df, [*judges, *names(human)], scale)

    guessed = scale is None and not any(locate(df, name).specs for name in judges)

    def analyse(rows: pd.DataFrame, level: float) -> Result:
        results = {}
        for name in judges:
            data = read(rows, name, human, scale=common, cluster=cluster, weights=weights)
            if guessed and Grid(data.scale).ordered:
                note = f"The scale is taken to be {data.scale}; pass `scale=` if it is wider."
                data = replace(data, notes=(*data.notes, note))
            results[name] = _agreement(rows, name, human, data, marks, level)
        return results[judges[0]] if len(judges) == 1 else best_judge(results, level)

    return by_slices(df, by, analyse)


def _agreement(
    df: pd.DataFrame,
    judge: str,
    human: Any,
    data: Ratings,
    bars: dict[str, tuple[float, float]],
    level: float,
) -> Agreement:
    data = without_examples(df, judge, data)
    overall = data.spec and len(data.spec.parts) > 1 and not locate(df, judge).end
    if overall and data.scale.binary and (data.human % 1 > 0).any():
        # The share of several pass/fail criteria that were met is a score, not a split vote.
        data = replace(data, scale=UNIT)
    grid = Grid(data.scale)
    used = data.both & grid.decided(data.human)
    require(used, f"both a verdict in {judge!r} and a label in {human!r}")
    design = data.design(level)
    said, truth = data.judge[used], data.human[used]
    figures = match(said, truth, grid, design[used])

    deciding = ["spearman", "kappa_quadratic", "within_1"] if grid.ordered else ["kappa"]
    graded = [name for name in figures if name in bars and not (grid.ordered and name == "kappa")]
    grades = {name: _grade(figures[name], *bars[name]) for name in graded}
    weakest = min((n for n in deciding if n in grades), key=lambda n: GRADES.index(grades[n]))

    notes = list(data.notes)
    confidence = _confidence(df, judge, data, used, design, notes)
    if confidence:
        figures |= {"confidence_auroc": confidence.auroc, "confidence_brier": confidence.brier}
    table = measures(figures)
    table.insert(3, "grade", [grades.get(name) for name in figures])
    people = ceiling(data, design)

    shown = dict.fromkeys([grid.lead, weakest, "within_1" if grid.fine else "exact"])
    sentences = [
        f"{_headline(grades[weakest])}: {', '.join(_named(name, table) for name in shown)}.",
        _lean(table),
        _ceiling_sentence(people, grid),
        str(confidence or ""),
    ]
    marks = [
        f"{name} {bars[name][0]:g} and {bars[name][1]:g}" for name in deciding if name in grades
    ]
    notes.append(
        f"Marks for good and acceptable, which a whole interval must reach: {'; '.join(marks)}."
    )
    judged = ~np.isnan(data.judge)
    lacking = {
        "with no verdict": ~judged,
        "with no label": judged & np.isnan(data.human) & ~data.rated,
        "on which people split evenly": judged & data.rated & ~used,
    }
    if left := [f"{rows.sum():,} {why}" for why, rows in lacking.items() if rows.any()]:
        notes.insert(0, f"Left out: {', '.join(left)}.")

    size = len(grid.marks)
    cells = (grid.nearest(truth) * size + grid.nearest(said)).astype(int)
    confusion = pd.DataFrame(
        np.bincount(cells, minlength=size**2).reshape(size, size),
        index=pd.Index(grid.labels, name="human"),
        columns=pd.Index(grid.labels, name="judge"),
    )
    return Agreement(
        sentence=" ".join(filter(None, sentences)),
        title=f"{_headline(grades[weakest])}: {_named(weakest, table)}",
        table=table,
        verdict=grades[weakest],
        notes=tuple(notes),
        judge=judge,
        human=human,
        frame=df,
        used=used,
        confusion=confusion,
        ceiling=people,
        confidence=confidence,
        weakest=weakest,
        ratings=data,
    )


def _confidence(
    df: pd.DataFrame, judge: str, data: Ratings, used: np.ndarray, design: Design, notes: list[str]
) -> Confidence | None:
    try:
        stated = read_confidence(df, judge)
    except ValueError:
        name = locate(df, judge).companion("confidence")
        notes.append(f"Column {name!r} is not from 0 to 1, so confidence was not checked.")
        return None
    rows = used & ~np.isnan(stated)
    right = next(iter(Grid(data.scale).hits(data.judge[rows], data.human[rows]).values()))
    return assess(stated[rows], right, design[rows]) if rows.any() else None


def _bars(given: Bars) -> dict[str, tuple[float, float]]:
    bars = dict(BARS)
    for name, marks in given.items():
        pair = names(marks)
        numbers = 0 < len(pair) < 3 and all(UNIT.read(mark) == mark for mark in pair)
        if name not in BARS or not numbers or pair[0] < pair[-1]:
            raise ValueError(
                f"`bars` maps any of {list(BARS)} to its marks for good and acceptable, such as "
                f"(0.8, 0.6); got {name!r}: {marks!r}."
            )
        bars[name] = pair[0], pair[-1]
    return bars


def _grade(figure: Interval, good: float, acceptable: float) -> str:
    if figure.low >= acceptable:
        return "good" if figure.low >= good else "acceptable"
    return "poor" if figure.high < acceptable else "cannot tell"


def _headline(verdict: str | None) -> str:
    return (
        "Cannot tell if agreement is enough" if verdict == GRADES[1] else f"Agreement is {verdict}"
    )


def _named(name: str, table: pd.DataFrame) -> str:
    words = {
        "spearman": "Spearman",
        "kappa_quadratic": "quadratic kappa",
        "exact": "the same answer in",
        "within_1": "within one step in",
    }
    row = table.loc[name]
    figure = span(row, ".0%" if name in ("exact", "within_1") else ".2f")
    return f"{words.get(name, name)} {figure}" + (f" ({row.reason})" if row.reason else "")


def _lean(table: pd.DataFrame) -> str:
    """Correlation is blind to leniency, and `exact` to a judge that passes everything."""
    if "tnr" in table.index and table.estimate[["tpr", "tnr"]].notna().all():
        passes, fails = table.estimate[["tpr", "tnr"]]
        return f"The judge finds {passes:.0%} of people's passes and {fails:.0%} of their fails."
    if "mean_error" not in table.index or np.isnan(table.low["mean_error"]):
        return ""
    row = table.loc["mean_error"]
    lean = "is more lenient than" if row.low > 0 else "is harsher than" if row.high < 0 else ""
    if lean:
        return f"The judge {lean} people: {span(row, '+.2f')} points."
    return f"The judge is not clearly lenient or harsh: {span(row, '+.2f')} points."


def _ceiling_sentence(people: pd.DataFrame | None, grid: Grid) -> str:
    if people is None or np.isnan(people.estimate["humans"]):
        return ""
    return (
        f"Against the other people, one person reaches {'Spearman' if grid.ordered else 'kappa'} "
        f"{span(people.loc['humans'])}, and the judge {span(people.loc['judge'])}."
    )
