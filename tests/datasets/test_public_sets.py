"""The papers' figures come out of the frames, by SciPy and scikit-learn alone."""

from math import comb

import krippendorff
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import cohen_kappa_score, f1_score

import judgekit as jk
from judgekit.cells import cell_text, transcript

pytestmark = pytest.mark.usefixtures("mirror")
PUBLIC = ["llmbar", "pandalm", "hanna", "llm_rubric", "tau_bench", "tofueval"]
CRITERIA = ["relevance", "coherence", "empathy", "surprise", "engagement", "complexity"]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_set_is_as_listed_and_shows_a_judge_no_reference(name):
    df = jk.datasets.load(name)
    assert df.index.equals(pd.RangeIndex(jk.datasets.list().loc[name, "rows"]))
    assert not {"expected", "context", "info", "ref"} & set(df.columns)
    assert df.filter(regex="^(input|output)").notna().all(axis=None)


@pytest.mark.parametrize(
    ("subset", "judge", "accuracy", "same", "kappa", "first", "longer"),
    [
        ("Natural", "gpt4", 95.5, 95, 0.8977, (101, 200), (115, 198)),
        ("Natural", "chatgpt", 81.5, 71, 0.4287, (121, 200), (118, 198)),
        ("Natural", "llama2", 80.5, 79, 0.5732, (103, 200), (137, 198)),
        ("Natural", "palm2", 83.0, 78, 0.5787, (108, 196), (116, 194)),
        ("Natural", "falcon", 74.0, 52, 0.2134, (148, 200), (113, 198)),
        ("GPTOut", "gpt4", 77.66, 44, 0.8686, (48, 94), (37, 94)),
        ("GPTOut", "chatgpt", 41.49, 28, 0.2804, (64, 94), (49, 94)),
        ("GPTOut", "falcon", 54.26, 14, -0.0292, (76, 94), (45, 94)),
        ("MT-Bench", "gpt4", 81.0, 174, 0.7401, (204, 400), (278, 390)),
        ("MT-Bench", "chatgpt", 71.25, 115, 0.2694, (281, 400), (261, 390)),
        ("MT-Bench", "palm2", 70.25, 140, 0.4788, (231, 385), (251, 375)),
    ],
)
def test_llmbar(subset, judge, accuracy, same, kappa, first, longer):
    df = jk.datasets.load("llmbar").query("subset == @subset")
    ab, ba = df[f"{judge}_ab"], df[f"{judge}_ba"]
    right = (ab == df["human"]).sum() + (ba == df["human"]).sum()
    assert 50 * right / len(df) == approx(accuracy, abs=0.005)

    both = ab.notna() & ba.notna()
    assert (ab == ba).sum() == df[judge].isin(["a", "b"]).sum() == same
    assert df[judge].notna().equals(both)
    assert df[f"{judge}_status"].tolist() == np.where(both, "ok", "unreadable").tolist()
    assert cohen_kappa_score(list(ab[both]), list(ba[both])) == approx(kappa, abs=5e-5)
    assert ((ab == "a").sum() + (ba == "b").sum(), ab.count() + ba.count()) == first

    longest = np.sign(df["output_b"].str.len() - df["output_a"].str.len()).map({-1: "a", 1: "b"})
    chose = pd.concat([order.eq(longest)[longest.notna()] for order in (ab, ba)])
    assert (chose.sum(), chose.count()) == longer


def test_llmbar_marks_the_pairs_that_falcon_never_saw():
    df = jk.datasets.load("llmbar")
    assert df["id"].is_unique
    assert (df["falcon_status"] == "missing").tolist() == (df["subset"] == "MT-Bench").tolist()
    assert df["falcon"].isna().sum() == 200


def test_pandalm():
    df = jk.datasets.load("pandalm")
    votes = df.filter(like="human__")
    kappas = [
        cohen_kappa_score(list(votes.iloc[:, i]), list(votes.iloc[:, j]))
        for i, j in [(0, 1), (0, 2), (1, 2)]
    ]
    assert kappas == approx([0.8520, 0.8789, 0.8617], abs=5e-5)
    assert (votes.eq(df["human"], axis=0).sum(axis=1) >= 2).all()

    human, as_published = list(df["human"]), list(df["gpt35"].fillna("tie"))
    assert ((df["gpt35"] == df["human"]).sum(), df["gpt35"].count()) == (697, 974)
    assert (df["gpt35_status"] == "unreadable").sum() == 25
    assert f1_score(human, as_published, average="macro") == approx(0.5755, abs=5e-5)
    assert (df["pandalm"] == df["human"]).sum() == 667
    assert f1_score(human, list(df["pandalm"]), average="macro") == approx(0.5743, abs=5e-5)

    duels = df.query("system_a == 'bloom-7b' and system_b == 'llama-7b'")
    assert duels["human"].value_counts().to_dict() == {"b": 72, "a": 28, "tie": 11}
    assert df["prompt_id"].nunique() == df["input"].nunique() == 170
    assert (df[["output_a", "output_b"]] == "").sum().sum() == 54


