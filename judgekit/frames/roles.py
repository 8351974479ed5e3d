"""Which column plays each role, in a frame that is about to be judged or labelled."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import check_frame, get_column
from judgekit.cells import cell_text, transcript
from judgekit.criteria.check import Check
from judgekit.criteria.rubric import Rubric
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.spec import ANSWERS, ROLES
from judgekit.scale import fold

# Other tools' names for input, context, expected and output, under the column that tells whose.
_OTHER_TOOLS = {
    "user_input": ("user_input", "retrieved_contexts", "reference", "response"),  # Ragas
    "contexts": ("question", "contexts", "ground_truth", "answer"),  # Ragas before 0.2
    "actual_output": ("input", "retrieval_context", "expected_output", "actual_output"),  # DeepEval
}
_SPEAKS_OF_CONTEXT = re.compile(
    r"\b(?:the|its|given|provided|supplied) contexts?\b(?! of| window)"
    r"|\b(?:retrieved|given|provided|supplied) (?:context|passage|document|chunk)s?\b"
    r"|\bthe passages\b",
    re.IGNORECASE,
)
_SPEAKS_OF_REFERENCE = re.compile(
    r"\b(?:the|its) (?:reference(?= answer| ?[?.,]|$)|expected answer|gold answer|ground truth)",
    re.IGNORECASE,
)
_LIKE_CONTEXT = re.compile(r"context|retriev|passage|chunk|evidence|doc(?:s|uments?)$|^sources$")
_LIKE_ANSWER = re.compile(r"answer|respon|repl[yi]|complet|output|predict|generat|result")
_LIKE_BACKGROUND = re.compile(r"hist|prior|prev|prompt|example|shot|expect|refer|gold|ideal")
_ADVICE = {
    "input": 'Pass input="<column>", or input=False to judge without it.',
    "output": 'Pass output="<column>".',
}
# What a judge is shown beside the answers, unless told. None is a column that may be absent.
_DEFAULTS = {"input": "input", "context": None, "expected": None}
_FIRST_ROWS = 20  # that are read to tell what a column holds
_ROOM_FOR_CONTEXT = 200  # characters of an input


def find_roles(df: pd.DataFrame, /, **asked: Any) -> dict[str, Any]:
    """The column of each role. None takes the column of the role's name, if there is one."""
    present = _folded(df)
    lacking = (_is_default(role, name) for role, name in asked.items() if role not in present)
    # Only a call that would otherwise fail looks further, so no working call sends more columns.
    if any(lacking):
        asked = _with_conversations(df, _as_other_tools(df, asked))
    roles, absent = {}, {}
    for role, name in asked.items():
        if name is False and role not in ANSWERS:
            continue
        wanted = _as_spelled(df, role, role if name is None or name is True else name)
        if _is_default(role, name) and wanted not in df.columns:
            absent[role] = _ADVICE.get(role, "")
        elif name is not None or wanted in df.columns:
            get_column(df, wanted, advice=_ADVICE.get(role, ""))
            roles[role] = wanted.item() if isinstance(wanted, np.generic) else wanted
    answers = [roles[role] for role in ANSWERS if role in roles]
    if "input" in absent and answers and all(_holds_questions(df[name]) for name in answers):
        del absent["input"]
    if absent:
        chats = [c for c, cells in df.items() if "output" in absent and _mostly(cells, _has_reply)]
        if chats:
            absent = {"output": f'Pass output="<column>", such as "{chats[0]}".'}
        get_column(df, next(iter(absent)), advice=" ".join(absent.values()))
    return roles


def _as_spelled(df: pd.DataFrame, role: str, name: Any) -> Any:
    """A header typed "Expected " must not silently cost the judge its reference."""
    if not isinstance(name, str) or name in df.columns:
        return name
    alike = [c for c in df.columns if str(c).strip().casefold() == name.casefold()]
    if len(set(alike)) > 1:
        raise ValueError(f"The columns {alike} could each be {role}=. Name one.")
    return alike[0] if alike else name


def _holds_questions(cells: pd.Series) -> bool:
    """Whether the cells are conversations with the user's part in them, and so need no input."""
    given = cells.dropna().head(_FIRST_ROWS)
    return len(given) > 0 and all(
        any(turn.speaker == "user" for turn in transcript(cell) or ()) for cell in given
    )


