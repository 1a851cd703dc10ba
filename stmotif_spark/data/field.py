"""What a format's reader returns, and the steps from there to a dataset that all formats share."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stmotif_spark.arrays import IN_MEMORY_BYTES, Array, allocate, spans
from stmotif_spark.data.axis import TIME_NAMES, Axis, find_name, plain_name
from stmotif_spark.data.dataset import Dataset, Packing, check_size
from stmotif_spark.data.source import Source
from stmotif_spark.data.timeline import regular_timeline
from stmotif_spark.errors import UserError, listed

_SLAB = 1 << 24  # values


@dataclass(frozen=True)
class Field:
    """An array that need not have been read yet, with what its file says of it."""

    array: Any  # anything with a shape and dtype that a tuple of slices can index
    axes: list[Axis | None]
    time_axis: int | None = None
    coordinates: dict[str, Array] = field(default_factory=dict)  # each broadcasts against the array
    packing: Packing = field(default_factory=Packing)
    dead: Array | None = None  # broadcasts likewise
    notes: tuple[str, ...] = ()

    @classmethod
    def bare(cls, array: Any) -> "Field":
        if isinstance(array, np.ma.MaskedArray) and array.dtype.kind in "biuf":
            array = np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
        return cls(array, [None] * len(array.shape))


def to_dataset(given: Field, source: Source) -> Dataset:
    shape = given.array.shape
    if given.array.dtype.kind not in "biuf":
        raise UserError(f"its values are of type {given.array.dtype}, not real numbers.")
    if not shape or 0 in shape:
        raise UserError(f"it holds no series: the array's shape is {shape}.")
    time, notes = _time_axis(given, source)
    axes = _named_axes(given, time)
    wanted = _selection(axes, time, source)
    axes = [axis.take(index) for axis, index in zip(axes, wanted, strict=True)]
    space = [i for i, axis in enumerate(axes) if i != time and len(axis) > 1]
    if len(space) > 2:
        raise UserError(
            f"it has {len(space)} axes besides time, and the most is two. "
            f"Use `select` to take one value of one of: {listed(axes[i].name for i in space)}."
        )
    space = space or [i for i in range(len(axes)) if i != time][-1:]
    check_size(tuple(map(len, axes)))
    order = [time, *space, *(i for i in range(len(axes)) if i != time and i not in space)]
    extent = tuple(len(axes[i]) for i in space) or (1,)

    def per_series(values: Array) -> Array:
        at_one_time = [slice(0, 1) if i == time else index for i, index in enumerate(wanted)]
        return _load(np.broadcast_to(values, shape), at_one_time).transpose(order).reshape(-1)

    stored = _load(given.array, wanted).transpose(order).reshape(-1, *extent)
    timeline, rows, time_notes = regular_timeline(axes[time])
    mute = given.packing.mute if source.mute is None else source.mute
    packing = replace(given.packing, missing=source.missing, mute=mute)
    if mute:
        notes += ("Leading and trailing zeros of each series are missing (`mute`).",)
    return Dataset(
        stored if rows is None else _spread(stored, rows, len(timeline)),
        timeline,
        tuple(axes[i] for i in space) or (Axis("series", range(1)),),
        {name: per_series(values) for name, values in given.coordinates.items()},
        packing,
        None if given.dead is None else per_series(given.dead),
        source.name,
        (*given.notes, *notes, *time_notes),
    )


def _time_axis(given: Field, source: Source) -> tuple[int, tuple[str, ...]]:
    names = [axis.name if axis else f"{i}" for i, axis in enumerate(given.axes)]
    if (asked := source.time_axis) is not None:
        if not asked.removeprefix("-").isdecimal():
            return find_name(asked, names, "`time_axis`: there is no axis"), ()
        if not -len(names) <= int(asked) < len(names):
            raise UserError(f"`time_axis` is {asked}, but the array has axes 0 to {len(names) - 1}.")
        return int(asked) % len(names), ()
    if given.time_axis is not None or len(names) == 1:
        return given.time_axis or 0, ()
    named = [i for i, name in enumerate(names) if plain_name(name) in TIME_NAMES]
    if len(found := named or [i for i, axis in enumerate(given.axes) if axis and axis.dated]) == 1:
        return found[0], ()
    if all(given.axes) and not any(name.startswith(("dim_", "phony_dim")) for name in names):
        raise UserError(f"it does not say which axis is time. Set `time_axis` to one of: {listed(names)}.")
    return 0, (f"The file does not name a time axis, so axis 0 ({given.array.shape[0]:,} long) is time (`time_axis`).",)


def _named_axes(given: Field, time: int) -> list[Axis]:
    spare = ["series"] if len(given.axes) == 2 else list("xyzuvw".ljust(len(given.axes), "_"))
    spare.insert(time, "time")
    return [axis or Axis(name, range(n)) for axis, name, n in zip(given.axes, spare, given.array.shape, strict=False)]


def _selection(axes: list[Axis], time: int, source: Source) -> list[Array | slice]:
    wanted: list[Array | slice] = [slice(0, len(axis)) for axis in axes]
    if source.series:
        if len(axes) != 2:
            raise UserError("`series` chooses among the columns of a table or matrix. Use `select` on this array.")
        labels = axes[1 - time].labels().to_pylist()
        chosen = [find_name(name, labels, "`series`: there is no series") for name in source.series]
        wanted[1 - time] = np.array(list(dict.fromkeys(chosen)))
    for name, part in source.select.items():
        names = [axis.name for axis in axes]
        i = time if name.casefold() == "time" else find_name(name, names, "`select`: there is no axis")
        inside = axes[i].take(wanted[i]).locate(part.low, part.high)
        wanted[i] = np.arange(len(axes[i]))[wanted[i]][inside]
    return [
        slice(int(index[0]), int(index[-1]) + 1)
        if not isinstance(index, slice) and (np.diff(index) == 1).all()
        else index
        for index in wanted
    ]


def _load(array: Any, wanted: list[Array | slice]) -> Array:
    """Read the box around what is wanted; a large one in slabs, in the order that the file stores them."""
    box = tuple(i if isinstance(i, slice) else slice(int(i.min()), int(i.max()) + 1) for i in wanted)
    shape = tuple(part.stop - part.start for part in box)
    if isinstance(array, np.ndarray) or math.prod(shape) * array.dtype.itemsize <= IN_MEMORY_BYTES:
        loaded = np.asarray(array[box])
    else:
        loaded = allocate(shape, array.dtype)
        axis = next(i for i, n in enumerate(shape) if n > 1)
        for start, stop in spans(shape[axis], _SLAB * shape[axis] // loaded.size):
            slab = (*box[:axis], slice(box[axis].start + start, box[axis].start + stop), *box[axis + 1 :])
            loaded[(slice(None),) * axis + (slice(start, stop),)] = array[slab]
    for axis, index in enumerate(wanted):
        if not isinstance(index, slice):
            loaded = loaded.take(index - index.min(), axis)
    return loaded


def _spread(stored: Array, rows: Array, times: int) -> Array:
    """Put each row at its place in time."""
    shape = (times, *stored.shape[1:])
    check_size(shape)
    spread = allocate(shape, stored.dtype if times == len(rows) else np.result_type(stored.dtype, np.float32))
    if times > len(rows):
        spread.fill(np.nan)
    spread[rows] = stored
    return spread
