import numpy as np
import pandas as pd
import pytest
from scipy import stats

import judgekit as jk
from tests.support.judged_frames import RUBRIC, scored
from tests.support.rated_frames import with_spec
from tests.support.scored_frames import figures, judged


def wide(old, new, **options):
    return pd.concat([judged(old, "v1"), judged(new, "v2", **options)], axis=1)


def long(old, new):
    sides = {"v1": old, "v2": new}
    frames = [judged(v, system=name, id=range(len(v))) for name, v in sides.items()]
    return pd.concat(frames).sample(frac=1, random_state=0)


def test_a_case_worked_by_hand():
    counts = [12, 4, 84]
    df = pd.DataFrame({"v1": np.repeat([0, 1, 1], counts), "v2": np.repeat([1, 0, 1], counts)})
    result = df.judge.compare("v1", "v2")
    assert figures(result, "difference") == pytest.approx((0.08, -0.001888, 0.161888), abs=1e-6)
    assert result.verdict == "cannot tell" and result.means.estimate.tolist() == [0.88, 0.96]


def test_wide_long_and_unpaired_converge_to_scipy():
    old, new = np.random.default_rng(0).integers(1, 6, (2, 4000))
    new = np.maximum(new, old - 2)
    paired = figures(jk.compare(wide(old, new), "v1", "v2"))
    assert paired[1:] == pytest.approx(stats.ttest_rel(new, old).confidence_interval(), abs=1e-4)
    df = long(old, new)
    assert figures(jk.compare(df, "v1", "v2", system="system", item="id")) == pytest.approx(paired)
    welch = stats.ttest_ind(new, old, equal_var=False).confidence_interval()
    assert figures(jk.compare(df, "v1", "v2", system="system"))[1:] == pytest.approx(
        welch, abs=1e-3
    )


def test_long_frames_average_repeats_and_leave_out_unpaired_items():
    df = long([1, 2, 3, 4], [2, 4, 5])
    other = judged([1], version="other", system="v3", id=0)
    typed = df.assign(system=df.system.str.upper() + " ", id=df.id.astype(str))
    result = jk.compare(pd.concat([df, typed, other]), "v1", "v2", system="system", item="id")
    assert figures(result) == figures(jk.compare(wide([1, 2, 3], [2, 4, 5]), "v1", "v2"))
    assert (result.n, result.n_missing) == (12, 2)


@pytest.mark.parametrize("side", ["old", "new"])
def test_a_verdict_must_survive_the_failed_rows(side):
    def verdicts(failed):
        old, new = [3] * 60, [4] * 60
        (old if side == "old" else new)[:failed] = [None] * failed
        results = [
            jk.compare(wide(old, new), "v1", "v2"),
            jk.compare(long(old, new), "v1", "v2", system="system", item="id"),
            jk.compare(long(old, new), "v1", "v2", system="system"),
        ]
        assert {figures(result)[0] for result in results} == {1}
        return {result.verdict for result in results}, jk.compare(
            wide(old, new), "v2", "v1"
        ).verdict

    assert verdicts(2) == ({"better"}, "worse")
    assert verdicts(28) == ({"cannot tell"}, "cannot tell")


@pytest.mark.parametrize("change", [{"version": "v2"}, {"model": "test:other"}])
def test_other_judges_and_rubrics_are_refused(change):
    with pytest.raises(ValueError, match="differ in judge, settings or rubric version"):
        jk.compare(wide([1, 2], [2, 3], **change), "v1", "v2")
    df = pd.concat([judged([1, 2], system="x"), judged([2, 3], system="y", **change)])
    with pytest.raises(ValueError, match="mixes verdicts"):
        jk.compare(df, "x", "y", system="system")


def test_one_changed_word_of_a_rubric_is_refused():
    df = pd.DataFrame({"input": ["q"] * 2, "output": ["x", "y"], "v2": ["z", "w"]})
    options = {"model": lambda prompt: '{"score": 4}', "progress": False}
    df = df.judge.score("Is it right?", **options)
    same = df.judge.score("Is it right?", output="v2", name="new", **options)
    assert same.judge.compare("score", "new").n == 2
    with pytest.raises(ValueError, match="rubric version"):
        df.judge.score("Is it true?", output="v2", name="new", **options).judge.compare(
            "score", "new"
        )


