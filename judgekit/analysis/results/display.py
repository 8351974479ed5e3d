"""A result's text and tables as inert HTML."""

from __future__ import annotations

import html
import re
from collections.abc import Hashable
from typing import Any

import pandas as pd

from judgekit.cells import valid_text

MAX_SHOWN = 60  # rows of a table; `to_frame` gives them all


def escape(text: object) -> str:
    """Text as inert HTML. MathJax finds no formula whose delimiter has an element of its own."""
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(valid_text(str(text))))


def table_html(table: pd.DataFrame) -> str:
    """Any table as inert HTML."""
    shown = formatted(table.head(MAX_SHOWN))
    levels = shown.index.nlevels
    names = ["" if name is None else name for name in shown.index.names]
    lines = ["".join(f"<th>{escape(name)}</th>" for name in [*names, *shown.columns])]
    above: tuple[Any, ...] = ()
    for key, *cells in shown.itertuples(name=None):
        keys = tuple(map(str, key)) if levels > 1 else (str(key),)
        new = ["" if keys[: i + 1] == above[: i + 1] else keys[i] for i in range(levels - 1)]
        heads = "".join(f"<th scope='row'>{escape(k)}</th>" for k in [*new, keys[-1]])
        lines.append(heads + "".join(f"<td>{escape(cell)}</td>" for cell in cells))
        above = keys
    body = "".join(f"<tr>{line}</tr>" for line in lines[1:])
    more = f"<p>and {len(table) - MAX_SHOWN:,} more rows</p>" if len(table) > MAX_SHOWN else ""
    return f"<table><thead><tr>{lines[0]}</tr></thead><tbody>{body}</tbody></table>{more}"


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    def text(value: Any, column: Hashable) -> str:
        if pd.isna(value) is True:
            return "NA" if column == "estimate" else ""
        return f"{round(value, 3) + 0:,.3f}" if isinstance(value, float) else str(value)

    cells = {column: [text(value, column) for value in table[column]] for column in table}
    kept = {column: texts for column, texts in cells.items() if any(texts)}
    return pd.DataFrame(kept, index=table.index, dtype=object)


# Colours are inherited or translucent, so that a result suits light and dark pages alike.
CSS = """
.jk-result{font-family:var(--jp-content-font-family,system-ui,sans-serif);max-width:1100px;
 line-height:1.45;overflow-wrap:anywhere;padding:4px 0}
.jk-result .jk-question{font-size:13px;opacity:.8}
.jk-result .jk-verdict{margin-left:10px;padding:1px 9px;border-radius:10px;background:#8883}
.jk-result .jk-sentence{font-size:16px;margin:6px 0 12px;max-width:52em}
.jk-result .jk-body{display:flex;flex-wrap:wrap;gap:12px 28px;align-items:flex-start}
.jk-result .jk-body>div{max-width:100%;overflow-x:auto}
.jk-result img{max-width:100%;height:auto;border-radius:6px;margin:0;padding:8px;
 box-sizing:border-box;background:#fff}
.jk-result table{border-collapse:collapse;font-size:13px;margin:0 0 8px;table-layout:auto;
 font-variant-numeric:tabular-nums;overflow-wrap:normal}
.jk-result th,.jk-result td{padding:4px 10px;text-align:right;border-bottom:1px solid #8883}
.jk-result th[scope],.jk-result th:first-child{text-align:left}
.jk-result th[scope]{font-weight:500}
.jk-result summary{cursor:pointer;font-size:13px;padding:2px 0}
.jk-result ul{font-size:12px;opacity:.8;list-style:none;margin:10px 0 0;padding:0}
"""
