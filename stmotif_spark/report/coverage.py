"""Sparse matrices of the data cells, each a (series, time) pair, that sets of occurrences cover."""

import numpy as np
from scipy import sparse

from stmotif_spark.arrays import Array, offsets_of, run_indices


def coverage(set_ids: Array, starts: Array, lengths: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """Return a matrix of shape (sets, cells) that holds a one wherever a set covers a cell.

    Run i belongs to set `set_ids[i]` and covers `lengths[i]` cells from `starts[i]`. Runs may overlap.
    """
    set_count, cell_count = shape
    # Starts and stops become indices into the flattened matrix, so that all sets are handled in one pass.
    order = np.argsort(set_ids.astype(np.int64) * cell_count + starts)
    row_offsets = set_ids[order].astype(np.int64) * cell_count
    starts = row_offsets + starts[order]
    # Each run is trimmed to begin where the earlier runs end, so that no cell is counted twice.
    stops = np.maximum.accumulate(starts + lengths[order])
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    column_indices = run_indices((starts - row_offsets).astype(np.int32), stops - starts)
    first_run_of_set = np.searchsorted(row_offsets, np.arange(set_count + 1) * cell_count)
    row_pointers = offsets_of(stops - starts)[first_run_of_set].astype(np.int32)
    return sparse.csr_array((np.ones(len(column_indices), np.float32), column_indices, row_pointers), shape)
