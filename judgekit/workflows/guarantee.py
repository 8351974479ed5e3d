"""The confidence above which a judge's verdicts can be accepted, with a bound on their errors.

After Trust or Escalate (Jung, Brahman and Choi 2024).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from judgekit.arguments import get_column
from judgekit.frames.passing import MAJORITY, misses_required, reaches
from judgekit.frames.ratings import Ratings
from judgekit.frames.repeats import read_copies
from judgekit.frames.representative import require_random
from judgekit.frames.values import distinct
from judgekit.wording import plural

RISK = 0.1
_GRID = np.linspace(0, 1, 21)


class Guarantee(NamedTuple):
    kept: np.ndarray
    cuts: dict[str, float | None]  # for each judge of a cascade; None if no cut passed
    sentence: str


def guaranteed(
    ratings: Ratings,
    confidence: np.ndarray,
    candidates: np.ndarray,
    min_score: float,
    max_error: float,
) -> Guarantee:
    """The candidates of which people would overrule at most `max_error`, with 90% probability."""
    assumed = require_random(ratings)
    if read_copies(ratings) is not None:
        raise ValueError("A guarantee needs each labelled row once, and here they are repeated.")
    if ratings.weights is not None:
        weights = ratings.weights[ratings.both]
        if not np.allclose(weights, weights[:1]):
            raise ValueError(
                "A guarantee needs a uniform random sample, and these labels have unequal "
                "weights. Draw one with df.judge.label(path, n=300)."
            )
    wrong = np.where(ratings.rated, overruled(ratings, min_score), np.nan)
    # A cascade's judges mean different things by their confidence, so each has its own cut.
    stage, stages = np.zeros(len(wrong), int), [ratings.verdicts.column]
    if decided_by := ratings.verdicts.companion("decided_by"):
        stage, stages = distinct(get_column(ratings.frame, decided_by))
    active = np.unique(stage[candidates & (stage >= 0)]).tolist()
    risk = RISK / max(len(active), 1)

    kept, cuts = np.zeros(len(wrong), bool), {}
    for i in active:
        rows = candidates & (stage == i)
        cut = loosest_cut(confidence[rows], wrong[rows], max_error, risk)
        cuts[str(stages[i])] = cut
        kept[rows] = confidence[rows] >= (math.inf if cut is None else cut)
    if kept.any():
        found = [
            f"{cut:.3g}" + f" for {name}" * bool(decided_by)
            for name, cut in cuts.items()
            if cut is not None
        ]
        sentence = (
            f"With {1 - RISK:.0%} probability, people would overrule at most {max_error * 100:g}% "
            f"of the accepted rows, whose confidence is at least {', '.join(found)}."
        )
    else:
        seen = wrong[candidates & ratings.rated]
        sentence = (
            f"Nothing is accepted: no cut guarantees an error of {max_error * 100:g}% or less. "
            f"People overruled {seen.sum():,.0f} of {plural(len(seen), 'labelled row')} that "
            f"could be accepted, and the test starts with the surest {_fewest(max_error, risk)}. "
            "Label more rows, or improve the judge."
        )
    return Guarantee(kept, cuts, " ".join([sentence, *assumed]))


def overruled(ratings: Ratings, min_score: float) -> np.ndarray:
    """Where people's label is too low, fails a required criterion, or is another category."""
    if ratings.scale.categories:
        return ratings.human != ratings.judge
    mark = min(min_score, MAJORITY) if ratings.scale.binary else min_score
    low = ~reaches(ratings.scale.normalise(ratings.human), mark)
    if ratings.scale.graded and ratings.verdicts.is_list:
        for name in ratings.humans:
            low |= misses_required(ratings.verdicts, labels=ratings.layout.labels(name))
    return low


def loosest_cut(
    confidence: np.ndarray, wrong: np.ndarray, max_error: float, risk: float
) -> float | None:
    """Test cuts from the strictest down, and stop at the first that fails. NaN is no label."""
    labelled, passed = ~np.isnan(wrong), None
    for cut in np.unique(np.quantile(confidence, _GRID, method="lower"))[::-1]:
        errors = wrong[labelled & (confidence >= cut)]
        if len(errors) >= _fewest(max_error, risk):
            if special.bdtr(errors.sum(), len(errors), max_error) > risk:
                break
            passed = float(cut)
    return passed


def _fewest(max_error: float, risk: float) -> int:
    """Twice the labels that a flawless cut needs, so that one early error does not end the walk."""
    return 2 * math.ceil(math.log(risk) / math.log1p(-max_error))
