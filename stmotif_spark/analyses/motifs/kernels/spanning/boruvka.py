"""Edges of any length, by Borůvka's rounds over a k-d tree: in each, every component takes its shortest edge out."""

import math

import numpy as np

from stmotif_spark.analyses.motifs.kernels.union_find import find_root, unite
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel, wide

_LABEL = 3
_LEAF = 40
_FAR = 1 << 62
_DEPTH = 320  # of two nodes together: a level halves one of four ranges under 2**31
# A node: its box (3 lows, 3 highs), its points, its first child (0 for a leaf), and their one component or -1.
_HIGH, _START, _STOP, _CHILD, _OWNER, _FIELDS = 3, 6, 7, 8, 9, 10


@kernel
def boruvka(points: Array, n: int, box: Array, whole: bool, parent: Array) -> tuple[float, int]:
    """The length and number of the edges that span the first n `points`, rows of (x, y, time, component).

    If not `whole`, only of the first round: each point's edge to its nearest, the lowest component among equals.
    `parent` is scratch, with a place for each component.
    """
    nodes, labels = _build(points, n, box), 0
    for i in range(n):
        labels = max(labels, points[i, _LABEL] + 1)
    sizes, live, count = np.zeros(labels, np.int32), np.empty(n, np.int32), 0
    for i in range(n):
        live[count] = parent[points[i, _LABEL]] = label = points[i, _LABEL]
        count += sizes[label] == 0
        sizes[label] += 1
    near, best, stack = np.empty(labels, np.int32), np.empty(labels, np.int64), np.empty((_DEPTH, 2), np.int32)
    length, edges = 0.0, 0
    while count > 1:
        largest = live[0]
        for label in live[:count]:
            near[label], best[label] = 0, _FAR
            largest = label if sizes[label] > sizes[largest] else largest
        if whole:
            best[largest] = 0  # it has the most to search, and the others will find it
        for node in range(len(nodes) - 1, -1, -1):
            child = nodes[node, _CHILD]
            if not child:
                nodes[node, _OWNER] = parent[nodes[node, _OWNER]]
            else:
                nodes[node, _OWNER] = nodes[child, _OWNER] if nodes[child, _OWNER] == nodes[child + 1, _OWNER] else -1
        _search(points, nodes, near, best, stack, not whole)
        for label in live[:count]:
            if best[label] and unite(parent, label, near[label]):
                length, edges = length + math.sqrt(best[label]), edges + 1
        if not whole:
            break
        joined, count = count, 0
        for label in live[:joined]:
            parent[label] = root = find_root(parent, wide(label))
            sizes[root] += sizes[label] * (root != label)
            live[count] = label
            count += root == label
    return length, edges


@kernel
def _build(points: Array, n: int, box: Array) -> Array:
    """Halve boxes, reordering the points, until each leaf is small and of one component. Then shrink them to fit."""
    nodes, halves = np.empty((2 * n, _FIELDS), np.int32), points.view(np.int64)
    for axis in range(3):
        nodes[0, axis], nodes[0, _HIGH + axis] = box[0, axis], box[1, axis]
    nodes[0, _START], nodes[0, _STOP] = 0, n
    node, used = 0, 1
    while node < used:
        start, stop, axis = np.uint32(nodes[node, _START]), np.uint32(nodes[node, _STOP]), 0
        for other in (1, 2):
            if nodes[node, _HIGH + other] - nodes[node, other] > nodes[node, _HIGH + axis] - nodes[node, axis]:
                axis = other
        middle = (nodes[node, axis] + nodes[node, _HIGH + axis]) // 2
        if stop - start <= _LEAF:
            low = high = points[start, _LABEL]
            for i in range(start, stop):
                low, high = min(low, points[i, _LABEL]), max(high, points[i, _LABEL])
            if low == high:
                nodes[node, _CHILD], nodes[node, _OWNER] = 0, low
                node += 1
                continue
            of_two = 0
            for i in range(start, stop):
                of_two += (points[i, _LABEL] == low) | (points[i, _LABEL] == high)
            if 2 * of_two > stop - start:  # a few components, each of which is a clump
                axis, middle = _LABEL, (low + high) // 2
        split = start
        for i in range(start, stop):
            below, front, back = points[i, np.uint32(axis)] <= middle, halves[i, 0], halves[i, 1]
            halves[i, 0], halves[i, 1] = halves[split, 0], halves[split, 1]
            halves[split, 0], halves[split, 1] = front, back
            split = np.uint32(split + below)
        if split == start:
            nodes[node, axis] = middle + 1
        elif split == stop:
            nodes[node, _HIGH + axis] = middle
        else:
            for field in range(_CHILD):
                nodes[used, field] = nodes[used + 1, field] = nodes[node, field]
            if axis != _LABEL:
                nodes[used, _HIGH + axis], nodes[used + 1, axis] = middle, middle + 1
            nodes[used, _STOP] = nodes[used + 1, _START] = split
            nodes[node, _CHILD] = used
            node, used = node + 1, used + 2
    for node in range(used - 1, -1, -1):
        child = nodes[node, _CHILD]
        for axis in range(3):
            if child:
                low = min(nodes[child, axis], nodes[child + 1, axis])
                high = max(nodes[child, _HIGH + axis], nodes[child + 1, _HIGH + axis])
            else:
                low, high = nodes[node, _HIGH + axis], nodes[node, axis]
                for i in range(np.uint32(nodes[node, _START]), np.uint32(nodes[node, _STOP])):
                    low, high = min(low, points[i, axis]), max(high, points[i, axis])
            nodes[node, axis], nodes[node, _HIGH + axis] = low, high
    return nodes[:used]


