"""`report`: the findings as one HTML file, for people who do not use Jupyter."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import judgekit
from judgekit.analysis.agreement import Agreement
from judgekit.analysis.result import Result
from judgekit.arguments import names, require_shares
from judgekit.cache import stored_rubric
from judgekit.cells import cell_text
from judgekit.display.html import render
from judgekit.errors import warn
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.pooling import require_one_judge
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike
from judgekit.frames.spec import Spec
from judgekit.frames.texts import require_current
from judgekit.scale import PAIR
from judgekit.widgets.base import assets
from judgekit.widgets.filters import in_order
from judgekit.widgets.row import Row, notes_of
from judgekit.wording import dollars, plural, without_code
from judgekit.workflows.report.summary import ANSWER, Summary, for_readers


def report(
    df: pd.DataFrame,
    path: str | os.PathLike[str],
    results: Result | Iterable[Result] | None = None,
    *,
    judge: str | Sequence[str] | None = None,
    human: str | Sequence[str] | None = None,
    calibration: pd.DataFrame | None = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    examples: int = 10,
    title: str = "Evaluation report",
) -> Path:
    """What should a colleague know of this evaluation? Writes one HTML file, and gives its path.

    For each judged column, the page says what was asked, the answer, whether to trust the judge
    and what to do next. Agreement with people, bias, the worst disagreements and the versions of
    judge and rubric follow. It has no script and loads nothing.

    Parameters
    ----------
    path
        Ends in ".html". An earlier file there is replaced.
    results
        The results to show, in place of the usual ones.
    judge, human, scale, threshold
        As in `inspect`: by default every judged column, each with its labels.
    calibration
        As in `estimate`: other rows, with the same judge's verdicts and the labels. The judge is
        checked on those, and its error rates there correct this frame's pass rate.
    examples
        How many disagreements to quote in full, with people's notes; 0 keeps the rows' text out
        of the file. Held-out rows are never quoted.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):  # and so never a label file or a sheet
        raise ValueError(f'A report is a web page. Name it "{path.stem}.html", not {path.name!r}.')
    if not (isinstance(examples, int) and examples >= 0):
        raise ValueError(f"`examples` is a number of rows, 0 or more; got {examples!r}.")
    if threshold is not None:
        require_shares(threshold=threshold)
    layout, humans = Layout(df), names(human)
    judges = list(map(layout.verdicts, names(judge))) or layout.judged
    test_set = None if calibration is None else Layout(calibration)
    if results is None:
        read = partial(_summary, humans=humans, reader=Reader(scale, threshold), test_set=test_set)
        summaries = [read(each, alone=len(judges) < 2) for each in judges or [layout.verdicts()]]
        _require_labels_that_fit(summaries)
        parts = {
            s: list(map(read, s.verdicts.parts.values())) for s in summaries if s.verdicts.specs
        }
    elif test_set is None:
        summaries, parts = [Summary(Reader().leniently(layout, v.column)) for v in judges], {}
    else:
        raise ValueError("`calibration` is for the usual report. Pass it to `estimate` instead.")
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    page = render(
        "report.html",
        title=title,
        made=f"{plural(len(df), 'row')} · {today} · judgekit {judgekit.__version__}",
        summaries=summaries,
        parts=parts,
        given=None if results is None else _given(results),
        for_readers=for_readers,
        disagreements=partial(_disagreements, most=examples),
        facts=_facts,
        style=assets("theme.css", "report.css"),
    )
    for each in chain(summaries, *parts.values()):
        for why in each.missing.values():
            if without_code(why) != why:  # the page leaves out advice on the code
                warn(f"In the report on {each.verdicts.column!r}: {why}")
    path.write_text(page, encoding="utf-8")
    return path


def _summary(
    verdicts: Verdicts,
    humans: list[Any],
    reader: Reader,
    test_set: Layout | None,
    alone: bool = False,
) -> Summary:
    """One column with its labels, which are those of the `test_set` if there is one.

    Unless the column is `alone`, it takes only those of the reader's options that can apply to it.
    """
    require_one_judge(verdicts)
    require_current(verdicts)
    if not alone and (verdicts.specs or verdicts.kind == "pairwise"):
        reader = replace(reader, scale=None)
    if not alone and any(scale.categories for scale in verdicts.scales):
        reader = replace(reader, threshold=None)
    layout, column = verdicts.layout if test_set is None else test_set, verdicts.column
    found = layout.labels_for(own := layout.verdicts(column), humans)
    if alone and not found:  # the reader then says what is wrong with them
        found = [each.column for each in layout.labelled[:1] if each.of_other_texts(own)]
    labelled = reader.leniently(layout, column, found)
    if test_set is not None:
        return Summary(reader.leniently(verdicts.layout, column), reader.scale, labelled)
    return Summary(labelled, None if verdicts.specs or labelled.scale == PAIR else reader.scale)


