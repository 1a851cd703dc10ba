"""Parsing of table cells, in the many ways that people write numbers."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError

CellKind = Literal["missing", "date", "number", "text"]

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "-nan", "<na>", "null", "none", "-", "--", "–", "—", ".")

_THOUSANDS_MARKS = "[ '’\u00a0\u202f]"
_NUMBER = re.compile(
    rf"[-+−]?((\d+({_THOUSANDS_MARKS}\d{{3}})*([.,]\d+)*[.]?|[.,]\d+)([ed][-+−]?\d+)?|inf(inity)?)", re.I
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_PATTERN = f"({'|'.join(MONTHS)})"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}([ T].*)?|\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}|\d+:\d\d.*|\d{{8}}T\d+Z?"
    rf"|(\w+,? )?(\d\d?\w{{0,2}}[-/. ]*)?{MONTH_PATTERN}[a-z]*[-/., ]+\d.*|\d{{4}}[- ]{MONTH_PATTERN}.*",
    re.I,
)


def classify_cell(cell: str) -> CellKind:
    if cell.casefold() in MISSING_WORDS:
        return "missing"
    if _DATE.fullmatch(cell) and not re.fullmatch(r"\d{1,3}(\.\d{3})+", cell):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) else "text"


def detect_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that the cells use, or None if they do not show it.

    Raises a `UserError` if a cell such as 1,234 can be read both ways and no other cell decides it.
    """
    ambiguous_cell, has_decimal_point = None, False
    for cell in cells:
        if ("," in cell or ("." in cell and not has_decimal_point)) and classify_cell(cell) == "number":
            if re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", cell):
                ambiguous_cell = cell
            elif "," in cell:
                return "," if cell.count(",") == 1 and cell.rfind(",") > cell.rfind(".") else "."
            else:
                has_decimal_point = not re.fullmatch(r"[-+−]?[1-9]\d{0,2}(\.\d{3})+", cell)
    if ambiguous_cell and not has_decimal_point:
        raise UserError(f"the comma in '{ambiguous_cell}' may mark decimals or thousands. Set `decimal` to ',' or '.'.")
    return "." if has_decimal_point else None


def reject_ambiguous_dots(cells: list[str]) -> None:
    """Raise a `UserError` if dots may separate thousands.

    In a semicolon-separated file that also contains 998, the cell 1.002 more likely means 1002.
    """
    dotted = [cell for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})+", cell)]
    if dotted and any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in cells):
        raise UserError(f"the dot in '{dotted[0]}' may mark decimals or thousands. Set `decimal` to '.' or ','.")


def as_text(column: pd.Series) -> pd.Series:
    """Return the cells as stripped strings. A missing value becomes an empty string."""
    if column.dtype.kind == "f" and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")
    return column.astype("string").fillna("").str.strip()


def to_numbers(column: pd.Series, decimal: str | None, missing_words: Iterable[str] = ()) -> tuple[Array, Array]:
    """Return the cells as floats, and a mask of the cells that are neither numbers nor missing."""
    text = as_text(column)
    missing = text.str.lower().isin([*MISSING_WORDS, *map(str.lower, missing_words)]).to_numpy(bool)
    decimal = decimal or detect_decimal_mark(text[text.str.contains(",", regex=False)][:1000]) or "."
    thousands_mark = rf"([{',' if decimal == '.' else '.'}]|{_THOUSANDS_MARKS})"
    has_thousands = text.str.match(rf"[-+−]?[1-9]\d{{0,2}}({thousands_mark}\d{{3}})+([{decimal}]\d*)?$")
    text = text.where(~has_thousands, text.str.replace(thousands_mark, "", regex=True))
    text = text.str.replace(decimal, ".", regex=False).str.replace("−", "-", regex=False)
    text = text.str.replace(r"([\d.])[dD]([-+]?\d)", r"\1e\2", regex=True)  # Fortran writes 1e3 as 1d3.
    numbers = pd.to_numeric(text.where(~missing), errors="coerce").to_numpy(float, na_value=np.nan)
    return numbers, np.isnan(numbers) & ~missing
