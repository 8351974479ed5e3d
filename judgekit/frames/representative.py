"""Can these labels speak for the whole frame? Only if every row had a chance of one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from judgekit.arguments import NotEnoughData
from judgekit.frames.groups import read_weights
from judgekit.frames.layout import Labels, Verdicts
from judgekit.frames.ratings import Ratings
from judgekit.frames.spec import DRAWN, UNSEEN_SHARE
from judgekit.frames.values import count_filled, distinct, is_numeric, read_values
from judgekit.wording import plural

SUSPECT = 0.001
UNRECORDED = "How the labels were drawn is not recorded; random sampling is assumed."
TO_CORRECT = "To correct it with people's labels, pass human=."
_DRAW = "Label a random sample of the whole frame: df.judge.label(path, n=100)."
_BY_STRATA = f"If you drew them by strata, pass weights= (one over each row's chance). Or: {_DRAW}"


def require_random(ratings: Ratings) -> list[str]:
    """Refuse labels that cannot stand for all rows. Gives a note on what had to be assumed."""
    ratings.require_both()
    require_drawn(ratings)
    if flattering := second_looks(ratings):
        raise NotEnoughData(flattering)
    return [] if ratings.recorded or ratings.rated[ratings.judged].all() else [UNRECORDED]


def skewed(ratings: Ratings) -> str:
    """A sentence if labels that no draw vouches for are on other kinds of rows than the rest."""
    vouched = ratings.recorded and not ratings.outside
    if vouched or not (name := _unlike_by_any_judge(ratings)):
        return ""
    return (
        f"The labels are not a random sample: {name!r} differs between labelled and "
        f"unlabelled rows (p < {SUSPECT})."
    )


def require_drawn(ratings: Ratings) -> None:
    """Refuse labels that stand for only some of the rows, by their record or by their verdicts."""
    if not (ratings.labels and ratings.recorded):
        if outside := ratings.outside:
            raise NotEnoughData(
                f"{outside:,} of {plural(len(ratings.raw), 'row')} were added after the labels "
                "were joined, as by a concat or a merge, and may have had no chance of one. If the "
                "labels were drawn from all these rows, call `with_labels` last, on the whole "
                "frame. To correct new rows by earlier labels, pass those as calibration=."
            )
        if problem := skewed(ratings):
            advice = _BY_STRATA
            if count := int(ratings.partly_rated.sum()):
                advice = (
                    f"People left a criterion blank in {plural(count, 'row')}. If it does not "
                    "apply there, estimate each criterion by itself, on the rows where it applies."
                )
            raise NotEnoughData(f"{problem} {advice}")
        return
    if ratings.unrecorded.any():
        raise NotEnoughData(
            "Some labels have a record of their random draw and others have none, so it is not "
            "known which rows those stand for. Pass by= a column that tells the parts apart."
        )
    if ratings.both.any() and not ratings.sampled_as(*DRAWN)[ratings.both].any():
        raise NotEnoughData(
            "Every label was picked by hand or made in sight of the verdict, so none speaks "
            f"for the other rows. {_DRAW}"
        )
    if outside := ratings.outside:
        raise NotEnoughData(
            f"{outside:,} of {plural(len(ratings.raw), 'row')} had no chance of being labelled: "
            f"the labels were drawn from other rows. Keep only the rows drawn from. Or: {_DRAW}"
        )
    if ratings.unanswered.any() and ratings.labelled.any():
        _require_answered(ratings, ratings.labels)


def _require_answered(ratings: Ratings, labels: Labels) -> None:
    """The draw was fair, but which of its rows got a label may not be."""
    advice = f"Label the rows that were drawn and have no label in {labels.column!r}."
    weights = read_weights(ratings.layout, labels.companion("weight"), np.zeros_like(ratings.rated))
    if weights is not None:
        unseen = ratings.unanswered & ~np.isin(weights, weights[ratings.labelled])
        if np.nansum(weights[unseen]) > UNSEEN_SHARE * np.nansum(weights):
            raise NotEnoughData(f"A whole part of the draw is blank. {advice}")
    plain = replace(ratings, rated=ratings.labelled, weights=None, row_weights=None)
    if name := _unlike_by_any_judge(plain, ratings.labelled | ratings.unanswered):
        raise NotEnoughData(
            f"The labels are not a random sample: {name!r} differs between the rows that "
            f"were labelled and those left blank (p < {SUSPECT}). {advice}"
        )


def _unlike_by_any_judge(ratings: Ratings, among: Any = True) -> str | None:
    """`_unlike_the_rest` in some rows. Labels by themselves go by the verdicts of their frame."""
    judges = [(ratings.verdicts, ratings.raw)]
    if ratings.verdicts.as_labels:
        judges = [(each, _positions(each)) for each in ratings.layout.judged if each.specs]
    for verdicts, raw in judges:
        own = replace(ratings, verdicts=verdicts, raw=np.where(among, raw, np.nan))
        if not own.rated[own.judged].all() and (name := _unlike_the_rest(own)):
            return name
    return None


def _positions(verdicts: Verdicts) -> np.ndarray:
    """Its numbers, or a number for each category, whatever the scale."""
    if is_numeric(verdicts.cells):
        return verdicts.cells.to_numpy(float, na_value=np.nan)
    codes = distinct(verdicts.cells)[0]
    return np.where(codes < 0, np.nan, codes)


def second_looks(ratings: Ratings) -> str:
    """A sentence if some of these raters were given mostly the rows that the judge missed."""
    if not (labels := ratings.labels) or len(columns := labels.fellow_raters()) < 2:
        return ""
    scale = ratings.scales.labels
    try:
        given = {name: read_values(ratings.layout.cells(name), scale) for name in columns}
    except ValueError:  # they only look like raters' columns
        return ""
    if scale.graded and ratings.scales.judge.binary:  # a column of passes, beside grades
        given, scale = {k: own for k, own in ratings.raters.items() if k in given}, ratings.scale
    rows = ratings.judged & (ratings.rated | ratings.unanswered)
    rows &= np.isfinite(list(given.values())).any(axis=0)
    given = {name: own[rows] for name, own in given.items()}
    always = [name for name, own in given.items() if not np.isnan(own).any()]
    if not always or set(always).issuperset(set(ratings.raters) & set(columns)):
        return ""
    first, later = np.array([given.pop(name) for name in always]), np.array([*given.values()])
    said = (ratings.passed if scale.binary else ratings.raw)[rows]
    table = pd.DataFrame({"again": np.isfinite(later).any(axis=0), "said": scale.nearest(said)})
    table["missed"] = ~scale.agrees(said, first[0])
    settled = np.ptp(first, axis=0) == 0  # a third opinion where two differ is no such choice
    differs = (np.isfinite(later) & (later != first[0])).any()
    harmless = not differs and set(always) <= set(ratings.raters)
    if harmless or _chance_of_overlap(table[settled]) >= SUSPECT:
        return ""
    return (
        "Further raters labelled mostly the rows on which the judge seemed wrong, which flatters "
        f"it. For a fair figure, pass human={always}."
    )


def _chance_of_overlap(table: pd.DataFrame) -> float:
    """That `again` and `missed` coincide so often, within each verdict (Mantel and Haenszel)."""
    groups = table.assign(both=table.again & table.missed).groupby("said")
    n, (again, missed, both) = groups.size(), (groups[k].sum() for k in ("again", "missed", "both"))
    excess = (both - again * missed / n).sum() - 0.5
    variance = (again / n * missed / n * (n - again) * (n - missed) / (n - 1).clip(1)).sum()
    return float(special.ndtr(-excess / np.sqrt(variance))) if variance else 1


def require_not_by_verdict(ratings: Ratings) -> list[str]:
    """Refuse labels that would distort the judge's error rates. Gives a note on what is assumed.

    Rows may be chosen by their label. So without a record, unusual verdicts prove nothing.
    """
    if ratings.recorded:
        chosen = bool(ratings.sampled_as("outside").any() and _unlike_the_rest(ratings))
    else:
        chosen = ratings.layout.origin().picked
    if chosen:
        raise NotEnoughData(
            "The labelled rows seem chosen by what the judge said of them, which distorts its "
            "error rates. If they were chosen otherwise, as by topic, keep only the rows drawn "
            f"from. Or: {_DRAW}"
        )
    unrecorded = "How the labelled rows were chosen is not recorded; it must not be by verdict."
    return [] if ratings.recorded else [unrecorded]


def corrected_with(ratings: Ratings) -> str:
    """A note on how many labels correct a figure. One on a row with no verdict does not."""
    note = f"Corrected with {plural(int(ratings.both.sum()), 'label')}."
    if more := int((ratings.rated & ratings.verdicts.failed).sum()):
        note += f" Left out: {plural(more, 'label')} on failed rows; estimate the labels' column "
        note += "by itself to count those too."
    return note


def unused_labels(ratings: Ratings) -> str:
    """A sentence if the frame has labels for these verdicts, but the call named none."""
    named = ratings.humans or ratings.verdicts.as_labels
    found = [] if named else ratings.layout.labels_for(ratings.verdicts)
    if not (found and count_filled(ratings.layout.cells(found[0]))):
        return ""
    return f"The labels in {found[0]!r} were not used."


def _unlike_the_rest(ratings: Ratings) -> str | None:
    """The first column in which the labelled rows differ from the others beyond chance."""
    return next((name for name, own in _signals(ratings) if _chance(own, ratings) < SUSPECT), None)


def _signals(ratings: Ratings) -> Iterator[tuple[str, np.ndarray]]:
    """What people choose rows by: the verdict, and whether triage sent the row to them."""
    # Labelled rows are calibrated by other maps than the rest, which alone can set them apart.
    source = ratings.verdicts.companion("from")
    if source and is_numeric(scores := ratings.layout.cells(source)):
        yield source, scores.to_numpy(float, na_value=np.nan)
    else:
        yield ratings.verdicts.column, ratings.raw
    # A criterion that does not apply to some rows leaves them with no overall label.
    for part in ratings.verdicts.parts.values() if ratings.partly_rated.any() else ():
        yield part.column, np.nan_to_num(_positions(part), nan=-1)
    if action := ratings.verdicts.triage("action"):
        yield action, distinct(ratings.layout.cells(action))[0]


def _chance(values: np.ndarray, ratings: Ratings) -> float:
    """How likely is a random sample to differ this much from the rest?

    Fisher's exact test of each band of values and each cut between bands, with Bonferroni.
    Bands catch labels on the doubtful middle, which leave the mean as it was.
    """
    from scipy import stats

    judged = ratings.judged & ~ratings.tuned
    values, labelled = values[judged], ratings.rated[judged]
    levels = np.unique(values)
    cuts = levels[:-1] if len(levels) <= 5 else np.unique(np.quantile(values, [0.2, 0.4, 0.6, 0.8]))
    if not (len(cuts) and labelled.any()):
        return 1
    bands = np.searchsorted(cuts, values)
    w = np.ones(labelled.sum()) if ratings.weights is None else ratings.weights[judged][labelled]
    size = w.sum() ** 2 / (w @ w)
    if ratings.clusters is not None:
        size = min(size, len(np.unique(ratings.clusters[judged][labelled])))
    drawn = np.bincount(bands[labelled], w * size / w.sum(), len(cuts) + 1).round()
    if np.ptp(w) == 0 and ratings.row_weights is None:
        rest = np.bincount(bands[~labelled], minlength=len(drawn))
    else:  # weighted labels stand for all rows, their own included
        rows = None if ratings.row_weights is None else np.nan_to_num(ratings.row_weights[judged])
        rest = np.bincount(bands, rows, len(drawn))
        rest = (rest * len(bands) / rest.sum()).round()
    seen, others = (np.append(x.cumsum()[:-1], x[1:-1]) for x in (drawn, rest))
    table = (drawn.sum() + rest.sum(), seen + others, drawn.sum())
    tails = np.minimum(stats.hypergeom.cdf(seen, *table), stats.hypergeom.sf(seen - 1, *table))
    return float(2 * tails.min() * len(tails))
