"""`ddf.judge`: `score` and `pairwise` on a Dask DataFrame. Importing this does not import Dask."""

from __future__ import annotations

import importlib.util
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from dask.dataframe import DataFrame

    from judgekit.criteria.rubric import Criteria


class DaskJudgeAccessor:
    """Judge this frame's rows, partition by partition, when it is computed."""

    def __init__(self, ddf: DataFrame) -> None:
        self._ddf = ddf

    def score(self, criteria: Criteria, **options: Any) -> DataFrame:
        """How good is each row's output? A lazy `jk.score`, with the same arguments and columns.

        `max_cost` and `concurrency` hold for the whole job. Start any `distributed.Client` first:
        `model` is handed to its workers outside the task graph, as it may hold a key.
        """
        from judgekit.run.partitions import judge_lazily

        return judge_lazily(self._ddf, {"criteria": criteria, **options})

    def pairwise(
        self, a: str, b: str, criteria: Criteria | None = None, **options: Any
    ) -> DataFrame:
        """Which is better on each row, `a` or `b`? A lazy `jk.pairwise`; see `score` here."""
        from judgekit.run.partitions import judge_lazily

        return judge_lazily(self._ddf, {"a": a, "b": b, "criteria": criteria, **options})


def _register() -> None:
    from dask.dataframe.extensions import register_dataframe_accessor

    register_dataframe_accessor("judge")(DaskJudgeAccessor)


class _ImportWatcher:
    """Registers the accessor once `dask.dataframe` has loaded; Dask has no hook for that."""

    searching = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "dask.dataframe" or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                if module.__name__ == name:  # a loader may serve other modules too
                    _register()

            spec.loader.exec_module = load_and_register
        return spec


if "dask.dataframe" in sys.modules:
    _register()
else:
    sys.meta_path.insert(0, _ImportWatcher())