def _require_labels_that_fit(summaries: list[Summary]) -> None:
    """Labels that fit no column are a mistake, and so is a test set that cannot correct one."""
    problems = [each.data.problem for each in summaries if each.data.problem]
    if problems and not any(each.data.humans for each in summaries):
        raise ValueError(problems[0])
    for each in summaries:
        if each.test_set and not (each.calibrated and each.answer):
            why = each.missing.get(ANSWER) or each.test_set.problem or "It has no labels for them."
            raise ValueError(
                f"`calibration` cannot correct the verdicts in {each.verdicts.column!r}. {why}"
            )


def _given(results: Any) -> list[tuple[Result, Ratings | None]]:
    """Each result, with its ratings if it brings disagreements."""
    found = list(results) if isinstance(results, list | tuple | Iterator) else [results]
    if wrong := [type(each).__name__ for each in found if not isinstance(each, Result)]:
        raise TypeError(
            f"`results` is a list of results, such as `agreement` gives; got {wrong[0]}."
        )
    return [(each, each.ratings if isinstance(each, Agreement) else None) for each in found]


def _disagreements(data: Ratings, most: int) -> tuple[str, list[dict[str, Any]]]:
    """A sentence that counts them, and the worst in full."""
    if not most or data.verdicts.stale or np.isnan(data.gaps).all():
        return "", []
    held = data.layout.held_out(data.humans)
    found = in_order(np.flatnonzero(data.disagrees & ~held), data.gaps, descending=True)
    compared = int((~np.isnan(data.gaps) & ~held).sum())
    lead = f"The judge and people differ on {len(found):,} of {plural(compared, 'labelled row')}."
    remarks = notes_of(map(data.layout.labels, data.humans))
    if reason := data.verdicts.companion("reason"):
        remarks = {reason: "The judge's reason", **remarks}
    quoted: dict[Any, dict[str, Any]] = {}
    for position in found:
        if len(quoted) == most:
            lead += f" These {most} differ most."
            break
        row = Row(data.verdicts, position)
        texts = tuple(cell_text(row.cell(column)) for column in row.roles.values()) or position
        if texts not in quoted:  # identical rows are quoted once
            quoted[texts] = {**row.line(data), "remarks": row.notes(remarks), "texts": row.texts()}
    lead += " Held-out rows are left out." if held.any() else ""
    return lead, list(quoted.values())


def _facts(verdicts: Verdicts) -> list[tuple[str, str]]:
    """The judge and rubric, what became of the rows, and their cost."""
    facts = [fact for spec in verdicts.specs for fact in _spec_facts(spec)]
    facts = list(dict.fromkeys(facts)) or [("Judge", "unknown")]
    statuses = Counter(filter(None, verdicts.statuses)).most_common()
    if counts := [f"{count:,} {word.replace('_', ' ')}" for word, count in statuses]:
        facts.append(("Rows", ", ".join(counts)))
    if cost := verdicts.companion("cost"):
        sent = verdicts.layout.df[cost][verdicts.statuses != "missing"]
        costs = pd.to_numeric(sent, errors="coerce")
        unknown = f", and {plural(int(costs.isna().sum()), 'row')} of unknown cost"
        if costs.notna().any():
            facts.append(("Cost", dollars(costs.sum()) + unknown * bool(costs.isna().any())))
    return facts


def _spec_facts(spec: Spec) -> Iterator[tuple[str, str]]:
    yield "Judge", spec.model + (f", {spec.samples} samples a row" if spec.samples > 1 else "")
    if spec.options:
        yield "Judge's settings", f"version {spec.options}"
    yield "Rubric", ", ".join(filter(None, [spec.rubric, f"version {spec.version}"]))
    rubric = stored_rubric(spec.version)
    for criterion in rubric.criteria if rubric else ():
        scale = "" if spec.kind == "pairwise" else f" ({criterion.scale})"
        levels = "".join(f"\n{level.label}: {level.text}" for level in criterion.levels)
        yield "Criterion", criterion.description + scale + levels
    yield "Columns read", ", ".join(map(str, spec.roles.values()))
