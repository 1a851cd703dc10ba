"""Reads R's .RData, .rda and .rds files with rdata."""

import re
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
import xarray as xr

from stmotif_spark.arrays import Array
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError

Attributes = Mapping[str, Any]


def _days(numbers: Array, attributes: Attributes) -> pd.DatetimeIndex:
    return pd.to_datetime(np.ma.filled(numbers.astype(float), np.nan), unit="D")


def _instants(seconds: Array, attributes: Attributes) -> pd.DatetimeIndex:
    """Convert seconds since 1970 to times in the zone that the object names, or in UTC if it names none."""
    times = pd.to_datetime(np.ma.filled(seconds.astype(float), np.nan), unit="s", utc=True)
    if zone := str(next(iter(attributes.get("tzone", ())), "")):
        try:
            return times.tz_convert(zone)
        except (KeyError, ValueError):
            raise UserError(f"its time zone '{zone}' is not known. In R, set `tzone` to one of OlsonNames().") from None
    # R does not save the zone of the computer. In any zone, a month starts within 14 hours of its start in UTC.
    days = (times + pd.Timedelta(hours=14)).floor("D")
    return days if len(days) > 1 and days.is_month_start.all() and days.nunique() == times.nunique() else times


def _months(years: Array, attributes: Attributes) -> Array:
    """Convert years with fractions, such as 2000.25 for April 2000, to the first days of their months."""
    return np.asarray(np.rint((years - 1970) * 12).astype("M8[M]").astype("M8[s]"))


def _with_times(values: Any, times: Any) -> pd.DataFrame:
    """Return a vector or a matrix, with or without column names, as a table whose first column is `times`."""
    frame = pd.DataFrame(values.to_pandas() if isinstance(values, xr.DataArray) else values)
    return frame.set_axis(pd.Index(times, name="time"))


def _regular_series(values: Any, attributes: Attributes) -> pd.DataFrame:
    start, _, frequency = attributes["tsp"]
    times = start + np.arange(len(values)) / frequency
    is_calendar = frequency in (4, 12) and start >= 1000  # R starts at 1 if it is given no date.
    return _with_times(values, _months(times, attributes) if is_calendar else times)


_CONSTRUCTORS = {
    **rdata.conversion.DEFAULT_CLASS_MAP,
    "Date": _days,
    "POSIXct": _instants,
    "yearmon": _months,
    "yearqtr": _months,
    "ts": _regular_series,
    "zoo": lambda values, attributes: _with_times(values, attributes["index"]),
}


class _Converter(rdata.conversion.SimpleConverter):
    """Also converts the index of an xts object, which has a zone but no class that a constructor could be given for."""

    def _convert_next(self, data: Any) -> Any:
        value = super()._convert_next(data)
        if isinstance(value, np.ndarray) and getattr(data, "attributes", None) and not data.info.object:
            attributes = rdata.conversion.convert_attrs(data, self._convert_next)
            if "tclass" in attributes:
                return _instants(value, attributes)
        return value


def read(path: Path, source: File, stack: ExitStack) -> object:
    """Return the chosen R object as rdata converts it, usually to an array, DataArray or DataFrame."""
    try:
        with warnings.catch_warnings(action="ignore"):  # rdata warns about each R class that it reads as plain data.
            content = _Converter(_CONSTRUCTORS).convert(rdata.parser.parse_file(path, extension=path.suffix.lower()))
    except NotImplementedError as error:
        if not (match := re.search(r"RObjectType\.(\w+)", str(error))):
            raise
        kind = "a weak reference" if match[1] == "WEAKREF" else f"an object of R's internal type {match[1]}"
        raise UserError(
            f"it holds {kind}, which cannot be read outside R. Save only the data, as with write.csv(x, 'data.csv')."
        ) from None
    if isinstance(content, dict):
        candidates = [str(name) for name, value in content.items() if getattr(value, "size", 0) > 1]
        content = content[source.choose(candidates, "object")]
    if isinstance(content, xr.DataArray) and content.ndim == 2:  # This is an R matrix with row or column names.
        return content.to_pandas()
    return content
