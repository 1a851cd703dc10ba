"""Prepares values for an analysis, a few series at a time: differences, trends, cycles, averaging and z-scores."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Protocol, Self

import numpy as np

from stmotif_spark.arrays import CHUNK, DERIVED_BYTES, Array, allocate, frozen, present_mean, spans
from stmotif_spark.data.calendar import Calendar
from stmotif_spark.data.cycles import Cycle, even_out_variance, remove_cycle, remove_trend
from stmotif_spark.errors import UserError


class Values(Protocol):
    """A field whose series can be read on demand: a dataset, or the copy in an output folder."""

    @property
    def shape(self) -> tuple[int, ...]:
        """(times, series) or (times, x, y)."""

    @property
    def calendar(self) -> Calendar | None:
        """None if the times are not dates."""

    def rows(self, start: int, stop: int) -> Array:
        """(series, times) floats, NaN where missing."""


@dataclass(frozen=True)
class Preparation:
    """Its fields are grid keys (`data/keys.py`), in the order in which they apply. The defaults change nothing."""

    difference: str = "none"
    detrend: bool = False
    anomaly: str = "none"
    equalize: bool = False
    paa: int = 1
    normalize: str = "global"

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """From a configuration's values. An analysis need not have all the keys."""
        return cls(**{field.name: config[field.name] for field in fields(cls) if config.get(field.name) is not None})

    @property
    def keys(self) -> dict[str, Any]:
        """Those that change something."""
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}

    @property
    def keeps_units(self) -> bool:
        return self.normalize == "global"

    def check(self, data: Values, name: str) -> None:
        """Raise `UserError` if it cannot apply to this data, which is called `name`."""
        for cycle in self._cycles(data, name):
            if not cycle.is_smooth and len(cycle.distinct) == data.shape[0]:
                raise UserError(
                    f"`anomaly: {self.anomaly}` would make every value 0, as its cycle does not repeat in "
                    f"{data.shape[0]:,} times. Leave it out, or give a shorter cycle."
                )
        if self.equalize and self.anomaly == "none":
            raise UserError("`equalize` evens out the variance over the cycle that `anomaly` names. Set that too.")

    def shape(self, data: Values) -> tuple[int, ...]:
        return (data.shape[0] // self.paa, *data.shape[1:])

    def chunks(self, data: Values) -> Iterator[Array]:
        """All series in order, as (series, times) arrays."""
        for start, stop in spans(math.prod(data.shape[1:]), CHUNK // data.shape[0]):
            yield self.rows(data, start, stop)

    def whole(self, data: Values) -> Array:
        """All series as one (series, times) array, for a plan to share with its tasks."""
        first = self.rows(data, 0, 1)
        if len(first) == math.prod(data.shape[1:]):
            return frozen(np.ascontiguousarray(first))
        whole, done = allocate((math.prod(data.shape[1:]), first.shape[1]), first.dtype, DERIVED_BYTES), 0
        for rows in self.chunks(data):
            whole[done : done + len(rows)] = rows
            done += len(rows)
        return frozen(whole)

    def rows(self, data: Values, start: int, stop: int) -> Array:
        """These series, prepared, as a (series, times) array."""
        if self == Preparation():
            return data.rows(start, stop)
        # C order, so that sums are taken in the same order whatever the file's layout.
        rows = data.rows(start, stop + (self.difference == "space")).astype(np.float64, order="C")
        if self.difference == "space":
            rows = np.diff(rows, axis=0, append=np.nan)[: stop - start]
            rows[(np.arange(start, stop) + 1) % data.shape[-1] == 0] = np.nan
        cycles = self._cycles(data)
        if self.detrend:
            remove_trend(rows, cycles)
        for cycle in cycles:
            remove_cycle(rows, cycle)
        for cycle in cycles if self.equalize else ():
            even_out_variance(rows, cycle)
        if self.paa > 1:
            means = data.shape[0] // self.paa
            rows = present_mean(rows[:, : means * self.paa].reshape(len(rows), means, self.paa))[..., 0]
        if self.normalize == "series" and rows.size:
            flat = np.fmin.reduce(rows, axis=1) == np.fmax.reduce(rows, axis=1)
            rows[flat] = np.nan
            rows -= present_mean(rows)
            degrees_of_freedom = np.maximum(np.count_nonzero(~np.isnan(rows), axis=1, keepdims=True) - 1, 1)
            rows /= np.sqrt(np.nansum(rows * rows, axis=1, keepdims=True) / degrees_of_freedom)
        return rows

    def _cycles(self, data: Values, name: str = "the data") -> list[Cycle]:
        names = [] if self.anomaly == "none" else self.anomaly.split("+")
        return [Cycle.named(cycle, data.shape[0], data.calendar, name) for cycle in names]


def prepared_arrays(configs: Iterable[Mapping[str, Any]], data: Values) -> dict[str, Array]:
    """A plan's arrays for these configurations. Each is named by the `repr` of its preparation."""
    return {repr(preparation): preparation.whole(data) for preparation in dict.fromkeys(map(Preparation.of, configs))}
