"""Union-find (disjoint sets). Following `parent` from any member leads to the root, the lowest member of its set."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import as_int64, kernel


@kernel
def find_root(parent: Array, i: int) -> int:
    # Unsigned indices let numba skip its check for a negative index. Taking the first two steps unconditionally avoids
    # mispredicted branches.
    node = np.uint32(parent[np.uint32(parent[np.uint32(i)])])
    while parent[node] != node:
        parent[node] = grandparent = parent[np.uint32(parent[node])]
        node = np.uint32(grandparent)
    parent[np.uint32(i)] = node
    return as_int64(node)


@kernel
def unite(parent: Array, a: int, b: int) -> bool:
    """Merge the sets of a and b under the lower root. Returns False if they were already the same set."""
    a, b = find_root(parent, as_int64(a)), find_root(parent, as_int64(b))
    parent[np.uint32(max(a, b))] = min(a, b)
    return a != b
