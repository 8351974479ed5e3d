"""Time and memory of each decision on a million rows, against a tenth as many.

python -m benchmarks.decisions
"""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

import judgekit as jk

ROWS = 1_000_000
MAX_GROWTH = 2  # time per row, against the smaller frame's
MAX_MEMORY = 1e9  # bytes, the frame's included
LONG = {"system": "system", "item": "id", "scale": "1-5"}
CALLS = {
    "estimate": lambda df: jk.estimate(df, "score", "human", scale="1-5", cluster="id"),
    "estimate by slice": lambda df: jk.estimate(df, scale="1-5", by="system"),
    "win_rate": lambda df: jk.win_rate(df, length_controlled=True, text=("output", "other")),
    "compare": lambda df: jk.compare(df, "score", "second"),
    "compare, long": lambda df: jk.compare(df, "s0", "s1", **LONG),
    "ranking": lambda df: jk.ranking(df, **LONG),
    "ranking, duels": lambda df: jk.ranking(df, system=("system", "rival"), item="id"),
    "drift": lambda df: jk.drift(df, over="score_time", human="human"),
    "triage": lambda df: jk.triage(df, scale="1-5", summary=False),
}


def frame(rows):
    rng, names = np.random.default_rng(0), pd.array([f"s{i}" for i in range(10)], "string")
    score, second = rng.integers(1, 6, (2, rows))
    texts = pd.array(["x" * size for size in range(50)], "string")
    return pd.DataFrame(
        {
            "id": np.arange(rows) // 10,
            "output": texts[rng.integers(50, size=rows)],
            "other": texts[rng.integers(50, size=rows)],
            "system": names[np.arange(rows) % 10],
            "rival": names[rng.integers(10, size=rows)],
            "score": score,
            "second": second,
            "score_confidence": rng.random(rows),
            "score_time": pd.to_datetime(rng.uniform(0, 1e7, rows), unit="s"),
            "human": np.where(rng.random(rows) < 0.01, second, np.nan),
            "winner": pd.array(["a", "tie", "b"], "string")[rng.integers(3, size=rows)],
        }
    )


def seconds(call, df):
    start = time.process_time()
    call(df)
    return time.process_time() - start


def main():
    small, large, met = frame(ROWS // 10), frame(ROWS), True
    for name, call in CALLS.items():
        call(small)
        short, long = seconds(call, small), seconds(call, large)
        tracemalloc.start()
        call(large)
        memory = tracemalloc.get_traced_memory()[1] + large.memory_usage(deep=True).sum()
        tracemalloc.stop()
        met &= long / short / 10 <= MAX_GROWTH and memory <= MAX_MEMORY
        print(f"{name:18} {long:5.1f} s {long / short / 10:5.2f}x per row {memory / 1e6:5.0f} MB")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
