"""Divides a plan's jobs into steps, each of which is committed, and each job into parts for separate tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from stmotif_spark.engine.jobs import Job, MessageKey

TASKS_IN_A_STEP = 16  # for each core: enough to keep it busy, and few enough that a crash loses little
_CONFIG_SIZE = 20_000  # the cost of finishing one configuration, in the units of `Job.size`


@dataclass(frozen=True)
class Batch:
    """The jobs of one step. Each stage has one task for each partition. A job of one part runs whole in one task."""

    jobs: Sequence[Job]
    parts: Sequence[int]  # for each job
    partitions: int

    @property
    def stages(self) -> int:
        return max(job.stages if parts > 1 else 1 for job, parts in zip(self.jobs, self.parts, strict=True))

    def partition_of(self, job: int, key: MessageKey) -> int:
        """The partition that gets a job's messages with this key."""
        # Partitions take turns forwards and then backwards. Jobs come largest first, so this evens out their loads.
        turn, index = divmod(self._first_parts[job] + sum(key), self.partitions)
        return self.partitions - 1 - index if turn % 2 else index

    def parts_in(self, partition: int, job: int) -> list[int]:
        return [part for part in range(self.parts[job]) if self.partition_of(job, (part,)) == partition]

    @cached_property
    def _first_parts(self) -> list[int]:
        return list(accumulate(self.parts, initial=0))


def next_batch(pending: Sequence[Job], cores: int, task_size: int, smallest_task: int = 1) -> Batch:
    """One step's worth of the first jobs. Work is spread over cores only in tasks of `smallest_task` or more."""
    jobs: list[Job] = []
    work = 0
    for job in pending:
        work += job.size + _CONFIG_SIZE * len(job.configs)
        if jobs and work > TASKS_IN_A_STEP * cores * task_size:
            break
        jobs.append(job)
    total = max(sum(job.size for job in jobs), 1)
    cores = max(min(cores, total // smallest_task), 1)
    # A job gets enough parts to keep each near `task_size`, and enough to use its share of the cores.
    parts = [
        max(1, min(job.max_parts, max(round(job.size / task_size), -(-cores * job.size // total)))) for job in jobs
    ]
    # Small jobs share tasks, as even an empty Spark task costs up to 50 ms. Two tasks a core even out their lengths.
    tasks = max(-(-total // task_size), 2 * cores if len(jobs) > 1 and cores > 1 else 1, *parts)
    return Batch(jobs, parts, min(sum(parts), tasks))
