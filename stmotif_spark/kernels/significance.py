"""P-values from surrogate fields."""

import numpy as np

from stmotif_spark.arrays import Array


def p_values(strength: Array, noise_strength: Array) -> Array:
    """(1 + the surrogates whose best finding is at least this strong) / (1 + the surrogates)."""
    best = np.sort(noise_strength)
    return np.asarray((1 + len(best) - np.searchsorted(best, strength)) / (1 + len(best)))
