"""A user's own prompt, with placeholders for a row's cells."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

_NAMES = ("input", "output", "expected_output", "expected", "context")
# What other tools call our roles.
ROLE_NAMES = {
    **dict.fromkeys(["input", "question", "query", "prompt", "instruction"], "input"),
    **dict.fromkeys(["expected", "expected_answer", "ground_truth"], "expected"),
    **dict.fromkeys(["reference", "reference_answer", "expected_output"], "expected"),
    **dict.fromkeys(["context", "contexts", "retrieval_context", "documents"], "context"),
    "retrieved_contexts": "context",
    "user_input": "input",
}
_OTHER_NAME = re.compile(rf"\{{ *({'|'.join(ROLE_NAMES)}) *\}}", re.IGNORECASE)


@lru_cache(maxsize=64)
def _placeholder(further: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, (*_NAMES, *further)))
    return re.compile(rf"\{{\{{ *({names}) *\}}\}}|\{{({names})\}}")


def _role(match: re.Match[str], further: Collection[str]) -> str:
    name = match[1] or match[2]
    return name if name in further else name.removesuffix("_output")


def placeholders(template: str, further: Collection[str] = ()) -> set[str]:
    """The roles and `further` columns that a template uses."""
    pattern = _placeholder(tuple(further))
    roles = {_role(match, further) for match in pattern.finditer(template)}
    if unused := [name for name in further if name not in roles]:
        raise ValueError(f"`needs` has {unused[0]!r}, but the template has no {{{unused[0]}}}.")
    if not roles:
        raise ValueError(
            "The template has no placeholder, so every row would get the same prompt. "
            "Use {output}, and any of {input}, {expected} and {context}."
        )
    if "output" not in roles and (other := re.search(r"\{ *\w+ *\}", pattern.sub("", template))):
        raise ValueError(
            f"The template has {other[0]} but no {{output}}, so the answer would not be sent. "
            "The placeholders are {output}, {input}, {expected} and {context}."
        )
    # Other braces stay, but these are what other tools call our roles.
    for other in _OTHER_NAME.finditer(pattern.sub("", template)):
        if (role := ROLE_NAMES[other[1].lower()]) not in roles:
            raise ValueError(
                f"The template has {other[0]}, which is no placeholder, so the judge would see it "
                f"as it stands. Write {{{role}}}, or for a column of that name add "
                f'needs=["{other[1]}"].'
            )
    return roles


def fill(template: str, case: Mapping[str, str]) -> str:
    """Substitute in one pass: other braces stay, and inserted text is never scanned."""
    names = tuple(case)
    return _placeholder(names).sub(lambda match: case[_role(match, names)], template)
