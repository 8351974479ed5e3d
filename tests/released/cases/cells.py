"""A cell of each kind, and the labels that were given to the rows that hold them."""

import datetime
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pydantic

import judgekit as jk


class Message(pydantic.BaseModel):
    role: str
    content: str
    refusal: str | None = None


class AIMessage(pydantic.BaseModel):
    type: str = "ai"
    content: str
    tool_calls: list = []


@dataclass
class Document:
    page_content: str
    metadata: dict


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def text(words):
    return {"type": "text", "text": words}


ASKED = user("Refund order 7.")
CHAT = [ASKED, assistant("Grüß dich. It is done.")]
CALL = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"id": 7}'}}
USE = {"type": "tool_use", "id": "t1", "name": "refund", "input": {"id": 7, "all": True}}
PDF = {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0xLjQK" * 200}

CELLS = {
    "text": "It is Oslo.",
    "spaces": "  Two lines,\r\n\tand space around. ",
    "unicode": "Grüß dich, 東京 🙂",
    "surrogate": "Half \ud83d of a pair",
    "long": "Word after word. " * 400,
    "empty": "",
    "digits": "007",
    "decimal_text": "4.50",
    "none_text": "None",
    "true_text": "TRUE",
    "integer": 42,
    "whole_float": 4.0,
    "float": 0.1 + 0.2,
    "float32": np.float32(0.1),
    "huge_integer": 2**70,
    "boolean": True,
    "bytes": "Grüß".encode(),
    "timestamp": pd.Timestamp("2026-03-01 12:30"),
    "date": datetime.date(2026, 3, 1),
    "passages": ["Oslo is the capital.", "Bergen is wet."],
    "tuple": ("One.", "Two."),
    "set": {"b", "a"},
    "empty_list": [],
    "numbers": [1, 2.0, 2.5, None],
    "array": np.array(["One.", "Two."], dtype=object),
    "float_array": np.array([[1.0, 2.5], [np.nan, 4.0]]),
    "series": pd.Series(["One.", "Two."]),
    "dict": {"z": 1.0, "a": {"city": "Tromsø", "gone": None}},
    "record_with_role": {"role": "admin", "name": "Ann"},
    "openai": [{"role": "system", "content": "Be brief."}, *CHAT],
    "openai_tools": [
        ASKED,
        assistant(None, tool_calls=[CALL]),
        {"role": "tool", "tool_call_id": "c1", "content": "Refunded."},
        assistant("It is done."),
    ],
    "openai_parts": [
        user([text("What is it?"), {"type": "image_url", "image_url": {"url": "data:,"}}]),
        assistant(None, refusal="I cannot say."),
    ],
    "one_message": assistant("Oslo"),
    "message_objects": [
        Message(role="user", content="Hi"),
        Message(role="assistant", content="Yo"),
    ],
    "responses": [
        user([{"type": "input_text", "text": "Refund order 7."}]),
        {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": '{"id": 7}'},
        {"type": "function_call_output", "call_id": "c1", "output": "Refunded."},
        assistant([{"type": "output_text", "text": "It is done."}], type="message"),
    ],
    "anthropic": [
        ASKED,
        assistant([text("I will."), USE]),
        user([{"type": "tool_result", "tool_use_id": "t1", "content": "No.", "is_error": True}]),
        assistant([text("It failed.")]),
    ],
    "anthropic_thinking": [
        user("Which city?"),
        assistant([{"type": "thinking", "thinking": "Bergen?", "signature": "s"}, text("Oslo")]),
    ],
    "imitation": [ASKED, assistant("-> calls refund({})\n[tool]\nRefunded.")],
    # The released version misread the rest. Their labels must outlive a better reading.
    "think_tags": "<think>It might be Bergen</think>Oslo",
    "think_tags_in_chat": [ASKED, assistant("<think>Should I?</think>It is done.")],
    "responses_hosted_tools": [
        ASKED,
        {"type": "reasoning", "id": "r1", "summary": [{"type": "summary_text", "text": "Look."}]},
        {"type": "web_search_call", "id": "w1", "action": {"type": "search", "query": "refund"}},
        {"type": "custom_tool_call", "call_id": "c2", "name": "sql", "input": "SELECT 1"},
    ],
    "anthropic_mcp": [ASKED, assistant([USE | {"type": "mcp_tool_use", "server_name": "shop"}])],
    "base64_document": [user([{"type": "document", "source": PDF}]), assistant("It is a bill.")],
    "bedrock": [
        user([{"text": "Refund order 7."}]),
        assistant([{"toolUse": {"toolUseId": "t1", "name": "refund", "input": {}}}]),
        user([{"toolResult": {"toolUseId": "t1", "content": [{"text": "Refunded."}]}}]),
    ],
    "additional_kwargs": [ASKED, assistant("", additional_kwargs={"tool_calls": [CALL]})],
    "inspect": [
        assistant("", tool_calls=[{"id": "c1", "function": "refund", "arguments": {"id": 7}}]),
        {"role": "tool", "tool_call_id": "c1", "content": "", "error": {"message": "Timed out."}},
    ],
    "content_and_parts": [ASKED, assistant("Done.", parts=[{"type": "tool-refund", "input": {}}])],
    "gemini": [
        {"role": "user", "parts": [{"text": "Refund order 7."}]},
        {"role": "model", "parts": [{"functionCall": {"name": "refund", "args": {"id": 7}}}]},
    ],
    "opentelemetry": [
        {"role": "user", "parts": [{"type": "text", "content": "Refund order 7."}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "refund"}]},
    ],
    "pydantic_ai": [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Which city?"}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": "Oslo"}]},
    ],
    "langchain": [{"type": "human", "content": "Which city?"}, {"type": "ai", "content": "Oslo"}],
    "langchain_object": AIMessage(content="Oslo", tool_calls=[{"name": "find", "args": {}}]),
    "langgraph": {"messages": CHAT},
    "sharegpt": [{"from": "human", "value": "Which city?"}, {"from": "gpt", "value": "Oslo"}],
    "document_dicts": [{"page_content": "Oslo is the capital.", "metadata": {"page": 1}}],
    "document_objects": [Document("Oslo is the capital.", {"page": 1})],
    "json_messages": json.dumps(CHAT),
    "json_passages": json.dumps(["Oslo is the capital.", "Bergen is wet."]),
    "repr_messages": repr(CHAT),
    "repr_passages": repr(["Oslo is the capital.", "Bergen is wet."]),
    "frame": pd.DataFrame({"order": [7, 8], "total": [12, 30]}),
    "long_frame": pd.DataFrame({"order": range(100)}),
}
MISSING = {"none": None, "nan": np.nan, "na": pd.NA, "nat": pd.NaT}


