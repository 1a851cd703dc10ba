"""The edges of a small group, from all its O(n²) distances, several at a time in vector registers.

Both kernels take the first n `points`: at most MOST_POINTS, less than √MOST_SQUARE apart. `lanes` is
(4, MOST_POINTS) int32 scratch. They return the length and number of the edges.
"""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel

_BITS = 10
MOST_POINTS = 1 << _BITS
MOST_SQUARE = (1 << (31 - _BITS)) - 1  # a squared distance and an index share one int32


@kernel
def prim(points: Array, n: int, lanes: Array) -> tuple[float, int]:
    """A minimum spanning tree."""
    x, y, t, reach = lanes[0], lanes[1], lanes[2], lanes[3]
    for i in range(n):
        x[i], y[i], t[i], reach[i] = points[i, 0], points[i, 1], points[i, 2], MOST_SQUARE
    length, newest = 0.0, n - 1
    for left in range(n - 1, 0, -1):
        px, py, pt = x[newest], y[newest], t[newest]
        x[newest], y[newest], t[newest], reach[newest] = x[left], y[left], t[left], reach[left]
        best = np.int32(2**31 - 1)
        for i in range(left):
            dx, dy, dt = x[i] - px, y[i] - py, t[i] - pt
            square = min(reach[i], np.int32(dx * dx + dy * dy + dt * dt))
            reach[i] = square
            best = min(best, np.int32(square << _BITS | i))
        newest = int(best & (MOST_POINTS - 1))
        length += math.sqrt(best >> _BITS)
    return length, n - 1


@kernel
def nearest_edges(points: Array, n: int, lanes: Array) -> tuple[float, int]:
    """Each point's edge to its nearest, the first among equals. One chosen from both ends counts once."""
    x, y, t, nearest = lanes[0], lanes[1], lanes[2], lanes[3]
    for i in range(n):
        x[i], y[i], t[i] = points[i, 0], points[i, 1], points[i, 2]
    length, edges = 0.0, 0
    for own in range(n):
        px, py, pt, best = x[own], y[own], t[own], np.int32(2**31 - 1)
        for i in range(n):
            dx, dy, dt = x[i] - px, y[i] - py, t[i] - pt
            square = np.int32(dx * dx + dy * dy + dt * dt)
            best = min(best, np.int32((square if square else np.int32(MOST_SQUARE)) << _BITS | i))
        nearest[own] = other = best & (MOST_POINTS - 1)
        if other > own or nearest[other] != own:
            length, edges = length + math.sqrt(best >> _BITS), edges + 1
    return length, edges
