"""`finder: profile` within a block.

The block's series are joined into one, with a gap between each two. Motif sets are then taken from that series' matrix
profile, closest pair first.

The closest pair often straddles the edge of a pattern, where a plain step correlates best. So the pair is shifted to
where it shares the most energy. A margin around each occurrence is excluded with it, or the rest of the pattern would
become a second motif.
"""

import numpy as np

from stmotif_spark.arrays import Array, spans
from stmotif_spark.compiled import as_int64, kernel
from stmotif_spark.kernels.distance import NO_CORRELATION, Windows, covariance, update_profile, window_statistics
from stmotif_spark.kernels.pairs import closest_pair, correlation_row, exclude_overlapping, select_occurrences
from stmotif_spark.kernels.unit import unit_rows
from stmotif_spark.tiles import Tiles

_SAMPLE = 2048  # windows


def find_motif_sets(
    values: Array, positions: Array, offsets: Array, word: int, threshold: float
) -> tuple[Array, Array]:
    """The number of the set that each listed window is in (-1 for none), and the position of each set's centre."""
    kinds, centres = np.full(len(positions), -1, np.int32), np.empty(len(positions), np.int64)
    found = _find_sets(values.reshape(-1), positions, offsets, word, threshold, kinds, centres)
    return kinds, centres[:found]


def sampled_matches(values: Tiles, centres: Array, word: int, threshold: float) -> tuple[Array, int]:
    """The share of all windows that correlate with each centre, as numerators over one denominator.

    It is estimated from a fixed sample. Half a match is added to each, so that no share is 0.
    """
    if not len(centres):
        return np.zeros(0, np.int64), 1
    random = np.random.default_rng(0)
    series = random.integers(values.series, size=8 * _SAMPLE)
    positions = series * values.times + random.integers(values.times - word + 1, size=8 * _SAMPLE)
    sample = unit_rows(values.read_windows(positions, word))
    sample = sample[~np.isnan(sample[:, 0])][:_SAMPLE]
    matches = np.zeros(len(centres), np.int64)
    for start, stop in spans(len(centres), 512):
        correlations = unit_rows(values.read_windows(centres[start:stop], word)) @ sample.T
        matches[start:stop] = np.count_nonzero(correlations >= threshold, axis=1)
    return 2 * matches + 1, 2 * len(sample) + 1


@kernel
def _find_sets(
    values: Array, positions: Array, offsets: Array, word: int, threshold: float, kinds: Array, centres: Array
) -> int:
    found = 0
    for block in range(len(offsets) - 1):
        start, stop = offsets[block], offsets[block + 1]
        # `listed` leads from a window of the joined series back to its index in `positions`.
        joined, listed = np.zeros((stop - start) * (word + 1)), np.zeros((stop - start) * (word + 1), np.int64)
        at = -word - 1
        for i in range(start, stop):
            at += 1 if i > start and positions[i] == positions[i - 1] + 1 else word + 1
            for k in range(word):
                joined[at + k] = values[positions[i] + k]
            joined[at + word], listed[at] = np.nan, i
        windows = window_statistics(joined[: max(at + word, 0)], word)
        bounds = np.zeros(len(windows.mean))
        bounds[:] = NO_CORRELATION
        update_profile(windows, word, as_int64(0), as_int64(1), bounds, np.zeros(len(bounds), np.int64))
        while True:
            centre, partner, _ = closest_pair(windows, bounds, threshold - 1e-9)
            if centre < 0:
                break
            centre += _shift_of_most_energy(windows, centre, partner, threshold)
            members = select_occurrences(windows, centre, correlation_row(windows, centre), threshold)
            for member in members:
                kinds[listed[member]] = found
            centres[found] = positions[listed[centre]]
            found += 1
            for i in range(len(members)):
                members[i] -= word // 4
            exclude_overlapping(windows, members, word + 2 * (word // 4))
    return found


@kernel
def _shift_of_most_energy(windows: Windows, one: int, other: int, threshold: float) -> int:
    """The shift of both windows that gives the largest covariance while their correlation stays at the threshold."""
    best_shift, largest = 0, covariance(windows, one, other)
    for shift in range(max(-windows.length + 1, -one), min(windows.length, len(windows.mean) - other)):
        shared = covariance(windows, one + shift, other + shift)
        if (
            shared > largest
            and shared * windows.inverse_norm[one + shift] * windows.inverse_norm[other + shift] >= threshold
        ):
            best_shift, largest = shift, shared
    return best_shift
