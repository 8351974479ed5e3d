import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import judgekit as jk
from tests.support.scored_frames import duels

RUBRIC = jk.Criterion("Right?", levels={1: "Wrong", 3: "Partly", 5: "Right"})


def judge(df, criteria=RUBRIC):
    def reply(prompt):
        number = int(re.search(r"answer (\d+)", prompt)[1])
        return json.dumps({"score": number % 5 + 1, "confidence": 0.9 if number % 7 else 0.3})

    return df.judge.score(criteria, model=jk.Model("mine:claude-x", function=reply), progress=False)


@pytest.fixture
def ready():
    i = np.arange(150)
    outputs = [f"answer {n} " + "." * (n * 7 % 31) for n in i]
    df = pd.DataFrame({"input": "q", "output": outputs, "author": "gpt-6", "human": i % 5 + 1})
    return judge(df).judge.triage()


def unmet(result):
    """The numbers of the items that are not met, from 1, with their status."""
    return {i: s for i, s in enumerate(result.to_frame().status, 1) if s != "met"}


def test_all_ten_can_be_met(ready):
    result = ready.judge.readiness("score", "human")
    assert (unmet(result), len(result.table), result.verdict) == ({}, 10, "ready")
    assert "at least as capable" in repr(result) and "at least as capable" in result._repr_html_()
    assert result.plot(Figure().add_subplot()).get_title("left").startswith("Ready")


def test_without_evidence_an_item_is_not_checked():
    result = jk.readiness(pd.DataFrame({"score": [1, 2, 3]}))
    assert unmet(result) == dict.fromkeys([1, 2, 3, 4, 5, 7, 8, 9, 10], "not checked")
    assert result.verdict == "cannot tell" and (result.table.next_step != "").sum() == 9


@pytest.mark.parametrize(
    ("change", "items"),
    [
        (lambda df: judge(df, "Right?").judge.triage(), [1]),
        (lambda df: df.head(99), [3]),
        (lambda df: df[df.human != 2], [3]),
        (lambda df: df.assign(human_sampling="picked"), [3]),
        (lambda df: df.assign(human=6 - df.human), [4]),
        (
            lambda df: df.assign(
                output=["x" * int(9 * s) for s in df.score],
                score_seen=None,
                human=np.arange(150) // 30 + 1,
            ),
            [4, 7],
        ),
        (lambda df: df.assign(author="anthropic:claude-opus"), [8]),
        (lambda df: df.judge.triage(min_confidence=0), [9]),
        (lambda df: df.judge.triage(audit=0), [10]),
        (lambda df: df.assign(human=df.human.mask(df.score_audit)), [10]),
    ],
)
def test_each_item_fails_on_its_own_evidence(ready, change, items):
    assert unmet(jk.readiness(change(ready))) == dict.fromkeys(items, "not met")


def test_labels_on_an_older_rubric_do_not_calibrate_a_new_one(ready):
    new = judge(ready[["input", "output", "author"]], RUBRIC.replace(description="True?"))
    found = unmet(jk.readiness(pd.concat([ready, new])))
    assert found[2] == found[5] == "not met" and found[4] == "not checked"


def test_pairs_need_both_orders():
    df = duels(5, 0, 5)
    assert unmet(jk.readiness(df))[6] == "not checked"
    assert 6 not in unmet(jk.readiness(df.assign(winner_ab=df.winner, winner_ba=df.winner)))
    one_order = pd.DataFrame({"winner": ["a"], "winner_ab": ["a"], "winner_ba": ["b"]})
    assert unmet(jk.readiness(one_order))[6] == "not met"


def test_an_unknown_family_is_not_taken_for_another_and_names_stay_text(ready):
    result = jk.readiness(ready, author="<script>ours")
    assert unmet(result) == {8: "not checked"} and "<script>" not in result._repr_html_()


def test_an_audit_that_breaks_the_guarantee_is_not_met(ready):
    df = ready.judge.triage(human="human", max_error=0.2, audit=0.3)
    assert 10 not in unmet(jk.readiness(df))
    assert unmet(jk.readiness(df.assign(human=df.human.mask(df.score_audit, 1))))[10] == "not met"
