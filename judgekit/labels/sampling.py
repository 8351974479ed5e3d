"""Random samples, and the record of how rows came to be labelled."""

from __future__ import annotations

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from judgekit.arguments import get_column
from judgekit.cells import plain
from judgekit.frames.spec import SAMPLE_WEIGHT
from judgekit.labels.rows import digest, row_ids, units
from judgekit.labels.task import ROLES, SUPPORT, Task, specs_of

SAMPLE_SOURCE = "sample_source"
# The seed for a stratified sample's order. In the order of drawing, large strata come first, and
# a row's place would hint at the judge's score.
_MIXED = "mixed"


def sample(
    df: pd.DataFrame, n: int, by: Hashable | list[Hashable] | None = None, *, seed: int = 0
) -> pd.DataFrame:
    """Which rows should people label? A random sample that records each row's chance.

    >>> df = pd.DataFrame({"output": list("abcdefgh"), "passed": [True] * 6 + [False] * 2})
    >>> sorted(sample(df, 4, by="passed")["sample_weight"].tolist())
    [1.0, 1.0, 3.0, 3.0]

    Parameters
    ----------
    n
        How many rows; all of them if the frame has fewer.
    by
        A column or a list of them. Each value gets an equal share of the sample, as far as its
        rows go, so that rare scores are seen. Analyses undo this with the weights.
    seed
        The same texts and seed give the same sample, however the frame is sorted.

    Returns
    -------
    The rows in random order, with `sample_weight` (1 / the chance of being drawn) and
    `sample_source`, from which `label` and `label_sheet` learn what they were drawn from.
    """
    check_size(n)
    columns = _text_columns(df)
    names = units(row_ids(df, columns))
    keys = [] if by is None else by if isinstance(by, list) else [by]
    strata = np.zeros(len(df), int)
    for key in keys:
        codes, values = pd.factorize(get_column(df, key), use_na_sentinel=False)
        strata = pd.factorize(strata * len(values) + codes)[0]
    sizes = np.bincount(strata)
    if len(sizes) > n:
        raise ValueError(
            f"by={by!r} makes {len(sizes):,} groups, and a sample of {n:,} must draw from each. "
            "Raise `n`, or group by fewer values: round a score, or bin it with pd.cut."
        )
    order = _shuffle(names, seed)
    ranks = pd.Series(order).groupby(strata[order]).cumcount().to_numpy()
    # Every group's first row, then every second row, and so on: equal shares until one runs out.
    taken = np.sort(np.lexsort((-sizes[strata[order]], ranks))[:n])
    drawn = order[taken]
    if len(sizes) > 1:
        drawn = drawn[_shuffle([names[position] for position in drawn], _MIXED)]
    chance = np.bincount(strata[drawn], minlength=len(sizes)) / sizes
    weights = _weights(df)[drawn] / chance[strata[drawn]]
    earlier = _source(df) if SAMPLE_WEIGHT in df.columns else None
    population = earlier or Population.of(columns, names)
    source = json.dumps({**population._asdict(), "drawn": len(drawn)}, separators=(",", ":"))
    added = {
        SAMPLE_WEIGHT: pd.array(weights.round(12), "Float64"),
        SAMPLE_SOURCE: pd.Categorical([source] * len(drawn)),
    }
    return df.iloc[drawn].assign(**added)


class Population(NamedTuple):
    """Enough about the rows that a draw was made from to know them again."""

    columns: tuple[str, ...]
    size: int
    digest: str

    @classmethod
    def of(cls, columns: Sequence[str], names: Sequence[str]) -> Population:
        return cls(tuple(map(plain, columns)), len(names), digest(" ".join(sorted(names))))

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Population:
        return cls(tuple(record["columns"]), record["size"], record["digest"])


