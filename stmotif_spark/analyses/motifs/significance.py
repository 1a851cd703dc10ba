"""Could correlated noise have made this group?"""

from collections.abc import Sequence

import numpy as np

from stmotif_spark.analyses.motifs.family import Family
from stmotif_spark.analyses.motifs.finders import finder_of
from stmotif_spark.analyses.motifs.groups import Groups
from stmotif_spark.analyses.motifs.kernels.local_motifs import LocalMotifs
from stmotif_spark.arrays import Array, spans
from stmotif_spark.engine.analysis import Task

_BYTES = 1 << 26  # of surrogates made together, which share one forward transform


def tell_best_in_noise(families: Sequence[Family], numbers: range, task: Task) -> None:
    """Tell, under each configuration's id, the best excess in each of these surrogates."""
    from stmotif_spark.analyses.motifs.kernels.surrogates import surrogates

    encoding, seed = families[0].encoding, families[0].configs[0]["seed"]
    names = [repr(encoding), *{repr(encoding.preparation) for family in families if family.finder == "profile"}]
    arrays = [task.array(name) for name in names]
    best: dict[str, list[float]] = {config.id: [] for family in families for config in family.configs}
    for start, stop in spans(len(numbers), _BYTES // max(sum(array.nbytes for array in arrays), 1)):
        for noise in surrogates(
            task.array(repr(encoding.preparation)), arrays, [(seed, n) for n in numbers[start:stop]]
        ):
            for family in families:
                finder = finder_of(family, dict(zip(names, noise, strict=True)).__getitem__)
                tiles = spans(family.blocks.total, task.size // max(family.blocks.cells, 1)) or [(0, 0)]
                groups = Groups(finder, LocalMotifs.join([finder.local_motifs(*tile) for tile in tiles]))
                for config, own in zip(family.configs, groups.groups_of, strict=True):
                    best[config.id].append(groups.excess[own].max(initial=0))
    for name, values in best.items():
        task.tell(name, np.array(values))


def p_values(excess: Array, told: list[Array]) -> Array:
    best = np.sort(np.concatenate(told))
    return np.asarray((1 + len(best) - np.searchsorted(best, excess)) / (1 + len(best)))
