import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import judgekit as jk
from tests.labels.test_join import through_csv
from tests.support.people import Rater, counts, frame, judged, number_in


def skewed(size=1000):
    """One row in ten fails."""
    return frame(size).assign(passed=lambda df: df.index % 10 > 0)


def weighted_mean(both, column="human"):
    drawn = both[both["human_sampling"] == "random"]
    return np.average(drawn[column].astype(float), weights=drawn["human_weight"].astype(float))


def test_a_sample_ignores_the_order_of_the_frame_and_is_the_one_that_label_shows(path):
    drawn = frame(200).judge.sample(20)
    assert drawn["sample_weight"].tolist() == [10] * 20
    assert drawn.index.tolist() == frame(200).iloc[::-1].judge.sample(20).index.tolist()
    assert drawn.index.tolist() == [number_in(item) for item in Rater(frame(200), path, 20).items]


def test_every_row_has_the_same_chance():
    drawn = np.concatenate([frame(20).judge.sample(5, seed=seed).index for seed in range(300)])
    assert chisquare(np.bincount(drawn, minlength=20)).pvalue > 0.01


def test_strata_get_equal_shares_as_far_as_their_rows_go():
    df = frame(100).assign(kind=["a"] * 80 + ["b"] * 17 + [None] * 3)
    drawn = df.judge.sample(23, by="kind").fillna({"kind": "none"}).groupby("kind")["sample_weight"]
    assert drawn.size().to_dict() == {"a": 10, "b": 10, "none": 3}
    assert drawn.first().to_dict() == {"a": 8, "b": 1.7, "none": 1}
    assert df.judge.sample(20, by=["kind", "truth"])["sample_weight"].sum() == pytest.approx(100)


def test_a_sample_of_a_sample_multiplies_the_weights():
    assert set(frame(100).judge.sample(50).judge.sample(10)["sample_weight"]) == {10}


def test_small_and_odd_frames():
    assert frame(3).judge.sample(10)["sample_weight"].tolist() == [1, 1, 1]
    assert frame(0).judge.sample(10, by="truth").empty
    numbers = pd.DataFrame({0: [1] * 10}, index=[0] * 10)
    assert numbers.judge.sample(5)["sample_weight"].tolist() == [2] * 5


@pytest.mark.parametrize(
    ("n", "by", "message"),
    [
        (0, None, "1 or more"),
        (0.5, None, "1 or more"),
        (5, "input", "makes 40 groups"),
        (5, "Truth", "Did you mean 'truth'"),
    ],
)
def test_bad_arguments(n, by, message):
    with pytest.raises(ValueError, match=message):
        frame().judge.sample(n, by)


def test_stopping_early_leaves_a_smaller_random_sample(path):
    Rater(frame(100), path, 50).label(stop=20)
    both = frame(100).judge.with_labels(path)
    assert counts(both) == {"eligible": 80, "random": 20}
    assert set(both["human_weight"].dropna()) == {5}
    Rater(frame(100), path, 80).label()
    assert set(frame(100).judge.with_labels(path)["human_weight"].dropna()) == {1.25}


@pytest.mark.parametrize("trip", [lambda df: df, through_csv])
def test_a_stratified_sample_carries_its_weights_to_the_whole_frame(path, trip):
    drawn = trip(skewed().judge.sample(40, by="passed"))
    Rater(drawn, path).label(stop=20)
    both = judged(skewed()).iloc[::-1].judge.with_labels(path)
    assert counts(both) == {"eligible": 980, "random": 20}
    totals = both.groupby("passed")["human_weight"].sum().to_dict()
    assert totals == pytest.approx({False: 100, True: 900})
    assert drawn.judge.with_labels(path)["human_weight"].sum() == pytest.approx(1000)


def test_an_item_s_place_says_nothing_of_its_stratum(path):
    drawn = skewed().judge.sample(200, by="passed")
    shown = np.array([number_in(item) % 10 > 0 for item in Rater(drawn, path).items])
    assert shown.tolist() == drawn["passed"].tolist()
    assert shown[:100].mean() == pytest.approx(0.5, abs=0.12)
    assert (shown[1:] == shown[:-1]).mean() == pytest.approx(0.5, abs=0.12)


def test_a_stratum_with_no_label_is_not_spoken_for(path):
    Rater(skewed().judge.sample(40, by="passed"), path).label(stop=1)
    with pytest.warns(jk.JudgeWarning, match="label some from each group"):
        assert counts(skewed().judge.with_labels(path))["outside"] == 980


