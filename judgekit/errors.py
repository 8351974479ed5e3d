"""What a run raises or warns of. Bad arguments raise `ValueError` or `TypeError`."""

import inspect
import traceback
import warnings
from collections.abc import Callable
from functools import cached_property

import pandas as pd


class JudgeError(RuntimeError):
    """A fault that dooms every row, such as a wrong key, stopped the run.

    If the run had begun, `partial` is the frame so far, with unjudged rows `pending`.
    """

    partial: pd.DataFrame | None = None


class CostLimitError(JudgeError):
    """The run would spend, or has spent, its `max_cost`."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C in a run whose results are not stored. `partial` is the frame so far."""

    def __init__(self, advice: str, frame: Callable[[], pd.DataFrame]) -> None:
        super().__init__(
            "The finished rows are in this exception's `.partial`: in a notebook, "
            f"`import sys; done = sys.last_value.partial`. {advice}"
        )
        self._frame = frame

    @cached_property
    def partial(self) -> pd.DataFrame:
        return self._frame()


class JudgeWarning(UserWarning):
    """Some rows were left without a verdict, or a label matched no row."""


def warn(message: str) -> None:
    """Point at the caller's own line, however deep the cause, so that each call is told."""
    stack = traceback.walk_stack(inspect.currentframe())
    depth = sum(frame.f_globals.get("__name__", "").startswith("judgekit.") for frame, _ in stack)
    warnings.warn(message, JudgeWarning, stacklevel=depth + 1)
