"""The Coulomb descriptor: the force of a window's points on their centroid, and the centroid's height."""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import summing_kernel

_LEVEL = 1e-12  # of the window's size: a point this near the centroid's height is level with it, but for rounding


@summing_kernel
def force_and_height(values: Array, length: int, step: int, znorm: bool) -> Array:
    """(windows, 2) for the windows that start every `step` values."""
    features = np.zeros((max((len(values) - length) // step + 1, 0), 2))
    across = np.zeros(length)
    for i in range(length):
        across[i] = (i - (length - 1) / 2) ** 2
    for n in range(len(features)):
        own, total, size = values[n * step : n * step + length], 0.0, 0.0
        for i in range(length):
            total += own[i]
            size += abs(own[i])
        height, level, stretch = total / length, _LEVEL * size / length, 1.0
        if znorm:
            energy = 0.0
            for i in range(length):
                energy += (own[i] - height) ** 2
            stretch = length / energy if energy > 0 else 0.0
        force = 0.0
        for i in range(length):
            rise = own[i] - height
            force += math.copysign(1.0, rise) / (across[i] + rise * rise * stretch) if abs(rise) > level else 0.0
        features[n, 0], features[n, 1] = force, 0.0 if znorm else height
    return features
