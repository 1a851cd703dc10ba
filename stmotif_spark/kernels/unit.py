"""Removes the level and gain of windows."""

import numpy as np

from stmotif_spark.arrays import Array


def unit_rows(windows: Array) -> Array:
    """Each row with mean 0 and norm 1, so that the dot product of two is their correlation. A flat row is all 0."""
    windows = np.subtract(windows, windows[:, :1], dtype=np.float64)
    windows -= windows.mean(axis=1, keepdims=True)
    return np.asarray(windows / np.maximum(np.linalg.norm(windows, axis=1, keepdims=True), 1e-300))
