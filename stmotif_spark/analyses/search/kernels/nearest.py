"""Selects the windows nearest to queries of one length: by distance, then position, with none overlapping a nearer one.

A *segment* is a run of as many consecutive window starts as the query has values. It holds at most one match.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stmotif_spark.analyses.search.kernels.descriptors import Descriptor, Stretch
from stmotif_spark.arrays import Array, spans
from stmotif_spark.tiles import Tiles

_STRETCH = 1 << 16  # the windows that are estimated together, few enough for their arrays to stay in the cache
_DIRECT_SIZE = 2_000_000  # from this many values on, it pays to load the compiled kernel
_ROUNDING_MARGIN = 1 + 1e-12


@dataclass
class NearestMatches:
    """One query under one descriptor, and the windows seen so far that could still be among its matches."""

    descriptor: Descriptor
    query: Array
    origin: int | None  # the position that the query was taken from, which is no match
    neighbours: int | None
    radius: float | None
    _positions: list[Array] = field(default_factory=list)
    _squares: list[Array] = field(default_factory=list)  # their squared distances
    _segment_minima: Array = field(default_factory=lambda: np.zeros(0))  # the smallest so far, squared

    def update(self, stretch: Stretch, start: int, unusable: Array) -> None:
        """Consider the windows of a stretch that begins at position `start`."""
        length = stretch.length
        estimate, error = self.descriptor.estimate_distances(stretch, self.query)
        estimate[unusable] = np.inf
        if self.origin is not None:
            estimate[max(self.origin - start - length + 1, 0) : max(self.origin - start + length, 0)] = np.inf
        limit = math.inf if self.radius is None else self.radius**2
        # A later window that only ties with enough earlier ones loses to them.
        if (earlier_bound := self._bound(self._segment_minima)) == 0:
            return
        if earlier_bound == math.inf and self.neighbours:
            limit = min(limit, self._bound_within(estimate + error, length))
        near = np.flatnonzero(estimate <= min(limit, earlier_bound, 1e300) * _ROUNDING_MARGIN + error)
        if len(near) > 4 * length and self.neighbours:
            near = near[(estimate - error)[near] <= self._bound_within(estimate + error, length) * _ROUNDING_MARGIN]
        if not len(near):
            return
        windows, query_features = (
            sliding_window_view(stretch.values, length),
            self.descriptor.features(self.query[None]),
        )
        parts = (self.descriptor.features(windows[near[a:b]]) for a, b in spans(len(near), _STRETCH // length))
        squares = np.concatenate([np.square(part - query_features).sum(axis=1) for part in parts])
        self._positions.append(start + near[squares <= earlier_bound])
        self._squares.append(squares[squares <= earlier_bound])
        if self.neighbours:
            minima = np.minimum.reduceat(squares, np.flatnonzero(np.diff(near // length, prepend=-1)))
            self._segment_minima = np.sort(np.concatenate([self._segment_minima, minima]))[: 3 * self.neighbours]

    def matches(self) -> tuple[Array, Array]:
        """The positions and distances of the matches, nearest first."""
        positions = np.concatenate([np.zeros(0, np.int64), *self._positions])
        squares = np.concatenate([[], *self._squares])
        kept = squares <= self._bound(self._segment_minima) * _ROUNDING_MARGIN
        kept &= np.sqrt(squares) <= (math.inf if self.radius is None else self.radius)
        positions, distances = positions[kept], np.sqrt(squares[kept])
        order, length = np.argsort(distances, kind="stable"), len(self.query)
        taken: dict[int, int] = {}  # the position of each segment's match
        chosen = []
        for i, position in zip(order.tolist(), positions[order].tolist(), strict=True):
            segment = position // length
            if all(abs(taken.get(s, -length) - position) >= length for s in (segment, segment - 1, segment + 1)):
                taken[segment] = position
                chosen.append(i)
                if len(chosen) == self.neighbours:
                    break
        return positions[chosen], distances[chosen]

    def _bound_within(self, upper_bounds: Array, length: int) -> float:
        return self._bound(np.minimum.reduceat(upper_bounds, np.arange(0, len(upper_bounds), length)))

    def _bound(self, segment_minima: Array) -> float:
        """No match has a larger squared distance than this, given the smallest in each of some segments.

        A match rules out windows of at most three segments, so 3k segments below the bound hold k matches.
        """
        needed = 3 * (self.neighbours or len(segment_minima) + 1)
        return (
            float(np.partition(segment_minima, needed - 1)[needed - 1]) if len(segment_minima) >= needed else math.inf
        )


def scan(values: Tiles, first: int, stop: int, searches: list[NearestMatches]) -> None:
    """Update each query's nearest matches with every window of series `first` to `stop`."""
    times, length = values.times, len(searches[0].query)
    use_direct = values.series * times > _DIRECT_SIZE
    for low, high in spans((stop - first) * times - length + 1, max(_STRETCH // length, 16) * length):
        start = first * times + low
        stretch = Stretch(values.read_positions(start, first * times + high + length - 1), length, use_direct)
        series_ends = np.arange(start // times + 1, (start + stretch.count + length) // times + 1) * times - start
        unusable = (series_ends[:, None] - np.arange(1, length)).reshape(-1)  # these would run into the next series
        unusable = unusable[(unusable >= 0) & (unusable < stretch.count)]
        if stretch.has_missing is not None:
            unusable = np.concatenate([unusable, np.flatnonzero(stretch.has_missing)])
        for search in searches:
            search.update(stretch, start, unusable)
