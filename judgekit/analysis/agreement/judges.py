"""Which of several judges, or rubric versions, agrees best with people?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from judgekit.analysis.agreement.one_judge import Agreement
from judgekit.analysis.result import measures
from judgekit.analysis.slices import Sliced, merged_notes, stacked
from judgekit.stats.bootstrap import Measure, bootstrap
from judgekit.stats.intervals import Interval
from judgekit.stats.matching import CONSTANT, gap, hits, lead, shift, support, table_measures, widen
from judgekit.wording import measure_name, span


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class JudgeComparison(Sliced):
    """Each judge's agreement, as `result["score_v2"]`, and the differences between them.

    `verdict` is the column of the judge that is clearly ahead of all others, or "cannot tell".
    """

    question = "Which judge agrees best with people?"
    reference = 0

    differences: pd.DataFrame  # later minus earlier, on the rows that both judged

    def _plotted(self) -> tuple[pd.DataFrame, Sequence[bool]]:
        rows = self._leading().droplevel(-1)
        return rows, [name not in self.slices for name in rows.index]


def best_judge(results: Mapping[str, Agreement], level: float) -> JudgeComparison:
    first = next(iter(results.values()))
    measure = lead(first.ratings.scale)
    pairs = list(combinations(results, 2))
    joint = 1 - (1 - level) / len(pairs)
    tables = {name: result.table.assign(rows=result.n) for name, result in results.items()}
    wins = dict.fromkeys(results, 0)
    gaps = {}
    for earlier, later in pairs:
        rows = results[earlier].used & results[later].used
        figures = _differences(results[earlier], results[later], rows, joint)
        gaps[f"{later} - {earlier}"] = measures(figures).assign(rows=rows.sum())
        if side := figures[measure].side(0):
            wins[later if side > 0 else earlier] += 1

    best = next((name for name, count in wins.items() if count == len(results) - 1), None)
    if best is None:
        title = f"No judge is clearly ahead of the rest on {measure}"
    else:
        title = f"{best} agrees best with people: {measure} {span(tables[best].loc[measure])}"
    sentence = f"{title}."
    if len(pairs) == 1:
        ((name, table),) = gaps.items()
        sentence += f" The difference, {name}, is {span(table.loc[measure], '+.2f')}."
    notes = ["The best judge was picked on these labels, so confirm it on new ones."]
    if len(pairs) > 1:
        notes.append(f"Each difference has a {joint:.2%} interval, so that all hold together.")
    used = np.any([result.used for result in results.values()], axis=0)
    return JudgeComparison(
        sentence=sentence,
        title=title,
        axis={"xlabel": measure_name(measure)},
        table=stacked(tables | gaps, "judge"),
        verdict=best or "cannot tell",
        notes=(*notes, *merged_notes(results)),
        judge=list(results),
        human=first.human,
        frame=first.frame,
        used=used,
        reader=first.reader,
        chart="confusion",
        slices=dict(results.items()),
        headline=measure,
        differences=stacked(gaps, "judge"),
    )


def _differences(
    earlier: Agreement, later: Agreement, rows: np.ndarray, level: float
) -> dict[str, Interval]:
    scale = earlier.ratings.scale
    positions, human, _, design = earlier.ratings.sides(rows, level)
    old, new = earlier.ratings.judge[positions], later.ratings.judge[positions]

    def build(cells: np.ndarray, observed: np.ndarray) -> dict[str, Measure]:
        before, after = (table_measures(scale, judge, cells[2], observed) for judge in cells[:2])
        return {name: gap(after[name], before[name]) for name in before}

    found = bootstrap([old, new, human], [support(scale)] * 3, build, design, CONSTANT)
    for name in found:
        if reason := earlier.reasons.get(name) or later.reasons.get(name):
            found[name] = Interval.na(reason)
    before = hits(scale, old, human)
    for name, hit in hits(scale, new, human).items():
        found[name] = shift(hit.astype(float) - before[name], design)
    if "kappa" in found and (kappa := found["kappa"]).defined:
        # Kappa stretches `exact` by the room above chance, and so must its interval.
        n = len(human)
        shares = np.bincount(scale.nearest(human).astype(int), design.scaled(n)) / n
        reach = found["exact"].half_width / max(1 - float(shares @ shares), 1e-9)
        found["kappa"] = widen(kappa, [kappa.estimate - reach, kappa.estimate + reach], most=2)
    if not scale.categories:
        found["mean_error"] = shift(new - old, design, scale)
    return found
