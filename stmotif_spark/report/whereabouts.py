"""Says where and when a finding is, in the user's own labels."""

import math

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.errors import counted, listed
from stmotif_spark.report.labels import Labels


def where(labels: Labels, series: Array, stray_share: float) -> str:
    """`series` has a row for each member. This share of them is left out at each end of an extent."""
    if not len(series) or labels.series.num_rows == 1:
        return ""
    if labels.is_scattered:
        return _among_stations(labels, np.unique(series))
    extents = []
    for axis, indices in enumerate(np.unravel_index(series, labels.shape[1:]), 1):
        ends = labels.along(axis, labels.ends(axis, indices, stray_share))
        if ends.dtype.kind == "f" and labels.shape[axis] > 1:  # a fifth of a step is fine enough
            step = np.abs(np.diff(labels.along(axis, np.arange(2)))).item()
            ends = ends.round(-math.floor(math.log10(step / 5))) if step > 0 else ends
        extents.append(f"{labels.titles[axis]} {' to '.join(dict.fromkeys(map(labels.short, ends)))}")
    return ", ".join(extents)


def when(labels: Labels, time: Array, lengths: Array, stray_share: float) -> str:
    if not len(time):
        return ""
    ends = np.array([labels.ends(0, time, stray_share)[0], labels.ends(0, time + lengths - 1, stray_share)[1]])
    first, last = map(labels.short, labels.along(0, ends))
    if labels.dated and len(first) > 10 and first[:10] == last[:10] and first != last:
        last = last[11:]
    span = " to ".join(dict.fromkeys((first, last)))
    return span if labels.dated else f"{labels.titles[0]} {span}"


def _among_stations(labels: Labels, series: Array) -> str:
    """The ends of the stations' order would mean nothing to a reader, so this names a few, or the middle one."""
    noun = "station" if labels.map_columns else "place"
    if len(series) <= 3 or not labels.map_columns:
        names = listed(labels.series["label"].take(series[:4]).to_pylist()[:3])
        return f"{counted(len(series), noun)}: {names}{', …' * (len(series) > 3)}"
    points = np.stack([labels.series[name].take(series).to_numpy() for name in labels.map_columns])
    middle = int(
        np.nan_to_num(np.square(points - np.median(points, axis=1, keepdims=True)).sum(axis=0), nan=np.inf).argmin()
    )
    place = ", ".join(
        f"{name} {labels.short(round(value, 2))}"
        for name, value in zip(labels.map_columns, points[:, middle], strict=True)
    )
    return f"{counted(len(series), noun)} around {labels.series['label'][int(series[middle])]} ({place})"
