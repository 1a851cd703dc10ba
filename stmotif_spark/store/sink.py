"""Where a task's rows go: into staging files, or into memory."""

import uuid
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.storage import Location
from stmotif_spark.store.parquet import parquet_writer

_FILE_BYTES = 1 << 30  # on S3 a move is one copy, which is limited to 5 GB


class StagedFile(NamedTuple):
    table: str
    name: str  # in the staging folder
    size: int


class StagingSink:
    """Writes files whose names are unique to this attempt. They count only if the driver receives their names."""

    def __init__(self, staging: Location, step: str) -> None:
        self._staging, self._step = staging, step
        self._open: dict[str, tuple[str, pq.ParquetWriter, pa.NativeFile]] = {}
        self._finished: list[StagedFile] = []

    def add(self, table: str, rows: pa.Table) -> None:
        if table in self._open and not self._open[table][1].schema.equals(rows.schema):
            self._finish(table)  # a column of text is dictionary-encoded in one of them only
        if table not in self._open:
            name = f"{self._step}-{uuid.uuid4().hex}"
            stream = (self._staging / name).create()
            self._open[table] = name, parquet_writer(stream, rows.schema), stream
        _, writer, stream = self._open[table]
        writer.write_table(rows)
        if stream.tell() > _FILE_BYTES:
            self._finish(table)

    def close(self) -> list[StagedFile]:
        for table in list(self._open):
            self._finish(table)
        return self._finished

    def _finish(self, table: str) -> None:
        name, writer, stream = self._open.pop(table)
        writer.close()
        self._finished.append(StagedFile(table, name, stream.tell()))
        stream.close()


class MemorySink:
    def __init__(self) -> None:
        self._pieces: list[tuple[str, pa.Table]] = []

    def add(self, table: str, rows: pa.Table) -> None:
        self._pieces.append((table, rows))

    def close(self) -> list[tuple[str, pa.Table]]:
        return self._pieces
