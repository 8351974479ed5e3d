import io

import numpy as np
import pandas as pd
import pytest

import judgekit as jk
from judgekit.frames.spec import Part
from tests.support.rated_frames import estimates, rated, with_spec


def same(one, other):
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame())
    assert (one.n, one.n_missing, one.verdict) == (other.n, other.n_missing, other.verdict)


def spelt(column, spellings):
    return pd.Series(
        [spellings(v)[i % len(spellings(v))] for i, v in enumerate(column)], dtype=object
    )


@pytest.mark.parametrize("known", [True, False])
def test_ratings_as_people_type_them_read_as_clean_ones(known):
    df = with_spec(rated()) if known else rated()
    typed = spelt(
        df.human, lambda v: [v, f"{v}", f" {v} ", f"{v},0", f"{v}/5", f"{v}.0\xa0", f"{v} / 5"]
    )
    typed[:4] = ["", "  ", None, pd.NA]
    clean = df.assign(human=df.human.where(df.index > 3)).judge.agreement()
    same(df.assign(human=typed).judge.agreement(), clean)
    saved = df.assign(human=typed).to_csv(sep=";")
    same(pd.read_csv(io.StringIO(saved), sep=";").judge.agreement(), clean)


def test_passes_winners_and_categories_as_people_type_them():
    df = rated() > 2
    words = {
        True: ["Yes", "y", "TRUE", "pass ", 1, True, "1,0"],
        False: ["No", "N", "false", "FAIL", 0.0],
    }
    same(df.assign(human=spelt(df.human, words.get)).judge.agreement(), df.judge.agreement())
    for levels in (["a", "a", "tie", "b", "b"], ["x y", "x y", "late", "rude", "rude"]):
        df = rated().map(lambda i, levels=levels: levels[i - 1])
        typed = spelt(df.human, lambda v: [v.upper(), f" {v.title()}", v])
        same(df.assign(human=typed).judge.agreement(), df.judge.agreement())


@pytest.mark.parametrize(
    "dtype", ["Int64", "Float32", "category", "string", object, "int8[pyarrow]"]
)
def test_dtypes_and_indexes_change_nothing(dtype):
    df = rated().astype("Int64")
    df.loc[0, "human"] = pd.NA
    odd = df.astype(dtype).set_axis(pd.MultiIndex.from_arrays([[0] * 200, ["x", "y"] * 100]))
    same(odd.judge.agreement(), df.judge.agreement())


@pytest.mark.parametrize("wrong", ["good", "4/10", "3-4", 6, 0, True, "\ud83d", [4], np.inf])
def test_anything_else_is_refused_by_column_and_value(wrong):
    df = with_spec(rated()).astype({"human": object})
    df.at[17, "human"] = wrong
    with pytest.raises(ValueError, match="Column 'human' has .* first at index 17") as raised:
        df.judge.agreement()
    assert repr(wrong) in str(raised.value)


@pytest.mark.parametrize(
    ("levels", "typo"), [(["yes", "no"], "maybe"), (["a", "b"], "left"), (["1", "4"], "four")]
)
def test_a_typo_is_no_new_category(levels, typo):
    df = pd.DataFrame({"score": levels * 5, "human": [*levels * 4, typo, levels[0]]})
    with pytest.raises(ValueError, match=f"'human' has '{typo}'"):
        df.judge.agreement()


@pytest.mark.parametrize(
    "change",
    [
        lambda df: df.assign(score=df.score * 2),
        lambda df: with_spec(df.assign(score=df.score * 2), "1-10"),
        lambda df: df.assign(score=(df.score - 1) / 4),
        lambda df: df.assign(human=df.human * 20),
        lambda df: df.assign(score=df.score > 3),
        lambda df: df.assign(human=np.where(df.human > 3, "a", "b")),
        lambda df: df.assign(
            human=[f"{v}/10" for v in df.human], score=[f"{v}/5" for v in df.score]
        ),
        lambda df: df.map(str).assign(score="x" + df.score.map(str), human="y" + df.human.map(str)),
    ],
)
def test_columns_on_different_scales_are_refused(change):
    with pytest.raises(ValueError, match="Column '(human|score)' has .*scale"):
        change(rated()).judge.agreement()


