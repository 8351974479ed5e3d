"""A user's own prompt, with placeholders for a row's cells."""

import re
from collections.abc import Mapping

_NAME = "input|output|expected_output|expected|context"
_PLACEHOLDER = re.compile(rf"\{{\{{ *({_NAME}) *\}}\}}|\{{({_NAME})\}}")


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
    return roles


def fill(template: str, case: Mapping[str, str]) -> str:
    """Substitute in one pass: other braces stay, and inserted text is never scanned."""
    return _PLACEHOLDER.sub(lambda match: case[_role(match)], template)
