import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from statsmodels.stats.multitest import multipletests

import judgekit as jk
from judgekit.stats.logistic import bradley_terry
from tests.support.scored_frames import duels, judged

SIDES = ("a", "b")


def arena(rows=3000):
    rng = np.random.default_rng(0)
    a = rng.integers(4, size=rows)
    b = (a + rng.integers(1, 4, rows)) % 4
    prompt = rng.integers(150, size=rows)
    merit = np.array([0, 0.5, 0.55, 1.5]) + rng.normal(0, 1, (150, 4))
    won = rng.random(rows) < special.expit(merit[prompt, b] - merit[prompt, a])
    return pd.DataFrame({"a": a, "b": b, "winner": np.where(won, "b", "a"), "prompt": prompt})


@pytest.mark.parametrize("item", [None, "prompt"])
def test_bradley_terry_matches_statsmodels(item):
    df = arena()
    design = np.eye(4)[df.b] - np.eye(4)[df.a]
    options = {"cov_type": "cluster", "cov_kwds": {"groups": df.prompt}} if item else {}
    fit = sm.GLM(df.winner.eq("b") * 1.0, design[:, 1:], sm.families.Binomial()).fit(**options)
    result = df.judge.ranking(system=SIDES, item=item)
    for system in (1, 2, 3):
        expected = [fit.params.iloc[system - 1], *fit.conf_int().iloc[system - 1]]
        assert result.differences.loc[system, 0].iloc[:3].tolist() == pytest.approx(
            expected, abs=4e-3
        )
    assert result.to_frame().estimate.sum() == pytest.approx(0, abs=1e-9)
    assert result.verdict == "3 leads"
    if item:
        assert result.ranks.to_numpy().tolist() == [[1, 1], [2, 3], [2, 3], [4, 4]]


def test_the_order_of_rows_does_not_matter():
    df = arena(300)
    pd.testing.assert_frame_equal(
        jk.ranking(df, system=SIDES).table, jk.ranking(df[::-1], system=SIDES).table
    )


def test_repeated_prompts_in_the_spec_are_clusters_unasked():
    df = arena()
    spec = duels(1, 0, 0).winner_spec[0].replace('"roles":{', '"roles":{"input":"prompt",')
    unasked = jk.ranking(df.assign(winner_spec=spec), system=SIDES)
    pd.testing.assert_frame_equal(unasked.table, jk.ranking(df, system=SIDES, item="prompt").table)


def test_an_unbeaten_system_stays_finite_and_a_lead_must_survive_failures():
    result = jk.ranking(duels(20, 0, 0, a="x", b="y"), system=SIDES)
    assert result.differences.estimate.item() == pytest.approx(np.log(20.25 / 0.25))
    assert result.verdict == "y leads"
    failing = jk.ranking(duels(20, 0, 0, failed=15, a="x", b="y"), system=SIDES)
    assert failing.verdict == "cannot tell" and "15 failed rows" in failing.sentence
    scores = pd.concat([judged([3] * 40, system="x"), judged([4] * 25 + [None] * 15, system="y")])
    assert jk.ranking(scores.dropna(), system="system").verdict == "y leads"
    assert jk.ranking(scores, system="system").verdict == "cannot tell"


def test_groups_that_never_met_are_refused_by_name():
    df = pd.concat([duels(2, 0, 1, a="p", b="q"), duels(2, 0, 1, a="x", b="y")])
    with pytest.raises(ValueError, match=r"\['p', 'q'\], \['x', 'y'\]"):
        jk.ranking(df, system=SIDES)


def test_scores_are_separated_as_holm_does_in_wide_and_long_form():
    rng = np.random.default_rng(3)
    values = rng.normal(0.5, 0.1, (3000, 1)) + rng.normal(np.arange(6) * 0.004, 0.06, (3000, 6))
    df = pd.DataFrame(values.clip(0, 1), columns=list("uvwxyz"))
    result = jk.ranking(df, list(df))
    p = [stats.ttest_rel(df[i], df[j]).pvalue for i, j in result.differences.index]
    expected = multipletests(p, method="holm")[0]
    assert result.differences.separated.tolist() == expected.tolist() and 0 < expected.sum() < 15
    long = df.reset_index().melt("index", var_name="system", value_name="score")
    pd.testing.assert_frame_equal(
        jk.ranking(long, system="system", item="index").table, result.table
    )


def test_skipping_the_hard_items_gains_nothing():
    df = pd.concat(
        [
            judged([5] * 20 + [1] * 20, system="x", id=range(40)),
            judged([4] * 20, system="y", id=range(20)),
        ]
    )
    result = jk.ranking(df, system="system", item="id")
    assert result.to_frame().estimate.to_dict() == {"x": 5, "y": 4} and result.n_missing == 20


def test_pandalm_strengths(mirror):
    df = jk.datasets.load("pandalm")
    order = ["llama-7b", "pythia-6.9b", "bloom-7b", "opt-7b", "cerebras-gpt-6.7B"]
    for rows, expected in [
        (df, [0.7243, 0.0736, -0.0182, -0.2430, -0.5368]),
        (df[df.human != "tie"], [0.8046, 0.0899, -0.0184, -0.2808, -0.5953]),
    ]:
        table = rows.judge.ranking("human", system=("system_a", "system_b")).to_frame()
        assert list(table.index) == order
        # The quarter win that keeps an unbeaten system finite shrinks each a little.
        assert table.estimate.tolist() == pytest.approx(expected, abs=0.006)
        a, b = (rows[side].map(order.index).to_numpy(int) for side in ("system_a", "system_b"))
        points = rows.human.map({"a": 0, "tie": 0.5, "b": 1}).to_numpy(float)
        assert bradley_terry(a, b, points, prior=0).values == pytest.approx(expected, abs=1e-4)


def test_hanna_ranks_people_first(mirror):
    df = jk.datasets.load("hanna")
    result = df.judge.ranking("human", system="system", item="prompt_id", scale="1-5")
    assert result.verdict == "Human leads"
    assert result.to_frame().estimate.to_dict() == pytest.approx(
        df.groupby("system").human.mean().to_dict()
    )


def test_a_system_gains_nothing_from_the_judge_failing_on_its_worst_items():
    same = [1.0] * 10 + [5.0] * 30
    df = pd.DataFrame({"x": same, "y": same, "y_status": ["error"] * 10 + ["ok"] * 30})
    result = df.judge.ranking(["x", "y"], scale="1-5")
    assert result.to_frame().estimate.tolist() == [5, 5]
    assert (result.n, result.n_missing, result.verdict) == (30, 10, "cannot tell")
