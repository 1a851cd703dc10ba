"""Windows without their level and gain."""

import numpy as np

from stmotif_spark.arrays import Array


def unit_windows(values: Array, positions: Array, word: int) -> Array:
    return unit_rows(values.reshape(-1).take(positions[:, None] + np.arange(word), mode="clip"))


def unit_rows(windows: Array) -> Array:
    """With mean 0 and norm 1, so that their products are correlations. A flat one is exactly zeros."""
    windows = np.subtract(windows, windows[:, :1], dtype=np.float64)
    windows -= windows.mean(axis=1, keepdims=True)
    return np.asarray(windows / np.maximum(np.linalg.norm(windows, axis=1, keepdims=True), 1e-300))
