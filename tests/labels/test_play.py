"""Random play against the labeller's state, in Node, and a real label file.

play.js makes the moves and holds the checks. This file is its kernels. For a longer run:

    JUDGEKIT_TEST_GAMES=5000 pytest tests/labels/test_play.py
"""

import json
import os
import shutil
import subprocess
import warnings
from pathlib import Path

import pytest

import judgekit as jk
from judgekit.widgets.base import assets
from tests.support.people import frame

GAMES = int(os.environ.get("JUDGEKIT_TEST_GAMES", 300))
ROWS = frame(12).assign(better=lambda df: "good " + df["output"]).astype(object)
SAFE = jk.Criterion("Safe?", name="safe", scale="binary")
DESIGNS = {
    "score": {"criteria": "Right?"},
    "ten": {"criteria": "Right?", "scale": "1-10", "ask_why": True},
    "rubric": {"criteria": [jk.Criterion("Right?", name="right"), SAFE]},
    "pair": {"output": ("output", "better")},
    "notes": {},
}


class Kernels:
    def __init__(self, folder, options):
        self.folder, self.options, self.widgets = folder, options, {}

    def start(self, game):
        self.path, self.read = self.folder / f"{game}.jsonl", 0

    def run(self, kernel):
        if old := self.widgets.get(kernel):
            old.close()
        self.widgets[kernel] = ROWS.judge.label(self.path, rater="ann", **self.options)
        return self.widgets[kernel].outbox

    def ask(self, kernel, kind, args):
        """The widget's reply, and the lines that it added to the file."""
        reply = getattr(self.widgets[kernel], f"_answer_{kind}")(**args)
        lines = self.path.read_bytes().splitlines()
        new, self.read = lines[self.read :], len(lines)
        return reply, list(map(json.loads, new))

    def joined(self):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*were skipped")
            both = ROWS.judge.with_labels(self.path)
        columns = ["human__right", "human__safe"] if "human__safe" in both else ["human"]
        return json.loads(both[[*columns, "human_note"]].to_json(orient="values"))


@pytest.mark.parametrize("design", DESIGNS)
def test_no_label_is_lost_changed_unasked_or_put_on_an_unseen_item(tmp_path, monkeypatch, design):
    if not (node := shutil.which("node")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this test needs Node.js on PATH")
    monkeypatch.setattr(os, "fsync", lambda file: None)  # no disk fails here, and it is slow
    script = tmp_path / "play.cjs"
    play = Path(__file__).with_name("play.js").read_text()
    script.write_text(assets("outbox.js", "labeller-state.js") + play)
    kernels, games = Kernels(tmp_path, DESIGNS[design]), GAMES // len(DESIGNS)
    command = [node, script, str(games * list(DESIGNS).index(design)), str(games)]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as player:
        for line in player.stdout:
            name, *args = json.loads(line)
            if name == "end":
                break
            print(json.dumps(getattr(kernels, name)(*args)), file=player.stdin, flush=True)
    assert player.returncode == 0
    [met] = args
    # The games must have reached what they are there to check.
    assert min(met[kind] for kind in ("label", "undo", "note", "refused", "recovered")) > games / 20
