"""Figures that the data sets' authors published, and ones worked out with other libraries."""

from functools import cache

import pytest
from pytest import approx

import judgekit as jk
from tests.support.rated_frames import estimates

pytestmark = pytest.mark.usefixtures("mirror")
load = cache(lambda name: jk.datasets.load(name))
CRITERIA = ["relevance", "coherence", "empathy", "surprise", "engagement", "complexity"]


@pytest.mark.parametrize(
    ("subset", "judge", "accuracy", "same", "kappa", "first", "longer"),
    [
        ("Natural", "gpt4", 95.5, 95, 0.8977, 101 / 200, 115 / 198),
        ("Natural", "chatgpt", 81.5, 71, 0.4287, 121 / 200, 118 / 198),
        ("Natural", "llama2", 80.5, 79, 0.5732, 103 / 200, 137 / 198),
        ("Natural", "palm2", 83.0, 78, 0.5787, 108 / 196, 116 / 194),
        ("Natural", "falcon", 74.0, 52, 0.2134, 148 / 200, 113 / 198),
        ("GPTOut", "gpt4", 77.66, 44, 0.8686, 48 / 94, 37 / 94),
        ("GPTOut", "chatgpt", 41.49, 28, 0.2804, 64 / 94, 49 / 94),
        ("GPTOut", "falcon", 54.26, 14, -0.0292, 76 / 94, 45 / 94),
        ("MT-Bench", "gpt4", 81.0, 174, 0.7401, 204 / 400, 278 / 390),
        ("MT-Bench", "chatgpt", 71.25, 115, 0.2694, 281 / 400, 261 / 390),
        # One more verdict is readable, but its other order is not.
        ("MT-Bench", "palm2", 70.25, 140, 0.4788, 230 / 384, 251 / 374),
    ],
)
def test_llmbar(subset, judge, accuracy, same, kappa, first, longer):
    df = load("llmbar").query("subset == @subset")
    each = [df.judge.agreement(f"{judge}_{order}", "human") for order in ("ab", "ba")]
    right = sum(estimates(result)["exact"] * result.n for result in each)
    assert 50 * right / len(df) == approx(accuracy, abs=0.005)  # the paper counts a failure wrong
    position = df.judge.position_bias(judge)
    assert list(estimates(position)) == approx([same / position.n, first])
    assert estimates(df.judge.agreement(f"{judge}_ab", f"{judge}_ba"))["kappa"] == approx(
        kappa, abs=5e-5
    )
    assert estimates(df.judge.verbosity_bias(judge))["judge"] == approx(longer)


def test_llmbar_people_prefer_longer_answers_too():
    found = estimates(load("llmbar").judge.verbosity_bias("gpt4", "human", by="subset"))
    assert list(found.xs("human", level=1)) == approx([21 / 47, 136 / 195, 56 / 99])


def test_pandalm():
    df = load("pandalm")
    for one, other, kappa in [(1, 2, 0.8520), (1, 3, 0.8789), (2, 3, 0.8617)]:
        result = df.judge.agreement(f"human__rater{one}", f"human__rater{other}")
        assert estimates(result)["kappa"] == approx(kappa, abs=5e-5)
    gpt = df.judge.agreement("gpt35", [f"human__rater{i}" for i in (1, 2, 3)])
    assert list(estimates(gpt)[["exact", "kappa"]]) == approx([697 / 974, 0.4929], abs=5e-5)
    assert gpt.n_missing == 25
    df = df.assign(tied=df.gpt35.fillna("tie"))  # the paper reads a failure as a tie
    for judge, figures in {"tied": [0.7107, 0.5755], "pandalm": [0.6677, 0.5743]}.items():
        assert list(estimates(df.judge.agreement(judge))[["exact", "macro_f1"]]) == approx(
            figures, abs=5e-5
        )


@pytest.mark.parametrize(
    ("judge", "taus"),
    [
        ("beluga", [0.2064, 0.2559, 0.2744, 0.1661, 0.2569, 0.3183]),
        ("chatgpt", [0.1525, 0.2170, 0.2009, 0.0475, 0.1886, 0.2685]),
    ],
)
def test_hanna_correlations(judge, taus):
    df = load("hanna").query("system != 'Human'")
    df = df.assign(chatgpt__empathy=df.chatgpt_empathy_raw)  # the paper keeps ratings under 1
    for name, tau in zip(CRITERIA, taus, strict=True):
        result = df[[f"{judge}__{name}", f"human__{name}"]].judge.agreement(
            f"{judge}__{name}", f"human__{name}"
        )
        assert (estimates(result)["kendall"], result.n) == (approx(tau, abs=5e-5), 960)


def test_hanna_raters():
    results = [
        load("hanna").judge.agreement(f"chatgpt__{name}", f"human__{name}") for name in CRITERIA
    ]
    alphas = [result.ceiling.estimate["alpha"] for result in results]
    assert alphas == approx([0.1375, -0.0547, 0.1159, 0.0512, 0.1801, 0.2779], abs=5e-5)
    assert list(estimates(results[1])[["kendall", "spearman"]]) == approx(
        [0.3765, 0.4475], abs=5e-5
    )


@pytest.mark.parametrize(
    ("judge", "figures"),
    [
        ("gpt35", [0.177301, 0.086675]),
        ("gpt35_likeliest", [0.140091, 0.086990]),
        ("gpt35_sampled", [0.087664, 0.038656]),
    ],
)
def test_llm_rubric(judge, figures):
    result = load("llm_rubric").judge.agreement(judge, "human", scale="1-4")
    assert list(estimates(result)[["pearson", "spearman"]]) == approx(figures, abs=1e-6)
    assert result.ceiling is None  # `human__q1` and the rest are questions, not people
