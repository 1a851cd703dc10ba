"""Lists the distinct groups of a family: the configurations that differ only in the thresholds σ and κ.

Most groups are the same under several thresholds. Such a group is listed once, so that it is measured only once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.compiled import kernel


@dataclass(frozen=True)
class Catalogue:
    members: Array  # The indices of each group's local motifs, concatenated.
    offsets: Array  # The index in `members` at which each group starts.
    groups_by_config: list[Array]  # For each (σ, κ), the numbers of its groups.

    def sum_per_group(self, per_member: Array) -> Array:
        """Sum one integer per member over each group."""
        return np.diff(offsets_of(per_member)[self.offsets])


def build_catalogue(
    counts: Array, series: Array, thresholds: Sequence[tuple[int, int]], join: Callable[[Array], Array]
) -> Catalogue:
    """Group the local motifs under each (σ, κ) in `thresholds`, reusing the groups that stay the same.

    `counts` and `series` hold each local motif's number of occurrences and of series. `join` maps a mask of local
    motifs to their roots (see `grouping`). The most groups are reused when the thresholds are sorted.
    """
    last_group = np.zeros((len(counts), 2), np.int32)
    scratch = np.empty((len(counts), 3), np.int32)
    group_numbers, new_members, new_sizes = (np.empty(len(counts), np.int32) for _ in range(3))
    members, sizes, groups_by_config, known_groups = [], [], [], 0
    for sigma, kappa in thresholds:
        roots = join((counts >= sigma) & (series >= kappa))
        group_count, new_group_count, new_member_count = _register_groups(
            roots, known_groups, last_group, scratch, group_numbers, new_members, new_sizes
        )
        groups_by_config.append(group_numbers[:group_count].copy())
        members.append(new_members[:new_member_count].copy())
        sizes.append(new_sizes[:new_group_count].copy())
        known_groups += new_group_count
    return Catalogue(np.concatenate(members), offsets_of(np.concatenate(sizes)), groups_by_config)


# The columns of `scratch`, whose rows are indexed by root: the group's number, its size, and where its next member is
# written (-1 if the group is not new). `last_group` has the first two columns.
_NUMBER, _SIZE, _CURSOR = range(3)


@kernel
def _register_groups(
    roots: Array,
    known_groups: int,
    last_group: Array,
    scratch: Array,
    group_numbers: Array,
    new_members: Array,
    new_sizes: Array,
) -> tuple[int, int, int]:
    """Number the groups that `roots` describes, and write the members and sizes of those that are new.

    `last_group` holds the number and size of the group that each local motif was last in. A group is already known
    exactly when all its members were last in one and the same group, and that group had the same size. Returns how many
    entries were written to `group_numbers`, `new_sizes` and `new_members`.
    """
    for i in range(len(roots)):
        root = roots[i]
        if root == i:
            scratch[i, _NUMBER], scratch[i, _SIZE] = last_group[i, _NUMBER], 1
        elif root >= 0:
            scratch[root, _SIZE] += 1
            if last_group[i, _NUMBER] != scratch[root, _NUMBER]:
                scratch[root, _NUMBER] = -1
    group_count = new_group_count = new_member_count = 0
    for i in range(len(roots)):
        root = roots[i]
        if root == i:
            scratch[i, _CURSOR] = -1
            if scratch[i, _NUMBER] < 0 or scratch[i, _SIZE] != last_group[i, _SIZE]:
                scratch[i, _NUMBER], scratch[i, _CURSOR] = known_groups + new_group_count, new_member_count
                new_sizes[new_group_count] = scratch[i, _SIZE]
                new_member_count += scratch[i, _SIZE]
                new_group_count += 1
            group_numbers[group_count] = scratch[i, _NUMBER]
            group_count += 1
        if root >= 0 and scratch[root, _CURSOR] >= 0:
            new_members[scratch[root, _CURSOR]] = i
            scratch[root, _CURSOR] += 1
            last_group[i, _NUMBER], last_group[i, _SIZE] = scratch[root, _NUMBER], scratch[root, _SIZE]
    return group_count, new_group_count, new_member_count
