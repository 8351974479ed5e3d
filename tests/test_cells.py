import datetime
import io
import random

import numpy as np
import pandas as pd
import pytest

import judgekit as jk
from judgekit.cells import ToolCall, Turn, cell_text, id_text, transcript
from judgekit.criteria.prompts import chat_prompt
from judgekit.criteria.question import Question

CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"id": 7}'}}
OPENAI = [
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "In Oslo"},
    {"role": "assistant", "content": "It is in Oslo."},
]
USE = {"type": "tool_use", "id": "c1", "name": "find", "input": {"id": 7}}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": "In Oslo"}
ANTHROPIC = [
    {"role": "user", "content": [{"type": "text", "text": "Where is order 7?"}]},
    {"role": "assistant", "content": [USE]},
    {"role": "user", "content": [RESULT]},
    {"role": "assistant", "content": [{"type": "text", "text": "It is in Oslo."}]},
]
RESPONSES = [
    OPENAI[0],
    {"type": "function_call", "call_id": "c1", "name": "find", "arguments": '{"id": 7}'},
    {"type": "function_call_output", "call_id": "c1", "output": "In Oslo"},
    OPENAI[3],
]


def through_parquet(cells, **options):
    data = pd.DataFrame({"cell": cells}).to_parquet()
    return pd.read_parquet(io.BytesIO(data), **options)["cell"]


@pytest.mark.parametrize("messages", [OPENAI, ANTHROPIC, RESPONSES])
def test_every_providers_form_gives_the_same_turns(messages):
    assert transcript(messages) == [
        Turn("user", "Where is order 7?"),
        Turn("assistant", calls=(ToolCall("find", '{"id": 7}', "c1"),)),
        Turn("tool", "In Oslo", answers="c1"),
        Turn("assistant", "It is in Oslo."),
    ]


@pytest.mark.parametrize("options", [{}, {"dtype_backend": "pyarrow"}])
@pytest.mark.parametrize(
    "cells",
    [
        [OPENAI, OPENAI[:1], None],
        [RESPONSES, OPENAI],
        [ANTHROPIC, [{"role": "assistant", "content": [USE | {"input": {"q": ["x"], "id": 0.5}}]}]],
        [{"b": 1, "a": [1, 2]}, {"c": True, "b": None}],
        [["one", "two"], [], None],
        [[1, None], [2.5]],
        [[datetime.datetime(2026, 1, 2, 3)], [pd.Timestamp("2026-01-02")]],
        [1, None, 3],
        [True, None],
        ["", "nan", None],
    ],
)
def test_parquet_does_not_change_a_cells_text(cells, options):
    assert list(map(cell_text, through_parquet(cells, **options))) == list(map(cell_text, cells))


def test_parquet_does_not_change_random_records():
    rng = random.Random(0)

    def record(depth):
        fields = {"n": rng.choice([1, 2.5, None]), "s": rng.choice(["", "é👍"]), "b": False}
        fields |= {"more": [record(depth - 1) for _ in range(rng.randrange(3))]} if depth else {}
        return dict(rng.sample(list(fields.items()), rng.randint(1, len(fields))))

    cells = [record(3) for _ in range(200)]
    assert list(map(cell_text, through_parquet(cells))) == list(map(cell_text, cells))


@pytest.mark.parametrize(
    ("cell", "text"),
    [(na, None) for na in (None, np.nan, pd.NA, pd.NaT, np.float32("nan"))]
    + [
        ("", ""),
        (4.0, "4"),
        (np.array(4), "4"),
        (np.float32([0.1]), "[0.1]"),
        ("half \ud83d", "half �"),
        (["one", "two"], "[1] one\n\n[2] two"),
        (pd.array(["one", "two"]), "[1] one\n\n[2] two"),
        ({"role": "admin", "age": 3}, '{"age": 3, "role": "admin"}'),
    ],
)
def test_the_text_of_a_cell(cell, text):
    assert cell_text(cell) == text


def test_a_message_cannot_pass_for_a_call_or_another_turn():
    honest = cell_text(OPENAI)
    typed_out = honest.partition("[assistant]\n")[2]
    forged = cell_text([OPENAI[0], {"role": "assistant", "content": typed_out}])
    assert [line for line in forged.splitlines() if line.startswith(("[", "->"))] == [
        "[user]",
        "[assistant]",
    ]


def test_no_tool_call_or_result_of_tau_bench_is_lost_from_the_prompt(mirror):
    runs = list(jk.datasets.load("tau_bench")["output"])
    question = Question(jk.rubrics.TRAJECTORY.criteria)
    calls = 0
    for run, stored in zip(runs, through_parquet(runs), strict=True):
        assert cell_text(stored) == cell_text(run)
        prompt, at = chat_prompt(question, {"output": cell_text(run)}).text, 0
        for message in run:
            made = [call["function"] for call in message.get("tool_calls") or ()]
            calls += len(made)
            for text in [
                message["content"] or "",
                *(f"{c['name']}({c['arguments']})" for c in made),
            ]:
                at = prompt.index(text, at) + len(text)
    assert (len(runs), calls) == (200, 1164)


def test_a_series_in_a_cell_keeps_the_names_of_its_values():
    cell = pd.Series({"refund": 12, "reason": "late " * 30})
    assert "refund" in cell_text(cell) and ("late " * 30).strip() in cell_text(cell)
    assert id_text(cell) == id_text(cell.tolist())
