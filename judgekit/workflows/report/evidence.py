"""What the report shows below its findings: the worst disagreements, and how verdicts were made."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import cell_text
from judgekit.criteria.rubric import Rubric
from judgekit.frames.ratings import Ratings
from judgekit.frames.spec import Spec
from judgekit.frames.texts import read_tuned
from judgekit.widgets.filters import in_order
from judgekit.widgets.row import Row, notes_of
from judgekit.wording import dollars, plural
from judgekit.workflows.report.summary import Summary


def disagreements(
    data: Ratings, parts: Sequence[Ratings], most: int
) -> tuple[str, list[dict[str, Any]]]:
    """A sentence that counts them, and the worst in full. `parts` are the criteria's ratings."""
    criteria = [each for each in parts if each.humans and not each.verdicts.is_member]
    labelled = np.any([~np.isnan(each.gaps) for each in (data, *criteria)], axis=0)
    if not most or data.verdicts.stale or not labelled.any():
        return "", []
    held = np.any([each.unquotable for each in (data, *criteria)], axis=0)
    found = [(row, data) for row in _worst_first(data.disagrees & ~held, data.gaps)]
    compared = plural(int((~np.isnan(data.gaps) & ~held).sum()), "labelled row")
    far = " by over a quarter of the scale" if data.scale.fine else ""
    lead = f"The judge and people differ{far} on {len(found):,} of {compared}."
    if criteria:
        gaps = np.array([np.where(each.disagrees, each.gaps, 0) for each in criteria])
        more = _worst_first(gaps.any(axis=0) & ~data.disagrees & ~held, gaps.max(axis=0))
        found += [(row, criteria[gaps[:, row].argmax()]) for row in more]
        if np.isnan(data.gaps).all():
            compared = plural(int((labelled & ~held).sum()), "labelled row")
            lead = f"The judge and people differ on a criterion in {len(more):,} of {compared}."
        elif len(more):
            lead += f" On {len(more):,} more they differ on a criterion."

    quoted: dict[Any, dict[str, Any]] = {}
    for position, own in found:
        if len(quoted) == most:
            lead += f" These {most} differ most."
            break
        row = Row(own.verdicts, position)
        texts = tuple(cell_text(row.cell(column)) for column in row.roles.values()) or position
        if texts not in quoted:  # identical rows are quoted once
            criterion = "" if own is data else own.verdicts.part
            quoted[texts] = {**_quoted(row, own, criteria), "criterion": criterion}
    if tuned := int((read_tuned(data.verdicts) & labelled & ~held).sum()):
        every = tuned == (labelled & ~held).sum()
        lead += f" {'All' if every else f'{tuned:,}'} of the labelled rows here tuned the rubric."
    lead += " Held-out rows are left out." if held.any() else ""
    return lead, list(quoted.values())


def _worst_first(rows: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    return in_order(np.flatnonzero(rows), gaps, descending=True)


def _quoted(row: Row, data: Ratings, criteria: Sequence[Ratings]) -> dict[str, Any]:
    remarks = notes_of(map(data.layout.labels, data.humans))
    if reason := data.verdicts.companion("reason"):
        remarks = {reason: "The judge's reason", **remarks}
    cards = [{"title": each.verdicts.part, **row.standing(each)} for each in criteria]
    return {**row.line(data), "cards": cards, "remarks": row.notes(remarks), "texts": row.texts()}


def facts(summary: Summary) -> list[tuple[str, str]]:
    """The judge and rubric, what became of the rows, and their cost."""
    verdicts, rubrics = summary.verdicts, summary.rubrics
    found = [fact for spec in verdicts.specs for fact in _spec_facts(spec, rubrics(spec))]
    found = list(dict.fromkeys(found)) or [("Judge", "unknown")]
    statuses = Counter(filter(None, verdicts.statuses)).most_common()
    if counts := [f"{count:,} {word.replace('_', ' ')}" for word, count in statuses]:
        found.append(("Rows", ", ".join(counts)))
    if cost := verdicts.companion("cost"):
        sent = verdicts.layout.df[cost][verdicts.statuses != "missing"]
        costs = pd.to_numeric(sent, errors="coerce")
        unknown = f", and {plural(int(costs.isna().sum()), 'row')} of unknown cost"
        if costs.notna().any():
            found.append(("Cost", dollars(costs.sum()) + unknown * bool(costs.isna().any())))
    return found


def _spec_facts(spec: Spec, rubric: Rubric | None) -> Iterator[tuple[str, str]]:
    yield "Judge", spec.model + (f", {spec.samples} samples a row" if spec.samples > 1 else "")
    if spec.options:
        yield "Judge's settings", f"version {spec.options}"
    yield "Rubric", ", ".join(filter(None, [spec.rubric, f"version {spec.version}"]))
    for criterion in rubric.criteria if rubric else ():
        scale = "" if spec.kind == "pairwise" else f" ({criterion.scale})"
        levels = "".join(f"\n{level.label}: {level.text}" for level in criterion.levels)
        yield "Criterion", criterion.description + scale + levels
    yield "Columns read", ", ".join(map(str, spec.roles.values()))
