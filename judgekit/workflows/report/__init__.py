"""`report`: the findings as one HTML file, for people who do not use Jupyter."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

import judgekit
from judgekit.analysis.agreement import Agreement
from judgekit.analysis.result import Result
from judgekit.arguments import names, require_shares
from judgekit.cache import stored_rubric
from judgekit.cells import cell_text, valid_text
from judgekit.display.html import render
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.pooling import require_one_judge
from judgekit.frames.ratings import Ratings, Reader
from judgekit.frames.scales import ScaleLike
from judgekit.frames.spec import ANSWERS, Spec
from judgekit.scale import PAIR
from judgekit.widgets.base import assets
from judgekit.widgets.filters import in_order
from judgekit.widgets.row import Row
from judgekit.wording import dollars, plural, without_code
from judgekit.workflows.report.assessment import ANSWER, Assessment, for_readers, questions


@dataclass(frozen=True)
class Section:
    """A box on the page that templates/report.html lays out."""

    heading: str = ""
    card: Markup | str = ""
    remark: str = ""
    examples: Sequence[dict[str, Any]] = ()
    facts: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Chapter:
    """All about one judged column: a summary, and then the evidence."""

    sections: Sequence[Section]
    name: str = ""
    questions: Sequence[str] = ()
    setting: str = ""  # who judged what, on which scale
    of: Assessment | None = None
    parts: Sequence[tuple[str, Assessment]] = ()  # criteria and an ensemble's members


def report(
    df: pd.DataFrame,
    path: str | os.PathLike[str],
    results: Result | Iterable[Result] | None = None,
    *,
    judge: str | Sequence[str] | None = None,
    human: str | Sequence[str] | None = None,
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
    examples
        How many disagreements to quote in full; 0 keeps the rows' text out of the file. Held-out
        rows are never quoted.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):  # and so never a label file or a sheet
        raise ValueError(f'A report is a web page. Name it "{path.stem}.html", not {path.name!r}.')
    if not (isinstance(examples, int) and examples >= 0):
        raise ValueError(f"`examples` is a number of rows, 0 or more; got {examples!r}.")
    if threshold is not None:
        require_shares(threshold=threshold)
    layout = Layout(df)
    judges = list(map(layout.verdicts, names(judge))) or layout.judged
    if results is None:
        found = _read(judges or [layout.verdicts()], names(human), Reader(scale, threshold))
        chapters = [_usual(data, names(human), scale, examples) for data in found]
    else:
        given = [part for result in _checked(results) for part in _given(result, examples)]
        asked = [Chapter([], str(v.column), questions(v), _setting(v)) for v in judges if v.specs]
        chapters = [*asked, Chapter([*given, *map(_provenance, judges)])]
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    page = render(
        "report.html",
        title=valid_text(str(title)),
        made=f"{plural(len(df), 'row')} · {today} · judgekit {judgekit.__version__}",
        glance=[(f"{c.name}: {' '.join(c.questions)}".strip(": "), c.of) for c in chapters if c.of],
        chapters=chapters,
        style=Markup(assets("theme.css", "report.css")),
    )
    path.write_text(page, encoding="utf-8")
    return path


def _read(judges: list[Verdicts], humans: list[Any], reader: Reader) -> list[Ratings]:
    """Each column with the labels that fit it. Labels that fit none are a mistake."""
    found = []
    for each in judges:
        require_one_judge(each)
        own = reader
        if len(judges) > 1 and (each.specs or each.kind == "pairwise"):  # `scale` is for the rest
            own = replace(own, scale=None)
        if len(judges) > 1 and any(scale.categories for scale in each.scales):
            own = replace(own, threshold=None)
        found.append(own.leniently(each.layout, each.column, each.layout.labels_for(each, humans)))
    problems = [data.problem for data in found if data.problem]
    if problems and not any(data.humans for data in found):
        raise ValueError(problems[0])
    return found


def _checked(results: Result | Iterable[Result]) -> list[Result]:
    found = list(results) if isinstance(results, list | tuple | Iterator) else [results]
    if wrong := [type(each).__name__ for each in found if not isinstance(each, Result)]:
        raise TypeError(
            f"`results` is a list of results, such as `agreement` gives; got {wrong[0]}."
        )
    return found  # type: ignore[return-value]


def _given(result: Result, examples: int) -> list[Section]:
    quoted = _disagreements(result.ratings, examples) if isinstance(result, Agreement) else []
    return [_card(result), *quoted]


def _card(result: Result) -> Section:
    return Section(card=Markup(for_readers(result).to_html()))


def _usual(data: Ratings, humans: list[Any], scale: ScaleLike | None, examples: int) -> Chapter:
    verdicts, layout = data.verdicts, data.verdicts.layout
    whole = Assessment(data, None if verdicts.specs or data.scale == PAIR else scale)
    sections = [
        _card(result) if result else Section(f"{name}: not measured", remark=whole.missing[name])
        for name, result in whole.results.items()
        if result or name != ANSWER
    ]
    parts = []
    for name, part in verdicts.parts.items() if verdicts.specs else ():
        own = Reader(None, None if part.scales[0].categories else data.threshold)
        found = Assessment(own.leniently(layout, part.column, layout.labels_for(part, humans)))
        parts.append((name if part.is_member else found.questions[0], found))
    sections += [*_disagreements(data, examples), _provenance(verdicts)]
    setting = " ".join(filter(None, [_setting(verdicts), without_code(data.cut_note)]))
    return Chapter(sections, str(verdicts.column), whole.questions, setting, whole, parts)


def _setting(verdicts: Verdicts) -> str:
    rows = plural(len(verdicts.layout), "row")
    if (spec := verdicts.spec) is None:
        return f"The question is not on record. The column “{verdicts.column}” has {rows}."
    texts = " with ".join(
        " or ".join(dict.fromkeys(f"“{own.roles[role]}”" for own in verdicts.specs))
        for role in ANSWERS
        if role in spec.roles
    )
    if verdicts.systems:
        texts = "the systems' answers, two at a time,"
    if spec.kind == "pairwise":
        return f"The judge, {spec.model}, compared {texts} in {rows}. A tie counts as half a win."
    scale = verdicts.scales[0]
    how = f"from {scale.low:g} to {scale.high:g}" if scale.graded else f"as {scale.description}"
    return f"The judge, {spec.model}, graded {texts} in {rows}, {how}."


def _disagreements(data: Ratings, most: int) -> list[Section]:
    if not most or np.isnan(data.gaps).all():
        return []
    held = data.verdicts.layout.held_out(data.humans)
    found = in_order(np.flatnonzero(data.disagrees & ~held), data.gaps, descending=True)
    compared = int((~np.isnan(data.gaps) & ~held).sum())
    lead = f"The judge and people differ on {len(found):,} of {plural(compared, 'labelled row')}."
    quoted: dict[Any, dict[str, Any]] = {}
    for position in found:
        if len(quoted) == most:
            lead += f" These {most} differ most."
            break
        row = Row(data.verdicts, position)
        texts = tuple(cell_text(row.cell(column)) for column in row.roles.values()) or position
        if texts not in quoted:  # identical rows are quoted once
            quoted[texts] = {**row.line(data), **row.card(data), "texts": row.texts()}
    lead += " Held-out rows are left out." if held.any() else ""
    return [Section("The worst disagreements", remark=lead, examples=list(quoted.values()))]


def _provenance(verdicts: Verdicts) -> Section:
    facts = [fact for spec in verdicts.specs for fact in _spec_facts(spec)]
    facts = list(dict.fromkeys(facts)) or [("Judge", "unknown")]
    statuses = pd.Series(verdicts.statuses)
    if counts := statuses[statuses != ""].value_counts().to_dict():
        facts.append(
            (
                "Rows",
                ", ".join(f"{count:,} {word.replace('_', ' ')}" for word, count in counts.items()),
            )
        )
    if cost := verdicts.companion("cost"):
        sent = verdicts.layout.df[cost][verdicts.statuses != "missing"]
        costs = pd.to_numeric(sent, errors="coerce")
        unknown = f", and {plural(int(costs.isna().sum()), 'row')} of unknown cost"
        if costs.notna().any():
            facts.append(("Cost", dollars(costs.sum()) + unknown * bool(costs.isna().any())))
    return Section(f"How “{verdicts.column}” was made", facts=facts)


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
