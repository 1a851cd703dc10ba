"""The one distance kernel: correlations between the windows of a series.

Windows of length w with correlation r are √(2w(1 − r)) apart after z-normalising. Along a diagonal of the
correlation matrix each covariance follows from the last in two products (Zimmerman et al., SCAMP, 2019), and a row of
diagonals is updated in vector registers.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel, summing_kernel, wide

NONE = -2.0  # below every correlation

_BAND = 768  # diagonals updated together, whose working set fits the first-level cache
_FRESH = 4096  # rows between covariances computed from scratch


class Windows(NamedTuple):
    x: Array  # the series about its median, gaps bridged
    length: int
    mean: Array
    inverse: Array  # 1 / the norm about the mean; NaN for a window that is flat, has a gap, or has been taken
    df: Array  # the two terms of the update from the window before
    dg: Array
    restarts: Array  # windows so much quieter than those before that the update would drown them in rounding


def windows_of(series: Array, length: int) -> Windows:
    x = np.array(series, np.float64)
    if not (absent := np.isnan(x)).all():
        x -= np.median(x[~absent])
    return describe(x, length)


@summing_kernel
def describe(series: Array, length: int) -> Windows:
    count = max(len(series) - length + 1, 0)
    x, mean, inverse = np.zeros(len(series)), np.zeros(count), np.zeros(count)
    df, dg, restarts = np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
    last_gap, last_change, found, loudest = -1, 0, 0, 0.0
    for end in range(len(series)):
        if math.isnan(series[end]):
            x[end], last_gap = x[end - 1], end
        else:
            x[end] = series[end]
        if x[end] != x[end - 1]:
            last_change = end
        i = end - length + 1
        if i < 0:
            continue
        own, total, energy = x[i : end + 1], 0.0, 0.0
        for k in range(length):
            total += own[k]
        mean[i] = centre = total / length
        for k in range(length):
            energy += (own[k] - centre) * (own[k] - centre)
        usable = last_gap < i < last_change and energy > 0
        inverse[i] = 1 / math.sqrt(energy) if usable else np.nan
        if i:
            df[i], dg[i] = (x[end] - x[i - 1]) / 2, (x[end] - mean[i]) + (x[i - 1] - mean[i - 1])
        if usable and loudest > 1e6 * energy:
            restarts[found], loudest = i, 0.0
            found += 1
        loudest = max(loudest, energy)
    return Windows(x, length, mean, inverse, df, dg, restarts[:found])


@summing_kernel
def covariance(w: Windows, i: int, j: int) -> float:
    one, other, total = w.x[i : i + w.length], w.x[j : j + w.length], 0.0
    for k in range(w.length):
        total += (one[k] - w.mean[i]) * (other[k] - w.mean[j])
    return total


@summing_kernel
def distance(w: Windows, i: int, j: int) -> float:
    """From the values themselves: a correlation near 1 has lost the digits that a small distance needs."""
    one, other, total = w.x[i : i + w.length], w.x[j : j + w.length], 0.0
    scale_one, scale_other = 1 / math.sqrt(covariance(w, i, i)), 1 / math.sqrt(covariance(w, j, j))
    for k in range(w.length):
        total += ((one[k] - w.mean[i]) * scale_one - (other[k] - w.mean[j]) * scale_other) ** 2
    return math.sqrt(w.length * total) if i != j else 0.0


@summing_kernel
def _covariances(w: Windows, i: int, first: int, cov: Array) -> None:
    """Of window i with those from `first` on, from scratch."""
    for start in range(0, len(cov), _BAND):
        part, means = cov[start : start + _BAND], w.mean[first + start :]
        part[:] = 0.0
        for k in range(w.length):
            weight, values = w.x[i + k] - w.mean[i], w.x[first + start + k :]
            for j in range(len(part)):
                part[j] += weight * (values[j] - means[j])


@summing_kernel
def correlate(w: Windows, i: int, first: int, cov: Array, follows: bool, row: Array) -> None:
    """Fill `row` with the correlations of window i with those from `first` on; NaN where either is unusable.

    `cov` is as long as `row`. If `follows`, it holds the covariances of window i − 1 with those from `first` − 1 on.
    """
    for j in w.restarts:
        follows &= j != i
    scale, inverse = w.inverse[i], w.inverse[first:]
    if not follows or i % _FRESH == 0:
        _covariances(w, i, first, cov)
        for j in range(len(row)):
            row[j] = cov[j] * scale * inverse[j]
        return
    df, dg, own_df, own_dg = w.df[first:], w.dg[first:], w.df[i], w.dg[i]
    for j in range(len(row)):
        cov[j] += own_df * dg[j] + own_dg * df[j]
        row[j] = cov[j] * scale * inverse[j]
    for n in range(-1, len(w.restarts)):
        j = (w.restarts[n] if n >= 0 else 0) - first  # window 0 follows none
        if 0 <= j < len(row):
            cov[j] = covariance(w, i, first + j)
            row[j] = cov[j] * scale * inverse[j]


@kernel
def whole_row(w: Windows, i: int, diagonals: Array, row: Array) -> None:
    """Row i of the whole matrix, for i = 0, 1, 2, … in turn. `diagonals` is twice as long as `row`."""
    correlate(w, i, wide(0), diagonals[len(row) - i : 2 * len(row) - i], i > 0, row)


@kernel
def profile_bands(w: Windows, apart: int, part: int, parts: int, best: Array, nearest: Array) -> None:
    """Raise each window's `best` correlation with one at least `apart` away, over this part's share of the bands."""
    count = len(best)
    cov, band = np.zeros(_BAND), np.zeros(_BAND)
    for lag in range(apart + part * _BAND, count, parts * _BAND):
        for i in range(count - lag):
            first = i + lag
            row, their_best, their_nearest = band[: min(_BAND, count - first)], best[first:], nearest[first:]
            correlate(w, i, first, cov[: len(row)], i > 0, row)
            own, theirs, beaten = best[i], 0, 0
            for j in range(len(row)):
                theirs += row[j] > their_best[j]
                beaten += row[j] > own
            if theirs:
                for j in range(len(row)):
                    better = row[j] > their_best[j]
                    their_nearest[j] = i if better else their_nearest[j]
                    their_best[j] = row[j] if better else their_best[j]
            if beaten:
                for j in range(len(row)):
                    if row[j] > own:
                        own, nearest[i] = row[j], first + j
                best[i] = own


def best_correlations(w: Windows, apart: int, threads: int = 1) -> tuple[Array, Array]:
    """The matrix profile as correlations (NONE where a window has no neighbour), and each window's neighbour."""
    count = len(w.mean)
    threads = max(1, min(threads, count // (4 * _BAND)))
    best, nearest = np.full((threads, count), NONE), np.full((threads, count), -1)
    if threads == 1:
        profile_bands(w, apart, 0, 1, best[0], nearest[0])
        return best[0], nearest[0]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda part: profile_bands(w, apart, part, threads, best[part], nearest[part]), range(threads)))
    winner = best.argmax(axis=0), np.arange(count)
    return best[winner], nearest[winner]


def matrix_profile(series: Array, length: int, apart: int, threads: int) -> tuple[Array, Array]:
    """Each window's distance to its nearest neighbour (inf for none), and where that is (-1)."""
    w = windows_of(series, length)
    nearest = best_correlations(w, apart, threads)[1]
    return distances(w, np.arange(len(nearest)), nearest), nearest


@kernel
def distances(w: Windows, ones: Array, others: Array) -> Array:
    found = np.zeros(len(ones))
    for n in range(len(ones)):
        found[n] = distance(w, ones[n], others[n]) if others[n] >= 0 else np.inf
    return found
