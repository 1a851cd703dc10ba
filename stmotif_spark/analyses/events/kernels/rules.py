"""What limits a shape's length. The limits are chosen once from the data, and its surrogates get the same."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from stmotif_spark.arrays import Array

_MAX_LONGEST = 256  # by default
_MIN_AGREEMENT = 0.25  # of neighbours' signs, from -1 to 1, in a field that swings as a whole
_MIN_DRY_SHARE, _MAX_DRY_SHARE = 0.3, 0.9  # of values at the baseline, in data that only rises from it
_MIN_MEMORY = 3  # samples
_OSCILLATION = -0.25  # an autocorrelation that falls below this soon is that of waves


class Rules(NamedTuple):
    longest: int  # the most samples in a shape
    by_period: bool  # whether a shape is also limited to a few of its own periods
    memory: int  # in a field of slow swings, the lag at which its autocorrelation falls to a half. Otherwise 0
    lag: int

    @classmethod
    def of(cls, departures: Array, edges: Array, longest: int | None, lag: int) -> "Rules":
        times = departures.shape[1]
        limit = min(longest or int(np.clip(times // 4, 8, _MAX_LONGEST)), times)
        return cls(limit, longest is None, _memory_of_swings(departures, edges), lag)


def _memory_of_swings(departures: Array, edges: Array) -> int:
    """Traffic and climate swing slowly to either side of their baseline, everywhere, and each swing is an event.

    Seismic data does not: its waves have several lobes. Nor does a field of noise with a few events in it.
    """
    if not len(edges) or (times := departures.shape[1]) < 16:
        return 0
    pairs = edges[np.unique(np.linspace(0, len(edges) - 1, int(np.clip(100_000 // times, 8, 200))).astype(int))]
    one, other = departures[pairs.T]
    if _MIN_DRY_SHARE < np.mean(one == 0) < _MAX_DRY_SHARE and np.mean(one < 0) < 0.02:
        return 1  # in rain, each wet spell is an event, however short
    products = np.sign(one) * np.sign(other)
    if not np.nansum(products) > _MIN_AGREEMENT * np.count_nonzero(~np.isnan(products)):
        return 0
    power = np.square(np.abs(fft.rfft(np.nan_to_num(one).astype(np.float64), 2 * times))).sum(axis=0)
    covariance = fft.irfft(power)[:times]
    correlation = covariance / covariance[0]
    memory = int(np.argmax(correlation < 0.5))
    is_wavelike = correlation[: min(4 * memory, times // 16) + 1].min() < _OSCILLATION
    return 0 if is_wavelike or memory < _MIN_MEMORY else memory