@pytest.mark.parametrize("second", [slice(0, 200), slice(500, 700)], ids=["one draw", "two draws"])
def test_labels_correct_a_judge_that_flatters_the_challenger(second):
    rng = np.random.default_rng(2)
    truth = pd.DataFrame(rng.random((1000, 2)) < 0.6)
    df = pd.DataFrame({"v1": truth[0], "v2": truth[1] | (rng.random(1000) < 0.4)})
    df = df.assign(h1=truth[0][:200], h2=truth[1][second])
    result = jk.compare(df, "v1", "v2", ("h1", "h2"))
    _, low, high = figures(result)
    assert -0.13 < low < 0 < high < 0.13 and figures(result, "judge_only")[1] > 0.05

    sides = [
        pd.DataFrame({"score": df[f"v{i}"], "human": df[f"h{i}"], "system": i}) for i in (1, 2)
    ]
    stacked = pd.concat(sides).reset_index()
    assert figures(
        jk.compare(stacked, 1, 2, "human", system="system", item="index")
    ) == pytest.approx(figures(result))


def test_mistakes_name_their_fix():
    df = long([1, 2], [2, 3])
    with pytest.raises(ValueError, match="has no 'v3'"):
        jk.compare(df, "v1", "v3", system="system")
    with pytest.raises(ValueError, match="name its `system`"):
        jk.compare(df, "v1", "v2", item="id")
    with pytest.raises(ValueError, match="its own labels"):
        jk.compare(wide([1], [2]), "v1", "v2", "human")
    with pytest.raises(ValueError, match="named twice"):
        jk.compare(wide([1], [2]), "v1", "v1")


def test_a_criterion_is_not_compared_with_its_own_column():
    df = scored(criteria=RUBRIC)
    with pytest.raises(ValueError, match=r"named twice among \['tone', 'score__tone'\]"):
        jk.compare(df, "tone", "score__tone")
    with pytest.raises(ValueError, match="named twice"):
        jk.ranking(df, ["tone", "correct", "score__tone"])
    gap = (df.score__correct - df.score__tone).mean()
    assert figures(jk.compare(df, "tone", "score__correct"))[0] == pytest.approx(gap)


def test_criteria_that_are_given_by_name_are_explored_by_their_columns():
    df = scored(criteria=RUBRIC)
    assert jk.compare(df, "correct", "tone").judge == "score__tone"
    assert jk.ranking(df, ["correct", "tone"]).judge == "score__correct"


def test_passes_at_different_thresholds_are_refused():
    df = pd.DataFrame({"input": ["q"] * 2, "output": ["x", "y"]})
    options = {"model": lambda prompt: '{"score": 4}', "progress": False}
    df = df.judge.score("Right?", **options).judge.score(
        "Right?", name="new", threshold=1, **options
    )
    assert figures(df.judge.compare("score", "new"))[0] == 0
    with pytest.raises(ValueError, match="different thresholds"):
        df.judge.compare("score_passed", "new_passed")


@pytest.mark.parametrize("repeats", [1, 2])
def test_verdicts_on_the_rows_that_tuned_the_rubric_do_not_move_the_corrected_gap(repeats):
    rng = np.random.default_rng(0)
    item = np.tile(np.arange(200), 2 * repeats)
    human = 1.0 * (rng.random(len(item)) < 0.6)
    df = pd.DataFrame({"item": item, "system": np.repeat(["v1", "v2"], 200 * repeats)})
    df["score"] = np.where(rng.random(len(df)) < 0.9, human, 1 - human)
    df["score_tuned"] = (item < 40) & (df.index % (200 * repeats) < 200)
    df["human"] = np.where(item < 100, human, np.nan)
    df = with_spec(df, scale="binary", tuned=True)
    flattered = df.assign(score=df.score.mask(df.score_tuned & (df.system == "v2"), 1))
    plain, other = (
        jk.compare(own, "v1", "v2", "human", system="system", item="item")
        for own in (df, flattered)
    )
    assert figures(other) == pytest.approx(figures(plain))
    assert other.means.estimate.tolist() == pytest.approx(plain.means.estimate.tolist())
    assert figures(other, "judge_only")[0] > figures(plain, "judge_only")[0]
