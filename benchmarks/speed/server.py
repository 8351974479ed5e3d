"""The tests' loopback server, answering every tool in the form that it asks for."""

import json
import sys

from tests.support import wire
from tests.support.server import Reply, Server

WORDS = "The response answers the question that was asked and agrees with the facts given. " * 5


def respond(request):
    # Lengths vary, as a model's do, so that no client gains from a table of prices by token count.
    explanation = WORDS[: 80 + request.number % 293]
    fields = {"explanation": explanation, "reason": explanation, "pass": True, "score": 1}
    if tools := request.body.get("tools"):
        text = json.dumps({name: fields[name] for name in ("reason", "pass", "score")})
        function = {"name": tools[0]["function"]["name"], "arguments": text}
        body = wire.success(request, Reply(text), 0, 0)
        call = {"id": "call_1", "type": "function", "function": function}
        body["choices"][0]["message"] |= {"content": None, "tool_calls": [call]}
        body["choices"][0]["finish_reason"] = "tool_calls"
        return Reply(body=body)
    if request.schema:
        return request.answer(explanation=explanation).replace("Text.", explanation)
    return f"{explanation}\nGRADE: C" if "GRADE" in request.text else fields


if __name__ == "__main__":
    with Server(respond=respond, local=True, keep=False, **json.loads(sys.argv[1])) as server:
        print(json.dumps([server.url, server.key]), flush=True)
        for _ in sys.stdin:
            print(json.dumps(server.stats()), flush=True)
