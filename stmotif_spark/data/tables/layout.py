"""Finding a table's header and its time column. What could be read two ways is asked, with the key to set."""

import re
from collections import Counter

import numpy as np

from stmotif_spark.data.axis import TIME_NAMES, plain_name
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.cells import kind_of
from stmotif_spark.data.tables.table import Header, Table
from stmotif_spark.data.tables.times import TIME_PARTS, looks_dated
from stmotif_spark.errors import UserError, listed

HEAD_ROWS = 300
_SHORT_PARTS = {"yr": "year", "yyyy": "year", "mon": "month", "mo": "month", "mm": "month", "dy": "day", "dd": "day"}
_JUDGED = 40  # columns, from the left, by which a row is judged


def is_time_name(name: str) -> bool:
    return (
        plain_name(name) in TIME_NAMES
        or re.fullmatch(r"(time|date)_\w+|\w+[_ ](date|time)", plain_name(name)) is not None
    )


class _Head:
    """The first rows of a file. The later of them say how wide the table is, and what each column holds."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows, self.filled = rows, [i for i, row in enumerate(rows) if any(row)]
        if not self.filled:
            raise UserError("it is empty.")
        self.later = [rows[i] for i in self.filled[len(self.filled) // 2 :]]
        self.width = Counter(map(len, self.later)).most_common(1)[0][0]
        self.types: dict[int, str] = {}  # of the columns of numbers and of dates
        for column in range(min(self.width, _JUDGED)):
            seen = Counter(kind_of(row[column]) for row in self.later[:50] if column < len(row))
            del seen["missing"]
            if seen and (kind := seen.most_common(1)[0][0]) != "text":
                self.types[column] = kind
        if not self.types:
            raise UserError(
                "it has no column of numbers. Check its `separator`, and that it has rows under its header."
            )

    def is_data(self, i: int) -> bool:
        row = self.rows[i]
        kinds = [(kind_of(row[column]), kind) for column, kind in self.types.items() if column < len(row)]
        if not kinds or 2 * len(row) <= self.width or (kinds[0][1] == "date" and kinds[0][0] != "date"):
            return False
        if sum(map(bool, row)) == 1 < self.width and any(
            self.is_wide(j) and not self.is_data(j) for j in self.filled if i < j < i + 4
        ):
            return False  # a year or a date, in a title
        return not any(found == "text" or (found, kind) == ("date", "number") for found, kind in kinds)

    def is_wide(self, i: int) -> bool:
        """Wide enough to be the header, whose first cell may be empty."""
        row = self.rows[i]
        least = max(min(self.width, 2) - (row[:1] == [""]), (self.width + 1) // 2)
        return sum(map(bool, row)) >= least and len(row) <= self.width + 1

    def rows_above(self, start: int) -> list[int]:
        """The unbroken run of wide rows nearest above the data."""
        above: list[int] = []
        for i in reversed([i for i in self.filled if i < start]):
            if not self.is_wide(i) or (above and above[0] != i + 1):
                break
            above.insert(0, i)
        return above

    def header_merit(self, i: int) -> tuple[bool, bool, bool, int]:
        cells = [cell for cell in self.rows[i] if cell]
        wordy = all(kind_of(cell) == "text" for cell in cells[:_JUDGED])
        return any(map(is_time_name, cells[:_JUDGED])), wordy, len(set(cells)) == len(cells), i


def find_header(rows: list[list[str]], given: bool | None) -> Header:
    """Data starts at the first row that agrees with the later ones, under its header and any title."""
    head = _Head(rows)
    start, width = next(filter(head.is_data, head.filled), None), head.width
    if start is None:
        raise UserError("no row of it holds only numbers, dates and missing values. Check its `separator`.")
    names: list[str] = []
    if (above := head.rows_above(start)) and given is not False:
        names = rows[chosen := max(above, key=head.header_merit)]
        # Under the header, a row of words gives units; one with a number or date is data with a stray word.
        start = next((i for i in above if i > chosen and {"number", "date"} & set(map(kind_of, rows[i]))), start)
    elif above:
        start = above[0]
    elif given or (
        given is None and _numbers_name_columns(rows[start], [rows[i] for i in head.filled if i > start][:50])
    ):
        names, start = rows[start], start + 1
    elif given is None and width == 2 and start and len(rows[start - 1]) == 1 and all(map(_whole, head.later)):
        raise UserError(
            f"'{','.join(rows[start])}' may be one number or two. "
            "Set `separator: ';'` if it is one, or `header: false` if it is two."
        )
    if len(names) == width - 1 > 0 and any(row[-1] for row in head.later):
        names = ["", *names]  # R leaves its row names unnamed
    if start < len(rows) and len(rows[start]) > max(width, len(names)):
        raise UserError(f"row {start + 1} has {len(rows[start])} cells where the others have {width}.")
    padded = {c for c in head.types for row in head.later if c < len(row) and re.fullmatch(r"0\d+", row[c])}
    return Header(names + [""] * (width - len(names)), start, width, frozenset(padded))


def _whole(cells: list[str]) -> bool:
    return all(re.fullmatch(r"(-?\d+)?", cell) for cell in cells[:_JUDGED])


def _numbers_name_columns(first: list[str], rest: list[list[str]]) -> bool:
    """Whether a first row of numbers is a header: pandas's for a matrix, years, or station numbers."""
    blank_corner = first[0] == "" and all(row[0] for row in rest)
    named_rows = kind_of(first[0]) == "text"
    cells, rest = first[blank_corner or named_rows :], [row[blank_corner or named_rows :] for row in rest]
    if not rest or not all(re.fullmatch(r"-?\d+", cell) for cell in cells) or len(set(cells)) < len(cells):
        return False

    def steps(row: list[str]) -> set[int]:
        return set(np.diff([int(cell or 0) for cell in row[:_JUDGED]]).tolist()) if _whole(row) else {0}

    unlike = not any(map(_whole, rest))
    counts = steps(cells) <= {1} and not (len(cells) > 1 and steps(rest[0]) == {1})
    years = named_rows and len(cells) > 2 and min(steps(cells)) > 0 and 1700 < int(cells[0]) < 2300
    if blank_corner or years or (counts and (len(cells) >= 8 or (unlike and cells[0] == "0" and len(cells) > 1))):
        return True
    if (unlike and len(cells) > 2) or (counts and cells[0] == "0" and (unlike or len(cells) > 2)):
        raise UserError(f"its first row ({listed(first, 4)}) may be names or values. Set `header` to true or false.")
    return False


