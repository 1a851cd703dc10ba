"""Merges the cells of a latitude and longitude grid into polygons, which are cut at the date line."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from stmotif_spark.arrays import Array

DECIMALS = 6  # of a degree, which is about 10 cm
_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # east, north, west and south: each is a left turn from the one before


@dataclass(frozen=True)
class MapGrid:
    """The data's cells, laid out from west to east between -180 and 180, and from south to north."""

    longitudes: Array  # the edges of the map's columns
    latitudes: Array  # the edges of its rows
    columns: Array  # for each of its columns, the index on the data's longitude axis, or -1 outside the data
    rows: Array  # the same for its rows

    @classmethod
    def of(cls, longitudes: Array, latitudes: Array) -> Self:
        """From the centres of the cells, in any order. A cell reaches halfway to its neighbours."""
        centres = np.unwrap(longitudes.astype(np.float64), period=360)
        columns, rows = np.argsort(centres), np.argsort(latitudes)
        edges = _edges(centres[columns])
        # Rounded coordinates must not leave a sliver at the date line, or where a global grid closes.
        tolerance = 0.01 * np.diff(edges).min()
        is_global = edges[-1] - edges[0] > 360 - tolerance
        cuts = wrapped(edges[edges < edges[0] + 360 - tolerance] if is_global else edges)
        cuts = np.unique(np.append(cuts[np.abs(cuts) < 180 - tolerance], [-180, 180]).round(DECIMALS))
        middles = ((cuts[:-1] + cuts[1:]) / 2 - edges[0]) % 360 + edges[0]
        cells = np.append(columns, -1)[np.searchsorted(edges, middles, "right") - 1]
        return cls(cuts, _edges(latitudes[rows].astype(np.float64)).clip(-90, 90).round(DECIMALS), cells, rows)

    def polygons(self, inside: Array) -> list[list[list[list[float]]]]:
        """The coordinates of a MultiPolygon that covers a (latitude, longitude) mask of the data's cells."""
        parts, _ = ndimage.label(inside[np.ix_(self.rows, self.columns)] & (self.columns >= 0))
        polygons = []
        for number, (rows, columns) in enumerate(ndimage.find_objects(parts), 1):
            longitudes, latitudes = self.longitudes[columns.start :], self.latitudes[rows.start :]
            rings = _rings(parts[rows, columns] == number)
            polygons.append([np.stack([longitudes[x], latitudes[y]], axis=1).tolist() for x, y in rings])
        return polygons


def wrapped(longitudes: Array) -> Array:
    """The same meridians, from -180 to 180."""
    return np.where(np.abs(longitudes) <= 180, longitudes, (longitudes + 180) % 360 - 180)


def _edges(centres: Array) -> Array:
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return np.asarray((padded[:-1] + padded[1:]) / 2)


def _rings(part: Array) -> Iterator[Array]:
    """The outlines of connected cells, each as the (2, corners) column and row numbers of a closed ring.

    The cells lie on the left of each ring. So the outer one, which is first, runs anticlockwise, and holes clockwise.
    """
    padded = np.pad(part, 1)
    # For each direction of travel: the cells on the right, and the corner of a cell at which its side starts.
    beside = (padded[:-2, 1:-1], padded[1:-1, 2:], padded[2:, 1:-1], padded[1:-1, :-2])
    corners = ((0, 0), (1, 0), (1, 1), (0, 1))
    sides = {
        (x + dx, y + dy, direction)
        for direction, (other, (dx, dy)) in enumerate(zip(beside, corners, strict=True))
        for y, x in np.argwhere(part & ~other).tolist()
    }
    visited = set()
    for side in sorted(sides):
        ring = []
        while side not in visited:
            visited.add(side)
            x, y, direction = side
            ring.append((x, y))
            x, y = x + _STEPS[direction][0], y + _STEPS[direction][1]
            # Where two cells touch only at a corner, turning right keeps a ring from touching itself.
            side = next(ahead for turn in (3, 0, 1) if (ahead := (x, y, (direction + turn) % 4)) in sides)
        if ring:
            yield np.array([*ring, ring[0]]).T
