"""One way to warn, however deep the cause lies."""

import inspect
import traceback
import warnings

from judgekit.errors import JudgeWarning


def warn(message: str) -> None:
    """Point at the caller's own line, so that each of their calls is told."""
    stack = traceback.walk_stack(inspect.currentframe())
    depth = sum(frame.f_globals.get("__name__", "").startswith("judgekit.") for frame, _ in stack)
    warnings.warn(message, JudgeWarning, stacklevel=depth + 1)
