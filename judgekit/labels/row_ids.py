"""A row's id: a hash of the texts that a person is shown.

Saved label files depend on these hashes, so they can never change.

CSV turns some texts into other things: "007" comes back as 7, and "None" or "" as NA. An id is
therefore a stem, which such a trip leaves alone, and a mark for the spelling of each such text.
"""

from __future__ import annotations

import ast
import re
import warnings
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import get_column
from judgekit.cells import id_text
from judgekit.frames.scales import READ_AS_NA

STEM = 16
_NUMBER = re.compile(r"\s*[-+]?(?:(\d+)|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", re.A | re.I)
_CONTAINER = re.compile(r"""[\[({][-\d'"\[{\]}]""")


def digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=STEM // 2).hexdigest()


def row_ids(df: pd.DataFrame, columns: Iterable[Hashable]) -> list[str]:
    """Each row's id, from its cells in these columns."""
    advice = "Labels find their rows by the text of that column."
    cells = [map(_forms, get_column(df, name, advice=advice).tolist()) for name in columns]
    ids = []
    for row in zip(*cells, strict=True):
        stem = digest("".join([f"{len(text)}:{text}" for text, _ in row]))
        ids.append(stem + "".join([f"-{i}{mark}" for i, (_, mark) in enumerate(row) if mark]))
    return ids


def _forms(value: Any) -> tuple[str, str]:
    """What CSV keeps of a cell, and a mark for the spelling that it may lose."""
    if isinstance(value, str) and _CONTAINER.match(value):
        value = _container(value)
    text = id_text(value)
    if text is None:
        return "", ""
    if len(text) > 40:
        return text, ""
    if READ_AS_NA.fullmatch(text):
        kept = ""
    elif text.lower() in ("true", "false"):
        kept = text.lower()
    elif number := _NUMBER.fullmatch(text):
        whole = number[1] or float(text).is_integer()
        # Twelve digits, since `read_csv` may be off in a float's last few.
        kept = str(int(text if number[1] else float(text))) if whole else f"{float(text):.12g}"
    else:
        return text, ""
    return kept, f"{zlib.crc32(text.encode()):08x}" if isinstance(value, str) else ""


def _container(text: str) -> Any:
    """The list or dict that CSV wrote as this text, if it did."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
        return value if repr(value) == text else text
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text


def match(recorded: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """For each recorded id that has a row, the id that the row has now."""
    wanted, present = set(recorded), set(ids)
    found = {row: row for row in wanted & present}
    lost = wanted - present
    stems = {row[:STEM] for row in lost}
    near = defaultdict(list)
    for row in present - wanted:
        if row[:STEM] in stems:
            near[row[:STEM]].append(row)
    guesses = []
    for old in lost:
        marks = set(old.split("-"))
        for new in near[old[:STEM]]:
            if marks <= set(new.split("-")) or marks >= set(new.split("-")):
                guesses.append((old, new))
    uses = Counter(row for guess in guesses for row in guess)
    return found | {old: new for old, new in guesses if uses[old] == uses[new] == 1}


def draw_names(ids: Sequence[str]) -> list[str]:
    """A name for each row in a draw, where identical rows count apart: "3f…", "3f…#1"."""
    names = [row[:STEM] for row in ids]
    copies = np.flatnonzero(pd.Index(names, dtype=object).duplicated(keep=False)).tolist()
    seen: Counter[str] = Counter()
    # Numbered in random order, or the first system of a long frame would get every first copy.
    for position in sorted(copies, key=lambda i: (ids[i], digest(f"{i} {ids[i]}"))):
        stem = names[position]
        names[position] += f"#{seen[stem]}" if seen[stem] else ""
        seen[stem] += 1
    return names


def shown_swapped(row: str) -> bool:
    """Whether this pair is shown with `b` first."""
    return int(digest(f"side {row[:STEM]}"), 16) % 2 == 1
