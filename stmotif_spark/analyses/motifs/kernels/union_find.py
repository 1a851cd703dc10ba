"""Disjoint sets as a forest: `parent` leads from each member to the lowest of its set."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel, wide


@kernel
def find_root(parent: Array, i: int) -> int:
    # Unsigned indices need no check for a negative one, and two steps taken blind save guessing at a branch.
    at = np.uint32(parent[np.uint32(parent[np.uint32(i)])])
    while parent[at] != at:
        parent[at] = above = parent[np.uint32(parent[at])]
        at = np.uint32(above)
    parent[np.uint32(i)] = at
    return wide(at)


@kernel
def unite(parent: Array, one: int, other: int) -> bool:
    """Join two sets under the lower root. False if they were one already."""
    one, other = find_root(parent, wide(one)), find_root(parent, wide(other))
    parent[np.uint32(max(one, other))] = min(one, other)
    return one != other
