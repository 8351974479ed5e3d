"""The smallest model of the family, through `score` and `pairwise`."""

import pandas as pd
import pytest

import judgekit as jk

SMALL = {"model": "local:google/flan-t5-small", "progress": False}
CORRECT = "Is the answer correct?"


def frame(*outputs, **columns):
    row = {"input": "What colour is the door?", "expected": "The door is red."}
    return pd.DataFrame({**row, "output": outputs, **columns})


def test_a_right_answer_scores_above_a_wrong_one_on_any_scale():
    df = frame("The door is red.", "The door is not red, it is blue.")
    graded = df.judge.score(CORRECT, **SMALL)
    binary = df.judge.score(CORRECT, scale="binary", **SMALL)
    assert 5 > graded.score[0] > graded.score[1] > 1
    assert graded.score_norm.tolist() == pytest.approx(binary.score.tolist(), abs=1e-5)
    assert binary.score_confidence.tolist() == pytest.approx([max(p, 1 - p) for p in binary.score])
    assert graded.score_reason.isna().all() and (graded.score_cost == 0).all()


def test_each_criterion_of_a_rubric_gets_the_verdict_it_gets_alone():
    criteria = [
        jk.Criterion(CORRECT, name="correct"),
        jk.Criterion("Is the answer rude?", name="rude"),
        jk.Criterion("Does the answer contradict the reference?", name="contradicts"),
        jk.Criterion("How is the tone?", name="tone", levels=["Rude", "Neutral", "Warm"]),
        jk.Criterion("Own", name="own", template="Rate from 0 to 10: {output}", scale="0-10"),
    ]
    df = frame("It is red, as you can see.")
    together = df.judge.score(criteria, **SMALL)
    scores = [together[f"score__{criterion.name}"][0] for criterion in criteria]
    assert scores == [df.judge.score(criterion, **SMALL).score[0] for criterion in criteria]
    assert len(set(scores)) == len(scores)


def test_categories_come_from_the_text():
    topic = jk.Criterion("What is the answer about?", categories=["football", "cooking"])
    df = pd.DataFrame({"output": ["Fry the onions in butter.", "The striker scored a goal."]})
    assert df.judge.score(topic, input=False, **SMALL).score.tolist() == ["cooking", "football"]


@pytest.mark.parametrize("empty", ["", " \n\t", "\u200b\ufeff"])
def test_an_empty_answer_never_passes_as_correct(empty):
    df = frame(empty, other="Red.", blank="")
    for criterion in (CORRECT, "Would a teacher accept it?", jk.rubrics.REFERENCE):
        scored = df.judge.score(criterion, **SMALL)
        assert (scored.score[0], scored.score_reason[0]) == (1, "The answer is empty.")
    assert df.judge.score("Is the answer wrong?", **SMALL).score[0] == 5
    graded = jk.Criterion("Grade?", categories=["good", "bad"], points={"good": 1, "bad": 0})
    assert df.judge.score(graded, **SMALL).score[0] == "bad"
    with pytest.warns(jk.JudgeWarning, match="empty"):
        assert df.judge.score(graded.replace(points=None), **SMALL).score.isna().all()
    assert df.judge.pairwise("output", "other", **SMALL).winner[0] == "b"
    assert df.judge.pairwise("other", "output", **SMALL).winner[0] == "a"
    assert df.judge.pairwise("output", "blank", **SMALL).winner[0] == "tie"


def test_unreadable_and_overlong_rows_fail_alone_however_many_come_first():
    df = frame(*(f"红色 {i}" for i in range(40)), "red " * 2100, "It’s “red” — yes…")
    with pytest.warns(jk.JudgeWarning):
        scored = df.judge.score(CORRECT, **SMALL)
    assert scored.score_status.tolist() == ["error"] * 40 + ["too_long", "ok"]
    assert "'红', '色'" in scored.score_reason[0] and scored.score[:41].isna().all()


def test_the_end_of_a_long_text_is_read():
    own = jk.Criterion("Own", template="{output}", scale="binary")
    filler = "word " * 1100
    scores = frame(filler + "Is ice cold?", filler + "Is ice hot?").judge.score(own, **SMALL).score
    assert scores[0] != scores[1]


def test_a_pair_with_a_reference_follows_the_scores_in_either_order():
    df = frame("The door is not red, it is blue.", other="The door is red.")
    a, b = (df.judge.score(CORRECT, output=c, **SMALL).score_norm[0] for c in ("output", "other"))
    duel = df.judge.pairwise("output", "other", **SMALL)
    assert duel.winner_consistent[0]
    assert duel.winner_support_b[0] == pytest.approx(0.5 + (b - a) / 2, abs=1e-5)


def test_a_pair_with_no_reference_is_compared_side_by_side():
    df = frame("Red.", other="Bananas.").drop(columns="expected")
    one = df.judge.pairwise("output", "other", **SMALL).winner_support_b[0]
    swapped = df.judge.pairwise("other", "output", **SMALL).winner_support_b[0]
    assert one == pytest.approx(1 - swapped) and one != 0.5


def test_a_plan_and_a_cached_run_load_no_model(monkeypatch, tmp_path):
    df = frame("Red.")
    first = df.judge.score(CORRECT, **SMALL)
    monkeypatch.setenv("JUDGEKIT_MODELS", str(tmp_path / "models"))
    assert df.judge.score(CORRECT, **SMALL).score[0] == first.score[0]
    assert df.judge.plan(CORRECT).calls == 1
    assert not (tmp_path / "models").exists()
