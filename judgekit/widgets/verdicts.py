"""A frame's verdicts and labels, read for showing: what an analysis would refuse is still shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import NotEnoughData
from judgekit.frames.ratings import consensus
from judgekit.frames.scales import ScaleLike, find_scale
from judgekit.frames.values import distinct, read_values
from judgekit.arguments import get_column
from judgekit.cells import plain
from judgekit.criteria.rubric import DEFAULT_THRESHOLD, reaches
from judgekit.frames.spec import Judged, locate
from judgekit.labels.task import described, judged_rubric, specs_of
from judgekit.scale import PAIR, Scale, fold
from judgekit.stats.matching import Grid
from judgekit.widgets.render import excerpt


@dataclass(frozen=True, kw_only=True, eq=False)
class Verdicts:
    """One column of verdicts. The arrays have a value, or NaN, for each row of the frame."""

    judged: Judged
    humans: tuple[str, ...]
    scale: Scale | None  # None if the column cannot be read
    values: np.ndarray
    labels: np.ndarray
    failing: np.ndarray | None  # has a verdict that does not pass; None with no pass mark
    problem: str = ""

    @cached_property
    def question(self) -> str | None:
        """What was asked, if the column answers one known criterion."""
        specs, part = self.judged.specs, self.judged.part
        rubric = judged_rubric(specs[0]) if len({spec.version for spec in specs}) == 1 else None
        if rubric is None or (self.judged.end.startswith("__") and not part):  # or a member
            return None
        asked = [c for c in rubric.criteria if part is None or c.name == part.name]
        return asked[0].description if len(asked) == 1 and described(asked[0]) else None

    @cached_property
    def gaps(self) -> np.ndarray:
        """How far the judge is from people, as a share of the scale."""
        gaps = np.abs(self.values - self.labels)
        if self.scale is None or (self.scale.categories and self.scale != PAIR):
            return np.sign(gaps)
        return (gaps / (self.scale.high - self.scale.low)).round(9)

    @cached_property
    def disagrees(self) -> np.ndarray:
        """Where the two are on different levels; on a fine scale, over a quarter of it apart."""
        if self.scale is None:
            return np.zeros(len(self.values), bool)
        grid = Grid(self.scale)
        hit = next(iter(grid.hits(self.values, self.labels).values()))
        return ~hit & grid.decided(self.labels) & ~np.isnan(self.values)

    def text(self, value: float) -> str:
        """A value on this scale, as people say it."""
        if self.scale and self.scale.categories:
            name = self.scale.categories[int(value)]
            return name.upper() if self.scale == PAIR and name != "tie" else name
        if self.scale and self.scale.binary and value in (0, 1):
            return "pass" if value else "fail"
        return f"{round(value, 2):.12g}"

    def badge(self, df: pd.DataFrame, position: int) -> dict[str, str]:
        """One row's verdict, or the status that stands in its place."""
        if not np.isnan(value := self.values[position]):
            tone = "plain" if self.failing is None else "bad" if self.failing[position] else "good"
            return {"text": self.text(value), "tone": tone}
        status = excerpt(cell(df, self.judged.companion("status"), position), 20)
        if status not in ("", "ok"):
            return {"text": status.replace("_", " "), "tone": "none"}
        return {"text": excerpt(cell(df, self.judged.column, position), 20) or "–", "tone": "none"}

    def label(self, position: int) -> str | None:
        return None if np.isnan(self.labels[position]) else self.text(self.labels[position])


def read_verdicts(
    df: pd.DataFrame, judge: str, humans: tuple[str, ...], scale: ScaleLike | None = None
) -> Verdicts:
    """Read what can be read of both columns; `problem` says why the rest could not be."""
    judged = locate(df, judge)
    found, problem = None, ""
    values = labels = np.full(len(df), np.nan)
    for columns in dict.fromkeys([(judge, *humans), (judge,)]):
        try:
            shared = find_scale(df, columns, scale)
            values, *rest = (read_values(df, name, shared) for name in columns)
        except ValueError as error:
            problem = problem if isinstance(error, NotEnoughData) else str(error)
        else:
            found, labels = shared, consensus(np.column_stack(rest), shared) if rest else labels
            break
    return Verdicts(
        judged=judged,
        humans=humans,
        scale=found,
        values=values,
        labels=labels,
        failing=_failing(df, judged, found, values) if found else None,
        problem=problem,
    )


