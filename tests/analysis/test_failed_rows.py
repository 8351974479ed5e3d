"""Failed rows count in full at their extreme, also where labels correct a useless judge."""

import numpy as np
import pandas as pd
import pytest

import judgekit as jk


def frame(truth, failed):
    """1,000 rows. The last `failed` have no verdict, and every other one of the rest a label."""
    rows = np.arange(1000)
    ok = rows < 1000 - failed
    return pd.DataFrame(
        {
            "score": np.where(ok, rows // 20 % 2, np.nan),
            "score_status": np.where(ok, "ok", "error"),
            "human": np.where(ok & (rows % 2 == 0), rows // 2 % 10 < truth * 10, np.nan),
        }
    )


def test_the_bounds_of_a_corrected_estimate():
    notes = frame(0.7, 200).judge.estimate("score", "human").notes
    assert "With the 200 failed rows at either extreme: 56.0% to 76.0%." in notes


@pytest.mark.parametrize(("failed", "verdict"), [(40, "better"), (320, "cannot tell")])
def test_a_corrected_win_must_outlast_the_failures(failed, verdict):
    df = frame(0.7, failed)
    df[["score", "human"]] = df[["score", "human"]].map({1: "b", 0: "a"}.get)
    assert df.judge.win_rate("score", "human").verdict == verdict


@pytest.mark.parametrize(("failed", "verdict"), [(40, "better"), (320, "cannot tell")])
def test_a_corrected_gain_must_outlast_the_failures(failed, verdict):
    both = frame(0.4, 0).join(frame(0.7, failed).rename(columns=lambda name: f"new_{name}"))
    result = both.judge.compare("score", "new_score", human=("human", "new_human"))
    assert result.to_frame().estimate["difference"] == pytest.approx(0.3)
    assert result.verdict == verdict


def test_the_mean_of_several_yes_or_no_criteria_is_not_called_a_pass_rate():
    checks = [jk.checks.contains("x"), jk.checks.contains("y")]
    scored = pd.DataFrame({"output": ["x"] * 20}).judge.score(checks)
    assert "the mean at 0.50" in scored.judge.estimate().sentence
    assert "the pass rate at 0.0%" in scored.judge.estimate("score_passed").sentence
