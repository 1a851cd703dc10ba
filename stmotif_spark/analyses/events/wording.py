"""Puts an event's duration and movement into words, in the data's own units."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from stmotif_spark.analyses.events.units import KM_PER_HOUR, SAMPLES, SECONDS
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.labels import Labels

_MONTH = 2_629_800  # seconds
_TIME_UNITS = {
    "years": 12 * _MONTH,
    "months": _MONTH,
    "days": 86_400,
    "h": 3600,
    "min": 60,
    "s": 1,
    "ms": 1e-3,
    "µs": 1e-6,
}
_KM_PER_DEGREE = 111.195
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def number(value: float) -> str:
    """With three significant digits, and no exponent unless it is tiny."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(samples: float, config: Row) -> str:
    size, unit = samples * config["time_step"], config["time_unit"]
    if unit == SECONDS:
        fitting = (name for name, seconds in _TIME_UNITS.items() if abs(size) >= (2 if seconds > 1 else 1) * seconds)
        unit = "months" if abs(config["time_step"] / _MONTH - 1) < 0.02 else next(fitting, "s")
        size = samples if unit == "months" and config["time_step"] < 1.02 * _MONTH else size / _TIME_UNITS[unit]
    return f"{number(size)} {unit.removesuffix('s') if size == 1 and unit in (SAMPLES, 'months') else unit}"


def movement(event: Mapping[str, Any], config: Row, labels: Labels) -> str | None:
    """A speed where time passes and places are known. Otherwise, as in a seismic section, the delay for each series."""
    if config["speed_unit"] and (labels.dated or labels.map_columns):
        return "no one direction" if pd.isna(event["speed"]) else _speed(event, config)
    slopes = [event["slope"]] if len(labels.shape) == 2 else [event["slope_x"], event["slope_y"]]
    if pd.isna(slopes[0]):
        return None
    delays = (duration(round(slope, 3) + 0.0, config) for slope in slopes)
    return ", ".join(f"{delay} per {name}" for delay, name in zip(delays, labels.names[1:], strict=True))


def _speed(event: Mapping[str, Any], config: Row) -> str:
    speed = f"{number(event['speed'])} {config['speed_unit']}"
    if config["speed_unit"] == KM_PER_HOUR and config["time_step"] > 0.9 * _MONTH:
        speed = f"{number(event['speed'] * _MONTH / 3600 / _KM_PER_DEGREE)}° a month"
    if pd.isna(event["bearing"]):
        return f"{speed} {'forwards' if event['slope'] > 0 else 'backwards'}"
    return f"{speed} to the {_COMPASS[math.floor(event['bearing'] / 45 + 0.5) % 8]}"
