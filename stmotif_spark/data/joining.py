"""Joins the fields of several files along time. Values stay in their files until a selection is read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.field import Field, axes_with_defaults, find_time_dim
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import Source
from stmotif_spark.errors import UserError, listed


class _Part:
    """One file's field."""

    def __init__(self, name: str, field: Field, source: Source) -> None:
        self.name, self.field = name, field
        self.time_dim, self.notes = find_time_dim(field, source)
        self.axes = axes_with_defaults(field, self.time_dim)
        self.time = self.axes[self.time_dim]
        self.has_times = self.time.dated or (
            not isinstance(self.time.values, range) and self.time.array.dtype.kind in "iuf"
        )


class _JoinedArray:
    """If the files are packed differently, as yearly downloads often are, each one's numbers are unpacked here."""

    def __init__(self, parts: Sequence[_Part], missing: tuple[float, ...]) -> None:
        first = parts[0]
        self._parts, self._time_dim, self._missing = parts, first.time_dim, missing
        self._offsets = offsets_of(np.array([len(part.time) for part in parts])).tolist()
        self.shape = tuple(self._offsets[-1] if dim == first.time_dim else len(a) for dim, a in enumerate(first.axes))
        storage = {(repr(part.field.packing), np.dtype(part.field.array.dtype)) for part in parts}
        self.is_unpacked = len(storage) > 1
        self.dtype: np.dtype[Any] = np.dtype(np.float64) if self.is_unpacked else first.field.array.dtype

    def __getitem__(self, box: tuple[slice, ...]) -> Array:
        pieces, times = [], box[self._time_dim]
        for part, (start, stop) in zip(self._parts, pairwise(self._offsets), strict=True):
            if start < times.stop and times.start < stop:
                inside = slice(max(times.start, start) - start, min(times.stop, stop) - start)
                piece = np.asarray(part.field.array[(*box[: self._time_dim], inside, *box[self._time_dim + 1 :])])
                packing = replace(part.field.packing, missing=self._missing, mute=False)
                pieces.append(packing.unpack(piece.reshape(1, -1)).reshape(piece.shape) if self.is_unpacked else piece)
        return np.concatenate(pieces, self._time_dim, dtype=self.dtype)


def join_along_time(fields: Sequence[tuple[str, Field]], source: Source) -> Field:
    """`fields` have their files' names. Files with times are put in time order, and others stay in the order given."""
    parts = [_Part(name, field, source) for name, field in fields]
    for part in parts[1:]:
        _check_alike(parts[0], part)
    if parts[0].has_times:
        parts.sort(key=lambda part: part.time.array.min())
    first = parts[0]  # the earliest, so that the order of the series does not depend on how the files are listed
    for part in parts[1:]:
        _match_places(first, part)
    if first.has_times:
        for earlier, later in pairwise(parts):
            if later.time.array.min() <= earlier.time.array.max():
                start = later.time.take(np.array([later.time.array.argmin()])).labels()[0]
                raise UserError(
                    f"{earlier.name} and {later.name} overlap in time, from {start}. Leave out or trim one."
                )
    array = _JoinedArray(parts, source.missing_numbers)
    is_positions = isinstance(first.time.values, range)
    times = range(array.shape[first.time_dim]) if is_positions else np.concatenate([part.time.array for part in parts])
    time = replace(first.time, values=times)
    if time.utc_offsets is not None:
        time = replace(time, utc_offsets=np.concatenate([np.asarray(part.time.utc_offsets) for part in parts]))
    order = "in time order" if first.has_times else "in this order"
    return replace(
        first.field,
        array=array,
        axes=[time if dim == first.time_dim else axis for dim, axis in enumerate(first.axes)],
        time_axis=first.time_dim,
        packing=Packing(mute=first.field.packing.mute) if array.is_unpacked else first.field.packing,
        notes=(
            f"{len(parts):,} files are joined {order}: {listed((part.name for part in parts), 4)}.",
            *dict.fromkeys(note for part in parts for note in (*part.field.notes, *part.notes)),
        ),
    )


def _refusal(first: _Part, part: _Part, difference: str) -> UserError:
    return UserError(
        f"{first.name} and {part.name} cannot be joined: {difference}. Give files of one variable on one grid."
    )


def _check_alike(first: _Part, part: _Part) -> None:
    refusal = partial(_refusal, first, part)
    if (len(part.axes), part.time_dim) != (len(first.axes), first.time_dim):
        raise refusal(f"their axes are {listed(a.name for a in first.axes)} and {listed(a.name for a in part.axes)}")
    if _kind_of_times(part.time) != _kind_of_times(first.time):
        raise refusal(f"their times are {_kind_of_times(first.time)} and {_kind_of_times(part.time)}")
    if first.field.unit and part.field.unit and part.field.unit != first.field.unit:
        raise refusal(f"their values are in {first.field.unit} and in {part.field.unit}")
    if first.field.variable and part.field.variable and part.field.variable != first.field.variable:
        raise refusal(f"they hold {first.field.variable} and {part.field.variable}")


def _match_places(first: _Part, part: _Part) -> None:
    """Raise `UserError` unless the part is of the same places. A table's columns are put in the first one's order."""
    refusal = partial(_refusal, first, part)
    for dim, (expected, axis) in enumerate(zip(first.axes, part.axes, strict=True)):
        if dim == first.time_dim or _same_places(expected, axis):
            continue
        labels, expected_labels = axis.labels().to_pylist(), expected.labels().to_pylist()
        if not isinstance(part.field.array, np.ndarray) or sorted(labels) != sorted(expected_labels):
            odd = sorted(set(labels) ^ set(expected_labels))
            detail = f"only one has {listed(odd, 4)}" if odd else "its order differs"
            raise refusal(f"'{expected.name}' has {len(expected):,} and {len(axis):,} values, and {detail}")
        index = {label: i for i, label in enumerate(labels)}
        reordered = part.field.array.take([index[label] for label in expected_labels], dim)
        part.field = replace(part.field, array=reordered, coordinates={})
    for name in first.field.coordinates.keys() & part.field.coordinates.keys():
        if not _same_values(first.field.coordinates[name], part.field.coordinates[name]):
            raise refusal(f"their coordinate '{name}' differs")


def _kind_of_times(time: Axis) -> str:
    if time.dated:
        calendar = getattr(time.array[0], "calendar", "standard")
        return f"dates of the {calendar} calendar" if time.utc_offsets is None else "dates with a time zone"
    if isinstance(time.values, range):
        return "not given"
    return f"numbers in {time.unit or 'no unit'}" if time.array.dtype.kind in "iuf" else "names"


def _same_places(one: Axis, other: Axis) -> bool:
    return len(one) == len(other) and _same_values(one.array, other.array)


def _same_values(one: Array, other: Array) -> bool:
    """One file may hold in single precision what another holds in double."""
    if one.shape != other.shape or one.dtype.kind not in "iuf" or other.dtype.kind not in "iuf":
        return np.array_equal(one, other)
    return np.array_equal(one, other, equal_nan=True) or (
        np.float32 in (one.dtype, other.dtype) and np.array_equal(one.astype("f4"), other.astype("f4"), equal_nan=True)
    )
