"""A user's own prompt, with placeholders for a row's cells."""

import re
from collections.abc import Mapping

_NAME = "input|output|expected_output|expected|context"
_PLACEHOLDER = re.compile(rf"\{{\{{ *({_NAME}) *\}}\}}|\{{({_NAME})\}}")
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


def _role(match: re.Match[str]) -> str:
    return (match[1] or match[2]).removesuffix("_output")


def placeholders(template: str) -> set[str]:
    """The roles that a template uses."""
    roles = set(map(_role, _PLACEHOLDER.finditer(template)))
    if not roles:
        raise ValueError(
            "The template has no placeholder, so every row would get the same prompt. "
            "Use {output}, and any of {input}, {expected} and {context}."
        )
    if "output" not in roles and (
        other := re.search(r"\{ *\w+ *\}", _PLACEHOLDER.sub("", template))
    ):
        raise ValueError(
            f"The template has {other[0]} but no {{output}}, so the answer would not be sent. "
            "The placeholders are {output}, {input}, {expected} and {context}."
        )
    # Other braces stay, but these are what other tools call our roles.
    for other in _OTHER_NAME.finditer(template):
        if (role := ROLE_NAMES[other[1].lower()]) not in roles:
            raise ValueError(
                f"The template has {other[0]}, which is no placeholder, so the judge would see it "
                f"as it stands. Write {{{role}}}."
            )
    return roles


def fill(template: str, case: Mapping[str, str]) -> str:
    """Substitute in one pass: other braces stay, and inserted text is never scanned."""
    return _PLACEHOLDER.sub(lambda match: case[_role(match)], template)
