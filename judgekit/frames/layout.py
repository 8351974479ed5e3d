"""Where things are in a frame. No other module builds a column's name or takes one apart.

A name is a stem, any criterion, member or rater after "__", what the column holds after "_", and
the suffix of a merge: `score__tone_reason_x`. docs/api.md and docs/labels.md list the columns.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from judgekit.arguments import NotEnoughData, check_frame, check_names, get_column, names
from judgekit.frames.seen import answer_id, context_id, differing, recorded
from judgekit.frames.spec import ROLES, SAMPLING, SPLITS, STATUSES, Part, Spec
from judgekit.frames.values import distinct, map_distinct
from judgekit.scale import BINARY, PAIR, UNIT, Scale, fold
from judgekit.wording import quote

Kind = Literal["score", "pairwise"]
Measure = Callable[[pd.Series], np.ndarray]  # from a column to a figure for each cell
SAMPLE = "sample"  # the stem of the columns that `sample` writes: "weight" and "source"
TRIAGE = ("action", "cause", "audit", "audit_source", "triage")
_LABELS = ("note", "weight", "sampling", "split", "file", "asked", "seen")
FEW_EDITS = 0.05  # of the answers; a file may cut or respell as many
# Columns that restate a verdict, with their scales. The first three are of the whole row.
_DERIVED = {"norm": UNIT, "passed": BINARY, "support_b": UNIT, "ab": PAIR, "ba": PAIR}
# What `tournament` writes beside its verdicts. The last is the row that a duel came from.
DUEL_SYSTEMS, DUEL_TEXTS, DUEL_ROW = ("system_a", "system_b"), ("output_a", "output_b"), "duel_row"
_USUAL_PAIRS = (("a", "b"), DUEL_TEXTS, ("output", "output_v2"))


def column_name(stem: Hashable, what: str = "", *, parts: Iterable[str] = ()) -> str:
    """The name of a column to write.

    >>> column_name("score", "reason", parts=["tone"])
    'score__tone_reason'
    """
    return "__".join([str(stem), *parts]) + (f"_{what}" if what else "")


def verdict_columns(spec: Spec) -> dict[tuple[str, str], str]:
    """Every column that a run writes, in order, by its part ("" for the whole) and content."""
    if spec.kind == "pairwise":
        derived = ["ab", "ba", "consistent", "support_b"]
    else:
        derived = ["norm", "passed"] if isinstance(spec.scale, str) else []
    keys = [("", what) for what in ["", *derived]]
    itemised = [part.name for part in spec.parts if part.each]
    several = len(spec.parts) > 1
    for part in spec.part_names:
        keys += [(part, what) for what in ("", "reason", "confidence")]
        keys += [(part, "items")] * (part in itemised)
        # A member's mean of several criteria cannot tell whether it passed each.
        keys += [(part, "passed")] * (part in spec.members and several and "passed" in derived)
    keys += [("", "items")] * bool(itemised)
    cascade = ["decided_by", "saved"] if spec.cascade else []
    keys += [("", what) for what in ["reason", "confidence", "status", *cascade]]
    keys += [("", "tuned")] if spec.tuned else []
    keys += [("", what) for what in ("cost", "time", "seen", "spec")]
    return {key: column_name(spec.name, key[1], parts=filter(None, key[:1])) for key in keys}


class Origin(NamedTuple):
    """What a frame is a sample of."""

    source: dict[str, Any] | None = None  # the record that `sample` made of the rows drawn from
    factor: float = 1  # for the rows' weights
    picked: bool = False  # the rows were not drawn by chance


class Layout:
    """A frame's verdicts and labels, also after a filter, concat, merge or trip through CSV."""

    def __init__(self, df: pd.DataFrame) -> None:
        check_frame(df)
        self._whole = df.copy(deep=False)  # the caller may sort theirs in place
        self._rows: np.ndarray | None = None
        self._root: Layout | None = None  # that these rows were taken from
        self._measured: dict[Hashable, np.ndarray] = {}
        self._marks: dict[str, list[tuple[str, str, str]]] = {}
        self._names = [name for name in df.columns.unique() if isinstance(name, str)]

    def take(self, rows: np.ndarray) -> Layout:
        """The layout of the rows at these positions. It copies a column only when asked for it."""
        part = Layout(self._whole)
        part._rows = rows if self._rows is None else self._rows[rows]
        part._measured, part._root = self._measured, self._root or self
        return part

    @cached_property
    def df(self) -> pd.DataFrame:
        return self._whole if self._rows is None else self._whole.iloc[self._rows]

    def __len__(self) -> int:
        return len(self._whole if self._rows is None else self._rows)

    def cells(self, name: Hashable) -> pd.Series:
        """One column, or an error that suggests the one that was meant."""
        column = get_column(self._whole, name)
        return column if self._rows is None else column.iloc[self._rows]

    def measure(self, name: Hashable, function: Measure, advice: str = "") -> np.ndarray:
        """A figure for each cell. All slices share one pass, and so copy none of the texts."""
        column = get_column(self._whole, name, advice=advice)
        if (name, function) not in self._measured:
            self._measured[name, function] = function(column)
        found = self._measured[name, function]
        return found if self._rows is None else found[self._rows]

    def words(self, name: Hashable | None) -> np.ndarray:
        """Each cell's text, whatever its case and spacing; "" for NA, or if there is no column."""
        if name is None:
            return np.full(len(self), "", object)
        return map_distinct(self.cells(name), lambda cell: fold(str(cell)), "", object)

    def find(self, name: Hashable, suffix: str = "") -> Any:
        """The column `name`, or None. A merge may have added its suffix, and CSV makes it text."""
        check_names(name)
        candidates = [f"{name}{suffix}"] if suffix else []
        found = (c for c in [*candidates, name, str(name)] if c in self._whole.columns)
        return next(found, None)

    def _marked(self, what: str) -> list[tuple[str, str, str]]:
        """The name, stem and suffix of each column that holds `what`, the longest first."""
        if what not in self._marks:
            split = ((name, *name.rpartition(f"_{what}")) for name in self._names)
            found = [(name, stem, suffix) for name, stem, mark, suffix in split if mark and stem]
            self._marks[what] = sorted(found, key=lambda each: -len(each[0]))
        return self._marks[what]

    @cached_property
    def _runs(self) -> list[Verdicts]:
        """The overall verdicts that each column of specs describes."""
        runs = []
        for name, stem, suffix in self._marked("spec"):
            codes, cells = distinct(self.cells(name))
            read = [Spec.from_cell(cell, name) for cell in cells]
            if specs := tuple(dict.fromkeys(filter(None, read))):
                positions = [specs.index(spec) if spec else -1 for spec in [*read, None]]
                column = self.find(stem, suffix) or stem
                runs.append(Verdicts(self, column, stem, suffix, specs, np.array(positions)[codes]))
        return runs

    @cached_property
    def judged(self) -> list[Verdicts]:
        """Each column of overall verdicts: "score" and "winner", then the rest in their order."""
        made = {run.column for run in self._runs}
        logs = {stem + suffix for _, stem, suffix in self._marked("support_b")}
        rest = [name for name in self._names if name in made | logs]
        usual = [name for name in ("score", "winner") if name in self._names]
        return [self.verdicts(name) for name in dict.fromkeys([*usual, *rest])]

    def verdicts(self, name: Hashable | None = None, kind: Kind | None = None) -> Verdicts:
        """A column of verdicts; by default "score", "winner", or the only one of its `kind`."""
        advice = "Judge the frame first, or name the column of verdicts." if name is None else ""
        name = self.default(kind) if name is None else self.column_of(name)
        get_column(self._whole, name, advice=advice)
        for run in self._runs:
            for each in [run, *map(run.derived, _DERIVED), *run.parts.values()]:
                if each and each.column == name:
                    return each
        return self.foreign(name)

    def column_of(self, name: Any) -> Hashable:
        """A criterion's name stands for its column, unless a column has that name."""
        if not isinstance(name, str) or name in self._whole.columns:
            return name
        found = [run.parts[name].column for run in self._runs if name in run.parts]
        return found[0] if len(found) == 1 else name

    def foreign(self, name: Hashable) -> Verdicts:
        """Verdicts with no spec, whose companions go by their names alone."""
        merged = (stem for _, stem, suffix in self._marked("status") if stem + suffix == name)
        stem = next(merged, str(name))
        return Verdicts(self, name, stem, str(name)[len(stem) :], (), np.full(len(self), -1))

    def default(self, kind: Kind | None = None) -> Hashable:
        """The column that a call judges by when it names none."""
        found = [each.column for each in self.judged if kind in (None, each.kind)]
        if len(found) > 1 and found[0] not in ("score", "winner"):
            raise ValueError(f"Several columns were judged: {quote(found)}. Name one as `judge`.")
        if found:
            return found[0]
        usual = "winner" if kind == "pairwise" else "score"
        # A log of pairs may hold the two orders alone.
        if self.judged and not self.foreign(usual).companion("ab"):
            return self.judged[0].column  # of another kind: the caller says why it cannot serve
        return usual

    @cached_property
    def labelled(self) -> list[Labels]:
        """Each column of overall labels: "human", then those that `with_labels` made."""
        made = {stem + suffix for _, stem, suffix in self._marked("sampling")}
        found = dict.fromkeys(["human", *(name for name in self._names if name in made)])
        return [self.labels(name) for name in found if name in self._names]

    def labels(self, name: Hashable) -> Labels:
        """A column of labels: the consensus, a criterion's or a rater's."""
        get_column(self._whole, name)
        text = str(name)
        records = [each for what in ("sampling", "split") for each in self._marked(what)]
        for _, stem, suffix in records:
            bare = text.removesuffix(suffix)
            if text.endswith(suffix) and (bare == stem or bare.startswith(f"{stem}__")):
                parts = tuple(bare[len(stem) :].split("__")[1:])
                return Labels(self, name, stem, suffix or self.side_of(text, stem), parts)
        stem, *rest = text.split("__")
        return Labels(self, name, stem, self.side_of(text, stem), tuple(rest))

    def side_of(self, name: str, stem: str) -> str:
        """The suffix of the labels that a column with none stands among; "" if that is unknown.

        A merge adds no suffix to a column that only one side had, such as a rater's.
        """
        sides = {s + suffix: suffix for _, s, suffix in self._marked("sampling") if s == stem}
        before = takewhile(name.__ne__, self._names) if any(sides.values()) and name != stem else ()
        return ["", *(sides[column] for column in before if column in sides)][-1]

    def labels_for(self, verdicts: Verdicts, humans: Iterable[Hashable] = ()) -> list[Hashable]:
        """People's columns for the question that `verdicts` answer; of `humans`, if any are named.

        By default they are the first that may answer it, from the same side of a merge if any.
        """
        fitting = [each for each in self.labelled if each.may_answer(verdicts)]
        own = [each for each in fitting if each.suffix == verdicts.suffix]
        found = [self.labels(name) for name in humans] or (own or fitting)[:1]
        if verdicts.part and not verdicts.is_member:
            return [column for each in found if (column := each.of_criterion(verdicts.part))]
        if found and not humans and verdicts.spec and found[0].companion("sampling"):
            # Labels for some of a rubric's criteria say nothing of its overall score.
            parts = [part for part in verdicts.spec.parts if not part.check] or verdicts.spec.parts
            asked = [found[0].of_criterion(part.name) for part in parts]
            found = [] if any(asked) and not all(asked) else found
        return [each.column for each in found if each.column != verdicts.column]

    def humans(self, judge: Hashable | None, human: Any) -> list[Hashable]:
        """The labels for a call that needs some: `human`, else those for `judge`, else "human"."""
        if found := names(human) or self.labels_for(verdicts := self.verdicts(judge)):
            return found
        if verdicts.unlabelled:
            rated = [part.column for part in verdicts.parts.values() if self.labels_for(part)]
            raise NotEnoughData(
                f"People did not answer {quote(verdicts.unlabelled)}, so {verdicts.column!r} as a "
                f"whole has no labels. Name the columns that have some: judge={rated}."
            )
        same = (each for each in self.labelled if not each.of_other_texts(verdicts))
        if others := [each.column for each in same if each.companion("sampling")]:
            raise NotEnoughData(
                f"The labels in {quote(others)} are of other criteria than "
                f"{verdicts.column!r}. Name the column of verdicts that they answer, or pass "
                "one criterion's labels as human=."
            )
        return ["human"]

    def held_out(self, humans: Iterable[Hashable] = ()) -> np.ndarray:
        """The rows whose labels, by default any, stay unseen while a rubric is tuned."""
        found = [self.labels(name) for name in humans] or self.labelled
        return np.any([np.zeros(len(self), bool), *(each.held_out for each in found)], axis=0)

    def without_held_labels(self, humans: Iterable[Hashable] = ()) -> Layout:
        """The frame with NA for every label and note that is held out."""
        if not (
            held := [s for s in [*map(self.labels, humans), *self.labelled] if s.held_out.any()]
        ):
            return self
        df = self.df.copy(deep=False)
        for each in held:
            for name in each.columns("note", "sampling"):
                df[name] = df[name].convert_dtypes().mask(each.held_out).array
        return Layout(df)

    def sample_column(self, what: str, suffix: str = "") -> str | None:
        """The column of `sample`'s "weight" or "source", which a merge of two runs renames."""
        name = column_name(SAMPLE, what)
        return self.find(name, suffix) or self.find(name, "_x")

    def origin(self) -> Origin:
        """What `sample` or `triage` recorded of how these rows were chosen."""
        for _, stem, suffix in self._marked("action"):
            columns = {what: self.find(column_name(stem, what), suffix) for what in TRIAGE}
            if not columns["audit"]:
                continue
            source, own = self.record(columns["audit_source"]), self.sample_source()
            if own and own["digest"] == source.get("digest"):  # a sample of the audit's rows
                return Origin(own)
            if source.get("drawn") == len(self):
                return Origin(source, source["size"] / len(self))
            accepted = self.words(columns["action"]) == "accept"
            audited = np.isin(self.words(columns["audit"]), ["true", "1", "1.0"])
            whole = self.record(columns["triage"]).get("rows") == len(self)
            if not (whole or (accepted & ~audited).any()):
                return Origin(picked=True)  # only the rows that `triage` sent to people
        return Origin(self.sample_source())

    def sample_source(self) -> dict[str, Any] | None:
        """What `sample` drew these rows from, unless some were since dropped or added."""
        source = self.record(self.sample_column("source")) if self.sample_column("weight") else {}
        return source if source.get("drawn") == len(self) else None

    def record(self, name: Hashable | None) -> dict[str, Any]:
        """The JSON that every row has in this column; empty if they differ, or have none."""
        texts = [] if name is None else self.cells(name).unique()
        try:
            return dict(json.loads(texts[0])) if len(texts) == 1 else {}
        except (ValueError, TypeError):
            return {}

    @cached_property
    def bookkeeping(self) -> set[str]:
        """The columns that hold our own records, which nobody reads or searches."""
        whats = ("spec", "file", "source", "triage", "asked", "seen")
        marked = (each for what in whats for each in self._marked(what))
        ours = {SAMPLE, *(v.stem for v in self.judged), *(v.stem for v in self.labelled)}
        return {name for name, stem, _ in marked if stem.removesuffix("_audit") in ours}

    @cached_property
    def written(self) -> set[Any]:
        """The columns of verdicts and labels and of all about them, but for reasons and notes."""
        runs = [each for whole in self.judged for each in (whole, *whole.parts.values())]
        about = [*_DERIVED, "confidence", "status", "decided_by", "cost", "time", "saved", "items"]
        about.append("from")  # the score behind a calibrated one
        found = {each.column for each in runs} | {self.sample_column("weight")}
        found |= {each.companion(what) for each in runs for what in about}
        found |= {each.triage(what) for each in runs for what in TRIAGE}
        found |= {c for each in self.labelled for c in each.columns("weight", "sampling", "split")}
        return (found | self.bookkeeping) - {None}

    def replaced_by(self, spec: Spec) -> list[str]:
        """The columns of an earlier run on the same texts. Any other overwrite is refused."""
        advice = f'Pass another name=, such as name="{spec.name}_2".'
        runs = [run for run in self._runs if (run.stem, run.suffix) == (spec.name, "")]
        old: set[str] = set()
        for earlier in runs[0].specs if runs else ():
            if earlier.answers != spec.answers:
                held = f"Column {spec.name!r} holds the verdicts on {earlier.answers}."
                raise ValueError(f"{held} {advice}")
            old |= set(verdict_columns(replace(earlier, name=spec.name)).values())
            old |= {column_name(spec.name, what) for what in TRIAGE if runs[0].triage("triage")}
        replaced = [c for c in self._names if c in old and c not in spec.roles.values()]
        self.check_free(verdict_columns(spec).values(), advice, replaced)
        return replaced

    def verdicts_on(self, texts: Collection[Hashable]) -> list[str]:
        """All columns of the runs that judged any of these columns."""
        written = (
            self.find(name, run.suffix)
            for run in self._runs
            for spec in run.specs
            if set(spec.answers) & set(texts)
            for name in verdict_columns(replace(spec, name=run.stem)).values()
        )
        return list(dict.fromkeys(filter(None, written)))

    def earlier_labels(self, name: str) -> list[Hashable]:
        """The columns that an earlier `with_labels` wrote under this name."""
        made = self.find(column_name(name, "sampling"))
        return Labels(self, name, name, "", ()).all_columns if made else []

    def check_free(self, new: Iterable[str], advice: str, replacing: Collection[Any] = ()) -> None:
        """Stop if writing the `new` columns would overwrite any but those they are `replacing`."""
        if taken := [name for name in new if name in self.df.columns and name not in replacing]:
            raise ValueError(f"This would overwrite the columns {taken}. {advice}")

    def write(
        self, new: Mapping[str, Any], advice: str = "", replacing: Collection[Any] = ()
    ) -> pd.DataFrame:
        """A plain frame with the `new` columns at its end, and without those they replace."""
        self.check_free(new, advice, replacing)
        kept = self.df.drop(columns=list(replacing), errors="ignore").reset_index(drop=True)
        result = pd.concat([pd.DataFrame(kept), pd.DataFrame(new, copy=False)], axis=1)
        return result.set_axis(self.df.index).rename_axis(columns=self.df.columns.name)


