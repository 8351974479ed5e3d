import json
import os
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import judgekit as jk
from judgekit import Criterion, JudgeWarning, Rubric, checks
from tests.test_cells import ANTHROPIC, OPENAI, through_parquet


def passes(check, output, expected=None):
    return check.function({"output": output, "expected": expected})[0]


def run(*calls):
    blocks = [{"type": "tool_use", "name": name, "input": arguments} for name, arguments in calls]
    return [{"role": "assistant", "content": blocks}]


@pytest.mark.parametrize(
    ("output", "expected", "same"),
    [
        (" Paris\n", "Paris", True),
        ("paris", "Paris", False),
        ("e\u0301", "é", True),
        ("", "", True),
        ("4.0", 4, True),
        (4, "4.0", True),
        ("4,5", np.float32(4.5), True),
        ("1,000", 1, False),
        ("007", "7", False),
        ("9007199254740993", 9007199254740992, False),
        ("TRUE", True, True),
        ("1", True, False),
        ('{"b":2,"a":1}', {"a": 1, "b": 2}, True),
        (OPENAI, "It is in Oslo.", True),
    ],
)
def test_exact_match(output, expected, same):
    assert passes(checks.exact_match(), output, expected) is same
    assert passes(checks.exact_match(expected), output) is same


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        (checks.exact_match("Straße", ignore_case=True), "STRASSE", "Strase"),
        (checks.contains(["a.c", "b"]), "a.c b", "abc b"),
        (checks.contains(["x", "y"], require="any", ignore_case=True), "Y", "z"),
        (checks.contains("order 7", require="none"), OPENAI, "order 7"),
        (checks.regex(r"\d{4}"), "in 1969", "in 69"),
        (checks.regex(re.compile("sorry", re.I), absent=True), "Here.", "Sorry."),
        (checks.length_between(2, 3), "👍👍👍", "abcd"),
        (checks.length_between(2, unit="words"), "a\nb", "ab"),
        (checks.valid_json(), "null", "NaN"),
        (checks.valid_json(), "9" * 5000, "```json\n{}\n```"),
        (checks.valid_json("id"), '{"id": null}', '["id"]'),
        (checks.valid_json(["id"]), {"id": None}, ""),
        (checks.tool_calls("find"), OPENAI, OPENAI[:1]),
        (checks.tool_calls("find"), json.dumps(ANTHROPIC), repr(OPENAI[:1])),
        (checks.tool_calls(["a", "a"]), run(("a", {}), ("a", {})), run(("a", {}))),
        (
            checks.tool_calls("a, b", ordered=True),
            run(*[(n, {}) for n in "bacb"]),
            run(("b", {}), ("a", {})),
        ),
        (checks.tool_calls([], extra=False), OPENAI[:1], OPENAI),
        (checks.tool_calls({"name": "a", "arguments": {}}), run(("a", {})), run(("a", {"x": 1}))),
        (
            checks.tool_calls({"name": "a", "args": {"x": 1}}),
            run(("a", {"x": 1.0})),
            run(("a", {"x": True})),
        ),
        (
            checks.tool_calls(["a", {"name": "a", "arguments": '{"x": 1}'}]),
            run(("a", {"x": 1}), ("a", {"x": 2})),
            run(("a", {"x": 2}), ("a", {"x": 2})),
        ),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_each_check_passes_one_output_and_fails_another(check, good, bad):
    assert (passes(check, good), passes(check, bad)) == (True, False)


