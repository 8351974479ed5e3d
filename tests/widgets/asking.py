"""The browser's side of a widget's messages."""

import json
from unittest import mock


def ask(widget, kind, **args):
    """One request, with its reply checked to be strict JSON that can be encoded."""
    with mock.patch("ipywidgets.Widget.send") as send:
        widget._handle_custom_msg({"id": 1, "type": kind, "args": args}, [])
    reply = json.loads(
        json.dumps(send.call_args[0][0], allow_nan=False, ensure_ascii=False).encode()
    )
    if "error" in reply:
        raise RuntimeError(reply["error"])
    return reply.get("result")


def listing(widget, **query):
    return ask(widget, "list", query=query)


def selected(widget, **query):
    listing(widget, **query)
    return widget.selection.index.tolist()


def cards(widget, position=0, choice=0):
    return {c["title"]: c for c in ask(widget, "row", position=position, choice=choice)["cards"]}


def prompts(widget, position):
    return [prompt for _, prompt, _ in ask(widget, "exchanges", position=position)["exchanges"]]
