"""Scales, and the reading of one value on a scale as a person or a model would write it."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# "1-5", "binary", "0-1" and the like, or the names of categories. `Scale.parse` reads it.
ScaleSpec = str | tuple[str, ...]

WINNERS = ("a", "tie", "b")
NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:e[-+]?\d+)?"
_RANGE = re.compile(rf"({NUMBER})\s*(?:-|–|—|\.\.|to)\s*({NUMBER})")
_VALUE = re.compile(rf"({NUMBER})(?:\s*(?:/|out of|of)\s*({NUMBER}))?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_YES = frozenset(["yes", "y", "true", "t", "pass", "passed", "correct"])
_NO = frozenset(["no", "n", "false", "f", "fail", "failed", "incorrect"])
_WINNER = re.compile(
    r"(?:(?:the )?(?:response|answer|assistant|output|model|option|candidate)[ _])?\(?([ab])\)?"
)
_TIES = frozenset(["tie", "tied", "draw", "equal", "same"])
MAX_LEVELS = 101  # a wider range is continuous


def fold(text: str) -> str:
    """Text without the differences that people do not mean: case, spacing, wide digits."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").casefold().split())


@dataclass(frozen=True)
class Scale:
    """An ordered range, of whole levels or continuous; or unordered `categories`."""

    low: float = 0
    high: float = 1
    continuous: bool = False
    categories: tuple[str, ...] = ()

    @classmethod
    def parse(cls, scale: Scale | str | Sequence[str] | Sequence[float]) -> Scale:
        """Read "binary", a range such as "1-5" or (1, 5), or a list of categories.

        "0-1", a range with a decimal end ("1.0-5.0") and one of over 101 levels are continuous.
        """
        if isinstance(scale, Scale):
            return scale
        text = scale if isinstance(scale, str) else ""
        if isinstance(scale, list | tuple):
            if all(isinstance(name, str) for name in scale):
                return cls._of_categories(tuple(map(str, scale)))
            text = "-".join(map(str, scale))
        if fold(text) in ("binary", "pass/fail", "yes/no"):
            return BINARY
        if match := _RANGE.fullmatch(fold(text)):
            low, high = (float(end.replace(",", ".")) for end in match.groups())
            whole = all(end.lstrip("+-").isdigit() for end in match.groups())
            if low < high and math.isfinite(high - low):
                continuous = not whole or (low, high) == (0, 1) or high - low >= MAX_LEVELS
                return cls(low, high, continuous)
        raise ValueError(
            f"Cannot read the scale {scale!r}. "
            'Use "binary" or a range from low to high, such as "1-5" or "0-1".'
        )

    @classmethod
    def _of_categories(cls, names: tuple[str, ...]) -> Scale:
        folded = {fold(name) for name in names}
        if len(names) < 2 or len(folded) < len(names) or "" in folded:
            raise ValueError(f"Categories must be two or more different names, got {names!r}.")
        return cls(0, len(names) - 1, categories=names)

    @property
    def spec(self) -> ScaleSpec:
        """The form that `parse` reads back."""
        if self.categories:
            return self.categories
        if self.binary:
            return "binary"
        if self.continuous and (self.low, self.high) != (0, 1):
            return f"{float(self.low)}-{float(self.high)}"
        return f"{self.low:.0f}-{self.high:.0f}"

    @property
    def binary(self) -> bool:
        return self == BINARY

    @property
    def levels(self) -> range:
        """The whole values, or the positions of the categories; none if continuous."""
        return range(0) if self.continuous else range(int(self.low), int(self.high) + 1)

    def __str__(self) -> str:
        return self.spec if isinstance(self.spec, str) else ", ".join(self.categories)

    def normalise(self, value: Any) -> Any:
        """A value, or an array of them, on 0-1."""
        return (value - self.low) / (self.high - self.low)

    def read(self, value: Any, *, between: bool = False) -> float | None:
        """The number that `value` means on this scale, or None. A category gives its position.

        Nothing is clipped or rescaled. `between` admits values between levels, such as a mean.

        >>> [Scale.parse("1-5").read(v) for v in (" 4 ", "4,0", "4/5", "4/10", 8, True)]
        [4.0, 4.0, 4.0, None, None, None]
        """
        if value is None:  # not the category "none"
            return None
        if self.categories:
            return self._read_category(value)
        number = self._read_number(value, whole=not (self.continuous or between))
        if number is None or not self.low <= number <= self.high:
            return None
        return float(number) if self.continuous or between or number == int(number) else None

    def _read_number(self, value: Any, *, whole: bool) -> float | None:
        if isinstance(value, bool | np.bool_):
            return float(value) if self.binary else None
        if isinstance(value, int | float | np.integer | np.floating):
            return value  # type: ignore[return-value]
        text = fold(str(value))
        if self.binary and (text in _YES or text in _NO):
            return float(text in _YES)
        match = _VALUE.fullmatch(text)
        # "1,000" has a decimal comma only where decimals are expected and thousands are not.
        if not match or ((whole or self.high >= 1000) and _THOUSANDS.fullmatch(match[1])):
            return None
        if match[2] and float(match[2].replace(",", ".")) != self.high:
            return None
        return float(match[1].replace(",", "."))

    def _read_category(self, value: Any) -> float | None:
        whole = isinstance(value, float) and value.is_integer()
        text = fold(str(int(value) if whole else value))
        if self == PAIR:
            match = _WINNER.fullmatch(text)
            text = match[1] if match else "tie" if text in _TIES else text
        names = [fold(name) for name in self.categories]
        if text not in names and {"yes", "no"} <= set(names):
            text = "yes" if text in _YES else "no" if text in _NO else text
        return float(names.index(text)) if text in names else None


BINARY = Scale(0, 1)
UNIT = Scale(0, 1, continuous=True)
PAIR = Scale(0, 2, categories=WINNERS)  # half of a verdict's position is its points for `b`
