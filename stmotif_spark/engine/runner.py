"""What runs a batch's tasks. There are two runners: threads in this process, here, and Spark, in `spark/`."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import AbstractContextManager
from functools import partial
from threading import Event

from stmotif_spark.arrays import Array
from stmotif_spark.engine.tasks import Envelope, JobError, TaskResult, TaskSpec
from stmotif_spark.errors import RunError
from stmotif_spark.storage import redact
from stmotif_spark.threads import core_count, in_background
from stmotif_spark.tiles import Tiles

ShowProgress = Callable[[float], None]  # gets the share of the work that is done, from 0 to 1


class Runner(AbstractContextManager["Runner"], ABC):
    """Entering it starts whatever it needs, and leaving it releases that."""

    in_process: bool  # whether tasks run in this process. If not, the driver compiles kernels for them first
    smallest_task: int = 1  # less work than this, in the units of `Job.size`, is not worth another core

    @abstractmethod
    def share(self, arrays: Mapping[str, Array]) -> None:
        """Make the plan's arrays available to tasks. The methods below work only after this."""

    @property
    @abstractmethod
    def cores(self) -> int: ...

    def threads_for(self, partitions: int) -> int:
        """How many threads each task may use, in a stage of this many tasks."""
        return max(self.cores // partitions, 1)

    @abstractmethod
    def run(self, spec: TaskSpec, show_progress: ShowProgress | None) -> TaskResult:
        """Run all stages of a batch, or raise `RunError`."""


class ThreadRunner(Runner):
    """Runs tasks on one thread for each core. Kernels and Parquet encoding release the GIL."""

    in_process = True
    smallest_task = 300_000

    def __exit__(self, *exception: object) -> None:
        self._tiles: dict[str, Tiles] = {}

    def share(self, arrays: Mapping[str, Array]) -> None:
        self._tiles = {name: Tiles(array) for name, array in arrays.items()}

    @property
    def cores(self) -> int:
        return core_count()

    def run(self, spec: TaskSpec, show_progress: ShowProgress | None) -> TaskResult:
        batch, tiles, cancelled = spec.batch, self._tiles, Event()
        inboxes: dict[tuple[int, int], list[Envelope]] = defaultdict(list)  # by (stage, partition)
        results: dict[tuple[int, int], TaskResult] = {}

        def work(stage: int, partitions: Iterator[int], outboxes: list[list[Envelope]]) -> None:
            try:
                for partition in partitions:
                    for item in spec.run(stage, partition, inboxes.pop((stage, partition), []), tiles.__getitem__):
                        if cancelled.is_set():
                            return
                        if isinstance(item, TaskResult):
                            results[stage, partition] = item
                        else:
                            outboxes[partition].append(item)
            except BaseException:
                cancelled.set()
                raise

        try:
            for stage in range(batch.stages):
                # The threads take their next partition from one shared iterator.
                arguments = (stage, iter(range(batch.partitions)), [list[Envelope]() for _ in range(batch.partitions)])
                workers = [in_background(partial(work, *arguments)) for _ in range(min(self.cores, batch.partitions))]
                while wait(workers, 0.25).not_done:
                    if show_progress:
                        show_progress(len(results) / (batch.stages * batch.partitions))
                for worker in workers:
                    worker.result()
                # Messages are delivered in the order of their senders, so that the order of rows is repeatable.
                for outbox in arguments[2]:
                    for job, message in outbox:
                        inboxes[message.stage, batch.partition_of(job, message.key)].append(Envelope(job, message))
                    outbox.clear()
        except JobError as error:
            raise RunError(redact(str(error))) from error
        finally:
            cancelled.set()
        return TaskResult.combine(results[key] for key in sorted(results))
