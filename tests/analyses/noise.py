"""Seeded fields that hold nothing but noise, of the kinds that tempt an analysis to find something."""

import numpy as np
import pandas as pd
from scipy import ndimage, signal

KINDS = ["independent", "smoothed", "mostly zero", "gaps", "smooth with gaps", "random walks", "unequal gains"]


def noise(kind, seed):
    """200 times × 40 series."""
    random = np.random.default_rng(seed)
    values = signal.lfilter([0.8], [1, -0.6], random.normal(size=(250, 40)), axis=0)[50:]
    if kind == "smoothed":
        return ndimage.gaussian_filter1d(values, 2, axis=1)
    if kind == "mostly zero":
        return np.maximum(values - 0.4, 0) ** 2
    if kind == "random walks":
        return random.normal(size=values.shape).cumsum(axis=0)
    if kind == "unequal gains":
        return values * np.exp(random.normal(0, 0.6, 40))
    if kind == "smooth with gaps":
        values = ndimage.gaussian_filter(random.normal(size=values.shape), 3)
    if "gaps" in kind:
        values[random.random(values.shape) < 0.05] = np.nan
    if kind == "gaps":
        for series, start in zip(random.integers(40, size=10), random.integers(170, size=10), strict=True):
            values[start : start + 30, series] = np.nan
    return values


def seasonal_noise(kind, seed):
    """White noise that is three times as loud from June to August: twenty years of months, or four of days."""
    times = pd.date_range(
        "2000-01-01", periods=240 if kind == "monthly" else 1461, freq="MS" if kind == "monthly" else "D"
    )
    values = np.random.default_rng(seed).normal(size=(len(times), 30))
    return pd.DataFrame(values * np.where(times.month.isin([6, 7, 8]), 3, 1)[:, None], times).add_prefix("s")
