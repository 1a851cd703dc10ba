"""Distances from a query to every window of a stretch of data.

Sums over all windows come from cumulative sums and Fourier transforms, which have rounding errors. So a descriptor
first estimates every squared distance, with a bound on the error. The few windows that could be among the nearest are
then measured exactly from their values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from stmotif_spark.arrays import Array
from stmotif_spark.kernels.unit import unit_rows

# This fraction of a stretch's energy (its sum of squares) is far above the rounding error of any sum over it.
_RELATIVE_ERROR = 1e-11
_MAX_DIRECT_LENGTH = 128


class Stretch:
    """Consecutive values, with cached statistics of their windows that all queries of one length share."""

    def __init__(self, values: Array, length: int, direct: bool) -> None:
        """If `direct` is true, short queries may use a compiled kernel, which takes a second to load."""
        self.values, self.length, self.count = values, length, len(values) - length + 1
        self.use_direct = direct and length <= _MAX_DIRECT_LENGTH
        self._missing = np.isnan(values)
        # A mask of the windows that have a missing value, or None if no value is missing.
        self.has_missing = self._window_sums(self._missing, length) > 0 if self._missing.any() else None
        self._fft_size = fft.next_fast_len(min(max(6 * length, 1024), len(values)), real=True)
        self.features: dict[Descriptor, Array] = {}

    @cached_property
    def mean(self) -> float:
        present = self.values if self.has_missing is None else self.values[~self._missing]
        return float(present.mean(dtype=np.float64)) if len(present) else 0.0

    @cached_property
    def centred(self) -> Array:
        centred: Array = np.subtract(self.values, self.mean, dtype=np.float64)
        centred[self._missing] = 0
        return centred

    @cached_property
    def error_bound(self) -> float:
        return _RELATIVE_ERROR * float(np.einsum("i,i", self.centred, self.centred))

    @cached_property
    def energy(self) -> Array:
        """The sum of squares of each window of the centred values."""
        return self._window_sums(np.square(self.centred), self.length)

    @cached_property
    def norms(self) -> tuple[Array, Array]:
        """The reciprocal of each window's standard deviation (0 if it is flat), and a bound on its relative error."""
        sum_of_squares = self.energy - np.square(self._window_sums(self.centred, self.length)) / self.length
        varies = self._window_sums(self.values[1:] != self.values[:-1], self.length - 1) > 0
        inverse = varies / np.maximum(sum_of_squares, self.error_bound + 1e-300)
        return np.sqrt(self.length * inverse), self.error_bound * inverse

    def products(self, pattern: Array) -> Array:
        """Return the dot product of each centred window with the pattern, by overlap-save convolution."""
        products = fft.irfft(self._spectra * fft.rfft(pattern[::-1], self._fft_size), self._fft_size, overwrite_x=True)
        return np.asarray(products[:, self.length - 1 :].reshape(-1)[: self.count])

    @cached_property
    def _spectra(self) -> Array:
        step = self._fft_size - self.length + 1
        padded = np.concatenate([self.centred, np.zeros(-self.count % step)])
        return np.asarray(fft.rfft(sliding_window_view(padded, self._fft_size)[::step]))

    def _window_sums(self, terms: Array, length: int) -> Array:
        running: Array = np.zeros(len(terms) + 1, np.float64 if terms.dtype.kind == "f" else np.int32)
        np.cumsum(terms, out=running[1:])
        return np.asarray(running[length:] - running[: len(running) - length])


@dataclass(frozen=True)
class Descriptor:
    name: str
    znorm: bool
    coefficients: int | None = None

    def features(self, windows: Array) -> Array:
        """Return the features of windows of shape (n, length). Distances are Euclidean between feature vectors."""
        length = windows.shape[1]
        windows = unit_rows(windows) * np.sqrt(length) if self.znorm else windows.astype(np.float64)
        if self.name == "dft":
            return np.ascontiguousarray(fft.fft(windows, norm="ortho")[:, : self.coefficients]).view(np.float64)
        return self._coulomb(windows.reshape(-1), length, length, False) if self.name == "coulomb" else windows

    def estimate_distances(self, stretch: Stretch, query: Array) -> tuple[Array, Array | float]:
        """Return an estimate of each window's squared distance to the query, and a bound on the estimate's error.

        The bound does not cover rounding in the last few digits of the estimate.
        """
        length, query_features = stretch.length, self.features(query[None])[0]
        if self.name == "scan" and self.znorm:
            scale, scale_error = stretch.norms
            window_energy = (scale > 0) * float(length)
            estimate = window_energy + (query_features @ query_features) - 2 * stretch.products(query_features) * scale
            return estimate, 4 * length * (scale_error + _RELATIVE_ERROR)
        if self.name == "scan" and stretch.use_direct:
            from stmotif_spark.analyses.search.kernels.direct import squared_distances

            return squared_distances(stretch.values, query_features), 0.0
        if self.name == "scan":
            query_features = query_features - stretch.mean
            estimate = stretch.products(-2 * query_features)
            estimate += stretch.energy
            estimate += query_features @ query_features
            return estimate, stretch.error_bound + _RELATIVE_ERROR * float(query_features @ query_features)
        if self not in stretch.features:
            stretch.features[self] = self._all_features(stretch)
        if self.name == "dft" and not self.znorm:
            query_features = self.features((query - stretch.mean)[None])[0]
        estimate = np.square(stretch.features[self] - query_features[:, None]).sum(axis=0)
        if self.name == "coulomb":
            if self.znorm:
                return estimate, 1e-6 * (estimate + query_features @ query_features + 1)
            return estimate, _RELATIVE_ERROR * estimate
        if self.znorm:
            return estimate, 4 * length * (stretch.norms[1] + _RELATIVE_ERROR)
        query_energy = float(query_features @ query_features)
        return estimate, stretch.error_bound + _RELATIVE_ERROR * (query_energy + length * stretch.mean**2)

    def _all_features(self, stretch: Stretch) -> Array:
        """Return the features of every window of the stretch, with shape (features, windows)."""
        length = stretch.length
        if self.name == "coulomb":
            return self._coulomb(stretch.values.astype(np.float64), length, 1, self.znorm).T
        frequencies = np.arange(length)[: self.coefficients]
        fourier_basis = np.exp(-2j * np.pi * np.outer(frequencies, np.arange(length)) / length)
        parts = [stretch.products(part / np.sqrt(length)) for wave in fourier_basis for part in (wave.real, wave.imag)]
        features = np.array(parts)
        if self.znorm:
            features[0] = 0
            features *= stretch.norms[0]
        return features

    @staticmethod
    def _coulomb(values: Array, length: int, step: int, znorm: bool) -> Array:
        from stmotif_spark.analyses.search.kernels.coulomb import force_and_height

        return force_and_height(values, length, step, znorm)
