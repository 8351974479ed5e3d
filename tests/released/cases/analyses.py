"""Each analysis on a fixed frame. `ratings.csv` is simulated; `judged.csv` has released specs."""

import pandas as pd

import judgekit as jk
from tests.released.cases import baseline
from tests.released.cases.calls import QUESTION
from tests.released.goldens import DATA, as_json, columns

PEOPLE = ["ann", "bo", "cy"]
TEXTS = ("output", "output_v2")
TABLES = ("confusion", "ceiling", "differences", "people", "means", "ranks", "humans", "gaps")
WORDING = ("reason", "evidence", "next_step")


def ratings():
    df = pd.read_csv(DATA / "ratings.csv")
    return df.assign(
        input=[f"Question {i}" for i in df.id],
        output=["x" * size for size in df.length],
        output_v2=["y" * size for size in df.length_v2],
        # Labels on a part of the rows.
        some=df.ann.head(60),
        some_v2=df.ann_v2.head(60),
        some_ok=df.ann_ok.head(60),
        some_choice=df.ann_choice.head(60),
        some_kind=df.ann_kind.head(60),
    )


def duel(df):
    return jk.with_pairs(df, "choice", "swapped", swapped_names="candidate")


def long(df):
    return df.melt("id", ["score", "cheap", "v2"], var_name="version", value_name="grade")


def wordy(prompt):
    answer = prompt.partition("<response>")[2]
    return {"score": 4 if len(answer) > 220 else 3}


