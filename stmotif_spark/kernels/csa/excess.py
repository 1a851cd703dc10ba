"""How far a group's count exceeds what its word's overall frequency would give."""

import numpy as np

from stmotif_spark.arrays import Array


def excess(occurrences: Array, expected: Array) -> Array:
    """Return the Poisson log likelihood ratio of the observed count, or 0 where it does not exceed the expected."""
    log_ratio = occurrences * np.log(occurrences / expected) - (occurrences - expected)
    return np.where(occurrences > expected, np.maximum(log_ratio, 0.0), 0.0)
