"""Requests as the server records them, replies as a test scripts them, and each API's JSON."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

CACHE_MINIMUM = 1024  # tokens; a shorter prefix is not cached, and nothing says so


def tokens(text):
    return len(text) // 4 + 1


@dataclass
class Request:
    """One call to a model, live or as a line of a batch."""

    api: str  # "chat", "messages" or "decisions"
    body: dict
    headers: dict  # names in lower case
    number: int  # its place in `server.requests`
    time: float  # `time.monotonic()` on arrival
    batch: str | None = None
    path: str | None = None
    ended: float | None = None
    status: int | None = None  # None while in flight, and if the connection was dropped
    usage: dict | None = None

    @cached_property
    def parts(self):
        """Every block of text, the system's first."""

        def blocks(value):
            return [{"text": value}] if isinstance(value, str) else value

        turns = self.body.get("messages", self.body.get("input", []))
        turns = [{"content": turns}] if isinstance(turns, str) else turns
        contents = [self.body.get("system", []), *(turn.get("content", []) for turn in turns)]
        return [part for content in contents for part in blocks(content)]

    @cached_property
    def text(self):
        """The whole prompt; for Decisions, the input without the questions."""
        return "\n\n".join(part.get("text", "") for part in self.parts)

    @property
    def last(self):
        """The last block of text, which is the row unless the judge is being asked again."""
        return self.parts[-1]["text"]

    @property
    def schema(self):
        form = self.body.get("response_format") or {}
        config = self.body.get("output_config") or {}
        return (form.get("json_schema") or config.get("format") or {}).get("schema")

    def answer(self, value=None, *, explanation="Because.", confidence=0.9):
        """A valid reply's text that gives `value`, or a dict of values by criterion.

        With no value, each verdict is the last that the schema allows. For Decisions the reply is
        a list of answers, and a value is a predicate's probability, a level's index or a choice.
        """
        if self.api == "decisions":
            return [
                _decide(q, _part(value, q.get("name")), confidence) for q in self.body["questions"]
            ]
        given = {"explanation": explanation, "confidence": confidence}
        if self.schema is None:
            key, default = ("winner", "A") if '"winner"' in self.text else ("score", 1)
            return json.dumps({**given, key: default if value is None else value})
        return json.dumps(_fill(self.schema, "", value, given))


def _part(value, name):
    return value.get(name) if isinstance(value, dict) else value


def _fill(schema, key, value, given):
    if "properties" in schema:
        return {
            name: _fill(
                inner, name, value.get(name, value) if isinstance(value, dict) else value, given
            )
            for name, inner in schema["properties"].items()
        }
    if key in given or not isinstance(value, dict | None):
        return given.get(key, value)
    if "anyOf" in schema:
        return _fill(schema["anyOf"][0], key, value, given)
    defaults = {"string": "Text.", "boolean": True, "array": []}
    if schema["type"] == "array" and "items" in schema:
        return [_fill(schema["items"], key, None, given)]
    return schema["enum"][-1] if "enum" in schema else defaults.get(schema["type"], 1)


def _decide(question, value, confidence):
    answer = {"type": question["type"], "name": question.get("name")}
    if question["type"] == "predicate":
        return {**answer, "probability": confidence if value is None else float(value)}
    if question["type"] == "score":
        value = len(question["levels"]) - 1 if value is None else value
        spread = [
            {"value": i, "label": level["label"], "probability": max(0.0, 1 - abs(i - value))}
            for i, level in enumerate(question["levels"])
        ]
        return {**answer, "score": value, "confidence": confidence, "probabilities": spread}
    options = [choice["value"] for choice in question["choices"]]
    value = options[-1] if value is None else value
    rest = (1 - confidence) / (len(options) - 1)
    spread = [{"value": v, "probability": confidence if v == value else rest} for v in options]
    return {**answer, "choice": value, "confidence": confidence, "probabilities": spread}


