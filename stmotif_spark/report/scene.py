"""The data as an image, and findings as marks on it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, plain_name
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.report.labels import Labels
from stmotif_spark.report.sheets import shown
from stmotif_spark.report.view import Row, View

# Okabe and Ito's colours, then three of Paul Tol's: all tell apart under the common colour blindnesses.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#882255", "#332288", "#999933")
MISSING_COLOUR = "#f3ecdc"

_CELLS, _LONGEST, _LABELS, _WINDOWS, _SAMPLES = 900_000, 20_000, 20_000, 16, 200


@dataclass(frozen=True)
class Scale:
    """An axis. Place i is drawn at `start + step * i`; where that is not its label, `labels[i // every]` is."""

    title: str
    count: int
    start: float = 0
    step: float = 1
    labels: list[str] | None = None
    every: int = 1

    @classmethod
    def of(cls, labels: Labels, axis: int) -> "Scale":
        count = labels.shape[axis]
        every = -(-count // _LABELS)
        own = labels.along(axis, np.arange(0, count, every))
        try:
            numbers = own.astype(float)
        except ValueError:
            numbers = np.zeros(1)
        step = (numbers[-1] - numbers[0]) / max(len(numbers) - 1, 1)
        if step and np.abs(numbers - numbers[0] - step * np.arange(len(numbers))).max() < 0.05 * abs(step):
            return cls(labels.titles[axis], count, float(numbers[0]), float(step / every))
        return cls(labels.titles[axis], count, labels=[labels.short(label) for label in own], every=every)

    def at(self, places: Any) -> Any:
        return self.start + self.step * places


@dataclass(frozen=True)
class Stage:
    """The axes that pictures share, and how they lie on the page."""

    scales: list[Scale]  # time first
    strides: list[int]  # between the places that an image shows
    across: int  # the space axis that runs across the page
    time_down: bool  # as in a seismic section
    ground: tuple[tuple[str, Array], ...] | None  # stations' coordinates, across and up

    @classmethod
    def of(cls, labels: Labels) -> "Stage":
        shape, strides = labels.shape, [1] * len(labels.shape)
        while (
            math.prod(seen := [-(-n // s) for n, s in zip(shape, strides, strict=True)]) > _CELLS
            or max(seen) > _LONGEST
        ):
            longest = int(np.argmax(seen))
            strides[longest] += 1 + strides[longest] // 20
        cube = len(shape) == 3
        across = 2 if cube and (plain_name(labels.names[1]) in LATITUDE_NAMES or shape[2] > 1.5 * shape[1]) else 1
        ground = labels.ground and tuple((name, labels.series[name].to_numpy()) for name in labels.ground)
        time_down = cube or (not labels.dated and not ground and shape[0] <= 2 * shape[1])
        return cls([Scale.of(labels, axis) for axis in range(len(shape))], strides, across, time_down, ground)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(scale.count for scale in self.scales)


@dataclass(frozen=True)
class Image:
    values: Array  # (times, *space), at the stage's strides
    low: float
    high: float
    title: str

    @classmethod
    def of(cls, view: View, stage: Stage, preparation: Preparation) -> "Image":
        store, (every, *strides) = view.store, stage.strides
        across = math.prod(store.shape[2:])
        lines = [
            preparation.rows(store, x * across, (x + 1) * across)[:: (*strides, 1)[1], ::every]
            for x in range(0, store.shape[1], strides[0])
        ]
        values = np.moveaxis(np.array(lines, np.float32), -1, 0)
        present = values[~np.isnan(values)]
        low, high = (
            np.quantile(present, (0, 1) if values[0].size == 1 else (0.01, 0.99)).tolist()
            if len(present)
            else (0.0, 1.0)
        )
        if low < 0 < high and min(-low, high) > 0.2 * max(-low, high):  # signed data: zero at the middle of the scale
            low, high = -max(-low, high), max(-low, high)
        changed = [
            f"{name}: {value}" for name, value in vars(preparation).items() if value != getattr(Preparation(), name)
        ]
        return cls(
            values if len(strides) > 1 else values[..., 0],
            low,
            high if high > low else low + 1,
            ", ".join(changed) or "value",
        )


@dataclass(frozen=True)
class Mark:
    """One finding, or several of one name."""

    name: str
    kind: str
    facts: str
    series: Array
    time: Array
    length: int
    boxed: bool  # its occurrences were not stored: `series` and `time` are two corners of their extent
    windows: Array  # (some occurrences, samples) of real values
    pattern: Array | None  # what was searched for

    def footprint(self, stage: Stage, axes: tuple[int, int]) -> Array:
        """The image's cells that it covers, seen along the remaining axis of a cube, as a mask over `axes`."""
        places = [self.time, *np.unravel_index(self.series, stage.shape[1:])]
        mask = np.zeros([-(-stage.shape[axis] // stage.strides[axis]) for axis in axes], bool)
        one, other = (places[axis] for axis in axes)
        first, second = (stage.strides[axis] for axis in axes)
        reach = self.length - 1 if axes[0] == 0 else 0
        if self.boxed:
            mask[one[0] // first : (one[1] + reach) // first + 1, other[0] // second : other[1] // second + 1] = True
        for later in {*range(0, reach, first), reach}:
            mask[(one + later) // first, other // second] = True
        return mask


class Marker:
    """Makes marks, and keeps the series that it has read for their windows."""

    def __init__(self, view: View) -> None:
        self.view = view
        held = max(1, 20_000_000 // view.store.shape[0])
        self._row = lru_cache(held)(lambda preparation, series: preparation.rows(view.store, series, series + 1)[0])

    def marks(self, config: Row, findings: Any) -> list[Mark]:
        view, findings = self.view, findings.reset_index(drop=True)
        members, shape = view.members(config, findings), view.store.shape
        names = findings["name"].to_numpy()[members["finding"].to_numpy(int)]
        timed = "time" in members
        columns = (
            members[["series", "time", "length"]].to_numpy(int).T
            if timed
            else np.array(np.broadcast_arrays(members["series"].to_numpy(int), 0, shape[0]))
        )
        by_name: dict[str, list[dict[str, Any]]] = {}
        for finding in findings.to_dict("records"):
            by_name.setdefault(finding["name"], []).append(finding)
        marks = []
        for name, (first, *others) in by_name.items():
            series, time, lengths = columns[:, names == name]
            boxed = not len(series) and "series_min" in first
            length = int(lengths[0]) if len(lengths) else config.get("word", 1) * config.get("paa", 1)
            picked = np.unique(np.linspace(0, len(series) - 1, min(len(series), _WINDOWS) * timed).astype(int))
            step = -(-length // _SAMPLES)
            windows = [
                self._row(view.preparation(config), int(series[i]))[time[i] : time[i] + length : step] for i in picked
            ]
            if boxed:
                across = math.prod(shape[2:])
                series = np.array(
                    [first["series_min"] // across * across, (first["series_max"] // across + 1) * across - 1]
                )
                time = np.array([first["time_min"], first["time_max"]])
            facts = [
                f"{c} {shown(first[c])}"
                for c in view.columns
                if c not in ("motif", "rank", "component") and shown(first[c])
            ]
            pattern = view.pattern(config, first)
            marks.append(
                Mark(
                    name,
                    first["list"],
                    f"{len(lengths):,} occurrences" if others else ", ".join(facts),
                    series,
                    time,
                    length,
                    boxed,
                    np.array(windows, float).reshape(len(windows), -(-length // step)),
                    None if pattern is None else pattern[::step],
                )
            )
        return marks
