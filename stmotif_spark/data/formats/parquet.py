"""Reads a Parquet file, or a folder of parts, with pyarrow. Columns that `series` leaves out are not read."""

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.data.dataset import check_size
from stmotif_spark.data.source import File, Source
from stmotif_spark.data.tables.layout import calendar_columns, is_time_name
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError


def read(path: Path, source: File, stack: ExitStack) -> Table:
    parts = _parts(path) if path.is_dir() else [path]
    metadata = [pq.read_metadata(part) for part in parts]
    check_size((sum(part.num_rows for part in metadata), metadata[0].num_columns))
    pieces, partition_names = [], set()
    for part, part_metadata in zip(parts, metadata, strict=True):
        columns = _needed_columns(part_metadata.schema.to_arrow_schema(), source)
        piece = pq.read_table(part, columns=columns, partitioning=None, use_pandas_metadata=True)
        # A folder called key=value holds a column that the part leaves out. It is text, so 007 does not become 7.
        for folder in part.relative_to(path).parts[:-1]:
            name, is_partition, value = map(unquote, folder.partition("="))
            if is_partition and name not in piece.column_names:
                cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
                piece = piece.append_column(name, pa.repeat(cell, len(piece)))
                partition_names.add(name)
        pieces.append(piece)
    try:
        table = Table.from_frame(pa.concat_tables(pieces, promote_options="permissive").to_pandas())
    except pa.ArrowTypeError as error:
        raise UserError(f"its parts give a column different types ({error}). Write them with one schema.") from None
    del pieces, piece
    pa.default_memory_pool().release_unused()
    return replace(table, partition_columns=[i for i, name in enumerate(table.names) if name in partition_names])


def _parts(folder: Path) -> list[Path]:
    """Return the data files in the order of their numbers, without _SUCCESS, checksums and unfinished output."""
    if (folder / "_delta_log").is_dir():
        raise UserError("it is a Delta table, whose folder also keeps deleted rows. Export it as plain Parquet.")
    files = [
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(name[0] in "._" and "=" not in name for name in file.relative_to(folder).parts)
    ]
    files = [file for file in files if file.suffix.lower() in (".parquet", ".pq")] or files
    if not files:
        raise UserError("it holds no finished Parquet part. Check that the job that writes it has ended.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def _needed_columns(schema: pa.Schema, source: File) -> list[str] | None:
    """Return the columns that `series` names and those that may give the time, or None to read them all."""
    if not isinstance(source, Source) or not source.series or source.columns.series:
        return None
    if not {name.casefold() for name in source.series} <= {name.casefold() for name in schema.names}:
        return None
    dates = [schema.names[i] for i in calendar_columns(schema.names)]
    needed = {name.casefold() for name in (schema.names[0], *source.series, *(source.columns.time or ()), *dates)}
    return [
        field.name
        for field in schema
        if not pa.types.is_floating(field.type) or field.name.casefold() in needed or is_time_name(field.name)
    ]