@dataclass
class Reply:
    """What to do with one request."""

    text: Any = None  # the model's words, or for Decisions its answers; None is `request.answer()`
    stop: str | None = None  # "length", "refusal", or an API's own finish or stop reason
    thinking: str | None = None  # a thinking block before the text (Anthropic)
    prompt_tokens: int | None = None  # in place of the true count, as when a server cuts a prompt
    usage: dict = field(default_factory=dict)  # in place of these fields of the true usage
    status: int = 200  # any other gives an error in that API's form, from the next three
    message: str | None = None
    type: str | None = None
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: Any = None  # in place of the whole body: JSON's types, or bytes
    delay: float = 0
    blanks: float = 0  # seconds for which it sends newlines before the body
    drop: bool = False  # close the connection; in a batch, leave the line without a result


ERROR_TYPES = {401: "authentication_error", 402: "billing_error", 403: "permission_error"}
ERROR_TYPES |= {404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error"}
ERROR_TYPES |= {500: "api_error", 502: "api_error", 503: "api_error", 529: "overloaded_error"}


def error(fault, *, anthropic, local=False):
    """The body for a `Reply` or a `Rejected` whose status is not 200."""
    kind = fault.type or ERROR_TYPES.get(fault.status, "invalid_request_error")
    found = {"type": kind, "message": fault.message or f"Scripted {fault.status}."}
    if anthropic:
        details = {"details": {"error_code": fault.code}} if fault.code else {}
        return {"type": "error", "error": found | details, "request_id": "req_test"}
    return {"error": found | {"param": None, "code": fault.status if local else fault.code}}


def prefixes(request):
    """The prefixes that a request asks to have cached, longest first."""
    marks = {"cache_control", "prompt_cache_breakpoint"}
    ends = [i + 1 for i, part in enumerate(request.parts) if marks & part.keys()]
    implicit = (request.body.get("prompt_cache_options") or {}).get("mode") != "explicit"
    if "cache_control" in request.body or (request.api == "chat" and implicit):
        ends.append(len(request.parts))
    texts = ("\n\n".join(p["text"] for p in request.parts[:end]) for end in sorted(ends)[::-1])
    return [text for text in texts if tokens(text) >= CACHE_MINIMUM]


def success(request, reply, read, written):
    """The body of a 200, with `read` tokens from the prompt cache and `written` to it."""
    said = request.answer() if reply.text is None else reply.text
    sent = reply.prompt_tokens or tokens(request.text)
    cache = {"cached_tokens": read, "cache_write_tokens": written}
    head = {"model": request.body.get("model")}
    if request.api == "decisions":
        if reply.stop == "refusal":
            said = [{"type": "refusal", "name": answer["name"]} for answer in said]
        usage = {"input_tokens": sent, "input_tokens_details": cache, "total_tokens": sent}
        usage |= {"output_tokens": 0, "output_tokens_details": {"reasoning_tokens": 0}}
        return head | {"answers": said, "usage": usage}
    said = said if isinstance(said, str) else json.dumps(said)
    made = tokens(said + (reply.thinking or ""))
    if request.api == "messages":
        thought = {"type": "thinking", "thinking": reply.thinking, "signature": "test"}
        stop = {None: "end_turn", "length": "max_tokens"}.get(reply.stop, reply.stop)
        usage = {"input_tokens": sent - read - written, "output_tokens": made}
        usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        blocks = [thought] * bool(reply.thinking) + [{"type": "text", "text": said}] * bool(said)
        head |= {"id": f"msg_{request.number}", "type": "message", "role": "assistant"}
        return head | {"content": blocks, "stop_reason": stop, "usage": usage}
    message = {"role": "assistant", "content": said, "refusal": None}
    if reply.stop == "refusal":
        message |= {"content": None, "refusal": reply.text or "I can't help with that."}
    stop = "stop" if reply.stop in (None, "refusal") else reply.stop
    usage = {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}
    head |= {"id": f"chatcmpl-{request.number}", "object": "chat.completion", "created": 0}
    choices = [{"index": 0, "message": message, "finish_reason": stop}]
    return head | {"choices": choices, "usage": usage | {"prompt_tokens_details": cache}}
