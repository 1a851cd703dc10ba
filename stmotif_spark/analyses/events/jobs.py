"""The two jobs of `analysis: events`. A task holds a whole field, since an event may run through all of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from stmotif_spark.analyses.events.kernels.found import Found
from stmotif_spark.analyses.events.kernels.kinds import number_kinds
from stmotif_spark.analyses.events.kernels.movement import slopes, velocities
from stmotif_spark.analyses.events.methods import Method, Space
from stmotif_spark.analyses.events.units import Places
from stmotif_spark.arrays import Array, frozen
from stmotif_spark.engine.jobs import Config, Job, Message, MessageKey, Task
from stmotif_spark.kernels.significance import p_values

_WORK_PER_VALUE = {"shape": 4.0, "level": 0.2}  # in the units of `Job.size`
_WORK_PER_SURROGATE_VALUE = 0.5
_BYTES_PER_VALUE = 60.0


@dataclass(frozen=True)
class Field:
    """One of the plan's arrays, and what is known of its series."""

    name: str
    size: int
    shape: tuple[int, ...]  # that the series are laid out in
    periods: tuple[float, float] | None  # of the space axes, 0 unless they wrap. None for stations and networks
    places: Places | None  # without its points, which are among the plan's arrays


@dataclass(frozen=True)
class EventsJob(Job):
    """Finds and writes one configuration's events."""

    configs: Sequence[Config]
    field: Field
    method: Method
    noise_strengths: Array | None = None  # each surrogate's greatest, with the method's margin

    @property
    def size(self) -> int:
        return int(self.field.size * _WORK_PER_VALUE[self.configs[0]["method"]])

    def memory(self, task_size: int) -> float:
        return _BYTES_PER_VALUE * self.field.size

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        (config,), values = self.configs, task.tiles(self.field.name).whole()
        found, sides = self.method.find(values, _space(self.field, task), task.threads)
        if not len(found.peak):
            return ()
        sizes, lengths, ranks = (
            np.diff(found.member_offsets),
            np.diff(found.shape_offsets),
            np.arange(len(found.peak)) + 1,
        )
        kinds, share = number_kinds(found, len(values), sides), found.energy / _energy(values, self.method.centre)
        task.write(
            "events",
            config,
            rank=ranks,
            kind=kinds,
            members=sizes,
            length=lengths,
            time_min=np.minimum.reduceat(found.time, found.member_offsets[:-1]),
            time_max=np.maximum.reduceat(found.time + found.length - 1, found.member_offsets[:-1]),
            peak=found.peak,
            side=np.sign(found.peak) if sides is None else sides,
            strength=found.strength,
            share=share,
            p_value=None if self.noise_strengths is None else p_values(found.strength, self.noise_strengths),
            **{name: _with_nulls(column) for name, column in self._movement(found, task).items()},
        )
        members = {name: getattr(found, name) for name in ("series", "time", "length", "peak_time", "gain")}
        task.write("members", config, rank=np.repeat(ranks, sizes), **members, similarity=_with_nulls(found.similarity))
        steps = np.arange(len(found.shapes)) - np.repeat(found.shape_offsets[:-1], lengths)
        task.write("shapes", config, rank=np.repeat(ranks, lengths), step=steps, value=found.shapes)
        task.add_totals(config, {"events": len(ranks), "kinds": int(kinds.max()), "explained": float(share.sum())})
        return ()

    def _movement(self, found: Found, task: Task) -> dict[str, Array]:
        field, columns = self.field, dict[str, Array]()
        if field.periods is not None:
            indices = np.indices((*field.shape, 1)[:2], np.float64).reshape(2, -1).T
            names = ["slope"] if len(field.shape) == 1 else ["slope_x", "slope_y"]
            columns |= zip(names, slopes(found, frozen(indices.copy()), field.periods).T, strict=False)
        if field.places:
            speed, bearing = velocities(found, task.tiles("places").whole(), field.places.is_geographic)
            columns["speed"] = speed * field.places.speed_factor
            columns |= {"bearing": bearing} if field.places.has_bearings else {}
        return columns


@dataclass(frozen=True)
class SurrogateJob(Job):
    """Runs the searches of one field on each of its surrogates. The searches of the data itself follow it."""

    searches: Sequence[EventsJob]
    configs: Sequence[Config]

    @property
    def size(self) -> int:
        making = _WORK_PER_SURROGATE_VALUE * self.searches[0].field.size
        return int(making + sum(search.size for search in self.searches)) * self.max_parts

    @property
    def total_size(self) -> int:
        return self.size + sum(search.size for search in self.searches)

    @property
    def max_parts(self) -> int:
        return int(self.configs[0]["surrogates"])

    def memory(self, task_size: int) -> float:
        return 1.5 * self.searches[0].memory(task_size)

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.kernels.surrogates import surrogate_fields

        field = self.searches[0].field
        space, numbers = _space(field, task), range(*task.part_range(self.max_parts, key))
        for values in surrogate_fields(task.tiles, field.name, [(self.configs[0]["seed"], n) for n in numbers]):
            task.report([search.method.greatest_strength(values, space) for search in self.searches])
        return ()

    def next_jobs(self, reports: list[list[float]]) -> Sequence[Job]:
        strengths = zip(self.searches, np.array(reports).T, strict=True)
        return [replace(search, noise_strengths=noise * search.method.margin) for search, noise in strengths]


def _space(field: Field, task: Task) -> Space:
    offsets, targets = (task.tiles(name).whole()[0] for name in ("neighbour offsets", "neighbours"))
    return Space(field.shape, task.tiles("edges").whole(), (offsets, targets))


def _energy(values: Array, centre: float) -> float:
    departures = np.nan_to_num(values - values.dtype.type(centre), copy=False)
    return float(np.einsum("ij,ij->", departures, departures, dtype=np.float64))


def _with_nulls(values: Array) -> pa.Array:
    """NaN becomes null. The buffers are wrapped directly, because `pyarrow.array` would import pandas."""
    is_valid = np.packbits(~np.isnan(values), bitorder="little")
    return pa.Array.from_buffers(pa.float64(), len(values), [pa.py_buffer(is_valid), pa.py_buffer(values.copy())])
