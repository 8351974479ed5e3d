"""What a report says of one judged column: the question, the answer, and how far to trust it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any

from judgekit.analysis.agreement import agreement
from judgekit.analysis.estimate import estimate
from judgekit.analysis.position_bias import position_bias
from judgekit.analysis.ranking import ranking
from judgekit.analysis.result import Result
from judgekit.analysis.verbosity_bias import verbosity_bias
from judgekit.analysis.win_rate import win_rate
from judgekit.cache import stored_rubric
from judgekit.errors import warn
from judgekit.frames.layout import Verdicts
from judgekit.frames.ratings import Ratings
from judgekit.frames.scales import ScaleLike
from judgekit.scale import PAIR
from judgekit.wording import first_sentence, plural, span, without_code

ANSWER, AGREEMENT, ORDER, LENGTH = "The answer", "Agreement with people", "Order", "Length bias"
# By the verdict of `agreement`: whether to trust the judge, the badge's tone, and the next step.
TRUST = {
    "good": ("Yes", "good", "Use the judge. Have people label a fresh sample now and then."),
    "acceptable": ("In part", "plain", "Use it to follow trends. Have people decide single rows."),
    "poor": ("No", "bad", "Read where it differs from people, reword its question, and retest."),
    "cannot tell": ("Not yet known", "plain", "Have people label more rows, drawn at random."),
    None: ("Not checked", "bad", "Have people label about 100 rows, drawn at random."),
}
RATERS_STEP = "Have the raters settle what a good answer is, and label again."
BIAS_STEP = "Do not act on a small gap: something other than merit sways the judge."


class Assessment:
    """Each analysis is run on first use. Where one cannot be had, `missing` says why."""

    def __init__(self, data: Ratings, scale: ScaleLike | None = None) -> None:
        self.data, self.verdicts, self.pairs = data, data.verdicts, data.scale == PAIR
        systems = self.verdicts.systems
        self.tournament = bool(systems) and len(data.frame[systems].drop_duplicates()) > 1
        self.missing: dict[str, str] = {}
        self._human = list(data.humans) if data.rated.any() or data.left_out else None
        self._options: dict[str, Any] = {"scale": scale, "threshold": data.threshold}

    def _attempt(
        self, name: str, analysis: Callable[..., Result], *args: Any, **options: Any
    ) -> Any:
        try:
            return analysis(self.data.frame, self.verdicts.column, *args, **options)
        except ValueError as error:
            if name not in self.missing and without_code(str(error)) != str(error):
                warn(f"In the report on {self.verdicts.column!r}: {error}")  # the page has no code
            self.missing.setdefault(name, without_code(str(error)))
            return None

    @cached_property
    def answer(self) -> Result | None:
        """Labels that cannot correct the judge's figure still leave that figure."""
        if self.tournament:
            return self._attempt(ANSWER, ranking)
        analysis, options = (win_rate, {}) if self.pairs else (estimate, self._options)
        corrected = self._human and self._attempt(ANSWER, analysis, self._human, **options)
        return corrected or self._attempt(ANSWER, analysis, **options)

    @cached_property
    def agreement(self) -> Any:
        if self._human:
            return self._attempt(AGREEMENT, agreement, self._human, **self._options)
        self.missing[AGREEMENT] = "No person has answered this question on any of these rows."
        return None

    @cached_property
    def biases(self) -> dict[str, Result | None]:
        found = {}
        if self.pairs and self.verdicts.companion("ab"):
            found[ORDER] = self._attempt(ORDER, position_bias)
        if {"output", "b"} & self.verdicts.roles[0].keys() and (
            self.pairs or not self.data.scale.categories
        ):
            found[LENGTH] = self._attempt(LENGTH, verbosity_bias, self._human, **self._options)
        return found

    @property
    def results(self) -> dict[str, Result | None]:
        return {ANSWER: self.answer, AGREEMENT: self.agreement, **self.biases}

    @property
    def questions(self) -> list[str]:
        return questions(self.verdicts)

    @property
    def figure(self) -> tuple[str, str]:
        """The answer as a number with its range, and what it is a number of."""
        scale, answer = self.data.scale, self.answer
        if answer is None:
            return "Not measured", ""
        if self.tournament:
            return answer.title, ""
        table = answer.table.drop(list(answer.beside))
        if scale.categories and not self.pairs:
            top = int(table.estimate.argmax())
            return span(table.iloc[top], ".1%"), f"are “{scale.categories[top]}”, the most common"
        if self.pairs:
            return span(table.iloc[0], ".1%"), f"win rate of {self.verdicts.roles[0].get('b', 'B')}"
        if scale.binary:
            return span(table.iloc[0], ".1%"), "pass"
        return span(table.iloc[0]), f"on average, from {scale.low:g} to {scale.high:g}"

    @property
    def explanation(self) -> str:
        """The answer in sentences. A mean of grades has the share that pass beside it."""
        if self.answer is None:
            return self.missing[ANSWER]
        sentences, passed = [for_readers(self.answer).sentence], self.verdicts.companion("passed")
        if passed and self.data.scale.graded and self.verdicts.specs:
            with suppress(ValueError):  # runs with different marks have no one share
                share = span(estimate(self.data.frame, passed).table.iloc[0], ".1%")
                sentences.append(f"By the judge alone, {share} of rows reach the pass mark.")
        return " ".join(sentences)

    @property
    def trust(self) -> tuple[str, str, str]:
        return TRUST[self.agreement and self.agreement.verdict]

    @property
    def evidence(self) -> list[str]:
        """Why the judge and the answer can be trusted, or cannot."""
        found = [self.missing.get(AGREEMENT, "")]
        if agreed := self.agreement:
            checked = f"It was checked against people on {plural(agreed.n, 'row')}."
            found = [checked, for_readers(agreed).sentence]
        found += [result.sentence for result in self._swayed]
        if self.answer and self.answer.human:
            found.append(
                "People's labels correct the answer, so that holds even if the judge errs."
            )
        elif self.answer:
            found += ["The answer is the judge's own opinion.", self.missing.get(ANSWER, "")]
        return list(filter(None, found))

    @property
    def steps(self) -> list[str]:
        limited = self.agreement and self.agreement.raters_are_the_limit
        steps = [RATERS_STEP if limited else self.trust[2]]
        if self.agreement and self.answer and ANSWER in self.missing:
            steps.append("To correct the answer, have people label rows that are drawn at random.")
        if self._swayed:
            steps.append(BIAS_STEP)
        if failed := int((self.verdicts.failed & (self.verdicts.statuses != "missing")).sum()):
            steps.append(f"Judge again the {plural(failed, 'row')} left out for want of a verdict.")
        return steps

    @property
    def _swayed(self) -> list[Result]:
        return [r for r in self.biases.values() if r and r.verdict != "cannot tell"]


def for_readers(result: Result) -> Result:
    """A result without its advice to whoever writes the code."""
    shown, (finding, rest) = copy(result), first_sentence(result.sentence)
    notes = tuple(filter(None, map(without_code, result.notes)))
    vars(shown).update(sentence=f"{finding} {without_code(rest)}".strip(), notes=notes)
    return shown


def questions(verdicts: Verdicts) -> list[str]:
    """What the judge was asked. If the cache lacks the rubric, the criteria's names stand in."""
    spec = verdicts.spec
    rubric = spec and stored_rubric(spec.version)
    asked = {part.name: part.name.replace("_", " ") for part in (spec.parts if spec else ())}
    asked = {c.name: c.description for c in rubric.criteria} if rubric else asked
    return [asked[verdicts.part]] if verdicts.part in asked else list(asked.values())
