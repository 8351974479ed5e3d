"""A criterion that code decides, with no model."""

from collections.abc import Callable, Mapping
from typing import Any

from judgekit.criteria.criterion import Criterion

# Takes the row's cells, by column name and by role ("output", "expected"...), and gives a value
# on the scale, or that with a reason.
CheckFunction = Callable[[Mapping[Any, Any]], Any]


class Check(Criterion):
    """A criterion decided by `function`. `jk.checks` makes them.

    `fingerprint` stands for the function in the rubric's version, so it must change whenever the
    function's behaviour does.
    """

    function: CheckFunction
    fingerprint: str

    def __init__(
        self, description: str, function: CheckFunction, *, fingerprint: str = "", **options: Any
    ) -> None:
        super().__init__(description, **options)
        vars(self).update(function=function, fingerprint=fingerprint)

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict()
        del values["function"]
        return values

    def replace(self, **changes: Any) -> "Check":
        return Check(function=self.function, **{**self.to_dict(), **changes})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Check) and self.to_dict() == other.to_dict()

    __hash__ = Criterion.__hash__
