"""A made-up world for `align`: people fail rude answers, and the judge does once a rule says so."""

import hashlib
import re

import numpy as np
import pandas as pd

import judgekit as jk

QUESTION = "Is the answer acceptable?"
RULE = "Fail whatever is impolite."
KINDS = ("good", "bad", "rude")


def answers(n, seed=0, shares=(0.5, 0.3, 0.2), slips=0.0):
    """Rows with their labels, of which a share are `slips`."""
    rng = np.random.default_rng(seed)
    kinds, numbers = rng.choice(KINDS, n, p=shares), rng.choice(10**9, n, replace=False)
    return pd.DataFrame(
        {
            "input": [f"question #{number}#" for number in numbers],
            "output": [f"a {kind} reply to #{i}#" for kind, i in zip(kinds, numbers, strict=True)],
            "kind": kinds,
            "human": (kinds == "good") ^ (rng.random(n) < slips),
        }
    )


def case(prompt, tag="response"):
    """The text to judge, which comes after any examples."""
    return re.findall(rf"<{tag}(?:-\w+)?>\n(.*?)\n</{tag}", prompt, re.DOTALL)[-1]


def chance(text):
    return int(hashlib.sha256(text.encode()).hexdigest()[:8], 16) / 16**8


def acceptable(text, prompt):
    return "good" in text or ("rude" in text and RULE not in prompt)


def judge(noise=0.0):
    """Any change to its prompt draws its mistakes anew."""

    def reply(prompt):
        passed = acceptable(case(prompt), prompt) ^ (chance(prompt) < noise)
        return {"explanation": "It reads so to me.", "score": int(passed), "confidence": 0.8}

    return reply


def helpful(prompt):
    return {"rules": [RULE]}


def useless(prompt):
    return {"rules": [f"Weigh it with care, in manner {chance(prompt):.6f}."]}


def by_rote(prompt):
    """A writer whose one rule lists the rows that people failed, and so fits no other."""
    numbers = re.findall(r"reply to #(\d+)#\n</response>\nPeople: 0", prompt)
    return {"rules": ["Fail " + " ".join(numbers[i : i + 20]) for i in range(0, len(numbers), 20)]}


def obedient(prompt):
    """A judge that follows `by_rote`."""
    text = case(prompt)
    listed = " ".join(re.findall(r"Fail ([\d ]+)", prompt)).split()
    return {"score": int(acceptable(text, prompt) and text.split("#")[1] not in listed)}


def scored(df, model, criteria=QUESTION, **options):
    scale = {"scale": "binary"} if criteria == QUESTION else {}
    return jk.score(df, criteria, model=model, progress=False, **scale | options)
