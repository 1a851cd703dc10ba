"""Steps for building motif sets from closest pairs. Occurrences never overlap, within a set or between sets."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import as_int64, kernel
from stmotif_spark.kernels.distance import NO_CORRELATION, Windows, correlate, update_profile

TOLERANCE = 1e-9  # Correlations that differ by less than this count as equal, to allow for rounding.


@kernel
def correlation_row(windows: Windows, i: int) -> Array:
    """Return the correlation of window i with every window."""
    row = np.zeros(len(windows.mean))
    # `i < 0` is always false. A literal False would make numba compile `correlate` a second time.
    correlate(windows, i, as_int64(0), np.zeros(len(row)), i < 0, row)
    return row


@kernel
def closest_pair(windows: Windows, bounds: Array, threshold: float) -> tuple[int, int, float]:
    """Return the two usable, non-overlapping windows that correlate best (earlier first), and their correlation.

    Returns (-1, -1, NO_CORRELATION) if no pair is above `threshold`. `bounds` has an upper bound on each window's best
    correlation. The bounds are tightened in place, one row at a time, or by recomputing the whole matrix profile once
    the rows have cost more than that would have.
    """
    rows_until_refresh = len(bounds) // windows.length + 4
    while True:
        i, highest_bound = -1, threshold
        for j in range(len(bounds)):
            if bounds[j] > highest_bound and windows.inverse_norm[j] > 0:
                i, highest_bound = j, bounds[j]
        if i < 0:
            return -1, -1, NO_CORRELATION
        row, partner, best = correlation_row(windows, i), -1, NO_CORRELATION
        for j in range(len(row)):
            if row[j] > best and abs(j - i) >= windows.length:
                partner, best = j, row[j]
        bounds[i] = best
        if best >= highest_bound - TOLERANCE and best > threshold:
            return min(i, partner), max(i, partner), best
        rows_until_refresh -= 1
        # This happens at most once per call. Afterwards, no row has to be computed more than once again.
        if rows_until_refresh == 0:
            bounds[:] = NO_CORRELATION
            update_profile(windows, windows.length, as_int64(0), as_int64(1), bounds, np.zeros(len(bounds), np.int64))


@kernel
def best_matches(row: Array, threshold: float, length: int, max_matches: int, matches: Array) -> int:
    """Select up to `max_matches` windows whose correlation in `row` is at least `threshold`, and return their count.

    They are written to the front of `matches`, which is as long as `row`. The best comes first, and a window that
    overlaps a better match is skipped.
    """
    candidate_end = 0
    for j in range(len(row)):
        matches[candidate_end] = j
        candidate_end += row[j] >= threshold - TOLERANCE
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
def select_occurrences(windows: Windows, centre: int, row: Array, threshold: float) -> Array:
    """Return the centre, then the non-overlapping windows whose correlation in `row` is at least `threshold`."""
    matches = np.zeros(len(row), np.int64)
    row[centre] = 2.0  # This is above any correlation, so the centre is selected first.
    return matches[: best_matches(row, threshold, windows.length, len(row), matches)]


@kernel
def exclude_overlapping(windows: Windows, starts: Array, length: int) -> None:
    """Mark as unusable every window that overlaps an occurrence of `length` values at one of `starts`."""
    for start in starts:
        windows.inverse_norm[max(start - windows.length + 1, 0) : start + length] = np.nan
