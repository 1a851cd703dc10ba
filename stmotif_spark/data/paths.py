"""Orders scattered series along a path, so that the series of one block are neighbours."""

import numpy as np

from stmotif_spark.arrays import Array

_TWO_OPT_WINDOW = 1_000  # 2-opt looks this many stations ahead on the path for a station's new successor
_TWO_OPT_STATIONS = 10_000  # with more than this many it would take too long, and is left out
_TWO_OPT_VISITS = 60_000  # of stations, over all its passes


def short_path(points: Array, spherical: bool) -> Array:
    """An order that visits the points, of shape (dimensions, n), along a short path.

    The path starts at the outermost point and always moves to the nearest unvisited one. 2-opt then reverses segments
    while that shortens it. If `spherical`, the points are unit vectors and the distances are great-circle ones.
    """
    order = np.lexsort(points)  # this makes the path independent of the order in the file
    if len(order) > _TWO_OPT_STATIONS:
        return np.asarray(order[_nearest_first_by_tree(points[:, order])])
    order = order[_nearest_first(points[:, order])]
    path = points[:, order]
    for _ in range(min(30, _TWO_OPT_VISITS // len(order))):
        if not _reverse_segments(order, path, spherical):
            break
    return np.asarray(order)


def path_length(points: Array) -> float:
    return float(np.sqrt(np.square(np.diff(points)).sum(axis=0)).sum())


def path_through_network(count: int, edges: Array, closeness: Array) -> Array:
    """An order in which as many consecutive series as possible are linked, by links that are as close as possible.

    Links are taken closest first, unless they would give a series three links or close a loop. The resulting chains
    follow each other in the order of a depth-first walk of the network.
    """
    degrees = np.bincount(edges.ravel(), minlength=count)
    # Among equal links, those of series with few others come first, since such series are easily left out.
    links: list[list[int]] = [[] for _ in range(count)]
    far_end = list(range(count))  # for the end of a chain, its other end
    for one, other in edges[np.lexsort((degrees[edges].sum(axis=1), -closeness))].tolist():
        if len(links[one]) < 2 and len(links[other]) < 2 and far_end[one] != other:
            first, last = far_end[one], far_end[other]
            far_end[first], far_end[last] = last, first
            links[one].append(other)
            links[other].append(one)
    order: list[int] = []
    is_placed = np.zeros(count, bool)
    for start in _depth_first(count, edges):
        series = start if len(links[start]) < 2 and not is_placed[start] else None
        while series is not None:
            order.append(series)
            is_placed[series] = True
            series = next((following for following in links[series] if not is_placed[following]), None)
    return np.array(order)


def _depth_first(count: int, edges: Array) -> list[int]:
    from scipy import sparse
    from scipy.sparse import csgraph

    # One more node is linked to every series, so that one walk reaches all the components.
    one, other = np.concatenate([edges, edges[:, ::-1], np.stack([np.full(count, count), np.arange(count)], axis=1)]).T
    graph = sparse.csr_array((np.ones(len(one)), (one, other)), shape=(count + 1, count + 1))
    return list(csgraph.depth_first_order(graph, count, return_predecessors=False)[1:].tolist())


def _outermost(points: Array) -> int:
    return int(np.square(points - points.mean(axis=1, keepdims=True)).sum(axis=0).argmax())


def _nearest_first(points: Array) -> Array:
    order, path, following = np.arange(points.shape[1]), points.copy(), _outermost(points)
    for i in range(len(order)):
        order[[i, following]], path[:, [i, following]] = order[[following, i]], path[:, [following, i]]
        if i + 1 < len(order):
            following = i + 1 + int(np.square(path[:, i + 1 :] - path[:, i : i + 1]).sum(axis=0).argmin())
    return order


def _nearest_first_by_tree(points: Array) -> Array:
    """The same for many points. Only where all of a point's nearest are visited is every other point measured."""
    from scipy.spatial import KDTree

    nearest = KDTree(points.T).query(points.T, 16)[1].tolist()
    order, is_visited = [_outermost(points)], np.zeros(points.shape[1], bool)
    for _ in range(points.shape[1] - 1):
        is_visited[current := order[-1]] = True
        following = next((candidate for candidate in nearest[current] if not is_visited[candidate]), None)
        if following is None:
            left = np.flatnonzero(~is_visited)
            following = int(left[np.square(points[:, left] - points[:, current, None]).sum(axis=0).argmin()])
        order.append(following)
    return np.array(order)


def _reverse_segments(order: Array, path: Array, spherical: bool) -> bool:
    """One pass of 2-opt, in place. Returns whether the path got shorter."""

    def distance(origins: Array, targets: Array) -> Array:
        chord = np.sqrt(np.square(origins - targets).sum(axis=0))
        return np.asarray(2 * np.arcsin(np.minimum(chord / 2, 1)) if spherical else chord)

    improved = False
    for i in range(len(order) - 1):
        # gain[k] is the length saved by reversing the segment from `start` to ends[:, k].
        start, ends = path[:, i : i + 1], path[:, i + 1 : i + _TWO_OPT_WINDOW]
        successors = path[:, i + 2 : i + _TWO_OPT_WINDOW + 1]
        gain = np.zeros(ends.shape[1])
        gain[: successors.shape[1]] = distance(ends[:, : successors.shape[1]], successors) - distance(start, successors)
        if i:
            gain += distance(path[:, i - 1 : i], start) - distance(path[:, i - 1 : i], ends)
        if gain.max() > 1e-9:
            segment = slice(i, i + 2 + int(gain.argmax()))
            order[segment], path[:, segment], improved = order[segment][::-1], path[:, segment][:, ::-1], True
    return improved
