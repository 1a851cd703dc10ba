"""`alphabet: auto`: where the error of replacing values by their letter's mean stops falling fast."""

import numpy as np

from stmotif_spark.analyses.motifs.kernels.cuts import Chunks, find_cuts, moments, present
from stmotif_spark.arrays import Array

LARGEST = 25
_FREEDOM = 3


def error_curve(chunks: Chunks, breakpoints: str) -> Array:
    """The mean squared error, in z-scores, of each alphabet from 1 to LARGEST."""
    mean, deviation = moments(chunks)
    all_cuts = find_cuts(chunks, range(2, LARGEST + 1), breakpoints)
    tallies = [np.zeros((2, len(cuts) + 1)) for cuts in all_cuts]  # each letter's count and sum
    count = 0
    for values in present(chunks):
        ordered = np.sort(values).astype(np.float64)
        running = np.append(0, np.cumsum((ordered - mean) / (deviation or 1)))
        count += len(values)
        for tally, cuts in zip(tallies, all_cuts, strict=True):
            ends = np.concatenate([[0], np.searchsorted(ordered, cuts, "right"), [len(values)]])
            tally += np.diff([ends, running[ends]])
    explained = [0.0, *((sums * sums / np.maximum(counts, 1)).sum() for counts, sums in tallies)]
    return np.asarray(np.maximum((count - 1) * (deviation > 0) - np.array(explained), 0) / max(count, 1))


def smooth(errors: Array) -> tuple[Array, Array]:
    """The cubic smoothing spline with three degrees of freedom, and its second derivative, at each alphabet."""
    inner = len(errors) - 2
    differences = np.diff(np.eye(len(errors)), 2, axis=0)
    # A natural spline through values g has second derivatives `curvature @ g`, and roughness g' D' curvature g.
    curvature = np.linalg.solve((4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1)) / 6, differences)
    roughness, modes = np.linalg.eigh(differences.T @ curvature)
    penalties = np.geomspace(1e-2, 1e6, 4001)
    shrinking = 1 / (1 + penalties[:, None] * roughness)
    fitted = modes @ (shrinking[np.abs(shrinking.sum(axis=1) - _FREEDOM).argmin()] * (modes.T @ errors))
    return fitted, np.pad(curvature @ fitted, 1)


def choose_alphabet(errors: Array) -> int:
    return max(int(smooth(errors)[1].argmax()) + 1, 2)
