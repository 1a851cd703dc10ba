"""Runs: lists of different lengths that lie end to end in one array."""

import numpy as np

from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.compiled import kernel


def order_by(labels: Array, count: int) -> tuple[Array, Array]:
    """A stable counting sort of labels in `range(count)`: the order, and each label's offset in it."""
    offsets = offsets_of(np.bincount(labels, minlength=count))
    order = np.empty(len(labels), np.int32)
    _place(labels.astype(np.int32, copy=False), offsets.copy(), order)
    return order, offsets


def take_runs(values: Array, starts: Array, sizes: Array) -> Array:
    """The int32 `values[start : start + size]` of each run, end to end."""
    taken = np.empty(sizes.sum(), np.int32)
    _copy_runs(values, starts.astype(np.int64, copy=False), sizes.astype(np.int32, copy=False), taken)
    return taken


@kernel
def _place(labels: Array, cursor: Array, order: Array) -> None:
    for i in range(len(labels)):
        order[cursor[labels[i]]] = i
        cursor[labels[i]] += 1


@kernel
def _copy_runs(values: Array, starts: Array, sizes: Array, taken: Array) -> None:
    filled = 0
    for run in range(len(starts)):
        for i in range(starts[run], starts[run] + sizes[run]):
            taken[filled] = values[i]
            filled += 1
