"""Parsing of a table's time columns into a time axis."""

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis, normalize_name
from stmotif_spark.data.tables.cells import as_text, classify_cell
from stmotif_spark.data.tables.dates import split_zones, to_dates, to_utc_offsets
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError

TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
_ZONE_NAMES = ("tz", "tz_cd", "timezone", "time_zone", "time zone", "utc_offset")


def looks_like_dates(column: pd.Series) -> bool:
    sample = column.dropna().iloc[:20]
    if column.dtype.kind in "Mm":
        return not sample.empty
    return sum(classify_cell(str(cell).strip()) == "date" for cell in sample) > len(sample) / 2


def holds_compact_dates(table: Table, column: int) -> bool:
    """Return whether a column holds several numbers such as 19900131, and nothing else."""
    if not table.parse(column, rows=1)[0][0] > 170_000:
        return False
    numbers = pd.unique(table.parse(column)[0])
    return len(numbers) > 3 and _parse_compact_dates(numbers[~np.isnan(numbers)]).dtype.kind == "M"


def zone_columns(table: Table) -> list[int]:
    """Return the column that gives the time zone of each row, if there is one."""
    text_columns = map(int, np.flatnonzero(~table.is_numeric))
    return [i for i in text_columns if normalize_name(table.names[i]) in _ZONE_NAMES][:1]


def parse_time_axis(table: Table, columns: list[int], date_order: str | None) -> Axis:
    """Return an axis with the time of each row, in the table's order. `date_order` is the `dates` key."""
    name = (table.names[columns[0]] if len(columns) == 1 else "date") or "time"
    cells = table.frame.iloc[:, columns[0]]
    values: Array
    zones, offsets = None, None
    is_compact = len(columns) > 1 and table.parse(columns[0], rows=1)[0][0] > 17_000_000
    if len(columns) > 1 and not looks_like_dates(cells) and not is_compact:
        values = _dates_from_parts([table.parse(i)[0] for i in columns])
    elif len(columns) > 1 and not looks_like_dates(table.frame.iloc[:, columns[1]]):  # These are a date and an hour.
        hours = pd.to_timedelta(_hours(table.parse(columns[1])[0]), "h").round("s").to_numpy()
        values = parse_time_axis(table, columns[:1], date_order).local_values + hours
    elif len(columns) == 1 and cells.dtype.kind == "M":
        values = pd.DatetimeIndex(cells).tz_localize(None).to_numpy()
        if getattr(cells.dtype, "tz", None):
            offsets = values - pd.DatetimeIndex(cells).tz_convert(None).to_numpy()
    elif cells.dtype.kind == "m":
        values = cells.dt.total_seconds().to_numpy()
    elif len(columns) > 1 or looks_like_dates(cells):
        text = as_text(cells)
        if len(columns) > 1:  # The columns are a date and a time of day.
            dates = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True).str.removesuffix(" 00:00:00")
            text = dates + " " + as_text(table.frame.iloc[:, columns[1]])
        codes, unique_cells = pd.factorize(text)
        local_text, unique_zones = split_zones(pd.Series(unique_cells))
        values = to_dates(local_text, date_order)[codes]
        zones = None if unique_zones is None else unique_zones.iloc[codes]
    else:
        values = table.parse(columns[0])[0]
        if np.isnan(values).mean() > 0.5:
            return Axis(name, as_text(cells).to_numpy(object))
        values = _parse_compact_dates(values)
    if (invalid := np.isnan(values)).any():
        row = int(invalid.argmax())
        cell_text = " ".join(as_text(table.frame.iloc[:, i]).iloc[row] for i in columns)
        raise UserError(f"{table.place(row, columns[0])}: '{cell_text}' is not a time. Mend or remove that row.")
    if values.dtype.kind != "M":
        all_integers = (values % 1 == 0).all() and np.abs(values).max() < 2**62
        return Axis(name, values.astype(np.int64) if all_integers else values)
    if zones is None and offsets is None and (zone_column := zone_columns(table)):
        zones = as_text(table.frame.iloc[:, zone_column[0]])
    return Axis.from_local_times(name, values, offsets if zones is None else to_utc_offsets(zones))


def _parse_compact_dates(numbers: Array) -> Array:
    """Convert numbers such as 19900131 to dates, and return any other numbers unchanged.

    As plain numbers, 19900131 and 19900201 would be 70 steps apart instead of one day.
    """
    for digits in (6, 8, 10, 12, 14):
        years = numbers[[0, -1]] / 10 ** (digits - 4)
        if ((years > 1700) & (years < 2300)).all() and not (numbers % 1 > 0).any():
            parts = [
                numbers // 10 ** (digits - 4),
                *(numbers // 10**shift % 100 for shift in range(digits - 6, -1, -2)),
            ]
            is_valid = np.all([part <= most for part, most in zip(parts, (2300, 12, 31, 24, 59, 59), strict=False)], 0)
            dates = _dates_from_parts([np.where(is_valid, part, np.nan) for part in parts]) if is_valid.any() else None
            # One mistyped date is reported by the caller. Many mean that the numbers are not dates.
            if dates is not None and np.isnan(dates).sum() <= max(digits > 6 and len(dates) > 9, len(dates) / 100):
                return dates
    return numbers


def _hours(numbers: Array) -> Array:
    """Return hours of the day unchanged, and convert clock times such as 1330 to hours."""
    is_clock_time = np.nanmax(numbers) >= 100 and np.nanmax(numbers) <= 2400 and np.nanmax(numbers % 100) < 60
    return numbers // 100 + numbers % 100 / 60 if is_clock_time else numbers


def _dates_from_parts(parts: list[Array]) -> Array:
    """Combine arrays of years, months and so on, in the order of `TIME_PARTS`. An invalid date becomes NaT."""
    if np.nanmax(parts[0]) < 100:  # A two-digit year means the latest such year that is not in the future.
        parts[0] = parts[0] + np.where(parts[0] + 2000 > pd.Timestamp.now().year, 1900, 2000)
    if len(parts) == 2 and np.nanmax(parts[1]) > 53:  # The parts are a year and a day of the year.
        year_starts = _dates_from_parts([parts[0], np.ones(len(parts[0]))])
        return np.asarray(year_starts + pd.to_timedelta(parts[1] - 1, "D").to_numpy())
    components = pd.DataFrame({"day": 1} | dict(zip(TIME_PARTS, parts, strict=False)))
    return np.asarray(pd.to_datetime(components, errors="coerce"))
