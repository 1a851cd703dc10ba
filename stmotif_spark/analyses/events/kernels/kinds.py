"""Links recurrences: events with alike shapes in much the same place are of one kind."""

import math

import numpy as np

from stmotif_spark.analyses.events.kernels.found import Found
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel

_MIN_OVERLAP = 0.5  # the shared series, over the geometric mean of the two numbers of series
_MIN_SIMILARITY = 0.8  # the cosine of two shapes at their best alignment
_MAX_DURATION_RATIO = 3  # of two events beyond a level
_PROBES, _MAX_KINDS_AT_A_SERIES = 4, 32  # limits that keep the search linear


def number_kinds(found: Found, series_count: int, side: Array | None) -> Array:
    """Each event's kind, from 1. It joins the kind whose first event it is most like, or starts a new one.

    Events beyond a level have a `side`. They are alike if that is the same and their durations are comparable.
    """
    is_first = np.diff(found.series, prepend=-1) != 0
    is_first[found.member_offsets[:-1]] = True
    offsets = np.append(0, np.cumsum(is_first))[found.member_offsets]
    kinds, firsts = np.zeros(len(found.peak), np.int32), np.empty((series_count, _MAX_KINDS_AT_A_SERIES), np.int32)
    sides = np.zeros(len(kinds)) if side is None else side.astype(np.float64)
    shapes = found.shape_offsets, found.shapes.astype(np.float64)
    _assign(offsets, found.series[is_first].astype(np.int32), shapes, sides, firsts, kinds)
    return kinds


@kernel
def _assign(
    offsets: Array, series: Array, shapes: tuple[Array, Array], sides: Array, firsts: Array, kinds: Array
) -> None:
    """`firsts` lists, for each series, the first events of the kinds that lie there."""
    listed, holder, compared = np.zeros(len(firsts), np.int32), np.full(len(firsts), -1), np.full(len(kinds), -1)
    count = 0
    for event in range(len(kinds)):
        own, best = series[offsets[event] : offsets[event + 1]], 0.0
        for number in own:
            holder[number] = event
        probes = min(_PROBES, len(own))
        for probe in range(probes):
            at = own[(2 * probe + 1) * len(own) // (2 * probes)]
            for other in firsts[at, : listed[at]]:
                size = offsets[other + 1] - offsets[other]
                if compared[other] == event or min(size, len(own)) < _MIN_OVERLAP**2 * max(size, len(own)):
                    continue
                compared[other], shared = event, 0
                for member in range(offsets[other], offsets[other + 1]):
                    shared += holder[series[member]] == event
                overlap = shared / math.sqrt(size * len(own))
                if overlap >= _MIN_OVERLAP and overlap > best and _are_alike(shapes, sides, event, other):
                    kinds[event], best = kinds[other], overlap
        if not kinds[event]:
            kinds[event] = count = count + 1
            for number in own:
                if listed[number] < _MAX_KINDS_AT_A_SERIES:
                    firsts[number, listed[number]] = event
                    listed[number] += 1


@kernel
def _are_alike(shapes: tuple[Array, Array], sides: Array, event: int, other: int) -> bool:
    offsets, values = shapes
    one, two = values[offsets[event] : offsets[event + 1]], values[offsets[other] : offsets[other + 1]]
    if sides[event]:
        return sides[event] == sides[other] and max(len(one), len(two)) <= _MAX_DURATION_RATIO * min(len(one), len(two))
    best = energy_one = energy_two = 0.0
    for value in one:
        energy_one += value * value
    for value in two:
        energy_two += value * value
    for shift in range(1 - len(two), len(one)):
        product = 0.0
        for i in range(max(shift, 0), min(len(one), len(two) + shift)):
            product += one[i] * two[i - shift]
        best = max(best, product)
    return best >= _MIN_SIMILARITY * math.sqrt(energy_one * energy_two)
