"""Does the judge agree with people?"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from judgekit.analysis.agreement.judges import best_judge
from judgekit.analysis.agreement.no_judge import among_raters
from judgekit.analysis.agreement.one_judge import Agreement, Bars, one_judge, read_bars
from judgekit.analysis.result import Result, repeatable
from judgekit.analysis.slices import Analyse, by_slices
from judgekit.arguments import names
from judgekit.frames.layout import Layout
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike, Scales
from judgekit.wording import quote


@repeatable
def agreement(
    df: pd.DataFrame,
    judge: str | Sequence[str] | None = None,
    human: str | Sequence[str] | None = None,
    *,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    bars: Bars | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Agreement:
    """Does the judge agree with people?

    >>> df = pd.DataFrame({"score": [1, 2, 3, 4, 5] * 20, "human": [1, 2, 4, 4, 5] * 20})
    >>> agreement(df).verdict
    'good'

    The verdict is "good", "acceptable", "poor" or "cannot tell", and comes from the intervals:
    the weakest grade of Spearman, quadratic kappa and `within_1` on an ordered scale, and
    kappa's otherwise.

    Parameters
    ----------
    judge
        The column of verdicts; by default "score", "winner" or the only one. Several columns are
        compared in one table, with their paired differences. Columns of different criteria are
        each compared with their own labels.
    human
        The column of labels, or one for each person; by default "human", or for a criterion its
        own. With several people, `.raters` has each one, and `.ceiling` says how well they agree
        with each other. On a frame with no verdicts, that is the result: Krippendorff's alpha.
    scale
        "1-5", "binary", a list of categories... By default the judge's own, else the range seen.
    threshold
        The pass mark on 0-1, in place of the recorded one. It makes both sides pass or fail.
    bars
        Other marks for good and acceptable, such as `{"kappa": (0.8, 0.6)}`.
    by
        Columns whose values slice the frame. The intervals then hold for all slices together.
    cluster
        A column whose equal values mark related rows, such as turns of one chat.
    weights
        A column with one over each row's chance of being drawn, or with `human`, labelled;
        by default, what `with_labels` or `sample` recorded.
    """
    layout, marks = Layout(df), read_bars(bars or {})
    reader = Reader(scale, threshold, cluster, weights)
    unjudged = judge is None and not layout.judged
    if unjudged and (people := among_raters(layout, human, reader, marks)):
        return by_slices(layout, by, people)
    judges = [layout.verdicts(name).column for name in ([None] if judge is None else names(judge))]
    if not judges or len(set(judges)) < len(judges) or (human is not None and not names(human)):
        raise ValueError("Name at least one column for `judge` and for `human`, each only once.")

    def prepare(judges: list[Any], humans: list[Any]) -> Analyse:
        readers = _readers(reader, layout, judges, humans)
        guessed = scale is None and not any(layout.verdicts(name).specs for name in judges)

        def analyse(rows: Layout, level: float) -> Result:
            read = {name: own.read(rows, name, humans) for name, own in readers.items()}
            results = {name: one_judge(data, level, marks, guessed) for name, data in read.items()}
            return results[judges[0]] if len(judges) == 1 else best_judge(results, level)

        return analyse

    own = _labels_of(layout, judges, human)
    if len({layout.labels(humans[0]).parts for humans in own.values()}) == 1:  # they are rivals
        return by_slices(layout, by, prepare(judges, own[judges[0]]))
    return by_slices(layout, by, {name: prepare([name], humans) for name, humans in own.items()})


def _labels_of(layout: Layout, judges: list[Any], human: Any) -> dict[Any, list[Any]]:
    """People's columns for each judge. One that names none of their criteria takes another's."""
    if len(judges) == 1:
        return {judges[0]: layout.humans(judges[0], human)}
    labelled = {name for each in layout.labelled for name in each.criteria}
    found = {}
    for verdicts in map(layout.verdicts, judges):
        if verdicts.criteria & labelled or (verdicts.part and layout.labels_for(verdicts)):
            humans = layout.humans(verdicts.column, human)
            found[verdicts.column] = [layout.labels(each).answering(verdicts) for each in humans]
    borrowed = {tuple(humans) for humans in found.values()}
    for name in (name for name in judges if name not in found):
        own = layout.verdicts(name)
        if human is None and len(borrowed) == 1 and (judges[0] in found or not own.specs):
            found[name] = list(*borrowed)
        else:
            found[name] = layout.humans(name if borrowed or own.suffix else judges[0], human)
    _require_same_labels(layout, found)
    return {name: found[name] for name in judges}


def _require_same_labels(layout: Layout, found: Mapping[Any, list[Any]]) -> None:
    """After a merge, each side has labels of its own, which may answer another question."""
    for one, other in combinations({own[0] for own in found.values()}, 2):
        if layout.labels(one).parts != layout.labels(other).parts:
            continue
        both = layout.df[[one, other]].dropna().astype(object)
        if (both[one] != both[other]).any():
            raise ValueError(
                f"These judges have different labels, in {quote(sorted([one, other]))}. Name one "
                "as human=, or check each judge by itself."
            )


def _readers(
    reader: Reader, layout: Layout, judges: list[Any], humans: list[Any]
) -> dict[Any, Reader]:
    """Judges share one scale, unless each is cut to pass or fail."""
    own = {name: reader.settled(layout, [name], humans) for name in judges}
    if len(own) == 1 or all(
        isinstance(r.scale, Scales) and r.scale.labels.binary for r in own.values()
    ):
        return own
    return dict.fromkeys(judges, reader.settled(layout, judges, humans))
