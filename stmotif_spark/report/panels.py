"""Draws one part of a scene into a matplotlib panel."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, MaxNLocator

from stmotif_spark.arrays import Array
from stmotif_spark.report.marks import Mark
from stmotif_spark.report.scene import MISSING_COLOUR, Image, Layout, Scale

ColouredMarks = list[tuple[Mark, str]]


def literal(text: str) -> str:
    """Escape dollar signs, since matplotlib typesets the text between two as mathematics."""
    return text.replace("$", r"\$")


def label_axis(axis: Axis, scale: Scale) -> None:
    """Long labels, such as dates, are few enough not to overprint."""
    axis.set_label_text(literal(scale.title))
    if scale.labels and not scale.is_numeric:
        is_across = axis is axis.axes.xaxis
        inches = axis.axes.get_position().width * axis.axes.figure.bbox.width / axis.axes.figure.dpi
        count = int(np.clip(inches * 9 / (len(scale.labels[0]) + 3), 2, 8)) if is_across else 8
        axis.set_major_locator(MaxNLocator(count, integer=True))
        axis.set_major_formatter(FuncFormatter(lambda index, _: _label(scale, index)))


def draw_data(
    panel: Axes, layout: Layout, image: Image, marks: ColouredMarks, axes: tuple[int, int], middle: Sequence[int]
) -> None:
    """The data over two of its axes, with the findings that lie there. A cube's third axis is cut at `middle`."""
    if layout.shape[1:] == (1,):
        _draw_curve(panel, layout, image, marks)
        return
    cut = tuple(slice(None) if axis in axes else index for axis, index in enumerate(middle))

    def sliced(values: Array) -> Array:
        return values[cut] if axes[0] < axes[1] else values[cut].T

    name = "RdBu_r" if image.is_signed and layout.map and len(layout.shape) == 3 else "gray" if image.low else "gray_r"
    colours = mpl.colormaps[name].with_extremes(bad=MISSING_COLOUR)
    drawn = _draw_raster(panel, layout, axes, sliced(image.values), cmap=colours, vmin=image.low, vmax=image.high)
    panel.figure.colorbar(drawn, label=literal(image.title), shrink=0.75 if layout.map else 1)
    for mark, colour in reversed(marks):
        if len(layout.shape) == 3:
            _draw_outline(panel, layout, axes, sliced(mark.cells(layout)), colour)
        else:
            _draw_members(panel, layout, mark, colour)
    for axis in set(range(len(layout.shape))) - set(axes):
        scale = layout.scales[axis]
        panel.set_title(f"{literal(scale.title)} {_label(scale, middle[axis] * scale.stride)}", fontsize="medium")


def draw_arrivals(panel: Axes, layout: Layout, mark: Mark, colour: str | None) -> None:
    """A map of where a finding is. Without a `colour`, it shows the first time at each place."""
    drawn: ScalarMappable
    if stations := layout.stations:
        draw_stations(panel, layout, [])
        series, times = mark.arrivals()
        drawn = panel.scatter(stations.x[series], stations.y[series], 30, times)
    else:
        columns, starts, *_ = mark.runs(layout)[::-1].T  # backwards, so that the first run of a column is written last
        arrivals = np.full(layout.image_shape[1:], np.nan)
        arrivals.reshape(-1)[columns] = starts
        axes, style = (3 - layout.across, layout.across), {"cmap": ListedColormap([colour])} if colour else {}
        drawn = _draw_raster(panel, layout, axes, arrivals if layout.across == 2 else arrivals.T, **style)
    if colour is None:
        dates = FuncFormatter(lambda index, _: _label(layout.scales[0], index))
        panel.figure.colorbar(drawn, label="arrival", ticks=MaxNLocator(4, integer=True), format=dates, shrink=0.75)


