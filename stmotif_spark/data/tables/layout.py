"""Detection of the roles of a table's columns. An ambiguous layout raises an error that names the key to set."""

import re

import numpy as np
import pandas as pd

from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, TIME_NAMES, normalize_name
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.cells import as_text, classify_cell
from stmotif_spark.data.tables.dates import TIME_OF_DAY
from stmotif_spark.data.tables.table import Table
from stmotif_spark.data.tables.times import TIME_PARTS, holds_compact_dates, looks_like_dates
from stmotif_spark.errors import UserError, listed

_ABBREVIATIONS = {"yr": "year", "yyyy": "year", "mon": "month", "mo": "month", "mm": "month", "dy": "day", "dd": "day"}
SAMPLE_COLUMNS = 40  # Only this many columns, from the left, are used to classify a row.
_STATION = r"(station|stn|site|sensor|gauge|gage|well|location|place|city|device|logger)s?[_ .-]?"
STATION_ID_NAME = re.compile(rf"{_STATION}(id|no|nr|num|number|code|name)\.?|staid|wban|usaf")
STATION_NAME = re.compile(rf"{STATION_ID_NAME.pattern}|{_STATION}|series([_ ]?id)?|id|name")
_PLACE_NAMES = (*LATITUDE_NAMES, *LONGITUDE_NAMES, "elevation", "elev", "altitude", "alt")
_CLOCK_NAMES = ("time", "hour", "hr", "hh", "hhmm", "hour ending", "hour_ending")
_COUNTER_NAMES = ("record", "recno", "rec", "row", "index", "id", "no", "no.", "nr", "#", "sample", "scan")
_FLAG_NAME = re.compile(r"qn(_\d+)?|\d+_\d+\w*_cd|(.*[_ ])?(flag|qc)")  # DWD writes QN_9, and USGS 11_00060_cd.


def is_time_name(name: str) -> bool:
    return (
        normalize_name(name) in TIME_NAMES
        or re.fullmatch(r"(time|date)_\w+|\w+[_ ](date|time|datum)", normalize_name(name)) is not None
    )


def time_columns(table: Table, source: Source) -> list[int]:
    """Return the columns that give the time: none, one, a date and a time of day, or parts such as year and month."""
    if requested := source.columns.time:
        if [name.casefold() for name in requested] == ["none"]:
            return []
        return [table.column(name, "columns") for name in requested]
    names_with_roles = (*(source.series or ()), source.columns.value or "", *(source.columns.series or ()))
    assigned = {name.casefold() for name in names_with_roles} - {""}
    unassigned = [(i, name) for i, name in enumerate(table.names) if name.casefold() not in assigned]
    with_dates = [i for i, _ in unassigned if not table.is_numeric[i] and looks_like_dates(table.frame.iloc[:, i])]
    named_as_time = [i for i, name in unassigned if is_time_name(name) and (normalize_name(name) != "t" or i == 0)]
    if pair := _date_and_clock_columns(table, with_dates, [i for i, _ in unassigned[:SAMPLE_COLUMNS]]):
        return pair
    date_parts = [i for i in calendar_columns(table.names) if table.names[i].casefold() not in assigned]
    candidates = with_dates or named_as_time
    candidates = candidates or [i for i, _ in unassigned[:SAMPLE_COLUMNS] if holds_compact_dates(table, i)]
    if len(candidates) > 1:
        choices = listed(table.names[i] or i for i in candidates)
        raise UserError(f"several columns may be time. Set `columns: {{time: …}}` to one of: {choices}.")
    if candidates or (date_parts == [0]) or (date_parts and source.series):
        return candidates or date_parts
    if names := ", ".join(table.names[i] for i in date_parts):
        raise UserError(
            f"the columns {names} would pass for series. Set `columns: {{time: [{names}]}}` to make dates of them, "
            "or list the `series`."
        )
    if source.time_axis is None:
        _reject_dates_as_column_names(table)
    if table.has_row_names:
        return [0]
    first_column = table.frame.iloc[:, 0]
    has_enough_data = len(table.names) > 1 and len(first_column) >= 8
    if has_enough_data and table.is_numeric[0] and table.has_raw_rows and not source.series:
        steps = np.diff(first_column.dropna().to_numpy(float))
        if len(steps) and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01, atol=0):
            raise UserError(
                f"its first column rises evenly, so it may be time and not a series. "
                f"Set `columns: {{time: {table.names[0] or 0}}}`, or `columns: {{time: none}}`."
            )
    return []


