"""Which labels are a random sample, and how many rows each stands for.

Within a draw, a label's weight is its stratum's size over the labels made there. Where draws
overlap, each gives its share of the weight by its sampling rate (Hartley's multiple-frame
estimator), and each part of the overlap is then scaled to its known size.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from judgekit.errors import warn
from judgekit.frames.layout import Layout
from judgekit.frames.spec import UNSEEN_SHARE
from judgekit.labels.file import Contents
from judgekit.labels.row_ids import STEM, draw_names, row_ids
from judgekit.labels.sampling import Draw, Population, sample_weights, sampled_texts
from judgekit.labels.texts import Texts

MANY_SKIPPED = 0.2
TELLING_ABSENCE = 5  # where this many earlier labels are due, finding none is no chance


@dataclass(eq=False)
class _Round:
    """A draw, as far as people got with it."""

    draw: Draw
    weights: dict[str, float]  # of its labelled rows
    members: set[str]  # the rows that had a chance
    reached: Sequence[str]  # those that people got to
    placed: bool = True  # False if the population has other rows, and we cannot tell which
    rate: float = field(init=False)  # of its own labels, without any that it takes over

    def __post_init__(self) -> None:
        self.rate = len(self.weights) / sum(self.weights.values())
        self.even = len(self.draw.sizes) == 1  # whether all its members had the same chance
        self._own = self.draw.row_weights if len(self.draw.rows) == len(self.members) else {}

    def stands_for(self, row: str) -> float:
        """How many rows of the population a member is: several, if the frame was a sample."""
        return self._own.get(row, 1)


def weigh(
    layout: Layout,
    texts: Texts,
    contents: Contents,
    labelled: Set[str],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's weight (NaN unless drawn and labelled), whether it could have been drawn, and
    whether people passed it over.

    `labelled` has the stems of the rows with a blind label.
    """
    names = draw_names(texts.ids)
    made: dict[str | None, set[str]] = defaultdict(set)
    before = {}  # by draw, the rows that had a label when it got its first; one may be resumed
    for record in contents.records:
        if record["blind"] and record["values"] and record["row"][:STEM] in labelled:
            if (key := record.get("draw")) not in made:
                before[key] = set().union(*made.values())
            made[key].add(record["row"][:STEM])
    draws = [(draw, made[key], before.get(key, set())) for key, draw in contents.draws.items()]
    # With no output there is nothing to label, so such a row is no gap in any sample.
    blank = ~texts.answered & np.array([name[:STEM] not in labelled for name in names], bool)
    whole = {d.population: d.rows for d, _, _ in draws if len(d.rows) == d.population.size}

    def members(population: Population, done: Set[str]) -> Sequence[str] | None:
        """The rows that a sample was drawn from: all, the unlabelled, or those triage accepted."""
        if population in whole:
            return whole[population]
        unlabelled = np.array([name[:STEM] not in done for name in names], bool)
        actions = filter(None, (each.triage("action") for each in layout.judged))
        accepted = [layout.words(column) == "accept" for column in actions]
        for own in _namings(layout, texts, population):
            for kept in (np.ones_like(blank), ~blank, unlabelled, unlabelled & ~blank, *accepted):
                if Population.of(population.columns, list(compress(own, kept))) == population:
                    return list(compress(names, kept & ~blank))
        return None

    rounds = _rounds(draws, labelled, members)
    if layout.sample_column("weight"):
        now = dict(zip(names, sample_weights(layout).tolist(), strict=True))
        rounds = [each for each in rounds if not _sampled_since(each, now)]
    weights, covered = _combine(rounds)
    # Rows that are identical to one that had a chance share that chance, and its weight.
    here, there = (Counter(name[:STEM] for name in each) for each in (names, covered))
    weight = np.full(len(names), np.nan)
    for i, name in enumerate(names):
        if name in weights:
            weight[i] = weights[name] * max(1, here[name[:STEM]] / there[name[:STEM]])
    eligible = np.array([name[:STEM] in there for name in names], bool)
    eligible |= blank & eligible.any()
    if not eligible.all() and (lost := [r for r in rounds if not r.placed]):
        warn(
            f"These labels are a sample of {lost[0].draw.population.size:,} rows, and cannot "
            "stand for this frame's. Call `with_labels` on the frame that was sampled and filter "
            "afterwards; if rows were drawn `by` a column, label some from each group."
        )
    reached = set().union(*(each.reached for each in rounds))
    return weight, eligible, np.array([name in reached for name in names], bool) & np.isnan(weight)


def _sampled_since(each: _Round, now: dict[str, float]) -> bool:
    """Whether the frame, whose rows have the weights `now`, is a later and uneven sample."""
    then = each.draw.row_weights
    thinned = any(now.get(row, 0) > 1.001 * then.get(row, np.inf) for row in each.weights)
    if uneven := thinned and (len(each.draw.sizes) > 1 or len(set(now.values())) > 1):
        warn(
            "These labels were drawn before this frame was sampled, and cannot stand for it. "
            "Call `with_labels` on the whole frame, and sample afterwards."
        )
    return uneven


def _namings(layout: Layout, texts: Texts, population: Population) -> Iterator[list[str]]:
    """The ways in which `sample` may have named these rows: it need not read what people did."""
    yield draw_names(texts.ids)
    yield draw_names(sampled_texts(layout).ids)
    if set(population.columns) <= set(layout.df.columns):
        yield draw_names(row_ids(layout.df, population.columns))


