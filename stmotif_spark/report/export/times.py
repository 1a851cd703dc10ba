"""Turns the results' time labels back into numbers or dates, for a CF time coordinate."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import parse_utc_offset
from stmotif_spark.errors import optional
from stmotif_spark.report.export.coordinates import as_numbers
from stmotif_spark.report.field_view import FieldView

_DATE = re.compile(r"(-?\d+)-(\d\d)-(\d\d)(?: (\d\d):(\d\d):(\d\d)(?:\.(\d{6}))?)?")
_ZONED = re.compile(r".* [\d:.]+[-+]\d\d:\d\d")


@dataclass(frozen=True)
class Times:
    values: Array  # numbers, text, datetime64 or cftime dates. Times with a zone are in UTC
    attributes: dict[str, str]
    utc_offsets: Array | None = None  # in minutes

    @classmethod
    def of(cls, view: FieldView) -> Self:
        outline, labels = view.store.outline, view.labels.times
        if not view.labels.dated:
            numbers, unit = as_numbers(labels), outline["axes"][0]["unit"]
            return cls(np.asarray(labels) if numbers is None else numbers, {"units": unit} if unit else {})
        texts, attributes = labels.to_pylist(), {"standard_name": "time", "axis": "T"}
        if _ZONED.fullmatch(texts[0]):
            offsets = np.array([parse_utc_offset(text[-6:]) for text in texts])
            dates = np.array([text[:-6] for text in texts], "M8") - offsets
            return cls(dates, attributes, offsets // np.timedelta64(1, "m"))
        if calendar := outline.get("calendar") or _calendar_shown_by(texts):
            return cls(_calendar_dates(texts, calendar), attributes)
        return cls(np.array(texts, "M8") + np.timedelta64(0, "s"), attributes)

    def for_maps(self) -> tuple[Array, Any, dict[str, str]]:
        """The times for a variable that has gaps, the value for a gap, and the variable's attributes."""
        if self.values.dtype.kind == "M":
            return self.values, np.array("NaT", self.values.dtype), {}
        if self.values.dtype.kind in "iuf":
            return self.values.astype(np.float64), np.nan, self.attributes
        if isinstance(first := self.values[0], str):
            return np.arange(len(self.values), dtype=np.float64), np.nan, {"comment": "positions on the time axis"}
        # cftime has no missing date, and xarray would read one as the first date.
        days = np.array([(date - first).total_seconds() / 86_400 for date in self.values])
        return days, np.nan, {"units": "d", "comment": f"days after {first}, in the {first.calendar} calendar"}


def _calendar_shown_by(labels: list[str]) -> str | None:
    """For a folder that has no record of its calendar: the one that its dates need, if the real one lacks any."""
    if any("-02-30" in label for label in labels):
        return "360_day"
    try:
        np.array(labels, "M8")
    except ValueError:
        return "all_leap"
    return None


def _calendar_dates(labels: list[str], calendar: str) -> Array:
    cftime = optional("cftime", "netcdf")
    dates = [
        cftime.datetime(*(int(part or 0) for part in _DATE.findall(label)[0]), calendar=calendar) for label in labels
    ]
    # xarray needs the calendar's own date class, which only `num2date` picks from a calendar's name.
    unit = f"microseconds since {labels[0]}"
    return np.asarray(cftime.num2date(cftime.date2num(dates, unit, calendar), unit, calendar))
