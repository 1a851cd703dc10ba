"""How the numbers in a file become values: markers of missing data, valid ranges, scale and offset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stmotif_spark.arrays import Array


@dataclass(frozen=True)
class Packing:
    """How stored numbers become values. It is applied a few series at a time, so narrow data stays narrow."""

    markers: tuple[float, ...] = ()
    valid: tuple[float, float] | None = None
    scale: float = 1.0
    offset: float = 0.0
    unsigned: bool = False
    missing: tuple[float, ...] = ()  # the user's markers, each of which may be a stored number or a value
    mute: bool = False

    @classmethod
    def from_cf_attributes(cls, attributes: Mapping[Any, Any], stored: np.dtype[Any], *fills: float) -> Self:
        """The packing that a variable's CF attributes describe. `fills` are used if it has no `_FillValue`."""

        def numbers(name: str, *default: float) -> list[float]:
            given = np.ravel(attributes.get(name, []))
            return [float(n) for n in given] if given.size and given.dtype.kind in "iuf" else list(default)

        low, high = numbers("valid_range", *numbers("valid_min", -np.inf), *numbers("valid_max", np.inf))[:2]
        unsigned = str(attributes.get("_Unsigned")).lower() == "true"
        scale, offset = numbers("scale_factor", 1.0)[0] or 1.0, numbers("add_offset", 0.0)[0]
        ranges = [np.asarray(attributes[n]) for n in ("valid_range", "valid_min", "valid_max") if n in attributes]
        if stored.kind in "iu" and any(given.dtype.kind == "f" for given in ranges):
            # A range of floats on stored integers is in unpacked units.
            low, high = sorted(np.rint((np.array([low, high]) - offset) / scale).tolist())
        return cls(
            (*numbers("_FillValue", *fills), *numbers("missing_value")),
            (low, high) if low < high and not unsigned and (low, high) != (-np.inf, np.inf) else None,
            scale,
            offset,
            unsigned,
        )

    def unpack(self, stored: Array) -> Array:
        """Convert (series, times) stored numbers to floats, with NaN where missing. It copies only if it must."""
        floats = stored.astype(np.result_type(stored.dtype.newbyteorder("="), np.float32), copy=False)
        absent = np.isinf(floats)
        for marker in (*self.markers, *self.missing):
            absent |= _equal(floats, marker)
        if self.valid:
            absent |= (floats < self.valid[0]) | (floats > self.valid[1])
        if self.unsigned and stored.dtype.kind == "i":
            floats = floats % 2.0 ** (8 * stored.dtype.itemsize)
        if (self.scale, self.offset) != (1, 0):
            floats = floats.astype(np.float64) * self.scale + self.offset
            for marker in self.missing:
                absent |= np.abs(floats - marker) < 1e-3 * abs(self.scale)
        if self.mute:
            live = (floats != 0) & ~absent & ~np.isnan(floats)
            times = np.arange(live.shape[1], dtype=np.int32)
            first = np.where(live.any(axis=1), live.argmax(axis=1), len(times))
            absent |= (times < first[:, None]) | (times >= len(times) - live[:, ::-1].argmax(axis=1)[:, None])
        return np.where(absent, np.nan, floats) if absent.any() else floats


def _equal(floats: Array, marker: float) -> Array:
    """Where the values equal a marker, which may have been rounded to single precision (-99.99 to -99.989998)."""
    with np.errstate(over="ignore"):
        single = float(np.float32(marker))
        same: Array = floats == floats.dtype.type(marker)
        return same if single == marker else same | (floats.astype(np.float32, copy=False) == single)
