"""`compare`: is the challenger better, by scores?"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.result import Result, decide, measures, to_settle
from judgekit.analysis.slices import by_slices, require_distinct
from judgekit.arguments import NotEnoughData, check_names, names
from judgekit.frames.groups import name_key, read_groups
from judgekit.frames.layout import Layout
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike
from judgekit.frames.systems import MAX_SYSTEMS, Entry, read_long, read_wide, system_gap
from judgekit.wording import plural, span


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Result):
    """Challenger minus baseline. `verdict` is "better", "worse" or "cannot tell"."""

    question = "Is the challenger better than the baseline?"
    reference = 0

    means: pd.DataFrame  # of each side, on the rows compared


def compare(
    df: pd.DataFrame,
    baseline: Any,
    challenger: Any,
    human: Any = None,
    *,
    judge: str | None = None,
    system: Hashable | None = None,
    item: Any = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    by: Any = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Comparison:
    """Is the challenger better than the baseline? The mean of their paired differences.

    >>> df = pd.DataFrame({"v1": [3, 4, 2, 5] * 10, "v2": [4, 4, 3, 5] * 10})
    >>> compare(df, "v1", "v2").verdict
    'better'

    "better" and "worse" need an interval that excludes 0, even with every failed row at the
    extreme that speaks against them. Scores from different judges or rubrics are refused.

    Parameters
    ----------
    baseline, challenger
        Two columns of scores; or, with `system`, two of that column's values.
    human
        People's labels on a random sample, which correct a judge that flatters one side: the
        baseline's column and the challenger's, or one column with `system`.
    judge, system, item
        For a long frame: the columns of scores, of systems' names, and of what pairs their rows.
        Repeats of an item are averaged. With no `item`, rows are taken as independent.
    scale, threshold, by, cluster, weights
        As in `agreement`.
    """
    layout = Layout(df)
    check_names(baseline, challenger, judge, item)
    humans = names(human)
    if system is None:
        if judge is not None or item is not None:
            raise ValueError("`judge` and `item` are for a long frame: name its `system` column.")
        if len(humans) not in (0, 2):
            raise ValueError(
                'Each side needs its own labels: human=("human_v1", "human_v2"). For people\'s '
                "preferences between the two, use `win_rate`."
            )
        columns = [baseline, challenger]
    else:
        layout = layout.take(_rows_of(layout, system, baseline, challenger))
        columns = [layout.verdicts(judge).column]
    reader = Reader(scale, threshold, cluster, weights).settled(layout, columns, humans)
    require_distinct(layout, columns)

    def analyse(rows: Layout, level: float) -> Comparison:
        if system is None:
            entries, notes = read_wide(rows, columns, humans, reader)
        else:
            found, notes = read_long(reader.read(rows, columns[0], human), system, item)
            keyed = {name_key(name): entry for name, entry in found.items()}
            if len(keyed) < 2:
                raise NotEnoughData(f"Only one of {baseline!r} and {challenger!r} has rows.")
            entries = {name: keyed[name_key(name)] for name in (baseline, challenger)}
        own = humans[-1] if humans and system is None else human  # the challenger's labels
        shown = layout.column_of(columns[-1])
        return replace(_comparison(rows, entries, level, notes, shown, own), reader=reader)

    return by_slices(layout, by, analyse)


def _rows_of(layout: Layout, system: Hashable, *wanted: Any) -> np.ndarray:
    """The rows of two systems. Others may have been judged in other ways."""
    (codes,), found = read_groups(layout, [system], MAX_SYSTEMS)
    keys, chosen = list(map(name_key, found)), set(map(name_key, wanted))
    for name in wanted:
        if name_key(name) not in keys:
            raise ValueError(f"Column {system!r} has no {name!r}. Its values are {found[:20]}.")
    if len(chosen) < 2:
        raise ValueError(f"The baseline and the challenger are both {wanted[0]!r}.")
    return np.flatnonzero(np.isin(codes, [keys.index(key) for key in chosen]))


def _comparison(
    layout: Layout,
    entries: dict[Hashable, Entry],
    level: float,
    notes: list[str],
    judge: Any,
    human: Any,
) -> Comparison:
    (old, baseline), (new, challenger) = entries.items()
    sides = [baseline, challenger]
    if baseline.items is not None:
        shared = np.logical_and(*(side.covers(side.scores.judged) for side in sides))
        sides = [side.only(shared) for side in sides]
    if not all(side.scores.judged.any() for side in sides):
        raise NotEnoughData(f"Nothing has a verdict for both {old!r} and {new!r}.")
    used, failed, labelled = np.zeros((3, len(layout)), bool)
    for side, whole in zip(sides, entries.values(), strict=True):
        used[side.rows[side.scores.judged]] = True
        labelled[side.rows[side.scores.labelled]] = True
        failed[whole.rows[whole.scores.failed]] = True

    figure = system_gap(sides[0], sides[1])(level)
    figures, size = {"difference": figure}, (int(used.sum()), "row")
    if corrected := baseline.scores.human is not None:
        first, second = (replace(side, scores=side.scores.judge_only()) for side in sides)
        figures["judge_only"] = system_gap(first, second)(level)
        size = (int(labelled.sum()), "labelled row")
        notes = [f"Corrected with {plural(*size)}.", *notes]
    verdict, doubt = decide(
        figure, 0, int(failed.sum()), lambda side: system_gap(baseline, challenger, side)(level)
    )

    title = f"{new} is {verdict} than {old}"
    if verdict == "cannot tell":
        title = f"Cannot tell whether {new} is better than {old}"
        doubt = doubt or (to_settle(figure, 0, *size) if figure.defined else "")
    percent = baseline.scores.scale.binary
    what = "pass rate" if percent else "mean"
    found = "the labels put" if layout.verdicts(judge).as_labels else "the judge puts"
    found = "people would put" if corrected else found
    found += f" the change in {what} at {span(figure, '+z.1%' if percent else '+z.2f')}"
    each = {k: side.lined_up().mean()(level) for k, side in zip(entries, sides, strict=True)}
    means = measures(each, "system")
    return Comparison(
        sentence=f"{title}: {found if figure.defined else figure.reason}. {doubt}".strip(),
        title=title,
        table=measures(figures),
        means=means,
        folded={"Each side's mean": means},
        verdict=verdict,
        notes=tuple(notes),
        axis={"xlabel": f"Difference in {what}: {new} − {old}", "percent": percent},
        beside=("judge_only",),
        judge=judge,
        human=human,
        layout=layout,
        used=used,
    )
