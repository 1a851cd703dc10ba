"""The Python results of `analysis: regions`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stmotif_spark.analyses.regions.view import RegionsView
from stmotif_spark.data.axis import find_name
from stmotif_spark.errors import optional
from stmotif_spark.report.results import Results
from stmotif_spark.report.scene import COLOURS, Scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RegionResults(Results):
    view: RegionsView

    components: pd.DataFrame
    """A row for each rotated component."""
    loadings: pd.DataFrame
    """A row for each component and series, which says whether the series is a member."""

    def plot_scalogram(self, series: int | str = 0, **keys: object) -> Figure:
        """Draw the scalogram and the wavelet variance of one series, given by its number or its label."""
        optional("matplotlib", "plot")
        from stmotif_spark.report.figures import new_panels
        from stmotif_spark.report.panels import label_axis, literal

        if isinstance(series, str):
            series = find_name(series, self.view.labels.series["label"].to_pylist(), "there is no series")
        found, time = self.view.scalogram(self.view.configs.choose(keys), series), Scale.of(self.view.labels, 0)
        figure, (left, right) = new_panels(2, 2, 5, 3.5)
        times = time.at(np.arange(found.power.shape[1]) * found.every)
        mesh = left.pcolormesh(times, found.scales, found.power, shading="nearest", rasterized=True)
        figure.colorbar(mesh, label="power")
        label_axis(left.xaxis, time)
        left.set(ylabel="scale (samples)", title=literal(found.label))
        right.plot(found.variance, found.scales, color=COLOURS[1])
        right.set(xlabel="wavelet variance", ylim=left.get_ylim())
        return figure
