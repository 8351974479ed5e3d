"""A cell as HTML that is safe in any page: it runs nothing and loads nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

import nh3
import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from judgekit.cells import Turn, cell_text, read_cell, transcript, valid_text
from judgekit.criteria.items import Item
from judgekit.display.html import macros
from judgekit.transcripts.documents import read_passages

MAX_MARKDOWN = 30_000  # characters; a longer text is shown unformatted
MAX_SHOWN = 300_000  # characters; a longer cell is cut, and says so
LONG_TURN = 400  # characters; a longer system prompt starts folded
_place = attrgetter("start", "end")
_HTML = macros("cell.html")


def field(title: object, value: Any, role: str = "") -> dict[str, str | None]:
    """A titled cell, as `fieldView` in common.js takes it. `raw` is the text a judge reads."""
    text = cell_text(value, role)
    return {
        "title": valid_text(str(title)),
        "html": render(value, role),
        "raw": text and bounded(text),
    }


def render(value: Any, role: str = "") -> Markup:
    """Markdown, a transcript, a list of passages or other data, as HTML."""
    text, value = cell_text(value, role), read_cell(value, role)
    if text is None or not text.strip():
        return _HTML.absent("missing" if text is None else "empty")
    if len(text) > MAX_SHOWN:
        return verbatim(text)
    if isinstance(value, str):
        return markdown(value)
    if (turns := transcript(value)) is not None:
        return _transcript(turns)
    if (passages := read_passages(value)) is not None:
        return _HTML.passages(map(markdown, passages))
    return _data(text) if isinstance(value, list | dict) else verbatim(text)


def with_items(text: str, items: Sequence[Item]) -> Markup:
    """A text in which each sentence or passage that failed says so, by which criteria."""
    pieces, at = [], 0
    for (start, end), group in groupby(sorted(items, key=_place), _place):
        verdicts = {item.criterion.replace("_", " "): item.passed for item in group}
        if failed := [name for name, passed in verdicts.items() if passed is False]:
            tone, remark = "failed", f"✗ {', '.join(failed)}"
        else:
            tone, remark = ("passed", "") if any(verdicts.values()) else ("unclaimed", "no claim")
        pieces += [(text[at:start], "", ""), (text[start:end], tone, remark)]
        at = end
    return _HTML.marked([*pieces, (text[at:], "", "")])


def bounded(text: str) -> str:
    if len(text) <= MAX_SHOWN:
        return text
    return f"{text[:MAX_SHOWN]}\n\n[{len(text) - MAX_SHOWN:,} more characters are not shown]"


def excerpt(value: Any, length: int = 160) -> str:
    """The start of a cell on one line, as plain text."""
    text = cell_text(value[: length * 8] if isinstance(value, str) else value) or ""
    line = " ".join(text[: length * 8].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def verbatim(text: str) -> Markup:
    return _HTML.verbatim(bounded(text))


def markdown(text: str) -> Markup:
    """Links, images and HTML stay as they were typed, so nothing calls out or hides."""
    if len(text) > MAX_MARKDOWN:
        return verbatim(text)
    if text.startswith(("{", "[")) and _indented(text):
        return _data(text)
    tokens = _MARKDOWN.parse(text)
    # The parser drops a table's extra cells, words after a code block's language, and deep nests.
    kept = "".join(token.content + "".join(token.info.split()[:1]) for token in tokens)
    if sum(map(str.isalnum, kept)) < sum(map(str.isalnum, text)):
        return verbatim(text)
    for token in tokens:
        if token.level == 0 and token.nesting == 1:
            token.attrSet("dir", "auto")
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)  # or the browser would renumber the list
    return Markup(_CLEANER.clean(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})))


def _literal(state: StateInline, silent: bool) -> bool:
    """Keeps `2*3*4` from reading as 234, and `__init__` as init."""
    if match := _NOT_EMPHASIS.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else match[0]
        state.pos = match.end()
    return match is not None


def _highlight(code: str, language: str, _attributes: str = "") -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return str(escape(code))
    return pygments.highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="jk-t-"))


def _indented(text: str) -> str | None:
    """JSON laid out for reading; None if it is not JSON, or if parsing would alter it."""
    try:
        data = json.loads(text)
        tidy = [json.dumps(data, indent=2, ensure_ascii=only) for only in (False, True)]
    except (ValueError, RecursionError):
        return None
    same = "".join(text.split()) in ("".join(form.split()) for form in tidy)
    return valid_text(tidy[0]) if same else text


def _data(text: str) -> Markup:
    code = _indented(text) if len(text) <= MAX_MARKDOWN else None
    return verbatim(text) if code is None else _HTML.code(Markup(_highlight(code, "json")))


def _transcript(turns: Sequence[Turn]) -> Markup:
    tools: dict[str, str] = {}  # filled on the way, since some agents reuse a call's id
    items = []
    for turn in turns:
        tools |= {call.id: call.name for call in turn.calls if call.id}
        who = " · ".join(filter(None, [turn.role, turn.name]))
        kind = turn.speaker
        if kind == "tool":
            name = turn.name or tools.get(turn.answers, "")
            who, body = "", _fold("result", name, turn.text, _data(turn.text))
        elif kind == "system" and len(turn.text) > LONG_TURN:
            body = _fold("prompt", "", turn.text, markdown(turn.text))
        else:
            body = markdown(turn.text)
        style = kind if kind in ("user", "assistant", "system", "tool") else "other"
        calls = [_fold("call", c.name, c.arguments, _data(c.arguments)) for c in turn.calls]
        items.append((style, who, [body, *calls]))
    return _HTML.transcript(items)


def _fold(kind: str, name: str, text: str, body: Markup) -> Markup:
    return _HTML.fold(kind, name, excerpt(text), body)


_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": _highlight})
    .enable("strikethrough")
    .enable("table")
    .disable(["link", "image", "autolink", "reference", "entity", "escape", "lheading"])
)
_MARKDOWN.inline.ruler.before("emphasis", "literal", _literal)
_NOT_EMPHASIS = re.compile(r"_+|(?<=[\w)])\*+(?=[\w(])", re.ASCII)
_TAGS = "p br hr em strong s code pre span blockquote ul ol li table thead tbody tr th td"
_CLEANER = nh3.Cleaner(
    tags={*_TAGS.split(), *(f"h{level}" for level in range(1, 7))},
    attributes={"*": {"dir"}, "span": {"class"}, "li": {"value"}},
)