def _lacks_output(df: pd.DataFrame, asked: Mapping[str, Any]) -> bool:
    return _is_default("output", asked.get("output")) and "output" not in _folded(df)


def _with_conversations(df: pd.DataFrame, asked: dict[str, Any]) -> dict[str, Any]:
    """`asked`, with the one column of whole conversations in place of an `output` that is absent.

    Beside a column of answers, conversations may be only what led up to those.
    """
    if not _lacks_output(df, asked):
        return asked
    taken = {fold(str(name)) for name in (*asked, *asked.values(), *Layout(df).written)}
    free = {name: cells for name, cells in df.items() if fold(str(name)) not in taken}
    whole = [name for name, cells in free.items() if _mostly(cells, _has_reply)]
    if len(whole) != 1 or _LIKE_BACKGROUND.search(fold(str(whole[0]))):
        return asked
    # One that ends with the user may be over, or may wait for an answer in any column of prose.
    waiting = not _mostly(free.pop(whole[0]), _ends_with_reply)
    rivals = (_may_be_answers(n, c) or (waiting and _mostly(c, _is_prose)) for n, c in free.items())
    return asked if any(rivals) else asked | {"output": whole[0]}


def _may_be_answers(name: Any, cells: pd.Series) -> bool:
    """By the name. A column of numbers such as "response_ms" is about an answer, and is none."""
    words = re.findall(r"[a-z]+", fold(str(name)))
    return any(map(_LIKE_ANSWER.search, words[-1:] if cells.dtype.kind in "iufmM" else words))


def _mostly(cells: pd.Series, holds: Callable[[Any], bool]) -> bool:
    """Whether it holds of most of the first cells. Some runs break off."""
    first = cells.dropna().head(_FIRST_ROWS)
    return 2 * sum(map(holds, first)) > len(first)


def _has_reply(cell: Any) -> bool:
    return any(turn.speaker == "assistant" for turn in transcript(cell) or ())


def _ends_with_reply(cell: Any) -> bool:
    return any(turn.speaker == "assistant" for turn in (transcript(cell) or [])[-1:])


def _is_prose(cell: Any) -> bool:
    return isinstance(cell, str) and " " in cell.strip() and not cell.startswith(("{", "["))


def as_unjudged(layout: Layout) -> Verdicts:
    """For a frame with no verdicts: blank ones, on the columns that `score` would read."""
    with suppress(ValueError):
        roles = find_roles(layout.df, input=None, context=None, expected=None, output=True)
        return replace(layout.foreign(None), unjudged=roles)
    return layout.foreign(None)


