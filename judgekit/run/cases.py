"""The texts that a judge may see, read once from the frame."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import Sectioned, UnreadableCell, judged_text
from judgekit.judges.base import Failure

MAX_CELL = 4_000_000  # characters: about a million tokens
_OVERSIZE = f"is past the limit of {MAX_CELL:,} characters"
ABSENT = -1
OPTIONAL = ("context", "expected")


@dataclass(frozen=True)
class Cases:
    """Rows of texts by role. A row holds the position where each of its texts first stands."""

    codes: dict[str, np.ndarray]  # a position; ABSENT; or below that, the place of a fault
    cells: list[Any]  # each column read; positions run through them all
    made: dict[int, str]  # by position, the texts of cells that are not text as they stand
    columns: Mapping[str, Any]  # for messages
    faults: tuple[tuple[str, str], ...] = ()  # statuses and causes

    @classmethod
    def read(cls, df: pd.DataFrame, roles: Mapping[str, Any], *, retrieval: bool = False) -> Cases:
        """With `retrieval`, a blank context is not absent: it says that nothing was found."""
        seen: dict[bytes, int] = {}  # by hash, as the texts may be most of the machine's memory
        made: dict[int, str] = {}
        faults: dict[tuple[str, str], int] = {}

        def fault(status: str, role: str, cause: object) -> int:
            key = (status, f"The cell in {roles[role]!r} {cause}.")
            return faults.setdefault(key, ABSENT - 1 - len(faults))

        def code(cell: Any, position: int, role: str) -> int:
            if isinstance(cell, str | bytes | list | np.ndarray) and len(cell) > MAX_CELL:
                return fault("too_long", role, _OVERSIZE)
            try:
                text = judged_text(cell, role, retrieval=retrieval)
            except UnreadableCell as error:
                return fault("error", role, error)
            if text is None or (role in OPTIONAL and not text.strip()):
                return ABSENT
            if len(text) > MAX_CELL:
                return fault("too_long", role, _OVERSIZE)
            key = text + str(text.sections) if isinstance(text, Sectioned) and retrieval else text
            first = seen.setdefault(hashlib.sha256(key.encode()).digest()[:15], position)
            if first == position and not (
                isinstance(cell, str) and type(text) is str and text == cell
            ):
                made[position] = text
            return first

        codes, cells = {}, [df[name].array for name in roles.values()]
        for i, (role, column) in enumerate(zip(roles, cells, strict=True)):
            found = (code(cell, at, role) for at, cell in enumerate(column, i * len(df)))
            codes[role] = np.fromiter(found, np.int32, len(df))
        return cls(codes, cells, made, roles, tuple(faults))

    def __len__(self) -> int:
        return len(next(iter(self.codes.values())))

    def failed(self, failures: Mapping[int, Failure]) -> Cases:
        """The same rows, but those at these positions fail as given and are not sent."""
        codes = {role: own.copy() for role, own in self.codes.items()}
        for own in codes.values():
            own[list(failures)] = ABSENT - 1 - len(self.faults) - np.arange(len(failures))
        faults = tuple((failure.status, str(failure)) for failure in failures.values())
        return replace(self, codes=codes, faults=self.faults + faults)

    def take(self, rows: np.ndarray) -> Cases:
        return replace(self, codes={role: codes[rows] for role, codes in self.codes.items()})

    def only(self, roles: Collection[str]) -> Cases:
        return replace(self, codes={r: codes for r, codes in self.codes.items() if r in roles})

    def both_orders(self) -> Cases:
        """Each row as it is, then with `a` and `b` changing places."""
        other = {"a": "b", "b": "a"}
        codes = {
            role: np.column_stack([own, self.codes[other.get(role, role)]]).ravel()
            for role, own in self.codes.items()
        }
        return replace(self, codes=codes)

    def distinct(self) -> tuple[Cases, np.ndarray]:
        """The distinct rows in order of appearance, and each row's position among them."""
        groups = np.zeros(len(self), np.int64)
        for codes in self.codes.values():
            groups = pd.factorize((groups << 32) + codes)[0]
        rows = np.empty(groups.max(initial=-1) + 1, np.int64)
        rows[groups] = np.arange(len(groups))
        return self.take(rows), groups

    def case(self, row: int, needs: Collection[str]) -> dict[str, str]:
        """One row's texts, or `Failure` if it cannot be sent."""
        case = {}
        for role, codes in self.codes.items():
            if (code := codes.item(row)) >= 0:
                column, at = divmod(code, len(self.cells[0]))
                case[role] = self.made[code] if code in self.made else self.cells[column][at]
            elif code < ABSENT:
                raise Failure(*self.faults[ABSENT - 1 - code])
            elif role not in OPTIONAL or role in needs:
                raise Failure("missing", f"The cell in {self.columns[role]!r} is missing.")
        return case
