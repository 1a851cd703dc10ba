"""What a picture of a field shows, apart from how it is drawn: its axes, its map and the data as an image.

The page and the figures both draw from these records, and from the findings' marks (`marks.py`).
"""

import logging
import math
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, normalize_name
from stmotif_spark.data.prepare import Preparation, Values
from stmotif_spark.report.coast import coastlines
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.labels import Labels
from stmotif_spark.store.reader import InputUnavailable

# Okabe and Ito's colours, then three of Paul Tol's. They stay distinct under the common colour blindnesses.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#332288", "#999933", "#F0E442")
MISSING_COLOUR = "#f3ecdc"

_MAX_PIXELS, _MAX_SIDE = 600_000, 10_000  # of an image
_MAX_STRETCH = 4  # of a map's latitudes, where a narrow strip would otherwise be unreadable

Index = TypeVar("Index", float, Array)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scale:
    """An axis. Index i is drawn at `start + step * i`. The image shows every `stride`-th index."""

    title: str
    count: int
    stride: int = 1
    start: float = 0
    step: float = 1
    labels: list[str] | None = None  # of the indices that the image shows, unless they are where they are drawn
    is_numeric: bool = True  # whether ticks are numbers. If not, they are taken from `labels`

    @classmethod
    def of(cls, labels: Labels, axis: int, stride: int = 1) -> Self:
        title, count = labels.titles[axis], labels.shape[axis]
        shown = labels.along(axis, np.arange(0, count, stride))
        try:
            numbers = shown.astype(float)
        except ValueError:
            numbers = np.zeros(1)
        # Longitudes that cross the date line are drawn as running on past 180.
        drawn = np.unwrap(numbers, period=360) if normalize_name(labels.names[axis]) in LONGITUDE_NAMES else numbers
        step = (drawn[-1] - drawn[0]) / max(len(drawn) - 1, 1)
        line = drawn[0] + step * np.arange(len(drawn))
        is_numeric = bool(step) and np.abs(drawn - line).max() < 0.05 * abs(step)
        is_exact = is_numeric and np.abs(numbers - line).max() < 1e-3 * abs(step)
        words = None if is_exact else [labels.short(label) for label in shown]
        if is_numeric:
            return cls(title, count, stride, float(drawn[0]), float(step / stride), words)
        return cls(title, count, stride, labels=words, is_numeric=False)

    @property
    def cells(self) -> int:
        """Its length in the image."""
        return -(-self.count // self.stride)

    def at(self, index: Index) -> Index:
        return self.start + self.step * index

    def edges(self) -> Array:
        """Where the first cell of the image starts and the last one ends."""
        return self.at(np.array([-0.5, self.cells * self.stride - 0.5]))


@dataclass(frozen=True)
class Map:
    """The part of the plane that a map shows. Without latitudes and longitudes it has no coast, and `ratio` is 1."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    ratio: float  # the length on paper of one unit of y, over that of one unit of x
    coast: Array  # (points, 2), with NaN between lines

    @classmethod
    def around(cls, x: Array, y: Array, is_geographic: bool, margin: float) -> Self:
        """It holds these points, and `margin` times its size on each side."""
        (left, right), (bottom, top) = ((float(np.nanmin(v)), float(np.nanmax(v))) for v in (x, y))
        ratio = 1 / max(math.cos(math.radians((bottom + top) / 2)), 0.2) if is_geographic else 1.0
        size = max(right - left, (top - bottom) * ratio) or 1.0
        if is_geographic and not margin:
            ratio *= float(np.clip(size / 9 / max((top - bottom) * ratio, 1e-9), 1, _MAX_STRETCH))
        # A narrow strip gets some of its surroundings, which show where it is.
        x_pad = max(margin * size, (size / 2 - (right - left)) / 2)
        y_pad = max(margin * size, (size / 5 - (top - bottom) * ratio) / 2) / ratio
        x_range, y_range = (left - x_pad, right + x_pad), (bottom - y_pad, top + y_pad)
        # The page may show more than these ranges, to fill its frame.
        coast = coastlines((left - size / 2, right + size / 2), (bottom - size / 4 / ratio, top + size / 4 / ratio))
        return cls(x_range, y_range, ratio, coast if is_geographic else coast[:0])


@dataclass(frozen=True)
class Stations:
    names: tuple[str, str]  # of the horizontal and the vertical coordinate
    x: Array  # where they are drawn. Longitudes may run on past 180
    y: Array


@dataclass(frozen=True)
class Layout:
    """The axes that all pictures of one field share, and how they lie on the page."""

    scales: list[Scale]  # time comes first
    across: int  # the space axis that runs across the page
    time_down: bool  # whether time runs down the page, as in a seismic section
    stations: Stations | None
    map: Map | None  # for stations, and for a cube of latitudes and longitudes

    @classmethod
    def of(cls, labels: Labels) -> Self:
        shape, names = labels.shape, [normalize_name(name) for name in labels.names]
        scales = [Scale.of(labels, axis, stride) for axis, stride in enumerate(_strides(shape))]
        if len(shape) == 3:
            is_second_across = names[1] in (*LATITUDE_NAMES, "y") or shape[2] > 1.5 * shape[1]
            across = 2 if is_second_across and names[1] not in LONGITUDE_NAMES else 1
            x, y = scales[across], scales[3 - across]
            is_geographic = names[across] in LONGITUDE_NAMES and names[3 - across] in LATITUDE_NAMES
            plane = (
                Map.around(x.edges(), y.edges(), True, 0) if is_geographic and x.is_numeric and y.is_numeric else None
            )
            return cls(scales, across, True, None, plane)
        if not (columns := labels.map_columns):
            is_section = shape[1] > 1 and (shape[1] >= 20 or labels.titles[0].endswith("(ms)"))
            return cls(scales, 1, is_section and not labels.dated, None, None)
        east, north = (labels.series[name].to_numpy().astype(np.float64) for name in columns)
        is_geographic = normalize_name(columns[0]) in LONGITUDE_NAMES
        if is_geographic:
            east = min((east + 180) % 360 - 180, east % 360, key=lambda x: float(np.nanmax(x) - np.nanmin(x)) // 1)
        return cls(scales, 1, False, Stations(columns, east, north), Map.around(east, north, is_geographic, 0.06))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(scale.count for scale in self.scales)

    @property
    def strides(self) -> list[int]:
        return [scale.stride for scale in self.scales]

    @property
    def image_shape(self) -> tuple[int, ...]:
        return tuple(scale.cells for scale in self.scales)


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
        if x_stride == 1:
            rows = np.concatenate([chunk[:, ::time_stride] for chunk in preparation.chunks(data)])
            lines = rows.reshape(data.shape[1], ny, -1)[:, ::y_stride]
        else:
            starts = range(0, data.shape[1] * ny, x_stride * ny)
            lines = np.array([preparation.rows(data, start, start + ny)[::y_stride, ::time_stride] for start in starts])
        values = np.moveaxis(lines, -1, 0).reshape(layout.image_shape)
        present, shares = values[~np.isnan(values)], (0, 1) if values[0].size == 1 else (0.01, 0.99)
        low, high = np.quantile(present, shares).tolist() if len(present) else (0.0, 1.0)
        if low < 0 < high and min(-low, high) > 0.2 * max(-low, high):  # signed data has zero in the middle
            low, high = -max(-low, high), max(-low, high)
        return cls(values, low, high if high > low else low + 1, value_title(preparation, unit))

    @property
    def is_signed(self) -> bool:
        return self.low == -self.high


def value_title(preparation: Preparation, unit: str) -> str:
    """What the prepared values are, such as "anomaly (K)"."""
    name = "anomaly" if preparation.anomaly != "none" else "value"
    if preparation.difference == "space":
        name = f"{name}, differenced in space"
    if preparation.detrend:
        name = f"detrended {name}"
    return f"{name} (standard deviations)" if not preparation.keeps_units else name + f" ({unit})" * bool(unit)


def available_values(view: FieldView, variable: str | None) -> Values | None:
    """The data to draw findings on. If the folder was shared without it, this warns and gives None."""
    try:
        return view.values(variable)
    except InputUnavailable as error:
        log.warning("%s", f"{error} The findings are drawn without it.")
        return None


def _strides(shape: tuple[int, ...]) -> list[int]:
    """For each axis, the step between the indices that an image shows."""
    strides = [1] * len(shape)
    while True:
        sides = [-(-count // stride) for count, stride in zip(shape, strides, strict=True)]
        if math.prod(sides) <= _MAX_PIXELS and max(sides) <= _MAX_SIDE:
            return strides
        longest = int(np.argmax(sides))
        strides[longest] += 1 + strides[longest] // 20