def _failing(
    df: pd.DataFrame, judged: Judged, scale: Scale, values: np.ndarray
) -> np.ndarray | None:
    # A list of criteria passes only if each does, which its mean cannot tell.
    passed = None if judged.end.startswith("__") else judged.companion("passed")
    if passed and get_column(df, passed).dtype.kind == "b":
        return ~df[passed].to_numpy(bool, na_value=True) & ~np.isnan(values)
    own = judged.part or judged.spec
    if scale.categories or not (own or scale.binary):  # another tool's pass mark is unknown
        return None
    mark = DEFAULT_THRESHOLD if own is None or own.threshold is None else own.threshold
    return ~reaches(scale.normalise(values), mark) & ~np.isnan(values)


def cell(df: pd.DataFrame, name: Any, position: int) -> Any:
    """One cell as JSON's types; None if there is no such column."""
    return None if name is None else plain(get_column(df, name).iloc[position])


def judged_columns(df: pd.DataFrame) -> list[str]:
    """The columns of overall verdicts, "score" and "winner" first."""
    names = dict.fromkeys(["score", "winner", *specs_of(df)])
    return [name for name in names if name in list(df.columns)]


def part_columns(df: pd.DataFrame, judge: str) -> dict[str, str]:
    """The columns of a verdict's criteria or members, by their names."""
    judged = locate(df, judge)
    prefix = f"{judged.stem}__"
    if judged.specs:
        parts = [part.name for spec in judged.specs if len(spec.parts) > 1 for part in spec.parts]
        parts += [member for spec in judged.specs for member in spec.members]
    else:
        ends = [c[len(prefix) :] for c in df.columns if isinstance(c, str) and c.startswith(prefix)]
        parts = [end for end in ends if not end.endswith(("_reason", "_confidence"))]
    found = {part: present(df, prefix + part, judged.suffix) for part in parts}
    return {part: column for part, column in found.items() if column}


def present(df: pd.DataFrame, name: str, suffix: str = "") -> str | None:
    """The one column `name`, with the suffix of a merge if it got one; else None."""
    return next((c for c in (f"{name}{suffix}", name) if list(df.columns).count(c) == 1), None)


def human_columns(
    df: pd.DataFrame, humans: tuple[str, ...], judge: str, part: str
) -> tuple[str, ...]:
    """People's columns for a criterion; the overall ones if `part` is an ensemble's member."""
    if any(part in spec.members for spec in locate(df, judge).specs):
        return humans
    splits = (str(human).partition("__") for human in humans)  # "human__ann" is one rater's
    found = (present(df, f"{stem}__{part}{mark}{rater}") for stem, mark, rater in splits)
    return tuple(filter(None, found))


def label_columns(df: pd.DataFrame) -> list[str]:
    """The column "human", and those that `with_labels` made under another name."""
    made = [name for name in df.columns if f"{name}_sampling" in df.columns]
    return [name for name in dict.fromkeys(["human", *made]) if present(df, name)]


def default_humans(df: pd.DataFrame, judge: str) -> tuple[str, ...]:
    """The first of `label_columns`; for the judge's `score__tone`, `human__tone`."""
    humans = tuple(label_columns(df)[:1])
    if part := str(judge).partition("__")[2]:
        return human_columns(df, humans, judge, part)
    spec = locate(df, judge).spec
    asked = [human_columns(df, humans, judge, part.name) for part in spec.parts] if spec else []
    # Labels for some of a rubric's criteria say nothing of its overall score.
    partial = any(asked) and not all(asked) and beside(df, humans[0], "sampling")
    return () if partial else humans


def beside(df: pd.DataFrame, human: Any, what: str) -> str | None:
    """`human_split` for `human`, and also for `human__tone`."""
    return present(df, f"{str(human).partition('__')[0]}_{what}")


def held_out(df: pd.DataFrame, humans: Sequence[Any]) -> np.ndarray:
    """The rows whose labels, by default any, stay unseen while a rubric is tuned."""
    held = np.zeros(len(df), bool)
    for name in filter(None, (beside(df, human, "split") for human in humans or label_columns(df))):
        codes, words = distinct(get_column(df, name))
        held |= np.array([*(fold(str(word)) == "holdout" for word in words), False])[codes]
    return held
