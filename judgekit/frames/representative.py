"""Can these labels speak for the whole frame? Only if every row had a chance of one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from judgekit.arguments import NotEnoughData
from judgekit.frames.groups import read_weights
from judgekit.frames.ratings import Ratings
from judgekit.frames.spec import DRAWN, UNSEEN_SHARE
from judgekit.frames.values import count_filled, distinct, is_numeric
from judgekit.wording import plural

SUSPECT = 0.001
UNRECORDED = "How the labels were drawn is not recorded; random sampling is assumed."
TO_CORRECT = "To correct it with people's labels, pass human=."
_FILL_IN = "Label the rows that were drawn and have none in that column."
_DRAW = "Label a random sample of the whole frame: df.judge.label(path, n=100)."


def require_random(ratings: Ratings) -> list[str]:
    """Refuse labels that cannot stand for all rows. Gives a note on what had to be assumed."""
    ratings.require_both()
    require_drawn(ratings)
    recorded = ratings.labels and ratings.labels.sampling is not None
    if ratings.rated[ratings.judged].all() or (recorded and not ratings.unanswered.any()):
        return []
    if recorded:  # the draw was fair, but which of its rows were answered may not be
        raw = np.where(ratings.labelled | ratings.unanswered, ratings.raw, np.nan)
        ratings = replace(ratings, raw=raw, rated=ratings.labelled, weights=None, row_weights=None)
    for name, values in _signals(ratings):
        if _chance(values, ratings) < SUSPECT:
            strata = "If you drew them by strata, pass weights= (one over each row's chance)."
            raise NotEnoughData(
                f"The labels are not a random sample: {name!r} differs between labelled and "
                f"unlabelled rows (p < {SUSPECT}). "
                + (_FILL_IN if recorded else f"{strata} Otherwise: {_DRAW}")
            )
    return [] if recorded else [UNRECORDED]


def require_drawn(ratings: Ratings) -> None:
    """Refuse labels whose own record says that they stand for only some of the rows."""
    if not ratings.labels or (sampling := ratings.labels.sampling) is None:
        return
    if ratings.unrecorded.any():
        raise NotEnoughData(
            "Some labels have a record of their random draw and others have none, so it is not "
            "known which rows those stand for. Pass by= a column that tells the parts apart."
        )
    if ratings.both.any() and not np.isin(sampling[ratings.both], DRAWN).any():
        raise NotEnoughData(
            "Every label was picked by hand or made in sight of the verdict, so none speaks "
            f"for the other rows. {_DRAW}"
        )
    if outside := int(np.isin(sampling, ["outside", ""]).sum()):
        raise NotEnoughData(
            f"{outside:,} of {plural(len(sampling), 'row')} had no chance of being labelled: "
            f"the labels were drawn from other rows. Keep only the rows drawn from. Or: {_DRAW}"
        )
    if ratings.unanswered.any() and (name := ratings.labels.companion("weight")):
        weights = read_weights(ratings.layout, name, ratings.unanswered)
        assert weights is not None
        unseen = ratings.unanswered & ~np.isin(weights, weights[ratings.labelled])
        if weights[unseen].sum() > UNSEEN_SHARE * np.nansum(weights):
            cause = f"A whole part of the draw has no label in {ratings.labels.column!r}."
            raise NotEnoughData(f"{cause} {_FILL_IN}")


def require_not_by_verdict(ratings: Ratings) -> list[str]:
    """Refuse labels that would distort the judge's error rates. Gives a note on what is assumed.

    Rows may be chosen by their label. So without a record, unusual verdicts prove nothing.
    """
    sampling = ratings.labels.sampling if ratings.labels else None
    if sampling is None:
        chosen = ratings.layout.origin().picked
    else:
        partial = (sampling == "outside").any()
        chosen = partial and any(_chance(own, ratings) < SUSPECT for _, own in _signals(ratings))
    if chosen:
        raise NotEnoughData(
            "The labelled rows seem chosen by what the judge said of them, which distorts its "
            "error rates. If they were chosen otherwise, as by topic, keep only the rows drawn "
            f"from. Or: {_DRAW}"
        )
    unrecorded = "How the labelled rows were chosen is not recorded; it must not be by verdict."
    return [unrecorded] if sampling is None else []


def unused_labels(ratings: Ratings) -> str:
    """A sentence if the frame has labels for these verdicts, but the call named none."""
    named = ratings.humans or ratings.verdicts.as_labels
    found = [] if named else ratings.layout.labels_for(ratings.verdicts)
    if not (found and count_filled(ratings.layout.cells(found[0]))):
        return ""
    return f"The labels in {found[0]!r} were not used."


def _signals(ratings: Ratings) -> Iterator[tuple[str, np.ndarray]]:
    """What people choose rows by: the verdict, and whether triage sent the row to them."""
    # Labelled rows are calibrated by other maps than the rest, which alone can set them apart.
    source = ratings.verdicts.companion("from")
    if source and is_numeric(scores := ratings.layout.cells(source)):
        yield source, scores.to_numpy(float, na_value=np.nan)
    else:
        yield ratings.verdicts.column, ratings.raw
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
    if not len(cuts):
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
