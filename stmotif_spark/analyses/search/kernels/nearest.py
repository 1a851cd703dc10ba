"""The nearest windows to queries of one length: by distance, then series, then time, none overlapping a nearer one."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stmotif_spark.analyses.search.kernels.descriptors import Descriptor, Stretch
from stmotif_spark.arrays import Array, spans

_STRETCH = 1 << 16  # windows bracketed together, which keeps their arrays in the cache
_DIRECT_SIZE = 2_000_000
_DIGITS = 1 + 1e-12


@dataclass
class Hunt:
    """One query under one descriptor, and the windows that are still in the running."""

    descriptor: Descriptor
    query: Array
    own: int | None  # the position that the query was taken from
    neighbours: int | None
    radius: float | None
    _positions: list[Array] = field(default_factory=list)
    _squares: list[Array] = field(default_factory=list)
    _minima: Array = field(default_factory=lambda: np.zeros(0))

    def look(self, stretch: Stretch, start: int, unusable: Array) -> None:
        length = stretch.length
        rough, slack = self.descriptor.bracket(stretch, self.query)
        rough[unusable] = np.inf
        if self.own is not None:
            rough[max(self.own - start - length + 1, 0) : max(self.own - start + length, 0)] = np.inf
        limit = math.inf if self.radius is None else self.radius**2
        # A later window that only ties with enough earlier ones loses to them.
        if (earlier := self._cap(self._minima)) == 0:
            return
        if earlier == math.inf and self.neighbours:
            limit = min(limit, self._cap(np.minimum.reduceat(rough + slack, np.arange(0, len(rough), length))))
        near = np.flatnonzero(rough <= min(limit, earlier, 1e300) * _DIGITS + slack)
        if len(near) > 4 * length and self.neighbours:
            ceiling = self._cap(np.minimum.reduceat(rough + slack, np.arange(0, len(rough), length)))
            near = near[(rough - slack)[near] <= ceiling * _DIGITS]
        if not len(near):
            return
        windows, wanted = sliding_window_view(stretch.values, length), self.descriptor.describe(self.query[None])
        parts = (self.descriptor.describe(windows[near[a:b]]) for a, b in spans(len(near), _STRETCH // length))
        squares = np.concatenate([np.square(part - wanted).sum(axis=1) for part in parts])
        self._positions.append(start + near[squares <= earlier])
        self._squares.append(squares[squares <= earlier])
        if self.neighbours:
            minima = np.minimum.reduceat(squares, np.flatnonzero(np.diff(near // length, prepend=-1)))
            self._minima = np.sort(np.concatenate([self._minima, minima]))[: 3 * self.neighbours]

    def matches(self) -> tuple[Array, Array]:
        """Positions and distances, in order."""
        positions, squares = (
            np.concatenate([np.zeros(0, np.int64), *self._positions]),
            np.concatenate([[], *self._squares]),
        )
        kept = (squares <= self._cap(self._minima) * _DIGITS) & (
            np.sqrt(squares) <= (math.inf if self.radius is None else self.radius)
        )
        positions, distances = positions[kept], np.sqrt(squares[kept])
        order, length = np.argsort(distances, kind="stable"), len(self.query)
        taken: dict[int, int] = {}  # by segment, which holds at most one
        chosen = []
        for i, position in zip(order.tolist(), positions[order].tolist(), strict=True):
            segment = position // length
            if all(abs(taken.get(s, -length) - position) >= length for s in (segment, segment - 1, segment + 1)):
                taken[segment] = position
                chosen.append(i)
                if len(chosen) == self.neighbours:
                    break
        return positions[chosen], distances[chosen]

    def _cap(self, minima: Array) -> float:
        """No match is farther than this, given the least distance in each of some segments of one window's length.

        A match rules out windows of at most three segments, so 3k segments under the cap hold k matches.
        """
        needed = 3 * (self.neighbours or len(minima) + 1)
        return float(np.partition(minima, needed - 1)[needed - 1]) if len(minima) >= needed else math.inf


def hunt(values: Array, first: int, stop: int, hunts: list[Hunt]) -> None:
    """Show the hunts every window of series `first` to `stop` of the (series, times) values."""
    times, length = values.shape[1], len(hunts[0].query)
    flat = values.reshape(-1)
    for low, high in spans((stop - first) * times - length + 1, max(_STRETCH // length, 16) * length):
        start = first * times + low
        stretch = Stretch(flat[start : first * times + high + length - 1], length, values.size > _DIRECT_SIZE)
        ends = np.arange(start // times + 1, (start + stretch.count + length) // times + 1) * times - start
        unusable = (ends[:, None] - np.arange(1, length)).reshape(-1)  # they would run into the next series
        unusable = unusable[(unusable >= 0) & (unusable < stretch.count)]
        if stretch.broken is not None:
            unusable = np.concatenate([unusable, np.flatnonzero(stretch.broken)])
        for one in hunts:
            one.look(stretch, start, unusable)
