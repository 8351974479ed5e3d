"""Labels that were made elsewhere, long or wide, as the usual columns."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import check_names, is_list, names
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Rubric
from judgekit.errors import warn
from judgekit.frames.groups import name_key
from judgekit.frames.layout import Labels, Layout, Verdicts, column_name
from judgekit.frames.roles import as_unjudged
from judgekit.frames.scales import ScaleLike, find_scales
from judgekit.frames.seen import seen_column
from judgekit.frames.spec import SPLITS
from judgekit.frames.values import as_column, map_distinct, read_values
from judgekit.labels.columns import Votes, add_labels, asked_column, joined_notes, split_column
from judgekit.labels.file import rater_name
from judgekit.labels.keys import Keys, texts_of
from judgekit.labels.questions import judged_rubric, require_judged_scale, unrated_checks
from judgekit.labels.row_ids import digest
from judgekit.labels.table_file import NO_ANSWER, UNSURE, read_tables, reading
from judgekit.scale import BINARY, PAIR, Scale
from judgekit.wording import plural, quote

MAX_RATERS = 200
SIDES = {"train": 0, "dev": 0, "tune": 0, "test": 1, "holdout": 1}  # positions in SPLITS


def with_table(
    layout: Layout,
    sources: Sequence[pd.DataFrame | Path],
    name: str,
    holdout: float | None,
    on: Any,
    value: Any,
    scale: Any,
    about: Mapping[str, Hashable],
    judge: Hashable | None,
) -> pd.DataFrame:
    """The frame with the tables' labels. `about` names their rater, note and split columns."""
    check_names(on, value, about)
    about = {what: column for what, column in about.items() if column is not None}
    for what, column in about.items():
        if isinstance(column, Mapping) or (is_list(column) and what != "note"):
            raise TypeError(f"`{what}` names a column of the table, got {column!r}.")
    on = on if isinstance(on, Mapping) else {column: column for column in names(on)}
    named = None if judge is None else layout.verdicts(judge)
    if named and named.part and not (named.is_member or isinstance(value, Mapping)):
        value = {named.part: value}
    labels = _label_columns(value)
    wide = any(rater for _, rater in labels.values())
    if not (on and labels):
        raise ValueError(
            "For labels made elsewhere, name the key column and the labels' column: "
            'with_labels(table, on="id", value="rating").'
        )
    if wide and "rater" in about:
        raise ValueError("A list as `value` names raters' columns, so leave out rater=.")
    if holdout is not None and "split" in about:
        raise ValueError("`holdout` and `split` both say which rows are held out. Pass one.")
    keys = Keys(layout, on)
    found = []
    for source in sources:
        unnamed = source.stem if isinstance(source, Path) else "rater"
        with reading(source):
            tables = read_tables(source, [*on.values(), *labels], about)
            found += [_entries(table, keys, labels, about, unnamed) for table in tables]
    entries = _matched(pd.concat(found), keys)
    entries["person"], raters = _raters(entries)
    judges = [each for each in ([named] if named else layout.judged) if each.specs]
    spelt = {name_key(title): title for each in judges for title in each.parts}

    votes = {}
    for criterion in dict.fromkeys(criterion for criterion, _ in labels.values()):
        title = spelt.get(name_key(criterion), criterion)
        stated = scale.get(criterion) if isinstance(scale, Mapping) else scale
        verdicts = [each.parts.get(title) if title and each.parts else each for each in judges]
        own = entries[entries.criterion == criterion]
        votes[title] = _votes(own, keys, len(raters), list(filter(None, verdicts)), stated)

    noted = entries[entries.note != ""]
    notes = zip(noted.key, np.array(raters)[noted.person], noted.note, strict=True)
    companions = {
        "note": joined_notes(notes, keys.of_rows, signed=len(raters) > 1 and not wide),
        "sampling": pd.array([None] * len(layout), "string"),  # how rows were drawn is not known
    }
    pairs = any(own.scale == PAIR for own in votes.values())
    labelled = np.isin(keys.of_rows, entries.key)
    read = judges or [as_unjudged(layout)]
    if alike := [each for each in read if (each.kind == "pairwise") == pairs]:
        rows = np.flatnonzero(labelled)
        companions["seen"] = _seen(alike, rows, overall="" in votes and not pairs)
    if "split" in about:
        companions["split"] = as_column(_sides(entries).reindex(keys.of_rows).to_numpy(), SPLITS)
    if holdout is not None:
        companions["split"] = split_column(list(map(digest, keys.texts())), holdout)
    if overall := votes.pop("", None):
        rubric = judged_rubric(named.spec) if named and named.spec else None
        wordings = {c.name: [c.description] for c in (rubric.criteria if rubric else ())}
    else:
        rubric, wordings = _rubric(votes, judges), {title: [] for title in votes}
        overall = Votes.overall(rubric, votes, judges)
    summed = {c.name: c for c in (rubric.criteria if rubric else ())}
    every, guessed = {"": overall, **votes}, scale is None and not judges
    companions["asked"] = asked_column(
        wordings, summed, every, set(entries.typed), labelled, holdout, guessed=guessed
    )
    result = add_labels(layout, name, raters, overall, votes, companions)
    if judge is None and name in layout.earlier_labels(name):
        _refuse_moving(layout.labels(name), result[name], judges)
    if len(raters) == 1 and not (wide or "rater" in about):  # a nameless twin of the consensus
        del result[column_name(name, parts=raters)]
    return result


