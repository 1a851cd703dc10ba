"""Joins local motifs into a family's distinct groups, and computes their excess."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stmotif_spark.analyses.motifs.finders import Sax
from stmotif_spark.analyses.motifs.kernels.catalogue import build_catalogue
from stmotif_spark.arrays import Array, offsets_of, runs_of
from stmotif_spark.kernels.csa.excess import excess
from stmotif_spark.kernels.csa.local_motifs import BLOCK, COUNT, KIND, SERIES_COUNT, WINDOWS, LocalMotifs
from stmotif_spark.kernels.csa.runs import take_runs


@dataclass(frozen=True)
class Bundle:
    """Some groups with their occurrences: about as many as one task should measure."""

    positions: Array  # the occurrences of each group, concatenated
    counts: Array  # this and the next three have a row for each group
    blocks: Array
    excess: Array
    keys: Array
    groups_by_config: list[Array]  # for each configuration of the family, the indices of the groups that it has


class Groups:
    """The groups of every σ and κ of a family. One that several of them have is listed once."""

    def __init__(self, finder: Sax, local: LocalMotifs) -> None:
        order, grouping = finder.grouping(local)
        rows = local.rows.take(order, axis=0)
        self._catalogue = found = build_catalogue(
            rows[:, COUNT].copy(), rows[:, SERIES_COUNT].copy(), finder.family.thresholds, grouping
        )
        members = rows.take(found.members, axis=0)
        self._positions, self._keys, self._kinds = local.positions, local.keys, members[found.offsets[:-1], KIND]
        self._starts, self._sizes = offsets_of(local.rows[:, COUNT])[order][found.members], members[:, COUNT].copy()
        # Under `finder: profile` a group may hold two local motifs of one block, which then counts once.
        is_new_block = np.diff(members[:, BLOCK], prepend=-1) != 0
        is_new_block[found.offsets[:-1]] = True
        numerators, denominator = finder.shares(local)
        share = found.sum_per_group(numerators[members[:, KIND]]) / np.diff(found.offsets) / max(denominator, 1)
        self.groups_by_config = found.groups_by_config
        self.counts, self.blocks = found.sum_per_group(self._sizes), found.sum_per_group(is_new_block)
        self.excess = excess(self.counts, found.sum_per_group(members[:, WINDOWS] * is_new_block) * share)

    def bundles(self, occurrences: int) -> Iterator[Bundle]:
        """Consecutive groups, with about this many occurrences in each bundle."""
        for first, stop in runs_of(offsets_of(self.counts), occurrences):
            members = slice(*self._catalogue.offsets[[first, stop]])
            yield Bundle(
                take_runs(self._positions, self._starts[members], self._sizes[members]),
                self.counts[first:stop],
                self.blocks[first:stop],
                self.excess[first:stop],
                self._keys.take(self._kinds[first:stop], axis=0),
                [groups[(groups >= first) & (groups < stop)] - np.int32(first) for groups in self.groups_by_config],
            )
