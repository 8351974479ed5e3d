"""Does the inspector open on 100,000 rows within twice its time on 1,000?

    python -m benchmarks.inspector

The time runs, on the browser's clock, from running the cell until the list and the first row
are drawn, in a real JupyterLab. The two sizes take turns, after one opening to load the code.
"""

import statistics
import tempfile
from pathlib import Path

from tests.widgets.browser.notebook import PANEL, Notebook
from tests.widgets.browser.rig import chromium, jupyterlab

SIZES = (1_000, 100_000)
ROUNDS = 9
GOAL = 2
CPU = "__import__('time').process_time() * 1000"
SETUP = f"""
import numpy as np, judgekit as jk
from tests.support.judged_frames import RUBRIC, scored, with_people

judged = scored(jk.datasets.load("support_answers"), RUBRIC)
judged = with_people(judged, "score", "score__correct", "score__tone")
frames = {{n: judged.iloc[np.arange(n) % len(judged)].reset_index(drop=True) for n in {SIZES}}}
for df in frames.values():
    df["output"] += " #" + df.index.astype(str)
"""
OPEN = f"""async index => {{
    {PANEL}.content.activeCellIndex = index;
    const start = performance.now();
    window.jupyterapp.commands.execute("notebook:run-cell");
    await new Promise(done => new MutationObserver((_, observer) => {{
        if (document.querySelector(".jk-cards")) done(observer.disconnect());
    }}).observe(document.body, {{childList: true, subtree: true}}));
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}}"""


def main():
    times, work = ({size: [] for size in SIZES} for _ in range(2))
    with (
        tempfile.TemporaryDirectory() as home,
        chromium() as browser,
        jupyterlab(Path(home)) as lab,
    ):
        cells = [SETUP, *(f"frames[{size}].judge.inspect()" for size in SIZES)]
        notebook = Notebook(lab, browser.new_context().new_page(), cells)
        notebook.open()
        notebook.run(0)
        for _ in range(ROUNDS + 1):
            for index, size in enumerate(SIZES, 1):
                before = notebook.value(CPU)
                times[size].append(notebook.page.evaluate(OPEN, index))
                work[size].append(notebook.value(CPU) - before)
                notebook.command("notebook:clear-all-cell-outputs")
        notebook.close()
    for name, measured in [("Kernel CPU", work), ("Time to open", times)]:
        small, large = (statistics.median(measured[size][1:]) for size in SIZES)
        print(f"{name}: {small:.0f} ms and {large:.0f} ms, ratio {large / small:.2f}")
    print(f"Medians of {ROUNDS} on {SIZES} rows. The goal for the time is a ratio of {GOAL}.")
    return large / small > GOAL


if __name__ == "__main__":
    raise SystemExit(main())
