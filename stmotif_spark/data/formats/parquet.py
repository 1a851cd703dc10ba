"""Parquet, through pyarrow. Columns that `series` leaves out are not read."""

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
        about = pq.read_metadata(path)
        check_size((about.num_rows, about.num_columns))
        if isinstance(source, Source) and source.series and not source.columns.series:
            named = {name.casefold() for name in (*source.series, *(source.columns.time or ()))}
            fields = list(about.schema.to_arrow_schema())
            named |= {fields[i].name.casefold() for i in calendar_columns([field.name for field in fields])}
            if {name.casefold() for name in source.series} <= {field.name.casefold() for field in fields}:
                unwanted = [f for f in fields[1:] if pa.types.is_floating(f.type) and f.name.casefold() not in named]
                columns = [f.name for f in fields if f not in unwanted or is_time_name(f.name)]
    frame = pd.read_parquet(path, columns=columns)
    pa.default_memory_pool().release_unused()
    return Table.of_frame(frame)
