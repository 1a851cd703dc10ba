"""Prepares values for an analysis, a few series at a time: differences, anomalies, averaging and z-scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stmotif_spark.arrays import CHUNK, DERIVED_BYTES, Array, allocate, frozen, present_mean, spans

DATED_CYCLES = ("month", "year")

_FIRST_DAYS = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])
_HARMONICS = 3


class Values(Protocol):
    """A field whose series can be read on demand: a dataset, or the copy in an output folder."""

    @property
    def shape(self) -> tuple[int, ...]:
        """(times, series) or (times, x, y)."""

    @property
    def calendar(self) -> Array | None:
        """(2, times): each time's month and its day of that month, from 0. None without dates."""

    def rows(self, start: int, stop: int) -> Array:
        """(series, times) floats, NaN where missing."""


@dataclass(frozen=True)
class Preparation:
    difference: str = "none"
    anomaly: str = "none"
    paa: int = 1
    normalize: str = "global"

    def shape(self, data: Values) -> tuple[int, ...]:
        return (data.shape[0] // self.paa, *data.shape[1:])

    def chunks(self, data: Values) -> Iterator[Array]:
        """All series in order, as (series, times) arrays."""
        for start, stop in spans(math.prod(data.shape[1:]), CHUNK // data.shape[0]):
            yield self.rows(data, start, stop)

    def whole(self, data: Values) -> Array:
        """All series as one (series, times) array, for a plan to share with its tasks."""
        first = self.rows(data, 0, 1)
        if len(first) == math.prod(data.shape[1:]):
            return frozen(np.ascontiguousarray(first))
        whole, done = allocate((math.prod(data.shape[1:]), first.shape[1]), first.dtype, DERIVED_BYTES), 0
        for rows in self.chunks(data):
            whole[done : done + len(rows)] = rows
            done += len(rows)
        return frozen(whole)

    def phases(self, data: Values) -> Array:
        """Each time's place in the cycle that `anomaly` removes."""
        if self.anomaly not in DATED_CYCLES:
            return np.arange(data.shape[0]) % int(self.anomaly)
        assert data.calendar is not None, "the plan refuses such a cycle without dates"
        months, days = data.calendar
        return np.asarray(months if self.anomaly == "month" else _FIRST_DAYS[months] + days)

    def rows(self, data: Values, start: int, stop: int) -> Array:
        """These series, prepared, as a (series, times) array."""
        if self == Preparation():
            return data.rows(start, stop)
        # C order, so that sums are taken in the same order whatever the file's layout.
        rows = data.rows(start, stop + (self.difference == "space")).astype(np.float64, order="C")
        if self.difference == "space":
            rows = np.diff(rows, axis=0, append=np.nan)[: stop - start]
            rows[(np.arange(start, stop) + 1) % data.shape[-1] == 0] = np.nan
        if self.anomaly != "none":
            _remove_cycle(rows, self.phases(data), smooth=self.anomaly == "year")
        if self.paa > 1:
            means = data.shape[0] // self.paa
            rows = present_mean(rows[:, : means * self.paa].reshape(len(rows), means, self.paa))[..., 0]
        if self.normalize == "series" and rows.size:
            flat = np.fmin.reduce(rows, axis=1) == np.fmax.reduce(rows, axis=1)
            rows[flat] = np.nan
            rows -= present_mean(rows)
            degrees_of_freedom = np.maximum(np.count_nonzero(~np.isnan(rows), axis=1, keepdims=True) - 1, 1)
            rows /= np.sqrt(np.nansum(rows * rows, axis=1, keepdims=True) / degrees_of_freedom)
        return rows


def _remove_cycle(rows: Array, phases: Array, smooth: bool) -> None:
    """Subtract each series' mean at each phase; or, if `smooth`, its fit by the first harmonics of the year."""
    order = np.argsort(phases, kind="stable")
    distinct, starts, phase_index = np.unique(phases[order], return_index=True, return_inverse=True)
    by_phase = rows[:, order]
    if smooth:
        by_phase -= np.fmin.reduce(rows, axis=1, keepdims=True)  # so that a constant series is exactly 0
    sums, counts = (np.add.reduceat(terms, starts, 1) for terms in (np.nan_to_num(by_phase), ~np.isnan(by_phase)))
    if smooth:
        cycle = _harmonic_fit(distinct, sums, counts)
    else:
        # Rounding must not give a constant phase (a frozen sea, a dry month) an anomaly other than 0.
        low, high = np.fmin.reduceat(by_phase, starts, 1), np.fmax.reduceat(by_phase, starts, 1)
        cycle = np.clip(sums / np.maximum(counts, 1), low, high)
    rows[:, order] = by_phase - cycle[:, phase_index]


def _harmonic_fit(days: Array, sums: Array, counts: Array) -> Array:
    """Each series' least-squares fit on these days of the year, from its sum and count of values on each day."""
    angles = np.outer(days, np.arange(1, _HARMONICS + 1)) * (2 * np.pi / 365)
    basis = np.hstack([np.ones((len(days), 1)), np.cos(angles), np.sin(angles)])
    inverses = np.linalg.pinv((counts[:, None] * basis.T) @ basis, rcond=1e-12, hermitian=True)
    return np.asarray((basis @ (inverses @ (basis.T @ sums[..., None])))[..., 0])
