"""How far one judge agrees with people."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from judgekit.analysis.agreement.confidence import Confidence, assess
from judgekit.analysis.agreement.raters import ceiling, each_rater
from judgekit.analysis.result import Result, measures
from judgekit.arguments import names
from judgekit.display import charts
from judgekit.frames.ratings import Ratings, Sides
from judgekit.frames.representative import second_looks, skewed
from judgekit.scale import UNIT, Scale
from judgekit.stats.intervals import Interval
from judgekit.stats.matching import auroc, lead, match
from judgekit.wording import is_share, measure_name, plural, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What an interval's lower end must reach to be good, and to be acceptable.
BARS = {
    "spearman": (0.75, 0.60),
    "pearson": (0.70, 0.70),
    "kappa": (0.70, 0.50),
    "kappa_quadratic": (0.70, 0.50),
    "within_1": (0.85, 0.75),
    "alpha": (0.80, 0.667),  # of raters with each other, as Krippendorff advises
}
MAX_UNFOLDED = 5  # raters on a card
GRADES = ("poor", "cannot tell", "acceptable", "good")  # weakest first
RATERS_ARE_THE_LIMIT = (
    "The raters are the limit, as they agree less with each other than with the judge"
)
CHANCE_TO_PERFECT = "Where 0 is chance and 1 is perfect"
_HEADLINES = {grade: f"Agreement is {grade}" for grade in GRADES}
_HEADLINES["cannot tell"] = "Cannot tell if agreement is enough"
_COUNTS = {"kappa_quadratic": ", which also counts how far apart the scores are"}
Bars = Mapping[str, float | tuple[float, float]]
Kind = Literal["confusion", "scatter", "distribution", "reliability", "measures"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Agreement(Result):
    """How far one judge agrees with people."""

    question = "Does the judge agree with people?"

    confusion: pd.DataFrame  # counts of rows: people's levels down, the judge's across
    raters: pd.DataFrame | None  # with several people, the judge against each
    ceiling: pd.DataFrame | None  # and how well they agree with each other
    confidence: Confidence | None  # if the judge gave one
    weakest: str  # the measure on which the verdict rests
    raters_are_the_limit: bool  # they agree less with each other than with the judge
    ratings: Ratings

    def plot(self, ax: Axes | None = None, *, kind: Kind | None = None) -> Axes:
        """Draw the "confusion" matrix, a "scatter" of people against the judge, each one's
        "distribution", the "reliability" of the judge's confidence, or the "measures".
        """
        from judgekit.display.plots import agreement as plots
        from judgekit.display.plots.matrices import confusion

        scale, table = self.ratings.scale, self.table
        kind = kind or ("scatter" if scale.fine else "confusion")
        sides = f"Judge ({self.judge})", f"People ({', '.join(map(str, names(self.human)))})"
        title = self.title
        if kind == "confusion":
            return confusion(self.confusion, title, *sides, ax=ax)
        if kind == "measures":
            return super().plot(ax)
        if kind == "distribution":
            title = _lean(table).rstrip(".") or "How often the judge and people choose each answer"
            return plots.distributions(self.confusion, title, ax=ax)
        if kind == "scatter" and not scale.categories:
            points = self.ratings.judge[self.used], self.ratings.human[self.used]
            return plots.scatter(*points, scale.marks, title, *sides, ax=ax)
        if kind == "reliability" and self.confidence:
            return plots.reliability(self.confidence.bins, str(self.confidence).rstrip("."), ax=ax)
        lacks = {
            "scatter": 'Categories have no order to plot along. Use kind="confusion".',
            "reliability": f"There is no confidence from 0 to 1 beside column {self.judge!r}.",
        }
        kinds = '"confusion", "scatter", "distribution", "reliability" or "measures"'
        raise ValueError(lacks.get(kind, f"`kind` is {kinds}, got {kind!r}."))


def one_judge(
    data: Ratings, level: float, bars: dict[str, tuple[float, float]], guessed: bool
) -> Agreement:
    """`guessed` says that the scale was neither recorded nor stated."""
    data.require_both()
    scale, sides, notes = data.scale, data.sides(data.both, level), _row_notes(data)
    said = data.judge[sides.rows]
    figures = match(said, sides.human, scale, sides.design)
    if data.is_cut:
        raw, passes = data.raw[sides.rows], scale.nearest(sides.human)
        figures["auroc"] = auroc(raw, passes, sides.design, "people gave one level")

    deciding = ["spearman", "kappa_quadratic", "within_1"] if scale.graded else ["kappa"]
    graded = [name for name in figures if name in bars and not (scale.graded and name == "kappa")]
    grades = {name: grade_of(figures[name], *bars[name]) for name in graded}
    deciding = [name for name in deciding if name in grades]
    weakest = min(deciding, key=lambda name: GRADES.index(grades[name]))
    if confidence := _confidence(data, sides, notes):
        figures |= {"confidence_auroc": confidence.auroc, "confidence_brier": confidence.brier}
    table = measures(figures)
    table.insert(3, "grade", [grades.get(name) for name in figures])
    people, raters = ceiling(data, level), each_rater(data, level)

    limited = grades[weakest] in GRADES[:2] and _limit(people, bars[lead(scale)][1])
    headline = RATERS_ARE_THE_LIMIT if limited else _HEADLINES[grades[weakest]]
    same = "within_1" if scale.fine else "exact"
    beyond = [_named(name, table) for name in dict.fromkeys([lead(scale), weakest]) if name != same]
    sentences = [
        f"{headline}: the judge {'is' if scale.fine else 'gives'} {_named(same, table)} of rows.",
        f"{CHANCE_TO_PERFECT}, it has {beyond[0]}.",
        *(f"Its weakest point: {text}{_COUNTS.get(weakest, '')}." for text in beyond[1:]),
        _lean(table),
        _cut_sentence(data, figures),
        _ceiling_sentence(people, scale),
    ]
    notes += [str(confidence)] if confidence else []
    if guessed and data.scales.judge.graded:
        notes.append(f"The scale is taken to be {data.scales.judge}; pass `scale=` if it is wider.")
    for grade, i in (("Good", 0), ("Acceptable", 1)):
        needs = ", ".join(
            f"{bars[name][i]:{_form(name)}} for {measure_name(name).lower()}" for name in deciding
        )
        notes.append(f'"{grade}" needs the range\'s lower end to reach {needs}.')
    shown = dict.fromkeys([*deciding, same, "tpr", "tnr", "auroc"])
    few = len(data.raters) <= MAX_UNFOLDED
    return Agreement.of(
        data,
        sentence=" ".join(filter(None, sentences)),
        title=f"{headline}: {_named(weakest, table)}",
        assumes=" ".join(filter(None, [_reach(data), second_looks(data), _each_criterion(data)])),
        table=table,
        verdict=grades[weakest],
        notes=notes,
        used=data.both,
        chart="confusion",
        confusion=_confusion(data),
        raters=raters,
        below=raters if few else None,
        folded={
            "The judge against each rater": None if few else raters,
            "How well people agree with each other": people,
            "Agreement by confidence": confidence.bins if confidence else None,
        },
        ceiling=people,
        confidence=confidence,
        weakest=weakest,
        raters_are_the_limit=limited,
        lead=tuple(name for name in shown if name in figures),
    )


def _reach(data: Ratings) -> str:
    if rest := data.outside:
        return f"This says nothing of the {plural(rest, 'row')} that had no chance of a label."
    problem = skewed(data)
    return problem and f"{problem} So this describes the labelled rows only."


def _each_criterion(data: Ratings) -> str:
    """A mean can hide the one criterion that the judge gets wrong."""
    answered = data.labels.criteria if data.labels and data.scale.graded else ()
    rated = [part.column for name, part in data.verdicts.parts.items() if name in answered]
    return f"That is for the criteria's mean; to check each, pass judge={rated}." if rated else ""


def _row_notes(data: Ratings) -> list[str]:
    lacking = {"with no verdict": ~data.judged, "with no label": data.judged & ~data.labelled}
    left = [f"{rows.sum():,} {why}" for why, rows in lacking.items() if rows.any()]
    notes = [f"Left out: {', '.join(left)}."] if left else []
    notes += data.left_out
    sides = data.sides(data.both)
    if split := len(np.unique(sides.rows[sides.share < 1])):
        notes.append(f"People split evenly on {plural(split, 'row')}; each side has an equal part.")
    return notes


def _confusion(data: Ratings) -> pd.DataFrame:
    scale, size, chart = data.scale, len(data.scale.marks), charts.confusion(data)
    counts = np.bincount(chart.regions, chart.shares if np.any(chart.shares < 1) else None, size**2)
    numbers = scale.marks.round(6).tolist() if scale.fine else list(scale.levels)
    levels = numbers if scale.graded else list(map(scale.text, scale.marks))
    return pd.DataFrame(
        counts.reshape(size, size), pd.Index(levels, name="human"), pd.Index(levels, name="judge")
    )


def _confidence(data: Ratings, sides: Sides, notes: list[str]) -> Confidence | None:
    try:
        stated = data.confidence()[sides.rows]
    except ValueError:
        name = data.verdicts.companion("confidence")
        notes.append(f"Column {name!r} is not from 0 to 1, so confidence was not checked.")
        return None
    rows = ~np.isnan(stated)
    right = data.scale.agrees(data.judge[sides.rows], sides.human)
    return assess(stated[rows], right[rows], sides.design[rows]) if rows.any() else None


def read_bars(given: Bars) -> dict[str, tuple[float, float]]:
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


def grade_of(figure: Interval, good: float, acceptable: float) -> str:
    if figure.low >= acceptable:
        return "good" if figure.low >= good else "acceptable"
    return "poor" if figure.high < acceptable else "cannot tell"


def _limit(people: pd.DataFrame | None, acceptable: float) -> bool:
    """Whether people agree too little with each other for any judge to do much better."""
    if people is None:
        return False
    each_other, judge = people.estimate[["humans", "judge"]]
    return bool(each_other < acceptable and judge >= each_other and judge > 0)


def _cut_sentence(data: Ratings, figures: dict[str, Interval]) -> str:
    if "auroc" not in figures or not figures["auroc"].defined:
        return data.cut_note
    auroc = span(figures["auroc"])
    return f"{data.cut_note} AUROC, which needs no cut and is 0.5 by chance, is {auroc}."


def _form(measure: str) -> str:
    return ".0%" if is_share(measure) else ".2f"


def _named(name: str, table: pd.DataFrame) -> str:
    words = {
        "exact": "the same answer as people in",
        "within_1": "within one step of people in",
    }
    row = table.loc[name]
    figure = span(row, _form(name))
    return f"{words.get(name, measure_name(name).lower())} {figure}" + (
        f" ({row.reason})" if row.reason else ""
    )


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


def _ceiling_sentence(people: pd.DataFrame | None, scale: Scale) -> str:
    if people is None or np.isnan(people.estimate["humans"]):
        return ""
    measure = measure_name(lead(scale)).lower()
    return (
        f"On the {plural(people.rows['humans'], 'row')} that several people labelled, one person "
        f"reaches {measure} {span(people.loc['humans'])} against the others, and the judge "
        f"{span(people.loc['judge'])}."
    )
