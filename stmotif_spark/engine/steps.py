"""A plan in steps. Each is one Spark job, and is committed while the next one runs."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from stmotif_spark.engine.analysis import Plan
from stmotif_spark.engine.cluster import Cluster
from stmotif_spark.engine.executor import Orders, Receipt
from stmotif_spark.engine.flow import finished_rows, gathered
from stmotif_spark.engine.record import Record
from stmotif_spark.engine.schedule import Batch, batch_of, next_batch
from stmotif_spark.engine.sweep_file import Sweep
from stmotif_spark.errors import RunError


@dataclass(frozen=True)
class Observer:
    """Who hears of a run."""

    say: Callable[[str], None] = lambda line: None
    progress: Callable[[float, int], None] | None = None  # configurations done (in part), and to do


class Steps:
    def __init__(self, plan: Plan, sweep: Sweep, cluster: Cluster, record: Record, observer: Observer) -> None:
        self.plan, self.sweep, self.cluster, self.record, self.observer = plan, sweep, cluster, record, observer
        self.computed, self.total = 0, sum(len(job.configs) for job in plan.jobs)

    def run(self) -> None:
        pending, size, prelude = list(self.plan.jobs), self.sweep.options["task_size"], {}
        if self.plan.prelude:
            prelude = gathered(self._compute(batch_of(self.plan.prelude, self.cluster.cores, size), {}, 0)[1].told)
        with ThreadPoolExecutor(1) as committer:
            committing = committer.submit(lambda: None)
            while pending:
                began, batch = time.perf_counter(), next_batch(pending, self.cluster.cores, size)
                ids = [config.id for job in batch.jobs for config in job.configs]
                try:
                    step, receipt = self._compute(batch, {id: prelude[id] for id in ids if id in prelude}, len(ids))
                finally:
                    committing.result()
                pending, self.computed = pending[len(batch.jobs) :], self.computed + len(ids)
                committing = committer.submit(self._commit, batch, step, receipt, time.perf_counter() - began)
            committing.result()

    def _compute(self, batch: Batch, prelude: Mapping[str, list[Any]], adds: int) -> tuple[str, Receipt]:
        step, staging, show = self.record.writer.new_step(), self.record.writer.folder.staging, self.observer.progress
        (staging / step).write(b"Executors look for this file.\n")
        orders = Orders(batch, self.sweep.analysis.schemas, self.sweep.options["task_size"], prelude, staging, step)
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
