"""One series' windows and matrix profiles. They are cached up to a fixed size, and computed again beyond it."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.kernels.distance import Windows, best_correlations, windows_of
from stmotif_spark.kernels.pairs import exclude_overlapping

TIE_BREAK = 1e-7  # the largest amount that `Series.windows` adds to a correlation in order to break ties

_CACHED_WINDOWS = 5_000_000  # over all lengths. Each takes 48 bytes, and 8 more in a profile


class Series:
    """One series, with a cache of its matrix profiles so that several configurations can share them."""

    def __init__(self, values: Array, threads: int) -> None:
        self.values, self.threads = values, threads
        self.cached_lengths = max(_CACHED_WINDOWS // len(values), 1)
        self._profiles: dict[int, Array] = {}

    def windows(self, length: int) -> Windows:
        windows = windows_of(self.values, length)
        # On a flat background, every shift of a pattern repeats exactly, so the shifts tie. Raising each window's
        # correlations slightly, in proportion to its energy, makes the shift that holds most of the pattern win.
        relative_energy = (np.fmin.reduce(windows.inverse_norm, initial=np.inf) / windows.inverse_norm) ** 2
        windows.inverse_norm[:] *= 1 + TIE_BREAK / 2 * relative_energy
        return windows

    def profile(self, windows: Windows) -> Array:
        """Return each window's best correlation with a window that it does not overlap."""
        if (profile := self._profiles.get(windows.length)) is None:
            profile = best_correlations(windows, windows.length, self.threads)[0]
            if len(self._profiles) < self.cached_lengths:
                self._profiles[windows.length] = profile
        return profile.copy()


class WindowsByLength:
    """A series' windows of several lengths, without those that overlap the occurrences found so far."""

    def __init__(self, series: Series, lengths: range) -> None:
        self._series, self.lengths = series, lengths
        self._cached: dict[int, Windows] = {}
        self._occurrences: list[tuple[Array, int]] = []

    def __getitem__(self, length: int) -> Windows:
        if (windows := self._cached.get(length)) is None:
            windows = self._series.windows(length)
            for starts, their_length in self._occurrences:
                exclude_overlapping(windows, starts, their_length)
            if len(self._cached) < self._series.cached_lengths:
                self._cached[length] = windows
        return windows

    def exclude(self, starts: Array, length: int) -> None:
        self._occurrences.append((starts, length))
        for windows in self._cached.values():
            exclude_overlapping(windows, starts, length)
