"""VALMOD: one matrix profile gives bounds for those of all longer windows, so most of their rows are never computed.

A set is every window within a radius of either window of the closest pair.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, RATIO, Method
from stmotif_spark.arrays import Array
from stmotif_spark.engine.jobs import Config

if TYPE_CHECKING:
    from stmotif_spark.analyses.sets.kernels.motif_sets import MotifSet
    from stmotif_spark.analyses.sets.kernels.series import Series


def find(series: Series, lengths: range, config: Config) -> Iterator[MotifSet]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import sets_from_pairs
    from stmotif_spark.analyses.sets.kernels.series import TIE_BREAK, WindowsByLength

    by_length = WindowsByLength(series, lengths)
    profile = series.profile(shortest := by_length[lengths[0]])
    # This much of a short window's energy is left after fitting its best neighbour with any scale and offset. A longer
    # window contains the short one, so at least as much of its energy is left too.
    residual = np.nan_to_num((1 - np.clip(profile, 0, 1) ** 2) / shortest.inverse_norm**2)

    def bound(length: int) -> Array:
        inverse_norm = by_length[length].inverse_norm
        explained = np.nan_to_num(1 - residual[: len(inverse_norm)] * inverse_norm**2)
        return np.asarray(np.sqrt(np.clip(explained, 0, 1)) + 2 * TIE_BREAK)

    return sets_from_pairs(by_length, chain([profile], map(bound, lengths[1:])), config["ratio"], around_both=True)


METHOD = Method(find, (RATIO, LENGTH_STEP))
