"""Reads SEG-Y seismic lines, cubes and gathers."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stmotif_spark.arrays import Array, spans
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.field import Field
from stmotif_spark.data.formats.lazy import LazyArray
from stmotif_spark.data.formats.segy_file import SegyFile
from stmotif_spark.data.formats.segy_geometry import Geometry, find_geometry, suggest_bytes
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError, listed

# The first byte of each 4-byte field of the trace header. The user can move those in `_COORDINATES`.
_COORDINATES = {"inline": 189, "crossline": 193, "x": 181, "y": 185}
_LONG_FIELDS = {"record": 9, "channel": 13, "cdp": 21, "offset": 37}
_SHORT_FIELDS = {"code": 29, "xy_scalar": 71, "delay": 109, "interval": 117, "unit": 203, "time_scalar": 215}
# Trace identification codes: dead and dummy; time breaks, sweeps and the like; the components of a sensor.
_DEAD_CODES, _AUXILIARY_CODES, _COMPONENT_CODES = (2, 3), (*range(4, 11), *range(18, 22)), range(11, 18)
_UNITS = dict(enumerate(("Pa", "V", "mV", "A", "m", "m/s", "m/s2", "N", "W"), 1))
_CACHED_VALUES = 1 << 16  # Samples are decoded this many at a time, so that they stay in the processor's cache.


@dataclass(frozen=True)
class Layout:
    """How a file's traces are arranged in space and time."""

    headers: dict[str, Array]  # each field's value in every trace
    geometry: Geometry
    missing: Array  # a mask of the geometry's cells that have no live trace
    live: Array  # the numbers of the traces that hold data, duplicates included
    time: Axis
    shifts: Array  # the position on that axis of each trace's first sample
    notes: tuple[str, ...]


def read(path: Path, source: File, stack: ExitStack) -> Field:
    file = SegyFile(path)
    layout = read_layout(file, source)
    headers, geometry, missing, notes = layout.headers, layout.geometry, layout.missing, list(layout.notes)
    grid = geometry.traces
    if grid.ndim == 1:
        notes.append(
            f"The headers give no grid of inlines and crosslines, so traces are one line.{suggest_bytes(file)}"
        )
    if missing.any():
        notes.append(f"{missing.sum():,} dead or absent traces are missing.")
    # A line number that is no axis of the dataset, such as the one inline that is selected, is kept for each series.
    long_axes = [axis.name for axis in geometry.axes if len(selected_part(axis, source)) > 1]
    coordinates = {}
    for name in _COORDINATES:
        values = headers[name][grid]
        if values[grid >= 0].any() and name not in long_axes:
            values = _scaled(values, headers["xy_scalar"][grid]) if name in ("x", "y") else values
            coordinates[name] = (np.where(grid < 0, np.nan, values) if (grid < 0).any() else values)[..., None]
    units = np.unique(headers["unit"][grid[~missing]])
    return Field(
        _samples(file, grid, layout.shifts, len(layout.time)),
        [*geometry.axes, layout.time],
        time_axis=grid.ndim,
        coordinates=coordinates,
        packing=Packing(mute=True),
        dead=missing[..., None],
        notes=tuple(notes),
        unit=_UNITS.get(units[0], "") if file.revision and len(units) == 1 else "",
        is_line=True,
    )


def read_layout(file: SegyFile, source: File) -> Layout:
    moved = {name: byte for name in _COORDINATES if (byte := getattr(source, f"{name}_byte", None))}
    fields = {name: (byte, "i4") for name, byte in (_COORDINATES | _LONG_FIELDS | moved).items()}
    headers = file.headers(fields | {name: (byte, "i2") for name, byte in _SHORT_FIELDS.items()})
    for name, byte in moved.items():
        if not headers[name].any():
            raise UserError(f"every trace header holds 0 at byte {byte}. Check `{name}_byte`; the first byte is 1.")
    dead = np.isin(headers["code"], _DEAD_CODES)
    traces = _data_traces(headers["code"], source)
    if dead[traces].all():
        raise UserError("every trace is marked as dead, at byte 29 of its header. Mark the live ones with 1.")
    geometry = find_geometry(file, headers, traces, dead)
    grid, notes = geometry.traces, list(geometry.notes)
    missing = (grid < 0) | dead[grid]
    time, shifts = _time_axis(file, headers, grid[~missing], notes)
    if len(traces) < len(dead):
        notes.append(f"{len(dead) - len(traces):,} auxiliary traces, or traces of other components, are left out.")
    return Layout(headers, geometry, missing, traces[~dead[traces]], time, shifts, tuple(notes))


