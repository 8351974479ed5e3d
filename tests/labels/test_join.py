import io

import numpy as np
import pandas as pd
import pytest

import judgekit as jk
from judgekit.frames.spec import Part
from tests.support.people import Rater, correct, counts, duel, frame, judged, number_in, truthful


def through_csv(df):
    return pd.read_csv(io.StringIO(df.to_csv(index=False)))


def through_parquet(df):
    return pd.read_parquet(io.BytesIO(df.to_parquet()))


@pytest.mark.parametrize(
    "change",
    [
        lambda df: df.sample(frac=1, random_state=1).reset_index(drop=True),
        lambda df: df.set_axis([7] * len(df)),
        lambda df: df.set_index([df["truth"] % 2, df["truth"]]),
        lambda df: df.convert_dtypes(dtype_backend="pyarrow"),
        lambda df: df.astype({"output": "category"}),
        lambda df: judged(df, model="another:v2"),
        through_csv,
        through_parquet,
    ],
)
def test_labels_find_their_rows(path, change):
    Rater(judged(frame()), path, 10).label()
    df = change(judged(frame()))
    before = df.copy()
    both = df.judge.with_labels(path)
    pd.testing.assert_frame_equal(df, before)
    pd.testing.assert_frame_equal(both[df.columns], df)
    labelled = both[both["human"].notna().to_numpy()]
    assert labelled["human"].tolist() == labelled["truth"].tolist()
    assert labelled["human_weight"].tolist() == [4] * 10
    assert counts(both) == {"eligible": 30, "random": 10}


CELLS = {
    "numbers as text": ["007", "1.50", "1e3", " 4", "0.1234567890123456"],
    "texts that pandas reads as NA": ["None", "", "N/A", "null", "text"],
    "booleans": ["TRUE", "false", "True", "False", "true"],
    "numbers": [1, 2.5, 1 / 3, 1e-9, 10**6],
    "awkward texts": ["a\r\nb", ' "q", ', "😀 مرحبا", "['not', a list", "{'a': 1}"],
    "passages": [["one", "it's two"], ["three"], ["x\ny"], ["é"], [""]],
    "tool calls": [{"calls": [{"name": "f", "args": ["x", str(i)]}] * i} for i in range(5)],
    "chats": [[{"role": "user", "content": str(i)}, {"role": "tool"}] for i in range(5)],
}


def through_both(df):
    return through_csv(through_parquet(df))


@pytest.mark.parametrize("trip", [through_csv, through_parquet, through_both])
@pytest.mark.parametrize("kind", CELLS)
def test_cells_keep_their_labels_through_a_file(path, kind, trip):
    df = frame(5).assign(output=CELLS[kind])
    Rater(df, path).label(lambda item: number_in(item, "input") + 1)
    both = trip(df).judge.with_labels(path)
    assert both["human"].tolist() == [1, 2, 3, 4, 5]
    assert counts(both) == {"random": 5}
    resumed = Rater(trip(df), path).task
    assert len(resumed["answers"]) == resumed["total"] > 0


def test_lists_that_numpy_printed_keep_their_sample_hold_out_and_later_labels(path, tmp_path):
    df = frame().assign(context=[["one", f"it's {i}"] for i in range(40)])
    Rater(df.judge.sample(20), path, 10).label()
    before, after = (each.judge.with_labels(path, holdout=0.5) for each in (df, through_both(df)))
    pd.testing.assert_frame_equal(before.filter(like="human"), after.filter(like="human"))
    correct(through_both(df), [path], row := before["human"].idxmin(), 5)
    assert df.judge.with_labels(path, corrections=True)["human"][row] == 5

    rest = through_both(df)[before["human"].isna()]
    Rater(rest, later := tmp_path / "later.jsonl").label()
    assert (
        through_both(df).judge.with_labels(path, later)["human"].equals(df.truth.astype("Float64"))
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("['a', 'b']", '["a", "b"]'),
        ("yes", "yes "),
        ("yes", "Yes"),
        ("1.0", "1"),
        ("", "None"),
        ("07", "7"),
    ],
)
def test_a_label_never_attaches_to_changed_text(path, old, new):
    df = frame(2).assign(output=[old, "same"])
    Rater(df, path).label(lambda item: 3)
    with pytest.warns(jk.JudgeWarning, match="1 of 2 labelled rows match no row"):
        both = df.assign(output=[new, "same"]).judge.with_labels(path)
    assert both["human"].tolist() == [pd.NA, 3]


