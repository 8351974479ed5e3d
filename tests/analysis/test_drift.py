import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import judgekit as jk
from tests.support.people import Rater
from tests.support.scored_frames import calibrated, judged


def weeks(*frames):
    return pd.concat(frame.assign(week=i) for i, frame in enumerate(frames, 1))


@pytest.mark.parametrize("scale", ["binary", "1-5"])
def test_p_values_match_scipy_with_holm(scale):
    rng = np.random.default_rng(0)
    binary = scale == "binary"
    first, *later = [
        rng.binomial(1 if binary else 4, p, 90) + (not binary) for p in (0.7, 0.65, 0.4, 0.6)
    ]
    if binary:
        p = [stats.fisher_exact([np.bincount(first), np.bincount(x)]).pvalue for x in later]
    else:
        p = [stats.ttest_ind(first, x, equal_var=False).pvalue for x in later]
    result = jk.drift(weeks(*(judged(x, scale=scale) for x in [first, *later]))[::-1], over="week")
    assert result.table.p.tolist()[1:] == pytest.approx(multipletests(p, method="holm")[1])
    assert result.verdict == result.findings[3] == "scores moved" and 2 not in result.findings


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "cannot tell"),
        ({"rate": 0.35}, "outputs moved"),
        ({"tnr": 0.2}, "judge moved"),
        ({"rate": 0.35, "tnr": 0.2}, "both moved"),
    ],
)
def test_labels_tell_a_moved_judge_from_moved_outputs(change, verdict):
    df = weeks(calibrated(0, 1000, 600), calibrated(1, 1000, 600, **change))
    assert jk.drift(df, over="week", human="human").verdict == verdict


def test_constant_periods():
    assert jk.drift(weeks(judged([5] * 9), judged([2] * 9)), over="week").verdict == "scores moved"
    assert jk.drift(weeks(judged([4] * 9), judged([4] * 9)), over="week").table.p[2] == 1


def test_a_changed_spec_is_a_fact_and_gets_no_test():
    new = judged([1, 2] * 20, version="v2")
    df = weeks(judged([4, 5] * 20), pd.concat([judged([4, 5]), new]), new)
    result = jk.drift(df, over="week")
    assert result.verdict == "judge changed" and result.table.p.isna().all()
    assert "mixes" in result.reasons[2] and result.table.estimate[3] == 1.5
    assert "rubric v2" in repr(result)


def test_a_cached_reply_is_never_compared_with_itself(tmp_path):
    rows = pd.DataFrame({"input": [f"q{i}" for i in range(30)], "output": "x"})
    said = [5]
    model = jk.Model("test:v1", function=lambda prompt: f'{{"score": {said[0]}}}')
    first = rows.judge.score("Right?", model=model, progress=False)
    said[0] = 2
    weeks(first, rows.judge.score("Right?", model=model, progress=False)).to_csv(tmp_path / "x.csv")
    result = jk.drift(pd.read_csv(tmp_path / "x.csv"), over="week")
    assert (result.n, result.n_missing) == (30, 30) and "came from the cache" in result.sentence
    fresh = rows.judge.score("Right?", model=model, progress=False, cache="refresh")
    assert jk.drift(weeks(first, fresh), over="week").verdict == "scores moved"


def test_fixed_rows_keep_their_labels_in_every_period():
    fixed = {"input": list(map(str, range(40))), "human": [2, 4] * 20}
    df = weeks(
        judged([2, 4] * 20, **fixed, human_sampling="random", human_weight=1.0),
        judged([3, 5] * 20, **fixed, human_sampling="picked", human_weight=np.nan),
    )
    result = jk.drift(df, over="week", human="human")
    assert result.verdict == "judge moved" and result.gaps.estimate.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("values", "order"),
    [
        (["week 10", "Week 2 ", "week 2"], ["Week 2", "week 10"]),
        (["v1.10", "v1.9"], ["v1.9", "v1.10"]),
        (["10", "9", ""], ["9", "10"]),
        (["2026-02-01", "2026-01-15", None], ["2026-01-15", "2026-02-01"]),
        (["before", "after"], ["before", "after"]),
        (["15/01/2026", "01/02/2026"], ["15/01/2026", "01/02/2026"]),
        (pd.Categorical(["Feb", "Jan"], ["Jan", "Feb"], ordered=True), ["Jan", "Feb"]),
        (
            pd.period_range("2025-12", periods=2, freq="M")[::-1],
            list(pd.period_range("2025-12", periods=2, freq="M")),
        ),
    ],
)
def test_periods_take_their_natural_order(values, order):
    assert list(jk.drift(judged([3] * len(values), when=values), over="when").table.index) == order


@pytest.mark.parametrize("text", [False, True])
def test_time_stamps_are_grouped(text):
    times = pd.date_range("2026-01-05", periods=24 * 70, freq="h", tz="UTC")
    result = jk.drift(judged([3, 4] * 840, when=times.astype(str) if text else times), over="when")
    assert result.table.rows.tolist() == [168] * 10 and result.table.index[1] == "2026-01-12"


@pytest.mark.parametrize(
    ("later", "verdict"), [([5] * 3, "cannot tell"), ([1] * 9, "scores moved")]
)
def test_a_few_equal_scores_are_not_taken_for_certain(later, verdict):
    periods = [judged([5, 5, 5, 4, 3] * 40), judged(later)]
    assert jk.drift(weeks(*periods), over="week").verdict == verdict
    assert jk.drift(weeks(*periods[::-1]), over="week").verdict == verdict


def test_answers_that_recur_weigh_no_more_for_having_had_more_chances_of_a_label(tmp_path):
    def week(number):
        good = np.arange(200) < 100  # these never change
        answers = [f"good {i}" if good[i] else f"bad {i}, try {number}" for i in range(200)]
        df = pd.DataFrame({"input": "q", "output": answers})
        df = df.judge.score("Ok?", scale="binary", model=lambda _: "Score: 1", progress=False)
        rater = Rater(df, tmp_path / f"{number}.jsonl", n=100)
        rater.label(lambda item: int("good" in item["fields"]["output"]["raw"]))
        return df

    both = weeks(*map(week, range(4))).judge.with_labels(*sorted(tmp_path.glob("*.jsonl")))
    found = both.judge.drift(over="week", human="human")
    assert found.humans.estimate.tolist() == pytest.approx([0.5] * 4, abs=0.08)
