"""Finds where an event beyond a level narrows between two wide parts, as a day's jams do between the rush hours."""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel

_NECK = 0.6  # the most series at a neck, as a share of those at the widest time on either side
_DEVIATIONS = 2  # by which a neck must also be narrower, so that the flicker of a small event is none


@kernel
def mark_necks(series: Array, start: Array, stop: Array, offsets: Array, breaks: Array) -> int:
    """Mark the cells at which runs cross a neck, and return their number. Each event's runs start at its offset."""
    changes, necks, marked = np.zeros(breaks.shape[1] + 1, np.int64), np.zeros(breaks.shape[1], np.bool_), 0
    for event in range(len(offsets) - 1):
        first, last = breaks.shape[1], 0
        for run in range(offsets[event], offsets[event + 1]):
            changes[start[run]] += 1
            changes[stop[run]] -= 1
            first, last = min(first, start[run]), max(last, stop[run])
        width = widest = narrowest = neck = 0
        for time in range(first, last):
            width += changes[time]
            necks[time] = False
            if _is_neck(narrowest, min(widest, width)):
                necks[neck], widest, narrowest = True, width, width
            if width >= widest:
                widest = narrowest = width
            elif width < narrowest:
                narrowest, neck = width, time
        for run in range(offsets[event], offsets[event + 1]):
            changes[start[run]] = changes[stop[run]] = 0
            for time in range(start[run] + 1, stop[run]):
                breaks[series[run], time] |= necks[time]
                marked += necks[time]
    return marked


@kernel
def _is_neck(width: int, wide: int) -> bool:
    return 0 < width <= min(_NECK * wide, wide - _DEVIATIONS * math.sqrt(wide))
