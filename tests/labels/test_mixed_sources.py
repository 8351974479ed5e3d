"""Labels that were joined in other ways, or for other criteria, than the frame now has."""

import json

import pandas as pd
import pytest
from pytest import approx

import judgekit as jk
from tests.labels.test_join import through_csv
from tests.support.people import Rater
from tests.support.rated_frames import estimates

RIGHT, KIND = jk.Criterion("Right?", name="right"), jk.Criterion("Kind?", name="kind")


def grades(row):
    return {"right": row % 5 + 1, "kind": row // 5 % 5 + 1}


def numbered(rows):
    return pd.DataFrame({"id": rows, "input": "Which?", "output": [f"row {i}" for i in rows]})


def perfect(df, criteria):
    def model(prompt):
        own = grades(int(prompt.rpartition("row ")[2].split()[0].partition("<")[0]))
        asked = {name: {"score": own[name]} for name in own if f"{name.title()}?" in prompt}
        return asked if len(asked) > 1 else asked.popitem()[1]

    return df.judge.score(criteria, model=model, progress=False)


def labelled(df, path, n):
    """With the true grades on a random sample, by way of a sheet."""
    sheet = pd.read_excel(df.judge.label_sheet(path.with_suffix(".xlsx"), n=n), "Labels")
    true = pd.DataFrame([grades(int(text.split()[1])) for text in sheet.output])
    for column in sheet.filter(regex="^label"):
        sheet[column] = true["kind" if "kind" in column else "right"]
    sheet.to_csv(path.with_suffix(".csv"), index=False)
    return df.judge.with_labels(path.with_suffix(".csv"))


def test_a_tables_labels_count_beside_those_of_a_random_draw(path):
    first = labelled(perfect(numbered(range(100)), RIGHT), path, 25)
    second = perfect(numbered(range(100, 400)), RIGHT)
    wrong = second[:150].assign(rating=second.score % 5 + 1)
    second = second.judge.with_labels(wrong[["id", "rating"]], on="id", value="rating")
    both = pd.concat([first.assign(week=1), second.assign(week=2)])

    whole = both.judge.agreement()
    assert (whole.n, estimates(whole)["exact"]) == (175, approx(100 / 400))
    weeks = both.judge.agreement(by="week")
    assert [estimates(weeks[week])["exact"] for week in (1, 2)] == approx([1, 0])
    assert both.judge.estimate("score", "human", by="week")[2].verdict == "corrected"
    with pytest.raises(ValueError, match="others have none"):
        both.judge.estimate("score", "human")


@pytest.mark.parametrize("human", [None, "human"])
def test_a_judge_of_one_criterion_meets_the_labels_for_that_one(path, human):
    both = labelled(perfect(numbered(range(50)), [RIGHT, KIND]), path, 30)
    assert estimates(perfect(both, KIND).judge.agreement(human=human))["exact"] == approx(1)


def test_a_calibrated_column_meets_the_labels_that_it_was_fitted_to(path):
    both = perfect(labelled(perfect(numbered(range(80)), [RIGHT, KIND]), path, 60), KIND)
    assert both.judge.calibrate().apply(both).judge.agreement("calibrated").human == "human__kind"


def test_a_criterions_column_meets_the_labels_for_that_criterion(path):
    both = labelled(perfect(numbered(range(80)), [RIGHT, KIND]), path, 60)
    assert both.judge.estimate("score__kind", "human").human == "human__kind"
    tuned = both.judge.calibrate("score__kind").apply(both)
    assert tuned.judge.agreement("calibrated").human == "human__kind"


def test_a_tables_mean_by_other_weights_is_refused():
    table = pd.DataFrame(map(grades, range(50))).assign(id=range(50))
    scored = perfect(numbered(range(50)), [RIGHT, KIND])
    both = scored.judge.with_labels(table, on="id", value={"right": "right", "kind": "kind"})
    assert estimates(both.judge.agreement())["mean_error"] == approx(0)
    with pytest.raises(ValueError, match="other weights"):
        perfect(both, jk.Rubric([RIGHT.replace(weight=9), KIND])).judge.agreement()


def test_a_sample_of_a_labelled_frame_keeps_the_labels_representative(path):
    df = perfect(numbered(range(1000)), RIGHT)
    both = labelled(df.assign(top=df.score == 5), path, 500)
    drawn = both.judge.sample(300, by="top")
    totals = [each.human_weight.groupby(each.top).sum().tolist() for each in (drawn, both)]
    assert totals[0] == approx(totals[1])
    with pytest.warns(jk.JudgeWarning) as caught:
        late = df.assign(top=both.top).judge.sample(300, by="top")
        late = late.judge.with_labels(path.with_suffix(".csv"))
    assert "sample afterwards" in str(caught[0].message)
    with pytest.raises(ValueError):
        late.judge.estimate("score", "human")


@pytest.mark.parametrize("more", [120, 240])
def test_a_second_round_on_the_rest_of_a_sample_by_strata_stands_for_the_whole(path, more):
    df = perfect(numbered(range(400)), RIGHT)
    df["top"] = df.score == 5
    first, second = path.with_name("first.csv"), path.with_name("second.csv")
    labelled(df.judge.sample(140, by="top"), first, None)
    labelled(df[df.judge.with_labels(first).human.isna()], second, more)
    both = df.judge.with_labels(first, second)
    weights = both.human_weight.groupby(both.top).sum()
    assert weights.sum() == approx(400) and weights[True] == approx(80, abs=6)


def test_a_mean_by_other_weights_is_refused_until_it_is_joined_again(path):
    both = labelled(perfect(numbered(range(50)), [RIGHT, KIND]), path, 30)
    again = perfect(both, jk.Rubric([RIGHT.replace(weight=9), KIND]))
    with pytest.raises(ValueError, match="other weights"):
        again.judge.agreement()
    assert estimates(again.judge.agreement("score__kind"))["exact"] == approx(1)
    joined = again.judge.with_labels(path.with_suffix(".csv"))
    assert estimates(joined.judge.agreement())["mean_error"] == approx(0)


def test_labels_find_messages_that_were_since_saved_as_json(path):
    df = numbered(range(20))
    df["context"] = [[{"role": "user", "content": text}] for text in df.output]
    both = labelled(perfect(df, RIGHT), path, 10)
    saved = through_csv(perfect(df, RIGHT).assign(context=df.context.map(json.dumps)))
    pd.testing.assert_series_equal(
        saved.judge.with_labels(path.with_suffix(".csv")).human, both.human
    )


@pytest.mark.parametrize(("systems", "kept"), [("ab", True), ("abc", False)])
def test_a_rows_label_is_not_copied_to_several_duels(systems, kept):
    df = numbered(range(3)).assign(a="one", b="two", c="three", human="a")
    duels = df.judge.tournament(list(systems), model=lambda _: "Winner: A", progress=False)
    assert ("human" in duels) == kept


def test_labels_on_some_criteria_never_stand_for_the_whole_rubric(path):
    scored = perfect(numbered(range(50)), [RIGHT, KIND])
    table = pd.DataFrame(map(grades, range(50))).assign(id=range(50))
    from_table = scored.judge.with_labels(table, on="id", value={"kind": "kind"})
    Rater(scored, path, judge="score__kind").label(lambda item: 3)
    whole = labelled(scored, path, 30)
    for both in (from_table, scored.judge.with_labels(path), pd.concat([whole, from_table])):
        with pytest.raises(ValueError, match="sums up other criteria"):
            both.judge.estimate("score", "human")
    assert estimates(from_table.judge.agreement("score__kind"))["exact"] == approx(1)


def rated_by(df, **raters):
    table = pd.DataFrame({"id": df.id.to_numpy(), **raters})
    return df.judge.with_labels(table, on="id", value=list(raters))


def test_a_threshold_cuts_labels_that_have_no_raters_column():
    scored = perfect(numbered(range(60)), RIGHT)
    table = pd.DataFrame({"id": range(30), "rating": 2})
    one = scored[:30].judge.with_labels(table, on="id", value="rating")
    both = pd.concat([one, rated_by(scored[30:], ann=5, bo=5, cy=1)])
    for rows in (both, both.assign(human=both.human.round(2))):
        assert estimates(rows.judge.estimate("score", "human", threshold=0.75))["corrected"] == (
            approx(1 / 3)
        )
        assert rows.judge.agreement(threshold=0.75).confusion.to_numpy().sum() == 60


@pytest.mark.parametrize("others", [("dee", "ed"), ("ann", "ed")])
def test_each_side_of_a_merge_keeps_its_own_raters(others):
    scored = perfect(numbered(range(40)), RIGHT)
    left, right = rated_by(scored, ann=5, bo=1), rated_by(scored, **dict.fromkeys(others, 2))
    merged = left.merge(right, on=["id", "input", "output"])
    for side, rate, raters in [("_x", 0.5, ("ann", "bo")), ("_y", 0, others)]:
        columns = f"score{side}", f"human{side}"
        assert estimates(merged.judge.estimate(*columns, threshold=0.75))["corrected"] == rate
        assert tuple(merged.judge.agreement(*columns).raters.index) == raters


def test_each_side_of_a_merge_keeps_its_own_weights_and_hold_out(path):
    scored = perfect(numbered(range(60)), RIGHT)
    labelled(scored, path, 20)
    drawn = scored.judge.with_labels(path.with_suffix(".csv"), holdout=0.5)
    merged = drawn.merge(rated_by(scored, ann=2), on=["id", "input", "output"])
    assert merged.judge.agreement("score_x", "human_x").n == drawn.judge.agreement().n < 20
    assert merged.judge.agreement("score_y", "human_y").n == 60


def test_a_table_must_say_which_of_several_judged_texts_it_rates():
    df = numbered(range(20)).assign(other=[f"row {i + 1}" for i in range(20)])
    two = perfect(df, RIGHT).judge.score(
        RIGHT, output="other", name="next", model=lambda prompt: {"score": 3}, progress=False
    )
    table = pd.DataFrame({"id": range(20), "rating": [2, 4] * 10})
    with pytest.raises(ValueError, match="Say which the table rates: judge='score'"):
        two.judge.with_labels(table, on="id", value="rating")
    both = two.judge.with_labels(table, on="id", value="rating", judge="next")
    assert estimates(both.judge.estimate("next", "human"))["corrected"] == approx(3)
    with pytest.raises(ValueError, match="other texts"):
        both.judge.estimate("score", "human")
