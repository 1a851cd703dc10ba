"""Where letters change. Every statistic is exact, yet needs only a chunk of the data at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist

import numpy as np

from stmotif_spark.arrays import CHUNK, Array, spans

Chunks = Callable[[], Iterator[Array]]  # each call starts a new pass over the data

_STRIDE = 256


def find_cuts(chunks: Chunks, alphabets: Sequence[int], breakpoints: str) -> list[Array]:
    """For each alphabet, its rising cuts in the data's own units. Ties leave fewer than `alphabet - 1`."""
    if breakpoints == "gaussian":
        mean, deviation = moments(chunks)
        return [np.array([mean + deviation * NormalDist().inv_cdf(k / a) for k in range(1, a)]) for a in alphabets]
    if breakpoints == "floor":
        least = min((float(values.min()) for values in present(chunks)), default=0.0)
        above = find_cuts(lambda: (v[v > least] for v in present(chunks)), [a - 1 for a in alphabets], "quantile")
        return [np.append(least, cuts) for cuts in above]
    found = _quantiles(chunks, np.concatenate([np.arange(a + 1) / a for a in alphabets]))
    return [np.unique(own)[1:-1] for own in np.split(found, np.cumsum([a + 1 for a in alphabets])[:-1])]


def present(chunks: Chunks) -> Iterator[Array]:
    """Fresh, flat, non-empty arrays of the values that are not missing."""
    for chunk in chunks():
        flat = chunk.ravel("K")
        for start, stop in spans(len(flat), CHUNK):
            values = flat[start:stop]
            if len(values := values[~np.isnan(values)]):
                yield values


def moments(chunks: Chunks) -> tuple[float, float]:
    """The mean, and the standard deviation with n − 1."""
    count, total, low, high = 0, 0.0, math.inf, -math.inf
    for values in present(chunks):
        count, total = count + len(values), total + float(np.sort(values).astype(np.float64).sum())
        low, high = min(low, float(values.min())), max(high, float(values.max()))
    if low >= high:
        return (low if count else 0.0), 0.0
    squares = sum(np.square(np.sort(values).astype(np.float64) - total / count).sum() for values in present(chunks))
    return total / count, math.sqrt(squares / (count - 1))


def _quantiles(chunks: Chunks, shares: Array) -> Array:
    """NumPy's default quantiles. One pass brackets each order statistic, and a second collects what lies between."""
    samples, count, values = [], 0, np.zeros(1)
    for values in present(chunks):
        values.sort()
        samples.append(values[::_STRIDE].copy())
        count += len(values)
    place = max(count - 1, 0) * shares
    below = np.floor(place).astype(np.int64)
    ranks = np.concatenate([below, np.ceil(place).astype(np.int64)])
    found = values[ranks] if len(samples) <= 1 else _order_statistics(chunks, samples, ranks)
    pairs = found.astype(np.float64).reshape(2, -1).T
    return np.array([np.quantile(pair, part) for pair, part in zip(pairs, place - below, strict=True)])


def _order_statistics(chunks: Chunks, samples: list[Array], ranks: Array) -> Array:
    # Sample i has at most i strides of values below it, and at least i + 1 - len(samples) strides up to it.
    ladder = np.concatenate([np.sort(np.concatenate(samples)), np.full(1, np.inf, samples[0].dtype)])
    rungs, rung_of = np.unique(ranks // _STRIDE, return_inverse=True)
    lows, highs = ladder[rungs], ladder[np.minimum(rungs + len(samples), len(ladder) - 1)]
    up_to_low = np.zeros(len(rungs), np.int64)
    between: list[list[Array]] = [[] for _ in rungs]
    for values in present(chunks):
        values.sort()
        starts = np.searchsorted(values, lows, "right")
        up_to_low += starts
        for inside, start, stop in zip(between, starts, np.searchsorted(values, highs), strict=True):
            inside.append(values[start:stop].copy())
    found = np.empty(len(ranks))
    for i, inside in enumerate(between):
        ordered = np.concatenate([lows[i : i + 1], np.sort(np.concatenate(inside)), highs[i : i + 1]])
        found[rung_of == i] = ordered[np.clip(ranks[rung_of == i] - up_to_low[i] + 1, 0, len(ordered) - 1)]
    return found
