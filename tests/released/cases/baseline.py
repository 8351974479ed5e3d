"""A judged and labelled frame that a user kept as CSV, and the runs that made it."""

import hashlib
import json
import re

import pandas as pd

import judgekit as jk
from tests.released.cases.calls import QUESTION, correct
from tests.released.goldens import DATA

SIZE = 36
RATERS = ("ann", "bo", "cy")
RUBRIC = jk.Rubric([correct(weight=3), jk.Criterion("Is it clear?", name="clear")], name="kept")


def rows(start=0, stop=SIZE):
    numbers = range(start, stop)
    return pd.DataFrame(
        {
            "input": [f"Question {i}" for i in numbers],
            "output": [f"Answer of grade {i * 3 % 5 + 1}" + "." * (i % 7) for i in numbers],
            "v2": [f"Reply of grade {i % 4 + 2}" for i in numbers],
        }
    )


def read():
    return pd.read_csv(DATA / "judged.csv")


def grade(prompt, slip=0):
    """The grade that the answer names, with a slip in some rows."""
    first, *second = map(int, re.findall(r"of grade (\d)", prompt))
    if second:
        return json.dumps({"winner": "A" if first >= second[0] else "B", "confidence": 0.8})
    number = int(re.search(r"Question (\d+)", prompt)[1])
    own = {"score": max(1, first - slip * (number % 3 == 0)), "confidence": 0.5 + number % 5 / 10}
    if "Is it clear?" in prompt:
        return json.dumps({"correct": own, "clear": own | {"score": number % 2 + 3}})
    return json.dumps(own)


def harsh(prompt):
    return grade(prompt, slip=1)


def rate(rater, position):
    slip = hashlib.sha256(f"{rater} {position}".encode()).digest()[0] % 4 == 0
    return {"correct": min(5, position * 3 % 5 + 1 + slip), "clear": position % 2 + 3}


def runs(model):
    """For each judged column, the call that makes it. `model` builds the hosted judges."""
    mine = jk.Model("grader:v1", function=grade)
    panel = [mine, jk.Model("harsh:v1", function=harsh)]
    tuned = model("openai:gpt-6-luna", reasoning_effort="low", max_completion_tokens=500)

    def score(name, criteria, judge):
        return lambda df, **more: jk.score(df, criteria, model=judge, name=name, **more)

    return {
        "score": score("score", RUBRIC, mine),
        "panel": score("panel", QUESTION, panel),
        "unnamed": score("unnamed", QUESTION, harsh),
        "hosted": score("hosted", QUESTION, model("anthropic:claude-haiku-5-5")),
        "tuned": score("tuned", QUESTION, tuned),
        "winner": lambda df, **more: jk.pairwise(df, "output", "v2", model=mine, **more),
    }
