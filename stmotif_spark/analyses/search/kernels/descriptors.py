"""How far each window of a stretch of data is from a query.

Sums over all windows come from running totals and Fourier transforms, which round. So a descriptor first brackets
every squared distance, and then measures from their own values the few windows that could be among the nearest.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from stmotif_spark.arrays import Array
from stmotif_spark.kernels.unit import unit_rows

_ROUNDING = 1e-11  # of a stretch's energy: far above the error of any sum over it
_DIRECT_LENGTH = 128


class Stretch:
    """Consecutive values, and what all queries of one length share of their windows."""

    def __init__(self, values: Array, length: int, direct: bool) -> None:
        """`direct` allows a compiled kernel, which takes a second to load."""
        self.values, self.length, self.count = values, length, len(values) - length + 1
        self.direct = direct and length <= _DIRECT_LENGTH
        self._absent = np.isnan(values)
        self.broken = self._sums(self._absent, length) > 0 if self._absent.any() else None
        self._size = fft.next_fast_len(min(max(6 * length, 1024), len(values)), real=True)
        self.features: dict[Descriptor, Array] = {}

    @cached_property
    def level(self) -> float:
        present = self.values if self.broken is None else self.values[~self._absent]
        return float(present.mean(dtype=np.float64)) if len(present) else 0.0

    @cached_property
    def centred(self) -> Array:
        centred: Array = np.subtract(self.values, self.level, dtype=np.float64)
        centred[self._absent] = 0
        return centred

    @cached_property
    def error(self) -> float:
        return _ROUNDING * float(np.einsum("i,i", self.centred, self.centred))

    @cached_property
    def energy(self) -> Array:
        return self._sums(np.square(self.centred), self.length)

    @cached_property
    def norms(self) -> tuple[Array, Array]:
        """1 / each window's standard deviation (0 if it is flat), and the relative error that that may carry."""
        spread = self.energy - np.square(self._sums(self.centred, self.length)) / self.length
        varies = self._sums(self.values[1:] != self.values[:-1], self.length - 1) > 0
        inverse = varies / np.maximum(spread, self.error + 1e-300)
        return np.sqrt(self.length * inverse), self.error * inverse

    def products(self, pattern: Array) -> Array:
        """Each centred window's product with the pattern, by overlap-save."""
        products = fft.irfft(self._spectra * fft.rfft(pattern[::-1], self._size), self._size, overwrite_x=True)
        return np.asarray(products[:, self.length - 1 :].reshape(-1)[: self.count])

    @cached_property
    def _spectra(self) -> Array:
        step = self._size - self.length + 1
        padded = np.concatenate([self.centred, np.zeros(-self.count % step)])
        return np.asarray(fft.rfft(sliding_window_view(padded, self._size)[::step]))

    def _sums(self, terms: Array, length: int) -> Array:
        running: Array = np.zeros(len(terms) + 1, np.float64 if terms.dtype.kind == "f" else np.int32)
        np.cumsum(terms, out=running[1:])
        return np.asarray(running[length:] - running[: len(running) - length])


@dataclass(frozen=True)
class Descriptor:
    name: str
    znorm: bool
    coefficients: int | None = None

    def describe(self, windows: Array) -> Array:
        """The features of (n, length) windows; distance is Euclidean between these."""
        length = windows.shape[1]
        windows = unit_rows(windows) * np.sqrt(length) if self.znorm else windows.astype(np.float64)
        if self.name == "dft":
            return np.ascontiguousarray(fft.fft(windows, norm="ortho")[:, : self.coefficients]).view(np.float64)
        return self._coulomb(windows.reshape(-1), length, length, False) if self.name == "coulomb" else windows

    def bracket(self, stretch: Stretch, query: Array) -> tuple[Array, Array | float]:
        """Each window's squared distance, roughly, and the most that that can be out by, besides a few last digits."""
        length, wanted = stretch.length, self.describe(query[None])[0]
        if self.name == "scan" and self.znorm:
            scale, doubt = stretch.norms
            rough = (scale > 0) * float(length) + (wanted @ wanted) - 2 * stretch.products(wanted) * scale
            return rough, 4 * length * (doubt + _ROUNDING)
        if self.name == "scan" and stretch.direct:
            from stmotif_spark.analyses.search.kernels.direct import squared_distances

            return squared_distances(stretch.values, wanted), 0.0
        if self.name == "scan":
            wanted = wanted - stretch.level
            rough = stretch.products(-2 * wanted)
            rough += stretch.energy
            return np.add(rough, wanted @ wanted, out=rough), stretch.error + _ROUNDING * float(wanted @ wanted)
        if self not in stretch.features:
            stretch.features[self] = self._all_features(stretch)
        if self.name == "dft" and not self.znorm:
            wanted = self.describe((query - stretch.level)[None])[0]
        rough = np.square(stretch.features[self] - wanted[:, None]).sum(axis=0)
        if self.name == "coulomb":
            return rough, 1e-6 * (rough + wanted @ wanted + 1) if self.znorm else _ROUNDING * rough
        slack = stretch.error + _ROUNDING * (float(wanted @ wanted) + length * stretch.level**2)
        return rough, 4 * length * (stretch.norms[1] + _ROUNDING) if self.znorm else slack

    def _all_features(self, stretch: Stretch) -> Array:
        """(features, windows)."""
        length = stretch.length
        if self.name == "coulomb":
            return self._coulomb(stretch.values.astype(np.float64), length, 1, self.znorm).T
        waves = np.exp(-2j * np.pi * np.outer(np.arange(length)[: self.coefficients], np.arange(length)) / length)
        parts = [stretch.products(part / np.sqrt(length)) for wave in waves for part in (wave.real, wave.imag)]
        features = np.array(parts)
        if self.znorm:
            features[0] = 0
            features *= stretch.norms[0]
        return features

    @staticmethod
    def _coulomb(values: Array, length: int, step: int, znorm: bool) -> Array:
        from stmotif_spark.analyses.search.kernels.coulomb import force_and_height

        return force_and_height(values, length, step, znorm)
