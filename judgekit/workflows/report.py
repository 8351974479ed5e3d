"""`report`: the findings as one HTML file, for people who do not use Jupyter."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

import judgekit
from judgekit.analysis.agreement import Agreement, agreement
from judgekit.analysis.estimate import estimate
from judgekit.analysis.position_bias import position_bias
from judgekit.analysis.ranking import ranking
from judgekit.analysis.result import Result
from judgekit.analysis.verbosity_bias import verbosity_bias
from judgekit.analysis.win_rate import win_rate
from judgekit.arguments import names, require_shares
from judgekit.cache import stored_rubric
from judgekit.cells import cell_text, valid_text
from judgekit.display.html import render
from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.pooling import require_one_judge
from judgekit.frames.ratings import Ratings, Reader
from judgekit.frames.scales import ScaleLike
from judgekit.frames.spec import Spec
from judgekit.scale import PAIR
from judgekit.widgets.base import assets
from judgekit.widgets.filters import in_order
from judgekit.widgets.row import Row
from judgekit.wording import plural


@dataclass(frozen=True)
class Section:
    """A box on the page that templates/report.html lays out."""

    heading: str = ""
    card: Markup | str = ""
    remark: str = ""
    examples: Sequence[dict[str, Any]] = ()
    facts: Sequence[tuple[str, str]] = ()


def report(
    df: pd.DataFrame,
    path: str | os.PathLike[str],
    results: Result | Iterable[Result] | None = None,
    *,
    judge: str | None = None,
    human: str | Sequence[str] | None = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    examples: int = 10,
    title: str = "Evaluation report",
) -> Path:
    """What should a colleague know of this evaluation? Writes one HTML file, and gives its path.

    The page holds the headline number, agreement with people, bias, the worst disagreements, and
    the versions of judge and rubric. It has no script and loads nothing. An analysis that the
    frame cannot support is shown as not measured, with the reason.

    Parameters
    ----------
    path
        Ends in ".html". An earlier file there is replaced.
    results
        The results to show, in place of the usual ones.
    judge, human, scale, threshold
        As in `agreement`. By default "score" or "winner", and the labels that `inspect` takes.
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
        data = _subject(judges or [layout.verdicts()], names(human), Reader(scale, threshold))
        judges = [data.verdicts]
        sections = [*_usual(data, scale), *_disagreements(data, examples)]
    else:
        sections = [part for result in _checked(results) for part in _given(result, examples)]
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    page = render(
        "report.html",
        title=valid_text(str(title)),
        made=f"{plural(len(df), 'row')} · {today} · judgekit {judgekit.__version__}",
        sections=[*sections, *map(_provenance, judges)],
        style=Markup(assets("theme.css", "report.css")),
    )
    path.write_text(page, encoding="utf-8")
    return path


def _subject(judges: list[Verdicts], humans: list[Any], reader: Reader) -> Ratings:
    """The first verdicts that the labels fit: those of pairs, if people labelled pairs."""
    problems = []
    for each in sorted(judges, key=lambda each: not each.layout.labels_for(each, humans)):
        require_one_judge(each)
        data = reader.leniently(each.layout, each.column, each.layout.labels_for(each, humans))
        if not data.problem:
            return data
        problems.append(data.problem)
    raise ValueError(problems[0])


def _checked(results: Result | Iterable[Result]) -> list[Result]:
    found = list(results) if isinstance(results, list | tuple | Iterator) else [results]
    if wrong := [type(each).__name__ for each in found if not isinstance(each, Result)]:
        raise TypeError(
            f"`results` is a list of results, such as `agreement` gives; got {wrong[0]}."
        )
    return found  # type: ignore[return-value]


def _given(result: Result, examples: int) -> list[Section]:
    quoted = _disagreements(result.ratings, examples) if isinstance(result, Agreement) else []
    return [Section(card=Markup(result.to_html())), *quoted]


def _usual(data: Ratings, scale: ScaleLike | None) -> list[Section]:
    df, judge, pairs = data.frame, data.verdicts.column, data.scale == PAIR
    human = list(data.humans) if data.rated.any() else None
    options: dict[str, Any] = {"scale": scale, "threshold": data.threshold}

    def headline(human: Any) -> Result:
        if (systems := data.verdicts.systems) and len(df[systems].drop_duplicates()) > 1:
            return ranking(df, judge)
        return win_rate(df, judge, human) if pairs else estimate(df, judge, human, **options)

    def agreed() -> Result:
        if human is None:
            raise ValueError(
                f"No row has a person's label for {judge!r}. `label` and `with_labels` add them, "
                "and `judge=` and `human=` choose other columns."
            )
        return agreement(df, judge, human, **options)

    # Labels that cannot correct the judge's figure still leave that figure, marked uncalibrated.
    sections = [
        _attempt("The headline number", partial(headline, human), partial(headline, None)),
        _attempt("Agreement with people", agreed),
    ]
    if pairs:
        sections.append(_attempt("Position bias", partial(position_bias, df, judge)))
    if pairs or not data.scale.categories:
        length = partial(verbosity_bias, df, judge, human, **options)
        sections.append(_attempt("Length bias", length))
    return sections


def _attempt(name: str, *analyses: Callable[[], Result]) -> Section:
    """The first result that can be had, with the reason why the very first could not."""
    why = ""
    for analyse in analyses:
        try:
            return Section(card=Markup(analyse().to_html()), remark=why)
        except ValueError as error:
            why = why or str(error)
    return Section(f"{name}: not measured", remark=why)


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
        facts.append(("Rows", ", ".join(f"{count:,} {word}" for word, count in counts.items())))
    if cost := verdicts.companion("cost"):
        sent = verdicts.layout.df[cost][verdicts.statuses != "missing"]
        costs = pd.to_numeric(sent, errors="coerce")
        unknown = f", and {plural(int(costs.isna().sum()), 'row')} of unknown cost"
        if costs.notna().any():
            facts.append(("Cost", f"${costs.sum():,.4f}" + unknown * bool(costs.isna().any())))
    return Section(f"How the column {verdicts.column!r} was made", facts=facts)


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
