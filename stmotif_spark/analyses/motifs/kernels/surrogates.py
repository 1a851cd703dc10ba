"""Surrogate fields: noise that keeps each series' values, and the correlations in time and between series."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, special

from stmotif_spark.arrays import Array, spans
from stmotif_spark.tiles import Tiles

_CHUNK = 1 << 18


def surrogates(values: Tiles, originals: Sequence[Tiles], seeds: Sequence[tuple[int, int]]) -> list[list[Array]]:
    """For each seed, the `originals` with each series rearranged into the rank order of that surrogate.

    The originals, such as the values' letters, must sort as the values do, with the missing last. Missing values stay
    where they are.
    """
    count, times = values.series, values.times
    rotations = [_random_phases(seed, times) for seed in seeds]
    made = [[np.empty((count, times), original.dtype) for original in originals] for _ in seeds]
    for start, stop in spans(count, _CHUNK // max(times, 1)) if times else ():
        rows = values.read((start, stop))
        absent = np.isnan(rows)
        spectrum = fft.rfft(_normal_scores(rows, absent))
        sorted_originals = [np.sort(original.read((start, stop))) for original in originals]
        for rotation, arrays in zip(rotations, made, strict=True):
            noise = fft.irfft(spectrum * rotation, times)
            noise[absent] = np.inf
            order = np.argsort(noise)
            for array, sorted_rows in zip(arrays, sorted_originals, strict=True):
                np.put_along_axis(array[start:stop], order, sorted_rows, axis=1)
    return made


def _random_phases(seed: tuple[int, int], times: int) -> Array:
    """A complex rotation for each frequency, which all series share. The mean and the Nyquist term stay real."""
    rotation: Array = np.exp(2j * np.pi * np.random.default_rng(seed).random(times // 2 + 1))
    rotation[0] = 1
    if times % 2 == 0:
        rotation[-1] = 1 if rotation[-1].real > 0 else -1
    return rotation


def _normal_scores(rows: Array, absent: Array) -> Array:
    """The normal quantile of each value's rank in its series. Ties share their mean rank, and a missing value is 0."""
    order = np.argsort(rows)
    ordered = np.take_along_axis(rows, order, axis=1)
    places = np.arange(rows.shape[1])
    rises = np.diff(ordered, prepend=np.nan, append=np.nan) != 0
    first = np.maximum.accumulate(np.where(rises[:, :-1], places, 0), axis=1)
    last = np.minimum.accumulate(np.where(rises[:, 1:], places, len(places))[:, ::-1], axis=1)[:, ::-1]
    ranks = np.empty(rows.shape)
    np.put_along_axis(ranks, order, (first + last) / 2 + 1, axis=1)
    return np.asarray(
        special.ndtri(np.where(absent, 0.5, ranks / (np.count_nonzero(~absent, axis=1, keepdims=True) + 1)))
    )
