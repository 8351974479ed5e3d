"""The reference checker, with the smallest Flan-T5, through `score` and `pairwise`."""

import pandas as pd
import pytest

import judgekit as jk
from judgekit.judges.embedded.t5_model import T5Model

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


@pytest.mark.parametrize("empty", ["", " \n\t", "\u200b\ufeff"])
def test_an_empty_answer_never_passes_as_correct(empty):
    df = frame(empty, other="Red.", blank="")
    for criterion in (CORRECT, jk.rubrics.REFERENCE):
        scored = df.judge.score(criterion, **SMALL)
        assert (scored.score[0], scored.score_reason[0]) == (1, "The answer is empty.")
    assert df.judge.score("Is the answer wrong?", **SMALL).score[0] == 5
    assert df.judge.pairwise("output", "other", **SMALL).winner[0] == "b"
    assert df.judge.pairwise("other", "output", **SMALL).winner[0] == "a"
    assert df.judge.pairwise("output", "blank", **SMALL).winner[0] == "tie"


def test_unreadable_and_overlong_rows_fail_alone_however_many_come_first():
    df = frame(*(f"红色 {i}" for i in range(40)), "red " * 2100, "It’s “red” — yes…")
    with pytest.warns(jk.JudgeWarning):
        scored = df.judge.score(CORRECT, **SMALL)
    assert scored.score_status.tolist() == ["error"] * 40 + ["too_long", "ok"]
    assert "'红', '色'" in scored.score_reason[0] and scored.score[:41].isna().all()
    assert scored.score_reason[:41].str.contains('model="local:HuggingFaceTB/Smol').all()


def test_accents_and_emoji_get_a_verdict():
    scored = frame("Sí, señor: red 🚪", "Si, senor: red (door)").judge.score(CORRECT, **SMALL)
    assert scored.score[0] == scored.score[1]


@pytest.mark.parametrize(
    ("criterion", "best"),
    [(CORRECT, max), ("Is it wrong?", min), ("Does it contradict the reference?", min)],
)
def test_any_one_of_a_list_of_references_will_do(criterion, best):
    references = ["The door is blue.", "The door is red."]
    df = frame(*["It is red."] * 6)
    df["expected"] = [*references, references, references[::-1], references[1:], str(references)]
    blue, red, *listed = df.judge.score(criterion, **SMALL).score
    assert listed == [best(blue, red), best(blue, red), red, best(blue, red)] and blue != red


@pytest.mark.parametrize(
    ("output", "passes"),
    [
        ("It lasts 30 days. Sorry, I misread that.", False),
        ("It lasts 30 days; make that fourteen.", False),
        ("Hello! It lasts 30 days, but no longer does.", False),
        ("It lasts 30 days. Wait, that is the other plan.", False),
        ("It lasts 30 days. Enjoy it!", True),
        ("It lasts 30 days. We can't wait, and really hope that you like it.", True),
        ("It lasts 14 days. Sorry, I meant 30 days.", True),
    ],
)
def test_an_answer_fails_if_it_takes_the_reference_back(output, passes, monkeypatch):
    async def always_yes(model, text, answers):
        return [0.95, 0.05, 0][: len(answers)]

    monkeypatch.setattr(T5Model, "probabilities", always_yes)
    df = frame(output, input="How long does the trial last?", expected="30 days")
    assert df.judge.score(CORRECT, **SMALL).score_passed[0] == passes
    assert df.judge.score("Is it wrong?", **SMALL).score_passed[0] != passes


def test_a_row_with_no_reference_is_missing():
    df = frame("Red.", "Red.", context="The door is red.").assign(expected=[None, "\u200b"])
    with pytest.warns(jk.JudgeWarning):
        assert df.judge.score(CORRECT, **SMALL).score_status.tolist() == ["missing"] * 2


def test_a_placeholder_is_no_reference():
    df = frame(*["Red."] * 4).assign(expected=["-", "?", "...", ["", None]])
    with pytest.warns(jk.JudgeWarning):
        assert df.judge.score(CORRECT, **SMALL).score_status.tolist() == ["missing"] * 4


def test_the_end_of_a_long_text_is_read():
    filler = "word " * 1100
    scores = frame(filler + "red", filler + "blue").judge.score("Is it supported?", **SMALL).score
    assert scores[0] != scores[1]


def test_a_pair_with_a_reference_follows_the_scores_in_either_order():
    df = frame("The door is not red, it is blue.", other="The door is red.")
    a, b = (df.judge.score(CORRECT, output=c, **SMALL).score_norm[0] for c in ("output", "other"))
    duel = df.judge.pairwise("output", "other", **SMALL)
    assert duel.winner_consistent[0]
    assert duel.winner_support_b[0] == pytest.approx(0.5 + (b - a) / 2, abs=1e-5)


def test_the_better_answer_wins_a_pair_unless_the_question_asks_for_the_other():
    df = frame("The door is not red, it is blue.", other="The door is red.")
    right, wrong, which = (
        df.judge.pairwise("output", "other", question, **SMALL).winner_support_b[0]
        for question in (CORRECT, "Is it wrong?", "Which one is wrong?")
    )
    assert right == pytest.approx(wrong) == pytest.approx(1 - which) and right != 0.5


@pytest.mark.parametrize(("yes", "asks", "score"), [(0.2, 1, 0.2), (0.36, 2, 0.6)])
def test_the_converse_is_asked_only_if_it_could_pass_the_answer(yes, asks, score, monkeypatch):
    asked = []

    async def scripted(model, text, answers):
        asked.append(text)
        return [yes, 1 - yes] if len(asked) == 1 else [1, 0, 0]

    monkeypatch.setattr(T5Model, "probabilities", scripted)
    found = frame("Crimson.").judge.score(CORRECT, scale="binary", **SMALL).score[0]
    assert (len(asked), found) == (asks, pytest.approx(score))


def test_a_plan_and_a_cached_run_load_no_model(monkeypatch, tmp_path):
    df = frame("Red.")
    first = df.judge.score(CORRECT, **SMALL)
    monkeypatch.setenv("JUDGEKIT_MODELS", str(tmp_path / "models"))
    assert df.judge.score(CORRECT, **SMALL).score[0] == first.score[0]
    assert df.judge.plan(CORRECT).calls == 1
    assert not (tmp_path / "models").exists()
