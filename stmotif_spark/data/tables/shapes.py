"""Wide tables (a column is a series) and long ones (a row is one value) as fields."""

from collections import Counter
from typing import Any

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
from stmotif_spark.data.tables.times import time_axis
from stmotif_spark.errors import UserError, listed


def to_field(table: Table, source: Source) -> Field:
    if table.frame.empty:
        raise UserError("it has no rows of data.")
    transposed = source.time_axis in ("1", "-1")
    times = [] if transposed else time_columns(table, source)
    table = table.without(table.empty_rows() if times and table.from_file else _padding(table, source))
    if table.frame.empty:
        raise UserError("every value in it is missing.")
    time = time_axis(table, times, source) if times else None
    notes = [f"Time is {listed(repr(table.names[i]) for i in times)}."] if times and table.names[times[0]] else []
    rest = [i for i, name in enumerate(table.names) if i not in times and (i or not table.has_row_names)]
    parts = set(calendar_columns(table.names)).intersection(rest)
    if times and parts and not (source.series or source.columns.value):
        rest = [i for i in rest if i not in parts]
        notes.append(
            f"Left out, as parts of the date (`series`): {listed(repr(table.names[i]) for i in sorted(parts))}."
        )
    if source.columns.series or source.columns.value or (time and _is_long(table, time, rest)):
        return _long(table, source, time, rest, notes)
    if source.series and not transposed and any(table.names):
        rest = list(dict.fromkeys(table.column(name, "series") for name in source.series))
    converted = {i: table.numbers(i, required=bool(source.series)) for i in rest if not table.numeric[i]}
    words = [i for i, values in converted.items() if values is None]
    if not (rest := [i for i in rest if converted.get(i, True) is not None]):
        raise UserError("it has no column of numbers besides time.")
    names = [table.names[i] or str(n) for n, i in enumerate(rest)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"more than one column is called {listed(map(repr, repeated))}. Give each its own name.")
    across = Axis("series", np.array(names, object)) if any(table.names) else None
    values = _matrix(table.frame, rest, converted)
    if transposed:
        labels = [0] if table.has_row_names else words[:1]
        rows = Axis("series", as_text(table.frame.iloc[:, labels[0]]).to_numpy(object)) if labels else None
        heading = Table.of_frame(pd.DataFrame({"time": names}))
        return Field(values, [rows, across and time_axis(heading, [0], source)], 1)
    if words:
        notes.append(f"Left out, as they hold no numbers: {listed(repr(table.names[i] or i + 1) for i in words)}.")
    if not times:
        notes.append("There is no time column, so each row is the next time (`columns`, `time_axis`).")
    return Field(values, [time, across], 0, notes=tuple(notes))


def _padding(table: Table, source: Source) -> Array:
    """Without a time column, a row with no values is either nothing or a missing time. These are the former."""
    empty = table.empty_rows()
    if table.cells is None or not len(empty):
        return empty[:0]
    typed = table.cells([int(row) for row in table.frame.index[empty]])
    blank = np.array([not any(cells) for cells in typed])
    bare_line = np.array([len(cells) < 2 <= len(table.names) for cells in typed])
    trailing = empty == len(table.frame) - len(empty) + np.arange(len(empty))
    doubtful = blank & ~bare_line & ~trailing
    if doubtful.any() and source.empty_rows is None:
        raise UserError(
            f"row {table.frame.index[empty[doubtful][0]] + 1} is empty, and with no time column it may be a missing "
            "time or only spacing. Set `empty_rows` to missing or skip."
        )
    return np.asarray(empty[blank & ~(doubtful & (source.empty_rows == "missing"))])


def _matrix(frame: Any, columns: list[int], converted: dict[int, Array | None]) -> Array:
    together = columns == list(range(columns[0], columns[-1] + 1))
    part = (
        frame
        if columns == list(range(frame.shape[1]))
        else frame.iloc[:, slice(columns[0], columns[-1] + 1) if together else columns]
    )
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(part.dtypes)):
        return np.asarray(part.to_numpy())
    matrix = allocate((len(columns), len(frame)), float)
    for row, i in zip(matrix, columns, strict=True):
        row[:] = converted[i] if i in converted else frame.iloc[:, i].to_numpy(float, na_value=np.nan)
    return matrix.T


def _words(table: Table, columns: list[int]) -> list[int]:
    textual = [i for i in columns if not table.numeric[i]]
    return [i for i in textual if to_numbers(table.frame.iloc[:200, i], table.decimal)[1].mean() > 0.5]


