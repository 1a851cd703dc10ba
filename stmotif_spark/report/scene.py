"""What a picture of a field shows, apart from how it is drawn: its axes, the data as an image, and marks on it."""

import logging
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, normalize_name
from stmotif_spark.data.prepare import Preparation, Values
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.labels import Labels
from stmotif_spark.report.sheets import format_value
from stmotif_spark.store.reader import InputUnavailable

# Okabe and Ito's colours, then three of Paul Tol's. They stay distinct under the common colour blindnesses.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#882255", "#332288", "#999933")
MISSING_COLOUR = "#f3ecdc"

_MAX_PIXELS, _MAX_SIDE = 900_000, 20_000  # of an image
_MAX_LABELS = 20_000  # of an axis
_MAX_WINDOWS, _MAX_SAMPLES = 16, 200  # the occurrences whose values are drawn, and the samples of each
_CACHED_VALUES = 20_000_000

Index = TypeVar("Index", float, Array)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scale:
    """An axis. Index i is drawn at `start + step * i`. If that is not its label, `labels[i // every]` is."""

    title: str
    count: int
    start: float = 0
    step: float = 1
    labels: list[str] | None = None
    every: int = 1

    @classmethod
    def of(cls, labels: Labels, axis: int) -> Self:
        count = labels.shape[axis]
        every = -(-count // _MAX_LABELS)
        sampled = labels.along(axis, np.arange(0, count, every))
        try:
            numbers = sampled.astype(float)
        except ValueError:
            numbers = np.zeros(1)
        step = (numbers[-1] - numbers[0]) / max(len(numbers) - 1, 1)
        if step and np.abs(numbers - numbers[0] - step * np.arange(len(numbers))).max() < 0.05 * abs(step):
            return cls(labels.titles[axis], count, float(numbers[0]), float(step / every))
        return cls(labels.titles[axis], count, labels=[labels.short(label) for label in sampled], every=every)

    def at(self, index: Index) -> Index:
        return self.start + self.step * index


@dataclass(frozen=True)
class Layout:
    """The axes that all pictures of one field share, and how they lie on the page."""

    scales: list[Scale]  # time comes first
    strides: list[int]  # for each axis, the step between the indices that an image shows
    across: int  # the space axis that runs across the page
    time_down: bool  # whether time runs down the page, as in a seismic section
    stations: tuple[tuple[str, Array], ...] | None  # the name and values of their horizontal and vertical coordinate

    @classmethod
    def of(cls, labels: Labels) -> Self:
        shape, strides = labels.shape, [1] * len(labels.shape)
        while (
            math.prod(sides := [-(-n // stride) for n, stride in zip(shape, strides, strict=True)]) > _MAX_PIXELS
            or max(sides) > _MAX_SIDE
        ):
            longest = int(np.argmax(sides))
            strides[longest] += 1 + strides[longest] // 20
        is_cube = len(shape) == 3
        across = (
            2 if is_cube and (normalize_name(labels.names[1]) in LATITUDE_NAMES or shape[2] > 1.5 * shape[1]) else 1
        )
        stations = labels.map_columns and tuple((name, labels.series[name].to_numpy()) for name in labels.map_columns)
        time_down = is_cube or (not labels.dated and not stations and shape[0] <= 2 * shape[1])
        return cls([Scale.of(labels, axis) for axis in range(len(shape))], strides, across, time_down, stations)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(scale.count for scale in self.scales)

    @property
    def image_shape(self) -> tuple[int, ...]:
        return tuple(-(-count // stride) for count, stride in zip(self.shape, self.strides, strict=True))


@dataclass(frozen=True)
class Image:
    values: Array  # (times, *space), at the layout's strides
    low: float  # the ends of the colour scale
    high: float
    title: str

    @classmethod
    def of(cls, data: Values | None, layout: Layout, preparation: Preparation, unit: str) -> Self:
        """Without the data, every value is missing."""
        if data is None:
            return cls(np.full(layout.image_shape, np.nan, np.float32), 0, 1, "no data")
        time_stride, x_stride, y_stride = (*layout.strides, 1)[:3]
        ny = math.prod(data.shape[2:])
        lines = [
            preparation.rows(data, x * ny, (x + 1) * ny)[::y_stride, ::time_stride]
            for x in range(0, data.shape[1], x_stride)
        ]
        values = np.moveaxis(np.array(lines, np.float32), -1, 0).reshape(layout.image_shape)
        present, shares = values[~np.isnan(values)], (0, 1) if values[0].size == 1 else (0.01, 0.99)
        low, high = np.quantile(present, shares).tolist() if len(present) else (0.0, 1.0)
        if low < 0 < high and min(-low, high) > 0.2 * max(-low, high):  # signed data has zero in the middle
            low, high = -max(-low, high), max(-low, high)
        title = ", ".join(f"{name}: {str(value).lower()}" for name, value in preparation.keys.items()) or "value"
        return cls(
            values, low, high if high > low else low + 1, title + f" ({unit})" * bool(unit and preparation.keeps_units)
        )


@dataclass(frozen=True)
class Mark:
    """One finding, or several with one name."""

    name: str
    kind: str  # the title of its list
    facts: str  # its measures, as a line of text
    series: Array
    time: Array
    length: int  # of the longest occurrence
    lengths: Array  # of each
    boxed: bool  # its members are not stored, so `series` and `time` are two corners of their extent
    windows: Array  # (some occurrences, samples): their values
    pattern: Array | None  # the view's reference shape

    def distinct_series(self) -> Array:
        return np.arange(self.series[0], self.series[1] + 1) if self.boxed else np.unique(self.series)

    def footprint(self, layout: Layout, axes: tuple[int, int]) -> Array:
        """A mask, over two axes of a cube's image, of the pixels that it covers anywhere along the third."""
        indices = [self.time, *np.unravel_index(self.series, layout.shape[1:])]
        mask = np.zeros([layout.image_shape[axis] for axis in axes], bool)
        rows, columns = (indices[axis] for axis in axes)
        row_stride, column_stride = (layout.strides[axis] for axis in axes)
        duration = self.length - 1 if axes[0] == 0 else 0
        if self.boxed:
            row_range = slice(rows[0] // row_stride, (rows[1] + duration) // row_stride + 1)
            mask[row_range, columns[0] // column_stride : columns[1] // column_stride + 1] = True
        for offset in {*range(0, duration, row_stride), duration}:
            mask[(rows + np.minimum(offset, self.lengths - 1)) // row_stride, columns // column_stride] = True
        return mask


class MarkMaker:
    """Makes marks from findings. It caches the series that it reads for their windows."""

    def __init__(self, view: FieldView, data: Values | None) -> None:
        self._view, self._data = view, data
        self._series = lru_cache(max(1, _CACHED_VALUES // view.labels.shape[0]))(self._read_series)

    def marks(self, config: Row, findings: pd.DataFrame) -> list[Mark]:
        findings = findings.reset_index(drop=True)
        if "name" not in findings:
            findings["name"] = [f"finding {number + 1}" for number in range(len(findings))]
        members = self._view.members(config, findings)
        member_names = findings["name"].to_numpy()[members["finding"].to_numpy(int)]
        if not self._view.finds_whole_series:
            places = members[["series", "time", "length"]].to_numpy(int).T
        else:
            places = np.array(np.broadcast_arrays(members["series"].to_numpy(int), 0, self._view.labels.shape[0]))
        by_name: dict[str, list[dict[str, Any]]] = {}
        for finding in findings.to_dict("records"):
            by_name.setdefault(finding["name"], []).append(finding)
        return [self._mark(config, same, places[:, member_names == name]) for name, same in by_name.items()]

    def _mark(self, config: Row, findings: list[dict[str, Any]], places: Array) -> Mark:
        view, first, (series, time, lengths) = self._view, findings[0], places
        box = None if len(series) else view.bounding_box(config, first)
        length = int(lengths.max()) if len(lengths) else box.length if box else 1
        step = -(-length // _MAX_SAMPLES)
        count = min(len(series), _MAX_WINDOWS) if self._data and not view.finds_whole_series else 0
        windows = [
            self._series(view.preparation(config), int(series[i]))[time[i] : time[i] + lengths[i] : step]
            for i in np.unique(np.linspace(0, len(series) - 1, count).astype(int))
        ]
        measures = [
            f"{c} {format_value(first[c])}" for c in view.columns if c not in view.id_columns and format_value(first[c])
        ]
        pattern = view.reference_shape(config, first)
        return Mark(
            name=first["name"],
            kind=first["list"],
            facts=f"{len(lengths):,} occurrences" if len(findings) > 1 else ", ".join(measures),
            series=np.array(box.series) if box else series,
            time=np.array(box.time) if box else time,
            length=length,
            lengths=np.full(2, length) if box else lengths,
            boxed=box is not None,
            windows=_padded(windows, -(-length // step)),
            pattern=None if pattern is None else pattern[::step],
        )

    def _read_series(self, preparation: Preparation, series: int) -> Array:
        assert self._data is not None
        values: Array = preparation.rows(self._data, series, series + 1)[0]
        return values


def _padded(windows: list[Array], samples: int) -> Array:
    padded = np.full((len(windows), samples), np.nan)
    for row, window in zip(padded, windows, strict=True):
        row[: len(window)] = window
    return padded


def available_values(view: FieldView, variable: str | None) -> Values | None:
    """The data to draw findings on. If the folder was shared without it, this warns and gives None."""
    try:
        return view.values(variable)
    except InputUnavailable as error:
        log.warning("%s", f"{error} The findings are drawn without it.")
        return None
