"""Tests whether correlated noise could have made a group, by running the same search on surrogate fields."""

from collections.abc import Sequence

import numpy as np

from stmotif_spark.analyses.motifs.family import Family
from stmotif_spark.analyses.motifs.finders import finder_of
from stmotif_spark.analyses.motifs.groups import Groups
from stmotif_spark.arrays import Array, spans
from stmotif_spark.engine.jobs import Task
from stmotif_spark.kernels.csa.letters import to_letters
from stmotif_spark.kernels.csa.local_motifs import LocalMotifs
from stmotif_spark.tiles import Tiles


def best_excess_in_noise(families: Sequence[Family], numbers: range, task: Task) -> dict[str, Array]:
    """For each configuration's id, the greatest excess in each of these surrogates."""
    from stmotif_spark.kernels.surrogates import noise_fields, noise_thresholds, values_in_order_of

    best: dict[str, list[float]] = {config.id: [] for family in families for config in family.configs}
    seeds = [(families[0].configs[0]["seed"], number) for number in numbers]
    for preparation in dict.fromkeys(family.encoding.preparation for family in families):
        prepared = [family for family in families if family.encoding.preparation == preparation]
        name, encodings = repr(preparation), dict.fromkeys(family.encoding for family in prepared)
        for noise in noise_fields(task.tiles(f"{name} scores"), task.tiles(name), seeds):
            thresholds = noise_thresholds(noise, [task.tiles(f"{encoding!r} ranks").whole() for encoding in encodings])
            tiles = {
                repr(e): Tiles(to_letters(noise, cuts.T[..., None]))
                for e, cuts in zip(encodings, thresholds, strict=True)
            }
            if any(family.finder == "profile" for family in prepared):
                tiles[name] = Tiles(values_in_order_of(noise, task.tiles, name))
            for family in prepared:
                finder = finder_of(family, tiles.__getitem__)
                ranges = spans(family.blocks.total, task.size // max(family.blocks.cells, 1)) or [(0, 0)]
                groups = Groups(finder, LocalMotifs.join([finder.local_motifs(*blocks) for blocks in ranges]))
                for config, indices in zip(family.configs, groups.groups_by_config, strict=True):
                    best[config.id].append(groups.excess[indices].max(initial=0))
    return {config_id: np.array(found) for config_id, found in best.items()}
