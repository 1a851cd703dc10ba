"""Squared distances from a short query to every window, summed term by term.

For queries of up to about a hundred values, this is faster than a Fourier transform.
"""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import summing_kernel

_CHUNK_WINDOWS = 1024


@summing_kernel
def squared_distances(values: Array, query: Array) -> Array:
    squares = np.zeros(len(values) - len(query) + 1)
    for start in range(0, len(squares), _CHUNK_WINDOWS):
        chunk = squares[start : start + _CHUNK_WINDOWS]
        # The loop is unrolled, so that each load and store of a sum adds four terms.
        for k in range(0, len(query) - 3, 4):
            shifted, a, b, c, d = values[start + k :], query[k], query[k + 1], query[k + 2], query[k + 3]
            for j in range(len(chunk)):
                first_two = (shifted[j] - a) ** 2 + (shifted[j + 1] - b) ** 2
                chunk[j] += first_two + (shifted[j + 2] - c) ** 2 + (shifted[j + 3] - d) ** 2
        for k in range(len(query) // 4 * 4, len(query)):
            shifted, query_value = values[start + k :], query[k]
            for j in range(len(chunk)):
                chunk[j] += (shifted[j] - query_value) ** 2
    return squares
