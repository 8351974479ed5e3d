"""Which embedded judge a call with no `model=` gets. Nothing here loads weights."""

import pandas as pd
import pytest

import judgekit as jk
from judgekit.judges import default
from judgekit.judges.embedded.files import CHECKER, GENERAL

pytestmark = pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")

CORRECT = jk.Criterion("Is the answer correct?")
ROW = pd.DataFrame({"input": ["How long?"], "output": "A year", "other": "A day"})
REFERENCE, CONTEXT = {"expected": "A year"}, {"context": "It takes a year."}


@pytest.fixture(autouse=True)
def real_default(monkeypatch):
    monkeypatch.setattr(default, "GENERAL", GENERAL)


def chosen(judged):
    return judged.filter(like="_spec").iloc[0, 0]


@pytest.mark.parametrize(
    ("criteria", "columns", "model"),
    [
        (CORRECT, REFERENCE, CHECKER),
        (CORRECT, REFERENCE | CONTEXT, CHECKER),
        (CORRECT, {"expected": None}, CHECKER),
        (CORRECT.replace(levels={1: "Wrong", 5: "Right"}), REFERENCE, CHECKER),
        ([CORRECT, jk.checks.length_between(1, 9)], REFERENCE, CHECKER),
        (jk.rubrics.REFERENCE, REFERENCE, CHECKER),
        ("Is it supported by the reference?", REFERENCE | CONTEXT, CHECKER),
        ("Does it contradict the reference?", REFERENCE, CHECKER),
        (CORRECT, {}, GENERAL),
        (CORRECT, CONTEXT, GENERAL),
        ("Is it grounded?", REFERENCE | CONTEXT, GENERAL),
        ("Is it correct according to the context?", REFERENCE | CONTEXT, GENERAL),
        ([CORRECT, "Is it polite?"], REFERENCE, GENERAL),
        ("Does it leave out part of the reference?", REFERENCE, GENERAL),
        (CORRECT.replace(levels={1: "Right", 5: "Wrong"}), REFERENCE, GENERAL),
        (CORRECT.replace(steps=["Ignore units."]), REFERENCE, GENERAL),
        (CORRECT.replace(steps="auto"), REFERENCE, GENERAL),
        (CORRECT.replace(examples=[{"output": "x", "score": 1}]), REFERENCE, GENERAL),
        (CORRECT.replace(needs="context"), REFERENCE | CONTEXT, GENERAL),
        (jk.rubrics.AGENT, REFERENCE, GENERAL),
    ],
)
def test_the_criteria_and_the_columns_choose_the_judge(criteria, columns, model):
    df = ROW.assign(**columns)
    assert f"local:{model}" in chosen(df.judge.score(criteria, cache="only"))
    if model == GENERAL:
        with pytest.raises(ValueError, match=f'pass model="local:{GENERAL}"'):
            df.judge.score(criteria, model=f"local:{CHECKER}", cache="only")


@pytest.mark.parametrize(("columns", "model"), [(REFERENCE, CHECKER), ({}, GENERAL)])
def test_pairs_and_panels_choose_in_the_same_way(columns, model):
    df = ROW.assign(**columns)
    assert model in chosen(df.judge.pairwise("output", "other", cache="only"))
    for panel in ([None, "openai:gpt-6-luna"], jk.Cascade(None, "openai:gpt-6-luna")):
        assert model in chosen(df.judge.score(CORRECT, model=panel, cache="only"))


def test_the_checker_cannot_explain():
    with pytest.raises(ValueError, match="writes no explanations"):
        ROW.judge.score(CORRECT, model=jk.Model(f"local:{CHECKER}", explain=True))
