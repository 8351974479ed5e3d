import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

from tests.support.rated_frames import estimates, rated, with_spec


def orders(**counts):
    """`a_b=3` is three rows won by a when it came first, and by b when that did."""
    rows = [key.split("_") for key, count in counts.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=["winner_ab", "winner_ba"])


def test_position_bias_by_hand():
    result = orders(a_a=30, b_b=30, a_b=20, a_tie=5, b_a=5, tie_tie=10).judge.position_bias()
    assert list(estimates(result)) == approx([0.7, (60 + 40 + 5) / (120 + 40 + 5 + 10)])
    assert result.p_value == approx(stats.binomtest(25, 30).pvalue)
    assert result.verdict == "favours first" and result.orders.loc["a", "b"] == 20
    assert orders(b_a=20).judge.position_bias().verdict == "favours second"


def test_a_noisy_judge_is_inconsistent_but_not_biased():
    result = orders(a_b=40, b_a=40, a_a=20).judge.position_bias()
    assert (estimates(result)["consistency"], result.verdict) == (0.2, "cannot tell")


def test_position_bias_needs_both_orders():
    df = orders(a_a=10)
    df.loc[:2, "winner_ba"] = None
    assert df.judge.position_bias().n_missing == 3
    with pytest.raises(ValueError, match="with_pairs"):
        pd.DataFrame({"winner": ["a"]}).judge.position_bias()


def test_with_pairs_follows_the_meaning_of_swapped_names():
    log = pd.DataFrame(
        {"x": ["A", " a", "Tie", "B", None], "y": ["A", "b", "tie", "tie", "B"]}, index=[7] * 5
    )
    before = log.copy()
    df = log.judge.with_pairs("x", "y", swapped_names="position")
    assert df.winner.tolist() == ["tie", "a", "tie", "tie", pd.NA]
    assert df.winner_ba.tolist() == ["b", "a", "tie", "tie", "a"]
    assert df.winner_consistent.tolist() == [False, True, True, False, pd.NA]
    assert df.winner_support_b.tolist() == [0.5, 0, 0.5, 0.75, pd.NA]
    assert df.winner_status.tolist() == ["ok"] * 4 + ["missing"]
    assert log.judge.with_pairs("x", "y", swapped_names="candidate").winner[:2].tolist() == [
        "a",
        "tie",
    ]
    pd.testing.assert_frame_equal(log, before)
    with pytest.raises(ValueError, match="name="):
        df.judge.with_pairs("x", "y", swapped_names="position")
    with pytest.raises(TypeError, match="swapped_names"):
        log.judge.with_pairs("x", "y")


def test_with_pairs_maps_another_tools_spellings_and_guesses_none():
    log = pd.DataFrame({"x": [1.0, 2.0, 0.0], "y": ["1", " 2", "Garbage"]})
    values = {1: "a", "2": "B", 0: "tie", "garbage": None}
    df = log.judge.with_pairs("x", "y", swapped_names="candidate", values=values)
    assert df.winner.tolist() == ["a", "b", pd.NA]
    with pytest.raises(ValueError, match="'x' has 1.0, 2.0, 0.0"):
        log.judge.with_pairs("x", "y", swapped_names="candidate")


def test_verbosity_matches_spearman_and_claims_nothing_without_people():
    df = rated()
    length = 20 * df.score + np.random.default_rng(0).integers(30, size=200)
    df = with_spec(df.assign(reply=["é" * k for k in length]), roles={"output": "reply"})
    result = df.judge.verbosity_bias("score", "human")
    judge, human = (stats.spearmanr(df[name], length)[0] for name in ("score", "human"))
    assert list(estimates(result)) == approx([judge, human, judge - human])
    assert result.verdict == "more than people"
    alone = df.assign(tokens=length).judge.verbosity_bias(text="tokens")
    assert (estimates(alone)["judge"], alone.verdict) == (approx(judge), "cannot tell")


def test_verbosity_of_pairs_leaves_out_equal_lengths_and_halves_ties():
    df = pd.DataFrame(
        {
            "winner": ["b", "a", "tie", "b", "a"],
            "human": ["a", "a", "b", "b", "a"],
            "x": ["s", "long", "s", "same", None],
            "y": ["long", "s", [{"role": "user", "content": "hi"}], "size", "s"],
        }
    )
    result = df.judge.verbosity_bias("winner", "human", ("x", "y"))
    assert list(estimates(result)) == approx([2.5 / 3, 2 / 3, 0.5 / 3]) and result.n_missing == 2
    with pytest.raises(ValueError, match="text="):
        df.judge.verbosity_bias()


def authored():
    df = rated(300).assign(author=["Mine ", "x", "y"] * 100, prompt=np.arange(300) // 3)
    return df.assign(score=(df.score + (df.author == "Mine ")).clip(1, 5))


def test_self_preference_matches_welch():
    df = authored()
    result = df.judge.self_preference("score", "human", author="author", own="mine")
    errors, own = df.score - df.human, df.author == "Mine "
    welch = stats.ttest_ind(errors[own], errors[~own], equal_var=False).confidence_interval()
    assert list(result.to_frame().loc["difference"])[1:] == approx(list(welch))
    assert result.verdict == "favours own"
    with pytest.raises(ValueError, match="'mnie'.*'x', 'y'"):
        df.judge.self_preference(author="author", own="mnie")


def test_self_preference_clusters_shared_prompts_as_statsmodels_does():
    df = with_spec(authored(), roles={"input": "prompt"})
    row = df.judge.self_preference(author="author", own="mine").to_frame().loc["difference"]
    model = sm.OLS(df.score - df.human, sm.add_constant((df.author == "Mine ") * 1.0))
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": df.prompt}, use_t=True)
    assert [row.low, row.high] == approx(list(fit.conf_int().iloc[1]), abs=1e-3)


def test_better_answers_are_not_favouritism():
    df = rated().assign(
        author=lambda d: np.where(d.human > 3, "mine", "x"), score=lambda d: d.human
    )
    assert df.judge.self_preference(author="author", own="mine").verdict == "cannot tell"


def test_self_preference_in_pairs_follows_the_family_to_either_side():
    df = pd.DataFrame(
        {
            "p": ["me", "x", "x"] * 20,
            "q": ["x", "me", "y"] * 20,
            "winner": ["a", "b", "a"] * 20,
            "human": "tie",
        }
    )
    result = df.judge.self_preference(author=("p", "q"), own="me")
    assert (list(estimates(result)), result.n, result.verdict) == ([1, 0.5, 0.5], 40, "favours own")
