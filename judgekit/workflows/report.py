"""`report`: the findings as one HTML file, for people who do not use Jupyter."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import judgekit
from judgekit.analysis.agreement import Agreement, agreement
from judgekit.analysis.estimate import estimate
from judgekit.analysis.position_bias import position_bias
from judgekit.arguments import names
from judgekit.frames.pooling import one_spec
from judgekit.frames.scales import ScaleLike
from judgekit.frames.values import distinct
from judgekit.analysis.result import Result
from judgekit.analysis.verbosity_bias import verbosity_bias
from judgekit.analysis.win_rate import win_rate
from judgekit.arguments import get_column
from judgekit.frames.spec import Spec, locate
from judgekit.labels.row_ids import row_ids
from judgekit.run.trace import stored_rubric
from judgekit.scale import PAIR
from judgekit.widgets import detail
from judgekit.widgets.base import ROOT_CLASSES, assets
from judgekit.widgets.filters import in_order
from judgekit.widgets.render import escape
from judgekit.widgets.verdicts import (
    Verdicts,
    default_humans,
    held_out,
    judged_columns,
    read_verdicts,
)
from judgekit.wording import plural

# Should markup ever slip through, the browser still runs nothing and fetches nothing.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"


def report(
    df: pd.DataFrame,
    path: str | os.PathLike[str],
    results: Result | Iterable[Result] | None = None,
    *,
    judge: str | None = None,
    human: str | Sequence[str] | None = None,
    scale: ScaleLike | None = None,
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
    judge, human, scale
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
    judges = names(judge) or judged_columns(df)
    if results is None:
        verdicts = _subject(df, judges or ["score"], tuple(names(human)), scale)
        judges = [verdicts.judged.column]
        sections = [*_usual(df, verdicts, scale), *_disagreements(df, verdicts, examples)]
    else:
        sections = [part for result in _checked(results) for part in _given(result, examples)]
    sections += [_provenance(df, name) for name in judges]
    path.write_text(_page(title, len(df), sections), encoding="utf-8")
    return path


def _subject(
    df: pd.DataFrame, judges: list[str], humans: tuple[str, ...], scale: ScaleLike | None
) -> Verdicts:
    """The first verdicts that the labels fit: those of pairs, if people labelled pairs."""
    for name in humans:
        get_column(df, name)
    problems = []
    for judge in judges:
        verdicts = read_verdicts(df, judge, humans or default_humans(df, judge), scale)
        one_spec(df, judge)
        if not verdicts.problem:
            return verdicts
        problems.append(verdicts.problem)
    raise ValueError(problems[0])


def _checked(results: Result | Iterable[Result]) -> list[Result]:
    found = list(results) if isinstance(results, list | tuple | Iterator) else [results]
    if wrong := [type(each).__name__ for each in found if not isinstance(each, Result)]:
        raise TypeError(
            f"`results` is a list of results, such as `agreement` gives; got {wrong[0]}."
        )
    return found  # type: ignore[return-value]


def _given(result: Result, examples: int) -> list[str]:
    if not isinstance(result, Agreement):
        return [result.to_html()]
    humans = tuple(names(result.human))
    verdicts = read_verdicts(result.frame, result.judge, humans, result.ratings.scale)
    return [result.to_html(), *_disagreements(result.frame, verdicts, examples)]


def _usual(df: pd.DataFrame, verdicts: Verdicts, scale: ScaleLike | None) -> list[str]:
    judge, humans = verdicts.judged.column, list(verdicts.humans)
    human: Any = (humans[0] if len(humans) == 1 else humans) or None
    if np.isnan(verdicts.labels).all():
        human = None

    def headline(human: Any) -> Result:
        if verdicts.scale == PAIR:
            return win_rate(df, judge, human)
        return estimate(df, judge, human, scale=scale)

    def agreed() -> Result:
        if human is None:
            raise ValueError(
                f"No row has a person's label for {judge!r}. `label` and `with_labels` add them, "
                "and `judge=` and `human=` choose other columns."
            )
        return agreement(df, judge, human, scale=scale)

    def length() -> Result:
        columns = detail.roles(df, verdicts)
        text = [columns["a"], columns["b"]] if {"a", "b"} <= set(columns) else columns.get("output")
        return verbosity_bias(df, judge, human, text, scale=scale)

    # Labels that cannot correct the judge's figure still leave that figure, marked uncalibrated.
    headlines = [partial(headline, human), partial(headline, None)]
    sections = [
        _attempt("The headline number", *headlines),
        _attempt("Agreement with people", agreed),
    ]
    if verdicts.scale == PAIR:
        sections.append(_attempt("Position bias", partial(position_bias, df, judge)))
    if verdicts.scale == PAIR or not (verdicts.scale and verdicts.scale.categories):
        sections.append(_attempt("Length bias", length))
    return sections


def _attempt(name: str, *analyses: Callable[[], Result]) -> str:
    """The first result that can be had, with the reason why the very first could not."""
    why = ""
    for analyse in analyses:
        try:
            result = analyse()
        except ValueError as error:
            why = why or f'<p class="jk-muted">{escape(error)}</p>'
        else:
            return result.to_html() + why
    return f"<h2>{name}: not measured</h2>{why}"


def _disagreements(df: pd.DataFrame, verdicts: Verdicts, most: int) -> list[str]:
    if not most or np.isnan(verdicts.gaps).all():
        return []
    held = held_out(df, verdicts.humans)
    found = in_order(np.flatnonzero(verdicts.disagrees & ~held), verdicts.gaps, descending=True)
    compared = int((~np.isnan(verdicts.gaps) & ~held).sum())
    lead = f"The judge and people differ on {len(found):,} of {plural(compared, 'labelled row')}."
    ids = row_ids(df.iloc[found], detail.roles(df, verdicts).values())
    if ids:  # identical rows are quoted once
        found = found[~pd.Index(ids).duplicated()]
    lead += f" These {most} differ most." if len(found) > most else ""
    lead += " Held-out rows are left out." if held.any() else ""
    rows = "".join(_example(df, verdicts, position) for position in found[:most])
    return [f'<h2>The worst disagreements</h2><p class="jk-muted">{lead}</p>{rows}']


def _example(df: pd.DataFrame, verdicts: Verdicts, position: int) -> str:
    def section(field: dict[str, Any], title: str) -> str:
        return (
            f'<div class="jk-field"><div class="jk-title"><bdi>{escape(title)}</bdi></div>'
            f'<div class="jk-prose">{field["html"]}</div></div>'
        )

    columns = detail.roles(df, verdicts)
    card = detail.card(df, "", verdicts, position)
    body = section(card["reason"], "The judge's reason") if card["reason"] else ""
    for group in detail.texts(df, columns, position):
        fields = "".join(section(field, field["title"]) for field in group)
        body += f'<div class="jk-pair">{fields}</div>' if len(group) > 1 else fields
    return (
        '<details class="jk-example"><summary>'
        f'<span class="jk-badge">judge <bdi>{escape(card["badge"]["text"])}</bdi></span>'
        f'<span class="jk-badge jk-bad">people <bdi>{escape(card["label"])}</bdi></span>'
        f'<bdi class="jk-preview">{escape(detail.preview(df, columns, position)[0])}</bdi>'
        f'<span class="jk-muted">row {escape(detail.index_text(df, position))}</span>'
        f"</summary>{body}</details>"
    )


def _provenance(df: pd.DataFrame, judge: str) -> str:
    judged = locate(df, judge)
    facts = [fact for spec in judged.specs for fact in _spec_facts(spec)] or [("Judge", "unknown")]
    if status := judged.companion("status"):
        codes, words = distinct(df[status])
        counts = zip(np.bincount(codes[codes >= 0]), words, strict=True)
        facts.append(("Rows", ", ".join(f"{count:,} {word}" for count, word in counts)))
    if cost := judged.companion("cost"):
        costs = pd.to_numeric(df[cost], errors="coerce")
        costs = costs[~df[status].isin(["missing"]).to_numpy()] if status else costs  # not sent
        unknown = f", and {plural(int(costs.isna().sum()), 'row')} of unknown cost"
        if costs.notna().any():
            facts.append(("Cost", f"${costs.sum():,.4f}" + unknown * bool(costs.isna().any())))
    items = "".join(f'<dt>{escape(k)}</dt><dd dir="auto">{escape(v)}</dd>' for k, v in facts)
    return f"<h2>How the column <code>{escape(judge)}</code> was made</h2><dl>{items}</dl>"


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
    yield "Columns read", ", ".join(spec.roles.values())


def _page(title: str, rows: int, sections: list[str]) -> str:
    made = f"{plural(rows, 'row')} · {datetime.now(UTC):%Y-%m-%d} · judgekit {judgekit.__version__}"
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{escape(title)}</title><link rel="icon" href="data:,">'
        f"<style>{assets('theme.css', 'report.css')}</style></head>"
        f'<body class="{ROOT_CLASSES}"><main><h1 dir="auto">{escape(title)}</h1>'
        f'<p class="jk-muted">{made}</p>'
        f"{''.join(f'<section>{section}</section>' for section in sections)}</main></body></html>"
    )
