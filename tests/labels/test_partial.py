"""Labels that cover only some rows, criteria or raters, or that were joined in different ways."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import judgekit as jk
from judgekit.arguments import NotEnoughData
from tests.labels.test_mixed_sources import KIND, RIGHT, grades, numbered, perfect, rated_by
from tests.support.people import Rater, counts, number_in
from tests.support.rated_frames import estimates


def true(item, *names):
    return {name: grades(number_in(item))[name] for name in names}


def right(item):
    return true(item, "right")


def test_a_blank_criterion_costs_a_row_none_of_its_other_labels(path):
    scored = perfect(numbered(range(200)), [RIGHT, KIND])
    Rater(scored, path).label(lambda i: right(i) if number_in(i) % 5 < 2 else true(i, *grades(0)))
    both = scored.judge.with_labels(path)
    assert counts(both) == {"random": 200}
    assert estimates(both.judge.estimate("score__right", "human"))["human_only"] == approx(3)
    with pytest.raises(NotEnoughData, match="were drawn and have no label"):
        both.judge.estimate("score", "human")


def test_a_rater_who_stopped_early_stands_for_each_stratum_in_full(path):
    scored = perfect(numbered(range(500)), RIGHT).assign(top=lambda df: df.score == 5)
    drawn = scored.judge.sample(100, by="top")
    Rater(drawn, path).label(right)
    Rater(drawn, path, 25, rater="bo").label(lambda item: 5 if right(item)["right"] == 5 else 1)
    result = scored.judge.with_labels(path).judge.estimate("score", "human__bo")
    assert estimates(result)["human_only"] == approx(0.2 * 5 + 0.8 * 1)


def test_a_rater_who_had_only_some_kinds_of_row_corrects_nothing(path):
    scored = perfect(numbered(range(500)), RIGHT).assign(odd=lambda df: df.id % 10 == 1)
    Rater(scored.judge.sample(100, by="odd"), path).label(right)
    Rater(scored[scored.odd], path, rater="bo", blind=False).label(right)
    Rater(scored[scored.score < 3], path, rater="cy", blind=False).label(right)
    both = scored.judge.with_labels(path, corrections=True)
    for rater, cause in [("bo", "A whole part of the draw"), ("cy", "not a random sample")]:
        with pytest.raises(NotEnoughData, match=cause):
            both.judge.estimate("score", f"human__{rater}")


def test_second_opinions_on_the_judges_misses_are_named(tmp_path):
    scored = perfect(numbered(range(200)), RIGHT)
    ann = np.where(scored.id % 4, scored.score, scored.score % 5 + 1)
    on_misses, at_random = (scored.score.where(scored.id % n == 0).to_numpy() for n in (4, 3))
    assert "flatters it" in rated_by(scored, ann=ann, bo=on_misses).judge.agreement().sentence
    assert "flatters" not in rated_by(scored, ann=ann, bo=at_random).judge.agreement().sentence
    with pytest.raises(AssertionError, match="flatters it"):
        jk.testing.assert_agreement(rated_by(scored, ann=ann, bo=on_misses), at_least=0.1)
    jk.testing.assert_agreement(rated_by(scored, ann=ann, bo=at_random), at_least=0.1)
    flattered, fair = (rated_by(scored, ann=ann, bo=bo).judge for bo in (on_misses, at_random))
    assert flattered.readiness().to_frame().status["Agreement marks met"] == "not checked"
    assert fair.readiness().to_frame().status["Agreement marks met"] != "not checked"
    with pytest.warns(jk.JudgeWarning, match="flatters it"):
        flattered.report(tmp_path / "report.html")
    assert "It was checked against people" not in (tmp_path / "report.html").read_text()
    settled = rated_by(scored, ann=ann, bo=scored.score.to_numpy(), cy=on_misses)
    assert "flatters" not in settled.judge.agreement().sentence


@pytest.mark.parametrize("shares", [(0.5, None), (0.2, 0.8)])
@pytest.mark.parametrize("from_file", [True, False])
def test_parts_with_different_hold_outs_count_by_their_size(tmp_path, shares, from_file):
    parts = []
    for week, share in enumerate(shares):
        scored = perfect(numbered(range(week * 100, week * 100 + 100)), RIGHT)
        source, options = pd.DataFrame({"id": scored.id, "grade": 2 + 3 * week}), {"on": "id"}
        if from_file:
            Rater(scored, source := tmp_path / f"{week}.jsonl", 50).label(
                lambda _, w=week: 2 + 3 * w
            )
        options = {} if from_file else options | {"value": "grade"}
        parts.append(scored.judge.with_labels(source, holdout=share, **options))
    both = pd.concat(parts)
    assert estimates(both.judge.estimate("score", "human"))["human_only"] == approx(3.5)
    assert both.judge.agreement().n == (both.human.notna() & ~both.human_split.isin(["tune"])).sum()


def test_labels_from_a_part_of_the_frame_vouch_for_that_part_only(path, tmp_path):
    scored = perfect(numbered(range(500)), RIGHT)
    Rater(scored[:150], path, 120).label(right)
    both = scored.judge.with_labels(path)
    assert "nothing of the 350 rows that had no chance" in both.judge.agreement().sentence
    assert both.judge.readiness().to_frame().status.iloc[2] == "not met"
    with pytest.warns(jk.JudgeWarning, match="no chance"):
        assert "On some rows" in both.judge.report(tmp_path / "report.html").read_text()
    with pytest.raises(NotEnoughData, match="350 of 500 rows had no chance"):
        both.judge.estimate("human")
    assert both[:150].judge.estimate("human").n == 120


def test_labels_by_themselves_give_the_figure_that_they_give_beside_a_judge():
    both = rated_by(perfect(numbered(range(40)), RIGHT), ann=4, bo=4, cy=[3, 4] * 20)
    for options in ({}, {"threshold": 0.75}, {"at_least": 4}):
        beside = estimates(both.judge.estimate("score", "human", **options))["human_only"]
        assert estimates(both.judge.estimate("human", **options))["human_only"] == approx(beside)
    assert beside == 0.5


def test_labels_that_were_drawn_at_different_rates_compare_by_their_own_means(tmp_path):
    df = numbered(range(500)).assign(rare=lambda df: df.id % 5 == 0)
    Rater(df, tmp_path / "old.jsonl", 200).label(lambda item: 3)
    drawn = df.judge.sample(200, by="rare")
    Rater(drawn, tmp_path / "new.jsonl").label(lambda item: 5 if number_in(item) % 5 else 1)
    for name in ("old", "new"):
        df = df.judge.with_labels(tmp_path / f"{name}.jsonl", name=name)
    assert estimates(df.judge.compare("old", "new"))["difference"] == approx(4.2 - 3)
    assert df.judge.ranking(["old", "new"]).table.estimate.tolist() == approx([4.2, 3])


def test_a_file_for_each_criterion_makes_the_whole_rubric(tmp_path):
    scored = perfect(numbered(range(40)), [RIGHT, KIND])
    for name in ("right", "kind"):
        Rater(scored, tmp_path / name, judge=f"score__{name}").label(lambda i, k=name: true(i, k))
    both = scored.judge.with_labels(tmp_path / "right", tmp_path / "kind")
    assert both.human.tolist() == both.score.tolist()


def two_questions():
    named = [jk.Criterion(f"{name.title()}? Say how far.", name=name) for name in grades(0)]
    df = perfect(numbered(range(40)), named[1]).rename(columns=lambda c: c.replace("score", "kind"))
    return perfect(df, named[0])


def test_labels_never_correct_a_question_of_another_name(path):
    scored, table = two_questions(), pd.DataFrame({"id": range(40), "grade": [2, 4] * 20})
    Rater(scored, path, judge="kind").label(lambda item: 3)
    with pytest.raises(ValueError, match="different texts or questions"):
        scored.judge.with_labels(table, on="id", value="grade")
    from_table = scored.judge.with_labels(table, on="id", value="grade", judge="kind")
    for both in (scored.judge.with_labels(path), from_table):
        assert estimates(both.judge.estimate("kind", "human"))["corrected"] == approx(3)
        with pytest.raises(ValueError, match="answer 'kind', but the verdicts in 'score' answer"):
            both.judge.estimate("score", "human")


def test_labels_for_one_criterion_answer_no_other_whenever_they_were_joined(path):
    Rater(numbered(range(40)), path, criteria=RIGHT).label(right)
    joined_first = perfect(numbered(range(40)).judge.with_labels(path), [RIGHT, KIND])
    table = pd.DataFrame({"id": range(40), "grade": [2, 4] * 20})
    scored = perfect(numbered(range(40)), [RIGHT, KIND])
    named = scored.judge.with_labels(table, on="id", value="grade", judge="score__right")
    for both in (joined_first, named):
        assert estimates(both.judge.estimate("score__right", "human"))["corrected"] == approx(3)
        for column in ("score", "score__kind"):
            with pytest.raises(ValueError, match="sums up other criteria"):
                both.judge.estimate(column, "human")


def test_a_join_that_drops_earlier_labels_says_so(tmp_path):
    scored = perfect(numbered(range(40)), RIGHT)
    Rater(scored[:20], tmp_path / "first").label(right)
    Rater(scored[20:], tmp_path / "second").label(right)
    with pytest.warns(jk.JudgeWarning, match="drops 20 earlier labels"):
        scored.judge.with_labels(tmp_path / "first").judge.with_labels(tmp_path / "second")


@pytest.mark.parametrize("by_verdict", [True, False])
def test_skipped_rows_are_counted_and_must_be_like_the_rest(path, by_verdict):
    scored = perfect(numbered(range(300)), RIGHT)
    rater = Rater(scored, path, 200)
    passed_over = (lambda row: row % 10 == 0) if by_verdict else (lambda row: row % 11 == 0)
    rater.items = [item for item in rater.items if not passed_over(number_in(item))]
    rater.label(right)
    both = scored.judge.with_labels(path)
    assert counts(both)["skipped"] + counts(both)["random"] in (199, 200)
    for columns in (("score", "human"), ("human",)):
        if by_verdict:
            with pytest.raises(NotEnoughData, match="those left blank"):
                both.judge.estimate(*columns)
        else:
            note = f"Drawn, but with no label in 'human': {counts(both)['skipped']} rows."
            assert note in both.judge.estimate(*columns).notes


def test_second_opinions_on_the_judges_misses_correct_nothing():
    scored = perfect(numbered(range(200)), RIGHT)
    ann = np.where(scored.id % 4, scored.score, scored.score % 5 + 1)
    both = rated_by(scored, ann=ann, bo=scored.score.where(scored.id % 4 == 0).to_numpy())
    with pytest.raises(NotEnoughData, match=r"pass human=\['human__ann'\]"):
        both.judge.estimate("score", "human")
    assert estimates(both.judge.estimate("score", "human__ann"))["corrected"] == approx(ann.mean())


def test_labels_never_meet_verdicts_on_another_scale():
    both = rated_by(perfect(numbered(range(40)), RIGHT), ann=[2, 4] * 20)
    with pytest.raises(ValueError, match="on the scale 1-5, but 'score' has 1-10"):
        perfect(both, RIGHT.replace(scale="1-10")).judge.estimate("score", "human")
    with pytest.raises(ValueError, match="pass threshold="):
        perfect(both, RIGHT.replace(scale="1-10")).judge.estimate("score_passed", "human")
    assert estimates(both.judge.estimate("score_passed", "human"))["human_only"] == approx(0.5)
    only_seen = perfect(rated_by(numbered(range(40)), ann=[2, 4] * 20), RIGHT)
    assert estimates(only_seen.judge.estimate("score", "human"))["corrected"] == approx(3)


def test_labels_never_answer_a_criterion_that_took_their_judges_column(path):
    scored = two_questions()
    Rater(scored, path).label(right)
    both = scored.judge.with_labels(path).filter(regex="^(?!kind)")
    with pytest.raises(ValueError, match="answer 'right', but the verdicts in 'score' answer"):
        perfect(both, jk.Criterion("Kind? Say how far.", name="kind")).judge.agreement()


def test_a_set_that_is_judged_every_week_counts_its_labels_once():
    scored = perfect(numbered(range(30)), RIGHT).assign(score_confidence=1)
    once = rated_by(scored, ann=np.where(scored.id % 3, scored.score, 1))
    weeks = pd.concat([once] * 10, ignore_index=True)
    one, ten = (rows.judge.agreement().to_frame().loc["exact"] for rows in (once, weeks))
    assert ten.estimate == approx(one.estimate) and ten.low <= one.low
    assert weeks.judge.readiness().to_frame().evidence.iloc[2].startswith("30 judged rows")
    with pytest.raises(ValueError, match="each labelled row once"):
        weeks.judge.triage(human="human", max_error=0.5)


def test_split_raters_count_in_the_shares_of_labels_by_themselves():
    both = rated_by(numbered(range(40)), ann="billing", bo=["billing", "sync"] * 20)
    result = both.judge.estimate("human")
    assert result.verdict == "labels alone"
    assert (result.n, result.table.estimate.tolist()) == (40, [0.75, 0.25])
    assert "Judge alone" not in result.to_html()


def test_drift_says_when_the_raters_changed():
    scored = perfect(numbered(range(200)), RIGHT).assign(week=lambda df: df.id // 100)
    table = scored[["id"]].assign(grade=scored.score - 2 * scored.week * (scored.score > 2))
    for raters, changed in [(np.where(scored.week, "bo", "ann"), True), ("ann", False)]:
        both = scored.judge.with_labels(
            table.assign(who=raters), on="id", value="grade", rater="who"
        )
        sentence = both.judge.drift(over="week", human="human").sentence
        assert "moved" in sentence and ("other people labelled" in sentence) == changed


def test_skipped_rows_stay_so_until_they_are_labelled(path):
    scored = perfect(numbered(range(1000)), RIGHT).judge.sample(200)
    rater = Rater(scored, path)
    rater.items = [item for item in rater.items if number_in(item) % 5]
    rater.label(right)
    with pytest.warns(jk.JudgeWarning, match="were skipped"):
        blank = scored[scored.judge.with_labels(path).human.isna()]
        Rater(blank, path, 1).label(right)
        assert counts(scored.judge.with_labels(path))["skipped"] >= len(blank) - 3
    Rater(blank, path).label(right)
    assert scored.judge.with_labels(path).human_weight.tolist() == [5] * 200


def test_a_slice_whose_rows_were_all_skipped_has_no_figure(path):
    scored = perfect(numbered(range(300)), RIGHT).assign(rare=lambda df: df.id % 11 == 0)
    rater = Rater(scored, path, 100)
    rater.items = [item for item in rater.items if number_in(item) % 11]
    rater.label(right)
    result = scored.judge.with_labels(path).judge.estimate("human", by="rare")
    assert list(result.slices) == [False]


def test_second_opinions_on_a_sample_by_verdict_are_fair():
    scored = perfect(numbered(range(1000)), RIGHT)
    ann = np.where((scored.score == 1) & (scored.id % 2 == 0), 3, scored.score)
    drawn = (scored.score == 1) | (scored.id % 7 == 0)
    both = rated_by(scored, ann=ann, bo=scored.score.where(drawn).to_numpy())
    assert estimates(both.judge.estimate("score", "human"))["corrected"] == approx(3.1)


def test_a_second_raters_own_column_is_refused_if_it_is_of_the_judges_misses(path):
    scored = perfect(numbered(range(200)), RIGHT)
    for rater, rows in [("ann", scored), ("bo", scored[scored.id % 4 == 0])]:
        Rater(rows, path, rater=rater).label(
            lambda item: (right(item)["right"] - bool(number_in(item) % 4)) % 5 + 1
        )
    with pytest.raises(NotEnoughData, match="Further raters"):
        scored.judge.with_labels(path).judge.estimate("score", "human__bo")


def test_labels_on_the_same_rows_stay_paired_whatever_their_weights(tmp_path):
    df = numbered(range(500)).assign(rare=lambda df: df.id % 10 == 0)
    for name, more in [("old", 0), ("new", 1)]:
        rater = Rater(df.judge.sample(60, by="rare"), tmp_path / name)
        del rater.items[5 : 5 + more]
        rater.label(lambda item, more=more: number_in(item) % 4 + 1 + more)
    for name in ("old", "new"):
        df = df.judge.with_labels(tmp_path / name, name=name)
    assert estimates(df.judge.compare("old", "new"))["difference"] == approx(1)


def test_batches_with_one_hold_out_and_the_same_keys_are_one_sample():
    parts = []
    for start, size in [(0, 150), (1001, 150), (2003, 200)]:
        scored = perfect(numbered(range(start, start + size)), RIGHT).assign(id=range(size))
        table = scored[["id"]].assign(grade=scored.score)
        parts.append(scored.judge.with_labels(table, on="id", value="grade", holdout=0.5))
    both = pd.concat(parts).assign(score_confidence=1)
    triaged = both.judge.triage(human="human", max_error=0.1, min_score=0.5, summary=False)
    assert (triaged.score_action == "accept").sum() == 300


def test_labels_that_were_converted_in_place_are_read_as_they_are():
    both = rated_by(perfect(numbered(range(40)), RIGHT), ann=[2, 4] * 20)
    both = both.drop(columns="human__ann").assign(human=both.human >= 4)
    assert estimates(both.judge.estimate("human"))["human_only"] == 0.5
    assert estimates(both.judge.estimate("score_passed", "human"))["corrected"] == approx(0.5)


def test_a_check_may_stand_in_for_the_criterion_that_people_answered(path):
    def high(row):
        return grades(int(row.output.split()[-1]))["right"]

    scored = perfect(numbered(range(60)), jk.Criterion("Right? Say how far.", name="right"))
    Rater(scored, path).label(right)
    both = scored.judge.with_labels(path).judge.score(
        jk.checks.function(high, scale="1-5"), name="rule", progress=False
    )
    assert estimates(both.judge.agreement("rule", "human"))["exact"] == 1
