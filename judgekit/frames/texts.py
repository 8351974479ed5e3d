"""The texts that a judge read: their lengths, and which of them shaped its prompt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import names
from judgekit.cells import cell_text, decoded, id_text
from judgekit.frames.layout import Verdicts, column_name
from judgekit.frames.spec import ANSWERS, example_id
from judgekit.frames.values import is_numeric, read_values
from judgekit.scale import BINARY
from judgekit.wording import quote


def replaced_texts(verdicts: Verdicts) -> str:
    """A message if the frame no longer holds the answers that were judged; else nothing."""
    if not verdicts.stale:
        return ""
    hashes = [verdicts.companion("seen"), *(s.companion("seen") for s in verdicts.layout.labelled)]
    return (
        f"The verdicts in {verdicts.column!r} are of other texts than "
        f"{quote(verdicts.specs[0].answers)} now holds. "
        f"{'Apply the calibration' if verdicts.companion('from') else 'Judge them'} again. If the "
        f"texts were only tidied, drop {quote(filter(None, hashes))}."
    )


def require_current(verdicts: Verdicts) -> None:
    """Stop if the answers were replaced. Once the new ones are judged too, these are a baseline."""
    if problem := replaced_texts(verdicts):
        answers = verdicts.specs[0].answers
        runs = (run for run in verdicts.layout.judged if run.spec and run.spec.answers == answers)
        if verdicts.companion("from") or all(run.stale for run in runs):
            raise ValueError(problem)


def read_lengths(verdicts: Verdicts, text: Any, *, pair: bool) -> np.ndarray:
    """The characters in each judged text, NaN for NA; for pairs, b's minus a's.

    A column of numbers that the judge did not read holds lengths already, such as token counts.
    """
    usual = {"a": "output_a", "b": "output_b"} if pair else {"output": "output"}
    advice = 'text=("output", "output_v2")' if pair else 'text="answer"'
    advice = f"Name the {'two columns' if pair else 'column'} that the judge read: {advice}."
    if len(names(text)) not in (0, len(usual)):
        raise ValueError(advice)
    if text is None and (problem := replaced_texts(verdicts)):
        raise ValueError(problem)
    layout, roles = verdicts.layout, verdicts.spec.roles if verdicts.spec else {}

    def lengths(role: str, name: Hashable | None) -> np.ndarray:
        if name is None and roles and verdicts.has(role):
            return verdicts.measure(role, _characters, np.nan)
        if name is None:
            name = roles.get(role, verdicts.roles[0].get(role, usual[role]))
        return layout.measure(name, _characters if name in roles.values() else _sizes, advice)

    found = list(map(lengths, usual, names(text) or [None] * len(usual)))
    return found[1] - found[0] if pair else found[0]


def _sizes(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan) if is_numeric(column) else _characters(column)


def _characters(column: pd.Series) -> np.ndarray:
    # Text in brackets may be messages that were saved, which a judge reads as the messages.
    if isinstance(column.dtype, pd.StringDtype) and not column.str.match(r"\s*[\[{]").any():
        return column.str.len().to_numpy(float, na_value=np.nan)
    texts = map(cell_text, column.tolist())
    return np.array([None if cell is None else len(cell) for cell in texts], float)


def read_examples(verdicts: Verdicts, rows: np.ndarray) -> np.ndarray:
    """Those of the marked `rows` whose grade the judge's prompt gave away."""
    # An example that came from message objects, or from a row before CSV, is kept as plain data.
    return _examples(verdicts, rows, id_text) | _examples(verdicts, rows, _id_as_data)


def _id_as_data(cell: Any) -> str | None:
    return id_text(decoded(cell))


def _trimmed(cell: Any) -> str | None:
    return (text := _id_as_data(cell)) and text.strip()


def _examples(verdicts: Verdicts, rows: np.ndarray, text_of: Callable[[Any], Any]) -> np.ndarray:
    found = np.zeros(len(rows), bool)
    shown = {mark for spec in verdicts.specs for mark in spec.shown}
    columns = verdicts.take(np.flatnonzero(rows)).texts if shown else {}
    texts = [map(text_of, columns[role]) for role in ANSWERS if role in columns]
    if not texts:
        return found
    answers = [tuple(text or "" for text in row) for row in zip(*texts, strict=True)]
    asked = columns.get("input", [None] * len(answers))
    cases = list(zip(answers, map(text_of, asked), strict=True))
    # An example with no input is known by its answer alone, unless that is as common as "Yes".
    uses = Counter(answer for answer, _ in set(cases))
    found[rows] = [
        example_id(*answer, input=question) in shown
        or (uses[answer] == 1 and example_id(*answer) in shown)
        for answer, question in cases
    ]
    return found


def case_ids(texts: Mapping[str, pd.Series]) -> np.ndarray:
    """A hash of each row's answers and, after a dot, one of its input. Saved rubrics hold these."""
    answers = [map(_trimmed, texts[role]) for role in ANSWERS if role in texts]
    ids = [example_id(*(text or "" for text in row)) for row in zip(*answers, strict=True)]
    if "input" in texts:
        inputs = (example_id(input=_trimmed(cell)) for cell in texts["input"])
        ids = list(map(".".join, zip(ids, inputs, strict=True)))
    return np.array(ids, object)


def find_cases(known: set[str], texts: Mapping[str, pd.Series]) -> np.ndarray:
    """The rows whose id is `known`. Where either side has no input, the answers alone decide."""
    if "input" not in texts:
        known = {case.partition(".")[0] for case in known}
    ids = pd.Index(case_ids(texts), dtype=object)
    answers = pd.Index([case.partition(".")[0] for case in ids], dtype=object)
    found = ids.isin(known) | answers.isin(known)
    # If most of the known answers are here, those under another input had it edited or redacted.
    edited = answers.isin({case.partition(".")[0] for case in known.difference(ids)})
    edited &= ~found & ~answers.duplicated(keep=False)
    return found | edited if 2 * len(set(ids[found | edited])) > len(known) else found


def read_tuned(verdicts: Verdicts) -> np.ndarray:
    """The rows whose labels `align` used to write the rubric."""
    if not any(spec.tuned for spec in verdicts.specs):
        return np.zeros(len(verdicts.layout), bool)
    if (column := verdicts.companion("tuned")) is None:
        raise ValueError(
            f"The rubric of {verdicts.column!r} was aligned, but the column that marks its tuning "
            f"rows, {column_name(verdicts.stem, 'tuned')!r}, is gone. Keep it, or judge again."
        )
    return read_values(verdicts.layout.cells(column), BINARY) == 1
