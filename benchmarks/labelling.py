"""Does the next item appear within 30 ms of a key?

    python -m benchmarks.labelling

The time runs, on the browser's clock, from the key's event until the frame that shows the next
item has been painted, in a real JupyterLab. Answers come from 100,000 rows. CPU is all that the
page's main thread does per key, saving included; other load on the machine hardly changes it.
"""

import statistics
import tempfile
from pathlib import Path

from tests.widgets.browser.notebook import Notebook
from tests.widgets.browser.rig import chromium, jupyterlab

KEYS = 60
GOAL_MS = 30
SETUP = f"""
import numpy as np, judgekit as jk

df = jk.datasets.load("support_answers")
df = df.iloc[np.arange(100_000) % len(df)].reset_index(drop=True)
df["output"] += " #" + df.index.astype(str)
chats = df.head({KEYS + 1}).copy()
roles = ["user", "assistant"] * 15
chats["output"] = [[dict(role=role, content=text) for role in roles] for text in chats["output"]]
"""
CASES = {  # the frame, and what the kernel does meanwhile
    "answers": ("df", "pass"),
    "answers, kernel busy": ("df", "import ctypes; ctypes.PyDLL(None).sleep(12)"),
    "30-turn transcripts": ("chats", "pass"),
}
# A message posted from a frame's callback arrives once that frame has been painted.
WATCH = """root => {
    window.times = [];
    root.addEventListener("keydown", event => requestAnimationFrame(() => {
        const channel = new MessageChannel();
        const at = Number(root.dataset.at);
        channel.port1.onmessage = () => times.push([at, performance.now() - event.timeStamp]);
        channel.port2.postMessage(null);
    }), true);
}"""


def measure(notebook, cell, meanwhile):
    notebook.run(cell)
    root = notebook.output(cell).locator(f'.jk-labeller[data-loaded="{KEYS + 1}"]')
    root.locator(".jk-title").first.click()
    root.evaluate(WATCH)
    notebook.start(meanwhile)
    tools = notebook.page.context.new_cdp_session(notebook.page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    for i in range(KEYS):
        notebook.page.wait_for_timeout(100)
        notebook.page.keyboard.press(str(i % 5 + 1))
        notebook.page.wait_for_function(f"times.length > {i}", polling=50)
    used = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
    tools.detach()
    shown, times = zip(*notebook.page.evaluate("times"), strict=True)
    assert shown == tuple(range(1, KEYS + 1)), "a key did not bring up the next item"
    root.locator('.jk-saved[data-state="saved"]').wait_for()
    cpu = 1000 * used["TaskDuration"] / KEYS
    return statistics.median(times), statistics.quantiles(times, n=20)[-1], cpu


def main():
    cells = [
        f'{frame}.judge.label("{i}.jsonl", n={KEYS + 1}, criteria="Is it correct?")'
        for i, (frame, _) in enumerate(CASES.values())
    ]
    medians = []
    with (
        tempfile.TemporaryDirectory() as home,
        chromium() as browser,
        jupyterlab(Path(home)) as lab,
    ):
        notebook = Notebook(lab, browser.new_context().new_page(), [SETUP, *cells])
        notebook.page.set_default_timeout(90_000)
        notebook.open()
        notebook.run(0)
        for cell, (name, (_, meanwhile)) in enumerate(CASES.items(), 1):
            median, high, cpu = measure(notebook, cell, meanwhile)
            medians.append(median)
            print(
                f"{name}: median {median:.1f} ms, 95th percentile {high:.1f} ms, CPU {cpu:.1f} ms"
            )
        notebook.close()
    print(f"The slowest median is {max(medians) / GOAL_MS:.2f} of the goal, {GOAL_MS} ms")
    return max(medians) > GOAL_MS


if __name__ == "__main__":
    raise SystemExit(main())