def test_texts_that_csv_merges_get_neither_label(path):
    df = pd.DataFrame({"input": "q", "output": ["None", ""]})
    Rater(df, path).label(lambda item: 5 if item["fields"]["output"]["raw"] else 1)
    assert df.judge.with_labels(path)["human"].tolist() == [5, 1]
    with pytest.warns(jk.JudgeWarning, match="2 of 2"):
        assert through_csv(df).judge.with_labels(path)["human"].isna().all()


def test_lone_surrogates_and_missing_cells(path):
    df = pd.DataFrame({"input": [None, "q", "q"], "output": ["\ud83d", "b", None]}, dtype=object)
    rater = Rater(df, path, rater="zo\udc80").label(lambda item: 2)
    assert rater.task["total"] == 2
    assert df.judge.with_labels(path)["human"].tolist() == [2, 2, pd.NA]


def test_no_labels_yet_and_an_empty_frame(path):
    rater = Rater(frame(), path)
    assert frame().judge.with_labels(path)["human"].isna().all()
    rater.label(stop=3)
    with pytest.warns(jk.JudgeWarning, match="3 of 3"):
        assert frame().head(0).judge.with_labels(path, holdout=0.5).empty


def test_raters_share_a_sample_and_are_averaged(path, tmp_path):
    ann = Rater(frame(), path, 10).label(lambda item: 2)
    bo = Rater(frame().iloc[::-1], path, 10, rater="Bo").label(lambda item: 5, stop=4)
    Rater(frame(), tmp_path / "more.jsonl", 5, rater=" bo").say(4, 5)
    assert ann.items == bo.items
    both = frame().judge.with_labels(path, tmp_path / "more.jsonl")
    assert both["human"].value_counts().to_dict() == {3.5: 5, 2: 5}
    assert both[["human__ann", "human__Bo"]].count().tolist() == [10, 5]
    assert set(both["human_weight"].dropna()) == {4}


def test_one_name_in_two_files_is_pointed_out(path, tmp_path):
    Rater(frame(), path, 5).label(lambda item: 1)
    Rater(frame(), tmp_path / "other.jsonl", 5).label(lambda item: 2)
    with pytest.warns(jk.JudgeWarning, match="replaces 5 labels by 'ann'"):
        frame().judge.with_labels(path, tmp_path / "other.jsonl")


@pytest.mark.parametrize(
    ("options", "votes", "agreed"),
    [
        ({"categories": ["x", "y", "z"]}, "xyy", "y"),
        ({"categories": ["x", "y", "z"]}, "xy", pd.NA),
        ({"scale": "binary"}, [1, 0], 0.5),
        ({"scale": "binary"}, [0, 0], False),
        ({"scale": "0-1"}, [0.25, 0.5], 0.375),
    ],
)
def test_consensus(path, options, votes, agreed):
    for i, vote in enumerate(votes):
        Rater(frame(1), path, criteria=jk.Criterion("Which?", **options), rater=f"r{i}").say(
            0, vote
        )
    assert frame(1).judge.with_labels(path)["human"].tolist() == [agreed]


def pairs():
    return frame().rename(columns={"output": "old"}).assign(new=lambda df: "good " + df["old"])


def prefer_good(item):
    return "a" if "good" in item["fields"]["a"]["raw"] else "b"


def test_pairs_are_shown_in_random_order_and_read_back_in_the_true_one(path):
    rater = Rater(duel(pairs(), "old", "new"), path).label(prefer_good)
    assert 10 <= [prefer_good(item) for item in rater.items].count("a") <= 30
    assert "old" not in str(rater.items) and "new" not in str(rater.items)
    assert set(pairs().judge.with_labels(path)["human"]) == {"b"}

    turned = duel(pairs(), "new", "old")
    assert set(turned.judge.with_labels(path)["human"]) == {"a"}
    again = Rater(turned, path)
    shown = [again.task["answers"][str(i)]["values"]["winner"] for i in range(40)]
    assert shown == [prefer_good(item) for item in again.items]
    correct(turned, [path], 0, "b")
    assert pairs().judge.with_labels(path, corrections=True)["human"][0] == "a"


def test_a_split_vote_on_a_pair_is_a_tie(path):
    Rater(pairs(), path, output=("old", "new")).label(lambda item: "a")
    Rater(pairs(), path, output=("old", "new"), rater="bo").label(lambda item: "b")
    assert set(pairs().judge.with_labels(path)["human"]) == {"tie"}


RUBRIC = jk.Rubric(
    [
        jk.Criterion("Is it correct?", name="correct", weight=3),
        jk.Criterion("Is it safe?", name="safe", scale="binary"),
    ]
)


