"""The pictures as matplotlib figures, for a paper."""

import math
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError
from stmotif_spark.report import curves
from stmotif_spark.report.scene import COLOURS, MISSING_COLOUR, Image, Mark, Marker, Scale, Stage
from stmotif_spark.report.view import Row, View


def draw_findings(view: View, config: Row, n: int, by: str | None) -> Figure:
    stage, marks = Stage.of(view.labels), _marks(view, config, n, by)
    image = Image.of(view, stage, view.preparation(config))
    two = len(stage.shape) == 3 or stage.ground is not None
    figure, (panel, *more) = _panels(1 + two, 1, 10, 3.8 if two else 5)
    if len(stage.shape) == 3:
        middle = (
            [np.median(own) for own in (marks[0].time, *np.unravel_index(marks[0].series, stage.shape[1:]))]
            if marks and len(marks[0].series)
            else [0, 0, 0]
        )
        for own, axes, cut in (
            (panel, (3 - stage.across, stage.across), 0),
            (more[0], (0, stage.across), 3 - stage.across),
        ):
            values = image.values.take(int(middle[cut]) // stage.strides[cut], cut)
            drawn = _raster(own, stage, axes, values if axes[0] < axes[1] else values.T, image)
            for mark, colour in reversed(_coloured(marks)):
                _raster(
                    own,
                    stage,
                    axes,
                    np.where(mark.footprint(stage, axes), 1, np.nan),
                    None,
                    cmap=ListedColormap([colour]),
                    alpha=0.6,
                )
        figure.colorbar(drawn, ax=figure.axes, label=image.title)
    else:
        _line(panel, stage, image, marks)
        if stage.ground:
            _stations(more[0], stage.ground, marks)
    if marks:
        figure.legend(
            handles=[Patch(color=colour, label=_literal(mark.name)) for mark, colour in _coloured(marks)],
            loc="outside lower center",
            ncols=5,
            frameon=False,
        )
    figure.suptitle(_literal(view.describe(config)))
    return figure


def draw_shapes(view: View, config: Row, n: int, by: str | None) -> Figure:
    marks = [mark for mark in _marks(view, config, n, by) if len(mark.windows)]
    figure, panels = _panels(len(marks), 5, 2.2, 1.9)
    for panel, (mark, colour) in zip(panels, _coloured(marks), strict=False):
        samples = np.linspace(0, mark.length - 1, mark.windows.shape[1])
        panel.plot(samples, mark.windows.T, color=colour, alpha=0.5, linewidth=1)
        if mark.pattern is not None:
            panel.plot(samples, mark.pattern, color="black")
        panel.set(title=_literal(mark.name), xlabel="sample")
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def draw_sensitivity(view: View, config: Row) -> Figure:
    found = curves.sensitivity(view, config, view.matching({}))
    figure, panels = _panels(len(found) * len(view.measures), max(len(found), 1), 2.8, 2.4)
    for column, curve in enumerate(found):
        for panel, (measure, totals) in zip(panels[column :: len(found)], curve["totals"].items(), strict=True):
            panel.bar(curve["values"], totals, color=[COLOURS[i != curve["own"]] for i in range(len(totals))])
            panel.set(xlabel=curve["key"], ylabel=measure)
    figure.suptitle(_literal(view.describe(config)))
    return figure


def draw_alphabet(view: View) -> Figure:
    if not (found := curves.alphabet_curves(view)):
        raise UserError("this curve is recorded by a sweep with `alphabet: auto`.")
    figure, panels = _panels(len(found), 3, 5, 3.5)
    for panel, curve in zip(panels, found, strict=False):
        sizes = np.arange(len(curve["errors"])) + 1
        panel.plot(sizes, curve["errors"], "o", sizes, curve["spline"], color=COLOURS[1], markersize=4)
        panel.plot(curve["alphabet"], curve["errors"][curve["alphabet"] - 1], "o", color=COLOURS[0])
        panel.set(xlabel="alphabet", ylabel="mean squared error", title=f"alphabet: auto chose {curve['alphabet']}")
    return figure


def draw_scalogram(view: View, series: int) -> Figure:
    found, time = curves.scalogram(view, series), Scale.of(view.labels, 0)
    figure, (left, right) = _panels(2, 2, 5, 3.5)
    times = time.at(np.arange(found["power"].shape[1]) * found["every"])
    figure.colorbar(
        left.pcolormesh(times, found["scales"], found["power"], shading="nearest", rasterized=True), label="power"
    )
    _label(left.xaxis, time)
    left.set(ylabel="scale (samples)", title=_literal(found["label"]))
    right.plot(found["variance"], found["scales"], color=COLOURS[1])
    right.set(xlabel="wavelet variance", ylim=left.get_ylim())
    return figure


def _marks(view: View, config: Row, n: int, by: str | None) -> list[Mark]:
    return Marker(view).marks(config, view.drawn(config, n, view.order(by, n)))


def _coloured(marks: list[Mark]) -> list[tuple[Mark, str]]:
    return [(mark, COLOURS[i % len(COLOURS)]) for i, mark in enumerate(marks)]


def _literal(text: str) -> str:
    """matplotlib sets what lies between dollars as mathematics."""
    return text.replace("$", r"\$")


def _panels(count: int, across: int, width: float, height: float) -> tuple[Figure, list[Any]]:
    """Through pyplot, so that a notebook shows the figure and `pyplot.show()` opens it."""
    across = min(across, max(count, 1))
    down = max(math.ceil(count / across), 1)
    figure = pyplot.figure(figsize=(width * across, height * down + 0.4), layout="constrained")
    return figure, [figure.add_subplot(down, across, i + 1) for i in range(count)]


def _label(axis: Any, scale: Scale) -> None:
    axis.set_label_text(_literal(scale.title))
    if labels := scale.labels:
        axis.set_major_locator(MaxNLocator(6, integer=True))
        axis.set_major_formatter(
            FuncFormatter(lambda at, _: _literal(labels[int(at) // scale.every]) if 0 <= at < scale.count else "")
        )


def _raster(panel: Any, stage: Stage, axes: tuple[int, int], values: Array, image: Image | None, **style: Any) -> Any:
    """`axes` are the data's axes up and across; time runs down."""
    up, across = (stage.scales[axis] for axis in axes)
    edges = [
        scale.at(np.array([-0.5, n * stage.strides[axis] - 0.5]))
        for scale, n, axis in zip((up, across), values.shape, axes, strict=True)
    ]
    if image:
        style = {
            "cmap": mpl.colormaps["gray" if image.low else "gray_r"].with_extremes(bad=MISSING_COLOUR),
            "vmin": image.low,
            "vmax": image.high,
        }
    drawn = panel.imshow(values, aspect="auto", origin="lower", extent=(*edges[1], *edges[0]), **style)
    panel.set(xlim=sorted(edges[1]), ylim=sorted(edges[0], reverse=axes[0] == 0))
    _label(panel.yaxis, up)
    _label(panel.xaxis, across)
    return drawn


def _line(panel: Any, stage: Stage, image: Image, marks: list[Mark]) -> None:
    time, space = stage.scales
    if space.count == 1:
        places = np.arange(len(image.values)) * stage.strides[0]
        panel.plot(time.at(places), image.values[:, 0], color="0.4", linewidth=0.7)
        for mark, colour in _coloured(marks):
            for start in mark.time:
                panel.axvspan(time.at(start), time.at(start + mark.length - 1), color=colour, alpha=0.3, linewidth=0)
        _label(panel.xaxis, time)
        return
    axes = (0, 1) if stage.time_down else (1, 0)
    panel.figure.colorbar(_raster(panel, stage, axes, image.values.transpose(axes), image), label=image.title)
    for mark, colour in reversed(_coloured(marks)):
        ends = np.array([[space.at(mark.series), time.at(mark.time + later)] for later in (-0.4, mark.length - 0.6)])
        ends = ends if stage.time_down else ends[:, ::-1]
        if mark.boxed:
            panel.add_patch(Rectangle(tuple(ends[0, :, 0]), *(ends[1, :, 1] - ends[0, :, 0]), fill=False, color=colour))
        else:
            panel.add_collection(
                LineCollection(list(ends.transpose(2, 0, 1)), colors=colour, linewidths=1.6), autolim=False
            )


def _stations(panel: Any, ground: tuple[tuple[str, Array], ...], marks: list[Mark]) -> None:
    (across, x), (up, y) = ground
    panel.scatter(x, y, s=8, color="0.7")
    seen = np.zeros(len(x))
    for mark, colour in _coloured(marks):
        own = np.arange(mark.series[0], mark.series[1] + 1) if mark.boxed else np.unique(mark.series)
        own = own[seen[own] < 3]
        rings = seen[own]  # a station in several findings gets a ring for the next two
        panel.scatter(
            x[own],
            y[own],
            s=(6 + 4 * rings) ** 2,
            facecolors=np.where(rings > 0, "none", colour).tolist() or "none",
            edgecolors=colour,
            linewidths=1.5,
        )
        seen[own] += 1
    panel.set(xlabel=_literal(across), ylabel=_literal(up), aspect="equal")
