"""Declaring a result table, and turning a task's columns into its rows."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import Array

CONFIG_ID = pa.field("config_id", pa.string(), nullable=False)

_NUMPY_TYPES = {pa.from_numpy_dtype(dtype): dtype for dtype in map(np.dtype, "?bhilBHILfd")}


def columns(nullable: tuple[str, ...] = (), /, **types: pa.DataType) -> pa.Schema:
    """A schema of these names and Arrow types. Only the columns named in `nullable` may hold nulls."""
    return pa.schema(pa.field(name, kind, nullable=name in nullable) for name, kind in types.items())


@dataclass(frozen=True)
class AsciiColumn:
    """A quick form for text of one length: row i is `codes[indices[i]]`, where `codes` is (n, length) of uint8."""

    indices: Array
    codes: Array

    def __len__(self) -> int:
        return len(self.indices)


def to_table(schema: pa.Schema, config_id: str, given: Mapping[str, Sized | None]) -> pa.Table:
    """One configuration's rows, from NumPy arrays, Arrow arrays or lists. A column that is left out is null."""
    if unknown := given.keys() - set(schema.names):
        raise ValueError(f"the table has no column {min(unknown)}")
    rows = row_count(given)
    identity = AsciiColumn(np.zeros(rows, np.int32), np.frombuffer(config_id.encode(), np.uint8)[None])
    given = {CONFIG_ID.name: identity, **given}
    arrays = [_to_arrow(given.get(field.name), field.type, rows) for field in schema]
    # ASCII columns stay dictionary-encoded, which Parquet writes much faster.
    fields = [field.with_type(array.type) for field, array in zip(schema, arrays, strict=True)]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def row_count(given: Mapping[str, Sized | None]) -> int:
    return next(len(column) for column in given.values() if column is not None)


def merged_schema(declared: pa.Schema, stored: pa.Schema) -> pa.Schema:
    """A schema for both the stored rows and new ones. A column that either lacks may be null."""
    fields = []
    for field in declared:
        if field.name not in stored.names:
            fields.append(field.with_nullable(True))
        else:
            before = stored.field(field.name)
            fields.append(field.with_nullable(field.nullable or before.nullable))
    return pa.schema([*fields, *(field.with_nullable(True) for field in stored if field.name not in declared.names)])


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table with exactly this schema. A column that it lacks is null."""
    if table.schema.equals(schema):
        return table
    present = set(table.column_names)
    arrays = [table[field.name] if field.name in present else pa.nulls(len(table), field.type) for field in schema]
    return pa.Table.from_arrays(
        [_cast(array, field.type) for array, field in zip(arrays, schema, strict=True)], schema=schema
    )


def _cast(array: pa.Array, kind: pa.DataType) -> pa.Array:
    return array if array.type == kind else array.cast(kind)


def _to_arrow(column: Sized | None, kind: pa.DataType, rows: int) -> pa.Array:
    if column is None:
        return pa.nulls(rows, kind)
    if isinstance(column, AsciiColumn):
        count, length = column.codes.shape
        offsets = pa.py_buffer(np.arange(count + 1, dtype=np.int32) * np.int32(length))
        words = pa.Array.from_buffers(kind, count, [None, offsets, pa.py_buffer(np.ascontiguousarray(column.codes))])
        return pa.DictionaryArray.from_arrays(_wrap(column.indices, pa.int32()), words, safe=False)
    if type(column) is np.ndarray and kind in _NUMPY_TYPES:
        return _wrap(column, kind)
    return _cast(column, kind) if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column, kind)


def _wrap(values: Array, kind: pa.DataType) -> pa.Array:
    """Wrap the buffer directly, because `pyarrow.array` would import pandas on every executor."""
    numbers = np.ascontiguousarray(values, _NUMPY_TYPES[kind])
    content = np.packbits(numbers, bitorder="little") if kind == pa.bool_() else numbers
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(content)])
