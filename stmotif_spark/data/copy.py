"""The copy of a field that an output folder may keep: a (series, times) `.npy` file of the values as read."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import Array
from stmotif_spark.data.calendar import Calendar


def write_copy(stream: BinaryIO, shape: tuple[int, int], dtype: np.dtype[np.generic], chunks: Iterable[Array]) -> None:
    np.lib.format.write_array_header_1_0(stream, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    for rows in chunks:
        stream.write(np.ascontiguousarray(rows).data)


class FieldCopy:
    """Reads series from such a file on demand. It raises ValueError if the file is not complete."""

    def __init__(
        self, file: pa.NativeFile, shape: tuple[int, ...], read_calendar: Callable[[], Calendar | None] = lambda: None
    ) -> None:
        self._file, self.shape, self._read_calendar = file, shape, read_calendar
        np.lib.format.read_magic(file)
        self._dtype = np.lib.format.read_array_header_1_0(file)[2]
        self._offset = file.tell()
        if file.size() != self._offset + math.prod(shape) * self._dtype.itemsize:
            raise ValueError("it has been cut short")

    @cached_property
    def calendar(self) -> Calendar | None:
        return self._read_calendar()

    def rows(self, start: int, stop: int) -> Array:
        row_bytes, stop = self.shape[0] * self._dtype.itemsize, min(stop, math.prod(self.shape[1:]))
        content = self._file.read_at((stop - start) * row_bytes, self._offset + start * row_bytes)
        return np.frombuffer(content, self._dtype).reshape(-1, self.shape[0])
