"""Labels count only against verdicts on the texts, and the criteria, that people judged."""

import io
import re
from dataclasses import dataclass

import pandas as pd
import pytest

import judgekit as jk
from tests.support.people import QUESTION, Rater, duel, frame, judged, number_in, truth

OTHER = "of other texts"


@dataclass
class Message:
    role: str
    content: str


def exact(df, *columns, **options):
    return df.judge.agreement(*columns, **options).to_frame().estimate["exact"]


def rewritten(df):
    return df.assign(output=df["output"] + ", rewritten")


@pytest.fixture(params=["file", "table"])
def both(request, tmp_path):
    df = judged(frame())
    if request.param == "table":
        return df.judge.with_labels(frame(), on="input", value="truth")
    Rater(df, path := tmp_path / "labels.jsonl").label()
    return df.judge.with_labels(path)


def test_labels_do_not_follow_a_row_to_its_new_output(both):
    assert exact(both) == 1
    for again in [rewritten(both), pd.concat([both.head(39), rewritten(both.tail(1))])]:
        with pytest.raises(ValueError, match=OTHER):
            again.judge.estimate("score", "human")
    assert exact(rewritten(both).drop(columns="human_seen")) == 1
    assert exact(both.drop(columns="output")) == 1


def scored(df, **options):
    """As `judged`, but with all that a run records."""

    def model(prompt):
        return {"score": truth(int(re.findall(r"answer (\d+)", prompt)[-1]))}

    return df.judge.score(QUESTION, model=model, progress=False, **options)


@pytest.fixture
def rated():
    return scored(frame()).judge.with_labels(frame(), on="input", value="truth")


@pytest.mark.parametrize(
    "call",
    [
        lambda df: df.judge.estimate(),
        lambda df: df.judge.estimate("score_passed"),
        lambda df: df.judge.agreement(),
        lambda df: df.judge.triage(summary=False),
        lambda df: jk.testing.assert_pass_rate(df, at_least=0.1),
    ],
)
def test_verdicts_do_not_follow_a_row_to_its_new_output(rated, call):
    call(rated)
    call(rated.assign(output=" " + rated["output"].str.upper()))
    with pytest.raises(ValueError, match=f"verdicts in 'score.*' are {OTHER}.*'human_seen'"):
        call(rewritten(rated))
    call(rewritten(rated).drop(columns=["score_seen", "human_seen"]))


def test_replaced_traces_are_noticed_and_saved_ones_are_not():
    def traces(text):
        return frame().assign(output=[[Message("assistant", f"{text} {i}")] for i in range(40)])

    first = scored(traces("answer"))
    assert pd.read_csv(io.StringIO(first.to_csv())).judge.estimate().n == 40
    assert first.assign(output=["cut short", *first["output"][1:]]).judge.estimate().n == 40
    with pytest.raises(ValueError, match=OTHER):
        first.assign(output=traces("new answer")["output"]).judge.estimate()


def test_a_report_says_that_its_only_labels_are_of_other_texts(rated, tmp_path):
    with pytest.raises(ValueError, match=f"labels in 'human' are {OTHER}"):
        scored(rewritten(rated)).judge.report(tmp_path / "report.html")


def test_the_report_and_the_inspector_say_that_the_output_was_replaced(rated, tmp_path):
    assert f"are {OTHER}" in rewritten(rated).judge.inspect()._answer_list({})
    with pytest.raises(ValueError, match=OTHER):
        rewritten(rated).judge.report(tmp_path / "report.html")


def test_old_verdicts_are_a_baseline_once_the_new_outputs_are_judged(rated):
    two = scored(rewritten(rated), name="new")
    assert two.judge.compare("score", "new").to_frame().estimate["difference"] == 0
    assert exact(two, "score") == 1
    with pytest.raises(ValueError, match=OTHER):
        two.judge.verbosity_bias("score")
    new_labels = two.judge.with_labels(frame(), on="input", value="truth", judge="new")
    with pytest.raises(ValueError, match=OTHER):
        new_labels.judge.agreement("score", "human")


def test_a_calibrated_column_is_not_left_behind_by_judging_again(rated):
    tuned = rated.judge.calibrate().apply(rated)
    assert tuned.judge.estimate("calibrated").n == 40
    with pytest.raises(ValueError, match="Apply the calibration again"):
        scored(rewritten(tuned)).judge.estimate("calibrated")


def test_a_table_that_is_joined_before_judging_is_of_the_output():
    first = frame().judge.with_labels(frame(), on="input", value="truth")
    assert exact(scored(first)) == 1
    with pytest.raises(ValueError, match=OTHER):
        scored(rewritten(first)).judge.agreement()


