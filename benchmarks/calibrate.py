"""What does `calibrate` gain on recorded judges, with 100 labels, on the other rows?

python -m benchmarks.calibrate

Quadratic kappa is scikit-learn's, on the nearest levels. It fails if HANNA's `chatgpt` stays under
0.20, or if any judge loses over 0.02 on average.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

import judgekit as jk

LABELS, SPLITS = 100, 20
HANNA = ["beluga", "orca", "mistral", "llama", "chatgpt"]
CRITERIA = ["relevance", "coherence", "empathy", "surprise", "engagement", "complexity"]


def kappas(score: pd.Series, human: pd.Series, scale: str) -> np.ndarray:
    """Held-out kappa of the raw judge and of the calibrated one, as means over the splits."""
    df = pd.DataFrame({"score": score, "human": human}).dropna().astype(float)
    found = []
    for seed in range(SPLITS):
        fitted = df.sample(LABELS, random_state=seed)
        rest = jk.calibrate(fitted, scale=scale).apply(df.drop(fitted.index)).astype(float)
        levels = np.floor(rest + 0.5).astype(int)
        options = {"weights": "quadratic", "labels": range(6)}
        found.append(
            [cohen_kappa_score(levels.human, levels[c], **options) for c in ("score", "calibrated")]
        )
    return np.mean(found, axis=0)


def settings() -> Iterator[tuple[str, list[tuple[pd.Series, pd.Series, str]]]]:
    hanna, rubric, nq = map(jk.datasets.load, ("hanna", "llm_rubric", "nq301"))
    models = hanna[hanna.system != "Human"].dropna(subset=HANNA)
    yield f"HANNA overall, {len(models)} stories: chatgpt", [(models.chatgpt, models.human, "1-5")]
    for judge in HANNA:
        pairs = [(hanna[f"{judge}__{c}"], hanna[f"human__{c}"], "1-5") for c in CRITERIA]
        yield f"HANNA, 6 criteria: {judge}", pairs
    ends = [
        end
        for end in ["", *(f"__q{i}" for i in range(1, 9))]
        if rubric[f"human{end}"].count() > 130
    ]
    yield (
        f"LLM-Rubric, {len(ends)} questions: gpt35",
        [(rubric[f"gpt35{e}"], rubric[f"human{e}"], "1-4") for e in ends],
    )
    for judge in ("gpt35_likeliest", "gpt35_sampled"):
        yield f"LLM-Rubric overall: {judge}", [(rubric[judge], rubric.human, "1-4")]
    yield "NQ301, pass or fail: bem", [(nq.bem, nq.human, "0-1")]


if __name__ == "__main__":
    results = []
    for name, columns in settings():
        raw, calibrated = np.mean([kappas(*each) for each in columns], axis=0)
        results.append(calibrated >= (raw - 0.02 if results else 0.20))
        print(
            f"{'ok' if results[-1] else 'MISS':4} {raw:5.2f} -> {calibrated:5.2f}  {name}",
            flush=True,
        )
    sys.exit(not all(results))