def _seen(judges: list[Verdicts], labelled: np.ndarray, *, overall: bool) -> Any:
    """A hash of the answers in each labelled row. The `judges` must agree on what is rated."""
    ids = {tuple(each.answer_ids(labelled)) for each in judges}
    asked = [each.criteria for each in judges if each.criteria]
    contexts = {own for each in judges if any(own := tuple(each.context_ids(labelled)))}
    if max(len(ids), len(contexts)) > 1 or (overall and asked and not set.intersection(*asked)):
        raise ValueError(
            f"The columns {quote(each.column for each in judges)} hold verdicts on different "
            f"texts or questions. Say which the table rates: judge={judges[0].column!r}."
        )
    return seen_column(len(judges[0].layout), labelled, ids.pop(), next(iter(contexts), ()))


def _refuse_moving(earlier: Labels, new: pd.Series, judges: list[Verdicts]) -> None:
    """A table knows its rows by key alone, so its ratings would follow them to any new text."""
    moved = [each.column for each in judges if earlier.of_other_texts(each)]
    if moved and np.array_equal(texts_of(earlier.layout.cells(earlier.column)), texts_of(new)):
        raise ValueError(
            f"These ratings are in {earlier.column!r} already, joined to other texts than those "
            f"of {moved[0]!r}, or to a pair's sides the other way round. Only if people did rate "
            f"these as they stand, pass judge={moved[0]!r}."
        )


def _label_columns(value: Any) -> dict[Hashable, tuple[str, str]]:
    """The criterion and the rater of each column of labels; "" for what `value` does not say."""
    found = {}
    for criterion, own in (value if isinstance(value, Mapping) else {"": value}).items():
        for column in names(own):
            if column in found:
                raise ValueError(f"`value` names the column {column!r} twice.")
            rater = _rater_of(str(column), str(criterion)) if is_list(own) else ""
            found[column] = str(criterion), rater
    return found


def _rater_of(column: str, criterion: str) -> str:
    """The "ann" of "tone_ann", "Ann tone" or "toneAnn". The "ok" in "brooke" stays."""
    starts, name, ends = "(?<![a-z])", re.escape(criterion), "(?![a-z])"
    in_camel_case = f"(?-i:(?<=[a-z])(?=[A-Z])){name}(?-i:{ends})"
    for pattern in (starts + name + ends, in_camel_case, f"{starts}{name}|{name}{ends}"):
        rater, found = re.subn(pattern, "", column, flags=re.I)
        if found:
            break
    return rater.strip(" _-:.") or column


