"""A list of criteria passes by one rule: for the judge and for people, in every reader."""

import re

import numpy as np
import pandas as pd
import pytest

import judgekit as jk
from tests.support.people import Rater, number_in

LIST = [jk.Criterion(f"Is it {name}?", name=name, threshold=0.75) for name in "xy"]
ROWS = 400


def truth():
    """A quarter of the rows have 4 or more on both, and half have a mean of 4 or more."""
    df = pd.DataFrame({"x": [5, 5, 2, 1] * (ROWS // 4), "y": [5, 3, 4, 2] * (ROWS // 4)})
    return df.assign(id=range(ROWS), input="q", output=[f"answer {i}" for i in range(ROWS)])


def judged(said, criteria=LIST):
    def model(prompt):
        row = said.iloc[int(re.findall(r"answer (\d+)", prompt)[-1])]
        return {name: {"score": int(row[name]), "confidence": 0.9} for name in "xy"}

    return truth().drop(columns=["x", "y"]).judge.score(criteria, model=model, progress=False)


def labelled(df, table=None, **how):
    table = truth() if table is None else table
    return df.judge.with_labels(table, on="id", value={"x": "x", "y": "y"}, **how)


def rates(result):
    return result.to_frame().estimate.round(9).to_dict()


def test_a_threshold_cuts_each_criterion_on_both_sides_and_in_both_frames():
    lenient = judged(truth().assign(y=lambda df: (df.y + 1).clip(upper=5)))
    both = labelled(lenient)
    assert rates(lenient.judge.estimate(threshold=0.75)) == {"judge_only": 0.5}
    found = rates(both.judge.estimate("score", "human", threshold=0.75))
    assert found == {"corrected": 0.25, "judge_only": 0.5, "human_only": 0.25}
    assert rates(both.judge.estimate("human", threshold=0.75)) == {"human_only": 0.25}
    found = rates(lenient.judge.estimate(calibration=both, threshold=0.75))
    assert (found["corrected"], found["judge_only"], found["tpr"]) == (0.25, 0.5, 1)


def test_each_rater_is_held_to_the_list_and_so_are_raters_who_share_it():
    scored, ann = judged(truth()), truth().assign(who="ann")
    kind = pd.concat([ann, truth().assign(who="bo", y=5)])
    shared = pd.concat([ann.drop(columns="y"), truth().assign(who="bo").drop(columns="x")])
    for table, rate in [(kind, (0.25 + 0.5) / 2), (shared, 0.25)]:
        both = labelled(scored, table, rater="who")
        assert rates(both.judge.estimate("score", "human", threshold=0.75))["human_only"] == rate


def test_a_calibrated_list_keeps_its_passes():
    both = labelled(judged(truth()))
    tuned = both.judge.calibrate().apply(both)
    jk.testing.assert_pass_rate(tuned, "calibrated", at_least=0.25)
    with pytest.raises(AssertionError, match="pass rate is 0.25"):
        jk.testing.assert_pass_rate(tuned, "calibrated", at_least=0.26)
    actions = tuned.judge.triage("calibrated", summary=False).calibrated_action
    assert (actions == "accept").tolist() == both.score_passed.tolist()
    again = tuned.assign(ok=truth().x == 5).judge.calibrate("score", "ok").apply(tuned)
    assert rates(again.judge.estimate("calibrated")) == {"judge_only": 0.5}


def test_people_overrule_a_row_by_failing_one_criterion():
    people = truth().assign(x=5, y=np.tile([5, 3], ROWS // 2))  # a mean of 4 at the least
    both = labelled(judged(truth().assign(x=5, y=5)), people)
    promised = both.judge.triage(human="human", max_error=0.1, summary=False)
    assert set(promised.score_action) == {"escalate"}
    audit = both.judge.triage(audit=1, summary=False).judge.readiness().to_frame().iloc[-1]
    assert "People overruled 50%" in audit.evidence


NOT_FIRST = jk.checks.function(lambda row: row["id"] % 8 > 0, name="not_first")
MIXED = [LIST[0], LIST[1].replace(threshold=0.5), NOT_FIRST]  # 4 on x and 3 on y: 3 rows in 8 pass


def test_passes_are_corrected_by_the_lists_own_marks_and_its_check_holds_for_people(tmp_path):
    lenient = judged(truth().assign(x=5), MIXED)
    both = labelled(lenient)
    assert both.human.notna().all() and "human__not_first" not in both
    found = rates(both.judge.estimate("score_passed", "human"))
    assert found == {"corrected": 3 / 8, "judge_only": 5 / 8, "human_only": 3 / 8}
    assert rates(both.judge.agreement("score_passed"))["exact"] == 6 / 8
    for column in ["score", "score_passed"]:
        assert rates(lenient.judge.estimate(column, calibration=both))["corrected"] == 3 / 8
    assert (
        "People would put the pass rate at 37.5%"
        in both.judge.report(tmp_path / "report.html").read_text()
    )


@pytest.mark.parametrize("after_another_run", [False, True])
def test_a_check_that_a_label_file_does_not_ask_about_counts_as_it_came_out(
    tmp_path, after_another_run
):
    scored, grades = judged(truth(), MIXED).head(80), truth()[["x", "y"]].to_dict("records")
    path = tmp_path / "labels.jsonl"
    Rater(scored, path, criteria=LIST).label(lambda item: grades[number_in(item)])
    if after_another_run:
        first = scored[["input", "output"]].judge.score(jk.checks.contains("a"), name="has_a")
        scored = first.join(scored.drop(columns=["input", "output"]))
    both = scored.judge.with_labels(path)
    assert both.human.tolist() == scored.score.tolist() and "human__not_first" not in both
    assert rates(both.judge.estimate("score_passed", "human"))["human_only"] == 3 / 8


def test_a_check_that_people_leave_blank_counts_as_it_came_out_unless_they_answer_it():
    scored, value = judged(truth(), MIXED), {name: name for name in ["x", "y", "not_first"]}
    table = truth().assign(not_first=[True, *[None] * (ROWS - 1)]).head(80)
    both = scored.judge.with_labels(table, on="id", value=value).head(80)
    assert (both.human != both.score).tolist() == [True, *[False] * 79]
    assert rates(both.judge.estimate("score_passed", "human"))["human_only"] == 31 / 80


@pytest.mark.parametrize("threshold", [0.5, 1])
def test_one_criterions_passes_meet_grades_at_its_mark(threshold):
    scored = truth().judge.score(
        "Good?", model=lambda prompt: "Score: 5", threshold=threshold, progress=False
    )
    both = scored.judge.with_labels(truth(), on="id", value="y")
    wanted = (truth().y >= 1 + 4 * threshold).mean()
    assert rates(both.judge.estimate("score_passed", "human"))["human_only"] == wanted


def test_grades_are_refused_where_the_rule_cannot_be_applied_to_them():
    overall = judged(truth()).judge.with_labels(truth(), on="id", value="x")
    nested = labelled(judged(truth(), [jk.Rubric(LIST, threshold=0.8), NOT_FIRST]))
    for both in [overall, nested]:
        with pytest.raises(ValueError, match="not known which of them pass"):
            both.judge.estimate("score_passed", "human")


def test_no_calibrated_cut_passes_a_row_that_fails_a_check():
    scored = judged(truth(), [*LIST, NOT_FIRST.replace(weight=0.01)])
    scored["human"] = truth().x == 5
    tuned = scored.judge.calibrate().apply(scored)
    assert tuned.calibrated.any() and not tuned.calibrated[scored.id % 8 == 0].any()


def test_readiness_asks_for_no_mean_that_cannot_occur():
    checks = [jk.checks.function(lambda row, c=c: row[c] > 3, name=c) for c in "xy"]
    scored = truth().judge.score(checks, progress=False)
    both = labelled(scored, truth().assign(x=truth().x > 3, y=truth().y > 3))
    assert both.judge.readiness().to_frame().status.iloc[2] == "met"
