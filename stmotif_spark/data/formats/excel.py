"""Spreadsheets, through calamine."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from stmotif_spark.data.source import File
from stmotif_spark.data.tables.layout import HEAD_ROWS, find_header
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import optional


def read(path: Path, source: File, stack: ExitStack) -> Table:
    book = stack.enter_context(optional("python_calamine", "excel").CalamineWorkbook.from_path(path))
    sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    sheet = sheets[source.choose(sheets, "sheet", [name for name, sheet in sheets.items() if sheet.height])]
    rows = sheet.to_python(skip_empty_area=False)
    margin = sheet.start[1] if sheet.start else 0

    def cells(row: int) -> list[str]:
        return [str(int(c) if isinstance(c, float) and c.is_integer() else c).strip() for c in rows[row][margin:]]

    header = find_header([cells(row) for row in range(min(len(rows), HEAD_ROWS))], source.header)
    frame = pd.DataFrame(rows[header.start :], dtype=object).iloc[:, margin:]
    frame = frame.where(frame != "").infer_objects()
    return Table.headed(frame, header, source.decimal, lambda wanted: [cells(row) for row in wanted])
