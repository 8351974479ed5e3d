"""Which rows are unlike the ones that a judge was calibrated on?"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from judgekit.arguments import get_column
from judgekit.cells import cell_text
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.spec import ANSWERS

FALSE_ALARMS = 0.05
MIN_KNOWN = 19  # with fewer, no row can be rarer than 1 in 20
MAX_KNOWN = 2000
_CHARACTERS = 1000  # of each cell
_CHUNK = 2000


def unlike(verdicts: Verdicts, known: pd.DataFrame | np.ndarray) -> np.ndarray:
    """Rows that are further from the known ones than 95% of those are from each other.

    `known` is another frame, or marks rows of this one. Distance is to the nearest known row, by
    TF-IDF of characters, so it sees new topics, languages and formats but not new meanings.
    """
    if not isinstance(known, pd.DataFrame | np.ndarray):
        raise TypeError(f"`novel` is True or the calibration set's DataFrame, got {known!r:.80}.")
    cells = {role: verdicts.texts[role] for role in ("input", *ANSWERS) if role in verdicts.texts}
    if not cells:
        raise ValueError("`novel` compares texts, and the frame has none of those judged.")
    codes, texts = pd.factorize(_joined(cells.values()))
    if other := isinstance(known, pd.DataFrame):
        reference = pd.unique(_joined(_known_cells(known, verdicts, list(cells))))
    else:
        reference = pd.unique(texts[codes[known]])
    if len(reference) < MIN_KNOWN:
        raise ValueError(f"`novel` needs {MIN_KNOWN} different known rows, got {len(reference)}.")
    familiar = pd.Index(texts).isin(reference)
    reference = _spread(reference, MAX_KNOWN)

    count = HashingVectorizer(
        analyzer="char_wb", ngram_range=(4, 4), alternate_sign=False, norm=None, dtype=np.float32
    ).transform
    # Rarity is measured on both sides alike; else every new row would seem to have rare words.
    pooled = np.append(reference, _spread(texts[~familiar], MAX_KNOWN))
    weigh = TfidfTransformer(sublinear_tf=True).fit(count(pooled)).transform
    vectors = weigh(count(reference))
    index = vectors.T.tocsr()
    among = (vectors @ index).toarray()
    np.fill_diagonal(among, 0)
    mark = np.sort(among.max(axis=1))[int(FALSE_ALARMS * (len(reference) + 1)) - 1]

    novel = np.zeros(len(texts), bool)
    new = np.flatnonzero(~familiar)
    for start in range(0, len(new), _CHUNK):
        rows = new[start : start + _CHUNK]
        nearest = (weigh(count(texts[rows])) @ index).toarray().max(axis=1)
        novel[rows] = (nearest < mark) | (nearest == 0)
    if not other:
        # Labelled rows stand for the others in a guarantee, so they face the same test.
        novel[pd.Index(texts).get_indexer(reference)] = among.max(axis=1) < mark
    return novel[codes]


def _known_cells(known: pd.DataFrame, verdicts: Verdicts, roles: list[str]) -> list[pd.Series]:
    """The calibration set's texts: those that were judged there, else in this frame's columns."""
    judged = Layout(known).verdicts(verdicts.column).texts if verdicts.column in known else {}
    names = {role: name for own in reversed(verdicts.roles) for role, name in own.items()}
    return [judged[r] if r in judged else get_column(known, names[r]) for r in roles]


def _joined(columns: Iterable[pd.Series]) -> np.ndarray:
    cells = zip(*columns, strict=True)
    joined = ["\n".join((cell_text(cell) or "")[:_CHARACTERS] for cell in row) for row in cells]
    return np.array(joined, object)


def _spread(texts: np.ndarray, most: int) -> np.ndarray:
    """At most `most` texts, whatever the order of the rows."""
    return texts[np.argsort(pd.util.hash_array(texts))[:most]]
