"""The body of a Spark task: from shuffled packets to a `TaskSpec`'s run, and back to packets."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from zipimport import zipimporter

from stmotif_spark.arrays import Array
from stmotif_spark.engine.tasks import Envelope, TaskResult, TaskSpec
from stmotif_spark.errors import UserError
from stmotif_spark.spark.packets import Packet, PacketJoiner, to_packets
from stmotif_spark.tiles import Tiles


def run_task(
    spec: TaskSpec, stage: int, partition: int, records: Iterable[tuple[int, Packet]], load: Callable[[str], Array]
) -> Iterator[tuple[int, Packet]]:
    """Records are (partition, packet) pairs.

    A task's result goes through the remaining shuffles like any message. Spark keeps the shuffle output of only one
    attempt, so the driver receives exactly one result for each task, however often it was retried.
    """
    _check_output_folder(spec)
    joiner, inbox = PacketJoiner(), list[Envelope]()
    # The first stage's input is empty, but it is read too: Spark replaces a worker that leaves its input unread.
    for _, packet in records:
        if packet.stage == stage:
            inbox += joiner.add(packet)
        else:
            yield partition, packet
    assert not joiner.incomplete, "Spark delivers all of a task's output or none"
    tiles = cache(lambda name: Tiles(load(name)))
    for number, item in enumerate(spec.run(stage, partition, inbox, tiles)):
        if isinstance(item, TaskResult):
            _speed_up_later_tasks()
            to_stage, to_partition = spec.batch.stages, partition
        else:
            to_stage, to_partition = item.message.stage, spec.batch.partition_of(item.job, item.message.key)
        yield from ((to_partition, packet) for packet in to_packets(to_stage, (stage, partition, number), item))


def _check_output_folder(spec: TaskSpec) -> None:
    try:
        is_visible = spec.staging is None or (spec.staging / spec.step).exists()
    except (OSError, UserError):
        is_visible = False
    if not is_visible:
        raise UserError(
            f"an executor cannot see the output folder that the driver sees ({spec.staging!r}). Use a folder that "
            "every machine mounts at the same path, or an object store (s3://…) whose credentials executors have."
        )


_freeze_once = cache(gc.freeze)


def _speed_up_later_tasks() -> None:
    """Between tasks a worker collects garbage and rereads its zip files' indexes. With numba that takes 0.2 s."""
    _freeze_once()
    for entry, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimporter):
            del sys.path_importer_cache[entry]  # Python makes it again if an import needs it
