"""What the methods for motif sets in one series share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel
from stmotif_spark.kernels.distance import (
    NONE,
    Windows,
    best_correlations,
    covariance,
    distances,
    whole_row,
    windows_of,
)
from stmotif_spark.kernels.pairs import SLACK, best_matches, closest_pair, matches_of, row_of, take

TIE_BREAK = 1e-7  # the most that is added to a correlation


class MotifSet(NamedTuple):
    length: int
    starts: Array  # the centre first
    distances: Array  # to the centre


class Series:
    """One series, and what several configurations can share of it."""

    def __init__(self, values: Array, threads: int) -> None:
        self.values, self.threads = values, threads
        self._profiles: dict[int, Array] = {}

    def windows(self, length: int) -> Windows:
        w = windows_of(self.values, length)
        # On a flat background every shift of a pattern repeats exactly. This much settles it for the fullest.
        w.inverse[:] *= 1 + TIE_BREAK / 2 * (np.fmin.reduce(w.inverse, initial=np.inf) / w.inverse) ** 2
        return w

    def profile(self, w: Windows) -> Array:
        """Each window's best correlation with one that it does not overlap."""
        if w.length not in self._profiles:
            self._profiles[w.length] = best_correlations(w, w.length, self.threads)[0]
        return self._profiles[w.length].copy()


def set_of(w: Windows, starts: Array, centres: Sequence[int]) -> MotifSet:
    apart = [distances(w, starts, np.full(len(starts), centre)) for centre in centres]
    return MotifSet(w.length, starts, np.min(apart, axis=0))


def sets_from_pairs(lengths: list[Windows], bounds: list[Array], ratio: float, both: bool) -> Iterator[MotifSet]:
    """Again and again: the closest free pair of any length, and all within `ratio` times its distance.

    The highest correlation is the least distance / √length. Distance is to the earlier window, or the nearer of `both`.
    """
    while True:
        w, pair, best = lengths[0], (-1, -1), NONE
        for own, bound in sorted(zip(lengths, bounds, strict=True), key=lambda both: -both[1].max(initial=NONE)):
            first, second, correlation = closest_pair(own, bound, max(best - SLACK, NONE))
            if first >= 0 and (correlation > best + SLACK or own.length > w.length):  # of equals, the longer
                w, pair, best = own, (first, second), correlation
        if best == NONE:
            return
        centres = pair if both else pair[:1]
        row = np.fmax.reduce([row_of(w, centre) for centre in centres])
        starts = matches_of(w, pair[0], row, 1 - ratio**2 * max(1 - best, 0))
        yield set_of(w, starts, centres)
        for own in lengths:
            take(own, starts, w.length)


@kernel
def count_matches(w: Windows, floor: float) -> Array:
    """For each window, the most matches that overlap neither it nor each other."""
    count = len(w.mean)
    matches, row, diagonals = np.zeros(count, np.int64), np.zeros(count), np.zeros(2 * count)
    for i in range(count):
        whole_row(w, i, diagonals, row)
        j = 0
        while j < count:
            if row[j] >= floor - SLACK and abs(j - i) >= w.length:
                matches[i] += 1
                j += w.length
            else:
                j += 1
    return matches


@kernel
def tightest_sets(w: Windows, most: int) -> tuple[Array, Array]:
    """For each k up to `most`: of every window with its k − 1 nearest, the set whose least correlation is highest.

    Returns that correlation (NONE where there is no such set) and the set, at index k.
    """
    count = len(w.mean)
    least, sets = np.zeros(most + 1), np.zeros((most + 1, most), np.int64)
    least[:] = NONE
    row, diagonals, found = np.zeros(count), np.zeros(2 * count), np.zeros(count, np.int64)
    for i in range(count):
        whole_row(w, i, diagonals, row)
        if not w.inverse[i] > 0:
            continue
        row[i] = 2.0
        size = best_matches(row, least[most], w.length, most, found)
        while size > 1 and row[found[size - 1]] <= least[size] + SLACK:
            size -= 1  # a set is no tighter than its centre's farthest neighbour
        own = 2.0
        for k in range(2, size + 1):
            newest = found[k - 1]
            for n in range(k - 1):
                own = min(own, covariance(w, newest, found[n]) * w.inverse[newest] * w.inverse[found[n]])
            if own <= least[size]:
                break
            if own > least[k] + SLACK:
                least[k] = own
                for n in range(k):
                    sets[k, n] = found[n]
    return least, sets
