"""Cutting a plan's jobs into steps, each of which is committed, and into parts, each of which is a task's."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from stmotif_spark.engine.analysis import Job

TASKS_IN_A_STEP = 16  # for each core: enough to keep it busy, few enough that a crash costs little
_CONFIG_SIZE = 20_000  # what finishing a configuration costs, in values


@dataclass(frozen=True)
class Batch:
    """The jobs of one step. A job of one part needs no shuffle: one task runs all its stages."""

    jobs: Sequence[Job]
    parts: Sequence[int]
    partitions: int
    cores: int

    @property
    def stages(self) -> int:
        return max(job.stages if parts > 1 else 1 for job, parts in zip(self.jobs, self.parts, strict=True))

    def home(self, job: int, key: tuple[int, ...]) -> int:
        """The partition of a job's messages with this key.

        Back and forth, so that no partition always gets the first, and so largest, of a run of jobs.
        """
        turn, place = divmod(self._firsts[job] + sum(key), self.partitions)
        return self.partitions - 1 - place if turn % 2 else place

    def parts_in(self, partition: int, job: int) -> list[int]:
        return [part for part in range(self.parts[job]) if self.home(job, (part,)) == partition]

    @cached_property
    def _firsts(self) -> list[int]:
        return list(accumulate(self.parts, initial=0))


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def next_batch(jobs: Sequence[Job], cores: int, task_size: int) -> Batch:
    """A step's worth of the first jobs."""
    chosen: list[Job] = []
    work = 0
    for job in jobs:
        work += job.size + _CONFIG_SIZE * len(job.configs)
        if chosen and work > TASKS_IN_A_STEP * cores * task_size:
            break
        chosen.append(job)
    return batch_of(chosen, cores, task_size)


def batch_of(jobs: Sequence[Job], cores: int, task_size: int) -> Batch:
    total = max(sum(job.size for job in jobs), 1)
    # As many parts as keep a task near its size, and as give the job its share of the cores.
    parts = [
        max(1, min(job.most_parts, max(round(job.size / task_size), -(-cores * job.size // total)))) for job in jobs
    ]
    # Small jobs share tasks, as even an empty one costs up to 50 ms; two for each core even out their lengths.
    loads = max(-(-total // task_size), 2 * cores if len(jobs) > 1 else 1, *parts)
    return Batch(jobs, parts, min(sum(parts), loads), cores)
