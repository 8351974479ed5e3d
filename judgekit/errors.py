"""What a run raises or warns of. Bad arguments raise `ValueError` or `TypeError`."""

import pandas as pd


class JudgeError(RuntimeError):
    """A fault that dooms every row, such as a wrong key, stopped the run.

    If the run had begun, `partial` is the frame so far, with unjudged rows `pending`.
    """

    partial: pd.DataFrame | None = None


class CostLimitError(JudgeError):
    """The run would spend, or has spent, its `max_cost`."""


class JudgeWarning(UserWarning):
    """Some rows were left without a verdict, or a label matched no row."""