@kernel
def _search(points: Array, nodes: Array, near: Array, best: Array, stack: Array, ties: bool) -> None:
    """Find each component's shortest edge out: its squared length, `best`, and the component `near` its other end.

    Each largest node that has an owner walks the tree once, for all its points.
    """
    for turn in range(2 * len(nodes)):
        if nodes[turn // 2, _OWNER] >= 0:
            continue
        depth, stack[0, 0], stack[0, 1] = 1, nodes[turn // 2, _CHILD] + turn % 2, 0
        owner = nodes[stack[0, 0], _OWNER]
        while depth and owner >= 0:
            depth -= 1
            own, node = stack[depth, 0], stack[depth, 1]
            while nodes[node, _OWNER] != owner:
                limit = best[owner] + (ties and nodes[node, _OWNER] < near[owner])
                dx = max(nodes[node, 0] - nodes[own, _HIGH], nodes[own, 0] - nodes[node, _HIGH], 0)
                dy = max(nodes[node, 1] - nodes[own, _HIGH + 1], nodes[own, 1] - nodes[node, _HIGH + 1], 0)
                dt = max(nodes[node, 2] - nodes[own, _HIGH + 2], nodes[own, 2] - nodes[node, _HIGH + 2], 0)
                if dx * dx + dy * dy + dt * dt >= limit:
                    break
                start, stop, child = nodes[own, _START], nodes[own, _STOP], nodes[node, _CHILD]
                if nodes[own, _CHILD] and (not child or stop - start > nodes[node, _STOP] - nodes[node, _START]):
                    child = nodes[own, _CHILD]
                    after = nodes[node, _START] >= nodes[child, _STOP]
                    stack[depth, 0], stack[depth, 1], own = child + 1 - after, node, child + after
                elif child:  # the child on the searcher's side first
                    after = start >= nodes[child, _STOP]
                    stack[depth, 0], stack[depth, 1], node = own, child + 1 - after, child + after
                else:
                    square = _least_square(points, nodes, wide(own), wide(node), limit)
                    if square < limit:
                        near[owner], best[owner] = nodes[node, _OWNER], square
                    break
                depth += 1


@kernel
def _least_square(points: Array, nodes: Array, leaf: int, other: int, limit: int) -> int:
    """The least squared distance between two leaves, or `limit` if that is less."""
    for i in range(np.uint32(nodes[leaf, _START]), np.uint32(nodes[leaf, _STOP])):
        x, y, t = points[i, 0], points[i, 1], points[i, 2]
        dx = max(nodes[other, 0] - x, x - nodes[other, _HIGH], 0)
        dy = max(nodes[other, 1] - y, y - nodes[other, _HIGH + 1], 0)
        dt = max(nodes[other, 2] - t, t - nodes[other, _HIGH + 2], 0)
        if dx * dx + dy * dy + dt * dt < limit:
            for j in range(np.uint32(nodes[other, _START]), np.uint32(nodes[other, _STOP])):
                dx, dy, dt = points[j, 0] - x, points[j, 1] - y, points[j, 2] - t
                limit = min(limit, dx * dx + dy * dy + dt * dt)
    return limit