def _entries(
    table: pd.DataFrame,
    keys: Keys,
    labels: Mapping[Hashable, tuple[str, str]],
    about: Mapping[str, Hashable],
    unnamed: str,
) -> pd.DataFrame:
    """A row for each cell that may hold a label, indexed as in its table."""
    typed, *more = (texts_of(table[column]) for column in keys.on.values())
    _require_keys(table, np.any([part != "" for part in (typed, *more)], axis=0), labels)
    shared = {
        "key": keys.find(table),
        "typed": sum((", " + part for part in more), typed),
        "note": "",
        "rater": unnamed,
    }
    shared |= {what: _cells_about(table, names(columns)) for what, columns in about.items()}
    rows = pd.DataFrame(shared, table.index)
    return pd.concat(
        rows.assign(
            criterion=criterion,
            rater=rater or rows.rater.to_numpy(),
            column=str(column),
            cell=table[column].to_numpy(object),
            text=texts_of(table[column]),
        )
        for column, (criterion, rater) in labels.items()
    )


def _cells_about(table: pd.DataFrame, columns: list[Hashable]) -> Any:
    """One column's texts. Of several, as notes may be, each gets a line after its heading."""
    if len(columns) < 2:
        return texts_of(table[columns[0]]) if columns else ""
    lines = ([text and f"{name}: {text}" for text in texts_of(table[name])] for name in columns)
    return ["\n".join(filter(None, row)) for row in zip(*lines, strict=True)]


def _require_keys(table: pd.DataFrame, keyed: np.ndarray, labels: Iterable[Hashable]) -> None:
    """Only rows under the last key, such as totals, may have a label and no key."""
    filled = np.any([texts_of(table[column]) != "" for column in labels], axis=0)
    above = np.arange(len(keyed)) < np.flatnonzero(keyed).max(initial=0)
    if len(lost := table.index[filled & above & ~keyed]) > 1:
        raise ValueError(
            f"{len(lost):,} rows of the table have a label and no key, first at index {lost[0]}. "
            "If a key stands once for several rows, fill it down, as with pandas' ffill()."
        )


def _matched(entries: pd.DataFrame, keys: Keys) -> pd.DataFrame:
    """The entries that say something of a row of the frame. The others are counted."""
    entries = entries[(entries.text != "") | (entries.note != "")]
    if not len(entries):
        raise ValueError("The table holds no label: its `value` columns are blank.")
    lost = entries.typed[entries.key < 0].unique()
    if (entries.key < 0).all():
        raise ValueError(
            f"No key of the table, such as {quote(lost[:3])}, matches a row. "
            f"The frame has {quote(keys.columns[0].head(3))} in {keys.columns[0].name!r}."
        )
    if len(lost):
        total = len(lost) + entries.key[entries.key >= 0].nunique()
        warn(
            f"{len(lost):,} of {plural(total, 'labelled key')} match no row of "
            f"this frame, and are left out: {quote(lost)}.{keys.hint(lost)}"
        )
    return entries[entries.key >= 0]


