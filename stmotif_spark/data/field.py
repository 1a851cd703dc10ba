"""`Field`, the array type that readers return, and its conversion to a `Dataset`, which all formats share."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from stmotif_spark.arrays import IN_MEMORY_BYTES, Array, allocate, spans
from stmotif_spark.data.axis import TIME_NAMES, Axis, find_name, normalize_name
from stmotif_spark.data.dataset import Dataset, check_size
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import Source
from stmotif_spark.data.timeline import regular_timeline, with_given_times
from stmotif_spark.errors import UserError, listed

_SLAB_SIZE = 1 << 24  # A large array is read about this many values at a time.


class SliceableArray(Protocol):
    """An array, in memory or still in its file, that can be indexed with a tuple of slices."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, slices: tuple[slice, ...], /) -> ArrayLike: ...


@dataclass(frozen=True)
class Field:
    """An array whose values may not have been read yet, with the metadata from its file.

    `dead` is a mask of the series that the file marks as empty. It and each of `coordinates` broadcast against `array`.
    """

    array: SliceableArray
    axes: list[Axis | None]
    time_axis: int | None = None
    coordinates: dict[str, Array] = field(default_factory=dict)
    packing: Packing = field(default_factory=Packing)
    dead: Array | None = None
    notes: tuple[str, ...] = ()
    unit: str = ""  # of the values
    is_line: bool = False  # the series lie along a line in file order, so coordinates must not reorder them
    variable: str = ""  # its name in the file, if it has one

    @classmethod
    def from_array(cls, array: SliceableArray) -> "Field":
        """Wrap an array that has no metadata. Masked values become NaN."""
        if isinstance(array, np.ma.MaskedArray) and array.dtype.kind in "biuf":
            array = np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
        return cls(array, [None] * len(array.shape))


def to_dataset(raw: Field, source: Source) -> Dataset:
    """Read the part of a field that `source` selects, with time as the first axis, sorted and with gaps filled."""
    shape = raw.array.shape
    if raw.array.dtype.kind not in "biuf":
        raise UserError(f"its values are of type {raw.array.dtype}, not real numbers.")
    if not shape or 0 in shape:
        raise UserError(f"it holds no series: the array's shape is {shape}.")
    time_dim, notes = find_time_dim(raw, source)
    axes = axes_with_defaults(raw, time_dim)
    axes[time_dim] = with_given_times(axes[time_dim], source)
    selection = _selection(axes, time_dim, source)
    axes = [axis.take(index) for axis, index in zip(axes, selection, strict=True)]
    other_dims = [dim for dim in range(len(axes)) if dim != time_dim]
    space_dims = [dim for dim in other_dims if len(axes[dim]) > 1]
    if len(space_dims) > 2:
        raise UserError(
            f"it has {len(space_dims)} axes besides time, and the most is two. "
            f"Use `select` to take one value of one of: {listed(axes[dim].name for dim in space_dims)}."
        )
    space_dims = space_dims or other_dims[-1:]
    check_size(tuple(map(len, axes)))
    dim_order = [time_dim, *space_dims, *(dim for dim in other_dims if dim not in space_dims)]
    space_shape = tuple(len(axes[dim]) for dim in space_dims) or (1,)

    def per_series(values: Array) -> Array:
        at_first_time = [slice(0, 1) if dim == time_dim else index for dim, index in enumerate(selection)]
        return _load(np.broadcast_to(values, shape), at_first_time).transpose(dim_order).reshape(-1)

    stored = _load(raw.array, selection).transpose(dim_order).reshape(-1, *space_shape)
    timeline, row_positions, time_notes = regular_timeline(axes[time_dim])
    mute = raw.packing.mute if source.mute is None else source.mute
    packing = replace(raw.packing, missing=source.missing_numbers, mute=mute)
    if mute:
        notes += ("Leading and trailing zeros of each series are missing (`mute`).",)
    return Dataset(
        stored if row_positions is None else _place_on_timeline(stored, row_positions, len(timeline)),
        timeline,
        tuple(axes[dim] for dim in space_dims) or (Axis("series", range(1)),),
        {name: per_series(values) for name, values in raw.coordinates.items()},
        packing,
        None if raw.dead is None else per_series(raw.dead),
        source.name,
        (*raw.notes, *notes, *time_notes),
        raw.unit,
        absent_times=len(timeline) - len(axes[time_dim]),
    )


