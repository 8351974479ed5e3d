import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.support.rated_frames import estimates, rated

PEOPLE = ["ann", "bo", "cy", "di"]


@pytest.mark.parametrize("scoring", ["accuracy", "rmse"])
def test_matches_the_procedure_worked_row_by_row(scoring):
    df = rated(90, names=["score", *PEOPLE]).astype(float)
    df[PEOPLE] = df[PEOPLE].mask(np.random.default_rng(0).random((90, 4)) < 0.3)

    def fit(value, others):
        return (
            (others == value).mean() if scoring == "accuracy" else -np.mean((others - value) ** 2)
        )

    p_values, advantages = [], []
    for name in PEOPLE:
        rows = [
            (row.score, row[name], row[PEOPLE].drop(name).dropna())
            for _, row in df.dropna(subset=name).iterrows()
        ]
        judge, human = np.array(
            [(fit(j, rest), fit(h, rest)) for j, h, rest in rows if len(rest)]
        ).T
        gaps = 1.0 * (human >= judge) - (judge >= human)
        p_values.append(stats.ttest_1samp(gaps, 0.2, alternative="less").pvalue)
        advantages.append(np.mean(judge >= human))
    adjusted = stats.false_discovery_control(p_values, method="by")

    result = df.judge.alt_test("score", PEOPLE, epsilon=0.2, scoring=scoring)
    assert list(result.people.p) == approx(list(adjusted))
    assert list(estimates(result)) == approx([np.mean(adjusted <= 0.05), np.mean(advantages)])
    assert "0.2" in result.sentence


def test_a_judge_that_always_ties_passes_and_a_random_one_does_not():
    df = rated(60, noise=0, names=["score", *PEOPLE])
    assert df.judge.alt_test("score", PEOPLE).verdict == "passes"
    assert df.judge.alt_test("score", PEOPLE, epsilon=0).verdict == "does not pass"
    assert (
        df.assign(score=rated(60, 1).score).judge.alt_test("score", PEOPLE).verdict
        == "does not pass"
    )


def test_people_with_few_rows_are_skipped_by_name():
    df = rated(60, names=["score", *PEOPLE]).astype(float)
    df.loc[10:, "di"] = np.nan
    assert "Skipped, with under 30 shared rows: di." in df.judge.alt_test("score", PEOPLE).notes
    with pytest.raises(ValueError, match="needs 3 people.*'di': 10"):
        df.judge.alt_test("score", PEOPLE[1:])
