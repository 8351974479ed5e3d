"""The report's opening for one judged column: the question, the answer, and how far to trust it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from judgekit.analysis.agreement.one_judge import RATERS_ARE_THE_LIMIT
from judgekit.analysis.estimate import estimate
from judgekit.analysis.ranking import ranking
from judgekit.analysis.result import Result
from judgekit.analysis.win_rate import win_rate
from judgekit.criteria.criterion import slug
from judgekit.criteria.rubric import Rubric
from judgekit.frames.passing import read_marks, rules_in_words
from judgekit.frames.ratings import Ratings
from judgekit.frames.spec import ANSWERS, Spec
from judgekit.frames.systems import side_names
from judgekit.scale import PAIR
from judgekit.wording import first_sentence, plural, span, without_code
from judgekit.workflows.assessment import AGREEMENT, LENGTH, ORDER, Assessment

ANSWER = "The answer"
Rubrics = Callable[[Spec], Rubric | None]
MOST_NAMED = 8  # systems of a tournament
# By the judge's standing: whether to trust the judge, the badge's tone, and why.
_TRUST = {
    "good": ("Yes", "good", "Allowing for lucky guesses, that is good agreement."),
    "acceptable": ("In part", "plain", "Allowing for lucky guesses, that is acceptable."),
    "poor": ("No", "bad", "Allowing for lucky guesses, that is poor agreement."),
    "cannot tell": ("Not yet known", "plain", "That is too few rows to tell if it is good enough."),
    "not good": ("At best in part", "bad", "More labels are unlikely to show it to be good."),
    "raters": ("Raters disagree", "plain", f"{RATERS_ARE_THE_LIMIT}."),
    "skewed": ("Not yet known", "plain", "But those rows are unlike the rest."),
    None: ("Not checked", "bad", ""),
}
# By the verdict on a bias: what it means, and what to do.
_BY_ORDER = "Do not act on a small gap: the order of the two texts sways the judge."
_BY_LENGTH = "Do not act on a small gap between answers that differ in length."
_BIASES = {
    "favours first": ("It favours the text shown first, whichever that is.", _BY_ORDER),
    "favours second": ("It favours the text shown second, whichever that is.", _BY_ORDER),
    "more than people": (
        "Its verdicts go with longer answers more than people's do; the cause is untested.",
        _BY_LENGTH,
    ),
    "less than people": (
        "Its verdicts go with shorter answers more than people's do; the cause is untested.",
        _BY_LENGTH,
    ),
}


class Summary(Assessment):
    """An assessment in words for someone who has not read the manual."""

    def __init__(
        self,
        data: Ratings,
        rubrics: Rubrics,
        scale: Any = None,
        cluster: Any = None,
        test_set: Ratings | None = None,
        at_least: float | None = None,
        parts: Sequence[Summary] = (),
    ) -> None:
        """With a `test_set`, the judge is checked on that, and its errors correct the answer."""
        super().__init__(data, scale, cluster)
        self.rubrics, self.test_set, self.at_least, self.parts = rubrics, test_set, at_least, parts
        self.calibrated = bool(test_set and test_set.humans)
        self.checked: Assessment = self
        if test_set and (self.calibrated or test_set.verdicts.unlabelled):
            shared = None if cluster is None else test_set.layout.find(cluster)
            self.checked = Assessment(test_set, scale, shared)
        self.checked.missing = self.missing

    @property
    def questions(self) -> list[tuple[str, str]]:
        """Each criterion's name, if it was given one, and its question, if that is known."""
        spec, part = self.verdicts.spec, self.verdicts.part
        rubric = spec and self.rubrics(spec)
        asked = {each.name: "" for each in (spec.parts if spec else ())}
        asked = {c.name: c.description for c in rubric.criteria} if rubric else asked
        return [
            ("" if name == slug(question) else name.replace("_", " ").capitalize(), question)
            for name, question in asked.items()
            if part == name or part not in asked
        ]

    @property
    def topic(self) -> str:
        """What was asked, in as few words as tell the criteria apart."""
        if len(asked := self.questions) == 1 and not self.verdicts.part:
            return asked[0][1] or asked[0][0]
        return ", ".join(name or question for name, question in asked)

    @property
    def setting(self) -> str:
        """Who judged what, on which scale."""
        verdicts, rows = self.verdicts, plural(len(self.data.layout), "row")
        if (spec := verdicts.spec) is None:
            return f"The question is not on record. The column “{verdicts.column}” has {rows}."
        texts = " with ".join(
            " or ".join(dict.fromkeys(f"“{own.roles[role]}”" for own in verdicts.specs))
            for role in ANSWERS
            if role in spec.roles
        )
        if verdicts.systems:
            texts = "the systems' answers, two at a time,"
        run = verdicts.scores or verdicts
        judge, scale = f"The judge, {spec.model},", run.scales[0]
        if spec.kind == "pairwise":
            return f"{judge} compared {texts} in {rows}. A tie counts as half a win."
        ends = f"from {scale.low:g} (worst) to {scale.high:g} (best)"
        how = ends if scale.graded else f"as {scale.description}"
        if verdicts.scores and run.is_list:  # their mean is not what passes
            how = f"on {len(spec.parts)} criteria"
        return f"{judge} was asked to grade {texts} in {rows}, {how}."

    @property
    def pass_rule(self) -> str:
        data, specs = self.data, self.verdicts.specs
        if self.at_least is not None:
            by_passes = self.checked.data.scale.binary
            return f"The judge passes a row at {self.at_least:g} or more." if by_passes else ""
        if data.lowest_pass is not None:
            return f"A row passes at {data.lowest_pass:.4g} or more."
        run = self.verdicts.scores or self.verdicts
        if len(specs) == 1 and run.is_list:
            return f"A row passes if {' and '.join(rules_in_words(specs[0], data.threshold))}."
        if data.has_mark and data.scales.judge.graded and len(specs) == 1 and data.judged.any():
            return "Whether a row passes depends on each criterion's own mark."
        return without_code(data.cut_note)

    @cached_property
    def _tournament(self) -> bool:
        systems = self.verdicts.systems
        return bool(systems) and len(self.data.frame[systems].drop_duplicates()) > 1

    @cached_property
    def answer(self) -> Any:
        """Labels that cannot correct the judge's figure still leave that figure."""
        if self._tournament:
            return self.attempt(ANSWER, ranking)
        asked = {"at_least": self.at_least, **self.options}
        if self.calibrated:
            test_set = self.checked.data.frame
            return self.attempt(ANSWER, estimate, self.checked.human, calibration=test_set, **asked)
        analysis, options = (win_rate, {}) if self.data.scale == PAIR else (estimate, asked)
        corrected = self.human and self.attempt(ANSWER, analysis, self.human, **options)
        return corrected or self.attempt(ANSWER, analysis, **options)

    @property
    def checks(self) -> dict[str, Result | None]:
        """Agreement, and the biases that such verdicts can have."""
        scale, found = self.data.scale, {AGREEMENT: self.checked.agreement}
        if scale == PAIR and self.verdicts.companion("ab"):
            found[ORDER] = self.order
        if {"output", "b"} & self.verdicts.roles[0].keys() and (
            scale == PAIR or not scale.categories
        ):
            found[LENGTH] = self.checked.length
        return found

    def why_not(self, name: str) -> str:
        return without_code(self.missing.get(name, ""))

    @property
    def figure(self) -> tuple[str, str]:
        """The answer as a number with its range, and what it is a number of."""
        scale, answer = self.data.scale, self.answer
        if answer is None:
            return "Not measured", ""
        if self._tournament:
            return span(answer.win_rates.iloc[0], ".1%"), f"win rate of {answer.table.index[0]}"
        table = answer.table.drop(list(answer.beside))
        if scale == PAIR:
            return span(table.iloc[0], ".1%"), f"win rate of {side_names(self.verdicts)[1]}"
        if scale.categories:
            top = int(table.estimate.argmax())
            return span(table.iloc[top], ".1%"), f"are “{scale.categories[top]}”, the most common"
        by_passes = self.checked.data.scale.binary and not self.uncorrected
        if self.at_least is not None and not by_passes:
            return span(table.iloc[0], ".1%"), f"reach {self.at_least:g} or more"
        if scale.binary or self.calibrated:
            return span(table.iloc[0], ".1%"), "pass"
        return span(table.iloc[0]), f"on average, from {scale.low:g} to {scale.high:g}"

    @property
    def uncorrected(self) -> bool:
        return bool(self.answer) and not (self.answer.human or self.calibrated)

    @property
    def why_uncorrected(self) -> str:
        return first_sentence(self.why_not(ANSWER))[0]

    @cached_property
    def passing(self) -> Result | None:
        """Beside a mean of grades, the share that pass."""
        if not (self.data.scale.graded and self.verdicts.specs and self.answer):
            return None
        if self.calibrated or self.at_least is not None:
            return None
        column, mark = self.verdicts.companion("passed"), None
        if column is None and len(marks := set(read_marks(self.verdicts))) == 1:  # a criterion's
            column, mark = self.verdicts.column, marks.pop()
        for human in (self.answer.human, None) if column else ():
            with suppress(ValueError):  # runs with different marks have no one share
                return estimate(
                    self.data.frame, column, human, threshold=mark, cluster=self.cluster
                )
        return None

    @property
    def explanation(self) -> str:
        """The answer in sentences."""
        if self.answer is None:
            return self.why_not(ANSWER)
        if self._tournament:
            rates = self.answer.win_rates.estimate.head(MOST_NAMED)
            wins = ", ".join(f"{name} {rate:.0%}" for name, rate in rates.items())
            doubts = without_code(self.answer.sentence.rpartition("told apart.")[2].strip())
            return f"{self.answer.title}. Of their comparisons, they won: {wins}. {doubts}"
        sentences = [for_readers(self.answer).sentence]
        if self.passing and self.passing.human:
            share = span(self.passing.table.loc["judge_only"], ".1%")
            sentences.append(f"By the judge alone, {share} of rows pass.")
        failed, blank = self.verdicts.failed, self.verdicts.statuses == "missing"
        causes = {"with a text missing": failed & blank, "with no verdict": failed & ~blank}
        counts = {cause: int(rows.sum()) for cause, rows in causes.items() if rows.any()}
        if left_out := [f"{plural(count, 'row')} {cause}" for cause, count in counts.items()]:
            sentences.append(f"Left out: {' and '.join(left_out)}.")
        return " ".join(sentences)

    @property
    def trust(self) -> tuple[str, str, str]:
        standing = self.checked.standing
        if standing in ("good", "acceptable") and self.data.outside:
            rest = f"But {plural(self.data.outside, 'row')} had no chance of being checked."
            return "On some rows", "plain", f"{_TRUST[standing][2]} {rest}"
        return _TRUST[standing]

    @property
    def evidence(self) -> list[str]:
        """Why the judge and the answer can be trusted, or cannot: a point to a line."""
        found = self._against_people() if self.checked.agreement else [self.why_not(AGREEMENT)]
        found += [meaning for meaning, _ in self._biases]
        if self.answer and self.calibrated:
            found.append("People's labels correct the answer, if the judge errs as often here.")
        elif self.answer and self.answer.human:
            holds = "holds for the rows with a verdict," if self.verdicts.failed.any() else "holds"
            found.append(
                f"People's labels correct the answer, so it {holds} even if the judge errs."
            )
        elif self.answer:
            found.append(f"The answer is the judge's own opinion. {self.why_not(ANSWER)}")
        return found

    def _against_people(self) -> list[str]:
        table, scale = self.checked.agreement.table, self.checked.data.scale
        figures = table.estimate.dropna()
        if scale.fine:
            same = f"was within a quarter of the scale of them in {figures.within_1:.0%}"
        else:
            same = f"gave the same answer in {figures.exact:.0%}"
            if "within_1" in figures:
                same += f", and was at most one point away in {figures.within_1:.0%}"
        rows = plural(self.checked.agreement.n, "other row" if self.calibrated else "row")
        found = [f"It was checked against people on {rows}. It {same}.", self.trust[2]]
        if "tpr" in figures and "tnr" in figures:
            found.append(
                f"It passed {figures.tpr:.0%} of the rows that people passed, and failed "
                f"{figures.tnr:.0%} of those that they failed."
            )
        elif "mean_error" in figures and table.low.mean_error * table.high.mean_error > 0:
            side = "higher" if figures.mean_error > 0 else "lower"
            found.append(f"It grades {abs(figures.mean_error):.2f} points {side} than people do.")
        return found

    @property
    def steps(self) -> list[str]:
        steps = [self.checked.next_step]
        if self.standing not in (None, "skewed") and self.answer and ANSWER in self.missing:
            steps.append("To correct the answer, have people label rows that are drawn at random.")
        steps += [step for _, step in self._biases]
        statuses = self.verdicts.statuses[self.verdicts.failed]
        if retried := int(np.isin(statuses, ["error", "pending"]).sum()):
            steps.append(f"Judge again the {plural(retried, 'row')} that got no verdict.")
        if lasting := int((statuses != "missing").sum()) - retried:
            steps.append(f"Read why the judge could not grade {plural(lasting, 'row')}.")
        return steps

    @property
    def _biases(self) -> list[tuple[str, str]]:
        return [_BIASES[r.verdict] for r in self.checks.values() if r and r.verdict in _BIASES]


def for_readers(result: Result, *, quotes: bool = True) -> Result:
    """A result without its advice to whoever writes the code, and perhaps without rows' text."""
    shown, (finding, rest) = copy(result), first_sentence(result.sentence)
    notes = tuple(filter(None, map(without_code, result.notes)))
    sentence = f"{finding} {without_code(rest)}".strip()
    vars(shown).update(sentence=sentence, notes=notes, quotes=quotes)
    return shown
