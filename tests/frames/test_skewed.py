"""Labels on rows that are unlike the rest speak for the whole in no reader."""

import pandas as pd
import pytest

import judgekit as jk
from tests.support.people import Rater, frame, judged

SKEWED = "not a random sample"


@pytest.fixture
def scored():
    return judged(frame(600)).assign(score_confidence=0.9)


def joined(scored, rows):
    return scored.judge.with_labels(rows, on="input", value="truth")


def test_a_table_of_only_the_low_scores_vouches_for_nothing(scored, tmp_path):
    both = joined(scored, pd.concat([scored[scored.score < 3].head(150), scored.tail(10)]))
    assert SKEWED in both.judge.agreement().sentence
    with pytest.raises(ValueError, match=SKEWED):
        both.judge.estimate("human")
    items = both.judge.readiness().to_frame().iloc[2:4]
    assert items.status.tolist() == ["not met"] * 2
    page = both.judge.report(tmp_path / "report.html").read_text()
    assert "Not yet known" in page and "at random from all the rows" in page


def test_a_table_of_random_rows_does(scored):
    both = joined(scored, scored.sample(160, random_state=0))
    assert SKEWED not in both.judge.agreement().sentence
    assert both.judge.estimate("human").n == 160
    assert both.judge.readiness().to_frame().status.iloc[2:4].tolist() == ["met"] * 2


@pytest.mark.filterwarnings("error::judgekit.JudgeWarning")
def test_an_audit_joins_the_whole_frame_as_a_sample_of_the_accepted_rows(scored, tmp_path):
    triaged = scored.judge.triage(audit=0.25, summary=False)
    Rater(triaged[triaged.score_audit], path := tmp_path / "audit.jsonl").label()
    both = triaged.judge.with_labels(path)
    accepted = both.score_action == "accept"
    assert (both.human_sampling != "outside").tolist() == accepted.tolist()
    figures = both[accepted].judge.estimate("score", "human").to_frame().estimate
    assert figures["corrected"] == pytest.approx(4.5, abs=0.02)
    with pytest.raises(ValueError, match="no chance"):
        both.judge.estimate("score", "human")


@pytest.mark.parametrize(("low", "high", "threshold"), [(False, True, None), (1, 5, 0.75)])
def test_a_gate_counts_peoples_votes_in_parts(low, high, threshold):
    table = frame(4).assign(ann=[high, high, low, low], bo=[high, low, low, low])
    both = frame(4).judge.with_labels(table, on="input", value=["ann", "bo"])
    scale = threshold and "1-5"
    with pytest.raises(AssertionError, match="pass rate is 0.375"):
        jk.testing.assert_pass_rate(both, "human", at_least=0.4, threshold=threshold, scale=scale)


def test_a_gate_takes_a_threshold_as_the_share_of_votes_that_a_row_needs():
    table = frame(4).assign(ann=True, bo=[True, True, False, False])
    both = frame(4).judge.with_labels(table, on="input", value=["ann", "bo"])
    with pytest.raises(AssertionError, match=r"pass rate is 0.5 "):
        jk.testing.assert_pass_rate(both, "human", at_least=0.6, threshold=1)
