"""A named axis: its labels, and finding places on it by label."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError, listed, suggest

TIME_NAMES = frozenset(
    {"time", "times", "t", "date", "dates", "datetime", "date_time", "date time", "timestamp", "valid_time"}
    | {"seconds", "datum", "zeit", "fecha", "twt"}
)
LATITUDE_NAMES, LONGITUDE_NAMES = ("latitude", "lat"), ("longitude", "lon", "long", "lng")


def plain_name(name: object) -> str:
    """A column or axis name without case, padding or a unit in brackets."""
    return re.sub(r"\s*[(\[].*[)\]]$", "", str(name).strip()).casefold()


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    values: Array | range  # numbers, text, datetime64 or cftime dates; a range where the file gives only positions
    unit: str = ""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def array(self) -> Array:
        given = self.values
        return np.arange(given.start, given.stop, given.step) if isinstance(given, range) else given

    @property
    def dated(self) -> bool:
        given = self.values
        return not isinstance(given, range) and (given.dtype.kind == "M" or hasattr(given[0], "calendar"))

    def take(self, index: Array | slice) -> "Axis":
        return Axis(self.name, self.values[index] if isinstance(index, slice) else self.array[index], self.unit)

    def labels(self) -> Any:
        """Arrow strings. Dates are ISO 8601, and no finer than they need to be."""
        import pyarrow as pa

        values = self.array
        if values.dtype.kind == "M":
            unit = next(u for u in ("D", "s", "ms", "us", "ns") if (values.astype(f"M8[{u}]") == values).all())
            return pa.array(values.astype(f"M8[{unit}]")).cast(pa.string())
        if values.dtype.kind in "iuf":
            return pa.array(values.astype(values.dtype.newbyteorder("="))).cast(pa.string())
        labels = [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
        if self.dated and all(label.endswith(" 00:00:00") for label in labels):
            labels = [label.removesuffix(" 00:00:00") for label in labels]
        return pa.array(labels, pa.string())

    def locate(self, low: object, high: object) -> Array:
        """Positions from one label to another, both included; None is an open end. A date may be partial: 2007-06."""
        if not self.dated and self.array.dtype.kind not in "iuf":
            first = 0 if low is None else self._named(low)
            last = len(self) - 1 if high is None else self._named(high)
            return np.arange(min(first, last), max(first, last) + 1)
        (from_low, to_low), (from_high, to_high) = self._sides(low), self._sides(high)
        found = np.flatnonzero(from_low & to_high)
        if low is not None and high is not None:
            if plain_name(self.name) in LONGITUDE_NAMES and (
                float(str(low)) <= float(str(high)) or np.ptp(self.array) > 300
            ):
                found = self._eastwards(float(str(low)), float(str(high)))
            elif not len(found):
                found = np.flatnonzero(from_high & to_low)
        if not len(found):
            labels = self.labels()
            wanted = low if low == high else f"from {low or 'its start'} to {high or 'its end'}"
            near = min(int(np.count_nonzero(to_low if to_low[0] else ~to_low)), len(self) - 1)
            raise UserError(
                f"'{self.name}' has no {wanted}. It runs from {labels[0]} to {labels[-1]}; "
                f"near there it has {listed(labels[max(near - 1, 0) : near + 1])}."
            )
        return found

    def _eastwards(self, west: float, east: float) -> Array:
        """Longitudes wrap: -30 to 30 is 330 to 30."""
        slack = self._slack(west)
        beyond = (self.array.astype(np.float64) - west + slack) % 360
        found = np.flatnonzero(beyond <= (east - west if east >= west else (east - west) % 360) + 2 * slack)
        return found if (np.diff(found) == 1).all() else found[np.argsort(beyond[found], kind="stable")]

    def _slack(self, number: float) -> float:
        """A coordinate stored as 0.83333331 is typed as 0.8333."""
        return (
            1e-3 * float(np.abs(np.diff(self.array.astype(np.float64))).min()) if len(self) > 1 else 1e-6 * abs(number)
        )

    def _named(self, label: object) -> int:
        return find_name(str(label), self.labels().to_pylist(), f"'{self.name}' has no")

    def _sides(self, label: object) -> tuple[Array, Array]:
        """Masks of the values at or after this label, and at or before it."""
        if label is None:
            return np.ones(len(self), bool), np.ones(len(self), bool)
        if self.dated:
            text = str(label).strip().replace("T", " ").removesuffix("Z")
            if not re.fullmatch(r"\d{4}(-\d\d(-\d\d( \d\d(:\d\d(:\d\d(\.\d+)?)?)?)?)?)?", text):
                raise UserError(f"'{self.name}' holds dates, and '{label}' is not one. Write it as 2007-06-30.")
            zero = "0000-00-00 00:00:00.000000000"
            own = np.array([(s + zero[len(s) :])[: len(text)] for s in self.labels().to_pylist()])
            return own >= text, own <= text
        try:
            number = float(str(label))
        except ValueError:
            raise UserError(f"'{self.name}' holds numbers, and '{label}' is not one.") from None
        values, slack = self.array.astype(np.float64), self._slack(number)
        return values >= number - slack, values <= number + slack


def calendar_of(labels: Any) -> Array:
    """(2, times): the month, and the day of that month, from 0, of each label of a dated axis."""
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = pc.extract_regex(labels, r"\d-(?P<month>\d\d)-(?P<day>\d\d)").flatten()
    return np.array([part.cast(pa.int16()).to_numpy() - 1 for part in parts])


def find_name(name: str, names: list[str], complaint: str) -> int:
    """Where a name stands: as typed, or else in any letter case."""
    if name in names:
        return names.index(name)
    folded = [own.strip().casefold() for own in names]
    if folded.count(name.strip().casefold()) == 1:
        return folded.index(name.strip().casefold())
    raise UserError(f"{complaint} '{name}'. {suggest(name, names)}")