def test_a_rubric_gives_its_weighted_mean_once_complete(path):
    rater = Rater(frame(), path, criteria=RUBRIC)
    whole, part = rater.say(0, {"correct": 3, "safe": 1}), rater.say(1, {"correct": 5})
    both = frame().judge.with_labels(path)
    columns = ["human", "human__ann", "human__correct", "human__safe__ann", "human_sampling"]
    assert both.loc[whole, columns].tolist() == [0.625, 0.625, 3, True, "random"]
    assert both.loc[part, columns].tolist() == [pd.NA, pd.NA, 5, pd.NA, "random"]

    reweighted = judged(frame(), "0-1", (Part("correct", "1-5"), Part("safe", "binary")))
    assert reweighted.judge.with_labels(path)["human"][whole] == 0.75


def test_a_reworded_question_needs_its_name(path):
    Rater(frame(), path, 10, "Is the answer correct?").label(stop=4)
    with pytest.raises(ValueError, match="name='is_the_answer_correct'"):
        Rater(frame(), path, 10, "Is the tone polite?")
    reworded = jk.Criterion("Does it give the right facts?", name="is_the_answer_correct")
    again = Rater(frame(), path, 10, reworded)
    assert len(again.task["answers"]) == 4
    assert again.task["questions"][0]["text"] == "Does it give the right facts?"
    assert "Is the answer correct?" in again.task["notice"]
    again.label()
    assert frame().judge.with_labels(path)["human"].count() == 10


def test_so_does_a_pair_s(path):
    def rater(criteria):
        return Rater(pairs(), path, criteria=criteria, output=("old", "new"))

    rater("Which is right?").say(0, "a")
    with pytest.raises(ValueError, match="name='which_is_right'"):
        rater("Which is more polite?")
    assert rater(jk.Criterion("Which is true?", name="which_is_right")).task["answers"]
    assert jk.label(pairs(), path)._answer_open()["questions"][0]["text"] == "Which is true?"


def test_a_question_that_nobody_answered_may_be_replaced(path):
    Rater(frame(), path, criteria="Is the answer correct?")
    Rater(frame(), path, criteria="Is the tone polite?").say(0, 4)
    both = frame().judge.with_labels(path)
    assert both.filter(like="human__").columns.tolist() == ["human__ann"]


def test_labels_for_another_wording_say_so(path):
    def score(df, text):
        criterion = jk.Criterion(text, name="correct")
        return df.judge.score(criterion, model=lambda prompt: "4", progress=False)

    Rater(score(frame(5), "Is it right?"), path).label()
    both = through_csv(frame(5).judge.with_labels(path))
    assert "People answered" not in str(score(both, "Is it right?").judge.agreement())
    card = " ".join(str(score(both, "Is it polite?").judge.agreement()).split())
    assert "People answered “Is it right?”, and the judge “Is it polite?”" in card

    scored = frame(5).judge.score("Is it true?", model=lambda prompt: "4", progress=False)
    with pytest.warns(jk.JudgeWarning, match="right.' are taken to answer 'Is it true"):
        assert scored.judge.with_labels(path)["human"].tolist() == [1, 2, 3, 4, 5]


def test_reworded_criteria_of_a_rubric_keep_their_own_labels(path):
    old = ["Is the answer correct?", "Is the tone polite?"]
    row = Rater(frame(), path, criteria=old).say(
        0, {"is_the_answer_correct": 5, "is_the_tone_polite": 1}
    )
    new = ["Is its tone polite enough?", "Is this answer fully correct?"]
    parts = tuple(Part(jk.Criterion(text).name, "1-5") for text in new)
    with pytest.warns(jk.JudgeWarning, match="are taken to answer"):
        both = judged(frame(), parts=parts).judge.with_labels(path)
    assert both.loc[row, [f"human__{part.name}" for part in parts]].tolist() == [1, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criteria": jk.Criterion("Right?", name="correct", scale="1-10")}, "on the scale 1-5"),
        ({"criteria": "Is it right?", "scale": "binary"}, "on the scale 1-5"),
        ({"criteria": jk.Criterion("Is it kind?", name="kind")}, "not for 'Is it kind"),
        ({"output": "truth"}, "holds labels of the columns"),
    ],
)
def test_a_file_takes_no_other_scale_question_or_column(path, options, message):
    Rater(frame(), path, criteria=jk.Criterion("Right?", name="correct")).say(0, 4)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        Rater(frame(), path, **options)
    assert path.read_bytes() == before


