"""What an ensemble gains or loses against its best member, on the public sets' recorded verdicts.

    python -m benchmarks.ensembles

Each recorded judge is replayed as a function, so that judgekit's own ensemble does the voting.
"""

import re
import warnings

import pandas as pd

import judgekit as jk

PAIR_JUDGES = ["gpt4", "chatgpt", "llama2", "palm2", "falcon"]
STORY_JUDGES = ["beluga", "orca", "mistral", "llama", "chatgpt"]


def replay_pairs(df, judge):
    def reply(prompt):
        first, row = re.search(r"<response_A>\n([ab]) (\d+)", prompt).groups()
        winner = df[f"{judge}_ab" if first == "a" else f"{judge}_ba"].iloc[int(row)]
        return "no verdict" if pd.isna(winner) else "A" if winner == first else "B"

    return reply


def replay_scores(df, judge):
    return lambda prompt: str(df[judge].iloc[int(re.search(r"<response>\n(\d+)", prompt)[1])])


def pairs(df, judges):
    rows = pd.DataFrame({side: [f"{side} {i}" for i in range(len(df))] for side in "ab"})
    members = [replay_pairs(df, judge) for judge in judges]
    duel = rows.judge.pairwise("a", "b", model=members, input=False, cache=False, progress=False)
    return df.assign(ensemble=duel["winner"].array)


def scores(df, judges):
    rows = pd.DataFrame({"output": range(len(df))})
    members = [replay_scores(df, judge) for judge in judges]
    options = {"scale": "1.0-5.0", "input": False, "cache": False, "progress": False}
    return df.assign(ensemble=rows.judge.score("Recorded", model=members, **options)["score"].array)


def report(title, df, judges, measure, **options):
    def figure(judge):
        return df.judge.agreement(judge, "human", **options).to_frame().loc[measure, "estimate"]

    best = max(judges, key=figure)
    both = df.judge.agreement([best, "ensemble"], "human", **options)
    gain = both.differences.xs(measure, level=-1).iloc[0]
    print(
        f"| {title} | {', '.join(judges)} | {measure} | {best} {figure(best):.2f} "
        f"| {figure('ensemble'):.2f} | {gain.estimate:+.2f} [{gain.low:+.2f}, {gain.high:+.2f}] |"
    )


def main():
    warnings.simplefilter("ignore", jk.JudgeWarning)  # a few recorded verdicts are failures
    llmbar = jk.datasets.load("llmbar").query("subset != 'MT-Bench'")
    for judges in (PAIR_JUDGES, PAIR_JUDGES[1:4]):
        report(f"LLMBar, {len(llmbar)} pairs", pairs(llmbar, judges), judges, "exact")
    hanna = jk.datasets.load("hanna").query("system != 'Human'")
    hanna = hanna[["human", "prompt_id", *STORY_JUDGES]].dropna()
    voted = scores(hanna, STORY_JUDGES)
    title = f"HANNA, {len(hanna)} stories"
    report(title, voted, STORY_JUDGES, "spearman", scale="1-5", cluster="prompt_id")


if __name__ == "__main__":
    main()
