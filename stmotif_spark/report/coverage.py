"""Sets of occurrences as the cells (series, time) of the data that they cover."""

import numpy as np
from scipy import sparse

from stmotif_spark.arrays import Array, offsets_of, run_indices


def coverage(owners: Array, starts: Array, lengths: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """An (owners, cells) matrix of ones, for runs of cells that may overlap."""
    order = np.argsort(owners.astype(np.int64) * shape[1] + starts)
    base = owners[order].astype(np.int64) * shape[1]
    starts = base + starts[order]
    stops = np.maximum.accumulate(starts + lengths[order])
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    cells = run_indices((starts - base).astype(np.int32), stops - starts)
    firsts = offsets_of(stops - starts)[np.searchsorted(base, np.arange(shape[0] + 1) * shape[1])].astype(np.int32)
    return sparse.csr_array((np.ones(len(cells), np.float32), cells, firsts), shape)