def _is_long(table: Table, time: Axis, rest: list[int]) -> bool:
    """Times repeat throughout, and a column of words could say why."""
    return len(rest) > 1 and bool(_words(table, rest)) and pd.Index(time.array).duplicated(keep=False).mean() > 0.5


def _long(table: Table, source: Source, time: Axis | None, rest: list[int], notes: list[str]) -> Field:
    def only(key: str, choices: list[int]) -> int:
        if len(choices) != 1:
            names = listed(table.names[i] or i for i in choices or rest)
            raise UserError(f"each row is one value of one series. Set `columns: {{{key}: …}}` to one of: {names}.")
        return choices[0]

    if time is None:
        raise UserError(f"a long table needs a time. Set `columns: {{time: …}}` to one of: {listed(table.names)}.")
    asked, words = source.columns, _words(table, rest)
    rows, stamps = pd.factorize(time.array, sort=True)
    # A column of remarks does not tell the rows of one time apart.
    telling = [i for i in words if len(words) > 1 and _distinct(rows, pd.factorize(table.frame.iloc[:, i])[0])]
    keys = [table.column(name, "columns") for name in asked.series or ()] or [only("series", telling or words)]
    others = [i for i in rest if i not in keys and i not in words and not is_time_name(table.names[i])]
    value = table.column(asked.value, "columns") if asked.value else only("value", others)
    places, axes = zip(*(_series_axis(table, key, rows) for key in keys), strict=True)
    shape = (len(stamps), *map(len, axes))
    check_size(shape)
    cell = np.ravel_multi_index((rows, *places), shape)
    taken = np.zeros(shape, bool)
    taken.flat[cell] = True
    if np.count_nonzero(taken) < len(cell):
        again = np.flatnonzero(pd.Index(cell).duplicated())[:5]
        found = [
            f"{when} for {', '.join(str(table.frame.iloc[row, key]) for key in keys)} (row "
            f"{table.frame.index[row] + 1})"
            for row, when in zip(again, time.take(again).labels(), strict=True)
        ]
        raise UserError(f"it repeats {listed(found)}. Keep one value for each time and series.")
    values = allocate(shape, float)
    values.fill(np.nan)
    values.flat[cell] = table.numbers(value)
    notes.append(
        f"A long table: series are {listed(repr(table.names[i]) for i in keys)}, values {table.names[value]!r}."
    )
    return Field(values, [Axis(time.name, np.asarray(stamps)), *axes], 0, notes=tuple(notes))


def _distinct(rows: Array, codes: Array) -> bool:
    return bool(pd.Index(rows * (codes.max() + 2) + codes).is_unique)


def _series_axis(table: Table, column: int, rows: Array) -> tuple[Array, Axis]:
    """Each row's place on the axis. Numbered series are in numeric order, named ones in the file's."""
    cells = table.frame.iloc[:, column]
    if cells.isna().any():
        raise UserError(
            f"{table.place(int(cells.isna().argmax()), column)} is empty or NA, so it names no series. Rename it, "
            "or remove that row."
        )
    codes, spellings = pd.factorize(cells)
    text = as_text(pd.Series(spellings))
    # Bern, BERN and "Bern." are one station, unless they have values at the same time.
    folded = pd.factorize(text.str.normalize("NFKC").str.casefold().str.rstrip(". ").str.split().str.join(" "))[0]
    merged = folded if folded.max() + 1 == len(text) or _distinct(rows, folded[codes]) else pd.factorize(text)[0]
    commonest = pd.Series(np.bincount(codes)).groupby(merged).idxmax()
    codes, labels = merged[codes], text[commonest].to_numpy(object)
    numbers, stray = to_numbers(pd.Series(labels), table.decimal or ".")
    if stray.any() or np.isnan(numbers).any() or len(np.unique(numbers)) < len(labels):
        # The fullest time shows the order best: a series absent at first would otherwise come last.
        fullest = pd.unique(codes[rows == np.bincount(rows).argmax()])
        order = fullest if len(fullest) == len(labels) else np.arange(len(labels))
    else:
        order = np.argsort(numbers)
        if not any(label.startswith("0") and label[1:2].isdigit() for label in labels):
            labels = numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers
    return np.argsort(order)[codes], Axis(table.names[column] or "series", labels[order])
