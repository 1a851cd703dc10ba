"""The time of each row, from the columns that give it."""

from typing import Any

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.cells import as_text, is_daily, kind_of, to_dates, to_numbers
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError

TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")


def looks_dated(column: Any) -> bool:
    sample = column.dropna().iloc[:20]
    return column.dtype.kind in "Mm" or sum(kind_of(str(cell).strip()) == "date" for cell in sample) > len(sample) / 2


def time_axis(table: Table, columns: list[int], source: Source) -> Axis:
    """The time of each row."""
    name = table.names[columns[0]] if len(columns) == 1 else "date"
    cells = table.frame.iloc[:, columns[0]]
    values: Array
    if len(columns) > 1 and not looks_dated(cells):
        parts = [to_numbers(table.frame.iloc[:, i], table.decimal)[0] for i in columns]
        if len(parts) == 2 and np.nanmax(parts[1]) > 53:  # a year, and a day of it
            values = _from_parts([parts[0], np.ones(len(cells))]) + pd.to_timedelta(parts[1] - 1, "D").to_numpy()
        else:
            values = _from_parts(parts)
    elif len(columns) > 1 and table.numeric[columns[1]]:  # a date, and an hour of it
        hours = pd.to_timedelta(table.frame.iloc[:, columns[1]], "h").to_numpy()
        values = time_axis(table, columns[:1], source).array + hours
    elif len(columns) > 1:
        cells = as_text(cells).str.removesuffix(" 00:00:00") + " " + as_text(table.frame.iloc[:, columns[1]])
        values = to_dates(cells, source.dates)
    elif cells.dtype.kind == "M":
        values = pd.DatetimeIndex(cells).tz_localize(None).to_numpy()
        if getattr(cells.dtype, "tz", None) and not is_daily(values):
            values = pd.DatetimeIndex(cells).tz_convert(None).to_numpy()
    elif cells.dtype.kind == "m":
        values = cells.dt.total_seconds().to_numpy()
    elif looks_dated(cells):
        codes, distinct = pd.factorize(as_text(cells))
        values = to_dates(pd.Series(distinct), source.dates)[codes]
    else:
        values = (
            cells.to_numpy(float, na_value=np.nan) if table.numeric[columns[0]] else to_numbers(cells, table.decimal)[0]
        )
        if np.isnan(values).mean() > 0.5:
            return Axis(name or "time", as_text(cells).to_numpy(object))
        values = _compact_dates(values)
    if (bad := np.isnan(values)).any():
        row = int(bad.argmax())
        found = " ".join(as_text(table.frame.iloc[:, i]).iloc[row] for i in columns)
        raise UserError(f"{table.place(row, columns[0])}: '{found}' is not a time. Mend or remove that row.")
    whole = values.dtype.kind == "f" and (values % 1 == 0).all() and np.abs(values).max() < 2**62
    return Axis(name or "time", values.astype(np.int64) if whole else values)


def _compact_dates(numbers: Array) -> Array:
    """19900131 and 19900201 are a day apart, not seventy."""
    for digits, layout in ((6, "%Y%m"), (8, "%Y%m%d"), (10, "%Y%m%d%H"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        years = numbers[[0, -1]] / 10 ** (digits - 4)
        if ((years > 1700) & (years < 2300)).all() and (numbers % 1 == 0).all():
            dates = pd.to_datetime(numbers.astype(np.int64).astype(str), format=layout, errors="coerce")
            if dates.isna().mean() < 0.01:
                return np.asarray(dates)
    return numbers


def _from_parts(parts: list[Array]) -> Array:
    if np.nanmax(parts[0]) < 100:  # a year of two digits is the latest that is not in the future
        parts[0] = parts[0] + np.where(parts[0] + 2000 > pd.Timestamp.now().year, 1900, 2000)
    return np.asarray(
        pd.to_datetime(pd.DataFrame({"day": 1} | dict(zip(TIME_PARTS, parts, strict=False))), errors="coerce")
    )
