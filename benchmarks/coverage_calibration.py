"""Coverage and false alarms of `agreement`, `alt_test` and the biases. Run by `coverage.py`.

Each true value comes from SciPy or scikit-learn on a large draw from the same world.
"""

from collections.abc import Callable
from functools import cache, partial

import krippendorff
import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics

import judgekit as jk
from benchmarks.coverage import Case, coverage, false_alarm, holds
from judgekit.arguments import NotEnoughData

LARGE = 400_000
Rng = np.random.Generator
World = Callable[[Rng, int], pd.DataFrame]


def stars(
    rng: Rng, n: int, noise: float, centre: float = 3, blunders: float = 0, size: int = 1
) -> pd.DataFrame:
    """Ratings on 1-5. Each `size` rows share part of their quality and of the judge's error."""
    chat = np.arange(n) // size
    quality, error = (rng.normal(size=(2, n))[:, chat] + rng.normal(size=(2, n))) / np.sqrt(2)
    human, score = (np.clip(np.rint(centre + quality + e), 1, 5) for e in (0, noise * error))
    score = np.where(rng.random(n) < blunders, rng.integers(1, 6, n), score)
    return pd.DataFrame({"score": score, "human": human, "chat": chat})


def fine(rng: Rng, n: int, noise: float, centre: float = 0, blunders: float = 0) -> pd.DataFrame:
    quality = centre + 1.5 * rng.normal(size=n)
    human, score = (1 / (1 + np.exp(-quality - e)) for e in (0, rng.normal(0, 1.5 * noise, n)))
    return pd.DataFrame(
        {"score": np.where(rng.random(n) < blunders, rng.random(n), score), "human": human}
    )


def passes(rng: Rng, n: int, rate: float, tpr: float, tnr: float) -> pd.DataFrame:
    human = rng.random(n) < rate
    return pd.DataFrame({"score": rng.random(n) < np.where(human, tpr, 1 - tnr), "human": human})


def duels(rng: Rng, n: int, right: float) -> pd.DataFrame:
    human, guess = rng.choice(["a", "tie", "b"], (2, n), p=[0.45, 0.1, 0.45])
    return pd.DataFrame({"score": np.where(rng.random(n) < right, human, guess), "human": human})


def oracle(x: pd.Series, y: pd.Series, scale: object) -> dict[str, float]:
    found = {}
    if scale != "0-1":
        found |= {"exact": np.mean(x == y), "kappa": metrics.cohen_kappa_score(x, y)}
    if isinstance(scale, list):
        return found | {
            "macro_f1": metrics.f1_score(y, x, average="macro"),
            "recall_tie": np.mean(x[y == "tie"] == "tie"),
        }
    found["mean_error"] = x.mean() - y.mean()
    if scale == "binary":
        return found | {"tpr": x[y].mean(), "tnr": 1 - x[~y].mean()}
    return found | {
        "spearman": stats.spearmanr(x, y)[0],
        "pearson": stats.pearsonr(x, y)[0],
        "kendall": stats.kendalltau(x, y)[0],
        "kappa_quadratic": 2 * x.cov(y) / (x.var() + y.var() + found["mean_error"] ** 2),
        "within_1": np.mean(abs(x - y) <= (1 if scale == "1-5" else 0.25)),
    }


def case(
    name: str,
    world: World,
    n: int,
    figures: Callable[[pd.DataFrame], pd.DataFrame],
    truths: Callable[[pd.DataFrame], dict[str, float]],
    runs: int = 1000,
    drawn: World | None = None,
) -> Case:
    true = cache(lambda: truths(world(np.random.default_rng(1), LARGE)))

    def trial(rng: Rng) -> dict[str, float]:
        table = figures((drawn or world)(rng, n))
        return {key: holds(table.low[key], table.high[key], value) for key, value in true().items()}

    return coverage(f"{name}, n = {n}", trial, runs)


def agreement(
    name: str,
    world: World,
    n: int,
    scale: object,
    runs: int = 1000,
    drawn: World | None = None,
    **options: str,
) -> Case:
    return case(
        f"agreement, {name}",
        world,
        n,
        lambda df: jk.agreement(df, scale=scale, **options).table,
        lambda df: oracle(df.score, df.human, scale),
        runs,
        drawn,
    )


