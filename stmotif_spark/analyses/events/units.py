"""The size of a step in time and in space, in the data's own units."""

from typing import NamedTuple

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.stations import map_coordinates

SECONDS, SAMPLES, KM_PER_HOUR = "s", "samples", "km/h"


class Places(NamedTuple):
    """Where the series are, for speeds."""

    points: Array  # (series, 2): longitude and latitude, x and y, or the distance along a line and 0
    is_geographic: bool
    has_bearings: bool
    speed_unit: str
    speed_factor: float  # from distance for each sample to that unit


def time_step(time: Axis) -> tuple[float, str]:
    """The usual step and its unit, which for dates is `SECONDS`."""
    if len(time) < 2 or isinstance(time.values, range) or not (time.dated or time.array.dtype.kind in "iuf"):
        return 1.0, SAMPLES
    steps = np.diff(time.array[:10_000])
    if time.dated:
        steps = steps.astype("m8[ns]" if steps.dtype.kind == "m" and steps.max() < np.timedelta64(1, "s") else "m8[us]")
        steps = steps / np.timedelta64(1, "s")
    # The mean of the steps near the median allows for months of different lengths, and leaves out weekends.
    usual = steps[np.abs(steps / np.quantile(steps, 0.5, method="lower") - 1) < 0.15].mean(dtype=np.float64)
    step = float(f"{usual:.6g}")
    return step, SECONDS if time.dated else time.unit or (SAMPLES if step == 1 else f"units of {time.name}")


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
    if len(data.space) == 1 and data.links is None and axis.unit and axis.array.dtype.kind in "iuf":
        points = np.stack([axis.array, np.zeros(len(axis))], axis=1).astype(np.float64)
        return Places(points, False, False, f"{axis.unit}/{per_time}", 1 / step)
    return None
