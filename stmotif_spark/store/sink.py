"""Where a task's rows go: staging files on an executor, or memory."""

import uuid
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.storage import Location
from stmotif_spark.store.tables import Schema, stored_schema

_FILE_BYTES = 1 << 30  # on S3 a move is one copy, of at most 5 GB


class StagingSink:
    """Files named for this attempt alone. They count only once the driver has been told their names."""

    def __init__(self, staging: Location, step: str) -> None:
        self._staging, self._step = staging, step
        self._open: dict[str, tuple[Any, Any]] = {}
        self._files: list[tuple[str, str]] = []

    def add(self, name: str, table: Any) -> None:
        if name not in self._open:
            self._files.append((name, f"{self._step}-{uuid.uuid4().hex}"))
            stream = (self._staging / self._files[-1][1]).create()
            self._open[name] = _writer(stream, table.schema), stream
        writer, stream = self._open[name]
        writer.write_table(table)
        if stream.tell() > _FILE_BYTES:
            self._close(name)

    def close(self) -> list[tuple[str, str]]:
        """(table, staging name) of each file."""
        for name in list(self._open):
            self._close(name)
        return self._files

    def _close(self, name: str) -> None:
        for part in self._open.pop(name):
            part.close()


class MemorySink:
    def __init__(self, schemas: Mapping[str, Schema]) -> None:
        self._parts = {name: [stored_schema(schema).empty_table()] for name, schema in schemas.items()}

    def add(self, name: str, table: Any) -> None:
        self._parts[name].append(table.cast(self._parts[name][0].schema))

    def tables(self) -> dict[str, Any]:
        return {name: pa.concat_tables(parts) for name, parts in self._parts.items()}


def _writer(stream: Any, schema: Any) -> Any:
    # Delta packing is the quickest encoding of these integers, and the smallest. Statistics serve the two columns
    # by which rows are looked up.
    whole = [field.name for field in schema if pa.types.is_integer(field.type)]
    return pq.ParquetWriter(
        stream,
        schema,
        store_schema=False,  # or pandas reads dictionary-encoded text as categories
        use_dictionary=[name for name in schema.names if name not in whole],
        column_encoding=dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
        write_statistics=[name for name in ("config_id", "rank") if name in schema.names],
        write_batch_size=1 << 16,
    )
