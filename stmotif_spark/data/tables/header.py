"""Detection of the header, the row of units and the first row of data in a text file or spreadsheet."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from stmotif_spark.data.source import File, Source
from stmotif_spark.data.tables.cells import CellKind, classify_cell
from stmotif_spark.data.tables.layout import SAMPLE_COLUMNS, is_time_name
from stmotif_spark.data.tables.table import Header
from stmotif_spark.data.tables.units import is_units_row
from stmotif_spark.errors import UserError, listed

HEADER_SEARCH_ROWS = 300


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
        for column in range(min(self.width, SAMPLE_COLUMNS)):
            kind_counts = Counter(classify_cell(row[column]) for row in self.lower_half[:50] if column < len(row))
            del kind_counts["missing"]
            if kind_counts and (kind := kind_counts.most_common(1)[0][0]) != "text":
                self.column_kinds[column] = kind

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
        """Return the rows nearest above the data that are wide enough to be the header."""
        candidates: list[int] = []
        for i in reversed([i for i in self.non_empty if i < data_start]):
            has_names = any(self.may_be_names(j) for j in candidates)
            if has_names and candidates[0] != i + 1:
                break
            if self.has_header_width(i):
                candidates.insert(0, i)
            elif has_names or not (len(self.rows[i]) == self.width or is_units_row(self.rows[i][:SAMPLE_COLUMNS])):
                break  # The search passes only a mostly empty row that may give units.
        return candidates

    def may_be_names(self, i: int) -> bool:
        cells = [cell for cell in self.rows[i] if cell]
        return len(set(cells)) == len(cells) and not is_units_row(cells[:SAMPLE_COLUMNS])

    def header_score(self, i: int) -> tuple[bool, bool, bool, bool, int]:
        """Return a sort key that is greatest for the row most likely to be the header."""
        cells = [cell for cell in self.rows[i] if cell]
        has_time_name = any(map(is_time_name, cells[:SAMPLE_COLUMNS]))
        all_text = all(classify_cell(cell) == "text" for cell in cells[:SAMPLE_COLUMNS])
        return has_time_name, not is_units_row(cells[:SAMPLE_COLUMNS]), all_text, len(set(cells)) == len(cells), i


def find_header(original_rows: list[list[str]], source: File) -> Header:
    """Find the column names, their units and the first row of data.

    The data starts at the first row that agrees with the later rows. The header and any title are above it.
    """
    words = {word.casefold() for word in source.missing_words} if isinstance(source, Source) else set()
    rows = (
        [["NA" if cell.casefold() in words else cell for cell in row] for row in original_rows]
        if words
        else original_rows
    )
    head, has_header = _FirstRows(rows), source.header
    has_only_row_numbers = head.column_kinds.keys() == {0} and not rows[head.non_empty[0]][0]
    if not isinstance(source, Source) and head.width > 1 and (not head.column_kinds or has_only_row_numbers):
        return _header_of_text(head, has_header is not False)
    if not head.column_kinds:
        raise UserError("it has no column of numbers. Check its `separator`, and that it has rows under its header.")
    start, width = next(filter(head.is_data, head.non_empty), None), head.width
    if start is None:
        raise UserError("no row of it holds only numbers, dates and missing values. Check its `separator`.")
    names: list[str] = []
    units: list[str] = []
    candidates = head.header_candidates(start)
    if candidates and has_header is not False:
        header_row = max(candidates, key=head.header_score)
        names = original_rows[header_row]
        # Below the header, a row of only text gives units. A row with a number or date is data with an invalid cell.
        below = [i for i in head.non_empty if header_row < i < start]
        start = next((i for i in below if {"number", "date"} & set(map(classify_cell, rows[i]))), start)
        if below and below[0] < start and len(rows[below[0]]) >= len(names):
            described = [
                cell for column, cell in enumerate(rows[below[0]]) if head.column_kinds.get(column) == "number"
            ]
            has_units = is_units_row(rows[below[0]]) or is_units_row(described) or len(set(described)) < len(described)
            units = rows[below[0]] if has_units else []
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
    number_columns = [column for column, kind in head.column_kinds.items() if kind == "number"]
    return Header(names + [""] * (width - len(names)), start, width, zero_padded_columns, number_columns, units)


def _header_of_text(head: _FirstRows, has_header: bool) -> Header:
    """For a table of only text, such as a list of links. Its first full row is the header, unless there is none."""
    filled = {i: sum(map(bool, head.rows[i])) for i in head.non_empty if len(head.rows[i]) == head.width}
    first = next((i for i, count in filled.items() if count > 1), min(filled))
    return Header(
        head.rows[first] if has_header else [""] * head.width, first + has_header, head.width, frozenset(), [], []
    )


def _all_integers(cells: list[str]) -> bool:
    """Return whether each sampled cell is an integer or empty."""
    return all(re.fullmatch(r"(-?\d+)?", cell) for cell in cells[:SAMPLE_COLUMNS])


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
        return set(np.diff([int(cell or 0) for cell in row[:SAMPLE_COLUMNS]]).tolist())

    only_integer_row = not any(map(_all_integers, later_rows))
    counts_up = steps(cells) <= {1} and not (len(cells) > 1 and steps(later_rows[0]) == {1})
    counts_from_zero = counts_up and cells[0] == "0"
    are_years = named_rows and len(cells) > 2 and min(steps(cells)) > 0 and 1700 < int(cells[0]) < 2300
    are_column_numbers = (counts_up and len(cells) >= 8) or (counts_from_zero and only_integer_row and len(cells) > 1)
    # Station numbers are far larger than the values under them.
    later_cells = pd.Series([cell.replace(",", ".") for row in later_rows for cell in row[:SAMPLE_COLUMNS]])
    largest_value = pd.to_numeric(later_cells, errors="coerce").abs().max()
    excess = min(map(int, cells)) / largest_value if largest_value > 0 and len(later_rows) > 4 and cells[1:] else 0
    if blank_corner or are_years or are_column_numbers or (excess > 100 and min(map(int, cells)) >= 1000):
        return True
    may_be_ids = excess > 10 or (only_integer_row and len(cells) > 2)
    if may_be_ids or (counts_from_zero and (only_integer_row or len(cells) > 2)):
        raise UserError(
            f"its first row ({listed(first_row, 4)}) may be names or values. Set `header` to true or false."
        )
    return False
