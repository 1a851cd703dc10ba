"""The two ways to order a configuration's groups: by the paper's score, and by excess."""

import math

import numpy as np

from stmotif_spark.arrays import Array

REPORTED_ABOVE = 7  # The paper reports groups with more occurrences than this, which is its largest σ.


def score(entropy: Array, occurrences: Array, proximity: Array, rules: str) -> Array:
    """Return the paper's score: the three measures, each scaled to 0–1 over the groups, summed and weighted."""
    total = np.zeros(len(entropy))
    for measure in (entropy, np.log2(occurrences), proximity):
        if len(measure) and (spread := np.ptp(measure)) >= 1e-12:
            total += (measure - measure.min()) / spread
    return total * math.sqrt(1 / 3 if rules == "paper" else 1 / 2)


def tie_order(words: Array, first_positions: Array) -> Array:
    """Return the indices that sort groups by word number, then by first position. This order breaks ties in score."""
    return np.argsort(words.astype(np.int64) << 31 | first_positions)


def by_score(scores: Array) -> Array:
    """Return the indices that stably sort groups by decreasing score, rounded to nine decimals."""
    # A score is at most 3·√½, so in billionths it fits in 31 bits. The score and the index can therefore be packed into
    # one int64, and a plain integer sort is enough.
    billionths = np.rint(scores * 1e9).astype(np.int64)
    return np.asarray(np.sort(-billionths << 32 | np.arange(len(scores))) & (2**32 - 1))


def top_excess_mask(excess: Array, entropy: Array, limit: float) -> Array:
    """Return a mask of the `limit` shapes and the `limit` spells of greatest excess, and all that tie with the last.

    A spell is a group whose word is constant (entropy 0). Any other group is a shape.
    """
    selected = np.zeros(len(excess), bool)
    for in_category in (entropy > 0, entropy == 0):
        if np.count_nonzero(in_category) <= limit:
            selected |= in_category
        elif limit:
            selected |= in_category & (excess >= np.partition(excess[in_category], -int(limit))[-int(limit)])
    return selected


def top_by_excess(excess: Array, entropy: Array, ranks: Array, limit: float) -> Array:
    """Return the indices of the best `limit` shapes, then spells, each by decreasing excess and then by rank."""
    candidates = np.flatnonzero(top_excess_mask(excess, entropy, limit))
    candidates = candidates[np.lexsort((ranks[candidates], -excess[candidates]))]
    is_spell, stop = entropy[candidates] == 0, int(min(limit, len(candidates)))
    return np.concatenate([candidates[~is_spell][:stop], candidates[is_spell][:stop]])


def is_reported(blocks: Array, occurrences: Array, above: int = REPORTED_ABOVE) -> Array:
    """Return a mask of the groups that the paper's tables count."""
    return (blocks > 1) & (occurrences > above)


def reported_counts(words: Array, reported: Array, occurrences: Array) -> dict[str, int]:
    """Count the distinct words and the occurrences of the reported groups. `words` is each group's word number."""
    return {
        "reported_words": int(np.count_nonzero(np.bincount(words[reported]))),
        "reported_occurrences": int(occurrences[reported].sum()),
    }
