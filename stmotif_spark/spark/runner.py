"""Runs a batch as one Spark job, with a Spark stage for each of its stages and a shuffle between them."""

from __future__ import annotations

import pickle
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from stmotif_spark.arrays import DERIVED_BYTES, Array
from stmotif_spark.engine.runner import Runner, ShowProgress
from stmotif_spark.engine.tasks import TaskResult, TaskSpec
from stmotif_spark.errors import RunError
from stmotif_spark.spark.packets import Packet, PacketJoiner
from stmotif_spark.spark.session import is_local, spark_context
from stmotif_spark.storage import redact
from stmotif_spark.threads import in_background
from stmotif_spark.version import __version__, source_digest

if TYPE_CHECKING:
    from pyspark import RDD, Broadcast

    from stmotif_spark.spark.executor import SharedArray
    from stmotif_spark.spark.session import Spark

Record = tuple[int, Packet]


class SparkRunner(Runner):
    """On exit it releases its broadcasts, and stops Spark only if it started it."""

    in_process = False

    def __init__(self, given: Spark | None, master: str | None) -> None:
        self._given, self._master, self._stack = given, master, ExitStack()
        self._shared: dict[str, SharedArray] = {}

    def __enter__(self) -> Self:
        self._starting = self._stack.enter_context(spark_context(self._given, self._master))
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def share(self, arrays: Mapping[str, Array]) -> None:
        self._context = context = self._starting.result()
        self._is_local = is_local(context.master)
        if self._is_local:  # this interpreter is the only one that is sure to have the package
            self._stack.callback(setattr, context, "pythonExec", context.pythonExec)
            context.pythonExec = sys.executable
        self._shared = {name: self._share(array) for name, array in arrays.items()}
        if not self._is_local:  # until an executor has registered and run a task, there are no cores to count
            self._collect(context.parallelize([], 1).mapPartitionsWithIndex(_task_function(None, 0, {})), 1, None)

    @property
    def cores(self) -> int:
        return int(self._context.defaultParallelism)

    def threads_for(self, partitions: int) -> int:
        return super().threads_for(partitions) if self._is_local else 1  # on a cluster a task is given one core

    def run(self, spec: TaskSpec, show_progress: ShowProgress | None) -> TaskResult:
        from pyspark import cloudpickle

        partitions, stages = spec.batch.partitions, spec.batch.stages
        pickled_spec = cloudpickle.dumps(spec)
        rdd: RDD[Record] = self._context.parallelize([], partitions)
        for stage in range(stages):
            rdd = rdd.partitionBy(partitions, int) if stage else rdd
            rdd = rdd.mapPartitionsWithIndex(_task_function(pickled_spec, stage, self._shared))
        records = self._collect(rdd, partitions * stages, show_progress)
        if stages > 1:
            rdd.cleanShuffleDependencies()
        joiner = PacketJoiner()
        return TaskResult.combine(result for _, packet in records for result in joiner.add(packet))

    def _share(self, array: Array) -> SharedArray:
        """Each Python worker holds its own copy of a broadcast, so a large array is sent as a file."""
        if array.nbytes <= DERIVED_BYTES:
            broadcast = self._context.broadcast(array)
            self._stack.callback(_destroy, broadcast)
            return broadcast
        from pyspark import SparkFiles

        # Spark deletes this folder when it stops. Until then an added file must stay, as new executors fetch it.
        file = Path(SparkFiles.getRootDirectory(), *([] if self._is_local else ["stmotif"]), f"{uuid.uuid4().hex}.npy")
        file.parent.mkdir(exist_ok=True)
        np.save(file, array)
        if self._is_local:
            self._stack.callback(file.unlink, missing_ok=True)
        else:
            self._context.addFile(str(file))
        return file.name

    def _collect(self, rdd: RDD[Record], tasks: int, show_progress: ShowProgress | None) -> list[Record]:
        group = f"stmotif-{uuid.uuid4().hex[:8]}"

        def collect() -> list[Record]:
            self._context.setJobGroup(group, "stmotif sweep", interruptOnCancel=True)
            return rdd.collect()

        running = in_background(collect)
        try:
            while not wait([running], 0.25).done:
                if show_progress:
                    show_progress(self._finished_tasks(group) / tasks)
        except KeyboardInterrupt:
            in_background(lambda: self._context.cancelJobGroup(group)).exception(5)
            raise
        if error := running.exception():
            raise RunError(redact(_cause(error))) from None
        return running.result()

    def _finished_tasks(self, group: str) -> int:
        tracker = self._context.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
        stages = filter(None, (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds))
        return sum(stage.numCompletedTasks for stage in stages)


def _destroy(broadcast: Broadcast[Array]) -> None:
    with suppress(Exception):  # a context that has died holds nothing, and its own error is the one to report
        broadcast.destroy()


def _task_function(
    pickled_spec: bytes | None, stage: int, shared: Mapping[str, SharedArray]
) -> Callable[[int, Iterable[Record]], Iterable[Record]]:
    """Spark pickles the returned function by value, so it can report an executor that lacks this package."""
    expected = f"{__version__} ({source_digest()})"

    def run(partition: int, records: Iterable[Record]) -> Iterable[Record]:
        try:
            import stmotif_spark.version as installed

            found = f"has stmotif-spark {installed.__version__} ({installed.source_digest()})"
        except ImportError:
            found = "cannot import stmotif-spark"
        if not found.endswith(expected):
            raise ImportError(
                f"an executor's Python ({sys.executable}) {found}, and the driver has {expected}. "
                "Install the same package on every machine, and point PYSPARK_PYTHON at it."
            )
        from stmotif_spark.spark.executor import run_task

        return run_task(pickle.loads(pickled_spec), stage, partition, records, shared) if pickled_spec else records

    return run


def _cause(error: BaseException) -> str:
    """The line that names the cause, from a JVM stack trace that wraps a Python traceback."""
    text = str(error)
    for pattern in (
        r"^[\w.]*JobError: (.*)",
        r"^[\w.]*(?:UserError|ImportError): (.*)",
        r"^([\w.]+Error: .*)",
        r"Exception: (.*)",
    ):
        if found := re.search(pattern, text, re.MULTILINE):
            return found[1]
    return text.strip().partition("\n")[0] or type(error).__name__
