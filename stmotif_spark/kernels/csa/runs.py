"""Operations on runs: lists of different lengths that are concatenated in one array."""

import numpy as np

from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.compiled import kernel


def counting_sort(labels: Array, count: int) -> tuple[Array, Array]:
    """Stably counting-sort labels in `range(count)`. Returns the sorting indices, and each label's offset in them."""
    offsets = offsets_of(np.bincount(labels, minlength=count))
    order = np.empty(len(labels), np.int32)
    _fill_order(labels.astype(np.int32, copy=False), offsets.copy(), order)
    return order, offsets


def take_runs(values: Array, starts: Array, sizes: Array) -> Array:
    """Concatenate `values[start : start + size]` for each start and size, as int32."""
    result = np.empty(sizes.sum(), np.int32)
    _copy_runs(values, starts.astype(np.int64, copy=False), sizes.astype(np.int32, copy=False), result)
    return result


@kernel
def _fill_order(labels: Array, cursor: Array, order: Array) -> None:
    for i in range(len(labels)):
        order[cursor[labels[i]]] = i
        cursor[labels[i]] += 1


@kernel
def _copy_runs(values: Array, starts: Array, sizes: Array, result: Array) -> None:
    filled = 0
    for run in range(len(starts)):
        for i in range(starts[run], starts[run] + sizes[run]):
            result[filled] = values[i]
            filled += 1
