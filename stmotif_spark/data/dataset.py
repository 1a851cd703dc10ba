"""One field: time series laid out in space. Every reader gives this type."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, BinaryIO, Self

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import CHUNK, Array, spans
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.calendar import Calendar
from stmotif_spark.data.copy import FieldCopy, write_copy
from stmotif_spark.data.fingerprint import field_fingerprint, hash_values
from stmotif_spark.data.inputs import Input
from stmotif_spark.data.markers import reject_undeclared_marker
from stmotif_spark.data.neighbours import Neighbours, grid_neighbours
from stmotif_spark.data.packing import Packing
from stmotif_spark.errors import UserError

MAX_VALUES = 2_000_000_000  # a position in the data is an int32


def check_size(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_VALUES:
        raise UserError(
            f"{' × '.join(f'{n:,}' for n in shape)} values are more than the limit of {MAX_VALUES:,}. "
            "Take a part with `select`, or split the file."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Input):
    """Time series laid out along one or two space axes. Series (x, y) has the number `x * ny + y`."""

    stored: Array  # (times, *space), in the file's own type and layout, perhaps mapped from disk
    time: Axis
    space: tuple[Axis, ...]
    coordinates: Mapping[str, Array] = field(default_factory=dict)  # further values for each series
    packing: Packing = field(default_factory=Packing)
    dead: Array | None = None  # series that the file marks as holding nothing
    name: str = "data"
    notes: tuple[str, ...] = ()  # how the file was understood
    unit: str = ""  # of the values
    links: Neighbours | None = None  # for stations or a network; the series of a line or grid need none
    absent_times: int = 0  # the times that the file lacks, which are missing values here

    @property
    def shape(self) -> tuple[int, ...]:
        """(times, series) or (times, x, y)."""
        return tuple(self.stored.shape)

    @property
    def series_count(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def values(self) -> Array:
        """All values as one float array of `shape`, with NaN where missing."""
        return self.rows(0, self.series_count).T.reshape(self.shape)

    @cached_property
    def calendar(self) -> Calendar | None:
        return Calendar(self.time.labels()) if self.time.dated else None

    @cached_property
    def neighbours(self) -> Neighbours:
        """Which series are neighbours. `neighbours.of(series)` gives those of one."""
        return self.links or grid_neighbours(self.space)

    @property
    def size_in_words(self) -> str:
        return " × ".join([f"{self.shape[0]:,} times", *(f"{len(axis):,} {axis.name}" for axis in self.space)])

    def take(self, times: Array, *space: Array) -> Self:
        """The part at these indices of each axis."""
        stored = self.stored
        for dim, index in enumerate((times, *space)):
            is_consecutive = (np.diff(index) == 1).all()
            stored = stored[(slice(None),) * dim + (slice(index[0], index[-1] + 1) if is_consecutive else index,)]
        series = np.ravel_multi_index(np.ix_(*space), self.shape[1:]).ravel()
        return replace(
            self,
            stored=stored,
            time=self.time if len(times) == len(self.time) else self.time.take(times),
            space=tuple(axis.take(index) for axis, index in zip(self.space, space, strict=True)),
            coordinates={name: values[series] for name, values in self.coordinates.items()},
            dead=None if self.dead is None else self.dead[series],
            links=self.links and self.links.among(series),
        )

    def take_series(self, series: Array) -> Self:
        """These series of a line, in this order."""
        return self.take(np.arange(self.shape[0]), series)

    def rows(self, start: int, stop: int) -> Array:
        """(series, times) floats, NaN where missing."""
        across = math.prod(self.shape[2:])
        slab = np.moveaxis(self.stored, 0, -1)[start // across : -(-stop // across)].reshape(-1, self.shape[0])
        rows = self.packing.unpack(slab[start % across :][: stop - start])
        if rows.itemsize > 8:  # kernels cannot be compiled for long doubles
            rows = rows.astype(np.float64)
        if self.dead is not None and self.dead[start:stop].any():
            rows = np.where(self.dead[start:stop, None], np.nan, rows)
        return rows

    def chunks(self) -> Iterator[Array]:
        """All series in order, as (series, times) arrays of about a million values."""
        for start, stop in spans(self.series_count, CHUNK // self.shape[0]):
            yield self.rows(start, stop)

    def sample(self) -> Array:
        """All series at evenly spaced times, with about half a million values in all."""
        return replace(self, stored=self.stored[:: 1 + self.stored.size // 500_000]).rows(0, self.series_count)

    def label_table(self, name: str) -> pa.Table:
        return {"series": self.series_table, "times": self.times_table}[name]()

    def times_table(self) -> pa.Table:
        return pa.table({"time": np.arange(self.shape[0], dtype=np.int32), "label": self.time.labels()})

    def outline(self) -> dict[str, Any]:
        axes = [{"name": axis.name, "unit": axis.unit, "dated": axis.dated} for axis in (self.time, *self.space)]
        return super().outline() | {
            "shape": list(self.shape),
            "axes": axes,
            "unit": self.unit,
            "scattered": self.links is not None,
        }

    @cached_property
    def fingerprint(self) -> Mapping[str, str]:
        axis_names = (axis.name for axis in self.space)
        return field_fingerprint(hash_values(self), self.shape, self.time.labels(), self.series_table(), axis_names)

    def check_usable(self) -> None:
        if not self.packing.missing:
            reject_undeclared_marker(self.name, self.sample())

    def copy_size(self) -> int:
        return math.prod(self.shape) * self.rows(0, 1).itemsize

    def write_copy(self, stream: BinaryIO) -> None:
        write_copy(stream, (self.series_count, self.shape[0]), self.rows(0, 1).dtype, self.chunks())

    def is_complete_copy(self, file: pa.NativeFile) -> bool:
        try:
            FieldCopy(file, self.shape)
        except ValueError:
            return False
        return True

    def series_table(self) -> pa.Table:
        """Each series' number, label, place on each named axis, and further coordinates."""
        import pyarrow.compute as pc

        indices = np.unravel_index(np.arange(self.series_count), self.shape[1:])
        labels = [axis.labels().take(index) for axis, index in zip(self.space, indices, strict=True)]
        columns = {
            "series": np.arange(self.series_count, dtype=np.int32),
            "label": pc.binary_join_element_wise(*labels, ", "),
        }
        named = [(a.name, a.array[index]) for a, index in zip(self.space, indices, strict=True) if a.name != "series"]
        for name, values in (*named, *self.coordinates.items()):
            number_type = {"i": np.int64, "u": np.int64, "f": np.float64}.get(values.dtype.kind)
            # Spark and DuckDB ignore case in column names.
            column = f"{name}_" if name.casefold() in map(str.casefold, columns) else name
            columns[column] = values.astype(number_type) if number_type else Axis(name, values).labels()
        return pa.table(columns)

    def __repr__(self) -> str:
        return f"{self.name}: {self.size_in_words}"
