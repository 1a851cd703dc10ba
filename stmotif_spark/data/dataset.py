"""The one type that every reader gives."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from stmotif_spark.arrays import CHUNK, Array, spans
from stmotif_spark.data.axis import Axis, calendar_of
from stmotif_spark.errors import UserError

MOST_VALUES = 2_000_000_000  # a position in the data is an int32


def check_size(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MOST_VALUES:
        raise UserError(
            f"{' × '.join(f'{n:,}' for n in shape)} values are more than the limit of {MOST_VALUES:,}. "
            "Take a part with `select`, or split the file."
        )


@dataclass(frozen=True)
class Packing:
    """How stored numbers become values. It is applied a few series at a time, so narrow data stays narrow."""

    markers: tuple[float, ...] = ()
    valid: tuple[float, float] | None = None
    scale: float = 1.0
    offset: float = 0.0
    unsigned: bool = False
    missing: float | None = None  # the user's marker: a stored number or a value
    mute: bool = False

    @classmethod
    def described_by(cls, attributes: Mapping[Any, Any], stored: np.dtype[Any], *fills: float) -> Self:
        """From the attributes of the CF conventions."""

        def numbers(name: str, *default: float) -> list[float]:
            given = np.ravel(attributes.get(name, []))
            return [float(n) for n in given] if given.size and given.dtype.kind in "iuf" else list(default)

        low, high = numbers("valid_range", *numbers("valid_min", -np.inf), *numbers("valid_max", np.inf))[:2]
        unsigned = str(attributes.get("_Unsigned")).lower() == "true"
        scale, offset = numbers("scale_factor", 1.0)[0] or 1.0, numbers("add_offset", 0.0)[0]
        ranges = [np.asarray(attributes[n]) for n in ("valid_range", "valid_min", "valid_max") if n in attributes]
        if stored.kind in "iu" and any(given.dtype.kind == "f" for given in ranges):  # of values, not stored numbers
            low, high = sorted(np.rint((np.array([low, high]) - offset) / scale).tolist())
        return cls(
            (*numbers("_FillValue", *fills), *numbers("missing_value")),
            (low, high) if low < high and not unsigned and (low, high) != (-np.inf, np.inf) else None,
            scale,
            offset,
            unsigned,
        )

    def unpack(self, stored: Array) -> Array:
        """(series, times) stored numbers to floats with NaN; the very same array where nothing changes."""
        floats = stored.astype(np.result_type(stored.dtype.newbyteorder("="), np.float32), copy=False)
        absent = np.isinf(floats)
        for marker in self.markers:
            absent |= _equal(floats, marker)
        if self.valid:
            absent |= (floats < self.valid[0]) | (floats > self.valid[1])
        if self.missing is not None:
            absent |= _equal(floats, self.missing)
        if self.unsigned and stored.dtype.kind == "i":
            floats = floats % 2.0 ** (8 * stored.dtype.itemsize)
        if (self.scale, self.offset) != (1, 0):
            floats = floats.astype(np.float64) * self.scale + self.offset
            if self.missing is not None:
                absent |= np.abs(floats - self.missing) < 1e-3 * abs(self.scale)
        if self.mute:
            live = (floats != 0) & ~absent & ~np.isnan(floats)
            times = np.arange(live.shape[1], dtype=np.int32)
            first = np.where(live.any(axis=1), live.argmax(axis=1), len(times))
            absent |= (times < first[:, None]) | (times >= len(times) - live[:, ::-1].argmax(axis=1)[:, None])
        return np.where(absent, np.nan, floats) if absent.any() else floats


def _equal(floats: Array, marker: float) -> Array:
    """A marker often went through single precision: -99.99 is then -99.989998 or -99.98999786."""
    with np.errstate(over="ignore"):
        single = float(np.float32(marker))
        same: Array = floats == floats.dtype.type(marker)
        return same if single == marker else same | (floats.astype(np.float32, copy=False) == single)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Time series laid out along one or two space axes. Series (x, y) has the number `x * ny + y`."""

    stored: Array  # (times, *space), in the file's own type and layout, perhaps mapped from disk
    time: Axis
    space: tuple[Axis, ...]
    coordinates: Mapping[str, Array] = field(default_factory=dict)  # further values for each series
    packing: Packing = Packing()
    dead: Array | None = None  # series that the file marks as holding nothing
    name: str = "data"
    notes: tuple[str, ...] = ()  # how the file was understood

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
    def calendar(self) -> Array | None:
        return calendar_of(self.time.labels()) if self.time.dated else None

    def rows(self, start: int, stop: int) -> Array:
        """(series, times) floats, NaN where missing."""
        across = math.prod(self.shape[2:])
        slab = np.moveaxis(self.stored, 0, -1)[start // across : -(-stop // across)].reshape(-1, self.shape[0])
        rows = self.packing.unpack(slab[start % across :][: stop - start])
        if self.dead is not None and self.dead[start:stop].any():
            rows = np.where(self.dead[start:stop, None], np.nan, rows)
        return rows

    def chunks(self) -> Iterator[Array]:
        for start, stop in spans(self.series_count, CHUNK // self.shape[0]):
            yield self.rows(start, stop)

    def sample(self) -> Array:
        """All series at evenly spread times: about half a million values."""
        return replace(self, stored=self.stored[:: 1 + self.stored.size // 500_000]).rows(0, self.series_count)

    def series_table(self) -> Any:
        """An Arrow table of each series' number, label and coordinates."""
        import pyarrow as pa
        import pyarrow.compute as pc

        places = np.unravel_index(np.arange(self.series_count), self.shape[1:])
        labels = [axis.labels().take(at) for axis, at in zip(self.space, places, strict=True)]
        columns = {
            "series": np.arange(self.series_count, dtype=np.int32),
            "label": pc.binary_join_element_wise(*labels, ", "),
        }
        named = [(a.name, a.array[at]) for a, at in zip(self.space, places, strict=True) if a.name != "series"]
        for name, values in (*named, *self.coordinates.items()):
            kind = {"i": np.int64, "u": np.int64, "f": np.float64}.get(values.dtype.kind)
            # Spark and DuckDB ignore case in column names.
            column = f"{name}_" if name.casefold() in map(str.casefold, columns) else name
            columns[column] = values.astype(kind) if kind else Axis(name, values).labels()
        return pa.table(columns)

    def times_table(self) -> Any:
        import pyarrow as pa

        return pa.table({"time": np.arange(self.shape[0], dtype=np.int32), "label": self.time.labels()})

    def outline(self) -> dict[str, Any]:
        """What results keep of the data, besides its values and labels."""
        axes = [{"name": a.name, "unit": a.unit, "dated": a.dated} for a in (self.time, *self.space)]
        return {"data": repr(self), "shape": list(self.shape), "axes": axes, "notes": list(self.notes)}

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the values and labels as read, whatever the format or number type that held them."""
        digest = hashlib.sha256(repr(self.shape).encode())
        for rows in self.chunks():
            for start, stop in spans(rows.shape[1], CHUNK):
                part = np.add(rows[:, start:stop], 0.0, dtype=np.float64, order="C")  # -0.0 becomes 0.0
                part[np.isnan(part)] = np.nan
                digest.update(part.data)
        for axis in (self.time, *self.space):
            digest.update(axis.labels().buffers()[2] or b"")
        return digest.hexdigest()

    def __repr__(self) -> str:
        sizes = [f"{self.shape[0]:,} times"] + [f"{len(axis):,} {axis.name}" for axis in self.space]
        return f"{self.name}: {' × '.join(sizes)}"
