"""SetFinder: count each window's matches within a radius. Centres are the windows with the most, two radii apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.analyses.sets.methods import Method
from stmotif_spark.engine.jobs import Config
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import real

if TYPE_CHECKING:
    from stmotif_spark.analyses.sets.kernels.motif_sets import MotifSet
    from stmotif_spark.analyses.sets.kernels.series import Series

RADIUS = Key(
    "radius",
    real(0, 2),
    "The radius of a set, as a distance divided by √window",
    0.5,
    implied=0.5,
    details="It equals a correlation of 1 − radius²/2.",
)


def find(series: Series, lengths: range, config: Config) -> Iterator[MotifSet]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import build_motif_set, count_matches
    from stmotif_spark.kernels.pairs import correlation_row, exclude_overlapping, select_occurrences

    windows, threshold = series.windows(lengths[0]), 1 - config["radius"] ** 2 / 2
    counts = count_matches(windows, threshold)
    while (counts := counts * (windows.inverse_norm > 0)).any():
        # Every shift of a pattern matches equally often. The one with the closest neighbour is the best aligned.
        tied = np.flatnonzero(counts == counts.max())
        closeness = series.profile(series.windows(windows.length))[tied]
        centre = int(tied[np.argmax(closeness >= closeness.max() - 1e-9)])
        correlations = correlation_row(windows, centre)
        starts = select_occurrences(windows, centre, correlations, threshold)
        if len(starts) > 1:
            yield build_motif_set(windows, starts, [centre])
            counts[correlations >= 1 - 2 * config["radius"] ** 2] = 0
            exclude_overlapping(windows, starts, windows.length)
        counts[centre] = 0


METHOD = Method(find, (RADIUS,))
