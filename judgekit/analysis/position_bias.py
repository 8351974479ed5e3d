"""Does the order of two answers sway the judge?"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from judgekit.analysis.result import Result, measures
from judgekit.analysis.slices import analyse
from judgekit.arguments import check_names, require
from judgekit.display.charts import bars
from judgekit.frames.layout import Layout, column_name
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.values import read_values
from judgekit.scale import PAIR, WINNERS
from judgekit.stats.design import Design
from judgekit.stats.intervals import Interval, mean_interval
from judgekit.wording import plural, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEANS = {  # by the verdict with b first minus that with a first
    2: "The first, both times",
    1: "The first, and a tie",
    0: "The same in both orders",
    -1: "The second, and a tie",
    -2: "The second, both times",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PositionBias(Result):
    """What changed when the two answers changed places."""

    question = "Does the order of the answers matter?"
    reference = 0.5

    p_value: float  # of the sign test; NaN if no row leans either way
    orders: pd.DataFrame  # counts of rows: the verdict with a first down, with b first across
    ab: np.ndarray  # for each row of the frame: 0 is a, 1 a tie, 2 b
    ba: np.ndarray

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the verdict in one order against the verdict in the other."""
        from judgekit.display.plots.matrices import orders

        return orders(self.orders, self.title, ax=ax)


def position_bias(
    df: pd.DataFrame,
    judge: str | None = None,
    *,
    by: Hashable | Sequence[Hashable] | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> PositionBias:
    """Does the order of two answers sway the judge?

    >>> df = pd.DataFrame({"winner_ab": ["a"] * 20, "winner_ba": ["b"] * 20})
    >>> position_bias(df).verdict
    'favours first'

    Reads `<judge>_ab` and `<judge>_ba`, which `pairwise` and `with_pairs` write. The verdict is
    "favours first", "favours second" or "cannot tell".

    `by`, `cluster` and `weights` are as in `agreement`.
    """
    check_names(judge)
    layout = Layout(df)
    column = layout.default("pairwise") if judge is None else judge
    verdicts = layout.verdicts(column) if column in df.columns else layout.foreign(column)
    forward, swapped = verdicts.companion("ab"), verdicts.companion("ba")
    if forward is None or swapped is None:
        orders = " and ".join(repr(column_name(verdicts.stem, order)) for order in ("ab", "ba"))
        raise ValueError(
            f"Position bias needs a verdict in each order, in the columns {orders}. "
            "`pairwise` writes them, and `with_pairs` makes them from a log."
        )

    def function(data: Ratings, level: float) -> PositionBias:
        every_ba = read_values(data.layout.verdicts(swapped).cells, PAIR)
        return replace(_position_bias(data, every_ba, level), judge=column)

    reader = Reader(PAIR, None, cluster, weights)
    return analyse(function, layout, forward, None, reader, by, headline="first_rate")


def _position_bias(data: Ratings, every_ba: np.ndarray, level: float) -> PositionBias:
    used = ~np.isnan(data.judge + every_ba)
    require(used, "a verdict in both orders")
    ab, ba = data.judge[used], every_ba[used]
    design = data.design(level)[used]
    units = np.arange(len(ab)) if design.clusters is None else design.clusters

    decisive = np.flatnonzero(np.append(ab, ba) != 1)
    first = mean_interval(
        np.append(ab == 0, ba == 2)[decisive],
        Design(design.weights, units, level)[decisive % len(ab)],
    )
    first = first if len(decisive) else Interval.na("every verdict is a tie")
    consistency = mean_interval(ab == ba, design)

    leans = np.bincount(units, (ba - ab) * design.scaled(len(ab))).round(9)
    ahead, behind = int((leans > 0).sum()), int((leans < 0).sum())
    p = min(2 * special.bdtr(min(ahead, behind), ahead + behind, 0.5), 1)
    side = "first" if ahead > behind else "second"
    # Many slight leans one way can be outweighed by a few strong ones the other.
    shown = p <= 1 - level and (first.estimate > 0.5) == (ahead > behind)
    finding = f"The judge favours the text shown {side}"
    finding = finding if shown else "No position is clearly favoured"
    share = f"{span(first, '.0%')} of decisive verdicts go to the first"
    unit = "row" if design.clusters is None else "cluster"
    counts = np.bincount((ab * 3 + ba).astype(int), minlength=9).reshape(3, 3)
    return PositionBias.of(
        data,
        sentence=f"{finding}: {share if len(decisive) else first.reason}. "
        f"Both orders agree on {span(consistency, '.0%')} of rows.",
        title=f"{finding}: {first.reason or 'the first wins ' + span(first, '.0%')}",
        axis={"xlabel": "Decisive verdicts for the text shown first", "percent": True},
        table=measures({"consistency": consistency, "first_rate": first}),
        verdict=f"favours {side}" if shown else "cannot tell",
        notes=(
            f"{plural(ahead, unit)} leaned to the first and {behind:,} to the second"
            + (f" (sign test, p = {p:.2g})." if ahead + behind else "."),
        ),
        used=used,
        p_value=float(p) if ahead + behind else np.nan,
        orders=pd.DataFrame(counts, pd.Index(WINNERS, name="ab"), pd.Index(WINNERS, name="ba")),
        ab=data.judge,
        ba=every_ba,
        chart=bars(
            "Which answer the judge chose",
            {name: every_ba - data.judge == lean for lean, name in LEANS.items()},
            warm=[name for lean, name in LEANS.items() if lean],
        ),
    )
