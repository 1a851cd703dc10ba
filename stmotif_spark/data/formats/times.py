"""Decodes the ways in which array files store dates."""

import re
import warnings
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import TIME_NAMES, Axis, normalize_name
from stmotif_spark.errors import UserError, optional

_REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")
_CALENDAR_ALIASES = {"360": "360_day", "365": "365_day", "366": "366_day", "no_leap": "noleap"}
_ABSOLUTE_UNITS = ("day as %Y%m%d.%f", "month as %Y%m.%f", "year as %Y.%f")  # These are CDO's.
# Without units, only whole numbers that start with a recent year and go on to a month can be dates.
_DATE_CODE = re.compile(r"(18|19|20|21)\d\d(\d\d){1,5}(\.0)?")


def decode_axis(name: str, values: Array, attributes: Mapping[Any, Any], date_order: str | None = None) -> Axis:
    """Return a coordinate as an axis, with dates where its units or its name and values show that it holds them."""
    unit, dates = str(attributes.get("units", "")).strip(), None
    calendar = str(attributes.get("calendar", "standard")).lower()
    calendar = _CALENDAR_ALIASES.get(calendar, calendar)
    is_time = normalize_name(name) in TIME_NAMES or attributes.get("axis") == "T"
    if values.dtype.kind == "m":
        values, unit = values / np.timedelta64(1, "s"), "s"
    elif values.dtype.kind in "OSU" and is_time and values.size:
        dates = dates_from_text(name, values, date_order)
    elif values.dtype.kind not in "iuf" or not values.size:
        pass
    elif " since " in unit.lower():
        dates = _from_months(values, unit, calendar)
        dates = _from_cf_units(values, unit, calendar) if dates is None else dates
    elif " as %" in unit:
        if unit not in _ABSOLUTE_UNITS or (dates := _from_digits(values, calendar)) is None:
            raise UserError(f"the times of '{name}' cannot be read as '{unit}'. Convert them with `cdo -r copy`.")
    elif is_time and unit.lower()[:4] in ("", "yyyy") and _DATE_CODE.fullmatch(str(values[0].item())):
        dates = None if (values % 1).any() else _from_digits(values, calendar)
    return Axis(name, values, "" if unit.startswith("degree") else unit) if dates is None else Axis(name, dates)


def dates_from_epoch(values: Array) -> Array:
    """Convert times since 1970. Their size shows whether they are in seconds, milli-, micro- or nanoseconds."""
    thousands = int(np.searchsorted([1e11, 1e14, 1e17], np.nanmax(values)))
    if values.dtype.kind == "f":
        values, thousands = np.rint(values.astype(float) * 1000.0 ** (2 - thousands)), 2
    return values.astype(f"M8[{('s', 'ms', 'us', 'ns')[thousands]}]")


def dates_from_text(name: str, values: Array, date_order: str | None) -> Array | None:
    """Parse text as dates, or return None if it is not dates. `date_order` is the key `dates`."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    # WRF writes an underscore between the date and the time.
    texts = [
        (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).replace("_", " ").strip()
        for item in values
    ]
    if hasattr(values[0], "calendar") or not re.match(r"\d+[-/.]\w+[-/. ]\d|\d{4}-\d\d$", texts[0]):
        return None
    with warnings.catch_warnings(action="ignore"):
        orders = [date_order == "day-first"] if date_order else [True, False]
        patterns = {guess_datetime_format(texts[0], dayfirst=day_first) for day_first in orders} - {None}
        patterns = {"ISO8601"} if re.match(r"\d{4}", texts[0]) else patterns
        parsed = [pd.to_datetime(texts, format=pattern, utc=True, errors="coerce") for pattern in patterns]
    readings: list[Array] = [dates.tz_localize(None).to_numpy() for dates in parsed if not dates.hasnans]
    if len(readings) > 1 and (readings[0] != readings[1]).any():
        raise UserError(f"the dates in '{name}' can be read two ways. Set `dates` to day-first or month-first.")
    return readings[0] if readings else None


def _from_cf_units(values: Array, unit: str, calendar: str) -> Array | None:
    import xarray as xr

    with warnings.catch_warnings(action="ignore"):
        try:
            stored = xr.Variable("time", values, {"units": unit, "calendar": calendar})
            return xr.coders.CFDatetimeCoder().decode(stored).values
        except (ValueError, OverflowError):
            return None


def _from_months(values: Array, unit: str, calendar: str) -> Array | None:
    """Decode whole steps of "months since" or "years since" as calendar months, which CF libraries do not."""
    if not (match := re.match(r"(month|year)s? since (\d{1,4})(?:-(\d\d?))?(?:-(\d\d?))?\b", unit.lower())):
        return None
    months = values.astype(float) * (12 if match[1] == "year" else 1)
    whole = np.floor(months + 0.02)  # The tolerance allows for twelfths of a year that were rounded.
    if not np.ptp(months - whole) < 0.1:
        return None
    whole = whole.astype(np.int64) + 12 * int(match[2]) + int(match[3] or 1) - 1
    return _from_digits(whole // 12 * 10_000 + (whole % 12 + 1) * 100 + min(int(match[4] or 1), 28), calendar, 8)


def _from_digits(values: Array, calendar: str, width: int = 0) -> Array | None:
    """Decode numbers such as 200101, 20010129.25 or 2001012906. Return None if any of them is not a date."""
    is_real = calendar in _REAL_CALENDARS
    cftime = None if is_real else optional("cftime", "netcdf")
    dates = []
    try:
        width = width or (len(str(int(values.max()))) + 1) // 2 * 2
        for value in values.tolist():
            digits = str(int(value)).zfill(width)
            if value < 0 or len(digits) > width:
                return None
            parts = [int(digits[:4]), *(int(digits[i : i + 2]) for i in range(4, width, 2))]
            parts += [1] * (3 - len(parts))
            date = cftime.datetime(*parts, calendar=calendar) if cftime else datetime(*parts)  # type: ignore[arg-type]
            # The fraction of a day is a time. That of a month or year only marks its middle.
            dates.append(date + timedelta(seconds=round(value % 1 * 86_400) if width == 8 else 0))
    except (ValueError, OverflowError):
        return None
    return np.array(dates, "M8[s]" if is_real else object)
