"""How large the first eigenvalue gets when the series have nothing to do with each other.

Scalograms are smooth and spiky, so those of independent series correlate far more than their length suggests. To
measure that, each series' scalogram is rotated in time by its own random amount. That keeps its shape and breaks links.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse.linalg import svds

from stmotif_spark.analyses.regions.kernels.wavelets import CONE
from stmotif_spark.arrays import CHUNK, Array, allocate, offsets_of, spans

_MIN_TRIALS, _MAX_TRIALS = 3, 20  # the eigenvalue of a large matrix varies little, so that needs few
_TRIAL_VALUES = 20_000_000  # of all trials together, beyond which there are fewer
_DEVIATIONS, _MIN_MARGIN = 4, 0.05  # the bound is this many deviations above the trials' mean, and at least this share
_MAX_DENSE_SIDE = 300


def chance_eigenvalue(unit_rows: Array, times: int, scales: Sequence[int]) -> float:
    """A bound that independent series seldom reach. Each row holds one series' scalogram, one scale after another."""
    if len(unit_rows) < 2:
        return np.inf
    offsets = offsets_of(np.array([times - 2 * CONE * scale for scale in scales]))
    # Power changes little within half a scale, so one sample stands for that many, and is weighted to match.
    steps = [max(scale // 2, 1) for scale in scales]
    widths = [len(range(start, stop, step)) for start, stop, step in zip(offsets, offsets[1:], steps, strict=False)]
    rotated, random = allocate((len(unit_rows), sum(widths)), np.float32), np.random.default_rng(0)
    largest = []
    for _ in range(int(np.clip(_TRIAL_VALUES // rotated.size, _MIN_TRIALS, _MAX_TRIALS))):
        shifts = random.random(len(unit_rows))
        for first, stop in spans(len(unit_rows), CHUNK // unit_rows.shape[1]):
            parts = [
                _rotate(unit_rows[first:stop, start:end:step], shifts[first:stop]) * step**0.5
                for start, end, step in zip(offsets, offsets[1:], steps, strict=False)
            ]
            rows = np.hstack(parts)
            rotated[first:stop] = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
        largest.append(_largest_eigenvalue(rotated))
    mean = float(np.mean(largest))
    return mean + max(_DEVIATIONS * float(np.std(largest, ddof=1)), _MIN_MARGIN * mean)


def _rotate(rows: Array, shares: Array) -> Array:
    windows = sliding_window_view(np.hstack([rows, rows]), rows.shape[1], axis=1)
    return np.asarray(windows[np.arange(len(rows)), (shares * rows.shape[1]).astype(int)])


def _largest_eigenvalue(rows: Array) -> float:
    if min(rows.shape) <= _MAX_DENSE_SIDE:
        return float(np.linalg.eigvalsh(rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows)[-1])
    start = np.random.default_rng(0).normal(size=min(rows.shape)).astype(rows.dtype)
    return float(svds(rows, 1, tol=0.03, v0=start, return_singular_vectors=False)[0] ** 2)