@dataclass(frozen=True, eq=False, repr=False)
class Verdicts:
    """A column of verdicts, with all that the frame says of how each row's was made."""

    layout: Layout
    column: Any
    stem: str  # "score", for the columns "score", "score_norm", "score__tone" and "score_x"
    suffix: str  # what a merge added: "_x"
    specs: tuple[Spec, ...]  # each distinct one in the frame; none if the judge is unknown
    spec_of: np.ndarray  # each row's position among them; -1 if it has none
    part: str = ""  # the criterion or the ensemble's member, if the column is of one alone
    what: str = ""  # one of `_DERIVED`, if the column restates the verdict
    unjudged: Mapping[str, Any] | None = None  # with no verdicts, the texts' columns by role

    @property
    def spec(self) -> Spec | None:
        return self.specs[0] if self.specs else None

    def spec_at(self, position: int) -> Spec | None:
        return (*self.specs, None)[self.spec_of[position]]

    @property
    def kind(self) -> str:
        paired = self.column == "winner" or self.companion("ab")
        return self.spec.kind if self.spec else "pairwise" if paired else "score"

    @cached_property
    def as_labels(self) -> Labels | None:
        """The same column as people's labels, if `with_labels` wrote it."""
        labels = self.layout.labels(self.column)
        ours = labels.parts or self.column == labels.companion("")
        return labels if ours and labels.companion("sampling") else None

    @property
    def is_member(self) -> bool:
        return any(self.part in spec.members for spec in self.specs)

    @property
    def is_list(self) -> bool:
        """Whether this is a mean of criteria, of which some must also pass by themselves."""
        required = any(spec.required for spec in self.specs)
        return required and bool(self.parts) and self.what != "passed"

    @cached_property
    def scores(self) -> Verdicts | None:
        """For a run's column of passes, the column of scores behind it."""
        found = self.specs and self.what == "passed" and self.layout.find(self.stem, self.suffix)
        return replace(self, column=found, what="") if found else None

    @property
    def spared(self) -> np.ndarray:
        """Where a criterion found nothing to judge, such as no claim, in a row that is ok."""
        if not any((part := self.criterion(spec)) and part.each for spec in self.specs):
            return np.zeros(len(self.layout), bool)
        return self.cells.isna().to_numpy() & (self.statuses == "ok")

    @property
    def criteria(self) -> set[str]:
        """The names of all that its runs asked, also where this column is of one alone."""
        return {part.name for spec in self.specs for part in spec.parts}

    def criterion(self, spec: Spec) -> Part | None:
        """The one of a spec's several criteria that this column is of."""
        return next((part for part in spec.parts if part.name == self.part), None)

    @property
    def scales(self) -> list[Scale]:
        """The scales that the specs give this very column."""
        specs = [spec for spec in self.specs if not self.part or self.part in spec.part_names]
        own = (_DERIVED.get(self.what) or (self.criterion(s) or s).scale for s in specs)
        return list(dict.fromkeys(map(Scale.parse, own)))

    def companion(self, what: str) -> str | None:
        """The column that holds this one's "status", "confidence", "ab"..., if there is one."""
        own = self.part and what in ("reason", "confidence", "items")
        own = own or (what == "passed" and self.is_member)
        if self.part and not own and what not in ("status", "tuned", "time", "seen", "spec"):
            return None  # a member's orders and cost are not the ensemble's
        name = column_name(self.stem, what, parts=[self.part] if own else [])
        return self.layout.find(name, self.suffix)

    @property
    def systems(self) -> list[str]:
        """The columns that name each duel's `a` and `b`, if these are a tournament's verdicts."""
        found = [self.layout.find(name, self.suffix) for name in DUEL_SYSTEMS]
        stacked = all(tuple(spec.answers) == DUEL_TEXTS for spec in self.specs)
        return found if stacked and all(found) else []

    def triage(self, what: str) -> str | None:
        """One of the `TRIAGE` columns, whether it was written before a merge or after."""
        before = column_name(self.stem, what, parts=filter(None, [self.part]))
        find = self.layout.find
        return find(column_name(self.column, what)) or find(before, self.suffix)

    def derived(self, what: str) -> Verdicts | None:
        """The same verdicts as their column of "passed", "ab" or the like has them."""
        column = self.companion(what)
        return replace(self, column=column, what=what) if column else None

    @cached_property
    def parts(self) -> dict[str, Verdicts]:
        """The columns of the criteria and of an ensemble's members, by their names."""
        titles = [name for spec in self.specs for name in spec.part_names]
        if not self.specs:
            ends = (name.partition("__") for name in self.layout._names)
            titles = [end for stem, _, end in ends if end and stem == self.stem]
            titles = [name for name in titles if not name.endswith(("_reason", "_confidence"))]
        find = self.layout.find
        found = {name: find(column_name(self.stem, parts=[name]), self.suffix) for name in titles}
        parts = {
            name: replace(self, column=c, part=name, what="") for name, c in found.items() if c
        }
        return {} if self.part else parts

    @property
    def checks(self) -> dict[str, Verdicts]:
        """Those of the `parts` that code decided."""
        names = {part.name for spec in self.specs for part in spec.parts if part.check}
        return {name: part for name, part in self.parts.items() if name in names}

    @property
    def unlabelled(self) -> list[str]:
        """The criteria that people did not answer, if they answered others."""
        asked = [name for name in self.parts if name in self.criteria - self.checks.keys()]
        lacking = [name for name in asked if not self.layout.labels_for(self.parts[name])]
        return lacking if len(lacking) < len(asked) else []

    @cached_property
    def statuses(self) -> np.ndarray:
        """Each row's status; "" where none is recorded."""
        return self.layout.words(self.companion("status"))

    @cached_property
    def failed(self) -> np.ndarray:
        """Where the judge's status says that it gave no verdict."""
        if (name := self.companion("status")) is None:
            return np.zeros(len(self.layout), bool)
        statuses = self.layout.cells(name)
        failed = map_distinct(statuses, lambda cell: fold(str(cell)) in STATUSES[1:], False, bool)
        # The status is the whole row's: one criterion, member or order may still have its verdict.
        partial = self.part or self.what in ("ab", "ba")
        return failed & self.layout.cells(self.column).isna().to_numpy() if partial else failed

    @cached_property
    def cells(self) -> pd.Series:
        """The column, with NA in place of whatever a failed row holds."""
        column = self.layout.cells(self.column)
        if not self.failed.any():
            return column
        return (column.astype("boolean") if column.dtype == bool else column).mask(self.failed)

    @cached_property
    def roles(self) -> list[dict[str, Hashable]]:
        """For each spec, the columns that it read and the frame still has, by role.

        A last entry serves the rows with no spec. Where no row has one, the usual names do.
        """
        named: list[Mapping[str, Any]] = [spec.roles for spec in self.specs]
        if not named:
            usual = {role: role for role in ROLES if role not in ("a", "b")}
            pairs = [p for p in _USUAL_PAIRS if all(self.layout.find(c, self.suffix) for c in p)]
            if self.kind == "pairwise" and pairs:
                del usual["output"]
                usual["a"], usual["b"] = pairs[0]
            named = [self.unjudged or usual]
        found = [{r: self.layout.find(c, self.suffix) for r, c in own.items()} for own in named]
        present = [{role: c for role, c in own.items() if c is not None} for own in found]
        return [*present, present[0]]

    def roles_at(self, position: int) -> dict[str, Hashable]:
        """The columns that were judged in one row."""
        return self.roles[self.spec_of[position]]

    @property
    def texts(self) -> dict[str, pd.Series]:
        """The cells that the judge read, by role. After a concat, each row has its own run's."""
        found = {}
        for role in dict.fromkeys(role for own in self.roles for role in own):
            if len({own.get(role) for own in self.roles}) == 1:
                found[role] = self.layout.cells(self.roles[0][role])
                continue
            cells = np.full(len(self.layout), None)
            for name, rows in self._judged_in(role):
                column = self.layout.cells(name)
                cells[rows] = column.to_numpy(object)[rows]
            found[role] = pd.Series(cells, column.index, dtype=object)
        return found

    def has(self, role: str) -> bool:
        return any(role in own for own in self.roles)

    def measure(self, role: str, function: Measure, blank: Any) -> np.ndarray:
        """`Layout.measure` of the text that each row's judge read; `blank` if it read none."""
        found = np.full(len(self.layout), blank)
        for name, rows in self._judged_in(role):
            found[rows] = self.layout.measure(name, function)[rows]
        return found

    def _judged_in(self, role: str) -> Iterator[tuple[Hashable, np.ndarray]]:
        """Each column that played the role, and the rows in which it did."""
        columns = [own.get(role) for own in self.roles]
        for name in set(columns) - {None}:
            yield name, np.array([column == name for column in columns])[self.spec_of]

    def take(self, rows: np.ndarray) -> Verdicts:
        """The verdicts of the rows at these positions."""
        return replace(self, layout=self.layout.take(rows), spec_of=self.spec_of[rows])

    def answer_ids(self, rows: np.ndarray) -> list[str | None]:
        """The `answer_id` of what the judged columns now hold, in the rows at these positions."""
        texts, roles = self.take(rows).texts, ("a", "b") if self.kind == "pairwise" else ("output",)
        if not all(map(self.has, roles)):
            return [None] * len(rows)
        return list(map(answer_id, *(texts[role] for role in roles)))

    def context_ids(self, rows: np.ndarray) -> list[str | None]:
        """The `context_id`s in these rows, if the verdicts are on each sentence or passage."""
        asked = (p for spec in self.specs for p in spec.parts)
        own = (p for p in asked if p.name == self.part or self.part not in self.criteria)
        if not (self.has("context") and any(p.each for p in own)):
            return [None] * len(rows)
        return list(map(context_id, self.take(rows).texts["context"]))

    @property
    def _hashes(self) -> str | None:
        """Its column of `answer_id`s. After a merge with a run that had none, whose is unknown."""
        runs, columns = (
            sum(stem == self.stem for _, stem, _ in self.layout._marked(what))
            for what in ("spec", "seen")
        )
        return self.companion("seen") if self.specs and columns >= runs else None

    def judged_ids(self, rows: np.ndarray) -> list[str | None]:
        """The `answer_ids` as they were when these rows were judged, wherever that is on record."""
        column = self._hashes
        then = recorded(self.layout.cells(column).iloc[rows]) if column else [None] * len(rows)
        now = iter(self.answer_ids(rows[[not each for each in then]]))
        return [each or next(now) for each in then]

    @property
    def stale(self) -> bool:
        """Whether the run's answers have been replaced since, in the frame as a whole."""
        runs = (self.layout._root or self.layout)._runs if self.specs else ()
        own = (run for run in runs if (run.stem, run.suffix) == (self.stem, self.suffix))
        return any(run._changed > FEW_EDITS for run in own)

    @cached_property
    def _changed(self) -> float:
        column = self._hashes
        return differing(self.layout.cells(column), self.answer_ids, most=200) if column else 0


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """A column of people's labels, with the record that `with_labels` wrote beside it."""

    layout: Layout
    column: Any
    stem: str  # "human", for the columns "human", "human__tone__ann" and "human_x"
    suffix: str
    parts: tuple[str, ...]  # the criterion, the rater, or both

    @property
    def title(self) -> Hashable:
        """The rater's name, for a rater's column; else the column's."""
        return self.parts[-1] if self.parts and self.companion("") else self.column

    def companion(self, what: str) -> str | None:
        """The column that holds these labels' "weight", "note" or "file", if there is one."""
        found = self.layout.find(name := column_name(self.stem, what), self.suffix)
        theirs = found == name and self.layout.side_of(name, self.stem) not in ("", self.suffix)
        return None if self.suffix and theirs else found

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """What `with_labels` wrote in the "asked" column, once for each part of a concat."""
        column = self.companion("asked")
        cells = distinct(self.layout.cells(column))[1] if column else []
        return list(filter(None, map(_record, cells)))

    @property
    def added_later(self) -> np.ndarray:
        """The rows that `with_labels` never saw, as it leaves its record in each that it does."""
        if not self.records:
            return np.zeros(len(self.layout), bool)
        cells = self.layout.cells(self.companion("asked"))
        return map_distinct(cells, lambda cell: not _record(cell), True, bool)

    @property
    def asked(self) -> list[tuple[str, list[str]]]:
        """Each criterion that people answered, with its wordings. A concat may repeat one."""
        return [item for record in self.records for item in record["criteria"].items()]

    @property
    def sums(self) -> Iterator[tuple[dict[str, float | None], dict[str, Scale]]]:
        """How each record made the overall label: its criteria's shares, and any scales."""
        for each in self.records:
            scales = {name: Scale.parse(own) for name, own in each.get("rescaled", {}).items()}
            yield each.get("shares") or dict.fromkeys(each["criteria"]), scales

    @property
    def holdouts(self) -> np.ndarray:
        """The share that `with_labels` was told to hold out in each row's frame, or 0."""
        if (column := self.companion("asked")) is None:
            return np.zeros(len(self.layout))
        cells = self.layout.cells(column)
        return map_distinct(cells, lambda cell: _record(cell).get("holdout", 0), 0, float)

    @property
    def scales(self) -> set[Scale]:
        """The scales that the records give this column. A concat may have several."""
        key = "" if self.is_overall else self.parts[0]
        specs = (record.get("scales", {}).get(key) for record in self.records)
        converted = self.layout.cells(self.column).dtype.kind == "b"  # as by `human >= 4`
        return {BINARY} if converted else set(map(Scale.parse, filter(None, specs)))

    @property
    def repeated(self) -> bool:
        """Whether there are more labels than were joined, as in a concat of one set's reruns."""
        joined = sum(record.get("labels", np.inf) for record in self.records)
        if not (joined and (column := self.companion("asked"))):
            return False
        held = self.layout.cells(self.column).notna() & self.layout.cells(column).notna()
        return held.sum() > joined

    def of_other_texts(self, verdicts: Verdicts) -> bool:
        """Whether, in some row, people read other answers or passages than the judge did."""
        if not (verdicts.spec and (column := self.companion("seen"))):
            return False
        seen = self.layout.cells(column).where(verdicts.spec_of >= 0)
        if differing(seen, verdicts.judged_ids, most=2000):
            return True
        return differing(seen, verdicts.context_ids, most=50, contexts=True) > 0

    def of_other_criteria(self, verdicts: Verdicts) -> bool:
        """Whether both sum up several criteria, and share none. A table has only their names."""
        asked = dict(self.asked)
        sums = self.is_overall and not verdicts.part and min(len(asked), len(verdicts.criteria)) > 1
        return sums and not any(asked.values()) and verdicts.criteria.isdisjoint(asked)

    def may_answer(self, verdicts: Verdicts) -> bool:
        """False if they are known to be of other texts, or of another judged column's criteria."""
        criteria = dict(self.asked).keys()
        if self.of_other_texts(verdicts) or self.of_other_criteria(verdicts):
            return False
        if not verdicts.specs or verdicts.criteria & criteria:
            return True
        named = (each for each in self.layout.judged if each.criteria & criteria)
        rubrics = {s.version for each in named if not self.of_other_texts(each) for s in each.specs}
        # A calibrated mean has no criteria of its own, but has the rubric of the run behind it.
        return not rubrics or verdicts.specs[0].version in rubrics

    @cached_property
    def _family(self) -> dict[tuple[str, ...], Hashable]:
        """The columns of every criterion and rater of this set of labels, by their parts."""
        prefixed = (name for name in self.layout._names if name.startswith(f"{self.stem}__"))
        found = map(self.layout.labels, prefixed)
        return {each.parts: each.column for each in found if each.suffix == self.suffix}

    def columns(self, *whats: str) -> list[Hashable]:
        """Every column of labels in this set, and those of its companions that are named."""
        found = [self.companion(""), *self._family.values(), *map(self.companion, whats)]
        return [column for column in found if column is not None]

    @property
    def all_columns(self) -> list[Hashable]:
        return self.columns(*_LABELS)

    @property
    def criteria(self) -> list[str]:
        """The criteria that have columns of their own."""
        return list(dict.fromkeys(parts[0] for parts in self._family if len(parts) > 1))

    def of_criterion(self, name: str) -> Hashable | None:
        """The same people's column for one criterion."""
        rater = [part for part in self.parts if part not in self.criteria and part != name]
        only = not self.criteria and dict(self.asked).keys() == {name}
        return self.column if only else self._family.get((name, *rater))

    def fellow_raters(self) -> Collection[Hashable]:
        """The columns of all who were asked this question, also where this is one of them."""
        return (self.raters() or replace(self, parts=self.parts[:-1]).raters()).values()

    @property
    def is_overall(self) -> bool:
        return set(self.parts).isdisjoint(self.criteria)

    def answering(self, verdicts: Verdicts) -> Hashable:
        """This column, or the one for the verdicts' only criterion if people answered more."""
        asked = verdicts.criteria & {verdicts.part} or verdicts.criteria
        mean = self.companion("sampling") and self.is_overall
        own = mean and len(asked) == 1 and len(self.criteria) > 1 and self.of_criterion(*asked)
        return own or self.column

    def raters(self, spec: Spec | None = None) -> dict[str, Hashable]:
        """The columns of the people whose consensus this is, by their names."""
        criteria = {*self.criteria, *(part.name for part in (spec.parts if spec else ()))}
        below = ((parts[-1], c) for parts, c in self._family.items() if parts[:-1] == self.parts)
        return {name: column for name, column in below if self.parts or name not in criteria}

    def _words(self, what: str, allowed: Collection[str]) -> np.ndarray | None:
        """A column of our own words, with "" for NA; None if it is absent or someone else's."""
        if (name := self.companion(what)) is None:
            return None
        words = self.layout.words(name)
        return words if pd.Index(words).isin(allowed).any() else None

    @cached_property
    def sampling(self) -> np.ndarray | None:
        """Each row's entry of `SAMPLING`; None if that is not recorded."""
        return self._words("sampling", SAMPLING)

    @cached_property
    def split(self) -> np.ndarray | None:
        """Each row's entry of `SPLITS`; None if there is no hold-out."""
        return self._words("split", SPLITS)

    @property
    def held_out(self) -> np.ndarray:
        return np.zeros(len(self.layout), bool) if self.split is None else self.split == "holdout"


def _record(cell: Any) -> dict[str, Any]:
    """A cell of the labels' "asked" column; empty if it is someone else's."""
    return json.loads(cell) if str(cell).startswith('{"criteria":') else {}