def test_labels_on_a_filtered_frame_do_not_pass_for_the_whole(path):
    Rater(frame(100).query("truth < 3"), path, 10).label()
    Rater(frame(100), path)  # opening the whole frame gives no row a chance
    both = frame(100).judge.with_labels(path)
    assert counts(both) == {"outside": 60, "eligible": 30, "random": 10}
    assert (both["human_sampling"] == "outside").tolist() == (both["truth"] >= 3).tolist()


def test_nor_does_a_sample_of_a_filtered_frame(path):
    Rater(frame(100).query("truth < 3").judge.sample(10), path).label()
    with pytest.warns(jk.JudgeWarning, match="a sample of 40 rows"):
        assert counts(frame(100).judge.with_labels(path)) == {"outside": 90, "random": 10}


def test_nor_does_a_filtered_sample(path):
    kept = frame(100).judge.sample(50).query("truth < 3")
    Rater(kept, path).label()
    assert counts(frame(100).judge.with_labels(path))["outside"] == 100 - len(kept)


def test_new_rows_had_no_chance_and_a_filter_keeps_the_weights(path):
    Rater(frame(100), path, 20).label()
    assert counts(frame(130).judge.with_labels(path))["outside"] == 30
    with pytest.warns(jk.JudgeWarning, match="match no row"):
        part = frame(50).judge.with_labels(path)
    assert set(part["human_weight"].dropna()) == {5} and "outside" not in counts(part)


def test_labels_with_the_verdict_shown_are_not_random(path):
    rater = Rater(judged(frame()), path, 10, blind=False).label()
    assert rater.items[0]["verdict"]["value"] == str(frame()["truth"][number_in(rater.items[0])])
    both = frame().judge.with_labels(path)
    assert both["human"].count() == 10 and counts(both) == {"outside": 40}


def triaged():
    scored = judged(frame(200)).assign(score_confidence=0.9, score_status="ok")
    return scored.assign(score_norm=(scored["score"] - 1) / 4).judge.triage("score", audit=0.25)


def test_a_triage_queue_is_hand_picked(path):
    df = triaged()
    queue = df[(df["score_action"] != "accept") | df["score_audit"]]
    assert Rater(queue, path, 30).label().task["picked"]
    both = df.judge.with_labels(path)
    assert both["human"].count() == 30 and counts(both) == {"outside": 200}
    assert not Rater(df, path, 20).label().task["picked"]
    both = df.judge.with_labels(path)
    assert set(counts(both)) == {"random", "picked", "eligible"}
    assert both["human_weight"].sum() == pytest.approx(200)


def test_a_triage_audit_is_a_sample_of_the_accepted_rows(path):
    df = triaged()
    Rater(df[df["score_audit"]], path).label()
    accepted = df[df["score_action"] == "accept"].judge.with_labels(path)
    assert counts(accepted) == {"eligible": 60, "random": 20}
    assert set(accepted["human_weight"].dropna()) == {4}


def test_identical_rows_are_shown_once_and_count_as_drawn(path):
    df = pd.concat([frame(100)] * 3)
    rater = Rater(df, path, 20).label()
    assert len({item["row"] for item in rater.items}) == 20
    both = df.judge.with_labels(path)
    assert both["human"].count() == 60
    assert 20 <= counts(both)["random"] < 30
    assert both["human_weight"].sum() == pytest.approx(300)
    Rater(df, path).label()
    assert counts(df.judge.with_labels(path)) == {"random": 300}


def test_labels_on_distinct_rows_stand_for_their_copies(path):
    df = pd.concat([frame(10), *[frame(1)] * 10])
    Rater(df.drop_duplicates(), path).label()
    assert weighted_mean(df.judge.with_labels(path)) == df["truth"].mean()


def test_a_second_rater_on_the_labelled_rows_changes_no_weight(path):
    Rater(frame(200), path, 40).label()
    before = frame(200).judge.with_labels(path)
    Rater(before[before["human"] < 3], path, rater="bo").label()
    assert frame(200).judge.with_labels(path)["human_weight"].equals(before["human_weight"])


@pytest.mark.parametrize("sampled", [False, True])
def test_a_next_round_on_the_unlabelled_rows_extends_the_sample(path, sampled):
    Rater(frame(200), path, 40).label()
    rest = frame(200)[frame(200).judge.with_labels(path)["human"].isna()]
    Rater(rest.judge.sample(40) if sampled else rest, path, 40).label()
    both = frame(200).judge.with_labels(path)
    assert counts(both) == {"eligible": 120, "random": 80}
    assert both["human_weight"].nunique() == 1


