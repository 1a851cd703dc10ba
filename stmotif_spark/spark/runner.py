"""A batch as one Spark job: a stage of tasks for each of its stages, with arrays shuffled between them."""

import pickle
import re
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from stmotif_spark.arrays import DERIVED_BYTES, Array
from stmotif_spark.errors import RunError
from stmotif_spark.spark.executor import Orders, Receipt
from stmotif_spark.spark.packets import Joiner
from stmotif_spark.spark.session import in_background, is_local
from stmotif_spark.storage import redact
from stmotif_spark.version import __version__, source_digest


class Cluster(ExitStack):
    """Leaving it leaves the context as it was."""

    def __init__(self, context: Any) -> None:
        super().__init__()
        self.context, self.local = context, is_local(context.master)
        self._shared: dict[str, Any] = {}

    def prepare(self, arrays: Mapping[str, Array]) -> None:
        if self.local:  # the one interpreter that is sure to have this package
            self.callback(setattr, self.context, "pythonExec", self.context.pythonExec)
            self.context.pythonExec = sys.executable
        self._shared = {name: self._share(array) for name, array in arrays.items()}
        if not self.local:  # executors register by and by, and until one has, there are no cores to count
            self._collect(self.context.parallelize([], 1).mapPartitionsWithIndex(_guarded(None, 0, {})), 1, None)

    @property
    def cores(self) -> int:
        return int(self.context.defaultParallelism)

    def run(self, orders: Orders, progress: Callable[[float], None] | None) -> Receipt:
        """The receipts of all the batch's tasks, as one."""
        partitions, stages = orders.batch.partitions, orders.batch.stages
        packed = pickle.dumps(orders)
        rdd = self.context.parallelize([], partitions)
        for stage in range(stages):
            rdd = rdd.partitionBy(partitions, int) if stage else rdd
            rdd = rdd.mapPartitionsWithIndex(_guarded(packed, stage, self._shared))
        packets = self._collect(rdd, partitions * stages, progress)
        joiner = Joiner()
        files, told, busy = zip(*(own for _, packet in packets for own in joiner.completed_by(packet)), strict=True)
        if stages > 1:
            rdd.cleanShuffleDependencies()
        return Receipt(list(chain(*files)), list(chain(*told)), sum(busy))

    def _share(self, array: Array) -> Any:
        """Each worker holds its own copy of a broadcast, so a large array goes as a file."""
        if array.nbytes <= DERIVED_BYTES:
            return self.enter_context(_broadcast(self.context, array))
        from pyspark import SparkFiles

        # Spark deletes this folder when it stops. Until then a file once added must stay: new executors fetch it.
        file = Path(SparkFiles.getRootDirectory(), *([] if self.local else ["stmotif"]), f"{uuid.uuid4().hex}.npy")
        file.parent.mkdir(exist_ok=True)
        np.save(file, array)
        if self.local:
            self.callback(file.unlink, missing_ok=True)
        else:
            self.context.addFile(str(file))
        return file.name

    def _collect(self, rdd: Any, tasks: int, progress: Callable[[float], None] | None) -> list[Any]:
        group = f"stmotif-{uuid.uuid4().hex[:8]}"

        def collect() -> Any:
            self.context.setJobGroup(group, "stmotif sweep", interruptOnCancel=True)
            return rdd.collect()

        running = in_background(collect)
        try:
            while not wait([running], 0.25).done:
                if progress:
                    progress(self._finished_tasks(group) / tasks)
        except KeyboardInterrupt:
            in_background(lambda: self.context.cancelJobGroup(group)).exception(5)
            raise
        if error := running.exception():
            raise RunError(redact(_cause(error))) from None
        return list(running.result())

    def _finished_tasks(self, group: str) -> int:
        tracker = self.context.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
        stages = filter(None, (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds))
        return sum(stage.numCompletedTasks for stage in stages)


@contextmanager
def _broadcast(context: Any, array: Array) -> Iterator[Any]:
    handle = context.broadcast(array)
    try:
        yield handle
    finally:
        with suppress(Exception):  # a context that has died holds nothing, and its own error is the one to report
            handle.destroy()


def _guarded(packed: bytes | None, stage: int, shared: Mapping[str, Any]) -> Any:
    """The task's function. It is pickled by value, so it can speak where the package is absent or another."""
    expected = f"{__version__} ({source_digest()})"

    def run(partition: int, inbox: Any) -> Any:
        try:
            import stmotif_spark.version as theirs

            found = f"has stmotif-spark {theirs.__version__} ({theirs.source_digest()})"
        except ImportError:
            found = "cannot import stmotif-spark"
        if not found.endswith(expected):
            raise ImportError(
                f"an executor's Python ({sys.executable}) {found}, and the driver has {expected}. "
                "Install the same package on every machine, and point PYSPARK_PYTHON at it."
            )
        return pickle.loads(packed).run(stage, partition, inbox, shared) if packed else inbox

    return run


def _cause(error: BaseException) -> str:
    """The one line that matters, out of a JVM trace around a Python one."""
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
