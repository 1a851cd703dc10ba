"""Draws the pictures as matplotlib figures, for a paper."""

import math
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from stmotif_spark.arrays import Array
from stmotif_spark.data.prepare import Values
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.scene import COLOURS, MISSING_COLOUR, Image, Layout, Mark, MarkMaker, Scale, available_values
from stmotif_spark.report.sensitivity import sensitivity
from stmotif_spark.report.view import View

ColouredMarks = list[tuple[Mark, str]]


def draw_findings(view: FieldView, config: Row, n: int, by: str | None) -> Figure:
    layout, values = Layout.of(view.labels), available_values(view, config.get("variable"))
    marks, image = (
        _coloured_marks(view, values, config, n, by),
        Image.of(values, layout, view.preparation(config), view.unit(config.get("variable"))),
    )
    has_map = len(layout.shape) == 3 or layout.stations is not None
    figure, panels = new_panels(1 + has_map, 1, 10, 3.8 if has_map else 5)
    if len(layout.shape) == 3:
        figure.colorbar(_draw_cube(panels, layout, image, marks), ax=figure.axes, label=image.title)
    else:
        _draw_line(panels[0], layout, image, marks)
        if layout.stations:
            _draw_stations(panels[1], layout.stations, marks)
    if marks:
        handles = [Patch(color=colour, label=literal(mark.name)) for mark, colour in marks]
        figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(literal(view.describe(config)))
    return figure


def draw_shapes(view: FieldView, config: Row, n: int, by: str | None) -> Figure:
    marks = [
        (mark, colour)
        for mark, colour in _coloured_marks(view, view.values(config.get("variable")), config, n, by)
        if len(mark.windows)
    ]
    figure, panels = new_panels(len(marks), 5, 2.2, 1.9)
    for panel, (mark, colour) in zip(panels, marks, strict=True):
        samples = np.linspace(0, mark.length - 1, mark.windows.shape[1])
        panel.plot(samples, mark.windows.T, color=colour, alpha=0.5, linewidth=1)
        if mark.pattern is not None:
            panel.plot(samples, mark.pattern, color="black")
        panel.set(title=literal(mark.name), xlabel="sample")
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def draw_sensitivity(view: View, config: Row) -> Figure:
    curves = sensitivity(view, config, view.configs.for_listings({}))
    figure, panels = new_panels(len(curves) * len(view.charted_totals), max(len(curves), 1), 2.8, 2.4)
    for column, curve in enumerate(curves):
        for panel, (name, totals) in zip(panels[column :: len(curves)], curve["totals"].items(), strict=True):
            panel.bar(curve["values"], totals, color=[COLOURS[i != curve["current"]] for i in range(len(totals))])
            panel.set(xlabel=curve["key"], ylabel=name)
    figure.suptitle(literal(view.describe(config)))
    return figure


def new_panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of panels. It is made through pyplot, so that notebooks and `pyplot.show()` display it."""
    columns = min(columns, max(count, 1))
    rows = max(math.ceil(count / columns), 1)
    figure = pyplot.figure(figsize=(width * columns, height * rows + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def literal(text: str) -> str:
    """Escape dollar signs, since matplotlib typesets the text between two as mathematics."""
    return text.replace("$", r"\$")


def label_axis(axis: Axis, scale: Scale) -> None:
    axis.set_label_text(literal(scale.title))
    if labels := scale.labels:
        axis.set_major_locator(MaxNLocator(6, integer=True))
        axis.set_major_formatter(
            FuncFormatter(lambda at, _: literal(labels[int(at) // scale.every]) if 0 <= at < scale.count else "")
        )


def _coloured_marks(view: FieldView, values: Values | None, config: Row, n: int, by: str | None) -> ColouredMarks:
    marks = MarkMaker(view, values).marks(config, view.drawn_findings(config, n, view.checked_order(by, n)))
    return [(mark, COLOURS[i % len(COLOURS)]) for i, mark in enumerate(marks)]


def _grey_scale(image: Image) -> dict[str, Any]:
    """Data that starts at zero, such as rain, is white there."""
    colours = mpl.colormaps["gray" if image.low else "gray_r"].with_extremes(bad=MISSING_COLOUR)
    return {"cmap": colours, "vmin": image.low, "vmax": image.high}


def _draw_raster(panel: Axes, layout: Layout, axes: tuple[int, int], values: Array, **style: Any) -> AxesImage:
    """`axes` are the data's axes that run up and across the panel. Time runs down."""
    vertical, horizontal = (layout.scales[axis] for axis in axes)
    edges = [
        scale.at(np.array([-0.5, n * layout.strides[axis] - 0.5]))
        for scale, n, axis in zip((vertical, horizontal), values.shape, axes, strict=True)
    ]
    drawn = panel.imshow(values, aspect="auto", origin="lower", extent=(*edges[1], *edges[0]), **style)
    panel.set(xlim=sorted(edges[1]), ylim=sorted(edges[0], reverse=axes[0] == 0))
    label_axis(panel.yaxis, vertical)
    label_axis(panel.xaxis, horizontal)
    return drawn