def test_a_stated_scale_settles_the_doubt_but_cannot_contradict_the_spec():
    assert rated().assign(score=lambda d: d.score * 2).judge.agreement(scale="1-10").n == 200
    with pytest.raises(ValueError, match="scales differ"):
        with_spec(rated()).judge.agreement(scale="1-10")


def test_a_few_ratings_are_not_taken_for_another_scale():
    assert with_spec(pd.DataFrame({"score": [1, 2], "human": [1, 1]})).judge.agreement().n == 2
    assert (
        with_spec(pd.DataFrame({"score": [6, 4, 2], "human": [5, 4, 2]}), "1-10")
        .judge.agreement()
        .n
        == 3
    )


def test_a_failed_row_is_never_a_number():
    df = rated().assign(score_status=["error"] * 10 + ["ok"] * 190)
    df.loc[:9, "score"] = -1
    result = df.judge.agreement()
    assert (result.n, result.n_missing) == (190, 10)
    assert list(estimates(result)) == list(estimates(df[10:].judge.agreement()))


def test_specs_are_not_pooled_unless_slices_separate_them():
    df = pd.concat([with_spec(rated(), version=v).assign(run=v) for v in ("v1", "v2")])
    with pytest.raises(ValueError, match="mixes verdicts of 2"):
        df.judge.agreement()
    assert list(df.judge.agreement(by="run").slices) == ["v1", "v2"]
    assert df.judge.agreement(by="score_spec").n == 400


def test_recorded_weights_sampling_and_holdout_are_used_unasked():
    df = rated().assign(
        human_sampling=["picked"] * 20 + ["random"] * 180,
        human_weight=[np.nan] * 20 + [1, 1, 5] * 60,
        human_split=["tune", "holdout"] * 100,
    )
    plain = df[["score", "human"]].assign(w=df.human_weight)[21::2]
    result = df.judge.agreement()
    assert list(estimates(result)) == list(estimates(plain.judge.agreement(weights="w")))
    assert df[:20].judge.agreement().n == 10
    with pytest.raises(ValueError, match="'w' has -1"):
        plain.assign(w=-1).judge.agreement(weights="w")


def test_a_misspelt_column_is_named():
    with pytest.raises(ValueError, match="Did you mean 'human'"):
        jk.agreement(rated(), "score", "humans")


def test_labels_whose_scale_was_checked_may_all_be_low():
    df = with_spec(rated(20).assign(human=1, human_sampling="random"))
    assert df.judge.agreement().n == 20


def test_free_text_is_refused_by_name():
    df = rated(2000).assign(score=lambda d: [f"text {i}" for i in d.index], human="text 1")
    with pytest.raises(ValueError, match="'score' has over 50 different texts"):
        df.judge.agreement()


@pytest.mark.parametrize(("score", "human"), [(4, 44), (4, "7"), (612, 598)])
def test_a_slip_or_a_row_of_totals_does_not_stretch_an_unknown_scale(score, human):
    df = pd.concat([rated(), pd.DataFrame({"score": [score], "human": [human]})])
    with pytest.raises(ValueError, match=f"has ({score}|{human}).0, where nearly all"):
        df.judge.agreement()


@pytest.mark.parametrize("levels", [[1, 2, 3, 4, 5], [0, 1, 2, 3, 4], [1, 5, 5, 5, 5]])
def test_ratings_that_are_nearly_all_the_lowest_are_no_slips(levels):
    ratings = np.repeat(levels, [95, 2, 1, 1, 1])
    assert pd.DataFrame({"score": ratings, "human": ratings}).judge.agreement().n == 100


@pytest.mark.parametrize(
    ("scale", "score", "human"),
    [("1-10", [2, 3, 4, 5, 6] * 4, [2, 3, 4, 5, 5] * 4), ("1-5", [1, 1, 1, 2] * 5, [1] * 20)],
)
def test_labels_on_poor_answers_are_not_taken_for_a_shorter_scale(scale, score, human):
    assert (
        with_spec(pd.DataFrame({"score": score, "human": human}), scale).judge.agreement().n == 20
    )


def test_poor_answers_on_two_scales_are_still_refused():
    human = np.array([1, 2, 2, 2, 4] * 4)
    with pytest.raises(ValueError, match="different scales"):
        with_spec(pd.DataFrame({"score": 2 * human, "human": human}), "1-10").judge.agreement()