def test_with_no_output_it_is_of_the_conversations_but_not_of_a_prompt():
    def said(role, text):
        return [[{"role": role, "content": f"{text} {i}"}] for i in range(40)]

    def joined(df):
        return df.judge.with_labels(frame(), on="input", value="truth")

    df = frame().drop(columns="output").assign(prompt=said("user", "question"))
    first = joined(df.assign(trace=said("assistant", "answer")))
    assert exact(scored(first, output="trace")) == 1
    with pytest.raises(ValueError, match=OTHER):
        exact(scored(first.assign(trace=said("assistant", "new answer")), output="trace"))
    assert exact(scored(joined(df.assign(reply=frame()["output"])), output="reply")) == 1


def test_joining_a_table_again_moves_it_to_new_texts_only_if_told(rated):
    again, table = scored(rewritten(rated)), {"on": "input", "value": "truth"}
    with pytest.raises(ValueError, match="already, joined to other texts"):
        again.judge.with_labels(frame(), **table)
    assert exact(again.judge.with_labels(frame(), **table, judge="score")) == 1
    new_ratings = frame().assign(truth=lambda df: 6 - df["truth"])
    assert exact(again.judge.with_labels(new_ratings, **table)) < 1


def test_a_merge_with_a_row_for_each_rater_narrows_no_interval():
    df = judged(frame(60))
    once = frame(60)[["input"]].assign(rating=df["score"].shift(1).where(df.index % 3 == 0))
    once["rating"] = once["rating"].fillna(df["score"])
    one, three = (
        df.merge(pd.concat([once] * k)).judge.agreement("score", "rating").to_frame()
        for k in (1, 3)
    )
    assert three.loc["exact"].tolist() == pytest.approx(one.loc["exact"].tolist(), abs=0.01)


@pytest.mark.parametrize("suffixes", [("_x", "_y"), ("", "_new"), ("_old", "")])
def test_a_merge_of_two_versions_keeps_the_labels_with_theirs(both, suffixes):
    merged = both.merge(judged(rewritten(frame())), on="input", suffixes=suffixes)
    old, new = (f"score{suffix}" for suffix in suffixes)
    assert exact(merged, old) == 1
    for human in [None, "human"]:
        with pytest.raises(ValueError, match=OTHER):
            merged.judge.agreement(new, human)


def test_a_pair_judged_the_other_way_round_needs_its_labels_joined_again(tmp_path):
    df = frame(10).assign(v2=lambda df: "new " + df["output"])
    Rater(duel(df, "output", "v2"), path := tmp_path / "labels.jsonl").label(lambda item: "a")
    both = duel(df, "output", "v2").judge.with_labels(path)
    with pytest.raises(ValueError, match="the other way round"):
        duel(both, "v2", "output").judge.win_rate(human="human")
    again = duel(both, "v2", "output").judge.with_labels(path)
    assert exact(again) == pytest.approx(1 - exact(both))


@pytest.mark.parametrize("parquet", [False, True])
def test_texts_that_a_file_respells_are_the_same(parquet):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    for cells in [["007", "1.50"], ["None", "a\r\nb"], ["true", "FALSE"], [["a", "b"]], [chat]]:
        df = judged(frame(10).assign(output=(cells * 10)[:10]))
        both = df.judge.with_labels(frame(10), on="input", value="truth")
        both = pd.read_parquet(io.BytesIO(both.to_parquet())) if parquet else both
        assert exact(pd.read_csv(io.StringIO(both.to_csv()))) == 1


@pytest.fixture
def two_criteria():
    """People agree with the judge on both criteria, and a quarter of the rows meet both."""
    df = frame().assign(x=[1, 0] * 20, y=[1, 1, 0, 0] * 10)
    checks = [jk.checks.function(lambda row, c=c: row[c], name=c) for c in "xy"]
    return df.judge.score(checks, progress=False)


def test_a_share_of_criteria_is_no_pass_rate(two_criteria):
    both = two_criteria.judge.with_labels(two_criteria, on="input", value={"x": "x", "y": "y"})
    with pytest.raises(ValueError, match="mean of several criteria"):
        both.assign(ok=both["score_passed"]).judge.estimate("ok", "human")
    passes = both.judge.estimate("score_passed", "human")
    assert passes.to_frame().estimate["corrected"] == pytest.approx(0.25)
    own = both.judge.estimate("score__x", "human")
    assert own.to_frame().estimate["corrected"] == pytest.approx(0.5)
    advised = both.judge.estimate("score", "human", threshold=1)
    assert advised.to_frame().estimate["corrected"] == pytest.approx(0.25)


