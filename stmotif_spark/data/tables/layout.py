"""Detection of a table's header and time columns. An ambiguous layout raises an error that names the key to set."""

import re
from collections import Counter

import numpy as np

from stmotif_spark.data.axis import TIME_NAMES, normalize_name
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.cells import CellKind, classify_cell
from stmotif_spark.data.tables.table import Header, Table
from stmotif_spark.data.tables.times import TIME_PARTS, looks_like_dates
from stmotif_spark.errors import UserError, listed

HEADER_SEARCH_ROWS = 300
_ABBREVIATIONS = {"yr": "year", "yyyy": "year", "mon": "month", "mo": "month", "mm": "month", "dy": "day", "dd": "day"}
_SAMPLE_COLUMNS = 40  # Only this many columns, from the left, are used to classify a row.


def is_time_name(name: str) -> bool:
    return (
        normalize_name(name) in TIME_NAMES
        or re.fullmatch(r"(time|date)_\w+|\w+[_ ](date|time)", normalize_name(name)) is not None
    )


class _FirstRows:
    """The first rows of a file. Their lower half determines the table's width and the kind of each column."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.non_empty = [i for i, row in enumerate(rows) if any(row)]
        if not self.non_empty:
            raise UserError("it is empty.")
        self.lower_half = [rows[i] for i in self.non_empty[len(self.non_empty) // 2 :]]
        self.width = Counter(map(len, self.lower_half)).most_common(1)[0][0]
        self.column_kinds: dict[int, CellKind] = {}  # Only columns of numbers or dates have an entry.
        for column in range(min(self.width, _SAMPLE_COLUMNS)):
            kind_counts = Counter(classify_cell(row[column]) for row in self.lower_half[:50] if column < len(row))
            del kind_counts["missing"]
            if kind_counts and (kind := kind_counts.most_common(1)[0][0]) != "text":
                self.column_kinds[column] = kind
        if not self.column_kinds:
            raise UserError(
                "it has no column of numbers. Check its `separator`, and that it has rows under its header."
            )

    def is_data(self, i: int) -> bool:
        """Return whether the cells of row `i` agree with the kinds of their columns."""
        row = self.rows[i]
        kinds = [(classify_cell(row[column]), kind) for column, kind in self.column_kinds.items() if column < len(row)]
        if not kinds or 2 * len(row) <= self.width:
            return False
        first_actual, first_expected = kinds[0]
        if first_expected == "date" and first_actual != "date":
            return False
        has_single_cell = sum(map(bool, row)) == 1 < self.width
        if has_single_cell and any(
            self.has_header_width(j) and not self.is_data(j) for j in self.non_empty if i < j < i + 4
        ):
            return False  # A lone year or date just above a header is part of the title.
        return not any(actual == "text" or (actual, expected) == ("date", "number") for actual, expected in kinds)

    def has_header_width(self, i: int) -> bool:
        """Return whether row `i` has enough cells to be the header. A header's first cell may be empty."""
        row = self.rows[i]
        starts_empty = row[:1] == [""]
        min_cells = max(min(self.width, 2) - starts_empty, (self.width + 1) // 2)
        return sum(map(bool, row)) >= min_cells and len(row) <= self.width + 1

    def header_candidates(self, data_start: int) -> list[int]:
        """Return the consecutive rows nearest above the data that are wide enough to be the header."""
        candidates: list[int] = []
        for i in reversed([i for i in self.non_empty if i < data_start]):
            if not self.has_header_width(i) or (candidates and candidates[0] != i + 1):
                break
            candidates.insert(0, i)
        return candidates

    def header_score(self, i: int) -> tuple[bool, bool, bool, int]:
        """Return a sort key that is greatest for the row most likely to be the header."""
        cells = [cell for cell in self.rows[i] if cell]
        has_time_name = any(map(is_time_name, cells[:_SAMPLE_COLUMNS]))
        all_text = all(classify_cell(cell) == "text" for cell in cells[:_SAMPLE_COLUMNS])
        all_distinct = len(set(cells)) == len(cells)
        return has_time_name, all_text, all_distinct, i


def find_header(rows: list[list[str]], has_header: bool | None) -> Header:
    """Find the column names and the first row of data. `has_header` is the user's `header` key, if it is set.

    The data starts at the first row that agrees with the later rows. The header and any title are above it.
    """
    head = _FirstRows(rows)
    start, width = next(filter(head.is_data, head.non_empty), None), head.width
    if start is None:
        raise UserError("no row of it holds only numbers, dates and missing values. Check its `separator`.")
    names: list[str] = []
    candidates = head.header_candidates(start)
    if candidates and has_header is not False:
        header_row = max(candidates, key=head.header_score)
        names = rows[header_row]
        # Below the header, a row of only text gives units. A row with a number or date is data with an invalid cell.
        data_rows = (i for i in candidates if i > header_row and {"number", "date"} & set(map(classify_cell, rows[i])))
        start = next(data_rows, start)
    elif candidates:
        start = candidates[0]
    elif has_header or (
        has_header is None and _is_numeric_header(rows[start], [rows[i] for i in head.non_empty if i > start][:50])
    ):
        names, start = rows[start], start + 1
    elif (
        has_header is None
        and width == 2
        and start
        and len(rows[start - 1]) == 1
        and all(map(_all_integers, head.lower_half))
    ):
        raise UserError(
            f"'{','.join(rows[start])}' may be one number or two. "
            "Set `separator: ';'` if it is one, or `header: false` if it is two."
        )
    if len(names) == width - 1 > 0 and any(row[-1] for row in head.lower_half):
        names = ["", *names]  # R writes no header cell for its column of row names.
    if start < len(rows) and len(rows[start]) > max(width, len(names)):
        raise UserError(f"row {start + 1} has {len(rows[start])} cells where the others have {width}.")
    zero_padded_columns = frozenset(
        column
        for column in head.column_kinds
        for row in head.lower_half
        if column < len(row) and re.fullmatch(r"0\d+", row[column])
    )
    return Header(names + [""] * (width - len(names)), start, width, zero_padded_columns)


def _all_integers(cells: list[str]) -> bool:
    """Return whether each sampled cell is an integer or empty."""
    return all(re.fullmatch(r"(-?\d+)?", cell) for cell in cells[:_SAMPLE_COLUMNS])


def _is_numeric_header(first_row: list[str], later_rows: list[list[str]]) -> bool:
    """Return whether a first row of numbers is a header: pandas's default column numbers, years or station numbers."""
    blank_corner = first_row[0] == "" and all(row[0] for row in later_rows)
    named_rows = classify_cell(first_row[0]) == "text"
    first_column = 1 if blank_corner or named_rows else 0
    cells, later_rows = first_row[first_column:], [row[first_column:] for row in later_rows]
    if not later_rows or not all(re.fullmatch(r"-?\d+", cell) for cell in cells) or len(set(cells)) < len(cells):
        return False

    def steps(row: list[str]) -> set[int]:
        if not _all_integers(row):
            return {0}
        return set(np.diff([int(cell or 0) for cell in row[:_SAMPLE_COLUMNS]]).tolist())

    only_integer_row = not any(map(_all_integers, later_rows))
    counts_up = steps(cells) <= {1} and not (len(cells) > 1 and steps(later_rows[0]) == {1})
    counts_from_zero = counts_up and cells[0] == "0"
    are_years = named_rows and len(cells) > 2 and min(steps(cells)) > 0 and 1700 < int(cells[0]) < 2300
    are_column_numbers = (counts_up and len(cells) >= 8) or (counts_from_zero and only_integer_row and len(cells) > 1)
    if blank_corner or are_years or are_column_numbers:
        return True
    if (only_integer_row and len(cells) > 2) or (counts_from_zero and (only_integer_row or len(cells) > 2)):
        raise UserError(
            f"its first row ({listed(first_row, 4)}) may be names or values. Set `header` to true or false."
        )
    return False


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
    if len(with_dates) == 2 and re.fullmatch(r"\d+:[\d:.]+", str(table.frame.iloc[0, with_dates[1]])):
        return with_dates
    date_parts = [i for i in calendar_columns(table.names) if table.names[i].casefold() not in assigned]
    candidates = with_dates or named_as_time
    if len(candidates) > 1:
        choices = listed(table.names[i] for i in candidates)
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
    names = table.names[:_SAMPLE_COLUMNS]
    dates = [name for name in names if classify_cell(name) == "date" or re.fullmatch(r"(19|20)\d\d", name)]
    if len(dates) > max(2, len(names) / 2):
        raise UserError(
            f"its columns are called {listed(dates, 3)}, so time may run across it. "
            "Set `time_axis` to 1 if each row is a series, or to 0 if each column is."
        )
