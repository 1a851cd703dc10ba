"""Finds where each trace of a SEG-Y file lies in the dataset that was read from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.formats.segy import read_layout, selected_part
from stmotif_spark.data.formats.segy_file import SegyFile
from stmotif_spark.data.source import Source
from stmotif_spark.data.timeline import with_given_times


@dataclass(frozen=True)
class TracePlaces:
    """The file's time axis covers all its traces, which may start at different times."""

    series: Array  # for each trace, its series, or -1 if it is dead, auxiliary or outside the selection
    shifts: Array  # for each trace, the position of its first sample on the file's time axis
    times: Array  # for each time of the dataset, its position on that axis
    time_count: int  # the length of that axis
    sample_count: int  # the length of a trace


def place_traces(file: SegyFile, source: Source, series: pa.Table, time_labels: pa.ChunkedArray) -> TracePlaces:
    """Match the traces to a dataset's label tables. Raises ValueError if the file lacks any of its places or times."""
    layout = read_layout(file, source)
    axes, grid = layout.geometry.axes, layout.geometry.traces
    times = pc.index_in(time_labels, with_given_times(layout.time, source).labels())
    if times.null_count:
        raise ValueError("its times differ")
    series_of_cell = np.full(grid.shape, -1)
    series_of_cell[tuple(_positions(axis, _series_numbers(axis, series, source)) for axis in axes)] = range(len(series))
    # Traces are placed by their own headers, so an exact duplicate has the series of the trace that was read.
    numbers = layout.headers | {"trace": np.arange(len(file.samples)) + 1}
    cells = tuple(_positions(axis, numbers[axis.name][layout.live]) for axis in axes)
    trace_series, shifts = np.full(len(file.samples), -1), np.zeros(len(file.samples), int)
    trace_series[layout.live], shifts[layout.live] = series_of_cell[cells], layout.shifts[grid[cells]]
    return TracePlaces(trace_series, shifts, times.to_numpy(), len(layout.time), file.samples.shape[1])


def _series_numbers(axis: Axis, series: pa.Table, source: Source) -> Array:
    """Each series' number on one of the file's axes. The table lacks an axis of which only one number was read."""
    if axis.name in series.column_names:
        return np.asarray(series[axis.name])
    if len(part := selected_part(axis, source)) > 1:
        raise ValueError(f"it has several values of {axis.name}, and `select` takes no single one")
    return part.array.repeat(len(series))


def _positions(axis: Axis, numbers: Array) -> Array:
    positions: Array = pd.Index(axis.array).get_indexer(numbers)
    if (positions < 0).any():
        raise ValueError(f"it has no {axis.name} {numbers[positions < 0][0]}")
    return positions
