"""The Python results of `analysis: motifs`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stmotif_spark.analyses.motifs.view import MotifsView
from stmotif_spark.errors import UserError, optional
from stmotif_spark.report.results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class MotifResults(Results):
    view: MotifsView

    motifs: pd.DataFrame
    """A row for each group."""
    best: pd.DataFrame
    """The same for each configuration's 25 best shapes and 25 best spells."""
    occurrences: pd.DataFrame
    """A row for each stored occurrence, with its group's `rank`."""

    def plot_alphabet(self) -> Figure:
        """Draw the curve by which `alphabet: auto` chose, as in the paper's Figure 8."""
        optional("matplotlib", "plot")
        from stmotif_spark.report.figures import new_panels
        from stmotif_spark.report.scene import COLOURS

        if not (curves := self.view.alphabet_curves()):
            raise UserError("this curve is recorded by a sweep with `alphabet: auto`.")
        figure, panels = new_panels(len(curves), 3, 5, 3.5)
        for panel, curve in zip(panels, curves, strict=True):
            sizes = np.arange(len(curve["errors"])) + 1
            panel.plot(sizes, curve["errors"], "o", sizes, curve["spline"], color=COLOURS[1], markersize=4)
            panel.plot(curve["alphabet"], curve["errors"][curve["alphabet"] - 1], "o", color=COLOURS[0])
            panel.set(xlabel="alphabet", ylabel="mean squared error", title=f"alphabet: auto chose {curve['alphabet']}")
        return figure