def test_labels_of_another_criterion_are_no_default(two_criteria):
    both = two_criteria.judge.with_labels(two_criteria, on="input", value={"x": "x"})
    assert exact(both, "score__x") == 1
    with pytest.raises(ValueError, match="other criteria"):
        both.judge.estimate("score__y", "human")
    for judge in ["score", "score__y"]:
        with pytest.raises(ValueError, match="of other criteria"):
            both.judge.agreement(judge)
    assert exact(both, "score__y", "human__x") == 0.5


GRADED = [jk.Criterion(f"Is it {name}?", name=name) for name in "xy"]


def by_grades(df, criteria):
    def model(prompt):
        row = int(re.findall(r"answer (\d+)", prompt)[-1])
        return {"x": {"score": 5 - 4 * (row % 2)}, "y": {"score": 5 - 4 * (row % 4 // 2)}}

    return df.judge.score(criteria, model=model, progress=False)


@pytest.mark.parametrize(
    ("criteria", "rate"),
    [(jk.Rubric(GRADED), 0.75), (jk.Rubric(GRADED, threshold=0.75), 0.25), (GRADED, 0.25)],
)
def test_passes_and_fails_on_graded_criteria_are_summed_up_by_the_judges_rule(criteria, rate):
    table = frame().assign(x=[True, False] * 20, y=[True, True, False, False] * 10)
    how = {"on": "input", "value": {"x": "x", "y": "y"}}
    both = by_grades(frame(), criteria).judge.with_labels(table, **how)
    assert (both["human"].mean(), exact(both)) == (rate, 1)
    joined_first = by_grades(frame().judge.with_labels(table, **how), criteria)
    assert exact(joined_first, "score__x") == 1
    with pytest.raises(ValueError, match="call `with_labels` again"):
        joined_first.judge.agreement()


def test_raters_who_each_take_one_criterion_give_an_overall_label():
    df = by_grades(frame(), jk.Rubric(GRADED))
    ann = df[["input"]].assign(who="ann", x=df["score__x"])
    bo = df[["input"]].assign(who="bo", y=df["score__y"]).head(30)
    how = {"on": "input", "value": {"x": "x", "y": "y"}, "rater": "who"}
    both = df.judge.with_labels(pd.concat([ann, bo]), **how)
    assert both["human"].dropna().tolist() == df["score"].head(30).tolist()
    result = both.judge.agreement()
    assert (result.n, exact(both), result.raters) == (30, 1, None)


def test_a_merge_gives_no_run_the_hashes_of_another():
    old = scored(frame()).drop(columns="score_seen")  # as the first version left it
    old = old.judge.with_labels(frame(), on="input", value="truth")
    for suffixes in [("_old", "_new"), ("", "_new")]:
        merged = old.merge(scored(rewritten(frame())), on="input", suffixes=suffixes)
        assert exact(merged, f"score{suffixes[0]}") == 1


def test_answers_that_open_with_a_bracket_are_guarded_too():
    df = frame().assign(output=lambda df: "[Draft] " + df["output"])
    both = scored(df).judge.with_labels(df, on="input", value="truth")
    with pytest.raises(ValueError, match=OTHER):
        scored(rewritten(both)).judge.agreement()


def test_a_few_edits_are_let_go_in_each_slice_too(rated):
    rated.loc[0, "output"] = "edited"
    assert rated.judge.estimate(by="truth").n == 40


@pytest.mark.filterwarnings("ignore:Cell contents too long")
def test_what_a_file_rounds_or_cuts_is_no_new_answer(tmp_path):
    data = scored(frame(5).assign(output=[{"say": f"answer {i}", "p": i / 7} for i in range(5)]))
    assert pd.read_json(io.StringIO(data.to_json(date_format="iso"))).judge.estimate().n == 5
    scored(frame(5).assign(output="answer 1 " * 5000)).to_excel(tmp_path / "long.xlsx")
    assert pd.read_excel(tmp_path / "long.xlsx").judge.estimate().n == 5


def test_a_table_is_not_advised_to_be_joined_to_swapped_sides():
    df = frame(10).assign(id=range(10), v2=lambda df: "new " + df["output"])
    both = duel(df, "output", "v2").judge.with_labels(df.assign(v="a"), on="id", value="v")
    with pytest.raises(ValueError, match="sides in the same order"):
        duel(both, "v2", "output").judge.win_rate(human="human")


def retrieved(df, **options):
    def model(prompt):
        return {"verdicts": {"S1": "yes" if "good" in prompt.split("<context>")[-1] else "no"}}

    return df.judge.score(jk.rubrics.FAITHFULNESS, model=model, progress=False, **options)


def supported(source, tmp_path):
    ok = [i % 5 < 3 for i in range(40)]
    context = [["good" if own else "bad", f"passage {i}", "end"] for i, own in enumerate(ok)]
    df = retrieved(frame(40).assign(id=range(40), context=context))
    if source == "table":
        return df.judge.with_labels(df.assign(ok=ok), on="id", value={"faithfulness": "ok"})
    Rater(df, path := tmp_path / "labels.jsonl").label(lambda item: int(ok[number_in(item)]))
    return df.judge.with_labels(path)


@pytest.mark.parametrize("source", ["table", "file"])
def test_labels_stay_with_the_passages_that_people_read(source, tmp_path):
    both = supported(source, tmp_path)
    both.to_csv(tmp_path / "both.csv", index=False)
    both.to_parquet(tmp_path / "both.parquet")
    documents = both.assign(context=[[{"page_content": t} for t in own] for own in both.context])
    saved = [pd.read_csv(tmp_path / "both.csv"), pd.read_parquet(tmp_path / "both.parquet")]
    for same in [both, documents, both.drop(columns="context"), *saved]:
        result = same.judge.estimate("score", "human")
        assert result.to_frame().estimate["corrected"] == pytest.approx(0.6)
    again = retrieved(both.assign(context=[["bad", *own[1:]] for own in both.context]))
    with pytest.raises(ValueError, match=OTHER):
        again.judge.estimate("score", "human")
    if source == "table":
        with pytest.raises(ValueError, match="joined to other texts"):
            again.judge.with_labels(both.assign(ok=both.score == 1), on="id", value="ok")


def test_a_label_file_stays_with_the_one_of_two_retrievals_that_it_showed(tmp_path):
    df = retrieved(frame(10).assign(context=[["bad"]] * 10, found=[["good"]] * 10))
    df = retrieved(df, name="v2", context="found")
    Rater(df, path := tmp_path / "labels.jsonl", judge="v2").label(lambda item: 1)
    both = df.judge.with_labels(path)
    assert both.judge.estimate("v2", "human").to_frame().estimate["corrected"] == 1
    with pytest.raises(ValueError, match=OTHER):
        both.judge.estimate("score", "human")


@pytest.mark.parametrize(
    ("context", "saved"),
    [
        (("good", "b"), str),
        (["good " * 4000] * 2, lambda cell: str(cell)[:32_767]),
        ([{"text": "good", "score": 1 / 3}], lambda _: [{"text": "good", "score": 0.3333}]),
    ],
)
def test_a_context_that_a_file_gives_back_changed_keeps_its_labels(context, saved):
    df = retrieved(frame(10).assign(id=range(10), context=[context] * 10))
    both = df.judge.with_labels(df.assign(ok=1), on="id", value="ok")
    assert both.assign(context=both.context.map(saved)).judge.estimate("score", "human").n == 10


def test_labels_on_a_criterion_that_reads_no_context_outlast_a_new_retrieval():
    def judge(df):
        verdicts = {"faithfulness": {"verdicts": {"S1": "yes"}}, "tone": {"score": 4}}
        criteria = [jk.rubrics.FAITHFULNESS, jk.Criterion("Polite?", name="tone")]
        return df.judge.score(criteria, model=lambda _: verdicts, progress=False)

    df = judge(frame(10).assign(id=range(10), context="old"))
    both = df.judge.with_labels(df, on="id", value={"tone": "truth"})
    result = judge(both.assign(context="new")).judge.estimate("score__tone", "human")
    assert result.to_frame().estimate["corrected"] == pytest.approx(3)


def test_a_table_on_one_columns_criterion_corrects_no_other(tmp_path):
    polite = jk.Criterion("Is it polite?", name="polite", scale="binary")
    both = supported("table", tmp_path).judge.score(polite, name="tone", model=lambda _: 1)
    with pytest.raises(ValueError, match="answer 'faithfulness', but"):
        both.judge.estimate("tone", "human")


@pytest.mark.parametrize(
    "context",
    [
        '{"documents": [{"page_content": "a"}, {"page_content": "b"}]}',
        {"documents": ["a", "b"]},
        "[Document(metadata={}, page_content='a'), Document(metadata={}, page_content='b')]",
    ],
)
def test_passages_that_cannot_be_told_apart_are_not_scored_as_one(context):
    df = frame(2).assign(context=[context, "a"])
    with pytest.warns(jk.JudgeWarning, match="cannot be told apart"):
        scored = df.judge.score(
            jk.rubrics.CONTEXT_PRECISION, model=lambda _: {"verdicts": {"P1": "yes"}}
        )
    assert scored.score_status.tolist() == ["error", "ok"]
