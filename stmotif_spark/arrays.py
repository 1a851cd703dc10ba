"""Array types, and the one rule for when an array lives on disk."""

import math
import tempfile
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

IN_MEMORY_BYTES = 448 << 20  # of the data, of which there is one
CHUNK = 1 << 20  # values that are worked on at once
DERIVED_BYTES = 16 << 20  # of an array made from it, of which a sweep may have hundreds


def allocate(shape: tuple[int, ...], dtype: DTypeLike, in_memory: int = IN_MEMORY_BYTES) -> Array:
    """Zeros; large ones are mapped from a nameless temporary file, so the system can page them out."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= in_memory:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def offsets_of(sizes: Array) -> Array:
    """Where each run starts when runs of these sizes lie end to end, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def run_indices(starts: Array, sizes: Array) -> Array:
    """`range(start, start + size)` of each run, end to end, in the type of `starts`."""
    offsets = offsets_of(sizes)
    indices: Array = np.repeat((starts - offsets[:-1]).astype(starts.dtype), sizes)
    indices += np.arange(offsets[-1], dtype=starts.dtype)
    return indices


def runs_of(offsets: Array, size: int) -> list[tuple[int, int]]:
    """Lists that lie end to end, as (first, stop) pairs of whole lists with about `size` items between them."""
    turns = np.flatnonzero(np.diff(offsets[:-1] // size, prepend=-1)).tolist()
    return list(pairwise([*turns, len(offsets) - 1]))


def spans(total: int, size: int) -> list[tuple[int, int]]:
    """`range(total)` cut into (start, stop) pairs of `size`, at least 1."""
    size = max(size, 1)
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def frozen(array: Array) -> Array:
    """A read-only view. numba compiles writable and read-only arguments apart, and mapped files are read-only."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
