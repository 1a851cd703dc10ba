"""The groups of every σ and κ of a family. Most recur under several, and are listed (and so measured) once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.compiled import kernel


@dataclass(frozen=True)
class Catalogue:
    members: Array  # the local motifs of each group, end to end
    offsets: Array  # where each group starts in `members`
    groups_of: list[Array]  # for each (σ, κ), its groups' numbers

    def total(self, per_member: Array) -> Array:
        """Each group's sum of whole numbers."""
        return np.diff(offsets_of(per_member)[self.offsets])


def catalogue(
    counts: Array, series: Array, thresholds: Sequence[tuple[int, int]], join: Callable[[Array], Array]
) -> Catalogue:
    """`join` takes a mask of local motifs to their roots. Sorted thresholds share the most groups."""
    latest = np.zeros((len(counts), 2), np.int32)
    work = np.empty((len(counts), 3), np.int32)
    numbers, new_members, new_sizes = (np.empty(len(counts), np.int32) for _ in range(3))
    members, sizes, groups_of, known = [], [], [], 0
    for sigma, kappa in thresholds:
        roots = join((counts >= sigma) & (series >= kappa))
        groups, added, filled = _enter(roots, known, latest, work, numbers, new_members, new_sizes)
        groups_of.append(numbers[:groups].copy())
        members.append(new_members[:filled].copy())
        sizes.append(new_sizes[:added].copy())
        known += added
    return Catalogue(np.concatenate(members), offsets_of(np.concatenate(sizes)), groups_of)


_NUMBER, _SIZE, _CURSOR = range(3)


@kernel
def _enter(
    roots: Array, known: int, latest: Array, work: Array, numbers: Array, members: Array, sizes: Array
) -> tuple[int, int, int]:
    """`latest` holds the number and size of each local motif's last group.

    A group is an old one exactly when all its members were last in that one, and it is as large.
    """
    for i in range(len(roots)):
        root = roots[i]
        if root == i:
            work[i, _NUMBER], work[i, _SIZE] = latest[i, _NUMBER], 1
        elif root >= 0:
            work[root, _SIZE] += 1
            if latest[i, _NUMBER] != work[root, _NUMBER]:
                work[root, _NUMBER] = -1
    groups = added = filled = 0
    for i in range(len(roots)):
        root = roots[i]
        if root == i:
            work[i, _CURSOR] = -1
            if work[i, _NUMBER] < 0 or work[i, _SIZE] != latest[i, _SIZE]:
                work[i, _NUMBER], work[i, _CURSOR] = known + added, filled
                sizes[added] = work[i, _SIZE]
                filled += work[i, _SIZE]
                added += 1
            numbers[groups] = work[i, _NUMBER]
            groups += 1
        if root >= 0 and work[root, _CURSOR] >= 0:
            members[work[root, _CURSOR]] = i
            work[root, _CURSOR] += 1
            latest[i, _NUMBER], latest[i, _SIZE] = work[root, _NUMBER], work[root, _SIZE]
    return groups, added, filled
