"""A criterion and a row, as questions that the model can answer in one token."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from judgekit.criteria import templates
from judgekit.criteria.criterion import Criterion
from judgekit.criteria.question import Case
from judgekit.judges.embedded.intent import CONTEXT, EXPECTED, Intent, intent, names, uses_reference

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVW"  # X is no single token
THREE_WAYS = ("yes", "it", "no")  # how the answers to `_THREE_WAY` begin

_ENTAILS = "Does the premise entail the hypothesis? Answer Yes or No."
_THREE_WAY = (
    "Does the premise entail the hypothesis?\nOPTIONS:\n- yes\n- it is not possible to tell\n- no"
)
_LABEL = re.compile(r"\b(premise|hypothesis|options|question|answer|context)\s*+[:：]", re.I)
_HOW_MUCH = re.compile(r"(?:how|to what|rate|score|grade)\b", re.I)


class Ask(NamedTuple):
    """One verdict's texts, and what each possible answer is worth on the criterion's scale.

    A second text is put only if the first one's Yes has a probability within `doubt`. Its answers
    are `THREE_WAYS`, and the verdict's Yes is the geometric mean of the two.
    """

    texts: tuple[str, ...]
    answers: dict[str, float]
    doubt: tuple[float, float] = (0, 1)


def is_empty(text: str) -> bool:
    return all(unicodedata.category(c)[0] in "CZ" for c in text)


def score_ask(criterion: Criterion, case: Case) -> Ask:
    if criterion.template:
        return _choice(criterion, templates.fill(criterion.template, _inert(case)))
    case = _inert(case)
    if ask := _against_reference(criterion, case, case["output"]):
        return ask
    answer = f'The assistant gave this answer: "{case["output"]}"'
    shown = "\n".join([*_scene(criterion, case), answer])
    question = _steps(criterion) + criterion.description
    if not (criterion.levels or criterion.categories or "?" in question or _graded(criterion)):
        question = f'Does the answer meet this criterion? "{question}"'
    return _choice(criterion, f"{shown}\n\nQuestion: {question}")


def pair_asks(criterion: Criterion, case: Case) -> list[Ask]:
    """Each text by itself against the reference where that serves, else the two side by side."""
    case = _inert(case)
    if apart := [ask for side in "ab" if (ask := _against_reference(criterion, case, case[side]))]:
        return apart
    aim = _steps(criterion) + criterion.description
    if criterion.levels:
        aim += f" At best: {criterion.levels[-1].text}"
    if criterion.points:
        aim += f" At best: {max(criterion.points, key=criterion.points.__getitem__)}"
    text = "\n".join([*_scene(criterion, case), "", f"{aim} Choose the better answer."])
    return [_lettered(text, [(case["a"], 0), (case["b"], 1)])]


def _against_reference(criterion: Criterion, case: Case, answer: str) -> Ask | None:
    meaning = intent(criterion)
    role = meaning and _reference_role(criterion, meaning, case)
    if not (meaning and role):
        return None
    low, high = criterion.scale.low, criterion.scale.high
    question, reference = case.get("input", ""), case[role]

    def entails(premise: str, hypothesis: str, ending: str = _ENTAILS) -> str:
        # Both sides repeat the question, without which "No." or "1989" states nothing.
        premise, hypothesis = (f"{question} {text}".strip() for text in (premise, hypothesis))
        return f"Premise: {premise}\nHypothesis: {hypothesis}\n{ending}"

    if meaning.relation == "contradicted":
        values = dict(zip(THREE_WAYS, (low, low, high), strict=True))
        return Ask((entails(reference, answer, _THREE_WAY),), values)
    answers = {"Yes": low, "No": high} if meaning.negated else {"Yes": high, "No": low}
    if meaning.relation == "supported" or role == "context":
        return Ask((entails(reference, answer),), answers)
    # An answer that says nothing follows from any reference, and a padded one from none, so the
    # converse is asked too. Not of a sure extract, as a terse answer entails no whole sentence;
    # and in its stricter form of an answer that has no word of the reference.
    own = _words(answer) - _words(question)
    shared = len(own & _words(reference)) / max(1, len(own))
    converse = entails(answer, reference, _ENTAILS if shared else _THREE_WAY)
    return Ask((entails(reference, answer), converse), answers, (0.1, 0.9 if shared >= 0.5 else 1))


def _reference_role(criterion: Criterion, meaning: Intent, case: Case) -> str | None:
    roles = ["expected", "context"]
    if not names(criterion, EXPECTED) and (
        names(criterion, CONTEXT) or meaning.relation == "supported"
    ):
        roles.reverse()
    return next((role for role in roles if not is_empty(case.get(role, ""))), None)


def _scene(criterion: Criterion, case: Case) -> list[str]:
    labels = {"input": "A user asked"}
    if uses_reference(criterion):
        labels = {"context": "Context", **labels, "expected": "The reference answer is"}
    return [f'{label}: "{case[role]}"' for role, label in labels.items() if role in case]


def _choice(criterion: Criterion, text: str) -> Ask:
    """`text`, followed by the answers that the criterion's scale allows."""
    scale = criterion.scale
    options: list[tuple[str, float]]
    if criterion.categories:
        described = (f"{name}: {d}" if d else name for name, d in criterion.categories.items())
        options = list(zip(described, scale.levels, strict=True))
    elif criterion.levels:
        options = [(level.text, (level.low + level.high) / 2) for level in criterion.levels]
    elif criterion.template and not scale.binary:
        if scale.levels and scale.low >= 0 and scale.high <= 10:
            numbers = f"Answer with a number from {scale.low:g} to {scale.high:g}."
            return Ask((f"{text}\n{numbers}",), {str(level): level for level in scale.levels})
        values = [scale.low + (scale.high - scale.low) * step / 4 for step in range(5)]
        options = [(f"{value:g}", value) for value in values]
    elif _graded(criterion):
        middle = (scale.low + scale.high) / 2
        options = [("Not at all", scale.low), ("Somewhat", middle), ("Very", scale.high)]
    else:
        return Ask((f"{text}\nOPTIONS:\n- Yes\n- No",), {"Yes": scale.high, "No": scale.low})
    return _lettered(text, options)


def _lettered(text: str, options: list[tuple[str, float]]) -> Ask:
    lettered = list(zip(LETTERS, options, strict=False))
    menu = "\n".join(f"{letter}. {option}" for letter, (option, _) in lettered)
    return Ask(
        (f"{text}\nOptions:\n{menu}\nAnswer with the letter.",),
        {letter: value for letter, (_, value) in lettered},
    )


def _graded(criterion: Criterion) -> bool:
    return not criterion.template and bool(_HOW_MUCH.match(criterion.description))


def _steps(criterion: Criterion) -> str:
    return "".join(f"{step} " for step in criterion.steps if criterion.steps != "auto")


def _inert(case: Case) -> Case:
    """The model sees no line breaks, so only its colon makes a label. A row's own lose theirs."""
    return {role: _LABEL.sub(r"\1,", text) for role, text in case.items()}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
