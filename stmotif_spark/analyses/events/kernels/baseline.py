"""Removes what is no event: each series' usual level, drift that its neighbours do not share, and dead zones."""

import numpy as np
from scipy import ndimage

from stmotif_spark.arrays import CHUNK, Array, spans
from stmotif_spark.compiled import kernel

_DEAD_RUN = 10  # equal values in a row
_MAX_TIED_SHARE = 0.05  # of the steps outside such runs. With more, equal values are normal, as in rain or counts
_MAX_DEAD_SHARE = 0.9  # with more, the constant value is the background of data that has no noise
_MIN_DRIFT_SHARE = 0.25  # of the variance
_MAX_DRIFT_CORRELATION = 0.4  # between neighbours


def without_dead_zones(values: Array) -> Array:
    """The (series, times) values with NaN where they stay constant, as in a taper or from a stuck sensor."""
    is_dead = np.zeros(values.shape, bool)
    ties, steps = _mark_constant_runs(values, is_dead)
    if ties > _MAX_TIED_SHARE * steps or steps < (1 - _MAX_DEAD_SHARE) * np.count_nonzero(~np.isnan(values)):
        is_dead &= (np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1))[:, None]
    return np.where(is_dead, np.nan, values) if is_dead.any() else values


def departures(values: Array, edges: Array) -> Array:
    """The values less their baseline, as float32. `edges` are the pairs of neighbours."""
    result, times = np.empty(values.shape, np.float32), values.shape[1]
    for start, stop in spans(len(values), CHUNK // times):
        ascending = np.sort(values[start:stop], axis=1)  # NaN sorts last
        counts = np.count_nonzero(~np.isnan(ascending), axis=1, keepdims=True)
        middle = np.take_along_axis(ascending, np.hstack([np.maximum(counts - 1, 0) // 2, counts // 2]), axis=1)
        result[start:stop] = values[start:stop] - middle.mean(axis=1, keepdims=True)
    if _drift_separately(result, edges):
        for start, stop in spans(len(values), CHUNK // times):
            result[start:stop] -= _slow_part(result[start:stop])
    return result


def _slow_part(rows: Array) -> Array:
    width = max(rows.shape[1] // 8, 16) | 1
    sums, counts = (
        ndimage.uniform_filter1d(terms, width) for terms in (np.nan_to_num(rows), (~np.isnan(rows)).astype(np.float32))
    )
    return np.asarray(sums / np.maximum(counts, 0.5 / width))


def _drift_separately(values: Array, edges: Array) -> bool:
    if not len(edges) or values.shape[1] < 64:
        return False
    pairs = edges[np.unique(np.linspace(0, len(edges) - 1, 48).astype(int))]
    one, other = (_slow_part(values[series]).astype(np.float64) for series in pairs.T)
    slow = (np.square(one).sum() + np.square(other).sum()) / 2
    total = np.nansum(np.square(values[pairs.ravel()], dtype=np.float64)) / 2
    return bool(slow > _MIN_DRIFT_SHARE * total and np.vdot(one, other) < _MAX_DRIFT_CORRELATION * slow)


@kernel
def _mark_constant_runs(values: Array, is_dead: Array) -> tuple[int, int]:
    """Returns the number of values outside the runs that equal the one before, and the number outside them in all."""
    ties = steps = 0
    for series in range(values.shape[0]):
        start = 0
        for time in range(1, values.shape[1] + 1):
            if time < values.shape[1] and values[series, time] == values[series, start]:
                continue
            if time - start >= _DEAD_RUN:
                for inside in range(start, time):
                    is_dead[series, inside] = True
            elif not np.isnan(values[series, start]):
                ties += time - start - 1
                steps += time - start
            start = time
    return ties, steps