@dataclass(frozen=True)
class Draw:
    """Rows in the order that people get them. Any first part of it is a random sample."""

    rows: Sequence[str]  # as `units` names them
    strata: Sequence[int]
    sizes: Sequence[float]  # how many rows of the population each stratum stands for
    population: Population
    picked: bool = False

    @cached_property
    def id(self) -> str:
        return digest(repr((self.rows, self.strata, self.sizes, self.population, self.picked)))

    def to_record(self) -> dict[str, Any]:
        return {
            "type": "draw",
            "id": self.id,
            "picked": self.picked,
            "population": self.population._asdict(),
            "sizes": self.sizes,
            "strata": self.strata if len(self.sizes) > 1 else None,
            "rows": " ".join(self.rows),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Draw:
        rows, population = record["rows"].split(), Population.from_record(record["population"])
        strata = record["strata"] or [0] * len(rows)
        return cls(rows, strata, record["sizes"], population, record["picked"])


def draw(df: pd.DataFrame, task: Task, n: int | None) -> tuple[Draw, dict[str, int]]:
    """The draw from this frame, and its first `n` different rows: their ids and positions."""
    if n is not None:
        check_size(n)
    ids = row_ids(df, task.columns.values())
    names = units(ids)
    weights, strata = np.unique(_weights(df), return_inverse=True)
    order = _shuffle(names, _MIXED if len(weights) > 1 else 0)
    order = order[task.answered(df)[order]]
    rows = [names[position] for position in order]
    counts = np.bincount(strata[order], minlength=len(weights))
    population, factor, picked = _origin(df)
    made = Draw(
        rows=rows,
        strata=strata[order].tolist(),
        sizes=(weights * counts * factor).round(6).tolist(),
        population=population or Population.of(list(task.columns.values()), rows),
        picked=picked,
    )
    items: dict[str, int] = {}
    for position in order.tolist():
        items.setdefault(ids[position], position)
        if len(items) == n:
            break
    if not items:
        raise ValueError(f"Nothing to label: no row has a value in {sorted(task.answers)}.")
    return made, items


def check_size(n: Any) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 1:
        raise ValueError(f"`n` is a number of rows, 1 or more; got {n!r:.80}.")


def _shuffle(names: Sequence[str], seed: int | str) -> np.ndarray:
    """Positions in a random order that depends on the names alone."""
    lots = bytes.fromhex("".join([digest(f"{seed} {name}") for name in names]))
    return np.argsort(np.frombuffer(lots, ">u8"))


def _text_columns(df: pd.DataFrame) -> list[str]:
    """The columns that tell rows apart, and that judging again will not change."""
    specs = list(specs_of(df).values())
    roles = specs[0].roles if specs else {role: role for role in (*SUPPORT, "output")}
    if {"output", "a"} & {role for role, name in roles.items() if name in df.columns}:
        return [roles[role] for role in ROLES if role in roles and roles[role] in df.columns]
    if df.columns.empty and len(df):
        raise ValueError("The frame has no columns to sample.")
    return list(df.select_dtypes(exclude=["number", "bool"]).columns.unique()) or list(df.columns)


def _weights(df: pd.DataFrame) -> np.ndarray:
    if SAMPLE_WEIGHT not in df.columns:
        return np.ones(len(df))
    weights = pd.to_numeric(get_column(df, SAMPLE_WEIGHT), errors="coerce")
    values = weights.to_numpy(float, na_value=np.nan)
    if not (np.isfinite(values) & (values > 0)).all():
        raise ValueError(
            f"Column {SAMPLE_WEIGHT!r} is read as 1 / a row's chance of being drawn, so it needs "
            "a positive number in every row. Draw the sample again, or rename the column."
        )
    return values


def _source(df: pd.DataFrame, name: Hashable = SAMPLE_SOURCE) -> Population | None:
    """What `sample` drew this frame from, unless rows were since dropped or added."""
    record = _shared(df, name)
    return Population.from_record(record) if record.get("drawn") == len(df) else None


def _shared(df: pd.DataFrame, name: Hashable) -> dict[str, Any]:
    """The JSON that every row has in this column; empty if they differ, or have none."""
    texts = get_column(df, name).unique() if name in df.columns else []
    try:
        return dict(json.loads(texts[0])) if len(texts) == 1 else {}
    except (ValueError, TypeError):
        return {}


def _origin(df: pd.DataFrame) -> tuple[Population | None, float, bool]:
    """What the frame is a sample of, a factor for its weights, and whether it is hand-picked."""
    for stem in (str(name).removesuffix("_action") for name in df.columns):
        if not {f"{stem}_action", f"{stem}_audit"} <= set(df.columns):
            continue
        if accepted := _source(df, f"{stem}_audit_source"):
            return accepted, accepted.size / len(df), False
        audited = df[f"{stem}_audit"].astype(str).str.lower().isin(["true", "1", "1.0"])
        unread = df[f"{stem}_action"].isin(["accept"]).to_numpy() & ~audited.to_numpy()
        if not (unread.any() or _shared(df, f"{stem}_triage").get("rows") == len(df)):
            return None, 1, True  # only the rows that `triage` sent to people
    return _source(df) if SAMPLE_WEIGHT in df.columns else None, 1, False
