"""VALMOD: one matrix profile bounds those of all longer windows, so most rows of them are never computed.

A set is all within a radius of either window of the closest pair.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, RATIO, Method
from stmotif_spark.engine.analysis import Config


def find(series: Any, lengths: range, config: Config) -> Iterator[Any]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import TIE_BREAK, sets_from_pairs

    shortest, *longer = windows = [series.windows(length) for length in lengths]
    bounds = [series.profile(shortest)]
    # No scale or offset of a neighbour explains this much of a window's energy, and a longer window contains it.
    unexplained = np.nan_to_num((1 - np.clip(bounds[0], 0, 1) ** 2) / shortest.inverse**2)
    for w in longer:
        bounds.append(
            np.sqrt(np.clip(np.nan_to_num(1 - unexplained[: len(w.mean)] * w.inverse**2), 0, 1)) + 2 * TIE_BREAK
        )
    return sets_from_pairs(windows, bounds, config["ratio"], both=True)


METHOD = Method(find, (RATIO, LENGTH_STEP))
