"""The data of the smaller charts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stmotif_spark.analyses.motifs.kernels.alphabet import smooth
from stmotif_spark.engine.selection import natural
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import numbers_in
from stmotif_spark.report.view import Row, View

_SCALES, _TIMES = 64, 1500


def sensitivity(view: View, config: Row, configs: Sequence[Row]) -> list[dict[str, Any]]:
    """For each key that varies: the totals along it, with every other key as in `config`."""
    names = [key.name for key in view.analysis.keys]
    along: dict[str, dict[Any, Row]] = {name: {} for name in names}
    for row in configs:
        differing = [n for n in names if row[n] != config[n] and None not in (row[n], config[n])]
        if len(differing) == 1:
            along[differing[0]].setdefault(row[differing[0]], row)
    curves = []
    for name, rows in along.items():
        if rows:
            rows[config[name]] = config
            values = sorted(rows, key=natural)
            totals = {
                measure.replace("_", " "): [rows[value][measure] for value in values] for measure in view.measures
            }
            curves.append(
                {"key": name, "values": list(map(str, values)), "own": values.index(config[name]), "totals": totals}
            )
    return curves


def alphabet_curves(view: View) -> list[dict[str, Any]]:
    """The error of each alphabet from 1, its smoothing spline, and the size that `alphabet: auto` chose."""
    curves = {tuple(fact["errors"]): fact for fact in view.store.facts("alphabets")}
    return [fact | {"spline": smooth(np.array(errors))[0].tolist()} for errors, fact in curves.items()]


def scalogram(view: View, series: int) -> dict[str, Any]:
    """One series' power by scale and time (NaN outside the cone of influence), and its mean at each scale."""
    from stmotif_spark.analyses.regions.kernels.wavelets import CONE, scalograms

    if view.analysis.name != "regions" or series not in range(view.labels.series.num_rows):
        raise UserError("a scalogram needs results of `analysis: regions`, and the number of one of their series.")
    largest = max(numbers_in(row["scales"])[-1] for row in view.matching({}))
    scales, times = range(1, largest + 1, -(-largest // _SCALES)), view.store.shape[0]
    every = -(-times // _TIMES)
    power, variance = [], []
    for scale, inside in zip(scales, scalograms(view.store.rows(series, series + 1), scales), strict=True):
        power.append(np.pad(inside[0], CONE * scale, constant_values=np.nan)[::every])
        variance.append(float(inside.mean()))
    label = view.labels.series["label"][series].as_py()
    return {"label": label, "scales": list(scales), "every": every, "power": np.array(power), "variance": variance}
