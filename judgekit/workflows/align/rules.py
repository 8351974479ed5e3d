"""What the writer is shown, which of its rules are kept, and how they enter a criterion."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import cell_text
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.prompts import describe, fence, object_schema
from judgekit.criteria.question import Prompt
from judgekit.frames.ratings import Ratings
from judgekit.frames.spec import example_id
from judgekit.frames.texts import case_ids
from judgekit.scale import PAIR, Scale, fold
from judgekit.workflows.writing import DATA_ONLY, TEXTS, clipped, lines_of, tagged, that_fit

MAX_RULES, MAX_EXAMPLES = 8, 4
MAX_DISAGREEMENTS, MAX_AGREEMENTS = 30, 10  # in one prompt
# In characters. Rules and examples are paid for again on every row that is judged.
LONGEST_RULE, LONGEST_EXAMPLE, LONGEST_NOTE = 500, 2000, 500
LONG_OPENING = 500
COPIED_WORDS = 5
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Lao and CJK

_TASK = f"""\
A judge grades cases on the criterion below, and people have labelled the same cases. Write rules \
that make the judge agree with the people on new cases.

Find what the disagreements have in common: what do people look for, or let go, that the judge \
does not? People's notes are the best evidence. A rule must not overturn the agreements.
Each rule is one or two sentences that tell the judge what to check and how to grade it. It holds \
for many cases, and does not quote or name any. A label may be a slip, so write no rule for an \
odd one out. The judge sees only the criterion, the rules and one case, with no label or note.

{DATA_ONLY}

