"""Gates for CI. Each raises `AssertionError` with the worst rows, and otherwise returns nothing.

A row without a verdict counts as the worst it could be, so a failure can never open a gate.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.analysis.agreement import agreement
from judgekit.analysis.agreement.one_judge import BARS, GRADES, one_judge
from judgekit.arguments import NotEnoughData, get_column, names, require_shares
from judgekit.cells import cell_text, transcript, valid_text
from judgekit.frames.groups import hash_cells, number_rows
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.passing import reaches
from judgekit.frames.pooling import require_one_mark, require_same_judge
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.representative import second_looks
from judgekit.frames.scales import Ends, ScaleLike
from judgekit.frames.spec import ANSWERS
from judgekit.frames.systems import require_ordered
from judgekit.labels.keys import with_index
from judgekit.scale import BINARY, UNIT
from judgekit.stats.design import LEVEL
from judgekit.stats.matching import kappa_name
from judgekit.stats.scores import difference
from judgekit.wording import plural, span

__all__ = ["assert_agreement", "assert_no_regression", "assert_pass_rate", "assert_score"]
__tracebackhide__ = True  # pytest then points at the caller's line

SHOWN = 5  # rows
QUOTED = 200  # characters of a cell
_PAIRING = (
    "This gate pairs two runs on the same items, by the column on=. For runs on different items, "
    "stack them with pd.concat and use `compare`."
)


def assert_score(
    df: pd.DataFrame, judge: str | None = None, *, at_least: float, scale: ScaleLike | None = None
) -> None:
    """Is the mean score, on 0-1, at least `at_least`? An unjudged row counts as 0.

    >>> assert_score(pd.DataFrame({"score": [4, 5, 5]}), at_least=0.9, scale="1-5")

    The rows are taken as the whole test set, so the mean decides and not an interval.
    """
    require_shares(at_least=at_least)
    data = _read(_verdicts(df, judge), scale)
    norm = data.scales.judge.normalise(data.raw)
    _assert_mean(data, "mean score", norm, at_least)


def assert_pass_rate(
    df: pd.DataFrame,
    judge: str | None = None,
    *,
    at_least: float,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
) -> None:
    """Do at least `at_least` of the rows pass? An unjudged row fails.

    A row passes at `threshold`, on 0-1; by default at the mark that it was judged with, else 0.5.
    """
    require_shares(at_least=at_least)
    verdicts = _verdicts(df, judge)
    written = threshold is None and verdicts.derived("passed")
    data = _read(verdicts, scale, threshold, ends="seen" if written else "required")
    require_one_mark([replace(data, scale=BINARY).marks])
    passed = data.passed
    # People's votes count in parts, unless `threshold` says how many of them a row needs.
    if verdicts.as_labels and data.scales.judge.binary == (threshold is None):
        passed = Reader(data.scales, threshold).as_people(verdicts).human
    _assert_mean(data, "pass rate", passed, at_least)


def assert_no_regression(
    new: pd.DataFrame,
    baseline: pd.DataFrame,
    judge: str | None = None,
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
    columns = {"new": _verdicts(new, judge), "baseline": _verdicts(baseline, judge)}
    new, baseline = (each.layout.df for each in columns.values())
    require_same_judge(columns)
    scale = scale or next((own for each in columns.values() for own in each.scales), None)
    read = [_read(each, scale) for each in columns.values()]
    require_one_mark(data.marks for data in read)
    after, before = (data.scores() for data in read)
    hashes = [np.append(_key(baseline, name), _key(new, name)) for name in names(on)]
    items = np.where(np.all(hashes, axis=0), number_rows(hashes), -1)
    if blank := int((items < 0).sum()):
        raise ValueError(f"{on!r} is blank in {plural(blank, 'row')}, which cannot be paired.")
    old_items, new_items, count = items[: len(baseline)], items[len(baseline) :], items.max() + 1
    if not np.isin(new_items, old_items).any():
        raise ValueError(f"The two frames share no value of {on!r}. {_PAIRING}")

    low, high = before.ends
    old = before.unjudged_at(high).per_item(old_items, count)
    found = after.unjudged_at(low).per_item(new_items, count)
    absent, now = old.judged & ~found.judged, replace(found.unjudged_at(low), weights=old.weights)
    change = difference(old, now, paired=True)(LEVEL).stretched(0, 1 / (high - low))
    if change.low > -margin:
        return

    seen = before.per_item(old_items, count)  # only verdicts that were given can show a regression
    seen_now = replace(after.per_item(new_items, count), weights=seen.weights)
    shown = difference(seen, seen_now, paired=True)(LEVEL)
    lines = [
        f"A regression of over {margin:g} is "
        f"{'shown' if shown.high < -margin * (high - low) else 'possible'}"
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
    was = seen.judge[new_items]
    drops = after.unjudged_at(low).judge - old.judge[new_items]
    _fail(lines, columns["new"], np.where(drops < 0, drops, np.inf), ("was", was))


def assert_agreement(
    df: pd.DataFrame,
    judge: str | None = None,
    human: Any = None,
    *,
    at_least: str | float = "acceptable",
    measure: str | None = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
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
    if len(names(judge)) > 1:
        raise TypeError("A gate checks one column. Call it for each of them.")
    try:
        results = [agreement(df, judge, human, scale=scale, threshold=threshold, cluster=cluster)]
    except NotEnoughData as error:
        raise AssertionError(f"Agreement cannot be measured: {error}") from None
    data = results[0].ratings
    if flattering := second_looks(data):
        raise AssertionError(f"Agreement cannot be measured: {flattering}")
    if (unjudged := data.rated & ~data.judged).any():
        results.append(one_judge(data.at_extreme(unjudged), LEVEL, BARS, guessed=False))

    for result in results:
        lines = [result.sentence]
        if isinstance(at_least, str):
            if GRADES.index(str(result.verdict)) >= GRADES.index(at_least):
                continue
            lines.insert(0, f"Agreement is not shown to be {at_least}.")
        else:
            name = measure or kappa_name(data.scale)
            if name not in result.table.index:
                raise ValueError(f"`measure` is one of {list(result.table.index)}, got {name!r}.")
            if result.table.low[name] >= at_least:
                continue
            lines = [
                f"{name} is {span(result.table.loc[name])}; all of that must reach {at_least:g}."
            ]
        if result is not results[0]:
            count = plural(int(unjudged.sum()), "unjudged row")
            lines.append(f"That counts {count} as the worst disagreement.")
        held = data.unquotable
        open_rows = data.labelled & ~held if held.any() else data.rated
        order = np.where(open_rows & (data.gaps != 0), -data.gaps, np.inf)
        said = [None if np.isnan(label) else data.scale.text(label) for label in data.human]
        _fail(lines, data.verdicts, order, ("people", said))


def _verdicts(df: pd.DataFrame, judge: str | None) -> Verdicts:
    """Without the rows that gave the criterion nothing to judge, which is no failure."""
    verdicts = Layout(df).verdicts(judge, "score")
    return verdicts.take(np.flatnonzero(~spared)) if (spared := verdicts.spared).any() else verdicts


def _read(
    verdicts: Verdicts,
    scale: ScaleLike | None,
    threshold: float | None = None,
    ends: Ends = "required",
) -> Ratings:
    if not len(verdicts.layout):
        raise AssertionError("The frame has no rows, so nothing was judged.")
    reader = Reader(scale, threshold, ends=ends, as_drawn=False)
    try:
        data = reader.read(verdicts.layout, verdicts.column)
    except NotEnoughData:  # no row has a verdict, and each counts as the worst on any scale
        data = replace(reader, scale=UNIT).read(verdicts.layout, verdicts.column)
    require_ordered(data.scale, verdicts.column)
    return data


def _key(df: pd.DataFrame, name: Hashable) -> np.ndarray:
    """Hashed as text, since a key may be 7 in one frame and "7" in the other."""
    cells = get_column(with_index(df, [name]), name, advice=_PAIRING)
    return hash_cells(cells if cells.dtype.kind == "O" else cells.astype(object))


def _assert_mean(data: Ratings, what: str, values: np.ndarray, at_least: float) -> None:
    unjudged, rows = int((~data.judged).sum()), plural(len(values), "row")
    mean = np.average(np.nan_to_num(values), weights=data.scores().weights)
    if data.judged.any() and reaches(mean, at_least):
        return
    lines = [f"The {what} is {mean:.4g} over {rows}; it must reach {at_least:g}."]
    if unjudged:
        lines.append(f"That counts {plural(unjudged, 'unjudged row')} as the worst.")
    _fail(lines, data.verdicts, np.where(values == 1, np.inf, data.raw))


def _fail(
    lines: list[str], verdicts: Verdicts, order: np.ndarray, beside: tuple[str, Any] | None = None
) -> None:
    """Raise, quoting the rows lowest in `order` and some with none (NaN). Infinity is left out."""
    df, texts = verdicts.layout.df, verdicts.texts
    quoted = {role: texts[role] for role in ("input", *ANSWERS) if role in texts}
    if reason := verdicts.companion("reason"):
        quoted["reason"] = get_column(df, reason)
    ranked = np.argsort(order, kind="stable")[: np.isfinite(order).sum()][:SHOWN]
    worst = [*ranked, *np.flatnonzero(np.isnan(order))[: max(SHOWN - len(ranked), 2)]]
    lines += ["", "The worst rows:"] if worst else []
    for position in worst:
        status = verdicts.statuses[position] or "no verdict"
        verdict = cell_text(df[verdicts.column].iloc[position]) or f"NA ({status})"
        other = f", {beside[0]} {cell_text(beside[1][position]) or 'NA'}" if beside else ""
        lines.append(f"  {df.index[[position]].tolist()[0]!r}: {verdicts.column} {verdict}{other}")
        for title, cells in quoted.items():
            if text := _quoted(cells.iloc[position]):
                lines.append(f"      {title}: {text}")
    raise AssertionError(valid_text("\n".join(lines)))


def _quoted(cell: Any) -> str:
    """The start of a text, or the end of a conversation."""
    text = cell_text(cell) or ""
    if len(text) <= QUOTED:
        return text and repr(text)
    return f"...{text[-QUOTED:]!r}" if transcript(cell) else f"{text[:QUOTED]!r}..."
