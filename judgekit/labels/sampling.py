"""Random samples, and the record of how rows came to be labelled."""

from __future__ import annotations

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from judgekit.arguments import names as as_list
from judgekit.cells import plain
from judgekit.frames.groups import read_groups, read_weights
from judgekit.frames.layout import SAMPLE, Layout, column_name
from judgekit.frames.values import as_column, constant
from judgekit.labels.row_ids import digest, draw_names
from judgekit.labels.task import Task
from judgekit.labels.texts import Texts, answers, in_order
from judgekit.wording import quote

# The seed for a stratified sample's order. In the order of drawing, large strata come first, and
# a row's place would hint at the judge's score.
_MIXED = "mixed"
_NO_CHANCE = 1e-5  # at any of the 30 places at which an order's lots are checked


def sample(
    df: pd.DataFrame, n: int, by: Hashable | list[Hashable] | None = None, *, seed: int = 0
) -> pd.DataFrame:
    """Which rows should people label? A random sample that records each row's chance.

    The rows come in random order, with `sample_weight` (1 / that chance) and `sample_source`.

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
    """
    check_size(n)
    layout = Layout(df)
    texts = sampled_texts(layout)
    names = draw_names(texts.ids)
    strata = np.zeros(len(df), int)
    for key in as_list(by):
        [codes], values = read_groups(layout, [key], most=len(df))
        strata = pd.factorize(strata * (len(values) + 1) + codes + 1)[0]
    sizes = np.bincount(strata)
    if len(sizes) > n:
        raise ValueError(
            f"by={by!r} makes {len(sizes):,} groups, and a sample of {n:,} must draw from each. "
            "Raise `n`, or group by fewer values: round a score, or bin it with pd.cut."
        )
    order = _fresh_order(layout, names, seed)
    ranks = pd.Series(order).groupby(strata[order]).cumcount().to_numpy()
    # Every group's first row, then every second row, and so on: equal shares until one runs out.
    taken = np.sort(np.lexsort((-sizes[strata[order]], ranks))[:n])
    drawn = order[taken]
    if len(sizes) > 1:
        drawn = drawn[_shuffle([names[position] for position in drawn], _MIXED)]
    chance = np.bincount(strata[drawn], minlength=len(sizes)) / sizes
    earlier, factor, picked = layout.origin()
    earlier = layout.sample_source() if picked else earlier
    weights = factor * sample_weights(layout)[drawn] / chance[strata[drawn]]
    population = Population.from_record(earlier) if earlier else Population.of(texts.columns, names)
    added = {
        column_name(SAMPLE, "weight"): as_column(weights.round(12)),
        column_name(SAMPLE, "source"): constant(_source(population, len(drawn)), len(drawn)),
    }
    for labels in layout.labelled:  # a label that is kept now stands for more rows too
        if labels.sampling is not None and (name := labels.companion("weight")):
            own = pd.Series(read_weights(layout, name, np.zeros(len(df), bool)))
            # By the share that was in fact kept, as the same lots may have chosen the labels.
            kept = pd.Series(np.isin(own.index, drawn)).groupby([strata, own]).transform("mean")
            added[name] = as_column((own / kept).to_numpy()[drawn].round(9))
    return df.iloc[drawn].assign(**added)


def sample_of_rows(layout: Layout, rows: np.ndarray, n: int, seed: int) -> tuple[np.ndarray, str]:
    """The positions that `sample` would draw from these `rows`, and its record of their source."""
    texts = sampled_texts(layout)  # of the whole frame, since taking rows would copy their texts
    names = draw_names([texts.ids[row] for row in rows])
    columns = replace(texts, runs=[texts.runs[i] for i in np.unique(texts.run_of[rows])]).columns
    order = _fresh_order(layout.take(rows), names, seed)
    return rows[order[:n]], _source(Population.of(columns, names), n)


def _source(population: Population, drawn: int) -> str:
    return json.dumps({**population._asdict(), "drawn": drawn}, separators=(",", ":"))


class Population(NamedTuple):
    """Enough about the rows that a draw was made from to know them again."""

    columns: tuple[Hashable, ...]
    size: int
    digest: str

    @classmethod
    def of(cls, columns: Sequence[Hashable], names: Sequence[str]) -> Population:
        return cls(tuple(map(plain, columns)), len(names), digest(" ".join(sorted(names))))

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Population:
        return cls(tuple(record["columns"]), record["size"], record["digest"])


