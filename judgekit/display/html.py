"""The one environment of templates that makes all our HTML. It escapes every value."""

from __future__ import annotations

import html
import re
from collections.abc import Hashable
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from judgekit.cells import valid_text
from judgekit.wording import is_share, measure_name, plural

MAX_SHOWN = 60  # rows of a table; `to_frame` gives them all
_FIGURES = ("estimate", "failing", "judge_only", "spearman", "kappa", "kappa_quadratic")  # columns


def bare(value: object) -> Markup:
    """A value as HTML text with no element in it, for an attribute or an option."""
    return Markup(html.escape(valid_text(str(value))))


def inert(value: object) -> Markup:
    """A value as HTML text. MathJax finds no formula whose delimiter has an element of its own."""
    if isinstance(value, Markup):
        return value
    return Markup(re.sub(r"[$\\]", r"<span>\g<0></span>", str(bare(value))))


def with_code(text: str) -> Markup:
    """A sentence as HTML text, with a name in backticks, such as `.rubric`, set as code."""
    return Markup(re.sub(r"`(\.?\w+(?:=|\(\))?)`", r"<code>\1</code>", str(inert(text))))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("judgekit.display"),
    autoescape=True,
    finalize=inert,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    bare=bare, with_code=with_code, plural=plural, number=lambda n: f"{round(n, 2):,.9g}"
)


def render(template: str, /, **values: Any) -> Markup:
    """Fill in a file of templates/. What it gives can go into another template as it is."""
    return Markup(_TEMPLATES.get_template(template).render(values, rows_of=_rows_of))


def macros(template: str) -> Any:
    """The macros of a file of templates/, as functions that give HTML."""
    return _TEMPLATES.get_template(template).module


def _rows_of(table: pd.DataFrame) -> dict[str, Any]:
    """A table's head and body. An outer key stands only in the first of its rows."""
    shown = _in_words(table.head(MAX_SHOWN))
    body: list[tuple[list[str], list[str]]] = []
    above: tuple[str, ...] = ()
    for key, *cells in shown.itertuples(name=None):
        keys = tuple(map(str, key)) if shown.index.nlevels > 1 else (str(key),)
        outer = ["" if keys[: i + 1] == above[: i + 1] else keys[i] for i in range(len(keys) - 1)]
        body.append(([*outer, keys[-1]], cells))
        above = keys
    names = ["" if name in (None, "measure") else name for name in shown.index.names]
    return {"head": [*names, *shown.columns], "body": body, "more": len(table) - len(shown)}


def _in_words(table: pd.DataFrame) -> pd.DataFrame:
    """A table for a card: plain names, shares in percent, and each interval in one cell."""
    shown, named = formatted(table), table.index.names[-1] == "measure"
    keys = table.index.get_level_values(-1)
    shares = [table.attrs.get("percent") or (named and is_share(key)) for key in keys]
    if "failing" in table:  # several columns' estimates, of which only some may be rates
        shares = list(table.failing.notna())
    own = ("estimate", "low", "high", "failing", "judge_only")

    def figures(column: str) -> list[str]:
        forms = [
            "z.1%" if is_share(column) or (share and column in own) else "z,.2f" for share in shares
        ]
        return [
            "" if pd.isna(v) else format(v, f) for v, f in zip(table[column], forms, strict=True)
        ]

    for column in filter(lambda name: name in _FIGURES or is_share(name), shown.columns):
        blank = "" if column == "failing" else "NA"  # a mean has no such share
        shown[column] = [text or blank for text in figures(column)]
    if "low" in shown and "high" in shown:
        ends = zip(figures("low"), figures("high"), strict=True)
        shown["low"] = [low and f"{low} to {high}" for low, high in ends]
        shown = shown.drop(columns="high").rename(columns={"low": "likely range"})
    shown = shown.rename(index=measure_name, level=-1) if named else shown
    return shown.rename(columns=measure_name)


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    def text(value: Any, column: Hashable) -> str:
        if pd.isna(value) is True:
            return "NA" if column == "estimate" else ""
        return f"{round(value, 3) + 0:,.3f}" if isinstance(value, float) else str(value)

    cells = {column: [text(value, column) for value in table[column]] for column in table}
    kept = {column: texts for column, texts in cells.items() if any(texts)}
    return pd.DataFrame(kept, index=table.index, dtype=object)
