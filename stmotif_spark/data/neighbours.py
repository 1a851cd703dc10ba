"""Which series are neighbours: along a line, in a grid, among stations, or in the user's network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.data.axis import LONGITUDE_NAMES, Axis, normalize_name

_NEAREST = 8  # the stations that are considered as a station's neighbours
_MAX_STRETCH = 3  # a link is at most this many times as long as the usual link of one of its ends


@dataclass(frozen=True, eq=False)
class Neighbours:
    """An undirected graph over the series' numbers."""

    count: int  # of series
    edges: Array  # (links, 2): each link once, lower number first, sorted

    @classmethod
    def linking(cls, count: int, one: Array, other: Array) -> Self:
        """From the two ends of each link. Repeats, and links of a series to itself, are dropped."""
        low, high = np.minimum(one, other).astype(np.int64), np.maximum(one, other).astype(np.int64)
        return cls(count, np.stack(np.divmod(np.unique((low * count + high)[low < high]), count), axis=1))

    def of(self, series: int) -> Array:
        """The numbers of one series' neighbours."""
        offsets, targets = self.adjacency
        return targets[offsets[series] : offsets[series + 1]]

    @cached_property
    def adjacency(self) -> tuple[Array, Array]:
        """Each series' offset in the second array, which holds the neighbours of all series in turn."""
        sources, targets = np.concatenate([self.edges, self.edges[:, ::-1]]).T
        return offsets_of(np.bincount(sources, minlength=self.count)), targets[np.lexsort((targets, sources))]

    def among(self, series: Array) -> Self:
        """The graph of only these series, which are numbered in this order."""
        numbers = np.full(self.count, -1)
        numbers[series] = np.arange(len(series))
        ends = numbers[self.edges]
        return self.linking(len(series), *ends[(ends >= 0).all(axis=1)].T)


def grid_neighbours(axes: Sequence[Axis]) -> Neighbours:
    """Each series is linked to the next along each axis. Longitudes that circle the globe also link their two ends."""
    numbers = np.arange(np.prod([len(axis) for axis in axes])).reshape([len(axis) for axis in axes])
    links = []
    for dim, axis in enumerate(axes):
        linked = range(len(axis) if circles_the_globe(axis) else len(axis) - 1)
        links.append([part.take(linked, dim).ravel() for part in (numbers, np.roll(numbers, -1, dim))])
    return Neighbours.linking(numbers.size, *np.concatenate(links, axis=1))


def circles_the_globe(axis: Axis) -> bool:
    """Whether it is a longitude whose last value is no more than one step from its first, going on round the globe."""
    if normalize_name(axis.name) not in LONGITUDE_NAMES or isinstance(axis.values, range) or len(axis) < 3:
        return False
    if axis.array.dtype.kind not in "iuf":
        return False
    steps = np.abs((np.diff(axis.array.astype(np.float64)) + 180) % 360 - 180)
    return bool(360 - steps.sum() < 1.5 * np.median(steps))


def station_neighbours(points: Array) -> Neighbours:
    """Links between nearby points of shape (dimensions, n).

    Two stations are linked if one is among the other's nearest, and no third lies in the circle whose diameter joins
    them (the Gabriel graph). A link that is long for both its ends, such as one across a sea, is dropped.
    """
    from scipy.spatial import KDTree

    count = points.shape[1]
    if count < 2:
        return Neighbours(count, np.zeros((0, 2), np.int64))
    tree = KDTree(points.T)
    distances, nearest = tree.query(points.T, min(_NEAREST + 1, count))
    one, other, lengths = np.repeat(np.arange(count), nearest.shape[1]), nearest.ravel(), distances.ravel()
    clearance = tree.query((points[:, one] + points[:, other]).T / 2)[0]
    usual = distances[:, min(3, count - 1)]
    is_link = (clearance >= lengths / 2 * (1 - 1e-9)) & (lengths <= _MAX_STRETCH * np.maximum(usual[one], usual[other]))
    return Neighbours.linking(count, one[is_link], other[is_link])
