"""A sweep's configurations in this process, with no JVM: the same plan and stages as on Spark."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.load import read
from stmotif_spark.engine.analysis import Analysis, Task, finished_rows, gathered
from stmotif_spark.engine.mailbox import Mailbox
from stmotif_spark.engine.schedule import batch_of, core_count
from stmotif_spark.engine.sweep_file import Sweep, read_sweep
from stmotif_spark.keys.document import Document
from stmotif_spark.store.reader import MemoryStore
from stmotif_spark.store.sink import MemorySink
from stmotif_spark.store.tables import stored_schema


def run_here(sweep: Sweep, data: Dataset) -> MemoryStore:
    facts: dict[str, Any] = {}
    schemas, size = sweep.analysis.schemas, sweep.options["task_size"]
    plan = sweep.analysis.plan(sweep.configs(data, facts), data, facts)
    facts["notes"] = list(plan.notes)
    sink = MemorySink(schemas)
    told: dict[str, list[Any]] = {}
    for jobs in (plan.prelude, plan.jobs):
        task = Task(plan.arrays.__getitem__, sink.add, schemas, size, told, threads=core_count())
        for job in jobs:
            (task.parts,) = batch_of([job], 1, size).parts
            list(Mailbox(range(task.parts)).deliver(job, task, job.stages))
        told = gathered(task.told)
    configs = pa.Table.from_pylist(finished_rows(plan.jobs, told), stored_schema(schemas["configs"]))
    return MemoryStore(
        sweep.analysis.name, sink.tables() | {"configs": configs}, data, facts, sweep.analysis.wanted(sweep.options)
    )


def exercise(analysis: Analysis, grid: Mapping[str, Any]) -> None:
    """Run a grid on a little noise, which compiles its kernels."""
    document = Document("", {"grid": grid, "task_size": 256})
    sweep = read_sweep(document, {analysis.name: analysis}, needs_input=False)
    run_here(sweep, read(sweep.source, np.random.default_rng(0).normal(size=(64, 8))))
