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
    # An integer stored with the wrong signedness is off by this much if its top bit is set: 256 for an unsigned byte.
    sign_correction: float = 0.0
    missing: tuple[float, ...] = ()  # the user's markers, each of which may be a stored number or a value
    mute: bool = False

    @classmethod
    def from_cf_attributes(
        cls, attributes: Mapping[Any, Any], stored: np.dtype[Any], default_fill: float | None = None
    ) -> Self:
        """The packing that a variable's CF attributes describe. `default_fill` is used if it has no `_FillValue`."""

        def numbers(name: str, *default: float) -> list[float]:
            given = np.ravel(attributes.get(name, []))
            return [float(n) for n in given] if given.size and given.dtype.kind in "iuf" else list(default)

        low, high = numbers("valid_range", *numbers("valid_min", -np.inf), *numbers("valid_max", np.inf))[:2]
        scale, offset = numbers("scale_factor", 1.0)[0] or 1.0, numbers("add_offset", 0.0)[0]
        ranges = [np.asarray(attributes[n]) for n in ("valid_range", "valid_min", "valid_max") if n in attributes]
        # A range of floats on stored integers is in unpacked units.
        is_unpacked_range = stored.kind in "iu" and any(given.dtype.kind == "f" for given in ranges)
        is_unpacked_range &= (scale, offset) != (1, 0)
        # Classic NetCDF has no unsigned types. It marks them with `_Unsigned`, or with a range that needs the top bit.
        modulus, flag = 2.0 ** (8 * stored.itemsize), str(attributes.get("_Unsigned")).lower()
        needs_top_bit = modulus / 2 <= high < modulus and not -np.inf < low < 0 and not is_unpacked_range
        is_unsigned = "true" in flag or (needs_top_bit and "false" not in flag)
        correction = {"i": modulus * is_unsigned, "u": -modulus * ("false" in flag)}.get(stored.kind, 0.0)
        if is_unpacked_range:
            low, high = sorted(np.rint((np.array([low, high]) - offset) / scale).tolist())
        else:
            low, high = _correct_sign(np.array([low, high]), correction).tolist()
        markers = [*numbers("_FillValue", *([default_fill] if default_fill else [])), *numbers("missing_value")]
        return cls(
            tuple(_correct_sign(np.array(markers), correction).tolist()),
            (low, high) if low < high and (low, high) != (-np.inf, np.inf) else None,
            scale,
            offset,
            correction,
        )

    def unpack(self, stored: Array) -> Array:
        """Convert (series, times) stored numbers to floats, with NaN where missing. It copies only if it must."""
        floats = stored.astype(np.result_type(stored.dtype.newbyteorder("="), np.float32), copy=False)
        floats = _correct_sign(floats, self.sign_correction)
        absent = np.isinf(floats)
        for marker in (*self.markers, *_correct_sign(np.array(self.missing), self.sign_correction).tolist()):
            absent |= _equal(floats, marker)
        if self.valid:
            absent |= (floats < self.valid[0]) | (floats > self.valid[1])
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


def _correct_sign(floats: Array, correction: float) -> Array:
    """Add the correction to the numbers whose top bit is set. Numbers that are already corrected do not change."""
    if not correction:
        return floats
    has_top_bit = (floats < 0) & (floats >= -correction / 2) if correction > 0 else floats >= -correction / 2
    return np.where(has_top_bit, floats + correction, floats)


def _equal(floats: Array, marker: float) -> Array:
    """Where the values equal a marker, which may have been rounded to single precision (-99.99 to -99.989998)."""
    with np.errstate(over="ignore"):
        single = float(np.float32(marker))
        same: Array = floats == floats.dtype.type(marker)
        return same if single == marker else same | (floats.astype(np.float32, copy=False) == single)
