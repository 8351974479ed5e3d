import json
import re
import time

import pandas as pd

GPT, CLAUDE = "openai:gpt-6-luna", "anthropic:claude-haiku-5-5"
DECISIONS = "decisions:gpt-6-luna"
ASK = "Is the answer correct?"


def rows(n):
    """Rows whose right score, 1 to 5, follows from the number in their output."""
    return pd.DataFrame({"input": "Count.", "output": [f"answer #{i}" for i in range(n)]})


def number(text):
    return int(re.search(r"answer #(\d+)", text)[1])


def scores(n):
    return [i % 5 + 1 for i in range(n)]


def by_number(request):
    i = number(request.text)
    return request.answer(i % 5 + 1, explanation=f"row {i}")


def verdict(score, confidence=0.9, key="score"):
    return json.dumps({"explanation": f"Gave {score}.", key: score, "confidence": confidence})


def section(prompt, tag):
    return re.search(rf"<{tag}>\n(.*?)\n</{tag}>", prompt, re.DOTALL)[1]


def values(column):
    return [None if pd.isna(value) else value for value in column]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


class Recorder:
    """A function judge that keeps its prompts."""

    def __init__(self, reply):
        self.reply, self.prompts = reply, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.reply(prompt) if callable(self.reply) else self.reply
