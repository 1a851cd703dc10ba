"""Growing motif sets from closest pairs. Occurrences never overlap, within a set or between sets."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel, wide
from stmotif_spark.kernels.distance import NONE, Windows, correlate, profile_bands

SLACK = 1e-9  # correlations this close are equal but for rounding


@kernel
def row_of(w: Windows, i: int) -> Array:
    row = np.zeros(len(w.mean))
    correlate(w, i, wide(0), np.zeros(len(row)), i < 0, row)
    return row


@kernel
def closest_pair(w: Windows, bounds: Array, floor: float) -> tuple[int, int, float]:
    """The best correlated two windows still free, earlier first, and their correlation; -1 if none is above `floor`.

    `bounds` are upper bounds on each window's best correlation, and are tightened in place: row by row, or by a
    whole new profile once that would have been quicker.
    """
    tries = len(bounds) // w.length + 4
    while True:
        i, top = -1, floor
        for j in range(len(bounds)):
            if bounds[j] > top and w.inverse[j] > 0:
                i, top = j, bounds[j]
        if i < 0:
            return -1, -1, NONE
        row, partner, best = row_of(w, i), -1, NONE
        for j in range(len(row)):
            if row[j] > best and abs(j - i) >= w.length:
                partner, best = j, row[j]
        bounds[i] = best
        if best >= top - SLACK and best > floor:
            return min(i, partner), max(i, partner), best
        tries -= 1
        if tries == 0:  # once only: each row then has to be looked at no more than once again
            bounds[:] = NONE
            profile_bands(w, w.length, wide(0), wide(1), bounds, np.zeros(len(bounds), np.int64))


@kernel
def best_matches(row: Array, floor: float, length: int, most: int, found: Array) -> int:
    """Put in `found` up to `most` windows at or above `floor`, best first, none overlapping a better. Returns how many.

    `found` is as long as `row`.
    """
    count = 0
    for j in range(len(row)):
        found[count] = j
        count += row[j] >= floor - SLACK
    taken = 0
    while taken < min(most, count):
        best = found[taken]
        for n in range(taken, count):
            if row[found[n]] > row[best]:
                best = found[n]
        kept = taken
        for n in range(taken, count):
            found[kept] = found[n]
            kept += abs(found[n] - best) >= length
        for n in range(kept, taken, -1):
            found[n] = found[n - 1]
        found[taken], count = best, kept + 1
        taken += 1
    return taken


@kernel
def matches_of(w: Windows, centre: int, row: Array, floor: float) -> Array:
    """The centre, then the windows that `row` puts at or above `floor`."""
    found = np.zeros(len(row), np.int64)
    row[centre] = 2.0
    return found[: best_matches(row, floor, w.length, len(row), found)]


@kernel
def take(w: Windows, starts: Array, length: int) -> None:
    """Make unusable every window that overlaps one of these occurrences."""
    for start in starts:
        w.inverse[max(start - w.length + 1, 0) : start + length] = np.nan