def matches(df):
    return df.assign(
        first=["p", "q", "r"] * (len(df) // 3), second=["q", "r", "p"] * (len(df) // 3)
    )


ON_RATINGS = {
    "agreement, graded": lambda df: jk.agreement(df, "score", "ann", scale="1-5"),
    "agreement, continuous": lambda df: jk.agreement(df, "fine", "ann", scale="1-5"),
    "agreement, binary": lambda df: jk.agreement(df, "ok", "ann_ok"),
    "agreement, categories": lambda df: jk.agreement(df, "kind", "ann_kind"),
    "agreement, pairs": lambda df: jk.agreement(duel(df), "winner", "ann_choice"),
    "agreement, two judges": lambda df: jk.agreement(df, ["cheap", "score"], "ann", scale="1-5"),
    "agreement, three raters": lambda df: jk.agreement(df, "score", PEOPLE, scale="1-5"),
    "agreement, three raters, binary": lambda df: jk.agreement(
        df, "ok", [f"{rater}_ok" for rater in PEOPLE]
    ),
    "agreement, by": lambda df: jk.agreement(df, "ok", "ann_ok", by="topic"),
    "agreement, weights": lambda df: jk.agreement(df, "ok", "ann_ok", weights="weight"),
    "agreement, clusters": lambda df: jk.agreement(df, "score", "ann", scale="1-5", cluster="chat"),
    "agreement, bars": lambda df: jk.agreement(df, "ok", "ann_ok", bars={"kappa": (0.3, 0.2)}),
    "alt_test": lambda df: jk.alt_test(df, "score", PEOPLE, epsilon=0.2),
    "alt_test, binary": lambda df: jk.alt_test(df, "ok", [f"{rater}_ok" for rater in PEOPLE]),
    "position_bias": lambda df: jk.position_bias(duel(df)),
    "position_bias, clusters": lambda df: jk.position_bias(duel(df), cluster="chat"),
    "verbosity_bias": lambda df: jk.verbosity_bias(df, "score", "ann", text="output"),
    "verbosity_bias, pairs": lambda df: jk.verbosity_bias(df, "choice", "ann_choice", text=TEXTS),
    "self_preference": lambda df: jk.self_preference(
        df, "score", "ann", author="author", own="claude"
    ),
    "self_preference, clusters": lambda df: jk.self_preference(
        df, "score", "ann", author="author", own="claude", cluster="chat"
    ),
    "estimate, judge alone": lambda df: jk.estimate(df, "ok"),
    "estimate, binary": lambda df: jk.estimate(df, "ok", "some_ok"),
    "estimate, mean": lambda df: jk.estimate(df, "score", "some", scale="1-5"),
    "estimate, at_least": lambda df: jk.estimate(df, "score", "some", at_least=4, scale="1-5"),
    "estimate, categories": lambda df: jk.estimate(df, "kind", "some_kind"),
    "estimate, by": lambda df: jk.estimate(df, "ok", "some_ok", by="topic"),
    "estimate, weights": lambda df: jk.estimate(df, "ok", weights="weight"),
    "estimate, clusters": lambda df: jk.estimate(df, "ok", "some_ok", cluster="chat"),
    "win_rate": lambda df: jk.win_rate(duel(df)),
    "win_rate, corrected": lambda df: jk.win_rate(df, "choice", "some_choice"),
    "win_rate, length": lambda df: jk.win_rate(df, "choice", length_controlled=True, text=TEXTS),
    "win_rate, clusters": lambda df: jk.win_rate(df, "choice", cluster="chat", weights="weight"),
    "compare": lambda df: jk.compare(df, "score", "v2", scale="1-5"),
    "compare, corrected": lambda df: jk.compare(
        df, "score", "v2", ("some", "some_v2"), scale="1-5"
    ),
    "compare, clusters": lambda df: jk.compare(df, "score", "v2", scale="1-5", cluster="chat"),
    "compare, unpaired": lambda df: jk.compare(
        long(df), "score", "v2", judge="grade", system="version", scale="1-5"
    ),
    "ranking, wide": lambda df: jk.ranking(df, ["score", "cheap", "v2"], scale="1-5"),
    "ranking, long": lambda df: jk.ranking(
        long(df), "grade", system="version", item="id", scale="1-5"
    ),
    "ranking, duels": lambda df: jk.ranking(matches(df), "choice", system=("first", "second")),
    "drift, binary": lambda df: jk.drift(df, "ok", over="week"),
    "drift, with labels": lambda df: jk.drift(
        df.assign(score=(df.score - 2 * (df.week == 3)).clip(1)),
        "score",
        over="week",
        human="ann",
        scale="1-5",
    ),
    "readiness": lambda df: jk.readiness(df, "score", "ann", scale="1-5"),
    "triage": lambda df: jk.triage(
        df, "score", escalate=lambda row: row.id % 17 == 0, scale="1-5", summary=False
    ),
    "triage, guarantee": lambda df: jk.triage(
        df, "ok", human="ann_ok", max_error=0.25, summary=False
    ),
    "probe": lambda df: jk.probe(
        jk.datasets.load("support_answers").head(30), QUESTION, model=wordy, progress=False
    ),
}
ON_JUDGED = {
    "judged: agreement": lambda df: jk.agreement(df, "score", "human"),
    "judged: agreement of a part": lambda df: jk.agreement(df, "score__correct", "human__correct"),
    "judged: agreement by split": lambda df: jk.agreement(df, "score", "human", by="human_split"),
    "judged: estimate": lambda df: jk.estimate(df, "score", "human"),
    "judged: pass rate": lambda df: jk.estimate(df, "score_passed"),
    "judged: ensemble": lambda df: jk.estimate(df, "panel"),
    "judged: verbosity_bias": lambda df: jk.verbosity_bias(df, "score", "human"),
    "judged: win_rate": jk.win_rate,
    "judged: position_bias": jk.position_bias,
    "judged: triage": lambda df: jk.triage(df, "score", summary=False),
    "judged: readiness": lambda df: jk.readiness(
        jk.triage(df, "score", summary=False), "score", "human", criteria=baseline.RUBRIC
    ),
}
ANALYSES = {name: (call, ratings) for name, call in ON_RATINGS.items()}
ANALYSES |= {name: (call, baseline.read) for name, call in ON_JUDGED.items()}


def figures(analysis):
    """The verdict, the counts, and each row of each table."""
    call, read = ANALYSES[analysis]
    df = read()
    result = call(df)
    if isinstance(result, pd.DataFrame):
        return columns(result.drop(columns=df.columns), "")
    found = {"verdict": result.verdict, "n": result.n, "n_missing": result.n_missing}
    tables = {"table": result.to_frame()} | {name: getattr(result, name, None) for name in TABLES}
    for name, table in tables.items():
        if isinstance(table, pd.DataFrame):
            for key, row in table.iterrows():
                place = ", ".join(map(str, key)) if isinstance(key, tuple) else key
                found[f"{name}: {place}"] = {k: v for k, v in row.items() if k not in WORDING}
    return as_json(found)