def _raters(entries: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Each entry's position among the raters, and their names as first spelt."""
    if len(blank := entries.index[entries.rater == ""]):
        raise ValueError(f"The label at index {blank[0]} of the table has no rater. Fill it in.")
    given = map_distinct(entries.rater, rater_name, "", object)
    folded = map_distinct(pd.Series(given), lambda name: name_key(name).rstrip("."), "", object)
    _, first, positions = np.unique(folded, return_index=True, return_inverse=True)
    if len(first) > MAX_RATERS:
        raise ValueError(
            f"There are {len(first):,} raters, and the limit is {MAX_RATERS}. Number each key's "
            'labels, and pass that as rater=: table["turn"] = table.groupby("id").cumcount()'
        )
    return positions, given[first].tolist()


def _votes(
    entries: pd.DataFrame, keys: Keys, raters: int, judges: list[Verdicts], stated: ScaleLike | None
) -> Votes:
    scales = [Scale.parse(stated)] if stated is not None else [j.scales[0] for j in judges]
    blanks = NO_ANSWER - {name_key(name) for each in scales for name in each.categories}
    given, entries = entries, _without(entries, blanks)
    table = np.full((len(keys.of_rows) + 1, raters), np.nan)  # the last row is for blank keys
    if not len(entries):
        return Votes(table[keys.of_rows], scales[0] if scales else BINARY)
    scale = _scale(entries, keys, judges) if stated is None else scales[0]
    if not scales and scale.categories and scale != PAIR:  # "unsure" may be one of them
        entries = _without(given, blanks - UNSURE)
        scale = _scale(entries, keys, judges)
    require_judged_scale(scale, [own for each in judges for own in each.scales])
    entries = pd.concat(
        own.assign(value=read_values(own.cell.rename(column), scale))
        for column, own in entries.groupby("column")
    )
    if len(twice := _conflict(entries, ["key", "person"], "value")):
        advice = "If different people gave them, name their column as rater=; otherwise keep one."
        if raters > 1:
            advice = (
                f"Both are by {twice.rater.iloc[0]!r}. To keep the later one, call "
                'drop_duplicates(keep="last") on the table, with its key and rater as the subset.'
            )
        raise ValueError(
            f"The key {twice.typed.iloc[0]!r} has the labels {quote(twice.text)} in "
            f"{twice.column.iloc[0]!r}, at index {quote(twice.index)}. {advice}"
        )
    table[entries.key, entries.person] = entries.value
    return Votes(table[keys.of_rows], scale)


def _without(entries: pd.DataFrame, words: Collection[str]) -> pd.DataFrame:
    return entries[~map_distinct(entries.text, lambda text: name_key(text) in words, True, bool)]


def _scale(entries: pd.DataFrame, keys: Keys, judges: list[Verdicts]) -> Scale:
    """The scale on which the labels meet the first verdicts that they fit; else their own."""
    name = " and ".join(entries.column.unique())
    cells, problems = entries.cell.rename(name), []
    candidates: Sequence[Verdicts | None] = judges or [None]
    for judge in candidates:
        beside = [judge.column, judge.companion("spec")] if judge else []
        rows = keys.layout.df[beside].iloc[entries.key].set_axis(entries.index)
        title = f"{name} in the table" if name in beside else name
        both = Layout(rows.assign(**{title: cells.to_numpy()}))
        try:
            verdicts = both.verdicts(judge.column if judge else title)
            scale = find_scales([verdicts], [both.labels(title)] if judge else []).labels
            read_values(cells, scale)
            # A scale that was only seen starts at 1, though nobody may have rated that low.
            return scale if judge else replace(scale, low=min(scale.low, 1))
        except ValueError as error:
            problems.append(error)
    raise problems[0]


def _rubric(votes: dict[str, Votes], judges: list[Verdicts]) -> Rubric:
    """The criteria, with the judge's weights, points and checks if they are the judge's."""
    own = {title: each.scale for title, each in votes.items()} | unrated_checks(judges, set(votes))
    rubrics = (judged_rubric(each.specs[0]) for each in judges if each.parts.keys() >= own.keys())
    judged = {c.name: c for rubric in rubrics if rubric for c in rubric.criteria}
    criteria = []
    for title, scale in own.items():
        known = judged.get(title)
        plain = Criterion(title, name=title, scale=scale, weight=known.weight if known else 1)
        criteria.append(known if known and known.scale == scale else plain)
    return Rubric(criteria)


def _sides(entries: pd.DataFrame) -> pd.Series:
    """Each key's position in `SPLITS`."""
    sides = map_distinct(entries.split, lambda text: SIDES.get(name_key(text)), None, float)
    if (unknown := np.isnan(sides)).any():
        raise ValueError(
            f"`split` has {quote(entries.split[unknown].unique())}, first at index "
            f"{entries.index[unknown][0]}. Use 'test' or 'holdout' for rows that are held out, and "
            "'train', 'dev' or 'tune' for the rest."
        )
    entries = entries.assign(side=sides)
    if len(twice := _conflict(entries, ["key"], "side")):
        raise ValueError(f"The key {twice.typed.iloc[0]!r} is in {quote(twice.split)}. Choose one.")
    return entries.groupby("key").side.first()


def _conflict(entries: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """The first entries that agree on `by` and differ in `column`; none if there are none."""
    different = entries.drop_duplicates([*by, column])
    return different[different.duplicated(by, keep=False)].sort_values(by, kind="stable").head(2)
