"""Runs a batch as one Spark job, with a Spark stage for each of its stages and a shuffle between them."""

from __future__ import annotations

import pickle
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from stmotif_spark.arrays import DERIVED_BYTES, Array
from stmotif_spark.engine.runner import NewStagingFile, Runner, ShowProgress
from stmotif_spark.engine.tasks import TaskResult, TaskSpec
from stmotif_spark.errors import RunError
from stmotif_spark.spark.array_file import ArrayFile, array_file
from stmotif_spark.spark.cleanup import deleted_after_crash
from stmotif_spark.spark.masters import is_local
from stmotif_spark.spark.packets import Packet, PacketJoiner
from stmotif_spark.spark.session import spark_context
from stmotif_spark.storage import Location, redact
from stmotif_spark.threads import in_background
from stmotif_spark.version import __version__, source_digest

if TYPE_CHECKING:
    from pyspark import RDD, Broadcast

    from stmotif_spark.spark.session import Spark

Record = tuple[int, Packet]

_PYTHON_SETTING = Lock()  # sweeps on several threads may share a context, which has one setting for the workers' Python


class SparkRunner(Runner):
    """On exit it releases the shared arrays, and stops Spark only if it started it."""

    in_process = False

    def __init__(self, given: Spark | None, master: str | None) -> None:
        self._given, self._master, self._stack = given, master, ExitStack()

    def __enter__(self) -> Self:
        self._starting = self._stack.enter_context(spark_context(self._given, self._master))
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def share(self, arrays: Mapping[str, Array], new_staging_file: NewStagingFile | None = None) -> None:
        self._context = context = self._starting.result()
        self._is_local = is_local(context.master)
        if not self._is_local:  # until an executor has registered and run a task, there are no cores to count
            self._collect(context.parallelize([], 1).mapPartitionsWithIndex(_task_function(None, 0, {})), 1, None)
        large = {name: array for name, array in arrays.items() if array.nbytes > DERIVED_BYTES}
        self._broadcasts = {name: self._broadcast(array) for name, array in arrays.items() if name not in large}
        self._array_file = self._write_file(large, new_staging_file) if large else None

    @property
    def cores(self) -> int:
        return int(self._context.defaultParallelism)

    def threads_for(self, partitions: int) -> int:
        return super().threads_for(partitions) if self._is_local else 1  # on a cluster a task is given one core

    def run(self, spec: TaskSpec, show_progress: ShowProgress | None) -> TaskResult:
        from pyspark import cloudpickle

        partitions, stages = spec.batch.partitions, spec.batch.stages
        pickled_work = cloudpickle.dumps((spec, self._array_file))
        rdd: RDD[Record] = self._context.parallelize([], partitions)
        with self._workers_python():
            for stage in range(stages):
                rdd = rdd.partitionBy(partitions, int) if stage else rdd
                rdd = rdd.mapPartitionsWithIndex(_task_function(pickled_work, stage, self._broadcasts))
            rdd.id()  # this makes PySpark send the last stage's function, and the name of its Python, to the JVM
        records = self._collect(rdd, partitions * stages, show_progress)
        if stages > 1:
            rdd.cleanShuffleDependencies()
        joiner = PacketJoiner()
        return TaskResult.combine(result for _, packet in records for result in joiner.add(packet))

    def _broadcast(self, array: Array) -> Broadcast[Array]:
        broadcast = self._context.broadcast(array)
        self._stack.callback(_destroy, broadcast)
        return broadcast

    def _write_file(self, arrays: Mapping[str, Array], new_staging_file: NewStagingFile | None) -> ArrayFile:
        from pyspark import SparkFiles

        if self._is_local:  # Spark deletes this folder when it stops, even if this process was killed
            file = Location(SparkFiles.getRootDirectory()) / f"stmotif-{uuid.uuid4().hex}"
        else:
            assert new_staging_file, "a sweep on Spark has an output folder"
            file = new_staging_file()
            self._stack.enter_context(deleted_after_crash(file))
        return self._stack.enter_context(array_file(file, arrays))

    @contextmanager
    def _workers_python(self) -> Iterator[None]:
        """In local mode, RDDs that are defined here use this interpreter, which is sure to have the package."""
        with _PYTHON_SETTING:
            callers_python = self._context.pythonExec
            self._context.pythonExec = sys.executable if self._is_local else callers_python
            try:
                yield
            finally:
                self._context.pythonExec = callers_python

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
    pickled_work: bytes | None, stage: int, broadcasts: Mapping[str, Broadcast[Array]]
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

        if pickled_work is None:
            return records
        spec, file = pickle.loads(pickled_work)

        def load(name: str) -> Array:
            array: Array = broadcasts[name].value if name in broadcasts else file.load(name)
            return array

        return run_task(spec, stage, partition, records, load)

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
