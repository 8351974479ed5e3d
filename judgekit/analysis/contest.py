"""Which of several judges, or rubric versions, agrees best with people?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from judgekit.analysis.bootstrap import Design, Measure, bootstrap
from judgekit.analysis.intervals import Interval
from judgekit.analysis.matching import CONSTANT, Grid, gap, shift
from judgekit.analysis.result import measures, span
from judgekit.analysis.slices import Sliced, merged_notes, stacked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from judgekit.analysis.agreement import Agreement


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class JudgeComparison(Sliced):
    """Each judge's agreement, as `result["score_v2"]`, and the differences between them.

    `verdict` is the column of the judge that is clearly ahead of all others, or "cannot tell".
    """

    question = "Which judge agrees best with people?"

    differences: pd.DataFrame  # later minus earlier, on the rows that both judged

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each judge's leading measure, and the differences in grey."""
        from judgekit.plots import style
        from judgekit.plots.intervals import intervals

        rows = self._leading().droplevel(-1)
        colours = [style.JUDGE if name in self.slices else style.MUTED for name in rows.index]
        title = self.sentence.partition(". ")[0].rstrip(".")
        xlabel = str(self.headline)
        return intervals(rows, title=title, xlabel=xlabel, reference=0, colours=colours, ax=ax)


def contest(results: Mapping[str, Agreement], level: float) -> JudgeComparison:
    first = next(iter(results.values()))
    grid = Grid(first.ratings.scale)
    pairs = list(combinations(results, 2))
    joint = 1 - (1 - level) / len(pairs)
    tables = {name: result.table.assign(rows=result.n) for name, result in results.items()}
    wins = dict.fromkeys(results, 0)
    gaps = {}
    for earlier, later in pairs:
        rows = results[earlier].used & results[later].used
        figures = _differences(results[earlier], results[later], rows, joint)
        gaps[f"{later} - {earlier}"] = measures(figures).assign(rows=rows.sum())
        if side := figures[grid.lead].side(0):
            wins[later if side > 0 else earlier] += 1

    best = next((name for name, count in wins.items() if count == len(results) - 1), None)
    if best is None:
        sentence = f"No judge is clearly ahead of the rest on {grid.lead}."
    else:
        sentence = (
            f"{best} agrees best with people: {grid.lead} {span(tables[best].loc[grid.lead])}."
        )
    if len(pairs) == 1:
        ((name, table),) = gaps.items()
        sentence += f" The difference, {name}, is {span(table.loc[grid.lead], '+.2f')}."
    notes = ["The best of several flatters itself: confirm it on labels not used to choose it."]
    if len(pairs) > 1:
        notes.append(f"Each difference has a {joint:.2%} interval, so that all hold together.")
    used = np.any([result.used for result in results.values()], axis=0)
    return JudgeComparison(
        sentence=sentence,
        table=stacked(tables | gaps, "judge"),
        verdict=best or "cannot tell",
        notes=(*notes, *merged_notes(results)),
        n=int(used.sum()),
        n_missing=int((~used).sum()),
        judge=list(results),
        human=first.human,
        frame=first.frame,
        used=used,
        slices=dict(results.items()),
        headline=grid.lead,
        differences=stacked(gaps, "judge"),
    )


def _differences(
    earlier: Agreement, later: Agreement, rows: np.ndarray, level: float
) -> dict[str, Interval]:
    data = earlier.ratings
    grid, design = Grid(data.scale), Design(data.weights, data.clusters, level)[rows]
    old, new, human = data.judge[rows], later.ratings.judge[rows], data.human[rows]

    def build(cells: np.ndarray, observed: np.ndarray) -> dict[str, Measure]:
        before, after = (grid.measures(judge, cells[2], observed) for judge in cells[:2])
        return {name: gap(after[name], before[name]) for name in before}

    found = bootstrap([old, new, human], [grid.support] * 3, build, design, CONSTANT)
    for name in found:
        if reason := earlier.reasons.get(name) or later.reasons.get(name):
            found[name] = Interval.na(reason)
    before = grid.hits(old, human)
    for name, hit in grid.hits(new, human).items():
        found[name] = shift(hit.astype(float) - before[name], design)
    if "kappa" in found and (kappa := found["kappa"]).defined:
        # Kappa stretches `exact` by the room above chance, and so must its interval.
        shares = np.bincount(grid.nearest(human).astype(int), design.scaled(len(human))) / len(
            human
        )
        reach = found["exact"].half_width / max(1 - float(shares @ shares), 1e-9)
        low, high = min(kappa.low, kappa.estimate - reach), max(kappa.high, kappa.estimate + reach)
        found["kappa"] = Interval(kappa.estimate, max(low, -2), min(high, 2))
    if not grid.scale.categories:
        found["mean_error"] = shift(new - old, design, grid)
    return found
