"""One row in full: its verdicts with their reasons, and the texts that were judged."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import pandas as pd

from judgekit.cells import cell_text, transcript
from judgekit.frames.spec import Judged, locate
from judgekit.scale import PAIR, UNIT
from judgekit.widgets import render
from judgekit.widgets.verdicts import Verdicts, cell, present

SHORT = 120  # characters; a longer cell is shown as a text, and not in the table of values
_SHOWN_ENDS = ("reason", "confidence", "status", "ab", "ba", "norm", "passed", "cost", "spec")
_PAIRS = (("a", "b"), ("output_a", "output_b"), ("output", "output_v2"))


def row(df: pd.DataFrame, verdicts: list[tuple[str, Verdicts]], position: int) -> dict[str, Any]:
    """What `rowView` in detail.js shows. `verdicts` is an overall verdict, then its parts."""
    whole = verdicts[0][1] if verdicts else None
    columns = roles(df, whole)
    shown: set[Any] = set(columns.values())
    cards = [card(df, title, each, position) for title, each in verdicts]
    reasons = [each["reason"]["raw"] for each in cards[1:] if each["reason"]]
    # An overall reason mostly repeats its parts'. The cause of a failure is always kept.
    if reasons and cards[0]["reason"] and cards[0]["badge"]["tone"] != "none":
        repeats = any(reason in cards[0]["reason"]["raw"] for reason in reasons)
        cards[0]["reason"] = None if repeats else cards[0]["reason"]
    found: dict[str, Any] = {
        "index": index_text(df, position),
        "cards": cards,
        "texts": texts(df, columns, position),
    }
    for _, each in verdicts:
        shown |= {each.judged.column, *map(each.judged.companion, _SHOWN_ENDS)}
        shown |= set(each.humans) if len(each.humans) == 1 and each.label(position) else set()
    if whole:
        found["orders"] = orders(df, whole.judged, position)
        found["provenance"] = provenance(df, whole.judged.column, position)
        found["traceable"] = whole.judged.spec is not None
    return {**found, "others": others(df, shown, position)}


def roles(df: pd.DataFrame, verdicts: Verdicts | None) -> dict[str, str]:
    """The columns that the judge read: the spec's, else those with the usual names."""
    if verdicts and (spec := verdicts.judged.spec):
        named, suffix = spec.roles, verdicts.judged.suffix
    else:
        named, suffix = {role: role for role in ("input", "output", "expected", "context")}, ""
        pairs = [pair for pair in _PAIRS if set(pair) <= set(df.columns)]
        if verdicts and verdicts.scale == PAIR and pairs:
            del named["output"]
            named["a"], named["b"] = pairs[0]
    found = {role: present(df, name, suffix) for role, name in named.items()}
    return {role: column for role, column in found.items() if column is not None}


def preview(df: pd.DataFrame, columns: dict[str, str], position: int) -> list[str]:
    """Two lines that tell a row from its neighbours."""
    values = [
        cell(df, columns[role], position) for role in ("input", "output", "b") if role in columns
    ]
    if not values:
        row = df.iloc[position].tolist()
        values = sorted(row, key=lambda value: not isinstance(value, str | list))
    lines = []
    for value in values[:2]:
        said = [
            turn.text for turn in transcript(value) or () if turn.text and turn.role == "assistant"
        ]
        lines.append(render.excerpt(said[-1] if said else value))
    return lines


def index_text(df: pd.DataFrame, position: int) -> str:
    label = df.index[position]
    return render.excerpt(", ".join(map(str, label if isinstance(label, tuple) else [label])), 60)


def card(df: pd.DataFrame, title: str, verdicts: Verdicts, position: int) -> dict[str, Any]:
    """One verdict, with its reason and what people said."""
    scale, judged = verdicts.scale, verdicts.judged
    reason = cell(df, judged.companion("reason"), position)
    badge = verdicts.badge(df, position)
    ranged = scale and not (scale.categories or scale.binary) and badge["tone"] != "none"
    return {
        "title": title,
        "question": verdicts.question,
        "badge": badge,
        "out_of": f"{scale.high:g}" if scale and ranged and judged.spec else None,
        "confidence": UNIT.read(cell(df, judged.companion("confidence"), position)),
        "reason": render.field("", reason) if reason else None,
        "label": verdicts.label(position),
        "disagrees": verdicts.disagrees[position],
    }


def texts(df: pd.DataFrame, columns: dict[str, str], position: int) -> list[list[dict[str, Any]]]:
    """The judged texts in reading order. Those in one list stand side by side."""

    def field(role: str) -> dict[str, Any]:
        title = f"{role.upper()} · {columns[role]}" if role in ("a", "b") else columns[role]
        return {**render.field(title, cell(df, columns[role], position)), "role": role}

    groups = [["input"], ["a", "b"], ["output"], ["expected"], ["context"]]
    shown = [[field(role) for role in group if role in columns] for group in groups]
    return [group for group in shown if group]


def orders(df: pd.DataFrame, judged: Judged, position: int) -> list[dict[str, str]]:
    """A pair's verdict in each order."""
    found = []
    for end, first in (("ab", "A"), ("ba", "B")):
        if column := judged.companion(end):
            winner = PAIR.read(cell(df, column, position))
            text = "no verdict" if winner is None else ("A", "tie", "B")[int(winner)]
            found.append({"first": first, "text": text})
    return found


def provenance(df: pd.DataFrame, judge: str, position: int) -> str:
    """Who gave this row's verdict, by which rubric, and at what cost."""
    judged = locate(df.iloc[[position]], judge)  # a frame may mix judges
    if judged.spec is None:
        return "judge unknown"
    decider, cost = (cell(df, judged.companion(end), position) for end in ("decided_by", "cost"))
    facts = [
        judged.spec.model,
        judged.spec.samples > 1 and f"{judged.spec.samples} samples",
        decider and f"decided by {decider}",
        " ".join(filter(None, ["rubric", judged.spec.rubric, judged.spec.version])),
        isinstance(cost, int | float) and cost and f"${Decimal(f'{cost:.2g}'):f}",
    ]
    return " · ".join(map(str, filter(None, facts)))


def others(df: pd.DataFrame, shown: set[Any], position: int) -> dict[str, list[Any]]:
    """The cells of all other columns: the short as names and values, the long as texts."""
    short, long = [], []
    for number, name in enumerate(df.columns):
        value = df.iloc[position, number]
        if name in shown or (text := cell_text(value)) is None:
            continue
        if len(text) > SHORT or "\n" in text:
            long.append(render.field(name, value))
        else:
            short.append([str(name), text])
    return {"short": short, "long": long}
