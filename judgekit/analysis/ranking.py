"""`ranking`: the order of many systems, and which of them can really be told apart."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from judgekit.analysis.result import Result, measures, repeatable
from judgekit.analysis.slices import by_slices, require_distinct
from judgekit.analysis.win_rate import count_flips
from judgekit.arguments import NotEnoughData, names
from judgekit.frames.duels import Duels
from judgekit.frames.layout import Layout
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike
from judgekit.frames.systems import Entry, read_long, read_wide, system_gap
from judgekit.scale import PAIR
from judgekit.stats.holm import holm_levels
from judgekit.stats.intervals import Figure, Interval
from judgekit.stats.scores import difference
from judgekit.wording import plural, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["intervals", "head_to_head"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Ranking(Result):
    """A row for each system, best first. `verdict` is "<system> leads" or "cannot tell"."""

    question = "Which system is best?"

    ranks: pd.DataFrame  # each system's `best` and `worst` possible rank
    differences: pd.DataFrame  # every pair; `separated` allows for their number
    win_rates: pd.DataFrame | None  # for duels, each system's against all that it met
    head_to_head: pd.DataFrame | None  # for duels, each row's win rate against each column

    def plot(self, ax: Axes | None = None, *, kind: Kind | None = None) -> Axes:
        """Draw the systems' "intervals", or for duels who beats whom, "head_to_head".

        The second is the default where every pair of 3 to 15 systems met.
        """
        from judgekit.display.plots import matrices as plots

        rates = self.head_to_head
        if kind is None and rates is not None and 2 < len(rates) <= plots.MAX_COUNTED:
            kind = "head_to_head" if rates.isna().sum().max() == 1 else None
        if kind in (None, "intervals"):
            return super().plot(ax)
        if kind != "head_to_head" or rates is None:
            raise ValueError(f'`kind` is "intervals", or for duels "head_to_head"; got {kind!r}.')
        return plots.head_to_head(rates, self.title, ax)

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        keys = [(name, f"#{rank}") for name, rank in self.table["rank"].items()]
        return self.table.set_axis(keys), list(self.ranks.best > 1)


@dataclass(frozen=True, kw_only=True, eq=False)
class _Field:
    """The systems, by position, however they were measured."""

    names: list[Hashable]
    figures: list[Interval]
    gap: Callable[[int, int], Figure]  # the first minus the second
    stressed: Callable[[int, int], Figure]  # the same, with every failure against the first
    rows: list[int]
    used: np.ndarray
    failed: int
    notes: list[str]
    axis: dict[str, Any]
    unit: str  # words around a figure
    duels: Duels | None = None
    flips: int = 0  # ties in which the judge's two orders disagreed


@repeatable
def ranking(
    df: pd.DataFrame,
    judge: Any = None,
    *,
    system: Any = None,
    item: Any = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    by: Any = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Ranking:
    """Which system is best? Their order, with the range of ranks that the data allow each.

    >>> df = pd.DataFrame({"x": [1, 0, 0, 0] * 20, "y": [1, 1, 0, 0] * 20, "z": [1] * 80})
    >>> ranking(df, ["x", "y", "z"]).verdict
    'z leads'

    Parameters
    ----------
    judge
        The column of scores or of "a", "b" and "tie"; or a list with a column for each system.
    system
        The column of systems' names. For duels, the pair of columns that name a and b; the
        figures are then Bradley-Terry strengths in log-odds, whatever the order of the rows.
        A frame from `tournament` names them itself.
    item
        The column that says which prompt a row answers. Scores are then paired, on the items
        that every system has; duels on one item count as related.
    scale, threshold, by, cluster, weights
        As in `agreement`.
    """
    layout, sides = Layout(df), names(system)
    if not sides and len(names(judge)) < 2:
        column = next(iter(names(judge)), None) or layout.default("pairwise")
        sides = layout.verdicts(column).systems if layout.find(column) else []
    duels = len(sides) == 2
    columns = names(judge) or [layout.verdicts(None, "pairwise" if duels else "score").column]
    if (len(columns) > 1) == bool(sides) or len(sides) > 2 or (item is not None and not sides):
        raise ValueError(
            'Say what to rank: ranking("score", system="model", item="id") for a long frame, '
            'ranking(["score_x", "score_y"]) for a wide one, or '
            'ranking("winner", system=("model_a", "model_b")) for duels. '
            "A frame from `tournament` needs no argument."
        )
    reader = Reader(PAIR if duels else scale, threshold, cluster, weights).settled(layout, columns)
    require_distinct(layout, columns)

    def analyse(rows: Layout, level: float) -> Ranking:
        if duels:
            data = reader.read(rows, columns[0])
            if item is not None and cluster is None:
                data = replace(data, clusters=None)  # `item` replaces a tournament's own
            field = _of_duels(Duels.read(data, sides, item), count_flips(data), level)
        elif sides:
            found = read_long(reader.read(rows, columns[0]), sides[0], item)
            field = _of_scores(*found, len(rows), level)
        else:
            field = _of_scores(*read_wide(rows, columns, [], reader), len(rows), level)
        return replace(_ranking(rows, field, level, layout.column_of(columns[0])), reader=reader)

    return by_slices(layout, by, analyse, "Ranking")


def _of_scores(found: dict[Hashable, Entry], notes: list[str], size: int, level: float) -> _Field:
    entries = {name: entry for name, entry in found.items() if entry.scores.judged.any()}
    if unjudged := [name for name in found if name not in entries]:
        notes.append(f"Not ranked, for want of a verdict: {unjudged}.")
    if len(entries) < 2:
        raise NotEnoughData(f"A ranking needs verdicts on two systems; there are {list(entries)}.")
    field = tried = list(entries.values())
    if paired := field[0].items is not None:
        # A system must not gain from having skipped the hard items, or from the judge's failing.
        covered = [entry.covers(entry.scores.judged | entry.scores.failed) for entry in field]
        tried = [entry.only(np.logical_and.reduce(covered)) for entry in field]
        shared = np.logical_and.reduce([entry.covers(entry.scores.judged) for entry in field])
        field = [entry.only(shared) for entry in field]
        if not shared.any():
            raise NotEnoughData(
                "No item was judged for every system. Rank fewer systems, or leave out item=."
            )
        if skipped := int((np.logical_or.reduce(covered) & ~shared).sum()):
            notes.append(f"Left out: {plural(skipped, 'item')} that not every system has.")
    used, failed = np.zeros((2, size), bool)
    for entry, whole in zip(field, tried, strict=True):
        used[entry.rows[entry.scores.judged]] = True
        failed[whole.rows[whole.scores.failed]] = True
    scores = [entry.lined_up() for entry in field]
    percent = scores[0].scale.binary
    what = "Pass rate" if percent else "Mean score"
    return _Field(
        names=list(entries),
        figures=[own.mean()(level) for own in scores],
        gap=lambda i, j: difference(scores[j], scores[i], paired=paired),
        stressed=lambda i, j: system_gap(tried[j], tried[i], 1),
        rows=[int(entry.scores.judged.sum()) for entry in field],
        used=used,
        failed=int(failed.sum()),
        notes=notes,
        axis={"xlabel": what, "limits": scores[0].ends, "percent": percent},
        unit=f"a {what.lower()} of {{}}",
    )


def _of_duels(duels: Duels, flips: int, level: float) -> _Field:
    fit, losing = duels.fit(), cache(duels.fit)
    return _Field(
        names=duels.names,
        figures=[fit.strength(i)(level) for i in range(len(duels.names))],
        gap=fit.gap,
        stressed=lambda i, j: losing(i).gap(i, j),
        rows=duels.games.tolist(),
        used=duels.used,
        failed=int(duels.scores.failed.sum()),
        notes=duels.notes,
        axis={"xlabel": "Bradley–Terry strength (log-odds; 0 is the average)"},
        unit="a strength of {}, in log-odds above the average system",
        duels=duels,
        flips=flips,
    )


def _ranking(layout: Layout, field: _Field, level: float, judge: Any) -> Ranking:
    count = len(field.names)
    order = sorted(
        range(count), key=lambda i: (-round(field.figures[i].estimate, 9), str(field.names[i]))
    )
    gaps = {(i, j): field.gap(i, j) for i, j in itertools.combinations(order, 2)}
    levels = holm_levels(gaps, level)
    sides = {pair: side for pair in gaps if (side := gaps[pair](levels[pair]).side(0))}
    best, worst = np.ones(count, int), np.full(count, count)
    for pair, side in sides.items():
        above, below = pair[::side]
        best[below] += 1
        worst[above] -= 1

    first = order[0]
    leads, doubt = worst[first] == 1, ""
    if leads and field.failed:
        last_level = 1 - (1 - level) / max(len(gaps) - len(sides), 1)
        leads = all(field.stressed(first, other)(last_level).side(0) == 1 for other in order[1:])
        doubt = "" if leads else f" The {plural(field.failed, 'failed row')} could overturn that."
    leader, contenders = field.names[first], int((best == 1).sum())
    title = f"{leader} is the best of {plural(count, 'system')}"
    if not leads:
        title = f"No clear leader: {contenders} of {count} systems could be first"
        title = title if contenders > 1 else f"{leader} is ahead, but may not stay so"
    top = span(field.figures[first], ".1%" if field.axis.get("percent") else ".2f")

    table = measures({field.names[i]: field.figures[i] for i in order}, "system")
    ranks = pd.DataFrame({"best": best[order], "worst": worst[order]}, index=table.index)
    table["rank"] = [f"{a}" if a == b else f"{a}–{b}" for a, b in ranks.to_numpy()]
    table["rows"] = [field.rows[i] for i in order]
    win_rates = head_to_head = None
    if duels := field.duels:
        won = {field.names[i]: duels.won_by(i).mean()(level) for i in order}
        win_rates = measures(won, "system")
        rates = duels.head_to_head()[order][:, order]
        head_to_head = pd.DataFrame(rates, table.index, table.index.rename("against"))
        table.insert(3, "win_rate", win_rates.estimate)
    if 2 * field.flips > field.used.sum():
        doubt += (
            f" The judge's verdict flipped with the order in {plural(field.flips, 'duel')}. Those "
            "count as ties, but are no evidence of equality: see `position_bias`."
        )
    differences = measures({pair: figure(level) for pair, figure in gaps.items()})
    differences["separated"] = [pair in sides for pair in gaps]
    differences.index = pd.MultiIndex.from_tuples(
        [(field.names[i], field.names[j]) for i, j in gaps], names=["system", "minus"]
    )
    return Ranking(
        sentence=f"{title}. {leader} has {field.unit.format(top)}, and {len(sides):,} of "
        f"{plural(len(gaps), 'pair')} can be told apart.{doubt}",
        title=title,
        table=table,
        ranks=ranks,
        differences=differences,
        win_rates=win_rates,
        head_to_head=head_to_head,
        folded={"Win rates; a tie is half": win_rates, "Each pair's difference": differences},
        verdict=f"{leader} leads" if leads else "cannot tell",
        notes=tuple(field.notes),
        axis=field.axis,
        judge=judge,
        layout=layout,
        used=field.used,
    )
