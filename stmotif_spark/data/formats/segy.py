"""Reads SEG-Y seismic lines and cubes with segyio."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.field import Field
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import File
from stmotif_spark.errors import optional

if TYPE_CHECKING:
    from segyio import SegyFile

# The sample format code is a 16-bit number below 256, so the position of its zero byte shows the byte order.
_FORMAT_CODE_OFFSET = 3224
_DEAD_TRACE_CODES = (2, 3)  # These are the trace identification codes for "dead" and "dummy".
_MAX_GRID_CELLS_PER_TRACE = 20  # Traces on a sparser grid are a crooked line, not a cube.


class _TraceGrid:
    """An array of shape (*grid, samples) that reads its traces on demand.

    `trace_numbers` holds the number of the trace in each grid cell, or -1 where there is none.
    """

    def __init__(self, file: SegyFile, trace_numbers: Array) -> None:
        self.file, self.trace_numbers = file, trace_numbers
        self.shape, self.dtype = (*trace_numbers.shape, len(file.samples)), file.dtype

    def __getitem__(self, slices: tuple[slice, ...]) -> Array:
        grid, samples = self.trace_numbers[slices[:-1]], slices[-1]
        # Traces are read in file order, in runs of consecutive numbers. Empty cells sort first and are dropped.
        cells = np.argsort(grid, axis=None, kind="stable")[np.count_nonzero(grid < 0) :]
        numbers = grid.ravel()[cells]
        run_bounds = [0, *(np.flatnonzero(np.diff(numbers) != 1) + 1), len(numbers)]
        is_one_ordered_run = len(run_bounds) == 2 and np.array_equal(cells, np.arange(grid.size))
        if is_one_ordered_run and samples == slice(0, self.shape[-1]):
            traces = self.file.trace.raw[int(numbers[0]) : int(numbers[-1]) + 1]
        else:
            traces = np.zeros((grid.size, samples.stop - samples.start), self.dtype)
            for start, stop in pairwise(sorted({*run_bounds, *range(0, len(numbers), 4096)})):
                run = self.file.trace.raw[int(numbers[start]) : int(numbers[stop - 1]) + 1]
                traces[cells[start:stop]] = run[:, samples]
        return np.reshape(traces, (*grid.shape, -1))


def read(path: Path, source: File, stack: ExitStack) -> Field:
    segyio = optional("segyio", "segy")
    with path.open("rb") as raw:
        raw.seek(_FORMAT_CODE_OFFSET)
        endian = "big" if raw.read(1) == b"\0" else "little"
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # segyio only warns about an unknown sample format.
        file = stack.enter_context(segyio.open(path, ignore_geometry=True, endian=endian))
    file.mmap()

    def read_header(name: str) -> Array:
        return np.asarray(file.attributes(getattr(segyio.TraceField, name))[:])

    grid_headers = {"inline": read_header("INLINE_3D"), "crossline": read_header("CROSSLINE_3D")}
    axes, trace_numbers = _geometry(grid_headers, read_header)
    notes: tuple[str, ...] = (
        () if len(axes) > 1 else ("The headers give no grid of inlines and crosslines, so traces are one line.",)
    )
    dead = (trace_numbers < 0) | np.isin(read_header("TraceIdentificationCode"), _DEAD_TRACE_CODES)[trace_numbers]
    if dead.any():
        notes = (*notes, f"{dead.sum():,} dead or absent traces are missing.")
    time = Axis("time", np.round(np.asarray(file.samples, float), 6), "ms")
    return Field(
        _TraceGrid(file, trace_numbers),
        [*axes, time],
        time_axis=len(axes),
        packing=Packing(mute=True),
        dead=dead[..., None],
        notes=notes,
    )


def _geometry(grid_headers: dict[str, Array], read_header: Callable[[str], Array]) -> tuple[list[Axis], Array]:
    """Return the space axes, and the trace number in each cell of their grid (-1 where there is none).

    The grid is inline by crossline, with offset as a third axis if that is needed to give each trace a separate cell.
    If neither grid fits, the traces form one line.
    """
    trace_count = len(grid_headers["inline"])
    if grid_headers["inline"].any() or grid_headers["crossline"].any():
        for extra_headers in ((), ("offset",)):
            grid_headers |= {name: read_header(name) for name in extra_headers}
            lines = {name: _line_numbers(values) for name, values in grid_headers.items()}
            shape = tuple(len(line) for line in lines.values())
            if trace_count <= np.prod(shape, dtype=float) <= _MAX_GRID_CELLS_PER_TRACE * trace_count:
                trace_numbers = np.full(shape, -1)
                cells = tuple(np.searchsorted(lines[name], values) for name, values in grid_headers.items())
                trace_numbers[cells] = np.arange(trace_count)
                if np.count_nonzero(trace_numbers >= 0) == trace_count:
                    return [Axis(name, line) for name, line in lines.items()], trace_numbers
    cdp = read_header("CDP")
    cdp_is_unique = len(np.unique(cdp)) == trace_count
    axis = Axis("cdp", cdp) if cdp_is_unique else Axis("trace", np.arange(1, trace_count + 1))
    return [axis], np.arange(trace_count)


def _line_numbers(values: Array) -> Array:
    """Return the sorted line numbers with skipped ones restored, so that lines across a gap are not neighbours."""
    used = np.unique(values).astype(np.int64)
    step = max(int(np.gcd.reduce(np.diff(used))), 1)
    return np.arange(used[0], used[-1] + 1, step) if (used[-1] - used[0]) // step < 2 * len(used) else used
