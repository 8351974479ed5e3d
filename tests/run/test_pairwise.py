import pandas as pd
import pytest

import judgekit as jk
from tests.support.judges import Recorder, section, values, verdict

PAIRS = pd.DataFrame(
    {"input": "q", "old": ["good", "bad", "good", "bad 2"], "new": ["bad", "good 2", "good", "bad"]}
)


def knows(prompt):
    a, b = (section(prompt, f"response_{side}").startswith("good") for side in "AB")
    return verdict("TIE" if a == b else "A" if a else "B", key="winner")


def test_a_judge_that_knows_wins_every_pair_in_either_column_order():
    duel = PAIRS.judge.pairwise("old", "new", model=knows)
    for column in ("winner", "winner_ab", "winner_ba"):
        assert duel[column].tolist() == ["a", "b", "tie", "tie"]
    assert duel.winner_support_b.tolist() == [0, 1, 0.5, 0.5]
    assert duel.winner_consistent.all()
    assert PAIRS.judge.pairwise("new", "old", model=knows).winner.tolist()[:2] == ["b", "a"]


def test_a_judge_that_always_says_a_gives_doubtful_ties():
    judge = Recorder(verdict("A", key="winner"))
    duel = PAIRS.judge.pairwise("old", "new", model=judge)
    assert set(zip(duel.winner, duel.winner_ab, duel.winner_ba, strict=True)) == {("tie", "a", "b")}
    assert not duel.winner_consistent.any()
    assert (duel.winner_confidence == 0.45).all()
    assert len(judge.prompts) == 7  # two equal texts are one prompt in both orders


def test_a_failed_order_is_neither_a_win_nor_a_tie():
    def judge(prompt):
        return "[[A]]" if section(prompt, "response_A") == "good" else "No idea"

    with pytest.warns(jk.JudgeWarning, match="1 unreadable"):
        duel = PAIRS[:1].judge.pairwise("old", "new", model=judge)
    ends = ["", "_ab", "_ba", "_consistent", "_support_b", "_status"]
    found = values(duel.iloc[0][[f"winner{end}" for end in ends]])
    assert found == [None, "a", None, None, None, "unreadable"]


def test_checks_cannot_compare():
    with pytest.raises(ValueError, match="grades one text"):
        PAIRS.judge.pairwise("old", "new", jk.checks.valid_json(), model=knows)


def test_a_candidate_is_not_its_own_reference():
    df = PAIRS.rename(columns={"old": "expected"})
    assert "<reference>" not in df.judge.plan("expected", "new", model=knows).prompt
