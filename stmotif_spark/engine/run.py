"""One run of a sweep: find what is missing, plan it, and hand it to Spark."""

import math
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from stmotif_spark.compiled import compile_once
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.engine.analysis import Config
from stmotif_spark.engine.in_process import exercise
from stmotif_spark.engine.record import Record
from stmotif_spark.engine.steps import Observer, Steps
from stmotif_spark.engine.sweep_file import Sweep
from stmotif_spark.errors import RunError, UserError
from stmotif_spark.spark.runner import Cluster
from stmotif_spark.spark.session import spark_context
from stmotif_spark.storage import redact
from stmotif_spark.store.folder import Folder
from stmotif_spark.store.writer import Writer

_BYTES_IN_A_CELL = {"int32": 1.0, "float64": 2.6}  # as Parquet, on the paper's sweep


@dataclass(frozen=True)
class Outcome:
    configs: list[Config]  # all of the sweep's
    computed: int
    seconds: float


def missing_from(folder: Folder, sweep: Sweep, configs: Sequence[Config], data: Dataset) -> list[Config]:
    """The configurations that are absent, or have less detail than is now asked for."""
    if folder.manifest_file.exists():
        folder.check(sweep.analysis.name, data.fingerprint)
    kept = folder.kept()
    return [replace(c, stored=kept.get(c.id)) for c in configs if kept.get(c.id, -1) < c.wanted]


def disk_needed(sweep: Sweep, rows: Mapping[str, float], data: Dataset) -> float:
    """An estimate in bytes, with the copy of the data."""
    tables = sweep.analysis.tables
    size = sum(n * _BYTES_IN_A_CELL.get(kind, 0.3) for name, n in rows.items() for kind in tables[name].values())
    copied = Folder(sweep.output).values_file.exists()
    return size + (0 if copied else math.prod(data.shape) * data.rows(0, 1).itemsize)


def check_room(sweep: Sweep, needed: float) -> None:
    if sweep.output.on_disk:
        path = Path(sweep.output.path)
        free = shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free
        if needed > 1.5 * free:  # the estimate can be high by that much
            raise UserError(
                f"the results would take about {needed / 1e6:,.0f} MB, and the disk of {sweep.output} has "
                f"{free / 1e6:,.0f} MB free. Store fewer rows (`occurrences: 10`, a smaller grid), or choose "
                "another --output."
            )


def run_sweep(sweep: Sweep, data: Dataset, observer: Observer, spark: Any = None, master: str | None = None) -> Outcome:
    started, facts = time.perf_counter(), dict[str, Any]()
    analysis, folder = sweep.analysis, Folder(sweep.output)
    configs = sweep.configs(data, facts)
    writer = Writer(folder, analysis.schemas)
    try:
        with writer.locked():
            if not (todo := missing_from(folder, sweep, configs, data)):
                return Outcome(configs, 0, time.perf_counter() - started)
            observer.say(f"Running {len(todo):,} of {len(configs):,} configurations.")
            with spark_context(spark, master) as starting:
                plan = analysis.plan(todo, data, facts)
                facts["notes"] = list(plan.notes)
                for note in plan.notes:
                    observer.say(note)
                check_room(sweep, disk_needed(sweep, plan.rows(), data))
                writer.begin(analysis.name, data)
                if sample := analysis.sample(todo):
                    compile_once(repr(sample), partial(exercise, analysis, sample))
                record = Record(writer, sweep, facts, started)
                with Cluster(starting.result()) as cluster:
                    cluster.prepare(plan.arrays)
                    Steps(plan, sweep, cluster, record, observer).run()
    except OSError as error:
        raise RunError(redact(f"cannot write to {sweep.output}: {error}")) from None
    return Outcome(configs, len(todo), time.perf_counter() - started)
