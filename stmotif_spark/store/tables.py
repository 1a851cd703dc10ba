"""Columns of arrays to Arrow tables. Buffers are wrapped directly: `pyarrow.array` would import pandas."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import Array

# A table's columns and their Arrow types. One that may be null ends in a question mark.
Schema = Mapping[str, str]


@dataclass(frozen=True)
class Words:
    """A column of text: the rows `numbers` of an (n, length) array of ASCII codes."""

    numbers: Array
    ascii: Array


def stored_schema(schema: Schema) -> Any:
    return pa.schema(pa.field(name, kind.rstrip("?"), nullable=kind.endswith("?")) for name, kind in schema.items())


def to_table(schema: Schema, config_id: str, columns: Mapping[str, Any]) -> Any:
    """One configuration's rows. A column left out is null, and text stays dictionary-encoded."""
    first = next(iter(columns.values()))
    rows = len(first)
    given = {"config_id": Words(np.zeros(rows, np.int32), np.frombuffer(config_id.encode(), np.uint8)[None]), **columns}
    arrays, fields = [], []
    for field in stored_schema(schema):
        column = given.get(field.name)
        if column is None:
            arrays.append(pa.nulls(rows, field.type))
        elif isinstance(column, Words):
            count, length = column.ascii.shape
            ends = pa.py_buffer(np.arange(count + 1, dtype=np.int32) * np.int32(length))
            words = pa.Array.from_buffers(
                pa.string(), count, [None, ends, pa.py_buffer(np.ascontiguousarray(column.ascii))]
            )
            arrays.append(pa.DictionaryArray.from_arrays(_wrap(column.numbers, "int32"), words, safe=False))
        else:
            arrays.append(_wrap(column, schema[field.name].rstrip("?")))
        fields.append(field.with_type(arrays[-1].type))
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _wrap(values: Array, kind: str) -> Any:
    data = np.packbits(values, bitorder="little") if kind == "bool" else np.ascontiguousarray(values, kind)
    return pa.Array.from_buffers(pa.type_for_alias(kind), len(values), [None, pa.py_buffer(data)])
