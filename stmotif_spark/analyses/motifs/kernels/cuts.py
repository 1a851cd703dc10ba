"""Computes the cuts: the values at which one letter ends and the next begins.

Every statistic is exact, but needs only one chunk of the data in memory at a time.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist

import numpy as np

from stmotif_spark.arrays import CHUNK, Array, spans

Chunks = Callable[[], Iterator[Array]]  # Each call starts a new pass over the data.

_SAMPLE_STRIDE = 256


def find_cuts(chunks: Chunks, alphabets: Sequence[int], breakpoints: str) -> list[Array]:
    """Return each alphabet's cuts, ascending and in the data's units. Ties leave fewer than `alphabet - 1`."""
    if breakpoints == "gaussian":
        mean, deviation = mean_and_std(chunks)
        return [np.array([mean + deviation * NormalDist().inv_cdf(k / a) for k in range(1, a)]) for a in alphabets]
    if breakpoints == "floor":
        minimum = min((float(values.min()) for values in non_missing_values(chunks)), default=0.0)
        smaller_alphabets = [a - 1 for a in alphabets]
        upper_cuts = find_cuts(
            lambda: (v[v > minimum] for v in non_missing_values(chunks)), smaller_alphabets, "quantile"
        )
        return [np.append(minimum, cuts) for cuts in upper_cuts]
    quantiles = _quantiles(chunks, np.concatenate([np.arange(a + 1) / a for a in alphabets]))
    per_alphabet = np.split(quantiles, np.cumsum([a + 1 for a in alphabets])[:-1])
    return [np.unique(boundaries)[1:-1] for boundaries in per_alphabet]


def non_missing_values(chunks: Chunks) -> Iterator[Array]:
    """Yield the non-missing values as flat, non-empty arrays. They are copies, so the caller may sort them."""
    for chunk in chunks():
        flat = chunk.ravel("K")
        for start, stop in spans(len(flat), CHUNK):
            values = flat[start:stop]
            if len(values := values[~np.isnan(values)]):
                yield values


def mean_and_std(chunks: Chunks) -> tuple[float, float]:
    """Return the mean and the sample standard deviation (with divisor n − 1)."""
    count, total, low, high = 0, 0.0, math.inf, -math.inf
    for values in non_missing_values(chunks):
        count, total = count + len(values), total + float(np.sort(values).astype(np.float64).sum())
        low, high = min(low, float(values.min())), max(high, float(values.max()))
    if low >= high:
        return (low if count else 0.0), 0.0
    squares = sum(
        np.square(np.sort(values).astype(np.float64) - total / count).sum() for values in non_missing_values(chunks)
    )
    return total / count, math.sqrt(squares / (count - 1))


def _quantiles(chunks: Chunks, probabilities: Array) -> Array:
    """Return the quantiles that NumPy's default method (linear interpolation) would give for all the data.

    The first pass takes a sample, which gives a lower and an upper bound for each order statistic that is needed. The
    second pass collects the values between those bounds.
    """
    samples, count, values = [], 0, np.zeros(1)
    for values in non_missing_values(chunks):
        values.sort()
        samples.append(values[::_SAMPLE_STRIDE].copy())
        count += len(values)
    fractional_ranks = max(count - 1, 0) * probabilities
    lower_ranks = np.floor(fractional_ranks).astype(np.int64)
    ranks = np.concatenate([lower_ranks, np.ceil(fractional_ranks).astype(np.int64)])
    ranked_values = values[ranks] if len(samples) <= 1 else _order_statistics(chunks, samples, ranks)
    pairs = ranked_values.astype(np.float64).reshape(2, -1).T
    fractions = fractional_ranks - lower_ranks
    return np.array([np.quantile(pair, fraction) for pair, fraction in zip(pairs, fractions, strict=True)])


def _order_statistics(chunks: Chunks, samples: list[Array], ranks: Array) -> Array:
    """Return the values that have these ranks in the sorted data. `samples` holds a strided sample of each chunk."""
    # In the merged samples, number i has at most i strides of values below it, and at least i + 1 - len(samples)
    # strides of values at or below it. So two of the samples bracket each rank.
    merged_samples = np.concatenate([np.sort(np.concatenate(samples)), np.full(1, np.inf, samples[0].dtype)])
    brackets, bracket_of_rank = np.unique(ranks // _SAMPLE_STRIDE, return_inverse=True)
    lows, highs = merged_samples[brackets], merged_samples[np.minimum(brackets + len(samples), len(merged_samples) - 1)]
    count_up_to_low = np.zeros(len(brackets), np.int64)
    bracket_values: list[list[Array]] = [[] for _ in brackets]
    for values in non_missing_values(chunks):
        values.sort()
        starts = np.searchsorted(values, lows, "right")
        count_up_to_low += starts
        for pieces, start, stop in zip(bracket_values, starts, np.searchsorted(values, highs), strict=True):
            pieces.append(values[start:stop].copy())
    result = np.empty(len(ranks))
    for i, pieces in enumerate(bracket_values):
        ordered = np.concatenate([lows[i : i + 1], np.sort(np.concatenate(pieces)), highs[i : i + 1]])
        in_bracket = bracket_of_rank == i
        result[in_bracket] = ordered[np.clip(ranks[in_bracket] - count_up_to_low[i] + 1, 0, len(ordered) - 1)]
    return result
