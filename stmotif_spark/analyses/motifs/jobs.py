"""The two jobs of `analysis: motifs`. They import their stages when they run, so the driver need not load numba."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stmotif_spark.analyses.motifs.family import Family
from stmotif_spark.arrays import Array
from stmotif_spark.engine.jobs import Job, Message, MessageKey, Task


class FamilyJob(Job):
    """Finds, ranks and writes the groups of one family. `stages.py` has its stages."""

    stages = 5  # count, group, rank and store, and one more in case ranking has to wait

    def __init__(self, family: Family) -> None:
        self.family, self.configs = family, family.configs

    @property
    def size(self) -> int:
        return self.family.size

    @property
    def max_parts(self) -> int:
        return self.family.blocks.total

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.motifs.stages import run_stage

        return run_stage(self.family, stage, key, payloads, task, is_last=stage + 1 == self.stages)


class SurrogateJob(Job):
    """Finds the best excess in each surrogate field, for the families of one encoding. Their own jobs follow it."""

    def __init__(self, families: Sequence[Family]) -> None:
        self.families, self.configs = families, [config for family in families for config in family.configs]

    @property
    def size(self) -> int:
        # A surrogate is much cheaper than the data, as its groups are neither measured nor written.
        return sum(family.size for family in self.families) * self.max_parts // 8

    @property
    def max_parts(self) -> int:
        return int(self.configs[0]["surrogates"])

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.motifs.significance import best_excess_in_noise

        task.report(best_excess_in_noise(self.families, range(*task.part_range(self.max_parts, key)), task))
        return ()

    def next_jobs(self, reports: list[dict[str, Array]]) -> Sequence[Job]:
        def with_noise(family: Family) -> Family:
            found = {config.id: np.concatenate([report[config.id] for report in reports]) for config in family.configs}
            return replace(family, noise_excess=found)

        return [FamilyJob(with_noise(family)) for family in self.families]