def test_hanna():
    df = jk.datasets.load("hanna")
    machine = df[df["system"] != "Human"]

    def taus(judge):
        return [
            stats.kendalltau(machine[column].astype(float), machine[f"human__{c}"].astype(float))[0]
            for c in CRITERIA
            for column in [f"{judge}__{c}".replace("chatgpt__empathy", "chatgpt_empathy_raw")]
        ]

    assert taus("beluga") == approx([0.2064, 0.2559, 0.2744, 0.1661, 0.2569, 0.3183], abs=5e-5)
    assert taus("chatgpt") == approx([0.1525, 0.2170, 0.2009, 0.0475, 0.1886, 0.2685], abs=5e-5)
    alphas = [
        krippendorff.alpha(df.filter(like=f"human__{c}__").to_numpy(float).T) for c in CRITERIA
    ]
    assert alphas == approx([0.1375, -0.0547, 0.1159, 0.0512, 0.1801, 0.2779], abs=5e-5)
    assert np.allclose(df.filter(like="human__rater").mean(axis=1), df["human"], atol=1e-4)


def test_hanna_ratings_below_the_scale_are_failures():
    df = jk.datasets.load("hanna")
    assert df["mistral__coherence"].isna().sum() == 28
    assert df["mistral"].isna().equals(df.filter(like="mistral__").isna().any(axis=1))
    assert df.filter(regex="^(beluga|orca|mistral|llama|chatgpt)__").min().min() == 1


@pytest.mark.parametrize(
    ("judge", "figures"),
    [
        ("gpt35", [0.918676, 0.177301, 0.086675]),
        ("gpt35_likeliest", [1.201643, 0.140091, 0.086990]),
        ("gpt35_sampled", [1.173321, 0.087664, 0.038656]),
    ],
)
def test_llm_rubric(judge, figures):
    df = jk.datasets.load("llm_rubric")
    x, y = df[judge].to_numpy(float), df["human"].to_numpy(float)
    found = [np.sqrt(np.mean((x - y) ** 2)), stats.pearsonr(x, y)[0], stats.spearmanr(x, y)[0]]
    assert found == approx(figures, abs=1e-6)
    assert df.filter(like="human").min().min() == 1
    assert all(transcript(cell) for cell in df["output"])


def test_tau_bench():
    df = jk.datasets.load("tau_bench")
    wins = df.groupby("task_id")["reward"].sum()
    passes = [np.mean([comb(w, k) / comb(4, k) for w in wins]) for k in (1, 2, 3, 4)]
    assert passes == approx([0.42, 0.2733, 0.22, 0.2], abs=5e-5)
    assert stats.sem(wins / 4) == approx(0.0522, abs=5e-5)
    assert all(
        start in cell_text(run) for start, run in zip(df["input"], df["output"], strict=True)
    )


def test_nq301():
    df = jk.datasets.load("nq301")
    assert len(df) == jk.datasets.list().loc["nq301", "rows"]
    assert (df["question_id"].nunique(), df["human"].sum(), df["bem"].count()) == (301, 816, 1488)
    assert df["human__rater3"].count() == 223
    failed = df["gpt4_status"][df["gpt4"].isna()]
    assert failed.value_counts().to_dict() == {"unreadable": 10, "missing": 1}
    assert df.groupby("question_id")["expected"].first().map(len).gt(1).mean() == approx(
        0.46, abs=0.005
    )
    judged = df.dropna(subset="gpt4")
    assert (judged["gpt4"] == judged["human"]).mean() == approx(0.85, abs=0.005)
    assert cohen_kappa_score(list(judged["gpt4"]), list(judged["human"])) == approx(0.7, abs=0.005)
    assert df["expected"][0] == [
        "FedExField in Landover, Maryland",
        "the Washington metropolitan area",
    ]


def test_expertqa():
    df = jk.datasets.load("expertqa")
    assert len(df) == jk.datasets.list().loc["expertqa", "rows"]
    passes = df.groupby("support")["human"].agg(["size", "sum"]).T.to_dict("list")
    assert passes == {"Complete": [534, 534], "Incomplete": [160, 0], "Partial": [47, 0]}
    assert not df["context"].explode().str.match(r"\[\d+\] http").any()


def test_tofueval():
    df = jk.datasets.load("tofueval")
    assert (df["human"] == 0).tolist() == df["human_note"].notna().tolist()
    assert df["human_note"].count() == 354
    assert (df["error_type"] == "Extrinsic Information").sum() == 141
