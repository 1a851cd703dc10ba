"""Estimates a plan's time, memory and disk space, and refuses a run whose results plainly cannot fit."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from stmotif_spark.engine.jobs import Plan
from stmotif_spark.errors import UserError
from stmotif_spark.storage import Location

# Bytes for each cell in Parquet, measured on the paper's sweep. Other types are mostly repeated text.
_CELL_BYTES, _OTHER_CELL_BYTES = {pa.int32(): 1.0, pa.float64(): 2.6}, 0.3
_OVERESTIMATE = 1.5  # the estimate of the disk space can be too high by this factor
_SECONDS_PER_UNIT = 1e-7  # of `Job.size`
_PROCESS_BYTES = 250e6  # of Python with its libraries and kernels
_LONG_RUN_SECONDS, _LARGE_TASK_BYTES = 120, 4e9
_TIME_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("s", 1))

log = logging.getLogger(__name__)


def describe_cost(plan: Plan, task_size: int) -> str:
    seconds, memory = _seconds_and_bytes(plan, task_size)
    unit, length = next(pair for pair in _TIME_UNITS if seconds >= 2 * pair[1] or pair[1] == 1)
    duration = f"{float(f'{max(seconds / length, 1):.1g}'):,.0f} {unit}"
    return (
        f"Roughly {duration} of computing, shared among the cores, and {memory / 1e9:.1f} GB of memory for each core."
    )


def warn_if_costly(plan: Plan, task_size: int) -> None:
    seconds, memory = _seconds_and_bytes(plan, task_size)
    if seconds > _LONG_RUN_SECONDS or memory > _LARGE_TASK_BYTES:
        log.warning("%s", describe_cost(plan, task_size))


def estimate_bytes(tables: Mapping[str, pa.Schema], rows: Mapping[str, float]) -> float:
    return sum(n * _CELL_BYTES.get(kind, _OTHER_CELL_BYTES) for name, n in rows.items() for kind in tables[name].types)


def check_room(output: Location, needed: float) -> None:
    if output.on_disk:
        path = Path(output.path)
        free = shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free
        if needed > _OVERESTIMATE * free:
            raise UserError(
                f"the results would take about {needed / 1e6:,.0f} MB, and the disk of {output} has "
                f"{free / 1e6:,.0f} MB free. Store fewer rows, for example with a smaller grid, or choose "
                "another --output."
            )


def _seconds_and_bytes(plan: Plan, task_size: int) -> tuple[float, float]:
    seconds = _SECONDS_PER_UNIT * sum(job.total_size for job in plan.jobs)
    return seconds, _PROCESS_BYTES + max(job.memory(task_size) for job in plan.jobs)
