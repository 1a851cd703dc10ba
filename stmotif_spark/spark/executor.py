"""One Spark task: a stage of a batch, over one partition."""

import gc
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import count, repeat
from typing import Any, NamedTuple
from zipimport import zipimporter

import numpy as np

from stmotif_spark.arrays import Array, frozen
from stmotif_spark.engine.analysis import Task
from stmotif_spark.engine.mailbox import JobError, Mailbox
from stmotif_spark.engine.schedule import Batch
from stmotif_spark.errors import UserError
from stmotif_spark.spark.packets import Joiner, Packet, cut
from stmotif_spark.storage import Location
from stmotif_spark.store.sink import StagingSink
from stmotif_spark.store.tables import Schema


class Receipt(NamedTuple):
    """What the driver hears from a task."""

    files: list[tuple[str, str]]  # (table, staging name)
    told: list[tuple[str, Any]]
    busy: float  # seconds of computing and writing, as against shuffling and waiting


@dataclass(frozen=True)
class Orders:
    batch: Batch
    schemas: Mapping[str, Schema]
    task_size: int
    threads: int  # that a task may use
    prelude: Mapping[str, list[Any]]
    staging: Location
    step: str  # also the name of a file that the driver has put in staging

    def run(
        self, stage: int, partition: int, inbox: Iterable[tuple[int, Packet]], shared: Mapping[str, Any]
    ) -> Iterator[tuple[int, Packet]]:
        """From and to (partition, packet) pairs. Receipts ride the shuffles, so only one attempt's ever arrives."""
        self._check_output()
        batch, joiner, sink = self.batch, Joiner(), StagingSink(self.staging, self.step)
        boxes = [Mailbox(batch.parts_in(partition, job) if stage == 0 else ()) for job in range(len(batch.jobs))]
        # The first stage's inbox is empty, but is read too: Spark replaces a worker that leaves its input unread.
        for _, packet in inbox:
            if packet.stage != stage:
                yield partition, packet
                continue
            for job, message in joiner.completed_by(packet):
                boxes[job].post(message)
        assert not joiner.partial, "Spark delivers all of a task's output or none"
        array = cache(lambda name: _array(shared[name]))
        task = Task(array, sink.add, self.schemas, self.task_size, self.prelude, threads=self.threads)
        names, began, sending = ((stage, partition, number) for number in count()), time.perf_counter(), 0.0
        for job, box in enumerate(boxes):
            task.parts = batch.parts[job]
            for message in box.deliver(batch.jobs[job], task, stage if task.parts > 1 else batch.jobs[job].stages):
                paused = time.perf_counter()
                yield from zip(repeat(batch.home(job, message.key)), cut(message.stage, next(names), (job, message)))
                sending += time.perf_counter() - paused
        try:
            files = sink.close()
        except OSError as error:
            raise JobError(f"finishing files in {self.staging}: {error}") from error
        receipt = Receipt(files, task.told, time.perf_counter() - began - sending)
        _spare_later_tasks()
        yield from zip(repeat(partition), cut(batch.stages, next(names), receipt))

    def _check_output(self) -> None:
        try:
            seen = (self.staging / self.step).exists()
        except (OSError, UserError):
            seen = False
        if not seen:
            raise UserError(
                f"an executor cannot see the output folder that the driver sees ({self.staging!r}). Use a folder that "
                "every machine mounts at the same path, or an object store (s3://…) whose credentials executors have."
            )


_freeze_once = cache(gc.freeze)


def _spare_later_tasks() -> None:
    """Between tasks a worker collects garbage and rereads its zip files' indexes: with numba loaded, 0.2 s a task."""
    _freeze_once()
    for entry, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimporter):
            del sys.path_importer_cache[entry]  # it is made again if an import needs it


def _array(handle: Any) -> Array:
    """From a broadcast, or from a file that Spark has brought to this executor and all its workers map."""
    if not isinstance(handle, str):
        return frozen(handle.value)
    from pyspark import SparkFiles

    return frozen(np.load(SparkFiles.get(handle), mmap_mode="r"))
