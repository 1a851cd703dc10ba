"""From local motifs to a family's distinct groups, with their excess."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stmotif_spark.analyses.motifs.finders import Sax
from stmotif_spark.analyses.motifs.kernels.catalogue import catalogue
from stmotif_spark.analyses.motifs.kernels.local_motifs import BLOCK, COUNT, KIND, SERIES, WINDOWS, LocalMotifs
from stmotif_spark.analyses.motifs.kernels.measures import excess
from stmotif_spark.analyses.motifs.kernels.runs import take_runs
from stmotif_spark.arrays import Array, offsets_of, runs_of


@dataclass(frozen=True)
class Bundle:
    """Some groups with their occurrences: one task's worth of measuring."""

    positions: Array
    counts: Array
    blocks: Array
    excess: Array
    groups_of: list[Array]  # for each configuration of the family, those of these groups that it has


class Groups:
    def __init__(self, finder: Sax, local: LocalMotifs) -> None:
        order, join = finder.arrange(local)
        rows = local.rows.take(order, axis=0)
        self._catalogue = found = catalogue(
            rows[:, COUNT].copy(), rows[:, SERIES].copy(), finder.family.thresholds, join
        )
        members = rows.take(found.members, axis=0)
        self._positions = local.positions
        self._starts, self._sizes = offsets_of(local.rows[:, COUNT])[order][found.members], members[:, COUNT].copy()
        # Under a tolerant finder a group may hold two local motifs of one block.
        new_block = np.diff(members[:, BLOCK], prepend=-1) != 0
        new_block[found.offsets[:-1]] = True
        totals, whole = finder.shares(local)
        share = found.total(totals[members[:, KIND]]) / np.diff(found.offsets) / max(whole, 1)
        self.groups_of = found.groups_of
        self.counts, self.blocks = found.total(self._sizes), found.total(new_block)
        self.excess = excess(self.counts, found.total(members[:, WINDOWS] * new_block) * share)

    def bundles(self, occurrences: int) -> Iterator[Bundle]:
        """Runs of groups with about so many occurrences each."""
        for first, stop in runs_of(offsets_of(self.counts), occurrences):
            members = slice(*self._catalogue.offsets[[first, stop]])
            yield Bundle(
                take_runs(self._positions, self._starts[members], self._sizes[members]),
                self.counts[first:stop],
                self.blocks[first:stop],
                self.excess[first:stop],
                [own[(own >= first) & (own < stop)] - np.int32(first) for own in self.groups_of],
            )
