"""A plan in steps. Each is one Spark job, and is committed while the next one runs."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from stmotif_spark.engine.analysis import Plan, finished_rows, gathered
from stmotif_spark.engine.record import Record
from stmotif_spark.engine.schedule import Batch, batch_of, next_batch
from stmotif_spark.engine.sweep_file import Sweep
from stmotif_spark.errors import RunError
from stmotif_spark.spark.executor import Orders, Receipt
from stmotif_spark.spark.runner import Cluster


@dataclass(frozen=True)
class Observer:
    """Who hears of a run."""

    say: Callable[[str], None] = lambda line: None
    progress: Callable[[float, int], None] | None = None  # configurations done (in part), and to do


class Steps:
    def __init__(self, plan: Plan, sweep: Sweep, cluster: Cluster, record: Record, observer: Observer) -> None:
        self.plan, self.sweep, self.cluster, self.record, self.observer = plan, sweep, cluster, record, observer
        self.task_size, self._told = sweep.options["task_size"], dict[str, list[Any]]()
        self.computed, self.total = 0, sum(len(job.configs) for job in plan.jobs)

    def run(self) -> None:
        pending = list(self.plan.jobs)
        with ThreadPoolExecutor(1) as committer:
            committing = committer.submit(lambda: None)
            while pending:
                began, batch = time.perf_counter(), next_batch(pending, self.cluster.cores, self.task_size)
                ids = {config.id for job in batch.jobs for config in job.configs}
                try:
                    step, receipt = self._compute(batch, self._prelude_for(ids), len(ids))
                finally:
                    committing.result()
                pending, self.computed = pending[len(batch.jobs) :], self.computed + len(ids)
                committing = committer.submit(self._commit, batch, step, receipt, time.perf_counter() - began)
            committing.result()

    def _prelude_for(self, ids: set[str]) -> dict[str, list[Any]]:
        """Each of its jobs runs just before the first step that needs it, so that a crash loses little of it."""
        needed = ids - self._told.keys()
        if due := [job for job in self.plan.prelude if any(config.id in needed for config in job.configs)]:
            self._told |= gathered(self._compute(batch_of(due, self.cluster.cores, self.task_size), {}, 0)[1].told)
        return {name: self._told[name] for name in ids & self._told.keys()}

    def _compute(self, batch: Batch, prelude: Mapping[str, list[Any]], adds: int) -> tuple[str, Receipt]:
        step, staging, show = self.record.writer.new_step(), self.record.writer.folder.staging, self.observer.progress
        (staging / step).write(b"Executors look for this file.\n")
        threads = max(batch.cores // batch.partitions, 1) if self.cluster.local else 1  # elsewhere a task owns one core
        orders = Orders(batch, self.sweep.analysis.schemas, self.task_size, threads, prelude, staging, step)
        try:
            return step, self.cluster.run(orders, show and (lambda part: show(self.computed + part * adds, self.total)))
        except RunError as error:
            kept = f"\nThe {self.computed:,} configurations that had finished are kept: run again to resume."
            raise RunError(f"{error}{kept if self.computed else ''}") from None

    def _commit(self, batch: Batch, step: str, receipt: Receipt, seconds: float) -> None:
        kept = {config.id: config.wanted for job in batch.jobs for config in job.configs}
        self.record.writer.commit(step, receipt.files, finished_rows(batch.jobs, gathered(receipt.told)), kept)
        self.record.add_step(
            configurations=len(kept),
            cores=batch.cores,
            tasks=batch.partitions * batch.stages,
            seconds=round(seconds, 3),
            busy_seconds=round(receipt.busy, 3),
        )
        if not self.observer.progress:
            self.observer.say(f"{self.computed:,} of {self.total:,} configurations committed.")
