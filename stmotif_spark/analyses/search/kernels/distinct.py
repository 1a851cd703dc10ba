"""Thins a ranked list of matches, so that one event that covers many series is matched once."""

import numpy as np

from stmotif_spark.arrays import Array


def distinct_matches(
    positions: Array, length: int, shape: tuple[int, ...], origin: int | None, most: int | None
) -> Array:
    """The indices of the matches that overlap in time with no earlier one, nor with the query, in a nearby series.

    `shape` is the data's, with time first. Series are nearby if they are within a quarter of each space axis.
    """
    times, *space = shape
    reach = np.array([*(max(size // 4, 1) for size in space), length - 1])
    places = np.stack(np.unravel_index(positions, (*space, times)), axis=1)
    left, kept = np.arange(len(positions)), list[int]()
    taken = None if origin is None else np.array(np.unravel_index(origin, (*space, times)))
    while len(kept) != most:
        if taken is not None:
            left = left[(np.abs(places[left] - taken) > reach).any(axis=1)]
        if not len(left):
            break
        kept.append(left[0])
        taken = places[left[0]]
    return np.array(kept, np.int64)
