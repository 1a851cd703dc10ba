"""A named axis with its labels, and the lookup of positions by label."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError, listed, suggest

if TYPE_CHECKING:
    import pyarrow as pa

TIME_NAMES = frozenset(
    {"time", "times", "t", "date", "dates", "datetime", "date_time", "date time", "timestamp", "valid_time"}
    | {"seconds", "datum", "zeit", "fecha", "twt"}
)
LATITUDE_NAMES, LONGITUDE_NAMES = ("latitude", "lat"), ("longitude", "lon", "long", "lng")
UTC_OFFSET = r"[-+]\d\d?(?::?\d\d)?"
_DATE_LABEL = re.compile(rf"(\d{{4}}(?:-\d\d){{0,2}})(?:( \d\d(?::\d\d(?::\d\d(?:\.\d+)?)?)?) ?(Z|UTC|{UTC_OFFSET})?)?")


def normalize_name(name: object) -> str:
    """Return a column or axis name in lower case, without surrounding spaces or a trailing unit in brackets."""
    return re.sub(r"\s*[(\[].*[)\]]$", "", str(name).strip()).casefold()


def parse_utc_offset(text: str) -> np.timedelta64:
    """Convert text that matches `UTC_OFFSET`, such as +02, -0330 or +05:45, to a duration."""
    digits = text[1:].replace(":", "")
    minutes = 60 * int(digits) if len(digits) <= 2 else 60 * int(digits[:-2]) + int(digits[-2:])
    return np.timedelta64(-60 * minutes if text[0] == "-" else 60 * minutes, "s")


@dataclass(frozen=True, eq=False)
class Axis:
    """One dimension of the data.

    `values` holds numbers, text, datetime64 or cftime dates. It is a range if the file gives only positions.
    Times with a zone are held in UTC, and `utc_offsets` has the timedelta64 that makes each of them local.
    """

    name: str
    values: Array | range
    unit: str = ""
    utc_offsets: Array | None = None

    @classmethod
    def from_local_times(cls, name: str, times: Array, utc_offsets: Array | None) -> Axis:
        """Build an axis from local clock times and their zones. Whole days and months are dates, which have no zone."""
        if utc_offsets is None or (times == times.astype("M8[D]")).all():
            return cls(name, times)
        return cls(name, times - utc_offsets, utc_offsets=utc_offsets)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def array(self) -> Array:
        values = self.values
        return np.arange(values.start, values.stop, values.step) if isinstance(values, range) else values

    @property
    def local_values(self) -> Array:
        """The values, with times that have a zone as the local clock showed them."""
        return self.array if self.utc_offsets is None else self.array + self.utc_offsets

    @property
    def dated(self) -> bool:
        """Whether the values are datetime64 or cftime dates."""
        values = self.values
        return not isinstance(values, range) and (values.dtype.kind == "M" or hasattr(values[0], "calendar"))

    def take(self, index: Array | slice) -> Axis:
        values = self.values[index] if isinstance(index, slice) else self.array[index]
        return Axis(self.name, values, self.unit, None if self.utc_offsets is None else self.utc_offsets[index])

    def labels(self) -> pa.Array:
        """Return the values as Arrow strings. Dates are in ISO 8601, at the coarsest precision that loses nothing.

        A time with a zone is its local date and clock time followed by the offset: 2020-06-01 12:00:00+02:00.
        """
        import pyarrow as pa

        values = self.local_values
        if values.dtype.kind == "M":
            units = ("D", "s", "ms", "us", "ns") if self.utc_offsets is None else ("s", "ms", "us", "ns")
            unit = next(u for u in units if (values.astype(f"M8[{u}]") == values).all())
            dates = pa.array(values.astype(f"M8[{unit}]")).cast(pa.string())
            return dates if self.utc_offsets is None else _append_offsets(dates, self.utc_offsets)
        if values.dtype.kind in "iuf":
            return pa.array(values.astype(values.dtype.newbyteorder("="))).cast(pa.string())
        labels = [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
        if self.dated and all(label.endswith(" 00:00:00") for label in labels):
            labels = [label.removesuffix(" 00:00:00") for label in labels]
        return pa.array(labels, pa.string())

    def locate(self, low: object, high: object) -> Array:
        """Return the positions from label `low` to label `high`, both included.

        None leaves that end of the range open. A date may be partial, such as 2007-06. A time without an offset
        is in the data's own local time.
        """
        if not self.dated and self.array.dtype.kind not in "iuf":
            first = 0 if low is None else self._position_of(low)
            last = len(self) - 1 if high is None else self._position_of(high)
            return np.arange(min(first, last), max(first, last) + 1)
        at_least_low, at_most_low = self._compare_with(low)
        at_least_high, at_most_high = self._compare_with(high)
        positions = np.flatnonzero(at_least_low & at_most_high)
        if low is not None and high is not None:
            is_longitude = normalize_name(self.name) in LONGITUDE_NAMES
            if is_longitude and (float(str(low)) <= float(str(high)) or np.ptp(self.array) > 300):
                positions = self._longitude_range(float(str(low)), float(str(high)))
            elif not len(positions):  # The two ends may have been given in reverse order.
                positions = np.flatnonzero(at_least_high & at_most_low)
        if not len(positions):
            labels = self.labels()
            requested = low if low == high else f"from {low or 'its start'} to {high or 'its end'}"
            nearest = min(int(np.count_nonzero(at_most_low if at_most_low[0] else ~at_most_low)), len(self) - 1)
            raise UserError(
                f"'{self.name}' has no {requested}. It runs from {labels[0]} to {labels[-1]}; "
                f"near there it has {listed(labels[max(nearest - 1, 0) : nearest + 1])}."
            )
        return positions

    def _longitude_range(self, west: float, east: float) -> Array:
        """Return the positions from `west` eastwards to `east`. Longitudes wrap, so -30 to 30 equals 330 to 30."""
        tolerance = self._tolerance(west)
        degrees_east = (self.array.astype(np.float64) - west + tolerance) % 360
        width = east - west if east >= west else (east - west) % 360
        positions = np.flatnonzero(degrees_east <= width + 2 * tolerance)
        if (np.diff(positions) == 1).all():
            return positions
        return positions[np.argsort(degrees_east[positions], kind="stable")]

    def _tolerance(self, number: float) -> float:
        """Return the tolerance for matching a number, since a user types 0.8333 for a stored 0.83333331."""
        if len(self) > 1:
            smallest_step = float(np.abs(np.diff(self.array.astype(np.float64))).min())
            return 1e-3 * smallest_step
        return 1e-6 * abs(number)

    def _position_of(self, label: object) -> int:
        return find_name(str(label), self.labels().to_pylist(), f"'{self.name}' has no")

    def _compare_with(self, label: object) -> tuple[Array, Array]:
        """Return the masks `values >= label` and `values <= label`. Both are all true if the label is None."""
        if label is None:
            return np.ones(len(self), bool), np.ones(len(self), bool)
        if self.dated:
            return self._compare_with_date(str(label))
        try:
            number = float(str(label))
        except ValueError:
            raise UserError(f"'{self.name}' holds numbers, and '{label}' is not one.") from None
        values, tolerance = self.array.astype(np.float64), self._tolerance(number)
        return values >= number - tolerance, values <= number + tolerance

    def _compare_with_date(self, label: str) -> tuple[Array, Array]:
        if not (match := _DATE_LABEL.fullmatch(re.sub(r"(?<=\d)T", " ", label.strip()))):
            raise UserError(f"'{self.name}' holds dates, and '{label}' is not one. Write it as 2007-06-30.")
        text, values = match[1] + (match[2] or ""), self.local_values
        if zone := match[3]:
            offset = parse_utc_offset("+00" if zone in ("Z", "UTC") else zone)
            if self.utc_offsets is not None:
                values = self.array + offset
            elif offset and text[10:].strip(" 0:."):  # Local midnight is how a file with a zone writes a whole day.
                raise UserError(f"'{self.name}' has no time zone, and '{label}' has one. Write it as {text}.")
        # Dates are compared as text, padded or cut to the label's length, so 2007-06 matches all of June.
        padding = "0000-00-00 00:00:00.000000000"
        labels = Axis(self.name, values).labels().to_pylist()
        dates = np.array([(date + padding[len(date) :])[: len(text)] for date in labels])
        if self.utc_offsets is not None and not zone and ":" in text and len(set(self.utc_offsets[dates == text])) > 1:
            both = listed(self.take(np.flatnonzero(dates == text)[[0, -1]]).labels())
            raise UserError(f"'{self.name}' has {label} twice, because the clocks went back. Write one of: {both}.")
        return dates >= text, dates <= text


def _append_offsets(dates: pa.Array, utc_offsets: Array) -> pa.Array:
    import pyarrow as pa
    import pyarrow.compute as pc

    minutes, codes = np.unique(utc_offsets // np.timedelta64(1, "m"), return_inverse=True)
    suffixes = [f"{'-' if total < 0 else '+'}{abs(total) // 60:02}:{abs(total) % 60:02}" for total in minutes]
    return pc.binary_join_element_wise(dates, pa.array(suffixes, pa.string()).take(codes), "")


def month_and_day(labels: pa.Array | pa.ChunkedArray) -> Array:
    """Return the month and the day of the month of each date label, both counted from 0, with shape (2, times)."""
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = pc.extract_regex(labels, r"\d-(?P<month>\d\d)-(?P<day>\d\d)").flatten()
    return np.array([part.cast(pa.int16()).to_numpy() - 1 for part in parts])


def find_name(name: str, names: list[str], error_prefix: str) -> int:
    """Return the index of `name`: an exact match, or else the only match that ignores case and surrounding spaces."""
    if name in names:
        return names.index(name)
    folded_name = name.strip().casefold()
    folded_names = [candidate.strip().casefold() for candidate in names]
    if folded_names.count(folded_name) == 1:
        return folded_names.index(folded_name)
    raise UserError(f"{error_prefix} '{name}'. {suggest(name, names)}")
