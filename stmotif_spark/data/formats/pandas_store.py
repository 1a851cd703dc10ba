"""Reads a DataFrame or Series that pandas wrote to HDF5. It uses h5py, because pandas and PyTables unpickle."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.field import Field
from stmotif_spark.data.formats.lazy import LazyArray
from stmotif_spark.errors import UserError

if TYPE_CHECKING:
    import h5py

_REMEDY = "If you trust the file, convert it with pandas.read_hdf(path).to_parquet(new_path)."


def read(group: h5py.Group) -> Field:
    kind, notes = np.bytes_(group.attrs["pandas_type"]).decode(), [f"The values are those of '{group.name}'."]
    if kind not in ("frame", "series"):
        raise UserError(f"it is in pandas's table format, whose column names are pickled and never loaded. {_REMEDY}")
    index = group.get("axis1" if kind == "frame" else "index")
    if index is None or (kind == "frame" and "axis0" not in group):
        raise UserError(f"it holds a pandas object with a MultiIndex. {_REMEDY}")
    # pandas stores the columns of each number type as one block, and their order separately.
    blocks = [node for name, node in group.items() if name.endswith("values")]
    if any(block.dtype.kind not in "biuf" or "value_type" in block.attrs for block in blocks):
        raise UserError(f"it holds a pandas object with columns that are not numbers, or with no rows. {_REMEDY}")
    time = Axis("time", _labels(index))
    if time.dated and index.attrs.get("tz", b"N.") != b"N.":  # These bytes are the pickle of None.
        notes.append("Times are in UTC.")
    if kind == "series":
        return Field(blocks[0], [time], 0, notes=tuple(notes))
    columns = _labels(group["axis0"])
    position_of = {label: position for position, label in enumerate(columns)}
    if len(position_of) < len(columns):
        raise UserError(f"it holds a pandas frame that repeats a column name. {_REMEDY}")
    items = [_labels(group[block.name.removesuffix("values") + "items"]) for block in blocks]
    dtype = np.result_type(*(block.dtype for block in blocks))

    def read_part(slices: tuple[slice, ...]) -> Array:
        rows, wanted = slices
        values = np.empty((rows.stop - rows.start, wanted.stop - wanted.start), dtype)
        for block, labels in zip(blocks, items, strict=True):
            targets = np.array([position_of[label] for label in labels]) - wanted.start
            if len(inside := np.flatnonzero((targets >= 0) & (targets < values.shape[1]))):
                span = slice(inside[0], inside[-1] + 1)
                stored = block[rows, span] if _is_transposed(block) else block[span, rows].T
                values[:, targets[inside]] = stored[:, inside - inside[0]]
        return values

    array = LazyArray((len(time), len(columns)), dtype, read_part)
    return Field(array, [time, Axis("series", columns)], 0, notes=tuple(notes))


def _is_transposed(block: h5py.Dataset) -> bool:
    if "transposed" not in block.attrs:
        return False
    # PyTables stores a Boolean as a bit field, which h5py cannot always convert, so its bytes are read as they are.
    attribute = block.attrs.get_id("transposed")
    flag = np.zeros((), attribute.dtype)
    attribute.read(flag, mtype=attribute.get_type())
    return bool(flag)


def _labels(node: h5py.Dataset) -> Array:
    kind = np.bytes_(node.attrs.get("kind", b"")).decode()
    if node.dtype.kind == "O" or kind == "date" or "period" in str(node.attrs.get("index_class")):
        raise UserError(f"its pandas labels are periods or Python objects, which need a pickle. {_REMEDY}")
    values: Array = node[:]
    if match := re.fullmatch(r"(datetime|timedelta)64(\[\w+\])?", kind):
        values = values.astype(f"{match[1]}64{match[2] or '[ns]'}")
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    return np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