def find_time_dim(raw: Field, source: Source) -> tuple[int, tuple[str, ...]]:
    """Return the index of the time axis, and a note for the user if it had to be assumed."""
    names = [axis.name if axis else f"{dim}" for dim, axis in enumerate(raw.axes)]
    if (requested := source.time_axis) is not None:
        if not requested.removeprefix("-").isdecimal():
            return find_name(requested, names, "`time_axis`: there is no axis"), ()
        if not -len(names) <= int(requested) < len(names):
            raise UserError(f"`time_axis` is {requested}, but the array has axes 0 to {len(names) - 1}.")
        return int(requested) % len(names), ()
    if raw.time_axis is not None or len(names) == 1:
        return raw.time_axis or 0, ()
    named_as_time = [dim for dim, name in enumerate(names) if normalize_name(name) in TIME_NAMES]
    candidates = named_as_time or [dim for dim, axis in enumerate(raw.axes) if axis and axis.dated]
    if len(candidates) == 1:
        return candidates[0], ()
    if all(raw.axes) and not any(name.startswith(("dim_", "phony_dim")) for name in names):
        raise UserError(f"it does not say which axis is time. Set `time_axis` to one of: {listed(names)}.")
    return 0, (f"The file does not name a time axis, so axis 0 ({raw.array.shape[0]:,} long) is time (`time_axis`).",)


def axes_with_defaults(raw: Field, time_dim: int) -> list[Axis]:
    """Return every axis. One that the file does not describe gets a default name, and positions as its labels."""
    default_names = ["series"] if len(raw.axes) == 2 else list("xyzuvw".ljust(len(raw.axes), "_"))
    default_names.insert(time_dim, "time")
    return [
        axis or Axis(name, range(length))
        for axis, name, length in zip(raw.axes, default_names, raw.array.shape, strict=False)
    ]


def _selection(axes: list[Axis], time_dim: int, source: Source) -> list[Array | slice]:
    """Return the positions that `series` and `select` keep on each axis, as a slice where they are consecutive."""
    selection: list[Array | slice] = [slice(0, len(axis)) for axis in axes]
    if source.series:
        if len(axes) != 2:
            raise UserError("`series` chooses among the columns of a table or matrix. Use `select` on this array.")
        series_dim = 1 - time_dim
        labels = axes[series_dim].labels().to_pylist()
        positions = [find_name(name, labels, "`series`: there is no series") for name in source.series]
        selection[series_dim] = np.array(list(dict.fromkeys(positions)))
    for name, bounds in source.select.items():
        names = [axis.name for axis in axes]
        dim = time_dim if name.casefold() == "time" else find_name(name, names, "`select`: there is no axis")
        within_bounds = axes[dim].take(selection[dim]).locate(bounds.low, bounds.high)
        selection[dim] = np.arange(len(axes[dim]))[selection[dim]][within_bounds]
    for dim, index in enumerate(selection):
        if not isinstance(index, slice) and (np.diff(index) == 1).all():
            selection[dim] = slice(int(index[0]), int(index[-1]) + 1)
    return selection


def _load(array: SliceableArray, selection: list[Array | slice]) -> Array:
    """Read the bounding box of the selection, then take the selected positions from it.

    A large box is read in slabs, in the order in which the file stores them.
    """
    box = tuple(
        index if isinstance(index, slice) else slice(int(index.min()), int(index.max()) + 1) for index in selection
    )
    shape = tuple(side.stop - side.start for side in box)
    if isinstance(array, np.ndarray) or math.prod(shape) * array.dtype.itemsize <= IN_MEMORY_BYTES:
        loaded = np.asarray(array[box])
    else:
        loaded = allocate(shape, array.dtype)
        slab_dim = next(dim for dim, length in enumerate(shape) if length > 1)
        offset = box[slab_dim].start
        for start, stop in spans(shape[slab_dim], _SLAB_SIZE * shape[slab_dim] // loaded.size):
            slab = (*box[:slab_dim], slice(offset + start, offset + stop), *box[slab_dim + 1 :])
            loaded[(slice(None),) * slab_dim + (slice(start, stop),)] = array[slab]
    for dim, index in enumerate(selection):
        if not isinstance(index, slice):
            loaded = loaded.take(index - index.min(), dim)
    return loaded


def _place_on_timeline(stored: Array, row_positions: Array, time_count: int) -> Array:
    """Return a copy with each row at its position on the time axis, and NaN at the times that have no row."""
    shape = (time_count, *stored.shape[1:])
    check_size(shape)
    dtype = stored.dtype if time_count == len(row_positions) else np.result_type(stored.dtype, np.float32)
    placed = allocate(shape, dtype)
    if time_count > len(row_positions):
        placed.fill(np.nan)
    placed[row_positions] = stored
    return placed
