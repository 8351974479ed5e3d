import numpy as np
import pandas as pd
import pytest
from scipy import stats

import judgekit as jk
from tests.support.scored_frames import calibrated, figures, judged


def test_the_three_figures_of_a_case_worked_by_hand():
    counts = [43, 2, 1, 4, 1795, 155]
    score, human = (
        np.repeat([1, 1, 0, 0, 1, 0], counts),
        np.repeat([1, 0, 1, 0, None, None], counts),
    )
    result = pd.DataFrame({"score": score, "human": human}).judge.estimate("score", "human")
    assert figures(result, "corrected") == pytest.approx((0.893913, 0.808396, 0.95022), abs=1e-6)
    assert figures(result, "human_only") == pytest.approx((0.88, 0.756899, 0.954665), abs=1e-6)
    expected = stats.binomtest(1840, 2000).proportion_ci()
    assert figures(result, "judge_only") == pytest.approx((0.92, *expected))
    assert (result.verdict, result.n, result.n_labels) == ("corrected", 2000, 50)
    assert "random sampling is assumed" in repr(result)


def test_without_labels_it_is_the_judges_opinion_and_failures_are_counted():
    result = jk.estimate(judged([5, 4, None, 3, None]))
    assert list(result.to_frame().index) == ["judge_only"]
    assert (figures(result)[0], result.n, result.n_missing) == (4, 3, 2)
    assert result.verdict == "uncalibrated" and "2.80 to 4.40" in repr(result)
    assert list(result.rows.index) == [0, 1, 3]


def test_a_mean_asks_for_the_scale_and_a_pass_rate_needs_none():
    df = pd.DataFrame({"score": [2, 3, 4, 4], "human": ["3", " 4 ", "4,0", "2"]})
    with pytest.raises(ValueError, match="scale="):
        jk.estimate(df)
    result = jk.estimate(df.assign(human=["4", " 4 ", "4,0", "2"]), "score", "human", at_least=4)
    assert result.to_frame().estimate.tolist() == [0.75, 0.5, 0.75]
    with pytest.raises(ValueError, match="`at_least` is a score on the scale 1-5"):
        jk.estimate(df, at_least=0.75, scale="1-5")


def test_categories_get_a_share_each():
    df = judged(["x"] * 6 + ["y"] * 4, scale=("x", "y", "z"))
    table = jk.estimate(df).to_frame()
    assert table.estimate.to_dict() == {
        "judge_only: x": 0.6,
        "judge_only: y": 0.4,
        "judge_only: z": 0,
    }
    assert table.high.iloc[2] == pytest.approx(stats.binomtest(0, 10).proportion_ci().high)


def test_labels_on_flagged_rows_alone_are_refused():
    df = calibrated()
    df["human"] = df.truth.where((df.score == 0) & (df.index < 40))
    with pytest.raises(ValueError, match="not a random sample"):
        jk.estimate(df, "score", "human")
    with pytest.raises(ValueError, match="not a random sample"):
        jk.estimate(df.assign(w=3), "score", "human", weights="w")


def test_labels_on_the_doubtful_middle_are_refused_though_their_mean_is_typical():
    df = judged([1, 2, 3, 4, 5] * 100)
    with pytest.raises(ValueError, match="not a random sample"):
        jk.estimate(df.assign(human=df.score.where(df.score == 3)), "score", "human")


def test_weights_undo_a_stratified_sample():
    df = calibrated(rate=0.85)
    drawn = df.groupby("score").cumcount() < 200
    df = df.assign(human=df.truth.where(drawn), w=df.groupby("score").score.transform("size") / 200)
    result = jk.estimate(df, "score", "human", weights="w")
    assert figures(result, "human_only")[0] == pytest.approx(
        np.average(df.truth[drawn], weights=df.w[drawn])
    )
    assert figures(result)[1] < df.truth.mean() < figures(result)[2]
    alone = jk.estimate(df[drawn], "score", "human", weights="w")
    assert figures(alone) == pytest.approx(figures(alone, "human_only"), abs=0.002)


def test_recorded_sampling_decides_which_labels_count():
    df = calibrated(rows=500).assign(human_weight=5.0, human_sampling="eligible")
    df.loc[:99, "human_sampling"] = "random"
    clean = jk.estimate(df, "score", "human")
    df.loc[100:150, ["human", "human_sampling"]] = 0, "picked"
    assert figures(jk.estimate(df, "score", "human")) == figures(clean)

    grown = pd.concat([df, calibrated(1, rows=70, labels=0)])
    with pytest.raises(ValueError, match="70 of 570 rows had no chance"):
        jk.estimate(grown, "score", "human")
    with pytest.raises(ValueError, match="picked by hand"):
        jk.estimate(df.iloc[100:], "score", "human")


@pytest.mark.parametrize(("target", "labels"), [(0.098, 50), (0.069, 100), (0.049, 200)])
def test_labels_needed_matches_the_simulated_widths(target, labels):
    result = jk.estimate(calibrated(labels=1500), "score", "human")
    assert result.labels_needed(target) == pytest.approx(labels, rel=0.15)


def test_labels_needed_counts_what_is_left_and_knows_its_limit():
    result = jk.estimate(calibrated(), "score", "human")
    _, low, high = figures(result)
    assert result.labels_needed((high - low) / 2 + 1e-9) == 100
    needed = result.labels_needed(0.04)
    assert needed.more == needed - 100 > 0
    with pytest.raises(ValueError, match="More rows are needed"):
        result.labels_needed(0.01)
    with pytest.raises(ValueError, match="above 0"):
        result.labels_needed(0)


def test_with_no_labels_the_plan_assumes_the_worst():
    needed = jk.estimate(calibrated()).labels_needed(0.1)
    assert np.ptp(stats.binomtest(needed // 2, needed).proportion_ci()) / 2 == pytest.approx(
        0.1, abs=5e-4
    )
    assert jk.estimate(judged([3] * 500)).labels_needed(0.4) == needed


def test_mixed_rubrics_are_refused_unless_slices_separate_them():
    df = pd.concat([judged([4, 5], run="x"), judged([1, 2], version="v2", run="y")])
    with pytest.raises(ValueError, match="mixes verdicts"):
        jk.estimate(df)
    assert jk.estimate(df, by="run").to_frame().estimate.tolist() == [4.5, 1.5]


def test_tau_bench_pass_rate_and_its_error_by_task(mirror):
    runs = jk.datasets.load("tau_bench")
    for cluster, error, quantile in [(None, 0.0350, 1.96), ("task_id", 0.0522, 2.01)]:
        rate, low, high = figures(runs.judge.estimate("reward", cluster=cluster))
        assert rate == pytest.approx(0.42)
        assert (high - low) / 2 / quantile == pytest.approx(error, rel=0.05)


@pytest.mark.parametrize("by", [None, "half"])
def test_labels_by_themselves_are_not_called_the_judges(by):
    df = pd.DataFrame({"id": range(40), "half": [0, 1] * 20})
    both = df.judge.with_labels(df.assign(ok=df.id < 30), on="id", value="ok")
    result = both.judge.estimate("human", by=by)
    assert set(result.to_frame().index.get_level_values(-1)) == {"human_only"}
    assert "Judge alone" not in result.to_html(plot=False)
