"""Motif sets computed from the full distance matrix. Each method yields (length, starts), best set first."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist, pdist


def normalised(windows):
    """Z-normalise each row. A window that is flat or has a missing value becomes NaN."""
    centred = windows - windows[:, :1]
    centred = centred - centred.mean(axis=1, keepdims=True)
    return centred / np.where(np.ptp(windows, axis=1) > 0, centred.std(axis=1), np.nan)[:, None]


def distances(series, length, taken=()):
    """Return the distance matrix, with inf where either window is unusable or overlaps a (start, length) in `taken`."""
    windows = normalised(sliding_window_view(series, length))
    for start, size in taken:
        windows[max(start - length + 1, 0) : start + size] = np.nan
    return np.nan_to_num(cdist(windows, windows), nan=np.inf)


def without_overlaps(matrix, min_lag):
    starts = np.arange(len(matrix))
    return np.where(np.abs(starts[:, None] - starts) >= min_lag, matrix, np.inf)


def nearest(row, length, radius=1e9, first=None):
    chosen = [] if first is None else [first]
    for j in np.argsort(row, kind="stable"):
        if row[j] <= radius and all(abs(j - other) >= length for other in chosen):
            chosen.append(int(j))
    return chosen


def from_pairs(series, lengths, ratio, both=False):
    """Implement STOMP (with one length), PanMP (with several lengths) and VALMOD (with `both`)."""
    taken = []
    while True:
        matrices = {n: distances(series, n, taken) for n in lengths}
        length = min(lengths, key=lambda n: without_overlaps(matrices[n], n).min() / np.sqrt(n))
        non_overlapping = without_overlaps(matrices[length], length)
        if np.isinf(non_overlapping.min()):
            return
        pair = sorted(map(int, np.unravel_index(non_overlapping.argmin(), non_overlapping.shape)))
        row = matrices[length][pair if both else pair[:1]].min(axis=0)
        starts = nearest(row, length, ratio * non_overlapping.min() + 1e-9, pair[0])
        taken += [(start, length) for start in starts]
        yield length, starts


def setfinder(series, length, radius):
    matrix, radius, taken, centres = distances(series, length), radius * np.sqrt(length), [], []
    non_overlapping = without_overlaps(matrix, length)
    counts = []
    for row in non_overlapping:
        matches = []
        for j in np.flatnonzero(row <= radius):
            if not matches or j - matches[-1] >= length:
                matches.append(j)
        counts.append(len(matches))
    for i in sorted(np.flatnonzero(counts), key=lambda i: (-counts[i], round(non_overlapping[i].min(), 8), i)):
        row = distances(series, length, taken)[i]
        if np.isfinite(row[i]) and all(matrix[i, other] > 2 * radius for other in centres):
            starts = nearest(row, length, radius)
            if len(starts) > 1:
                centres.append(i)
                taken += [(start, length) for start in starts]
                yield length, starts


def motiflet(series, length, k, taken=()):
    """Return the extent and the starts of the tightest set made of a window and its k − 1 nearest neighbours.

    A set's extent is the largest distance between two of its members.
    """
    matrix, windows = distances(series, length, taken), normalised(sliding_window_view(series, length))
    candidates = [starts for row in matrix if len(starts := nearest(row, length)[:k]) == k]
    return min(((pdist(windows[starts]).max(), sorted(starts)) for starts in candidates), default=(np.inf, []))


def block_sets(values, length, min_correlation):
    """Implement `finder: profile` for one (time, series) block. Yields sets of (series, time), closest pair first."""
    combined = np.vstack([values, np.full(values.shape[1], np.nan)]).T.ravel()
    radius, taken = np.sqrt(2 * length * (1 - min_correlation)), []
    while (non_overlapping := without_overlaps(matrix := distances(combined, length, taken), length)).min() <= radius:
        i, j = sorted(np.unravel_index(non_overlapping.argmin(), non_overlapping.shape))
        shifts = [
            s
            for s in range(1 - length, length)
            if i + s >= 0 and j + s < len(matrix) and matrix[i + s, j + s] <= radius
        ]
        shift = max(shifts, key=lambda s: np.cov(combined[i + s :][:length], combined[j + s :][:length])[0, 1])
        starts = nearest(matrix[i + shift], length, radius)
        taken += [(start - length // 4, length + 2 * (length // 4)) for start in starts]
        yield sorted(divmod(start, len(values) + 1) for start in starts)
