import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special

import judgekit as jk
from tests.support.scored_frames import duels, figures, judged


def test_a_tie_counts_half():
    result = duels(50, 20, 30).judge.win_rate()
    assert figures(result, "win_rate") == pytest.approx((0.6, 0.508828, 0.686345), abs=1e-6)
    assert result.sentence.startswith("new is better than old")
    assert jk.win_rate(duels(30, 20, 50)).verdict == "worse"


def test_cannot_tell_says_how_many_rows_would_settle_it():
    result = jk.win_rate(duels(55, 0, 45))
    assert result.verdict == "cannot tell" and "about 840 rows" in result.sentence
    assert "would halve" in jk.win_rate(duels(0, 40, 0)).sentence


@pytest.mark.parametrize(("counts", "verdict"), [((70, 0, 30), "better"), ((30, 0, 70), "worse")])
def test_a_verdict_must_survive_the_failed_rows(counts, verdict):
    assert jk.win_rate(duels(*counts, failed=3)).verdict == verdict
    result = jk.win_rate(duels(*counts, failed=30))
    assert result.verdict == "cannot tell" and "30 failed rows" in result.sentence
    assert figures(result) == figures(jk.win_rate(duels(*counts)))
    assert (result.n, result.n_missing) == (100, 30)


def test_slices_allow_for_their_number():
    df = pd.concat([duels(61, 0, 39, topic=0), *(duels(50, 0, 50, topic=i) for i in range(1, 9))])
    assert jk.win_rate(df[df.topic == 0]).verdict == "better"
    assert jk.win_rate(df, by="topic")[0].verdict == "cannot tell"


def test_labels_correct_a_judge_that_flatters_b():
    rng = np.random.default_rng(0)
    truth = rng.choice(["a", "b"], 1000)
    df = pd.DataFrame({"winner": np.where(rng.random(1000) < 0.3, "B ", truth)})
    df["human"] = pd.Series(truth).head(150)
    assert jk.win_rate(df).verdict == "better"
    result = jk.win_rate(df, human="human")
    assert result.verdict == "cannot tell"
    assert figures(result, "judge_only") == figures(jk.win_rate(df))


def by_length(extra, points):
    winners = np.array(["a", "tie", "b"])[(2 * points).astype(int)]
    return duels(0, 0, len(extra), old="x" * 500, new=["x" * (500 + d) for d in extra]).assign(
        winner=winners
    )


@pytest.mark.parametrize("clustered", [False, True])
def test_length_control_matches_statsmodels(clustered):
    rng = np.random.default_rng(1)
    extra, prompt = rng.integers(-100, 300, 900), rng.integers(300, size=900)
    x = np.tanh(extra / np.sqrt(np.mean(extra**2)))
    points = rng.binomial(2, special.expit(2 * x)) / 2
    model = sm.GLM(points, sm.add_constant(x), sm.families.Binomial())
    fit = (
        model.fit(cov_type="cluster", cov_kwds={"groups": prompt})
        if clustered
        else model.fit(cov_type="HC0")
    )
    df = by_length(extra, points).assign(prompt=prompt)
    result = jk.win_rate(df, length_controlled=True, cluster="prompt" if clustered else None)
    expected = special.expit([fit.params[0], *fit.conf_int()[0]])
    assert figures(result, "win_rate") == pytest.approx(expected, abs=2e-4 if clustered else 1e-7)
    assert figures(result, "raw")[1] > 0.5 and result.verdict == "cannot tell"


@pytest.mark.parametrize(
    ("shorter", "points", "reason"),
    [
        (25, np.arange(300) % 2, "shorter in 25"),
        (150, np.arange(300) >= 150, "length alone"),
        (150, np.ones(300), "every verdict is the same"),
    ],
)
def test_length_control_is_refused_with_a_reason(shorter, points, reason):
    result = jk.win_rate(by_length(np.arange(300) - shorter, points), length_controlled=True)
    assert np.isnan(figures(result)).all() and reason in result.reasons["win_rate"]
    assert result.verdict == "cannot tell"


def test_wrong_columns_are_named():
    with pytest.raises(ValueError, match="Use `compare`"):
        jk.win_rate(judged([1, 2]), "score")
    with pytest.raises(ValueError, match="'left'"):
        jk.win_rate(pd.DataFrame({"winner": ["a", "left"]}))
    with pytest.raises(ValueError, match="not both"):
        jk.win_rate(duels(1, 1, 1, human="a"), human="human", length_controlled=True)


def test_pandalm_llama_against_bloom_as_published(mirror):
    df = jk.datasets.load("pandalm")
    df = df[df.system_a.isin(["bloom-7b", "llama-7b"]) & df.system_b.isin(["bloom-7b", "llama-7b"])]
    df["winner"] = df.human.where(df.system_b == "llama-7b", df.human.replace({"a": "b", "b": "a"}))
    result = df.judge.win_rate()
    assert (result.wins, result.losses, result.ties, result.verdict) == (72, 28, 11, "better")
    assert figures(result)[0] == pytest.approx(77.5 / 111)


@pytest.mark.parametrize(("flips", "leads"), [(150, True), (20, False)])
def test_order_flips_are_no_evidence_of_equality(flips, leads):
    log = pd.DataFrame({"ab": ["a"] * 150, "ba": ["b"] * flips + ["a"] * (150 - flips)})
    duel = log.judge.with_pairs("ab", "ba", swapped_names="candidate", name="duel")
    result = duel.judge.win_rate()
    assert (result.ties, result.flips) == (flips, flips)
    assert f"Order flips make up {flips} of the ties" in repr(result).replace("\n", " ")
    assert result.sentence.startswith("The judge's verdict flipped with the order on 150") == leads


def test_labels_on_failed_rows_are_counted_as_left_out():
    df = duels(40, 0, 20, failed=40, human=["b"] * 40 + ["a"] * 60)
    result = jk.win_rate(df, human="human")
    assert (
        result.verdict == "cannot tell" and jk.win_rate(df, "human").table.estimate.iloc[0] == 0.4
    )
    assert result.notes[1].startswith("Corrected with 60 labels. Left out: 40 labels on failed")
