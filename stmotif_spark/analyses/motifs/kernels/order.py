"""The two orders of a configuration's groups: the paper's score, and excess."""

import math

import numpy as np

from stmotif_spark.arrays import Array

REPORTED_ABOVE = 7  # the paper's largest σ


def score(entropy: Array, occurrences: Array, proximity: Array, rules: str) -> Array:
    total = np.zeros(len(entropy))
    for measure in (entropy, np.log2(occurrences), proximity):
        if len(measure) and (spread := np.ptp(measure)) >= 1e-12:
            total += (measure - measure.min()) / spread
    return total * math.sqrt(1 / 3 if rules == "paper" else 1 / 2)


def tie_order(words: Array, firsts: Array) -> Array:
    """Indices by word number, then first position."""
    return np.argsort(words.astype(np.int64) << 31 | firsts)


def by_score(scores: Array) -> Array:
    """Indices by falling score to nine decimals; equal ones stay in order."""
    # A score is at most 3·√½, so its billionths fit in 31 bits, and one sort of plain integers does it.
    billionths = np.rint(scores * 1e9).astype(np.int64)
    return np.asarray(np.sort(-billionths << 32 | np.arange(len(scores))) & (2**32 - 1))


def contenders(excess: Array, entropy: Array, most: float) -> Array:
    """A mask of the `most` shapes and `most` spells of greatest excess, and all that tie with the last."""
    chosen = np.zeros(len(excess), bool)
    for kind in (entropy > 0, entropy == 0):
        if np.count_nonzero(kind) <= most:
            chosen |= kind
        elif most:
            chosen |= kind & (excess >= np.partition(excess[kind], -int(most))[-int(most)])
    return chosen


def leaders(excess: Array, entropy: Array, ranks: Array, most: float) -> Array:
    """Indices of the `most` best shapes, then the `most` best spells: by falling excess, then by rank."""
    chosen = np.flatnonzero(contenders(excess, entropy, most))
    chosen = chosen[np.lexsort((ranks[chosen], -excess[chosen]))]
    spell, stop = entropy[chosen] == 0, int(min(most, len(chosen)))
    return np.concatenate([chosen[~spell][:stop], chosen[spell][:stop]])


def is_reported(blocks: Array, occurrences: Array, above: int = REPORTED_ABOVE) -> Array:
    """The groups that the paper's tables count."""
    return (blocks > 1) & (occurrences > above)


def reported_counts(words: Array, reported: Array, occurrences: Array) -> dict[str, int]:
    """From the word number of each group of a configuration."""
    return {
        "reported_words": int(np.count_nonzero(np.bincount(words[reported]))),
        "reported_occurrences": int(occurrences[reported].sum()),
    }
