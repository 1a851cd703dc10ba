"""What is measured of each group: extent, proximity, entropy and excess."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stmotif_spark.analyses.motifs.kernels.blocks import Blocks
from stmotif_spark.analyses.motifs.kernels.spanning.boruvka import boruvka
from stmotif_spark.analyses.motifs.kernels.spanning.grid import cell_side, grid_for, join_near, join_touching
from stmotif_spark.analyses.motifs.kernels.spanning.pairs import MOST_POINTS, nearest_edges, prim, scale_for
from stmotif_spark.arrays import Array, runs_of
from stmotif_spark.compiled import kernel, wide

FIRST, LAST, TIME_MIN, TIME_MAX = range(4)

_CROWDED_POINTS, _CROWDED_CELLS = 200, 10  # from so many points, with at most so many cells each, a grid beats Prim
_THREAD_POINTS = 50_000  # that are worth a thread


def extent_and_proximity(
    positions: Array, offsets: Array, blocks: Blocks, spanning: bool, threads: int
) -> tuple[Array, Array]:
    """For groups that lie end to end: (groups, 4) FIRST and LAST position, TIME_MIN and TIME_MAX; and proximity.

    Proximity is over a minimum spanning tree, or if not `spanning` over nearest neighbours.
    """
    extent, proximity = np.empty((len(offsets) - 1, 4), np.int32), np.zeros(len(offsets) - 1)

    def measure(first: int, stop: int) -> None:
        own = offsets[first : stop + 1]
        most = int(np.diff(own).max())
        points, lanes = np.empty((most, 4), np.int32), np.empty((4, MOST_POINTS), np.int32)
        scratch = points, lanes, grid_for(most), np.empty(most, np.int32), np.empty((2, 3), np.int64)
        _measure(positions, own, blocks.times, blocks.ny, spanning, scratch, extent[first:stop], proximity[first:stop])

    share = max(len(positions) // (8 * threads), _THREAD_POINTS) if threads > 1 else len(positions)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda run: measure(*run), runs_of(offsets, share)))
    return extent, proximity


def entropy(words: Array) -> Array:
    """Bits per letter of each row of letters. Words with the same letter counts get the very same number."""
    size = words.shape[1]
    share = np.arange(1, size + 1) / size
    bits = np.empty(len(words))
    _entropy(words, -share * np.log2(share), np.zeros(32, np.int64), np.zeros(size + 1, np.int64), bits)
    return bits


def excess(occurrences: Array, expected: Array) -> Array:
    """The Poisson log likelihood ratio of so many occurrences against so many expected; 0 unless there are more."""
    ratio = occurrences * np.log(occurrences / expected) - (occurrences - expected)
    return np.where(occurrences > expected, np.maximum(ratio, 0.0), 0.0)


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
    points, lanes, grid, parent, box = scratch
    for group in range(len(proximity)):
        start, n = offsets[group], offsets[group + 1] - offsets[group]
        first, last, time_min, time_max, y_min, y_max = 2**31 - 1, 0, times, 0, ny, 0
        for i in range(n):
            position = positions[start + i]
            series = wide(np.uint32(position) // np.uint32(times))  # the quickest division
            x = series if ny == 1 else wide(np.uint32(series) // np.uint32(ny))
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
        scale = scale_for(n, dx * dx + dy * dy + dt * dt)
        crowded = spanning and n > _CROWDED_POINTS and (dx + 1) * (dy + 1) * (dt + 1) < _CROWDED_CELLS * n
        if spanning and dx == dy == 0:
            length, edges = float(dt), n - 1
        elif scale and not crowded:
            length, edges = prim(points, n, scale, lanes) if spanning else nearest_edges(points, n, scale, lanes)
        else:
            box[0, 0], box[0, 1], box[0, 2] = x_min, y_min, time_min
            box[1, 0], box[1, 1], box[1, 2] = x_max, y_max, time_max
            length, edges, left = 0.0, 0, n
            if spanning and n > _CROWDED_POINTS:
                side = cell_side(points, n, box)
                if side <= 2:
                    length, edges, left = join_touching(points, n, box, grid, parent)
                else:
                    length, edges, left = join_near(points, n, box, side, parent)
            if edges < n - 1:
                rest, more = boruvka(points, left, box, spanning, parent)
                length, edges = length + rest, edges + more
        proximity[group] = edges / length


@kernel
def _entropy(words: Array, term: Array, seen: Array, letters_seen: Array, bits: Array) -> None:
    for row in range(len(words)):
        for i in range(words.shape[1]):
            seen[words[row, i]] += 1
        for i in range(words.shape[1]):
            letters_seen[seen[words[row, i]]] += 1
            seen[words[row, i]] = 0
        total = 0.0
        for count in range(1, len(letters_seen)):
            total += letters_seen[count] * term[count - 1]
            letters_seen[count] = 0
        bits[row] = total
