"""The one clustered variance."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def clustered(influence: Any, clusters: Any = None, count: int | None = None) -> tuple[Any, int]:
    """The variance of a sum of the rows' centred `influence`, and how many clusters it rests on.

    It is G / (G - 1) times the sum of squares of the G clusters' totals (Liang and Zeger 1986).
    With no `clusters` each row is one. A sparse matrix, a row for each row, gives a covariance.
    `count` replaces G where only some clusters inform the figure.

    >>> clustered(np.array([1.0, 1, -1, -1]), [0, 0, 1, 1])
    (16.0, 2)
    """
    rows = np.arange(influence.shape[0])
    groups = rows if clusters is None else pd.factorize(np.asarray(clusters))[0]
    count = int(groups.max(initial=-1)) + 1 if count is None else count
    if sparse.issparse(influence):
        totals = sparse.csr_array((np.ones(len(rows)), (groups, rows))) @ influence
        squares = (totals.T @ totals).toarray()
    else:
        squares = float(np.square(np.bincount(groups, influence)).sum())
    return squares * count / max(count - 1, 1), count


def count_clusters(clusters: Any) -> int:
    return len(pd.unique(np.asarray(clusters)))