def _draw_cube(panels: list[Axes], layout: Layout, image: Image, marks: ColouredMarks) -> AxesImage:
    """A map and a section, both through the middle of the first finding."""
    middle = [0, 0, 0]
    if marks and len((first := marks[0][0]).series):
        middle = [int(np.median(index)) for index in (first.time, *np.unravel_index(first.series, layout.shape[1:]))]
    other = 3 - layout.across
    for panel, axes, sliced in ((panels[0], (other, layout.across), 0), (panels[1], (0, layout.across), other)):
        values = image.values.take(middle[sliced] // layout.strides[sliced], sliced)
        drawn = _draw_raster(panel, layout, axes, values if axes[0] < axes[1] else values.T, **_grey_scale(image))
        for mark, colour in reversed(marks):
            covered = np.where(mark.footprint(layout, axes), 1, np.nan)
            _draw_raster(panel, layout, axes, covered, cmap=ListedColormap([colour]), alpha=0.6)
    return drawn


def _draw_line(panel: Axes, layout: Layout, image: Image, marks: ColouredMarks) -> None:
    time, space = layout.scales
    if space.count == 1:
        indices = np.arange(len(image.values)) * layout.strides[0]
        panel.plot(time.at(indices), image.values[:, 0], color="0.4", linewidth=0.7)
        for mark, colour in marks:
            for start, length in zip(mark.time, mark.lengths, strict=True):
                panel.axvspan(time.at(start), time.at(start + length - 1), color=colour, alpha=0.3, linewidth=0)
        label_axis(panel.xaxis, time)
        return
    axes = (0, 1) if layout.time_down else (1, 0)
    drawn = _draw_raster(panel, layout, axes, image.values.transpose(axes), **_grey_scale(image))
    panel.figure.colorbar(drawn, label=image.title)
    for mark, colour in reversed(marks):
        ends = np.array([[space.at(mark.series), time.at(mark.time + offset)] for offset in (-0.4, mark.lengths - 0.6)])
        ends = ends if layout.time_down else ends[:, ::-1]
        if mark.boxed:
            panel.add_patch(Rectangle(tuple(ends[0, :, 0]), *(ends[1, :, 1] - ends[0, :, 0]), fill=False, color=colour))
        else:
            lines = LineCollection(list(ends.transpose(2, 0, 1)), colors=colour, linewidths=1.6)
            panel.add_collection(lines, autolim=False)


def _draw_stations(panel: Axes, coordinates: tuple[tuple[str, Array], ...], marks: ColouredMarks) -> None:
    """A station gets a dot for its first finding, and a ring for each of its next two."""
    (x_name, x), (y_name, y) = coordinates
    panel.scatter(x, y, s=8, color="0.7")
    times_marked = np.zeros(len(x))
    for mark, colour in marks:
        stations = mark.distinct_series()
        stations = stations[times_marked[stations] < 3]
        rings = times_marked[stations]
        fill = np.where(rings > 0, "none", colour).tolist() or "none"
        panel.scatter(
            x[stations], y[stations], s=(6 + 4 * rings) ** 2, facecolors=fill, edgecolors=colour, linewidths=1.5
        )
        times_marked[stations] += 1
    panel.set(xlabel=literal(x_name), ylabel=literal(y_name), aspect="equal")
