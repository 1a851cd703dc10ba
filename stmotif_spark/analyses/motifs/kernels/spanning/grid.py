"""Finds the short edges of a large group's minimum spanning tree on a grid, shortest first (Kruskal's algorithm).

`join_adjacent` and `join_near` take the first n `points`, which are rows of (x, y, time, index). `box` has shape (2, 3)
and holds their minimum and maximum coordinates. `parent` is scratch space for union-find.

Both return the total length of the edges taken, their number, and the number of points that may still need an edge.
Those points are moved to the front of `points`, with the label of their component in place of the index. If the group
would need too large a grid, no edge is taken and the points are unchanged.
"""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import as_int64, kernel
from stmotif_spark.kernels.csa.union_find import find_root, unite

# The target number of other points in a point's cell. At this density, nearly all random points become connected.
_CELL_NEIGHBOURS_2D, _CELL_NEIGHBOURS_3D = 3.5, 1.4
_MAX_CELLS_PER_POINT = 16
_MAX_SIDE = 255
# A grid may have this many cells beyond two per point, which keeps a huge group's grid in proportion to its size.
_SPARE_CELLS = 1 << 26
_PAIR_BATCH = 1 << 16  # This many candidate edges are filtered at once, so that they fit in the CPU cache.


def allocate_grid(point_count: int) -> Array:
    """Return the zeroed scratch grid for `join_adjacent`. Memory pages that no group touches cost nothing."""
    return np.zeros(_max_grid_cells(point_count), np.int32)


@kernel
def cell_side(points: Array, n: int, box: Array) -> int:
    """Choose the side of a grid cell so that each point shares its cell with a few others on average."""
    is_2d = box[0, 1] == box[1, 1]
    target, volume = _CELL_NEIGHBOURS_2D if is_2d else _CELL_NEIGHBOURS_3D, 1.0
    for axis in range(3):
        volume *= box[1, axis] - box[0, axis] + 1
    uniform_side = (target * volume / n) ** (1 / 2 if is_2d else 1 / 3)
    # The side is capped because the counting sort in `_kruskal` takes side² steps.
    side = int(min(uniform_side, math.sqrt(_MAX_CELLS_PER_POINT * n), _MAX_SIDE) + 0.5)
    while side > 2 and _grid_layout(box, side)[2] <= _MAX_CELLS_PER_POINT * n:
        crowding = _count_cells(points, n, box, side)[2] / n / target
        if crowding < 1.4:
            break
        side = min(int(side / math.sqrt(crowding) + 0.5), side - 1)
    return side


@kernel
def join_adjacent(points: Array, n: int, box: Array, grid: Array, parent: Array) -> tuple[float, int, int]:
    """Take all tree edges shorter than 2. This suits dense groups, such as sheets and solids.

    A point with a neighbour on every face never needs a longer edge, so only the boundary points remain afterwards.
    While this runs, `grid` holds each point's index plus one, and 0 in empty cells.
    """
    stride_x, stride_y, cells = _grid_layout(box, as_int64(1))  # In a 2D group the two strides are equal.
    # The limit depends on n, not on len(grid), which other groups determine. Otherwise they could change the order in
    # which this group's edges are summed, and so its rounding.
    if cells > _max_grid_cells(n):
        return 0.0, 0, n
    origin = (2 - box[0, 0]) * stride_x - box[0, 1] * stride_y - box[0, 2]
    for i in range(n):
        parent[i], points[i, 3] = i, origin + points[i, 0] * stride_x + points[i, 1] * stride_y + points[i, 2]
        grid[points[i, 3]] = i + 1
    boundary, boundary_count, edges = np.empty(n, np.int32), 0, 0
    for i in range(n):
        cell, on_boundary = points[i, 3], False
        for step in (as_int64(1), stride_x, stride_y):
            previous = grid[cell - step]
            on_boundary |= (previous == 0) | (grid[cell + step] == 0)
            if (previous != 0) & (parent[max(previous - 1, 0)] != parent[i]):
                edges += unite(parent, i, previous - 1)
        boundary[boundary_count] = i
        boundary_count += on_boundary
    # The forward diagonals: six across a face (a 2D group has only the first two), then four across a cube.
    diagonals = (
        stride_x - 1,
        stride_x + 1,
        stride_y - 1,
        stride_y + 1,
        stride_x - stride_y,
        stride_x + stride_y,
        stride_x - stride_y - 1,
        stride_x - stride_y + 1,
        stride_x + stride_y - 1,
        stride_x + stride_y + 1,
    )
    length, is_2d = float(edges), stride_x == stride_y
    for square, first, stop in ((2, 0, 2 if is_2d else 6), (3, 6, 6 if is_2d else 10)):
        new_edges = 0
        for i in boundary[:boundary_count]:
            parent[i] = find_root(parent, as_int64(i))
        for i in boundary[:boundary_count]:
            for diagonal in range(first, stop):
                neighbour = grid[points[i, 3] + diagonals[diagonal]]
                if (neighbour != 0) & (parent[max(neighbour - 1, 0)] != parent[i]):
                    new_edges += unite(parent, as_int64(i), neighbour - 1)
        length, edges = length + new_edges * math.sqrt(square), edges + new_edges
    for i in range(n):
        grid[points[i, 3]] = 0
    for slot, i in enumerate(boundary[:boundary_count]):
        points[slot, 0], points[slot, 1], points[slot, 2] = points[i, 0], points[i, 1], points[i, 2]
        points[slot, 3] = find_root(parent, as_int64(i))
    return length, edges, boundary_count


