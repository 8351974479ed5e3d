"""Judged frames for the widgets' tests. The judges are scripted, and the texts made up."""

import json
import warnings
import zlib

import numpy as np
import pandas as pd

import judgekit as jk

RUBRIC = jk.Rubric(
    [
        jk.Criterion("Is it correct?", name="correct", weight=2, levels={1: "Wrong", 5: "Right"}),
        jk.Criterion("Is it kind?", name="tone"),
    ],
    name="support",
)
HOSTILE = (
    "<script>window.hacked = 1</script> <img src='/beacon-img' onerror='window.hacked = 2'> "
    "![x](/beacon-markdown) [y](javascript:window.hacked=3) $5 and $10 "
    '"><svg onload=window.hacked=4> <style>@import "/beacon-css";</style>'
)


def texts(n=60):
    return pd.DataFrame(
        {
            "input": [f"Question {i}?" for i in range(n)],
            "output": [f"Answer {i}." + " More." * (i % 9) for i in range(n)],
            "output_v2": [f"Reply {i}." + " Also." * (i * 5 % 11) for i in range(n)],
            "topic": [("billing", "login", "shipping")[i % 3] for i in range(n)],
        }
    )


def rated(n=60, seed=0):
    """Another tool's verdicts, with no spec, and labels that often agree."""
    rng = np.random.default_rng(seed)
    human = rng.integers(1, 6, n)
    score = np.clip(human + rng.choice([-2, -1, 0, 0, 0, 1], n), 1, 5)
    return texts(n).assign(score=score, human=human)


def scripted(salt=0, parts=(), reason="It covers the main point, but skips a step.", pair=False):
    """A judge whose verdict is a hash of its prompt."""

    def judge(prompt):
        def verdict(name):
            number = zlib.crc32(f"{salt}{name}{prompt}".encode())
            said = (
                {"winner": "AAB"[number % 3]}
                if pair
                else {"score": (1, 2, 3, 4, 4, 5, 5)[number % 7]}
            )
            return {"explanation": reason, **said, "confidence": 0.5 + number % 50 / 100}

        return json.dumps({name: verdict(name) for name in parts} or verdict(""))

    return jk.Model(f"scripted:v{salt}{'p' * pair}{len(parts)}", function=judge)


def scored(df=None, criteria="Is it correct?", **options):
    parts = [c.name for c in criteria.criteria] if isinstance(criteria, jk.Rubric) else ()
    options.setdefault("model", scripted(parts=parts))
    with warnings.catch_warnings(action="ignore", category=jk.JudgeWarning):
        return jk.score(texts() if df is None else df, criteria, progress=False, **options)


def paired(df=None, **options):
    options.setdefault("model", scripted(pair=True))
    df = texts() if df is None else df
    return jk.pairwise(df, "output", "output_v2", progress=False, **options)


def with_people(df, *columns, seed=0):
    """Labels near each of the judge's columns: `human` for `score`, `human__x` for `score__x`."""
    rng = np.random.default_rng(seed)
    near = {c: (df[c] + rng.choice([-2, -1, 0, 0, 0, 1], len(df))).round() for c in columns}
    return df.assign(**{c.replace("score", "human"): v.clip(1, 5) for c, v in near.items()})


def agent_run(turns=30):
    messages = [
        {"role": "system", "content": "You are an airline's agent. Follow the policy. " * 20}
    ]
    for i in range(turns):
        call = {"name": "search_flights", "arguments": json.dumps({"from": "OSL", "day": i})}
        messages += [
            {"role": "user", "content": f"Can I move my flight to day {i}?"},
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": f"c{i}", "function": call}],
            },
            {"role": "tool", "tool_call_id": f"c{i}", "content": json.dumps([{"fare": 90 + i}])},
            {"role": "assistant", "content": f"Yes: there is a seat on day {i} for **${90 + i}**."},
        ]
    return messages[:turns]
