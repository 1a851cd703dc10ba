"""Reads delimited and whitespace-separated text.

Beautiful Soup detects the encoding, and pandas parses the values.
"""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from stmotif_spark.data.formats.text_rows import detect_separator, join_quoted_lines, rows_without_data, split_cells
from stmotif_spark.data.source import File, Source
from stmotif_spark.data.tables.cells import MISSING_WORDS, classify_cell, detect_decimal_mark, reject_ambiguous_dots
from stmotif_spark.data.tables.climate_index import index_table, is_year_row, may_be_index
from stmotif_spark.data.tables.header import HEADER_SEARCH_ROWS, find_header
from stmotif_spark.data.tables.table import Header, Table
from stmotif_spark.errors import UserError, listed

_MAX_HEAD_SIZE = 1 << 20  # Both limits are in characters.
_MAX_LINE_LENGTH = 1 << 26
_ENCODINGS = ["utf-8", "windows-1252"]  # These are tried in order, unless the file has a byte-order mark.


def read(path: Path, source: File, stack: ExitStack) -> Table:
    # An overlong row is rejected here, before encoding detection reads the whole file into memory.
    with io.TextIOWrapper(_open_binary(path), "latin-1") as undecoded:
        list(islice(_head_lines(undecoded), HEADER_SEARCH_ROWS))
    with _open_binary(path) as file:
        encoding = source.encoding or UnicodeDammit(file.read(), user_encodings=_ENCODINGS).original_encoding

    def open_text() -> io.TextIOWrapper:
        return stack.enter_context(io.TextIOWrapper(_open_binary(path), encoding))

    text_file = open_text()
    head = list(islice(join_quoted_lines(_head_lines(text_file)), HEADER_SEARCH_ROWS))
    if any("\0" in line for line in head):
        raise UserError("it is not text. Give it the extension of its real format.")
    given_separator = {"tab": "\t", "space": " ", None: None}.get(source.separator, source.separator)
    separator = given_separator or detect_separator(head)
    rows = list(split_cells(head, separator))
    if isinstance(source, Source) and may_be_index(source) and _starts_as_index(rows):
        # In a fixed-width file, a missing marker such as -999.9 can touch the cell before it.
        lines = (re.sub(r"^\ufeff|(?<=\d)(?=-99+\.\d)", " ", line) for line in join_quoted_lines(open_text()))
        all_rows = list(split_cells(lines, separator))
        mark = source.decimal or detect_decimal_mark(cell for row in filter(is_year_row, rows) for cell in row)
        if table := index_table(all_rows, source, mark):
            return table
    header = find_header(rows, source)
    decimal = source.decimal or detect_decimal_mark(cell for row in rows[header.start :] for cell in row[:40])
    if separator == ";" and decimal is None:
        reject_ambiguous_dots([cell for row in rows[header.start :] for cell in row[1:40]])
    # Columns of series names and of zero-padded codes are read as text, so that 007 does not become 7.
    series_columns = [name.casefold() for name in source.columns.series or ()] if isinstance(source, Source) else []
    text_dtypes = {
        i: str
        for i, name in enumerate(header.names)
        if name.casefold() in series_columns or i in header.zero_padded_columns
    }

    def parse(skipped: int | list[int]) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                path,
                encoding=encoding,
                skiprows=skipped,
                # Unless it is given a lone "\r" explicitly, pandas miscounts the rows that it skips.
                lineterminator="\r" if text_file.newlines == "\r" else None,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                names=range(len(header.names)),
                dtype=text_dtypes or None,
                decimal=decimal if decimal and decimal != separator else ".",
                skipinitialspace=any(f"{separator} " in line or line[0] == " " for line in head[header.start :]),
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[variant for word in MISSING_WORDS for variant in (word, word.upper(), "NaN")],
                low_memory=isinstance(skipped, int),  # Otherwise a column with words would be only partly parsed.
            )

    try:
        frame = parse(header.start)
        is_clean = not _has_notes_or_words(frame, header, text_dtypes)
    except pd.errors.ParserError:
        is_clean = False
    if is_clean:
        frame.index += header.start  # This is done in place, because a new frame costs time for each column.
    else:
        words = source.missing_words if isinstance(source, Source) else ()
        skipped = [*range(header.start), *rows_without_data(open_text(), separator, rows, header, words)]
        try:
            frame = parse(skipped)
        except pd.errors.ParserError as error:
            if not (match := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error))):
                raise
            raise _row_width_error(row=int(match[2]), actual=int(match[3]), expected=int(match[1])) from None
        frame.index = np.setdiff1d(np.arange(len(frame) + len(skipped)), skipped)[: len(frame)]

    def read_raw_rows(row_numbers: list[int]) -> list[list[str]]:
        selected = set(row_numbers)
        return list(
            split_cells((line for row, line in enumerate(join_quoted_lines(open_text())) if row in selected), separator)
        )

    # pandas pads a short row with NaN. That is an error in two cases: with spaces as separators the row's values may
    # have shifted, and a short last row means that the file is truncated.
    maybe_padded = frame.index[frame[frame.columns[-1]].isna() & frame[0].notna()]
    rows_to_check = [int(row) for row in maybe_padded if separator == " " or row == frame.index[-1]]
    for row, cells in zip(rows_to_check, read_raw_rows(rows_to_check) if rows_to_check else [], strict=False):
        if len(cells) < header.width:
            raise _row_width_error(row + 1, len(cells), header.width)
    return Table.from_header(frame, header, decimal, read_raw_rows)


