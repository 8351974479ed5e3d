"""Gates for CI. Each raises `AssertionError` with the worst rows, and otherwise returns nothing.

A row without a verdict counts as the worst it could be, so a failure can never open a gate.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.agreement import GRADES, Agreement, agreement
from judgekit.arguments import NotEnoughData, default_judge, get_column, names, require_shares
from judgekit.cells import cell_text, valid_text
from judgekit.criteria.rubric import DEFAULT_THRESHOLD, reaches
from judgekit.frames.groups import read_items
from judgekit.frames.pooling import refuse_other_judges
from judgekit.frames.ratings import read
from judgekit.frames.scales import ScaleLike, find_scale
from judgekit.frames.spec import locate
from judgekit.frames.systems import require_ordered
from judgekit.frames.texts import read_texts
from judgekit.scale import UNIT
from judgekit.stats.intervals import LEVEL
from judgekit.stats.scores import Scores, difference
from judgekit.wording import plural, span

__all__ = ["assert_agreement", "assert_no_regression", "assert_pass_rate", "assert_score"]
__tracebackhide__ = True  # pytest then points at the caller's line

SHOWN = 5


def assert_score(
    df: pd.DataFrame, judge: str = "score", *, at_least: float, scale: ScaleLike | None = None
) -> None:
    """Is the mean score, on 0-1, at least `at_least`? An unjudged row counts as 0.

    >>> assert_score(pd.DataFrame({"score": [4, 5, 5]}), at_least=0.9, scale="1-5")

    The rows are taken as the whole test set, so the mean decides and not an interval.
    """
    require_shares(at_least=at_least)
    scores = _scores(df, judge, scale)
    norm = scores.scale.normalise(scores.judge)
    _assert_mean(df, judge, "mean score", norm, norm, scores.weights, at_least)


def assert_pass_rate(
    df: pd.DataFrame, judge: str = "score", *, at_least: float, scale: ScaleLike | None = None
) -> None:
    """Do at least `at_least` of the rows pass? An unjudged row fails.

    A row passes by `<judge>_passed`; with no such column, at its criterion's threshold or 0.5.
    """
    require_shares(at_least=at_least)
    judged = locate(df, judge)
    if column := judged.companion("passed"):
        scores = _scores(df, column)
        order = read(df, judge, scale=scale).judge if scores.judged.any() else scores.judge
        passed = np.where(np.isnan(order), np.nan, scores.judge)
    else:
        scores = _scores(df, judge, scale)
        own = judged.part.threshold if judged.part else None
        mark, order = DEFAULT_THRESHOLD if own is None else own, scores.judge
        passed = scores.where(lambda values: reaches(scores.scale.normalise(values), mark)).judge
    worst = np.where(passed == 1, np.inf, np.where(np.isnan(passed), np.nan, order))
    _assert_mean(df, judge, "pass rate", passed, worst, scores.weights, at_least)


def assert_no_regression(
    new: pd.DataFrame,
    baseline: pd.DataFrame,
    judge: str = "score",
    *,
    on: Any = "input",
    margin: float = 0.05,
    scale: ScaleLike | None = None,
) -> None:
    """Is `new` shown to be no worse than `baseline`, within `margin` on 0-1?

    Rows are paired on the column or columns `on`. The gate opens only if the 95% interval of the
    mean change lies above `-margin`, so too few rows close it. An item that is unjudged or absent
    in `new` counts as the lowest score, and one unjudged in `baseline` as the highest.
    """
    require_shares(margin=margin)
    refuse_other_judges({"new": (new, judge), "baseline": (baseline, judge)})
    scale = scale or locate(new, judge).scale or locate(baseline, judge).scale
    before, after = _scores(baseline, judge, scale), _scores(new, judge, scale)
    keys = pd.concat([_keys(baseline, on), _keys(new, on)], ignore_index=True)
    items = read_items(keys, list(keys))
    if blank := int((items < 0).sum()):
        raise ValueError(f"{on!r} is blank in {plural(blank, 'row')}, which cannot be paired.")
    old_items, new_items, count = items[: len(baseline)], items[len(baseline) :], items.max() + 1
    if not np.isin(new_items, old_items).any():
        raise ValueError(f"The two frames share no value of {on!r}.")

    low, high = before.ends
    old = before.unjudged_at(high).per_item(old_items, count)
    found = after.unjudged_at(low).per_item(new_items, count)
    absent, now = old.judged & ~found.judged, replace(found.unjudged_at(low), weights=old.weights)
    change = difference(old, now, paired=True)(LEVEL).stretched(0, 1 / (high - low))
    if change.low > -margin:
        return

    lines = [
        f"A regression of over {margin:g} is {'shown' if change.high < -margin else 'possible'}"
        f": the mean changed by {change.reason or span(change, '+.3f')} on 0-1, over "
        f"{plural(int(old.judged.sum()), 'item')}."
    ]
    lacking = {
        "unjudged in new, counted as lowest": (~after.judged).sum(),
        "absent from new, counted as lowest": absent.sum(),
        "unjudged in baseline, counted as highest": (~before.judged).sum(),
    }
    lines += [f"{number:,} {what}." for what, number in lacking.items() if number]
    if not change.estimate <= -margin:
        lines.append("More items, or a wider margin, would settle it.")
    was = old.judge[new_items]
    drops = after.unjudged_at(low).judge - was
    _fail(lines, new, judge, np.where(drops < 0, drops, np.inf), ("was", was))


def assert_agreement(
    df: pd.DataFrame,
    judge: str | None = None,
    human: Any = "human",
    *,
    at_least: str | float = "acceptable",
    measure: str | None = None,
    scale: ScaleLike | None = None,
    cluster: Hashable | None = None,
) -> None:
    """Is the judge shown to agree with people?

    `at_least` is the verdict of `agreement` to reach, "acceptable" or "good"; or a number that
    the whole interval of `measure` must reach. That is by default `kappa_quadratic` on an ordered
    scale and `kappa` otherwise. A labelled row with no verdict counts as the worst disagreement.
    """
    if not isinstance(at_least, str):
        require_shares(at_least=at_least)
    elif at_least not in GRADES[2:] or measure is not None:
        raise ValueError('`at_least` is "acceptable" or "good"; with a `measure`, it is a number.')
    if measure in ("mean_error", "confidence_brier"):
        raise ValueError(f"Higher is not better for {measure!r}, so it takes no minimum.")
    judge = default_judge(df, judge)
    try:
        results = [agreement(df, judge, human, scale=scale, cluster=cluster)]
    except NotEnoughData as error:
        raise AssertionError(f"Agreement cannot be measured: {error}") from None
    data = results[0].ratings
    if unjudged := int((data.labelled & ~data.both).sum()):
        results.append(
            agreement(_contrary(results[0]), judge, human, scale=data.scale, cluster=cluster)
        )

    for result in results:
        lines = [result.sentence]
        if isinstance(at_least, str):
            if GRADES.index(str(result.verdict)) >= GRADES.index(at_least):
                continue
            lines.insert(0, f"Agreement is not shown to be {at_least}.")
        else:
            name = measure or (
                "kappa_quadratic" if "kappa_quadratic" in result.table.index else "kappa"
            )
            if name not in result.table.index:
                raise ValueError(f"`measure` is one of {list(result.table.index)}, got {name!r}.")
            if result.table.low[name] >= at_least:
                continue
            lines = [
                f"{name} is {span(result.table.loc[name])}; all of that must reach {at_least:g}."
            ]
        if result is not results[0]:
            lines.append(
                f"That counts {plural(unjudged, 'unjudged row')} as the worst disagreement."
            )
        gaps = np.abs(data.judge - data.human)
        order = np.where(data.labelled & (gaps != 0), -gaps, np.inf)
        said = data.human if not data.scale.categories else _cells(data.human, data.scale)
        _fail(lines, df, judge, order, ("people", said))


def _contrary(result: Agreement) -> pd.DataFrame:
    """The frame, with the verdict furthest from people's wherever the judge gave none."""
    data, judged = result.ratings, locate(result.frame, result.judge)
    low, high = data.scale.low, data.scale.high
    contrary = np.where(data.human > (low + high) / 2, low, high)
    values = np.where(data.labelled & ~data.both, contrary, data.judge)
    frame = result.frame.drop(columns=names(judged.companion("status")))
    frame[result.judge] = _cells(values, data.scale) if data.scale.categories else values
    return frame


