import pandas as pd
import pytest

import judgekit as jk
from judgekit.testing import assert_agreement, assert_no_regression, assert_pass_rate, assert_score
from tests.support.scored_frames import duels, judged


def run(values, **options):
    return judged(values, input=[f"q{i}" for i in range(len(values))], **options)


def test_the_score_gate_counts_unjudged_rows_as_worst_and_quotes_them():
    df = run([5, 2, None, 5], score_reason=["", "Wrong year", "HTTP 500", ""]).set_axis([*"wxyz"])
    assert_score(df, at_least=0.5625)
    with pytest.raises(AssertionError) as failure:
        assert_score(df, at_least=0.57)
    for part in (
        "0.5625",
        "1 unjudged row",
        "'x': score 2",
        "Wrong year",
        "NA (error)",
        "HTTP 500",
    ):
        assert part in str(failure.value)
    assert "q0" not in str(failure.value)


def test_the_pass_rate_follows_the_judged_threshold():
    df = pd.DataFrame({"input": "q", "output": ["3", "4", "5", None]})
    with pytest.warns(jk.JudgeWarning):
        df = df.judge.score(
            "Right?",
            threshold=0.75,
            progress=False,
            model=lambda p: "Score: 3" if "\n3\n" in p else "Score: 4",
        )
    assert_pass_rate(df, at_least=0.5)
    with pytest.raises(AssertionError, match="pass rate is 0.5 "):
        assert_pass_rate(df, at_least=0.51)
    assert_pass_rate(run([3, 2]), at_least=0.5)


def test_another_tools_pass_does_not_count_on_a_failed_row():
    df = pd.DataFrame({"score": [5, 5], "score_passed": True, "score_status": ["ok", "error"]})
    with pytest.raises(AssertionError, match="1 unjudged row"):
        assert_pass_rate(df, at_least=1)


@pytest.mark.parametrize("gate", [assert_score, assert_pass_rate])
@pytest.mark.parametrize(
    "df", [run([]), run([None] * 3), pd.DataFrame({"score": [None]})], ids=range(3)
)
def test_nothing_judged_never_passes(gate, df):
    with pytest.raises(AssertionError):
        gate(df, at_least=0)


def test_a_mark_on_the_wrong_scale_is_an_error_not_a_failure():
    with pytest.raises(ValueError, match="from 0 to 1"):
        assert_score(run([5]), at_least=4)


def test_no_regression_needs_the_interval_above_the_margin():
    baseline = run([3, 4, 5] * 40)
    assert_no_regression(baseline[::-1], baseline, on="input", margin=0.02)
    assert_no_regression(baseline.set_index("input"), baseline, on="input", margin=0.02)
    with pytest.raises(AssertionError, match="possible(.|\n)*More items"):
        assert_no_regression(baseline.head(5), baseline.head(5), on="input", margin=0.02)
    with pytest.raises(AssertionError, match="shown.*-0.167(.|\n)*score 3, was 5"):
        assert_no_regression(run([3, 4, 3] * 40), baseline, on="input", margin=0.02)


def test_the_margin_meets_the_interval_of_compare():
    old, new = run([3, 4, 5, 2] * 30), run([4, 3, 5, 2] * 30)
    low = jk.compare(old.assign(new=new.score), "score", "new").table.low.item() / 4
    assert_no_regression(new, old, margin=-low + 1e-6)
    with pytest.raises(AssertionError):
        assert_no_regression(new, old, margin=-low - 1e-6)


def test_failed_and_dropped_rows_cannot_hide_a_regression():
    whole, broken = run([3] * 100), run([3] * 80 + [None] * 20)
    for new, old, cause in [
        (broken, whole, "20 unjudged in new"),
        (whole.head(80), whole, "20 absent from new"),
        (whole, broken, "20 unjudged in baseline"),
        (run([None] * 100), whole, "100 unjudged in new"),
    ]:
        with pytest.raises(AssertionError, match=cause):
            assert_no_regression(new, old)
    with pytest.raises(ValueError, match="rubric version"):
        assert_no_regression(run([3] * 100, version="v2"), whole)


@pytest.mark.parametrize("pair", [False, True])
def test_agreement_counts_a_labelled_failure_as_a_disagreement(pair):
    def frame(failed):
        if pair:
            return duels(60, 0, 60, failed, human=["b"] * 60 + ["a"] * (60 + failed))
        return run(
            [1, 2, 3, 4, 5] * 24 + [None] * failed, human=[1, 2, 3, 4, 5] * 24 + [1] * failed
        )

    assert_agreement(frame(0), at_least="good")
    assert_agreement(frame(1), at_least=0.7)
    for options in ({}, {"at_least": 0.7}, {"at_least": 0.8, "measure": "exact"}):
        with pytest.raises(AssertionError, match="40 unjudged rows"):
            assert_agreement(frame(40), **options)


def test_agreement_needs_enough_labels_and_quotes_disagreements():
    with pytest.raises(AssertionError, match="not shown to be acceptable(.|\n)*score 5, people 1"):
        assert_agreement(run([1, 3, 5, 5], human=[1, 3, 5, 1]))
    with pytest.raises(AssertionError, match="cannot be measured"):
        assert_agreement(run([1, 3], human=None))
    with pytest.raises(ValueError, match="`measure` is one of"):
        assert_agreement(run([1, 3], human=[1, 3]), at_least=0.5, measure="tnr")


def test_failed_rows_alone_show_no_regression():
    df = run([None] * 20 + [4, 5] * 40)
    with pytest.raises(AssertionError, match=r"(?s)is possible.*NA \(error\), was NA"):
        assert_no_regression(df, df)
    with pytest.raises(AssertionError, match="is possible"):
        assert_no_regression(run([None] * 100), df)
    with pytest.raises(AssertionError, match="is shown"):
        assert_no_regression(run([None] * 20 + [2, 3] * 40), df)


def test_a_failed_gate_quotes_the_end_of_a_conversation():
    turns = [("user", "Please move my flight. " * 30), ("assistant", "It is cancelled.")]
    df = pd.DataFrame({"messages": [[{"role": r, "content": text} for r, text in turns]]})
    scored = df.judge.score(jk.checks.contains("moved"))
    with pytest.raises(AssertionError, match=r"output: \.\.\..*It is cancelled"):
        jk.testing.assert_pass_rate(scored, at_least=1)
    with pytest.raises(ValueError, match="No column 'input'.*by the column on=.*`compare`"):
        jk.testing.assert_no_regression(scored, scored)


def test_the_agreement_gate_takes_one_judge():
    df = pd.DataFrame({"x": [True, False] * 20, "y": True, "human": [True, False] * 20})
    with pytest.raises(TypeError, match="one column"):
        jk.testing.assert_agreement(df, ["x", "y"])
