"""Declares `analysis: events`, checks its configurations, and plans their jobs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stmotif_spark.analyses.events import keys, tables
from stmotif_spark.arrays import Array, frozen
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.durations import time_step
from stmotif_spark.data.keys import FIELD_KEYS
from stmotif_spark.data.load import FIELD
from stmotif_spark.data.neighbours import circles_the_globe
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.analysis import Analysis, Facts, KeyValues
from stmotif_spark.engine.jobs import Config, Job, Plan, group_configs
from stmotif_spark.errors import UserError

if TYPE_CHECKING:
    from stmotif_spark.analyses.events.view import EventResults
    from stmotif_spark.store.reader import Store

MAX_VALUES = 250_000_000  # one task holds the whole field


class Events(Analysis[Dataset, "EventResults"]):
    name, id_prefix = "events", "e"
    input_type = FIELD
    keys, options = keys.GRID_KEYS, keys.OPTIONS
    derived, totals, tables = tables.DERIVED, tables.TOTALS, tables.TABLES
    headline = "explained"

    def validate_config(self, values: KeyValues, options: Mapping[str, Any]) -> KeyValues:
        has_level = values["above"] is not None or values["below"] is not None
        if (values["method"] or ("level" if has_level else "shape")) == "shape":
            values = values | {"method": "shape", "above": None, "below": None, "split": None}
        else:
            values = (
                values | {"method": "level", "longest": None, "lag": None} | ({} if has_level else keys.DEFAULT_LEVELS)
            )
        surrogates = options["surrogates"] or None
        return values | {"surrogates": surrogates, "seed": options["seed"] if surrogates else None}

    def resolve_against_data(
        self, configs: list[KeyValues], options: Mapping[str, Any], data: Dataset, base: Path, facts: Facts
    ) -> list[KeyValues]:
        from stmotif_spark.analyses.events.units import places_of

        if math.prod(data.shape) > MAX_VALUES:
            raise UserError(
                f"{data!r} is more than the {MAX_VALUES:,} values that `events` can take. Take a part with `select`."
            )
        for preparation in dict.fromkeys(map(Preparation.of, configs)):
            preparation.check(data, data.name)
        (step, unit), places = time_step(data.time), places_of(data)
        units = {"time_step": step, "time_unit": unit, "speed_unit": places and places.speed_unit}
        return [values | units for values in configs]

    def precedence(self, values: Mapping[str, Any]) -> int:
        return int(values["method"] == "shape")

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Facts) -> Plan:
        from stmotif_spark.analyses.events.jobs import EventsJob, Field, SurrogateJob
        from stmotif_spark.analyses.events.methods import METHODS
        from stmotif_spark.analyses.events.units import places_of

        edges, (offsets, targets), places = frozen(data.neighbours.edges), data.neighbours.adjacency, places_of(data)
        arrays = {"edges": edges, "neighbour offsets": offsets[None], "neighbours": targets[None]}
        if places:
            arrays["places"], places = places.points, places._replace(points=np.zeros((0, 2)))
        jobs: list[Job] = []
        for same in group_configs(configs, "method", "surrogates", "seed", *(key.name for key in FIELD_KEYS)):
            preparation, method = Preparation.of(same[0].values), METHODS[same[0]["method"]]
            name = f"{same[0]['method']} of {preparation!r}"
            arrays[name] = values = frozen(method.field(preparation.whole(data), edges))
            field = Field(name, values.size, data.shape[1:], _periods(data), places)
            searches = [EventsJob([config], field, method(config.values, values, edges)) for config in same]
            if same[0]["surrogates"]:
                from stmotif_spark.kernels.surrogates import null_model

                arrays |= null_model(values, data.shape[1:]).arrays(name)
            jobs += [SurrogateJob(searches, same)] if same[0]["surrogates"] else searches
        rows = {"members": math.prod(data.shape) / 20 * len(configs)}
        return Plan(jobs, arrays, lambda: rows, _notes(configs, data))

    def warm_up(self, configs: Sequence[Config]) -> tuple[Mapping[str, Any], Array]:
        data = np.sin(np.arange(64) / 2)[:, None] + np.random.default_rng(0).normal(0, 0.2, (64, 8))
        return {"method": sorted({config["method"] for config in configs}), "surrogates": 0}, data

    def results(self, store: Store) -> EventResults:
        from stmotif_spark.analyses.events.view import EventResults, EventsView

        return EventResults(EventsView(self, store))

    def commands(self) -> Sequence[Callable[..., None]]:
        from stmotif_spark.analyses.events.command import find_command

        return [find_command(self)]


def _periods(data: Dataset) -> tuple[float, float] | None:
    if data.links is not None:
        return None
    first, second, *_ = *(float(len(axis) * circles_the_globe(axis)) for axis in data.space), 0.0
    return first, second


def _notes(configs: Sequence[Config], data: Dataset) -> list[str]:
    if data.series_count < 3 and any(config["method"] == "shape" for config in configs):
        return ["A shape needs three neighbouring series. With fewer, use `method: level`, or look for motif sets."]
    return []
