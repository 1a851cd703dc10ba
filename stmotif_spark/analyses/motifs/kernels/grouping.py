"""Which local motifs join, and into what, under each rule set.

A grouping is an array of *roots*: for each local motif the first member of its group, or -1 if it is in none.
"""

import numpy as np

from stmotif_spark.analyses.motifs.kernels.blocks import Blocks
from stmotif_spark.analyses.motifs.kernels.runs import order_by
from stmotif_spark.analyses.motifs.kernels.union_find import find_root, unite
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel


def next_along(kind: Array, block: Array, blocks: Blocks) -> list[Array]:
    """For time, x and y: the local motif of the same kind in the next block, or -1. Sorted by kind, then block."""
    place = kind.astype(np.int64) * blocks.total + block
    following = []
    for step, length in blocks.axes():
        following.append(np.full(len(place), -1, np.int32))
        if length > 1:
            _find_next(place, step, length, following[-1])
    return following


class Connected:
    """`rules: paper`. A group is a connected set of the links between chosen local motifs."""

    def __init__(self, one: Array, other: Array) -> None:
        self.one, self.other = one.astype(np.int32), other.astype(np.int32)

    @classmethod
    def sharing_a_face(cls, following: list[Array]) -> "Connected":
        linked = [np.flatnonzero(after >= 0) for after in following]
        return cls(np.concatenate(linked), np.concatenate([a[at] for a, at in zip(following, linked, strict=True)]))

    def __call__(self, chosen: Array) -> Array:
        roots = np.empty(len(chosen), np.int32)
        _connect(chosen, self.one, self.other, roots)
        return roots


class Scanned:
    """`rules: stmotif`. One scan joins blocks forwards, and deletes a group at a corner with no diagonal."""

    def __init__(self, following: list[Array], block: Array, blocks: Blocks) -> None:
        self.later, self.beside, _ = following
        order, _ = order_by(block % max(blocks.along_t, 1), blocks.along_t)
        visited = block < blocks.along_t * (blocks.along_x - 1)
        self.order = order[(visited & ((self.later >= 0) | (self.beside >= 0)))[order]]

    def __call__(self, chosen: Array) -> Array:
        roots = np.arange(len(chosen), dtype=np.int32)
        _scan(chosen.copy(), self.order, self.later, self.beside, roots)
        return roots


@kernel
def _find_next(place: Array, step: int, length: int, following: Array) -> None:
    ahead = 0
    for i in range(len(place)):
        while ahead < len(place) - 1 and place[ahead] < place[i] + step:
            ahead += 1
        if place[ahead] == place[i] + step and place[i] // step % length < length - 1:
            following[i] = ahead


@kernel
def _connect(chosen: Array, one: Array, other: Array, roots: Array) -> None:
    for i in range(len(roots)):
        roots[i] = i if chosen[i] else -1
    for link in range(len(one)):
        if chosen[one[link]] & chosen[other[link]]:
            unite(roots, one[link], other[link])
    for i in range(len(roots)):
        if chosen[i]:
            roots[i] = roots[roots[i]]  # a parent comes before its child, so it already holds the root


@kernel
def _scan(alive: Array, order: Array, later: Array, beside: Array, roots: Array) -> None:
    """A group is deleted by clearing `alive` at its root."""
    for i in order:
        if not alive[find_root(roots, i)]:
            continue
        joined = 0
        for other in (later[i], beside[i]):
            if other >= 0 and alive[find_root(roots, other)]:
                unite(roots, i, other)
                joined += 1
        if joined == 2:
            diagonal = beside[later[i]]
            if diagonal >= 0 and alive[find_root(roots, diagonal)]:
                unite(roots, i, diagonal)
            else:
                alive[find_root(roots, i)] = False
    for i in range(len(roots)):
        roots[i] = (i if alive[i] else -1) if roots[i] == i else roots[roots[i]]
