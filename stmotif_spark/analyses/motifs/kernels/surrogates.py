"""Noise with the data's own correlations, in time and between series, and each series' own values."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, special

from stmotif_spark.arrays import Array, frozen, spans

_CHUNK = 1 << 18


def surrogates(values: Array, arrays: Sequence[Array], seeds: Sequence[tuple[int, int]]) -> list[list[Array]]:
    """For each seed, `arrays` (the values' letters, say) with each series put in a new rank order.

    All are (series, times), and sort as the values do, with the missing last. Missing values stay where they are.
    """
    count, times = values.shape
    turns = [_random_phases(seed, times) for seed in seeds]
    made = [[np.empty_like(array) for array in arrays] for _ in seeds]
    for start, stop in spans(count, _CHUNK // max(times, 1)) if times else ():
        rows = values[start:stop]
        absent = np.isnan(rows)
        spectrum = fft.rfft(_normal_scores(rows, absent))
        ordered = [np.sort(array[start:stop]) for array in arrays]
        for turn, own in zip(turns, made, strict=True):
            noise = fft.irfft(spectrum * turn, times)
            noise[absent] = np.inf
            order = np.argsort(noise)
            for array, rising in zip(own, ordered, strict=True):
                np.put_along_axis(array[start:stop], order, rising, axis=1)
    return [[frozen(array) for array in own] for own in made]


def _random_phases(seed: tuple[int, int], times: int) -> Array:
    """One for each frequency, the same for every series. The mean and the Nyquist term must stay real."""
    turn: Array = np.exp(2j * np.pi * np.random.default_rng(seed).random(times // 2 + 1))
    turn[0] = 1
    if times % 2 == 0:
        turn[-1] = 1 if turn[-1].real > 0 else -1
    return turn


def _normal_scores(rows: Array, absent: Array) -> Array:
    """Of each value's rank in its series; equal values share their mean rank, and a missing one scores 0."""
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
