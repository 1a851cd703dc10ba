"""Borůvka's minimum spanning tree algorithm on a k-d tree. Unlike the grid methods, it finds edges of any length.

In each round, every component takes its shortest edge to another component.
"""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import as_int64, kernel
from stmotif_spark.kernels.csa.union_find import find_root, unite

_LABEL = 3  # The column of `points` that holds the label of each point's component.
_LEAF_SIZE = 40
_INFINITY = 1 << 62
# The search descends two nodes at once, so the stack must hold twice the tree's depth. Each level of the tree halves
# one of four ranges (x, y, time and label), and each range is under 2**31.
_STACK_SIZE = 320
# The columns of `nodes`: the bounding box (three lower bounds, then three upper bounds from _HIGH), the node's range of
# points, its first child (0 for a leaf), and the component of all its points (-1 if they are in several).
_HIGH, _START, _STOP, _CHILD, _COMPONENT, _FIELDS = 3, 6, 7, 8, 9, 10


@kernel
def boruvka(points: Array, n: int, box: Array, spanning: bool, parent: Array) -> tuple[float, int]:
    """Return the total length and the number of the edges that connect the components of the first n `points`.

    `points` has rows of (x, y, time, component label). If `spanning` is false, only the first round is run: it takes
    each point's edge to its nearest neighbour, and the lowest label wins a tie. `parent` is scratch space with an entry
    for each label.
    """
    nodes, label_count = _build_tree(points, n, box), 0
    for i in range(n):
        label_count = max(label_count, points[i, _LABEL] + 1)
    sizes, active, active_count = np.zeros(label_count, np.int32), np.empty(n, np.int32), 0
    for i in range(n):
        active[active_count] = parent[points[i, _LABEL]] = label = points[i, _LABEL]
        active_count += sizes[label] == 0
        sizes[label] += 1
    nearest, shortest, stack = (
        np.empty(label_count, np.int32),
        np.empty(label_count, np.int64),
        np.empty((_STACK_SIZE, 2), np.int32),
    )
    length, edges = 0.0, 0
    while active_count > 1:
        largest = active[0]
        for label in active[:active_count]:
            nearest[label], shortest[label] = 0, _INFINITY
            largest = label if sizes[label] > sizes[largest] else largest
        if spanning:
            # Skip the largest component. It has the most points to search from, and the others will find it.
            shortest[largest] = 0
        for node in range(len(nodes) - 1, -1, -1):
            child = nodes[node, _CHILD]
            if not child:
                nodes[node, _COMPONENT] = parent[nodes[node, _COMPONENT]]
            else:
                nodes[node, _COMPONENT] = (
                    nodes[child, _COMPONENT] if nodes[child, _COMPONENT] == nodes[child + 1, _COMPONENT] else -1
                )
        _find_shortest_edges(points, nodes, nearest, shortest, stack, not spanning)
        for label in active[:active_count]:
            if shortest[label] and unite(parent, label, nearest[label]):
                length, edges = length + math.sqrt(shortest[label]), edges + 1
        if not spanning:
            break
        previous_count, active_count = active_count, 0
        for label in active[:previous_count]:
            parent[label] = root = find_root(parent, as_int64(label))
            sizes[root] += sizes[label] * (root != label)
            active[active_count] = label
            active_count += root == label
    return length, edges


@kernel
def _build_tree(points: Array, n: int, box: Array) -> Array:
    """Build the k-d tree, reordering the points, and return its nodes.

    Boxes are halved until each leaf is small and holds a single component. Then each box is shrunk to fit its points.
    """
    # `packed` views each point as two int64 values, so that a swap moves two values instead of four.
    nodes, packed = np.empty((2 * n, _FIELDS), np.int32), points.view(np.int64)
    for axis in range(3):
        nodes[0, axis], nodes[0, _HIGH + axis] = box[0, axis], box[1, axis]
    nodes[0, _START], nodes[0, _STOP] = 0, n
    node, node_count = 0, 1
    while node < node_count:
        start, stop, axis = np.uint32(nodes[node, _START]), np.uint32(nodes[node, _STOP]), 0
        for candidate in (1, 2):
            if nodes[node, _HIGH + candidate] - nodes[node, candidate] > nodes[node, _HIGH + axis] - nodes[node, axis]:
                axis = candidate
        middle = (nodes[node, axis] + nodes[node, _HIGH + axis]) // 2
        if stop - start <= _LEAF_SIZE:
            low = high = points[start, _LABEL]
            for i in range(start, stop):
                low, high = min(low, points[i, _LABEL]), max(high, points[i, _LABEL])
            if low == high:
                nodes[node, _CHILD], nodes[node, _COMPONENT] = 0, low
                node += 1
                continue
            with_end_labels = 0
            for i in range(start, stop):
                with_end_labels += (points[i, _LABEL] == low) | (points[i, _LABEL] == high)
            # If most points have one of two labels, the node holds a few compact components. Split it by label.
            if 2 * with_end_labels > stop - start:
                axis, middle = _LABEL, (low + high) // 2
        split = start
        for i in range(start, stop):
            below, first_half, second_half = points[i, np.uint32(axis)] <= middle, packed[i, 0], packed[i, 1]
            packed[i, 0], packed[i, 1] = packed[split, 0], packed[split, 1]
            packed[split, 0], packed[split, 1] = first_half, second_half
            split = np.uint32(split + below)
        if split == start:
            nodes[node, axis] = middle + 1
        elif split == stop:
            nodes[node, _HIGH + axis] = middle
        else:
            for field in range(_CHILD):
                nodes[node_count, field] = nodes[node_count + 1, field] = nodes[node, field]
            if axis != _LABEL:
                nodes[node_count, _HIGH + axis], nodes[node_count + 1, axis] = middle, middle + 1
            nodes[node_count, _STOP] = nodes[node_count + 1, _START] = split
            nodes[node, _CHILD] = node_count
            node, node_count = node + 1, node_count + 2
    for node in range(node_count - 1, -1, -1):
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
    return nodes[:node_count]


