"""The shape in time of each finding."""

import logging

import numpy as np

from stmotif_spark.arrays import CHUNK, Array, offsets_of, run_indices, runs_of
from stmotif_spark.report.export.exported import Exported
from stmotif_spark.store.reader import InputUnavailable

log = logging.getLogger(__name__)


def mean_shapes(exported: Exported) -> Array | None:
    """(findings, steps), padded with NaN: the view's reference shapes, or else the mean of each one's occurrences.

    It is None if the findings are whole series, or if it needs the data and that is gone.
    """
    if exported.field.finds_whole_series:
        return None
    given = [exported.field.reference_shape(exported.config, row) for row in exported.findings.to_dict("records")]
    if len(known := [shape for shape in given if shape is not None]) == len(given):
        shapes = np.full((len(known), max(map(len, known), default=0)), np.nan)
        for row, shape in zip(shapes, known, strict=True):
            row[: len(shape)] = shape
        return shapes
    try:
        return _means_of_occurrences(exported)
    except InputUnavailable as error:
        log.warning("%s", f"The shapes are left out. {error}")
        return None


def _means_of_occurrences(exported: Exported) -> Array:
    finding, time, length = (exported.members[name].to_numpy(np.int64) for name in ("finding", "time", "length"))
    sums, counts = np.zeros((2, len(exported.findings), length.max(initial=0)))
    for chosen, rows, values in exported.prepared_rows():
        for first, stop in runs_of(offsets_of(length[chosen]), CHUNK):
            some, sizes = chosen[first:stop], length[chosen[first:stop]]
            steps = run_indices(np.zeros_like(sizes), sizes)
            samples = values[rows[first:stop].repeat(sizes), time[some].repeat(sizes) + steps]
            cells = finding[some].repeat(sizes), steps
            np.add.at(sums, cells, np.nan_to_num(samples))
            np.add.at(counts, cells, ~np.isnan(samples))
    return np.asarray(np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0))