Reply with one JSON object, with at most {MAX_RULES} rules: {{"rules": [<text>, ...]}}"""
_SCHEMA = json.dumps(object_schema(rules=TEXTS))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The tuning rows, with one rubric's verdicts. It is built from a frame of no other rows."""

    data: Ratings

    @cached_property
    def _decided(self) -> np.ndarray:
        """Where there is a verdict, and people did not split evenly."""
        sides = self.data.sides(self.data.judged)
        return np.isin(np.arange(len(self.data.raw)), sides.rows[sides.share == 1])

    @cached_property
    def wrong(self) -> np.ndarray:
        return self._decided & self.data.disagrees

    @cached_property
    def _notes(self) -> np.ndarray:
        labels = self.data.layout.labels(self.data.humans[0])
        return lines_of(self.data.layout, labels.companion("note"))

    @cached_property
    def _reasons(self) -> np.ndarray:
        return lines_of(self.data.layout, self.data.verdicts.companion("reason"))

    @cached_property
    def _cases(self) -> list[dict[str, str]]:
        columns = self.data.verdicts.texts
        texts = [[cell_text(cell, role) for cell in cells] for role, cells in columns.items()]
        rows = zip(*texts, strict=True)
        return [{r: t for r, t in zip(columns, row, strict=True) if t is not None} for row in rows]

    @cached_property
    def _openings(self) -> dict[str, str]:
        """The lines that open every text of a role, such as a system prompt, if they are long."""
        found = {}
        for role in self._cases[0]:
            shared = commonprefix([case.get(role, "") for case in self._cases])  # noqa: RUF071
            found[role] = shared[: shared.rfind("\n") + 1]
        return {role: text for role, text in found.items() if len(text) >= LONG_OPENING}

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        """Distinct rows, with a note first, then by their gap. The frame's order plays no part."""
        data, ids = self.data, case_ids(self.data.verdicts.texts)
        keys = {"bare": self._notes == "", "gap": -data.gaps.round(1), "id": ids}
        table = pd.DataFrame(keys).assign(label=data.scale.nearest(data.human))
        return table[self._decided].sort_values(list(keys)).drop_duplicates("id")

    def _in_order(self, rows: np.ndarray) -> list[int]:
        """The labels take turns, so that a rare kind of mistake is not crowded out."""
        turns = self._ranked[rows[self._ranked.index]].groupby("label").cumcount()
        return turns.sort_values(kind="stable").index.tolist()

    def _shown(self, row: int, longest: int) -> str:
        data = self.data
        own = {r: t.removeprefix(self._openings.get(r, "")) for r, t in self._cases[row].items()}
        lines = [
            fence({role: clipped(text, longest) for role, text in own.items()}),
            f"People: {_said(data.scale, data.human[row])}",
            f"Judge: {_said(data.scale, data.judge[row])}",
        ]
        if note := self._notes[row]:
            lines.append(tagged("people_note", clipped(note, longest)))
        if self.wrong[row] and (reason := self._reasons[row]):
            lines.append(tagged("judge_reason", clipped(reason, longest // 2)))
        return "\n".join(lines)

    def prompt(self, criterion: Criterion, others: Sequence[Criterion], room: int) -> Prompt:
        """Asks for the rules of a criterion. It shares the verdict with any `others`."""
        pair = self.data.verdicts.kind == "pairwise"
        # The user's own examples stay out, as one may be a held-out row.
        plain = without_alignment(criterion).replace(examples=())
        parts = ["# Criterion", describe(plain, graded=not pair)]
        if plain.template:
            parts += ["The judge gets each case in this prompt:", tagged("prompt", plain.template)]
        if pair:
            parts.append("The judge picks the better of two responses. Their order is random.")
        if others:
            parts.append(
                "The verdict also weighs the criteria below. Write only the rules that belong to "
                "the one above, if any do.\n" + "\n".join(f"- {c.description}" for c in others)
            )
        if rules := rules_of(criterion):
            parts += [
                "# Current rules",
                "The verdicts below were given with these. Your list replaces them: keep those "
                "that work, and change or drop those that do not.",
                "\n".join(tagged("rule", rule) for rule in rules),
            ]
        if self._openings:
            once = {role: clipped(text, room // 8) for role, text in self._openings.items()}
            parts += ["# Every case starts like this, which is left out below", fence(once)]
            room -= len(parts[-1])
        for title, rows, space, most in [
            ("Disagreement", self.wrong, room * 3 // 4, MAX_DISAGREEMENTS),
            ("Agreement", self._decided & ~self.wrong, room // 4, MAX_AGREEMENTS),
        ]:
            cases = (self._shown(row, room // 15) for row in self._in_order(rows))
            parts += [f"# {title} {i}\n{c}" for i, c in enumerate(that_fit(cases, space, most), 1)]
        parts.append("# Task\nWrite the rules now.")
        return Prompt(_TASK, ("\n\n".join(parts),), _SCHEMA)

    def general(self, rules: Sequence[str]) -> list[str]:
        """The rules that are short, and copy no run of words from any row."""
        phrases = {rule: _phrases(rule) for rule in rules if len(rule) <= LONGEST_RULE}
        for found in (_phrases(text) for case in self._cases for text in case.values()):
            phrases = {rule: own for rule, own in phrases.items() if own.isdisjoint(found)}
        return list(phrases)

    def examples(self, criterion: Criterion, rubric: Sequence[Criterion]) -> list[dict[str, Any]]:
        """Short disagreements, two of a label at most. Half are left to choose the rules by."""
        data, rows = self.data, self._in_order(self.wrong)
        pair, alone = data.verdicts.kind == "pairwise", len(rubric) == 1
        own_label = (alone or data.verdicts.part) and data.scale == criterion.scale
        # A label must be the very answer that the judge would give. A pair's serves all criteria.
        if not (criterion is rubric[0] if pair else own_label and not criterion.each):
            return []
        examples: list[dict[str, Any]] = []
        uses: Counter[float] = Counter()
        for row in rows:
            case, label = self._cases[row], data.human[row]
            unanimous = np.nanmin(data.votes[row]) == np.nanmax(data.votes[row])
            on_scale = data.scale.categories or criterion.read(label) is not None
            short = sum(map(len, case.values())) <= LONGEST_EXAMPLE
            if not (unanimous and on_scale and short and uses[label] < 2):
                continue
            uses[label] += 1
            cells = {role: data.verdicts.texts[role].iloc[row] for role in case}
            verdict = data.scale.text(label) if data.scale.categories else label
            cells["winner" if pair else "score"] = verdict
            if (alone or pair) and (note := self._notes[row]):  # or it may be about another
                cells["explanation"] = clipped(note, LONGEST_NOTE)
            examples.append(cells)
        return examples[: min(MAX_EXAMPLES, len(rows) // 2)]


def _said(scale: Scale, value: float) -> str:
    if scale == PAIR:
        return ("response_A is better", "a tie", "response_B is better")[int(value)]
    if scale.binary:
        return "1 (yes, pass)" if value >= 0.5 else "0 (no, fail)"
    return scale.text(value)


def _phrases(text: str) -> set[Sequence[str]]:
    """Each run of `COPIED_WORDS` words. In a script with no spaces, two letters count as one."""
    text = fold(text)
    runs = [(tuple(re.findall(r"\w+", text)), COPIED_WORDS)]
    runs += [(tuple(letters), 2 * COPIED_WORDS) for letters in _UNSPACED.findall(text)]
    return {run[i : i + size] for run, size in runs for i in range(len(run) - size + 1)}


def rules_of(criterion: Criterion) -> list[str]:
    """The steps that an alignment wrote. One that the user has edited is their own."""
    return [step for step in criterion.steps if step in criterion.aligned.get("steps", ())]


def without_alignment(criterion: Criterion) -> Criterion:
    """The criterion with only the user's own steps and examples."""
    rules, added = rules_of(criterion), criterion.aligned.get("examples", ())
    return criterion.replace(
        steps=[step for step in criterion.steps if step not in rules],
        examples=[example for example in criterion.examples if _mark(example) not in added],
    )


def rewritten(
    criterion: Criterion, rules: Sequence[str], examples: Sequence[Any], rows: Iterable[str]
) -> Criterion:
    """The criterion with these rules and examples in place of an earlier alignment's."""
    own = without_alignment(criterion)
    rules = [rule for rule in rules if rule not in own.steps]
    added = [e for e in own.replace(examples=examples).examples if e not in own.examples]
    record = {"steps": rules, "examples": list(map(_mark, added)), "rows": " ".join(sorted(rows))}
    return own.replace(steps=[*own.steps, *rules], examples=[*own.examples, *added], aligned=record)


def _mark(example: dict[str, Any]) -> str:
    return example_id(json.dumps(example, sort_keys=True))