def test_a_round_on_some_of_the_unlabelled_rows_is_hand_picked(path):
    Rater(frame(200), path, 40).label()
    both = frame(200).judge.with_labels(path)
    Rater(both[both["human"].isna() & (both["truth"] < 3)], path, 20).label()
    assert counts(frame(200).judge.with_labels(path)) == {
        "eligible": 140,
        "random": 40,
        "picked": 20,
    }


def test_many_skips_are_pointed_out(path):
    rater = Rater(frame(), path)
    for index in range(0, 20, 2):
        rater.say(index, 3)
    with pytest.warns(jk.JudgeWarning, match="9 of the first 19 rows drawn were skipped"):
        frame().judge.with_labels(path)


DESIGNS = {
    "stratified": lambda df: [(df.judge.sample(40, by=df.columns[-1]), 30)],
    "low scores, then all": lambda df: [(df[df["low"]], 30), (df, 30)],
    "all, then low scores": lambda df: [(df, 30), (df[df["low"]], 30)],
    "all, then stratified": lambda df: [(df, 20), (df.judge.sample(40, by="low", seed=1), 40)],
    "a frame that grew": lambda df: [(df[df["truth"] < 4], 30), (df, 30)],
}


@pytest.mark.parametrize("design", DESIGNS)
def test_weighted_labels_are_unbiased(tmp_path, design):
    errors = []
    for run in range(40):
        df = frame(200).assign(low=lambda df: df["truth"] == 1)
        df["input"] += f" of run {run}"
        for rows, n in DESIGNS[design](df):
            Rater(rows, tmp_path / f"{run}.jsonl", n).label()
        errors.append(weighted_mean(df.judge.with_labels(tmp_path / f"{run}.jsonl")) - 3)
    # Unweighted, every design is off by 0.3 or more.
    assert abs(np.mean(errors)) < 0.1


def test_estimate_uses_the_weights_and_refuses_a_filtered_draw(path, tmp_path):
    df = judged(frame(1000)).assign(low=lambda df: df["truth"] == 1)
    Rater(df.judge.sample(200, by="low"), path).label()
    figures = df.judge.with_labels(path).judge.estimate("score", "human").to_frame()
    assert figures.loc["human_only", "estimate"] == pytest.approx(3, abs=0.2)  # unweighted, 2.25
    Rater(df[df["low"]], tmp_path / "low.jsonl", 50).label()
    with pytest.raises(ValueError, match="800"):
        df.judge.with_labels(tmp_path / "low.jsonl").judge.estimate("score", "human")


def with_blanks():
    """Half of the rows that pass have no output, and so no score."""
    df = judged(skewed())
    blank = df["passed"] & (df.index < 500)
    return df.assign(output=df["output"].mask(blank), score=df["score"].mask(blank))


@pytest.mark.parametrize(
    "rows",
    [
        lambda df: df,
        lambda df: df.dropna(),
        lambda df: df.dropna().judge.sample(60),
        lambda df: df.judge.sample(72, by="score"),
    ],
)
def test_rows_with_no_output_are_neither_skipped_nor_outside(path, rows):
    Rater(rows(with_blanks()), path, 60).label()
    both = with_blanks().judge.with_labels(path)
    assert counts(both) == {"eligible": 940, "random": 60}
    assert both["human_weight"].sum() == pytest.approx(550)


def test_rows_with_no_output_add_no_weight_to_their_stratum(path):
    Rater(with_blanks().judge.sample(200, by="passed"), path).label()
    totals = with_blanks().judge.with_labels(path).groupby("passed")["human_weight"].sum()
    assert totals[False] == pytest.approx(100)
    assert totals[True] == pytest.approx(450, rel=0.2)


@pytest.mark.parametrize("recorded", [True, False])
def test_a_draw_from_a_sample_by_strata_does_not_follow_its_lots(path, recorded):
    half_fail = skewed(4000).judge.sample(800, by="passed")
    if not recorded:
        half_fail = half_fail.drop(columns=["sample_weight", "sample_source"])
    labelled = [number_in(item) for item in Rater(half_fail, path, 150).items]
    for drawn in (half_fail.judge.sample(150), half_fail.loc[labelled]):
        assert 0.37 < drawn.passed.mean() < 0.63


