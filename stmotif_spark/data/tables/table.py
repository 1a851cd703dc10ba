"""Rows and columns as read, before any column has a role."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import find_name
from stmotif_spark.data.tables.cells import as_text, to_numbers
from stmotif_spark.errors import UserError


@dataclass(frozen=True)
class Header:
    names: list[str]  # one for each column; all empty if the table has no header
    start: int  # the first row of data
    width: int  # cells in a row of data
    padded: frozenset[int]  # columns of codes with leading zeros


@dataclass(frozen=True)
class Table:
    frame: Any  # a DataFrame whose index is each row's place in the file, from 0
    names: list[str]
    has_row_names: bool  # the first column labels the rows
    decimal: str | None = None
    cells: Callable[[list[int]], list[list[str]]] | None = None  # rows as typed, for text and spreadsheets

    @classmethod
    def headed(
        cls, frame: Any, header: Header, decimal: str | None, cells: Callable[[list[int]], list[list[str]]]
    ) -> Self:
        names = header.names[: frame.shape[1]]
        while len(names) > 1 and not names[-1] and frame.iloc[:, len(names) - 1].isna().all():
            names.pop()  # a separator ended each row
        frame = frame.iloc[:, : len(names)] if len(names) < frame.shape[1] else frame
        frame.index += header.start  # in place: each new frame costs time for each column
        return cls(frame, names, any(names) and names[0] in ("", "Unnamed: 0"), decimal, cells)

    @classmethod
    def of_frame(cls, frame: Any) -> Self:
        index = frame.index
        if isinstance(index, pd.PeriodIndex):
            frame = frame.set_axis(index.to_timestamp())
        labelled = index.name is not None or not index.equals(pd.RangeIndex(len(frame)))
        names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n).strip() for n in frame.columns]
        frame = frame.set_axis(range(len(names)), axis=1)
        if labelled:
            names = ["" if name is None else str(name) for name in index.names] + names
            frame = pd.concat([frame.index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
        return cls(frame, names, labelled)

    @property
    def from_file(self) -> bool:
        return self.cells is not None

    @cached_property
    def numeric(self) -> Array:
        return np.array([dtype.kind in "biuf" for dtype in self.frame.dtypes])

    def column(self, name: str, key: str) -> int:
        """By name; by number from 0 if it has none."""
        names = [own or str(i) for i, own in enumerate(self.names)]
        return find_name(name, names, f"`{key}`: there is no column")

    def place(self, row: int, column: int) -> str:
        name = self.names[column]
        return f"row {self.frame.index[row] + 1}, column {repr(name) if name else column + 1}"

    def empty_rows(self) -> Array:
        """Positions of the rows with no value at all."""
        maybe = np.flatnonzero(self.frame.iloc[:, 0].isna())
        return maybe[self.frame.iloc[maybe].isna().all(axis=1).to_numpy()] if len(maybe) else maybe

    def without(self, rows: Array) -> Self:
        return replace(self, frame=self.frame.drop(self.frame.index[rows])) if len(rows) else self

    def numbers(self, column: int, *, required: bool = True) -> Array | None:
        """The column's values. A stray word is an error; unless `required`, a column of words is None."""
        cells = self.frame.iloc[:, column]
        if self.numeric[column]:
            return np.asarray(cells.to_numpy(float, na_value=np.nan))
        values, stray = to_numbers(cells, self.decimal)
        if not stray.any():
            return values
        if (
            not required
            and np.isnan(values).all()
            and not as_text(cells).str.match(r"[-+<>$€£(]?\d[\d.,]*\s*\D*$").any()
        ):
            return None
        row = int(stray.argmax())
        raise UserError(
            f"{self.place(row, column)}: '{as_text(cells).iloc[row]}' is not a number. "
            "Mend it, or leave the cell empty if the value is missing."
        )
