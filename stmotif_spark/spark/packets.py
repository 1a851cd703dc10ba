"""Cuts messages into small records for Spark's shuffle, and joins them again.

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

_PACKET_BYTES = 1 << 17
_NARROWED_TYPES = (np.int32, np.int64)


class Packet(NamedTuple):
    stage: int  # the stage that reads the message. Earlier stages pass the packet on
    message_id: tuple[int, ...]  # the same for all packets of one message, and for no others
    offset: int
    message_size: int
    data: bytes


def to_packets(stage: int, message_id: tuple[int, ...], content: object) -> Iterator[Packet]:
    _NarrowingPickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(content)
    data = stream.getvalue()
    for offset in range(0, len(data), _PACKET_BYTES):
        yield Packet(stage, message_id, offset, len(data), data[offset : offset + _PACKET_BYTES])


class PacketJoiner:
    """Takes packets in any order."""

    def __init__(self) -> None:
        self.incomplete: dict[tuple[int, ...], tuple[list[Packet], int]] = {}

    def add(self, packet: Packet) -> list[Any]:
        """A list of the packet's message if that is now complete. Otherwise an empty list."""
        packets, size = self.incomplete.pop(packet.message_id, ([], 0))
        packets.append(packet)
        if size + len(packet.data) < packet.message_size:
            self.incomplete[packet.message_id] = packets, size + len(packet.data)
            return []
        return [pickle.loads(b"".join(part.data for part in sorted(packets)))]


class _NarrowingPickler(pickle.Pickler):
    def reducer_override(self, array: Any) -> Any:
        if type(array) is not np.ndarray or array.dtype not in _NARROWED_TYPES:
            return NotImplemented
        if array.ndim not in (1, 2) or not array.size:
            return NotImplemented
        unsigned = [
            np.ascontiguousarray(column).view(f"u{array.itemsize}") for column in array.reshape(len(array), -1).T
        ]
        narrow = [column.astype(np.min_scalar_type(column.max()), copy=False) for column in unsigned]
        return _widen, (narrow, array.dtype, array.shape)


def _widen(columns: list[Array], dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    return np.stack(columns, axis=1, dtype=dtype, casting="unsafe").reshape(shape)
