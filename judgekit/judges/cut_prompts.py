"""Some servers cut a prompt to fit their context and still answer. Only the count shows it."""

import re

_CJK = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Words, runs of punctuation, and a few characters of a script without spaces. A tokenizer gives
# about a token for each, or more.
_PIECE = re.compile(rf"[{_CJK}]{{1,4}}|[^\W{_CJK}]+|[^\w\s]+")
_CJK_CHARACTER = re.compile(f"[{_CJK}]")
_CONTEXTS = [2**power for power in range(9, 21)]


def was_cut(text: str, tokens: int) -> bool:
    """Whether `tokens` is too few for this text.

    >>> text = "A plain sentence of some length. " * 700
    >>> was_cut(text, 4096), was_cut(text, 4900), was_cut(text[:17_000], 4096)
    (True, False, False)
    """
    if not 0 < tokens < len(text):
        return False
    if not any(abs(tokens - size) <= 4 for size in _CONTEXTS):
        return len(text) >= 4000 and tokens < 0.75 * len(_PIECE.findall(text))
    # A count that is the size of a context is suspect, so it is held to a likely count and not
    # to the lowest possible one.
    dense = len(_CJK_CHARACTER.findall(text))
    likely = 0.7 * dense + (len(" ".join(text.split())) - dense) / 4.5
    return tokens < 0.9 * max(len(_PIECE.findall(text)), likely)
