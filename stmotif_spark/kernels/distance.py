"""Correlations and z-normalised distances between the windows of a series, and the matrix profile.

Windows of length w with correlation r are √(2w(1 − r)) apart after z-normalising. Along a diagonal of the correlation
matrix, each covariance follows from the previous one with two multiplications (Zimmerman et al., SCAMP, 2019). A band
of adjacent diagonals is updated together, one row at a time, with vector instructions.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import as_int64, kernel, summing_kernel

NO_CORRELATION = -2.0  # This stands for "no correlation", and is lower than any real one.

_BAND_WIDTH = 768  # This many diagonals are updated together, so that their data fits the L1 cache.
_RECOMPUTE_EVERY = 4096  # Covariances are recomputed after this many rows, to limit rounding error.


class Windows(NamedTuple):
    """A series, and the statistics of each of its sliding windows."""

    values: Array  # The series minus its median. A missing value is replaced by the value before it.
    length: int
    mean: Array
    # 1 / the norm of each window about its mean. NaN marks an unusable window: one that is flat, has a missing value,
    # or overlaps an occurrence that is already in a motif set.
    inverse_norm: Array
    # SCAMP's two terms for updating a covariance from that of the previous window.
    df: Array
    dg: Array
    # The indices of windows whose covariances must be computed from scratch. They have so much less energy than earlier
    # windows that the rounding error of the running update would swamp them.
    restarts: Array


def windows_of(series: Array, length: int) -> Windows:
    """Subtract the median from a copy of the series, and compute the statistics of its windows."""
    values = np.array(series, np.float64)
    if not (missing := np.isnan(values)).all():
        values -= np.median(values[~missing])
    return window_statistics(values, length)


@summing_kernel
def window_statistics(series: Array, length: int) -> Windows:
    """Compute the statistics of every window of `length` values. Energy is the sum of squares about the mean."""
    count = max(len(series) - length + 1, 0)
    values, mean, inverse = np.zeros(len(series)), np.zeros(count), np.zeros(count)
    df, dg, restarts = np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
    last_gap, last_change, restart_count, max_energy = -1, 0, 0, 0.0
    for end in range(len(series)):
        if math.isnan(series[end]):
            values[end], last_gap = values[end - 1], end
        else:
            values[end] = series[end]
        if values[end] != values[end - 1]:
            last_change = end
        i = end - length + 1
        if i < 0:
            continue
        window, total, energy = values[i : end + 1], 0.0, 0.0
        for k in range(length):
            total += window[k]
        mean[i] = window_mean = total / length
        for k in range(length):
            energy += (window[k] - window_mean) * (window[k] - window_mean)
        usable = last_gap < i < last_change and energy > 0
        inverse[i] = 1 / math.sqrt(energy) if usable else np.nan
        if i:
            df[i], dg[i] = (values[end] - values[i - 1]) / 2, (values[end] - mean[i]) + (values[i - 1] - mean[i - 1])
        if usable and max_energy > 1e6 * energy:
            restarts[restart_count], max_energy = i, 0.0
            restart_count += 1
        max_energy = max(max_energy, energy)
    return Windows(values, length, mean, inverse, df, dg, restarts[:restart_count])


@summing_kernel
def covariance(windows: Windows, i: int, j: int) -> float:
    """Return the sum of products of windows i and j about their means. It is not divided by the length."""
    window_i, window_j, total = windows.values[i : i + windows.length], windows.values[j : j + windows.length], 0.0
    for k in range(windows.length):
        total += (window_i[k] - windows.mean[i]) * (window_j[k] - windows.mean[j])
    return total


@summing_kernel
def distance(windows: Windows, i: int, j: int) -> float:
    """Return the z-normalised Euclidean distance between windows i and j.

    It is computed from the values, because a correlation near 1 has lost the digits that a small distance needs.
    """
    window_i, window_j, total = windows.values[i : i + windows.length], windows.values[j : j + windows.length], 0.0
    scale_i, scale_j = 1 / math.sqrt(covariance(windows, i, i)), 1 / math.sqrt(covariance(windows, j, j))
    for k in range(windows.length):
        total += ((window_i[k] - windows.mean[i]) * scale_i - (window_j[k] - windows.mean[j]) * scale_j) ** 2
    return math.sqrt(windows.length * total) if i != j else 0.0


@summing_kernel
def _covariances(windows: Windows, i: int, first: int, cov: Array) -> None:
    """Fill `cov` with the covariances of window i with the windows from `first` on, computed from scratch."""
    for start in range(0, len(cov), _BAND_WIDTH):
        band, means = cov[start : start + _BAND_WIDTH], windows.mean[first + start :]
        band[:] = 0.0
        for k in range(windows.length):
            weight, values = windows.values[i + k] - windows.mean[i], windows.values[first + start + k :]
            for j in range(len(band)):
                band[j] += weight * (values[j] - means[j])


@summing_kernel
def correlate(windows: Windows, i: int, first: int, cov: Array, incremental: bool, row: Array) -> None:
    """Fill `row` with the correlations of window i with the windows from `first` on; NaN where either is unusable.

    `cov` is as long as `row`, and receives the covariances. If `incremental` is true, it must already hold the
    covariances of window i − 1 with the windows from `first` − 1 on.
    """
    for j in windows.restarts:
        incremental &= j != i
    scale, inverse = windows.inverse_norm[i], windows.inverse_norm[first:]
    if not incremental or i % _RECOMPUTE_EVERY == 0:
        _covariances(windows, i, first, cov)
        for j in range(len(row)):
            row[j] = cov[j] * scale * inverse[j]
        return
    df, dg, df_i, dg_i = windows.df[first:], windows.dg[first:], windows.df[i], windows.dg[i]
    for j in range(len(row)):
        cov[j] += df_i * dg[j] + dg_i * df[j]
        row[j] = cov[j] * scale * inverse[j]
    # The update does not hold for the restart windows, nor for window 0 (n = -1), which has no previous window.
    for n in range(-1, len(windows.restarts)):
        j = (windows.restarts[n] if n >= 0 else 0) - first
        if 0 <= j < len(row):
            cov[j] = covariance(windows, i, first + j)
            row[j] = cov[j] * scale * inverse[j]


@kernel
def whole_row(windows: Windows, i: int, diagonals: Array, row: Array) -> None:
    """Fill `row` with row i of the full correlation matrix. It must be called for i = 0, 1, 2, … in order.

    `diagonals` is twice as long as `row`, and carries each diagonal's covariance from one call to the next.
    """
    correlate(windows, i, as_int64(0), diagonals[len(row) - i : 2 * len(row) - i], i > 0, row)


@kernel
def update_profile(windows: Windows, min_lag: int, part: int, parts: int, best: Array, nearest: Array) -> None:
    """Update each window's `best` correlation and `nearest` window, among those at least `min_lag` positions away.

    The bands of diagonals are shared between `parts` callers. This call handles every `parts`-th, from number `part`.
    """
    count = len(best)
    cov, band = np.zeros(_BAND_WIDTH), np.zeros(_BAND_WIDTH)
    for lag in range(min_lag + part * _BAND_WIDTH, count, parts * _BAND_WIDTH):
        for i in range(count - lag):
            first = i + lag
            row, column_best, column_nearest = band[: min(_BAND_WIDTH, count - first)], best[first:], nearest[first:]
            correlate(windows, i, first, cov[: len(row)], i > 0, row)
            row_best, column_improvements, row_improvements = best[i], 0, 0
            for j in range(len(row)):
                column_improvements += row[j] > column_best[j]
                row_improvements += row[j] > row_best
            if column_improvements:
                for j in range(len(row)):
                    better = row[j] > column_best[j]
                    column_nearest[j] = i if better else column_nearest[j]
                    column_best[j] = row[j] if better else column_best[j]
            if row_improvements:
                for j in range(len(row)):
                    if row[j] > row_best:
                        row_best, nearest[i] = row[j], first + j
                best[i] = row_best


def best_correlations(windows: Windows, min_lag: int, threads: int = 1) -> tuple[Array, Array]:
    """Return the matrix profile as correlations (NO_CORRELATION if there is no neighbour), and the neighbours."""
    count = len(windows.mean)
    threads = max(1, min(threads, count // (4 * _BAND_WIDTH)))
    best, nearest = np.full((threads, count), NO_CORRELATION), np.full((threads, count), -1)
    if threads == 1:
        update_profile(windows, min_lag, 0, 1, best[0], nearest[0])
        return best[0], nearest[0]

    def run_part(part: int) -> None:
        update_profile(windows, min_lag, part, threads, best[part], nearest[part])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run_part, range(threads)))
    winner = best.argmax(axis=0), np.arange(count)
    return best[winner], nearest[winner]


def matrix_profile(series: Array, length: int, min_lag: int, threads: int) -> tuple[Array, Array]:
    """Return each window's distance to its nearest neighbour and that neighbour's index, or inf and -1 for none."""
    windows = windows_of(series, length)
    nearest = best_correlations(windows, min_lag, threads)[1]
    return distances(windows, np.arange(len(nearest)), nearest), nearest


@kernel
def distances(windows: Windows, starts: Array, other_starts: Array) -> Array:
    """Return the distance between each pair of windows, or inf where `other_starts` is negative."""
    result = np.zeros(len(starts))
    for n in range(len(starts)):
        result[n] = distance(windows, starts[n], other_starts[n]) if other_starts[n] >= 0 else np.inf
    return result
