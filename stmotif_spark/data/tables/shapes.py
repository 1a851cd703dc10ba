"""Conversion of a table to a `Field`. A wide table has a column for each series; a long one, a row for each value."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array, allocate
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.field import Field
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.cells import as_text
from stmotif_spark.data.tables.climate_index import index_field
from stmotif_spark.data.tables.layout import calendar_columns, label_columns, time_columns
from stmotif_spark.data.tables.long import is_long, pivot
from stmotif_spark.data.tables.table import Table
from stmotif_spark.data.tables.times import parse_time_axis, zone_columns
from stmotif_spark.errors import UserError, listed


def to_field(table: Table, source: Source) -> Field:
    """Decide which columns hold times and which hold values, and convert the table as a wide or a long one."""
    if table.frame.empty:
        raise UserError("it has no rows of data.")
    table = replace(table, missing_words=source.missing_words)
    if index := index_field(table, source):
        return index
    transposed = source.time_axis in ("1", "-1")
    time_indices = [] if transposed else time_columns(table, source)
    table = table.without(table.empty_rows() if time_indices and table.has_raw_rows else _spacer_rows(table, source))
    if table.frame.empty:
        raise UserError("every value in it is missing.")
    time = parse_time_axis(table, time_indices, source.dates) if time_indices else None
    if time and source.time_start and not table.names[time_indices[0]] and _are_row_numbers(time):
        time = None
    notes = []
    if time_indices and table.names[time_indices[0]]:
        notes.append(f"Time is {listed(repr(table.names[i]) for i in time_indices)}.")
    data_columns = [i for i in range(len(table.names)) if i not in time_indices and (i or not table.has_row_names)]
    if time and time.dated:
        data_columns = sorted(set(data_columns) - set(zone_columns(table)))
    date_parts = set(calendar_columns(table.names)).intersection(data_columns)
    if time_indices and date_parts and not (source.series or source.columns.value):
        data_columns = [i for i in data_columns if i not in date_parts]
        notes.append(
            f"Left out, as parts of the date (`series`): {listed(repr(table.names[i]) for i in sorted(date_parts))}."
        )
    if source.columns.series or source.columns.value or (time and is_long(table, time, data_columns)):
        return pivot(table, source, time, data_columns, notes)
    if source.series and not transposed and any(table.names):
        data_columns = list(dict.fromkeys(table.column(name, "series") for name in source.series))
    elif time and 0 < len(labels := label_columns(table, data_columns)) < len(data_columns):
        data_columns = [i for i in data_columns if i not in labels]
        notes.append(f"Left out, as ids, counters or flags (`series`): {listed(repr(table.names[i]) for i in labels)}.")
    parsed = {i: table.numbers(i, required=bool(source.series)) for i in data_columns if not table.is_numeric[i]}
    text_columns = [i for i, values in parsed.items() if values is None]
    data_columns = [i for i in data_columns if i not in parsed or parsed[i] is not None]
    if not data_columns:
        raise UserError("it has no column of numbers besides time.")
    names = [table.names[i] or str(position) for position, i in enumerate(data_columns)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"more than one column is called {listed(map(repr, repeated))}. Give each its own name.")
    column_axis = Axis("series", np.array(names, object)) if any(table.names) else None
    values = _to_matrix(table.frame, data_columns, parsed)
    if transposed:
        name_columns = [0] if table.has_row_names else text_columns[:1]
        row_axis = None
        if name_columns:
            row_axis = Axis("series", as_text(table.frame.iloc[:, name_columns[0]]).to_numpy(object))
        names_as_table = Table.from_frame(pd.DataFrame({"time": names}))
        return Field(
            values, [row_axis, column_axis and parse_time_axis(names_as_table, [0], source.dates)], time_axis=1
        )
    if text_columns:
        left_out = listed(repr(table.names[i] or i + 1) for i in text_columns)
        notes.append(f"Left out, as they hold no numbers: {left_out}.")
    if not time_indices and not source.time_start:
        notes.append("There is no time column, so each row is the next time (`columns`, `time_axis`).")
    return Field(values, [time, column_axis], time_axis=0, notes=tuple(notes), unit=table.common_unit(data_columns))


def _are_row_numbers(time: Axis) -> bool:
    """Return whether the values only count the rows from 0 or 1, as pandas and R do."""
    return time.array.dtype.kind == "i" and time.array[0] in (0, 1) and bool((np.diff(time.array) == 1).all())


def _spacer_rows(table: Table, source: Source) -> Array:
    """Return the positions of the empty rows that are only spacing.

    Without a time column, a row with no values is either spacing or a time at which every value is missing.
    """
    empty_rows = table.empty_rows()
    if table.read_raw_rows is None or not len(empty_rows):
        return empty_rows[:0]
    raw_rows = table.read_raw_rows([int(row) for row in table.frame.index[empty_rows]])
    blank = np.array([not any(cells) for cells in raw_rows])
    lacks_separators = np.array([len(cells) < 2 <= len(table.names) for cells in raw_rows])
    trailing = empty_rows == len(table.frame) - len(empty_rows) + np.arange(len(empty_rows))
    ambiguous = blank & ~lacks_separators & ~trailing
    if ambiguous.any() and source.empty_rows is None:
        raise UserError(
            f"row {table.frame.index[empty_rows[ambiguous][0]] + 1} is empty, and with no time column it may be a "
            "missing time or only spacing. Set `empty_rows` to missing or skip."
        )
    missing_times = ambiguous & (source.empty_rows == "missing")
    return np.asarray(empty_rows[blank & ~missing_times])


def _to_matrix(frame: pd.DataFrame, columns: list[int], parsed: dict[int, Array | None]) -> Array:
    """Return the columns as a (rows, columns) array. `parsed` holds the numbers of those that were read as text."""
    if columns == list(range(frame.shape[1])):
        selected = frame
    elif columns == list(range(columns[0], columns[-1] + 1)):
        selected = frame.iloc[:, columns[0] : columns[-1] + 1]
    else:
        selected = frame.iloc[:, columns]
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(selected.dtypes)):
        return np.asarray(selected.to_numpy())
    matrix = allocate((len(columns), len(frame)), float)
    for row, i in zip(matrix, columns, strict=True):
        row[:] = parsed[i] if i in parsed else frame.iloc[:, i].to_numpy(float, na_value=np.nan)
    return matrix.T
