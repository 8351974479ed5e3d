"""A frame that the released version judged pools and compares with new rows of the same judge."""

import pandas as pd
import pytest

import judgekit as jk
from tests.released.cases import baseline
from tests.released.cases.calls import QUESTION
from tests.released.goldens import DATA, assert_holds, columns

FUNCTIONS = ["score", "panel", "unnamed"]
HOSTED = ["hosted", "tuned"]


def judged_now(name, rows, **options):
    return baseline.runs(jk.Model)[name](rows, progress=False, **options)


def assert_pools_and_compares(name, new):
    old = baseline.read()
    both = pd.concat([old.assign(run="old"), new.assign(run="new")], ignore_index=True)
    pooled = jk.estimate(both, name)
    assert pooled.n == len(old) + len(new)
    assert pooled.to_frame().estimate["judge_only"] == pytest.approx(both[name].mean())
    passed = jk.estimate(both, f"{name}_passed").to_frame().estimate["judge_only"]
    assert passed == pytest.approx(both[f"{name}_passed"].mean())
    change = jk.compare(both, "old", "new", judge=name, system="run").to_frame()
    assert change.estimate["difference"] == pytest.approx(new[name].mean() - old[name].mean())
    assert jk.drift(both, name, over="run").verdict != "judge changed"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_pools_with_new_rows_of_a_function(name):
    assert_pools_and_compares(name, judged_now(name, baseline.rows(100, 112)))


@pytest.mark.parametrize("name", HOSTED)
def test_it_pools_with_rows_from_the_released_cache(name, released_cache):
    new = judged_now(name, baseline.rows(0, 12), cache="only")
    assert new[name].tolist() == baseline.read()[name].head(12).tolist()
    assert_pools_and_compares(name, new)


@pytest.mark.parametrize("name", HOSTED)
def test_it_pools_with_new_rows_from_any_endpoint(name, server):
    assert_pools_and_compares(name, judged_now(name, baseline.rows(100, 104)))


def test_its_pairs_pool_with_new_ones():
    both = pd.concat([baseline.read(), judged_now("winner", baseline.rows(100, 112))])
    points = both.winner.map({"a": 0, "tie": 0.5, "b": 1}).astype(float)
    assert jk.win_rate(both).to_frame().estimate["win_rate"] == pytest.approx(points.mean())
    assert jk.position_bias(both).n == len(both)


def test_it_compares_side_by_side_and_serves_as_a_gate():
    old, new = baseline.read(), judged_now("score", baseline.rows())
    merged = old.merge(new, on="input")
    assert jk.compare(merged, "score_x", "score_y").to_frame().estimate["difference"] == 0
    jk.testing.assert_no_regression(new, old, on="input", margin=0.2)


@pytest.mark.parametrize(
    "name, question",
    [("grader:v2", baseline.RUBRIC), ("grader:v1", QUESTION)],
    ids=["judge", "rubric"],
)
def test_it_does_not_pool_with_another(name, question):
    model = jk.Model(name, function=baseline.grade)
    new = jk.score(baseline.rows(100, 104), question, model=model, progress=False)
    with pytest.raises(ValueError, match="judge|rubric"):
        jk.estimate(pd.concat([baseline.read(), new]), "score")


def test_its_spec_finds_the_rubric_and_the_labelled_texts(released_cache):
    old = baseline.read()
    assert jk.rubric(old).version == baseline.RUBRIC.version
    unlabelled = old.drop(columns=old.filter(like="human").columns)
    again = jk.with_labels(unlabelled, DATA / "raters.jsonl", holdout=0.5)
    assert_holds(columns(again, "human"), columns(old, "human"))


def test_it_opens_in_the_widgets_and_the_report(tmp_path):
    old = baseline.read()
    assert len(jk.inspect(old).selection) == len(old)
    assert "grader:v1" in jk.report(old, tmp_path / "report.html").read_text("utf-8")
