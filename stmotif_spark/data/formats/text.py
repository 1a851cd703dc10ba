"""Delimited and whitespace text. Beautiful Soup names the encoding, `csv` the dialect, and pandas parses."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from stmotif_spark.data.source import File, Source
from stmotif_spark.data.tables.cells import MISSING_WORDS, decimal_mark, refuse_grouping_dots
from stmotif_spark.data.tables.layout import HEAD_ROWS, find_header
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError, listed

_HEAD_BYTES = 1 << 20
_LONGEST_LINE = 1 << 26
_ENCODINGS = ["utf-8", "windows-1252"]  # in turn, unless a byte-order mark says otherwise
_SEPARATORS = [";", "\t", "|", ","]  # the comma last, as it may be a decimal mark


def read(path: Path, source: File, stack: ExitStack) -> Table:
    with io.TextIOWrapper(_open(path), "latin-1") as undecoded:
        list(islice(_bounded(undecoded), HEAD_ROWS))  # refuses an endless row before all of it is read
    with _open(path) as file:
        encoding = source.encoding or UnicodeDammit(file.read(), user_encodings=_ENCODINGS).original_encoding

    def lines() -> io.TextIOWrapper:
        return stack.enter_context(io.TextIOWrapper(_open(path), encoding))

    first = list(islice(_bounded(opening := lines()), HEAD_ROWS))
    if any("\0" in line for line in first):
        raise UserError("it is not text. Give it the extension of its real format.")
    separator = {"tab": "\t", "space": " ", None: None}.get(source.separator, source.separator) or _separator(first)
    rows = list(_split(first, separator))
    header = find_header(rows, source.header)
    decimal = source.decimal or decimal_mark(cell for row in rows[header.start :] for cell in row[:40])
    if separator == ";" and decimal is None:
        refuse_grouping_dots([cell for row in rows[header.start :] for cell in row[1:40]])
    # Series names such as 007 stay as typed.
    named = [name.casefold() for name in source.columns.series or ()] if isinstance(source, Source) else []
    kept = {i: str for i, name in enumerate(header.names) if name.casefold() in named or i in header.padded}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path,
                encoding=encoding,
                skiprows=header.start,
                lineterminator="\r" if opening.newlines == "\r" else None,  # or pandas miscounts the rows it skips
                sep=r"\s+" if separator == " " else separator,
                header=None,
                names=range(len(header.names)),
                dtype=kept or None,
                decimal=decimal if decimal and decimal != separator else ".",
                skipinitialspace=any(f"{separator} " in line or line[0] == " " for line in first[header.start :]),
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[spelt for word in MISSING_WORDS for spelt in (word, word.upper(), "NaN")],
            )
    except pd.errors.ParserError as error:
        if not (found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error))):
            raise
        raise _ragged(int(found[2]), int(found[3]), int(found[1])) from None

    def cells(wanted: list[int]) -> list[list[str]]:
        chosen = set(wanted)
        return list(_split((line for row, line in enumerate(lines()) if row in chosen), separator))

    # pandas pads a short row. Between spaces that shifts its values; at the end, it is a file cut short.
    suspect = np.flatnonzero(frame[frame.columns[-1]].isna() & frame[0].notna()) + header.start
    suspects = [int(row) for row in suspect if separator == " " or row == header.start + len(frame) - 1]
    for row, found_cells in zip(suspects, cells(suspects) if suspects else [], strict=False):
        if len(found_cells) < header.width:
            raise _ragged(row + 1, len(found_cells), header.width)
    return Table.headed(frame, header, decimal, cells)


def _ragged(row: int, found: int, wanted: int) -> UserError:
    return UserError(f"row {row} has {found} cells where the others have {wanted}. Mend it; the file may be cut short.")


def _open(path: Path) -> Any:
    if path.suffix.lower() != ".zip":
        opener: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(path.suffix.lower(), open)
        return opener(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if len(names) != 1:
            raise UserError(f"it must hold one file, and holds: {listed(names)}. Unpack the one to read.")
        return archive.open(names[0])


def _bounded(file: io.TextIOWrapper) -> Iterator[str]:
    """The first lines: fewer where they are long."""
    count = size = 0
    while (size < _HEAD_BYTES or count < 12) and (line := file.readline(_LONGEST_LINE)):
        if len(line) == _LONGEST_LINE:
            raise UserError(f"row {count + 1} is longer than the limit of {_LONGEST_LINE:,} characters.")
        count, size = count + 1, size + len(line)
        yield line.removeprefix("\ufeff")


def _separator(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip()]
    sniffer = csv.Sniffer()
    sniffer.preferred = _SEPARATORS
    # Only rows well below any title; and without quoted text, over which the sniffer is slow and easily misled.
    sample = re.sub(r'"[^"\n]*"', "0", "".join(filled[len(filled) // 2 :][:12]))
    try:
        return sniffer.sniff(sample, "".join(_SEPARATORS)).delimiter
    except csv.Error:
        return next((mark for mark in _SEPARATORS if mark in sample), " ")


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """One row of cells for each line."""
    for line in lines:
        line = re.sub(r"^[#%]+ ", "", line.rstrip("\n"))
        if separator != " ":
            yield [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
        else:
            yield [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
