"""How a task reads shared data: one part at a time, where its job allows."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stmotif_spark.arrays import Array, frozen

Range = tuple[int, int]  # (start, stop)


class Tiles:
    """One of a plan's (series, times) arrays. The runner decides whether it is in memory or mapped from a file.

    A *position* is `series * times + time`. Every method returns a C-contiguous array that must not be changed.
    """

    def __init__(self, array: Array) -> None:
        self._array = frozen(np.ascontiguousarray(array))
        self.series, self.times = array.shape
        self.dtype = array.dtype

    def read(self, series: Range, times: Range | None = None) -> Array:
        """A (series, times) rectangle. By default it has all times."""
        return frozen(np.ascontiguousarray(self._array[slice(*series), slice(*times or (0, self.times))]))

    def whole(self) -> Array:
        """All of it, for a small array or a job that cannot be divided."""
        return self._array

    def read_positions(self, start: int, stop: int) -> Array:
        """The values at consecutive positions, which may run from one series into the next."""
        return self._array.reshape(-1)[start:stop]

    def read_windows(self, positions: Array, length: int) -> Array:
        """An array of shape (positions, length): the values from each position on."""
        if not len(positions):
            return np.zeros((0, length), self.dtype)
        windows: Array = sliding_window_view(self._array.reshape(-1), length)[positions]
        return windows
