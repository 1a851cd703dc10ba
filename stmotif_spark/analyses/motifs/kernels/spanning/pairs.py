"""The edges of a small group, from all its O(n²) distances, several at a time in vector registers.

Both kernels take the first n `points`, and return the length and number of the edges. Coordinates are multiplied by
`scale`, which leaves room for an index in the low bits of a squared distance, so that one minimum finds both.
`lanes` is (4, MOST_POINTS) int32 scratch.
"""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel

MOST_POINTS = 1024
_FAR = 2**31 - MOST_POINTS


@kernel
def scale_for(n: int, square: int) -> int:
    """For n points whose squared distances are at most `square`; 0 if they are too many or too far apart."""
    scale = 2
    while scale * scale < n:
        scale *= 2
    return scale if n <= MOST_POINTS and square < _FAR // (scale * scale) else 0


@kernel
def prim(points: Array, n: int, scale: int, lanes: Array) -> tuple[float, int]:
    """A minimum spanning tree."""
    x, y, t, reach = _spread(points, n, scale, lanes)
    length, newest = 0.0, n - 1
    for left in range(n - 1, 0, -1):
        px, py, pt = x[newest], y[newest], t[newest]
        x[newest], y[newest], t[newest], reach[newest] = x[left], y[left], t[left], reach[left]
        best = np.int32(_FAR)
        for i in range(left):
            dx, dy, dt = x[i] - px, y[i] - py, t[i] - pt
            square = min(reach[i], np.int32(dx * dx + dy * dy + dt * dt))
            reach[i] = square
            best = min(best, np.int32(square | i))
        newest = int(best & (scale * scale - 1))
        length += math.sqrt(best - newest)
    return length / scale, n - 1


@kernel
def nearest_edges(points: Array, n: int, scale: int, lanes: Array) -> tuple[float, int]:
    """Each point's edge to its nearest, the first among equals. One chosen from both ends counts once."""
    x, y, t, nearest = _spread(points, n, scale, lanes)
    length, edges = 0.0, 0
    for own in range(n):
        px, py, pt, best = x[own], y[own], t[own], np.int32(_FAR)
        for i in range(n):
            dx, dy, dt = x[i] - px, y[i] - py, t[i] - pt
            square = np.int32(dx * dx + dy * dy + dt * dt)
            best = min(best, np.int32((square if square else _FAR) | i))
        nearest[own] = other = best & (scale * scale - 1)
        if other > own or nearest[other] != own:
            length, edges = length + math.sqrt(best - other), edges + 1
    return length / scale, edges


@kernel
def _spread(points: Array, n: int, scale: int, lanes: Array) -> tuple[Array, Array, Array, Array]:
    for i in range(n):
        for axis in range(3):
            lanes[axis, i] = (points[i, axis] - points[0, axis]) * scale
        lanes[3, i] = _FAR
    return lanes[0], lanes[1], lanes[2], lanes[3]
