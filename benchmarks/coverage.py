"""Do the intervals hold, and are false alarms rare? Simulates every case and fails on a miss.

python -m benchmarks.coverage [part of a case's name] [--runs N]
"""

import argparse
import importlib
import sys
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

PARTS = ("decisions", "rounds", "calibration", "probe", "align")
MODULES = [f"benchmarks.coverage_{part}" for part in PARTS]


@dataclass(frozen=True)
class Case:
    """One setting, and the bounds on the mean of its trials. Each module has a list `CASES`.

    A trial gives a bool or a number, or several by name. NaN means that the method declined
    to answer: that run is left out, and a case with no answers at all is a miss.
    """

    name: str
    trial: Callable[[np.random.Generator], float | Mapping[str, float]]
    at_least: float = -np.inf
    at_most: float = np.inf
    runs: int = 1000


def coverage(name: str, trial: Callable, runs: int = 1000) -> Case:
    """A trial that says whether a 95% interval held the truth."""
    return Case(f"covers: {name}", trial, at_least=0.93, runs=runs)


def false_alarm(name: str, trial: Callable, runs: int = 1000) -> Case:
    """A trial that says whether a verdict found an effect that is not there."""
    return Case(f"false alarm: {name}", trial, at_most=0.06, runs=runs)


def holds(low: float, high: float, truth: float) -> float:
    return np.nan if np.isnan(low) or np.isnan(high) else float(low <= truth <= high)


def simulate(case: Case, runs: int | None = None) -> pd.DataFrame:
    """The mean of each measure. The seed comes from the name, so cases are independent."""
    rng = np.random.default_rng(zlib.crc32(case.name.encode()))
    trials = (case.trial(rng) for _ in range(runs or case.runs))
    table = pd.DataFrame([t if isinstance(t, Mapping) else {"": t} for t in trials], dtype=float)
    met = table.mean().between(case.at_least, case.at_most)
    return pd.DataFrame({"figure": table.mean(), "runs": table.count(), "met": met})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="part of a case's or module's name")
    parser.add_argument("--runs", type=int, help="trials of each case, instead of its own number")
    options = parser.parse_args()
    results = []
    for module in MODULES:
        for case in importlib.import_module(module).CASES:
            if options.only in f"{module} {case.name}":
                for measure, figure, runs, met in simulate(case, options.runs).itertuples():
                    line = f"{'ok' if met else 'MISS':4} {figure:6.3f} {runs:6} runs  {case.name}"
                    print(f"{line} {measure}".rstrip(), flush=True)
                    results.append(met)
    print(f"{sum(results)} of {len(results)} met")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
