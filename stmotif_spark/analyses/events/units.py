"""Where the series are, and the unit of a speed between them."""

from typing import NamedTuple

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import normalize_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.durations import SAMPLES, time_step
from stmotif_spark.data.stations import map_coordinates

KM_PER_HOUR = "km/h"


class Places(NamedTuple):
    """Where the series are, for speeds."""

    points: Array  # (series, 2): longitude and latitude, x and y, or the distance along a line and 0
    is_geographic: bool
    has_bearings: bool
    speed_unit: str
    speed_factor: float  # from distance for each sample to that unit


def places_of(data: Dataset) -> Places | None:
    """None if the data has no coordinates."""
    step, unit = time_step(data.time)
    per_time = "sample" if unit == SAMPLES else unit
    if found := map_coordinates(data):
        is_geographic, points = found
        if is_geographic and data.time.dated:
            return Places(points, True, True, KM_PER_HOUR, 3600 / step)
        distance = "km" if is_geographic else (len(data.space) == 2 and data.space[0].unit) or "map units"
        return Places(points, is_geographic, True, f"{distance}/{per_time}", 1 / step)
    axis = data.space[0]
    is_distance = axis.unit or (normalize_name(axis.name) == "distance" and not isinstance(axis.values, range))
    if len(data.space) == 1 and data.links is None and is_distance and axis.array.dtype.kind in "iuf":
        points = np.stack([axis.array, np.zeros(len(axis))], axis=1).astype(np.float64)
        return Places(points, False, False, f"{axis.unit or 'distance units'}/{per_time}", 1 / step)
    return None
