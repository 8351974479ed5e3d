"""Run the quickstart's code against an installed judgekit, from an empty folder."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import judgekit

clone = Path(__file__).resolve().parents[1]
installed = Path(judgekit.__file__).parent
assert clone not in installed.parents, "this is the clone's judgekit, not an installed one"

tracked = subprocess.check_output(["git", "ls-files", "judgekit", "data"], cwd=clone, text=True)
absent = [n for n in tracked.split() if not (installed / n.removeprefix("judgekit/")).exists()]
assert not absent, f"not installed: {absent}"

cells = json.loads((clone / "notebooks/01_quickstart.ipynb").read_bytes())["cells"]
with tempfile.TemporaryDirectory() as empty:
    os.chdir(empty)
    os.environ["JUDGEKIT_MODEL"] = "local:google/flan-t5-small"
    os.environ |= {"JUDGEKIT_CACHE": "cache", "MPLBACKEND": "Agg"}
    exec("\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code"), {})
    os.chdir(clone)
print(f"The quickstart ran on {installed}")