def as_judged_before(df: pd.DataFrame, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """For a `score` that would find no output: the columns of the run that it replaces, by role."""
    check_frame(df)
    asked = {role: given.get(role, default) for role, default in _DEFAULTS.items()}
    asked["output"] = given.get("output", "output")
    found = _as_other_tools(df, asked)
    runs = Layout(df).judged if _lacks_output(df, found) else ()
    before = [s.roles for run in runs if run.column == name for s in run.specs if s.kind == "score"]
    if not before:
        return {}
    unnamed = {role for role, given in asked.items() if given is None or _is_default(role, given)}
    at_hand = {role for role in unnamed if role in _folded(df) or found[role] != asked[role]}
    if at_hand - before[0].keys() or any(roles != before[0] for roles in before):
        raise ValueError(
            f"{name!r} was judged on {list(before[0].values())}, and the frame has other columns "
            'that a judge would read. Pass output="<column>", and False for any to withhold.'
        )
    return {role: column for role, column in before[0].items() if role in unnamed}


def roles_for(
    df: pd.DataFrame, rubric: Rubric, judged: Mapping[str, Any], **given: Any
) -> dict[str, Any]:
    """The columns that a judge will see, by role. A further column's role is its own name."""
    check_frame(df)
    needs = {role for criterion in rubric.criteria for role in criterion.needs}
    given = _DEFAULTS | given
    asked = {**given, **judged}
    unshown = all(c.template or isinstance(c, Check) for c in rubric.criteria)
    if _is_default("input", given["input"]) and unshown and "input" not in needs:
        asked["input"] = None  # no prompt would show it
    unmet = (asked[role] is None for role in (needs & asked.keys()) - _folded(df).keys())
    if rubric.itemised or any(unmet):
        asked = _as_other_tools(df, asked)
    roles = find_roles(df, **asked)
    for name in sorted(needs - set(ROLES)):
        roles |= find_roles(df, **{name: True})
    for role in ("context", "expected"):
        if given[role] is None and role in roles and roles[role] in map(roles.get, judged):
            del roles[role]  # a text is not its own reference unless the user says so
    return roles


def check_roles(
    df: pd.DataFrame, rubric: Rubric, roles: Mapping[str, Any], *, withheld: Collection[str]
) -> None:
    """Stop if a criterion asks about a text that its judge would not see."""
    spare = [
        c for c in df.columns if c not in roles.values() and _LIKE_CONTEXT.search(fold(str(c)))
    ]
    likely = {"context": spare[0]} if spare else {}
    for criterion in rubric.criteria:
        needs = {*criterion.needs, *["expected"] * (criterion.each == "reference sentence")}
        if lacking := sorted(needs - {"output"} - roles.keys()):
            column = likely.get(lacking[0], "<column>")
            raise ValueError(f'The criteria need {lacking[0]}. Pass {lacking[0]}="{column}".')
        for name in re.findall(r"\{ *([^{}]+?) *\}", criterion.template or ""):
            if name in df.columns and name not in (*needs, "expected_output"):
                raise ValueError(
                    f"The template has {{{name}}}, and the frame has that column. To fill it in, "
                    f'add needs=["{name}"] to the criterion.'
                )
        if isinstance(criterion, Check) or criterion.further:
            continue
        settled, text = {*roles, *withheld}, criterion.description
        lacks_reference = (
            _SPEAKS_OF_REFERENCE.search(text) and not {"expected", "context"} & settled
        )
        if lacks_reference and not _may_hold_context(df, roles):
            raise ValueError(
                f"{text!r:.120} speaks of a reference, but the judge would see none. Pass "
                'expected="<column>", or expected=False to go ahead without one.'
            )
        if "context" in settled or not _SPEAKS_OF_CONTEXT.search(text):
            continue
        if spare or not _may_hold_context(df, roles):
            raise ValueError(
                f"{text!r:.120} speaks of a context, but the judge would see "
                f'none. Pass context="{likely.get("context", "<column>")}", or context=False to '
                "go ahead without one."
            )


def _may_hold_context(df: pd.DataFrame, roles: Mapping[str, Any]) -> bool:
    """Whether "the context" may mean the reference, a part of the input, or the chat so far."""
    if "expected" in roles:
        return True
    first = {role: df[name].head(_FIRST_ROWS).tolist() for role, name in roles.items()}
    pasted = (len(cell_text(cell) or "") > _ROOM_FOR_CONTEXT for cell in first.get("input", ()))
    return any(pasted) or any(transcript(cell) for cells in first.values() for cell in cells)


def _is_default(role: str, name: Any) -> bool:
    return name is True or (isinstance(name, str) and name == role)


def _folded(df: pd.DataFrame) -> dict[str, Any]:
    return {fold(str(name)): name for name in df.columns}


def _as_other_tools(df: pd.DataFrame, asked: Mapping[str, Any]) -> dict[str, Any]:
    """`asked`, with the names of Ragas or DeepEval for the roles that the caller left open."""
    present, found = _folded(df), dict(asked)
    named = {name for name in asked.values() if isinstance(name, str)}
    tool = next((names for key, names in _OTHER_TOOLS.items() if key in present), ())
    for role, name in zip(ROLES, () if "output" in present else tool, strict=False):
        given = asked.get(role, False)
        # DeepEval's own "context" is the ideal one, and gives way to the one that was retrieved.
        free = role not in present or (name == "retrieval_context" and given is None)
        if (given is None or _is_default(role, given)) and free and name in present:
            column = present[name]
            unused = role in ("context", "expected") and get_column(df, column).isna().all()
            found[role] = given if unused or column in named else column
    return found
