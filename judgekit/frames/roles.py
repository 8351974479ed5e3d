"""Which column plays each role, in a frame that is about to be judged or labelled."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from judgekit.arguments import get_column
from judgekit.frames.spec import ANSWERS


def find_roles(df: pd.DataFrame, **asked: Any) -> dict[str, Any]:
    """The column of each role. None takes the column of the role's name, if there is one."""
    roles = {}
    for role, name in asked.items():
        if name is False and role not in ANSWERS:
            continue
        wanted = role if name is None or name is True else name
        if isinstance(wanted, str) and wanted not in df.columns:
            # A header typed "Expected " must not silently cost the judge its reference.
            alike = [c for c in df.columns if str(c).strip().casefold() == wanted.casefold()]
            if len(set(alike)) > 1:
                raise ValueError(f"The columns {alike} could each be {role}=. Name one.")
            wanted = alike[0] if alike else wanted
        if name is not None or wanted in df.columns:
            advice = {
                "input": 'Pass input="<column>", or input=False to judge without it.',
                "output": 'Pass output="<column>".',
            }
            get_column(df, wanted, advice=advice.get(role, ""))
            roles[role] = wanted.item() if isinstance(wanted, np.generic) else wanted
    return roles
