"""Conversion of a table to a `Field`. A wide table has a column for each series; a long one, a row for each value."""

from collections import Counter

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array, allocate
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.dataset import check_size
from stmotif_spark.data.field import Field
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.cells import as_text, to_numbers
from stmotif_spark.data.tables.layout import calendar_columns, is_time_name, time_columns
from stmotif_spark.data.tables.table import Table
from stmotif_spark.data.tables.times import parse_time_axis
from stmotif_spark.errors import UserError, listed


def to_field(table: Table, source: Source) -> Field:
    """Decide which columns hold times and which hold values, and convert the table as a wide or a long one."""
    if table.frame.empty:
        raise UserError("it has no rows of data.")
    transposed = source.time_axis in ("1", "-1")
    time_indices = [] if transposed else time_columns(table, source)
    table = table.without(table.empty_rows() if time_indices and table.has_raw_rows else _spacer_rows(table, source))
    if table.frame.empty:
        raise UserError("every value in it is missing.")
    time = parse_time_axis(table, time_indices, source) if time_indices else None
    notes = []
    if time_indices and table.names[time_indices[0]]:
        notes.append(f"Time is {listed(repr(table.names[i]) for i in time_indices)}.")
    data_columns = [i for i in range(len(table.names)) if i not in time_indices and (i or not table.has_row_names)]
    date_parts = set(calendar_columns(table.names)).intersection(data_columns)
    if time_indices and date_parts and not (source.series or source.columns.value):
        data_columns = [i for i in data_columns if i not in date_parts]
        notes.append(
            f"Left out, as parts of the date (`series`): {listed(repr(table.names[i]) for i in sorted(date_parts))}."
        )
    if source.columns.series or source.columns.value or (time and _is_long(table, time, data_columns)):
        return _pivot_long_table(table, source, time, data_columns, notes)
    if source.series and not transposed and any(table.names):
        data_columns = list(dict.fromkeys(table.column(name, "series") for name in source.series))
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
        label_columns = [0] if table.has_row_names else text_columns[:1]
        row_axis = None
        if label_columns:
            row_axis = Axis("series", as_text(table.frame.iloc[:, label_columns[0]]).to_numpy(object))
        names_as_table = Table.from_frame(pd.DataFrame({"time": names}))
        return Field(values, [row_axis, column_axis and parse_time_axis(names_as_table, [0], source)], time_axis=1)
    if text_columns:
        left_out = listed(repr(table.names[i] or i + 1) for i in text_columns)
        notes.append(f"Left out, as they hold no numbers: {left_out}.")
    if not time_indices:
        notes.append("There is no time column, so each row is the next time (`columns`, `time_axis`).")
    return Field(values, [time, column_axis], time_axis=0, notes=tuple(notes))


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


def _text_columns(table: Table, columns: list[int]) -> list[int]:
    """Return those of `columns` in which most of the first cells are neither numbers nor missing."""
    non_numeric = [i for i in columns if not table.is_numeric[i]]
    return [i for i in non_numeric if to_numbers(table.frame.iloc[:200, i], table.decimal)[1].mean() > 0.5]


def _is_long(table: Table, time: Axis, data_columns: list[int]) -> bool:
    """Return whether most times repeat and there is a text column that could name the series."""
    return (
        len(data_columns) > 1
        and bool(_text_columns(table, data_columns))
        and pd.Index(time.array).duplicated(keep=False).mean() > 0.5
    )


