"""How many rows does `triage(novel=...)` escalate, with `support_answers` as the calibration set?

python -m benchmarks.novelty
"""

import numpy as np

import judgekit as jk
from judgekit.frames.layout import Layout
from judgekit.workflows.novelty import unlike

if __name__ == "__main__":
    known = jk.datasets.load("support_answers")
    shuffles = [known.sample(frac=1, random_state=seed) for seed in range(30)]
    settings = {
        "held-out rows": [(rows[100:], rows[:100]) for rows in shuffles],
        "a held-out topic": [(rows, known.drop(rows.index)) for _, rows in known.groupby("topic")],
        "LLMBar": [(jk.datasets.load("llmbar").rename(columns={"output_a": "output"}), known)],
    }
    for name, splits in settings.items():
        shares = [unlike(Layout(rows).foreign("score"), seen).mean() for rows, seen in splits]
        print(f"{name:18} {np.mean(shares):.0%}")