def test_expected_calls_come_from_the_row_also_after_parquet():
    wanted = [[{"name": "find", "kwargs": {"id": 7}}], [{"name": "find", "kwargs": {"q": "x"}}]]
    assert [passes(checks.tool_calls(), OPENAI, c) for c in through_parquet(wanted)] == [
        True,
        False,
    ]
    assert passes(checks.tool_calls(extra=False), OPENAI, ANTHROPIC)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: checks.contains(""), "none of them empty"),
        (lambda: checks.contains("a", require="some"), "`require` is one of"),
        (lambda: checks.regex("("), "not a regular expression"),
        (lambda: checks.length_between(5, 2), "low <= high"),
        (lambda: checks.valid_json(scale="1-5"), "does not take"),
        (lambda: checks.tool_calls([{"tool": "a"}]), 'a dict with a "name"'),
        (lambda: checks.function("len"), "plain function"),
        (lambda: passes(checks.contains(), "anything", " "), "none of them empty"),
        (lambda: passes(checks.contains(), "anything", [" "]), "none of them empty"),
        (lambda: passes(checks.tool_calls("a"), "I called a."), "not chat messages"),
        (lambda: passes(checks.tool_calls(), OPENAI, "It is in Oslo."), "A tool call is"),
        (lambda: passes(checks.tool_calls(column="tools"), OPENAI), "no column 'tools'"),
        (lambda: Rubric([checks.function(len)]).save("unused.json"), "cannot be saved"),
    ],
)
def test_what_cannot_be_decided_is_an_error_not_a_verdict(attempt, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        attempt()


def test_checks_of_one_kind_can_share_a_list():
    rubric = Rubric([checks.contains("refund"), checks.contains("sorry", require="none")])
    assert [c.name for c in rubric.criteria] == ["contains_refund", "contains_sorry"]


def test_checks_mix_with_judged_criteria_and_fail_row_by_row():
    df = pd.DataFrame(
        {"output": ["Oslo", "Rome", "Oslo", "Oslo"], "expected": ["Oslo", "Oslo", None, "Oslo"]}
    ).assign(input="Where?", cost=[1, 1, 1, 0])

    def cheap(row):
        return 1 / row["cost"] < 2, "It cost little."

    criteria = [checks.exact_match(), checks.function(cheap), Criterion("Kind?", name="kind")]
    with pytest.warns(JudgeWarning):
        scored = df.judge.score(criteria, model=lambda prompt: "Score: 5", progress=False)
    assert scored["score_status"].tolist() == ["ok", "ok", "missing", "error"]
    assert scored["score__exact_match"].tolist()[:2] == [1, 0]
    assert scored["score_passed"].tolist() == [True, False, pd.NA, pd.NA]
    assert scored["score__cheap_reason"][0] == "It cost little."


def version(source):
    scope = {"__name__": "notebook", "partial": partial, "re": re, "pd": pd}
    exec(source, scope)
    return checks.function(scope["f"]).fingerprint


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda row: len(row) > @",
        "def f(row, n=@): return n",
        "def f(row, *, n=@): return n",
        "N = @\ndef f(row): return [x > N for x in row]",
        "f = (lambda n: lambda row: n)(@)",
        "def g(x): return g(x) + @\ndef f(row): return g(row)",
        "f = partial(lambda row, n: n, n={'a': [@]})",
        "P = re.compile('@')\nf = lambda row: P.search(row)",
        "T = pd.Series([0] * 500 + [@] + [0] * 500)\nf = lambda row: T[row]",
        "class C:\n def __call__(self, row): return @\nf = C()",
        "class C:\n def m(self, row): return self.n\nc = C()\nc.n = @\nf = c.m",
        "class C:\n @property\n def n(self): return @\nf = lambda row: C().n",
        "import functools\n@@functools.cache\ndef g(): return @\nf = lambda row: g()",
    ],
)
def test_the_version_follows_code_and_values_but_not_layout(source):
    def filled(value):
        return re.sub(r"@(?![\w@])", value, source.replace("@@", "@"))

    assert version(filled("1")) == version("\n\n# moved\n" + filled("1")) != version(filled("2"))


