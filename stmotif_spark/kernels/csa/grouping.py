"""Joins local motifs into groups, under each of the two rule sets.

The result is an array of *roots*. It gives, for each local motif, the index of the first member of its group, or -1 if
it is in no group.
"""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel
from stmotif_spark.kernels.csa.blocks import Blocks
from stmotif_spark.kernels.csa.runs import counting_sort
from stmotif_spark.kernels.csa.union_find import find_root, unite


def find_successors(kind: Array, block: Array, blocks: Blocks) -> list[Array]:
    """For the time, x and y axes, return the index of each local motif's successor, or -1 if it has none.

    The successor is the local motif of the same kind in the next block along the axis. The local motifs must be sorted
    by kind, then by block.
    """
    sort_keys = kind.astype(np.int64) * blocks.total + block
    successors = []
    for stride, axis_blocks in blocks.axes():
        successors.append(np.full(len(sort_keys), -1, np.int32))
        if axis_blocks > 1:
            _find_next(sort_keys, stride, axis_blocks, successors[-1])
    return successors


class ConnectedGrouping:
    """The grouping of `rules: paper`: each group is a connected component of the selected local motifs' links."""

    def __init__(self, sources: Array, targets: Array) -> None:
        self.sources, self.targets = sources.astype(np.int32), targets.astype(np.int32)

    @classmethod
    def from_successors(cls, successors: list[Array]) -> "ConnectedGrouping":
        """Link each local motif to its successors, as returned by `find_successors`."""
        sources = [np.flatnonzero(on_axis >= 0) for on_axis in successors]
        targets = [on_axis[linked] for on_axis, linked in zip(successors, sources, strict=True)]
        return cls(np.concatenate(sources), np.concatenate(targets))

    def __call__(self, selected: Array) -> Array:
        roots = np.empty(len(selected), np.int32)
        _connect(selected, self.sources, self.targets, roots)
        return roots


class ScanGrouping:
    """The grouping of `rules: stmotif`: one scan joins each block to the next in time and the next in space.

    If a block has both of those neighbours but not the diagonal one, its whole group is deleted.
    """

    def __init__(self, successors: list[Array], block: Array, blocks: Blocks) -> None:
        self.next_in_time, self.next_in_space, _ = successors
        order, _ = counting_sort(block % max(blocks.along_t, 1), blocks.along_t)
        visited = block < blocks.along_t * (blocks.along_x - 1)  # The scan skips the last column of blocks.
        has_successor = (self.next_in_time >= 0) | (self.next_in_space >= 0)
        self.order = order[(visited & has_successor)[order]]

    def __call__(self, selected: Array) -> Array:
        roots = np.arange(len(selected), dtype=np.int32)
        _scan(selected.copy(), self.order, self.next_in_time, self.next_in_space, roots)
        return roots


@kernel
def _find_next(sort_keys: Array, stride: int, axis_blocks: int, successors: Array) -> None:
    ahead = 0
    for i in range(len(sort_keys)):
        while ahead < len(sort_keys) - 1 and sort_keys[ahead] < sort_keys[i] + stride:
            ahead += 1
        if sort_keys[ahead] == sort_keys[i] + stride and sort_keys[i] // stride % axis_blocks < axis_blocks - 1:
            successors[i] = ahead


@kernel
def _connect(selected: Array, sources: Array, targets: Array, roots: Array) -> None:
    for i in range(len(roots)):
        roots[i] = i if selected[i] else -1
    for link in range(len(sources)):
        if selected[sources[link]] & selected[targets[link]]:
            unite(roots, sources[link], targets[link])
    for i in range(len(roots)):
        if selected[i]:
            roots[i] = roots[roots[i]]  # A parent comes before its child, so it already points to the root.


@kernel
def _scan(alive: Array, order: Array, next_in_time: Array, next_in_space: Array, roots: Array) -> None:
    """Run the scan of `ScanGrouping`. A group is deleted by clearing `alive` at its root."""
    for i in order:
        if not alive[find_root(roots, i)]:
            continue
        joined = 0
        for neighbour in (next_in_time[i], next_in_space[i]):
            if neighbour >= 0 and alive[find_root(roots, neighbour)]:
                unite(roots, i, neighbour)
                joined += 1
        if joined == 2:
            diagonal = next_in_space[next_in_time[i]]
            if diagonal >= 0 and alive[find_root(roots, diagonal)]:
                unite(roots, i, diagonal)
            else:
                alive[find_root(roots, i)] = False
    for i in range(len(roots)):
        roots[i] = (i if alive[i] else -1) if roots[i] == i else roots[roots[i]]
