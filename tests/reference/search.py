"""Similarity search, one window at a time."""

import numpy as np


def features(window, descriptor, znorm, coefficients):
    if znorm:
        window = (window - window.mean()) / window.std() if np.ptp(window) else np.zeros(len(window))
    if descriptor == "dft":
        return np.fft.fft(window, norm="ortho")[:coefficients]
    if descriptor == "coulomb":
        middle, height = (len(window) - 1) / 2, window.mean()
        offsets = [(i - middle, v - height) for i, v in enumerate(window) if abs(v - height) > 1e-11]
        return np.array([sum(np.sign(dy) / (dx**2 + dy**2) for dx, dy in offsets), height])
    return window


def search(
    values, query, query_origin=None, descriptor="scan", neighbours=None, radius=np.inf, znorm=False, coefficients=4
):
    """Return the (distance, series, time) of each match in `values`, which has shape (time, series).

    If the query was taken from the data, `query_origin` is its (series, time), and windows that overlap it are skipped.
    """
    length, candidates = len(query), []
    query_features = features(np.array(query, float), descriptor, znorm, coefficients)
    for series in range(values.shape[1]):
        for time in range(len(values) - length + 1):
            window = values[time : time + length, series]
            if not np.isnan(window).any():
                difference = features(window, descriptor, znorm, coefficients) - query_features
                candidates.append((np.sqrt(np.sum(np.abs(difference) ** 2)), series, time))
    matches, excluded = [], [query_origin] if query_origin else []
    for distance, series, time in sorted(candidates):
        if distance <= radius and not any(s == series and abs(t - time) < length for s, t in excluded):
            matches.append((distance, series, time))
            excluded.append((series, time))
    return matches[:neighbours]
