"""Removes trends and cycles from (series, times) arrays, in place. Missing values stay missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stmotif_spark.arrays import Array, present_mean
from stmotif_spark.data.calendar import Calendar
from stmotif_spark.errors import UserError

DATED_CYCLES = ("day", "week", "month", "year")

_HARMONICS = 3  # of the year
_VARIANCE_SAMPLES = 30  # neighbouring phases are pooled until a variance rests on about this many values
_MAX_POOLED_SHARE = 1 / 24  # of the cycle
_MIN_VARIANCE_SHARE = 0.01  # of a series' variance. A quieter phase is not amplified further, as it may be rounding


@dataclass(frozen=True)
class Cycle:
    """Each time's *phase*, which is its place in the cycle."""

    order: Array  # the times, sorted by phase
    distinct: Array  # the phases that occur
    starts: Array  # where each of those starts in `order`
    index: Array  # for each time in `order`, its phase's index in `distinct`
    is_smooth: bool  # whether the cycle is fitted by harmonics, and not by a mean for each phase

    @classmethod
    def named(cls, name: str, times: int, calendar: Calendar | None, data_name: str) -> Self:
        """`name` is one of `DATED_CYCLES`, or a number of samples."""
        phases: Array | None
        if name not in DATED_CYCLES:
            phases = np.arange(times) % int(name)
        elif calendar is None:
            raise UserError(
                f"`anomaly: {name}` needs dates, and {data_name} has none. Give the cycle's length, such as "
                "`anomaly: 12`, or set `time_start` and `time_step` under `input`."
            )
        else:
            attribute = {"day": "second_of_day", "week": "second_of_week", "month": "month", "year": "day_of_year"}
            phases = getattr(calendar, attribute[name])
        if phases is None:
            raise UserError(f"`anomaly: {name}` needs the real calendar, and {data_name} has a model's.")
        order = np.argsort(phases, kind="stable")
        return cls(order, *np.unique(phases[order], return_index=True, return_inverse=True), is_smooth=name == "year")

    def sums_and_counts(self, by_phase: Array) -> tuple[Array, Array]:
        """For each series and phase, from values whose times are in `order`."""
        sums = np.add.reduceat(np.nan_to_num(by_phase), self.starts, 1)
        return sums, np.add.reduceat(~np.isnan(by_phase), self.starts, 1)


def remove_trend(rows: Array, cycles: Sequence[Cycle]) -> None:
    """Subtract each series' least-squares line. Its slope is fitted together with the cycles, which would bias it."""
    time = np.where(np.isnan(rows), np.nan, np.arange(rows.shape[1], dtype=np.float64))
    time -= present_mean(time)
    is_constant = np.fmin.reduce(rows, axis=1) == np.fmax.reduce(rows, axis=1)
    rows -= present_mean(rows)
    residual_time = time.copy()
    for cycle in cycles:
        remove_cycle(residual_time, cycle)
    spread = np.nansum(residual_time * residual_time, axis=1, keepdims=True)
    rows -= time * np.nansum(rows * residual_time, axis=1, keepdims=True) / np.maximum(spread, 1e-9)
    rows[is_constant] *= 0  # so that rounding gives a constant series no variation


def remove_cycle(rows: Array, cycle: Cycle) -> None:
    """Subtract each series' mean at each phase or, for a smooth cycle, its fit by the first harmonics of the year."""
    by_phase = rows[:, cycle.order]
    if cycle.is_smooth:
        by_phase -= np.fmin.reduce(rows, axis=1, keepdims=True)  # so that a constant series is exactly 0
    sums, counts = cycle.sums_and_counts(by_phase)
    if cycle.is_smooth:
        fitted = _harmonic_fit(cycle.distinct, sums, counts)
    else:
        # Rounding must not give a constant phase (a frozen sea, a dry month) an anomaly other than 0.
        low, high = np.fmin.reduceat(by_phase, cycle.starts, 1), np.fmax.reduceat(by_phase, cycle.starts, 1)
        fitted = np.clip(sums / np.maximum(counts, 1), low, high)
    rows[:, cycle.order] = by_phase - fitted[:, cycle.index]


def even_out_variance(anomalies: Array, cycle: Cycle) -> None:
    """Scale each phase to its series' overall variance, so that the values keep their units."""
    by_phase = anomalies[:, cycle.order]
    sums, counts = cycle.sums_and_counts(by_phase * by_phase)
    phases = len(cycle.distinct)
    radius = int(min(_VARIANCE_SAMPLES * phases / len(cycle.order), _MAX_POOLED_SHARE * phases) // 2)
    sums, counts = (np.sum([np.roll(terms, n, 1) for n in range(-radius, radius + 1)], 0) for terms in (sums, counts))
    overall = present_mean(anomalies * anomalies)
    variance = np.maximum(sums / np.maximum(counts, 1), _MIN_VARIANCE_SHARE * overall)
    anomalies[:, cycle.order] = by_phase * np.sqrt(overall / np.maximum(variance, 1e-300))[:, cycle.index]


def _harmonic_fit(days: Array, sums: Array, counts: Array) -> Array:
    """Each series' least-squares fit on these days of the year, from its sum and count of values on each day."""
    angles = np.outer(days, np.arange(1, _HARMONICS + 1)) * (2 * np.pi / 365)
    basis = np.hstack([np.ones((len(days), 1)), np.cos(angles), np.sin(angles)])
    inverses = np.linalg.pinv((counts[:, None] * basis.T) @ basis, rcond=1e-12, hermitian=True)
    return np.asarray((basis @ (inverses @ (basis.T @ sums[..., None])))[..., 0])
