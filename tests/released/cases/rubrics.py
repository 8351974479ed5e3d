"""Rubrics with each option, whose versions are in the specs of released frames."""

import pandas as pd

import judgekit as jk
from tests.released.cases.calls import EXAMPLES, POLITE, RUBRIC, TEMPLATE, correct
from tests.released.cases.cells import CELLS

CRITERIA = {
    "text": "Is the answer correct?",
    "unicode": "Er svaret på norsk? 東京",
    "named": correct(),
    **{scale: correct(scale=scale) for scale in ("binary", "0-1", "1-10", "-2-2", "1.0-5.0")},
    "levels": correct(levels=["Rude", "Neutral", "Warm"]),
    "some levels": correct(levels={1: "Wrong", 5: "Right", 10: "Perfect"}),
    "bands": correct(levels={(0, 3): "Major gaps", (8, 10): "No gap"}),
    "categories": correct(categories=["other", "billing"]),
    "described categories": correct(categories={"other": "The rest", "billing": "Money"}),
    "points": correct(categories=["yes", "no", "unsure"], points={"yes": 1, "no": 0}),
    "steps": correct(steps=["Find the claim.", "Compare it."]),
    "auto steps": correct(steps="auto"),
    "template": correct(template=TEMPLATE, scale="binary"),
    "examples": correct(examples=EXAMPLES),
    "examples in a frame": correct(examples=pd.DataFrame(EXAMPLES[:2])),
    "transcript example": correct(examples=[{"output": CELLS["openai_tools"], "score": 4}]),
    "needs": correct(needs="expected"),
    "needs both": correct(needs=["context", "expected"]),
    "weight and threshold": correct(weight=2.5, threshold=0.75),
}
CHECKS = {
    "exact_match": jk.checks.exact_match(),
    "exact_match of a value": jk.checks.exact_match("Oslo", ignore_case=True),
    "contains": jk.checks.contains(),
    "contains none": jk.checks.contains(["a", "b"], require="none", name="clean", weight=2),
    "regex": jk.checks.regex(r"\d+", absent=True),
    "length_between": jk.checks.length_between(1, 50, unit="words"),
    "valid_json": jk.checks.valid_json(keys=["id"]),
    "tool_calls": jk.checks.tool_calls(),
    "tool_calls in order": jk.checks.tool_calls(
        ["find", {"name": "refund", "arguments": {"id": 7}}], ordered=True, extra=False
    ),
    "function": jk.checks.function(lambda row: True, "Is it a sentence?", version="2", name="own"),
}
BUILT_IN = ("AGENT", "REFERENCE", "CHECKLIST", "TRAJECTORY", "SESSION")

RUBRICS = {name: jk.Rubric([criterion]) for name, criterion in (CRITERIA | CHECKS).items()}
RUBRICS |= {name: getattr(jk.rubrics, name) for name in BUILT_IN}
RUBRICS["support"] = RUBRIC
RUBRICS["alike names"] = jk.Rubric(["Is the answer kind to Ann?", "Is the answer kind to Bo?"])
RUBRICS["with a check"] = jk.Rubric([POLITE, CHECKS["contains"]])
RUBRICS["every_option"] = jk.Rubric(
    [
        criterion.replace(name=f"c{i}")
        for i, criterion in enumerate(CRITERIA.values())
        if not isinstance(criterion, str)
    ],
    name="every_option",
    threshold=0.6,
)
SAVED = ("support", "every_option")
