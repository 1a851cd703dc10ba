"""The short edges of a large group's spanning tree, found on a grid and taken by rising length, as Kruskal does.

The joining kernels take the first n `points`, rows of (x, y, time, index) within `box`, the (2, 3) least and greatest
coordinates. They return the length and number of the edges taken, and how many points may still need one. Those are
left at the front of `points`, with their component for an index. A group that would need too large a grid is left as
it is. `parent` is scratch.
"""

import math

import numpy as np

from stmotif_spark.analyses.motifs.kernels.union_find import find_root, unite
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel, wide

_FLAT_COMPANY, _SOLID_COMPANY = 3.5, 1.4  # others in a point's cell, at which random points have nearly all linked up
_MOST_CELLS = 16  # for each point
_MOST_SIDE = 255
_SPARE_CELLS = 1 << 26  # beyond two for each point, so that a huge group's grid stays in proportion
_PAIRS = 1 << 16  # sifted at once, within the processor's cache


def grid_for(points: int) -> Array:
    """The empty grid that `join_touching` borrows. Pages that no group reaches are never touched, and cost nothing."""
    return np.zeros(_most_cells(points), np.int32)


@kernel
def cell_side(points: Array, n: int, box: Array) -> int:
    """The side of the cells in which a point has a few others for company."""
    flat = box[0, 1] == box[1, 1]
    wanted, volume = _FLAT_COMPANY if flat else _SOLID_COMPANY, 1.0
    for axis in range(3):
        volume *= box[1, axis] - box[0, axis] + 1
    even = (wanted * volume / n) ** (1 / 2 if flat else 1 / 3)
    side = int(min(even, math.sqrt(_MOST_CELLS * n), _MOST_SIDE) + 0.5)  # sorting pairs takes side² steps
    while side > 2 and _layout(box, side)[2] <= _MOST_CELLS * n:
        crowding = _count_cells(points, n, box, side)[2] / n / wanted
        if crowding < 1.4:
            break
        side = min(int(side / math.sqrt(crowding) + 0.5), side - 1)
    return side


@kernel
def join_touching(points: Array, n: int, box: Array, grid: Array, parent: Array) -> tuple[float, int, int]:
    """For sheets and solids: all edges shorter than 2. A point with a neighbour on every face needs no longer one."""
    x, y, cells = _layout(box, wide(1))  # the steps along x and y, which in a flat group are the same
    if cells > _most_cells(n):  # not the grid's size: the order of the sum must depend on this group alone
        return 0.0, 0, n
    origin = (2 - box[0, 0]) * x - box[0, 1] * y - box[0, 2]
    for i in range(n):
        parent[i], points[i, 3] = i, origin + points[i, 0] * x + points[i, 1] * y + points[i, 2]
        grid[points[i, 3]] = i + 1
    rim, left, edges = np.empty(n, np.int32), 0, 0
    for i in range(n):
        cell, is_open = points[i, 3], False
        for step in (wide(1), x, y):
            before = grid[cell - step]
            is_open |= (before == 0) | (grid[cell + step] == 0)
            if (before != 0) & (parent[max(before - 1, 0)] != parent[i]):
                edges += unite(parent, i, before - 1)
        rim[left] = i
        left += is_open
    # Forward diagonals: six of a face, of which a flat group has the first two, and then four of a cube.
    diagonals = (x - 1, x + 1, y - 1, y + 1, x - y, x + y, x - y - 1, x - y + 1, x + y - 1, x + y + 1)
    length, flat = float(edges), x == y
    for square, first, stop in ((2, 0, 2 if flat else 6), (3, 6, 6 if flat else 10)):
        taken = 0
        for i in rim[:left]:
            parent[i] = find_root(parent, wide(i))
        for i in rim[:left]:
            for diagonal in range(first, stop):
                other = grid[points[i, 3] + diagonals[diagonal]]
                if (other != 0) & (parent[max(other - 1, 0)] != parent[i]):
                    taken += unite(parent, wide(i), other - 1)
        length, edges = length + taken * math.sqrt(square), edges + taken
    for i in range(n):
        grid[points[i, 3]] = 0
    for place, i in enumerate(rim[:left]):
        points[place, 0], points[place, 1], points[place, 2] = points[i, 0], points[i, 1], points[i, 2]
        points[place, 3] = find_root(parent, wide(i))
    return length, edges, left


