"""The measures of a group: extent, proximity, entropy and excess."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stmotif_spark.analyses.motifs.kernels.spanning.boruvka import boruvka
from stmotif_spark.analyses.motifs.kernels.spanning.grid import allocate_grid, cell_side, join_adjacent, join_near
from stmotif_spark.analyses.motifs.kernels.spanning.pairs import MAX_POINTS, coordinate_scale, nearest_edges, prim
from stmotif_spark.arrays import Array, runs_of
from stmotif_spark.compiled import as_int64, kernel
from stmotif_spark.kernels.csa.blocks import Blocks

FIRST, LAST, TIME_MIN, TIME_MAX = range(4)

# A grid is faster than Prim's algorithm for a group with more than this many points, if its bounding box has fewer than
# this many cells per point.
_GRID_MIN_POINTS, _DENSE_CELLS_PER_POINT = 200, 10
_MIN_POINTS_PER_THREAD = 50_000  # Fewer points than this are not worth the overhead of a thread.


def extent_and_proximity(
    positions: Array, offsets: Array, blocks: Blocks, spanning: bool, threads: int
) -> tuple[Array, Array]:
    """Return the extent and the proximity of each group. `offsets` gives the start of each group in `positions`.

    The extent has shape (groups, 4): the FIRST and LAST position, TIME_MIN and TIME_MAX. Proximity is 1 / the mean edge
    length of a minimum spanning tree or, if `spanning` is false, of the edges to each point's nearest neighbour.
    """
    extent, proximity = np.empty((len(offsets) - 1, 4), np.int32), np.zeros(len(offsets) - 1)

    def measure_groups(first: int, stop: int) -> None:
        group_offsets = offsets[first : stop + 1]
        largest_group = int(np.diff(group_offsets).max())
        points, columns = np.empty((largest_group, 4), np.int32), np.empty((4, MAX_POINTS), np.int32)
        parent, box = np.empty(largest_group, np.int32), np.empty((2, 3), np.int64)
        scratch = points, columns, allocate_grid(largest_group), parent, box
        groups = slice(first, stop)
        _measure(
            positions, group_offsets, blocks.times, blocks.ny, spanning, scratch, extent[groups], proximity[groups]
        )

    points_per_task = max(len(positions) // (8 * threads), _MIN_POINTS_PER_THREAD) if threads > 1 else len(positions)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda run: measure_groups(*run), runs_of(offsets, points_per_task)))
    return extent, proximity


def entropy(words: Array) -> Array:
    """Return the Shannon entropy, in bits per letter, of each row of letters.

    Words with the same letter counts get exactly the same floating-point value.
    """
    size = words.shape[1]
    frequency = np.arange(1, size + 1) / size
    bits = np.empty(len(words))
    _entropy(words, -frequency * np.log2(frequency), np.zeros(32, np.int64), np.zeros(size + 1, np.int64), bits)
    return bits


@kernel
def _measure(
    positions: Array,
    offsets: Array,
    times: int,
    ny: int,
    spanning: bool,
    scratch: tuple[Array, Array, Array, Array, Array],
    extent: Array,
    proximity: Array,
) -> None:
    """Fill `extent` and `proximity`, choosing the fastest algorithm for each group by its size and density."""
    points, columns, grid, parent, box = scratch
    for group in range(len(proximity)):
        start, n = offsets[group], offsets[group + 1] - offsets[group]
        first, last, time_min, time_max, y_min, y_max = 2**31 - 1, 0, times, 0, ny, 0
        for i in range(n):
            position = positions[start + i]
            series = as_int64(np.uint32(position) // np.uint32(times))  # Unsigned 32-bit division is the fastest.
            x = series if ny == 1 else as_int64(np.uint32(series) // np.uint32(ny))
            y, time = series - x * ny, position - series * times
            points[i, 0], points[i, 1], points[i, 2], points[i, 3] = x, y, time, i
            first, last = min(first, position), max(last, position)
            time_min, time_max, y_min, y_max = min(time_min, time), max(time_max, time), min(y_min, y), max(y_max, y)
        extent[group, FIRST], extent[group, LAST] = first, last
        extent[group, TIME_MIN], extent[group, TIME_MAX] = time_min, time_max
        if n == 1:
            continue
        x_min, x_max = first // (times * ny), last // (times * ny)
        dx, dy, dt = x_max - x_min, y_max - y_min, time_max - time_min
        scale = coordinate_scale(n, dx * dx + dy * dy + dt * dt)
        dense = spanning and n > _GRID_MIN_POINTS and (dx + 1) * (dy + 1) * (dt + 1) < _DENSE_CELLS_PER_POINT * n
        if spanning and dx == dy == 0:  # All points are in one series, so the tree is a straight line.
            length, edges = float(dt), n - 1
        elif scale and not dense:
            length, edges = prim(points, n, scale, columns) if spanning else nearest_edges(points, n, scale, columns)
        else:
            box[0, 0], box[0, 1], box[0, 2] = x_min, y_min, time_min
            box[1, 0], box[1, 1], box[1, 2] = x_max, y_max, time_max
            length, edges, remaining = 0.0, 0, n
            if spanning and n > _GRID_MIN_POINTS:
                side = cell_side(points, n, box)
                if side <= 2:
                    length, edges, remaining = join_adjacent(points, n, box, grid, parent)
                else:
                    length, edges, remaining = join_near(points, n, box, side, parent)
            if edges < n - 1:
                extra_length, extra_edges = boruvka(points, remaining, box, spanning, parent)
                length, edges = length + extra_length, edges + extra_edges
        proximity[group] = edges / length


@kernel
def _entropy(words: Array, term_by_count: Array, letter_counts: Array, count_histogram: Array, bits: Array) -> None:
    """Sum each word's terms in order of letter count, so that rounding does not depend on the order of its letters."""
    for row in range(len(words)):
        for i in range(words.shape[1]):
            letter_counts[words[row, i]] += 1
        for i in range(words.shape[1]):
            count_histogram[letter_counts[words[row, i]]] += 1
            letter_counts[words[row, i]] = 0
        total = 0.0
        for count in range(1, len(count_histogram)):
            total += count_histogram[count] * term_by_count[count - 1]
            count_histogram[count] = 0
        bits[row] = total
