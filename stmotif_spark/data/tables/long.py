"""Conversion of a long table, which has a row for each value, to a `Field`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array, allocate
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, Axis, normalize_name
from stmotif_spark.data.dataset import check_size
from stmotif_spark.data.field import Field
from stmotif_spark.data.sampling import describe_step
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.cells import as_text, to_numbers
from stmotif_spark.data.tables.layout import STATION_ID_NAME, STATION_NAME, is_time_name, label_columns, text_columns
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError, listed

_DAY = np.timedelta64(23, "h")  # This is the shortest day, on which the clocks go forward.
_COORDINATE_PAIRS = (
    {"latitude": LATITUDE_NAMES, "longitude": LONGITUDE_NAMES},
    {"x": ("x", "easting"), "y": ("y", "northing")},
)


def is_long(table: Table, time: Axis, columns: list[int]) -> bool:
    """Return whether one of `columns` names the series of each row."""
    if len(columns) < 2 or not (candidates := _name_columns(table, columns)):
        return False
    if pd.Index(time.array).duplicated(keep=False).mean() > 0.5:
        return True
    if not any(table.names) and candidates[0] == 0 and len(candidates) > 1:
        return True  # This is one station of a file such as GHCN's: id, date, element, value and flags.
    # Series that share few times show themselves by the name of their column, or by each being evenly spaced.
    for column in candidates:
        cells, name = table.frame.iloc[:, column], normalize_name(table.names[column])
        is_text = bool(text_columns(table, [column]))
        if (STATION_NAME if is_text else STATION_ID_NAME).fullmatch(name):
            if 1 < cells.nunique() <= len(cells) / 2:
                return True
        elif is_text and time.array.dtype.kind == "M" and _common_step(np.diff(np.sort(time.array))) is None:
            step = _staggered_step(time.array, pd.factorize(cells)[0])
            if step is not None and step < _DAY:
                return True
    return False


def pivot(table: Table, source: Source, time: Axis | None, columns: list[int], notes: list[str]) -> Field:
    """Arrange the values by time and series. `columns` are those that do not give the time."""

    def require_one(role: str, candidates: list[int]) -> int:
        if len(candidates) != 1:
            names = listed(table.names[i] or i for i in candidates or columns)
            raise UserError(f"each row is one value of one series. Set `columns: {{{role}: …}}` to one of: {names}.")
        return candidates[0]

    if time is None:
        raise UserError(f"a long table needs a time. Set `columns: {{time: …}}` to one of: {listed(table.names)}.")
    roles, name_columns = source.columns, _name_columns(table, columns)
    time_codes, times = _distinct_times(time)
    if roles.series:
        key_columns = [table.column(name, "columns") for name in roles.series]
    else:
        key_columns = [require_one("series", _key_candidates(table, name_columns, time_codes))]
    positions, axes = zip(*(_series_axis(table, column, time_codes) for column in key_columns), strict=True)
    series_codes = np.ravel_multi_index(positions, tuple(map(len, axes)))
    if len(times) > 1.5 * np.bincount(series_codes).max():
        time = _aligned(time, series_codes, notes)
        time_codes, times = _distinct_times(time)
    others = [i for i in columns if i not in (*key_columns, *name_columns) and not is_time_name(table.names[i])]
    if roles.value:
        value_column = table.column(roles.value, "columns")
    else:
        value_column = require_one("value", _value_candidates(table, others, series_codes))
    shape = (len(times), *map(len, axes))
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
    key_names = listed(repr(table.names[i] or i) for i in key_columns)
    notes.append(f"A long table: series are {key_names}, values {table.names[value_column] or value_column!r}.")
    coordinates = _coordinates(table, [i for i in others if i != value_column], series_codes) if len(axes) == 1 else {}
    return Field(values, [times, *axes], 0, coordinates, notes=tuple(notes), unit=table.common_unit([value_column]))


def _name_columns(table: Table, columns: list[int]) -> list[int]:
    """Return the columns that could name the series: text, folder names, and whole numbers called station or id."""
    called_station = [i for i in columns if STATION_NAME.fullmatch(normalize_name(table.names[i]))]
    numbered = [i for i in called_station if not (table.parse(i, rows=200)[0] % 1 > 0).any()]
    return sorted({*text_columns(table, columns), *numbered, *set(table.partition_columns).intersection(columns)})


def _key_candidates(table: Table, columns: list[int], time_codes: Array) -> list[int]:
    """Return the columns that distinguish the rows that share a time, as a column of remarks does not."""
    if len(columns) < 2:
        return columns
    # An id and a name divide the rows in the same way, so only one of them is a candidate. Text is preferred.
    column_by_division: dict[bytes, int] = {}
    for column in dict.fromkeys([*text_columns(table, columns), *columns]):
        codes = pd.factorize(table.frame.iloc[:, column])[0]
        if 0 < codes.max() < len(codes) - 1 and _pairs_are_unique(time_codes, codes):
            column_by_division.setdefault(codes.tobytes(), column)
    is_one_series = (
        not column_by_division and table.frame.iloc[:, columns[0]].nunique() == 1 and pd.Index(time_codes).is_unique
    )
    return columns[:1] if is_one_series else list(column_by_division.values()) or columns


def _value_candidates(table: Table, columns: list[int], series_codes: Array) -> list[int]:
    """Return the columns that could hold the values, as flags and columns that never change in a series do not."""
    if len(columns) < 2:
        return columns
    labels = label_columns(table, columns)
    return [i for i in columns if i not in labels and _per_series(table, i, series_codes) is None] or columns


def _per_series(table: Table, column: int, series_codes: Array) -> Array | None:
    """Return the one number that a column has for each series, or None if it changes within a series."""
    groups = pd.Series(table.parse(column)[0]).groupby(series_codes)
    return None if (groups.min() < groups.max()).any() else np.asarray(groups.first())


def _coordinates(table: Table, columns: list[int], series_codes: Array) -> dict[str, Array]:
    """Return the latitude and longitude, or x and y, of every series, or nothing if the table does not fix both."""
    for pair in _COORDINATE_PAIRS:
        found = {name: i for name in pair for i in columns if normalize_name(table.names[i]) in pair[name]}
        places = {name: _per_series(table, column, series_codes) for name, column in found.items()}
        known = {name: values for name, values in places.items() if values is not None and np.isfinite(values).all()}
        if len(known) == 2:
            return known
    return {}


def _distinct_times(time: Axis) -> tuple[Array, Axis]:
    """Return the position of each row among the sorted distinct times, and those times."""
    codes, values = pd.factorize(time.array, sort=True)
    offsets = None if time.utc_offsets is None else pd.Series(time.utc_offsets).groupby(codes).first().to_numpy()
    return codes, replace(time, values=np.asarray(values), utc_offsets=offsets)


def _common_step(steps: Array) -> Array | None:
    """Return the step that at least four in five of the steps are close to, or None."""
    if len(steps) < 4:
        return None
    median = np.sort(steps)[len(steps) // 2]
    return np.asarray(median) if np.mean(np.abs(steps - median) <= median / 8) >= 0.8 else None


def _staggered_step(times: Array, series_codes: Array) -> Array | None:
    """Return the step of series that are each evenly spaced, but fall between each other's times. Otherwise None."""
    order = np.lexsort((times, series_codes))
    step = _common_step(np.diff(times[order])[np.diff(series_codes[order]) == 0])
    return step if step is not None and np.mean(np.diff(np.unique(times)) < step * 0.75) > 0.3 else None


def _aligned(time: Axis, series_codes: Array, notes: list[str]) -> Axis:
    """Move the times of series that report at different minutes to the nearest step of the longest series."""
    values = time.array
    if values.dtype.kind not in "Miuf" or (step := _staggered_step(values, series_codes)) is None:
        return time
    if time.utc_offsets is not None and _staggered_step(time.local_values, series_codes) is None and step >= _DAY:
        return Axis(time.name, time.local_values)  # Daily values from several zones share their local times.
    step_text = describe_step(time, float(step / np.timedelta64(1, "s") if time.dated else step))
    if time.dated and step < _DAY:
        origin = values[series_codes == np.bincount(series_codes).argmax()].min()
        step_counts = np.ceil((values - origin) / step - 0.5).astype(np.int64)
        if _pairs_are_unique(step_counts, series_codes):
            notes.append(f"The stations do not share their times, so each is moved to the nearest step of {step_text}.")
            return replace(time, values=origin + step_counts * step)
    raise UserError(
        f"its stations each report every {step_text}, but seldom at the same time, so every series would be full of "
        "gaps. Round the times to a common step, or keep only the stations that share their times."
    )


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
