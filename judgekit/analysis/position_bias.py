"""Does the order of two answers sway the judge?"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from judgekit.analysis.reading.arguments import require
from judgekit.analysis.reading.ratings import read
from judgekit.analysis.reading.values import read_values
from judgekit.analysis.results.result import Result, measures
from judgekit.analysis.results.slices import by_slices
from judgekit.frames.spec import Judged, locate
from judgekit.scale import PAIR, WINNERS
from judgekit.stats.bootstrap import Design
from judgekit.stats.intervals import Interval
from judgekit.stats.matching import rate
from judgekit.wording import plural, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        from judgekit.display.plots.bias import orders

        return orders(self.orders, self.title, ax=ax)


def position_bias(
    df: pd.DataFrame,
    judge: str = "winner",
    *,
    by: Hashable | Sequence[Hashable] | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> PositionBias:
    """Does the order of two answers sway the judge?

    >>> df = pd.DataFrame({"winner_ab": ["a"] * 20, "winner_ba": ["b"] * 20})
    >>> position_bias(df).verdict
    'favours first'

    Reads `<judge>_ab` and `<judge>_ba`, which `pairwise` and `with_pairs` write, on the rows that
    have both. `consistency` is the share with one verdict in both orders, and `first_rate` the
    share of decisive verdicts that went to the text shown first. A noisy judge is inconsistent
    without favouring a side, so the verdict is a sign test of rows leaning first against rows
    leaning second: "favours first", "favours second" or "cannot tell".

    `by`, `cluster` and `weights` are as in `agreement`.
    """
    known = judge in df.columns
    judged = locate(df, judge) if known else Judged(judge, judge, present=frozenset(df.columns))
    forward, swapped = judged.companion("ab"), judged.companion("ba")
    if forward is None or swapped is None:
        raise ValueError(
            f"Position bias needs a verdict in each order, in the columns '{judged.stem}_ab' and "
            f"'{judged.stem}_ba'. `pairwise` writes them, and `with_pairs` makes them from a log."
        )

    def analyse(rows: pd.DataFrame, level: float) -> PositionBias:
        data = read(rows, forward, scale=PAIR, cluster=cluster, weights=weights)
        every_ba = read_values(rows, swapped, PAIR)
        used = ~np.isnan(data.judge + every_ba)
        require(used, "a verdict in both orders")
        ab, ba = data.judge[used], every_ba[used]
        design = data.design(level)[used]
        units = np.arange(len(ab)) if design.clusters is None else design.clusters

        decisive = np.flatnonzero(np.append(ab, ba) != 1)
        first = rate(
            np.append(ab == 0, ba == 2)[decisive],
            Design(design.weights, units, level)[decisive % len(ab)],
        )
        first = first if len(decisive) else Interval.na("every verdict is a tie")
        consistency = rate(ab == ba, design)

        leans = np.bincount(units, (ba - ab) * design.scaled(len(ab))).round(9)
        ahead, behind = int((leans > 0).sum()), int((leans < 0).sum())
        p = min(2 * special.bdtr(min(ahead, behind), ahead + behind, 0.5), 1)
        side = "first" if ahead > behind else "second"
        # Many slight leans one way can be outweighed by a few strong ones the other.
        shown = p <= 1 - level and (first.estimate > 0.5) == (ahead > behind)
        finding = (
            f"The judge favours the text shown {side}"
            if shown
            else "No position is clearly favoured"
        )
        share = f"{span(first, '.0%')} of decisive verdicts go to the first"
        unit = "row" if design.clusters is None else "cluster"
        counts = np.bincount((ab * 3 + ba).astype(int), minlength=9).reshape(3, 3)
        return PositionBias(
            sentence=f"{finding}: {share if len(decisive) else first.reason}. "
            f"Both orders agree on {span(consistency, '.0%')} of rows.",
            title=f"{finding}: {first.reason or 'the first wins ' + span(first, '.0%')}",
            axis={"xlabel": "Decisive verdicts for the text shown first", "percent": True},
            table=measures({"consistency": consistency, "first_rate": first}),
            verdict=f"favours {side}" if shown else "cannot tell",
            notes=(
                f"{plural(ahead, unit)} leaned to the first and {behind:,} to the second"
                + (f" (sign test, p = {p:.2g})." if ahead + behind else "."),
                *data.notes,
            ),
            judge=judge,
            frame=rows,
            used=used,
            p_value=float(p) if ahead + behind else np.nan,
            orders=pd.DataFrame(counts, pd.Index(WINNERS, name="ab"), pd.Index(WINNERS, name="ba")),
            ab=data.judge,
            ba=every_ba,
        )

    return by_slices(df, by, analyse, "first_rate")
