"""What a function judge may return."""

import dataclasses
import enum

import anthropic
import numpy as np
import openai
import pandas as pd
import pydantic
import pytest
from google.genai import types as gemini
from langchain_core.messages import AIMessage
from openai.types.responses import Response
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel as CannedModel

import judgekit as jk
from tests.support.judges import ASK, rows, verdict
from tests.support.server import Reply

pytestmark = pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
FIELDS = {"explanation": "Gave 4.", "score": 4, "confidence": 0.9}


class Verdict(pydantic.BaseModel):
    explanation: str
    score: int
    confidence: float | None = None


@dataclasses.dataclass
class Plain:
    explanation: str
    score: object
    confidence: float


def judged(function, criterion=ASK):
    return rows(1).judge.score(criterion, model=function).iloc[0]


def responses(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": "m", "role": "assistant", "content": content}
    return Response.construct(id="r", object="response", output=[message])


def from_gemini(text, finish="STOP"):
    content = {"role": "model", "parts": [{"text": verdict(1), "thought": True}, {"text": text}]}
    candidate = {"content": content, "finish_reason": finish}
    return gemini.GenerateContentResponse(candidates=[candidate])


@pytest.mark.parametrize(
    "result",
    [
        FIELDS,
        FIELDS | {"score": np.int64(4), "role": "assistant", "content": "Score: 1"},
        Verdict(**FIELDS),
        Plain(**FIELDS),
        {"role": "assistant", "content": verdict(4)},
        AIMessage(verdict(4)),
        AIMessage([{"type": "thinking", "thinking": verdict(1)}, verdict(4)]),
        AIMessage("", tool_calls=[{"name": "Verdict", "args": FIELDS, "id": "1"}]),
        responses(verdict(4)),
        from_gemini(verdict(4)),
    ],
    ids=lambda result: type(result).__name__,
)
def test_a_verdict_or_a_message_is_read_as_a_dict_is(result):
    row = judged(lambda prompt: result)
    assert (row.score, row.score_reason, row.score_confidence) == (4, "Gave 4.", 0.9)


def test_a_run_of_pydantic_ai_gives_its_output():
    agent = Agent(CannedModel(custom_output_args=FIELDS), output_type=Verdict)
    assert judged(agent.run).score == 4


def test_an_enum_is_its_value():
    tone = enum.Enum("Tone", {"FIRST": "rude", "SECOND": "polite"})
    criterion = jk.Criterion("Tone?", categories=["rude", "polite"])
    assert judged(lambda prompt: {"category": tone.SECOND}, criterion).score == "polite"


@pytest.mark.parametrize("sdk", ["openai", "message", "anthropic"])
def test_an_sdks_response_is_read_unless_it_was_cut_off(server, sdk):
    def judge(prompt):
        turns = [{"role": "user", "content": prompt}]
        if sdk == "anthropic":
            create = anthropic.Anthropic().messages.create
            return create(model="claude-haiku-5-5", max_tokens=9, messages=turns)
        whole = openai.OpenAI().chat.completions.create(model="gpt-6-luna", messages=turns)
        return whole if sdk == "openai" else whole.choices[0].message

    server.script(Reply(verdict(4), thinking=verdict(1)), Reply("Score: 1", stop="length"))
    assert judged(judge).score == 4
    if sdk != "message":
        assert judged(judge).score_status == "truncated"


@pytest.mark.parametrize(
    ("result", "status"),
    [
        (None, "error"),
        (object(), "error"),
        ({"explanation": "It quotes Score: 5", "score": None}, "unreadable"),
        ([4, 5], "error"),
        ({"role": "user", "content": verdict(4)}, "error"),
        (AIMessage("Score: 1", response_metadata={"finish_reason": "length"}), "truncated"),
        (from_gemini("Score: 1", "MAX_TOKENS"), "truncated"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_whole_verdict_fails_its_row(result, status):
    row = judged(lambda prompt: result)
    assert (row.score_status, pd.isna(row.score)) == (status, True)
