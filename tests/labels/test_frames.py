"""Labels on frames that were concatenated or merged, or that have odd columns."""

import openpyxl
import pandas as pd
import pytest

import judgekit as jk
from judgekit.frames.layout import Layout
from judgekit.labels.corrections import reviewed
from tests.labels.test_join import pairs, prefer_good, through_csv
from tests.support.people import Rater, correct, counts, duel, frame, judged, number_in

GOOD = jk.Criterion("Is it good?", name="good", scale="binary")


def score(df, criteria=GOOD, reply=None, **options):
    def model(prompt):
        return reply or ("yes" if "good answer" in str(prompt) else "no")

    return df.judge.score(criteria, model=model, progress=False, **options)


def is_good(item):
    return int("good" in item["fields"]["output"]["raw"])


def two_runs():
    return pd.concat([score(pairs(), output="new"), score(pairs(), output="old")])


@pytest.mark.parametrize("change", [lambda df: df, lambda df: df.iloc[::-1], through_csv])
def test_after_a_concat_each_row_is_labelled_by_its_own_text(path, change):
    assert len(Rater(two_runs(), path).label(is_good).items) == 80
    both = change(two_runs()).judge.with_labels(path)
    assert both["human"].tolist() == (both["score"] == 1).tolist()
    assert counts(both) == {"random": 80}
    assert both.judge.estimate("score", "human").to_frame()["estimate"].iloc[0] == 0.5
    before = path.read_bytes()
    assert len(Rater(change(two_runs()), path).task["answers"]) == 80
    assert path.read_bytes() == before
    with pytest.warns(jk.JudgeWarning, match="40 of 80 labelled rows"):
        assert not score(pairs(), output="old").judge.with_labels(path)["human"].any()


def test_runs_on_frames_with_other_columns(path):
    first = score(frame(5))
    other = frame(5).rename(columns={"input": "q", "output": "said"}).assign(context="c")
    df = pd.concat([first, score(other, input="q", output="said")])
    rater = Rater(df, path).label(lambda item: int("context" in item["fields"]))
    titles = {tuple(f["title"] for f in item["fields"].values()) for item in rater.items}
    assert titles == {("input", "output"), ("q", "context", "said")}
    assert df.judge.with_labels(path)["human"].tolist() == [False] * 5 + [True] * 5


def test_one_output_judged_against_two_contexts(path):
    df = frame(5).assign(near="good", far="bad")
    df = pd.concat([score(df, context="near"), score(df, context="far")])
    Rater(df, path).label(lambda item: int(item["fields"]["context"]["raw"] == "good"))
    assert df.judge.with_labels(path)["human"].tolist() == [True] * 5 + [False] * 5


def test_labels_of_one_run_stay_off_the_other_s_rows(path, tmp_path):
    Rater(score(pairs(), output="new"), path).label(is_good)
    both = two_runs().judge.with_labels(path)
    assert both["human"].tolist() == [True] * 40 + [pd.NA] * 40
    assert counts(both) == {"random": 40, "outside": 40}

    Rater(score(pairs(), output="old"), other := tmp_path / "old.jsonl").label(is_good)
    assert two_runs().judge.with_labels(path, other)["human"].sum() == 40
    with pytest.raises(ValueError, match="holds labels of the columns"):
        pairs().judge.with_labels(path, other)
    assert len(Rater(two_runs(), path).label(is_good).task["answers"]) == 40
    assert counts(two_runs().judge.with_labels(path)) == {"random": 80}


def test_a_sample_and_a_sheet_of_a_concat(tmp_path):
    df = two_runs().reset_index(drop=True)
    drawn = df.judge.sample(30, by="score")
    assert drawn.index.tolist() == df.iloc[::-1].judge.sample(30, by="score").index.tolist()
    book = openpyxl.load_workbook(sheet := drawn.judge.label_sheet(tmp_path / "ann.xlsx"))
    for _, _, output, label, *_ in book["Labels"].iter_rows(min_row=2):
        label.value = "yes" if "good" in output.value else "no"
    book.save(sheet)
    both = df.judge.with_labels(sheet)
    assert counts(both) == {"random": 30, "eligible": 50}
    assert both.groupby("human")["human_weight"].sum().tolist() == pytest.approx([40, 40])


def test_pairs_of_several_runs_with_their_sides_exchanged(path):
    df = pairs().assign(third=lambda df: "other " + df["old"])
    df = pd.concat([duel(df, "old", "new"), duel(df, "new", "old"), duel(df, "new", "third")])
    assert len(Rater(df, path).label(prefer_good).items) == 80
    for rows in (1, -1):
        both = df.iloc[::rows].judge.with_labels(path)
        assert both["human"].tolist()[::rows] == ["b"] * 40 + ["a"] * 80
    correct(df, [path], 40, "b")
    both = df.judge.with_labels(path, corrections=True)
    assert both["human"].iloc[[0, 40, 80]].tolist() == ["a", "b", "a"]
    assert reviewed(Layout(both).labels("human"), "ann") == {0: ("a", path), 40: ("b", path)}


