"""Follows a shape from one series through its neighbours, best match first."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from stmotif_spark.analyses.events.kernels.rules import Rules
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import as_float64, summing_kernel

_BAR = 0.7  # of the members' usual similarity
_BAR_FOR_SWINGS = 0.85  # any two swings to one side are somewhat alike
_FAINT = 0.4  # of their usual amplitude. A fainter copy is below the bar however alike it is
_ADAPTATION = 0.15  # the most that one series changes the shape that its neighbours are compared with
_SURE = 0.8  # a score that needs no search beyond the next sample on each side
_UNSEEN, _VISITED, _KEPT = range(3)


class Workspace(NamedTuple):
    """Arrays with a row for each series, which one tracking after another reuses."""

    state: Array  # _UNSEEN between trackings
    time: Array
    parent: Array
    shapes: Array  # the shape as it has become on the way to this series, with norm 1
    visited: Array  # the series, in the order of their visits

    @classmethod
    def of(cls, series: int, longest: int) -> "Workspace":
        time, parent, visited = np.empty((3, series), np.int64)
        return cls(np.zeros(series, np.int8), time, parent, np.empty((series, longest), np.float32), visited)


@summing_kernel
def compare(row: Array, start: int, shape: Array) -> tuple[float, float, float]:
    """The product of a window with a shape, and the energy of each. All are 0 if half of it is beyond the data."""
    first, stop = max(0, -start), min(len(shape), len(row) - start)
    product = energy = shape_energy = np.float32(0)
    for i in range(stop - first if 2 * (stop - first) >= len(shape) else 0):
        value, expected = row[np.uint64(start + first + i)], shape[np.uint64(first + i)]  # unsigned, so not checked
        product += value * expected
        energy += value * value
        shape_energy += expected * expected
    return as_float64(product), as_float64(energy), as_float64(shape_energy)


@summing_kernel
def track(
    values: Array,
    graph: tuple[Array, Array],
    space: Workspace,
    shape: Array,
    origin: tuple[int, int],
    usual: tuple[float, float],
    rules: Rules,
) -> tuple[Array, Array]:
    """The series that show the shape, and its start in each.

    `origin` is the series and time to start from, and `usual` the similarity and amplitude of a typical member. A path
    runs up a debt while it is below the bar. It ends when that grows too large, and is kept only if it pays it off.
    """
    (offsets, targets), (similarity, amplitude), length = graph, usual, len(shape)
    lag = rules.lag
    chance = (0.4 + 0.4 * min(lag, 3) ** 0.5) / math.sqrt(length)  # about the best match that white noise has in reach
    spread = (1 - similarity**2) / math.sqrt(length)  # of the similarity, from noise alone
    # In clean data the bar is higher, or a wave would match its own next cycle across a fault.
    bar = min(max(_BAR * similarity, (similarity + chance) / 2, 1.5 * chance, similarity - 0.1 - 5 * spread), 0.9)
    bar = max(bar, _BAR_FOR_SWINGS * similarity) if rules.memory else bar
    max_debt = 0.35 + 0.15 * similarity
    # In noise, one series would do the shape more harm than good. A slow swing would bend to a delay, not follow it.
    adaptation = 0.0 if rules.memory else _ADAPTATION * similarity**4
    # What a move of one sample must gain. A lopsided swing would otherwise creep a little further at every series.
    per_sample = 0.002 + 0.1 * spread + ((math.pi / length) ** 2 if rules.memory else 0.0)
    costs = (per_sample, bar / (_FAINT * amplitude), spread)
    queue, visits = [(0.0, origin[0], origin[1], -1, 0.0)], 0
    while queue:
        _, series, time, parent, debt = heapq.heappop(queue)
        if space.state[series] != _UNSEEN:
            continue
        space.state[series], space.time[series], space.parent[series] = _VISITED, time, parent
        space.visited[visits] = ancestor = series
        visits += 1
        while debt == 0 and ancestor >= 0 and space.state[ancestor] != _KEPT:
            space.state[ancestor] = _KEPT
            ancestor = space.parent[ancestor]
        current = space.shapes[series, :length]
        inherited = shape if parent < 0 else space.shapes[parent, :length]
        _adapt(current, inherited, values[series], time, adaptation if debt == 0 else 0.0)
        for neighbour in targets[offsets[series] : offsets[series + 1]]:
            if space.state[neighbour] == _UNSEEN:
                score, at = _best_match(values[neighbour], time, current, lag, costs)
                owed = max(debt + (max_debt / 3.5 if np.isnan(score) else bar - score), 0.0)
                if owed < max_debt:
                    heapq.heappush(
                        queue, (10 * owed - (0.0 if np.isnan(score) else score), neighbour, at, series, owed)
                    )
    return _collect(values, space, visits, shape)


@summing_kernel
def _adapt(result: Array, shape: Array, row: Array, start: int, share: float) -> None:
    """Write the shape with this share of the window mixed in, scaled to norm 1."""
    _, energy, shape_energy = compare(row, start, shape) if share else (0.0, 0.0, 0.0)
    weight = share * math.sqrt(shape_energy / energy) if energy else 0.0
    total = np.float32(0)
    for i in range(len(shape)):
        result[i] = shape[i]
    first, stop = max(0, -start), min(len(shape), len(row) - start)
    for i in range(stop - first):
        result[np.uint64(first + i)] += (
            np.float32(weight) * row[np.uint64(start + first + i)] - np.float32(share) * shape[np.uint64(first + i)]
        )
    for i in range(len(shape)):
        total += result[i] * result[i]
    scale = 1 / np.sqrt(total)
    for i in range(len(shape)):
        result[i] *= np.float32(scale)


@summing_kernel
def _best_match(row: Array, time: int, shape: Array, lag: int, costs: tuple[float, float, float]) -> tuple[float, int]:
    """The best score within `lag` of `time`, and its time. The score is NaN if there is no data, or a fault."""
    per_sample, per_amplitude, spread = costs
    best, best_cosine, at = -np.inf, 0.0, time
    for turn in range(2 * lag + 1):
        if turn == 3 and at == time and best > _SURE:
            break
        start = time + (turn + 1) // 2 * (1 if turn % 2 else -1)
        product, energy, shape_energy = compare(row, start, shape)
        if energy > 0 and shape_energy > 0:
            cosine = product / math.sqrt(energy * shape_energy)
            score = cosine - per_sample * abs(start - time)
            score = min(score, per_amplitude * product / shape_energy)
            if score > best:
                best, best_cosine, at = score, cosine, start
    if best == -np.inf:
        return np.nan, time
    if lag and abs(at - time) == lag:  # a clearly better match just out of reach is the far side of a fault
        product, energy, shape_energy = compare(row, at + (1 if at > time else -1), shape)
        if product > (best_cosine + 0.05 + 2 * spread) * math.sqrt(energy * shape_energy):
            return np.nan, time
    return best, at


@summing_kernel
def _has_data(row: Array, start: int, length: int) -> bool:
    at, stop = max(start, 0), min(start + length, len(row))
    while at < stop and row[at] == 0:
        at += 1
    return at < stop


@summing_kernel
def _collect(values: Array, space: Workspace, visits: int, shape: Array) -> tuple[Array, Array]:
    """The kept series that have data, and their times. It resets the workspace."""
    series, time, count = np.empty(visits, np.int64), np.empty(visits, np.int64), 0
    for visited in space.visited[:visits]:
        if space.state[visited] == _KEPT and _has_data(values[visited], space.time[visited], len(shape)):
            series[count], time[count] = visited, space.time[visited]
            count += 1
        space.state[visited] = _UNSEEN
    return series[:count], time[:count]