def _starts_as_index(rows: list[list[str]]) -> bool:
    """Return whether rows that start with a year and have a cell for each month occur, each year in only one."""
    years = [row[0] for row in rows if is_year_row(row)]
    return bool(years) and len(set(years)) == len(years)


def _has_notes_or_words(frame: pd.DataFrame, header: Header, text_columns: Container[int]) -> bool:
    """Return whether words occur among numbers, or a row has a first cell and nothing in its last column of numbers."""
    if any(frame[i].dtype.kind not in "biuf" for i in header.number_columns if i not in text_columns):
        return True
    if frame[0].dtype.kind in "biuf" or not header.number_columns:
        return False
    first_cells = frame[0][frame[header.number_columns[-1]].isna()].dropna().astype("string")
    ends_with_text = len(first_cells) and first_cells.index[-1] == frame[0].last_valid_index()
    return bool(
        first_cells.str.startswith("#").any() or (ends_with_text and classify_cell(first_cells.iloc[-1]) == "text")
    )


def _row_width_error(row: int, actual: int, expected: int) -> UserError:
    return UserError(
        f"row {row} has {actual} cells where the others have {expected}. Mend it; the file may be cut short."
    )


def _open_binary(path: Path) -> IO[bytes]:
    """Open a file for reading, and decompress it if its extension names a compression format."""
    if path.suffix.lower() != ".zip":
        opener = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(path.suffix.lower(), open)
        return cast(Callable[[Path, str], IO[bytes]], opener)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if len(names) != 1:
            raise UserError(f"it must hold one file, and holds: {listed(names)}. Unpack the one to read.")
        return archive.open(names[0])


def _head_lines(file: io.TextIOWrapper) -> Iterator[str]:
    """Yield the first lines of a file, until they total `_MAX_HEAD_SIZE` and there are at least 12 of them."""
    count = size = 0
    while (size < _MAX_HEAD_SIZE or count < 12) and (line := file.readline(_MAX_LINE_LENGTH)):
        if len(line) == _MAX_LINE_LENGTH:
            raise UserError(f"row {count + 1} is longer than the limit of {_MAX_LINE_LENGTH:,} characters.")
        count, size = count + 1, size + len(line)
        yield line.removeprefix("\ufeff")
