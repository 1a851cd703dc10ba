"""The Coulomb descriptor of a window: the force that its points exert on their centroid, and the centroid's height."""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import summing_kernel

# A point counts as level with the centroid, and exerts no force, if their heights differ by at most this fraction of
# the window's mean absolute value. This allows for rounding.
_HEIGHT_TOLERANCE = 1e-12


@summing_kernel
def force_and_height(values: Array, length: int, step: int, znorm: bool) -> Array:
    """Return the force and height, with shape (windows, 2), of the windows that start every `step` values."""
    features = np.zeros((max((len(values) - length) // step + 1, 0), 2))
    dx_squared = np.zeros(length)
    for i in range(length):
        dx_squared[i] = (i - (length - 1) / 2) ** 2
    for n in range(len(features)):
        window, total, abs_total = values[n * step : n * step + length], 0.0, 0.0
        for i in range(length):
            total += window[i]
            abs_total += abs(window[i])
        height, tolerance, dy_weight = total / length, _HEIGHT_TOLERANCE * abs_total / length, 1.0
        if znorm:
            energy = 0.0
            for i in range(length):
                energy += (window[i] - height) ** 2
            dy_weight = length / energy if energy > 0 else 0.0
        force = 0.0
        for i in range(length):
            dy = window[i] - height
            force += math.copysign(1.0, dy) / (dx_squared[i] + dy * dy * dy_weight) if abs(dy) > tolerance else 0.0
        features[n, 0], features[n, 1] = force, 0.0 if znorm else height
    return features
