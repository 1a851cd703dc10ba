"""Code shared by the methods that find motif sets in one series."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stmotif_spark.analyses.sets.kernels.series import WindowsByLength
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel
from stmotif_spark.kernels.distance import (
    NO_CORRELATION,
    Windows,
    covariance,
    distances,
    whole_row,
)
from stmotif_spark.kernels.pairs import (
    TOLERANCE,
    best_matches,
    closest_pair,
    correlation_row,
    select_occurrences,
)

_KEPT_BOUNDS = 4_000_000  # over all lengths


class MotifSet(NamedTuple):
    length: int
    starts: Array  # The start of each occurrence. The centre comes first.
    distances: Array  # The distance of each occurrence from the centre.


def build_motif_set(windows: Windows, starts: Array, centres: Sequence[int]) -> MotifSet:
    """Build a motif set, measuring each occurrence's distance to the nearest of `centres`."""
    centre_distances = [distances(windows, starts, np.full(len(starts), centre)) for centre in centres]
    return MotifSet(windows.length, starts, np.min(centre_distances, axis=0))


def sets_from_pairs(
    by_length: WindowsByLength, profile_bounds: Iterable[Array], ratio: float, around_both: bool
) -> Iterator[MotifSet]:
    """Repeatedly yield the closest unused pair of any length, with all windows within `ratio` times its distance.

    `profile_bounds` has, for each length, an upper bound on each window's best correlation.

    Lengths are compared by correlation: the highest correlation is the least distance / √length. A window's distance is
    measured to the earlier window of the pair or, if `around_both` is true, to the nearer of the two.
    """
    kept = max(_KEPT_BOUNDS // len(by_length.lengths), 64)
    bounds = {length: _Bounds.of(found, kept) for length, found in zip(by_length.lengths, profile_bounds, strict=True)}
    while True:
        best_length, pair, best = by_length.lengths[0], (-1, -1), NO_CORRELATION
        for length in sorted(bounds, key=lambda length: -bounds[length].highest):
            if bounds[length].highest <= (threshold := max(best - TOLERANCE, NO_CORRELATION)):
                break
            first, second, correlation = closest_pair(
                by_length[length], tightened := bounds[length].expand(), threshold
            )
            bounds[length] = _Bounds.of(tightened, kept)
            # If two lengths correlate equally well, the longer one wins.
            if first >= 0 and (correlation > best + TOLERANCE or length > best_length):
                best_length, pair, best = length, (first, second), correlation
        if best == NO_CORRELATION:
            return
        windows, centres = by_length[best_length], pair if around_both else pair[:1]
        row = np.fmax.reduce([correlation_row(windows, centre) for centre in centres])
        starts = select_occurrences(windows, pair[0], row, 1 - ratio**2 * max(1 - best, 0))
        yield build_motif_set(windows, starts, centres)
        by_length.exclude(starts, best_length)


class _Bounds(NamedTuple):
    """The highest bounds of one length, and one bound for all its other windows, so that many lengths fit in memory."""

    size: int
    indices: Array | slice
    values: Array
    rest: float

    @classmethod
    def of(cls, bounds: Array, kept: int) -> "_Bounds":
        if len(bounds) <= kept:
            return cls(len(bounds), slice(None), bounds, NO_CORRELATION)
        indices = np.argpartition(bounds, -kept)[-kept:].copy()
        return cls(len(bounds), indices, bounds[indices], float(bounds[indices].min()))

    @property
    def highest(self) -> float:
        return float(self.values.max(initial=NO_CORRELATION))

    def expand(self) -> Array:
        bounds = np.full(self.size, self.rest)
        bounds[self.indices] = self.values
        return bounds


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
