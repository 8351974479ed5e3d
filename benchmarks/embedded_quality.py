"""How often the embedded judge agrees with labels, beside judges that read nothing.

    python -m benchmarks.embedded_quality [short] [support] [other] [llmbar]

No prompt was tuned on any of these rows. Those of embedded_items.csv, and the sentences below, are
model-written and model-labelled. Replies are cached as usual, so a second run is quick.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest, spearmanr
from sklearn.metrics import roc_auc_score

import judgekit as jk
from judgekit.judges.local import DEFAULT

CORRECT = "Is the answer correct?"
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
    print(f"  {name:<34}{hits.mean():6.1%} ({low:.0%}-{high:.0%}) of {len(hits)}  {more}")


def pass_fail(name: str, scored: pd.DataFrame, truth: pd.Series) -> None:
    ok = scored.score_status == "ok"
    auc = roc_auc_score(truth[ok].astype(bool), scored.score[ok].astype(float))
    passed = scored.score_passed
    rates = f"TPR {passed[truth].mean():.2f}, TNR {1 - passed[~truth].mean():.2f}"
    show(name, passed == truth, f"AUC {auc:.2f}, {rates}, {(~ok).sum()} without a verdict")


def baselines(df: pd.DataFrame) -> None:
    truth, words = df.correct.to_numpy(bool), overlap(df)
    best = max(((words >= mark) == truth for mark in np.unique(words)), key=np.mean)
    show("word overlap, at its best mark", best, f"AUC {roc_auc_score(truth, words):.2f}")
    show("always the commoner label", truth == (truth.mean() >= 0.5))


def short(model: str) -> None:
    df = short_answers()
    pass_fail("judge", df.judge.score(CORRECT, model=model, progress=False), df.correct)
    baselines(df)


def support(model: str) -> None:
    wide = jk.datasets.load("support_answers")
    own = ["output", "kind", "rating", "correct"]
    second = wide.drop(columns=own).rename(columns={f"{name}_v2": name for name in own})
    df = pd.concat([wide, second], ignore_index=True)
    scored = df.judge.score(CORRECT, model=model, progress=False)
    pass_fail("judge", scored, df.correct)
    baselines(df)
    ok = scored[scored.score_status == "ok"]
    judge, words = (spearmanr(x, ok.rating.astype(float))[0] for x in (ok.score, overlap(ok)))
    print(f"  Spearman with the rating: judge {judge:.2f}, word overlap {words:.2f}")
    for kind, rows in scored.groupby("kind", observed=True):
        show(f"judge on {kind}", rows.score_passed == rows.correct)

    duel = wide.judge.pairwise("output", "output_v2", model=model, progress=False)
    show("pairs: judge, ties included", duel.winner == wide.preferred.astype(str))
    show("pairs: always a tie", wide.preferred == "tie")
    split = wide.correct != wide.correct_v2
    show("one answer right: judge picks it", (duel.winner == wide.preferred.astype(str))[split])
    closer = overlap(wide, "output_v2") > overlap(wide)
    show("one answer right: word overlap", (closer == wide.correct_v2)[split])


def other(model: str) -> None:
    """Criteria other than correctness, on rows that are half right and half wrong."""
    df = short_answers().iloc[np.r_[20:40, 70:90]].reset_index(drop=True)
    rude = pd.Series(np.arange(len(df)) % 2 == 0)
    endings = [(RUDE if is_rude else KIND)[i // 2 % 5] for i, is_rude in enumerate(rude)]
    toned = df.assign(output=df.output + " " + endings)
    for criterion, rows, truth in [
        ("Is the answer rude?", toned, rude),
        ("Does the answer contradict the reference?", df, ~df.correct),
        ("Does the answer cover the key points of the reference?", df, df.correct),
        (CORRECT, df.drop(columns="expected"), df.correct),
    ]:
        print(f"  {criterion}" + ("" if "expected" in rows else " (no reference)"))
        pass_fail("  judge", rows.judge.score(criterion, model=model, progress=False), truth)

    wide = jk.datasets.load("support_answers").head(60).drop(columns="output")
    topics = jk.Criterion("What is the topic?", categories=sorted(set(wide.topic)))
    sorted_ = wide.judge.score(
        topics, output="expected", expected=False, model=model, progress=False
    )
    show("topic: judge", sorted_.score.astype("string") == wide.topic.astype(str))
    show("topic: always the commonest", wide.topic == wide.topic.mode()[0])


def llmbar(model: str) -> None:
    df = jk.datasets.load("llmbar").query("subset == 'Natural'")
    duel = df.judge.pairwise("output_a", "output_b", model=model, progress=False)
    truth = df.human == "b"
    ok = duel.winner_status == "ok"
    print(f"  statuses: {duel.winner_status.value_counts()[lambda n: n > 0].to_dict()}")
    print(f"  ties, as the orders disagree: {(duel.winner == 'tie').sum()}")
    longer = df.output_b.str.len() > df.output_a.str.len()
    for name, rows in (("all rows", ok | True), ("rows with a verdict", ok)):
        print(f"  {name}")
        show("  judge wins in both orders", (duel.winner == df.human.astype(str))[rows])
        show("  judge, both orders averaged", ((duel.winner_support_b > 0.5) == truth)[rows])
        show("  the longer answer", (longer == truth)[rows])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (short, support, other, llmbar)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--model", default=DEFAULT)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        print(name, flush=True)
        parts[name](f"local:{arguments.model}")
