"""`report`: the findings as one HTML file, for people who do not use Jupyter."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

import judgekit
from judgekit.analysis.agreement import Agreement
from judgekit.analysis.result import Result
from judgekit.arguments import names, require_shares
from judgekit.cache import stored_rubric
from judgekit.criteria.rubric import Criteria, Rubric, as_rubric
from judgekit.display.html import render
from judgekit.errors import warn
from judgekit.frames.groups import read_clusters
from judgekit.frames.layout import Layout
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.scales import ScaleLike
from judgekit.frames.spec import Spec
from judgekit.run.trace import as_used
from judgekit.widgets.base import assets
from judgekit.wording import plural, span, without_code
from judgekit.workflows.report.evidence import disagreements, facts
from judgekit.workflows.report.reading import Reading
from judgekit.workflows.report.summary import ANSWER, Summary, for_readers


def report(
    df: pd.DataFrame,
    path: str | os.PathLike[str],
    results: Result | Iterable[Result] | None = None,
    *,
    also: Result | Iterable[Result] = (),
    judge: str | Sequence[str] | None = None,
    human: str | Sequence[str] | None = None,
    calibration: pd.DataFrame | None = None,
    scale: ScaleLike | None = None,
    threshold: float | None = None,
    at_least: float | None = None,
    cluster: Hashable | None = None,
    criteria: Criteria | None = None,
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
    also
        Further results to show, such as failure modes.
    judge, human, scale, threshold
        As in `inspect`: by default every judged column, each with its labels.
    calibration
        As in `estimate`: other rows, with the same judge's verdicts and the labels. The judge is
        checked on those, and its error rates there correct this frame's pass rate.
    at_least, cluster
        As in `estimate`: the score that a row must reach, and a column that marks related rows.
    criteria
        What the frame was judged by. It is needed for the questions if the cache lacks them.
    examples
        How many disagreements to quote in full, with people's notes; 0 keeps the rows' text out
        of the file. Rows that `human_split` holds out are never quoted.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):  # and so never a label file or a sheet
        raise ValueError(f'A report is a web page. Name it "{path.stem}.html", not {path.name!r}.')
    if not (isinstance(examples, int) and examples >= 0):
        raise ValueError(f"`examples` is a number of rows, 0 or more; got {examples!r}.")
    if threshold is not None:
        require_shares(threshold=threshold)
    if results is not None and any(each is not None for each in (calibration, at_least, cluster)):
        raise ValueError(
            "`calibration`, `at_least` and `cluster` are for the usual report. Pass them to the "
            "analyses."
        )
    layout, given = Layout(df), _given(() if results is None else results)
    read_clusters(layout, cluster)  # or every analysis would be "not measured"
    test_set = None if calibration is None else Layout(calibration)
    rubrics = cache(partial(_rubric, criteria))
    reading = Reading(names(human), Reader(scale, threshold), test_set, at_least, cluster, rubrics)
    judges = list(map(layout.verdicts, names(judge)))
    if results is None:
        judges = judges or [*map(reading.leading, layout.judged)] or [layout.verdicts()]
        summaries = [reading.summary(each, alone=len(judges) < 2) for each in judges]
        _require_labels_that_fit(summaries)
    else:
        shown = [each.column for each in judges] or _columns_of(given, layout)
        summaries = [Summary(Reader().leniently(layout, name), rubrics) for name in shown]
    every = [*summaries, *(part for each in summaries for part in each.parts)]
    _require_options_used(every, at_least, criteria)
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    page = render(
        "report.html",
        title=title,
        made=f"{plural(len(df), 'row')} · {today} · judgekit {judgekit.__version__}",
        usual=results is None,
        summaries=summaries,
        given=given + _given(also),
        for_readers=partial(for_readers, quotes=examples > 0),
        disagreements=partial(disagreements, most=examples),
        facts=facts,
        span=span,
        title_of=partial(_title, layout),
        style=assets("theme.css", "report.css"),
    )
    for each in every:
        for why in each.missing.values():
            if without_code(why) != why:  # the page leaves out advice on the code
                warn(f"In the report on {each.verdicts.column!r}: {why}")
    specs = (spec for each in summaries for spec in each.verdicts.specs)
    if any(spec.model != "checks" and not rubrics(spec) for spec in specs):
        warn(
            "The report has the criteria's names but not their questions, as the cache lacks the "
            "rubric. Pass it as criteria=."
        )
    path.write_text(page, encoding="utf-8")
    return path


def _rubric(criteria: Criteria | None, spec: Spec) -> Rubric | None:
    """The one that the caller gave, if it is this spec's; else the cache's."""
    given = None if criteria is None else as_used(criteria, spec)
    return given or stored_rubric(spec.version)


def _title(layout: Layout, column: Any) -> str:
    """What to call the column that a result is of: its criterion, if it has one."""
    if not isinstance(column, str):
        return ""
    return (layout.find(column) and layout.verdicts(column).part) or column


def _columns_of(given: list[tuple[Result, Any]], layout: Layout) -> list[Any]:
    """The one column that all these results are of; else every judged column."""
    found = {name for result, _ in given for name in names(result.judge) or [None]}
    if len(found) == 1 and (name := layout.find(*found)) and layout.verdicts(name).specs:
        return [name]
    return [each.column for each in layout.judged]


def _require_options_used(summaries: list[Summary], at_least: Any, criteria: Any) -> None:
    if at_least is not None and all(each.at_least is None for each in summaries):
        raise ValueError(
            f"`at_least` is a score on a graded scale, and no column here can reach "
            f"{at_least!r}. It cannot be combined with threshold=."
        )
    specs = {spec for each in summaries for spec in each.verdicts.specs}
    if criteria is not None and not any(as_used(criteria, spec) for spec in specs):
        version = as_rubric(criteria).version
        raise ValueError(f"`criteria` is rubric {version}, and no column here was judged by it.")


def _require_labels_that_fit(summaries: list[Summary]) -> None:
    """Labels that fit no column are a mistake, and so is a test set that cannot correct one."""
    problems = [each.data.problem for each in summaries if each.data.problem]
    if problems and not any(each.data.humans for each in summaries):
        raise ValueError(problems[0])
    for each in summaries:
        partly = each.test_set and each.test_set.verdicts.unlabelled
        corrected = (own.calibrated and own.answer for own in (each.parts if partly else [each]))
        if each.test_set and not any(corrected):
            why = each.missing.get(ANSWER) or each.test_set.problem or "It has no labels for them."
            raise ValueError(
                f"`calibration` cannot correct the verdicts in {each.verdicts.column!r}. {why}"
            )


def _given(results: Any) -> list[tuple[Result, Ratings | None]]:
    """Each result, with its ratings if it brings disagreements."""
    found = list(results) if isinstance(results, list | tuple | Iterator) else [results]
    if wrong := [type(each).__name__ for each in found if not isinstance(each, Result)]:
        raise TypeError(f"Pass a list of results, such as `agreement` gives; got {wrong[0]}.")
    return [(each, each.ratings if isinstance(each, Agreement) else None) for each in found]
