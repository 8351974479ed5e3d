"""A hash of the answers that a label is about, which travels in its row."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from judgekit.cells import decoded, id_text
from judgekit.frames.spec import example_id

SEEN = "text-"  # starts each hash, so that CSV never takes one for a number


def answer_id(*cells: Any) -> str | None:
    """Of an output, or of a pair's two in their order. None if one is NA.

    >>> answer_id("007") == answer_id(7.0) != answer_id(8)
    True
    """
    texts = [id_text(decoded(cell)) for cell in cells]
    if None in texts:
        return None
    return SEEN + example_id("\0".join(_as_saved(str(text)) for text in texts))


def _as_saved(text: str) -> str:
    """Without what a trip through CSV or Excel may change."""
    with suppress(ValueError):
        return f"{float(text):.12g}"
    return "".join(text.split()).casefold()