def _rounds(
    draws: Iterable[tuple[Draw, Set[str], Set[str]]],
    labelled: Set[str],
    members: Callable[[Population, Set[str]], Sequence[str] | None],
) -> list[_Round]:
    rounds: list[_Round] = []
    for draw, own, done in draws:
        first = next((each for each in rounds if _is_rest(draw, each, done)), None)
        reached = [] if draw.picked and not first else _reached(draw, own, labelled)
        weights = _spread(draw, {row for row in reached if row[:STEM] in labelled})
        if first:
            more = _stems(weights)
            both = {*first.weights, *(row for row in first.draw.rows if row[:STEM] in more)}
            weights, reached = _spread(first.draw, both), [*first.reached, *reached]
            rounds[rounds.index(first)] = replace(first, weights=weights, reached=reached)
            continue
        if not weights:
            continue
        strata = {s for row, s in zip(draw.rows, draw.strata, strict=True) if row in weights}
        if sum(draw.sizes[s] for s in strata) >= (1 - UNSEEN_SHARE) * sum(draw.sizes):
            strata = set(range(len(draw.sizes)))
        known = members(draw.population, done) if len(strata) == len(draw.sizes) else None
        rows = (row for row, s in zip(draw.rows, draw.strata, strict=True) if s in strata)
        placed = known is not None or len(draw.rows) == draw.population.size
        new = _Round(draw, weights, set(rows if known is None else known), reached, placed)
        if _by_chance(new, rounds, done):
            rounds.append(new)
    for each in rounds:
        kin = [r for r in rounds if not r.placed and r.draw.population == each.draw.population]
        each.members = each.members.union(*(r.members for r in kin))

    def overlaps(each: _Round) -> bool:
        return any(r.placed and r.members & each.members for r in rounds)

    # Without knowing a sample's population, its share of an overlap is unknown too.
    return [each for each in rounds if each.placed or not overlaps(each)]


def _reached(draw: Draw, own: Set[str], labelled: Set[str]) -> Sequence[str]:
    """The rows down to the last that was labelled in this draw."""
    waiting, reach = set(own), 0
    for place, row in enumerate(draw.rows, 1):
        if row[:STEM] in waiting or (reach == place - 1 and row[:STEM] in own):  # or its copy
            waiting.discard(row[:STEM])
            reach = place
        elif not waiting:
            break
    skipped = sum(row[:STEM] not in labelled for row in draw.rows[:reach])
    if skipped > max(3, MANY_SKIPPED * reach):
        warn(
            f"{skipped:,} of the first {reach:,} rows drawn were skipped. Estimates take them to "
            "be like the rest; label them if they may not be."
        )
    return draw.rows[:reach]


def _spread(draw: Draw, rows: Set[str]) -> dict[str, float]:
    """Each stratum's size, shared among those of its rows that are given."""
    strata = {row: s for row, s in zip(draw.rows, draw.strata, strict=True) if row in rows}
    counts = Counter(strata.values())
    return {row: draw.sizes[stratum] / counts[stratum] for row, stratum in strata.items()}


def _is_rest(draw: Draw, earlier: _Round, done: Set[str]) -> bool:
    """Whether a draw is of just those rows that people left blank in an earlier one."""
    rows, whole = _stems(draw.rows), _stems(earlier.draw.rows)
    return rows < whole and rows.isdisjoint(done) and whole - rows <= _stems(earlier.weights)


def _stems(rows: Iterable[str]) -> set[str]:
    return {row[:STEM] for row in rows}


def _by_chance(new: _Round, earlier: Sequence[_Round], done: Set[str]) -> bool:
    """False if the new draw's frame was filtered by the earlier labels, which is no chance.

    A frame of all the rows that were still unlabelled is no such filter: the round then takes
    over the labelled ones too, each standing for itself, and so speaks for the whole (Des Raj).
    """
    again = sum(row[:STEM] in done for row in new.members)
    continued = [each for each in earlier if _stems(each.members - new.members) <= done]
    others = new.members.difference(*(each.members for each in continued))
    due = sum(each.rate * len(each.members & others) for each in earlier)
    if earlier and (again == len(new.members) or (not again and due >= TELLING_ABSENCE)):
        return False
    for each in continued:
        taken = each.members - new.members
        new.even &= not taken.difference(*(other.weights for other in earlier))
        new.weights |= {row: each.stands_for(row) for row in taken}
        new.members |= each.members
    return True


def _combine(rounds: Sequence[_Round]) -> tuple[dict[str, float], list[str]]:
    """The weights of all rounds together, and the rows that they stand for."""
    within: dict[str, tuple[int, ...]] = defaultdict(tuple)
    for i, each in enumerate(rounds):
        for row in each.members:
            within[row] += (i,)
    groups = defaultdict(list)
    for row, shared in within.items():
        groups[shared].append(row)
    weights: dict[str, float] = {}
    covered: list[str] = []
    for shared, rows in groups.items():
        total = sum(rounds[i].rate for i in shared)
        found: dict[str, float] = defaultdict(float)
        for i in shared:
            share = rounds[i].rate / total
            for row, weight in rounds[i].weights.items():
                if within[row] == shared:
                    found[row] += weight * share
        if found and all(rounds[i].even for i in shared):
            # These rows all had the same chance, and equal weights give a narrower interval.
            found = dict.fromkeys(found, sum(found.values()) / len(found))
        if found and len(groups) > 1 and all(rounds[i].placed for i in shared):
            # Draws share their lots, so a later one may find a part's first rows all labelled.
            factor = sum(map(rounds[shared[0]].stands_for, rows)) / sum(found.values())
            found = {row: weight * factor for row, weight in found.items()}
        weights |= found
        if found or len(rows) <= UNSEEN_SHARE * len(within):
            covered += rows
    return weights, covered
