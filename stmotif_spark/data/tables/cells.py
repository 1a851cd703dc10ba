"""Numbers and dates as people write them."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "-nan", "<na>", "null", "none", "-", "--", "–", "—", ".")

_GROUPERS = "[ '’\u00a0\u202f]"
_NUMBER = re.compile(rf"[-+−]?((\d+({_GROUPERS}\d{{3}})*([.,]\d+)*[.]?|[.,]\d+)([ed][-+−]?\d+)?|inf(inity)?)", re.I)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}([ T].*)?|\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}|\d+:\d\d.*|\d{{8}}T\d+Z?"
    rf"|(\w+,? )?(\d\d?\w{{0,2}}[-/. ]*)?{_MONTH}[a-z]*[-/., ]+\d.*|\d{{4}}[- ]{_MONTH}.*",
    re.I,
)
_ZONE = re.compile(r"(?<=:\d\d) ?[-+]\d\d(?::?\d\d)?$")
_DAY_AND_MONTH = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b"


def kind_of(cell: str) -> str:
    """One of: missing, date, number, text."""
    if cell.casefold() in MISSING_WORDS:
        return "missing"
    if _DATE.fullmatch(cell) and not re.fullmatch(r"\d{1,3}(\.\d{3})+", cell):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) else "text"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells prove, if any."""
    doubtful, point = None, False
    for cell in cells:
        if ("," in cell or ("." in cell and not point)) and kind_of(cell) == "number":
            if re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", cell):
                doubtful = cell
            elif "," in cell:
                return "," if cell.count(",") == 1 and cell.rfind(",") > cell.rfind(".") else "."
            else:
                point = not re.fullmatch(r"[-+−]?[1-9]\d{0,2}(\.\d{3})+", cell)
    if doubtful and not point:
        raise UserError(f"the comma in '{doubtful}' may mark decimals or thousands. Set `decimal` to ',' or '.'.")
    return "." if point else None


def refuse_grouping_dots(cells: list[str]) -> None:
    """Where semicolons part the cells, 1.002 beside 998 is likelier a thousand and two."""
    dotted = [cell for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})+", cell)]
    if dotted and any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in cells):
        raise UserError(f"the dot in '{dotted[0]}' may mark decimals or thousands. Set `decimal` to '.' or ','.")


def as_text(column: Any) -> Any:
    """Stripped strings, empty where there is no value."""
    if column.dtype.kind == "f" and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")
    return column.astype("string").fillna("").str.strip()


def to_numbers(column: Any, decimal: str | None) -> tuple[Array, Array]:
    """The column's values, and a mask of its cells that are neither numbers nor missing."""
    text = as_text(column)
    absent = text.str.lower().isin(MISSING_WORDS).to_numpy(bool)
    decimal = decimal or decimal_mark(text[text.str.contains(",", regex=False)][:1000]) or "."
    grouper = rf"([{',' if decimal == '.' else '.'}]|{_GROUPERS})"
    grouped = text.str.match(rf"[-+−]?[1-9]\d{{0,2}}({grouper}\d{{3}})+([{decimal}]\d*)?$")
    text = text.where(~grouped, text.str.replace(grouper, "", regex=True))
    text = text.str.replace(decimal, ".", regex=False).str.replace("−", "-", regex=False)
    text = text.str.replace(r"([\d.])[dD]([-+]?\d)", r"\1e\2", regex=True)  # Fortran's exponent
    numbers = pd.to_numeric(text.where(~absent), errors="coerce").to_numpy(float, na_value=np.nan)
    return numbers, np.isnan(numbers) & ~absent


def to_dates(text: Any, order: str | None) -> Array:
    """Instants, or seconds for times of day; NaT or NaN where a cell is neither."""
    if text.str.fullmatch(r"(?i)\d+:\d\d(:[\d.]+)?( ?[ap]m)?").mean() > 0.5:
        return _clock_seconds(text)
    if (zoned := text.str.contains(_ZONE)).any():
        local = to_dates(text.str.replace(_ZONE, "", regex=True), order)
        if zoned.all() and is_daily(local):
            return local
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if (left := dates.isna() & (text != "")).any():
        rest = _month_first(text[left], order)
        with warnings.catch_warnings(action="ignore"):
            spelt = pd.to_datetime(rest.where(rest.map(kind_of) == "date"), format="mixed", errors="coerce", utc=True)
        if (short := ~rest.str.contains(r"\d{4}") & spelt.notna()).any():
            past = spelt.where(~short | (spelt <= pd.Timestamp.now("UTC")), spelt - pd.DateOffset(years=100))
            if not (_in_order(past) or _in_order(spelt) or order):
                raise UserError(
                    f"dates such as '{text[short.idxmax()]}' have no four-digit year and seem out of order, so they "
                    "may be misread. Write their years in full, or set `dates` to day-first or month-first."
                )
            spelt = spelt if _in_order(spelt) and not _in_order(past) else past
        dates = pd.concat([dates[~left].dt.as_unit("us"), spelt.dt.as_unit("us")]).reindex(text.index)
    return np.asarray(dates.dt.tz_localize(None))


def is_daily(local: Array) -> bool:
    """Days and months are those of the local calendar. Finer times become UTC, which has no repeated hour."""
    return bool((np.diff(np.unique(local[~np.isnat(local)])) >= np.timedelta64(23, "h")).all())


def _in_order(times: Any) -> bool:
    return bool(times.dropna().is_monotonic_increasing or times.dropna().is_monotonic_decreasing)


def _clock_seconds(text: Any) -> Array:
    parts = text.str.lower().str.extract(r"^(\d+):(\d\d)(?::(\d+\.?\d*))? ?([ap]m)?$")
    hours, minutes, seconds = (parts[i].astype("Float64").astype(float) for i in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * parts[3].isin(["pm"]))
    if not _in_order(total := 3600 * hours + 60 * minutes + seconds.fillna(0)):
        raise UserError("its times of day have no date and are out of order, so they may pass midnight. Add the dates.")
    return np.asarray(total)


def _month_first(text: Any, order: str | None) -> Any:
    """Spell every date such as 01/02/2024 with its month's name, the whole column by one rule."""
    text = text.str.replace(rf"(?i)^({_MONTH}[a-z]*)-(\d\d)$", r"1 \1 \3", regex=True)  # Excel's Jan-82
    parts = text.str.extract(_DAY_AND_MONTH + "(.*)").dropna()
    if parts.empty:
        return text
    first, second = parts[0].astype(int), parts[2].astype(int)
    if order is None:
        day_first, month_first = (first > 12).any() or (parts[1] == ".").all(), (second > 12).any()
        if day_first == month_first and (first != second).any():
            example = text[(first != second).idxmax()]
            raise UserError(
                f"a date such as '{example}' can be read two ways. Set `dates` to day-first or month-first."
            )
        order = "day-first" if day_first else "month-first"
    day, month = (first, second) if order == "day-first" else (second, first)
    names = month.map(dict(enumerate(_MONTH.strip("()").split("|"), 1))).fillna("?")
    text = text.copy()
    text[parts.index] = day.astype(str) + " " + names + " " + parts[3] + parts[4]
    return text
