"""Steps for building motif sets from closest pairs. Occurrences never overlap, within a set or between sets."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel, wide
from stmotif_spark.kernels.distance import NONE, Windows, correlate, profile_bands

SLACK = 1e-9  # Correlations that differ by less than this count as equal, to allow for rounding.


@kernel
def row_of(windows: Windows, i: int) -> Array:
    """Return the correlation of window i with every window."""
    row = np.zeros(len(windows.mean))
    # `i < 0` is always false. A literal False would make numba compile `correlate` a second time.
    correlate(windows, i, wide(0), np.zeros(len(row)), i < 0, row)
    return row


@kernel
def closest_pair(windows: Windows, bounds: Array, threshold: float) -> tuple[int, int, float]:
    """Return the two usable, non-overlapping windows that correlate best (earlier first), and their correlation.

    Returns (-1, -1, NONE) if no pair is above `threshold`. `bounds` holds an upper bound on each window's best
    correlation. The bounds are tightened in place, one row at a time, or by recomputing the whole matrix profile once
    the rows have cost more than that would have.
    """
    rows_until_refresh = len(bounds) // windows.length + 4
    while True:
        i, highest_bound = -1, threshold
        for j in range(len(bounds)):
            if bounds[j] > highest_bound and windows.inverse[j] > 0:
                i, highest_bound = j, bounds[j]
        if i < 0:
            return -1, -1, NONE
        row, partner, best = row_of(windows, i), -1, NONE
        for j in range(len(row)):
            if row[j] > best and abs(j - i) >= windows.length:
                partner, best = j, row[j]
        bounds[i] = best
        if best >= highest_bound - SLACK and best > threshold:
            return min(i, partner), max(i, partner), best
        rows_until_refresh -= 1
        # This happens at most once per call. Afterwards, no row has to be computed more than once again.
        if rows_until_refresh == 0:
            bounds[:] = NONE
            profile_bands(windows, windows.length, wide(0), wide(1), bounds, np.zeros(len(bounds), np.int64))


@kernel
def best_matches(row: Array, threshold: float, length: int, max_matches: int, matches: Array) -> int:
    """Select up to `max_matches` windows whose correlation in `row` is at least `threshold`, and return their count.

    They are written to the front of `matches`, which is as long as `row`. The best comes first, and a window that
    overlaps a better match is skipped.
    """
    candidate_end = 0
    for j in range(len(row)):
        matches[candidate_end] = j
        candidate_end += row[j] >= threshold - SLACK
    match_count = 0
    while match_count < min(max_matches, candidate_end):
        best = matches[match_count]
        for n in range(match_count, candidate_end):
            if row[matches[n]] > row[best]:
                best = matches[n]
        kept = match_count
        for n in range(match_count, candidate_end):
            matches[kept] = matches[n]
            kept += abs(matches[n] - best) >= length
        for n in range(kept, match_count, -1):
            matches[n] = matches[n - 1]
        matches[match_count], candidate_end = best, kept + 1
        match_count += 1
    return match_count


@kernel
def matches_of(windows: Windows, centre: int, row: Array, threshold: float) -> Array:
    """Return the centre, then the non-overlapping windows whose correlation in `row` is at least `threshold`."""
    matches = np.zeros(len(row), np.int64)
    row[centre] = 2.0  # This is above any correlation, so the centre is selected first.
    return matches[: best_matches(row, threshold, windows.length, len(row), matches)]


@kernel
def take(windows: Windows, starts: Array, length: int) -> None:
    """Mark as unusable every window that overlaps an occurrence of `length` values at one of `starts`."""
    for start in starts:
        windows.inverse[max(start - windows.length + 1, 0) : start + length] = np.nan
