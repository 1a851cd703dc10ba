"""Principal components of the correlation between series, rotated so that each component describes one region."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import svds

from stmotif_spark.arrays import Array, spans

MAX_EXACT_SIZE = 4_000  # The largest side of a Gram matrix that is built and decomposed in full.
_STEPS_BEFORE_MOMENTUM = 30  # Varimax takes this many plain steps first, which decide the optimum it heads for.
_CHUNK_VALUES = 1 << 22  # This many values of the feature matrix are processed at once.


def principal_loadings(unit_rows: Array, min_eigenvalue: float, max_components: int | None) -> tuple[Array, Array]:
    """Return the eigenvalues of the series' correlation matrix, largest first, and the loadings.

    Only eigenvalues of at least `min_eigenvalue` are kept. The loadings are the eigenvectors, each scaled by the square
    root of its eigenvalue. `unit_rows` has shape (series, features) and rows of mean 0 and norm 1, so the correlation
    matrix is `unit_rows @ unit_rows.T`. That matrix is built only if there are few series. If there are many series and
    many features, an iterative solver finds only the first `max_components` components.
    """
    series, features = unit_rows.shape
    if series <= min(features, MAX_EXACT_SIZE):
        eigenvalues, vectors = _leading_eigenpairs(_gram(unit_rows.T), min_eigenvalue, max_components)
        return eigenvalues, vectors * np.sqrt(eigenvalues)
    if features <= MAX_EXACT_SIZE:
        eigenvalues, vectors = _leading_eigenpairs(_gram(unit_rows), min_eigenvalue, max_components)
        return eigenvalues, np.concatenate([unit_rows[rows] @ vectors for rows in _row_chunks(unit_rows)])
    assert max_components is not None
    start = np.random.default_rng(0).normal(size=min(unit_rows.shape)).astype(unit_rows.dtype)
    vectors, singular_values, _ = svds(
        unit_rows, min(max_components, len(start) - 1), tol=1e-4, v0=start, return_singular_vectors="u"
    )
    order = np.argsort(-singular_values)[
        : np.count_nonzero(singular_values * singular_values > eigenvalue_floor(min_eigenvalue))
    ]
    return np.square(singular_values[order], dtype=np.float64), vectors[:, order] * singular_values[order].astype(
        np.float64
    )


def varimax(loadings: Array) -> Array:
    """Rotate the loadings to maximise the variance of their squares.

    The components are returned in decreasing order of variance explained, each signed so that its sum is positive.
    """
    rotation = previous = np.eye(loadings.shape[1])
    momentum_steps = -_STEPS_BEFORE_MOMENTUM
    for _ in range(2_000 if loadings.shape[1] > 1 else 0):
        # With hundreds of components, the plain iteration needs thousands of steps. Momentum speeds it up, and is reset
        # whenever a step overshoots.
        momentum = min(max(momentum_steps, 0) / (abs(momentum_steps) + 3), 0.85)
        extrapolated = rotation + momentum * (rotation - previous)
        rotated = loadings @ extrapolated
        squares = rotated * rotated
        gradient = loadings.T @ (rotated * (squares - squares.mean(axis=0)))
        # The second term pulls towards the current rotation. Without it, data with two clearly separated regions makes
        # every step overshoot, and the iteration never converges.
        left, _, right = np.linalg.svd(gradient + 0.2 * np.square(squares).sum(axis=0) * extrapolated)
        previous, rotation = rotation, left @ right
        momentum_steps = 0 if np.vdot(rotation - extrapolated, rotation - previous) < 0 else momentum_steps + 1
        if np.abs(rotation - previous).max() < 1e-7:
            break
    rotated = loadings @ rotation
    rotated = rotated[:, np.argsort(-np.square(rotated).sum(axis=0), kind="stable")]
    return np.asarray(rotated * np.where(rotated.sum(axis=0) < 0, -1, 1))


def _leading_eigenpairs(gram: Array, min_eigenvalue: float, max_components: int | None) -> tuple[Array, Array]:
    eigenvalues, vectors = linalg.eigh(gram, subset_by_value=(eigenvalue_floor(min_eigenvalue), np.inf))
    return eigenvalues[::-1][:max_components], vectors[:, ::-1][:, :max_components]


def eigenvalue_floor(min_eigenvalue: float) -> float:
    """Return the threshold to compare eigenvalues with, allowing for rounding.

    It admits an eigenvalue that was rounded to just under `min_eigenvalue`, and rejects one that is really 0.
    """
    return max(min_eigenvalue * (1 - 1e-9), 1e-9)


def _row_chunks(matrix: Array) -> list[slice]:
    return [slice(*span) for span in spans(len(matrix), _CHUNK_VALUES // matrix.shape[1])]


def _gram(matrix: Array) -> Array:
    """Return `matrix.T @ matrix`, accumulated in float64 one chunk of rows at a time."""
    gram = np.zeros((matrix.shape[1],) * 2)
    for chunk in _row_chunks(matrix):
        rows = matrix[chunk].astype(np.float64, copy=False)
        gram += rows.T @ rows
    return gram
