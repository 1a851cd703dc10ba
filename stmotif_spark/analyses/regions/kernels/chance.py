"""Tests whether a component's leading series agree more than the best such group among independent series would.

For the m series that load most, the evidence is the likelihood ratio of their mean correlation. It must outweigh the
number of ways to choose m series. Three things keep the test honest:

- It is made on the ranks of the power, since in the power itself two spikes that meet by chance outweigh all else.
- Scalograms are smooth, so they hold far fewer independent values than samples. That number is measured by rotating
  them in time against each other, which keeps their shapes and breaks their links.
- What the group shares with the other series, such as a season, does not count.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import fft
from scipy.special import gammaln

from stmotif_spark.analyses.regions.kernels.wavelets import CONE
from stmotif_spark.arrays import Array, offsets_of

_MIN_LOADING = 0.4  # of a series that may be in the group
_MAX_GROUP, _MAX_OTHERS, _MAX_ROTATED = 200, 200, 6  # series that are looked at
_ROTATIONS = 200
_MIN_LOG_RATIO = 6.0  # beyond the logarithm of the number of ways to choose the group


def beats_chance(unit_rows: Array, loadings: Array, times: int, scales: Sequence[int]) -> Array:
    """For each row of (components, series) loadings. `unit_rows` holds each series' scalogram, scale after scale."""
    count = len(unit_rows)
    sampled = np.unique(np.linspace(0, count - 1, _MAX_OTHERS).astype(int))
    sampled_ranks = np.hstack(_ranks(unit_rows[sampled], times, scales))
    passed = np.zeros(len(loadings), bool)
    for component, loading in enumerate(loadings):
        group = np.argsort(-loading, kind="stable")[: min(np.count_nonzero(loading >= _MIN_LOADING), _MAX_GROUP)]
        if len(group) < 2:
            continue
        by_scale = _ranks(unit_rows[group], times, scales)
        sums, sizes = np.cumsum(np.hstack(by_scale), axis=0)[1:], np.arange(2, len(group) + 1)
        correlation = (np.square(sums).sum(axis=1) - sizes) / (sizes * (sizes - 1))
        others = sampled_ranks[loading[sampled] < _MIN_LOADING]
        shared = np.clip(sums @ others.mean(axis=0) / sizes, 0, 0.999) if len(others) else 0
        own = np.clip((correlation - shared) / (1 - shared), 0, 1 - 1e-9)
        log_determinant = np.log1p((sizes - 1) * own) + (sizes - 1) * np.log1p(-own)
        choices = gammaln(count + 1) - gammaln(sizes + 1) - gammaln(count - sizes + 1)
        freedom = _independent_values([part[:_MAX_ROTATED] for part in by_scale]) - 2
        passed[component] = (-freedom * log_determinant / 2 - choices).max() > _MIN_LOG_RATIO
    return passed


def _ranks(rows: Array, times: int, scales: Sequence[int]) -> list[Array]:
    """For each scale, the ranks of the power, with mean 0. All of a series' scales together have norm 1."""
    offsets, parts = offsets_of(np.array([times - 2 * CONE * scale for scale in scales])), []
    for scale, (start, stop) in zip(scales, pairwise(offsets), strict=True):
        power = rows[:, start : stop : max(scale // 2, 1)]  # it changes little within half a scale
        ranks, ascending = np.empty(power.shape), np.arange(power.shape[1]) - (power.shape[1] - 1) / 2
        ascending /= max(float(np.linalg.norm(ascending)) * len(scales) ** 0.5, 1e-30)
        np.put_along_axis(ranks, np.argsort(power, axis=1), ascending, axis=1)
        parts.append(ranks)
    return parts


def _independent_values(by_scale: Sequence[Array]) -> float:
    """The number of independent values that would give correlations as large as those of the rotated series."""
    correlations = np.zeros((len(by_scale[0]) - 1, _ROTATIONS))  # of each series with the next, at each rotation
    for part in by_scale:
        spectra, length = fft.rfft(part), part.shape[1]
        rotations = np.rint(np.arange(_ROTATIONS) * length / _ROTATIONS).astype(int) % length
        correlations += fft.irfft(spectra[1:] * spectra[:-1].conj(), length)[:, rotations]
    # The first column is not rotated at all. In a long series it would outweigh the others.
    return 1 / max(float(np.square(correlations[:, 1:]).mean()), 1e-12)
