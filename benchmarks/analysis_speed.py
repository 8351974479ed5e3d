"""How fast is `agreement` beside `scipy.stats.bootstrap`, and does every analysis scale?

python -m benchmarks.analysis_speed [part of a case's name] [--rows N]

Times are CPU times. Each large case runs in its own process, whose peak memory includes Python,
the libraries and the frame.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import judgekit as jk

RATIO = 0.1
SECONDS = 20
MEGABYTES = 1000
STARS = {"scale": "1-5"}
RATERS = ["ann", "bo", "cy"]

CASES: dict[str, Callable[[pd.DataFrame], object]] = {
    "agreement, 1-5 with confidence": lambda df: jk.agreement(df, "score", "ann", **STARS),
    "agreement, labels as text": lambda df: jk.agreement(df, "score", "typed", **STARS),
    "agreement, continuous": lambda df: jk.agreement(df, "fine", "fine_human"),
    "agreement, pairs": lambda df: jk.agreement(df, "winner", "choice"),
    "agreement, three people": lambda df: jk.agreement(df, "score", RATERS, **STARS),
    "agreement, two judges": lambda df: jk.agreement(df, ["score", "score_v2"], "ann"),
    "agreement, two continuous judges": lambda df: jk.agreement(
        df, ["fine", "fine_v2"], "fine_human"
    ),
    "agreement, weights and clusters": lambda df: jk.agreement(
        df, "score", "ann", cluster="prompt", weights="weight"
    ),
    "agreement, 12 slices": lambda df: jk.agreement(df, "score", "ann", by="month"),
    "alt_test": lambda df: jk.alt_test(df, "score", RATERS),
    "position_bias": lambda df: jk.position_bias(df),
    "verbosity_bias, scores": lambda df: jk.verbosity_bias(df, "score", "ann", "output"),
    "verbosity_bias, continuous": lambda df: jk.verbosity_bias(df, "fine", "fine_human", "output"),
    "verbosity_bias, pairs": lambda df: jk.verbosity_bias(
        df, "winner", "choice", ("output", "rival")
    ),
    "self_preference": lambda df: jk.self_preference(df, "score", "ann", author="system", own=0),
    "with_pairs": lambda df: jk.with_pairs(
        df, "winner_ab", "winner_ba", swapped_names="position", name="again"
    ),
    "estimate": lambda df: jk.estimate(df, "score", "ann", **STARS),
    "win_rate": lambda df: jk.win_rate(df, "winner", "choice"),
    "win_rate, length-controlled": lambda df: jk.win_rate(
        df, length_controlled=True, text=("output", "rival")
    ),
    "compare": lambda df: jk.compare(df, "score", "score_v2", **STARS),
    "ranking, scores": lambda df: jk.ranking(df, "score", system="system", item="prompt", **STARS),
    "ranking, duels": lambda df: jk.ranking(df, "winner", system=("system", "opponent")),
    "drift": lambda df: jk.drift(df, "score", over="month", human="ann", **STARS),
}


def frame(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    quality = rng.normal(size=n)

    def seen() -> np.ndarray:
        return quality + rng.normal(0, 0.5, n)

    def words(choices: list[str], codes: np.ndarray) -> pd.Series:
        return pd.Series(np.array(choices, object)[codes], dtype=object)

    df = pd.DataFrame(
        {name: np.clip(np.rint(3 + seen()), 1, 5) for name in ["score", "score_v2", *RATERS]}
    )
    for name in ["fine", "fine_v2", "fine_human", "score_confidence"]:
        df[name] = 1 / (1 + np.exp(-seen()))
    for name in ["winner", "winner_ab", "winner_ba", "choice"]:
        df[name] = words(["a", "tie", "b"], np.digitize(seen(), [-0.2, 0.2]))
    for name in ["output", "rival"]:
        df[name] = words(["x" * length for length in range(2000)], rng.integers(2000, size=n))
    df["typed"] = words(["1", " 2", "3,0", "4/5", "5"], df.ann.to_numpy(int) - 1)
    df["prompt"], df["system"] = np.divmod(np.arange(n), 5)
    df["opponent"] = (df.system + rng.integers(1, 5, n)) % 5
    df["month"], df["weight"] = rng.integers(12, size=n), rng.uniform(1, 3, n)
    return df


def cpu(function: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return float(np.median(times))


def against_scipy(judge: str, human: str, scale: str) -> tuple[float, float]:
    """Our time, and SciPy's for as many draws of the measures that it and scikit-learn have."""
    from scipy import stats
    from sklearn.metrics import cohen_kappa_score

    from judgekit.stats.bootstrap import DRAWS

    df = frame(200)[[judge, human]]

    def figures(x: np.ndarray, y: np.ndarray) -> list[float]:
        found = [test(x, y)[0] for test in (stats.spearmanr, stats.pearsonr, stats.kendalltau)]
        if scale == "1-5":
            found += [cohen_kappa_score(x, y, weights=weights) for weights in (None, "quadratic")]
            found += [np.mean(x == y)]
        return [*found, np.mean(abs(x - y) <= 1), np.mean(x - y)]

    options = {"paired": True, "vectorized": False, "method": "percentile", "n_resamples": DRAWS}
    theirs = cpu(partial(stats.bootstrap, tuple(df.to_numpy().T), figures, **options))
    return cpu(partial(jk.agreement, df, judge, human, scale=scale), 7), theirs


def at_scale(name: str, rows: int) -> tuple[float, float, float]:
    """Seconds to analyse, seconds to show with its plot, and peak megabytes."""
    CASES[name](frame(1000))._repr_html_()  # imports are not the analysis
    df, results = frame(rows), []
    seconds = cpu(lambda: results.append(CASES[name](df)))
    shown = cpu(results[0]._repr_html_)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, shown, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help='part of a name, or "scipy"')
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    met = []

    def report(ok: bool, line: str) -> None:
        met.append(ok)
        print(f"{'ok' if ok else 'MISS':4} {line}", flush=True)

    for name in (name for name in CASES if options.only in name):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, shown, peak = pool.apply(at_scale, (name, options.rows))
        line = f"{seconds:5.1f} s, {shown:4.1f} s to show, {peak:4.0f} MB  {name}"
        report(seconds + shown < SECONDS and peak < MEGABYTES, line)
    if options.only in "scipy":
        for columns in [("score", "ann", "1-5"), ("fine", "fine_human", "0-1")]:
            ours, theirs = against_scipy(*columns)
            times = f"{ours * 1e3:.0f} ms against {theirs * 1e3:,.0f} ms, 200 rows on {columns[2]}"
            report(ours / theirs < RATIO, f"{ours / theirs:.4f} of SciPy's time: {times}")
    return 0 if met and all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
