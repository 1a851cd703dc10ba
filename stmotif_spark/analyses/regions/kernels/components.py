"""Principal components of the correlation between series, rotated so that each is a region."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import svds

from stmotif_spark.arrays import Array, spans

EXACT_SIZE = 4_000  # the largest matrix of products that is formed and decomposed whole
_PLAIN_STEPS = 30  # of varimax, which settle where it is heading
_CELLS = 1 << 22  # of the features, taken at once


def principal_loadings(unit: Array, least: float, most: int | None) -> tuple[Array, Array]:
    """Falling eigenvalues, at or above `least`, of `unit @ unit.T`, and its eigenvectors scaled by their roots.

    `unit` is (series, features) with rows of mean 0 and norm 1, so that product is their correlation matrix. It is
    formed only where series are few. Where features are many too, only the `most` leading components are sought.
    """
    series, features = unit.shape
    if series <= min(features, EXACT_SIZE):
        values, vectors = _leading(_gram(unit.T), least, most)
        return values, vectors * np.sqrt(values)
    if features <= EXACT_SIZE:
        values, vectors = _leading(_gram(unit), least, most)
        return values, np.concatenate([unit[part] @ vectors for part in _parts(unit)])
    assert most is not None
    start = np.random.default_rng(0).normal(size=min(unit.shape)).astype(unit.dtype)
    vectors, roots, _ = svds(unit, min(most, len(start) - 1), tol=1e-4, v0=start, return_singular_vectors="u")
    order = np.argsort(-roots)[: np.count_nonzero(roots * roots > eigenvalue_floor(least))]
    return np.square(roots[order], dtype=np.float64), vectors[:, order] * roots[order].astype(np.float64)


def varimax(loadings: Array) -> Array:
    """Rotated to maximise the variance of their squares; by falling variance explained, each with a positive sum."""
    rotation = previous = np.eye(loadings.shape[1])
    run = -_PLAIN_STEPS
    for _ in range(2_000 if loadings.shape[1] > 1 else 0):
        # Hundreds of components creep for thousands of steps. Momentum, dropped when it overshoots, ends that.
        ahead = rotation + min(max(run, 0) / (abs(run) + 3), 0.85) * (rotation - previous)
        rotated = loadings @ ahead
        squares = rotated * rotated
        gradient = loadings.T @ (rotated * (squares - squares.mean(axis=0)))
        # A pull towards the present rotation: without it, two clean regions make the step overshoot for ever.
        left, _, right = np.linalg.svd(gradient + 0.2 * np.square(squares).sum(axis=0) * ahead)
        previous, rotation = rotation, left @ right
        run = 0 if np.vdot(rotation - ahead, rotation - previous) < 0 else run + 1
        if np.abs(rotation - previous).max() < 1e-7:
            break
    rotated = loadings @ rotation
    rotated = rotated[:, np.argsort(-np.square(rotated).sum(axis=0), kind="stable")]
    return np.asarray(rotated * np.where(rotated.sum(axis=0) < 0, -1, 1))


def _leading(gram: Array, least: float, most: int | None) -> tuple[Array, Array]:
    values, vectors = linalg.eigh(gram, subset_by_value=(eigenvalue_floor(least), np.inf))
    return values[::-1][:most], vectors[:, ::-1][:, :most]


def eigenvalue_floor(least: float) -> float:
    """An eigenvalue that rounding has put just under `least` counts, and one that is 0 but for rounding does not."""
    return max(least * (1 - 1e-9), 1e-9)


def _parts(matrix: Array) -> list[slice]:
    return [slice(*part) for part in spans(len(matrix), _CELLS // matrix.shape[1])]


def _gram(matrix: Array) -> Array:
    """`matrix.T @ matrix`."""
    gram = np.zeros((matrix.shape[1],) * 2)
    for part in _parts(matrix):
        rows = matrix[part].astype(np.float64, copy=False)
        gram += rows.T @ rows
    return gram
