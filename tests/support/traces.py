"""One conversation, written in each form that is read. Its texts and its call are arguments."""

import json


def openai(ask, say, tool, arguments, result, reply):
    function = {"name": tool, "arguments": json.dumps(arguments, ensure_ascii=False)}
    call = {"id": "c1", "type": "function", "function": function}
    return [
        {"role": "user", "content": ask},
        {"role": "assistant", "content": say or None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": result},
        {"role": "assistant", "content": reply},
    ]


def _typed(text, kind="text", key="text"):
    return [{"type": kind, key: text}] if text else []


def _bare(text):
    return [{"text": text}] if text else []


def _messages(key, *contents, roles=("user", "assistant", "user", "assistant")):
    return [{"role": role, key: content} for role, content in zip(roles, contents, strict=True)]


def responses(ask, say, tool, arguments, result, reply, kind="function_call", key="arguments"):
    call = {"type": kind, "id": "fc_1", "call_id": "c1", "name": tool, "status": "completed"}
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    return [
        {"role": "user", "content": _typed(ask, "input_text")},
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"},
        *([message | {"content": _typed(say, "output_text")}] if say else []),
        call | {key: json.dumps(arguments, ensure_ascii=False)},
        {"type": f"{kind}_output", "call_id": "c1", "output": result},
        message | {"content": _typed(reply, "output_text")},
    ]


def responses_custom(*parts):
    return responses(*parts, kind="custom_tool_call", key="input")


def anthropic(ask, say, tool, arguments, result, reply):
    use = {"type": "tool_use", "id": "c1", "name": tool, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": "c1", "content": _typed(result)}
    return _messages("content", _typed(ask), [*_typed(say), use], [answer], _typed(reply))


def anthropic_mcp(ask, say, tool, arguments, result, reply):
    use = {"type": "mcp_tool_use", "id": "c1", "name": tool, "input": arguments}
    answer = {"type": "mcp_tool_result", "tool_use_id": "c1", "content": _typed(result)}
    blocks = [*_typed(say), use, answer | {"is_error": False}, *_typed(reply)]
    return _messages("content", _typed(ask), blocks, roles=("user", "assistant"))


def bedrock(ask, say, tool, arguments, result, reply):
    use = {"toolUse": {"toolUseId": "c1", "name": tool, "input": arguments}}
    answer = {"toolResult": {"toolUseId": "c1", "content": _bare(result), "status": "success"}}
    return _messages("content", _bare(ask), [*_bare(say), use], [answer], _bare(reply))


def gemini(ask, say, tool, arguments, result, reply):
    use = {"functionCall": {"id": "c1", "name": tool, "args": arguments}, "thoughtSignature": "x"}
    answer = {"functionResponse": {"id": "c1", "name": tool, "response": {"output": result}}}
    parts = (_bare(ask), [*_bare(say), use], [answer], _bare(reply))
    return _messages("parts", *parts, roles=("user", "model", "user", "model"))


def opentelemetry(ask, say, tool, arguments, result, reply):
    use = {"type": "tool_call", "id": "c1", "name": tool, "arguments": arguments}
    answer = {"type": "tool_call_response", "id": "c1", "response": result}
    ask, say, reply = (_typed(text, key="content") for text in (ask, say, reply))
    roles = ("user", "assistant", "tool", "assistant")
    *messages, last = _messages("parts", ask, [*say, use], [answer], reply, roles=roles)
    return [*messages, last | {"finish_reason": "stop"}]


def langchain(ask, say, tool, arguments, result, reply):
    raw = openai(ask, say, tool, arguments, result, reply)[1]["tool_calls"]
    call = {"name": tool, "args": arguments, "id": "c1", "type": "tool_call"}
    return [
        {"type": "human", "content": ask},
        {"type": "ai", "content": say, "tool_calls": [call]}
        | {"additional_kwargs": {"tool_calls": raw}, "response_metadata": {"model_name": "m"}},
        {"type": "tool", "content": result, "tool_call_id": "c1", "name": tool},
        {"type": "ai", "content": reply},
    ]


def langgraph(*parts):
    return {"messages": langchain(*parts)}


def pydantic_ai(ask, say, tool, arguments, result, reply):
    def part(kind, content):
        return [{"part_kind": kind, "content": content}] if content else []

    named = {"tool_name": tool, "tool_call_id": "c1"}
    use = named | {"part_kind": "tool-call", "args": arguments}
    return [
        {"kind": "request", "parts": part("user-prompt", ask)},
        {"kind": "response", "parts": [*part("text", say), use], "model_name": "m"},
        {"kind": "request", "parts": [named | part("tool-return", result)[0]]},
        {"kind": "response", "parts": part("text", reply)},
    ]


def vercel(ask, say, tool, arguments, result, reply):
    named = {"toolCallId": "c1", "toolName": tool}
    use = named | {"type": "tool-call", "input": arguments}
    answer = named | {"type": "tool-result", "output": {"type": "text", "value": result}}
    contents = (_typed(ask), [*_typed(say), use], [answer], _typed(reply))
    return _messages("content", *contents, roles=("user", "assistant", "tool", "assistant"))


def vercel_ui(ask, say, tool, arguments, result, reply):
    use = {"type": f"tool-{tool}", "toolCallId": "c1", "state": "output-available"}
    step = {"type": "step-start"}
    parts = [step, *_typed(say), use | {"input": arguments, "output": result}, step, *_typed(reply)]
    return _messages("parts", _typed(ask), parts, roles=("user", "assistant"))


def vercel_4(ask, say, tool, arguments, result, reply):
    call = {"toolCallId": "c1", "toolName": tool, "args": arguments, "result": result}
    call |= {"state": "result", "step": 0}
    parts = [*_typed(say), {"type": "tool-invocation", "toolInvocation": call}, *_typed(reply)]
    return [
        {"role": "user", "content": ask, "parts": _typed(ask), "createdAt": "2026-01-01"},
        {"role": "assistant", "content": say + reply, "parts": parts, "toolInvocations": [call]},
    ]


def inspect(ask, say, tool, arguments, result, reply):
    call = {"id": "c1", "function": tool, "arguments": arguments, "type": "function"}
    return [
        {"id": "m1", "role": "user", "content": ask, "source": "input"},
        {"role": "assistant", "content": say, "tool_calls": [call], "source": "generate"},
        {"role": "tool", "content": result, "tool_call_id": "c1", "function": tool},
        {"role": "assistant", "content": reply, "source": "generate", "model": "m"},
    ]


def sharegpt(ask, say, tool, arguments, result, reply):
    call = json.dumps({"name": tool, "arguments": arguments, "id": "c1"})
    turns = [("human", ask), ("gpt", say), ("function_call", call), ("observation", result)]
    turns = [{"from": who, "value": value} for who, value in [*turns, ("gpt", reply)] if value]
    turns[-2]["tool_call_id"] = "c1"
    return {"id": "7", "conversations": turns}


FORMS = [
    *(openai, responses, responses_custom, anthropic, anthropic_mcp, bedrock, gemini),
    *(opentelemetry, langchain, langgraph, pydantic_ai, vercel, vercel_ui, vercel_4, inspect),
    sharegpt,
]
PARTS = ("Where is order 7?", "", "find", {"id": 7}, "In Oslo", "It is in Oslo.")
