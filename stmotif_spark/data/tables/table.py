"""A table as it was read, before its columns are identified as times, series names or values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import find_name
from stmotif_spark.data.tables.cells import as_text, to_numbers
from stmotif_spark.data.tables.units import column_unit
from stmotif_spark.errors import UserError

# A function that takes row numbers in a file and returns the unparsed cells of those rows.
RawRowReader = Callable[[list[int]], list[list[str]]]


@dataclass(frozen=True)
class Header:
    """The layout that was detected from the first rows of a file."""

    names: list[str]  # There is one name for each column. All are empty if the table has no header.
    start: int  # This is the index of the first row of data.
    width: int  # This is the number of cells in a row of data.
    zero_padded_columns: frozenset[int]  # These columns hold codes with leading zeros, such as 007.
    number_columns: list[int]  # These are the leading columns that hold numbers.
    units: list[str]  # These are the cells of the row of units, if there is one.


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # Its index is each row's position in the file, counted from 0.
    names: list[str]
    has_row_names: bool  # If true, the first column labels the rows.
    decimal: str | None = None
    read_raw_rows: RawRowReader | None = None  # Only text files and spreadsheets have one.
    units: Sequence[str] = ()  # These are the cells of the row of units, if there is one.
    missing_words: tuple[str, ...] = ()  # These are the user's own words for a missing value.
    partition_columns: Sequence[int] = ()  # These come from folder names, so they never hold values.

    @classmethod
    def from_header(cls, frame: pd.DataFrame, header: Header, decimal: str | None, read_raw_rows: RawRowReader) -> Self:
        """Build a table from the data rows of a text file or spreadsheet and the header detected above them."""
        names = header.names[: frame.shape[1]]
        while len(names) > 1 and not names[-1] and frame.iloc[:, len(names) - 1].isna().all():
            names.pop()  # A separator at the end of each row produces an empty, unnamed column.
        frame = frame.iloc[:, : len(names)] if len(names) < frame.shape[1] else frame
        has_row_names = any(names) and names[0] in ("", "Unnamed: 0")
        return cls(frame, names, has_row_names, decimal, read_raw_rows, header.units)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Build a table from a DataFrame. An index other than the default one becomes the leading columns."""
        index = frame.index
        if isinstance(index, pd.PeriodIndex):
            frame = frame.set_axis(index.to_timestamp())
        has_row_names = index.name is not None or not index.equals(pd.RangeIndex(len(frame)))
        names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name).strip() for name in frame.columns]
        frame = frame.set_axis(range(len(names)), axis=1)
        if has_row_names:
            names = ["" if name is None else str(name) for name in index.names] + names
            frame = pd.concat([frame.index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
        return cls(frame, names, has_row_names)

    @property
    def has_raw_rows(self) -> bool:
        return self.read_raw_rows is not None

    @cached_property
    def is_numeric(self) -> Array:
        """A mask of the columns that have a numeric dtype."""
        return np.array([dtype.kind in "biuf" for dtype in self.frame.dtypes])

    def column(self, name: str, key: str) -> int:
        """Return the index of the column called `name`. An unnamed column is called by its number, counted from 0.

        `key` is the input key that gave the name, for the error message.
        """
        names = [column_name or str(i) for i, column_name in enumerate(self.names)]
        return find_name(name, names, f"`{key}`: there is no column")

    def place(self, row: int, column: int) -> str:
        """Describe a cell's location in the file, for an error message."""
        name = self.names[column]
        return f"row {self.frame.index[row] + 1}, column {repr(name) if name else column + 1}"

    def empty_rows(self) -> Array:
        """Return the positions of the rows in which every value is missing."""
        candidates = np.flatnonzero(self.frame.iloc[:, 0].isna())
        return candidates[self.frame.iloc[candidates].isna().all(axis=1).to_numpy()] if len(candidates) else candidates

    def without(self, rows: Array) -> Self:
        return replace(self, frame=self.frame.drop(self.frame.index[rows])) if len(rows) else self

    def common_unit(self, columns: list[int]) -> str:
        """Return the unit that the header or the row of units gives to every one of `columns`, or an empty string."""
        units = (column_unit(self.names[i], self.units[i] if i < len(self.units) else "") for i in columns)
        first = next(units)
        return first if first and all(unit == first for unit in units) else ""

    def parse(self, column: int, rows: int | None = None) -> tuple[Array, Array]:
        """Return the first `rows` cells as floats, and a mask of those that are neither numbers nor missing."""
        cells = self.frame.iloc[:rows, column]
        if self.is_numeric[column]:
            return cells.to_numpy(float, na_value=np.nan), np.zeros(len(cells), bool)
        return to_numbers(cells, self.decimal, self.missing_words)

    def numbers(self, column: int, *, required: bool = True) -> Array | None:
        """Return the column as floats, or raise a `UserError` at the first cell that is neither a number nor missing.

        If `required` is false, a column that holds only text gives None instead.
        """
        cells = self.frame.iloc[:, column]
        values, invalid = self.parse(column)
        if not invalid.any():
            return values
        if not required and np.isnan(values).all():
            has_numbers_with_units = as_text(cells).str.match(r"[-+<>$€£(]?\d[\d.,]*\s*\D*$").any()
            if not has_numbers_with_units:
                return None
        row = int(invalid.argmax())
        raise UserError(
            f"{self.place(row, column)}: '{as_text(cells).iloc[row]}' is not a number. "
            "Mend it or, if it marks a missing value, list it under `missing`."
        )
