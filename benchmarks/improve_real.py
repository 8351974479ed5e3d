"""`align` and `failure_modes` on real text, with two writers.

    python -m benchmarks.improve_real {nq301,tofueval} {embedded,recorded} [--prompts FOLDER]

"recorded" replays improve_replies.json: a strong model's replies, by a hash of each prompt. The
model wrote them from the prompts alone. If a prompt has changed it has no reply, and is saved in
FOLDER to be answered. The labels, notes and error types are those of the data sets' own raters.
"""

import argparse
import hashlib
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import judgekit as jk

EMBEDDED = "local:HuggingFaceTB/SmolLM3-3B"
REPLIES = Path(__file__).with_name("improve_replies.json")


def recorded(folder: Path | None):
    replies = json.loads(REPLIES.read_text("utf-8"))["replies"]

    def strong_model(prompt: str) -> dict:
        key = hashlib.sha256(prompt.encode()).hexdigest()[:16]
        if key not in replies:
            if folder:
                (folder / f"{key}.txt").write_text(prompt, "utf-8")
            raise LookupError(f"No reply is recorded for prompt {key}.")
        return replies[key]

    return strong_model


def nq301(writer, options) -> None:
    # The embedded judge's own wording was chosen on the first 50 questions.
    df = jk.datasets.load("nq301").query(f"50 < question_id <= {50 + options.questions}")
    df = df[["question_id", "input", "expected", "output", "human"]]
    judging = {"scale": "binary", "progress": False}
    scored = df.judge.score("Is the answer correct?", model=EMBEDDED, **judging)
    result = scored.judge.align(writer=writer, cluster="question_id", progress=False)
    print(repr(result))
    before = int((result.rows.score_passed != result.rows.human.astype(bool)).sum())
    after = before - result.fixed + result.broken
    print(f"\nHeld-out errors: {before} before and {after} after, of {result.n} rows.")


def tofueval(model, options) -> None:
    df = jk.datasets.load("tofueval").dropna(subset=["human_note", "error_type"])
    df["error_type"] = df.error_type.str.partition(",")[0]  # a few notes have two
    df = df.sample(options.notes, random_state=0) if options.notes else df
    result = df[["human_note"]].judge.failure_modes("human_note", model=model, progress=False)
    print(repr(result))
    # A note in several modes goes to the rarest, which says the most.
    assigned = result.assignments.dropna().astype(bool)
    modes, df = assigned.iloc[:, ::-1].idxmax(axis=1), df.loc[assigned.index]
    words = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(df.human_note)
    count = modes.nunique()
    runs = [KMeans(count, n_init=10, random_state=seed).fit_predict(words) for seed in range(10)]
    types = df.error_type.to_numpy()
    figures = {
        "failure_modes": _against(types, modes.to_numpy()),
        "TF-IDF, k-means": pd.DataFrame([_against(types, run) for run in runs]).mean(),
        "one group": _against(types, np.zeros(len(df))),
    }
    print(f"\n{len(df)} notes, {len(set(types))} error types, {count} groups")
    print(pd.DataFrame(figures).T.round(2))
    print(pd.crosstab(modes, df.error_type).to_string())


def _against(types: np.ndarray, groups: np.ndarray) -> pd.Series:
    purity = pd.crosstab(groups, types).max(axis=1).sum() / len(types)
    information = adjusted_mutual_info_score(types, groups)
    return pd.Series(
        {"AMI": information, "ARI": adjusted_rand_score(types, groups), "purity": purity}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["nq301", "tofueval"])
    parser.add_argument("writer", choices=["embedded", "recorded"])
    parser.add_argument("--prompts", type=Path, help="where to save prompts that have no reply")
    parser.add_argument("--questions", type=int, default=40, help="of NQ301")
    parser.add_argument("--notes", type=int, help="a sample of TofuEval's, in place of all")
    options = parser.parse_args()
    writer = EMBEDDED if options.writer == "embedded" else recorded(options.prompts)
    {"nq301": nq301, "tofueval": tofueval}[options.data](writer, options)
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