def test_the_version_is_the_same_in_another_process():
    source = (
        "from judgekit.checks import function; S = {'a', 'b', 'c', object()}\n"
        "print(function(lambda row: row in S or row in {'x', 'y', 'z'}).fingerprint)"
    )
    found = {
        subprocess.check_output(
            [sys.executable, "-c", source], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    }
    assert len(found) == 1


@pytest.mark.parametrize(
    ("expected", "output", "found"),
    [
        *((12, text, False) for text in ("It is 312.", "12.5", "0.12", "-12", "1,120", "12,5")),
        *((12, text, True) for text in ("It is 12.", "$12.00", "12kg", "10-12", "10,12,14")),
        ("12", "It is 312.", False),
        (" 12 ", "(12)", True),
        (1200, "It is 1,200 in all.", True),
        (200, "It is 1,200 in all.", False),
        (4.5, "4,5 or 4.50", True),
        (-3, "It is −3.", True),
        ("007", "Agent 0071", False),
        ("007", "Agent 007.", True),
    ],
)
def test_a_number_is_found_only_as_a_whole(expected, output, found):
    assert passes(checks.contains(), output, expected) is found
    assert passes(checks.contains(str(expected).strip(), require="none"), output) is not found


def test_built_in_checks_are_saved_and_work_again(tmp_path):
    rubric = Rubric(
        [
            checks.exact_match({"a": 1}, name="same", weight=2),
            checks.contains(),
            checks.regex(re.compile("oslo", re.I), threshold=1),
            checks.length_between(1, 3, unit="words"),
            checks.valid_json("a"),
            checks.tool_calls([{"name": "find", "arguments": {"id": 7}}, "find"], ordered=True),
            checks.tool_calls([], extra=False, name="no_calls"),
        ]
    )
    rubric.save(tmp_path / "r.json")
    again = Rubric.load(tmp_path / "r.json")
    assert again.version == rubric.version
    assert [passes(c, OPENAI, "Oslo") for c in again.criteria] == [0, 1, 1, 0, 0, 0, 0]
    assert [passes(c, '{"a": 1}', "Oslo") for c in again.criteria[:5]] == [1, 0, 0, 1, 1]


@pytest.mark.parametrize("command", ["ls -l", '"ls" -l'])
def test_a_saved_check_still_knows_a_call_that_takes_plain_text(command, tmp_path):
    rubric = Rubric([checks.tool_calls([{"name": "shell", "arguments": command}])])
    rubric.save(tmp_path / "r.json")
    again = Rubric.load(tmp_path / "r.json")
    runs = [[{"type": "custom_tool_call", "name": "shell", "input": c}] for c in (command, "pwd")]
    scored = pd.DataFrame({"output": runs}).judge.score(again, progress=False)
    assert scored["score"].tolist() == [1, 0]
    assert again.version == rubric.version


@pytest.mark.parametrize(
    ("expected", "holds", "lacks"),
    [
        ("12 kg", ["It is 12 kg.", "(12 kg)"], ["112 kg", "1.12 kg", "3,12 kg"]),
        ("$12", ["It is $12.", "$12.00", "$12, paid"], ["$120", "$12.50", "$12,000"]),
        ("1,200", ["1200", "$1,200."], ["11,200", "1,2000"]),
        ("12,5", ["12.5", "12,50 kr"], ["112,5", "12"]),
        ("007", ["Agent 007."], ["7", "1007"]),
        ("sk-4", ["sk-42"], ["sk-5"]),
    ],
)
def test_a_quantity_is_found_only_whole(expected, holds, lacks):
    df = pd.DataFrame({"output": holds + lacks, "expected": expected})
    scored = jk.score(df, jk.checks.contains())
    assert scored["score"].tolist() == [1] * len(holds) + [0] * len(lacks)


def test_thinking_in_square_brackets_is_no_part_of_the_answer():
    df = pd.DataFrame({"output": ["[THINK]Bergen?[/THINK]Oslo"]})
    assert jk.score(df, jk.checks.exact_match("Oslo"))["score"].tolist() == [1]


def test_a_function_with_an_empty_description_is_described_by_default():
    assert jk.checks.function(lambda row: 1, "").description == "The function check."