def _pivot_long_table(
    table: Table, source: Source, time: Axis | None, data_columns: list[int], notes: list[str]
) -> Field:
    def require_one(role: str, candidates: list[int]) -> int:
        if len(candidates) != 1:
            names = listed(table.names[i] or i for i in candidates or data_columns)
            raise UserError(f"each row is one value of one series. Set `columns: {{{role}: …}}` to one of: {names}.")
        return candidates[0]

    if time is None:
        raise UserError(f"a long table needs a time. Set `columns: {{time: …}}` to one of: {listed(table.names)}.")
    roles, text_columns = source.columns, _text_columns(table, data_columns)
    time_codes, unique_times = pd.factorize(time.array, sort=True)
    # A column of series names distinguishes the rows that share a time. A column of remarks does not.
    identifying_columns = [
        i
        for i in text_columns
        if len(text_columns) > 1 and _pairs_are_unique(time_codes, pd.factorize(table.frame.iloc[:, i])[0])
    ]
    if roles.series:
        key_columns = [table.column(name, "columns") for name in roles.series]
    else:
        key_columns = [require_one("series", identifying_columns or text_columns)]
    value_candidates = [
        i for i in data_columns if i not in key_columns and i not in text_columns and not is_time_name(table.names[i])
    ]
    value_column = table.column(roles.value, "columns") if roles.value else require_one("value", value_candidates)
    positions, axes = zip(*(_series_axis(table, column, time_codes) for column in key_columns), strict=True)
    shape = (len(unique_times), *map(len, axes))
    check_size(shape)
    flat_indices = np.ravel_multi_index((time_codes, *positions), shape)
    occupied = np.zeros(shape, bool)
    occupied.flat[flat_indices] = True
    if np.count_nonzero(occupied) < len(flat_indices):
        duplicate_rows = np.flatnonzero(pd.Index(flat_indices).duplicated())[:5]
        examples = []
        for row, time_label in zip(duplicate_rows, time.take(duplicate_rows).labels(), strict=True):
            series_label = ", ".join(str(table.frame.iloc[row, column]) for column in key_columns)
            examples.append(f"{time_label} for {series_label} (row {table.frame.index[row] + 1})")
        raise UserError(f"it repeats {listed(examples)}. Keep one value for each time and series.")
    values = allocate(shape, float)
    values.fill(np.nan)
    values.flat[flat_indices] = table.numbers(value_column)
    key_names = listed(repr(table.names[i]) for i in key_columns)
    notes.append(f"A long table: series are {key_names}, values {table.names[value_column]!r}.")
    return Field(values, [Axis(time.name, np.asarray(unique_times)), *axes], time_axis=0, notes=tuple(notes))


def _pairs_are_unique(time_codes: Array, series_codes: Array) -> bool:
    """Return whether no two rows have both the same time and the same series."""
    return bool(pd.Index(time_codes * (series_codes.max() + 2) + series_codes).is_unique)


def _series_axis(table: Table, column: int, time_codes: Array) -> tuple[Array, Axis]:
    """Return each row's position on the axis that a column of series names defines, and that axis.

    Numbered series are put in numeric order. Named series keep the order of the file.
    """
    cells = table.frame.iloc[:, column]
    if cells.isna().any():
        raise UserError(
            f"{table.place(int(cells.isna().argmax()), column)} is empty or NA, so it names no series. Rename it, "
            "or remove that row."
        )
    codes, unique_cells = pd.factorize(cells)
    spellings = as_text(pd.Series(unique_cells))
    # Bern, BERN and "Bern." are merged into one station, unless they have values at the same time.
    normalized = spellings.str.normalize("NFKC").str.casefold().str.rstrip(". ").str.split().str.join(" ")
    series_of_spelling = pd.factorize(normalized)[0]
    merges_spellings = series_of_spelling.max() + 1 != len(spellings)
    if merges_spellings and not _pairs_are_unique(time_codes, series_of_spelling[codes]):
        series_of_spelling = pd.factorize(spellings)[0]
    most_common_spelling = pd.Series(np.bincount(codes)).groupby(series_of_spelling).idxmax()
    codes = series_of_spelling[codes]  # From here on, a row's code identifies its series instead of its spelling.
    labels = spellings[most_common_spelling].to_numpy(object)
    numbers, invalid = to_numbers(pd.Series(labels), table.decimal or ".")
    if invalid.any() or np.isnan(numbers).any() or len(np.unique(numbers)) < len(labels):
        # The order is taken from the time with the most rows. Otherwise a series that starts late would come last.
        order = pd.unique(codes[time_codes == np.bincount(time_codes).argmax()])
        if len(order) != len(labels):
            order = np.arange(len(labels))
    else:
        order = np.argsort(numbers)
        zero_padded = any(label.startswith("0") and label[1:2].isdigit() for label in labels)
        if not zero_padded:
            labels = numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers
    return np.argsort(order)[codes], Axis(table.names[column] or "series", labels[order])
