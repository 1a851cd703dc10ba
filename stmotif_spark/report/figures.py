"""Figures for papers, drawn with matplotlib from the same scene as the report page."""

import math
import textwrap
from collections.abc import Iterator

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from stmotif_spark.engine.selection import Row
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.marks import Mark, MarkMaker
from stmotif_spark.report.panels import ColouredMarks, draw_arrivals, draw_data, draw_stations, literal
from stmotif_spark.report.scene import COLOURS, Image, Layout, available_values, value_title
from stmotif_spark.report.sensitivity import sensitivity
from stmotif_spark.report.view import View


def draw_findings(view: FieldView, config: Row, n: int, by: str | None) -> Figure:
    """All together. A cube is cut through the middle of the first."""
    layout, image, marks = _scene(view, config, n, by)
    is_cube = len(layout.shape) == 3
    figure, panels = new_panels(
        1 + (is_cube or layout.stations is not None), 1, 10, 3.8 if layout.map or is_cube else 5
    )
    middle = marks[0][0].middle(layout) if marks else [0] * len(layout.shape)
    for panel, axes in zip(panels, _axes_of_panels(layout), strict=False):
        draw_data(panel, layout, image, marks, axes, middle)
    if layout.stations:
        draw_stations(panels[1], layout, marks)
    if marks:
        handles = [Patch(color=colour, label=literal(mark.name)) for mark, colour in marks]
        figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(literal(view.describe(config)))
    return figure


def draw_each_finding(view: FieldView, config: Row, n: int, by: str | None) -> Figure:
    """A panel for each: its arrival times where the data has a map, and otherwise its place in the section."""
    layout, image, marks = _scene(view, config, n, by)
    is_strip = layout.map is not None and np.ptp(layout.map.x_range) > 3 * np.ptp(layout.map.y_range) * layout.map.ratio
    width = 10 if is_strip else 5  # inches, for each panel
    figure, panels = new_panels(len(marks), 10 // width, width, 2.5 if is_strip else 3.0)
    for panel, (mark, colour) in zip(panels, marks, strict=True):
        if layout.stations and view.finds_whole_series:
            draw_stations(panel, layout, [(mark, colour)])
        elif layout.stations or len(layout.shape) == 3:
            draw_arrivals(panel, layout, mark, None if not view.finds_whole_series else colour)
        else:
            draw_data(panel, layout, image, [(mark, colour)], next(_axes_of_panels(layout)), mark.middle(layout))
        lines = [f"{mark.name}: {mark.what[0]}" + f" ({mark.significance})" * bool(mark.significance), mark.when]
        title = "\n".join(textwrap.fill(line, 9 * width) for line in lines if line)
        panel.set_title(literal(title), loc="left", fontsize="medium")
    return figure


def draw_shapes(view: FieldView, config: Row, n: int, by: str | None) -> Figure:
    values = view.values(config.get("variable"))
    marks = MarkMaker(view, values).marks(config, view.drawn_findings(config, n, view.checked_order(by, n)))
    drawn = [(mark, colour) for mark, colour in _coloured(marks) if len(mark.windows) or mark.pattern is not None]
    figure, panels = new_panels(len(drawn), 5, 2.2, 1.9)
    size, unit = view.labels.time_step
    for panel, (mark, colour) in zip(panels, drawn, strict=True):
        times = np.arange(mark.windows.shape[1]) * mark.window_step * size
        panel.plot(times, mark.windows.T, color=colour, alpha=0.5, linewidth=1)
        if mark.pattern is not None:
            panel.plot(times[: len(mark.pattern)], mark.pattern, color="black")
        panel.set(title=literal(mark.name), xlabel=literal(unit))
    figure.supylabel(
        literal(value_title(view.preparation(config), view.unit(config.get("variable")))), fontsize="medium"
    )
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


def _scene(view: FieldView, config: Row, n: int, by: str | None) -> tuple[Layout, Image, ColouredMarks]:
    layout, values = Layout.of(view.labels), available_values(view, config.get("variable"))
    marks = MarkMaker(view, values).marks(config, view.drawn_findings(config, n, view.checked_order(by, n)))
    image = Image.of(values, layout, view.preparation(config), view.unit(config.get("variable")))
    return layout, image, _coloured(marks)


def _coloured(marks: list[Mark]) -> ColouredMarks:
    return [(mark, COLOURS[i % len(COLOURS)]) for i, mark in enumerate(marks)]


def _axes_of_panels(layout: Layout) -> Iterator[tuple[int, int]]:
    """The data's axes that run up and across each panel that shows the data."""
    if len(layout.shape) == 3:
        yield 3 - layout.across, layout.across
    yield (0, layout.across) if layout.time_down else (1, 0)
