"""What runs a batch's tasks. There are two runners: threads in this process, here, and Spark, in `spark/`."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import chain
from threading import Event, Lock

from stmotif_spark.arrays import Array
from stmotif_spark.engine.tasks import Envelope, JobError, TaskResult, TaskSpec
from stmotif_spark.errors import RunError
from stmotif_spark.storage import Location, redact
from stmotif_spark.threads import core_count, in_background
from stmotif_spark.tiles import Tiles

ShowProgress = Callable[[float], None]  # gets the share of the work that is done, from 0 to 1
NewStagingFile = Callable[[], Location]  # names a file in the output folder's staging area, which all machines see


class Runner(AbstractContextManager["Runner"], ABC):
    """Entering it starts whatever it needs, and leaving it releases that."""

    in_process: bool  # whether tasks run in this process. If not, the driver compiles kernels for them first
    smallest_task: int = 1  # less work than this, in the units of `Job.size`, is not worth another core

    @abstractmethod
    def share(self, arrays: Mapping[str, Array], new_staging_file: NewStagingFile | None = None) -> None:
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

    def share(self, arrays: Mapping[str, Array], new_staging_file: NewStagingFile | None = None) -> None:
        self._tiles = {name: Tiles(array) for name, array in arrays.items()}

    @property
    def cores(self) -> int:
        return core_count()

    def run(self, spec: TaskSpec, show_progress: ShowProgress | None) -> TaskResult:
        threads, batch_run = min(self.cores, spec.batch.partitions), _BatchRun(spec, self._tiles)
        try:
            with _BLAS_LIMIT.at(spec.threads) if threads > 1 else nullcontext():
                for stage in range(spec.batch.stages):
                    batch_run.run_stage(stage, threads, show_progress)
        except JobError as error:
            raise RunError(redact(str(error))) from error
        finally:
            batch_run.cancelled.set()
        return TaskResult.combine(result for _, result in sorted(batch_run.results.items()))


class _BatchRun:
    """The messages and results of one batch in this process. Both are kept by (stage, partition)."""

    def __init__(self, spec: TaskSpec, tiles: Mapping[str, Tiles]) -> None:
        self._spec, self._tiles, self.cancelled = spec, tiles, Event()
        self._inboxes: dict[tuple[int, int], list[Envelope]] = defaultdict(list)
        self.results: dict[tuple[int, int], TaskResult] = {}

    def run_stage(self, stage: int, threads: int, show_progress: ShowProgress | None) -> None:
        batch = self._spec.batch
        outboxes = [list[Envelope]() for _ in range(batch.partitions)]
        work = partial(self._work, stage, iter(range(batch.partitions)), outboxes)
        if threads == 1 and self._spec.staging is None:  # a quick call from Python need not pay for a thread
            work()
        else:
            workers = [in_background(work) for _ in range(threads)]
            while wait(workers, 0.25).not_done:
                if show_progress:
                    show_progress(len(self.results) / (batch.stages * batch.partitions))
            for worker in workers:
                worker.result()
        # Messages are delivered in the order of their senders, so that the order of rows is repeatable.
        for job, message in chain.from_iterable(outboxes):
            self._inboxes[message.stage, batch.partition_of(job, message.key)].append(Envelope(job, message))

    def _work(self, stage: int, partitions: Iterator[int], outboxes: list[list[Envelope]]) -> None:
        """Run tasks until none is left. All threads take their next partition from the same iterator."""
        try:
            for partition in partitions:
                inbox = self._inboxes.pop((stage, partition), [])
                for item in self._spec.run(stage, partition, inbox, self._tiles.__getitem__):
                    if self.cancelled.is_set():
                        return
                    if isinstance(item, TaskResult):
                        self.results[stage, partition] = item
                    else:
                        outboxes[partition].append(item)
        except BaseException:
            self.cancelled.set()
            raise


class _BlasLimit:
    """If each task's linear algebra also used every core, tasks in parallel would be slower than in turn.

    The limit applies to the whole process. Where runs overlap, the first one sets it and the last one lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._runs, self._limit = Lock(), 0, ExitStack()

    @contextmanager
    def at(self, threads: int) -> Iterator[None]:
        from threadpoolctl import threadpool_limits

        with self._lock:
            if not self._runs:
                self._limit.enter_context(threadpool_limits(threads, "blas"))
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs:
                    self._limit.close()


_BLAS_LIMIT = _BlasLimit()
