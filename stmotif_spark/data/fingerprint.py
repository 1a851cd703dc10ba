"""Hashes of a field's values, labels and coordinates. They do not depend on the format or the number type."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import CHUNK, Array, spans

_CACHED_VALUES = 1 << 15  # values that are mixed at once, so that the temporary arrays stay in the processor's cache
_POSITION_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIXING_STEPS = ((np.uint64(32), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(29), np.uint64(0x94D049BB133111EB)))


class Rows(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def rows(self, start: int, stop: int) -> Array: ...


def field_fingerprint(
    values_hash: str, shape: Sequence[int], time_labels: pa.Array, series: pa.Table, axis_names: Iterable[str]
) -> dict[str, str]:
    """The parts of a field's fingerprint. `series` is its label table, and `axis_names` are its space axes."""
    labels = series["label"].combine_chunks()
    # The table's first columns are `series`, `label` and the named axes, whose values the labels already spell.
    coordinates = series.column_names[2 + sum(name != "series" for name in axis_names) :]
    # Only the series of a line or of stations can be reordered, and sorting a cube's many labels would be slow.
    unordered = labels.sort() if len(shape) == 2 else labels
    return {
        "shape": "x".join(map(str, shape)),
        "time labels": _hash_columns([time_labels]),
        "series labels": _hash_columns([unordered]),
        "order of the series": _hash_columns([labels]),
        **{f"coordinate {name}": _hash_columns([series[name]]) for name in coordinates},
        "values": values_hash,
    }


def hash_values(data: Rows) -> str:
    times, total = data.shape[0], 0
    for start, stop in spans(math.prod(data.shape[1:]), CHUNK // times):
        total += hash_tile(data.rows(start, stop), start, 0, times)
    return f"{total % 2**64:016x}"


def hash_tile(tile: Array, first_series: int, first_time: int, times: int) -> int:
    """The sum of a 64-bit hash of each value and its position, for a (series, times) tile of a field.

    The hashes of tiles that cover a field add up, modulo 2**64, to the same number however the field is divided.
    """
    total, width = 0, min(tile.shape[1], _CACHED_VALUES)
    for time_start, time_stop in spans(tile.shape[1], width):
        time_terms = np.arange(first_time + time_start, first_time + time_stop, dtype=np.uint64) * _POSITION_STEP
        for start, stop in spans(len(tile), _CACHED_VALUES // width):
            series = np.arange(first_series + start, first_series + stop, dtype=np.uint64)
            bits = _canonical(tile[start:stop, time_start:time_stop]).view(np.uint64)
            bits += time_terms
            bits += (series * np.uint64(times) * _POSITION_STEP)[:, None]
            for shift, multiplier in _MIXING_STEPS:
                bits ^= bits >> shift
                bits *= multiplier
            bits ^= bits >> np.uint64(32)
            total += int(bits.sum())
    return total % 2**64


def _canonical(values: Array) -> Array:
    """A new float64 array in which equal numbers have equal bits: one zero, and one NaN."""
    floats: Array = np.add(values, 0.0, dtype=np.float64, order="C")
    floats[np.isnan(floats)] = np.nan
    return floats


def _hash_columns(columns: Iterable[pa.Array | pa.ChunkedArray]) -> str:
    digest = hashlib.sha256()
    for column in columns:
        array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        if pa.types.is_string(array.type):
            _, offset_buffer, text = array.buffers()
            offsets = np.frombuffer(offset_buffer, np.int32)[array.offset : array.offset + len(array) + 1]
            digest.update(np.diff(offsets).data)  # with the lengths, `A1, 1B` differs from `A, 11B`
            digest.update(memoryview(text or b"")[offsets[0] : offsets[-1]])
        else:
            digest.update(_canonical(array.to_numpy(zero_copy_only=False)).data)
    return digest.hexdigest()[:16]
