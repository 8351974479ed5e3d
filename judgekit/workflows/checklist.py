"""The items of `readiness`, each decided from a frame's evidence."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from judgekit.arguments import get_column
from judgekit.cache import stored_rubric
from judgekit.criteria.check import Check
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.rubric import Criteria, as_rubric
from judgekit.frames.passing import reaches
from judgekit.frames.pooling import describe_judge, read_judges
from judgekit.frames.repeats import read_copies
from judgekit.frames.representative import skewed
from judgekit.frames.spec import DRAWN
from judgekit.frames.values import distinct, read_values
from judgekit.run.steps import has_auto_steps
from judgekit.run.trace import as_used
from judgekit.scale import BINARY, PAIR
from judgekit.stats.design import SIMPLE, Design
from judgekit.stats.intervals import mean_interval
from judgekit.wording import plural, span
from judgekit.workflows.assessment import AGREEMENT, LENGTH, MIN_LABELS, Assessment
from judgekit.workflows.guarantee import overruled
from judgekit.workflows.triage import MIN_CONFIDENCE, MIN_SCORE

MET, NOT_MET, NOT_CHECKED = "met", "not met", "not checked"
MIN_FOR_LENGTH = 30
_LABEL = "Label a random sample with df.judge.label(path, n=100), then call with_labels."
_JUDGE = "Judge with df.judge.score or pairwise, which record the model and rubric."
_TRIAGE = "Call df.judge.triage(), and pass its frame."
# A provider's prefix says nothing: "openai:" also serves Llama and Gemini.
_FAMILIES = {
    "Anthropic": "claude|haiku|sonnet|opus",
    "OpenAI": r"gpt(?!-?(?:j|neo))|o\d(?!\d)|chatgpt",
    "Google": "gemini|gemma|palm|flan",
    "Meta": "llama",
    "Mistral": "m[ia][a-z]*[sx]tral",
    "Qwen": "qwen|qwq",
    "DeepSeek": "deepseek",
    "xAI": "grok",
    "Microsoft": r"phi(?![a-z])",
    "Cohere": "command",
}


class Finding(NamedTuple):
    status: str
    evidence: str
    next_step: str = ""


_NO_LABELS = Finding(NOT_CHECKED, "The frame has no labels for this question.", _LABEL)
_NO_SPEC = Finding(NOT_CHECKED, "The judge is unknown: the column has no spec.", _JUDGE)
_NO_TRIAGE = Finding(NOT_CHECKED, "The frame has not been triaged.", _TRIAGE)


def _decided(met: Any, evidence: str, next_step: str) -> Finding:
    return Finding(MET if met else NOT_MET, evidence, next_step)


def _levels(e: Assessment, criteria: Criteria | None) -> Finding:
    if e.data.scale == PAIR:
        return Finding(MET, "A choice between two answers has no levels to describe.")
    spec = e.verdicts.spec
    if criteria is None:
        rubric = spec and stored_rubric(spec.version)
    elif spec is None:
        rubric = as_rubric(criteria)
    elif not (rubric := next(filter(None, (as_used(criteria, s) for s in e.verdicts.specs)), None)):
        rubric = as_rubric(criteria)
        # Steps that the judge wrote are part of the version, and only the cache has them.
        unknown = has_auto_steps(rubric) and not stored_rubric(spec.version)
        own = [(c.name, c.scale.spec) for c in rubric.criteria]
        if not (unknown and own == [(part.name, part.scale) for part in spec.parts]):
            found = f"`criteria` is rubric {rubric.version}, but the rows had {spec.version}."
            return Finding(NOT_CHECKED, found, "Pass the rubric that the rows were judged with.")
    if not rubric:
        return Finding(NOT_CHECKED, "The rubric's text is not at hand.", "Pass it as criteria=.")
    bare = [
        criterion.name
        for criterion in rubric.criteria
        if not (criterion.each or _described(criterion))
    ]
    found = f"Not described: {', '.join(bare)}." if bare else "Each criterion describes its scale."
    return _decided(not bare, found, "Describe at least the ends and the middle, with levels=.")


def _described(criterion: Criterion) -> bool:
    scale, levels = criterion.scale, criterion.levels
    if isinstance(criterion, Check) or scale.binary:  # a yes-or-no question describes its own
        return True
    if scale.categories:
        return all(criterion.categories.values())
    enough = len(levels) >= min(len(scale.levels) or 3, 3)
    return enough and (levels[0].low, levels[-1].high) == (scale.low, scale.high)


def _versioned(e: Assessment) -> Finding:
    if not (versions := sorted({spec.version for spec in e.verdicts.specs})):
        return _NO_SPEC
    found = f"The rows record {plural(len(versions), 'version')}: {', '.join(versions)}."
    return _decided(len(versions) == 1, found, "Judge all rows with one rubric.")


def _labels(e: Assessment) -> Finding:
    if not e.data.humans:
        return _NO_LABELS
    data, scale = e.data, e.data.scale
    sampling = data.labels.sampling if data.labels else None
    drawn = data.both if sampling is None else data.both & np.isin(sampling, DRAWN)
    if (copies := read_copies(data)) is not None:
        drawn = drawn & ~pd.Index(np.where(drawn, copies, -1)).duplicated()
    marks = np.linspace(scale.low, scale.high, 5)
    if 0 < len(scale.levels) <= 7 or scale.categories:
        marks = np.array([0, 2] if scale == PAIR else scale.levels)
    labels = data.sides(drawn).human
    values = np.unique(labels[(labels != 1) | (scale != PAIR)])
    edges = (marks[1:] + marks[:-1]) / 2
    wanted = np.arange(len(marks))
    if len(e.verdicts.criteria) > 1 and not e.verdicts.part and scale.graded:
        wanted = np.searchsorted(edges, data.judge[data.judged], "right")  # a mean skips some
    unseen = list(
        map(scale.text, marks[np.setdiff1d(wanted, np.searchsorted(edges, values, "right"))])
    )
    how = "a label, taken to be random" if sampling is None else "a random, blind label"
    found = f"{plural(int(drawn.sum()), 'judged row')} with {how}"
    found += f"; none is {' or '.join(unseen)}." if unseen and drawn.any() else "."
    step = f"Draw rare scores: df.judge.sample(100, by={e.verdicts.column!r}).judge.label(path)."
    found += f" {plural(data.outside, 'row')} had no chance of one." if data.outside else ""
    if sampling is None and (problem := skewed(data)):
        return Finding(NOT_MET, problem, _LABEL)
    enough = drawn.sum() >= MIN_LABELS and not data.outside
    return _decided(enough and not unseen, found, step if enough else _LABEL)


def _agreement(e: Assessment) -> Finding:
    if not e.human:
        return _NO_LABELS
    if not (result := e.agreement):
        return Finding(NOT_CHECKED, e.missing[AGREEMENT], _LABEL)
    return _decided(e.standing in ("good", "acceptable"), result.sentence, e.next_step)


def _calibrated(e: Assessment) -> Finding:
    specs, spec_of = read_judges(e.verdicts)
    if not specs or not e.data.humans:
        return _NO_LABELS if specs else _NO_SPEC
    found, counts = [], []
    for i in np.unique(spec_of[e.data.judged]):
        counts.append(int((e.data.both & (spec_of == i)).sum()) if i >= 0 else 0)
        who = describe_judge(specs[i] if i >= 0 else None).rstrip(".")
        found.append(f"{who}: {plural(counts[-1], 'labelled row')}.")
    step = "Judge the labelled rows again with the judge and rubric that you will use."
    return _decided(len(counts) == 1 and counts[0], " ".join(found) or "No row is judged.", step)


def _order(e: Assessment) -> Finding:
    if e.data.scale != PAIR:
        return Finding(MET, "Each answer is scored on its own, so no order can sway the judge.")
    step = "Judge both orders with pairwise, or convert your log with with_pairs."
    if not (result := e.order):
        return Finding(NOT_CHECKED, "The frame has no verdicts in both orders.", step)
    one_sided = (result.ab != result.ba) & np.isin(e.data.judge, [0, 2])
    if e.verdicts.spec is None and one_sided.any():
        return Finding(NOT_MET, f"{plural(int(one_sided.sum()), 'win')} rest on one order.", step)
    return Finding(MET, f"A win needs both orders. {result.sentence}")


def _length(e: Assessment) -> Finding:
    if e.data.scale.categories and e.data.scale != PAIR:
        return Finding(MET, "Categories have no order, so length cannot raise a verdict.")
    if not e.human:
        return _NO_LABELS
    step = "Test it with df.judge.probe(criteria, model=...), which pads the same answers."
    if not (result := e.length):
        return Finding(NOT_CHECKED, e.missing[LENGTH], step)
    if result.verdict != "more than people" and (result.n < MIN_FOR_LENGTH or result.reasons):
        return Finding(NOT_CHECKED, f"On {plural(result.n, 'row')}: {result.sentence}", _LABEL)
    return _decided(result.verdict != "more than people", result.sentence, step)


def _family(e: Assessment, given: str | None) -> Finding:
    if not e.verdicts.specs:
        return _NO_SPEC
    author = given or "author"
    if author in e.data.frame.columns:
        codes, authors = distinct(get_column(e.data.frame, author))
        authors += ["(blank)"] * bool((codes < 0).any())
    elif given:
        authors = [author]
    else:
        return Finding(NOT_CHECKED, "The outputs' author is unknown.", "Pass author=.")
    judges = [name for spec in e.verdicts.specs for name in re.split(" [+>] ", spec.model)]
    ours, theirs = (set().union(*map(_families, side)) for side in (judges, authors))
    if shared := sorted(ours & theirs) or sorted(set(judges) & set(map(str, authors))):
        step = "Use a judge of another family, or measure the effect with self_preference."
        return Finding(NOT_MET, f"Judge and author are both of {', '.join(shared)}.", step)
    if unknown := [name for name in (*judges, *authors) if not _families(name)]:
        found = f"The family of {unknown[0]!r:.60} is unknown."
        return Finding(NOT_CHECKED, found, "Check yourself that judge and author are unrelated.")
    return Finding(MET, f"Judge: {', '.join(sorted(ours))}. Author: {', '.join(sorted(theirs))}.")


def _families(model: Any) -> set[str]:
    name = str(model).casefold()
    return {
        family for family, mark in _FAMILIES.items() if re.search(f"(?<![a-z])(?:{mark})", name)
    }


def _action(e: Assessment, verb: str) -> np.ndarray | None:
    """The rows that `triage` gave this action; None if it has not run."""
    column = e.verdicts.triage("action")
    return None if column is None else e.data.layout.words(column) == verb


def _escalated(e: Assessment) -> Finding:
    if (escalated := _action(e, "escalate")) is None:
        return _NO_TRIAGE
    confidence = e.data.confidence()
    doubtful = ~e.data.judged | ~reaches(confidence, MIN_CONFIDENCE)
    found = (
        f"{(doubtful & escalated).sum():,} of {plural(int(doubtful.sum()), 'row')} with no verdict "
        f"or a confidence under {MIN_CONFIDENCE} are escalated."
    )
    step = f"Triage again, with min_confidence={MIN_CONFIDENCE} or more."
    return _decided(escalated[doubtful].all(), found, step)


def _audited(e: Assessment) -> Finding:
    accepted, column = _action(e, "accept"), e.verdicts.triage("audit")
    if accepted is None or column is None:
        return _NO_TRIAGE
    if not accepted.any():
        return Finding(NOT_CHECKED, "No row was accepted.", "See why in the triage's causes.")
    drawn = accepted & (read_values(e.data.frame[column], BINARY) == 1)
    if not drawn.any():
        return Finding(NOT_MET, "No accepted row was drawn.", "Triage again, with audit=0.1.")
    done = drawn & ~np.isnan(e.data.votes).all(axis=1)
    found = f"{done.sum():,} of {plural(int(drawn.sum()), 'row')} drawn for audit have a label."
    if done.any():
        policy = e.verdicts.layout.record(e.verdicts.triage("triage"))
        wrong = overruled(e.data, policy.get("min_score", MIN_SCORE))[done]
        # A part of the audit may have been drawn by strata.
        design = SIMPLE if done[drawn].all() else Design(e.data.scores().label_weights)[done]
        figure = mean_interval(wrong, design)
        found += f" People overruled {span(figure, '.0%')}."
        if figure.low > policy.get("max_error", 1):
            return Finding(NOT_MET, f"{found} That breaks the guarantee.", _LABEL)
    return _decided(done[drawn].all(), found, f"Label them: df[df[{column!r}]].judge.label(path).")


def findings(e: Assessment, criteria: Criteria | None, author: str | None) -> dict[str, Finding]:
    return {
        "Levels described": _levels(e, criteria),
        "Rubric versioned": _versioned(e),
        f"{MIN_LABELS} labels that span the scale": _labels(e),
        "Agreement marks met": _agreement(e),
        "Calibrated on this judge and rubric": _calibrated(e),
        "Order bias handled": _order(e),
        "Length bias checked": _length(e),
        "Judge of another family than the author": _family(e, author),
        "Failures and low confidence escalated": _escalated(e),
        "Accepted rows audited": _audited(e),
    }