@pytest.mark.parametrize("words", [["correct", "incorrect", "partial"], ["A", "B", "C"]])
def test_a_third_answer_that_both_sides_give_is_a_category(words):
    said = np.repeat(words, [10, 5, 2])
    assert list(pd.DataFrame({"score": said, "human": said}).judge.agreement().confusion) == words


def test_spellings_of_one_answer_never_become_two_categories():
    df = pd.DataFrame({"score": ["yes", "no", "maybe"], "human": ["y", "no", "maybe"]})
    with pytest.raises(ValueError, match="has 'maybe'"):
        df.judge.agreement()


@pytest.mark.parametrize(("scores", "mark", "share"), [([2, 3, 4], 5, 0), ([4, 5, 5], 3, 1)])
def test_a_mark_may_be_a_score_that_no_row_got(scores, mark, share):
    df = pd.DataFrame({"score": scores})
    assert estimates(df.judge.estimate(at_least=mark)).item() == share
    for wrong in (0.75, 8):
        with pytest.raises(ValueError, match="a score on the scale 1-5"):
            df.judge.estimate(at_least=wrong)


def test_labels_used_for_tuning_say_so():
    assert "may look too good" in repr(rated().assign(human_split="tune").judge.agreement())


def categories(names):
    said = [names[1]] * 2 + [names[0]] * 18
    df = pd.DataFrame({"score": said, "score_status": "ok", "human": said})
    return with_spec(df.assign(human_sampling="random"), tuple(names))


@pytest.mark.parametrize("name", ["None", "N/A", "null"])
def test_a_category_that_csv_makes_blank_is_never_left_out(name):
    df = categories([name, "Major"])
    saved = df.to_csv()
    with pytest.raises(ValueError, match=f"'score' is blank.*'{name}'.*keep_default_na=False"):
        pd.read_csv(io.StringIO(saved)).judge.estimate()
    with pytest.raises(ValueError, match="'human' is blank.*keep_default_na=False"):
        pd.read_csv(io.StringIO(saved)).assign(score=df.score).judge.agreement()
    again = pd.read_csv(io.StringIO(saved), keep_default_na=False)
    assert estimates(again.judge.estimate())["judge_only: Major"] == 0.1


def test_a_split_on_categories_counts_in_each_share():
    df = pd.DataFrame({"score": ["x", "y"] * 10, "ann": "x", "bo": ["x", "y"] * 10})
    shares = estimates(df.judge.estimate("score", ["ann", "bo"]))
    assert list(shares[["human_only: x", "human_only: y"]]) == [0.75, 0.25]


def test_a_side_of_a_pair_needs_more_than_half_of_peoples_votes():
    votes = {"p": "a", "q": "a", "r": "b", "s": "tie"}
    df = pd.DataFrame({"winner": ["tie"] * 10, **votes})
    assert df.judge.agreement("winner", list(votes)).confusion.loc["tie", "tie"] == 10


def test_labels_that_were_all_examples_are_named_as_the_cause():
    df = pd.DataFrame({"input": list("pqr"), "output": list("xyz"), "human": [1, 3, 5]})
    criterion = jk.Criterion("Good?", examples=df.rename(columns={"human": "score"}))
    scored = df.judge.score(criterion, model=lambda prompt: "Score: 3", progress=False)
    for analysis in (jk.agreement, jk.estimate):
        with pytest.raises(ValueError, match="3 rows shown to the judge as an example"):
            analysis(scored, "score", "human")


def test_a_criterion_meets_its_own_labels_by_default():
    df = rated(names=["score", "score__tone", "human", "human__tone"])
    assert df.judge.agreement("score").human == "human"
    parts = (Part("tone", "1-5"), Part("facts", "1-5"))
    assert with_spec(df, parts=parts).judge.agreement("score__tone").human == "human__tone"


def test_slices_ignore_case_and_spaces_and_each_plans_its_labels():
    topics = ["Billing", "billing ", "Login", " LOGIN"] * 250
    df = pd.DataFrame({"score": [True, False, True, True] * 250, "topic": topics})
    result = df.judge.estimate(by="topic")
    assert {name: part.n for name, part in result.slices.items()} == {"Billing": 500, "Login": 500}
    needed = result.labels_needed(0.1)
    assert needed == {name: result[name.lower()].labels_needed(0.1) for name in needed}
    with pytest.warns(jk.JudgeWarning, match="More rows are needed"):
        assert result.labels_needed(0.01)["Login"] is pd.NA