def draw_stations(panel: Axes, layout: Layout, marks: ColouredMarks) -> None:
    """A station gets a dot for its first finding, and a ring for each of its next two."""
    assert layout.stations is not None
    x, y = layout.stations.x, layout.stations.y
    panel.scatter(x, y, s=8, color="0.7")
    times_marked = np.zeros(len(x))
    for mark, colour in marks:
        stations = np.unique(mark.series)
        stations = stations[times_marked[stations] < 3]
        rings = times_marked[stations]
        fill = np.where(rings > 0, "none", colour).tolist() or "none"
        panel.scatter(
            x[stations], y[stations], (6 + 4 * rings) ** 2, facecolors=fill, edgecolors=colour, linewidths=1.5
        )
        times_marked[stations] += 1
    panel.set(xlabel=literal(layout.stations.names[0]), ylabel=literal(layout.stations.names[1]))
    _frame_map(panel, layout)


def _label(scale: Scale, index: float) -> str:
    if not 0 <= index < scale.count:
        return ""
    return literal(scale.labels[int(index) // scale.stride]) if scale.labels else f"{round(scale.at(index), 4):g}"


def _frame_map(panel: Axes, layout: Layout) -> None:
    if layout.map:
        panel.plot(*layout.map.coast.T, color="#5b5348", linewidth=0.6)
        panel.set(xlim=layout.map.x_range, ylim=layout.map.y_range, aspect=layout.map.ratio)


def _draw_raster(panel: Axes, layout: Layout, axes: tuple[int, int], values: Array, **style: Any) -> AxesImage:
    """`axes` are the data's axes that run up and across the panel. Time runs down."""
    vertical, horizontal = (layout.scales[axis] for axis in axes)
    (left, right), (bottom, top) = horizontal.edges(), vertical.edges()
    drawn = panel.imshow(values, aspect="auto", origin="lower", extent=(left, right, bottom, top), **style)
    panel.set(xlim=sorted((left, right)), ylim=sorted((bottom, top), reverse=axes[0] == 0))
    label_axis(panel.yaxis, vertical)
    label_axis(panel.xaxis, horizontal)
    if 0 not in axes:
        _frame_map(panel, layout)
    return drawn


def _draw_outline(panel: Axes, layout: Layout, axes: tuple[int, int], mask: Array, colour: str) -> None:
    padded, (vertical, horizontal) = np.pad(mask, 1), (layout.scales[axis] for axis in axes)
    below, left = np.argwhere(np.diff(padded[:, 1:-1], axis=0)), np.argwhere(np.diff(padded[1:-1], axis=1))
    ends = np.concatenate(
        [np.stack([below, below + np.array([0, 1])], 1), np.stack([left, left + np.array([1, 0])], 1)]
    )
    x, y = horizontal.at(ends[..., 1] * horizontal.stride - 0.5), vertical.at(ends[..., 0] * vertical.stride - 0.5)
    panel.add_collection(LineCollection(list(np.stack([x, y], axis=2)), colors=colour, linewidths=1.4), autolim=False)


def _draw_members(panel: Axes, layout: Layout, mark: Mark, colour: str) -> None:
    """On a line: a dot at each pick, or else a stroke along each member."""
    (time, space), order = layout.scales, slice(None, None, 1 if layout.time_down else -1)
    if mark.picks is not None:
        size = 2 if space.count > 150 else 4
        panel.plot(*[space.at(mark.series), time.at(mark.picks)][order], ".", color=colour, markersize=size)
    elif mark.boxed:
        axes = (0, 1) if layout.time_down else (1, 0)
        _draw_outline(panel, layout, axes, mark.cells(layout).transpose(axes), colour)
    else:
        ends = np.array([[space.at(mark.series), time.at(mark.time + offset)] for offset in (-0.4, mark.lengths - 0.6)])
        lines = LineCollection(list(ends[:, order].transpose(2, 0, 1)), colors=colour, linewidths=1.6)
        panel.add_collection(lines, autolim=False)


def _draw_curve(panel: Axes, layout: Layout, image: Image, marks: ColouredMarks) -> None:
    time, values = layout.scales[0], image.values[:, 0]
    places = time.at(np.arange(len(values)) * time.stride)
    panel.plot(places, values, color="0.6", linewidth=0.7)
    for mark, colour in reversed(marks):
        panel.plot(places, np.where(mark.cells(layout)[:, 0], values, np.nan), color=colour, linewidth=1.4)
    panel.set_ylabel(literal(image.title))
    label_axis(panel.xaxis, time)
