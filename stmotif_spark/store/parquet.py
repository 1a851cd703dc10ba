"""The Parquet files of result tables. Each row group holds rows of one configuration."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.errors import UserError
from stmotif_spark.storage import Location


class Damaged(UserError):
    """A file of an output folder is missing or unreadable."""


def parquet_writer(stream: pa.NativeFile, schema: pa.Schema) -> pq.ParquetWriter:
    integers = [field.name for field in schema if pa.types.is_integer(field.type)]
    return pq.ParquetWriter(
        stream,
        schema,
        store_schema=False,  # with the Arrow schema stored, pandas reads dictionary-encoded text as categories
        use_dictionary=[name for name in schema.names if name not in integers],
        column_encoding=dict.fromkeys(integers, "DELTA_BINARY_PACKED"),  # the quickest and smallest for positions
        write_statistics=[name for name in ("config_id", "rank") if name in schema.names],  # rows are found by these
        write_batch_size=1 << 16,
    )


def write_row_groups(stream: pa.NativeFile, schema: pa.Schema, tables: Iterable[pa.Table] = ()) -> None:
    with parquet_writer(stream, schema) as writer:
        for table in tables:
            writer.write_table(table)


def as_stored(schema: pa.Schema) -> pa.Schema:
    """The schema that a reader sees in a file written with this one. Parquet lacks some of Arrow's types."""
    stream = pa.BufferOutputStream()
    write_row_groups(stream, schema)
    return pq.read_schema(pa.BufferReader(stream.getvalue()))


def config_of(footer: pq.FileMetaData, row_group: int) -> str:
    return str(footer.row_group(row_group).column(0).statistics.min)


@contextmanager
def reading(location: Location) -> Iterator[pa.NativeFile]:
    """Open a file of an output folder. If it is missing or unreadable, the error says so and how to restore it."""
    try:
        with location.open() as file:
            yield file
    except FileNotFoundError:
        raise Damaged(f"{location} is missing. Run the sweep again to restore it.") from None
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # the system refused to read it, so its content may be fine
            raise
        cause = " ".join(str(error).split())[:200]
        raise Damaged(
            f"{location} cannot be read ({cause}). If it is damaged, delete it, and run the sweep again to restore it."
        ) from None


def read_table(location: Location) -> pa.Table:
    with reading(location) as file:
        return pq.ParquetFile(file).read(use_threads=False)


def read_schema(location: Location) -> pa.Schema | None:
    """None if the file is missing or damaged."""
    try:
        with reading(location) as file:
            return pq.read_schema(file).remove_metadata()
    except Damaged:
        return None