def _date_and_clock_columns(table: Table, with_dates: list[int], columns: list[int]) -> list[int]:
    """Return a column of dates and one of times of day, written as 13:30, 1330 or 13, if the table has such a pair."""
    first_cells = {i: str(table.frame.iloc[:, i].dropna().iloc[0]).strip() for i in with_dates}
    clocks = [i for i, cell in first_cells.items() if re.fullmatch(TIME_OF_DAY, cell)]
    named = [i for i in columns if i not in with_dates and normalize_name(table.names[i]) in _CLOCK_NAMES]
    if len(clocks or named) != 1:
        return []
    dates = [i for i in with_dates if i not in clocks] or [
        i for i in columns if is_time_name(table.names[i]) and 17e6 < table.parse(i, rows=1)[0][0] < 23e6
    ]
    if len(dates) != 1 or clocks:
        return dates + clocks if len(dates) == 1 else []
    # Numbers complete the time only if the dates repeat and have no time of day themselves.
    cells, hours = table.frame.iloc[:, dates[0]], pd.Series(table.parse(named[0])[0])
    has_clock = as_text(cells.iloc[:1000]).str.replace("00:00:00", "").str.contains(":").any()
    return (
        dates + named if not has_clock and not cells.is_unique and hours.nunique() > 2 and hours.max() <= 2400 else []
    )


def label_columns(table: Table, columns: list[int]) -> list[int]:
    """Return the columns whose numbers are not measurements: a station's id or place, a row counter or a flag."""

    def is_label(column: int) -> bool:
        name = normalize_name(table.names[column])
        describes_station = name in _PLACE_NAMES or (name != "series" and STATION_NAME.fullmatch(name))
        if not describes_station and name not in _COUNTER_NAMES:
            return column in table.partition_columns or _FLAG_NAME.fullmatch(name) is not None
        numbers = table.parse(column)[0]
        steps = np.diff(numbers[~np.isnan(numbers)])
        if not len(steps):
            return False
        # A logger's counter may restart or skip rows, so most of its steps are enough.
        return bool(
            (describes_station and not steps.any()) or (name in _COUNTER_NAMES and np.mean(abs(steps) == 1) > 0.7)
        )

    return list(filter(is_label, columns))


def text_columns(table: Table, columns: list[int]) -> list[int]:
    """Return those of `columns` in which most of the first cells are neither numbers nor missing."""
    return [i for i in columns if not table.is_numeric[i] and table.parse(i, rows=200)[1].mean() > 0.5]


def calendar_columns(names: list[str]) -> list[int]:
    """Return the indices of the columns called year, month, day and so on, in that order.

    Abbreviations count only if there is a year column, because MO without one means Missouri rather than month.
    """
    plain_names = [normalize_name(name) for name in names]
    expanded_names = [_ABBREVIATIONS.get(name, name) for name in plain_names]
    if "year" in expanded_names:
        plain_names = expanded_names
    return [i for part in TIME_PARTS for i, name in enumerate(plain_names) if name == part]


def _reject_dates_as_column_names(table: Table) -> None:
    names = table.names[:SAMPLE_COLUMNS]
    dates = [name for name in names if classify_cell(name) == "date" or re.fullmatch(r"(19|20)\d\d", name)]
    if len(dates) > max(2, len(names) / 2):
        raise UserError(
            f"its columns are called {listed(dates, 3)}, so time may run across it. "
            "Set `time_axis` to 1 if each row is a series, or to 0 if each column is."
        )
