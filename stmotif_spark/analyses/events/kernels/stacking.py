"""Finds an event's shape: the mean of its members' windows, over the stretch in which they agree."""

import math

import numpy as np

from stmotif_spark.analyses.events.kernels.rules import Rules
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import summing_kernel

MIN_LENGTH = 3

_PERIODS = 3.0  # unless the user sets `longest`, a shape has at most this many of its own periods
_ALWAYS_ALLOWED = 12  # samples
_CLEAR_GAP, _SHORT_GAP = 0.65, 0.2  # periods. The first parts a long shape in two, and the second a very long one
# In a field of slow swings, in units of its memory: a lobe this long is a whole event, and other shapes are limited.
_SWING, _WAVE_AMONG_SWINGS = 1.0, 4
_FOOT = 0.05  # of a swing's height: below this it has ended
_SECOND_SWING = 0.3  # the rise after a dip to half the height or less, as a share of that height
_TAIL = 0.15  # of the energy
_QUIET = 0.04  # the most power in a gap, as a share of the shape's


@summing_kernel
def stack(values: Array, series: Array, time: Array, length: int, rules: Rules) -> tuple[Array, int]:
    """The shape, and how far its start lies after the members' `time`. It is empty if the members share nothing.

    The members' windows of `length` samples are extended on both sides, so a shape can grow, shrink or move.
    """
    longest = rules.longest
    margin = min(max(length, 16), longest)
    size, count = length + 2 * margin, len(series)
    # Alternate members are summed apart. Products of the two sums measure the shared signal without the noise.
    halves, squares = np.zeros((2, size), np.float32), np.zeros(size, np.float32)
    for member in range(count):
        start = time[member] - margin
        first, stop = max(0, -start), min(size, values.shape[1] - start)
        window, half = values[series[member], start + first : start + stop], halves[member % 2, first:stop]
        window_squares = squares[first:stop]
        for i in range(len(window)):
            half[i] += window[i]
            window_squares[i] += window[i] * window[i]
    mean = np.empty(size, np.float32)
    for i in range(size):
        mean[i] = (halves[0, i] + halves[1, i]) / count
    power, usual_scatter, anchor = 0.0, 0.0, margin
    for i in range(margin, margin + length):
        power += mean[i] ** 2 / length
        usual_scatter += (squares[i] / count - mean[i] ** 2) / length
        anchor = i if abs(mean[i]) > abs(mean[anchor]) else anchor
    if power == 0:
        return mean[:0], 0
    # A sample is worth its square, less what noise would give, and less if members disagree more there than usual.
    worth, noise = np.empty(size), np.empty(size)
    for i in range(size):
        scatter = max(squares[i] / count - mean[i] ** 2, 0.0)
        noise[i] = scatter / count
        worth[i] = mean[i] ** 2 - 1.8 * noise[i] - 0.1 * min(max(scatter - usual_scatter, 0.0), power) - 0.01 * power
    first, stop = _best_interval(worth, 1, size, anchor, size)
    period = _period(halves, first, stop)
    low, high = 0, size
    if stop - first > _PERIODS * period:
        low, high = _between_gaps(mean, noise, (first, anchor, stop), _CLEAR_GAP * period)
    if min(stop, high) - max(first, low) > (_PERIODS + 0.5) * period:
        low, high = _between_gaps(mean, noise, (first, anchor, stop), _SHORT_GAP * period)
        longest = min(longest, max(int(_PERIODS * period), _ALWAYS_ALLOWED)) if rules.by_period else longest
    if rules.memory:
        first, stop = _end_of_lobe(mean, anchor, -1), _end_of_lobe(mean, anchor, 1) + 1
        if stop - first >= _SWING * rules.memory:
            low, high, longest = first, stop, rules.longest
        elif rules.by_period:
            longest = min(longest, _WAVE_AMONG_SWINGS * rules.memory)
    first, stop = _best_interval(worth, low, high, anchor, longest)
    return mean[first:stop], first - margin


@summing_kernel
def _period(halves: Array, first: int, stop: int) -> float:
    """That of the sine whose steps are as large, for its size, as those of what the two halves share."""
    energy = step_energy = 0.0
    for i in range(first, stop):
        energy += halves[0, i] * halves[1, i]
        step_energy += (halves[0, i] - halves[0, i - 1]) * (halves[1, i] - halves[1, i - 1])
    if energy <= 0 or step_energy <= 0:
        return 2.0 * (stop - first)
    return math.pi / math.asin(min(math.sqrt(step_energy / energy) / 2, 1.0))


@summing_kernel
def _end_of_lobe(mean: Array, anchor: int, step: int) -> int:
    """Going from `anchor` by `step`, the last sample before the mean is back at the baseline or swings again."""
    at = lowest = anchor
    height = abs(mean[anchor])
    while 0 <= at + step < len(mean) and mean[at + step] / mean[anchor] > _FOOT:
        at += step
        if abs(mean[at]) < abs(mean[lowest]) or abs(mean[lowest]) > height / 2:
            lowest, height = at, max(height, abs(mean[at]))
        elif abs(mean[at]) > abs(mean[lowest]) + _SECOND_SWING * height:
            return lowest
    return at


@summing_kernel
def _between_gaps(mean: Array, noise: Array, shared: tuple[int, int, int], least_width: float) -> tuple[int, int]:
    """The stretch around the anchor with no gap. `shared` is the start, anchor and stop of what the members share.

    In a gap the mean is quiet, and no more than its own noise. A lull before a weak tail is no gap.
    """
    (first, anchor, stop), low, high = shared, 0, len(mean)
    width, total, before = max(round(least_width), MIN_LENGTH), 0.0, 0.0
    for i in range(first, stop):
        total += mean[i] ** 2
    quiet = _QUIET * total / max(stop - first, 1) * width
    for start in range(first, stop - width + 1):
        energy = from_noise = 0.0
        for i in range(start, start + width):
            energy += mean[i] ** 2
            from_noise += noise[i]
        middle = start + width // 2
        beyond = before if middle < anchor else total - before
        if energy < min(quiet, 2 * from_noise + quiet / 10) and beyond > _TAIL * total:
            low = max(low, middle) if middle < anchor else low
            high = min(high, middle) if middle > anchor else high
        before += mean[start] ** 2
    return low, high


@summing_kernel
def _best_interval(worth: Array, low: int, high: int, anchor: int, longest: int) -> tuple[int, int]:
    """Within (low, high), the interval around `anchor` with the greatest sum. It is empty if none is long enough."""
    best, best_first, best_stop, before = -np.inf, anchor, anchor, 0.0
    for first in range(anchor, max(low, anchor - longest + 1) - 1, -1):
        before += worth[first]
        total = before
        for stop in range(anchor + 1, min(high, first + longest) + 1):
            if total > best and stop - first >= MIN_LENGTH:
                best, best_first, best_stop = total, first, stop
            total += worth[min(stop, len(worth) - 1)]
    return best_first, best_stop