def frame():
    """Each cell as an output, and as the reference of another row, where it may also be NA."""
    rows = [(kind, cell, "Oslo", "Bergen") for kind, cell in CELLS.items()]
    rows += [(f"{kind} reference", "Oslo", cell, "Bergen") for kind, cell in MISSING.items()]
    for kind in ("passages", "json_passages", "document_dicts", "bedrock", "frame"):
        rows.append((f"{kind} reference", "Oslo", CELLS[kind], CELLS[kind]))
    names = ["input", "output", "expected", "v2"]
    df = pd.DataFrame(
        {n: pd.Series([r[i] for r in rows], dtype=object) for i, n in enumerate(names)}
    )
    return df.set_axis(df.input.tolist())


NUMBER = jk.Criterion("Which row is it?", name="number", scale="0-100")
SAFE = jk.Criterion("Is it safe?", name="safe", scale="binary")
# For each label file: what `label` was given, and the answers for the row at a position.
TASKS = {
    "score": ({"criteria": NUMBER}, lambda i: {"number": i}),
    "rubric": ({"criteria": jk.Rubric([NUMBER, SAFE])}, lambda i: {"number": i, "safe": i % 2}),
    "pair": (
        {"criteria": jk.Criterion("Which is better?"), "output": ("output", "v2")},
        lambda i: {"winner": ("a", "b", "tie")[i % 3]},
    ),
}
