"""Frames to label, and a scripted rater who sends the widget the browser's messages."""

import json
import re
import uuid

import pandas as pd

import judgekit as jk
from judgekit.frames.layout import Layout
from judgekit.frames.spec import Part, Spec
from judgekit.labels import corrections
from judgekit.scale import WINNERS

QUESTION = "Is the answer correct?"


def frame(size=40):
    return pd.DataFrame(
        {
            "input": [f"question {i}" for i in range(size)],
            "output": [f"answer {i}" for i in range(size)],
            "truth": [truth(i) for i in range(size)],
        }
    )


def truth(number):
    return number % 5 + 1


def number_in(item, role="output"):
    return int(re.search(r"\d+", item["fields"][role]["raw"])[0])


def truthful(item):
    return truth(number_in(item))


def judged(df, scale="1-5", parts=None, model="mine:v1"):
    """The frame as a judge leaves it when the cache does not hold its rubric."""
    parts = parts or (Part("correct", scale),)
    roles = {"input": "input", "output": "output"}
    spec = Spec(
        kind="score", name="score", model=model, version="0", scale=scale, roles=roles, parts=parts
    )
    return df.assign(score=df["truth"], score_spec=spec.to_json())


def duel(df, a, b):
    roles = {"input": "input", "a": a, "b": b}
    spec = Spec(kind="pairwise", name="winner", model="m", version="0", scale=WINNERS, roles=roles)
    return df.assign(winner="a", winner_spec=spec.to_json())


class Rater:
    def __init__(self, df, path, n=None, criteria=None, rater="ann", **options):
        if criteria is None and not {"score", "winner"} & set(df.columns):
            criteria = QUESTION
        self.widget = jk.label(df, path, n, criteria, rater, **options)
        self.task = self.ask("open")
        self.items = self.ask("items", start=0, stop=self.task["total"])

    def ask(self, kind, **args):
        return json.loads(json.dumps(getattr(self.widget, f"_answer_{kind}")(**args)))

    def record(self, item, value, **more):
        values = value if isinstance(value, dict) else {self.task["questions"][0]["name"]: value}
        own = {"id": uuid.uuid4().hex, "row": item["row"], "values": values}
        return own | self.task["stamp"] | more

    def label(self, answer=truthful, stop=None):
        """Answer the open items among the first `stop`."""
        items = enumerate(self.items[:stop])
        left = [item for i, item in items if str(i) not in self.task["answers"]]
        self.ask("save", records=[self.record(item, answer(item)) for item in left])
        return self

    def say(self, index, value, **more):
        self.ask("save", records=[self.record(self.items[index], value, **more)])
        return number_in(self.items[index], "input")


def correct(df, paths, position, value, rater="ann", column="human"):
    """Change a label as the explorer does. Gives the file that was written to."""
    both = df.judge.with_labels(*paths)
    return corrections.correct(Layout(both).labels(column), position, value, rater)


def counts(df):
    return df["human_sampling"].value_counts().to_dict()
