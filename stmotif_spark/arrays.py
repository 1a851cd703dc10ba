"""The array type, small array helpers, and the rule for when an array is kept on disk."""

import math
import tempfile
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

CHUNK = 1 << 20  # the number of values that are processed at once
IN_MEMORY_BYTES = 448 << 20  # the largest input that is held in memory
DERIVED_BYTES = 16 << 20  # the same limit for an array computed from the input, since a sweep may have hundreds


def allocate(shape: tuple[int, ...], dtype: DTypeLike, in_memory: int = IN_MEMORY_BYTES) -> Array:
    """An array of zeros. A large one is mapped from a nameless temporary file, so the system can page it out."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= in_memory:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def offsets_of(sizes: Array) -> Array:
    """Where each list starts when lists of these sizes are concatenated, followed by the total size."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def run_indices(starts: Array, sizes: Array) -> Array:
    """The concatenation of `range(start, start + size)` for each start and size, in the type of `starts`."""
    offsets = offsets_of(sizes)
    indices: Array = np.repeat((starts - offsets[:-1]).astype(starts.dtype), sizes)
    indices += np.arange(offsets[-1], dtype=starts.dtype)
    return indices


def runs_of(offsets: Array, size: int) -> list[tuple[int, int]]:
    """Divide concatenated lists into (first, stop) ranges of whole lists, with about `size` items in each range."""
    firsts = np.flatnonzero(np.diff(offsets[:-1] // size, prepend=-1)).tolist()
    return list(pairwise([*firsts, len(offsets) - 1]))


def spans(total: int, size: int) -> list[tuple[int, int]]:
    """`range(total)` cut into (start, stop) pairs of `size` items. A size below 1 counts as 1."""
    size = max(size, 1)
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def present_mean(values: Array) -> Array:
    """The mean along the last axis, which is kept, of the values that are not NaN. It is NaN if there are none."""
    with np.errstate(invalid="ignore"):
        mean: Array = np.nansum(values, -1, keepdims=True) / np.count_nonzero(~np.isnan(values), -1, keepdims=True)
    return mean


def frozen(array: Array) -> Array:
    """A read-only view. numba compiles a kernel twice if it gets both writable and read-only (mapped) arrays."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
