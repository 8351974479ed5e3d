"""Judged and labelled frames of every shape, each with what plain pandas says is true of it.

A text spells out its own votes, so a scripted judge and scripted raters need nothing else.
"""

import io
import json
import random
import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

import judgekit as jk
from tests.support.people import Rater

ROWS = 48
VOTERS = 4
RATERS = ("ann", "bo", "cy")
TRIPS = {
    "as it is": lambda df: df,
    "shuffled": lambda df: df.sample(frac=1, random_state=0).set_axis([7] * len(df)),
    "merge": lambda df: df.merge(df, on="key"),
    "csv": lambda df: pd.read_csv(io.StringIO(df.to_csv(index=False))),
    "parquet": lambda df: pd.read_parquet(io.BytesIO(df.rename(columns=str).to_parquet())),
}


def digits(text, kind):
    return [int(digit) for digit in re.search(rf"{kind} (\d+)", text)[1]]


def voter(number):
    def vote(prompt):
        return "Score: " + ("yes" if digits(prompt, "grades")[number] > 2 else "no")

    return jk.Model(f"voter{number}", function=vote)


def grader(prompt):
    first, second, *_ = digits(prompt, "grades")
    if "TWO" not in prompt:
        return f"Score: {first}"
    return json.dumps({"one": {"score": first}, "two": {"score": second}})


def chooser(prompt):
    first, second = (int(found[0]) for found in re.findall(r"grades (\d+)", prompt))
    return "[[A]]" if first >= second else "[[B]]"  # equal grades flip with the order


def votes(count, rule, **options):
    panel = [voter(number) for number in range(count)]
    return {"criteria": "Is it right?", "scale": "binary", "model": panel, **options}, (
        lambda grades: rule(sum(grade > 2 for grade in grades[:count]))
    )


TWO = [jk.Criterion("ONE?", name="one"), jk.Criterion("TWO?", name="two")]
GRADER = {"model": jk.Model("grader", function=grader)}
# Each design's arguments, and whether a text with these grades passes by the manual's rule.
DESIGNS = {
    "graded": ({"criteria": "ONE?", "threshold": 0.75, **GRADER}, lambda g: g[0] >= 4),
    "majority": votes(3, lambda yes: yes >= 2),
    "even vote": votes(2, lambda yes: yes == 2),
    "strict vote": votes(4, lambda yes: yes == 4, threshold=0.9),
    "rubric": ({"criteria": jk.Rubric(TWO, threshold=0.6), **GRADER}, lambda g: g[0] + g[1] >= 7),
    "list": ({"criteria": TWO, "threshold": 0.7, **GRADER}, lambda g: min(g[:2]) >= 4),
    "pairs": ({"model": jk.Model("chooser", function=chooser)}, None),
}


@dataclass(frozen=True)
class Shape:
    design: str
    trip: str
    raters: int
    concat: bool  # two runs on different columns
    holdout: bool
    lists: bool  # transcripts in the judged cells, and lists beside them
    odd_names: bool
    seed: int

    def __str__(self):
        flags = [name for name, value in vars(self).items() if value is True]
        return ", ".join([self.design, self.trip, f"{self.raters} raters", *flags])


def shapes():
    """Each design takes each trip; the other traits are drawn by a seed."""
    rng = random.Random(0)
    return [
        Shape(
            design,
            trip,
            rng.randint(1, 3),
            *(rng.random() < 0.5 for _ in range(4)),
            rng.randrange(99),
        )
        for design in DESIGNS
        for trip in TRIPS
    ]


@dataclass(frozen=True)
class World:
    shape: Shape
    df: pd.DataFrame
    judge: str
    human: str
    truth: pd.DataFrame  # by position: `text`, `other` (a pair's a), `said`, `people`, `held`

    @property
    def counted(self):
        """The rows whose labels an analysis counts."""
        return self.truth[self.truth.held] if self.shape.holdout else self.truth


def texts(rng, column):
    def text(row):
        quality = rng.integers(1, 6)
        grades, stars = (
            "".join(map(str, np.clip(quality + rng.integers(-1, 3, count), 1, 5)))
            for count in (VOTERS, len(RATERS))
        )
        return f"{column}-{row:02} grades {grades} stars {stars}" + " and so on" * rng.integers(6)

    return [text(row) for row in range(ROWS)]


def rating(rater, shown):
    """What a rater says of the texts on screen."""
    stars = [digits(text, "stars")[rater] for text in shown]
    return (
        int(stars[0] > 2)
        if len(stars) == 1
        else ["b", "tie", "a"][np.sign(stars[0] - stars[1]) + 1]
    )


def build(shape, folder):
    rng, paired = np.random.default_rng(shape.seed), shape.design == "pairs"
    plain = pd.DataFrame({column: texts(rng, column) for column in ("old", "v1", "v2")})
    df = plain.map(lambda text: [{"role": "assistant", "content": text}]) if shape.lists else plain
    df = df.assign(input=[f"Question {row}" for row in range(ROWS)])
    if shape.lists:
        df["tool_specs"] = [["search", "refund"]] * ROWS
    if shape.odd_names:
        df[0] = 1
    name = "my grade" if shape.odd_names else "winner" if paired else "score"
    options, passes = DESIGNS[shape.design]
    options = {**options, "name": name, "progress": False}
    columns = ["v1", "v2"] if shape.concat else ["v1"]
    runs = [
        df.judge.pairwise("old", c, **options) if paired else df.judge.score(output=c, **options)
        for c in columns
    ]
    judged = pd.concat(runs, ignore_index=True)
    judged["key"] = judged.index

    paths = [folder / f"{rater}.jsonl" for rater in RATERS[: shape.raters]]
    asked = {} if paired else {"criteria": "Is it acceptable?", "scale": "binary"}
    for number, path in enumerate(paths):
        Rater(judged, path, len(judged), rater=path.stem, judge=name, **asked).label(
            lambda item, number=number: rating(
                number, [item["fields"][role]["raw"] for role in ("ab" if paired else ["output"])]
            )
        )
    with warnings.catch_warnings(action="ignore", category=jk.JudgeWarning):
        both = judged.judge.with_labels(*paths, holdout=0.5 if shape.holdout else None)

    truth = pd.DataFrame({"text": pd.concat([plain[c] for c in columns], ignore_index=True)})
    truth["other"] = pd.concat([plain.old] * len(columns), ignore_index=True)
    shown = truth[["other", "text"] if paired else ["text"]].to_numpy()
    said = pd.DataFrame([[rating(i, row) for i in range(shape.raters)] for row in shown])
    if paired:
        a, b = (truth[c].map(lambda text: digits(text, "grades")[0]) for c in ("other", "text"))
        truth["said"] = (np.sign(b - a) + 1) / 2
        most = {side: (said == side).mean(axis=1) > 0.5 for side in "ab"}
        truth["people"] = 0.5 + 0.5 * most["b"] - 0.5 * most["a"]
    else:
        truth["said"] = truth.text.map(lambda text: float(passes(digits(text, "grades"))))
        truth["people"] = said.mean(axis=1)
    truth["held"] = (both.human_split == "holdout").astype(bool) if shape.holdout else False
    df = TRIPS[shape.trip](both)
    end = "_x" if shape.trip == "merge" else ""
    truth = truth.iloc[df.key].reset_index(drop=True)
    return World(shape, df, name + end, "human" + end, truth)
