"""Runs one task: one stage of a batch, for one partition. Spark and the in-process runner both call this."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from stmotif_spark.engine.jobs import Config, Job, Message, MessageKey, Task, array_name
from stmotif_spark.engine.schedule import Batch
from stmotif_spark.errors import listed
from stmotif_spark.storage import Location
from stmotif_spark.store.sink import MemorySink, StagingSink
from stmotif_spark.tiles import Tiles


class JobError(Exception):
    """A job failed. The message names its configurations and the cause."""


class Envelope(NamedTuple):
    job: int  # its index in the batch
    message: Message


@dataclass
class TaskResult:
    """What the driver receives from a task, or from all the tasks of a batch."""

    outputs: list[Any] = field(default_factory=list)  # what the sinks' `close` gave: staged files, or rows
    totals: list[tuple[str, Mapping[str, float]]] = field(default_factory=list)  # (configuration id, its totals)
    reports: list[tuple[int, Any]] = field(default_factory=list)  # (job index, value)
    jobs_with_output: set[int] = field(default_factory=set)
    busy_seconds: float = 0  # spent computing and writing, as against shuffling and waiting

    @classmethod
    def combine(cls, results: Iterable["TaskResult"]) -> "TaskResult":
        combined = cls()
        for result in results:
            combined.outputs += result.outputs
            combined.totals += result.totals
            combined.reports += result.reports
            combined.jobs_with_output |= result.jobs_with_output
            combined.busy_seconds += result.busy_seconds
        return combined


@dataclass(frozen=True)
class TaskSpec:
    """Everything that the tasks of one batch need, apart from the plan's arrays."""

    batch: Batch
    schemas: Mapping[str, pa.Schema]
    task_size: int
    threads: int  # that each task may use
    staging: Location | None  # where rows are written; None keeps them in memory
    step: str

    def run(
        self, stage: int, partition: int, inbox: list[Envelope], tiles: Callable[[str], Tiles]
    ) -> Iterator[Envelope | TaskResult]:
        """Yield messages for later stages, and last the task's result. It empties `inbox`, to free memory early."""
        batch, result, began = self.batch, TaskResult(), time.perf_counter()
        sink = StagingSink(self.staging, self.step) if self.staging else MemorySink()
        mailboxes = [_Mailbox(batch.parts_in(partition, job) if stage == 0 else ()) for job in range(len(batch.jobs))]
        for envelope in inbox:
            mailboxes[envelope.job].post(envelope.message)
        inbox.clear()
        for index, (job, parts, mailbox) in enumerate(zip(batch.jobs, batch.parts, mailboxes, strict=True)):
            task = Task(partial(_tiles_of, tiles, job), self.task_size, self.threads, parts, self.schemas, sink.add)
            for message in mailbox.deliver(job, task, last_stage=stage if parts > 1 else job.stages):
                result.busy_seconds += time.perf_counter() - began
                yield Envelope(index, message)
                began = time.perf_counter()
            result.totals += task.totals
            result.reports += [(index, value) for value in task.reports]
            if task.has_written or task.totals:
                result.jobs_with_output.add(index)
        try:
            result.outputs = sink.close()
        except OSError as error:
            raise JobError(f"finishing files in {self.staging}: {error}") from error
        result.busy_seconds += time.perf_counter() - began
        yield result


class _Mailbox:
    """Holds one job's messages in one task, until their stage runs."""

    def __init__(self, first_parts: Iterable[int]) -> None:
        self._payloads: dict[int, dict[MessageKey, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for part in first_parts:
            self.post(Message(0, (part,), None))

    def post(self, message: Message) -> None:
        self._payloads[message.stage][message.key].append(message.payload)

    def deliver(self, job: Job, task: Task, last_stage: int) -> Iterator[Message]:
        """Run the job's stages up to `last_stage`, and yield its messages for later ones."""
        try:
            for stage in range(last_stage + 1):
                due = self._payloads.pop(stage, {})
                for key in sorted(due):
                    for message in job.run(stage, key, due.pop(key), task):
                        if not stage < message.stage < job.stages:
                            raise ValueError(f"stage {stage} of {job.stages} sent a message to stage {message.stage}")
                        if message.stage <= last_stage:
                            self.post(message)
                        else:
                            yield message
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise JobError(f"{_describe(job.configs)}: {cause}") from error


def _tiles_of(tiles: Callable[[str], Tiles], job: Job, name: str) -> Tiles:
    return tiles(array_name(job.configs[0], name))


def _describe(configs: Sequence[Config]) -> str:
    shared = [f"{n} {v}" for n, v in configs[0].values.items() if v is not None and all(c[n] == v for c in configs)]
    return f"configuration {listed((config.id for config in configs), 3)} ({', '.join(shared)})"