@kernel
def join_near(points: Array, n: int, box: Array, side: int, parent: Array) -> tuple[float, int, int]:
    """Take all tree edges shorter than `side + 1`. This suits scattered points.

    The two ends of such an edge are in the same cell or in adjacent cells, so only those pairs are compared.
    """
    stride_x, stride_y, cells = _grid_layout(box, side)
    if cells > _MAX_CELLS_PER_POINT * n:
        return 0.0, 0, n
    starts, point_cells, _ = _count_cells(points, n, box, side)
    for cell in range(1, cells):
        starts[cell] += starts[cell - 1]
    by_cell = np.empty((n, 4), np.int32)
    for i in range(n):
        starts[point_cells[i]] -= 1
        slot, parent[i] = np.uint32(starts[point_cells[i]]), i
        by_cell[slot, 0], by_cell[slot, 1], by_cell[slot, 2] = points[i, 0], points[i, 1], points[i, 2]
        by_cell[slot, 3] = point_cells[i]
    pairs, filtered, pair_count, square_limit = (np.empty((3 * n + _PAIR_BATCH, 3), np.int32), 0, 0, (side + 1) ** 2)
    for i in range(n):
        x, y, t, cell = by_cell[i, 0], by_cell[i, 1], by_cell[i, 2], by_cell[i, 3]
        for row in range(2 if stride_x == stride_y else 5):
            middle = cell + (0, stride_x, stride_y, stride_x - stride_y, stride_x + stride_y)[row]
            for j in range(np.uint32(starts[middle - 1] if row else i + 1), np.uint32(starts[middle + 2])):
                dx, dy, dt, pair = by_cell[j, 0] - x, by_cell[j, 1] - y, by_cell[j, 2] - t, np.uint64(pair_count)
                square = dx * dx + dy * dy + dt * dt
                pairs[pair, 0], pairs[pair, 1], pairs[pair, 2] = square, i, j
                pair_count += square < square_limit
        if pair_count + n > len(pairs) or pair_count > filtered + _PAIR_BATCH:
            # Reduce the candidates to their spanning forest, to save space. An edge that closes a cycle of shorter
            # edges within a subset also does so among all edges, so it cannot be in the tree.
            first = 0 if pair_count + n > len(pairs) else filtered
            pair_count = filtered = first + _kruskal(pairs[first:pair_count], square_limit, parent)
            for edge in range(first, pair_count):
                parent[pairs[edge, 1]], parent[pairs[edge, 2]] = pairs[edge, 1], pairs[edge, 2]
    length, edges = 0.0, _kruskal(pairs[:pair_count], square_limit, parent)
    for edge in range(edges):
        length += math.sqrt(pairs[edge, 0])
    for i in range(n):
        parent[i] = parent[parent[i]]  # A parent comes before its child, so it already points to the root.
        points[i, 0], points[i, 1], points[i, 2], points[i, 3] = by_cell[i, 0], by_cell[i, 1], by_cell[i, 2], parent[i]
    return length, edges, n


@kernel
def _kruskal(pairs: Array, square_limit: int, parent: Array) -> int:
    """Move the edges of a minimum spanning forest to the front of `pairs`, and return their number.

    `pairs` has rows of (squared length, point, point). They are counting-sorted by squared length, which is less than
    `square_limit`.
    """
    ends, ordered = np.zeros(square_limit + 1, np.uint32), np.empty((len(pairs), 2), np.int32)
    for pair in range(len(pairs)):
        ends[np.uint32(pairs[pair, 0] + 1)] += 1
    for square in range(square_limit):
        ends[square + 1] += ends[square]
    for pair in range(len(pairs)):
        slot = ends[np.uint32(pairs[pair, 0])]
        ends[np.uint32(pairs[pair, 0])] += 1
        ordered[slot, 0], ordered[slot, 1] = pairs[pair, 1], pairs[pair, 2]
    kept = 0
    for square in range(1, square_limit):
        for pair in range(ends[square - 1], ends[square]):
            a, b = ordered[pair, 0], ordered[pair, 1]
            pairs[kept, 0], pairs[kept, 1], pairs[kept, 2] = square, a, b
            kept += unite(parent, a, b)
    return kept


@kernel
def _max_grid_cells(point_count: int) -> int:
    return min(256 * point_count, 2 * point_count + _SPARE_CELLS, 2**31 - 1)


@kernel
def _grid_layout(box: Array, side: int) -> tuple[int, int, int]:
    """Return the strides between cells along x and y, and the number of cells.

    Consecutive rows are separated by one empty cell, which serves as the margin of both.
    """
    stride_y = (box[1, 2] - box[0, 2]) // side + 2
    stride_x = stride_y * (1 if box[0, 1] == box[1, 1] else (box[1, 1] - box[0, 1]) // side + 2)
    return stride_x, stride_y, ((box[1, 0] - box[0, 0]) // side + 5) * stride_x + 3


@kernel
def _count_cells(points: Array, n: int, box: Array, side: int) -> tuple[Array, Array, int]:
    """Return the number of points in each cell, each point's cell, and the number of ordered pairs within cells."""
    stride_x, stride_y, cells = _grid_layout(box, side)
    counts, point_cells, same_cell_pairs = np.zeros(cells, np.int32), np.empty(n, np.uint32), 0
    # `scale` is 1 / side in 32-bit fixed point. It is rounded down, so that no cell is narrower than `side`.
    x0, y0, t0, scale = box[0, 0], box[0, 1], box[0, 2], 2**32 // side
    for i in range(n):
        x, y = (points[i, 0] - x0) * scale >> 32, (points[i, 1] - y0) * scale >> 32
        point_cells[i] = cell = np.uint32(x * stride_x + y * stride_y + ((points[i, 2] - t0) * scale >> 32))
        same_cell_pairs += 2 * counts[cell]
        counts[cell] += 1
    return counts, point_cells, same_cell_pairs
