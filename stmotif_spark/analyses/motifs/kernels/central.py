"""The most central occurrence of each group, where occurrences differ. Of equally central ones, the first."""

import numpy as np

from stmotif_spark.analyses.motifs.kernels.words import BITS
from stmotif_spark.arrays import Array
from stmotif_spark.kernels.unit import unit_windows


def most_agreeing(letters: Array, positions: Array, offsets: Array, word: int) -> Array:
    """The one whose letters agree most often with the others'."""
    slots = np.repeat(np.arange(len(offsets) - 1) << BITS, np.diff(offsets))
    agreement = np.zeros(len(positions), np.int64)
    for i in range(word):
        slot = slots + letters.reshape(-1)[positions + i]
        agreement += np.bincount(slot)[slot]
    return _first_best(agreement, positions, offsets)


def most_correlated(values: Array, positions: Array, offsets: Array, word: int) -> Array:
    """The one with the largest sum of correlations with the others."""
    unit = unit_windows(values, positions, word)
    sums = np.repeat(np.add.reduceat(unit, offsets[:-1]), np.diff(offsets), axis=0)
    return _first_best(np.round((unit * sums).sum(axis=1), 9), positions, offsets)


def _first_best(merit: Array, positions: Array, offsets: Array) -> Array:
    best = np.repeat(np.maximum.reduceat(merit, offsets[:-1]), np.diff(offsets))
    return np.asarray(np.minimum.reduceat(np.where(merit == best, positions, np.int32(2**31 - 1)), offsets[:-1]))
