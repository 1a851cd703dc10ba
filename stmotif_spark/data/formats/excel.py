"""Reads spreadsheets with calamine."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from stmotif_spark.data.source import File
from stmotif_spark.data.tables.header import HEADER_SEARCH_ROWS, find_header
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import optional


def read(path: Path, source: File, stack: ExitStack) -> Table:
    book = stack.enter_context(optional("python_calamine", "excel").CalamineWorkbook.from_path(path))
    sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    non_empty = [name for name, sheet in sheets.items() if sheet.height]
    sheet = sheets[source.choose(sheets, "sheet", non_empty)]
    rows = sheet.to_python(skip_empty_area=False)
    first_column = sheet.start[1] if sheet.start else 0

    def row_as_text(row: int) -> list[str]:
        cells = rows[row][first_column:]
        return [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip() for cell in cells]

    header = find_header([row_as_text(row) for row in range(min(len(rows), HEADER_SEARCH_ROWS))], source)
    frame = pd.DataFrame(rows[header.start :], range(header.start, len(rows)), dtype=object).iloc[:, first_column:]
    frame = frame.where(frame != "").infer_objects()
    return Table.from_header(
        frame, header, source.decimal, lambda row_numbers: [row_as_text(row) for row in row_numbers]
    )