def stratified(rng: Rng, n: int) -> pd.DataFrame:
    """Half the labels from the few rows that the judge scored low."""
    df = stars(rng, 50 * n, 0.6, centre=4)
    strata = [rows for _, rows in df.groupby(df.score > 2)]
    return pd.concat(rows.head(n // 2).assign(weight=len(rows)) for rows in strata)


def panel(rng: Rng, n: int, noise: float = 0.5) -> pd.DataFrame:
    """Three people and two judges, each with their own error, and texts that grow with quality."""
    quality = rng.normal(size=n)
    noises = {"ann": noise, "bo": noise, "cy": noise, "score": noise, "weak": 2 * noise}
    df = pd.DataFrame(
        {k: np.clip(np.rint(3 + quality + rng.normal(0, s, n)), 1, 5) for k, s in noises.items()}
    )
    return df.assign(length=np.rint(200 * np.exp(0.3 * quality + rng.normal(0, 0.4, n))))


PEOPLE = ["ann", "bo", "cy"]


def split_raters(rng: Rng, n: int, slips: float, classes: int = 2) -> pd.DataFrame:
    """Two people and a judge, each of whom sometimes gives a class at random."""
    truth = rng.choice(classes, n, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    chances = {"score": 0.15, "ann": slips, "bo": slips}
    df = pd.DataFrame(
        {k: np.where(rng.random(n) < p, rng.choice(classes, n), truth) for k, p in chances.items()}
    )
    return df.astype(bool) if classes == 2 else df.map(["a1", "tie", "b1"].__getitem__)


def true_split(df: pd.DataFrame) -> dict[str, float]:
    """With two raters, counting a split in equal parts is stacking their labels."""
    said, truth = pd.concat([df.score] * 2), pd.concat([df.ann, df.bo])
    return oracle(said, truth, "binary" if df.score.dtype == bool else [])


def graded_judge(rng: Rng, n: int, noise: float, centre: float = 3) -> pd.DataFrame:
    """Scores on 1-5 against labels of pass or fail."""
    df = stars(rng, n, noise, centre)
    return df.assign(human=df.human >= 4)


def true_cut(df: pd.DataFrame) -> dict[str, float]:
    found = oracle(df.score >= 4, df.human, "binary")
    return found | {"auroc": metrics.roc_auc_score(df.human, df.score)}


def corrected(
    world: World, rows: int, labels: int, human: list[str], **options: object
) -> Callable:
    """A trial of `estimate`, where only the first rows have labels."""
    truth = cache(lambda: world(np.random.default_rng(1), LARGE)[human].mean(axis=None))

    def trial(rng: Rng) -> float:
        df = world(rng, rows)
        df[human] = df[human].head(labels).astype("boolean").reindex(df.index)
        try:
            table = jk.estimate(df, "score", human, **options).table
        except NotEnoughData:  # one random sample in a thousand is refused as not random
            return np.nan
        return holds(table.low["corrected"], table.high["corrected"], truth())

    return trial


def true_ceiling(df: pd.DataFrame) -> dict[str, float]:
    humans, judge = (stats.spearmanr(df[name], df.bo + df.cy)[0] for name in ("ann", "score"))
    alpha = partial(krippendorff.alpha, df[PEOPLE].T)
    return {
        "humans": humans,
        "judge": judge,
        "difference": 0,
        "alpha": alpha(level_of_measurement="interval"),
        "alpha_ordinal": alpha(level_of_measurement="ordinal"),
    }


def true_gaps(df: pd.DataFrame) -> dict[str, float]:
    weak, strong = (oracle(df[name], df.ann, "1-5") for name in ("weak", "score"))
    return {name: weak[name] - strong[name] for name in weak}


def true_verbosity(df: pd.DataFrame) -> dict[str, float]:
    judge, human = (stats.spearmanr(df[name], df.length)[0] for name in ("weak", "ann"))
    return {"judge": judge, "human": human, "difference": judge - human}


def true_advantage(df: pd.DataFrame) -> dict[str, float]:
    others = (df.bo + df.cy) / 2
    return {"advantage": np.mean(abs(df.weak - others) <= abs(df.ann - others))}


def confident(rng: Rng, n: int, low: float, informative: bool = True) -> pd.DataFrame:
    confidence, human = rng.uniform(low, 1, n).round(2), rng.random(n) < 0.5
    right = rng.random(n) < (confidence if informative else (1 + low) / 2)
    return pd.DataFrame({"score": human == right, "human": human, "score_confidence": confidence})


def true_confidence(df: pd.DataFrame) -> dict[str, float]:
    columns = df.score == df.human, df.score_confidence
    return {
        "confidence_auroc": metrics.roc_auc_score(*columns),
        "confidence_brier": metrics.brier_score_loss(*columns),
    }


def swapped(rng: Rng, n: int, noise: float, lean: float = 0, size: int = 1) -> pd.DataFrame:
    """Pairs in both orders, and a person as noisy as the judge. Longer answers are better."""
    merit, chat = rng.normal(0.3, 1, n), np.arange(n) // size
    pull = lean + (rng.normal(0, 0.5, n)[chat] if size > 1 else 0)
    df = pd.DataFrame({"chat": chat, "a": 500.0, "b": 500 + 50 * (merit + rng.normal(size=n))})
    for name, push in {"winner_ab": -pull, "winner_ba": pull, "human": 0}.items():
        seen = merit + push + rng.normal(0, noise, n)
        df[name] = np.array(["a", "tie", "b"])[np.digitize(seen, [-0.1, 0.1])]
    return df


def true_position(df: pd.DataFrame) -> dict[str, float]:
    first = (df.winner_ab == "a").sum() + (df.winner_ba == "b").sum()
    decisive = (df[["winner_ab", "winner_ba"]] != "tie").sum().sum()
    return {"consistency": np.mean(df.winner_ab == df.winner_ba), "first_rate": first / decisive}


def true_longer(df: pd.DataFrame) -> dict[str, float]:
    longer = np.where(df.b > df.a, "b", "a")
    judge, human = (
        np.mean((df[c] == longer) + (df[c] == "tie") / 2) for c in ("winner_ab", "human")
    )
    return {"judge": judge, "human": human, "difference": judge - human}


def authors(rng: Rng, n: int, slips: float, favour: float = 0, shared: float = 0) -> pd.DataFrame:
    """Five answers to each prompt, one by the judge's family. Slips are on the lenient side."""
    chat, author = np.divmod(np.arange(n), 5)
    human = rng.integers(2, 4, n)
    error = (rng.random(n) < slips + favour * (author == 0)) * 1.0 - (rng.random(n) < shared)[chat]
    return pd.DataFrame({"score": human + error, "human": human, "author": author, "chat": chat})


def true_kinship(df: pd.DataFrame) -> dict[str, float]:
    others, own = (df.score - df.human).groupby(df.author == 0).mean()
    return {"own": own, "others": others, "difference": own - others}


def alarm(name: str, world: World, n: int, analyse: Callable, runs: int = 1000) -> Case:
    return false_alarm(
        f"{name}, n = {n}", lambda rng: analyse(world(rng, n)).verdict != "cannot tell", runs
    )


kinship = partial(jk.self_preference, author="author", own=0, scale="1-5")
longer = partial(jk.verbosity_bias, judge="winner_ab", human="human", text=("a", "b"))
verbosity = partial(jk.verbosity_bias, human="ann", text="length", scale="1-5")
WORLDS: dict[str, tuple[World, object]] = {
    "1-5, fair judge": (partial(stars, noise=0.8), "1-5"),
    "1-5, useless judge": (partial(stars, noise=0, blunders=1), "1-5"),
    "1-5, near-perfect judge": (partial(stars, noise=0.05, blunders=0.02), "1-5"),
    "1-5, mostly fives": (partial(stars, noise=0.5, centre=5.2, blunders=0.03), "1-5"),
    "0-1, fair judge": (partial(fine, noise=0.8), "0-1"),
    "0-1, near-perfect judge": (partial(fine, noise=0.1, centre=1, blunders=0.02), "0-1"),
    "pass rate .7, judge .9/.8": (partial(passes, rate=0.7, tpr=0.9, tnr=0.8), "binary"),
    "pass rate .95, judge .9/.8": (partial(passes, rate=0.95, tpr=0.9, tnr=0.8), "binary"),
    "pass rate .95, judge .99/.99": (partial(passes, rate=0.95, tpr=0.99, tnr=0.99), "binary"),
    "pairs, fair judge": (partial(duels, right=0.6), ["a", "tie", "b"]),
    "pairs, near-perfect judge": (partial(duels, right=0.97), ["a", "tie", "b"]),
}

CASES = [
    agreement(name, world, n, scale) for name, (world, scale) in WORLDS.items() for n in (30, 100)
]
CASES += [
    agreement("0-1, jackknife", WORLDS["0-1, near-perfect judge"][0], 2500, "0-1"),
    agreement(
        "stratified",
        partial(stars, noise=0.6, centre=4),
        60,
        "1-5",
        drawn=stratified,
        weights="weight",
    ),
]
for n in (50, 150):
    CASES += [
        agreement("clusters of 5", partial(stars, noise=0.8, size=5), n, "1-5", cluster="chat"),
        case(
            "position_bias, clusters of 5",
            partial(swapped, noise=0.5, lean=0.3, size=5),
            n,
            lambda df: jk.position_bias(df, cluster="chat").table,
            true_position,
        ),
        alarm(
            "position_bias, clusters of 5",
            partial(swapped, noise=0.5, size=5),
            n,
            partial(jk.position_bias, cluster="chat"),
        ),
        case(
            "self_preference",
            partial(authors, slips=0.3, favour=0.2),
            n,
            lambda df: kinship(df).table,
            true_kinship,
            2000,
        ),
        case(
            "self_preference, near-perfect judge",
            partial(authors, slips=0.02, favour=0.1),
            n,
            lambda df: kinship(df).table,
            true_kinship,
            2000,
        ),
        case(
            "self_preference, shared prompts",
            partial(authors, slips=0.3, favour=0.2, shared=0.5),
            n,
            lambda df: kinship(df, cluster="chat").table,
            true_kinship,
            2000,
        ),
        alarm("self_preference", partial(authors, slips=0.3), n, kinship, 2000),
        alarm(
            "self_preference, shared prompts",
            partial(authors, slips=0.3, shared=0.5),
            n,
            partial(kinship, cluster="chat"),
            2000,
        ),
    ]
for n in (30, 100):
    for name, noise in {"fair": 0.5, "near-perfect": 0.05}.items():
        rated, paired = partial(panel, noise=noise), partial(swapped, noise=noise)
        CASES += [
            case(
                f"ceiling, {name} raters",
                rated,
                n,
                lambda df: jk.agreement(df, "score", PEOPLE, scale="1-5").ceiling,
                true_ceiling,
            ),
            case(
                f"two judges, {name}",
                rated,
                n,
                lambda df: jk.agreement(
                    df, ["score", "weak"], "ann", scale="1-5"
                ).differences.droplevel(0),
                true_gaps,
            ),
            case(
                f"alt_test, {name}",
                rated,
                n,
                lambda df: jk.alt_test(df, "weak", PEOPLE, scale="1-5").table,
                true_advantage,
            ),
            case(
                f"verbosity_bias, {name}",
                rated,
                n,
                lambda df: verbosity(df, "weak").table,
                true_verbosity,
            ),
            case(
                f"verbosity_bias, {name} pairs", paired, n, lambda df: longer(df).table, true_longer
            ),
            case(
                f"position_bias, {name}",
                partial(paired, lean=noise),
                n,
                lambda df: jk.position_bias(df).table,
                true_position,
            ),
            case(
                f"confidence, {name} judge",
                partial(confident, low=max(1 - noise, 0.5)),
                n,
                lambda df: jk.agreement(df).table,
                true_confidence,
            ),
            alarm(f"position_bias, {name}", paired, n, jk.position_bias),
            alarm(f"verbosity_bias, {name} pairs", paired, n, longer),
        ]
    CASES += [
        alarm("verbosity_bias, judge as noisy as people", panel, n, verbosity),
        alarm(
            "two equal judges",
            panel,
            n,
            partial(jk.agreement, judge=["score", "bo"], human="ann", scale="1-5"),
        ),
        false_alarm(
            f"empty confidence called informative, n = {n}",
            lambda rng, n=n: jk.agreement(confident(rng, n, 0.5, False)).confidence.informative,
        ),
    ]

CUT = {"scale": "1-5", "threshold": 0.75}
for n in (30, 100):
    for slips, classes in ((0.05, 2), (0.3, 2), (0.3, 3)):
        world = partial(split_raters, slips=slips, classes=classes)
        title = f"split raters, {classes} classes, {slips:.0%} slips"
        scale = "binary" if classes == 2 else ["a1", "tie", "b1"]
        figures = partial(jk.agreement, human=["ann", "bo"], scale=scale)
        CASES.append(case(title, world, n, lambda df, of=figures: of(df).table, true_split))
        if classes == 2:
            trial = corrected(world, 1000, n, ["ann", "bo"])
            CASES.append(coverage(f"estimate, {title}, n = {n}", trial))
    for noise, centre in ((0.2, 3), (0.8, 3), (0.5, 4.3)):
        world = partial(graded_judge, noise=noise, centre=centre)
        title = f"graded judge, pass-or-fail labels, noise {noise}, centre {centre}"
        CASES.append(case(title, world, n, lambda df: jk.agreement(df, **CUT).table, true_cut))
        CASES.append(
            coverage(f"estimate, {title}, n = {n}", corrected(world, 1000, n, ["human"], **CUT))
        )
