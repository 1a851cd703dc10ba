"""Parsing of dates, times of day and time zones, in the many ways that people write them."""

import re
import warnings

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import UTC_OFFSET, parse_utc_offset
from stmotif_spark.data.tables.cells import MONTH_PATTERN, MONTHS, classify_cell
from stmotif_spark.errors import UserError, listed

TIME_OF_DAY = r"(?i)\d+:\d\d(:[\d.]+)?( ?[ap]m)?"

_NUMERIC_DATE = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b"
_ZONED_TIME = rf"^(.*\d(?:[ T,]+\d\d?:\d\d[:.\d]*(?: ?[AaPp][Mm])?|T\d+)) ?((?:UTC|GMT)?{UTC_OFFSET}|Z|[A-Z]{{3,4}})$"
_ZONES_BY_HOURS = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT", -4: "AST EDT", -3: "ADT",
    0: "Z UTC GMT WET", 1: "CET MEZ BST WEST", 2: "CEST MESZ EET", 3: "EEST", 9: "JST", 10: "AEST", 11: "AEDT",
    12: "NZST", 13: "NZDT",
}  # fmt: skip
_ZONE_OFFSETS = {zone: f"{hours:+03}" for hours, zones in _ZONES_BY_HOURS.items() for zone in zones.split()}
_AMBIGUOUS_ZONES = ("CST", "AST", "BST")  # On their own, these may also mean China, Arabia and Bangladesh.


def split_zones(text: pd.Series) -> tuple[pd.Series, pd.Series | None]:
    """Separate timestamps from the offsets or zone abbreviations that end them. The zones are None if absent."""
    if not (has_zone := text.str.match(_ZONED_TIME)).any():
        return text, None
    local_text, zones = (text.str.replace(_ZONED_TIME, group, regex=True) for group in (r"\1", r"\2"))
    return local_text, zones.where(has_zone, "")


def to_utc_offsets(zones: pd.Series) -> Array | None:
    """Convert offsets and zone abbreviations to timedelta64. One zone whose offset is not certain gives None."""
    codes, names = pd.factorize(zones.str.upper())
    written = [_ZONE_OFFSETS.get(name, re.sub("^(UTC|GMT)", "", name)) for name in names]
    unknown = [name for name, offset in zip(names, written, strict=True) if not re.fullmatch(UTC_OFFSET, offset)]
    if len(names) == 1 and (unknown or names[0] in _AMBIGUOUS_ZONES):
        return None
    if unknown:
        raise UserError(
            f"its times are in several zones ({listed(name or 'none' for name in names)}), and the offset of "
            f"{listed(repr(name or 'none') for name in unknown)} is not known. Give every time its offset, "
            "as in 2020-06-01 12:00+02:00."
        )
    return np.asarray(np.array([parse_utc_offset(offset) for offset in written])[codes])


def to_dates(text: pd.Series, date_order: str | None) -> Array:
    """Parse dates without zones to datetime64, or times of day to seconds. A cell that is neither becomes NaT or NaN.

    `date_order` is "day-first", "month-first", or None to infer it.
    """
    if text.str.fullmatch(TIME_OF_DAY).mean() > 0.5:
        return _seconds_since_midnight(text)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if (not_iso := dates.isna() & (text != "")).any():
        # Hour-ending times write the next midnight as 24:00.
        without_24 = text[not_iso].str.replace(r"[ T]24:00(:00(\.0+)?)?$", " 00:00", regex=True)
        other_text = _spell_out_months(without_24, date_order)
        with warnings.catch_warnings(action="ignore"):
            date_text = other_text.where(other_text.map(classify_cell) == "date")
            parsed = pd.to_datetime(date_text, format="mixed", errors="coerce", utc=True)
        parsed = parsed.where(without_24 == text[not_iso], parsed + pd.Timedelta(days=1))
        if (short_year := ~other_text.str.contains(r"\d{4}") & parsed.notna()).any():
            # A two-digit year is moved out of the future, unless only the future keeps the rows in order.
            in_past = parsed.where(~short_year | (parsed <= pd.Timestamp.now("UTC")), parsed - pd.DateOffset(years=100))
            if not (_is_monotonic(in_past) or _is_monotonic(parsed) or date_order):
                raise UserError(
                    f"dates such as '{text[short_year.idxmax()]}' have no four-digit year and seem out of order, so "
                    "they may be misread. Write their years in full, or set `dates` to day-first or month-first."
                )
            parsed = parsed if _is_monotonic(parsed) and not _is_monotonic(in_past) else in_past
        dates = pd.concat([dates[~not_iso].dt.as_unit("us"), parsed.dt.as_unit("us")]).reindex(text.index)
    return np.asarray(dates.dt.tz_localize(None))


def _is_monotonic(times: pd.Series) -> bool:
    return bool(times.dropna().is_monotonic_increasing or times.dropna().is_monotonic_decreasing)


def _seconds_since_midnight(text: pd.Series) -> Array:
    parts = text.str.lower().str.extract(r"^(\d+):(\d\d)(?::(\d+\.?\d*))? ?([ap]m)?$")
    hours, minutes, seconds = (parts[i].astype("Float64").astype(float) for i in range(3))
    am_pm = parts[3]
    hours = hours.where(am_pm.isna(), hours % 12 + 12 * am_pm.isin(["pm"]))
    total_seconds = 3600 * hours + 60 * minutes + seconds.fillna(0)
    if not _is_monotonic(total_seconds):
        raise UserError("its times of day have no date and are out of order, so they may pass midnight. Add the dates.")
    return np.asarray(total_seconds)


def _spell_out_months(text: pd.Series, date_order: str | None) -> pd.Series:
    """Rewrite dates such as 01/02/2024 with the month's name, using one day and month order for the whole column."""
    # Excel writes months as Jan-82.
    text = text.str.replace(rf"(?i)^({MONTH_PATTERN}[a-z]*)-(\d\d)$", r"1 \1 \3", regex=True)
    parts = text.str.extract(_NUMERIC_DATE + "(.*)").dropna()
    if parts.empty:
        return text
    first, second = parts[0].astype(int), parts[2].astype(int)
    separator, year, remainder = parts[1], parts[3], parts[4]
    if date_order is None:
        day_first = (first > 12).any() or (separator == ".").all()
        month_first = (second > 12).any()
        if day_first == month_first and (first != second).any():
            example = text[(first != second).idxmax()]
            raise UserError(
                f"a date such as '{example}' can be read two ways. Set `dates` to day-first or month-first."
            )
        date_order = "day-first" if day_first else "month-first"
    day, month = (first, second) if date_order == "day-first" else (second, first)
    name_by_number = dict(enumerate(MONTHS, 1))
    month_name = month.map(name_by_number).fillna("?")
    text = text.copy()
    text[parts.index] = day.astype(str) + " " + month_name + " " + year + remainder
    return text
