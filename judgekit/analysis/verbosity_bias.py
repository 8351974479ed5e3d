"""Do verdicts follow length, more than people's do?"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from judgekit.analysis.result import Result, measures, repeatable
from judgekit.analysis.slices import analyse
from judgekit.arguments import names, require
from judgekit.display.charts import trend
from judgekit.frames.layout import Layout
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.representative import unused_labels
from judgekit.frames.scales import ScaleLike
from judgekit.frames.texts import read_lengths
from judgekit.scale import PAIR, Scale
from judgekit.stats.bootstrap import Measure, bootstrap
from judgekit.stats.design import Design
from judgekit.stats.intervals import Interval, mean_interval
from judgekit.stats.matching import favoured_wins, fisher, gap, support
from judgekit.stats.tables import Table, quantile_bins
from judgekit.wording import span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROWS_PER_BIN = 15
MAX_BINS = 8


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class VerbosityBias(Result):
    """How verdicts go with length. It is an association: `probe` is the experiment."""

    question = "Do verdicts follow length?"

    ratings: Ratings
    length: np.ndarray  # for each row of the frame, in characters; for pairs, b's minus a's

    @property
    def bins(self) -> pd.DataFrame:
        """The mean score, or b's win rate, in bands of length that hold about as many rows."""
        data, length = self.ratings, self.length[self.used]
        design, scores = data.design()[self.used], data.scores()[self.used]
        sides = {"judge": scores.judge} | ({} if scores.human is None else {"human": scores.human})
        bands = quantile_bins(length, ROWS_PER_BIN, MAX_BINS)
        figures = {
            (side, np.median(length[rows])): mean_interval(values[rows], design[rows], scores.ends)
            for side, values in sides.items()
            for rows in bands
        }
        return measures(figures).set_axis(
            pd.MultiIndex.from_tuples(figures, names=["of", "length"])
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the score, or b's win rate, against length."""
        from judgekit.display.plots.length import against_length

        scale = self.ratings.scale
        if scale == PAIR:
            labels = "Length of b minus length of a", "Win rate of b"
            return against_length(self.bins, self.title, *labels, (0, 1), pairs=True, ax=ax)
        labels = "Length of the answer", "Pass rate" if scale.binary else "Mean score"
        return against_length(self.bins, self.title, *labels, (scale.low, scale.high), ax=ax)


@repeatable
def verbosity_bias(
    df: pd.DataFrame,
    judge: str | None = None,
    human: str | Sequence[str] | None = None,
    text: str | Sequence[str] | None = None,
    *,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> VerbosityBias:
    """Do verdicts follow length, more than people's do?

    The verdict is "more than people", "less than people" or "cannot tell". Longer answers are
    often better, so with no `human` it is always the last. Only `probe` can show a bias.

    Parameters
    ----------
    text
        The column that was judged, or a's and b's; by default those in the judge's spec. Length
        is in characters, unless the column holds numbers, such as counts of tokens.
    scale, threshold, by, cluster, weights
        As in `agreement`.
    """
    reader = Reader(scale, threshold, cluster, weights)
    function = partial(_verbosity_bias, text=text)
    headline = "difference" if names(human) else "judge"
    return analyse(function, Layout(df), judge, human, reader, by, headline=headline)


def _verbosity_bias(data: Ratings, level: float, text: Any) -> VerbosityBias:
    labelled = bool(data.humans)
    pair = data.scale == PAIR
    if data.scale.categories and not pair:
        raise ValueError(
            f"Column {data.verdicts.column!r} holds categories, which cannot rise with length."
        )
    length = read_lengths(data.verdicts, text, pair=pair)
    used = (data.both if labelled else data.judged) & np.isfinite(length)
    used &= (length != 0) | (not pair)
    needs = "a verdict, a label" if labelled else "a verdict"
    require(used, f"{needs} and {'two texts of different lengths' if pair else 'a text'}")
    sides = {"judge": data.judge[used]} | ({"human": data.human[used]} if labelled else {})
    design = data.design(level)[used]
    if pair:
        figures = favoured_wins(sides, length[used] > 0, design)
    else:
        figures = _correlations(sides, length[used], data.scale, design)

    form = ".0%" if pair else ".2f"
    found = "the longer answer wins" if pair else "the correlation with length is"
    found += f" {span(figures['judge'], form)}"
    if labelled:
        side = figures["difference"].side(0)
        verdict = ("cannot tell", "more than people", "less than people")[side]
        title = f"The judge follows length {verdict} do"
        title = title if side else "Cannot tell if the judge follows length more than people do"
        found += f" for the judge and {span(figures['human'], form)} for people"
    else:
        verdict, side = "cannot tell", figures["judge"].side(0.5 if pair else 0)
        title = f"{'Longer' if side > 0 else 'Shorter'} answers do better, perhaps on merit"
        title = title if side else "Verdicts do not clearly follow length"
    people = {"people": data.human} if labelled else {}
    return VerbosityBias.of(
        data,
        sentence=f"{title}: {figures['judge'].reason or found}.",
        assumes=unused_labels(data),
        title=title,
        axis={"percent": pair},
        table=measures(figures),
        verdict=verdict,
        notes=("Length may really go with quality. `probe` tests for bias, by padding answers.",),
        used=used,
        length=length,
        chart=trend(length, {"judge": data.judge, **people}, data.scale),
    )


def _correlations(
    sides: dict[str, np.ndarray], length: np.ndarray, scale: Scale, design: Design
) -> dict[str, Interval]:
    def build(cells: np.ndarray, observed: np.ndarray) -> dict[str, Measure]:
        found: dict[str, Measure] = {
            name: Table(cells[i], cells[-1], observed).spearman for i, name in enumerate(sides)
        }
        if "human" in found:
            found["difference"] = gap(found["judge"], found["human"])
        return found

    supports = [*[support(scale)] * len(sides), np.quantile(length, np.linspace(0, 1, 16))]
    constant = "the scores are constant" if np.ptp(length) else "every text has the same length"
    figures = bootstrap([*sides.values(), length], supports, build, design, constant)
    for name in sides:
        figures[name] = fisher("spearman", figures[name], design.size(len(length)), design.level)
    return figures