@kernel
def join_near(points: Array, n: int, box: Array, side: int, parent: Array) -> tuple[float, int, int]:
    """For scattered points: all edges shorter than `side + 1`. Their ends lie in cells that touch."""
    per_x, per_y, cells = _layout(box, side)
    if cells > _MOST_CELLS * n:
        return 0.0, 0, n
    starts, homes, _ = _count_cells(points, n, box, side)
    for cell in range(1, cells):
        starts[cell] += starts[cell - 1]
    by_cell = np.empty((n, 4), np.int32)
    for i in range(n):
        starts[homes[i]] -= 1
        at, parent[i] = np.uint32(starts[homes[i]]), i
        by_cell[at, 0], by_cell[at, 1], by_cell[at, 2] = points[i, 0], points[i, 1], points[i, 2]
        by_cell[at, 3] = homes[i]
    pairs, sifted, found, reach = np.empty((3 * n + _PAIRS, 3), np.int32), 0, 0, (side + 1) ** 2
    for i in range(n):
        x, y, t, cell = by_cell[i, 0], by_cell[i, 1], by_cell[i, 2], by_cell[i, 3]
        for row in range(2 if per_x == per_y else 5):
            middle = cell + (0, per_x, per_y, per_x - per_y, per_x + per_y)[row]
            for j in range(np.uint32(starts[middle - 1] if row else i + 1), np.uint32(starts[middle + 2])):
                dx, dy, dt, pair = by_cell[j, 0] - x, by_cell[j, 1] - y, by_cell[j, 2] - t, np.uint64(found)
                square = dx * dx + dy * dy + dt * dt
                pairs[pair, 0], pairs[pair, 1], pairs[pair, 2] = square, i, j
                found += square < reach
        if found + n > len(pairs) or found > sifted + _PAIRS:
            # An edge that closes a cycle of shorter ones among some pairs does so among all.
            first = 0 if found + n > len(pairs) else sifted
            found = sifted = first + _sift(pairs[first:found], reach, parent)
            for edge in range(first, found):
                parent[pairs[edge, 1]], parent[pairs[edge, 2]] = pairs[edge, 1], pairs[edge, 2]
    length, edges = 0.0, _sift(pairs[:found], reach, parent)
    for edge in range(edges):
        length += math.sqrt(pairs[edge, 0])
    for i in range(n):
        parent[i] = parent[parent[i]]  # a parent comes before its child, so it already holds the root
        points[i, 0], points[i, 1], points[i, 2], points[i, 3] = by_cell[i, 0], by_cell[i, 1], by_cell[i, 2], parent[i]
    return length, edges, n


@kernel
def _sift(pairs: Array, reach: int, parent: Array) -> int:
    """Of rows of (squared length, one end, the other), move a minimum spanning forest to the front, and count it."""
    ends, ordered = np.zeros(reach + 1, np.uint32), np.empty((len(pairs), 2), np.int32)
    for pair in range(len(pairs)):
        ends[np.uint32(pairs[pair, 0] + 1)] += 1
    for square in range(reach):
        ends[square + 1] += ends[square]
    for pair in range(len(pairs)):
        at = ends[np.uint32(pairs[pair, 0])]
        ends[np.uint32(pairs[pair, 0])] += 1
        ordered[at, 0], ordered[at, 1] = pairs[pair, 1], pairs[pair, 2]
    kept = 0
    for square in range(1, reach):
        for pair in range(ends[square - 1], ends[square]):
            one, other = ordered[pair, 0], ordered[pair, 1]
            pairs[kept, 0], pairs[kept, 1], pairs[kept, 2] = square, one, other
            kept += unite(parent, one, other)
    return kept


@kernel
def _most_cells(points: int) -> int:
    return min(256 * points, 2 * points + _SPARE_CELLS, 2**31 - 1)


@kernel
def _layout(box: Array, side: int) -> tuple[int, int, int]:
    """The steps between cells along x and y, and their number. One empty cell serves as the margin of two rows."""
    per_y = (box[1, 2] - box[0, 2]) // side + 2
    per_x = per_y * (1 if box[0, 1] == box[1, 1] else (box[1, 1] - box[0, 1]) // side + 2)
    return per_x, per_y, ((box[1, 0] - box[0, 0]) // side + 5) * per_x + 3


@kernel
def _count_cells(points: Array, n: int, box: Array, side: int) -> tuple[Array, Array, int]:
    """The points in each cell, each point's cell, and the ordered pairs that share one."""
    per_x, per_y, cells = _layout(box, side)
    counts, homes, sharing = np.zeros(cells, np.int32), np.empty(n, np.uint32), 0
    x0, y0, t0, scale = box[0, 0], box[0, 1], box[0, 2], 2**32 // side  # rounded down, so that no cell is narrower
    for i in range(n):
        x, y = (points[i, 0] - x0) * scale >> 32, (points[i, 1] - y0) * scale >> 32
        homes[i] = cell = np.uint32(x * per_x + y * per_y + ((points[i, 2] - t0) * scale >> 32))
        sharing += 2 * counts[cell]
        counts[cell] += 1
    return counts, homes, sharing
