"""Chooses the size for `alphabet: auto`: the elbow of the error of replacing each value by its letter's mean."""

import numpy as np

from stmotif_spark.analyses.motifs.kernels.cuts import Chunks, find_cuts, mean_and_std, non_missing_values
from stmotif_spark.arrays import Array

MAX_ALPHABET = 25
_DEGREES_OF_FREEDOM = 3


def error_curve(chunks: Chunks, breakpoints: str) -> Array:
    """Return the mean squared error of the z-scored values for each alphabet size from 1 to MAX_ALPHABET."""
    mean, deviation = mean_and_std(chunks)
    all_cuts = find_cuts(chunks, range(2, MAX_ALPHABET + 1), breakpoints)
    # For each alphabet, row 0 holds each letter's count of values, and row 1 the sum of their z-scores.
    tallies = [np.zeros((2, len(cuts) + 1)) for cuts in all_cuts]
    count = 0
    for values in non_missing_values(chunks):
        ordered = np.sort(values).astype(np.float64)
        cumulative = np.append(0, np.cumsum((ordered - mean) / (deviation or 1)))
        count += len(values)
        for tally, cuts in zip(tallies, all_cuts, strict=True):
            letter_offsets = np.concatenate([[0], np.searchsorted(ordered, cuts, "right"), [len(values)]])
            tally += np.diff([letter_offsets, cumulative[letter_offsets]])
    explained = [0.0, *((sums * sums / np.maximum(counts, 1)).sum() for counts, sums in tallies)]
    total_squares = (count - 1) * (deviation > 0)
    return np.asarray(np.maximum(total_squares - np.array(explained), 0) / max(count, 1))


def fit_spline(errors: Array) -> tuple[Array, Array]:
    """Fit a cubic smoothing spline with three degrees of freedom, and return its values and second derivatives."""
    inner = len(errors) - 2
    differences = np.diff(np.eye(len(errors)), 2, axis=0)
    # A natural spline through values g has second derivatives `curvature @ g`. Its roughness is `g @ differences.T @
    # curvature @ g`.
    curvature = np.linalg.solve((4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1)) / 6, differences)
    roughness, modes = np.linalg.eigh(differences.T @ curvature)
    penalties = np.geomspace(1e-2, 1e6, 4001)
    shrinkage = 1 / (1 + penalties[:, None] * roughness)
    # A penalty's degrees of freedom are the sum of its shrinkage factors.
    best_penalty = np.abs(shrinkage.sum(axis=1) - _DEGREES_OF_FREEDOM).argmin()
    fitted = modes @ (shrinkage[best_penalty] * (modes.T @ errors))
    return fitted, np.pad(curvature @ fitted, 1)


def choose_alphabet(errors: Array) -> int:
    """Return the alphabet size, at least 2, at which the smoothed error has its largest second derivative."""
    return max(int(fit_spline(errors)[1].argmax()) + 1, 2)