def test_a_draw_from_the_rest_of_a_sample_by_strata_reaches_every_stratum():
    df = skewed(4000)
    rest = df.drop(df.judge.sample(100, by="passed").index)
    assert 0.03 < 1 - rest.judge.sample(200).passed.mean() < 0.16


def test_labels_analysed_by_themselves_go_by_their_draw(path):
    df = judged(skewed()).assign(system=lambda df: df.index // 500)
    Rater(df.judge.sample(100, by="passed"), path).label(lambda item: 1 + 4 * passes(item))
    Rater(df[~df.passed], path, rater="bo", blind=False).label(lambda item: 1)
    both = df.judge.with_labels(path)
    for rows in (both, both.dropna(subset="human"), through_csv(both)):
        result = rows.judge.estimate("human", scale="1-5")
        assert (result.n, result.table.estimate.iloc[0]) == (100, pytest.approx(4.6))
        assert result.sentence.startswith("The labels alone put the mean at 4.60")
        assert "Left out: 50 labels from outside the blind random draw." in result.notes
    assert both.judge.ranking("human", system="system").table.estimate.min() > 4.2


def passes(item):
    return number_in(item) % 10 > 0


@pytest.mark.parametrize("more", [None, 30])
def test_the_rest_of_a_sample_is_the_next_part_of_it(path, more):
    drawn = skewed().judge.sample(120, by="passed")
    Rater(drawn, path, 40).label()
    Rater(drawn[drawn.judge.with_labels(path).human.isna()], path, more).label()
    both = skewed().judge.with_labels(path)
    assert counts(both)["random"] == 40 + (more or 80)
    assert both.human_weight.groupby(both.passed).sum().tolist() == pytest.approx([100, 900])


def audited():
    df = judged(skewed()).assign(score=5, score_confidence=1).judge.triage(audit=0.3, summary=False)
    return df, df[df.score_audit]


def test_the_rest_of_an_audit_is_the_next_part_of_it(path):
    df, audit = audited()
    Rater(audit, path, 60).label()
    Rater(audit[audit.judge.with_labels(path).human.isna()], path, 40).label()
    assert df.judge.with_labels(path).human_weight.dropna().tolist() == [10] * 100


@pytest.mark.parametrize("size", [40, 300])
def test_a_sample_of_an_audit_stands_for_the_accepted_rows(path, size):
    df, audit = audited()
    Rater(audit.judge.sample(size, by="passed"), path).label()
    both = df.judge.with_labels(path)
    assert counts(both) == {"eligible": 1000 - size, "random": size}
    totals = both.human_weight.groupby(both.passed).sum()
    assert totals.tolist() == pytest.approx((audit.groupby("passed").size() / 0.3).tolist())


def unlabelled(df, path):
    return df[df.judge.with_labels(path).human.isna()]


LATER_FRAMES = {
    "fails": lambda df, path: df[~df.passed],
    "passes": lambda df, path: df[df.passed],
    "strata": lambda df, path: df.judge.sample(60, by="passed", seed=1),
    "rest": unlabelled,
    "sample of the rest": lambda df, path: unlabelled(df, path).judge.sample(50),
    "strata of the rest": lambda df, path: unlabelled(df, path).judge.sample(30, by="passed"),
}


@pytest.mark.parametrize(
    "rounds",
    [
        ["fails", "rest"],
        ["fails", "passes", "sample of the rest"],
        ["passes", "strata", "strata of the rest"],
        ["fails", "strata of the rest"],
    ],
)
def test_rounds_on_different_parts_leave_each_part_its_true_size(path, rounds):
    df = skewed(500)
    for name in rounds:
        Rater(LATER_FRAMES[name](df, path), path, 30).label()
    both = df.judge.with_labels(path)
    assert both.human_weight.groupby(both.passed).sum().tolist() == pytest.approx([50, 450])


@pytest.mark.parametrize("last", [lambda df, path: df, LATER_FRAMES["sample of the rest"]])
def test_labels_from_a_filter_on_the_rest_never_pass_for_random(tmp_path, last):
    shares = []
    for run in range(8):
        df, path = skewed(300).assign(input=f"run {run}"), tmp_path / str(run)
        Rater(df, path, 30).label()
        Rater(unlabelled(df, path).query("not passed"), path).label()
        Rater(last(df, path), path, 60).label()
        both = df.judge.with_labels(path)
        shares.append(both.human_weight[~both.passed].sum() / both.human_weight.sum())
    assert np.mean(shares) == pytest.approx(0.1, abs=0.04)
