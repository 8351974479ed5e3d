"""The released manual's examples run unchanged. A loopback server stands in for the default judge.

The page on the embedded judge is not run, since it needs 3 GB of weights. Its calls are among
those of `test_cache.py`.
"""

import ast
import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import judgekit as jk
from tests.released.goldens import DATA

pytestmark = pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")

MANUAL = (DATA / "manual.txt").read_text("utf-8")
PAGES = dict(section.split("\n", 1) for section in MANUAL.split("\n## ")[1:])
EXAMPLE = re.compile(r"^```py(?:thon)?\n(.*?)^```", re.MULTILINE | re.DOTALL)
# This one needs a frame that judgekit judged, which its page does not make.
AUDIT = next(
    example for example in EXAMPLE.findall(PAGES["production"]) if "audit.jsonl" in example
)
LABELLING = re.compile(r"\.judge\.label\('([\w.]+)'")

# What is true once a page has run. `shown` has the values of its bare expressions.
OUTCOMES = {
    "README": "(shown[-3].n, shown[-2].verdict, shown[-1].n) == (100, 'corrected', 150)",
    "agents": "done.score.tolist() == [1, 1] and chats.score_passed.tolist() == [True]",
    "api": "scored.score.count() == duel.winner.count() == 10",
    "calibration": "result.n == people.n == 200 and shown[-3].n == 30",
    "criteria": "scored.score__correct.tolist() == [4, 4] and shown[-1].score.tolist() == [1, 0]",
    "datasets": "len(df) == 150 and 'support_answers' in shown[-1].index",
    "decisions": "result.to_frame().low['corrected'] < 0.7 < result.to_frame().high['corrected']",
    "labels": "both.human.count() == 40",
    "models": "set(checked.score_decided_by) == {'openai:gpt-6-luna'}",
    "probe": "result.verdicts['padding'] == 'raises'",
    "production": "set(triaged[df.topic == 'safety'].score_action) == {'escalate'}",
    "scale": "set(scored.score_status) == {'pending'} and shown[-1] == 4",
    "widgets": "len(inspector.selection) == 150 and all(path.exists() for path in shown[-2:])",
}


def label_the_draw(path, count=100):
    """Do the person's part, by adding records in the label file's documented format."""
    records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    latest = {record["type"]: record for record in records}
    (criterion,), draw = latest["task"]["criteria"], latest["draw"]
    low, levels = (0, 2) if criterion["scale"] == "binary" else (1, 5)
    with path.open("a", encoding="utf-8") as file:
        for i, row in enumerate(draw["rows"].split()[:count]):
            label = {"format": 1, "id": f"label {i}", "time": draw["time"], "type": "label"}
            label |= {"rater": "ann", "row": row, "blind": True, "draw": draw["id"]}
            print(json.dumps(label | {"values": {criterion["name"]: low + i % levels}}), file=file)


def run(examples, **given):
    names = {"__name__": "example", "shown": [], **given}
    for statement in ast.parse("".join(examples)).body:
        code = ast.unparse(statement)
        if isinstance(statement, ast.Expr):
            names["shown"].append(eval(code, names))
        else:
            exec(code, names)
        if labelling := LABELLING.search(code):
            label_the_draw(Path(labelling[1]))
    plt.close("all")
    return names


@pytest.fixture(autouse=True)
def stand_in(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUDGEKIT_MODEL", "openai:gpt-6-luna")


@pytest.mark.parametrize("page", OUTCOMES)
def test_the_examples_run(page):
    examples = [example for example in EXAMPLE.findall(PAGES[page]) if example != AUDIT]
    # The example of a batch leaves its rubric to the reader.
    assert eval(OUTCOMES[page], run(examples, rubric=jk.rubrics.REFERENCE))


def test_the_example_of_an_audit_runs():
    df = jk.datasets.load("support_answers").head(40)
    scored = jk.score(df, "Is the answer correct?", progress=False)
    triaged = jk.triage(scored, escalate=df.topic == "billing", audit=0.5)
    estimate = run([AUDIT], triaged=triaged)["shown"][-1]
    assert (estimate.verdict, estimate.n) == ("corrected", (df.topic != "billing").sum())


def test_no_page_is_forgotten():
    assert PAGES.keys() - OUTCOMES.keys() == {"embedded-judge"}
