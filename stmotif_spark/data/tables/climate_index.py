"""Reading of a climate index, which has a row for each year and a column for each month, as one monthly series."""

import re

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.field import Field
from stmotif_spark.data.source import Columns, Source
from stmotif_spark.data.tables.cells import MONTHS, classify_cell
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError, listed

# A running mean of three months is dated by its middle month.
_SEASONS = ["djf", "jfm", "fma", "mam", "amj", "mjj", "jja", "jas", "aso", "son", "ond", "ndj"]
_MAX_WIDTH = 24  # Annual and seasonal means may follow the months.


def may_be_index(source: Source) -> bool:
    """Return whether the keys leave the roles of the columns open."""
    return source.columns == Columns() and not source.series and source.time_axis is None


def is_year_row(cells: list[str]) -> bool:
    return 13 <= len(cells) <= _MAX_WIDTH and _is_year(cells[0]) and "number" in map(classify_cell, cells[1:])


def index_table(rows: list[list[str]], source: Source, decimal: str | None) -> Table | None:
    """Return the years among all the rows of a text file, or None if the file is not a climate index.

    NOAA writes the first and last year above them, and the missing marker and a description below. The latest year
    may be incomplete.
    """
    start = next(i for i, row in enumerate(rows) if is_year_row(row))
    width = len(rows[start])
    headers = [row for row in rows[:start] if _month_columns(row) or sum(map(bool, row)) in (width - 1, width)]
    header = next(filter(_month_columns, reversed(headers)), headers[-1] if headers else [])
    if header and not _month_columns(header):
        return None
    names = ["", *header] if _month_columns(header)[:1] == [0] else header
    kept = {}
    for i, row in enumerate(rows):
        kinds = [classify_cell(cell) for cell in row if cell.casefold() not in map(str.casefold, source.missing_words)]
        is_incomplete_year = i >= start and len(row) > 1 and _is_year(row[0]) and kinds[1:2] != ["text"]
        # A row of numbers with a mistyped cell is kept, so that it is reported instead of passing for a note.
        if row != header and (is_incomplete_year or (len(row) > 12 and kinds.count("number") > 6)):
            kept[i] = row
    if not kept or any(len(row) < 13 for row in list(kept.values())[:-1]) or max(map(len, kept.values())) > width:
        return None
    frame = pd.DataFrame.from_dict(kept, orient="index", dtype=object)
    while frame.shape[1] > 13 and not frame.iloc[:, -1].any():
        frame = frame.iloc[:, :-1]
    footer = next((filled for row in rows[max(kept) + 1 :] if (filled := list(filter(None, row)))), [])
    if len(footer) == 1 and re.fullmatch(r"-?9[\d.]+", footer[0]):
        frame = frame.mask(frame.apply(pd.to_numeric, errors="coerce") == float(footer[0]))
    names = (names + [""] * width)[: frame.shape[1]]
    table = Table(frame, names, False, decimal, missing_words=source.missing_words)
    return table if _layout(table) else None


def index_field(table: Table, source: Source) -> Field | None:
    """Return the table as one monthly series, or None if it is not a climate index."""
    if not may_be_index(source) or not 13 <= len(table.names) <= _MAX_WIDTH:
        return None
    table = table.without(table.empty_rows())
    if not (layout := _layout(table)):
        return None
    years, columns = layout
    values = np.column_stack([np.asarray(table.numbers(column)) for column in columns]).reshape(-1, 1)
    months = (12 * (years.astype(np.int64)[:, None] - 1970) + np.arange(12)).ravel().astype("M8[M]").astype("M8[s]")
    note = "A row for each year and a column for each month make one monthly series (`columns`)."
    return Field(values, [Axis("date", months), None], time_axis=0, notes=(note,), unit=table.common_unit(columns))


def _layout(table: Table) -> tuple[Array, list[int]] | None:
    """Return the year of each row and the columns from January to December, or None if the table lacks either."""
    columns = _month_columns(table.names)
    if columns:
        year_columns = [i for i in range(len(table.names)) if i not in columns]
    elif not any(table.names) and (len(table.names) == 13 or _ends_with_annual_column(table)):
        columns, year_columns = list(range(1, 13)), [0]
    else:
        return None
    for column in year_columns:
        years = table.parse(column)[0]
        are_years = (years % 1 == 0) & (years >= 1000) & (years < 2500)
        is_plausible = any(table.names) or (len(years) > 1 and np.median(np.abs(np.diff(years))) == 1)
        if are_years.all() and is_plausible and len(set(years)) == len(years):
            return years, columns
    return None


def _ends_with_annual_column(table: Table) -> bool:
    """Return whether there are 14 columns, and the last is usually the rounded mean or total of the 12 before it."""
    if len(table.names) != 14:
        return False
    *months, annual = (table.parse(column)[0] for column in range(1, 14))
    mean, tolerance = np.mean(months, axis=0), 0.1 * np.std(months, axis=0)
    return bool(np.mean((np.abs(annual - mean) <= tolerance) | (np.abs(annual / 12 - mean) <= tolerance)) > 0.5)


def _month_columns(names: list[str]) -> list[int]:
    """Return the positions of the names for January to December, or nothing if there are no such names."""
    short = [name.casefold().lstrip("0")[:3] for name in names]
    if all(short.count(month) == 1 for month in MONTHS):
        columns = [short.index(month) for month in MONTHS]
        if np.count_nonzero(np.diff(columns) == 1) == 10 and columns[0] == columns[-1] + 1:
            raise UserError(
                f"its months run {listed(names[min(columns) :], 3)}, so a row spans two years and does not say which. "
                "Save it with a row for each calendar year, or with a column of dates."
            )
        return columns
    numbered = [str(month) for month in range(1, 13)]
    for start in range(len(names) - 11):
        twelve = short[start : start + 12]
        # Most European languages share at least five of the English abbreviations.
        is_translated = sum(name == month for name, month in zip(twelve, MONTHS, strict=True)) >= 5
        if is_translated or twelve == _SEASONS or (twelve == numbered and "13" not in short):
            return list(range(start, start + 12))
    return []


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"[12]\d{3}", cell) is not None
