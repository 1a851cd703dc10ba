"""Finders decide what makes two windows the same motif. Grouping, measuring and ranking are the same for all."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stmotif_spark.analyses.motifs.family import Family
from stmotif_spark.analyses.motifs.kernels.central import most_agreeing, most_correlated
from stmotif_spark.arrays import Array, frozen
from stmotif_spark.kernels.csa.blocks import BlockTile
from stmotif_spark.kernels.csa.grouping import ConnectedGrouping, ScanGrouping, find_successors
from stmotif_spark.kernels.csa.local_motifs import BLOCK, KIND, LocalMotifs
from stmotif_spark.kernels.csa.runs import counting_sort
from stmotif_spark.kernels.csa.words import key_mask, list_windows, number_words, word_keys
from stmotif_spark.tiles import Tiles

Grouping = Callable[
    [Array], Array
]  # from a mask of the local motifs that pass σ and κ, to the root of each one's group


@dataclass
class Sax:
    """Windows with the same word are one motif. The other finders override parts of this one."""

    family: Family
    tiles: Callable[[str], Tiles]

    can_split_by_key = True  # local motifs with different keys never join, so different tasks can group them

    @property
    def letters(self) -> Tiles:
        return self.tiles(repr(self.family.encoding))

    @property
    def word(self) -> int:
        return self.family.blocks.word

    def local_motifs(self, first: int, stop: int) -> LocalMotifs:
        """The local motifs of blocks `first` to `stop` that pass the family's lowest σ and κ."""
        return LocalMotifs.join([self._count_tile(tile) for tile in self.family.blocks.tiles(first, stop)])

    def classify(self, tile: BlockTile, letters: Array, positions: Array, offsets: Array) -> tuple[Array, Array]:
        """Each window's kind, and each kind's key. `letters` are the tile's, and `positions` are within it."""
        keys = self.window_keys(letters, positions)
        kinds, firsts = number_words(keys)
        return kinds, keys[firsts]

    def window_keys(self, letters: Array, positions: Array) -> Array:
        return word_keys(letters, positions, self.word)

    def grouping(self, local: LocalMotifs) -> tuple[Array, Grouping]:
        """An order of the local motifs that keeps those of one group in block order, and how they join in it."""
        order, _ = counting_sort(local.rows[:, KIND], len(local.keys))
        block, blocks = local.rows[order, BLOCK], self.family.blocks
        successors = find_successors(local.rows[order, KIND], block, blocks)
        if self.family.rules == "paper":
            return order, ConnectedGrouping.from_successors(successors)
        return order, ScanGrouping(successors, block, blocks)

    def shares(self, local: LocalMotifs) -> tuple[Array, int]:
        """Each kind's share of all windows, as whole numbers over one denominator."""
        return local.totals.astype(np.int64), local.windows

    def group_words(self, keys: Array, positions: Array, offsets: Array) -> Array:
        """The key of the word that names each group, given its kind's key and its concatenated occurrences."""
        return keys

    def _words_at(self, positions: Array) -> Array:
        starts = np.arange(len(positions), dtype=np.int32) * np.int32(self.word)
        return word_keys(frozen(self.letters.read_windows(positions, self.word)), starts, self.word)

    def _count_tile(self, tile: BlockTile) -> LocalMotifs:
        blocks, (sigmas, kappas) = self.family.blocks, zip(*self.family.thresholds, strict=True)
        letters = self.letters.read(*tile.bounds)
        positions, offsets = list_windows(letters, blocks, tile)
        kinds, keys = self.classify(tile, letters, positions, offsets)
        lowest = min(sigmas), min(kappas)
        local = LocalMotifs.count(kinds, keys, positions, offsets, tile.first_block, letters.shape[1], lowest)
        return replace(local, positions=tile.to_global(local.positions, blocks.times))


class Projection(Sax):
    """Windows whose words agree at a seeded choice of positions are one motif."""

    def window_keys(self, letters: Array, positions: Array) -> Array:
        config = self.family.configs[0]
        kept = np.random.default_rng(config["seed"]).permutation(self.word)[: config["positions"]]
        return np.asarray(super().window_keys(letters, positions) & key_mask(self.word, kept))

    def group_words(self, keys: Array, positions: Array, offsets: Array) -> Array:
        return self._words_at(most_agreeing(self.letters.read_windows(positions, self.word), positions, offsets))


class Profile(Sax):
    """Windows that correlate with one centre are one motif. A kind's key is the position of its centre."""

    can_split_by_key = False

    @property
    def values(self) -> Tiles:
        return self.tiles(repr(self.family.encoding.preparation))

    @property
    def threshold(self) -> float:
        return float(self.family.configs[0]["correlation"])

    def classify(self, tile: BlockTile, letters: Array, positions: Array, offsets: Array) -> tuple[Array, Array]:
        from stmotif_spark.analyses.motifs.kernels.profile_motifs import find_motif_sets

        kinds, centres = find_motif_sets(self.values.read(*tile.bounds), positions, offsets, self.word, self.threshold)
        return kinds, tile.to_global(centres, self.family.blocks.times)[:, None]

    def grouping(self, local: LocalMotifs) -> tuple[Array, Grouping]:
        from stmotif_spark.analyses.motifs.kernels.profile_links import link_centres

        centres = local.keys[local.rows[:, KIND], 0]
        links = link_centres(self.values, centres, local.rows[:, BLOCK].copy(), self.family.blocks, self.threshold)
        return np.arange(len(centres)), ConnectedGrouping(*links)

    def shares(self, local: LocalMotifs) -> tuple[Array, int]:
        from stmotif_spark.analyses.motifs.kernels.profile_motifs import sampled_matches

        used, matches = local.rows[:, KIND], np.ones(len(local.keys), np.int64)
        matches[used], sample = sampled_matches(self.values, local.keys[used, 0], self.word, self.threshold)
        return matches, sample

    def group_words(self, keys: Array, positions: Array, offsets: Array) -> Array:
        return self._words_at(most_correlated(self.values.read_windows(positions, self.word), positions, offsets))


def finder_of(family: Family, tiles: Callable[[str], Tiles]) -> Sax:
    return {"sax": Sax, "projection": Projection, "profile": Profile}[family.finder](family, tiles)
