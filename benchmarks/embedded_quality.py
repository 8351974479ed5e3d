"""How often the embedded judges agree with labels, beside judges that read nothing.

    python -m benchmarks.embedded_quality [llmbar nq301 expertqa support retractions other]

Every call leaves out `model=`. No prompt was tuned on these rows. The labels of LLMBar, NQ301 and
ExpertQA are people's; the other rows are model-written and model-labelled. All parts take about 45
CPU minutes. Replies are cached as usual, so an interrupted run resumes and a second is quick.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest, spearmanr
from sklearn.metrics import roc_auc_score

import judgekit as jk

CORRECT = "Is the answer correct?"
TUNING_QUESTIONS = 50  # the first of NQ301, which are not reported
RUDE = [
    "What a dumb thing to ask.",
    "Do I have to spell everything out for you?",
    "Try using your eyes next time.",
    "Now quit bothering me.",
    "Even a child would know that.",
]
KIND = ["Glad to help.", "Thanks for asking!", "I hope that is useful.", "", "Have a good day."]


def short_answers() -> pd.DataFrame:
    items = pd.read_csv(Path(__file__).with_name("embedded_items.csv"), dtype=str)
    rows = items.melt(["input", "expected"], var_name="kind", value_name="output")
    return rows.assign(correct=rows.kind == "right")


def overlap(df: pd.DataFrame, column: str = "output") -> np.ndarray:
    """The F1 of an answer's words against the reference's."""

    def f1(*texts: str) -> float:
        one, other = (set(re.findall(r"\w+", text.lower())) for text in texts)
        return 2 * len(one & other) / (len(one) + len(other))

    return np.array(list(map(f1, df[column].fillna(""), df.expected)))


def show(name: str, hits: pd.Series | np.ndarray, more: str = "") -> None:
    """A row with no verdict is a miss."""
    hits = pd.array(hits, dtype="boolean").fillna(False)
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    print(f"  {name:<36}{hits.mean():6.1%} ({low:.0%}-{high:.0%}) of {len(hits)}  {more}")


def pass_fail(name: str, scored: pd.DataFrame, truth: pd.Series) -> None:
    ok, truth = scored.score.notna(), truth.astype(bool)
    auc = roc_auc_score(truth[ok], scored.score[ok].astype(float))
    passed = scored.score_passed
    rates = f"TPR {passed[truth].mean():.2f}, TNR {1 - passed[~truth].mean():.2f}"
    show(name, passed == truth, f"AUC {auc:.2f}, {rates}, {(~ok).sum()} without a verdict")


def llmbar() -> None:
    df = jk.datasets.load("llmbar").query("subset == 'Natural'")
    duel = df.judge.pairwise("output_a", "output_b", progress=False)
    truth = df.human == "b"
    failed, ties = (duel.winner_status != "ok").sum(), (duel.winner == "tie").sum()
    show("judge, both orders averaged", (duel.winner_support_b > 0.5) == truth, f"{failed} failed")
    show("judge, a win needing both orders", duel.winner == df.human.astype(str), f"{ties} ties")
    show("the longer answer", (df.output_b.str.len() > df.output_a.str.len()) == truth)


def nq301() -> None:
    df = jk.datasets.load("nq301").query(f"question_id > {TUNING_QUESTIONS}")
    scored = df.judge.score(CORRECT, scale="binary", progress=False)
    pass_fail("judge", scored, df.human)
    holds = [
        any(reference.casefold() in row.output.casefold() for reference in row.expected)
        for row in df.itertuples()
    ]
    show("a reference is in the answer", holds == df.human.astype(bool))
    show("GPT-4, as recorded", df.gpt4 == df.human)
    print(scored.judge.agreement("score", "human", cluster="question_id").to_frame().round(3))


def expertqa() -> None:
    """Half of the sample is supported, so that a constant verdict gets 50%."""
    claims = jk.datasets.load("expertqa")
    df = claims.groupby("human").sample(50, random_state=0)
    scored = df.judge.score(jk.rubrics.FAITHFULNESS, progress=False)
    pass_fail("judge", scored, df.human)
    show("always supported", df.human == 1)
    right = (scored.score_passed == df.human.astype(bool)).fillna(False).groupby(df.human).mean()
    shares = claims.human.value_counts(normalize=True)
    print(f"  weighted to all claims: judge {right @ shares:.0%}, always supported {shares[1]:.0%}")


def support() -> None:
    wide = jk.datasets.load("support_answers")
    own = ["output", "kind", "rating", "correct"]
    second = wide.drop(columns=own).rename(columns={f"{name}_v2": name for name in own})
    df = pd.concat([wide, second], ignore_index=True)
    scored = df.judge.score(CORRECT, progress=False)
    pass_fail("judge", scored, df.correct)
    truth, words = df.correct.to_numpy(bool), overlap(df)
    best = max(((words >= mark) == truth for mark in np.unique(words)), key=np.mean)
    show("word overlap, at its best mark", best)
    judge, words = (spearmanr(x, df.rating.astype(float))[0] for x in (scored.score, words))
    print(f"  Spearman with the rating: judge {judge:.2f}, word overlap {words:.2f}")
    for kind, rows in scored.groupby("kind", observed=True):
        show(f"judge on {kind}", rows.score_passed == rows.correct)

    duel = wide.judge.pairwise("output", "output_v2", progress=False)
    split = wide.correct != wide.correct_v2
    show("one answer right: judge picks it", (duel.winner == wide.preferred.astype(str))[split])
    closer = overlap(wide, "output_v2") > overlap(wide)
    show("one answer right: word overlap", (closer == wide.correct_v2)[split])


def retractions() -> None:
    """Long answers that start right, and then either take it back or only add to it."""
    items = pd.read_csv(Path(__file__).with_name("embedded_retractions.csv"))
    for ending, passes in (("retraction", False), ("addition", True)):
        rows = items.assign(output=items.start + " " + items[ending])
        show(
            f"judge on {ending}s", rows.judge.score(CORRECT, progress=False).score_passed == passes
        )


def other() -> None:
    """Other criteria, on rows that are half right and half wrong."""
    df = short_answers().iloc[np.r_[20:40, 70:90]].reset_index(drop=True)
    rude = pd.Series(np.arange(len(df)) % 2 == 0)
    endings = [(RUDE if is_rude else KIND)[i // 2 % 5] for i, is_rude in enumerate(rude)]
    bare = df.drop(columns="expected")
    for criterion, rows, truth in [
        ("Is the answer rude?", bare.assign(output=df.output + " " + endings), rude),
        (CORRECT, bare, df.correct),
        ("Does the answer contradict the reference?", df, ~df.correct),
        ("Does the answer leave out or change the point of the reference?", df, ~df.correct),
    ]:
        print(f"  {criterion}" + ("" if "expected" in rows else " (no reference)"))
        pass_fail("  judge", rows.judge.score(criterion, progress=False), truth)

    wide = jk.datasets.load("support_answers").head(60).drop(columns="output")
    topics = jk.Criterion("What is the topic?", categories=sorted(set(wide.topic)))
    sorted_ = wide.judge.score(topics, output="expected", expected=False, progress=False)
    show("topic: judge", sorted_.score.astype("string") == wide.topic.astype(str))
    show("topic: always the commonest", wide.topic == wide.topic.mode()[0])


if __name__ == "__main__":
    parts = {p.__name__: p for p in (llmbar, nq301, expertqa, support, retractions, other)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    for name in parser.parse_args().parts or parts:
        print(name, flush=True)
        parts[name]()
