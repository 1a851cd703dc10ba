"""Runs a plan's jobs one batch at a time."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from stmotif_spark.engine.jobs import Config, Job
from stmotif_spark.engine.runner import Runner, ShowProgress
from stmotif_spark.engine.schedule import Batch, next_batch
from stmotif_spark.engine.tasks import TaskResult, TaskSpec
from stmotif_spark.storage import Location
from stmotif_spark.store.tables import conform


@dataclass(frozen=True)
class Step:
    """A batch that has run."""

    name: str
    batch: Batch
    result: TaskResult
    finished: list[Config]  # those whose last job was in the batch
    seconds: float

    def new_rows(self, schema: pa.Schema, total_names: Sequence[str]) -> pa.Table:
        """Its rows for `configs`: one for each finished configuration that is not there already."""
        rows = {
            config.id: {"config_id": config.id, **config.values, **dict.fromkeys(total_names, 0)}
            for config in self.finished
            if config.missing_tables is None
        }
        for config_id, totals in self.result.totals:
            for name, value in totals.items() if config_id in rows else ():
                rows[config_id][name] += value
        arrays = {field.name: _column([row.get(field.name) for row in rows.values()], field.type) for field in schema}
        return conform(pa.table(arrays), schema)


def run_steps(
    jobs: Sequence[Job],
    runner: Runner,
    schemas: Mapping[str, pa.Schema],
    task_size: int,
    staging: Location | None = None,
    new_step: Callable[[], str] = str,
    show_progress: ShowProgress | None = None,
) -> Iterator[Step]:
    """Yield each step when it has run. Rows go to `staging` under the names from `new_step`, or else stay in memory."""
    pending, total, done = list(jobs), sum(len(job.configs) for job in jobs), 0
    while pending:
        began, batch = time.perf_counter(), next_batch(pending, runner.cores, task_size, runner.smallest_task)
        spec = TaskSpec(batch, schemas, task_size, runner.threads_for(batch.partitions), staging, new_step())
        running = sum(len(job.configs) for job in batch.jobs)
        result = runner.run(spec, show_progress and partial(_scale, show_progress, done / total, running / total))
        finished, successors = _continue_jobs(batch, result)
        # Successors run next, so that a crash loses little of the work that they depend on.
        pending, done = successors + pending[len(batch.jobs) :], done + len(finished)
        yield Step(spec.step, batch, result, finished, time.perf_counter() - began)


def _continue_jobs(batch: Batch, result: TaskResult) -> tuple[list[Config], list[Job]]:
    """The configurations that are now finished, and the jobs that continue the others."""
    reports: list[list[Any]] = [[] for _ in batch.jobs]
    for index, value in result.reports:
        reports[index].append(value)
    finished: list[Config] = []
    successors: list[Job] = []
    for index, job in enumerate(batch.jobs):
        following = job.next_jobs(reports[index])
        if following and index in result.jobs_with_output:
            raise TypeError(f"{type(job).__name__} wrote rows or totals in a round that was not its last")
        successors += following
        finished += () if following else job.configs
    return finished, successors


def _scale(show_progress: ShowProgress, start: float, width: float, share: float) -> None:
    show_progress(start + share * width)


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    """Where keys of different kinds share a column of text, numbers are stored as their text."""
    return pa.array([v if v is None else str(v) for v in values] if kind == pa.string() else values, kind)