def test_a_corrected_label_stays_in_its_sample(path):
    rater = Rater(judged(frame()), path, 10).label(lambda item: 3)
    confirmed, changed = map(number_in, rater.items[:2])
    unlabelled = min(set(range(40)) - set(map(number_in, rater.items)))
    for row, value in [(confirmed, 3), (changed, 5), (unlabelled, 1)]:
        correct(judged(frame()), [path], row, value)
    both = judged(frame()).judge.with_labels(path, corrections=True)
    found = both.loc[[confirmed, changed, unlabelled], ["human", "human_sampling", "human_weight"]]
    assert found.to_numpy().tolist() == [
        [3, "random", 4],
        [5, "corrected", 4],
        [1, "picked", pd.NA],
    ]
    assert "1 label changed in sight" in str(both.judge.agreement())


def test_a_correction_goes_to_the_file_that_holds_the_label(path, tmp_path):
    row = Rater(frame(), path).say(0, 2)
    Rater(frame(), bo := tmp_path / "bo.jsonl", rater="bo").say(0, 3)
    assert correct(frame(), [path, bo], row, 2) == path
    assert correct(frame(), [bo, path], row, 5, "Bo") == bo
    labels = Layout(frame().judge.with_labels(path, bo)).labels("human")
    assert reviewed(labels, "ann") == {row: (2, path)}
    assert reviewed(labels, "bo") == {row: (5, bo)}


def merged():
    new = score(frame().assign(output=pairs()["new"]))
    return score(frame()).merge(new, on="input")


@pytest.mark.parametrize(("side", "good"), [("score_x", 0), ("score_y", 40)])
def test_a_side_of_a_merge_is_labelled_by_its_own_text(path, side, good):
    Rater(merged(), path, criteria=GOOD, judge=side).label(is_good)
    both = merged().judge.with_labels(path)
    assert both["human"].sum() == good and counts(both) == {"random": 40}


def test_labels_made_before_a_merge(path):
    Rater(df := score(frame()), path).label(is_good)
    twice = df.merge(df, on="input")
    assert twice.judge.with_labels(path)["human"].count() == 40
    with pytest.raises(ValueError, match="before the merge"):
        merged().judge.with_labels(path)
    assert len(Rater(twice, path, criteria=GOOD, judge="score_y").task["answers"]) == 40


def test_each_judged_column_finds_the_labels_of_its_own_text_and_question(path, tmp_path):
    kind = jk.Criterion("Is it kind?", name="kind", scale="binary")
    df = score(
        score(score(pairs(), output="old"), output="new", name="v2"),
        kind,
        output="old",
        name="tone",
    )
    Rater(df, path).label(is_good)
    Rater(df, other := tmp_path / "v2.jsonl", judge="v2").label(is_good)
    layout = Layout(df.judge.with_labels(path).judge.with_labels(other, name="people"))
    found = {each.column: layout.labels_for(each) for each in layout.judged}
    assert found == {"score": ["human"], "v2": ["people"], "tone": []}
    with pytest.raises(ValueError, match="of other texts than the verdicts in 'v2'"):
        layout.df.judge.agreement("v2", "human")
    renamed = pairs().judge.with_labels(path).rename(columns={"old": "output"})
    assert score(renamed).judge.agreement().n == 40
    assert score(renamed.assign(old=renamed["output"])).judge.agreement().n == 40


def test_lists_and_numbered_columns(path, tmp_path):
    df = frame(6).set_axis([0, 1, 2], axis=1).assign(tool_specs=[["a"], ["b"]] * 3)
    df = score(df, input=0, output=1)
    drawn = df.judge.sample(4, by="tool_specs")
    assert drawn["sample_weight"].tolist() == [1.5] * 4
    Rater(drawn, path).label(lambda item: 1)
    sheet = df.judge.label_sheet(tmp_path / "bo.xlsx")
    for frame_now in (df, through_csv(df)):
        assert counts(frame_now.judge.with_labels(path)) == {"random": 4, "eligible": 2}
    assert df.judge.with_labels(path, sheet)["human"].count() == 4


def test_a_side_of_a_pair_needs_more_than_half_of_the_votes(path):
    df = duel(pairs().head(1), "old", "new")
    for i, vote in enumerate(["a", "a", "b", "tie"]):
        Rater(df, path, rater=f"r{i}").say(0, vote)
    assert df.judge.with_labels(path)["human"].tolist() == ["tie"]


def test_passes_and_fails_join_a_graded_judge(path, tmp_path):
    df = score(frame(), GOOD.replace(scale="1-5"), "4")
    Rater(df, path, criteria=GOOD).label(lambda item: int(number_in(item) < 30))
    figures = df.judge.with_labels(path).judge.agreement().to_frame()["estimate"]
    assert figures["tpr"] == 1 and figures["tnr"] == 0

    rubric = [GOOD, jk.Criterion("Is it kind?", name="kind", scale="binary")]
    df = score(frame(2), [c.replace(scale="1-5") for c in rubric], '{"good": 4, "kind": 2}')
    rater = Rater(df, other := tmp_path / "two.jsonl", criteria=rubric)
    rater.label(lambda item: {"good": 1, "kind": number_in(item)})
    both = df.judge.with_labels(other)
    assert both["human__good"].tolist() == [True, True]
    assert both["human"].tolist() == both["human__kind"].tolist() == [False, True]
