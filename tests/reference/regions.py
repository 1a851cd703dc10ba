"""Scalograms by direct convolution, and regions from the full correlation matrix and statsmodels' varimax."""

import numpy as np
from statsmodels.multivariate.factor_rotation import rotate_factors


def scalogram(series, scale):
    times = np.arange(len(series))
    t = (times - times[:, None]) / scale
    wavelet = np.pi**-0.25 * np.exp(5.3j * t) * np.exp(-(t**2) / 2)
    power = np.abs(wavelet.conj() @ np.nan_to_num(series - np.nanmean(series))) ** 2 / scale
    return power[2 * scale : len(series) - 2 * scale]


def loadings(values, scales, eigenvalue=1.0, components=None):
    """Return the rotated loadings, with shape (series, components)."""
    columns = [np.concatenate([scalogram(series, scale) for scale in scales]) for series in values.T]
    eigenvalues, vectors = np.linalg.eigh(np.corrcoef(columns))
    kept = np.flatnonzero(eigenvalues >= eigenvalue)[::-1][:components]
    rotated = rotate_factors(vectors[:, kept] * np.sqrt(eigenvalues[kept]), "varimax", tol=1e-6)[0]
    rotated = rotated[:, np.argsort(-np.sum(rotated**2, axis=0))]
    return rotated * np.sign(rotated.sum(axis=0))
