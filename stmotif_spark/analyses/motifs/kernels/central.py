"""Picks the most central occurrence of each group, where occurrences differ. Among equals it takes the first.

The groups' occurrences are concatenated: `windows` has a row for each, and `offsets` gives each group's first row.
"""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.kernels.csa.words import LETTER_BITS
from stmotif_spark.kernels.unit import unit_rows


def most_agreeing(windows: Array, positions: Array, offsets: Array) -> Array:
    """The position of the occurrence whose letters agree most often with those of the others."""
    group_slots = np.repeat(np.arange(len(offsets) - 1) << LETTER_BITS, np.diff(offsets))
    agreement = np.zeros(len(positions), np.int64)
    for letters in windows.T:
        slots = group_slots + letters
        agreement += np.bincount(slots)[slots]
    return _first_best(agreement, positions, offsets)


def most_correlated(windows: Array, positions: Array, offsets: Array) -> Array:
    """The position of the occurrence with the largest sum of correlations with the others."""
    unit = unit_rows(windows)
    sums = np.repeat(np.add.reduceat(unit, offsets[:-1]), np.diff(offsets), axis=0)
    return _first_best(np.round((unit * sums).sum(axis=1), 9), positions, offsets)


def _first_best(centrality: Array, positions: Array, offsets: Array) -> Array:
    best = np.repeat(np.maximum.reduceat(centrality, offsets[:-1]), np.diff(offsets))
    return np.asarray(np.minimum.reduceat(np.where(centrality == best, positions, np.int32(2**31 - 1)), offsets[:-1]))
