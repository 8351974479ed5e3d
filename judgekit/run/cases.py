"""The texts that a judge may see, read once from the frame."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from judgekit.cells import cell_text, valid_text
from judgekit.judges.base import Failure

MAX_CELL = 4_000_000  # characters: about a million tokens
ABSENT, OVERSIZE, TANGLED = -1, -2, -3  # in place of a text's position; `failed` adds more
OPTIONAL = ("context", "expected")


@dataclass(frozen=True)
class Cases:
    """Rows of texts by role. A row holds the position where each of its texts first stands."""

    codes: dict[str, np.ndarray]
    texts: list[Any]  # a sequence for each column read; positions run through them all
    columns: Mapping[str, Any]  # for messages
    faults: tuple[tuple[str, str], ...] = ()  # statuses and causes

    @classmethod
    def read(cls, df: pd.DataFrame, roles: Mapping[str, Any]) -> Cases:
        seen: dict[bytes, int] = {}  # by hash, as the texts may be most of the machine's memory

        def code(value: Any, position: int, optional: bool, made: list[Any] | None) -> int:
            if isinstance(value, str | bytes | list | np.ndarray) and len(value) > MAX_CELL:
                return OVERSIZE
            try:
                text = cell_text(value)
            except RecursionError:
                return TANGLED
            if text is None or (optional and not text.strip()):
                return ABSENT
            if len(text) > MAX_CELL:
                return OVERSIZE
            first = seen.setdefault(hashlib.sha256(text.encode()).digest()[:15], position)
            if made is not None and first == position:
                made[position % len(df)] = text
            return first

        codes: dict[str, np.ndarray] = {}
        texts: list[Any] = []
        for role, name in roles.items():
            cells = df[name].array
            # A column of text is read where it lies.
            made = None if cells.dtype.type is str else [None] * len(df)
            numbered = enumerate(cells, len(texts) * len(df))
            found = (code(cell, at, role in OPTIONAL, made) for at, cell in numbered)
            codes[role] = np.fromiter(found, np.int32, len(df))
            texts.append(made or cells)
        return cls(codes, texts, roles)

    def __len__(self) -> int:
        return len(next(iter(self.codes.values())))

    def failed(self, failures: Mapping[int, Failure]) -> Cases:
        """The same rows, but those at these positions fail as given and are not sent."""
        codes = {role: own.copy() for role, own in self.codes.items()}
        for own in codes.values():
            own[list(failures)] = TANGLED - 1 - np.arange(len(failures))
        faults = tuple((failure.status, str(failure)) for failure in failures.values())
        return replace(self, codes=codes, faults=faults)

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
                column, at = divmod(code, len(self.texts[0]))
                case[role] = valid_text(self.texts[column][at])
                continue
            if code < TANGLED:
                raise Failure(*self.faults[TANGLED - 1 - code])
            cell = f"The cell in {self.columns[role]!r}"
            if code == OVERSIZE:
                raise Failure("too_long", f"{cell} is past the limit of {MAX_CELL:,} characters.")
            if code == TANGLED:
                raise Failure("error", f"{cell} contains itself, or is nested too deeply.")
            if role not in OPTIONAL or role in needs:
                raise Failure("missing", f"{cell} is missing.")
        return case