def time_columns(table: Table, source: Source) -> list[int]:
    """The columns that give time: none, one, a date and a time of day, or year, month and day."""
    if source.columns.time:
        asked = source.columns.time
        return [] if [name.casefold() for name in asked] == ["none"] else [table.column(n, "columns") for n in asked]
    chosen = {
        name.casefold() for name in (*(source.series or ()), source.columns.value or "", *(source.columns.series or ()))
    } - {""}
    free = [(i, name) for i, name in enumerate(table.names) if name.casefold() not in chosen]
    dated = [i for i, _ in free if not table.numeric[i] and looks_dated(table.frame.iloc[:, i])]
    named = [i for i, name in free if is_time_name(name) and (plain_name(name) != "t" or i == 0)]
    if len(dated) == 2 and re.fullmatch(r"\d+:[\d:.]+", str(table.frame.iloc[0, dated[1]])):
        return dated
    parts = [i for i in calendar_columns(table.names) if table.names[i].casefold() not in chosen]
    if len(found := dated or named) > 1:
        choices = listed(table.names[i] for i in found)
        raise UserError(f"several columns may be time. Set `columns: {{time: …}}` to one of: {choices}.")
    if found or (parts == [0]) or (parts and source.series):
        return found or parts
    if names := ", ".join(table.names[i] for i in parts):
        raise UserError(
            f"the columns {names} would pass for series. Set `columns: {{time: [{names}]}}` to make dates of them, "
            "or list the `series`."
        )
    if source.time_axis is None:
        _refuse_times_across(table)
    if table.has_row_names:
        return [0]
    first = table.frame.iloc[:, 0]
    if len(table.names) > 1 and len(first) >= 8 and table.numeric[0] and table.from_file and not source.series:
        steps = np.diff(first.dropna().to_numpy(float))
        if len(steps) and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01, atol=0):
            raise UserError(
                f"its first column rises evenly, so it may be time and not a series. "
                f"Set `columns: {{time: {table.names[0] or 0}}}`, or `columns: {{time: none}}`."
            )
    return []


def calendar_columns(names: list[str]) -> list[int]:
    """Year, month, day and so on, in that order. MO is a month only beside a year: alone, it is Missouri."""
    plain = [plain_name(name) for name in names]
    if "year" in (spelt_out := [_SHORT_PARTS.get(name, name) for name in plain]):
        plain = spelt_out
    return [i for part in TIME_PARTS for i, name in enumerate(plain) if name == part]


def _refuse_times_across(table: Table) -> None:
    dates = [name for name in table.names[:_JUDGED] if kind_of(name) == "date" or re.fullmatch(r"(19|20)\d\d", name)]
    if len(dates) > max(2, len(table.names[:_JUDGED]) / 2):
        raise UserError(
            f"its columns are called {listed(dates, 3)}, so time may run across it. "
            "Set `time_axis` to 1 if each row is a series, or to 0 if each column is."
        )