def selected_part(axis: Axis, source: File) -> Axis:
    """Return the part of a space axis that `select` keeps."""
    for name, bounds in getattr(source, "select", {}).items():
        if name.strip().casefold() == axis.name:
            axis = axis.take(axis.locate(bounds.low, bounds.high))
    return axis


def _data_traces(codes: Array, source: File) -> Array:
    """Return the numbers of the traces that are not auxiliary, for one component if the file has several."""
    left_out = np.isin(codes, _AUXILIARY_CODES)
    if len(components := np.intersect1d(codes, _COMPONENT_CODES)) > 1:
        chosen = int(source.choose(map(str, components), "component code"))
        left_out |= np.isin(codes, components) & (codes != chosen)
    return np.arange(len(codes)) if left_out.all() else np.flatnonzero(~left_out)


def _scaled(values: Array, scalars: Array) -> Array:
    """Apply SEG-Y scalars: a positive one multiplies, a negative one divides, and zero does nothing."""
    scaled: Array = values * np.maximum(scalars, 1) / np.maximum(-scalars, 1)
    return scaled


def _time_axis(file: SegyFile, headers: dict[str, Array], live: Array, notes: list[str]) -> tuple[Axis, Array]:
    """Return a time axis that covers all live traces, and the position on it of each trace's first sample."""
    stated = np.setdiff1d(headers["interval"][live] % 2**16, 0)  # The interval is an unsigned number.
    if len(stated) > 1:
        raise UserError(f"its traces have sample intervals of {listed(stated, 4)} µs. Resample them to one interval.")
    interval = file.precise_interval if 1e-9 < file.precise_interval < 1e12 else file.interval or stated.sum()
    if len(stated) and abs(stated[0] - interval) >= 1:
        notes.append(f"The sample interval is the binary header's {interval:g} µs; the traces say {stated[0]} µs.")
    # Old files may hold anything in the scalar's bytes, so only the values that the standard allows are applied.
    scalars = headers["time_scalar"][live]
    delays = _scaled(headers["delay"][live], scalars * np.isin(np.abs(scalars), (10, 100, 1000, 10_000)))
    shifts, count, step = np.zeros(len(file.samples), int), file.samples.shape[1], interval / 1000
    if np.ptp(delays):
        steps = (delays - delays.min()) / (step or np.nan)
        if not (np.abs(steps - np.rint(steps)) < 0.01).all():
            raise UserError(
                f"its traces start at times ({listed(np.unique(delays), 4)} ms, the delay at byte 109) that are not "
                "whole sample intervals apart. Resample them to common times."
            )
        shifts[live] = np.rint(steps)
        notes.append("Traces start at different times (byte 109), and are missing outside their own times.")
    if not interval:
        notes.append("The headers give no sample interval, so times are sample numbers.")
        return Axis("time", range(count)), shifts
    return Axis("time", np.round(delays.min() + step * np.arange(count + shifts.max()), 6), "ms"), shifts


def _samples(file: SegyFile, grid: Array, shifts: Array, time_count: int) -> LazyArray:
    """Return an array of shape (*grid, times) that reads its traces on demand."""
    is_shifted = shifts.any()
    dtype = np.result_type(file.dtype, np.float32) if is_shifted else file.dtype

    def read_part(slices: tuple[slice, ...]) -> Array:
        numbers, times = grid[slices[:-1]].ravel(), slices[-1]
        shape = (len(numbers), times.stop - times.start)
        values = np.full(shape, np.nan, dtype) if is_shifted else np.zeros(shape, dtype)
        present = np.flatnonzero(numbers >= 0)
        present = present[np.argsort(numbers[present], kind="stable")]  # Traces are read in file order.
        for shift in np.unique(shifts[numbers[present]]):
            cells = present[shifts[numbers[present]] == shift]
            stored = file.samples[:, max(times.start - shift, 0) : max(times.stop - shift, 0)]
            target = values[:, max(shift - times.start, 0) :][:, : stored.shape[1]]
            with np.errstate(over="ignore"):  # An IBM float beyond single precision becomes infinite, and so missing.
                for start, stop in spans(len(cells), max(_CACHED_VALUES // shape[1], 1)):
                    target[_as_slice(cells[start:stop])] = file.decode(stored[_as_slice(numbers[cells[start:stop]])])
        return values.reshape(*grid[slices[:-1]].shape, -1)

    return LazyArray((*grid.shape, time_count), dtype, read_part)


def _as_slice(positions: Array) -> Array | slice:
    """Return consecutive positions as a slice, which NumPy reads without a copy."""
    return slice(positions[0], positions[-1] + 1) if (positions[1:] - positions[:-1] == 1).all() else positions