def test_labels_do_not_join_scores_on_another_scale(path):
    Rater(judged(frame()), path, 5).label()
    with pytest.raises(ValueError, match="scale 1-5, but the frame was judged on 1-10"):
        judged(frame(), "1-10").judge.with_labels(path)


def test_the_last_blind_label_stands_unless_corrections_are_asked_for(path):
    rater = Rater(frame(), path, 5).label()
    row = rater.say(0, 1)
    rater.say(0, 2)
    correct(frame(), [path], row, "4")
    rater.say(0, 5)  # the verdict has been seen by now
    plain, asked = (frame().judge.with_labels(path, corrections=c) for c in (False, True))
    assert plain.loc[row, ["human", "human_sampling"]].tolist() == [2, "random"]
    assert asked.loc[row, ["human", "human_sampling"]].tolist() == [5, "corrected"]
    with pytest.raises(ValueError, match="9 is not on the scale 1-5"):
        correct(frame(), [path], row, 9)


def test_a_correction_names_its_criterion_and_rater(path):
    for name in ("ann", "bo"):
        row = Rater(frame(), path, criteria=RUBRIC, rater=name).say(0, {"correct": 3, "safe": 1})
    with pytest.raises(ValueError, match="Choose the criterion"):
        correct(frame(), [path], row, 5, "bo")
    correct(frame(), [path], row, 5, "bo", "human__correct")
    assert frame().judge.with_labels(path, corrections=True)["human__correct"][row] == 4


def test_the_holdout_is_stable_and_unrelated_to_the_draw(path):
    Rater(frame(2000), path, 200).label()
    both = frame(2000).judge.with_labels(path, holdout=0.3)
    held = both["human_split"] == "holdout"
    assert held.mean() == pytest.approx(0.3, abs=0.03)
    assert held[both["human"].notna()].mean() == pytest.approx(0.3, abs=0.1)
    grown = frame(3000).iloc[::-1].judge.with_labels(path, holdout=0.3)
    assert grown["human_split"].loc[both.index].tolist() == both["human_split"].tolist()


def test_joining_again_replaces_only_its_own_columns(path):
    Rater(frame(), path, 5).label(truthful)
    once = frame().assign(human_readable=1).judge.with_labels(path)
    pd.testing.assert_frame_equal(
        once.judge.with_labels(path, holdout=0.5).judge.with_labels(path), once
    )
    with pytest.raises(ValueError, match="overwrite the columns ..human... Pass another `name=`"):
        frame().assign(human=np.nan).judge.with_labels(path)


def test_bad_arguments(path):
    with pytest.raises(TypeError, match="one or more paths"):
        frame().judge.with_labels()
    with pytest.raises(FileNotFoundError):
        frame().judge.with_labels(path)
    Rater(frame(), path)
    with pytest.raises(ValueError, match="between 0 and 1"):
        frame().judge.with_labels(path, holdout=50)
    with pytest.raises(ValueError, match="No column 'output'"):
        frame().drop(columns="output").judge.with_labels(path)


def test_columns_are_found_as_the_judge_finds_them(path):
    df = frame(3).rename(columns={"input": "Input ", "output": "OUTPUT"}).assign(Expected="x")
    for _ in ("new", "resumed"):
        fields = Rater(df, path, output="output").items[0]["fields"]
        assert [field["title"] for field in fields.values()] == ["Input ", "Expected", "OUTPUT"]


def test_equal_answers_to_different_questions_share_no_label_unasked(path):
    df = frame(3).rename(columns={"input": "question"}).assign(output="yes")
    with pytest.raises(ValueError, match="No column 'input'.*input=False"):
        Rater(df, path)
    assert len(Rater(df, path, input="question").items) == 3


def test_a_frame_without_its_scores_can_be_labelled(path):
    assert len(Rater(judged(frame(3)).drop(columns="score"), path).items) == 3


def test_labels_of_one_output_do_not_join_verdicts_on_another(path):
    Rater(pairs(), path, output="old").label()
    scored = pairs().judge.score("Right?", output="new", model=lambda prompt: "4", progress=False)
    with pytest.raises(ValueError, match=r"of \['old'\], but the frame's verdicts are of \['new"):
        scored.judge.with_labels(path)
    assert scored.judge.with_labels(path, name="human_old")["human_old"].count() == 40


def test_a_warning_points_at_the_caller(path):
    Rater(frame(5), path, criteria="Is the answer correct?").label()
    scored = frame(4).judge.score("Is it right?", model=lambda prompt: "4", progress=False)
    with pytest.warns(jk.JudgeWarning) as caught:
        scored.judge.with_labels(path)
    assert [warning.filename for warning in caught] == [__file__] * 2
