"""Parsing of table cells, in the many ways that people write numbers and dates."""

import re
import warnings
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
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}([ T].*)?|\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}|\d+:\d\d.*|\d{{8}}T\d+Z?"
    rf"|(\w+,? )?(\d\d?\w{{0,2}}[-/. ]*)?{_MONTH}[a-z]*[-/., ]+\d.*|\d{{4}}[- ]{_MONTH}.*",
    re.I,
)
_UTC_OFFSET = re.compile(r"(?<=:\d\d) ?[-+]\d\d(?::?\d\d)?$")
_NUMERIC_DATE = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b"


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


def to_numbers(column: pd.Series, decimal: str | None) -> tuple[Array, Array]:
    """Return the cells as floats, and a mask of the cells that are neither numbers nor missing."""
    text = as_text(column)
    missing = text.str.lower().isin(MISSING_WORDS).to_numpy(bool)
    decimal = decimal or detect_decimal_mark(text[text.str.contains(",", regex=False)][:1000]) or "."
    thousands_mark = rf"([{',' if decimal == '.' else '.'}]|{_THOUSANDS_MARKS})"
    has_thousands = text.str.match(rf"[-+−]?[1-9]\d{{0,2}}({thousands_mark}\d{{3}})+([{decimal}]\d*)?$")
    text = text.where(~has_thousands, text.str.replace(thousands_mark, "", regex=True))
    text = text.str.replace(decimal, ".", regex=False).str.replace("−", "-", regex=False)
    text = text.str.replace(r"([\d.])[dD]([-+]?\d)", r"\1e\2", regex=True)  # Fortran writes 1e3 as 1d3.
    numbers = pd.to_numeric(text.where(~missing), errors="coerce").to_numpy(float, na_value=np.nan)
    return numbers, np.isnan(numbers) & ~missing


def to_dates(text: pd.Series, date_order: str | None) -> Array:
    """Parse dates to datetime64, or times of day to seconds. A cell that is neither becomes NaT or NaN.

    `date_order` is "day-first", "month-first", or None to infer it.
    """
    if text.str.fullmatch(r"(?i)\d+:\d\d(:[\d.]+)?( ?[ap]m)?").mean() > 0.5:
        return _seconds_since_midnight(text)
    if (has_offset := text.str.contains(_UTC_OFFSET)).any():
        local_times = to_dates(text.str.replace(_UTC_OFFSET, "", regex=True), date_order)
        if has_offset.all() and is_daily_or_coarser(local_times):
            return local_times
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if (not_iso := dates.isna() & (text != "")).any():
        other_text = _spell_out_months(text[not_iso], date_order)
        with warnings.catch_warnings(action="ignore"):
            date_text = other_text.where(other_text.map(classify_cell) == "date")
            parsed = pd.to_datetime(date_text, format="mixed", errors="coerce", utc=True)
        if (short_year := ~other_text.str.contains(r"\d{4}") & parsed.notna()).any():
            # A two-digit year is moved out of the future, unless only the future keeps the rows in order.
            in_past = parsed.where(~short_year | (parsed <= pd.Timestamp.now("UTC")), parsed - pd.DateOffset(years=100))
            if not (_is_monotonic(in_past) or _is_monotonic(parsed) or date_order):
                raise UserError(
                    f"dates such as '{text[short_year.idxmax()]}' have no four-digit year and seem out of order, so "
                    "they may be misread. Write their years in full, or set `dates` to day-first or month-first."
                )
            parsed = parsed if _is_monotonic(parsed) and not _is_monotonic(in_past) else in_past
        dates = pd.concat([dates[~not_iso].dt.as_unit("us"), parsed.dt.as_unit("us")]).reindex(text.index)
    return np.asarray(dates.dt.tz_localize(None))


def is_daily_or_coarser(local_times: Array) -> bool:
    """Return whether the distinct times are at least a day apart.

    Such times stay in the local calendar. Finer ones are converted to UTC, where no hour occurs twice.
    """
    steps = np.diff(np.unique(local_times[~np.isnat(local_times)]))
    return bool((steps >= np.timedelta64(23, "h")).all())


def _is_monotonic(times: pd.Series) -> bool:
    return bool(times.dropna().is_monotonic_increasing or times.dropna().is_monotonic_decreasing)


def _seconds_since_midnight(text: pd.Series) -> Array:
    parts = text.str.lower().str.extract(r"^(\d+):(\d\d)(?::(\d+\.?\d*))? ?([ap]m)?$")
    hours, minutes, seconds = (parts[i].astype("Float64").astype(float) for i in range(3))
    am_pm = parts[3]
    hours = hours.where(am_pm.isna(), hours % 12 + 12 * am_pm.isin(["pm"]))
    total_seconds = 3600 * hours + 60 * minutes + seconds.fillna(0)
    if not _is_monotonic(total_seconds):
        raise UserError("its times of day have no date and are out of order, so they may pass midnight. Add the dates.")
    return np.asarray(total_seconds)


def _spell_out_months(text: pd.Series, date_order: str | None) -> pd.Series:
    """Rewrite dates such as 01/02/2024 with the month's name, using one day and month order for the whole column."""
    text = text.str.replace(rf"(?i)^({_MONTH}[a-z]*)-(\d\d)$", r"1 \1 \3", regex=True)  # Excel writes months as Jan-82.
    parts = text.str.extract(_NUMERIC_DATE + "(.*)").dropna()
    if parts.empty:
        return text
    first, second = parts[0].astype(int), parts[2].astype(int)
    separator, year, remainder = parts[1], parts[3], parts[4]
    if date_order is None:
        day_first = (first > 12).any() or (separator == ".").all()
        month_first = (second > 12).any()
        if day_first == month_first and (first != second).any():
            example = text[(first != second).idxmax()]
            raise UserError(
                f"a date such as '{example}' can be read two ways. Set `dates` to day-first or month-first."
            )
        date_order = "day-first" if day_first else "month-first"
    day, month = (first, second) if date_order == "day-first" else (second, first)
    name_by_number = dict(enumerate(_MONTH.strip("()").split("|"), 1))
    month_name = month.map(name_by_number).fillna("?")
    text = text.copy()
    text[parts.index] = day.astype(str) + " " + month_name + " " + year + remainder
    return text