@dataclass(frozen=True)
class Draw:
    """Rows in the order that people get them. Any first part of it is a random sample."""

    rows: Sequence[str]  # as `draw_names` names them
    strata: Sequence[int]
    sizes: Sequence[float]  # how many rows of the population each stratum stands for
    population: Population
    picked: bool = False

    @cached_property
    def id(self) -> str:
        return digest(repr((self.rows, self.strata, self.sizes, self.population, self.picked)))

    @cached_property
    def row_weights(self) -> dict[str, float]:
        """How many rows of the population each one stood for when the draw was made."""
        each = np.divide(self.sizes, np.bincount(self.strata, minlength=len(self.sizes)).clip(1))
        return dict(zip(self.rows, each[list(self.strata)].tolist(), strict=True))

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


def draw(layout: Layout, task: Task, texts: Texts, n: int | None) -> tuple[Draw, dict[str, int]]:
    """The draw from this frame, and its first `n` different rows: their ids and positions."""
    if n is not None:
        check_size(n)
    names = draw_names(texts.ids)
    weights, strata = np.unique(sample_weights(layout), return_inverse=True)
    order = _shuffle(names, _MIXED) if len(weights) > 1 else _fresh_order(layout, names, 0)
    if task.open_ended:  # from the far end, so that a rubric made of the notes is tested on others
        order = order[::-1]
    order = order[texts.answered[order]]
    rows = [names[position] for position in order]
    counts = np.bincount(strata[order], minlength=len(weights))
    source, factor, picked = layout.origin()
    made = Draw(
        rows=rows,
        strata=strata[order].tolist(),
        sizes=(weights * counts * factor).round(6).tolist(),
        population=Population.from_record(source) if source else Population.of(texts.columns, rows),
        picked=picked,
    )
    items: dict[str, int] = {}
    for position in order.tolist():
        items.setdefault(texts.ids[position], position)
        if len(items) == n:
            break
    if not items:
        raise ValueError(
            f"Nothing to label: no row has a value in {quote(answers(texts.runs[0]))}."
        )
    return made, items


def check_size(n: Any) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 1:
        raise ValueError(f"`n` is a number of rows, 1 or more; got {n!r:.80}.")


def _shuffle(names: Sequence[str], seed: int | str) -> np.ndarray:
    """Positions in a random order that depends on the names alone."""
    return np.argsort(_lots(names, seed))


def _lots(names: Sequence[str], seed: int | str) -> np.ndarray:
    lots = bytes.fromhex("".join([digest(f"{seed} {name}") for name in names]))
    return np.frombuffer(lots, ">u8")


def _fresh_order(layout: Layout, names: Sequence[str], seed: int) -> np.ndarray:
    """`_shuffle`, by other lots if these may have chosen the frame's rows already.

    In a sample by strata, the rows of the thinnest-drawn stratum have the lowest lots, and would
    come first. Its weights tell such a frame; once they are dropped, its lots still do.
    """
    lots = _lots(names, seed)
    recorded = layout.sample_column("weight")
    if len(np.unique(sample_weights(layout))) > 1 or (not recorded and _uneven(lots)):
        return _shuffle(names, f"{seed} {Population.of((), names).digest}")
    return np.argsort(lots)


def _uneven(lots: np.ndarray) -> bool:
    """Whether the k-th lowest lot is, for some k, far from where chance would put it."""
    if not len(lots):
        return False
    k = np.geomspace(1, len(lots), 30).round().astype(int)
    chance = special.betainc(k, len(lots) + 1 - k, np.sort(lots)[k - 1] / 2.0**64)
    return bool(np.minimum(chance, 1 - chance).min() < _NO_CHANCE)


def sampled_texts(layout: Layout) -> Texts:
    """What tells rows apart in `sample`, and does not change when they are judged again."""
    df = layout.df
    verdicts = next((each for each in layout.judged if each.spec), layout.foreign("score"))
    runs = list(map(in_order, verdicts.roles))
    if all(map(answers, runs)):
        return Texts.judged(verdicts, runs[:-1]) if verdicts.spec else Texts.plain(df, runs[0])
    if df.columns.empty and len(df):
        raise ValueError("The frame has no columns to sample.")
    columns = list(df.select_dtypes(exclude=["number", "bool"]).columns.unique()) or df.columns
    return Texts.plain(df, {str(i): name for i, name in enumerate(columns)})


def sample_weights(layout: Layout) -> np.ndarray:
    weights = read_weights(layout, layout.sample_column("weight"), np.ones(len(layout), bool))
    return np.ones(len(layout)) if weights is None else weights
