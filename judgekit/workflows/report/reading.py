"""Which column answers for each run in the usual report, and with which labels and options."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from judgekit.frames.layout import Layout, Verdicts
from judgekit.frames.pooling import require_one_judge
from judgekit.frames.ratings import Ratings
from judgekit.frames.reader import Reader
from judgekit.frames.texts import require_current
from judgekit.scale import PAIR, Scale
from judgekit.workflows.report.summary import Rubrics, Summary


@dataclass(frozen=True)
class Reading:
    """The options of one call to `report`."""

    humans: list[Any]
    reader: Reader
    test_set: Layout | None
    at_least: float | None
    cluster: Hashable | None
    rubrics: Rubrics

    def leading(self, verdicts: Verdicts) -> Verdicts:
        """The column that answers for a run. Where each criterion must pass, a mean hides fails."""
        return (verdicts.is_list and self._passes(verdicts)) or verdicts

    def _passes(self, verdicts: Verdicts) -> Verdicts | None:
        """A run's column of passes, unless the caller set another mark or labels cannot meet it."""
        if not (verdicts.specs and (passes := verdicts.derived("passed"))):
            return None
        if self.reader != Reader() or self._reached(verdicts.scales[0]) is not None:
            return None
        labelled = self.test_set.find(passes.column) if self.test_set else passes.column
        own = labelled and (self.test_set or verdicts.layout).verdicts(labelled)
        return passes if own and not self._labelled(own, self.reader).problem else None

    def _reached(self, scale: Scale) -> float | None:
        """`at_least`, if it is a score on this scale."""
        fits = scale.graded and self.reader.threshold is None
        return scale.read(self.at_least, between=True) if fits else None

    def summary(self, verdicts: Verdicts, alone: bool = False) -> Summary:
        """Unless the column is `alone`, it takes only the options that can apply to it."""
        require_one_judge(verdicts)
        require_current(verdicts)
        reader = self.reader
        if not alone and (verdicts.specs or verdicts.kind == "pairwise"):
            reader = replace(reader, scale=None)
        if not alone and any(scale.categories for scale in verdicts.scales):
            reader = replace(reader, threshold=None)
        if self.test_set is None:
            data, test_set = self._labelled(verdicts, reader, alone), None
            scale = None if verdicts.specs or data.scale == PAIR else reader.scale
        else:
            data, scale = reader.leniently(verdicts.layout, verdicts.column), reader.scale
            # The answer is then a pass rate, so the judge is checked on its passes.
            column = ((data.scale.graded and self._passes(verdicts)) or verdicts).column
            test_set = self._labelled(self.test_set.verdicts(column), reader, alone)
        at_least = self._reached(data.scales.judge)
        parts = list(map(self.summary, verdicts.parts.values())) if verdicts.specs else []
        return Summary(data, self.rubrics, scale, self.cluster, test_set, at_least, parts)

    def _labelled(self, verdicts: Verdicts, reader: Reader, alone: bool = False) -> Ratings:
        layout = verdicts.layout
        found = layout.labels_for(verdicts, self.humans)
        if alone and not found:  # the reader then says what is wrong with them
            found = [each.column for each in layout.labelled[:1] if each.of_other_texts(verdicts)]
        return reader.leniently(layout, verdicts.column, found)
