"""SetFinder: count each window's matches within a radius; centres are those with the most, two radii apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stmotif_spark.analyses.sets.methods import Method
from stmotif_spark.engine.analysis import Config
from stmotif_spark.keys.key import Key, real

RADIUS = Key("radius", real(0, 2), "The radius, as a distance over √window: 0.5 is a correlation of 0.875", 0.5)


def find(series: Any, lengths: range, config: Config) -> Iterator[Any]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import count_matches, set_of
    from stmotif_spark.kernels.pairs import matches_of, row_of, take

    w, floor = series.windows(lengths[0]), 1 - config["radius"] ** 2 / 2
    counts = count_matches(w, floor)
    while (counts := counts * (w.inverse > 0)).any():
        # Every shift of a pattern matches equally often; the one with the closest neighbour is the best aligned.
        tied = np.flatnonzero(counts == counts.max())
        closeness = series.profile(series.windows(w.length))[tied]
        centre = int(tied[np.argmax(closeness >= closeness.max() - 1e-9)])
        row = row_of(w, centre)
        starts = matches_of(w, centre, row, floor)
        if len(starts) > 1:
            yield set_of(w, starts, [centre])
            counts[row >= 1 - 2 * config["radius"] ** 2] = 0
            take(w, starts, w.length)
        counts[centre] = 0


METHOD = Method(find, (RADIUS,))
