"""Finders: what makes two windows the same motif. Grouping, measuring and ranking are the same for all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stmotif_spark.analyses.motifs.family import Family
from stmotif_spark.analyses.motifs.kernels.grouping import Connected, Scanned, next_along
from stmotif_spark.analyses.motifs.kernels.local_motifs import BLOCK, KIND, LocalMotifs
from stmotif_spark.analyses.motifs.kernels.runs import order_by
from stmotif_spark.analyses.motifs.kernels.words import key_mask, list_windows, number_words, word_keys
from stmotif_spark.arrays import Array

Join = Callable[[Array], Array]  # a mask of local motifs to their groups' roots


@dataclass
class Sax:
    """Windows with the same word."""

    family: Family
    array: Callable[[str], Array]

    splits = True  # local motifs with different keys never join, so they can be grouped in different tasks

    @property
    def letters(self) -> Array:
        return self.array(repr(self.family.encoding))

    def local_motifs(self, first: int, stop: int) -> LocalMotifs:
        """Those of these blocks that pass the family's lowest thresholds."""
        blocks, (sigmas, kappas) = self.family.blocks, zip(*self.family.thresholds, strict=True)
        positions, offsets = list_windows(self.letters, blocks, first, stop)
        kinds, keys = self.classify(positions, offsets)
        return LocalMotifs.count(kinds, keys, positions, offsets, first, blocks.times, (min(sigmas), min(kappas)))

    def classify(self, positions: Array, offsets: Array) -> tuple[Array, Array]:
        """Each window's kind, and each kind's key."""
        keys = self.keys(positions)
        kinds, firsts = number_words(keys)
        return kinds, keys[firsts]

    def keys(self, positions: Array) -> Array:
        return word_keys(self.letters, positions, self.family.blocks.word)

    def arrange(self, local: LocalMotifs) -> tuple[Array, Join]:
        """An order of the local motifs that keeps each group's in block order, and how they then join."""
        order, _ = order_by(local.rows[:, KIND], len(local.keys))
        block, blocks = local.rows[order, BLOCK], self.family.blocks
        following = next_along(local.rows[order, KIND], block, blocks)
        paper = self.family.rules == "paper"
        return order, Connected.sharing_a_face(following) if paper else Scanned(following, block, blocks)

    def shares(self, local: LocalMotifs) -> tuple[Array, int]:
        """Each kind's share of all windows, as whole numbers over one denominator."""
        return local.totals.astype(np.int64), local.windows

    def central(self, positions: Array, offsets: Array) -> Array:
        """The occurrence whose word names each group."""
        return positions[offsets[:-1]]


class Projection(Sax):
    """Windows whose words agree at a seeded choice of positions."""

    def keys(self, positions: Array) -> Array:
        config = self.family.configs[0]
        kept = np.random.default_rng(config["seed"]).permutation(config["word"])[: config["positions"]]
        return np.asarray(super().keys(positions) & key_mask(config["word"], kept))

    def central(self, positions: Array, offsets: Array) -> Array:
        from stmotif_spark.analyses.motifs.kernels.central import most_agreeing

        return most_agreeing(self.letters, positions, offsets, self.family.blocks.word)


class Profile(Sax):
    """Windows that correlate with a centre, which the block's matrix profile picks. A kind's key is its centre."""

    splits = False

    @property
    def values(self) -> Array:
        return self.array(repr(self.family.encoding.preparation))

    @property
    def least(self) -> float:
        return float(self.family.configs[0]["correlation"])

    def classify(self, positions: Array, offsets: Array) -> tuple[Array, Array]:
        from stmotif_spark.analyses.motifs.kernels.profile_motifs import gather_round_centres

        kinds, centres = gather_round_centres(self.values, positions, offsets, self.family.blocks.word, self.least)
        return kinds, centres[:, None]

    def arrange(self, local: LocalMotifs) -> tuple[Array, Join]:
        from stmotif_spark.analyses.motifs.kernels.profile_links import close_centres

        centres = local.keys[local.rows[:, KIND], 0]
        links = close_centres(self.values, centres, local.rows[:, BLOCK].copy(), self.family.blocks, self.least)
        return np.arange(len(centres)), Connected(*links)

    def shares(self, local: LocalMotifs) -> tuple[Array, int]:
        from stmotif_spark.analyses.motifs.kernels.profile_motifs import sampled_matches

        used, matches = local.rows[:, KIND], np.ones(len(local.keys), np.int64)
        matches[used], sample = sampled_matches(self.values, local.keys[used, 0], self.family.blocks.word, self.least)
        return matches, sample

    def central(self, positions: Array, offsets: Array) -> Array:
        from stmotif_spark.analyses.motifs.kernels.central import most_correlated

        return most_correlated(self.values, positions, offsets, self.family.blocks.word)


def finder_of(family: Family, array: Callable[[str], Array]) -> Sax:
    return {"sax": Sax, "projection": Projection, "profile": Profile}[family.finder](family, array)
