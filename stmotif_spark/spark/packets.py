"""Messages cut into small records for the shuffle.

PySpark buffers shuffle records by their number, and the JVM copies each batch whole, several times. With arrays of
tens of megabytes as records, that takes gigabytes, and more time than the kernels. Every byte is copied so often that
it pays to send whole numbers in the narrowest type that holds them.
"""

import io
import pickle
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stmotif_spark.arrays import Array

_BYTES = 1 << 17
_WIDE = (np.int32, np.int64)


class Packet(NamedTuple):
    stage: int  # that is to open it
    message: tuple[int, ...]  # the same for all packets of one message, and for no others
    offset: int
    total: int
    data: bytes


def cut(stage: int, name: tuple[int, ...], content: Any) -> Iterator[Packet]:
    _Narrowing(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(content)
    data = stream.getvalue()
    for offset in range(0, len(data), _BYTES):
        yield Packet(stage, name, offset, len(data), data[offset : offset + _BYTES])


class Joiner:
    """Takes packets in any order."""

    def __init__(self) -> None:
        self.partial: dict[tuple[int, ...], tuple[list[Packet], int]] = {}

    def completed_by(self, packet: Packet) -> list[Any]:
        """The packet's message if it is now whole, or else nothing."""
        own, size = self.partial.pop(packet.message, ([], 0))
        own.append(packet)
        if size + len(packet.data) < packet.total:
            self.partial[packet.message] = own, size + len(packet.data)
            return []
        return [pickle.loads(b"".join(part.data for part in sorted(own)))]


class _Narrowing(pickle.Pickler):
    def reducer_override(self, array: Any) -> Any:
        if type(array) is not np.ndarray or array.dtype not in _WIDE or array.ndim not in (1, 2) or not array.size:
            return NotImplemented
        columns = [np.ascontiguousarray(own).view(f"u{array.itemsize}") for own in array.reshape(len(array), -1).T]
        return _widen, (
            [own.astype(np.min_scalar_type(own.max()), copy=False) for own in columns],
            array.dtype,
            array.shape,
        )


def _widen(columns: list[Array], dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    return np.stack(columns, axis=1, dtype=dtype, casting="unsafe").reshape(shape)
