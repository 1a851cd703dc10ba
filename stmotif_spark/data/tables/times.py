"""Parsing of a table's time columns into a time axis."""

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.cells import as_text, classify_cell, is_daily_or_coarser, to_dates, to_numbers
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError

TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")


def looks_like_dates(column: pd.Series) -> bool:
    sample = column.dropna().iloc[:20]
    if column.dtype.kind in "Mm":
        return True
    return sum(classify_cell(str(cell).strip()) == "date" for cell in sample) > len(sample) / 2


def parse_time_axis(table: Table, columns: list[int], source: Source) -> Axis:
    """Return an axis with the time of each row, in the table's order."""
    name = table.names[columns[0]] if len(columns) == 1 else "date"
    cells = table.frame.iloc[:, columns[0]]
    values: Array
    if len(columns) > 1 and not looks_like_dates(cells):
        parts = [to_numbers(table.frame.iloc[:, i], table.decimal)[0] for i in columns]
        if len(parts) == 2 and np.nanmax(parts[1]) > 53:  # The columns are a year and a day of the year.
            year_starts = _dates_from_parts([parts[0], np.ones(len(cells))])
            values = year_starts + pd.to_timedelta(parts[1] - 1, "D").to_numpy()
        else:
            values = _dates_from_parts(parts)
    elif len(columns) > 1 and table.is_numeric[columns[1]]:  # The columns are a date and an hour.
        hours = pd.to_timedelta(table.frame.iloc[:, columns[1]], "h").to_numpy()
        values = parse_time_axis(table, columns[:1], source).array + hours
    elif len(columns) > 1:  # The columns are a date and a time of day.
        cells = as_text(cells).str.removesuffix(" 00:00:00") + " " + as_text(table.frame.iloc[:, columns[1]])
        values = to_dates(cells, source.dates)
    elif cells.dtype.kind == "M":
        values = pd.DatetimeIndex(cells).tz_localize(None).to_numpy()
        if getattr(cells.dtype, "tz", None) and not is_daily_or_coarser(values):
            values = pd.DatetimeIndex(cells).tz_convert(None).to_numpy()
    elif cells.dtype.kind == "m":
        values = cells.dt.total_seconds().to_numpy()
    elif looks_like_dates(cells):
        codes, unique_cells = pd.factorize(as_text(cells))
        values = to_dates(pd.Series(unique_cells), source.dates)[codes]
    else:
        if table.is_numeric[columns[0]]:
            values = cells.to_numpy(float, na_value=np.nan)
        else:
            values = to_numbers(cells, table.decimal)[0]
        if np.isnan(values).mean() > 0.5:
            return Axis(name or "time", as_text(cells).to_numpy(object))
        values = _parse_compact_dates(values)
    if (invalid := np.isnan(values)).any():
        row = int(invalid.argmax())
        cell_text = " ".join(as_text(table.frame.iloc[:, i]).iloc[row] for i in columns)
        raise UserError(f"{table.place(row, columns[0])}: '{cell_text}' is not a time. Mend or remove that row.")
    all_integers = values.dtype.kind == "f" and (values % 1 == 0).all() and np.abs(values).max() < 2**62
    return Axis(name or "time", values.astype(np.int64) if all_integers else values)


def _parse_compact_dates(numbers: Array) -> Array:
    """Convert numbers such as 19900131 to dates, and return any other numbers unchanged.

    As plain numbers, 19900131 and 19900201 would be 70 steps apart instead of one day.
    """
    for digits, date_format in ((6, "%Y%m"), (8, "%Y%m%d"), (10, "%Y%m%d%H"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        years = numbers[[0, -1]] / 10 ** (digits - 4)
        if ((years > 1700) & (years < 2300)).all() and (numbers % 1 == 0).all():
            dates = pd.to_datetime(numbers.astype(np.int64).astype(str), format=date_format, errors="coerce")
            if dates.isna().mean() < 0.01:
                return np.asarray(dates)
    return numbers


def _dates_from_parts(parts: list[Array]) -> Array:
    """Combine arrays of years, months and so on, in the order of `TIME_PARTS`. An invalid date becomes NaT."""
    if np.nanmax(parts[0]) < 100:  # A two-digit year means the latest such year that is not in the future.
        parts[0] = parts[0] + np.where(parts[0] + 2000 > pd.Timestamp.now().year, 1900, 2000)
    components = pd.DataFrame({"day": 1} | dict(zip(TIME_PARTS, parts, strict=False)))
    return np.asarray(pd.to_datetime(components, errors="coerce"))
