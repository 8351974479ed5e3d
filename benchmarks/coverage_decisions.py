"""Simulated settings for `estimate`, `win_rate`, `compare`, `ranking`, `drift` and `triage`.

The grids of settings call the array functions, for speed. Verdicts go through the public API.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import special, stats

import judgekit as jk
from benchmarks.coverage import Case, coverage, false_alarm, holds
from judgekit.arguments import NotEnoughData
from judgekit.stats.design import Design
from judgekit.stats.intervals import fit_difference, fit_mean, mean_interval
from judgekit.stats.logistic import bradley_terry, length_controlled_rate
from judgekit.stats.prevalence import PrevalenceFit
from judgekit.workflows.guarantee import loosest_cut

ROWS = 2000
JUDGES = {"coin": (0.5, 0.5), "fair": (0.9, 0.8), "good": (0.95, 0.95), "superb": (0.99, 0.99)}
WEAK = {"weak": (0.8, 0.7)}
RATINGS = {
    "spread": [0.1, 0.2, 0.3, 0.25, 0.15],
    "ceiling": [0.01, 0.01, 0.03, 0.15, 0.8],
    "rare disasters": [0.04, 0, 0, 0.06, 0.9],
}
WINNERS = np.array(["a", "tie", "b"])


def corrected_interval(human, judge, ends=(0, 1), row_weights=None, **design):
    """The corrected mean from arrays, without the cost of reading a frame."""
    human, judge = ((np.asarray(v, float) - ends[0]) / (ends[1] - ends[0]) for v in (human, judge))
    return fit_mean(human, judge, Design(**design), row_weights).interval().stretched(*ends)


def held(interval, truth):
    return holds(interval.low, interval.high, truth)


def first(result, truth):
    return holds(*result.to_frame().iloc[0, 1:], truth)


def judged(rng, human, judge):
    tpr, tnr = (JUDGES | WEAK)[judge]
    return 1.0 * (rng.random(human.shape) < np.where(human, tpr, 1 - tnr))


def some(human, n):
    return np.where(np.arange(len(human)) < n, human, np.nan)


def pass_rate(rng, n, rate, judge):
    human = rng.random(ROWS) < rate
    return held(corrected_interval(some(human, n), judged(rng, human, judge)), rate)


def width(rng, n, judge):
    human = rng.random(ROWS) < 0.7
    corrected = corrected_interval(some(human, n), judged(rng, human, judge))
    return corrected.half_width / mean_interval(human[:n]).half_width


def mean_rating(rng, n, shape):
    human = rng.choice(5, ROWS, p=RATINGS[shape]) + 1
    judge = np.clip(np.round(human + rng.normal(0.3, 0.6, ROWS)), 1, 5)
    truth = np.arange(1, 6) @ RATINGS[shape]
    return {
        "corrected": held(corrected_interval(some(human, n), judge, ends=(1, 5)), truth),
        "plain": held(mean_interval(human[:n], ends=(1, 5)), truth),
    }


def stratified(rng, n, rate, rows):
    """Half the labels come from the judge's passes, and half from its fails."""
    human = rng.random(rows) < rate
    judge = judged(rng, human, "fair")
    weights = np.full(rows, np.nan)
    for members in (np.flatnonzero(judge == side) for side in (0, 1)):
        weights[members[: n // 2]] = len(members) / len(members[: n // 2])
    drawn = weights > 0
    labels = np.where(drawn, human, np.nan)
    y, f, w = human[drawn], judge[drawn], weights[drawn]
    return {
        "corrected": held(corrected_interval(labels, judge, weights=weights), rate),
        "plain": held(mean_interval(y, Design(w)), rate),
        "the sample alone": held(corrected_interval(y, f, weights=w, row_weights=w), rate),
    }


def lopsided(rng, labels):
    """Of 600 rows, a few that the judge failed are labelled, and many that it passed."""
    human = rng.random(600) < 0.8
    judge = judged(rng, human, "fair")
    weights = np.full(600, np.nan)
    for side, count in enumerate(labels):
        members = np.flatnonzero(judge == side)
        weights[members[:count]] = len(members) / len(members[:count])
    found = corrected_interval(np.where(weights > 0, human, np.nan), judge, weights=weights)
    return held(found, 0.8)


def clustered(rng, count, size, share, whole):
    """Rows of a cluster share their chance of passing. Labels go to whole clusters, or to rows."""
    groups = np.repeat(np.arange(count), size)
    human = rng.random(len(groups)) < rng.beta(1.4, 0.6, count)[groups]
    judge = judged(rng, human, "good")
    order = np.arange(len(groups)) if whole else rng.permutation(len(groups))
    labels = np.where(order < share * len(groups), human, np.nan)
    other = rng.random(len(groups)) < rng.beta(1.2, 0.8, count)[groups]
    return {
        "corrected": held(corrected_interval(labels, judge, clusters=groups), 0.7),
        "plain": held(mean_interval(human, Design(clusters=groups)), 0.7),
        "difference": held(
            fit_difference(1.0 * human - other, Design(clusters=groups)).interval(), 0.1
        ),
    }


def by_label(rng, n, judge):
    """A test set with `n` of people's passes and as many of their fails."""
    human = np.repeat([1.0, 0.0], n)
    return pd.DataFrame({"score": judged(rng, human, judge), "human": human})


def carried(rng, n, rate, judge, rows):
    human = np.repeat([1.0, 0.0], n)
    passed = fit_mean(judged(rng, rng.random(rows) < rate, judge))
    fit = PrevalenceFit.of(passed, judged(rng, human, judge), human, Design(), 2 * n)
    return held(fit.interval(), rate)


def carried_weights(rng, n, rate):
    """Labels on equal numbers of the judge's passes and fails, with their weights."""
    human = rng.random(ROWS) < 0.7
    test = pd.DataFrame({"score": judged(rng, human, "fair"), "human": human})
    test["w"] = test.groupby("score").score.transform("size")
    df = pd.DataFrame({"score": judged(rng, rng.random(ROWS) < rate, "fair")})
    return first(jk.estimate(df, calibration=test.groupby("score").head(n), weights="w"), rate)


def carried_clusters(rng, count, rate):
    """The judge is lenient on some chats and harsh on others, in both frames."""

    def chats(count, rate):
        chat = np.repeat(np.arange(count), 10)
        human = rng.random(len(chat)) < rng.beta(4 * rate, 4 * (1 - rate), count)[chat]
        leniency = rng.normal(0, 1.5, count)[chat]
        score = rng.random(len(chat)) < special.expit(np.where(human, 3, -2) + leniency)
        return pd.DataFrame({"score": score, "human": human, "chat": chat})

    return first(jk.estimate(chats(100, rate), calibration=chats(count, 0.5), cluster="chat"), rate)


def carried_raters(rng, n, rate):
    """Two raters split on a fifth of the rows, and the judge follows either."""

    def rows(count, rate):
        human, split = rng.random(count) < (rate - 0.1) / 0.8, rng.random(count) < 0.2
        ann = np.where(split, rng.random(count) < 0.5, human)
        score = judged(rng, ann, "fair")
        return pd.DataFrame({"score": score, "ann": ann, "bo": ann != split})

    # The rate is the same in both frames, as the share of split rows must carry over too.
    found = jk.estimate(rows(ROWS, rate), human=["ann", "bo"], calibration=rows(2 * n, rate))
    return first(found, rate)


def carried_parts(rng, n, rate):
    """Three raters who each slip on a tenth of the rows. The truth is one rater's pass rate."""

    def rows(count):
        good = rng.random(count) < (rate - 0.1) / 0.8
        raters = {name: good != (rng.random(count) < 0.1) for name in ("ann", "bo", "cy")}
        return pd.DataFrame({"score": judged(rng, good, "fair"), **raters})

    return first(jk.estimate(rows(ROWS), human=["ann", "bo", "cy"], calibration=rows(2 * n)), rate)


def carried_slips(rng, n, rate, shared):
    """The rate has moved from 0.7. Raters slip on 5%, and the second rates a `shared` part."""

    def rows(count, rate):
        good = rng.random(count) < (rate - 0.05) / 0.9
        ann, bo = (1.0 * (good != (rng.random(count) < 0.05)) for _ in range(2))
        bo[int(shared * count) :] = np.nan
        return pd.DataFrame({"score": judged(rng, good, "good"), "ann": ann, "bo": bo})

    return first(jk.estimate(rows(ROWS, rate), human=["ann", "bo"], calibration=rows(n, 0.7)), rate)


def carried_grades(rng, n, rate):
    """A judge on 1-5, cut at 4, against passes and fails."""

    def rows(human):
        score = np.clip(np.round(rng.normal(np.where(human, 4.4, 2.6), 0.9)), 1, 5)
        return pd.DataFrame({"score": score, "human": human})

    df, test = rows(rng.random(ROWS) < rate), rows(np.repeat([True, False], n))
    return first(jk.estimate(df, calibration=test, at_least=4, scale="1-5"), rate)


def carried_slices(rng, n):
    """Whether the intervals of five slices all hold at once."""
    rates, topic = np.array([0.3, 0.5, 0.7, 0.9, 0.97]), np.arange(ROWS) % 5
    df = pd.DataFrame({"score": judged(rng, rng.random(ROWS) < rates[topic], "fair")})
    found = jk.estimate(df.assign(topic=topic), calibration=by_label(rng, n, "fair"), by="topic")
    return np.min([first(found[i], rate) for i, rate in enumerate(rates)])


def paired(rng, n, up, down):
    d = rng.choice([1, -1, 0], n, p=[up, down, 1 - up - down])
    weights = rng.choice([1.0, 5.0], n)
    return {
        "plain": held(fit_difference(d).interval(), up - down),
        "weighted": held(fit_difference(d, Design(weights)).interval(), up - down),
    }


def at_equal_length(rng, n, shorter, prompts):
    extra = rng.normal(stats.norm.isf(shorter), 1, n)
    groups = rng.integers(prompts, size=n) if prompts else None
    merit = rng.normal(0, 1, prompts)[groups] if prompts else 0
    chance = special.expit(1.2 * np.tanh(extra / np.sqrt(np.mean(extra**2))) + merit)
    return held(
        length_controlled_rate(1.0 * (rng.random(n) < chance), extra, Design(clusters=groups)), 0.5
    )


def strengths(rng, games):
    truth = np.linspace(-1, 1, 5)
    a, b = (np.repeat(side, games) for side in np.triu_indices(5, 1))
    points = 1.0 * (rng.random(len(a)) < special.expit(truth[b] - truth[a]))
    fit = bradley_terry(a, b, points)
    return np.mean(np.abs(fit.values - truth) <= 1.96 * np.sqrt(np.diag(fit.covariances[0])))


def equal_duels(rng, prompts):
    """Five equal systems; each answers a prompt once, and that answer meets all the others."""
    a, b = (np.tile(side, prompts) for side in np.triu_indices(5, 1))
    item, merit = np.repeat(np.arange(prompts), 10), rng.normal(0, 1.5, (prompts, 5))
    won = rng.random(len(a)) < special.expit(merit[item, b] - merit[item, a])
    df = pd.DataFrame({"winner": WINNERS[2 * won], "a": a, "b": b, "item": item})
    return jk.ranking(df, system=("a", "b"), item="item")


def duels_hold(rng, prompts):
    table = equal_duels(rng, prompts).to_frame()
    return ((table.low <= 0) & (table.high >= 0)).mean()


def ratings(rng, rows, columns):
    difficulty = rng.normal(3.5, 0.8, (rows, 1))
    return np.clip(np.round(difficulty + rng.normal(0, 0.7, (rows, columns))), 1, 5)


def equal_systems(rng, n):
    df = pd.DataFrame(ratings(rng, n, 5), columns=list("vwxyz")).assign(topic=np.arange(n) % 5)
    df["winner"] = rng.choice(["a", "b"], n)
    long = pd.DataFrame({"score": ratings(rng, 2 * n, 1)[:, 0], "system": [0, 1] * n})
    verdicts = {
        "win_rate": jk.win_rate(df),
        "win_rate by slice": jk.win_rate(df, by="topic"),
        "compare": jk.compare(df, "v", "w", scale="1-5"),
        "compare unpaired": jk.compare(long, 0, 1, system="system", scale="1-5"),
    }
    ranked = jk.ranking(df, list("vwxyz"), scale="1-5").differences.separated.any()
    return {"ranking": ranked} | {k: r.verdict != "cannot tell" for k, r in verdicts.items()}


def flattered(rng, n, together):
    """People like both versions equally, and the judge passes more of the second's failures."""
    human = rng.random((1000, 2)) < 0.6
    judge = judged(rng, human, "good")
    judge[:, 1] = np.maximum(judge[:, 1], rng.random(1000) < 0.3)
    second = some(human[:, 1], n) if together else some(human[::-1, 1], n)[::-1]
    df = pd.DataFrame({"v1": judge[:, 0], "v2": judge[:, 1], "h1": some(human[:, 0], n)})
    try:
        return first(jk.compare(df.assign(h2=second), "v1", "v2", ("h1", "h2")), 0)
    except NotEnoughData:
        return np.nan


def refused(rng, n):
    human = rng.random(ROWS) < 0.95
    df = pd.DataFrame({"score": judged(rng, human, "superb"), "human": some(human, n)})
    try:
        jk.estimate(df, "score", "human")
    except NotEnoughData:
        return True
    return False


def steady(rng, n, shape, labels):
    if shape in RATINGS:
        human = rng.choice(5, 12 * n, p=RATINGS[shape]) + 1
        score, scale = np.clip(np.round(human + rng.normal(0, 0.5, 12 * n)), 1, 5), "1-5"
    else:
        human = rng.random(12 * n) < 0.7
        score, scale = judged(rng, human, "fair"), "binary"
    df = pd.DataFrame({"score": score, "human": 1.0 * human, "week": np.arange(12 * n) % 12})
    found = jk.drift(df, over="week", human="human" if labels else None, scale=scale)
    return found.verdict != "cannot tell"


def blamed(rng):
    """The outputs get worse under a steady, imperfect judge."""
    human = rng.random(1000) < np.repeat([0.8, 0.4], 500)
    df = pd.DataFrame({"score": judged(rng, human, "fair"), "human": human})
    found = jk.drift(df.assign(week=np.arange(1000) // 500), over="week", human="human")
    return found.verdict != "outputs moved"


def broken_guarantee(rng, n, worst):
    confidence = rng.random(5000)
    wrong = 1.0 * (rng.random(5000) < worst * (1 - confidence))
    cut = loosest_cut(confidence, some(wrong, n), 0.1, 0.1)
    return cut is not None and wrong[confidence >= cut].mean() > 0.1


def grid(make, name, trial, runs, **settings):
    """A case for each combination of the settings."""
    for values in product(*settings.values()):
        chosen = dict(zip(settings, values, strict=True))
        words = ", ".join(f"{key}={value}" for key, value in chosen.items())
        yield make(f"{name} ({words})", partial(trial, **chosen), runs=runs)


CASES = [
    *grid(coverage, "pass rate", pass_rate, 2000, n=[30, 100], rate=[0.5, 0.8, 0.95], judge=JUDGES),
    *grid(coverage, "mean rating", mean_rating, 2000, n=[30, 100, 300], shape=RATINGS),
    *grid(coverage, "strata", stratified, 2000, n=[30, 100], rate=[0.7, 0.95], rows=[200, ROWS]),
    *grid(coverage, "lopsided", lopsided, 2000, labels=[(3, 75), (6, 75), (12, 300), (20, 400)]),
    *grid(
        coverage,
        "clusters",
        clustered,
        2000,
        count=[10, 50],
        size=[5, 20],
        share=[0.6, 1],
        whole=[True, False],
    ),
    *grid(
        coverage,
        "calibration=",
        carried,
        2000,
        n=[15, 30, 100],
        rate=[0.1, 0.5, 0.8, 0.95, 0.99],
        judge=["weak", "fair", "good", "superb"],
        rows=[200, ROWS],
    ),
    *grid(coverage, "calibration=, weights", carried_weights, 600, n=[30, 100], rate=[0.5, 0.9]),
    *grid(coverage, "calibration=, chats", carried_clusters, 600, count=[10, 40], rate=[0.5, 0.9]),
    *grid(coverage, "calibration=, raters", carried_raters, 600, n=[15, 100], rate=[0.5, 0.7]),
    *grid(coverage, "calibration=, 3 raters", carried_parts, 600, n=[15, 100], rate=[0.5, 0.8]),
    *grid(
        coverage,
        "calibration=, slips",
        carried_slips,
        600,
        n=[100, 300],
        rate=[0.35, 0.85],
        shared=[0.33, 1],
    ),
    *grid(coverage, "calibration=, grades", carried_grades, 600, n=[15, 100], rate=[0.5, 0.9]),
    *grid(coverage, "calibration=, slices", carried_slices, 600, n=[15, 100]),
    *grid(coverage, "paired", paired, 4000, n=[30, 100], up=[0.02, 0.1, 0.3], down=[0, 0.02, 0.1]),
    *grid(
        coverage,
        "length control",
        at_equal_length,
        4000,
        n=[100, 300],
        shorter=[0.5, 0.2],
        prompts=[0],
    ),
    *grid(coverage, "length control", at_equal_length, 4000, n=[300], shorter=[0.5], prompts=[30]),
    *grid(coverage, "Bradley-Terry", strengths, 1000, games=[10, 50]),
    *grid(coverage, "Bradley-Terry by prompt", duels_hold, 600, prompts=[10, 50]),
    *grid(coverage, "corrected compare", flattered, 600, n=[30, 100], together=[True, False]),
    *grid(
        partial(Case, at_most=1.05),
        "width against labels alone",
        width,
        500,
        n=[30, 100],
        judge=["coin"],
    ),
    *grid(
        partial(Case, at_most=0.9),
        "width against labels alone",
        width,
        500,
        n=[30, 100],
        judge=["fair", "good", "superb"],
    ),
    *grid(false_alarm, "equal systems", equal_systems, 1000, n=[30, 200]),
    *grid(
        false_alarm,
        "equal duels",
        lambda rng, prompts: equal_duels(rng, prompts).differences.separated.any(),
        1500,
        prompts=[10, 50],
    ),
    *grid(
        false_alarm,
        "drift",
        steady,
        600,
        n=[30, 100],
        shape=["pass rate", "spread", "ceiling"],
        labels=[False, True],
    ),
    false_alarm("drift blames a steady judge", blamed),
    *grid(partial(Case, at_most=0.005), "random labels refused", refused, 1000, n=[30, 300]),
    *grid(
        partial(Case, at_most=0.1),
        "guarantee broken",
        broken_guarantee,
        1000,
        n=[100, 300, 1000],
        worst=[0.25, 0.5],
    ),
]
