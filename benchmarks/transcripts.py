"""CPU time of five checks on 10,000 long transcripts, against the released version.

    git worktree add ../released f6442d4
    python benchmarks/transcripts.py ../released

The transcripts are tau-bench's 200 runs, each made distinct 50 times. The goal is a third.
"""

import os
import subprocess
import sys
import time
from pathlib import Path


def measure() -> None:
    import pandas as pd

    import judgekit as jk
    from judgekit.cells import cell_text

    runs = jk.datasets.load("tau_bench")["output"]
    cells = [[{"role": "system", "content": f"Run {i}."}, *run] for i in range(50) for run in runs]
    checks = [
        jk.checks.contains("reservation"),
        jk.checks.regex(r"\$\d+"),
        jk.checks.length_between(1, 100, unit="words"),
        jk.checks.valid_json(),
        jk.checks.tool_calls("get_user_details"),
    ]
    df, score = pd.DataFrame({"output": cells}), jk.score
    start = time.process_time()
    scored = score(df, checks, input=False, cache=False, progress=False)
    seconds = time.process_time() - start
    print(seconds, runs.map(cell_text).str.len().mean(), scored["score"].sum())


def main(released: str) -> None:
    times = []
    for name, tree in (("released", released), ("now", str(Path(__file__).parents[1]))):
        found = subprocess.check_output(
            [sys.executable, __file__], env=os.environ | {"PYTHONPATH": tree}
        )
        seconds, size, total = map(float, found.split())
        print(f"{name}: {seconds:.1f} CPU s on {size / 1000:.0f} kB cells; scores sum to {total:g}")
        times.append(seconds)
    print(f"ratio {times[1] / times[0]:.2f}")
    sys.exit(times[1] > times[0] / 3)


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else measure()
