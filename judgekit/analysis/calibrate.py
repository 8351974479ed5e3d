"""`calibrate`: the cut, or the map of scores, that brings a judge closest to people."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from judgekit.analysis.agreement.judges import differences
from judgekit.analysis.result import Result, measures, to_settle
from judgekit.analysis.slices import stacked
from judgekit.arguments import NotEnoughData, require, require_shares
from judgekit.display.charts import fixed_and_broken
from judgekit.frames.groups import hash_rows
from judgekit.frames.layout import Layout, Verdicts, column_name
from judgekit.frames.passing import DEFAULT, cut, misses_required
from judgekit.frames.pooling import require_same_judge
from judgekit.frames.ratings import Ratings, Sides
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike, Scales
from judgekit.frames.spec import ANSWERS, Part, Spec
from judgekit.frames.values import as_column
from judgekit.scale import Scale
from judgekit.stats.intervals import Interval, mean_interval
from judgekit.stats.matching import kappa_name, match
from judgekit.stats.quantiles import QuantileMap, hit_rates
from judgekit.wording import plural, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FOLDS = 10
MIN_LABELS = 20
Floors = tuple[float, float]  # of TPR and TNR
ScoreMap = Callable[[np.ndarray], np.ndarray]  # from the judge's scores to people's scale


@dataclass(frozen=True, eq=False)
class Fit:
    """A map from all the tuning labels, and one without each fold of them."""

    whole: ScoreMap
    folds: list[ScoreMap]
    fold_of: pd.Series  # by the key of each row that was fitted on
    cut: float | None  # on the judge's scale, for labels of pass or fail

    def __call__(self, data: Ratings, rows: np.ndarray) -> np.ndarray:
        """The value of each marked row, from a map that never saw its label; NaN for the rest."""
        rows, values = np.flatnonzero(rows), np.full(len(rows), np.nan)
        fold = self.fold_of.reindex(_keys(data, rows), fill_value=-1).to_numpy()
        for number, mapping in enumerate([self.whole, *self.folds], -1):
            values[rows[fold == number]] = mapping(data.raw[rows[fold == number]])
        if self.cut is not None:  # no cut on the mean makes up for a check that had to pass
            values *= ~misses_required(data.verdicts, only_checks=True)
        return values


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Calibration(Result):
    """The calibrated judge beside the raw one and a constant. `verdict` is by their kappas."""

    question = "Does calibrating bring the judge closer to people?"

    ratings: Ratings
    fit: Fit
    gain: Interval  # in kappa, quadratic for graded labels
    curve: pd.DataFrame  # by the judge's score: `tpr` and `tnr` with the cut there, or `calibrated`

    @property
    def cut(self) -> float | None:
        """The lowest score that passes, on the judge's scale; None for graded labels."""
        return self.fit.cut

    @property
    def threshold(self) -> float | None:
        """The cut on 0-1, as `threshold=` takes it."""
        return None if self.cut is None else self.ratings.scales.judge.normalise(self.cut)

    def apply(self, df: pd.DataFrame, name: str = "calibrated") -> pd.DataFrame:
        """Any frame of this judge, with the calibrated verdicts in the column `name`.

        A row that was fitted on gets its out-of-fold value, so later analyses stay honest.
        """
        layout, scales = Layout(df), self.ratings.scales
        verdicts = layout.verdicts(self.judge)
        require_same_judge({"the calibration": self.ratings.verdicts, "this frame": verdicts})
        # With no texts, its label is a part of what tells a row that was fitted on.
        humans = () if _has_texts(self.ratings.verdicts) else self.ratings.humans
        data = Reader(scales).read(layout, self.judge, [c for c in humans if c in df.columns])
        values = self.fit(data, data.judged)
        new = {"": as_column(values).astype("boolean" if scales.labels.binary else "Float64")}
        new["from"] = as_column(data.raw)
        if self.cut is None and verdicts.is_list:  # a map of the mean cannot tell what passes
            new["passed"] = as_column(data.passed).astype("boolean")
        for what in ("confidence", "status", "decided_by", "tuned", "seen"):
            if column := verdicts.companion(what):
                new[what] = layout.cells(column).array
        if "status" in new:  # it is the whole row's, and one criterion may still have a verdict
            new["status"] = pd.Series(new["status"]).mask(data.judged, "ok").array
        if "confidence" in new and scales.judge.binary:
            # Where the cut overturns a yes or a no, the judge was sure of the other answer.
            sure = data.confidence()
            new["confidence"] = as_column(np.where(values == data.passed, sure, 1 - sure))
        if verdicts.specs:  # so that its scale and texts are known
            specs = [self._spec(spec, name).to_json() for spec in verdicts.specs]
            new["spec"] = pd.Categorical(np.array([*specs, None])[verdicts.spec_of])
        columns = {column_name(name, what): cells for what, cells in new.items()}
        again = name in df.columns and layout.verdicts(name).companion("from")
        earlier = [*columns, column_name(name, "passed")] if again else []
        return layout.write(columns, "Pass another name=, or drop them.", earlier)

    def _spec(self, spec: Spec, name: str) -> Spec:
        """The calibrated column is a judge of its own, which its map tells from any other."""
        fitted, scale = f"{spec.options} {self.cut} {self.curve.to_csv()}", self.ratings.scale.spec
        # A lone criterion keeps its name, by which its labels are found.
        own = [p for p in spec.parts if p.name == self.ratings.verdicts.part] or spec.parts
        return replace(
            spec,
            name=name,
            scale=scale,
            threshold=spec.threshold if self.cut is None else DEFAULT,
            parts=(Part(own[0].name, scale),) if len(own) == 1 else (),
            required=(),
            members=(),
            options=hashlib.sha256(fitted.encode()).hexdigest()[:8],
            all_options=None,
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw TPR and TNR over all cuts, or the map from the judge's scores to people's."""
        from judgekit.display.plots import calibration

        scale = self.ratings.scales.judge
        if self.cut is None:
            return calibration.score_map(self.curve, (scale.low, scale.high), self.title, ax=ax)
        return calibration.cuts(self.curve, self.cut, self.title, ax=ax)

    def _summaries(self) -> list[pd.DataFrame]:
        estimates = self.table.estimate.unstack(sort=False).rename_axis(columns=None)
        return [estimates.loc[["calibrated", "raw", "constant"]]]


def calibrate(
    df: pd.DataFrame,
    judge: str | None = None,
    human: str | Sequence[str] | None = None,
    scale: ScaleLike | None = None,
    *,
    min_tpr: float | None = None,
    min_tnr: float | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Calibration:
    """Which cut, or which map of its scores, brings the judge closest to people? Calls no model.

    >>> df = pd.DataFrame({"score": [0.9, 0.6] * 20, "human": [True, False] * 20})
    >>> calibrate(df).cut
    0.75

    For labels of pass or fail, the cut is where the judge passes as many rows as people do. For
    graded labels, its scores are mapped onto people's by quantiles, which removes harshness and
    leniency and leaves the order alone. Every figure comes from labels that were not fitted on:
    the held-out ones, or else by cross-validation. `.apply(df)` adds the calibrated column.

    Parameters
    ----------
    min_tpr, min_tnr
        Move the cut as far as it takes to find this share of people's passes, or of their fails.
    judge, human, scale, cluster, weights
        As in `agreement`.
    """
    layout = Layout(df)
    column, humans = layout.verdicts(judge).column, layout.humans(judge, human)
    reader = Reader(scale, None, cluster, weights, "usual").settled(layout, [column], humans)
    data = reader.read(layout, column, humans)
    if data.scale.categories:
        raise ValueError(
            f"Column {column!r} holds {data.scale}, which have no scores to cut or map. "
            "To improve such a judge, use `align`."
        )
    floors = {"min_tpr": min_tpr, "min_tnr": min_tnr}
    require_shares(**{name: floor for name, floor in floors.items() if floor is not None})
    if not data.scale.binary and (min_tpr, min_tnr) != (None, None):
        raise ValueError(
            "`min_tpr` and `min_tnr` need labels of pass or fail, and these are graded."
        )
    data.require_both()
    tuning = data
    if (held := layout.held_out(humans)).any():
        rest = layout.take(np.flatnonzero(~held))
        tuning = replace(reader, tuning=True).read(rest, column, humans)
    return _calibration(data, tuning, _fit(tuning, (min_tpr or 0, min_tnr or 0)))


def _has_texts(verdicts: Verdicts) -> bool:
    return any(map(verdicts.has, ANSWERS))


def _keys(data: Ratings, rows: np.ndarray) -> np.ndarray:
    """A hash of these rows' judged texts, or with none of their index, score and label."""
    if not _has_texts(data.verdicts):
        cells = [data.frame.index.to_flat_index(), data.raw, data.human]
        return hash_rows([pd.Series(column) for column in cells], rows)
    texts = data.verdicts.texts
    return hash_rows([texts[role] for role in sorted(texts)], rows)


def _fit(data: Ratings, floors: Floors) -> Fit:
    require(data.both, "a verdict and a label to fit on", MIN_LABELS)
    sides = data.sides(data.both)
    scores, weights = data.raw[sides.rows], sides.design.scaled(len(sides.rows))
    human = data.scale.nearest(sides.human) if data.scale.binary else sides.human
    if data.scales.judge.binary and np.isin(scores, (0, 1)).all():
        raise ValueError(
            "The judge said only pass or fail, so there is no cut to choose. Judge on a graded "
            "scale or with samples=5, or improve its rubric with `align`."
        )
    if not (np.ptp(scores) and np.ptp(human)):
        who = "People" if np.ptp(scores) else "The judge"
        raise NotEnoughData(f"{who} gave every labelled row the same value. Label other rows too.")

    def fitted(rows: np.ndarray, strict: bool = False) -> tuple[ScoreMap, float | None]:
        own = scores[rows], human[rows], weights[rows]
        if not data.scale.binary:
            return QuantileMap.fit(*own), None
        mark = _cut(*own, floors, strict)
        return partial(cut, mark=mark), mark

    # Copies of a row, and related rows, share a fold.
    groups = keys = pd.Series(_keys(data, sides.rows))
    if data.clusters is not None:
        groups = keys.groupby(data.clusters[sides.rows]).transform("min")
    ranks = pd.Series(scores).groupby(groups).mean().rank(method="first").astype(int)
    if len(ranks) < 3:
        raise NotEnoughData("Cross-validation needs at least three different rows or clusters.")
    # They are dealt out in order of score, so that each fold's map is near that of the whole.
    fold_of = (groups.map(ranks) % FOLDS).groupby(keys).min()
    fold = fold_of[keys].to_numpy()
    whole, mark = fitted(fold >= 0, strict=True)
    return Fit(whole, [fitted(fold != number)[0] for number in range(FOLDS)], fold_of, mark)


def _cut(
    scores: np.ndarray, passed: np.ndarray, weights: np.ndarray, floors: Floors, strict: bool
) -> float:
    """The cut nearest to people's pass rate that meets the floors, halfway between two scores."""
    if not np.ptp(passed):
        return -np.inf if passed[0] else np.inf
    (values, tpr, tnr), (min_tpr, min_tnr) = hit_rates(scores, passed, weights), floors
    matched = np.sum(QuantileMap.fit(scores, passed, weights)(values) == 0)
    highest, lowest = np.sum(tpr >= min_tpr) - 1, np.sum(tnr < min_tnr)
    if strict and lowest > highest:
        raise NotEnoughData(
            f"No cut finds {min_tpr:.0%} of people's passes and {min_tnr:.0%} of their fails. "
            "Lower a floor, or improve the judge with `align`."
        )
    chosen = int(np.clip(matched, lowest, highest))
    return float(values[max(chosen - 1, 0) : chosen + 1].mean())


def _calibration(data: Ratings, tuning: Ratings, fit: Fit) -> Calibration:
    scale, sides, seen = data.scale, data.sides(data.both), tuning.sides(tuning.both)
    weights = seen.design.scaled(len(seen.rows))
    usual = np.average(seen.human, weights=weights)
    mark = DEFAULT if scale.binary else None
    values = fit(data, ~np.isnan(data.gaps))
    calibrated = replace(data, raw=values, scales=Scales(scale, scale), threshold=mark)
    judges = {
        "calibrated": values[sides.rows],
        "raw": data.judge[sides.rows],
        "constant": np.full(len(sides.rows), scale.nearest(usual) if scale.binary else usual),
    }
    kappa = kappa_name(scale)
    tables = {name: measures(_figures(said, sides, scale)) for name, said in judges.items()}
    gain = differences(judges["raw"], judges["calibrated"], sides, scale)[kappa]
    verdict = ("cannot tell", "better", "worse")[gain.side(0)]

    scores = tuning.raw[seen.rows]
    if fit.cut is None:
        values = np.unique(scores)
        curve = pd.DataFrame({"calibrated": fit.whole(values)}, pd.Index(values, name="score"))
        step, name = "Mapping the judge's scores onto people's", "quadratic kappa"
        caveat = "The map removes harshness and leniency, and cannot improve the order of rows."
    else:
        values, tpr, tnr = hit_rates(scores, scale.nearest(seen.human), weights)
        curve = pd.DataFrame({"tpr": tpr, "tnr": tnr}, pd.Index(values, name="score"))
        step, name = f"Passing scores from {fit.cut:.3g} up", "kappa"
        share = data.scales.judge.normalise(fit.cut)
        caveat = f"To judge with this cut, pass threshold={share:.4g}."
        if data.verdicts.is_list:
            caveat = "The cut is for the criteria's mean, and threshold= would hold each to it."
    before, after = (tables[judge].loc[kappa] for judge in ("raw", "calibrated"))
    title = f"{step} takes {name} from {before.estimate:z.2f} to {after.estimate:z.2f}"
    advice = {
        "better": "That is a gain: .apply(df) adds the calibrated column.",
        "worse": "That is a loss: keep the raw judge, unless you set a minimum that it misses.",
    }.get(verdict, "Cannot tell if that is a gain.")
    if verdict == "cannot tell" and gain.defined and gain.estimate > 0:
        advice += " " + to_settle(gain, 0, int(data.both.sum()), "label")
    sentence = f"{title}, where 0 is chance and 1 is perfect: a change of {span(gain, '+.2f')}."
    if fit.cut is not None and (fit.whole(data.raw) == data.judge)[data.judged].all():
        # Any change is then that of folds which chose another cut.
        title = "The best cut passes the same rows as the one in use"
        sentence, advice = f"{title}.", "Keep the raw judge."
    how = "cross-validated" if tuning is data else "from the held-out labels"
    if tuning is not data and not data.layout.held_out(data.humans)[data.both].all():
        how += ", and cross-validated where there is no hold-out"
    fitted = plural(int(tuning.both.sum()), "label")
    return Calibration.of(
        replace(data, notes=tuple(note for note in data.notes if note != data.cut_note)),
        sentence=f"{sentence} {advice}",
        title=title,
        table=stacked(tables, "judge"),
        verdict=verdict,
        notes=(
            f"Fitted on {fitted}; the figures are {how}.",
            caveat,
            'The "constant" gives every row people\'s usual answer: a useful judge must beat it.',
            *([f"Raw: {data.cut_note}"] if data.is_cut else []),
        ),
        used=data.both,
        fit=fit,
        gain=gain,
        chart=fixed_and_broken(data, calibrated),
        curve=curve,
    )


def _figures(said: np.ndarray, sides: Sides, scale: Scale) -> dict[str, Any]:
    found = match(said, sides.human, scale, sides.design)
    if scale.binary:
        return {name: found[name] for name in ("kappa", "exact", "tpr", "tnr")}
    squared = mean_interval(((said - sides.human) / scale.span) ** 2, sides.design)
    rmse = np.sqrt([squared.estimate, squared.low, squared.high]) * scale.span
    return {name: found[name] for name in ("kappa_quadratic", "mean_error")} | {"rmse": rmse}
