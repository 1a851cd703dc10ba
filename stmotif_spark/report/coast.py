"""Coastlines for maps, from Natural Earth at 1:110 million (public domain), by way of world-atlas."""

import json
from functools import cache
from importlib import resources

import numpy as np

from stmotif_spark.arrays import Array


def coastlines(longitudes: tuple[float, float], latitudes: tuple[float, float]) -> Array:
    """Shape (points, 2): the coasts within these ranges, with a row of NaN between lines. Longitudes may pass 180."""
    points = np.concatenate([_world() + np.array([turns * 360, 0]) for turns in (-1, 0, 1)])
    low, high = np.array([longitudes, latitudes]).T
    is_inside = ((points >= low) & (points <= high)).all(axis=1)
    is_kept = is_inside | np.roll(is_inside, 1) | np.roll(is_inside, -1)  # so that a line runs on to the edge
    points = np.where(is_kept[:, None], points, np.nan)
    is_gap = np.isnan(points[:, 0])
    return np.asarray(points[~(is_gap & np.roll(is_gap, 1))])


@cache
def _world() -> Array:
    """A TopoJSON arc is a list of steps on a grid of integers."""
    topology = json.loads((resources.files(__package__) / "land-110m.json").read_bytes())
    scale, origin = (topology["transform"][name] for name in ("scale", "translate"))
    lines = []
    for arc in topology["arcs"]:
        points = np.cumsum(arc, axis=0) * scale + origin
        lines += [np.insert(points, np.flatnonzero(np.abs(np.diff(points[:, 0])) > 180) + 1, np.nan, axis=0)]
        lines += [np.full((1, 2), np.nan)]
    return np.concatenate(lines)
