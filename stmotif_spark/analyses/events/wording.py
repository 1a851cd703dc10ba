"""Puts an event's duration and movement into words, in the data's own units."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from stmotif_spark.analyses.events.units import KM_PER_HOUR
from stmotif_spark.data.durations import MONTH, SAMPLES, in_readable_unit
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.labels import Labels
from stmotif_spark.report.sheets import short_number

_KM_PER_DEGREE = 111.195
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def duration(samples: float, config: Row) -> str:
    step = config["time_step"]
    size, unit = in_readable_unit(step, config["time_unit"], samples * step, samples)
    return f"{short_number(size)} {unit.removesuffix('s') if size == 1 and unit in (SAMPLES, 'months') else unit}"


def movement(event: Mapping[str, Any], config: Row, labels: Labels) -> str | None:
    """A speed where time passes and places are known. Otherwise, as in a seismic section, the delay for each series."""
    if config["speed_unit"] and (labels.dated or labels.map_columns):
        return "no clear direction" if pd.isna(event["speed"]) else _speed(event, config)
    slopes = [event["slope"]] if len(labels.shape) == 2 else [event["slope_x"], event["slope_y"]]
    if pd.isna(slopes[0]):
        return None
    delays = (duration(round(slope, 3) / _step(labels, axis) + 0.0, config) for axis, slope in enumerate(slopes, 1))
    return ", ".join(f"{delay} per {name}" for delay, name in zip(delays, labels.names[1:], strict=True))


def _step(labels: Labels, axis: int) -> float:
    """The difference between the numbers of adjacent series, such as 2 where every other inline was kept."""
    try:
        first, last = labels.along(axis, np.array([0, labels.shape[axis] - 1])).astype(float)
    except ValueError:
        return 1
    return 1 if labels.names[axis] == "series" or first == last else float(last - first) / (labels.shape[axis] - 1)


def _speed(event: Mapping[str, Any], config: Row) -> str:
    speed = f"{short_number(event['speed'])} {config['speed_unit']}"
    if config["speed_unit"] == KM_PER_HOUR and config["time_step"] > 0.9 * MONTH:
        speed = f"{short_number(event['speed'] * MONTH / 3600 / _KM_PER_DEGREE)}° a month"
    if pd.isna(event["bearing"]):
        return f"{speed} {'forwards' if event['slope'] > 0 else 'backwards'}"
    return f"{speed} to the {_COMPASS[math.floor(event['bearing'] / 45 + 0.5) % 8]}"
