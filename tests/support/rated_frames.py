"""Seeded frames for the tests of agreement and bias."""

import numpy as np
import pandas as pd

from judgekit.frames.spec import Spec


def rated(n=200, seed=0, noise=0.7, names=("score", "human")):
    """Columns of 1-5 ratings that share a hidden quality."""
    rng = np.random.default_rng(seed)
    quality = rng.normal(3, 1.1, n)
    seen = {name: np.clip(np.rint(quality + rng.normal(0, noise, n)), 1, 5) for name in names}
    return pd.DataFrame(seen).astype(int)


def with_spec(df, scale="1-5", name="score", model="m", version="v1", **more):
    spec = Spec(kind="score", name=name, model=model, version=version, scale=scale, **more)
    return df.assign(**{f"{name}_spec": spec.to_json()})


def estimates(result):
    return result.to_frame().estimate
