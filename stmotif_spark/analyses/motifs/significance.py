"""Tests whether correlated noise could have made a group, by running the same search on surrogate fields."""

from collections.abc import Sequence

import numpy as np

from stmotif_spark.analyses.motifs.family import Family
from stmotif_spark.analyses.motifs.finders import finder_of
from stmotif_spark.analyses.motifs.groups import Groups
from stmotif_spark.analyses.motifs.kernels.local_motifs import LocalMotifs
from stmotif_spark.arrays import Array, spans
from stmotif_spark.engine.jobs import Task
from stmotif_spark.tiles import Tiles

_BATCH_BYTES = 1 << 26  # of the surrogates that are made together, and so share one forward transform


def best_excess_in_noise(families: Sequence[Family], numbers: range, task: Task) -> dict[str, Array]:
    """For each configuration's id, the greatest excess in each of these surrogates. The families share an encoding."""
    from stmotif_spark.analyses.motifs.kernels.surrogates import surrogates

    encoding, seed = families[0].encoding, families[0].configs[0]["seed"]
    names = [repr(encoding), *{repr(encoding.preparation) for family in families if family.finder == "profile"}]
    values, originals = task.tiles(repr(encoding.preparation)), [task.tiles(name) for name in names]
    surrogate_bytes = values.series * values.times * sum(original.dtype.itemsize for original in originals)
    best: dict[str, list[float]] = {config.id: [] for family in families for config in family.configs}
    for start, stop in spans(len(numbers), _BATCH_BYTES // max(surrogate_bytes, 1)):
        for arrays in surrogates(values, originals, [(seed, n) for n in numbers[start:stop]]):
            noise = dict(zip(names, map(Tiles, arrays), strict=True))
            for family in families:
                finder = finder_of(family, noise.__getitem__)
                ranges = spans(family.blocks.total, task.size // max(family.blocks.cells, 1)) or [(0, 0)]
                groups = Groups(finder, LocalMotifs.join([finder.local_motifs(*blocks) for blocks in ranges]))
                for config, indices in zip(family.configs, groups.groups_by_config, strict=True):
                    best[config.id].append(groups.excess[indices].max(initial=0))
    return {config_id: np.array(found) for config_id, found in best.items()}


def p_values(excess: Array, noise_excess: Array) -> Array:
    """(1 + the surrogates whose best group has at least this excess) / (1 + the surrogates)."""
    best = np.sort(noise_excess)
    return np.asarray((1 + len(best) - np.searchsorted(best, excess)) / (1 + len(best)))
