"""Labels that are made in several rounds, on different parts of a frame, through the labeller."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import judgekit as jk
from benchmarks.coverage import coverage, holds
from tests.support.people import Rater, judged, number_in

ROWS, LABELS = 600, 30  # the labels of one round
RARE, PASS_RATES = 1 / 6, {"rare": 0.2, "common": 0.9}
TRUTH = RARE * PASS_RATES["rare"] + (1 - RARE) * PASS_RATES["common"]

# What a round is drawn from, given the frame with its labels so far and the last round's frame.
FRAMES = {
    "all": lambda df, last: df,
    "rare": lambda df, last: df[df.topic == "rare"],
    "common": lambda df, last: df[df.topic == "common"],
    "strata": lambda df, last: df.judge.sample(2 * LABELS, by="topic"),
    "audit": lambda df, last: df[df.score_audit],
    "strata of the audit": lambda df, last: df[df.score_audit].judge.sample(LABELS, by="topic"),
    "the rest": lambda df, last: df[df.human.isna()],
    "the rest of that": lambda df, last: last[df.human.isna()[last.index]],
    "strata of the rest": lambda df, last: df[df.human.isna()].judge.sample(LABELS, by="topic"),
}
PLANS = [
    ("strata", "all"),
    ("rare", "common"),
    ("rare", "the rest"),
    ("strata", "the rest"),
    ("strata", "the rest of that"),
    ("all", "strata of the rest"),
    ("common", "strata", "strata of the rest"),
    ("all", "audit", "the rest of that"),
    ("all", "strata of the audit"),
]


def triaged(rng):
    """A judge that finds 90% of the passes and 70% of the fails, and the true labels."""
    topic = np.where(rng.random(ROWS) < RARE, "rare", "common")
    passed = rng.random(ROWS) < pd.Series(topic).map(PASS_RATES).to_numpy()
    said = rng.random(ROWS) < np.where(passed, 0.9, 0.3)
    df = pd.DataFrame({"input": f"question {rng.integers(2**62)}", "truth": said.astype(int)})
    df = judged(df.assign(output=[f"answer {i}" for i in df.index], topic=topic), "binary")
    return df.assign(score_confidence=1).judge.triage(audit=0.3, summary=False), passed


def in_rounds(rng, plan):
    df, passed = triaged(rng)
    both = last = df
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder) / "labels.jsonl"
        for name in plan:
            last = FRAMES[name](both, last)
            Rater(last, path, LABELS).label(lambda item: int(passed[number_in(item)]))
            both = df.judge.with_labels(path)
    if plan[:2] == ("all", "audit") and both.human[both.score_action == "flag"].isna().all():
        return {}  # by rare chance no flagged row was drawn, and `estimate` then refuses
    figures = jk.estimate(both, "score", "human").to_frame()
    return {name: holds(*figures.loc[name][1:], TRUTH) for name in ("corrected", "human_only")}


CASES = [coverage(", then ".join(plan), partial(in_rounds, plan=plan), 400) for plan in PLANS]
