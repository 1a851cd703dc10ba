"""Chooses what the user of `stmotif find` or `stm.events` leaves open: the methods, and the preparation for each."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from stmotif_spark.analyses.events.keys import GRID_KEYS
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.diagnosis import Choice, choose_preparation, sample
from stmotif_spark.data.durations import time_step
from stmotif_spark.data.fields import Fields
from stmotif_spark.data.prepare import Preparation

_MIN_STEP_FOR_LEVELS = 60  # seconds. Data that is sampled faster records waves
_DAY = 86_400

log = logging.getLogger(__name__)


def choose_grid(data: Dataset | Fields, given: Mapping[str, Any], both_methods: bool) -> list[dict[str, Any]]:
    """A grid for each variable and method, with the keys that are `given`.

    With `both_methods`, shapes are always sought, and levels too where they are given or suit the data.
    """
    if isinstance(data, Fields):
        names = [data.variable_named(name) for name in _listed(given.get("variable", list(data)))]
        return [grid for name in names for grid in choose_grid(data[name], {**given, "variable": name}, both_methods)]
    has_level = "above" in given or "below" in given
    if "method" in given:
        methods = [_parse("method", method) for method in _listed(given["method"])]
    elif has_level:
        methods = ["level", *["shape"] * both_methods]
    else:
        suits_levels = data.time.dated and time_step(data.time)[0] >= _MIN_STEP_FOR_LEVELS
        methods = ["shape", *["level"] * (both_methods and suits_levels)]
    # A level in the data's units can be prepared only by `anomaly`, which is never chosen without dates.
    is_plain = methods == ["level"] and has_level and not data.time.dated and not _are_percentiles(given)
    choices = [] if is_plain else choose_preparation(data)
    has_daily_cycle = (
        any(c.key == "anomaly" and c.value not in ("month", "year") for c in choices) and time_step(data.time)[0] < _DAY
    )
    # `equalize` was chosen for the cycle that was chosen, and not for the user's.
    choices = [c for c in choices if c.key not in given and not (c.key == "equalize" and "anomaly" in given)]
    grids = []
    for method in methods:
        chosen = _for_levels(choices, data, given) if method == "level" else choices
        if method == "level" and has_daily_cycle and "split" not in given:
            chosen = [
                *chosen,
                Choice("split", True, "without it, a place that stays beyond the level joins a whole day's events"),
            ]
        for key, value, reason in chosen:
            log.warning("%s", f"For {method}s, `{key}: {str(value).lower()}` is chosen: {reason}.")
        unused = ("above", "below", "split") if method == "shape" else ("longest", "lag")
        keys = {name: value for name, value in given.items() if name not in (*unused, "method")}
        grids.append({"method": method, **{key: value for key, value, _ in chosen}, **keys})
    return grids


def _for_levels(choices: list[Choice], data: Dataset, given: Mapping[str, Any]) -> list[Choice]:
    """A level such as 35 mph is meant for the values as they are. One that is far from them is meant for anomalies."""
    if not choices or not given.keys() & {"above", "below"} or _are_percentiles(given):
        return choices
    levels = _levels(given)
    values = sample(data, Preparation())
    low, median, high = np.nanquantile(values, [0, 0.5, 1]) if not np.isnan(values).all() else np.zeros(3)
    # An anomaly is small beside the data's range, and near 0 where the values themselves are not.
    numbers = [float(level) for _, level in levels if not level.endswith("%")]
    marks_most = any((float(level) < median) == (name == "above") for name, level in levels if not level.endswith("%"))
    is_anomaly = all(abs(n) < min(high - low, abs(n - median) / 2) for n in numbers) and (
        marks_most or max(numbers, default=low) < low
    )
    reason = "the level is far from the values themselves, so it is taken to be one of their anomalies"
    return [choice._replace(reason=reason) for choice in choices if choice.key == "anomaly" and is_anomaly]


def _levels(given: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each level's side and its value. A range of levels counts as its two ends."""
    return [
        (name, _parse(name, level))
        for name in ("above", "below")
        for value in _listed(given.get(name, []))
        for level in ((value.get("from"), value.get("to")) if isinstance(value, Mapping) else (value,))
    ]


def _are_percentiles(given: Mapping[str, Any]) -> bool:
    return all(level.endswith("%") for _, level in _levels(given))


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _parse(name: str, value: object) -> str:
    return str(next(key for key in GRID_KEYS if key.name == name).parse(value))