def _cells(positions: np.ndarray, scale: Any) -> np.ndarray:
    return np.array([*scale.categories, None], object)[np.nan_to_num(positions, nan=-1).astype(int)]


def _scores(df: pd.DataFrame, judge: str, scale: ScaleLike | None = None) -> Scores:
    if not len(get_column(df, judge)):
        raise AssertionError("The frame has no rows, so nothing was judged.")
    try:
        found = find_scale(df, [judge], scale, guess=False)
    except NotEnoughData:  # no row has a verdict, and each counts as the worst on any scale
        found = UNIT
    require_ordered(found, judge)
    return read(df, judge, scale=found).scores()


def _keys(df: pd.DataFrame, on: Any) -> pd.DataFrame:
    def key(name: Hashable) -> pd.Series:
        indexed = name not in df.columns and name in df.index.names
        values = df.index.get_level_values(name) if indexed else get_column(df, name)
        return pd.Series(values.astype(object).to_numpy(), dtype=object)

    return pd.DataFrame(dict(enumerate(map(key, names(on)))))


def _assert_mean(
    df: pd.DataFrame,
    judge: str,
    what: str,
    values: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    at_least: float,
) -> None:
    unjudged = int(np.isnan(values).sum())
    mean = np.average(np.nan_to_num(values), weights=weights)
    if unjudged < len(df) and reaches(mean, at_least):
        return
    lines = [f"The {what} is {mean:.4g} over {plural(len(df), 'row')}; it must reach {at_least:g}."]
    if unjudged:
        lines.append(f"That counts {plural(unjudged, 'unjudged row')} as the worst.")
    _fail(lines, df, judge, np.where(values == 1, np.inf, order))


def _fail(
    lines: list[str],
    df: pd.DataFrame,
    judge: str,
    order: np.ndarray,
    beside: tuple[str, np.ndarray] | None = None,
) -> None:
    """Raise, quoting the rows lowest in `order` and some with none (NaN). Infinity is left out."""
    judged = locate(df, judge)
    quoted = read_texts(df, judge)
    if reason := judged.companion("reason"):
        quoted["reason"] = get_column(df, reason)
    status = judged.companion("status")
    ranked = np.argsort(order, kind="stable")[: np.isfinite(order).sum()][:SHOWN]
    worst = [*ranked, *np.flatnonzero(np.isnan(order))[: max(SHOWN - len(ranked), 2)]]
    lines += ["", "The worst rows:"] if worst else []
    for position in worst:
        row = df.iloc[position]
        verdict = cell_text(row[judge]) or f"NA ({row[status] if status else 'no verdict'})"
        other = f", {beside[0]} {cell_text(beside[1][position])}" if beside else ""
        lines.append(f"  {df.index[[position]].tolist()[0]!r}: {judge} {verdict}{other}")
        for title, cells in quoted.items():
            if text := cell_text(cells.iloc[position]):
                lines.append(f"      {title}: {text[:200]!r}{'...' * (len(text) > 200)}")
    raise AssertionError(valid_text("\n".join(lines)))
