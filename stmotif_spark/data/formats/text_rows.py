"""Splitting of text into rows and cells, and detection of the rows that are not data."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from stmotif_spark.data.tables.cells import classify_cell
from stmotif_spark.data.tables.table import Header
from stmotif_spark.errors import UserError, listed

_SEPARATORS = [";", "\t", "|", ","]  # The comma comes last, because it may be a decimal mark.
_OPEN_QUOTE = re.compile(r'(^|[;\t|,])"[^"]*(""[^"]*)*$')
_STARTS_WITH_NUMBER = re.compile(r"-?\d+\b")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|(?i:n/a))")  # Spreadsheet errors such as #DIV/0! are cells.


def join_quoted_lines(lines: Iterable[str]) -> Iterator[str]:
    """Yield the text of each row. A row continues on the next line if it has a line break inside quotes."""
    lines = iter(lines)
    for row in lines:
        if '"' in row and row.count('"') % 2 and _OPEN_QUOTE.search(row):
            for line in lines:
                row += line
                if line.count('"') % 2:
                    break
        yield row


def detect_separator(lines: list[str]) -> str:
    non_blank = [line for line in lines if line.strip()]
    # Lines with few digits are titles and footnotes, whose punctuation says nothing about the separator.
    digit_counts = [sum(map(line.count, "0123456789")) for line in non_blank]
    fewest = np.quantile(digit_counts or [0], 0.75) / 3
    non_blank = [line for line, count in zip(non_blank, digit_counts, strict=True) if count >= fewest]
    sniffer = csv.Sniffer()
    sniffer.preferred = _SEPARATORS
    # The sample starts halfway down, well below any title. Quoted text is replaced, because it slows the sniffer down
    # and easily misleads it.
    sample = re.sub(r'"[^"\n]*"', "0", "".join(non_blank[len(non_blank) // 2 :][:12]))
    try:
        return sniffer.sniff(sample, "".join(_SEPARATORS)).delimiter
    except csv.Error:
        return next((separator for separator in _SEPARATORS if separator in sample), " ")


def split_cells(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield exactly one list of cells for each row's text, ignoring a leading comment marker such as "# "."""
    for line in lines:
        line = re.sub(r"^[#%]+ ", "", line.rstrip("\n").replace("\n", " "))
        if separator != " ":
            yield [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
        else:
            yield [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]


def rows_without_data(
    lines: Iterable[str], separator: str, head: list[list[str]], header: Header, missing_words: Iterable[str]
) -> list[int]:
    """Return the rows below the header that are comments, repeats of the header, or notes under the data."""

    def signature(cells: list[str]) -> list[str]:
        return [re.sub(r"^\d+_(?=\d{5})", "", cell) for cell in cells]  # USGS prefixes a number for each site.

    above = [signature(row) for row in head[: header.start] if any(row)]
    first_cells = {row[0] for row in above}
    starts_with_text = classify_cell(next(iter(head[header.start]), "")) == "text" if head[header.start :] else True
    skipped: list[int] = []
    footer: list[int] = []
    words = {word.casefold() for word in missing_words}
    for row, line in islice(enumerate(join_quoted_lines(lines)), header.start, None):
        if _STARTS_WITH_NUMBER.match(line):  # Most rows of data start so, and need not be split.
            footer.clear()
            continue
        if not any(cells := next(split_cells([line], separator))):
            continue
        has_numbers = any(classify_cell(cell) == "number" for cell in cells[1:])
        is_comment = _COMMENT.match(line) and (len(cells) != header.width or not has_numbers or not starts_with_text)
        is_sentence = len(cells) != header.width or (header.width > 1 and not any(cells[1:]))
        is_note = (
            is_sentence and not has_numbers and classify_cell(cells[0]) == "text" and cells[0].casefold() not in words
        )
        if is_comment or (cells[0] in first_cells and signature(cells) in above):
            skipped.append(row)
        elif cells[0] == next(filter(None, header.names), None) and not has_numbers:
            raise UserError(
                f"row {row + 1} is a second header, with other columns ({listed(cells, 8)}), so the file holds more "
                "than one table. Save each table in a file of its own, or join them under one header."
            )
        elif is_note and not starts_with_text:
            footer.append(row)
        else:
            footer.clear()
    return skipped + footer
