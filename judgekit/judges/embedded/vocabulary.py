"""Text as T5's tokens, or the reason why it cannot be."""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer

from judgekit.judges.base import Failure

# The model was trained on inputs of up to 2,048 tokens, and attention grows with the square.
MAX_TOKENS = 2048
NAMED = 8  # characters that a failure names

# Only what the vocabulary lacks and another spelling says exactly.
_SPELLINGS = str.maketrans(
    {
        **dict.fromkeys("−‐‑‒―", "-"),
        **dict.fromkeys("`´ʼ‚‛", "'"),
        **dict.fromkeys("„‟", '"'),
        **dict.fromkeys("●◦▪‣", "•"),
        **dict.fromkeys("\u00ad\u2060\ufe0f", ""),
        **{c: " " + unicodedata.normalize("NFKC", c).replace("⁄", "/") for c in "¼½¾⅓⅔⅛"},
        "×": " x ",
        "÷": " / ",
        "±": " +/- ",
        "→": " -> ",
        "≥": " >= ",
        "≤": " at most ",
        "≠": " is not ",
        "≈": " about ",
        "©": "(c)",
        "⋯": "...",
    }
)
_BEFORE_NUMBER = re.compile(r"(<=?|(?<![^\s(])~)(?= ?[$€£]?\d++(?!>))")
_WORDS = {"<": " less than ", "<=": " at most ", "~": " about "}
# The tokenizer would turn 10⁵ into 105, and drop the mark of a character that was lost.
_GARBLED = re.compile(r"(?<=\d)[⁰¹²³⁴-⁹⁺⁻₀-₉]|\ufffd")


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._lacks = cache(self._is_unknown)

    def encode(self, text: str) -> tuple[str, ...]:
        """All of the text's tokens. Raises `Failure` where the model would see less than all."""
        text = _BEFORE_NUMBER.sub(lambda match: _WORDS[match[1]], text)
        text = unicodedata.normalize("NFC", text).translate(_SPELLINGS)
        # Going by character also keeps out "</s>" and the like, as "<" is no token by itself.
        garbled = set(_GARBLED.findall(text))
        if lacking := [c for c in dict.fromkeys(text) if self._lacks(c) or c in garbled]:
            more = f" and {len(lacking) - NAMED} more" if len(lacking) > NAMED else ""
            raise Failure(
                "error",
                f"The embedded judge's vocabulary lacks {', '.join(map(repr, lacking[:NAMED]))}"
                f"{more}. Judge this row with another model.",
            )
        tokens = self._tokenizer.encode(text).tokens
        if len(tokens) > MAX_TOKENS:
            raise Failure(
                "too_long",
                f"The prompt has {len(tokens):,} tokens, and the embedded judge reads "
                f"{MAX_TOKENS:,}. Judge this row with another model.",
            )
        return tuple(tokens)

    def starts(self, answer: str) -> list[int]:
        """The tokens that can begin an answer. A word counts in either case; a letter does not."""
        forms = {answer} if len(answer) == 1 else {answer.lower(), answer.capitalize()}
        return sorted({self._tokenizer.encode(form).ids[0] for form in forms})

    def _is_unknown(self, character: str) -> bool:
        return self._tokenizer.token_to_id("<unk>") in self._tokenizer.encode(character).ids
