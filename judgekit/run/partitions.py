"""A call to `score` or `pairwise` on a Dask DataFrame, as one `Job` for each partition."""

from __future__ import annotations

import os
import re
import time
import uuid
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
from dask.dataframe.utils import clear_known_categories, meta_nonempty
from dask.system import CPU_COUNT

from judgekit.errors import CostLimitError, JudgeError
from judgekit.frames.layout import Layout, column_name
from judgekit.frames.roles import as_judged_before
from judgekit.judges.base import Failure
from judgekit.run import cluster
from judgekit.run.api import job_for
from judgekit.run.budget import check_price
from judgekit.run.failure_counts import FailureCounts
from judgekit.run.job import Job
from judgekit.run.settings import Settings
from judgekit.run.steps import has_auto_steps

# How Python prints a list or tuple of texts, of dicts or of an SDK's objects, or a dict.
_PRINTED = re.compile(r"""(?:[\[(]\{?'|\{'|\["[^"]*'|\[\w+\(\w+=).*[\])}]""", re.DOTALL)


def judge_lazily(ddf: dd.DataFrame, arguments: dict[str, Any]) -> dd.DataFrame:
    """Check the arguments and work out the columns, sending nothing."""
    model = arguments.pop("model", None)
    if model is None:
        model = os.environ.get("JUDGEKIT_MODEL", "").strip() or None
    # One made-up row shows an earlier run's spec. As a failed row, no judge or check sees it.
    sample, unsent = meta_nonempty(ddf._meta).iloc[:1], {0: Failure("pending", "")}
    if "b" not in arguments and as_judged_before(sample, arguments.get("name", "score"), arguments):
        # Other partitions may have been judged on other columns.
        raise ValueError('On Dask, name the columns again, starting with output="<column>".')
    job = job_for(sample, **arguments, model=model, failures=unsent)
    if job.settings.batch:
        raise ValueError(
            "batch=True is recorded in one machine's cache, so a cluster could submit it twice. "
            "A batch needs no cluster: call ddf.compute().judge with it."
        )
    for judge in job.judges:
        check_price(judge, job.settings.budget)
    meta = job.frame(*job.forecast()[1]).iloc[:0]
    if has_auto_steps(job.task.rubric):  # the steps are part of the rubric's version
        meta = clear_known_categories(meta, [column_name(job.spec.name, "spec")], index=False)

    named = isinstance(model, str | None)
    threads = cluster.threads() or dask.config.get("num_workers", None) or CPU_COUNT
    shared = SharedJob(
        name=f"judgekit-{uuid.uuid4().hex}",
        arguments=arguments | {"model": model} if named else arguments,
        model=job.spec.model,
        replaced=Layout(sample).replaced_by(job.spec),
        settings=replace(job.settings, progress=False, began=time.time()),
        parts=ddf.npartitions,
        at_once=min(ddf.npartitions, threads, job.settings.concurrency or threads),
        process=os.getpid(),
    )
    if not named:
        cluster.hand_over(shared.name, model)
    # Dask's own `partition_info` counts from 0 again when only some partitions are computed.
    numbers = dd.from_map(_numbered, range(ddf.npartitions), meta=_numbered(0))
    return ddf.map_partitions(
        _judge, numbers, shared, meta=meta, enforce_metadata=False, align_dataframes=False
    )


def _numbered(part: int) -> pd.Series:
    return pd.Series([part])


def _judge(df: pd.DataFrame, number: pd.Series, job: SharedJob) -> pd.DataFrame:
    return job.judge(df, number.item())


@dataclass(frozen=True, kw_only=True)
class SharedJob:
    """All that the task graph holds of a job."""

    name: str
    arguments: dict[str, Any]  # with "model" only if that is just a name
    model: str
    replaced: list[str]  # an earlier run's columns, which an empty partition has no spec to name
    settings: Settings
    parts: int
    at_once: int  # partitions between which `concurrency` is divided
    process: int

    def __dask_tokenize__(self) -> str:
        return self.name

    def judge(self, df: pd.DataFrame, part: int) -> pd.DataFrame:
        job = self._job(df)
        limited = self.settings.concurrency is not None
        try:
            slot = cluster.slot(self.name, self.at_once) if limited else nullcontext()
            with slot, cluster.tally(self.name, part, job.settings.budget):
                result, failures = self._with_steps(job).judge()
        except CostLimitError as error:
            found = str(error).partition(". ")[0]  # without its advice, which is for one frame
            raise CostLimitError(
                f"Partition {part} would pass its share of max_cost={self.settings.budget.cap:g}, "
                f"which is divided between {self.parts:,} partitions. Raise max_cost, or even out "
                f"the partitions. ({found}.)"
            ) from None
        except JudgeError as error:
            error.partial = None  # it would be taken for the whole frame
            raise
        everyone = cluster.gather(self.name, part, failures, self.parts)
        if message := sum(everyone, FailureCounts()).message(job.spec.name):
            cluster.warn(message)
        return result

    def _job(self, df: pd.DataFrame) -> Job:
        if not (cluster.on_worker() or os.getpid() == self.process):
            raise JudgeError(
                'Under scheduler="processes" the partitions cannot share their limits. Use the '
                "default threads, or a distributed.Client."
            )
        arguments = self.arguments
        if "model" not in arguments:
            arguments = arguments | {"model": cluster.model_of(self.name)}
        job = job_for(df.drop(columns=self.replaced), **arguments)
        if job.spec.model != self.model:
            raise JudgeError(f"A worker's JUDGEKIT_MODEL is not {self.model}. Pass model=.")
        for column in job.spec.roles.values():
            _check_cells(df[column])
        ceiling = self.settings.concurrency
        share = replace(
            self.settings,
            budget=self.settings.budget.share(self.parts),
            concurrency=ceiling and ceiling // self.at_once,
        )
        return replace(job, settings=share)

    def _with_steps(self, job: Job) -> Job:
        """The first partition has the steps written. They outlive its worker, and its cache."""
        if not has_auto_steps(job.task.rubric):
            return job
        with cluster.slot(f"{self.name}-steps", 1):
            steps = cluster.post(self.name, "steps", None)
            steps = steps or cluster.post(self.name, "steps", job.write_steps())
        return job.with_steps(steps)


def _check_cells(column: pd.Series) -> None:
    """Dask turns object columns into this dtype, and so a list into its printed form."""
    if column.dtype != pd.StringDtype("pyarrow"):
        return
    if printed := next(filter(_PRINTED.fullmatch, column.dropna()), None):
        raise ValueError(
            f"Dask seems to have turned the lists or transcripts in {column.name!r} into text, "
            f"such as {printed!r:.60}. Before making the Dask frame, call "
            'dask.config.set({"dataframe.convert-string": False}). If they are meant as text, '
            f"judge ddf.astype({{{column.name!r}: object}})."
        )
