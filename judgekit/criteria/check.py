"""A criterion that code decides, with no model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from judgekit.criteria.criterion import Criterion

# Takes the row's cells, by column name and by role ("output", "expected"...), and gives a value
# on the scale, or that with a reason.
CheckFunction = Callable[[Mapping[Any, Any]], Any]


@dataclass(frozen=True, init=False, repr=False)
class Check(Criterion):
    """A criterion decided by `function`. `jk.checks` makes them.

    `fingerprint` stands for the function in the rubric's version, so it must change whenever the
    function's behaviour does.
    """

    function: CheckFunction = field(compare=False)
    fingerprint: str
    __hash__ = Criterion.__hash__

    def __init__(
        self, description: str, function: CheckFunction, *, fingerprint: str = "", **options: Any
    ) -> None:
        super().__init__(description, **options)
        vars(self).update(function=function, fingerprint=fingerprint)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "function"}

    def replace(self, **changes: Any) -> "Check":
        return Check(function=self.function, **{**self.to_dict(), **changes})
