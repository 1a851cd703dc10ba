"""Reads Parquet with pyarrow. Columns that `series` leaves out are not read."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.data.dataset import check_size
from stmotif_spark.data.source import File, Source
from stmotif_spark.data.tables.layout import calendar_columns, is_time_name
from stmotif_spark.data.tables.table import Table


def read(path: Path, source: File, stack: ExitStack) -> Table:
    columns = None
    if path.is_file():
        metadata = pq.read_metadata(path)
        check_size((metadata.num_rows, metadata.num_columns))
        if isinstance(source, Source) and source.series and not source.columns.series:
            needed = {name.casefold() for name in (*source.series, *(source.columns.time or ()))}
            fields = list(metadata.schema.to_arrow_schema())
            needed |= {fields[i].name.casefold() for i in calendar_columns([field.name for field in fields])}
            if {name.casefold() for name in source.series} <= {field.name.casefold() for field in fields}:
                skipped = [
                    field
                    for field in fields[1:]
                    if pa.types.is_floating(field.type) and field.name.casefold() not in needed
                ]
                columns = [field.name for field in fields if field not in skipped or is_time_name(field.name)]
    frame = pd.read_parquet(path, columns=columns)
    pa.default_memory_pool().release_unused()
    return Table.from_frame(frame)
