"""`estimate([...])`: a row for each column or criterion."""

import re

import pandas as pd
import pytest

import judgekit as jk
from tests.support.judged_frames import RUBRIC, scored, with_people
from tests.support.scored_frames import figures, judged
from tests.widgets.asking import selected

MODES = pd.DataFrame({"date": [1] * 90 + [0] * 10, "rude": [1] * 70 + [0] * 30, "lost": None})


@pytest.fixture
def both():
    return with_people(scored(criteria=RUBRIC), "score", "score__correct", "score__tone")


def test_the_commonest_failure_comes_first_with_its_own_figures():
    result = jk.estimate(MODES, ["date", "lost", "rude"], scale="binary")
    assert list(result.to_frame().index) == ["rude", "date", "lost"]
    assert figures(result, "date") == figures(jk.estimate(MODES, "date")) == figures(result["date"])
    assert result.table.failing.tolist()[:2] == pytest.approx([0.3, 0.1])
    assert result.sentence.startswith("rude fails most often, in 30.0% (21.2% to 40.0%) of rows")
    assert list(result.reasons) == ["lost"] and "<img" in result.to_html()


@pytest.mark.parametrize("listed", [["score"], ["tone", "correct"], ["score__tone", "correct"]])
@pytest.mark.parametrize("human", ["human", ["human__tone", "human__correct"]])
def test_each_criterion_meets_its_own_labels(both, listed, human):
    result = jk.estimate(both, listed, human, at_least=4)
    for name in ("correct", "tone"):
        alone = jk.estimate(both, f"score__{name}", f"human__{name}", at_least=4)
        assert figures(result, f"score__{name}") == figures(alone)


def test_a_criterion_never_takes_the_overall_labels(both):
    with pytest.raises(ValueError, match="no labels for the criterion 'tone'"):
        jk.estimate(both.drop(columns="human__tone"), ["score"], "human")


def test_it_takes_calibration_and_slices(both):
    result = jk.estimate(scored(criteria=RUBRIC), ["score"], calibration=both, by="topic")
    alone = jk.estimate(both, "score__tone", calibration=both, by="topic")
    assert figures(result["login"], "score__tone") == figures(alone["login"])
    assert len(result.to_frame()) == 6 and "<img" in result.to_html()
    assert len(selected(result.explore())) == 60


def test_means_on_different_scales_are_ordered_by_their_share_of_it():
    df = judged([3, 4] * 50).join(judged([4, 5] * 50, "tone", scale="1-10"))
    result = jk.estimate(df, ["score", "tone"])
    assert result.to_frame().estimate.to_dict() == pytest.approx({"tone": 4.5, "score": 3.5})
    assert list(result.to_frame().index) == ["tone", "score"]


@pytest.mark.parametrize("human", [None, ["graded", "passed"]])
def test_beside_a_pass_rate_grades_give_their_pass_rate(human):
    df = judged([2] * 10 + [3] * 90).join(judged([1] * 70 + [0] * 30, "polite", scale="binary"))
    df = df.assign(graded=df.score, passed=df.polite)
    result = jk.estimate(df, ["score", "polite"], human)
    assert result.table.failing.to_dict() == pytest.approx({"polite": 0.3, "score": 0.1})
    assert result.sentence.startswith("polite fails most often")
    assert "3 or more" in " ".join(result.notes)


def test_the_card_gives_rates_in_percent_and_means_in_points():
    df = pd.DataFrame({"score": [0.25, 0.45] * 50, "polite": [True] * 70 + [False] * 30, "half": 1})
    for by in (None, "half"):
        page = jk.estimate(df, ["score", "polite"], by=by).to_html(plot=False)
        cells = re.findall("<td>(.*?)</td>", page)
        assert {"70.0%", "30.0%", "0.35"} <= set(cells) and "35.0%" not in cells


@pytest.mark.parametrize("options", [{}, {"by": "half"}, {"judge": ["date", "rude"]}])
def test_the_headline_says_that_labels_in_the_frame_were_not_used(options):
    df = MODES.assign(score=MODES.date, half=[0, 1] * 50)
    said = "The labels in 'human' were not used"
    assert said in jk.estimate(df.assign(human=df.rude), **options).sentence
    assert said not in jk.estimate(df.assign(human=df.rude), human="human", **options).sentence
    assert said not in jk.estimate(df.assign(human=None), **options).sentence
    assert said in jk.win_rate(pd.DataFrame({"winner": ["a", "b"], "human": "a"})).sentence


def test_an_unjudged_row_leaves_grades_a_pass_rate():
    texts = pd.DataFrame({"input": "q", "output": ["poor"] * 10 + ["well"] * 90})
    graded = texts.judge.score(
        "Fine?", threshold=0.75, model=lambda prompt: 3 if "\npoor" in prompt else 4, progress=False
    )
    df = graded.join(judged([1] * 70 + [0] * 30, "polite", scale="binary")).reindex(range(101))
    result = jk.estimate(df, ["score", "polite"])
    assert result.table.failing.to_dict() == pytest.approx({"polite": 0.3, "score": 0.1})
