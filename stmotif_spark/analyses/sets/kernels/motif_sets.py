"""Code shared by the methods that find motif sets in one series."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel
from stmotif_spark.kernels.distance import (
    NO_CORRELATION,
    Windows,
    best_correlations,
    covariance,
    distances,
    whole_row,
    windows_of,
)
from stmotif_spark.kernels.pairs import (
    TOLERANCE,
    best_matches,
    closest_pair,
    correlation_row,
    exclude_overlapping,
    select_occurrences,
)

TIE_BREAK = 1e-7  # The largest amount that `Series.windows` adds to a correlation in order to break ties.


class MotifSet(NamedTuple):
    length: int
    starts: Array  # The start of each occurrence. The centre comes first.
    distances: Array  # The distance of each occurrence from the centre.


class Series:
    """One series, with a cache of its matrix profiles so that several configurations can share them."""

    def __init__(self, values: Array, threads: int) -> None:
        self.values, self.threads = values, threads
        self._profiles: dict[int, Array] = {}

    def windows(self, length: int) -> Windows:
        windows = windows_of(self.values, length)
        # On a flat background, every shift of a pattern repeats exactly, so the shifts tie. Raising each window's
        # correlations slightly, in proportion to its energy, makes the shift that holds most of the pattern win.
        relative_energy = (np.fmin.reduce(windows.inverse_norm, initial=np.inf) / windows.inverse_norm) ** 2
        windows.inverse_norm[:] *= 1 + TIE_BREAK / 2 * relative_energy
        return windows

    def profile(self, windows: Windows) -> Array:
        """Return each window's best correlation with a window that it does not overlap."""
        if windows.length not in self._profiles:
            self._profiles[windows.length] = best_correlations(windows, windows.length, self.threads)[0]
        return self._profiles[windows.length].copy()


def build_motif_set(windows: Windows, starts: Array, centres: Sequence[int]) -> MotifSet:
    """Build a motif set, measuring each occurrence's distance to the nearest of `centres`."""
    centre_distances = [distances(windows, starts, np.full(len(starts), centre)) for centre in centres]
    return MotifSet(windows.length, starts, np.min(centre_distances, axis=0))


def sets_from_pairs(
    windows_by_length: list[Windows], bounds: list[Array], ratio: float, around_both: bool
) -> Iterator[MotifSet]:
    """Repeatedly yield the closest unused pair of any length, with all windows within `ratio` times its distance.

    Lengths are compared by correlation: the highest correlation is the least distance / √length. A window's distance is
    measured to the earlier window of the pair or, if `around_both` is true, to the nearer of the two.
    """
    while True:
        windows, pair, best = windows_by_length[0], (-1, -1), NO_CORRELATION
        candidates = zip(windows_by_length, bounds, strict=True)
        for candidate, bound in sorted(candidates, key=lambda item: -item[1].max(initial=NO_CORRELATION)):
            first, second, correlation = closest_pair(candidate, bound, max(best - TOLERANCE, NO_CORRELATION))
            # If two lengths correlate equally well, the longer one wins.
            if first >= 0 and (correlation > best + TOLERANCE or candidate.length > windows.length):
                windows, pair, best = candidate, (first, second), correlation
        if best == NO_CORRELATION:
            return
        centres = pair if around_both else pair[:1]
        row = np.fmax.reduce([correlation_row(windows, centre) for centre in centres])
        starts = select_occurrences(windows, pair[0], row, 1 - ratio**2 * max(1 - best, 0))
        yield build_motif_set(windows, starts, centres)
        for other in windows_by_length:
            exclude_overlapping(other, starts, windows.length)


@kernel
def count_matches(windows: Windows, threshold: float) -> Array:
    """Return, for each window, the largest number of matches that overlap neither it nor each other."""
    count = len(windows.mean)
    matches, row, diagonals = np.zeros(count, np.int64), np.zeros(count), np.zeros(2 * count)
    for i in range(count):
        whole_row(windows, i, diagonals, row)
        j = 0
        while j < count:
            if row[j] >= threshold - TOLERANCE and abs(j - i) >= windows.length:
                matches[i] += 1
                j += windows.length
            else:
                j += 1
    return matches


@kernel
def tightest_sets(windows: Windows, max_size: int) -> tuple[Array, Array]:
    """For each k up to `max_size`, find the tightest set that consists of a window and its k − 1 nearest neighbours.

    A set's tightness is the lowest correlation between two of its members. Returns two arrays indexed by k: the best
    tightness (NO_CORRELATION where there is no such set), and the starts of that set's windows.
    """
    count = len(windows.mean)
    best_tightness, sets = np.zeros(max_size + 1), np.zeros((max_size + 1, max_size), np.int64)
    best_tightness[:] = NO_CORRELATION
    row, diagonals, matches = np.zeros(count), np.zeros(2 * count), np.zeros(count, np.int64)
    for i in range(count):
        whole_row(windows, i, diagonals, row)
        if not windows.inverse_norm[i] > 0:
            continue
        row[i] = 2.0
        size = best_matches(row, best_tightness[max_size], windows.length, max_size, matches)
        # Skip sizes that cannot improve: a set is no tighter than its centre's correlation with its farthest member.
        while size > 1 and row[matches[size - 1]] <= best_tightness[size] + TOLERANCE:
            size -= 1
        tightness = 2.0
        for k in range(2, size + 1):
            newest = matches[k - 1]
            for n in range(k - 1):
                tightness = min(
                    tightness,
                    covariance(windows, newest, matches[n])
                    * windows.inverse_norm[newest]
                    * windows.inverse_norm[matches[n]],
                )
            if tightness <= best_tightness[size]:
                break
            if tightness > best_tightness[k] + TOLERANCE:
                best_tightness[k] = tightness
                for n in range(k):
                    sets[k, n] = matches[n]
    return best_tightness, sets
