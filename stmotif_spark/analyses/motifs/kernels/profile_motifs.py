"""`finder: profile` in a block: its series are combined into one, with a gap between each, and motif sets are taken
from that series' matrix profile, closest pair first.

The closest pair often straddles a pattern's edge, where a plain step correlates best. So the pair slides to where it
shares the most energy, and a margin round each occurrence is taken with it, or what is left would be a motif too.
"""

import numpy as np

from stmotif_spark.arrays import Array, spans
from stmotif_spark.compiled import kernel, wide
from stmotif_spark.kernels.distance import NONE, Windows, covariance, describe, profile_bands
from stmotif_spark.kernels.pairs import closest_pair, matches_of, row_of, take
from stmotif_spark.kernels.unit import unit_windows

_SAMPLE = 2048


def gather_round_centres(
    values: Array, positions: Array, offsets: Array, word: int, least: float
) -> tuple[Array, Array]:
    """The number of the set that each listed window is in (-1 for none), and the position of each set's centre."""
    kinds, centres = np.full(len(positions), -1, np.int32), np.empty(len(positions), np.int64)
    found = _gather(values.reshape(-1), positions, offsets, word, least, kinds, centres)
    return kinds, centres[:found]


def sampled_matches(values: Array, centres: Array, word: int, least: float) -> tuple[Array, int]:
    """Each centre's share of like windows in the whole data, from a fixed sample, with half a match added to each."""
    series, times = values.shape
    random = np.random.default_rng(0)
    places = random.integers(series, size=8 * _SAMPLE) * times + random.integers(
        max(times - word + 1, 1), size=8 * _SAMPLE
    )
    sample = unit_windows(values, places, word)
    sample = sample[~np.isnan(sample[:, 0])][:_SAMPLE]
    matches = np.zeros(len(centres), np.int64)
    for start, stop in spans(len(centres), 512):
        matches[start:stop] = np.count_nonzero(
            unit_windows(values, centres[start:stop], word) @ sample.T >= least, axis=1
        )
    return 2 * matches + 1, 2 * len(sample) + 1


@kernel
def _gather(
    values: Array, positions: Array, offsets: Array, word: int, least: float, kinds: Array, centres: Array
) -> int:
    found = 0
    for block in range(len(offsets) - 1):
        start, stop = offsets[block], offsets[block + 1]
        combined, listed = np.zeros((stop - start) * (word + 1)), np.zeros((stop - start) * (word + 1), np.int64)
        at = -word - 1
        for i in range(start, stop):
            at += 1 if i > start and positions[i] == positions[i - 1] + 1 else word + 1
            for k in range(word):
                combined[at + k] = values[positions[i] + k]
            combined[at + word], listed[at] = np.nan, i
        w = describe(combined[: max(at + word, 0)], word)
        bounds = np.zeros(len(w.mean))
        bounds[:] = NONE
        profile_bands(w, word, wide(0), wide(1), bounds, np.zeros(len(bounds), np.int64))
        while True:
            centre, partner, _ = closest_pair(w, bounds, least - 1e-9)
            if centre < 0:
                break
            centre += _fullest_shift(w, centre, partner, least)
            members = matches_of(w, centre, row_of(w, centre), least)
            for member in members:
                kinds[listed[member]] = found
            centres[found] = positions[listed[centre]]
            found += 1
            for i in range(len(members)):
                members[i] -= word // 4
            take(w, members, word + 2 * (word // 4))
    return found


@kernel
def _fullest_shift(w: Windows, one: int, other: int, least: float) -> int:
    best, most = 0, covariance(w, one, other)
    for shift in range(max(-w.length + 1, -one), min(w.length, len(w.mean) - other)):
        shared = covariance(w, one + shift, other + shift)
        if shared > most and shared * w.inverse[one + shift] * w.inverse[other + shift] >= least:
            best, most = shift, shared
    return best
