"""Judged frames, built by hand."""

import numpy as np
import pandas as pd

from judgekit.frames.spec import Spec
from judgekit.scale import WINNERS


def judged(values, name="score", *, scale="1-5", model="test:judge", version="v1", **columns):
    """A column of verdicts with its status and spec. None is a failure."""
    pair = scale == WINNERS
    roles = {"a": "old", "b": "new"} if pair else {"input": "input", "output": "output"}
    kind = "pairwise" if pair else "score"
    spec = Spec(kind=kind, name=name, model=model, version=version, scale=scale, roles=roles)
    values = pd.Series(list(values), dtype="Float64" if isinstance(scale, str) else "string")
    status = np.where(values.isna(), "error", "ok")
    own = {name: values, f"{name}_status": status, f"{name}_spec": spec.to_json()}
    return pd.DataFrame(own | columns)


def duels(wins, ties, losses, failed=0, **columns):
    verdicts = ["b"] * wins + ["tie"] * ties + ["a"] * losses + [None] * failed
    return judged(verdicts, "winner", scale=WINNERS, **columns)


def calibrated(seed=0, rows=2000, labels=100, rate=0.7, tpr=0.9, tnr=0.8):
    """A pass/fail judge, the `truth`, and labels on the first rows."""
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < rate
    score = rng.random(rows) < np.where(truth, tpr, 1 - tnr)
    human = np.where(np.arange(rows) < labels, truth, np.nan)
    return judged(score, scale="binary", truth=truth, human=human)


def figures(result, row=0):
    table = result.to_frame()
    return tuple(table.iloc[row] if isinstance(row, int) else table.loc[row])
