"""Finds the traces in a SEG-Y file, and decodes their header fields and samples, and copies it with other samples.

Bytes are numbered from 1, as in the standard.
"""

from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError

_FILE_HEADER_SIZE, _TEXT_RECORD_SIZE, _TRACE_HEADER_SIZE = 3600, 3200, 240
_IBM_FORMAT = 1
_SAMPLE_TYPES = {1: "u4", 2: "i4", 3: "i2", 5: "f4", 6: "f8", 8: "i1", 9: "i8", 10: "u4", 11: "u2", 12: "u8", 16: "u1"}
_UNSUPPORTED_FORMATS = {4: "fixed-point numbers with gain", 7: "24-bit integers", 15: "24-bit integers"}
# An IBM float is its lower 24 bits times a factor that depends only on its first byte, the sign and the exponent.
_IBM_FACTORS = np.outer([1, -1], 16.0 ** np.arange(-64, 64) / 2**24).ravel()


class SegyFile:
    """A memory-mapped SEG-Y file. `samples` has the shape (traces, samples), and holds the numbers as stored."""

    def __init__(self, path: Path) -> None:
        self._bytes = np.asarray(np.memmap(path, mode="r"))
        if len(self._bytes) < _FILE_HEADER_SIZE + _TRACE_HEADER_SIZE:
            raise ValueError("it is too short to hold a trace")
        # The format code is a 16-bit number below 256, so the position of its zero byte shows the byte order.
        self._order = "<" if self._bytes[3224] else ">"
        self._format = self._number(3225)
        if self._format in _UNSUPPORTED_FORMATS:
            raise UserError(f"its samples are {_UNSUPPORTED_FORMATS[self._format]}. Export it with IEEE floats.")
        if self._format not in _SAMPLE_TYPES:
            raise ValueError(f"the header's sample format code is {self._format}")
        # Some writers swap the major and minor revision. Before revision 2, its fields may hold anything.
        self.revision = int(self._bytes[3500:3502].max())
        self._stored_type = np.dtype(self._order + _SAMPLE_TYPES[self._format])
        self._traces, header_size = self._find_traces()
        self.samples = self._traces[:, header_size:].view(self._stored_type)
        self.dtype = np.dtype("f4" if self._format == _IBM_FORMAT else _SAMPLE_TYPES[self._format])
        self.precise_interval = self._revision_2_number(3273, "f8")  # in microseconds, as is `interval`
        self.interval = self._number(3217)

    def headers(self, fields: Mapping[str, tuple[int, str]]) -> dict[str, Array]:
        """Read fields of every trace header, in one pass over the file. Each is given as its byte and its type."""
        formats, offsets = [self._order + kind for _, kind in fields.values()], [at - 1 for at, _ in fields.values()]
        stored = np.dtype({"names": list(fields), "formats": formats, "offsets": offsets})
        records = self._traces[:, : stored.itemsize].view(stored)[:, 0].astype([(name, "i8") for name in fields])
        return {name: np.ascontiguousarray(records[name]) for name in fields}

    def header_words(self, count: int) -> Array:
        """Return the first `count` trace headers as 4-byte integers, with the shape (traces, 60)."""
        return self._traces[:count, :_TRACE_HEADER_SIZE].view(f"{self._order}i4")

    def decode(self, stored: Array) -> Array:
        """Convert a part of `samples` to numbers. IBM floats need not be normalised."""
        if self._format != _IBM_FORMAT:
            return stored
        bits = stored.astype(np.int64)
        values: Array = _IBM_FACTORS.take(bits >> 24)
        values *= bits & 0xFFFFFF
        return values

    def encode(self, numbers: Array) -> Array:
        """Convert whole numbers from 0 to 2**24 - 1 to the type of `samples`. A narrow integer type wraps around."""
        if self._format == _IBM_FORMAT:
            digits = (np.frexp(numbers)[1].astype(np.int64) + 3) // 4  # in base 16
            numbers = np.where(numbers > 0, (64 + digits) << 24 | numbers << 4 * (6 - digits), 0)
        return numbers.astype(self._stored_type)

    def write_copy(self, stream: BinaryIO, chunks: Iterable[Array]) -> None:
        """Write the file with other samples, which come in the type of `samples`, a few traces at a time."""
        start, done = self._first_trace_offset(), 0
        stream.write(self._bytes[:start].data)
        for samples in chunks:
            headers = self._traces[done : done + len(samples), : -self.samples[0].nbytes]
            stream.write(np.hstack([headers, np.ascontiguousarray(samples).view(np.uint8)]).tobytes())
            done += len(samples)
        stream.write(self._bytes[start + self._traces.size :].data)

    def _number(self, byte: int, kind: str = "u2") -> int:
        return self._bytes[byte - 1 :][: int(kind[1])].view(self._order + kind).item()  # type: ignore[no-any-return]

    def _revision_2_number(self, byte: int, kind: str) -> int:
        return self._number(byte, kind) if self.revision == 2 else 0

    def _first_trace_offset(self) -> int:
        size, count = len(self._bytes), self._number(3505, "i2")
        if _FILE_HEADER_SIZE <= (offset := self._revision_2_number(3521, "u8")) < size - _TRACE_HEADER_SIZE:
            return offset
        # Old files may hold anything in the count of extended text records, so the first record is checked.
        starts_with_trace = self._number(_FILE_HEADER_SIZE + 115) == self._number(3221) != 0
        if count == -1 and not starts_with_trace:
            for end in range(_FILE_HEADER_SIZE + _TEXT_RECORD_SIZE, size - _TRACE_HEADER_SIZE, _TEXT_RECORD_SIZE):
                record = self._bytes[end - _TEXT_RECORD_SIZE : end].tobytes()
                if any("seg:endtext" in record.decode(code).replace(" ", "").lower() for code in ("latin1", "cp037")):
                    return end
            raise UserError("its extended text has no EndText stanza. Write the number of records at byte 3505.")
        offset = _FILE_HEADER_SIZE + _TEXT_RECORD_SIZE * count
        is_plausible = count > 0 and offset < size - _TRACE_HEADER_SIZE and not starts_with_trace
        return offset if is_plausible else _FILE_HEADER_SIZE

    def _find_traces(self) -> tuple[Array, int]:
        """Return the traces as rows of bytes, and the size of the headers at the start of each row.

        Headers often misstate the layout, so each layout that they suggest is checked against the file's size.
        """
        start = self._first_trace_offset()
        trailers = (max(self._revision_2_number(3529, "i4"), 0), 0)
        # The number of extra trace headers has four bytes in revision 2.0, and two in revision 2.1.
        extensions = (self._revision_2_number(3507, "u4"), self._revision_2_number(3507, "u2"), 0)
        counts = (self._revision_2_number(3269, "u4"), self._number(3221), self._number(start + 115))
        fitting = []
        for trailer, extension, count in dict.fromkeys(product(trailers, extensions, filter(None, counts))):
            body = self._bytes[start : max(len(self._bytes) - _TEXT_RECORD_SIZE * trailer, 0)]
            header_size = _TRACE_HEADER_SIZE * (1 + extension)
            trace_size = header_size + count * self._stored_type.itemsize
            if len(body) and len(body) % trace_size == 0:
                traces = body.reshape(-1, trace_size)
                # Under the right layout, all trace headers give one sample count, even if it is the wrong one.
                stated_counts = traces[:: 1 + len(traces) // 1000, 114:116]
                if (stated_counts == stated_counts[0]).all():
                    return traces, header_size
                fitting.append((traces, header_size))
        lengths = set()
        while start + _TRACE_HEADER_SIZE <= len(self._bytes) and (count := self._number(start + 115)):
            lengths.add(count)
            start += _TRACE_HEADER_SIZE + count * self._stored_type.itemsize
        if start == len(self._bytes) and len(lengths) > 1:
            raise UserError(
                f"its trace headers give lengths from {min(lengths):,} to {max(lengths):,} samples. "
                "Export it with a fixed trace length."
            )
        if not fitting:
            raise UserError(
                f"its size is not a whole number of traces, with the sample count of the binary header ({counts[1]}) "
                f"or of the first trace header ({counts[2]}). Copy it again if it is incomplete, or correct byte 3221."
            )
        return fitting[0]
