"""The two jobs of `analysis: motifs`. They import their stages when they run, so the driver need not load numba."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stmotif_spark.analyses.motifs.family import Family
from stmotif_spark.arrays import Array
from stmotif_spark.engine.jobs import Job, Message, MessageKey, Task

_BYTES_PER_LETTER = 100.0  # at worst, while a task counts or groups it
_SMALL_EXCESS = 5.0  # it keeps a configuration that seldom finds anything in noise from outweighing the others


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

    @property
    def total_size(self) -> int:
        """Each further σ and κ adds a little ranking and writing."""
        return self.size * (4 + len(self.configs)) // 15

    def memory(self, task_size: int) -> float:
        """One task ranks all the groups of one σ."""
        return _BYTES_PER_LETTER * min(self.family.letters, task_size) + 20.0 * self.family.letters

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.motifs.stages import run_stage

        return run_stage(self.family, stage, key, payloads, task, is_last=stage + 1 == self.stages)


class SurrogateJob(Job):
    """Finds the best excess of some families in each surrogate field. The families' own jobs follow it."""

    def __init__(self, families: Sequence[Family], compared: Sequence[Family] = ()) -> None:
        """With `p_values: sweep`, `compared` are all the sweep's families, including those that are finished."""
        self.families, self.configs = families, [config for family in families for config in family.configs]
        self.compared, self.searched = compared, compared or families

    @property
    def size(self) -> int:
        # A surrogate is much cheaper than the data, as its groups are neither measured nor written.
        return sum(family.size for family in self.searched) * self.max_parts // 5

    @property
    def total_size(self) -> int:
        return self.size + sum(FamilyJob(family).total_size for family in self.families)

    @property
    def max_parts(self) -> int:
        return int(self.configs[0]["surrogates"])

    def memory(self, task_size: int) -> float:
        """A task holds a whole surrogate, and its local motifs."""
        return max(_BYTES_PER_LETTER * min(f.letters, task_size) + 30.0 * f.letters for f in self.searched)

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.motifs.significance import best_excess_in_noise

        task.report(best_excess_in_noise(self.searched, range(*task.part_range(self.max_parts, key)), task))
        return ()

    def next_jobs(self, reports: list[dict[str, Array]]) -> Sequence[Job]:
        noise = {config_id: np.concatenate([report[config_id] for report in reports]) for config_id in reports[0]}
        if self.compared:
            # Each surrogate's best over all configurations, each measured against its own usual best in noise.
            usual = {config_id: float(np.sort(excess).mean()) + _SMALL_EXCESS for config_id, excess in noise.items()}
            best = np.max([excess / usual[config_id] for config_id, excess in noise.items()], axis=0)
            noise = {config_id: best * usual[config_id] for config_id in noise}
        return [FamilyJob(replace(f, noise_excess={c.id: noise[c.id] for c in f.configs})) for f in self.families]
