"""Finds the edges of a small group by computing all O(n²) distances with vector instructions.

`prim` and `nearest_edges` take the first n `points`, and return the total length and the number of the edges.
Coordinates are multiplied by `scale`, which leaves the low bits of a squared distance free to hold a point's index. A
single minimum then finds both the distance and the index. `columns` is int32 scratch of shape (4, MAX_POINTS).
"""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel

MAX_POINTS = 1024
_INFINITY = 2**31 - MAX_POINTS


@kernel
def coordinate_scale(n: int, max_square: int) -> int:
    """Return the scale for n points with squared distances up to `max_square`, or 0 if too many or too far apart."""
    scale = 2
    while scale * scale < n:
        scale *= 2
    return scale if n <= MAX_POINTS and max_square < _INFINITY // (scale * scale) else 0


@kernel
def prim(points: Array, n: int, scale: int, columns: Array) -> tuple[float, int]:
    """Measure a minimum spanning tree with Prim's algorithm."""
    x, y, t, square_to_tree = _load_columns(points, n, scale, columns)
    length, newest = 0.0, n - 1
    for remaining in range(n - 1, 0, -1):
        px, py, pt = x[newest], y[newest], t[newest]
        x[newest], y[newest], t[newest], square_to_tree[newest] = (
            x[remaining],
            y[remaining],
            t[remaining],
            square_to_tree[remaining],
        )
        best = np.int32(_INFINITY)
        for i in range(remaining):
            dx, dy, dt = x[i] - px, y[i] - py, t[i] - pt
            square = min(square_to_tree[i], np.int32(dx * dx + dy * dy + dt * dt))
            square_to_tree[i] = square
            best = min(best, np.int32(square | i))
        newest = int(best & (scale * scale - 1))
        length += math.sqrt(best - newest)
    return length / scale, n - 1


@kernel
def nearest_edges(points: Array, n: int, scale: int, columns: Array) -> tuple[float, int]:
    """Measure the edges from each point to its nearest neighbour.

    The first of equally near points is chosen. An edge that is chosen from both ends counts once.
    """
    x, y, t, nearest = _load_columns(points, n, scale, columns)
    length, edges = 0.0, 0
    for point in range(n):
        px, py, pt, best = x[point], y[point], t[point], np.int32(_INFINITY)
        for i in range(n):
            dx, dy, dt = x[i] - px, y[i] - py, t[i] - pt
            square = np.int32(dx * dx + dy * dy + dt * dt)
            best = min(best, np.int32((square if square else _INFINITY) | i))
        nearest[point] = neighbour = best & (scale * scale - 1)
        if neighbour > point or nearest[neighbour] != point:
            length, edges = length + math.sqrt(best - neighbour), edges + 1
    return length / scale, edges


@kernel
def _load_columns(points: Array, n: int, scale: int, columns: Array) -> tuple[Array, Array, Array, Array]:
    """Return the scaled x, y and time, relative to the first point, and a fourth array filled with _INFINITY."""
    for i in range(n):
        for axis in range(3):
            columns[axis, i] = (points[i, axis] - points[0, axis]) * scale
        columns[3, i] = _INFINITY
    return columns[0], columns[1], columns[2], columns[3]
