"""Frames that hold several real runs: concatenated, merged, saved, or with graded examples."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import judgekit as jk
from tests.support import people


def echo(prompt):
    """Gives the last grade that the prompt names."""
    return json.dumps({"score": int(re.findall(r"grade=(\d)", prompt)[-1]), "confidence": 0.9})


def scored(df, criteria="Right?", **options):
    return df.judge.score(
        criteria, model=jk.Model("test:echo", function=echo), progress=False, **options
    )


def answers(grades, prefix="q"):
    inputs = [f"{prefix}{i}" for i in range(len(grades))]
    return pd.DataFrame({"input": inputs, "output": [f"grade={grade}" for grade in grades]})


def duel(df, a, b):
    return df.judge.pairwise(a, b, model=lambda prompt: '{"winner": "tie"}', progress=False)


@pytest.fixture
def marks():
    rows = answers([3, 4, 5] * 10)
    return [scored(rows, threshold=t, cache=False).assign(run=t) for t in (0.5, 1)]


@pytest.mark.parametrize(
    "analyse",
    [
        lambda df: df.judge.estimate("score_passed"),
        lambda df: df.assign(human=True).judge.agreement("score_passed"),
        lambda df: df.judge.verbosity_bias("score_passed"),
        lambda df: df.judge.compare(0.5, 1, judge="score_passed", system="run"),
        lambda df: jk.testing.assert_pass_rate(df, at_least=0.1),
        lambda df: jk.testing.assert_no_regression(df[:30], df[30:], "score_passed"),
    ],
)
def test_passes_at_different_thresholds_are_never_pooled(marks, analyse):
    with pytest.raises(ValueError, match=r"different thresholds, \[0.5, 1"):
        analyse(pd.concat(marks))


def test_thresholds_may_differ_between_slices_and_do_not_touch_scores(marks):
    df = pd.concat(marks)
    assert df.judge.estimate("score").to_frame().estimate.item() == 4
    rates = df.judge.estimate("score_passed", by="run").to_frame().estimate
    assert rates.tolist() == pytest.approx([1, 1 / 3])
    assert df.judge.drift("score", over="run").verdict == "cannot tell"
    result = df.judge.drift("score_passed", over="run")
    assert result.verdict == "judge changed" and "Threshold 1." in repr(result)


@pytest.mark.parametrize(
    ("example", "left_out"),
    [
        ({"input": "q1", "output": "grade=5"}, [1]),
        ({"output": "grade=5"}, []),
        ({"output": "grade=1"}, [0]),
        ({"input": "another", "output": "grade=1"}, []),
    ],
)
def test_an_example_leaves_out_its_own_row_and_no_namesake(example, left_out):
    grades = [1] + [5, 3] * 10
    criterion = jk.Criterion("Right?", examples=[example | {"score": 5}])
    df = scored(answers(grades), criterion).assign(human=grades)
    assert df.index.difference(df.judge.agreement().rows.index).tolist() == left_out


def test_examples_are_found_when_the_input_is_withheld_or_the_pair_is_reversed():
    criterion = jk.Criterion("Right?", examples=[{"input": "q0", "output": "grade=1", "score": 1}])
    df = scored(answers([1, 2, 3]), criterion, input=False).assign(human=[1, 2, 3])
    assert df.judge.agreement().rows.index.tolist() == [1, 2]

    shown = jk.Criterion("Right?", examples=[{"input": "q", "a": "y", "b": "x", "winner": "a"}])
    pairs = pd.DataFrame({"input": "q", "old": ["x", "x"], "new": ["y", "z"], "human": "a"})
    pairs = pairs.judge.pairwise(
        "old", "new", shown, model=lambda prompt: '{"winner": "tie"}', progress=False
    )
    assert pairs.judge.agreement().rows.index.tolist() == [1]


def test_examples_do_not_vouch_for_a_guarantee():
    rows = answers([5] * 44).assign(human=5)
    shown = jk.Criterion("Right?", examples=[{"input": "q0", "output": "grade=5", "score": 5}])
    for criterion, action in [("Right?", "accept"), (shown, "escalate")]:
        result = scored(rows, criterion).judge.triage(human="human", max_error=0.1, summary=False)
        assert set(result.score_action) == {action}


def test_length_is_that_of_the_text_each_row_was_judged_on():
    grades = np.arange(40) % 5 + 1
    rows = answers(grades).assign(new=[f"grade={g}" + " " * (50 - 9 * g) for g in grades])
    rows["output"] += [" " * 9 * g for g in grades]
    old, new = scored(rows), scored(rows, output="new")
    lengths = [*rows.output.str.len(), *rows.new.str.len()]
    expected = stats.spearmanr(lengths, [*grades, *grades]).statistic
    assert pd.concat([old, new]).judge.verbosity_bias().table.estimate.item() == pytest.approx(
        expected
    )
    merged = old.merge(new, on="input")
    assert merged.judge.verbosity_bias("score_x").table.estimate.item() == pytest.approx(1)
    assert merged.judge.verbosity_bias("score_y").table.estimate.item() == pytest.approx(-1)
    with pytest.raises(AssertionError, match="output: 'grade=1"):
        jk.testing.assert_score(merged, "score_x", at_least=1)


def test_a_win_rate_names_every_challenger_and_refuses_swapped_sides():
    rows = pd.DataFrame({"input": ["q"], "v1": "x", "v2": "y", "v3": "z"})
    several = pd.concat([duel(rows, "v1", "v2"), duel(rows, "v1", "v3")])
    assert "v2 or v3 is better than v1" in several.judge.win_rate().sentence
    swapped = pd.concat([duel(rows, "v1", "v2"), duel(rows, "v2", "v1")])
    with pytest.raises(ValueError, match="'v1' as a in some rows and as b in others"):
        swapped.judge.win_rate()
    assert swapped.judge.win_rate(by="winner_spec").n == 2


@pytest.mark.parametrize(
    ("later", "verdict"), [([1, 2, 3], "cannot tell"), ([1, 1, 2], "scores moved")]
)
def test_answers_that_recur_every_week_stay_in_each_mean_and_out_of_the_test(later, verdict):
    stock, own = answers([5] * 60, "faq"), [[1, 2, 3] * 20, later * 20]
    df = pd.concat(
        scored(pd.concat([stock, answers(grades, f"week {week}: ")])).assign(week=week)
        for week, grades in enumerate(own)
    )
    result = df.judge.drift(over="week")
    assert result.verdict == verdict
    assert result.table.estimate.tolist() == pytest.approx(df.groupby("week").score.mean().tolist())
    (mean, sd), (later_mean, later_sd) = ((np.mean(x), np.std(x, ddof=1)) for x in own)
    welch = stats.ttest_ind_from_stats(mean, sd, 60, later_mean, later_sd, 60, equal_var=False)
    assert result.table.p[1] == pytest.approx(welch.pvalue)


def test_cached_verdicts_on_labelled_rows_say_nothing_of_the_judge():
    fixed = answers([2, 4] * 10, "fixed").assign(human=[2, 4] * 10)
    df = pd.concat(
        scored(pd.concat([fixed, answers([2, 4] * 10, f"week {week}: ")])).assign(week=week)
        for week in range(2)
    )
    gaps = df.judge.drift(over="week", human="human").gaps
    assert gaps.estimate.isna().tolist() == [False, True] and gaps.p.isna().all()


def through_excel(df):
    file = io.BytesIO()
    df.assign(score_time=pd.to_datetime(df.score_time, utc=True).dt.tz_localize(None)).to_excel(
        file
    )
    return pd.read_excel(file)


@pytest.mark.parametrize(
    "saved",
    [
        lambda df: pd.read_csv(io.StringIO(df.to_csv())),
        lambda df: pd.read_parquet(io.BytesIO(df.to_parquet()), dtype_backend="pyarrow"),
        lambda df: df.assign(score_time=pd.to_datetime(df.score_time, utc=True)),
        through_excel,
    ],
)
def test_a_cached_reply_is_known_beside_a_saved_run(saved):
    rows = answers([2, 4] * 10)
    df = pd.concat([saved(scored(rows)).assign(week=1), scored(rows).assign(week=2)])
    result = df.judge.drift(over="week")
    assert result.n == 20 and "came from the cache" in result.sentence


def test_another_tools_durations_are_no_moments():
    df = answers([3] * 10).assign(score=[2, 4] * 5, score_time=1.5)
    assert pd.concat([df.assign(week=1), df.assign(week=2)]).judge.drift(over="week").n == 20


def test_a_judge_of_categories_has_no_length_bias_to_check():
    df = pd.DataFrame({"score": ["late", "rude"], "human": ["late", "rude"]})
    assert df.judge.readiness().to_frame().status["Length bias checked"] == "met"


def test_a_merge_keeps_the_weights_of_samples():
    rows = answers([5] * 180 + [1] * 20)
    drawn = scored(rows).judge.sample(40, by="score")
    merged = drawn.merge(drawn, on="input")
    assert merged.score_x.mean() < 4
    assert merged.judge.estimate("score_y").to_frame().estimate.item() == pytest.approx(4.6)


@pytest.mark.parametrize("suffixes", [("_x", "_y"), ("", "_new")])
def test_a_merge_keeps_each_sides_record_of_its_labels(tmp_path, suffixes):
    df = people.judged(people.frame(100))
    people.Rater(df[df.score > 3], tmp_path / "high.jsonl", 30).label()
    people.Rater(df.judge.sample(50, by="score"), tmp_path / "strata.jsonl").label()
    fair, part = (df.judge.with_labels(tmp_path / f"{name}.jsonl") for name in ("strata", "high"))
    merged = fair.merge(part, on=["input", "output"], suffixes=suffixes)
    left, right = ((f"score{end}", f"human{end}") for end in suffixes)
    alone, result = fair.judge.estimate("score", "human"), merged.judge.estimate(*left)
    assert result.to_frame().equals(alone.to_frame()) and result.notes == alone.notes
    with pytest.raises(ValueError, match="60 of 100 rows had no chance"):
        merged.judge.estimate(*right)


def test_copies_of_a_reply_in_one_period_are_no_further_evidence_of_drift():
    stock, first, later = answers([5] * 5, "faq"), answers([2, 4] * 5), answers([2, 4] * 5, "new")
    weeks = [[stock, first], [stock, later, *[later[:1]] * 100]]
    df = pd.concat(scored(pd.concat(rows)).assign(week=i) for i, rows in enumerate(weeks))
    assert df.judge.drift(over="week").table.p[1] == pytest.approx(1)


def three_systems(names="xyz"):
    texts = {name: [f"grade={(i * j) % 7}" for i in range(30)] for j, name in enumerate(names, 1)}
    return pd.DataFrame({"input": [f"q{i}" for i in range(30)], **texts})


def higher_wins(prompt):
    a, b = re.findall(r"grade=(\d)", prompt)[-2:]
    return {"winner": "A" if a > b else "B" if b > a else "tie"}


HIGHER = {"model": higher_wins, "progress": False}


def test_no_analysis_pools_a_pair_with_its_sides_exchanged():
    runs = [three_systems().judge.pairwise(*p, **HIGHER).assign(run=p) for p in ("xy", "yx")]
    both = pd.concat(runs).judge
    for call in (both.win_rate, both.estimate, lambda: both.drift(over="run")):
        with pytest.raises(ValueError, match="would cancel out"):
            call()


def test_a_concat_of_pairs_is_read_as_the_same_tournament_is(tmp_path):
    both = pd.concat(three_systems().judge.pairwise("x", b, **HIGHER) for b in "yz")
    duels = three_systems().judge.tournament(list("xyz"), baseline="x", **HIGHER)
    pd.testing.assert_frame_equal(both.judge.win_rate().table, duels.judge.win_rate().table)
    assert "win rate of y or z" in both.judge.report(tmp_path / "report.html").read_text()


def saved(df, **options):
    return pd.read_csv(io.StringIO(df.to_csv(index=False)), **options)


@pytest.mark.parametrize("names", [["base", "0.10", "0.50"], ["001", "002", "base"]])
def test_systems_that_csv_takes_for_numbers_rank_as_before(names):
    duels = three_systems(names).judge.tournament(names, **HIGHER)
    before, after = (df.judge.ranking().table.estimate for df in (duels, saved(duels)))
    assert after.tolist() == pytest.approx(before.tolist())


@pytest.mark.parametrize("names", [["1.1", "1.10", "2.0"], ["None", "rag", "rerank"]])
def test_systems_that_csv_has_lost_are_refused(names):
    duels = three_systems(names).judge.tournament(names, **HIGHER)
    with pytest.raises(ValueError, match="lost a system's name"):
        saved(duels).judge.ranking()
    assert {*saved(duels, dtype=str, keep_default_na=False).judge.ranking().table.index} == {*names}


def test_categories_that_csv_has_made_one_number_are_refused():
    version = jk.Criterion("Which version?", categories=["1.1", "1.10"])
    df = answers([1, 2]).judge.score(version, model=lambda p: {"score": "1.10"}, progress=False)
    with pytest.raises(ValueError, match="cannot tell the categories"):
        saved(df).judge.estimate()
    assert saved(df, dtype=str).judge.estimate().table.estimate.tolist() == [0, 1]


def test_a_members_flips_are_counted():
    models = [jk.Model("test:first", function=lambda p: {"winner": "A"}), higher_wins]
    duels = three_systems().judge.pairwise("x", "y", model=models, progress=False)
    members = ("winner__test_first", "winner__higher_wins")
    assert [duels.judge.win_rate(column).flips for column in members] == [30, 0]


def test_peoples_preferences_are_not_pooled_across_exchanged_sides():
    table = pd.DataFrame({"input": three_systems().input, "better": "b"})
    runs = (three_systems().judge.pairwise(*sides, **HIGHER) for sides in ("xy", "yx"))
    both = [run.judge.with_labels(table, on="input", value="better") for run in runs]
    assert both[0].judge.win_rate("human").sentence.startswith("y is better than x: the labels")
    with pytest.raises(ValueError, match="would cancel out"):
        pd.concat(both).judge.win_rate("human")


@pytest.mark.parametrize(("failed", "named"), [(1, False), (40, True)])
def test_the_headline_names_failed_rows_that_could_move_the_figure_past_its_range(failed, named):
    df = pd.DataFrame({"score": [1, 0] * 50, "score_status": "ok"})
    df.loc[: failed - 1, "score_status"] = "error"
    assert ("That leaves out" in df.judge.estimate().sentence) == named


def test_a_tournament_that_is_run_again_shows_no_drift():
    duels = three_systems().judge.tournament(list("xyz"), **HIGHER)
    weeks = pd.concat([duels.assign(week=week, winner_time=None) for week in (1, 2)])
    assert weeks.judge.drift(over="week").sentence.startswith("No drift found")
