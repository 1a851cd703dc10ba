"""Squared distances to a short query, term by term: up to a hundred or so terms, that beats a Fourier transform."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import summing_kernel

_BAND = 1024


@summing_kernel
def squared_distances(values: Array, query: Array) -> Array:
    squares = np.zeros(len(values) - len(query) + 1)
    for start in range(0, len(squares), _BAND):
        part = squares[start : start + _BAND]
        for k in range(0, len(query) - 3, 4):  # four terms for each load and store of the sum
            shifted, a, b, c, d = values[start + k :], query[k], query[k + 1], query[k + 2], query[k + 3]
            for j in range(len(part)):
                near = (shifted[j] - a) ** 2 + (shifted[j + 1] - b) ** 2
                part[j] += near + (shifted[j + 2] - c) ** 2 + (shifted[j + 3] - d) ** 2
        for k in range(len(query) // 4 * 4, len(query)):
            shifted, wanted = values[start + k :], query[k]
            for j in range(len(part)):
                part[j] += (shifted[j] - wanted) ** 2
    return squares