@kernel
def _find_shortest_edges(
    points: Array, nodes: Array, nearest: Array, shortest: Array, stack: Array, break_ties: bool
) -> None:
    """Find each component's shortest outgoing edge: its squared length (`shortest`) and far component (`nearest`).

    Each maximal node whose points are all in one component is a `source`, and walks the tree once for all its points.
    """
    for child_slot in range(2 * len(nodes)):
        if nodes[child_slot // 2, _COMPONENT] >= 0:
            continue
        depth, stack[0, 0], stack[0, 1] = 1, nodes[child_slot // 2, _CHILD] + child_slot % 2, 0
        component = nodes[stack[0, 0], _COMPONENT]
        while depth and component >= 0:
            depth -= 1
            source, target = stack[depth, 0], stack[depth, 1]
            while nodes[target, _COMPONENT] != component:
                limit = shortest[component] + (break_ties and nodes[target, _COMPONENT] < nearest[component])
                dx = max(nodes[target, 0] - nodes[source, _HIGH], nodes[source, 0] - nodes[target, _HIGH], 0)
                dy = max(nodes[target, 1] - nodes[source, _HIGH + 1], nodes[source, 1] - nodes[target, _HIGH + 1], 0)
                dt = max(nodes[target, 2] - nodes[source, _HIGH + 2], nodes[source, 2] - nodes[target, _HIGH + 2], 0)
                if dx * dx + dy * dy + dt * dt >= limit:
                    break
                start, stop, child = nodes[source, _START], nodes[source, _STOP], nodes[target, _CHILD]
                if nodes[source, _CHILD] and (not child or stop - start > nodes[target, _STOP] - nodes[target, _START]):
                    child = nodes[source, _CHILD]
                    after = nodes[target, _START] >= nodes[child, _STOP]
                    stack[depth, 0], stack[depth, 1], source = child + 1 - after, target, child + after
                elif child:  # Visit the child on the source's side first.
                    after = start >= nodes[child, _STOP]
                    stack[depth, 0], stack[depth, 1], target = source, child + 1 - after, child + after
                else:
                    square = _leaf_squared_distance(points, nodes, as_int64(source), as_int64(target), limit)
                    if square < limit:
                        nearest[component], shortest[component] = nodes[target, _COMPONENT], square
                    break
                depth += 1


@kernel
def _leaf_squared_distance(points: Array, nodes: Array, leaf: int, other_leaf: int, limit: int) -> int:
    """Return the smallest squared distance between the points of two leaves, or `limit` if that is smaller."""
    for i in range(np.uint32(nodes[leaf, _START]), np.uint32(nodes[leaf, _STOP])):
        x, y, t = points[i, 0], points[i, 1], points[i, 2]
        dx = max(nodes[other_leaf, 0] - x, x - nodes[other_leaf, _HIGH], 0)
        dy = max(nodes[other_leaf, 1] - y, y - nodes[other_leaf, _HIGH + 1], 0)
        dt = max(nodes[other_leaf, 2] - t, t - nodes[other_leaf, _HIGH + 2], 0)
        if dx * dx + dy * dy + dt * dt < limit:
            for j in range(np.uint32(nodes[other_leaf, _START]), np.uint32(nodes[other_leaf, _STOP])):
                dx, dy, dt = points[j, 0] - x, points[j, 1] - y, points[j, 2] - t
                limit = min(limit, dx * dx + dy * dy + dt * dt)
    return limit
